"""The tabs that draw networks: the shipped subgroups', and those of a new clustering."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from hemaclone import datasets, io, parallel, subgroups, ui
from hemaclone.subgroups.myeloid.cohort import BLOOD, COVARIATES, VARIABLES
from hemaclone.text import counted, listed
from pages.subgroups import cohorts, figures, patient

MAX_PATIENTS = 20_000
_MOST_MISSING = 0.2  # of a variable that is still used
_REMEMBERED = 8
_NODES = 16
_KEY = (
    "Blue is a gene or lesion, red a count, and grey age or sex; larger is commoner or higher. A "
    "dashed edge is a negative association, and one with no arrow has no decided direction. An "
    "arrow is no proof of cause."
)


@dataclass(frozen=True, eq=False)
class Clustering:
    """A fit, with each patient's cluster and all that is needed to draw it."""

    cohort: cohorts.Cohort
    mixture: "subgroups.Mixture"
    found: pd.DataFrame
    diagrams: Mapping[int, "subgroups.Diagram"]
    cautions: list[str]


def explore(*, cluster: str | None, most: int) -> ui.Result:
    """Show one shipped subgroup's network and survival."""
    model, example = subgroups.pretrained(), cohorts.example()
    chosen, menu = _chosen(cluster, model.mixture)
    diagram, about = _shipped_diagrams(example)[chosen], model.summary.loc[chosen]
    title = f"Network of subgroup {chosen}"
    origin = "simulated patients" if example.simulated else "the training patients"
    return ui.Result(
        answer=(
            f"Subgroup {chosen} has {counted(about['patients'], 'patient')}, and is marked by "
            f"{about['description']}. Its network has {counted(len(diagram.edges), 'edge')}. "
            f"{patient.median_survival(chosen)}"
        ),
        source=f"{_KEY} The edges are the shipped model's; sizes and signs are from {origin}.",
        figures={
            "Network": figures.network(
                diagram, most=most, title=title, simulated=example.simulated
            ),
            "Survival": figures.survival(chosen),
        },
        tables={"Edges": _edges(diagram), "Subgroups": patient.summary().reset_index(drop=True)},
        menus=menu,
    )


def recluster(
    fits: dict[object, Clustering],
    *,
    n_clusters: int,
    edge_penalty: float,
    cluster: str | None,
    file: io.Upload | None,
    columns: dict[str, str],
    units: dict[str, str],
    progress: parallel.Progress | None = None,
) -> ui.Result:
    """Cluster the example or an upload afresh, and show one cluster's network.

    `fits` holds this visitor's latest, so that going back to one is instant.
    """
    from hemaclone.subgroups.myeloid.fitting import describe

    key = (file and (file.name, file.content), str((columns, units)), n_clusters, edge_penalty)
    if key not in fits:
        beside = [cohorts.DIAGNOSIS, *cohorts.FOLLOW_UP]
        cohort = cohorts.read(file, VARIABLES, beside, columns, units) if file else _training()
        fits[key] = _fit(cohort, n_clusters, edge_penalty, progress)
        if len(fits) > _REMEMBERED:
            del fits[next(iter(fits))]
    fit = fits[key]
    mixture, cohort, labels = fit.mixture, fit.cohort, fit.found["cluster"]
    chosen, menu = _chosen(cluster, mixture)
    diagram, descriptions = fit.diagrams[chosen], describe(mixture)
    title = f"Network of cluster {chosen} ({counted(diagram.patients, 'patient')})"
    clusters = pd.DataFrame(
        {
            "Cluster": mixture.clusters.to_series(),
            "Marked by": descriptions,
            "Patients": labels.value_counts().reindex(mixture.clusters, fill_value=0),
            "Edges": pd.Series({k: len(each.edges) for k, each in fit.diagrams.items()}),
        }
    )
    agreement = mixture.restarts["ari"].iloc[1:]
    full = cohort.patients[["person"]].join(
        fit.found.rename(columns={k: f"probability_{k}" for k in mixture.clusters})
    )
    shown = pd.DataFrame({"Person": full["person"], "Cluster": labels}).assign(
        Probability=fit.found.drop(columns="cluster").max(axis=1).map(ui.probability)
    )
    # This tab has no control for the restarts.
    doubts = [doubt.replace("more restarts or ", "") for doubt in mixture.doubts]
    prior = "with" if datasets.available("bayer2025") else "without"
    return ui.Result(
        answer=(
            f"{counted(len(labels), 'patient')} fall into {counted(n_clusters, 'cluster')} with "
            f"{counted(len(mixture.edges), 'edge')} in all (log-likelihood "
            f"{mixture.log_likelihood:,.0f}). The other restarts agree with this one at an "
            f"adjusted Rand index of {agreement.min():.2f} to {agreement.max():.2f} (ARI; 1 is "
            f"identical, 0 is chance). Cluster {chosen} is marked by {descriptions[chosen]}."
        ),
        source=(
            f"{cohort.source} Fitted {prior} the STRING prior, which favours edges between genes "
            "whose proteins interact. Cluster numbers need not match the subgroups of the other "
            "tabs, and survival plays no part in the fit."
        ),
        cautions=[*doubts, *fit.cautions, *cohorts.unused(cohort)],
        reading=cohort.reading,
        figures={
            "Network": figures.network(
                diagram, most=_NODES, title=title, simulated=cohort.simulated
            ),
            **_survival(cohort, labels),
        },
        tables={"Clusters": clusters.reset_index(drop=True), "Each patient": shown},
        downloads={"Each patient": full},
        menus=menu,
    )


def _training() -> cohorts.Cohort:
    example = cohorts.example()
    patients = example.patients.query("split == 'training'").reset_index(drop=True)
    source = f"{example.source} Only the training part is used."
    return cohorts.Cohort(patients, source, example.simulated)


def _fit(
    cohort: cohorts.Cohort, n_clusters: int, edge_penalty: float, progress: parallel.Progress | None
) -> Clustering:
    from hemaclone.subgroups.myeloid.fitting import fit_mixture

    patients, cautions = cohort.patients, []
    if len(patients) > MAX_PATIENTS:
        raise ValueError(
            f"There are {len(patients):,} patients, and this page clusters up to {MAX_PATIENTS:,}. "
            "Use subgroups.fit in a notebook."
        )
    missing = patients[list(VARIABLES)].isna().mean()
    variables = list(missing.index[missing <= _MOST_MISSING])
    if len(set(variables) - set(COVARIATES)) < 2:
        raise ValueError(
            f"Clustering needs two or more genes, lesions or counts known for "
            f"{1 - _MOST_MISSING:.0%} "
            "of the patients. Write 0, not an empty cell, for tested and normal."
        )
    if sparse := [*map(figures.label, missing.index[(missing > _MOST_MISSING) & (missing < 1)])]:
        cautions.append(f"Left out {listed(sparse)}: unknown in over {_MOST_MISSING:.0%}.")
    table = patients[variables]
    if len(complete := table.dropna()) < n_clusters:
        raise ValueError(
            f"Only {counted(len(complete), 'patient')} have every variable, which cannot fill "
            f"{n_clusters} clusters. Ask for fewer, or add patients."
        )
    if len(complete) < len(table):
        cautions.append(
            f"Fitted on the {len(complete):,} with every variable. The other "
            f"{len(table) - len(complete):,} were then classified, averaging over their gaps."
        )
    mixture = fit_mixture(
        complete.reindex(columns=list(VARIABLES), fill_value=0).assign(split="training"),
        n_clusters,
        variables=variables,
        covariates=[name for name in COVARIATES if name in variables],
        edge_penalty=edge_penalty,
        favoured_edges=datasets.string_pairs("myeloid")
        if datasets.available("bayer2025")
        else None,
        progress=progress,
    )
    return Clustering(cohort, mixture, mixture.classify(table), _diagrams(mixture, table), cautions)


@cache
def _shipped_diagrams(example: cohorts.Cohort) -> Mapping[int, "subgroups.Diagram"]:
    patients = example.patients.query("split == 'training'")
    return _diagrams(subgroups.pretrained().mixture, patients[list(VARIABLES)])


def _diagrams(mixture: "subgroups.Mixture", table: pd.DataFrame) -> dict[int, "subgroups.Diagram"]:
    blood = [name for name in mixture.variables if name in BLOOD]
    barred = [(value, name) for value in blood for name in mixture.variables if name not in BLOOD]
    return subgroups.cluster_networks(mixture, table, forbidden_edges=barred)


def _chosen(
    cluster: str | None, mixture: "subgroups.Mixture"
) -> tuple[int, dict[str, tuple[list[str], str]]]:
    """The cluster to show, which is the first if the menu's is gone, and the menu to offer."""
    names = [str(number) for number in mixture.clusters]
    name = cluster if cluster in names else names[0]
    return int(name), {"cluster": (names, name)}


def _edges(diagram: "subgroups.Diagram") -> pd.DataFrame:
    edges = diagram.edges
    return pd.DataFrame(
        {
            "From": edges["parent"].map(figures.label),
            "To": edges["child"].map(figures.label),
            "Association": edges["sign"].map({1: "positive", -1: "negative", 0: "neither"}),
            "Direction": edges["directed"].map({True: "decided", False: "undecided"}),
        }
    )


def _survival(cohort: cohorts.Cohort, labels: pd.Series) -> dict[str, Any]:
    """The clusters' Kaplan-Meier figure, if the patients were followed."""
    from hemaclone.survival import kaplan_meier
    from hemaclone.ui import survival

    followed = cohort.patients.reindex(columns=["years", "died"]).assign(cluster=labels).dropna()
    if followed.empty:
        return {}
    curves = kaplan_meier(followed.astype({"died": int}), "cluster", time="years", event="died")
    title = "Survival by cluster"
    return {"Survival": survival.kaplan_meier(curves, title=title, simulated=cohort.simulated)}
