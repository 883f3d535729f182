"""A table and the settings of its score, checked and laid out for the kernels."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import io, parallel
from hemaclone.subgroups.engine import coding, kernels
from hemaclone.subgroups.engine.coding import Cuts, Variable
from hemaclone.subgroups.engine.kernels import Codes, Floats, Ints

MAX_PATIENTS = 200_000
MAX_COLUMNS = 1_000
# Patients times variables, from which one step's clusters repay the starting of threads.
_SHARED_SEARCH, _SHARED_PREDICTION = 30_000, 200_000

type Pairs = Iterable[Sequence[str]] | pd.DataFrame
type Cluster = tuple[Ints, Floats, Ints]  # rows, their weights, and a network


@dataclass(frozen=True, eq=False)
class Problem:
    """Coded patients, modelled variables first and covariates last. `kernels` has the layout."""

    variables: tuple[Variable, ...]
    index: pd.Index
    codes: Codes
    levels: Ints
    costs: Floats
    chi: float
    allows_edges: bool
    memo: Floats
    threads: int = 1  # for the clusters of one step

    def __len__(self) -> int:
        return self.codes.shape[1]

    def __getstate__(self) -> dict[str, object]:
        """Leave out the memo, which is too large to send to a cluster."""
        return vars(self) | {"memo": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, memo=kernels.new_memo(state["chi"]))

    @property
    def n_modelled(self) -> int:
        return len(self.costs)

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    @property
    def covariates(self) -> list[str]:
        return self.names[self.n_modelled :]

    @property
    def table(self) -> pd.DataFrame:
        """Each cell's position among its variable's levels, from 0."""
        return pd.DataFrame(self.codes.T, self.index, self.names)

    @property
    def cuts(self) -> dict[str, list[float]]:
        """The cuts that code any part of `table` as the whole is, even if it lacks a level."""
        return {v.name: [i + 0.5 for i in range(max(len(v.levels) - 1, 1))] for v in self.variables}

    def subset(self, rows: Ints) -> Problem:
        return replace(self, index=self.index[rows], codes=self.codes.take(rows, axis=1))

    def no_edges(self) -> Ints:
        return np.full((self.n_modelled, kernels.MAX_PARENTS), -1)

    def penalty(self, parents: Ints) -> float:
        """The log penalty of all of a network's edges."""
        children, places = np.nonzero(parents >= 0)
        return float(self.costs[children, parents[children, places]].sum())

    def search(
        self, rows: Ints, weights: Floats, start: Ints, shakes: int, rng: np.random.Generator
    ) -> Ints:
        """The best network found for these rows, which is no worse than `start`."""
        return self.search_each([(rows, weights, start)], shakes, rng)[0]

    def search_each(
        self, clusters: Iterable[Cluster], shakes: int, rng: np.random.Generator
    ) -> list[Ints]:
        """`search` from each cluster's network. The random numbers are drawn first, in order."""
        jobs: list[Callable[[], Ints]] = []
        for rows, weights, start in clusters:
            if self.allows_edges and len(rows):
                data = self.codes, self.levels, rows, weights, self.costs, self.chi, self.memo
                jobs.append(partial(kernels.search, *data, start, rng.random(shakes + 1)))
            else:
                jobs.append(self.no_edges)
        return self._run(jobs, _SHARED_SEARCH)

    def predict(
        self, rows: Ints, weights: Floats, parents: Ints, out: Floats, *, leave_out: bool = False
    ) -> float:
        """Write everyone's log-probability under a network fitted to these rows, and score it."""
        data = self.codes, self.levels, rows, weights
        return kernels.predict(*data, self.chi, self.memo, parents, leave_out, out)

    def predict_each(
        self, clusters: Iterable[Cluster], out: Floats, *, leave_out: bool = False
    ) -> list[float]:
        """`predict` for each cluster, into its row of `out`."""
        jobs = [
            partial(self.predict, *cluster, row, leave_out=leave_out)
            for cluster, row in zip(clusters, out, strict=True)
        ]
        return self._run(jobs, _SHARED_PREDICTION)

    def _run(self, jobs: Sequence[Callable[[], Any]], least_size: int) -> list[Any]:
        if self.threads == 1 or self.codes.size < least_size:
            return [job() for job in jobs]
        return parallel.run(call, jobs, threads=self.threads)


def prepare(
    table: io.Source,
    *,
    covariates: Iterable[str] = (),
    chi: float = 1,
    edge_penalty: float = math.inf,
    favoured_edges: Pairs | None = None,
    forbidden_edges: Pairs | None = None,
    cuts: Cuts | None = None,
) -> Problem:
    """Check and code a table. The options are those of `hemaclone.subgroups.fit`."""
    if not 0 < chi < math.inf:
        raise ValueError(f"chi must be above 0, not {chi}. The paper uses 0.5.")
    if not edge_penalty >= 1:
        raise ValueError(f"edge_penalty must be 1 (no penalty) or more, not {edge_penalty}.")
    frame = coding.read(table)
    for count, limit, noun in zip(
        frame.shape, (MAX_PATIENTS, MAX_COLUMNS), ("patients", "variables"), strict=True
    ):
        if not 0 < count <= limit:
            raise io.InputError(f"The table has {count:,} {noun}, but needs 1 to {limit:,}.")
    columns = list(frame.columns)
    named = [covariates] if isinstance(covariates, str) else list(covariates)
    background = list(dict.fromkeys(coding.locate(named, columns, "covariates=")))
    modelled = [name for name in columns if name not in background]
    if not modelled:
        raise io.InputError("Every column is a covariate. At least one must be left to model.")
    cuts = cuts or {}
    cuts = dict(zip(coding.locate(list(cuts), columns, "cuts="), cuts.values(), strict=True))
    names = modelled + background
    variables = tuple(coding.describe(frame[name], cuts.get(name)) for name in names)
    codes = coding.encode(variables, frame)
    for name, missing in zip(names, codes == coding.UNKNOWN, strict=True):
        remedy = "is missing, and a fit needs every cell. Fill it in, or remove the row or column."
        coding.refuse(frame[name], missing, remedy)

    costs = np.full((len(names), len(names)), math.log(edge_penalty))
    if favoured_edges is not None:
        one, other = positions(favoured_edges, names, "favoured_edges=", partly=True)
        costs += math.log(2)
        costs[one, other] = costs[other, one] = math.log(edge_penalty)
    parent, child = positions(forbidden_edges, names, "forbidden_edges=")
    costs[child, parent] = np.inf
    np.fill_diagonal(costs, np.inf)
    costs = costs[: len(modelled)]
    levels = np.array([len(variable.levels) for variable in variables])
    allows_edges = bool(np.isfinite(costs).any())
    return Problem(
        variables,
        frame.index,
        codes.view(np.uint8),
        levels,
        costs,
        float(chi),
        allows_edges,
        kernels.new_memo(chi),
    )


def positions(
    pairs: Pairs | None, names: Sequence[str], option: str, *, partly: bool = False
) -> Ints:
    """Return the positions of the first ends of the pairs, and of the second.

    With `partly`, pairs beyond the table are passed over, as most of a database's will be.
    """
    if isinstance(pairs, pd.DataFrame):
        pairs = (pairs[["parent", "child"]] if {"parent", "child"} <= set(pairs) else pairs).values
    ends = [
        (pair,) if isinstance(pair, str) else tuple(map(str, pair))
        for pair in ([] if pairs is None else pairs)
    ]
    if wrong := [pair for pair in ends if len(pair) != 2]:
        raise ValueError(
            f"{option} takes pairs of names, such as [('age', 'TET2')], not {wrong[0]}."
        )
    mentioned = sorted({name for pair in ends for name in pair})
    place = {name: position for position, name in enumerate(names)}
    respelt = [name for name in mentioned if name not in place]
    if not partly:
        coding.locate(respelt, names, option)
    place |= {name: place[found] for name, found in coding.match(respelt, names).items()}
    known = [(place[one], place[other]) for one, other in ends if one in place and other in place]
    return np.array(known, np.int64).reshape(-1, 2).T


def forbidden_pairs(edges: Pairs | None, names: Sequence[str]) -> set[tuple[str, str]]:
    """Return the user's ``forbidden_edges`` as the table spells their names."""
    return {(names[a], names[b]) for a, b in positions(edges, names, "forbidden_edges=").T}
