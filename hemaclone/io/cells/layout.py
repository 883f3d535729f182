"""Find the table in a source: its header and rows, among titles, footnotes and blank cells."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hemaclone.io.cells.grid import TOP_ROWS, Grid, read_grids
from hemaclone.io.errors import InputError, Question
from hemaclone.io.sources import Source, Upload, check_size, load
from hemaclone.io.units import is_unit
from hemaclone.text import key, listed, quoted
from hemaclone.vocabulary import MISSING

FRAME = "the table"
"""The name of a table that came as a DataFrame."""
ROW_ID = "row id"
"""The name given to a first column, or an index, that has none."""

_WIDE = 2000  # columns, beyond which looking at every top row would take seconds
_VALUE = re.compile(r"[-+<>]?[\d.,/: -]*\d(e[-+]?\d+)? ?%?", re.IGNORECASE)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|median|average|sd)\W*(\(.*\))?", re.IGNORECASE)
_SPREAD = re.compile(r" ?(\(.*\)|±.*)$")  # as in 65 (60-70)
_NOTE = re.compile(r"[*#!†‡§`]|\S+:|\S+ \S+ \S")


@dataclass
class Layout:
    """A table's header and cells: text from a file, or the typed columns of a DataFrame."""

    name: str
    header: list[str]
    cells: list[pa.ChunkedArray] | pd.DataFrame
    rows: pd.Index  # what the user calls each row
    row_word: str = "row"
    hides_formats: bool = False
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubts: list[InputError] = field(default_factory=list)  # warnings that an option would settle
    summary_rows: list[int] = field(default_factory=list)
    stacked: dict[str, list[str]] = field(default_factory=dict)  # header -> those it was made from
    unstacked_header: list[str] | None = None
    questions: list[Question] = field(default_factory=list)
    wanted: Sequence[Any] = ()  # the fields of the `Table` that opened it
    taken: dict[str, Any] = field(default_factory=dict)  # by name, each `Column` taken so far

    def error(self, problem: str, **details: Any) -> InputError:
        """An error in this table. The details are those of `InputError`."""
        return InputError(problem, source=self.name, row_word=self.row_word, **details)

    def which_column(self, name: str, has: str, remedy: str = "") -> InputError:
        """The error that asks for a field's column. `has` says what the table has instead."""
        headers = tuple(dict.fromkeys(self.unstacked_header or self.header))
        return self.error(
            f"{self.name} has {has}. Its columns are {listed([*map(quoted, headers)], most=30)}.",
            field=name,
            remedy=remedy,
            question=Question("columns", name, headers),
        )

    def locate(self, name: str, header: str) -> int:
        """The position of the column that the user named for a field."""
        for stacked, origins in self.stacked.items():
            if key(header) in map(key, origins):
                return self.header.index(stacked)
        found = [i for i, label in enumerate(self.header) if label == header]
        found = found or [i for i, label in enumerate(self.header) if key(label) == key(header)]
        if len(found) != 1:
            raise self.which_column(name, f"{len(found) or 'no'} columns called {quoted(header)}")
        return found[0]

    def column(self, position: int) -> pa.ChunkedArray | pd.Series:
        """The cells below one header, as the source holds them."""
        cells = self.cells
        return cells.iloc[:, position] if isinstance(cells, pd.DataFrame) else cells[position]

    def text(self, position: int, rows: int | None = None) -> pa.ChunkedArray:
        """A column as text, or its first rows."""
        cells = self.column(position)
        return as_text(cells.iloc[:rows] if isinstance(cells, pd.Series) else cells[:rows])


_watcher: ContextVar[Callable[[Layout], object]] = ContextVar("watcher", default=id)


@contextmanager
def watching(seen: Callable[[Layout], object]) -> Iterator[None]:
    """Call `seen` with each table that this thread finds in a file.

    A page can then show what a reader saw and took, however the reading ends.
    """
    token = _watcher.set(seen)
    try:
        yield
    finally:
        _watcher.reset(token)


def as_text(cells: pa.ChunkedArray | pd.Series) -> pa.ChunkedArray:
    """A column's cells as text, whether they came from a file or a DataFrame."""
    if isinstance(cells, pa.ChunkedArray):
        return cells
    try:
        text = pa.table({"text": cells}).column(0).cast(pa.string())
    except pa.ArrowException, OverflowError:  # numbers and text in one column
        text = pa.chunked_array([pa.array(cells.astype(str), mask=cells.isna().to_numpy())])
    return pc.utf8_trim_whitespace(text).fill_null("")


def find_table(source: Source, sheet: str | None, is_name: Callable[[str], bool]) -> Layout:
    """Open a source. `is_name` says whether a cell is a column name that the reader knows."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(FRAME, source, source.index, "row index")
    return find_in_file(load(source), sheet, is_name)


def find_in_file(
    file: Upload, sheet: str | None, is_name: Callable[[str], bool], *, skipped: int = 0
) -> Layout:
    """As `find_table`, for a file that is already loaded and unpacked.

    If it is the header and one block of a longer file, `skipped` counts the rows between the two.
    """
    try:
        layout = _from_file(file, sheet, is_name, skipped)
    except InputError as error:
        error.source = error.source or file.name
        if isinstance(error.row, int):
            error.row += skipped
        raise
    _watcher.get()(layout)
    return layout


def _from_file(
    file: Upload, sheet: str | None, is_name: Callable[[str], bool], skipped: int
) -> Layout:
    if file.content.startswith(b"PAR1"):
        frame = _read_parquet(file)
        return _from_frame(file.name, frame, pd.RangeIndex(1, len(frame) + 1), "row")
    grids = [grid for grid in read_grids(file) if grid.filled.any()]
    if not grids:
        raise InputError(f"{file.name} is empty. It needs a header and at least one row.")
    sheets = tuple(grid.sheet for grid in grids if grid.sheet)
    if sheet is not None and not (grids := [grid for grid in grids if grid.sheet == sheet]):
        problem = f"{file.name} has no sheet {quoted(sheet)} with data."
        raise InputError(problem, question=Question("sheet", choices=sheets))
    found = [(grid, *_find_header(grid, is_name)) for grid in grids]
    # A cover sheet has no known names, and as a rule one column.
    grid, start, most = max(found, key=lambda each: (each[2], each[0].filled.max() > 1))
    if len(rivals := [str(g.sheet) for g, _, known in found if known > max(most / 2, 1)]) > 1:
        raise InputError(
            f"{file.name}: sheets {listed([*map(quoted, rivals)])} could each be the table.",
            remedy="Save one as a file of its own",
            question=Question("sheet", choices=tuple(rivals)),
        )
    name = f"{file.name}, sheet {quoted(grid.sheet)}" if len(sheets) > 1 else file.name
    layout = _from_grid(name, grid, start, skipped)
    if others := [quoted(other.sheet) for other in grids if other is not grid]:
        sentences = layout.notes if most > 1 else layout.warnings
        sentences.append(f"Only this sheet was read, not {listed(others)}.")
        layout.questions.append(Question("sheet", choices=sheets, answer=grid.sheet))
    return layout


def _read_parquet(file: Upload) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        stored = parquet.ParquetFile(pa.BufferReader(file.content))
        meta = stored.metadata
        unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        # Repeated values are stored in next to nothing, but fill eight bytes each in memory.
        check_size(file.name, max(unpacked, 8 * meta.num_rows * meta.num_columns))
        return stored.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} is damaged or cut short. Copy it again.") from error


def flatten(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with one row of text for a header, and an index of data as its first columns."""
    header = [
        " ".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)
        for name in frame.columns
    ]
    if header != list(frame.columns):
        frame = frame.set_axis(header, axis="columns")
    is_numbered = pd.api.types.is_integer_dtype(frame.index) or frame.index.empty
    if is_numbered and all(name is None for name in frame.index.names):
        return frame
    unnamed = [ROW_ID, *(f"{ROW_ID} {level + 1}" for level in range(1, frame.index.nlevels))]
    index = frame.index.to_frame(index=False)
    index.columns = [
        default if name is None else str(name)
        for name, default in zip(frame.index.names, unnamed, strict=True)
    ]
    frame = frame.reset_index(drop=True)
    copies = [name for name in index if name in header and index[name].equals(frame[name])]
    return pd.concat([index.drop(columns=copies), frame], axis="columns")


def _from_frame(name: str, frame: pd.DataFrame, rows: pd.Index, row_word: str) -> Layout:
    frame = flatten(frame)
    return Layout(name, [label.strip() for label in frame.columns], frame, rows, row_word)


def _is_value(cell: str) -> bool:
    return bool(cell) and (cell in MISSING or _VALUE.fullmatch(cell) is not None)


def _find_header(grid: Grid, is_name: Callable[[str], bool]) -> tuple[int, int]:
    """The header's position, and how many of its names the reader knows."""
    depth = TOP_ROWS if len(grid.columns) <= _WIDE else TOP_ROWS // 10
    top = np.flatnonzero(grid.filled)[:depth]
    rows = dict(zip(top.tolist(), grid.rows(top), strict=True))
    start = _header_by_shape(rows, grid.filled)
    known = {at: sum(map(is_name, filter(None, row))) for at, row in rows.items()}
    best = max(known, key=known.__getitem__)
    if known[best] > max(known[start], 1):
        start = best
    return start, known[start]


def _header_by_shape(rows: dict[int, tuple[str, ...]], filled: np.ndarray) -> int:
    """The first wide row, unless it proves to be a comment, export details or group names."""
    widest = filled[list(rows)].max()
    wide = [at for at in rows if 2 * filled[at] > widest]
    start = wide[0]
    if widest == 2 and any(map(_is_value, rows[start])):  # one named column beside the row ids
        return max((at for at in rows if at < start), default=start)
    passed_values = False
    for number, at in enumerate(wide[1:], 2):
        is_wider, after_gap = filled[at] > filled[start], not filled[at - 1]
        after_comment = rows[start][0].startswith("#")
        if rows[start][0].startswith("!"):  # GEO's sample details, which hold numbers too
            start = at
        elif any(map(_is_value, rows[at])) or _is_units(rows[at]):
            if filled[at] == widest:
                break
            passed_values = True
        else:
            is_apart = (is_wider and after_gap) if passed_values else (is_wider or after_gap)
            if (is_apart or after_comment) and _has_numbers([rows[i] for i in wide[number:]]):
                start, passed_values = at, False
    return start


def _has_numbers(rows: list[tuple[str, ...]]) -> bool:
    """Whether some column holds numbers or dates and nothing else."""
    columns = (set(column) - MISSING for column in zip(*rows, strict=True))
    return any(cells and all(map(_is_value, cells)) for cells in columns)


def _is_units(row: tuple[str, ...]) -> bool:
    if set(row) <= {"", "-"}:
        return True
    cells = [cell for cell in row if cell not in MISSING]
    units = [cell for cell in cells if len(cell) > 1 or cell == "%"]  # a lone M or Y is a value
    return any(map(is_unit, units)) and all(
        is_unit(c) or c[0] + c[-1] in ("()", "[]") for c in cells
    )


def _from_grid(name: str, grid: Grid, start: int, skipped: int) -> Layout:
    filled = np.flatnonzero(grid.filled)
    above, body = filled[filled < start], filled[filled > start]
    header, *first = (list(row) for row in grid.rows([start, *body[:1]]))
    if header[0] and all(_is_value(cell) for cell in header if cell):
        problem = "these are values, not column names. Add a header above them."
        raise InputError(problem, source=name, row=start + 1)
    notes = [f"The header is row {start + 1}; what is above it was skipped."] if above.size else []
    if grid.encoding == "cp1252":
        notes.append("Read as Windows-1252 text. If letters look wrong, save it as CSV (UTF-8).")
    if above.size and (joined := _under_groups(grid.rows(above[-1:])[0], header)):
        header = joined
        notes.append(f"Row {above[-1] + 1} was read as part of the header.")
    elif body.size > 1 and (joined := _over_parts(header, first[0])):
        header = joined
        notes.append(f"Row {body[0] + 1} was read as part of the header.")
        body = body[1:]
    elif first and _is_units(tuple(first[0])):
        units = ["" if cell in MISSING else cell.strip("()[]") for cell in first[0]]
        header = [
            label if key(label).endswith(key(unit)) else f"{label} ({unit})"
            for label, unit in zip(header, units, strict=True)
        ]
        notes.append(f"Row {body[0] + 1} was read as the columns' units.")
        body = body[1:]
    shift = 1 + skipped  # from a position below the header to the user's row
    if (repeats := _repeats_of(grid, start, body)).size:
        notes.append(f"Skipped the header where it comes again (row {listed([*repeats + shift])}).")
        body = np.setdiff1d(body, repeats, assume_unique=True)
    footnotes, summaries = _find_footer(grid, body, sum(map(bool, header)))
    notes += [f"Row {at + shift} was skipped as a footnote." for at in footnotes]
    body = body[: len(body) - len(footnotes) - len(summaries)]
    if body.size and body[-1] - body[0] + 1 == body.size:
        cells = [column.slice(body[0], body.size) for column in grid.columns]
    else:
        cells = [column.take(body) for column in grid.columns]
    if grid.widths is not None:
        header = _align(name, header, cells, grid, start, body)
    kept = [i for i, label in enumerate(header) if label or _filled_rows(cells[i]).size]
    labels = [header[i] or (ROW_ID if i == kept[0] else f"column {i + 1}") for i in kept]
    return Layout(
        name,
        labels,
        [cells[i] for i in kept],
        pd.Index(body + shift),
        hides_formats=grid.hides_formats,
        notes=notes,
        summary_rows=[at + shift for at in summaries],
    )


def _spread(groups: Sequence[str]) -> list[str]:
    """Each group's name over all its columns, as a merged cell shows it."""
    return list(pd.Series([group or None for group in groups], dtype="string").ffill().fillna(""))


def _under_groups(groups: Sequence[str], header: list[str]) -> list[str] | None:
    """A header whose repeated names the row above tells apart: Visit 1 over Age and VAF."""
    repeated = {name for name, count in Counter(header).items() if name and count > 1}
    joined = [
        f"{group} {name}".strip() if name in repeated else name
        for group, name in zip(_spread(groups), header, strict=True)
    ]
    names = [name for name in joined if name]
    return joined if repeated and any(groups[1:]) and len(set(names)) == len(names) else None


def _over_parts(header: list[str], parts: list[str]) -> list[str] | None:
    """A header that the row below completes: VAF over T1 and T2."""
    spanned = [part for name, part in zip(header, parts, strict=True) if part and not name]
    if not (header[0] and spanned) or parts[0] not in ("", header[0]) or any(map(_is_value, parts)):
        return None
    return [
        name if part in ("", name) else f"{group} {part}"
        for name, group, part in zip(header, _spread(header), parts, strict=True)
    ]


def _repeats_of(grid: Grid, start: int, body: np.ndarray) -> np.ndarray:
    """The rows that repeat the header, as they do in files that were joined end to end."""
    (header,) = grid.rows([start])
    if grid.filled[start] < 2:
        return body[:0]
    for name, column in zip(header, grid.columns, strict=True):
        if not body.size:
            break
        body = body[pc.equal(column, name).to_numpy()[body]]
    return body


def _filled_rows(column: pa.ChunkedArray) -> np.ndarray:
    return np.flatnonzero(pc.binary_length(column).to_numpy())


def _find_footer(grid: Grid, body: np.ndarray, width: int) -> tuple[list[int], list[int]]:
    """The positions of the footnotes, and of rows such as "Total", that end the table."""
    footnotes: list[int] = []
    summaries: list[int] = []
    for at in body[:0:-1][:TOP_ROWS].tolist():
        (row,) = grid.rows([at])
        cells = [cell for cell in row if cell]
        if _SUMMARY.fullmatch(cells[0]) and all(
            _is_value(_SPREAD.sub("", cell)) for cell in cells[1:]
        ):
            summaries.insert(0, at)
        elif width > 1 and _is_footnote(cells, width, after_gap=not grid.filled[at - 1]):
            footnotes.insert(0, at)
        else:
            break
    if summaries and key("".join(grid.rows(summaries[:1])[0])).startswith("sd"):
        return [at for at in footnotes if at > summaries[0]], summaries[1:]  # someone's initials
    # In a table of statistics, "mean" and "sd" are rows like any other.
    if len(summaries) >= len(body) - len(footnotes) - len(summaries) and len(summaries) > 1:
        return [at for at in footnotes if at > summaries[-1]], []
    return footnotes, summaries


def _is_footnote(cells: list[str], width: int, *, after_gap: bool) -> bool:
    if any(map(_is_value, cells)):
        return False
    if len(cells) == 1:
        return (after_gap and " " in cells[0]) or _NOTE.match(cells[0]) is not None
    return len(cells) != width and _NOTE.match(cells[0]) is not None and " " in cells[0]


def _align(
    name: str,
    header: list[str],
    cells: list[pa.ChunkedArray],
    grid: Grid,
    start: int,
    body: np.ndarray,
) -> list[str]:
    """Shift a header that has no field for the row id, and refuse any other overlong row."""
    assert grid.widths is not None
    width = grid.widths[start]
    overlong = [rows[0] for column in cells[width:] if (rows := _filled_rows(column)).size]
    if not overlong:
        return header
    if header[width - 1] == "Otherinfo":  # ANNOVAR's one name for all the fields of a VCF
        return [*header[: width - 1], *(f"Otherinfo{i + 1}" for i in range(len(cells) - width + 1))]
    ids = cells[0]
    if (grid.widths[body] == width + 1).all() and len(pc.unique(ids)) == len(ids):
        # Between commas, a number in front may as well be half of one with a decimal comma.
        is_number = grid.separator == "," and pc.all(pc.utf8_is_digit(ids)).as_py()
        if not is_number or ids[0].as_py() == "1":
            return ["", *header[:-1]]
    at = body[min(overlong)]
    raise InputError(
        f"{grid.widths[at]} cells under a header of {width}. Name every column, "
        f"and put quotation marks round any cell that contains {grid.separator!r}.",
        source=name,
        row=int(at) + 1,
    )
