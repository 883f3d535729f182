"""Arrange follow-up so that every risk set is a sum of a few shared parts."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hemaclone.risk.cox.kernels import Floats, Integers, RiskSets


def risk_sets(start: Floats, stop: Floats, event: NDArray[np.bool_]) -> RiskSets:
    """Return the graph from rows to the event times in (start, stop].

    A row at risk from the first event needs one node, in a chain that leads to all earlier times.
    A row that enters later is spread over the nodes of a segment tree.
    """
    events = np.flatnonzero(event)
    events = events[np.argsort(stop[events], kind="stable")]
    times, firsts = np.unique(stop[events], return_index=True)
    enter, leave = np.searchsorted(times, start, "right"), np.searchsorted(times, stop, "right")
    count = len(times)
    early = np.flatnonzero((enter == 0) & (leave > 0))
    late = np.flatnonzero((enter > 0) & (leave > enter))

    # With no late entry the chain's nodes are the times themselves.
    chain = np.arange(count) + (2 * count if len(late) else 0)
    edges = [np.column_stack([chain[:0:-1], chain[-2::-1]])]
    parts = [(early, chain[leave[early] - 1])]
    if len(late):
        # In heap order the leaves are count, ..., 2·count − 1. Rotating brings them to the front.
        node = np.roll(np.arange(2 * count), count)
        children = np.arange(2, 2 * count)
        edges.append(np.column_stack([node[children // 2], node[children]]))
        edges.append(np.column_stack([chain, np.arange(count)]))
        cover = _cover(late, enter[late] + count, leave[late] + count)
        parts += [(rows, node[places]) for rows, places in cover]

    rows, nodes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return RiskSets(
        times=times,
        nodes=nodes[np.argsort(rows, kind="stable")],
        node_bounds=np.append(0, np.bincount(rows, minlength=len(stop)).cumsum()),
        edges=np.ascontiguousarray(np.concatenate(edges)),
        size=int(chain[-1]) + 1,
        events=events,
        event_bounds=np.append(firsts, len(events)),
    )


def over_rows(sets: RiskSets, values: Floats) -> Floats:
    """At each event time, sum the values of the rows at risk."""
    sums = _membership(sets).T @ values
    for source, target in zip(*sets.edges.T.tolist(), strict=True):
        sums[target] += sums[source]
    return sums[: len(sets.times)]


def over_times(sets: RiskSets, values: Floats) -> Floats:
    """For each row, sum the values of the event times at which it is at risk."""
    sums = np.zeros((sets.size, *values.shape[1:]))
    sums[: len(values)] = values
    for source, target in zip(*sets.edges[::-1].T.tolist(), strict=True):
        sums[source] += sums[target]
    return _membership(sets) @ sums


def _membership(sets: RiskSets) -> csr_array:
    shape = len(sets.node_bounds) - 1, sets.size
    return csr_array((np.ones(len(sets.nodes)), sets.nodes, sets.node_bounds), shape)


def _cover(rows: Integers, low: Integers, high: Integers) -> list[tuple[Integers, Integers]]:
    """Pair rows with the fewest places in a heap whose leaves are their low, ..., high − 1."""
    parts = []
    while len(rows):
        left, right = low % 2 == 1, high % 2 == 1
        parts += [(rows[left], low[left]), (rows[right], high[right] - 1)]
        low, high = (low + 1) // 2, high // 2
        rows, low, high = (values[low < high] for values in (rows, low, high))
    return parts
