"""Cluster patients by a mixture of Bayesian networks."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from hemaclone import io, parallel
from hemaclone.subgroups.engine import em, search
from hemaclone.subgroups.engine.coding import Cuts
from hemaclone.subgroups.engine.em import State
from hemaclone.subgroups.engine.kernels import Floats, Ints
from hemaclone.subgroups.engine.problem import Pairs, Problem, prepare
from hemaclone.subgroups.engine.search import adjusted_rand
from hemaclone.subgroups.mixture import Mixture
from hemaclone.subgroups.network import families
from hemaclone.text import counted, listed

MAX_CLUSTERS = 100
AGREEMENT = 0.5
"""A best restart that no other matches to this adjusted Rand index is doubted."""


def fit(
    table: io.Source,
    n_clusters: int = 9,
    *,
    covariates: Iterable[str] = (),
    chi: float = 0.5,
    edge_penalty: float = 8,
    favoured_edges: Pairs | None = None,
    forbidden_edges: Pairs | None = None,
    cuts: Cuts | None = None,
    restarts: int = 3,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> Mixture:
    """Cluster patients so that each cluster has its own Bayesian network (Bayer et al.).

    Parameters
    ----------
    table
        A row per patient, named by a ``person`` column or by the index, and no empty cell. Every
        other column is used, so leave out outcomes. Binary, categorical and text columns, and
        whole numbers with up to 6 values, are taken as they are. Other numbers are cut at their
        median, except marrow blasts (at 10% and 20%) and blood blasts (at 0). The limits are
        200,000 patients, 1,000 columns and 32 levels.
    n_clusters
        From 1 to 100.
    covariates
        Columns, such as age and sex, that may affect any variable but do not drive the clusters.
    chi
        The weight of the prior on each table, in patients.
    edge_penalty
        The factor by which an edge must raise the marginal likelihood. With ``inf`` there are no
        edges, which makes a Bernoulli mixture. A variable has at most 10 parents.
    favoured_edges
        Unordered pairs of names, such as STRING's interactions. Every other pair then costs twice
        the penalty. Pairs with a name that the table lacks are passed over.
    forbidden_edges
        Pairs of (parent, child) that no network may have.
    cuts
        Column -> where to cut it. A value equal to a cut falls in the lower level.
    restarts
        Independent searches. The best takes up the good clusters of the others, and is kept.
    rng, threads, progress
        A seed gives the same result on any number of threads.

    Examples
    --------
    >>> import pandas as pd
    >>> rows = [[1, 1, 0, 0]] * 30 + [[0, 0, 1, 1]] * 20
    >>> table = pd.DataFrame(rows, columns=["NPM1", "FLT3", "TP53", "complex"])
    >>> mixture = fit(table, 2, edge_penalty=float("inf"))
    >>> mixture.labels.value_counts().tolist()
    [30, 20]
    >>> mixture.classify(pd.DataFrame({"TP53": [1]})).round(2)
          1     2  cluster
    0  0.01  0.99        2
    """
    if not (isinstance(n_clusters, Integral) and 1 <= n_clusters <= MAX_CLUSTERS):
        raise ValueError(
            f"n_clusters must be a whole number from 1 to {MAX_CLUSTERS}, not {n_clusters}."
        )
    if restarts < 1:
        raise ValueError(f"restarts must be 1 or more, not {restarts}.")
    problem = prepare(
        table,
        covariates=covariates,
        chi=chi,
        edge_penalty=edge_penalty,
        favoured_edges=favoured_edges,
        forbidden_edges=forbidden_edges,
        cuts=cuts,
    )
    if n_clusters > len(problem):
        raise io.InputError(
            f"{counted(len(problem), 'patient')} cannot fill {n_clusters} clusters. Ask for fewer."
        )
    states = search.find(
        problem, n_clusters, restarts, np.random.default_rng(rng), threads, progress
    )
    seed = int(rng) if isinstance(rng, Integral) else None
    return _mixture(
        problem, states, {"chi": float(chi), "edge_penalty": float(edge_penalty), "seed": seed}
    )


def _mixture(problem: Problem, states: Sequence[State], settings: dict[str, Any]) -> Mixture:
    """The result for the first of these states."""
    best = states[0]
    networks = [
        families(problem, parents, weights)
        for parents, weights in zip(best.networks, best.memberships, strict=True)
    ]
    weights = em.mixing_weights(best.memberships.sum(axis=1), problem.chi)
    # One more step gives the memberships that these tables imply, as `classify` would.
    final = em.refit(problem, best, 1)
    labels = final.memberships.argmax(axis=0)
    sizes = np.bincount(labels, minlength=len(weights))
    order = np.lexsort((-weights, -sizes))
    restarts = {
        "score": [float(state.score) for state in (final, *states[1:])],
        "log_likelihood": [state.log_likelihood for state in (final, *states[1:])],
        "ari": [adjusted_rand(labels, s.memberships.argmax(axis=0)) for s in (final, *states[1:])],
    }
    return Mixture(
        final.log_likelihood,
        float(final.score),
        problem.variables,
        len(problem),
        settings,
        _doubts(sizes[order], restarts["ari"][1:], best.converged),
        tuple(networks[k] for k in order),
        weights[order],
        np.array([_frequencies(problem, final.memberships[k]) for k in order]),
        restarts,
        problem.index,
        final.memberships[order],
    )


def _frequencies(problem: Problem, weights: Floats) -> Floats:
    weights = weights + 1e-12  # so that a cluster with nobody in it looks like the whole cohort
    pairs = zip(problem.codes, problem.levels, strict=True)
    return np.concatenate([np.bincount(row, weights, n) for row, n in pairs]) / weights.sum()


def _doubts(sizes: Ints, agreement: Sequence[float], converged: bool) -> tuple[str, ...]:
    doubts = []
    if empty := (np.flatnonzero(sizes == 0) + 1).tolist():
        doubts.append(
            f"No patient falls in cluster {listed(empty, word='or')}: the data support fewer "
            "clusters than were asked for."
        )
    if agreement and max(agreement) < AGREEMENT:
        doubts.append(
            f"No other restart found much the same clusters (ARI at most {max(agreement):.2f}). "
            "Try more restarts or fewer clusters."
        )
    if not converged:
        doubts.append(f"The memberships were still changing after {em.MAX_STEPS:,} steps of EM.")
    return tuple(doubts)
