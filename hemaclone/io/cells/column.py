"""One column on its way to being typed: its cells, and how to complain about one of them."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hemaclone.io.cells import numbers
from hemaclone.io.cells.grid import TOP_ROWS
from hemaclone.io.cells.layout import FRAME, Layout, as_text
from hemaclone.io.errors import InputError, Question
from hemaclone.text import quoted, words
from hemaclone.vocabulary import BLANK, MISSING, state_of

_BLANK = pa.array(sorted(BLANK))
_MISSING = pa.array(sorted(MISSING))
_NUMERIC = r"^[-+<>\d.,/:%eET ]+$"
_MEASURED = (
    r"^[-+<>]|%$|^\d*[.,]\d*[1-9]\d*([eE].*)?$|^\d{4}-\d\d-\d\d\b|^\d\d?[-/.]\d\d?[-/.]\d{4}"
)
_IDENTIFIER = re.compile(
    r"(.* )?(id|barcode|mrn)|(person|patient|participant|subject|individual|sample|study) ?id"
    r"|(person|patient|participant|subject|individual|sample)( (no|number|name|code))?"
)


class Habits:
    """What a table as a whole shows of its spelling, for the cells that could go either way."""

    def __init__(self, layout: Layout) -> None:
        self._cells = layout.cells

    @cached_property
    def sample(self) -> pa.ChunkedArray:
        """The text of the table's first rows, all columns together."""
        if isinstance(self._cells, pd.DataFrame):
            top = self._cells.head(TOP_ROWS).select_dtypes(["object", "string"])
            columns = [as_text(cells) for _, cells in top.items()]
        else:
            columns = [cells[:TOP_ROWS] for cells in self._cells]
        return pa.chunked_array([part for c in columns for part in c.chunks], pa.string())

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the first rows prove, if any."""
        return numbers.decimal_mark(self.sample)


@dataclass
class Column:
    """The cells under one header, with the name and unit that they are being read as."""

    layout: Layout
    habits: Habits
    position: int
    name: str
    unit: str | None = None
    was_read: bool = False  # whether a reader made it, so that it is in our unit already
    unit_column: Column | None = None  # the one that gives each row's unit
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    limits: np.ndarray | None = None  # those that cells such as <1% state
    undetected: np.ndarray | None = None  # the cells that are below a limit, stated or not

    @property
    def header(self) -> str:
        """Its name, as the table spells it."""
        return self.layout.header[self.position]

    @property
    def is_from_program(self) -> bool:
        """Whether it comes in a DataFrame under our own name for it, as a program gives it."""
        return self.layout.name == FRAME and self.header == self.name

    @cached_property
    def cells(self) -> pa.ChunkedArray | pd.Series:
        """Its cells as the source holds them: text from a file, or a DataFrame's own column."""
        return self.layout.column(self.position)

    @property
    def origins(self) -> list[str]:
        """The user's header for it, or if it was stacked, those that its rows cycle through."""
        return self.layout.stacked.get(self.header, [self.header])

    def distinct(self, *, verbatim: bool = False) -> tuple[np.ndarray, list[str | None]]:
        """Each row's position in a list of the column's texts, with None for a missing one."""
        if isinstance(self.cells, pd.Series):
            codes, values = pd.factorize(self.cells)
            texts = as_text(pd.Series(values)).to_pylist()
            if (codes < 0).any():
                texts.append("")  # the last, which is where -1 points
        else:
            encoded = self.cells.dictionary_encode().combine_chunks()
            codes, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
        missing = BLANK if verbatim else MISSING
        return codes, [None if text in missing else text for text in texts]

    @cached_property
    def verbatim(self) -> pa.ChunkedArray:
        """The text, null only where it can be nothing but missing."""
        return numbers.without(as_text(self.cells), _BLANK)

    @cached_property
    def text(self) -> pa.ChunkedArray:
        """The text, null for every usual spelling of a missing value."""
        return numbers.without(as_text(self.cells), _MISSING)

    @cached_property
    def first_values(self) -> list[str]:
        """The first few distinct texts, which show what kind of column it is. Numbers give none."""
        if self.is_numeric:
            return []
        is_frame = isinstance(self.cells, pd.Series)
        cells = self.cells.array[:10] if is_frame else self.cells[:10].to_pylist()
        top = {str(cell).strip() for cell in cells} - MISSING
        return sorted(top) or pc.unique(self.text).drop_null()[:10].to_pylist()

    @property
    def is_numeric(self) -> bool:
        """Whether the source already holds it as numbers."""
        return isinstance(self.cells, pd.Series) and self.cells.dtype.kind in "iuf"

    @property
    def is_empty(self) -> bool:
        """Whether every cell is missing."""
        if self.is_numeric:
            return bool(np.isnan(self.plain_numbers(whole=False)).all())
        has_early_value = set(self.layout.text(self.position, TOP_ROWS).to_pylist()) - MISSING
        return not has_early_value and self.text.null_count == len(self.text)

    @property
    def could_be_id(self) -> bool:
        """Whether it holds several names or whole numbers, not measurements, dates or results."""
        top = self.text[:TOP_ROWS].drop_null()
        if numbers.matches(top, _NUMERIC).all() and numbers.matches(top, _MEASURED).any():
            return False
        # An id may be written only in each person's first row.
        is_filled = self.text[0].is_valid or 2 * self.text.null_count < len(self.text)
        values = pc.unique(self.text).drop_null()
        return is_filled and len(values) > 1 and not all(state_of(v.as_py()) for v in values)

    def refuse(
        self, where: np.ndarray, problem: str, remedy: str = "", question: Question | None = None
    ) -> None:
        """Raise for the first of these rows. `problem` follows the cell's value in the message."""
        if where.any():
            raise self.error(where, problem, remedy, question)

    def error(
        self, where: np.ndarray, problem: str, remedy: str = "", question: Question | None = None
    ) -> InputError:
        """The error that `refuse` raises."""
        first, others = int(where.argmax()), int(where.sum()) - 1
        cell = self.cells.iloc[first] if isinstance(self.cells, pd.Series) else self.cells[first]
        return self.layout.error(
            f"{quoted(cell)} {problem}",
            row=self.layout.rows[first],
            column=self.origins[first % len(self.origins)],
            other_rows=others,
            field=self.name,
            remedy=remedy,
            question=question,
        )

    def wrong_unit(self, problem: str, question: Question, remedy: str = "") -> InputError:
        """The error for a stated unit that cannot be the column's."""
        return self.layout.error(
            problem, column=self.origins[0], field=self.name, remedy=remedy, question=question
        )

    def plain_numbers(self, *, whole: bool) -> Any:
        """The column as floats if it needs no interpreting, and otherwise None."""
        if self.is_numeric:
            return self.cells.to_numpy(float, na_value=np.nan, copy=True)
        values = numbers.cast(self.text, pa.float64())
        if values is None:
            return None
        if whole or self.habits.decimal_mark == ",":  # then 1.000 may be a thousand
            has_point = pc.any(pc.match_substring(self.text, ".")).as_py()
            if has_point and numbers.decimal_mark(self.text[:TOP_ROWS]) != ".":
                return None
        return values.to_numpy()

    def infer(self) -> Any:
        """The column as numbers, booleans or dates if every cell is one, and otherwise as text."""
        if isinstance(self.cells, pd.Series):
            return self.cells.array.copy()
        if not _IDENTIFIER.fullmatch(words(self.header)):
            for attempt in (self._as_numbers, self._as_booleans, self._as_dates):
                if (values := attempt()) is not None:
                    return values
        return self.verbatim.to_pandas().to_numpy()

    def _as_numbers(self) -> np.ndarray | None:
        text = self.text
        if text.null_count == len(text) and self.verbatim.null_count < len(text):
            return None
        if (whole := numbers.cast(text, pa.int64())) is not None:
            # 007 and 0x1F are codes, and so is a number too long for an integer.
            if pc.all(pc.equal(whole.cast(pa.string()), text), min_count=0).as_py():
                return whole.to_numpy()
            if numbers.matches(text, r"^0\w").any():
                return None
        values = self.plain_numbers(whole=False)
        if values is None:
            values = self._as_spelt_numbers(text[:TOP_ROWS])
            values = values if values is None else self._as_spelt_numbers(text)
        elif (values >= 2**63).any() and numbers.matches(text, r"^\d{19,}$").any():
            return None
        return values

    def _as_spelt_numbers(self, text: pa.ChunkedArray) -> np.ndarray | None:
        mark = self.habits.decimal_mark
        if mark == "." and numbers.decimal_mark(text) == ",":  # a list, such as read counts 90,10
            return None
        values, ambiguous = numbers.parse(text, mark, whole=False)
        return None if ambiguous.any() or np.isnan(values).sum() > text.null_count else values

    def _as_booleans(self) -> Any:
        if not numbers.matches(self.text.drop_null()[:1], "(?i)^(true|false)$").any():
            return None
        lower = pc.utf8_lower(self.text)
        if not set(pc.unique(lower).to_pylist()) <= {"true", "false", None}:
            return None
        values = pc.equal(lower, "true")
        return pd.array(values.to_pandas(), "boolean") if values.null_count else values.to_numpy()

    def _as_dates(self) -> np.ndarray | None:
        dates = numbers.cast(self.text, pa.timestamp("ns"))
        return None if dates is None or dates.null_count == len(dates) else dates.to_numpy()
