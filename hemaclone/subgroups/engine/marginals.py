"""A network's probability for patients with missing cells, summed exactly over what is unknown.

Unknown variables that share no table are summed apart, by variable elimination, and patients who
lack the same linked set are done together.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hemaclone import io
from hemaclone.subgroups.engine.coding import UNKNOWN
from hemaclone.subgroups.engine.kernels import Floats, Ints
from hemaclone.subgroups.network import Family

MAX_TERMS = 2**24
"""The largest table that summing out may build."""

Linked = tuple[tuple[int, ...], tuple[int, ...]]


def log_probabilities(
    networks: Sequence[Sequence[Family]], background: Sequence[Family], codes: NDArray[np.int8]
) -> Floats:
    """Return ln P(known variables | known covariates), with a row per network.

    `background` has the distribution of each covariate, over which an unknown one is averaged.
    """
    unknown = codes == UNKNOWN
    gaps: dict[bytes, list[int]] = defaultdict(list)
    for row in np.flatnonzero(unknown.any(axis=0)):
        gaps[unknown[:, row].tobytes()].append(int(row))
    patterns = [(np.flatnonzero(unknown[:, rows[0]]).tolist(), rows) for rows in gaps.values()]

    logs = np.zeros((len(networks), codes.shape[1]))
    for out, network in zip(logs, networks, strict=True):
        for family in network:
            members = list(family.members)
            terms = np.log(family.table)[tuple(codes[members])]
            out += np.where(unknown[members].any(axis=0), 0, terms)
        everyone = [*network, *background]
        children: list[list[int]] = [[] for _ in everyone]
        for *parents, child in (family.members for family in network):
            for parent in parents:
                children[parent].append(child)
        batches: dict[Linked, list[int]] = defaultdict(list)
        for hidden, rows in patterns:
            for linked in _linked_sets(everyone, children, set(hidden)):
                batches[linked] += rows
        for (summed, tables), rows in batches.items():
            out[rows] += _sum_out([everyone[t] for t in tables], summed, codes, np.array(rows))
    return logs


def _linked_sets(
    families: Sequence[Family], children: Sequence[Sequence[int]], hidden: set[int]
) -> list[Linked]:
    """Split the unknown variables into independent sums, each with the tables that it involves.

    A variable with no known descendant sums to 1, and is left out.
    """
    needed = {node for node in hidden if not hidden.issuperset(children[node])}
    stack = list(needed)
    while stack:
        above = hidden.intersection(families[stack.pop()].members) - needed
        needed |= above
        stack += above
    barren, found = hidden - needed, []
    while needed:
        summed, tables = [needed.pop()], set[int]()
        for node in summed:
            for table in {node, *children[node]} - barren - tables:
                tables.add(table)
                summed += needed.intersection(families[table].members)
                needed.difference_update(families[table].members)
        found.append((tuple(sorted(summed)), tuple(sorted(tables))))
    return found


def _sum_out(
    families: Sequence[Family], summed: Sequence[int], codes: NDArray[np.int8], rows: Ints
) -> Floats:
    levels = {m: n for f in families for m, n in zip(f.members, f.table.shape, strict=True)}
    order, largest = _elimination_order(families, summed, levels)
    if largest > MAX_TERMS:
        raise io.InputError(
            f"Patient {rows[0] + 1} of the table lacks {len(summed)} variables that are too "
            "closely linked to sum over. Fill some in, or fit a model without them."
        )
    batch = MAX_TERMS // largest
    parts = (codes[:, rows[start : start + batch]] for start in range(0, len(rows), batch))
    return np.concatenate([_eliminate(families, order, part) for part in parts])


def _elimination_order(
    families: Sequence[Family], summed: Sequence[int], levels: dict[int, int]
) -> tuple[list[int], int]:
    """Take the variable that makes the smallest table first. Also return the largest made."""
    near = {node: {node} for node in summed}
    for family in families:
        shared = near.keys() & family.members
        for node in shared:
            near[node] |= shared
    order, largest = [], 1
    while near:
        size, node = min((math.prod(levels[m] for m in near[node]), node) for node in near)
        others = near.pop(node) - {node}
        for other in others:
            near[other] = (near[other] | others) - {node}
        order.append(node)
        largest = max(largest, size)
    return order, largest


def _eliminate(families: Sequence[Family], order: Sequence[int], codes: NDArray[np.int8]) -> Floats:
    """Each factor holds logs, with an axis for each of its unknowns and one for patients."""
    rank = {node: place for place, node in enumerate(order)}
    factors = []
    for family in families:
        free = sorted((m for m in family.members if m in rank), key=rank.__getitem__)
        known = [m for m in family.members if m not in rank]
        logs = np.log(family.table).transpose([family.members.index(m) for m in free + known])
        factors.append((free, logs[(..., *codes[known])] if known else logs[..., None]))
    for node in order:
        joined = [factor for factor in factors if node in factor[0]]
        factors = [factor for factor in factors if node not in factor[0]]
        axes = sorted({m for free, _ in joined for m in free}, key=rank.__getitem__)
        total = sum(
            logs[tuple(slice(None) if m in free else None for m in axes)] for free, logs in joined
        )
        factors.append((axes[1:], np.logaddexp.reduce(total, axis=0)))
    return sum((logs for _, logs in factors), np.zeros(codes.shape[1]))
