"""Text to dates, without guessing whether the day or the month comes first."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hemaclone.io.cells.column import Column
from hemaclone.io.errors import Question
from hemaclone.text import key, quoted

_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y", "%Y %b %d")
_ORDERS = {"dayfirst": "%d %m %Y", "monthfirst": "%m %d %Y"}


def _distinct(text: pa.ChunkedArray) -> tuple[pd.Series, np.ndarray]:
    """The distinct dates, with spaces between their parts and no time, and each cell's index."""
    distinct = pc.unique(text)
    parts = (
        distinct.to_pandas()
        .fillna("")
        .str.replace(r"[T ]\d{1,2}:\d\d.*$", "", regex=True)
        .str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", regex=True)
        .str.replace(r"[-/., ]+", " ", regex=True)
    )
    return parts, pc.index_in(text, distinct).to_numpy()


def _parse(parts: pd.Series, pattern: str) -> pd.Series:
    return pd.to_datetime(parts, format=pattern, errors="coerce")


def _proven_order(parts: pd.Series) -> str | None:
    day, month = (_parse(parts, pattern).notna() for pattern in _ORDERS.values())
    day_only, month_only = (day & ~month).any(), (month & ~day).any()
    return None if day_only == month_only else "dayfirst" if day_only else "monthfirst"


def read_dates(column: Column) -> np.ndarray:
    """The column's dates. The order of day and month is asked for if the table leaves it open."""
    question = Question("units", column.name, ("day first", "month first"))
    if column.unit is not None and key(column.unit) not in _ORDERS:
        raise column.wrong_unit(f"{quoted(column.unit)} is no order for dates.", question)
    parts, index = _distinct(column.text)
    dates = _parse(parts, _CLEAR[0])
    for pattern in _CLEAR[1:]:
        dates = dates.fillna(_parse(parts[dates.isna()], pattern))
    if (dates.isna() & (parts != "")).any():
        order = key(column.unit) if column.unit else _proven_order(parts)
        order = order or _proven_order(_distinct(column.habits.sample)[0])
        if order is None:
            day, month = (_parse(parts, pattern) for pattern in _ORDERS.values())
            column.refuse(
                ((day != month) & (day.notna() | month.notna())).to_numpy()[index],
                "is in a column that does not show whether the day or the month comes first.",
                "Write dates as 2024-01-31",
                question,
            )
        else:
            column.notes.append(order.replace("first", " first"))
            if not column.unit:
                column.questions.append(replace(question, answer=column.notes[-1]))
        dates = dates.fillna(_parse(parts, _ORDERS[order or "dayfirst"]))
    values = dates.to_numpy()[index]
    column.refuse(
        np.isnat(values) & column.text.is_valid().to_numpy(),
        "is not a full date. Write it as 2024-01-31, with all four digits of the year; "
        "in a spreadsheet, format the cell as a date.",
    )
    return values
