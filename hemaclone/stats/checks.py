"""Take checked columns from a table of follow-up. A fault is an `io.InputError` with its place."""

from collections.abc import Container

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone import io
from hemaclone.text import listed, quoted

_FOLLOW_UP = ("person", "start", "stop", "event", "weight")


def under_our_names(rows: pd.DataFrame, covariates: Container[str] = ()) -> pd.DataFrame:
    """The rows, with a column of follow-up such as "Weight" respelt so that it is not missed."""
    for header in rows.columns:
        name = str(header).strip().lower()
        if name in _FOLLOW_UP and name not in rows and header not in covariates:
            rows = rows.rename(columns={header: name})
    return rows


def follow_up(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The columns ``start`` (by default 0), ``stop``, ``event`` and ``weight`` (by default 1)."""
    stop, event = numbers(rows, "stop"), events(rows, "event")
    start = numbers(rows, "start") if "start" in rows else np.zeros(len(rows))
    weight = numbers(rows, "weight") if "weight" in rows else np.ones(len(rows))
    refuse(rows, "stop", stop <= start, "must be after the row's start, which by default is 0.")
    refuse(rows, "weight", weight < 0, "is negative. A weight must be 0 or more.")
    return start, stop, event == 1, weight


def events(rows: pd.DataFrame, name: str) -> np.ndarray:
    """A column of 1 for an event and 0 for none."""
    values = numbers(rows, name)
    refuse(rows, name, (values != 0) & (values != 1), "is neither 1 (event) nor 0 (censored).")
    return values


def numbers(rows: pd.DataFrame, name: str) -> np.ndarray:
    """A column of finite numbers."""
    cells = column(rows, name)
    if cells.dtype.kind in "mM":
        raise io.InputError(f"Column {quoted(name)} holds dates or durations. Give it in years.")
    if cells.dtype.kind not in "biuf":
        cells = pd.to_numeric(cells, errors="coerce")
    values = cells.to_numpy(float)
    refuse(rows, name, ~np.isfinite(values), "is not a finite number. Correct it.")
    return values


def column(rows: pd.DataFrame, name: str) -> pd.Series:
    """The one column of this name, in which no value may be missing."""
    if name not in rows:
        present = listed([*map(quoted, rows)]) or "none"
        raise io.InputError(f"The table has no column {quoted(name)}. It has {present}.")
    if (cells := rows[name]).ndim > 1:
        raise io.InputError(f"More than one column is called {quoted(name)}. Keep one.")
    refuse(rows, name, pd.isna(cells.values), "is a missing value. Fill it in, or drop the row.")
    return cells


def refuse(rows: pd.DataFrame, name: str, is_bad: np.ndarray, fault: str) -> None:
    """Raise for the first bad cell of a column, if there is one. ``fault`` follows its value."""
    if is_bad.any():
        bad = rows[name][is_bad]
        problem = f"{quoted(bad.iloc[0])} {fault}"
        raise io.InputError(problem, row=bad.index[0], column=name, other_rows=len(bad) - 1)


def per_row(values: ArrayLike, size: int, name: str) -> np.ndarray:
    """A finite number for each of so many rows, given beside the table."""
    array = np.array(values, float)
    if array.shape != (size,):
        raise ValueError(f"{name} must have one number for each of {size} rows, not {array.shape}.")
    if not (finite := np.isfinite(array)).all():
        raise ValueError(f"{name} has {array[finite.argmin()]} at position {finite.argmin()}.")
    return array
