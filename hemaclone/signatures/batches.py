"""ComBat: remove each batch's shift and scale from each gene."""

import warnings

import numpy as np
import pandas as pd

from hemaclone.io import InputError
from hemaclone.signatures.matrix import checked, examples, match_samples, moments
from hemaclone.text import counted
from hemaclone.uncertainty import DoubtfulResultWarning

_TOLERANCE = 1e-4
_MAX_ROUNDS = 1000


def combat(expression: pd.DataFrame, batches: pd.Series) -> pd.DataFrame:
    """Put batches on one scale by parametric empirical Bayes (Johnson, Li and Rabinovic 2007).

    The batches are taken to hold the same mix of patients, so a real difference between them is
    removed too. As in sva, a gene that is constant within a batch comes back unchanged; a warning
    names those that still differ between batches. Missing values stay missing.

    Parameters
    ----------
    expression
        Genes x samples, on a log scale.
    batches
        Each sample's batch, indexed by sample name. A batch needs two samples or more.

    Returns
    -------
    DataFrame
        Genes x samples, for the samples that have a batch.
    """
    values = checked(expression).to_numpy()
    positions, groups = match_samples(
        expression.columns, batches, table="expression matrix", label="batch"
    )
    groups = groups.remove_unused_categories()
    sizes = np.bincount(groups.codes)
    if (sizes == 1).any():
        raise InputError(
            f"A batch has only one sample: {examples(groups.categories[sizes == 1])}. Its batch "
            "effect cannot be told from its biology. Merge it with another batch, or leave it out."
        )
    adjusted = values[:, positions]
    if len(sizes) > 1:
        size, mean, squares = moments(values, positions, groups)
        is_flat = ((size > 1) & (squares == 0)).any(axis=0) | (squares == 0).all(axis=0)
        is_shared = (size > 0).sum(axis=0) > 1
        usable = is_shared & ~is_flat
        if (lacking := (squares[:, usable] > 0).sum(axis=1) < 2).any():
            raise InputError(
                f"Fewer than two genes vary both in {examples(groups.categories[lacking])} and in "
                "the other batches. Check that the batches use the same gene names."
            )
        slope, offset = np.ones_like(mean), np.zeros_like(mean)
        slope[:, usable], offset[:, usable] = _corrections(
            size[:, usable], mean[:, usable], squares[:, usable], sizes
        )
        for sample, code in zip(adjusted.T, groups.codes, strict=True):
            sample *= slope[code]
            sample += offset[code]
        seen = np.where(size > 0, mean, np.nan)
        differs = np.fmax.reduce(seen) > np.fmin.reduce(seen)
        if len(left := expression.index[is_flat & differs]):
            warnings.warn(
                f"Left {counted(len(left), 'gene')} uncorrected for being constant within a "
                f"batch: {examples(left)}. Differences in them may be due to batch.",
                DoubtfulResultWarning,
                stacklevel=2,
            )
    return pd.DataFrame(adjusted, expression.index, expression.columns[positions], copy=False)


def _corrections(
    size: np.ndarray, mean: np.ndarray, squares: np.ndarray, samples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slope and offset that correct each gene in each batch."""
    centre = np.average(mean, axis=0, weights=samples[:, None] * (size > 0))
    # sva divides by n, or by n - 1 if any value in the matrix is missing.
    has_gaps = (size < samples[:, None]).any()
    variance = squares.sum(axis=0) / (size.sum(axis=0) - has_gaps)
    spread = np.sqrt(variance)
    slope, offset = np.ones_like(mean), np.zeros_like(mean)
    for batch, seen in enumerate(size > 0):
        shift, scale = _shrink(
            size[batch, seen],
            ((mean[batch] - centre) / spread)[seen],
            (squares[batch] / variance)[seen],
        )
        slope[batch, seen] = scale**-0.5
        offset[batch, seen] = centre[seen] - (centre[seen] + shift * spread[seen]) * scale**-0.5
    return slope, offset


def _shrink(
    size: np.ndarray, mean: np.ndarray, squares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One batch's posterior means and variances, under normal and inverse gamma priors."""
    variance = squares / np.maximum(size - 1, 1)
    usual_shift, shift_spread = mean.mean(), mean.var(ddof=1)
    usual_scale, scale_spread = variance[size > 1].mean(), variance[size > 1].var(ddof=1)
    shift, scale = mean, np.where(size > 1, variance, usual_scale)
    for _ in range(_MAX_ROUNDS):
        before = np.stack([shift, scale])
        trust = size * shift_spread / (size * shift_spread + scale)
        shift = usual_shift + trust * (mean - usual_shift)
        residual = squares + size * (mean - shift) ** 2
        scale = (scale_spread * (residual / 2 + usual_scale) + usual_scale**3) / (
            scale_spread * (size / 2 + 1) + usual_scale**2
        )
        # The divisor keeps its sign so as to stop in the same round as sva.
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.nanmax(abs(np.stack([shift, scale]) - before) / before) <= _TOLERANCE:
                break
    return shift, scale
