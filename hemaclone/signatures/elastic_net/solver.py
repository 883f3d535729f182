"""The multinomial elastic net, on arrays.

It minimises the mean negative log-likelihood plus
``penalty * (alpha * sum(|b|) + (1 - alpha) / 2 * sum(b ** 2))`` over the coefficients ``b`` of
every gene and class. Intercepts are free and genes are not standardised.
"""

import math
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hemaclone import parallel
from hemaclone.signatures.elastic_net.kernels import (
    Floats,
    Integers,
    Singles,
    count_missed,
    refine,
    select,
)
from hemaclone.uncertainty import DoubtfulResultWarning

ALPHAS = np.arange(1, 11) / 10
PENALTIES = np.exp(np.arange(20, -71, -1) / 10)
ALPHAS.flags.writeable = PENALTIES.flags.writeable = False

# How far a gradient may be from its optimality condition, as a share of the penalty.
FINAL_TOLERANCE = 1e-8
GRID_TOLERANCE = 1e-3
PASSING_TOLERANCE = 1e-2

SCREENING_ROUNDS = 100
LONGEST_STRIDE = 0.5  # in log penalty
SCREEN = 0.88  # a coefficient is tried once its gradient is this share of the lasso weight
PROBABILITY_LIMIT = 1e-5  # glmnet's: one confident mistake cannot decide the deviance


def solve(
    x: ArrayLike, classes: ArrayLike, *, alpha: float, penalty: float
) -> tuple[Floats, Floats]:
    """Fit the model at one setting.

    Parameters
    ----------
    x
        Samples x genes. Rows may repeat.
    classes
        Each sample's class, numbered from 0 without gaps.
    alpha
        The lasso's share of the penalty, from 0 to 1. At 1 the coefficients need not be unique.
    penalty
        The penalty's weight, above 0; glmnet calls it lambda.

    Returns
    -------
    intercepts, coefficients
        One intercept per class, summing to 0, and a genes x classes array.

    Examples
    --------
    >>> intercepts, coefficients = solve([[-1, 3], [1, 3]], [0, 1], alpha=0.5, penalty=0.1)
    >>> np.sign(coefficients)
    array([[-1.,  1.],
           [ 0.,  0.]])
    """
    data = _prepare(x, classes)
    _check_settings(np.array([alpha]), np.array([penalty]))
    path = _Path(data, [np.arange(len(data.classes))], alpha)
    if not path.descend(penalty, FINAL_TOLERANCE):
        _warn(f"at alpha {alpha:g} and penalty {penalty:g}")
    coefficients = path.coefficients[0, :, 1:].T.copy()
    intercepts = path.coefficients[0, :, 0] - data.means @ coefficients
    return intercepts - intercepts.mean(), coefficients


def cross_validate(
    x: ArrayLike,
    classes: ArrayLike,
    folds: ArrayLike,
    *,
    alphas: ArrayLike = ALPHAS,
    penalties: ArrayLike = PENALTIES,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> Floats:
    """Return the mean held-out deviance of each setting, as penalties x alphas.

    A sample's deviance is -2 log of the probability given to its class, which is kept between
    1e-5 and 1 - 1e-5 as in glmnet. Every setting is fitted, to a looser tolerance than in `solve`.

    Parameters
    ----------
    x, classes
        As in `solve`.
    folds
        Each sample's fold. Every class must be in at least two folds.
    threads, progress
        As in `hemaclone.parallel.run`, with one task per alpha.
    """
    data = _prepare(x, classes)
    alphas, penalties = np.asarray(alphas, dtype=float), np.asarray(penalties, dtype=float)
    _check_settings(alphas, penalties)
    task = partial(_held_out_deviance, data, _number_folds(folds, data.classes), penalties)
    results = parallel.run(task, alphas, threads=threads, progress=progress)
    if failures := sum(failed for _, failed in results):
        _warn(f"at {failures} of the {alphas.size * penalties.size} settings")
    return np.column_stack([deviance for deviance, _ in results])


class _Data(NamedTuple):
    genes: Floats  # a row of ones above the centred genes x samples
    screen: Singles  # its transpose; single precision is enough to choose which genes to try
    means: Floats
    classes: Integers


class _Path:
    """Fits to several subsets of the samples, led together towards ever smaller penalties.

    Together, they need one pass over the whole matrix per penalty to check the genes left out.
    """

    def __init__(self, data: _Data, subsets: list[Integers], alpha: float) -> None:
        self.data, self.subsets, self.alpha = data, subsets, float(alpha)
        shape = len(subsets), data.classes.max() + 1
        self.coefficients = np.zeros((*shape, len(data.genes)))
        self.scores = np.zeros((*shape, len(data.classes)))
        self.residuals = np.zeros_like(self.scores, dtype=np.float32)
        self.screened = self.residuals.copy()
        self.gradient = np.zeros_like(self.coefficients, dtype=np.float32)
        self.positions = np.zeros((len(subsets), self.coefficients[0].size), dtype=np.int64)
        for fit, rows in enumerate(subsets):
            members = np.eye(shape[1])[data.classes[rows]].T
            shares = members.mean(axis=1, keepdims=True)
            self.coefficients[fit, :, :1] = np.log(shares)
            self.residuals[fit][:, rows] = (shares - members) / len(rows)
        self.earlier = self.coefficients.copy()
        self._update_gradient()
        # No gene enters above this penalty. Near ridge they all do, but barely.
        self.penalty = float(np.abs(self.gradient).max()) / max(self.alpha, 0.01)
        self.stride = math.inf

    def descend(self, penalty: float, tolerance: float) -> bool:
        """Move to `penalty`, in stages if it is far, and return whether every fit converged."""
        while self.penalty > penalty * math.exp(LONGEST_STRIDE):
            self._step(self.penalty * math.exp(-LONGEST_STRIDE), PASSING_TOLERANCE)
        return self._step(float(penalty), tolerance)

    def _step(self, penalty: float, tolerance: float) -> bool:
        lasso, ridge = self.alpha * penalty, (1 - self.alpha) * penalty
        tolerance = max(tolerance * min(penalty, 1.0), 1e-14)
        stride = math.log(max(self.penalty / penalty, 1.0))
        momentum = min(stride / self.stride, 1.0)
        threshold = SCREEN * self.alpha * max(self.penalty, penalty)
        self.penalty, self.stride = penalty, stride or math.inf
        pending, working = list(range(len(self.subsets))), {}
        for _ in range(SCREENING_ROUNDS):
            converged = True
            for fit in pending:
                coefficients, positions = self.coefficients[fit], self.positions[fit]
                size = select(self.gradient[fit], coefficients, threshold, positions)
                working[fit] = positions[:size]
                converged &= refine(
                    self.data.genes,
                    self.data.classes,
                    self.subsets[fit],
                    working[fit],
                    coefficients,
                    self.earlier[fit],
                    momentum,
                    lasso,
                    ridge,
                    tolerance,
                    self.residuals[fit],
                    self.scores[fit],
                )
            self._update_gradient()
            pending = [fit for fit in pending if self._missed(fit, working[fit], lasso + tolerance)]
            if not (pending and converged):
                return converged
            momentum, threshold = -1.0, SCREEN * lasso
        return False

    def _missed(self, fit: int, working: Integers, threshold: float) -> int:
        return count_missed(self.gradient[fit], self.coefficients[fit], working, threshold)

    def _update_gradient(self) -> None:
        if not np.array_equal(self.residuals, self.screened):  # unchanged until a gene enters
            self.screened[:] = self.residuals
            n, p = self.data.screen.shape
            out = self.gradient.reshape(-1, p)
            np.matmul(self.residuals.reshape(-1, n), self.data.screen, out=out)


def _held_out_deviance(
    data: _Data, folds: Integers, penalties: Floats, alpha: float
) -> tuple[Floats, int]:
    """Return the deviance at each penalty, and at how many a fit did not converge."""
    subsets = [np.flatnonzero(folds != fold) for fold in range(folds.max() + 1)]
    path, samples = _Path(data, subsets, alpha), np.arange(len(folds))
    deviance, failures = np.empty(len(penalties)), 0
    for position in np.argsort(-penalties):
        failures += not path.descend(penalties[position], GRID_TOLERANCE)
        scores = path.scores[folds, :, samples]
        logs = scores[samples, data.classes] - np.logaddexp.reduce(scores, axis=1)
        limited = logs.clip(math.log(PROBABILITY_LIMIT), math.log1p(-PROBABILITY_LIMIT))
        deviance[position] = -2 * limited.sum() / len(samples)
    return deviance, failures


def _prepare(x: ArrayLike, classes: ArrayLike) -> _Data:
    x, classes = np.asarray(x, dtype=float), np.asarray(classes)
    if x.ndim != 2 or classes.shape != x.shape[:1]:
        raise ValueError(
            f"x must be samples x genes with one class per sample, but x has shape {x.shape} "
            f"and classes {classes.shape}."
        )
    if not np.isfinite(x).all():
        row, column = np.argwhere(~np.isfinite(x))[0]
        raise ValueError(f"x has a missing or infinite value in row {row}, column {column}.")
    present = np.unique(classes)
    if len(present) < 2:
        raise ValueError(f"At least two classes are needed, but the samples have {len(present)}.")
    if not np.array_equal(present, np.arange(len(present))):
        raise ValueError(f"Classes must be numbered from 0 without gaps, not {present.tolist()}.")
    genes = np.ones((x.shape[1] + 1, len(x)))
    np.subtract(x.T, x[0, :, None], out=genes[1:])  # so that a constant gene is exactly zero
    offsets = genes[1:].mean(axis=1)
    genes[1:] -= offsets[:, None]
    return _Data(
        genes,
        np.ascontiguousarray(genes.T, dtype=np.float32),
        x[0] + offsets,
        classes.astype(np.int64),
    )


def _number_folds(folds: ArrayLike, classes: Integers) -> Integers:
    folds = np.asarray(folds)
    if folds.shape != classes.shape:
        raise ValueError(f"There are {len(classes)} samples, but folds has shape {folds.shape}.")
    names, numbers = np.unique(folds, return_inverse=True)
    for label in range(classes.max() + 1):
        if len(used := np.unique(numbers[classes == label])) == 1:
            raise ValueError(
                f"Every sample of class {label} is in fold {names[used[0]]}, so none is left to "
                "train on when that fold is held out. Spread each class over two folds or more."
            )
    return numbers


def _check_settings(alphas: Floats, penalties: Floats) -> None:
    if alphas.ndim != 1 or penalties.ndim != 1 or not alphas.size or not penalties.size:
        raise ValueError("alphas and penalties must each be a list of one number or more.")
    if (bad := alphas[~((alphas >= 0) & (alphas <= 1))]).size:
        raise ValueError(f"alpha, the lasso's share, must be from 0 to 1, not {bad[0]:g}.")
    if (bad := penalties[~((penalties > 0) & np.isfinite(penalties))]).size:
        raise ValueError(f"penalty must be above 0, not {bad[0]:g}. It is lambda, not its log.")


def _warn(where: str) -> None:
    warnings.warn(
        f"The elastic net did not converge {where}, so the result may be inexact. "
        "Check that the values are on a log scale, or raise the penalty.",
        DoubtfulResultWarning,
        stacklevel=3,
    )
