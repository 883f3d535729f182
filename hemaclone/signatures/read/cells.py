"""The cells of an expression matrix: which columns are labels, and the rest as numbers."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hemaclone.io import InputError, Question, Source, Upload
from hemaclone.io.cells import ROW_ID, Layout, find_in_file, find_table, load, numbers
from hemaclone.text import listed, quoted
from hemaclone.vocabulary import BELOW_LIMIT, MISSING, NO_NUMBER

MAX_VALUES = 100_000_000
"""The most cells that a matrix may have."""

_GEO_START = re.compile(rb"!\w+_table_begin[^\r\n]*(\r\n?|\n)")
# STAR's ReadsPerGene.out.tab has no header. These are the GDC's names for its columns.
_STAR_START = re.compile(rb"N_unmapped(\t\d+){3}[\r\n]")
_STAR_HEADER = b"gene_id\tunstranded\tstranded_first\tstranded_second\n"
_NO_VALUE = pa.array(sorted(MISSING | NO_NUMBER | BELOW_LIMIT))
_GLANCE = 200  # the rows and columns that show how a table is spelt


def open_table(source: Source, sheet: str | None, is_name: Callable[[str], bool]) -> Layout:
    """Any table that `io` reads, or the one inside a GEO series matrix or platform file."""
    if isinstance(source, pd.DataFrame):
        if source.index.names == [None] and not isinstance(source.index, pd.RangeIndex):
            source = source.rename_axis(ROW_ID)  # whole numbers may be probes
        layout = find_table(source, sheet, is_name)
    else:
        layout = _open_file(load(source), sheet, is_name)
    if layout.rows.empty:
        raise InputError(f"{layout.name} has no rows. Add at least one below the header.")
    _check_size(layout.name, len(layout.rows) * len(layout.header))
    return layout


def _open_file(file: Upload, sheet: str | None, is_name: Callable[[str], bool]) -> Layout:
    content = file.content
    if len(content) > 2 * MAX_VALUES:  # so as to refuse it before it is split
        _check_size(file.name, max(map(content.count, b"\t,;")))
    if _STAR_START.match(content):
        layout = find_in_file(Upload(file.name, _STAR_HEADER + content), sheet, is_name, skipped=-1)
        layout.notes.append("STAR writes no header, so the columns were named in its order.")
        return layout
    if not (start := _GEO_START.search(content)):
        return find_in_file(file, sheet, is_name)
    end = content.find(b"_table_end", start.end())
    if end < 0:
        raise InputError(f"{file.name} is cut short: its table has no end. Download it again.")
    table = content[start.end() : content.rindex(b"!", 0, end)].rstrip(b'"')
    if not re.search(rb"[\r\n]\s*\S", table):
        raise InputError(
            f"{file.name} is a GEO file whose table has no rows, as is usual for RNA-seq. "
            "Use the counts among the series' supplementary files."
        )
    above = len(content[: start.end()].splitlines())
    layout = find_in_file(Upload(file.name, table), sheet, is_name, skipped=above)
    if platform := re.search(rb"!Series_platform_id\W+(GPL\d+)", content[: start.end()]):
        layout.notes.append(f"This is a GEO series matrix, from platform {platform[1].decode()}.")
    return layout


def _check_size(name: str, cells: int) -> None:
    if cells > MAX_VALUES:
        raise InputError(
            f"{name} has more than the limit of {MAX_VALUES:,} values. "
            "Keep only the genes and samples that the analysis needs."
        )


def located(
    layout: Layout, columns: Mapping[str, str | None] | None, names: Sequence[str]
) -> dict[str, int]:
    """The positions of the columns that the user chose, by our names."""
    found = {}
    for name, header in (columns or {}).items():
        if name not in names:
            problem = f"{quoted(name)} is not among our names for the columns: {listed(names)}."
            raise layout.error(problem, question=Question("columns"))
        if header is None:
            raise layout.which_column(name, f"no column for {name}", "Add one")
        found[name] = layout.locate(name, header)
    return found


def text_columns(layout: Layout) -> list[int]:
    """The columns that hold mostly words. A stray word among numbers is an error for later."""
    if isinstance(layout.cells, pd.DataFrame):
        unsure = [at for at, dtype in enumerate(layout.cells.dtypes) if dtype.kind not in "iuf"]
    else:
        unsure = list(range(len(layout.header)))
    return [at for at in unsure if _is_text(layout, at)]


def _is_text(layout: Layout, position: int) -> bool:
    top = layout.text(position, 5).to_pylist()
    if all(re.fullmatch(r"-?\d+[.,]?\d*", cell) for cell in top):
        return False
    cells = numbers.without(layout.text(position), _NO_VALUE).drop_null()[:_GLANCE]
    is_number = numbers.matches(cells, r"(?i)^[-+−]?([\d.,' ’\x{a0}\x{202f}]+(e[-+]?\d+)?|inf)$")
    return 2 * is_number.sum() < len(cells)


def read_numbers(layout: Layout, positions: Sequence[int]) -> np.ndarray:
    """These columns as an array of the table's shape, with NaN where a value is missing."""
    cells = layout.cells
    if isinstance(cells, pd.DataFrame) and all(
        dtype.kind in "iuf" for dtype in cells.dtypes.iloc[list(positions)]
    ):
        values = cells.iloc[:, list(positions)].to_numpy(float, na_value=np.nan)
    else:
        values = _parse(layout, positions)
    refuse(layout, positions, np.isinf(values), "is not finite. Correct it or leave it empty.")
    return values


def _parse(layout: Layout, positions: Sequence[int]) -> np.ndarray:
    # All the columns are read as one, since they share a spelling and there may be 60,000.
    columns = [layout.text(at) for at in positions]
    text = _joined(columns)
    glance = _joined([column[:_GLANCE] for column in columns[:_GLANCE]])
    mark = numbers.decimal_mark(glance)
    # Beside 850, and with no decimal in sight, 1.200 and 1,200 are counts.
    whole = mark is None and bool(numbers.matches(glance, r"^\d{3}$").any())
    may_be_grouped = (whole or mark == ",") and pc.any(pc.match_substring(text, ".")).as_py()

    def shaped(flat: np.ndarray) -> np.ndarray:
        return flat.reshape(len(positions), -1).T

    if not may_be_grouped:
        plain = pc.replace_substring(text, ",", ".") if mark == "," else text
        # Arrow is slow to fail, so a chunk at a time lets most of them skip the search for gaps.
        parts = [part for part in map(_plain_numbers, plain.chunks) if part is not None]
        if len(parts) == plain.num_chunks:
            return shaped(np.concatenate(parts))
    text = numbers.without(text, _NO_VALUE)
    values, ambiguous = numbers.parse(text, mark, whole=whole)
    unread = np.isnan(values) & text.is_valid().to_numpy()
    refuse(layout, positions, shaped(unread), "is not a number. Correct it or leave it empty.")
    problem = "may have a decimal comma or a thousands separator. Save it with decimal points."
    refuse(layout, positions, shaped(ambiguous), problem)
    return shaped(values)


def _plain_numbers(cells: pa.Array) -> np.ndarray | None:
    for prepare in (lambda text: text, lambda text: numbers.without(text, _NO_VALUE)):
        try:
            return prepare(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
    return None


def _joined(columns: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The columns end to end, in chunks of a hundred."""
    groups = (columns[start : start + 100] for start in range(0, len(columns), 100))
    return pa.chunked_array(
        [pa.concat_arrays([chunk for each in group for chunk in each.chunks]) for group in groups]
    )


def refuse(
    layout: Layout, positions: Sequence[int], where: np.ndarray, problem: str, **advice: Any
) -> None:
    """Raise for the first marked cell. `problem` follows its value, as in an `InputError`."""
    if where.any():
        row, column = np.unravel_index(where.argmax(), where.shape)
        at = positions[int(column)]
        raise InputError(
            f"{quoted(layout.text(at)[row])} {problem}",
            source=layout.name,
            row=layout.rows[row],
            column=layout.header[at],
            row_word=layout.row_word,
            **advice,
        )
