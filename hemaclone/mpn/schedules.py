"""Several tests in a lifetime: which ages catch the most clones in time?

A clone is caught in time if its first positive test comes before it is too large. Someone who
tests negative either has no clone yet or has one below the threshold, so the calculation follows
the distribution of those small sizes from one test to the next.
"""

import math
from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd

from hemaclone.birth_death import Floats, line_law
from hemaclone.compiled import cached
from hemaclone.mpn.model import Belief, reach
from hemaclone.mpn.screening import AGES, window
from hemaclone.text import Displayed
from hemaclone.uncertainty import weighted_interval

MOST_TESTS = 10
_LONGEST_GAP = 60  # years between tests
_MOST_BINS = 120


@dataclass(frozen=True, eq=False, repr=False)
class Schedule(Displayed):
    """The best ages for a number of tests.

    Attributes
    ----------
    ages
        In whole years.
    early, lower, upper
        The share of clones caught in time, with its 90% interval over the posterior.
    table
        By test: its ``age``, the share that it ``adds``, and the share caught ``early`` so far.
    """

    ages: tuple[int, ...]
    early: float
    lower: float
    upper: float
    table: pd.DataFrame

    def __repr__(self) -> str:
        interval = f" (90% interval {self.lower:.0%} to {self.upper:.0%})"
        return (
            f"Testing at {', '.join(map(str, self.ages))} finds {self.early:.0%} of clones early"
            f"{interval if self.upper > self.lower else ''}."
        )

    def _shown(self) -> list[str | pd.DataFrame]:
        return [repr(self), self.table]


def schedule(
    belief: Belief, tests: int = 2, *, detection_vaf: float = 0.001, late_fraction: float = 0.15
) -> Schedule:
    """Find the ages at which ``tests`` blood tests catch the most clones in time.

    The search treats a negative test as implying that the earlier ones were negative too, which
    fails only for a clone that rose above the threshold and fell back. The shares reported for
    the chosen ages make no such assumption. Otherwise as `screen`.

    Examples
    --------
    >>> from hemaclone import mpn
    >>> schedule(mpn.CALR, 3, **mpn.CALR_ASSAY)
    Testing at 28, 44, 60 finds 82% of clones early.
    """
    if not 1 <= tests <= MOST_TESTS:
        raise ValueError(f"tests must be from 1 to {MOST_TESTS}, not {tests}.")
    chain = _Undetected(belief, detection_vaf, late_fraction)
    ages = best_path(chain.early @ chain.weights, chain.gains(), tests)
    added = chain.follow(ages)
    adds = added @ chain.weights
    lower, upper = weighted_interval(added.sum(axis=0), chain.weights)
    table = pd.DataFrame(
        {"age": ages, "adds": adds, "early": adds.cumsum()},
        index=pd.RangeIndex(1, tests + 1, name="test"),
    )
    return Schedule(tuple(ages), float(adds.sum()), float(lower), float(upper), table)


class _Undetected:
    """The sizes below the detection threshold, in bins, for each parameter set."""

    def __init__(self, belief: Belief, detection_vaf: float, late_fraction: float) -> None:
        points = belief.points
        delta, q = points[["delta", "q"]].to_numpy().T
        self.weights = points["weight"].to_numpy()
        self.clone = belief.constants.clone(delta[:, None, None], q[:, None, None])
        self.found, self.late = (n[:, None] for n in window(belief, detection_vaf, late_fraction))

        # Bins even in √size are all equally narrow beside the noise in later growth.
        largest = self.found.max()
        bins = int(min(largest, 3 * np.sqrt(largest) + 10, _MOST_BINS))
        even = np.ceil(self.found * np.linspace(0, 1, bins + 1) ** 2)
        self.edges = np.minimum(np.maximum(even, np.arange(1, bins + 2)), self.found)
        self.sizes = np.maximum(np.rint((self.edges[:, :-1] + self.edges[:, 1:] - 1) / 2), 1)

        at_least = reach(points, belief.constants, np.hstack([self.edges, self.late]), AGES)
        self.in_bin = -np.diff(at_least[..., :-1])  # by age, parameter set and bin
        self.early = at_least[..., -2] - at_least[..., -1]
        self.no_clone = 1 - at_least[..., 0]

    def grow(self, targets: Floats, years: float) -> Floats:
        """Return P(N ≥ target after ``years``), with axes parameter set, bin and target."""
        alive, stop = line_law(self.clone.birth, self.clone.death, years)
        return _grows_to(
            self.sizes[..., None], targets[:, None], alive, stop, self.clone.extinction
        )

    def caught(self, years: int) -> Floats:
        """Return the probability that each bin is detectable, but not late, after ``years``."""
        return -np.diff(self.grow(np.hstack([self.found, self.late]), years))[..., 0]

    def gains(self) -> Floats:
        """Return P(negative at one age and caught in time at a later one), for all pairs."""
        gains = np.full((len(AGES), len(AGES)), -np.inf)
        in_bin = self.in_bin.reshape(len(AGES), -1)
        for gap in range(1, _LONGEST_GAP + 1):
            first = np.arange(len(AGES) - gap)
            small = in_bin[:-gap] @ (self.caught(gap) * self.weights[:, None]).ravel()
            # Onset is memoryless: someone with no clone yet starts afresh.
            gains[first, first + gap] = small + self.no_clone[:-gap] @ (
                self.early[gap] * self.weights
            )
        return gains

    def follow(self, ages: list[int]) -> Floats:
        """Return the share that each test adds, with axes test and parameter set."""
        added, in_bin = [self.early[ages[0]]], self.in_bin[ages[0]]
        for age, gap in zip(ages, np.diff(ages).tolist(), strict=False):
            afresh = self.no_clone[age]
            added.append((in_bin * self.caught(gap)).sum(axis=1) + afresh * self.early[gap])
            if age + gap < ages[-1]:
                stayed = np.einsum("pa,pab->pb", in_bin, -np.diff(self.grow(self.edges, gap)))
                in_bin = stayed + afresh[:, None] * self.in_bin[gap]
        return np.array(added)


def best_path(first: Floats, gains: Floats, tests: int) -> list[int]:
    """Maximise the first test's share plus each later test's gain, by dynamic programming.

    ``first[i]`` is the worth of a first test at the i-th age on offer, and ``gains[i, j]`` that of
    a test at the j-th after a negative one at the i-th. Returns the positions of the best ages.
    """
    best, previous = first, []
    for _ in range(tests - 1):
        totals = best[:, None] + gains
        previous.append(totals.argmax(axis=0))
        best = totals.max(axis=0)
    path = [int(best.argmax())]
    for choice in reversed(previous):
        path.insert(0, int(choice[path[0]]))
    return path


@cached(numba.njit, nogil=True)
def _log_binomial(k: float, n: float, p: float) -> float:
    choices = math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
    return choices + k * math.log(p) + (n - k) * math.log1p(-p)


@cached(numba.njit, nogil=True)
def _exceeds(n: float, p: float, m: float, r: float) -> float:
    """Return P(X > Y) for independent X ~ Binomial(n, p) and Y ~ Binomial(m, r)."""
    p, r = min(p, 1 - 1e-15), min(r, 1 - 1e-15)
    reach_x, reach_y = 6 * math.sqrt(n * p * (1 - p)) + 5, 6 * math.sqrt(m * r * (1 - r)) + 5
    x_low, x_high = max(np.floor(n * p - reach_x), 0.0), min(np.ceil(n * p + reach_x), n)
    y_low, y_high = max(np.floor(m * r - reach_y), 0.0), min(np.ceil(m * r + reach_y), m)
    if x_low > y_high or x_high <= y_low:
        return 1.0 if x_low > y_high else 0.0
    p_x, p_y = math.exp(_log_binomial(x_low, n, p)), math.exp(_log_binomial(y_low, m, r))
    total, y_below, x, y = 0.0, 0.0, x_low, y_low
    while x <= x_high:
        while y < min(x, y_high + 1):
            y_below += p_y
            p_y *= (m - y) * r / ((y + 1) * (1 - r))
            y += 1
        total += p_x * y_below
        p_x *= (n - x) * p / ((x + 1) * (1 - p))
        x += 1
    return total


@cached(numba.vectorize)
def _grows_to(cells: float, target: float, alive: float, stop: float, extinction: float) -> float:
    """Return P(a surviving clone of ``cells`` cells later has at least ``target``).

    j live lines hold at least ``target`` cells if fewer than j of them stop within ``target`` − 1
    cells. Clones that are doomed follow the same law with ``alive`` and ``stop`` swapped.
    """
    doomed = extinction**cells
    probability = _exceeds(cells, alive, target - 1, stop)
    if doomed > 1e-9:
        probability -= doomed * _exceeds(cells, stop, target - 1, alive)
    return probability / (1 - doomed)
