"""Moderated t tests of each subtype against the rest, and the q-values of many tests."""

import warnings

import numpy as np
import pandas as pd
from scipy import special

from hemaclone.io import InputError
from hemaclone.signatures.matrix import Moments, checked, match_samples, moments
from hemaclone.text import quoted
from hemaclone.uncertainty import DoubtfulResultWarning


def moderated_t(expression: pd.DataFrame, subtypes: pd.Series) -> pd.DataFrame:
    """Test each gene for a difference between each subtype and all other labelled samples.

    Variances are shrunk towards a prior fitted to all genes, as in limma (Smyth 2004). If the
    subtypes were assigned from this same matrix, the p-values describe them and do not validate
    them: the classifier's genes, and genes correlated with those, differ by construction.

    Parameters
    ----------
    expression
        Genes x samples, on a log scale. Each gene uses the samples in which it was measured.
    subtypes
        Indexed by sample name. Every label counts, so drop "UC" first to leave those samples out.

    Returns
    -------
    DataFrame
        ``subtype, gene, log_fold_change, lower, upper, t, p, q``, with genes in the order given.
        The interval is 95%, and ``q`` is Benjamini and Hochberg's within each subtype. A gene
        with no values on one side of a comparison has NaN.
    """
    values = checked(expression).to_numpy()
    positions, groups = match_samples(expression.columns, subtypes, table="expression matrix")
    present = np.unique(groups.codes)
    if len(present) < 2:
        raise InputError(f"Every sample is {quoted(groups[0])}. A comparison needs two subtypes.")
    summary = moments(values, positions, groups)
    tables = [_against_rest(summary, code) for code in present]
    if 2 * (summary.squares == 0).all(axis=0).sum() > len(expression):
        warnings.warn(
            "Most genes do not vary within subtypes, so the prior variance means little. "
            "Remove the genes that are not expressed.",
            DoubtfulResultWarning,
            stacklevel=2,
        )
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "gene", np.tile(expression.index, len(present)))
    codes = present.repeat(len(expression))
    table.insert(0, "subtype", pd.Categorical.from_codes(codes, dtype=groups.dtype))
    return table.assign(subtype=table["subtype"].cat.remove_unused_categories())


def _against_rest(summary: Moments, code: int) -> pd.DataFrame:
    inside, sizes = summary.size[code], np.delete(summary.size, code, axis=0)
    outside = sizes.sum(axis=0)
    gaps = summary.mean[code] - np.delete(summary.mean, code, axis=0)
    change = (sizes * gaps).sum(axis=0) / np.maximum(outside, 1)
    squares = summary.squares.sum(axis=0) + (sizes * (gaps - change) ** 2).sum(axis=0)
    df = inside + outside - (inside > 0) - (outside > 0)
    if not df.any():
        raise InputError("No gene has values to spare for its variance. Give more samples.")
    prior, prior_df = _prior(squares[df > 0] / df[df > 0], df[df > 0])
    total_df = np.minimum(df + prior_df, df.sum())
    change[(inside == 0) | (outside == 0)] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = prior if np.isinf(prior_df) else (squares + prior_df * prior) / (df + prior_df)
        error = np.sqrt(variance * (1 / inside + 1 / outside))
        t = change / error
    distinct, which = np.unique(total_df, return_inverse=True)
    margin = error * special.stdtrit(distinct, 0.975)[which]
    p = 2 * special.stdtr(total_df, -abs(t))
    interval = {"log_fold_change": change, "lower": change - margin, "upper": change + margin}
    return pd.DataFrame(interval).assign(t=t, p=p, q=q_values(p))


def _prior(variances: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """The prior variance and its degrees of freedom, from the moments of the log variances."""
    from scipy import optimize

    if len(variances) == 1:
        return variances[0], 0
    variances = np.maximum(variances, 1e-5 * (np.median(variances) or 1))  # limma's floor
    unbiased = np.log(variances * df / 2) - special.digamma(df / 2)
    excess = unbiased.var(ddof=1) - special.polygamma(1, df / 2).mean()
    if excess <= 1e-12:  # sampling explains all the spread
        return variances.mean(), np.inf
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-6, 1e13, maxiter=500)
    return np.exp(unbiased.mean() + special.digamma(half)) / half, 2 * half


def q_values(p: np.ndarray | pd.Series) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values. NaN is no test, and stays NaN."""
    from scipy.stats import false_discovery_control

    q = np.array(p, float)
    tested = ~np.isnan(q)
    q[tested] = false_discovery_control(q[tested])
    return q
