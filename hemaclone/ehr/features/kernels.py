"""Medians and slopes of lab results that arrive in any order."""

import numpy as np
from numba import njit

from hemaclone.compiled import cached

RESULT = np.dtype(
    [("position", "i4"), ("test", "u2"), ("days", "i2"), ("stratum", "u1"), ("value", "f8")]
)

_kernel = cached(njit, nogil=True, error_model="numpy")


@_kernel
def deal(
    position: np.ndarray,
    test: np.ndarray,
    days: np.ndarray,
    stratum: np.ndarray,
    value: np.ndarray,
    size: int,
    edges: np.ndarray,
    counts: np.ndarray,
    results: np.ndarray,
) -> None:
    """Fill ``results`` in order of piece, of ``size`` people each, and count them in ``edges``.

    ``edges`` comes as two more zeros than there are pieces. Piece k is ``edges[k]:edges[k + 1]``.
    ``counts`` gains the number of results of each test.
    """
    for i in range(len(position)):
        edges[np.uint32(position[i]) // np.uint32(size) + 2] += 1
    for k in range(1, len(edges)):
        edges[k] += edges[k - 1]
    for i in range(len(position)):
        piece = np.uint32(position[i]) // np.uint32(size)
        result = results[edges[piece + 1]]
        edges[piece + 1] += 1
        result.position, result.test = position[i], test[i]
        result.days, result.stratum, result.value = days[i], stratum[i], value[i]
        counts[test[i]] += 1


@_kernel
def count_strata(results: np.ndarray, places: np.ndarray, strata: int, sizes: np.ndarray) -> None:
    for result in results:
        if places[result.test] >= 0:
            sizes[places[result.test] * strata + result.stratum] += 1


@_kernel
def fill_strata(
    results: np.ndarray, places: np.ndarray, strata: int, ends: np.ndarray, values: np.ndarray
) -> None:
    """Add each value to its test's and stratum's run in ``values``, and move that run's end."""
    for result in results:
        if places[result.test] >= 0:
            group = places[result.test] * strata + result.stratum
            values[ends[group]] = result.value
            ends[group] += 1


@_kernel
def summarise(
    results: np.ndarray,
    first: int,
    places: np.ndarray,
    usual: np.ndarray,
    year_days: float,
    column_of: np.ndarray,
    sloped: np.ndarray,
    matrix: np.ndarray,
) -> None:
    """Write the medians of normalised results into ``matrix``, whose top row is person ``first``.

    ``usual`` is by a test's place and stratum, and ``column_of`` by its place and days before the
    index date. A column that is ``sloped`` has its slope per year written to the next.
    """
    people, width = matrix.shape
    matrix[:] = np.nan
    ends = np.zeros(people * width + 1, np.int32)
    for result in results:
        row, test = result.position - first, places[result.test]
        if 0 <= row < people and test >= 0:
            ends[row * width + column_of[test, result.days] + 1] += 1
    for cell in range(1, len(ends)):
        ends[cell] += ends[cell - 1]

    values, days = np.empty(len(results)), np.empty(len(results), np.int16)
    for result in results:
        row, test = result.position - first, places[result.test]
        if 0 <= row < people and test >= 0:
            cell = row * width + column_of[test, result.days]
            values[ends[cell]] = result.value - usual[test, result.stratum]
            days[ends[cell]] = result.days
            ends[cell] += 1

    start = 0
    for row in range(people):
        for column in range(width):
            stop = ends[row * width + column]
            if stop == start:
                continue
            if stop - start == 1:
                matrix[row, column] = values[start]
            else:
                _sort(values, days, start, stop)
                median = (values[(start + stop - 1) // 2] + values[(start + stop) // 2]) / 2
                matrix[row, column] = median
                if sloped[column]:
                    matrix[row, column + 1] = year_days * _slope(values, days, start, stop, median)
            start = stop


@_kernel
def _sort(values: np.ndarray, days: np.ndarray, start: int, stop: int) -> None:
    """Shell sort by value, then day, so that no rounding depends on the order of arrival."""
    gap = stop - start
    while gap > 1:
        gap = (gap // 3) | 1
        for i in range(start + gap, stop):
            value, day = values[i], days[i]
            j = i
            while j - gap >= start and (
                values[j - gap] > value or (values[j - gap] == value and days[j - gap] > day)
            ):
                values[j], days[j] = values[j - gap], days[j - gap]
                j -= gap
            values[j], days[j] = value, day


@_kernel
def _slope(values: np.ndarray, days: np.ndarray, start: int, stop: int, centre: float) -> float:
    """Return the least-squares change per day, which is 0/0 if all results share a day."""
    total = 0
    for i in range(start, stop):
        total += days[i]
    products = squares = 0.0
    for i in range(start, stop):
        time = total / (stop - start) - days[i]
        products += time * (values[i] - centre)
        squares += time * time
    return products / squares
