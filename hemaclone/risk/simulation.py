"""A simulated case-control study, whose true hazard ratios are known."""

import numpy as np
import pandas as pd

from hemaclone.birth_death import Floats
from hemaclone.parallel import Seed
from hemaclone.risk.model import Model, pretrained
from hemaclone.risk.read.rate_tables import SEXES

# The share of 60-year-olds with a driver in each gene, roughly as among published controls.
_PREVALENCE = {
    "DNMT3A": 0.2, "TET2": 0.08, "ASXL1": 0.015, "TP53": 0.012, "SRSF2": 0.004, "SF3B1": 0.005,
    "U2AF1": 0.002, "JAK2": 0.004, "IDH2": 0.002, "CBL": 0.006, "KMT2D": 0.006, "NF1": 0.006,
}  # fmt: skip
_AGES = (45, 78)
_YEARS = 12
_SCREENED_PER_CASE = 1500


def simulate(
    cases: int = 120, controls: int = 680, *, model: Model | None = None, rng: Seed = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Follow a simulated population for 12 years, and sample cases and controls of their ages.

    Parameters
    ----------
    model
        The truth; by default `pretrained`. Its estimates are used, not its resamples.

    Returns
    -------
    people, variants
        Ready for `read_cohort`. Red cell distribution width (``rdw``) has no effect on risk.

    Examples
    --------
    >>> people, variants = simulate(30, 90, rng=0)
    >>> people["aml"].value_counts().to_dict()
    {0: 90, 1: 30}
    """
    model, generator = model or pretrained(), np.random.default_rng(rng)
    size = _SCREENED_PER_CASE * cases + controls
    age, sex = generator.uniform(*_AGES, size).round(1), generator.choice(SEXES, size)
    chance = np.outer(np.exp(0.045 * (age - 60)), list(_PREVALENCE.values()))
    person, gene = np.nonzero(generator.random(chance.shape) < chance)
    genes = np.array(list(_PREVALENCE), object)[gene]
    vaf = generator.lognormal(np.log(0.011), 1.1, len(gene)).clip(0.002, 0.5).round(4)
    truth = model.estimate()
    scores = np.bincount(person, truth.log_ratios(genes, vaf)[:, 0], size)[:, None].astype(float)

    luck = generator.random(size)
    ill = np.flatnonzero(luck < _most_risk(truth, scores[:, 0]))
    ill = ill[luck[ill] < truth.risk(age[ill], sex[ill], scores[ill], _YEARS)[:, 0]]
    if len(ill) < cases:
        raise ValueError(f"This model gives {len(ill)} cases in {size:,} people, not {cases}.")
    chosen = ill[:cases]
    times = np.linspace(0, _YEARS, 13)
    curves = [truth.risk(age[chosen], sex[chosen], scores[chosen], t)[:, 0] for t in times[1:]]
    curves_by_person = np.column_stack([np.zeros(cases), *curves])
    onsets = [np.interp(u, c, times) for u, c in zip(luck[chosen], curves_by_person, strict=True)]

    band = (age // 3).astype(int)
    likeness = np.bincount(band[chosen], minlength=band.max() + 1)[band].astype(float)
    likeness[ill] = 0
    matched = generator.choice(size, controls, replace=False, p=likeness / likeness.sum())
    sampled = np.append(chosen, matched)
    names = pd.Series([f"simulated-{number + 1}" for number in range(len(sampled))], sampled)
    people = pd.DataFrame(
        {
            "person": names.to_numpy(),
            "age": age[sampled],
            "sex": sex[sampled].astype(object),
            "years": np.append(np.round(onsets, 2).clip(0.01), np.full(controls, _YEARS)),
            "aml": np.repeat([1, 0], [cases, controls]),
            "cohort": generator.choice(["discovery", "validation"], len(sampled)).astype(object),
            "rdw": generator.normal(13.3, 0.8, len(sampled)).round(1),
        }
    )
    variants = pd.DataFrame({"person": names.reindex(person).to_numpy(), "gene": genes, "vaf": vaf})
    return people, variants.dropna().reset_index(drop=True)


def _most_risk(truth: Model, scores: Floats) -> Floats:
    """A bound at any age, which spares nearly everyone the exact sum.

    Risk rises no faster than the hazard ratio, and that no faster than ``exp(score)``.
    """
    ages = np.arange(10 * _AGES[0], 10 * _AGES[1] + 1) / 10
    age, sex = np.tile(ages, 2), np.repeat(SEXES, len(ages))
    return truth.risk(age, sex, np.zeros((len(age), 1)), _YEARS).max() * np.exp(scores.clip(0))
