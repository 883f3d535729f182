"""What every function here asks of an expression matrix."""

from functools import lru_cache

import numpy as np
import pandas as pd

from hemaclone.io.errors import InputError
from hemaclone.text import listed, quoted
from hemaclone.vocabulary.genes import normalise_gene

HIGHEST_LOG = 50  # 2**50 reads are more than any sequencer gives
_symbol = lru_cache(100_000)(normalise_gene)


def checked(expression: pd.DataFrame) -> pd.DataFrame:
    """Return a matrix of log values as floats, or say what `read_expression` should mend."""
    remedy = "Pass it through signatures.read_expression."
    if expression.empty:
        raise InputError("The expression matrix is empty. It needs genes in rows, and samples.")
    for names, kind in (expression.index, "gene"), (expression.columns, "sample"):
        if names.has_duplicates:
            repeated = listed([*map(quoted, names[names.duplicated()].unique())], most=3)
            raise InputError(f"The matrix has more than one {kind} named {repeated}. {remedy}")
    try:
        values = expression.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The matrix holds text among its numbers. {remedy}") from error
    if (too_high := abs(values) > HIGHEST_LOG).any():
        gene, sample = np.argwhere(too_high)[0]
        raise InputError(
            f"{quoted(expression.index[gene])} is {values[gene, sample]:g} in sample "
            f"{quoted(expression.columns[sample])}, which cannot be a log value. {remedy}"
        )
    return pd.DataFrame(values, expression.index, expression.columns)


def rows_for(genes: pd.Index, expression: pd.DataFrame) -> pd.DataFrame:
    """Return the matrix's rows of these genes, in any letter case or by an old symbol."""
    rows = expression.index.get_indexer(genes)
    if (rows < 0).any():
        theirs = _symbols(expression.index)
        loosely = pd.Series(np.arange(len(theirs)), theirs)[~theirs.duplicated()]
        rows = np.where(rows < 0, loosely.reindex(_symbols(genes), fill_value=-1), rows)
    return expression.iloc[rows[rows >= 0]].set_axis(genes[rows >= 0])


def locations(expression: pd.DataFrame) -> pd.DataFrame:
    """Return the ``median`` and ``sd`` of each gene that varies and is known in half of samples."""
    values = expression.to_numpy()
    known = np.isfinite(values).sum(axis=1)
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    usable = varies & (2 * known >= values.shape[1])
    values = values[usable]
    median = np.median if np.isfinite(values).all() else np.nanmedian  # several times faster
    table = {"median": median(values, axis=1), "sd": np.nanstd(values, axis=1, ddof=1)}
    return pd.DataFrame(table, expression.index[usable])


def _symbols(genes: pd.Index) -> pd.Index:
    return pd.Index([_symbol(name) or name for name in genes.astype(str).tolist()])
