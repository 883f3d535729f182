"""Delimited text and workbooks as grids of text, before anything is known of their layout."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hemaclone.io.cells.workbook import SIGNATURES, read_sheets
from hemaclone.io.errors import InputError
from hemaclone.io.sources import Upload
from hemaclone.text import quoted

TOP_ROWS = 200
"""How far down the header may be."""

_SAMPLE_BYTES = 1 << 20
# A table has too few words to tell code pages apart, so only the commonest is offered.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# A MAF opens with "#version", and Funcotator's goes on with thousands of lines of its VCF's header.
_COMMENTS = re.compile(rb"(?:#version|##).*\n(?:(?:##.*|#[\w.]+ [^\t\n]*)\n)*")


@dataclass
class Grid:
    """Trimmed text by column. Position ``i`` is row ``i + 1`` as a spreadsheet shows it."""

    columns: list[pa.ChunkedArray]
    sheet: str | None = None
    separator: str | None = None
    widths: np.ndarray | None = None  # fields in each line of delimited text, empty ones included
    encoding: str | None = None
    hides_formats: bool = False  # a workbook, in which 0.12 may be shown as 12% for all we know

    def rows(self, positions: Sequence[int] | np.ndarray) -> list[tuple[str, ...]]:
        if len(positions) <= 2:  # `take` joins a column's chunks first, which a wide table feels
            return [tuple(column[int(at)].as_py() for column in self.columns) for at in positions]
        taken = pa.array(positions, pa.int64())
        return list(zip(*(column.take(taken).to_pylist() for column in self.columns), strict=True))

    @cached_property
    def filled(self) -> np.ndarray:
        """The number of cells with something in them, by row."""
        counts = np.zeros(len(self.columns[0]) if self.columns else 0, np.int32)
        for column in self.columns:
            counts += pc.binary_length(column).to_numpy() > 0
        return counts


def read_grids(file: Upload) -> list[Grid]:
    """One grid for a text file, and one for each visible sheet of a workbook."""
    if file.content.startswith(SIGNATURES):
        return _read_workbook(file)
    try:
        return [_read_delimited(file)]
    except (csv.Error, pa.ArrowInvalid) as error:
        raise InputError(
            f"{file.name} cannot be split into rows and columns ({error}). "
            "Look for a quotation mark that is never closed."
        ) from error


def _read_workbook(file: Upload) -> list[Grid]:
    sheets, knows_formats = read_sheets(file)
    return [
        Grid([*map(_cell_texts, zip(*rows, strict=True))], name, hides_formats=not knows_formats)
        for name, rows in sheets.items()
    ]


def _cell_texts(cells: Sequence[object]) -> pa.ChunkedArray:
    # A workbook keeps whole numbers as floats, and patient 7 must not become "7.0".
    texts = [str(c).removesuffix(".0") if type(c) is float else str(c).strip() for c in cells]
    return pa.chunked_array([texts], pa.string())


def as_utf8(file: Upload) -> tuple[bytes, str]:
    """The file's text in UTF-8, and the encoding that it came in."""
    if b"\0" not in file.content:
        with suppress(UnicodeDecodeError):  # left to guess, the library takes some UTF-8 for cp1252
            if file.content.isascii() or file.content.decode():
                return file.content.removeprefix(codecs.BOM_UTF8), "utf_8"
    from charset_normalizer import from_bytes

    for match in from_bytes(file.content, cp_isolation=_ENCODINGS, threshold=1):
        if "\0" not in (text := str(match)) and re.search("[\r\n]", text):
            return text.lstrip("\ufeff").encode(), match.encoding
    raise InputError(f"{file.name} is not a table. Save it as CSV (UTF-8), Excel or Parquet.")


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _dialect(sample: str) -> tuple[str, int]:
    """The separator that splits the lines most evenly, and the usual number of fields.

    `csv.Sniffer` is misled by titles and by decimal commas, so `csv.reader` tries each in turn.
    """
    lines = [line for line in sample.splitlines()[:TOP_ROWS] if line.strip()]
    best, best_score = (",", 1), 0
    for separator in "\t;,| ":
        try:
            widths = [len(row) for row in islice(_split(sample, separator), TOP_ROWS)]
        except csv.Error:  # the wrong separator can make one vast field of a whole line
            continue
        split = Counter(width for width in widths if width > 1)
        if not split:
            continue
        width, count = max(split.items(), key=lambda item: item[::-1])
        # Titles and notes are full of spaces, so a space separates only where nothing else does.
        is_prose = 2 * count < len(lines) or (width == 2 and widths[0] == 1)
        if separator == " " and (best_score >= len(lines) or is_prose):
            continue
        if (score := count + split.total()) > best_score:
            best, best_score = (separator, width), score
    return best


def _read_delimited(file: Upload) -> Grid:
    content, encoding = as_utf8(file)
    if comments := _COMMENTS.match(content):  # blanked, so that the rows keep their numbers
        content = b"\n" * comments[0].count(b"\n") + content[comments.end() :]
    if not content or content.isspace():
        return Grid([])
    sample = content[:_SAMPLE_BYTES].decode(errors="ignore").lstrip("\n")
    separator, width = _dialect(sample)
    if separator != " " and f'{separator} "' in sample:  # Arrow sees quotes only at a field's start
        content = re.sub(b'(?<=[%b]) +(?="[^"])' % separator.encode(), b"", content)
    ragged: dict[int, list[str]] = {}

    def keep_ragged(row: pa.csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(_split(row.text, separator), [])
        return "skip"

    names = [str(index) for index in range(width)]
    columns = pa.csv.read_csv(
        pa.BufferReader(content),
        # Arrow knows the number of a ragged row only when it reads on one thread.
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=keep_ragged,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    ).columns
    widths = np.full(len(columns[0]) + len(ragged), width, np.int32)
    if ragged:
        widths[list(ragged)] = [len(row) for row in ragged.values()]
        columns = _with_rows(columns, ragged)
    quoted_part = content.rfind(b'"') + 1  # which is often the header alone
    quotes = content.count(b'"', 0, quoted_part)
    may_run_on = quotes and content.find(b"\n") < quoted_part
    # In a narrow table, a note of two lines can look like a swallowed row.
    if quotes % 2 or (may_run_on and width > 3 and _count_lines(content) > len(widths)):
        _check_quotes(columns, separator, width)
    may_be_guarded = b"'" in content
    for index, column in enumerate(columns):  # in place, so that only one is held twice at a time
        if any(map(_may_have_spaces, column.chunks)):
            columns[index] = pc.utf8_trim_whitespace(column)
        if may_be_guarded:  # `write_table` puts an apostrophe before text such as =1+1
            columns[index] = pc.replace_substring_regex(columns[index], r"^'('*[-=+@])", r"\1")
    return Grid(columns, separator=separator, widths=widths, encoding=encoding)


def _may_have_spaces(cells: pa.StringArray) -> bool:
    # As signed bytes, spaces and all that is beyond ASCII come before "!".
    return bool(np.frombuffer(cells.buffers()[2] or b"", np.int8).min(initial=127) < ord("!"))


def _count_lines(content: bytes) -> int:
    return content.count(b"\n" if b"\n" in content else b"\r") + (content[-1] not in b"\r\n")


def _with_rows(columns: list[pa.ChunkedArray], rows: dict[int, list[str]]) -> list[pa.ChunkedArray]:
    """Put ragged rows back at their positions, padded with empty cells."""
    regular = len(columns[0])
    is_ragged = np.zeros(regular + len(rows), bool)
    is_ragged[list(rows)] = True
    order = np.where(is_ragged, regular + np.cumsum(is_ragged), np.cumsum(~is_ragged)) - 1
    merged = []
    for old, new in zip_longest(columns, zip_longest(*rows.values(), fillvalue="")):
        chunks = [pa.repeat("", regular)] if old is None else old.chunks
        added = pa.array(new or [""] * len(rows), pa.string())
        merged.append(pa.chunked_array([*chunks, added]).take(order))
    return merged


def _check_quotes(columns: list[pa.ChunkedArray], separator: str, width: int) -> None:
    """Refuse a cell that has swallowed whole rows, as one does after a stray quotation mark."""
    a_row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(max(width - 1, 1), 20)}}}"
    for column in columns:
        if (at := pc.index(pc.match_substring_regex(column, a_row), True).as_py()) >= 0:
            raise InputError(
                f"the cell {quoted(column[at])} runs on into the rows below. "
                "Close or remove its quotation mark.",
                row=at + 1,
            )
