"""Arithmetic on expression matrices, shared by the reader and the published cohorts."""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def log_cpm(counts: pd.DataFrame) -> pd.DataFrame:
    """log2(counts per million + 1), with each column's sum as its library size."""
    return np.log2(counts * (1e6 / counts.sum()) + 1)


def average_by_gene(values: pd.DataFrame, genes: Iterable[str | None]) -> pd.DataFrame:
    """The mean of the rows that share a symbol, sorted by symbol. Rows with none are left out."""
    symbols = pd.Index(list(genes), name="gene")
    codes, names = symbols.where(symbols != "").factorize(sort=True)
    named = np.flatnonzero(codes >= 0)
    _, first, repeats = np.unique(codes[named], return_index=True, return_counts=True)
    means = values.to_numpy(float)[named[first]]
    shared = named[repeats[codes[named]] > 1]  # grouping is slow, and few rows need it
    means[repeats > 1] = values.iloc[shared].groupby(codes[shared]).mean()
    return pd.DataFrame(means, names.rename("gene"), values.columns.rename("sample"), copy=False)
