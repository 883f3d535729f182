"""Fit the pan-myeloid subgroups with the settings of Bayer et al., and describe each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hemaclone import survival
from hemaclone.subgroups.fitting import fit
from hemaclone.subgroups.mixture import Mixture
from hemaclone.subgroups.myeloid import simulation as myeloid_simulation
from hemaclone.subgroups.myeloid.cohort import BLOOD, COVARIATES, LABELS, VARIABLES, require
from hemaclone.subgroups.myeloid.model import MyeloidModel

N_CLUSTERS = 9
_SETTINGS: dict[str, Any] = {"chi": 0.5, "edge_penalty": 4}
_BLAST_CUTS = (10, 20)
_GRID = np.arange(0, 10.25, 0.25)
_FEWEST_AT_RISK = 10
_MOST_FEATURES = 4
# A feature describes a cluster if this share of it has the feature, and this many times the rest.
_COMMON, _ENRICHED = 0.2, 1.3


def fit_myeloid(
    cohort: pd.DataFrame,
    n_clusters: int = N_CLUSTERS,
    *,
    favoured_edges: Sequence[tuple[str, str]] = (),
    **options: Any,
) -> MyeloidModel:
    """Fit subgroups as the shipped ones were, on the training patients who have every variable.

    The settings are the paper's: age and sex as covariates, χ = 0.5, an edge penalty of 4, and no
    edge from a blood or marrow value to a gene or the karyotype.

    Parameters
    ----------
    cohort
        As from `myeloid_cohort`. All its training patients count in the curves and composition.
    favoured_edges
        For the shipped model, ``datasets.string_pairs("myeloid")``.
    n_clusters, **options
        For `fit`.
    """
    require(cohort, ["cohort", *VARIABLES])
    mixture = fit_mixture(cohort, n_clusters, favoured_edges=favoured_edges, **options)
    patients = cohort[cohort["split"] == "training"].reset_index(drop=True)
    patients = patients.assign(cluster=assign(mixture, patients))
    followed = patients.dropna(subset=["years", "died"])
    curves = survival.kaplan_meier(followed, "cluster", time="years", event="died")
    curves = curves.rename(columns={"group": "cluster"}).astype({"cluster": int})
    composition = pd.crosstab(patients["cluster"], patients["diagnosis"])
    composition = composition.reindex(mixture.clusters, fill_value=0)
    summary = pd.DataFrame(
        {
            "description": describe(mixture),
            "patients": composition.sum(axis=1),
            "deaths": patients.groupby("cluster")["died"].sum(),
            "median_survival": curves[curves["survival"] <= 0.5].groupby("cluster")["time"].min(),
        },
        mixture.clusters,
    )
    return MyeloidModel(
        mixture,
        " and ".join(patients["cohort"].unique()),
        summary.fillna({"deaths": 0}).astype({"deaths": int}).round(2),
        composition,
        pd.concat([_on_grid(curve) for _, curve in curves.groupby("cluster")], ignore_index=True),
        myeloid_simulation.summarise(mixture, patients),
        int(patients["age"].min()),
    )


def fit_mixture(
    cohort: pd.DataFrame,
    n_clusters: int,
    *,
    variables: Sequence[str] = VARIABLES,
    covariates: Sequence[str] = COVARIATES,
    **options: Any,
) -> Mixture:
    """The networks alone. A narrower choice of variables is fitted on the same patients."""
    patients = cohort[cohort["split"] == "training"].dropna(subset=list(VARIABLES))
    blood = [name for name in variables if name in BLOOD]
    lesions = [name for name in variables if name not in (*BLOOD, *COVARIATES)]
    return fit(
        patients[list(variables)],
        n_clusters,
        covariates=covariates,
        forbidden_edges=[(value, lesion) for value in blood for lesion in lesions],
        cuts={"blasts": _BLAST_CUTS} if "blasts" in blood else None,
        **_SETTINGS | options,
    )


def assign(mixture: Mixture, patients: pd.DataFrame) -> pd.Series:
    """Each patient's most probable cluster, under the table's own index."""
    return mixture.classify(patients[[*mixture.variables, *mixture.covariates]])["cluster"]


def describe(mixture: Mixture) -> pd.Series:
    """Name each cluster by the features that most set it apart, with the share that has each."""
    frequencies, weights = mixture.frequencies[list(mixture.variables)], mixture.weights
    frequencies = frequencies.loc[:, [level != 0 for _, level in frequencies]]
    overall = weights @ frequencies
    descriptions = {}
    for cluster, inside in frequencies.iterrows():
        rest = (overall - weights[cluster] * inside) / max(1 - weights[cluster], 1e-9)
        stands_out = (inside >= _COMMON) & (inside >= _ENRICHED * rest)
        evidence = special.rel_entr(inside, overall) + special.rel_entr(1 - inside, 1 - overall)
        ranked = evidence[stands_out].sort_values(ascending=False, kind="stable")
        features = ranked.groupby(level="variable").head(1).index[:_MOST_FEATURES]
        words = [f"{_feature(*feature)} ({inside[feature]:.0%})" for feature in features]
        descriptions[cluster] = ", ".join(words) or "no enriched feature"
    return pd.Series(descriptions)


def _feature(variable: str, level: Any) -> str:
    label = LABELS.get(variable, variable)
    return label.format(level) if variable in BLOOD else label


def _on_grid(curve: pd.DataFrame) -> pd.DataFrame:
    times = curve["time"].to_numpy()
    at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(times, _GRID)]
    # The first row is the start, before any death on day 0.
    rows = np.where(_GRID > 0, np.searchsorted(times, _GRID, "right") - 1, 0)
    coarse = curve.iloc[rows].assign(time=_GRID, at_risk=at_risk).drop(columns="events")
    return coarse[(at_risk >= _FEWEST_AT_RISK) | (_GRID == 0)].round(4)
