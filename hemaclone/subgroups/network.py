"""One Bayesian network: its tables, its score, and the search for the best."""

import graphlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone import io
from hemaclone.parallel import Seed
from hemaclone.subgroups.engine import kernels
from hemaclone.subgroups.engine.coding import Cuts, Variable
from hemaclone.subgroups.engine.kernels import Floats, Ints
from hemaclone.subgroups.engine.problem import Pairs, Problem, positions, prepare
from hemaclone.text import Displayed


@dataclass(frozen=True, eq=False)
class Family:
    """P(child | parents). The table has an axis for each member: the parents, then the child."""

    members: tuple[int, ...]
    table: Floats


@dataclass(frozen=True, eq=False)
class Network(Displayed):
    """The network of one group of patients.

    Attributes
    ----------
    edges
        Columns ``parent`` and ``child``. The data often cannot tell an edge from its reverse,
        and an edge is an association, not a cause.
    score
        The BDeu log score, less the edge penalties.
    log_probabilities
        Each patient's log-probability, given their covariates.
    """

    edges: pd.DataFrame
    score: float
    log_probabilities: pd.Series
    variables: tuple[str, ...]
    covariates: tuple[str, ...]

    def __repr__(self) -> str:
        return (
            f"A network of {len(self.variables)} variables and {len(self.edges)} edges, "
            f"with score {self.score:,.2f}."
        )


def learn_network(
    table: io.Source,
    *,
    covariates: Iterable[str] = (),
    weights: ArrayLike | None = None,
    chi: float = 0.5,
    edge_penalty: float = 8,
    favoured_edges: Pairs | None = None,
    forbidden_edges: Pairs | None = None,
    cuts: Cuts | None = None,
    rng: Seed = 0,
) -> Network:
    """Find the best-scoring network for one group of patients, by iterated hill climbing.

    Parameters
    ----------
    weights
        How much each row counts, in row order, such as its probability of being in a cluster.
    table, covariates, chi, edge_penalty, favoured_edges, forbidden_edges, cuts, rng
        As for `fit`.

    Examples
    --------
    >>> table = pd.DataFrame({"old": [0, 1] * 20, "TET2": [0, 1] * 20, "NRAS": [0, 0, 1, 1] * 10})
    >>> learn_network(table, covariates=["old"]).edges
      parent child
    0    old  TET2
    """
    problem = prepare(
        table,
        covariates=covariates,
        chi=chi,
        edge_penalty=edge_penalty,
        favoured_edges=favoured_edges,
        forbidden_edges=forbidden_edges,
        cuts=cuts,
    )
    rows, counted = _weighted_rows(problem, weights)
    generator = np.random.default_rng(rng)
    shakes = 100 + 4 * problem.n_modelled
    found = [problem.search(rows, counted, problem.no_edges(), shakes, generator) for _ in range(4)]
    return max((_result(problem, rows, counted, p) for p in found), key=lambda n: n.score)


def network_score(
    table: io.Source,
    edges: Pairs,
    *,
    covariates: Iterable[str] = (),
    weights: ArrayLike | None = None,
    chi: float = 0.5,
    edge_penalty: float = 8,
    favoured_edges: Pairs | None = None,
    cuts: Cuts | None = None,
) -> float:
    """Return the BDeu log score of the network with these (parent, child) edges, less penalties.

    The options are those of `learn_network`. Covariates have no score of their own.

    Examples
    --------
    >>> table = pd.DataFrame({"SRSF2": [0, 1] * 20, "TET2": [0, 1] * 20})
    >>> round(network_score(table, [("SRSF2", "TET2")]) - network_score(table, []), 1)
    26.0
    """
    problem = prepare(
        table,
        covariates=covariates,
        chi=chi,
        edge_penalty=edge_penalty,
        favoured_edges=favoured_edges,
        cuts=cuts,
    )
    return _result(problem, *_weighted_rows(problem, weights), as_parents(problem, edges)).score


def as_parents(problem: Problem, edges: Pairs) -> Ints:
    """Return named edges in the kernels' layout, if they form a network."""
    names = problem.names
    sources, targets = positions(edges, names, "edges")
    graph = {child: sorted(set(sources[targets == child])) for child in targets}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = " → ".join(names[node] for node in error.args[1])
        raise ValueError(f"The edges form a cycle, {cycle}. Remove one of them.") from None
    parents = problem.no_edges()
    for child, own in graph.items():
        if child >= problem.n_modelled:
            raise ValueError(f"{names[child]} is a covariate, so no edge may lead into it.")
        cells = math.prod(problem.levels[[child, *own]].tolist())
        if len(own) > kernels.MAX_PARENTS or cells > kernels.MAX_CELLS:
            raise ValueError(
                f"{names[child]} has too many parents. The limits are {kernels.MAX_PARENTS} "
                f"parents and {kernels.MAX_CELLS:,} combinations of levels."
            )
        parents[child, : len(own)] = own
    return parents


def families(problem: Problem, parents: Ints, weights: Floats) -> tuple[Family, ...]:
    """Return the posterior mean table of each modelled variable."""
    found = []
    for child, own in enumerate(parents):
        members = [*own[own >= 0].tolist(), child]
        shape = problem.levels[members]
        cells = np.ravel_multi_index(tuple(problem.codes[members]), tuple(shape))
        counts = np.bincount(cells, weights, shape.prod()).reshape(shape)
        table = counts + problem.chi / counts.size
        found.append(Family(tuple(members), table / table.sum(axis=-1, keepdims=True)))
    return tuple(found)


def named_edges(
    members: Iterable[Sequence[int]], variables: Sequence[Variable]
) -> list[tuple[str, str]]:
    """Return (parent, child) names, from each variable's parents followed by itself."""
    return [
        (variables[parent].name, variables[child].name)
        for *parents, child in members
        for parent in parents
    ]


def _weighted_rows(problem: Problem, weights: ArrayLike | None) -> tuple[Ints, Floats]:
    values = np.ones(len(problem)) if weights is None else np.asarray(weights, float)
    if values.shape != (len(problem),) or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"weights must be {len(problem):,} numbers of 0 or more, one per row.")
    rows = np.flatnonzero(values)
    return rows, values[rows]


def _result(problem: Problem, rows: Ints, weights: Floats, parents: Ints) -> Network:
    logs = np.empty(len(problem))
    score = problem.predict(rows, weights, parents, logs) - problem.penalty(parents)
    members = ([*own[own >= 0], child] for child, own in enumerate(parents))
    return Network(
        pd.DataFrame(named_edges(members, problem.variables), columns=["parent", "child"]),
        score,
        pd.Series(logs, problem.index, name="log_probability"),
        tuple(problem.names[: problem.n_modelled]),
        tuple(problem.covariates),
    )
