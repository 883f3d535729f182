"""Simulated case-control studies: one whose true hazard ratios are known, and a serial one."""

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
# For the serial study: the share of women with each slow clone, and the cases' fast ones.
_SLOW = {"DNMT3A R882H": 0.35, "DNMT3A R736H": 0.35, "TET2 Q916*": 0.3, "ASXL1 R693*": 0.1}
_FAST = ("SRSF2 P95H", "TP53 R248Q", "IDH2 R140Q", "U2AF1 Q157P", "TET2 R550*")
_DEPTH, _FEWEST_READS = 2000, 6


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


def simulate_serial(pairs: int = 50, *, rng: Seed = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate yearly samples from women before AML, and from a matched control for each.

    Anyone may have slow clones. Four cases in five also have a fast one, which is large by the
    time of diagnosis. The numbers are made up, to stand in for `hemaclone.datasets.ukctocs`.

    Returns
    -------
    people, variants
        Ready for `read_cohort` and then `validate`. Only calls of six reads or more are listed.

    Examples
    --------
    >>> people, variants = simulate_serial(20, rng=0)
    >>> people.groupby("aml")["person"].nunique().to_dict()
    {0: 20, 1: 20}
    """
    generator = np.random.default_rng(rng)
    women = pd.DataFrame(
        {
            "person": [f"simulated-{number + 1}" for number in range(2 * pairs)],
            "sex": "female",
            "aml": np.repeat([1, 0], pairs),
            "pair": np.tile(np.arange(pairs) + 1, 2),
            "entry": np.tile(generator.uniform(52, 70, pairs).round(1), 2),
            "years": np.tile(generator.uniform(4, 13, pairs).round(1), 2),
        }
    )
    people = women.merge(pd.DataFrame({"start": np.arange(13.0)}), how="cross")
    people = people.query("start < years").assign(age=lambda t: t.pop("entry") + t["start"])

    fast = generator.choice(len(_FAST), (2 * pairs, 1)) == np.arange(len(_FAST))
    fast &= generator.random((2 * pairs, 1)) < 0.8 * women[["aml"]].to_numpy()
    slow = generator.random((2 * pairs, len(_SLOW))) < list(_SLOW.values())
    woman, kind = np.nonzero(np.hstack([slow, fast]))
    is_fast = kind >= len(_SLOW)
    clones = pd.DataFrame([name.split() for name in (*_SLOW, *_FAST)], columns=["gene", "variant"])
    clones = clones.iloc[kind].assign(
        person=women["person"].to_numpy()[woman],
        rate=generator.lognormal(np.log(np.where(is_fast, 0.5, 0.08)), 0.5),
        last_odds=generator.lognormal(np.where(is_fast, -0.5, -3.5), 1.3),
    )
    calls = people.merge(clones)
    odds = calls["last_odds"] * np.exp(calls["rate"] * (calls["start"] - calls["years"]))
    reads = generator.binomial(_DEPTH, odds / (1 + odds) / 2)
    calls = calls[["person", "age", "gene", "variant"]].assign(vaf=reads / _DEPTH, depth=_DEPTH)
    return people.reset_index(drop=True), calls[reads >= _FEWEST_READS].reset_index(drop=True)


def _most_risk(truth: Model, scores: Floats) -> Floats:
    """A bound at any age, which spares nearly everyone the exact sum.

    Risk rises no faster than the hazard ratio, and that no faster than ``exp(score)``.
    """
    ages = np.arange(10 * _AGES[0], 10 * _AGES[1] + 1) / 10
    age, sex = np.tile(ages, 2), np.repeat(SEXES, len(ages))
    return truth.risk(age, sex, np.zeros((len(age), 1)), _YEARS).max() * np.exp(scores.clip(0))
