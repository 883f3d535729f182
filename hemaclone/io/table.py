"""Read a table: match its columns to a reader's fields, and account for every row."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hemaclone.io.cells.column import Column, Habits
from hemaclone.io.cells.layout import Layout, find_table
from hemaclone.io.errors import InputError, Question, SetAsideWarning
from hemaclone.io.fields import Field, Number, Text
from hemaclone.io.record import Reading
from hemaclone.io.sources import Source
from hemaclone.io.units import in_header, is_measurement, named
from hemaclone.text import key, listed, quoted
from hemaclone.vocabulary import MISSING

# What may follow a name: a footnote's letter, as in "Age (years)a", or a key to the values.
_REMARK = re.compile(
    r"(?<=[)\]])[a-z]$|[(\[]((m|f|male|female|y|yes) ?/ ?(m|f|male|female|n|no)"
    r"|(\w+ ?= ?\w+[,;/ ]+)+\w+ ?= ?\w+)[)\]]$",
    re.IGNORECASE,
)
_UNIT_WORD = re.compile(r"(?i:units?|uom)(?![a-z])")


class Table:
    """An open table, for a reader that looks before it takes, or that checks rows itself.

    Nothing is typed until it is taken. Every array has a value for each row of the table, and rows
    that are set aside go only in `finish`.

    Parameters
    ----------
    source, columns, units, sheet
        As for `read_table`.
    fields
        Those that the reader may want. They help to find the header, and are the names that
        `columns` and `units` may use. Others can still be taken, once `header` has been seen.
    max_rows
        A longer table is refused.
    may_be_empty
        Whether a header with no rows is a table.
    reshape
        Rearranges the cells before any column is looked for.

    Examples
    --------
    >>> from hemaclone.io import Number, Upload
    >>> depth = Number("depth", ["DP"], whole=True, minimum=0)
    >>> table = Table(Upload("calls.csv", b"gene;DP\\nTET2;1.200\\nJAK2;850"), [depth])
    >>> table.header
    ['gene', 'DP']
    >>> table.finish({"depth": table.take(depth)}, keep_others=True)
        depth  gene
    0  1200.0  TET2
    1   850.0  JAK2
    """

    def __init__(
        self,
        source: Source,
        fields: Sequence[Field] = (),
        *,
        columns: Mapping[str, str | None] | None = None,
        units: Mapping[str, str] | None = None,
        sheet: str | None = None,
        max_rows: int | None = None,
        may_be_empty: bool = False,
        reshape: Callable[[Layout], Layout] | None = None,
    ) -> None:
        self._units = dict(units or {})
        names = [field.name for field in fields]
        for option, given in (("columns", columns), ("units", units)):
            if unknown := [name for name in given or () if name not in names]:
                raise InputError(
                    f"{quoted(unknown[0])} is not among our names for the columns: "
                    f"{listed(names, most=40) or 'none here'}.",
                    question=Question(option),
                )
        known = {key(str(header)) for header in (columns or {}).values() if header is not None}
        known.update(*(keys for field in fields for keys in field.keys))
        self._layout = find_table(source, sheet, lambda cell: bool(known) and key(cell) in known)
        self._layout.wanted = fields
        self._taken: dict[str, Column] = self._layout.taken
        self._layout = reshape(self._layout) if reshape else self._layout
        self._known = known
        self._habits = Habits(self._layout)
        self._earlier = Reading.of(source)
        self._keys = [key(_REMARK.sub("", header)) for header in self.header]
        self._chosen = {
            name: None if header is None else self._layout.locate(name, str(header))
            for name, header in (columns or {}).items()
        }
        self._ignored: set[int] = set()
        self._untyped: dict[int, Column] = {}
        self._reasons: dict[str, pd.Index] = {}
        self.kept = np.ones(len(self), bool)
        if self._layout.summary_rows:
            self._reasons["a summary of the rows above"] = pd.Index(self._layout.summary_rows)
        if not (len(self) or may_be_empty):
            raise self._layout.error(f"{self.name} has no rows. Add at least one below the header.")
        if max_rows is not None and len(self) > max_rows:
            raise self._layout.error(
                f"{self.name} has {len(self):,} rows, and the limit is {max_rows:,}. "
                "Keep only those that the analysis needs."
            )

    def __len__(self) -> int:
        return len(self._layout.rows)

    @property
    def name(self) -> str:
        """What messages call the table."""
        return self._layout.name

    @property
    def header(self) -> list[str]:
        """The columns' names, as the table spells them."""
        return list(self._layout.header)

    @property
    def stacked_rows(self) -> int:
        """How many rows each of the user's became, if the table was stacked."""
        return max(map(len, self._layout.stacked.values()), default=1)

    def peek(self, header: str) -> list[str]:
        """The values in the first thousand rows of a column, as text."""
        cells = self._layout.text(self.header.index(header), 1000).drop_null().to_pylist()
        return [cell for cell in cells if cell not in MISSING]

    def choose(self, field: Field, header: str) -> None:
        """Take this column for the field, unless the user has spoken for either."""
        if (position := self.header.index(header)) not in self._chosen.values():
            self._chosen.setdefault(field.name, position)

    def ignore(self, header: str) -> None:
        """Keep a column from being recognised by its name."""
        self._ignored.add(self.header.index(header))

    def give_back(self, field: Field) -> None:
        """Count a field's column as unused after all."""
        self._taken.pop(field.name, None)

    def names(self, field: Field) -> bool:
        """Whether the header has this column."""
        return self._find(field) is not None

    def has(self, field: Field) -> bool:
        """Whether the table has this column, with at least one value in it."""
        column = self._find(field)
        return column is not None and not column.is_empty

    def take(self, field: Field) -> Any:
        """The field's values, typed, converted and checked."""
        column = self._find(field)
        if column is None or (field.required and len(self) and column.is_empty):
            raise self.lacks(field)
        self._taken[field.name] = column
        return self._read(field, column)

    def taken(self, field: Field) -> Column:
        """The column of a field already taken."""
        return self._taken[field.name]

    def limits(self, field: Field) -> np.ndarray | None:
        """The limits that cells such as "<1%" state in a field already taken, in its own unit.

        Other rows have NaN, and a column with no such cell gives None.
        """
        return self._taken[field.name].limits

    def undetected(self, field: Field) -> np.ndarray:
        """Which cells of a field already taken say "ND", "<1%" or the like, rather than 0."""
        marked = self._taken[field.name].undetected
        return np.zeros(len(self), bool) if marked is None else marked

    def unused(self) -> list[Column]:
        """The columns that have been neither taken nor spoken for."""
        used = {*self._chosen.values(), *self._positions_taken()}
        return [self._plain(at) for at in range(len(self._keys)) if at not in used]

    def possible_ids(self) -> list[Column]:
        """The unused columns that could say whose each row is."""
        return [
            column
            for column in self.unused()
            if self._keys[column.position] not in self._known
            and not is_measurement(column.header)
            and column.could_be_id
        ]

    def insist_on_id(
        self,
        field: Field,
        unless: Callable[[Column], bool] | None = None,
        none: str = "it is all one person",
    ) -> None:
        """Ask which column is the id, if none is recognised but an unused one could be it.

        Call it once the other fields are taken. `unless` rules a column out, and
        ``columns={"person": None}`` says there is none. `none` words that answer.
        """
        if field.name in self._chosen or self.has(field):
            return
        headers = tuple(c.header for c in self.possible_ids() if not (unless and unless(c)))
        if headers:
            raise self._layout.error(
                f"{self.name} has no column that is known to say whose each row is, but "
                f"{listed([*map(quoted, headers)], word='or')} could.",
                field=field.name,
                question=Question("columns", field.name, headers, none=none),
            )

    def glance(self, field: Field) -> Any:
        """The field's values if they can be read, or else None. The column stays unused."""
        try:
            return None if (column := self._find(field)) is None else self._read(field, column)
        except InputError:
            return None

    def take_all(self, fields: Iterable[Field]) -> dict[str, Any]:
        """The values of those fields that are present or required, by name."""
        return {f.name: self.take(f) for f in fields if f.required or self.names(f)}

    def lacks(self, field: Field, wanted: str | None = None) -> InputError:
        """The error for a column that is absent or empty. `wanted` can describe alternatives."""
        if column := self._find(field):
            others = tuple(header for header in self.header if header != column.header)
            return self._layout.error(
                f"{self.name}, column {quoted(column.header)} is empty.",
                column=column.header,
                field=field.name,
                remedy="Fill it in",
                question=Question("columns", field.name, others) if others else None,
            )
        problem = f"no column for {wanted or field.name}"
        return self._layout.which_column(field.name, problem, f"Name one {quoted(field.name)}")

    def refuse(
        self,
        where: np.ndarray,
        field: Field,
        problem: str,
        remedy: str = "",
        question: Question | None = None,
    ) -> None:
        """Raise if any row is marked. `problem` follows the value of a field already taken."""
        self._taken[field.name].refuse(np.asarray(where), problem, remedy, question)

    def set_aside(self, where: np.ndarray, reason: str) -> None:
        """Leave the marked rows out of the result. A row keeps the first reason it is given."""
        if (new := np.asarray(where) & self.kept).any():
            rows = self._layout.rows[new]
            self._reasons[reason] = self._reasons.get(reason, rows[:0]).append(rows)
            self.kept = self.kept & ~new

    def note(self, sentence: str) -> None:
        """Add a sentence to the reading record."""
        self._layout.notes.append(sentence)

    def warn(self, doubt: str | InputError) -> None:
        """Add to the reading record, and to the warning that `finish` gives.

        What an option would settle is given as an error, so that its question stays data.
        """
        if isinstance(doubt, str):
            self._layout.warnings.append(doubt)
        else:
            self._layout.doubts.append(doubt.at())  # a copy, with no traceback to hold the cells

    def finish(self, values: Mapping[str, Any], *, keep_others: bool = False) -> pd.DataFrame:
        """The rows that were kept, with a RangeIndex and the reading record.

        With `keep_others`, the columns not taken follow, under their own names.
        """
        values = dict(values)
        taken = self._positions_taken()
        others = {i: header for i, header in enumerate(self.header) if i not in taken}
        if keep_others:
            repeats = Counter(list(values))
            for position, header in others.items():
                repeats[header] += 1
                name = header if repeats[header] == 1 else f"{header} ({repeats[header]})"
                values[name] = Column(self._layout, self._habits, position, name).infer()
        record = self._record(unused=() if keep_others else tuple(others.values()))
        if len(self) and not self.kept.any():
            raise self._layout.error(f"{self.name} has no usable rows. {' '.join(record.losses())}")
        if losses := [*self._layout.warnings, *map(str, record.doubts), *record.losses()]:
            warnings.warn(f"{self.name}: {' '.join(losses)}", SetAsideWarning, stacklevel=3)
        if not self.kept.all():
            values = {name: column[self.kept] for name, column in values.items()}
        frame = _assemble(values)
        renamed = any(name != header for name, header in record.columns.items())
        changed = any((renamed, record.conversions, record.unused, record.reasons, record.doubts))
        is_reread = self._earlier is not None and self._earlier.columns and not changed
        (self._earlier if self._earlier and is_reread else record).attach(frame)
        return frame

    def _record(self, unused: tuple[str, ...]) -> Reading:
        inferred = (question for column in self._taken.values() for question in column.questions)
        return Reading(
            source=self.name,
            rows=int(self.kept.sum()),
            columns={name: ", ".join(dict.fromkeys(c.origins)) for name, c in self._taken.items()},
            conversions={name: "; ".join(c.notes) for name, c in self._taken.items() if c.notes},
            unused=unused,
            reasons=dict(self._reasons),
            notes=(*self._layout.notes, *self._layout.warnings),
            row_word=self._layout.row_word,
            earlier=self._earlier,
            questions=(*self._layout.questions, *inferred),
            doubts=tuple(self._layout.doubts),
        )

    def _positions_taken(self) -> set[int]:
        columns = (each for taken in self._taken.values() for each in (taken, taken.unit_column))
        return {column.position for column in columns if column}

    def _plain(self, at: int) -> Column:
        """A column under its own name."""
        if at not in self._untyped:
            self._untyped[at] = Column(self._layout, self._habits, at, self._layout.header[at])
        return self._untyped[at]

    def _read(self, field: Field, column: Column) -> Any:
        if isinstance(field, Number) and field.units and not column.was_read:
            column.unit_column = self._unit_column(field, column)
        return field.read(column)

    def _unit_column(self, field: Number, column: Column) -> Column | None:
        """The column that holds this one's units: it is named after it, or follows it."""
        for at, header in enumerate(self._layout.header):
            subject, says_unit = _UNIT_WORD.subn("", header)
            follows = at == column.position + 1
            if at == column.position or not (says_unit or follows):
                continue
            cells = (other := self._plain(at)).first_values
            spelt = [cell for cell in cells if named(cell, field.units) and not key(cell).isdigit()]
            # Under any other header, a letter such as D is a code.
            if not spelt or not (
                says_unit or (spelt == cells and max(map(len, map(key, cells))) > 1)
            ):
                continue
            subject = key(subject)
            owners = [i for i, k in enumerate(self._keys) if subject and k.startswith(subject)]
            owners = [i for i in owners if i != at]
            is_named = any(subject in keys for keys in field.keys) or column.position in owners
            if is_named or (follows and not owners):
                return other
            before = self._layout.text(at - 1, 10).to_pylist() if at else []
            is_anothers = owners or any(re.fullmatch(r"[\d.,]+", cell) for cell in before)
            if not (is_anothers or column.unit or in_header(column.header, field.units)):
                question = Question("units", field.name, tuple(unit.name for unit in field.units))
                problem = f"{quoted(spelt[0])}, in column {quoted(header)}, may be its unit."
                raise column.wrong_unit(problem, question, "Name the unit in the header")
        return None

    def _is_copy(self, one: int, other: int) -> bool:
        """Whether a column was written twice, name and all."""
        text = self._layout.text
        return self.header[one] == self.header[other] and text(one).equals(text(other))

    def _find(self, field: Field) -> Column | None:
        """The best column that has the field's name. An empty one yields to any that is not."""
        if field.name in self._chosen:
            position = self._chosen[field.name]
            return None if position is None else self._column(field, position)
        barred = {*self._chosen.values(), *self._ignored}
        named = (
            [i for i, k in enumerate(self._keys) if k in keys and i not in barred]
            for keys in field.keys
        )
        ranks = [found for found in named if found]
        if sum(map(len, ranks)) > 1:
            filled = ([i for i in found if self._is_filled(field, i)] for found in ranks)
            ranks = [next(filter(None, filled), ranks[0][:1])]
        if not ranks:
            return None
        first, *rivals = ranks[0]
        if not all(self._is_copy(i, first) for i in rivals):
            headers = tuple(self.header[i] for i in ranks[0])
            raise self._layout.error(
                f"columns {listed([*map(quoted, headers)])} could each be {field.name}.",
                field=field.name,
                remedy="Rename or remove all but one",
                question=Question("columns", field.name, headers, example=headers[0]),
            )
        return self._column(field, first)

    def _column(self, field: Field, position: int) -> Column:
        name = field.name
        is_ours = self._layout.header[position] == name
        was_read = is_ours and self._earlier is not None and name in self._earlier.columns
        return Column(self._layout, self._habits, position, name, self._units.get(name), was_read)

    def _is_filled(self, field: Field, position: int) -> bool:
        column = self._column(field, position)
        if isinstance(field, Text) and field.verbatim:  # "-" is an allele
            return not column.is_empty or column.verbatim.null_count < len(self)
        return not column.is_empty


def _assemble(values: Mapping[str, Any]) -> pd.DataFrame:
    # Copying gathers columns into blocks, which a wide frame needs and a long one is slowed by.
    if len(values) > 50:
        return pd.DataFrame(values)
    writable = {
        name: np.require(column, requirements="W") if isinstance(column, np.ndarray) else column
        for name, column in values.items()
    }
    return pd.DataFrame(writable, copy=False)


def read_table(
    source: Source,
    fields: Sequence[Field] = (),
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    keep_others: bool = True,
) -> pd.DataFrame:
    """Read a table as people save it: CSV, TSV, Excel or Parquet, gzipped or not.

    Parameters
    ----------
    source
        A path, an `Upload` or a DataFrame. It is never changed.
    fields
        Columns to recognise, convert and check. They come first, under our names.
    columns
        Our name -> the table's, for a field that is not recognised.
    units
        Our name -> its unit, where the table does not say.
    sheet
        The sheet of a workbook. By default, the first that has most of the fields.
    keep_others
        Whether to keep the remaining columns. Each becomes numbers, booleans or dates if all its
        cells are such, and otherwise stays text, as identifiers always do.

    Returns
    -------
    DataFrame
        With a RangeIndex. `reading` tells how it was read.

    Raises
    ------
    InputError
        Naming the file, row, column and remedy.

    Examples
    --------
    >>> from hemaclone.io import Upload, common
    >>> upload = Upload("cohort.csv", b"Our cohort\\n\\nID;VAF (%)\\n007;12,5\\n008;3")
    >>> read_table(upload, [common.VAF])
         vaf   ID
    0  0.125  007
    1  0.030  008
    """
    table = Table(source, fields, columns=columns, units=units, sheet=sheet)
    return table.finish(table.take_all(fields), keep_others=keep_others)
