"""The labels, controls and small habits that several pages have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from hemaclone import io, ui
from hemaclone.text import listed

SMALL_LIMIT = 5_000_000  # bytes, for a table of people or of their variants
SEXES = {"Male": "male", "Female": "female"}
CHRS_COUNTS = {
    "haemoglobin": "Hb (g/dL)",
    "platelets": "Platelets",
    "neutrophils": "Neutrophils",
    "rdw": "RDW (%)",
    "mcv": "MCV (fL)",
}


def depth_slider(label: str, help: str, value: float = 1000) -> ui.Slider:
    """A slider for the depth of sequencing, in reads."""
    depths = (100, 200, 500, 1000, 2000, 5000, 10_000)
    return ui.Slider(f"Depth of {label} (reads)", help, values=depths, value=value)


def read_box[Value](
    label: str, reader: Callable[..., Value], text: str | None, **options: Any
) -> Value:
    """Read the text of one box. A complaint begins with its label."""
    try:
        return reader(text or "", **options)
    except io.InputError as error:
        raise error.at(source=label) from error
    except ValueError as error:
        raise ValueError(f"{label}: {error}") from error


def read_form(
    reader: Callable[[pd.DataFrame], pd.DataFrame], row: Mapping[str, Any], boxes: Mapping[str, str]
) -> pd.DataFrame:
    """Read what is typed as a table of one row. A complaint names its box, from these labels."""
    try:
        table = reader(pd.DataFrame([row]))
    except io.InputError as error:
        if error.column is None or error.column not in boxes:
            raise
        raise ValueError(f"{boxes[error.column]}: {error.problem}") from error
    if unread := [boxes[name] for name in row if name in boxes and not _has(table, name)]:
        raise ValueError(f"{listed(unread)}: type a number, or leave the box empty.")
    return table


def _has(table: pd.DataFrame, name: str) -> bool:
    return name in table and table[name].notna().all()


def picked(name: str | None, names: Sequence[str]) -> str:
    """What a menu holds, or the first of `names` if it holds none of them."""
    return name if name is not None and name in names else names[0]


def filled(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Those tables that have rows."""
    return {name: table for name, table in tables.items() if len(table)}
