"""How well the subgroups foretell survival in patients whom the model has not seen."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import io, stats, survival
from hemaclone.subgroups.engine.search import adjusted_rand
from hemaclone.subgroups.myeloid.cohort import COVARIATES, CYTOGENETICS, GENES, VARIABLES, require
from hemaclone.subgroups.myeloid.fitting import N_CLUSTERS, assign, fit_mixture
from hemaclone.subgroups.myeloid.model import MyeloidModel, pretrained

FEWEST = 10
"""Subgroups with fewer patients of a disease than this, in either split, are pooled."""

_OUTCOME: dict[str, Any] = {"time": "years", "event": "died"}
_BASE = list(COVARIATES)


def validate(
    cohort: pd.DataFrame, model: MyeloidModel | None = None, *, ipss_m_categories: bool = False
) -> pd.DataFrame:
    """Compare the subgroups with ELN 2022 in AML, and with IPSS-M in the other diagnoses.

    The subgroups never saw survival. IPSS-M was fitted to the outcomes of the published MDS
    cohort, its validation part included, which favours it there. That cohort's ELN is approximate.

    Parameters
    ----------
    cohort
        As from `myeloid_cohort`. Patients with no survival, age, sex or score are left out.
    model
        By default, the shipped one.
    ipss_m_categories
        Whether to use the six categories, as Bayer et al. do, in place of the score.

    Returns
    -------
    DataFrame
        A row for each ``disease`` and each term ``added`` to a Cox model of age, sex and what it is
        tested ``over``. On the validation ``patients``, with their ``deaths``:

        - ``statistic``, ``df`` and ``p`` of the likelihood-ratio test. Bayer et al. call half of
          that statistic the likelihood ratio.
        - Harrell's ``concordance``, with coefficients from the training patients, and the ``gain``
          that the term brings, with its 95% interval from ``lower`` to ``upper``.
    """
    mds_score = "ipss_m_category" if ipss_m_categories else "ipss_m"
    scores = {"AML": ("ELN 2022", "eln"), "MDS": ("IPSS-M", mds_score)}
    require(cohort, [*COVARIATES, "eln", mds_score])
    cohort = cohort.assign(subgroup=(model or pretrained()).classify(cohort)["cluster"])
    rows: dict[Any, dict[str, float]] = {}
    for disease, patients in _diseases(cohort):
        name, score = scores[disease]
        trial = _Trial(patients, disease, [score])
        rows |= {
            (disease, name, "age and sex"): trial.compare(score),
            (disease, "subgroups", "age and sex"): trial.compare("subgroup"),
            (disease, "subgroups", name): trial.compare("subgroup", over=[score]),
            (disease, name, "subgroups"): trial.compare(score, over=["subgroup"]),
        }
    return _table(rows, ["disease", "added", "over"])


def ablations(
    cohort: pd.DataFrame,
    *,
    favoured_edges: Sequence[tuple[str, str]],
    n_clusters: int = N_CLUSTERS,
    rng: int | np.random.Generator = 0,
    **options: Any,
) -> pd.DataFrame:
    """Refit the subgroups with one ingredient taken out at a time, as Bayer et al. do.

    "No adjustment" models age and sex like any other variable. "Mutations only" keeps the genes
    and karyotype alone. "AML and MDS apart" gives each disease ``n_clusters`` of its own.

    Parameters
    ----------
    cohort
        As from `myeloid_cohort`.
    favoured_edges
        The prior of the full model: ``datasets.string_pairs("myeloid")``.
    n_clusters, rng, **options
        For `fit`. Every variant starts from the same seed.

    Returns
    -------
    DataFrame
        A row for each ``disease`` and ``variant``, with the columns of `validate` for subgroups
        over age and sex, and ``ari``, the adjusted Rand index with the full model's subgroups.
    """
    require(cohort, VARIABLES)
    seed = rng if isinstance(rng, int) else int(rng.integers(2**63))
    full = {"favoured_edges": favoured_edges, "n_clusters": n_clusters, "rng": seed, **options}

    def subgroups_of(patients: pd.DataFrame, **changes: Any) -> pd.Series:
        return assign(fit_mixture(patients, **full | changes), patients)

    cohort = cohort.reset_index(drop=True)
    variants = {
        "full model": subgroups_of(cohort),
        "no adjustment": subgroups_of(cohort, covariates=()),
        "mutations only": subgroups_of(cohort, variables=(*GENES, *CYTOGENETICS), covariates=()),
        "no STRING prior": subgroups_of(cohort, favoured_edges=()),
        "AML and MDS apart": pd.concat([subgroups_of(part) for _, part in _diseases(cohort)]),
    }
    rows = {}
    for disease, patients in _diseases(cohort):
        for variant, labels in variants.items():
            trial = _Trial(patients.assign(subgroup=labels), disease)
            pair = (
                each[trial.unseen.index].to_numpy() for each in (variants["full model"], labels)
            )
            agreement = adjusted_rand(*pair)
            rows[disease, variant] = trial.compare("subgroup") | {"ari": agreement}
    return _table(rows, ["disease", "variant"])


class _Trial:
    """One disease's training and validation patients, on whom every model is compared."""

    def __init__(self, patients: pd.DataFrame, disease: str, scores: Sequence[str] = ()) -> None:
        patients = patients[["split", "subgroup", "years", "died", *_BASE, *scores]].dropna()
        sizes = pd.crosstab(patients["subgroup"], patients["split"])
        if set(sizes) != {"training", "validation"}:
            raise io.InputError(
                f"The {disease} patients with known outcomes need both 'training' and "
                "'validation' in the column 'split'."
            )
        is_common = patients["subgroup"].map(sizes.min(axis=1) >= FEWEST).astype(bool)
        pooled = patients["subgroup"].astype(str).where(is_common, "rare")
        patients["subgroup"] = pd.Categorical(pooled, pooled.value_counts().index)
        self.training, self.unseen = (patients[patients["split"] == part] for part in sizes)
        self._concordances: dict[frozenset[str], tuple[float, np.ndarray]] = {}

    def compare(self, added: str, over: Sequence[str] = ()) -> dict[str, float]:
        base = [*_BASE, *over]
        test = survival.compare_cox(self.unseen, base, [added], **_OUTCOME)
        before, influence_before = self._concordance(base)
        after, influence_after = self._concordance([*base, added])
        margin = survival.Z * float(np.linalg.norm(influence_after - influence_before))
        return {
            "patients": len(self.unseen),
            "deaths": int(self.unseen["died"].sum()),
            "statistic": test.statistic,
            "df": test.df,
            "p": test.p,
            "concordance": after,
            "gain": after - before,
            "lower": after - before - margin,
            "upper": after - before + margin,
        }

    def _concordance(self, covariates: list[str]) -> tuple[float, np.ndarray]:
        if (key := frozenset(covariates)) not in self._concordances:
            risk = np.zeros(len(self.unseen))
            terms = survival.cox_table(self.training, covariates, **_OUTCOME)
            for term in terms.dropna(subset="hazard_ratio").itertuples():
                values = self.unseen[term.covariate]
                values = values.astype(str) == term.level if term.level else values
                risk += np.log(term.hazard_ratio) * values.to_numpy(float)
            # Everyone enters before time 0, so that a death on that day counts.
            rows = {"start": -1, "stop": self.unseen["years"], "event": self.unseen["died"]}
            pairs = stats.Pairs(pd.DataFrame(rows))
            self._concordances[key] = pairs.concordance(risk), pairs.influence(risk)
        return self._concordances[key]


def _diseases(cohort: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    return iter(cohort.groupby(np.where(cohort["diagnosis"] == "AML", "AML", "MDS")))


def _table(rows: dict[Any, dict[str, float]], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=names))
