"""The simpler clusterings that Bayer et al. compare theirs with."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone import io, parallel
from hemaclone.subgroups.engine.coding import Cuts, locate
from hemaclone.subgroups.engine.problem import Pairs, forbidden_pairs, prepare
from hemaclone.subgroups.engine.search import adjusted_rand
from hemaclone.subgroups.fitting import fit
from hemaclone.subgroups.paper.simulation import simulate
from hemaclone.text import Displayed


@dataclass(frozen=True, eq=False)
class Comparison(Displayed):
    """The clusters that each method finds in one table.

    Attributes
    ----------
    labels
        Patients by methods, with clusters numbered from 1.
    """

    labels: pd.DataFrame

    def ari(self, known: ArrayLike) -> pd.Series:
        """Each method's adjusted Rand index against known labels, given in row order."""
        truth = pd.Categorical(known).codes.astype(int)
        if len(truth) != len(self.labels) or (truth < 0).any():
            raise ValueError(f"Give a known label for each of the {len(self.labels):,} patients.")
        return self.labels.apply(lambda found: adjusted_rand(truth, found.to_numpy())).rename("ari")

    def __repr__(self) -> str:
        return f"Clusters of {len(self.labels):,} patients by {self.labels.shape[1]} methods."


def compare_methods(
    table: io.Source,
    n_clusters: int,
    *,
    covariates: Iterable[str] = (),
    mutations: Iterable[str] | None = None,
    forbidden_edges: Pairs | None = None,
    cuts: Cuts | None = None,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
    **options: Any,
) -> Comparison:
    """Cluster a table by adjusted networks and by the paper's six baselines.

    The baselines are networks, a Bernoulli mixture and k-means, each on all columns alike and on
    the mutations only. All get the same number of clusters, whereas the paper's Bernoulli mixture
    always had five.

    Parameters
    ----------
    mutations
        The columns for "mutations only". By default, all but the covariates.
    **options
        ``chi``, ``edge_penalty``, ``favoured_edges`` and ``restarts``, which like the rest are as
        for `fit`.
    """
    coded = prepare(table, covariates=covariates, cuts=cuts)
    everything = coded.names
    modelled = everything[: coded.n_modelled]
    genes = modelled if mutations is None else locate(list(mutations), everything, "mutations=")
    forbidden = forbidden_pairs(forbidden_edges, everything)
    level_cuts = coded.cuts

    def mixture(columns: list[str], stream: np.random.Generator, **changes: Any) -> np.ndarray:
        return fit(
            coded.table[columns],
            n_clusters,
            forbidden_edges=[pair for pair in forbidden if set(pair) <= set(columns)],
            cuts={name: level_cuts[name] for name in columns},
            rng=stream,
            threads=1,
            **options | changes,
        ).labels.to_numpy()

    def k_means(columns: list[str], stream: np.random.Generator) -> np.ndarray:
        from sklearn.cluster import KMeans

        # A column for each level, so that any two levels are equally far apart.
        points = pd.get_dummies(coded.table[columns], columns=columns, dtype=float)
        seed = int(stream.integers(2**32))
        return KMeans(n_clusters, n_init=10, random_state=seed).fit_predict(points).astype(int) + 1

    methods = {
        "Networks, adjusted": partial(mixture, everything, covariates=coded.covariates),
        "Networks, unadjusted": partial(mixture, everything),
        "Networks, mutations only": partial(mixture, genes),
        "Bernoulli mixture": partial(mixture, everything, edge_penalty=np.inf),
        "Bernoulli, mutations only": partial(mixture, genes, edge_penalty=np.inf),
        "k-means": partial(k_means, everything),
        "k-means, mutations only": partial(k_means, genes),
    }
    labels = parallel.run_seeded(
        lambda name, stream: methods[name](stream),
        methods,
        rng=rng,
        threads=threads,
        progress=progress,
    )
    return Comparison(pd.DataFrame(np.transpose(labels), coded.index, list(methods)))


def compare_on_simulations(
    n_clusters: int = 4,
    n_variables: int = 20,
    n_covariates: int = 5,
    *,
    replicates: int = 5,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Repeat the paper's benchmark: `compare_methods` on fresh tables from `simulate`.

    Returns
    -------
    DataFrame
        Adjusted Rand indices, replicates by methods, after a first column for the true parameters.
    """
    if replicates < 1:
        raise ValueError(f"replicates must be 1 or more, not {replicates}.")

    def replicate(_: int, stream: np.random.Generator) -> dict[str, float]:
        truth = simulate(n_clusters, n_variables, n_covariates, rng=stream)
        comparison = compare_methods(
            truth.table, n_clusters, covariates=truth.covariates, rng=stream, threads=1, **options
        )
        return {"True parameters": truth.best_ari, **comparison.ari(truth.labels)}

    numbers = pd.RangeIndex(1, replicates + 1, name="replicate")
    rows = parallel.run_seeded(replicate, numbers, rng=rng, threads=threads, progress=progress)
    return pd.DataFrame(rows, numbers)
