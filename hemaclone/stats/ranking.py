"""Concordance: how often the person whose event comes first had the higher score."""

import numba
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.compiled import cached
from hemaclone.stats.checks import follow_up, per_row


class Pairs:
    """The comparable pairs among start/stop rows, sorted once to score many times.

    Examples
    --------
    >>> pairs = Pairs(pd.DataFrame({"stop": [1, 2, 3], "event": [1, 0, 0]}))
    >>> pairs.concordance([5, 4, 6]), pairs.concordance([5, 4, 6], weights=[1, 3, 1])
    (0.5, 0.75)
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        self._start, self._stop, self._event, self._weight = follow_up(rows)
        # From the last time back. At a tie the censored come first, to be at risk for the events.
        self._by_stop = np.lexsort((self._event, -self._stop))
        self._by_start = np.argsort(-self._start)

    def concordance(self, scores: ArrayLike, weights: ArrayLike | None = None) -> float:
        """As `concordance`, with these weights in place of the rows' own. 0 leaves a row out."""
        return self.of_ranks(self.ranks(scores), weights)

    def ranks(self, scores: ArrayLike) -> np.ndarray:
        """Sort scores once, for many calls of `of_ranks`."""
        return np.unique(per_row(scores, len(self._stop), "scores"), return_inverse=True)[1]

    def of_ranks(self, ranks: np.ndarray, weights: ArrayLike | None = None) -> float:
        """The concordance of scores that have been through `ranks`."""
        weight = self._weight if weights is None else per_row(weights, len(ranks), "weights")
        if (weight < 0).any():
            raise ValueError("Weights cannot be negative.")
        agreeing, total = _count_pairs(
            self._start, self._stop, self._event, weight, ranks, self._by_start, self._by_stop
        )
        if total == 0:
            raise ValueError("Concordance needs an event while someone else is still at risk.")
        return min(max(agreeing / total, 0.0), 1.0)

    def influence(self, scores: ArrayLike) -> np.ndarray:
        """Each row's influence on the concordance. It takes time in proportion to the pairs.

        With one row a person, the squares sum to the concordance's variance. The squared
        differences between two scores' influences sum to the variance of the gain between them.
        """
        ranks, weight = self.ranks(scores), self._weight
        mean, influence, total = self.of_ranks(ranks), np.zeros(len(ranks)), 0.0
        for i in np.flatnonzero(self._event):
            time = self._stop[i]
            outlasts = np.where(self._event, self._stop > time, self._stop >= time)
            pairs = weight[i] * weight * (outlasts & (self._start < time))
            surplus = pairs * ((1 + np.sign(ranks[i] - ranks)) / 2 - mean)
            influence += surplus
            influence[i] += surplus.sum()
            total += pairs.sum()
        return influence / total


def concordance(rows: pd.DataFrame, scores: ArrayLike) -> float:
    """Harrell's C for weighted start/stop rows: 0.5 is chance, and 1 a perfect ranking.

    Each event is compared with every row at risk at that time, except other events then. A pair
    weighs the product of its weights, and tied scores count half. It takes n log n time.

    Parameters
    ----------
    rows
        ``stop`` and ``event``, with ``start`` and ``weight`` if they are not 0 and 1.
    scores
        One for each row, in their order. Higher means more risk.
    """
    return Pairs(rows).concordance(scores)


@cached(numba.njit, nogil=True)
def _count_pairs(
    start: np.ndarray,
    stop: np.ndarray,
    event: np.ndarray,
    weight: np.ndarray,
    ranks: np.ndarray,
    by_start: np.ndarray,
    by_stop: np.ndarray,
) -> tuple[float, float]:
    """The weight of the concordant pairs and of all, from a Fenwick tree of those at risk."""
    size = len(stop)
    tree = np.zeros(size + 1)
    agreeing = total = 0.0
    entered = left = at_risk = 0
    for position, i in enumerate(by_stop):
        if not event[i]:
            continue
        while entered < position and (
            stop[by_stop[entered]] > stop[i] or not event[by_stop[entered]]
        ):
            j = by_stop[entered]
            _add(tree, ranks[j], weight[j])
            at_risk += weight[j] > 0
            entered += 1
        while start[by_start[left]] >= stop[i]:
            j = by_start[left]
            _add(tree, ranks[j], -weight[j])
            at_risk -= weight[j] > 0
            left += 1
        if at_risk:  # an emptied tree holds rounding errors, not zeros
            agreeing += weight[i] * (_below(tree, ranks[i]) + _below(tree, ranks[i] + 1)) / 2
            total += weight[i] * _below(tree, size)
    return agreeing, total


@cached(numba.njit, nogil=True)
def _add(tree: np.ndarray, rank: int, weight: float) -> None:
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node


@cached(numba.njit, nogil=True)
def _below(tree: np.ndarray, rank: int) -> float:
    weight = 0.0
    while rank:
        weight += tree[rank]
        rank -= rank & -rank
    return weight
