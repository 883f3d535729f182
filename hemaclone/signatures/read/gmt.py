"""Read gene sets from a GMT file."""

import csv
import re
import warnings
from collections.abc import Iterable
from io import StringIO

import numpy as np

from hemaclone.io import File, InputError, SetAsideWarning, Upload
from hemaclone.io.cells import as_utf8, load, read_grids
from hemaclone.text import counted, listed, quoted


def read_gmt(source: File) -> dict[str, list[str]]:
    """Read a GMT file: on each line a set's name, a description that may be empty, and its genes.

    It may be gzipped, or saved from a spreadsheet as CSV or Excel. Lines with no genes, such as
    a title, are reported and left out.

    Examples
    --------
    >>> read_gmt(Upload("sets.gmt", b"erythroid\\t\\tGATA1\\tKLF1\\n"))
    {'erythroid': ['GATA1', 'KLF1']}
    """
    file = load(source)
    sets: dict[str, list[str]] = {}
    bare = []
    for line, row in _rows(file):
        cells = [" ".join(cell.split()) for cell in row]
        if not any(cells):
            continue
        # Enrichr may follow a gene with its weight, as in "GATA1,1.0".
        genes = [re.sub(r",[\d.]+$", "", cell) if "," in cell else cell for cell in cells[2:]]
        name, genes = cells[0], list(dict.fromkeys(filter(None, genes)))
        if not genes:
            bare.append(line)
        elif not name:
            raise InputError(f"{file.name}, line {line}: the first field is empty. Name the set.")
        elif set(sets.setdefault(name, genes)) != set(genes):
            raise InputError(
                f"{file.name}, line {line}: {quoted(name)} already names a set with other genes. "
                "Rename one of them."
            )
    if not sets:
        raise InputError(
            f"{file.name} has no gene sets. Each line needs a name, a description and then the "
            "genes, separated by tabs."
        )
    if bare:
        message = f"{file.name}: left out {counted(len(bare), 'line')} with no genes"
        warnings.warn(f"{message}: {listed(bare)}.", SetAsideWarning, stacklevel=2)
    return sets


def _rows(file: Upload) -> Iterable[tuple[int, Iterable[str]]]:
    """Numbered rows. They are too ragged for a table's separator to be found by their widths."""
    if file.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        sheets = (grid.rows(np.arange(len(grid.filled))) for grid in read_grids(file))
        return [pair for rows in sheets for pair in enumerate(rows, 1)]
    text = as_utf8(file)[0].decode()
    separator = "\t" if "\t" in text else max(",;|", key=text.count)
    rows = []
    for number, line in enumerate(StringIO(text, newline=None), 1):
        try:  # line by line, so that a stray quotation mark cannot swallow the next set
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(f"{file.name}, line {number} is not a gene set ({error}).") from error
        rows.append((number, line.split(separator) if "\n" in "".join(cells) else cells))
    return rows
