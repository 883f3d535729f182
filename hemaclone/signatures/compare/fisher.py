"""Fisher's exact test of subtype against mutations and other categories."""

import numpy as np
import pandas as pd
from scipy import special

from hemaclone.io import InputError
from hemaclone.parallel import Seed
from hemaclone.signatures.compare.differential import q_values
from hemaclone.signatures.matrix import examples, match_samples
from hemaclone.text import quoted
from hemaclone.vocabulary import MISSING, NEGATIVE, POSITIVE, UNDETECTED

MAX_LEVELS = 20
"""The most levels of a variable. A column with more is a measurement or an identifier."""

DRAWS = 100_000
"""Random tables drawn for a table that is too large to enumerate."""

_MAX_PARTS = 1_000_000
_TIE = 1e-7  # log probabilities this close are equal, as in R
_MEANINGS = {
    **dict.fromkeys(map(str.casefold, [*MISSING, "failed"])),
    **dict.fromkeys([*NEGATIVE, *map(str.casefold, UNDETECTED), "0", "none"], "no"),
    **dict.fromkeys([*POSITIVE, "1", "+"], "yes"),
}


def mutation_tests(subtypes: pd.Series, mutations: pd.DataFrame, *, rng: Seed = 0) -> pd.DataFrame:
    """Test each variable for association with subtype, by Fisher's two-sided r x c test.

    Parameters
    ----------
    subtypes
        Indexed by sample name. Every label counts, so drop "UC" first to leave those samples out.
    mutations
        Samples x variables, with names in the index or a ``sample`` column. A variable is 0/1,
        yes/no, wild type/mutated or up to 20 levels. "ND" and "not detected" are absent. Empty
        cells and words such as "not done" are unknown, and left out of that variable's test.
    rng
        Seeds the tables that are too large to enumerate, whose p is at least 1 in 100,001.

    Returns
    -------
    DataFrame
        One row a variable: ``variable, n, unknown``; for each subtype, as here for HSC,
        ``mutated_HSC, share_HSC``, which are missing unless the variable is yes/no; ``counts``,
        each level's count in subtype order; ``p``; Benjamini and Hochberg's ``q``; and ``method``:
        "exact", "Monte Carlo", or "not tested" where only one level or subtype is known.

    Examples
    --------
    >>> subtypes = pd.Series(["HSC"] * 4 + ["GMP"] * 4)
    >>> tests = mutation_tests(subtypes, pd.DataFrame({"RUNX1": [1, 1, 1, 0, 1, 0, 0, 0]}))
    >>> tests[["variable", "share_GMP", "share_HSC", "p", "method"]].round(3)
      variable  share_GMP  share_HSC      p method
    0    RUNX1       0.25       0.75  0.486  exact
    """
    if "sample" in mutations:
        mutations = mutations.set_index("sample")
    if not len(mutations.columns):
        raise InputError("The mutation table has no variables. Give a column for each gene.")
    positions, groups = match_samples(mutations.index, subtypes, table="mutation table")
    groups = groups.remove_unused_categories()
    rows = [_test(column, groups, rng) for _, column in mutations.iloc[positions].items()]
    table = pd.DataFrame(rows).astype({f"mutated_{name}": "Int64" for name in groups.categories})
    table.insert(table.columns.get_loc("method"), "q", q_values(table["p"]))
    return table


def _test(column: pd.Series, groups: pd.Categorical, rng: Seed) -> dict[str, object]:
    codes, levels = _levels(column)
    known = codes >= 0
    counts = np.zeros((len(levels), len(groups.categories)), int)
    np.add.at(counts, (codes[known], groups.codes[known]), 1)
    row: dict[str, object] = {"variable": column.name, "n": known.sum(), "unknown": (~known).sum()}
    for name, cells in zip(groups.categories, counts.T, strict=True):
        mutated = cells[1] if levels == ["no", "yes"] else np.nan
        row[f"mutated_{name}"] = mutated
        row[f"share_{name}"] = mutated / cells.sum() if cells.any() else np.nan
    row["counts"] = "; ".join(
        f"{level} {'/'.join(map(str, cells))}" for level, cells in zip(levels, counts, strict=True)
    )
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return row | {"p": np.nan, "method": "not tested"}
    if (p := _exact(counts)) is not None:
        return row | {"p": p, "method": "exact"}
    return row | {"p": _monte_carlo(counts, rng), "method": "Monte Carlo"}


def _levels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each sample's level, or -1 if unknown, and the levels' names."""
    codes, values = pd.factorize(column)
    texts = [str(value).strip().removesuffix(".0") for value in values]
    meanings = _MEANINGS | ({"-": "no", "−": "no"} if "+" in texts else {})
    keys = [meanings.get(text.casefold(), text.casefold()) for text in texts]
    distinct = sorted({key for key in keys if key is not None})
    if len(distinct) > MAX_LEVELS:
        raise InputError(
            f"Column {quoted(column.name)} has {len(distinct):,} different values, such as "
            f"{examples(texts)}, and the limit is {MAX_LEVELS}. Group them, or leave it out."
        )
    if set(distinct) <= {"no", "yes"}:
        names = distinct = ["no", "yes"]
    else:
        names = [texts[keys.index(key)] for key in distinct]
    numbers = [-1 if key is None else distinct.index(key) for key in keys]
    return np.array([*numbers, -1])[codes], names


def _log_weight(cells: np.ndarray) -> np.ndarray:
    """A table's log probability, apart from a constant, summed along the last axis."""
    return -special.gammaln(np.arange(cells.max() + 1) + 1)[cells].sum(axis=-1)


def _exact(counts: np.ndarray) -> float | None:
    """The chance of a table no likelier than this one, or None if there are too many to list.

    The two halves of the columns are listed apart and joined on their row totals, so the work
    is nearer the square root of the number of tables.
    """
    counts = counts.T if len(counts) > counts.shape[1] else counts
    rows, columns = np.sort(counts.sum(axis=1)), np.sort(counts.sum(axis=0))
    if np.log2(rows[:-1] + 1.0).sum() > 52:  # row totals must pack into one float
        return None
    in_left = np.isin(np.arange(len(columns)) % 4, (0, 3))
    if (left := _parts(rows, columns[in_left])) is None:
        return None
    if (right := _parts(rows, columns[~in_left])) is None:
        return None
    radix = np.cumprod([1, *(rows[:-2] + 1)])
    # Complex numbers sort by their real part, here the row totals, and then by weight.
    known = np.sort(right[0][:, :-1] @ radix + 1j * right[1])
    by_totals = pd.Series(known.imag).groupby(known.real, sort=False)
    top = by_totals.transform("max").to_numpy()
    below = pd.Series(np.exp(known.imag - top)).groupby(known.real, sort=False).cumsum().to_numpy()
    limit = _log_weight(counts.ravel()) + _TIE
    wanted = (rows - left[0])[:, :-1] @ radix + 1j * (limit - left[1])
    last = np.searchsorted(known, wanted, side="right") - 1
    fits = (last >= 0) & (known.real[last] == wanted.real)
    constant = _log_weight(rows.sum(keepdims=True)) - _log_weight(rows) - _log_weight(columns)
    last = last[fits]
    return min(float((np.exp(constant + left[1][fits] + top[last]) * below[last]).sum()), 1.0)


def _parts(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The row totals and log weight of every way to fill these columns, unless too many."""
    totals, weights = np.zeros((1, len(rows)), int), np.zeros(1)
    for size in columns:
        bounds = np.minimum(rows[:-1], size) + 1
        if bounds.prod(dtype=float) > _MAX_PARTS:
            return None
        free = np.indices(bounds).reshape(len(bounds), -1).T
        cells = np.column_stack([free, size - free.sum(axis=1)])
        cells = cells[(cells[:, -1] >= 0) & (cells[:, -1] <= rows[-1])]
        if len(cells) * len(totals) > _MAX_PARTS:
            return None
        totals = (totals[:, None] + cells).reshape(-1, len(rows))
        weights = (weights[:, None] + _log_weight(cells)).ravel()
        possible = (totals <= rows).all(axis=1)
        totals, weights = totals[possible], weights[possible]
    return totals, weights


def _monte_carlo(counts: np.ndarray, rng: Seed) -> float:
    from scipy.stats import random_table

    tables = random_table(counts.sum(axis=1), counts.sum(axis=0))
    drawn = tables.rvs(DRAWS, random_state=np.random.default_rng(rng)).astype(int, copy=False)
    as_rare = _log_weight(drawn.reshape(DRAWS, -1)) <= _log_weight(counts.ravel()) + _TIE
    return (as_rare.sum() + 1) / (DRAWS + 1)
