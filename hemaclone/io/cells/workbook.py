"""A workbook's cells, as the spreadsheet shows them.

Calamine reads the values. It is fast, but knows no number formats and fills the whole rectangle
up to a sheet's last cell. So the extent is checked first, and openpyxl, which is many times slower,
is asked only about a workbook with a format that changes what a number means.
"""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from io import BytesIO
from typing import Any

from hemaclone.io.errors import InputError
from hemaclone.io.sources import Upload, check_size

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")
"""How a workbook's file begins: today's, and Excel 97's."""

_SPARE_CELLS = 2_000_000  # how many empty cells a workbook's sheets may span
_UNCOUNTED_CELLS = 500_000  # and how many more are too few to be worth counting
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>(?!</)')
_TELLING_FORMAT = re.compile(rb'numFmtId="(9|10)"|formatCode="([^"]*%|00+")')  # 9 is 0%, 10 0.00%
_LITERAL = re.compile(r'"[^"]*"|\\.')
_UNSHOWN = re.compile(r"[_*].|\[[^]]*]")  # padding, colours and conditions


def read_sheets(file: Upload) -> tuple[dict[str, list[list[Any]]], bool]:
    """The rows of each visible sheet, and whether number formats could be read: only in .xlsx."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        styles = _inspect(file) if file.content.startswith(_ZIP) else None
        book = CalamineWorkbook.from_filelike(BytesIO(file.content))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
        rows = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
        if styles and _TELLING_FORMAT.search(styles):
            _apply_formats(file, rows)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise _unreadable(file, error) from error
    for name, sheet in sheets.items():
        with suppress(CalamineError):  # it does not know the merged cells of an .ods
            _repeat_merged(rows[name], sheet.merged_cell_ranges or ())
    return rows, styles is not None


def _unreadable(file: Upload, error: Exception) -> InputError:
    return InputError(
        f"{file.name} is not a workbook that can be opened ({error}). Unpack it if it is a "
        "zip archive; otherwise save it again, with no password, as .xlsx or .csv."
    )


def _inspect(file: Upload) -> bytes | None:
    """Refuse an archive that would fill memory. Gives its styles, if it is an .xlsx."""
    with zipfile.ZipFile(BytesIO(file.content)) as archive:
        check_size(file.name, sum(part.file_size for part in archive.infolist()))
        parts = archive.namelist()
        if "xl/workbook.xml" not in parts:
            return None
        sheets = [part for part in parts if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part)]
        spare = _SPARE_CELLS
        for xml in map(archive.read, sheets):
            if not _plainly_fits(xml, _UNCOUNTED_CELLS // len(sheets) + len(xml)):
                spare -= _empty_span(file.name, xml, spare)
        return archive.read("xl/styles.xml") if "xl/styles.xml" in parts else b""


def _plainly_fits(xml: bytes, allowed: int) -> bool:
    """Whether one search shows that a sheet spans no more cells than this, as for most it does."""
    last = re.compile(rb' r="[A-Z]*(\d+)"').match(xml, max(xml.rfind(b' r="'), 0))
    width = allowed // max(int(last[1]), 1) if last else 0
    # One letter reaches column 26, two 702 and three 16,384.
    letters = sum(width >= reach for reach in (26, 702, 16_384))
    return letters == 3 or not re.search(rb' r="[A-Z]{%d}' % (letters + 1), xml)


def _empty_span(name: str, xml: bytes, spare: int) -> int:
    """How many more cells a sheet spans than it could fill. More than `spare` is refused."""
    cells = [(column.decode(), int(row)) for column, row in _FILLED_CELL.findall(xml)]
    lowest = max(cells, key=lambda cell: cell[1], default=("A", 1))
    widest = max(cells, key=lambda cell: (len(cell[0]), cell), default=("A", 1))
    columns = sum((ord(letter) - 64) * 26**i for i, letter in enumerate(reversed(widest[0])))
    if (empty := max(lowest[1] * columns - len(xml), 0)) > spare:
        far = " and ".join(dict.fromkeys(f"{column}{row}" for column, row in (lowest, widest)))
        raise InputError(
            f"{name} has a sheet that reaches as far as {far}, but is nearly all empty. Delete "
            "what is outside the table, even a space, or copy the table to a new workbook."
        )
    return empty


def _apply_formats(file: Upload, sheets: dict[str, list[list[Any]]]) -> None:
    """Put what is shown in place of each number whose format changes its meaning."""
    for name, cell in _number_cells(file, {name: len(rows) for name, rows in sheets.items()}):
        if (shown := _shown(cell.value, cell.number_format)) is not None:
            sheets[name][cell.row - 1][cell.column - 1] = shown


def _number_cells(file: Upload, heights: dict[str, int]) -> Iterator[tuple[str, Any]]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of what it could not save again
            content = BytesIO(file.content)
            with closing(load_workbook(content, read_only=True, data_only=True)) as book:
                for name in filter(heights.get, heights):
                    book[name].reset_dimensions()  # which some programs write wrongly
                    for row in book[name].iter_rows(max_row=heights[name]):
                        yield from ((name, c) for c in row if type(c.value) in (int, float))
    except (KeyError, IndexError, TypeError, ValueError, SyntaxError) as error:
        raise _unreadable(file, error) from error


def _shown(value: float, number_format: str) -> str | None:
    """0.15 as 15% and 7 as 007, with no rounding. A % in quotation marks does not scale."""
    section = _UNSHOWN.sub("", number_format).split(";")[0]
    if "%" in section:
        return f"{value * 100 ** _LITERAL.sub('', section).count('%'):.15g}%"
    if re.fullmatch("00+", section) and value == int(value):
        return str(int(value)).zfill(len(section))
    return None


def _repeat_merged(rows: list[list[Any]], ranges: Any) -> None:
    """Repeat a cell that is merged down a column in each of its rows."""
    for (top, left), (bottom, right) in ranges:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
