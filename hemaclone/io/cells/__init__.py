"""The steps beneath `Table`, for a reader whose source is too large or too wide for one.

`load` gives a file's bytes, `read_grids` its text, `find_table` its header and rows, and a `Column`
types one column of those.
"""

from hemaclone.io.cells import numbers
from hemaclone.io.cells.column import Column, Habits
from hemaclone.io.cells.dates import read_dates
from hemaclone.io.cells.grid import TOP_ROWS, as_utf8, read_grids
from hemaclone.io.cells.layout import (
    ROW_ID,
    Layout,
    as_text,
    find_in_file,
    find_table,
    flatten,
    watching,
)
from hemaclone.io.sources import check_size, load

__all__ = [
    "ROW_ID",
    "TOP_ROWS",
    "Column",
    "Habits",
    "Layout",
    "as_text",
    "as_utf8",
    "check_size",
    "find_in_file",
    "find_table",
    "flatten",
    "load",
    "numbers",
    "read_dates",
    "read_grids",
    "watching",
]
