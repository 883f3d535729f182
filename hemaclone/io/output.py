"""Write tables, files and pages, so that users' text stays text and no file is left half done."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path

import pandas as pd

from hemaclone.io.cells.layout import flatten
from hemaclone.text import listed, quoted

# Text that a spreadsheet would run, or that looks as if it were guarded already.
_FORMULA = re.compile(r"(?![-+]?[\d.]*(e[-+]?\d+)?\Z)\s*'*[-=+@]", re.IGNORECASE)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` once the block has succeeded.

    After an error or an interruption the earlier file is whole. Missing folders are made.
    """
    target = Path(path).expanduser().resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # The suffix is kept, because writers such as numpy.savez go by it.
    temporary = target.with_name(f".partial-{secrets.token_hex(8)}{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)  # a private file stays private
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table whole or not at all, as .csv, .tsv, .xlsx or .parquet. See `table_bytes`."""
    content = table_bytes(frame, format=Path(path).suffix)
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def table_bytes(frame: pd.DataFrame, format: str = "csv") -> bytes:
    """A table as the bytes of a "csv", "tsv", "xlsx" or "parquet" file.

    An index that has a name, or is not whole numbers, becomes the first column. Text that a
    spreadsheet would run as a formula stays text: in CSV and TSV it gets a leading apostrophe,
    which `read_table` takes off again.

    Examples
    --------
    >>> table_bytes(pd.DataFrame({"note": ["=1+1"], "change": [-2]})).splitlines()
    [b'note,change', b"'=1+1,-2"]
    """
    writer = _WRITERS.get(format.lower().removeprefix("."))
    if writer is None:
        raise ValueError(
            f"Cannot write a table as {quoted(format)}. Use {listed(list(_WRITERS), word='or')}."
        )
    return writer(flatten(frame))


def _guard(cell: object) -> object:
    return f"'{cell.lstrip()}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _delimited(frame: pd.DataFrame, separator: str) -> bytes:
    guarded = frame.set_axis([_guard(name) for name in frame.columns], axis="columns")
    for position, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind in "OU" and any(
            _guard(cell) is not cell for cell in set(map(str, cells))
        ):
            guarded.isetitem(position, pd.Series(map(_guard, cells), cells.index, dtype=object))
    # With this line end, cells that hold either of its characters are quoted.
    text = guarded.to_csv(sep=separator, index=False, lineterminator="\r\n")
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark


def _excel(frame: pd.DataFrame) -> bytes:
    buffer = BytesIO()
    options = {"options": {"in_memory": True}}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs=options) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        # Left to itself, XlsxWriter makes formulas and links of text that looks like them.
        sheet.add_write_handler(
            str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else None
        )
        frame.to_excel(writer, sheet_name="Sheet1", index=False, freeze_panes=(1, 0))
    return buffer.getvalue()


_WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "csv": partial(_delimited, separator=","),
    "tsv": partial(_delimited, separator="\t"),
    "xlsx": _excel,
    "parquet": lambda frame: frame.to_parquet(index=False),
}
