"""The tabs that draw networks: the shipped subgroups', and those of a new clustering."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

from hemaclone import datasets, parallel, subgroups, ui
from hemaclone.text import counted, listed, probability
from pages.shared import picked
from pages.subgroups import cohorts, figures, patient
from pages.uploads import Upload

MAX_PATIENTS = 20_000
_NODES = 16
_KEY = (
    "Blue is a gene or lesion, red a count, and grey age or sex; larger is commoner or higher. A "
    "dashed edge is a negative association, and one with no arrow has no decided direction. An "
    "arrow is no proof of cause."
)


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
    *,
    n_clusters: int,
    edge_penalty: float,
    cluster: str | None,
    file: Upload[cohorts.Cohort],
    progress: parallel.Progress | None = None,
) -> ui.Result:
    """Cluster the example or an upload afresh, and show one cluster's network."""
    cohort = file.read() if file else _training(cohorts.example())
    fit = file.recall(_fit, cohort, n_clusters, edge_penalty, most=8, progress=progress)
    mixture, labels = fit.mixture, fit.found["cluster"]
    chosen, menu = _chosen(cluster, mixture)
    diagram, descriptions = fit.diagrams[chosen], fit.descriptions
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
    full = cohort.content[["person"]].join(
        fit.found.rename(columns={k: f"probability_{k}" for k in mixture.clusters})
    )
    shown = pd.DataFrame({"Person": full["person"], "Cluster": labels}).assign(
        Probability=fit.found.drop(columns="cluster").max(axis=1).map(probability)
    )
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
            "tabs, and survival plays no part in the fit. For more restarts, use subgroups.fit."
        ),
        cautions=[*mixture.doubts, *_gaps(fit), *cohorts.unused(cohort)],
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


@cache
def _training(example: cohorts.Cohort) -> cohorts.Cohort:
    patients = example.content.query("split == 'training'").reset_index(drop=True)
    source = f"{example.source} Only the training part is used."
    return replace(example, content=patients, source=source)


@cache
def _shipped_diagrams(example: cohorts.Cohort) -> Mapping[int, subgroups.Diagram]:
    return subgroups.patients.networks(subgroups.pretrained().mixture, _training(example).content)


def _fit(
    cohort: cohorts.Cohort, n_clusters: int, edge_penalty: float, progress: parallel.Progress | None
) -> subgroups.patients.Clustering:
    if (size := len(cohort.content)) > MAX_PATIENTS:
        raise ValueError(
            f"There are {size:,} patients, and this page clusters up to {MAX_PATIENTS:,}. "
            "Use subgroups.fit in a notebook."
        )
    pairs = datasets.string_pairs("myeloid") if datasets.available("bayer2025") else None
    return subgroups.patients.cluster(
        cohort.content,
        n_clusters,
        edge_penalty=edge_penalty,
        favoured_edges=pairs,
        progress=progress,
    )


def _gaps(fit: subgroups.patients.Clustering) -> list[str]:
    cautions = []
    if sparse := listed([*map(figures.label, fit.left_out)]):
        cautions.append(
            f"Left out {sparse}: unknown in over {subgroups.patients.MOST_MISSING:.0%}."
        )
    if others := len(fit.found) - fit.fitted_on:
        cautions.append(
            f"Fitted on the {fit.fitted_on:,} with every variable. The other {others:,} were then "
            "classified, averaging over their gaps."
        )
    return cautions


def _chosen(
    cluster: str | None, mixture: subgroups.Mixture
) -> tuple[int, dict[str, tuple[list[str], str]]]:
    """The cluster to show, which is the first if the menu's is gone, and the menu to offer."""
    names = [str(number) for number in mixture.clusters]
    name = picked(cluster, names)
    return int(name), {"cluster": (names, name)}


def _edges(diagram: subgroups.Diagram) -> pd.DataFrame:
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

    followed = cohort.content.reindex(columns=["years", "died"]).assign(cluster=labels).dropna()
    if followed.empty:
        return {}
    curves = kaplan_meier(followed.astype({"died": int}), "cluster", time="years", event="died")
    title = "Survival by cluster"
    return {"Survival": survival.kaplan_meier(curves, title=title, simulated=cohort.simulated)}
