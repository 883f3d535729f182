"""Ridge logistic regression on a sparse design, for the many small fits behind the genetic score.

scikit-learn finds the same modes, but takes too long over the 30,000 fits of a bootstrap.
"""

import math

import numpy as np
from numba import njit

from hemaclone.compiled import cached

Design = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A CSR matrix's ``indptr``, sorted ``indices`` and ``data``."""

_kernel = cached(njit, nogil=True, error_model="numpy")


@_kernel
def add_held_out_losses(
    designs: Design,
    outcome: np.ndarray,
    votes: np.ndarray,
    folds: np.ndarray,
    precisions: np.ndarray,
    starts: np.ndarray,
    losses: np.ndarray,
) -> None:
    """Add to ``losses``, by design and precision. The designs have a row of ``data`` each.

    One call does them all, since threads would otherwise queue for the GIL between short fits.
    """
    ends, columns, values = designs
    for i in range(len(starts)):
        design = ends, columns, values[i]
        for j in range(len(precisions)):
            losses[i, j] += _held_out_loss(design, outcome, votes, folds, precisions[j], starts[i])


@_kernel
def _held_out_loss(
    design: Design,
    outcome: np.ndarray,
    votes: np.ndarray,
    folds: np.ndarray,
    precision: np.ndarray,
    start: np.ndarray,
) -> float:
    """Return the log loss of each fold under the fit to the others; NaN if one did not converge."""
    terms, loss = len(start), 0.0
    coefficients, curvature, kept = np.empty(terms), np.empty((terms, terms)), np.empty(len(votes))
    for fold in range(folds.max() + 1):
        for row in range(len(votes)):
            kept[row] = votes[row] * (folds[row] != fold)
        if not regress(design, outcome, kept, precision, start, coefficients, curvature):
            return np.nan
        for row in range(len(votes)):
            if folds[row] == fold:
                x = _log_odds(design, row, coefficients)
                loss += votes[row] * (max(x, 0) + math.log1p(math.exp(-abs(x))) - outcome[row] * x)
    return loss


@_kernel
def regress(
    design: Design,
    outcome: np.ndarray,
    votes: np.ndarray,
    precision: np.ndarray,
    start: np.ndarray,
    coefficients: np.ndarray,
    curvature: np.ndarray,
) -> bool:
    """Write the posterior mode and the curvature's Cholesky factor, by damped Newton steps."""
    ends, columns, values = design
    terms = len(start)
    step = np.empty(terms)
    for i in range(terms):
        coefficients[i] = start[i]
    for _ in range(200):
        curvature.fill(0)
        for i in range(terms):
            step[i], curvature[i, i] = -precision[i] * coefficients[i], precision[i]
        for row in range(len(votes)):
            if votes[row] > 0:
                p = 1 / (1 + math.exp(-_log_odds(design, row, coefficients)))
                for a in range(ends[row], ends[row + 1]):
                    step[columns[a]] += votes[row] * (outcome[row] - p) * values[a]
                    weight = votes[row] * p * (1 - p) * values[a]
                    for b in range(ends[row], a + 1):
                        curvature[columns[a], columns[b]] += weight * values[b]
        gain, longest = _solve(curvature, step), 1.0
        for i in range(terms):
            longest = max(longest, abs(step[i]))
        for i in range(terms):
            coefficients[i] += step[i] / longest
        if gain < 1e-3:  # the step just taken leaves far less
            return True
    return False


@_kernel
def _log_odds(design: Design, row: int, coefficients: np.ndarray) -> float:
    ends, columns, values = design
    total = 0.0
    for a in range(ends[row], ends[row + 1]):
        total += values[a] * coefficients[columns[a]]
    return total


@_kernel
def _solve(matrix: np.ndarray, vector: np.ndarray) -> float:
    """Factor a lower triangle and solve, both in place. Return the vector times the solution."""
    size, gain = len(vector), 0.0
    for i in range(size):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = math.sqrt(total) if i == j else total / matrix[j, j]
        for k in range(i):
            vector[i] -= matrix[i, k] * vector[k]
        vector[i] /= matrix[i, i]
        gain += vector[i] ** 2
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= matrix[k, i] * vector[k]
        vector[i] /= matrix[i, i]
    return gain
