"""Compiled simulation and matching for ABC. They share a file so that numba's cache stays fresh."""

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from hemaclone.birth_death import Floats
from hemaclone.compiled import cached

Singles = NDArray[np.float32]

_OVERFLOW = 70.0  # of an exponent, in single precision
_ROUNDING = 1e-5
_helper = register_jitable(error_model="numpy", forceinline=True)
# These never see infinity.
_finite_helper = register_jitable(error_model="numpy", fastmath=True, forceinline=True)


@cached(njit, nogil=True, error_model="numpy")
def distances(
    clones: Floats,
    targets: Floats,
    ages: Floats,
    fewest_cells: Floats,
    latest_onset: float,
    switch: float,
    tolerance: float,
    rng: np.random.Generator,
) -> Floats:
    """Simulate a cohort per parameter set, and return its matched root-mean-square error.

    A cohort is abandoned, with infinity, once it cannot come within ``tolerance``. Most fail a
    cheap lower bound, before their trajectories are worked out or matched.

    Parameters
    ----------
    clones
        A row per parameter set: growth rate, q, mean onset, and the number of stem cells at
        which half the measured cells are mutant.
    targets
        A row of the patients' mutant shares per parameter set, or one row for all.
    ages, fewest_cells
        For each patient, in order of age. They cannot be matched to a smaller clone.
    """
    n = len(ages)
    result, draws, growth = np.empty(len(clones)), np.empty((n, 3)), np.empty(n)
    cost, reals, links = np.empty((n, n)), np.empty((3, n)), np.empty((3, n), np.int64)
    # The bounds run over whole vectors of 16, in single precision; spare columns never match.
    width = -(-n // 16) * 16
    lower, since_birth = np.empty((n, width), np.float32), np.ones(width, np.float32)
    nearest, shares = np.empty(width, np.float32), np.full(width, 3.0, np.float32)
    cells = np.empty(n)
    limit = min(n * tolerance * tolerance, 1e300)
    for p in range(len(clones)):
        rate, q, mean_onset, half = clones[p, 0], clones[p, 1], clones[p, 2], clones[p, 3]
        target = min(p, len(targets) - 1)
        early = -np.expm1(-latest_onset / mean_onset)
        for i in range(n):
            since_birth[i] = np.exp(np.float32(min(rate * ages[i], _OVERFLOW)))
            shares[i] = targets[target, i]
        nearest[:] = 4
        per_cell = 1 / min(half, switch) if rate * ages[-1] < _OVERFLOW else 1.0

        # A clone stays within `stray` cells of a smooth exponential curve, or that share of the
        # switch beyond it, which bounds its errors from below. It costs at least the smallest.
        bound, per_line, power = 0.0, 1 / (1 - q), np.float32(rate * mean_onset)
        scale, rounding = per_line / half, _ROUNDING * (1 + power / 100)
        for row in range(n):
            later = 1 - early * rng.random()  # the chance of a later onset
            lasting, doomed = rng.standard_exponential(), rng.standard_exponential()
            draws[row, 0], draws[row, 1], draws[row, 2] = later, lasting, doomed
            stray = 1 + (lasting + doomed) * per_line
            odds = lasting * scale * np.float32(later) ** power  # the last is exp(-rate * onset)
            slack = stray * per_cell + rounding
            bound += _lower_costs(odds, since_birth, shares, slack, lower, row, nearest)
            if bound > limit:
                break
        if bound > limit or _reduced_bound(lower, nearest) > limit:
            result[p] = np.inf
            continue

        for i in range(1, n):
            growth[i] = np.exp(rate * (ages[i] - ages[i - 1]))
        # A row's trajectory is only worked out if the rows before it can still be matched.
        total = 0.0
        for row in range(n):
            later, lasting, doomed = draws[row, 0], draws[row, 1], draws[row, 2]
            onset = -mean_onset * np.log(later)
            _trajectory(rate, q, onset, lasting, doomed, ages, growth, switch, cells)
            for i in range(n):
                error = 1 - half / (cells[i] + half) - targets[target, i]
                cost[row, i] = error * error if cells[i] >= fewest_cells[i] else np.inf
            total += _add_row(cost, row, limit - total, reals, links)
            if total == np.inf:
                break
        result[p] = np.sqrt(total / n)
    return result


@_finite_helper
def _bits(value: float | np.floating) -> np.int32:
    """Non-negative floats sort as their bits do, and only a minimum of integers is vectorised."""
    return np.float32(value).view(np.int32)


@_finite_helper
def _value(bits: np.int32) -> float:
    return float(np.int32(bits).view(np.float32))


@_finite_helper
def _lower_costs(
    odds: float,
    growth: Singles,
    shares: Singles,
    slack: float,
    lower: Singles,
    row: int,
    nearest: Singles,
) -> float:
    """Fill a row of ``lower`` from a smooth curve's errors less ``slack``; return the least.

    ``nearest`` keeps the least of each column.
    """
    zero, one, least = np.float32(0), np.float32(1), _bits(4.0)
    single_odds, single_slack = np.float32(odds), np.float32(slack)
    for i in range(len(growth)):
        error = one - one / (one + single_odds * growth[i]) - shares[i]
        gap = max(abs(error) - single_slack, zero)
        lower[row, i] = square = gap * gap
        nearest[i] = min(nearest[i], square)
        least = min(least, _bits(square))
    return _value(least)


@_finite_helper
def _reduced_bound(lower: Singles, nearest: Singles) -> float:
    """Bound an assignment's cost: each column's least, plus each row's least excess over those."""
    n, width = lower.shape
    bound = 0.0
    nearest[n:] = -4
    for row in range(n):
        least = _bits(4.0)
        for i in range(width):
            least = min(least, _bits(lower[row, i] - nearest[i]))
        bound += nearest[row] + _value(least)
    return bound


@_helper
def _trajectory(
    rate: float,
    q: float,
    onset: float,
    lasting: float,
    doomed: float,
    ages: Floats,
    growth: Floats,
    switch: float,
    cells: Floats,
) -> None:
    """Fill ``cells`` with one surviving clone's size at each age, given two exponential draws.

    At any age the size is the sum of two geometric counts, less one. Their parameters are
    ``stop`` and ``alive`` of `birth_death.line_law`, written in terms of the mean of an
    unconditioned clone, which ``growth`` carries from each age to the next. All ages share the
    two draws. Each size still has its exact law, and a trajectory is matched at only one age.
    """
    size = mean = 0.0
    any_doomed = q > np.exp(-doomed)  # 1 - alive stays below q
    for i in range(len(ages)):
        if size >= switch:
            size *= growth[i]
        elif ages[i] > onset:
            mean = min(mean * growth[i] if mean else np.exp(rate * (ages[i] - onset)), 1e250)
            size = 1 + np.floor(-lasting / np.log1p((q - 1) / (mean - q)))
            if any_doomed:
                size += np.floor(-doomed / np.log(q * (mean - 1) / (mean - q)))
        cells[i] = size


@_helper
def _add_row(
    cost: Floats, row: int, allowance: float, reals: Floats, links: NDArray[np.int64]
) -> float:
    """Extend an optimal assignment of the rows before ``row``, and return what that adds.

    This is one shortest augmenting path of the Hungarian algorithm. It gives up, with infinity,
    once the path is longer than ``allowance``. ``reals`` and ``links`` carry its state.
    """
    n = len(cost)
    row_price, column_price, shortest = reals[0], reals[1], reals[2]
    owner, previous, order = links[0], links[1], links[2]
    for j in range(n):
        if row == 0:
            column_price[j], owner[j] = 0.0, -1
        shortest[j], order[j] = np.inf, j
    row_price[row] = 0.0
    length, current, column, unvisited = 0.0, row, -1, n
    while current >= 0:
        offset, length, nearest = length - row_price[current], np.inf, 0
        for k in range(unvisited):  # with no branches, which the processor could not predict
            at = np.uint64(order[k])
            through = offset + cost[current, at] - column_price[at]
            previous[at] += (through < shortest[at]) * (column - previous[at])
            shortest[at] = least = min(through, shortest[at])
            nearest += (least < length) * (k - nearest)
            length = min(length, least)
        if length > allowance or length == np.inf:
            return np.inf
        unvisited -= 1
        column = order[nearest]
        order[nearest], order[unvisited] = order[unvisited], column
        current = owner[column]
    row_price[row] = length
    for k in range(unvisited + 1, n):
        j = order[k]
        row_price[owner[j]] += length - shortest[j]
        column_price[j] -= length - shortest[j]
    while column >= 0:
        before = previous[column]
        owner[column] = owner[before] if before >= 0 else row
        column = before
    return length
