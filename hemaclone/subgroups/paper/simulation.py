"""The simulator of Bayer et al.: every cluster is a random scale-free Bayesian network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import softmax

from hemaclone.parallel import Seed
from hemaclone.text import Displayed

MEAN_DEGREE = 2
MOST_PARENTS = 4
COVARIATE_EDGE_CHANCE = 0.3
MOST_VARIABLES = 1000
_MOST_FOR_REDRAWING = 40
_SWAPS_PER_EDGE = 10


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Displayed):
    """Simulated patients, with the truth that made them.

    Attributes
    ----------
    table
        One row a patient, all 0 or 1: the variables ``X1, X2, ...``, then the covariates.
    labels
        Each patient's true cluster, from 1.
    covariates
        The names ``C1, C2, ...``.
    edges
        The true networks: ``cluster``, ``parent``, ``child`` and ``strength``. A variable is 1
        with the summed strengths of those parents that are 1, up to 0.95.
    baselines
        Clusters by variables: the probability of a 1 when no parent is 1.
    """

    table: pd.DataFrame
    labels: pd.Series
    covariates: tuple[str, ...]
    edges: pd.DataFrame
    baselines: pd.DataFrame

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Each patient's membership probabilities under the true parameters."""
        values = self.table.to_numpy(float)
        variables = self.baselines.columns
        present = self.table[variables].to_numpy(bool)
        scores = []
        for cluster, baseline in self.baselines.iterrows():
            own = self.edges[self.edges["cluster"] == cluster]
            strengths = own.pivot(index="parent", columns="child", values="strength")
            strengths = strengths.reindex(index=self.table.columns, columns=variables).fillna(0)
            chance = _chance(values @ strengths.to_numpy(), baseline.to_numpy())
            evidence = np.log(np.where(present, chance, 1 - chance)).sum(axis=1)
            scores.append(evidence + np.log((self.labels == cluster).mean()))
        shares = softmax(np.column_stack(scores), axis=1)
        return pd.DataFrame(shares, self.table.index, self.baselines.index)

    @property
    def best_labels(self) -> pd.Series:
        """The most probable cluster of each patient under the true parameters."""
        return self.probabilities.idxmax(axis=1).rename("cluster")

    @property
    def best_ari(self) -> float:
        """The adjusted Rand index of `best_labels`: about the most that any fit can reach."""
        from hemaclone.subgroups.engine.search import adjusted_rand  # which loads numba

        return adjusted_rand(self.labels.to_numpy(), self.best_labels.to_numpy())

    def __repr__(self) -> str:
        clusters, variables = self.baselines.shape
        return (
            f"Simulation({len(self.table):,} patients, {clusters} clusters, "
            f"{variables} variables, {len(self.covariates)} covariates)"
        )


def simulate(
    n_clusters: int = 4,
    n_variables: int = 20,
    n_covariates: int = 5,
    *,
    sizes: Sequence[int] | None = None,
    rng: Seed = None,
) -> Simulation:
    """Simulate binary data from a mixture of random networks, as Bayer et al. did.

    Each cluster has a connected scale-free network of its own, with at most four parents to a
    variable. Covariates are as common in one cluster as in another, and each is a further parent
    of about 30% of a cluster's variables. Every edge raises its child's probability.

    The paper, with up to 20 variables, redraws a network until none has too many parents. Above 40
    variables that takes too long, so the edges are directed to fit instead.

    Parameters
    ----------
    sizes
        The number of patients in each cluster. By default 700, 800, 900 and so on.

    Examples
    --------
    >>> simulate(2, 10, 3, sizes=[50, 70], rng=0)
    Simulation(120 patients, 2 clusters, 10 variables, 3 covariates)
    """
    if n_clusters < 1:
        raise ValueError(f"n_clusters must be 1 or more, not {n_clusters}.")
    if not 4 <= n_variables <= MOST_VARIABLES:
        raise ValueError(f"n_variables must be from 4 to {MOST_VARIABLES}, not {n_variables}.")
    if n_covariates < 0:
        raise ValueError(f"n_covariates must be 0 or more, not {n_covariates}.")
    clusters = pd.RangeIndex(1, n_clusters + 1, name="cluster")
    sizes = [600 + 100 * cluster for cluster in clusters] if sizes is None else list(sizes)
    if len(sizes) != n_clusters or min(sizes) < 1:
        raise ValueError(f"sizes must be {n_clusters} counts of 1 or more, not {sizes}.")

    rng = np.random.default_rng(rng)
    variables = [f"X{number}" for number in range(1, n_variables + 1)]
    covariates = [f"C{number}" for number in range(1, n_covariates + 1)]
    names = np.array(variables + covariates, object)
    prevalence = rng.uniform(0.3, 0.5, n_covariates)
    blocks, edges, baselines = [], [], []
    for cluster, size in zip(clusters, sizes, strict=True):
        among_variables, order = _random_dag(n_variables, rng)
        from_covariates = rng.random((n_covariates, n_variables)) < COVARIATE_EDGE_CHANCE
        is_edge = np.vstack([among_variables, from_covariates])
        strengths = is_edge * rng.uniform(0.4, 0.9, is_edge.shape)
        is_root = ~is_edge.any(axis=0)
        baseline = rng.uniform(np.where(is_root, 0.3, 0.01), np.where(is_root, 0.5, 0.1))

        values = np.zeros((size, len(names)), np.int8)
        values[:, n_variables:] = rng.random((size, n_covariates)) < prevalence
        for child in order:
            chance = _chance(values @ strengths[:, child], baseline[child])
            values[:, child] = rng.random(size) < chance
        blocks.append(values)
        baselines.append(baseline)
        edges += [(cluster, names[i], names[j], strengths[i, j]) for i, j in np.argwhere(is_edge)]
    return Simulation(
        table=pd.DataFrame(np.vstack(blocks), columns=names),
        labels=pd.Series(np.repeat(clusters.to_numpy(), sizes), name="cluster"),
        covariates=tuple(covariates),
        edges=pd.DataFrame(edges, columns=["cluster", "parent", "child", "strength"]),
        baselines=pd.DataFrame(baselines, clusters, variables),
    )


def _chance(summed_strengths: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    return np.where(summed_strengths > 0, np.minimum(summed_strengths, 0.95), baseline)


def _degree_law(n: int) -> np.ndarray:
    """The power law on 1 ... n - 1 whose mean is `MEAN_DEGREE`."""
    degrees = np.arange(1, n)

    def law(exponent: float) -> np.ndarray:
        return softmax(-exponent * np.log(degrees))

    return law(brentq(lambda exponent: law(exponent) @ degrees - MEAN_DEGREE, -1, 5))


def _random_dag(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return an adjacency matrix, parents by children, and an order with parents first."""
    law = _degree_law(n)
    while True:
        degrees = rng.choice(np.arange(1, n), n, p=law)
        degrees[degrees.argmax()] -= degrees.sum() % 2
        if degrees.sum() < 2 * (n - 1) or not nx.is_graphical(degrees):
            continue
        linked = nx.to_numpy_array(_connected_graph(degrees, rng), range(n)) > 0
        rank = rng.permutation(n) if n <= _MOST_FOR_REDRAWING else _capped_ranks(linked, rng)
        is_edge = linked & (rank[:, None] < rank)
        if is_edge.sum(axis=0).max() <= MOST_PARENTS:
            return is_edge, rank.argsort()


def _capped_ranks(linked: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Fill an order from its end, each time with a node that has few neighbours left."""
    ranks = np.zeros(len(linked), int)
    waiting = linked.sum(axis=0, dtype=float)
    for rank in reversed(range(len(linked))):
        node = rng.choice(np.flatnonzero(waiting <= max(MOST_PARENTS, waiting.min())))
        ranks[node] = rank
        waiting -= linked[node]
        waiting[node] = np.inf
    return ranks


def _connected_graph(degrees: np.ndarray, rng: np.random.Generator) -> nx.Graph:
    """Viger and Latapy's method: realise the degrees, join the pieces, then shuffle the edges."""
    graph = nx.havel_hakimi_graph(degrees.tolist())
    while not nx.is_connected(graph):
        a, b = nx.find_cycle(graph)[0]
        piece = nx.node_connected_component(graph, a)
        c, d = next(edge for edge in graph.edges if edge[0] not in piece)
        graph.remove_edges_from([(a, b), (c, d)])
        graph.add_edges_from([(a, c), (b, d)])
    swaps = _SWAPS_PER_EDGE * graph.number_of_edges()
    nx.connected_double_edge_swap(graph, swaps, seed=int(rng.integers(2**32)))
    return graph
