"""One of the user's tables as Parquet, with SQL that types its columns as `hemaclone.io` would.

Parquet stays where it is, and anything else is copied to the scratch folder a block at a time.
Dates, sexes and odd numbers are interpreted once for each distinct spelling, and joined back.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from hemaclone.ehr.extract import Extract, identifier, lookup, scan, scratch_file, store
from hemaclone.ehr.readers.folders import gunzipped
from hemaclone.io import Field, InputError, Question, Table, Upload, common
from hemaclone.io.cells import (
    TOP_ROWS,
    Column,
    Habits,
    Layout,
    as_text,
    find_in_file,
    find_table,
    load,
    numbers,
    read_dates,
)
from hemaclone.text import key, listed, quoted
from hemaclone.vocabulary import BLANK

BLOCK_BYTES = 1 << 25
"""How much of a text file is in memory at once."""

BOUND = "<>≤≥"
"""What a result starts with if it is beyond a limit."""

type Columns = Mapping[str, Any]

_ROW = "hemaclone_row"
_BLANK = pa.array(sorted(BLANK))
_NEVER = r"^(9999\D.*|.*\D9999|99991231)$"
_NEITHER_SEX = r"(?i)u|un|unk|o|other|x|d|diverse?|i|indeterminate|intersex|non.?binary|not .*"


class Header(Field):
    """A field that is only looked for: reading it gives its column's position."""

    def read(self, column: Column) -> int:
        return column.position


class Answers:
    """A reader's ``columns`` and ``units``, and the questions that its tables leave open.

    A name such as ``labs.date`` is for one table, and ``date`` for every table that has it.
    """

    def __init__(self, columns: Columns | None, units: Mapping[str, str] | None) -> None:
        self.columns: dict[str, str | None] = {}
        for name, given in (columns or {}).items():
            is_table = isinstance(given, Mapping)
            self.columns |= (
                {f"{name}.{n}": h for n, h in given.items()} if is_table else {name: given}
            )
        self.units = dict(units or {})
        self.tables: dict[str, Stored] = {}
        self.questions: list[Question] = []

    @property
    def test_units(self) -> dict[str, str]:
        """The `units` that are no order of dates or coding of sex."""
        tables = ["", *(f"{table}." for table in self.tables)]
        others = {table + name for table in tables for name in ("date", "sex")}
        return {name: unit for name, unit in self.units.items() if name not in others}

    def place(self, table: str, field: str | None = None) -> dict[str, Any]:
        """An error's ``source`` in one of the six tables, and its ``question`` about a field."""
        if (stored := self.tables.get(table)) is None:  # as in MEDS, where all are in one
            return {"source": table}
        return {"source": stored.name} | ({"question": stored.which_column(field)} if field else {})

    def refuse_unused(self) -> None:
        """Raise for a column that was given and that no table took."""
        used = {name for table in self.tables.values() for name in table.answered}
        if unused := [name for name in self.columns if name not in used]:
            raise InputError(
                f"{quoted(self.columns[unused[0]])} was given as {quoted(unused[0])}, which fits "
                "no table. Our name for a column comes first, and then the file's.",
                question=Question("columns"),
            )


@dataclass(frozen=True)
class _Part:
    name: str  # as the user knows it
    path: Path
    header: Sequence[str] | None = None  # of a copy, whose last column numbers the original's rows


@dataclass
class _Spellings(Column):
    """A column's distinct texts, whose faults are traced to their rows only if there are any."""

    _: KW_ONLY
    complain: Callable[[np.ndarray, InputError], None]

    def refuse(
        self, where: np.ndarray, problem: str, remedy: str = "", question: Question | None = None
    ) -> None:
        if where.any():
            self.complain(where, InputError(problem, remedy=remedy, question=question))


class Stored:
    """A table, and the columns in it that answer to a reader's fields.

    `text`, `date`, `number` and `sex` return SQL expressions for `select`. Each takes a field's
    name, and gives null if the table has no such column.
    """

    def __init__(
        self,
        extract: Extract,
        name: str,
        source: Sequence[Path] | pd.DataFrame,
        fields: Sequence[Header],
        answers: Answers,
    ) -> None:
        self.extract, self._table, self._answers = extract, name, answers
        answers.tables[name] = self
        self.notes: list[str] = []
        self._joins: list[str] = []
        given, names = answers.columns, [field.name for field in fields]
        shared = {n: given[n] for n in names if n in given}
        own = {n: given[f"{name}.{n}"] for n in names if f"{name}.{n}" in given}
        known = {key(str(header)) for header in (*shared.values(), *own.values())}
        known.update(*(keys for field in fields for keys in field.keys))
        self._parts = list(self._as_parquet(name, source, lambda cell: key(cell) in known))
        self.name = self._parts[0].name if len({p.name for p in self._parts}) == 1 else name
        schemas = [_schema(part) for part in self._parts]
        self._scan = scan([p.path for p in self._parts], by_name=len(set(schemas)) > 1)
        top = extract.connection.sql(f"FROM {self._scan} LIMIT {TOP_ROWS}")
        self._header = header = list(self._parts[0].header or schemas[0].names)
        cells = top.select("COLUMNS(*)::VARCHAR").to_arrow_table().columns[: len(header)]
        for at, label in enumerate(top.columns[: len(header)]):
            # A column that is empty at the top yields to another only if it is empty throughout.
            if key(header[at]) in known and cells[at].null_count == TOP_ROWS:
                later = self._distinct(f"t.{identifier(label)}::VARCHAR", most=1)
                cells[at] = pa.chunked_array([*later.chunks, *cells[at][len(later) :].chunks])
        cells = [column.fill_null("") for column in cells]
        layout = Layout(self.name, header, cells, pd.RangeIndex(len(cells[0])))
        texts = [c for c, kind in zip(cells, top.types, strict=False) if kind.id == "varchar"]
        self._habits = Habits(replace(layout, cells=texts))
        chosen = {n: h for n, h in shared.items() if h is None or key(h) in map(key, header)}
        self.answered = {*chosen, *(f"{name}.{n}" for n in own)}
        try:
            found = Table(
                pd.DataFrame(),
                fields,
                columns=chosen | own,
                may_be_empty=True,
                reshape=lambda _: layout,
            ).take_all(fields)
        except InputError as error:
            asked = error.question and replace(
                error.question, field=f"{name}.{error.question.field}"
            )
            raise error.at(question=asked) from None
        self.headers = {field: header[at] for field, at in found.items()}
        self._columns = {field: top.columns[at] for field, at in found.items()}
        self._types = {field: top.types[at].id for field, at in found.items()}
        for part, schema in zip(self._parts[1:], schemas[1:], strict=True):
            present = {name.lower() for name in schema.names}
            if absent := [
                self.headers[f]
                for f, at in found.items()
                if schemas[0].names[at].lower() not in present
            ]:
                raise InputError(
                    f"{part.name} has no column {listed([*map(quoted, absent)], word='or')}, "
                    f"unlike {self._parts[0].name}. Give all parts of a table the same header."
                )

    def __contains__(self, field: str) -> bool:
        return field in self._columns

    def which_column(self, field: str) -> Question:
        """The question that chooses a field's column."""
        return Question("columns", f"{self._table}.{field}", tuple(self._header))

    def is_text(self, field: str) -> bool:
        return self._types.get(field) in ("varchar", "enum")

    def is_fractional(self, field: str) -> bool:
        return self._types.get(field) in ("float", "double", "decimal")

    def raw(self, field: str) -> str:
        """The column in its own type."""
        return f"t.{identifier(self._columns[field])}" if field in self else "NULL::VARCHAR"

    def text(self, field: str) -> str:
        column = self.raw(field)
        if self.is_fractional(field):  # as pandas makes of whole numbers with a gap
            return f"nullif(regexp_replace({column}::VARCHAR, '\\.0+$', ''), 'nan')"
        return f"{column}::VARCHAR"

    def date(self, field: str, *, may_be_year: bool = False) -> str:
        """Dates. With `may_be_year`, a year alone is its 1 July, and a month its 15th."""
        column, kind = self.raw(field), self._types.get(field, "date")
        if kind == "timestamp with time zone":  # in UTC, wherever it is read
            return f"make_timestamp(epoch_us({column}))::DATE"
        if kind.startswith(("date", "timestamp")):
            return f"{column}::DATE"
        text = self.text(field)
        day = (
            f"CASE WHEN strlen({text}) <= 10 THEN {text} "
            f"WHEN {text} LIKE '____-__-___%:%' THEN left({text}, 10) "
            f"ELSE regexp_replace({text}, '[T ]\\d\\d?:\\d\\d.*', '') END"
        )
        spellings = self._distinct(day)
        meant = pc.replace_substring_regex(spellings, _NEVER, "")
        if may_be_year:
            meant = pc.replace_substring_regex(meant, r"^(\d{4})(\.0)?$", r"\1-07-01")
            meant = pc.replace_substring_regex(meant, r"^(\d{4}-\d\d)$", r"\1-15")
        dates = read_dates(cells := self._column(field, "date", day, spellings, meant))
        self._answers.questions += cells.questions
        return self._join(day, spellings, pa.array(dates.astype("datetime64[D]"), pa.date32()))

    def number(self, field: str) -> str:
        """Numbers, the limit of a result such as <5, and null for any other result."""
        if not self.is_text(field):
            return f"{self.raw(field)}::DOUBLE"
        written = self.text(field)
        text = f"ltrim({written}, '{BOUND}= ')"
        marked = [self._distinct(text, f"contains({written}, '{mark}')", 10_000) for mark in ".,"]
        mark = numbers.decimal_mark(
            pa.chunked_array([c for m in marked for c in m.chunks], pa.string())
        )
        mark = mark or self._habits.decimal_mark
        # Swapping the marks makes 1.234 fail here, and so go to the careful reading below.
        plain = f"translate({written}, ',.', '.,')" if mark == "," else written
        plain = f"try_cast({plain} AS DOUBLE)"
        spellings = self._distinct(written, f"{plain} IS NULL")
        limits = pc.utf8_ltrim(spellings, f"{BOUND}= ")
        proof = pa.array([f"0{mark}5" if mark else "0"])
        values, unclear = numbers.parse(
            pa.chunked_array([*limits.chunks, proof]), mark, whole=False
        )
        self._column(field, field, written, spellings).refuse(
            unclear[:-1],
            "may have a decimal comma or a thousands separator. "
            "Write it with a decimal point, or with no separator.",
        )
        odd = self._join(written, spellings, pa.array(values[:-1], from_pandas=True))
        return f"coalesce({plain}, {odd})"

    def sex(self, field: str) -> str:
        """Male, female or null. Spellings that are not known are refused unless they are rare."""
        text = self.text(field)
        counts = self._query(f"{text}, count(*)", f"{text} IS NOT NULL GROUP BY 1")
        spellings, people = counts[0].cast(pa.string()), counts[1].to_numpy()
        meant = pc.replace_substring_regex(spellings, f"^(?:{_NEITHER_SEX})$", "")
        column = self._column(field, "sex", text, spellings, meant)
        complain = column.complain

        def complain_unless_rare(where: np.ndarray, error: InputError) -> None:
            if people[where].sum() > people.sum() / 10:
                complain(where, error)
            self._answers.questions += filter(None, [error.question])

        column.complain = complain_unless_rare
        options = {**common.SEX.options, "unknown": ()}
        read = replace(common.SEX, name=column.name, options=options).read(column)
        sexes = pa.array(read, pa.string(), mask=read == "unknown", from_pandas=True)
        is_plain = sexes.to_pylist() == spellings.to_pylist()
        return text if is_plain else self._join(text, spellings, sexes)

    def select(self, where: str = "true", **columns: str) -> str:
        """A query for these expressions. Text that had to be interpreted is so only once."""
        named = ", ".join(f"{value} AS {name}" for name, value in columns.items())
        query = f"SELECT {named} FROM {self._scan} t {' '.join(self._joins)} WHERE {where}"
        return store(self.extract, query) if self._joins else query

    def refuse_repeats(self, field: str) -> None:
        """Raise if two rows name the same person."""
        text = self.text(field)
        repeats = f"{text} <> '' GROUP BY 1 HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
        if repeated := self._query(text, repeats)[0].to_pylist():
            problem = "is in an earlier row too. Keep one row for each person."
            self._refuse(field, text, pa.array(repeated), InputError(problem), skip=1)

    def _query(self, columns: str, where: str) -> pa.Table:
        query = f"SELECT {columns} FROM {self._scan} t WHERE {where}"
        return self.extract.connection.sql(query).to_arrow_table()

    def _distinct(self, text: str, where: str = "true", most: int | None = None) -> pa.ChunkedArray:
        where = f"{text} IS NOT NULL AND {where} LIMIT {most or 'NULL'}"
        found = self._query(text if most else f"DISTINCT {text}", where)
        return found[0].cast(pa.string())

    def _column(
        self, field: str, name: str, text: str, spellings: pa.ChunkedArray, meant: Any = None
    ) -> _Spellings:
        cells = pc.utf8_trim_whitespace(spellings if meant is None else meant)
        header = self.headers.get(field, name)
        layout = Layout(self.name, [header], [cells], pd.RangeIndex(len(cells)))

        def complain(where: np.ndarray, error: InputError) -> None:
            self._refuse(field, text, spellings.filter(where), error)

        units, own = self._answers.units, f"{self._table}.{name}"
        unit = units.get(own, units.get(name))
        return _Spellings(layout, self._habits, 0, own, unit, complain=complain)

    def _join(self, text: str, spellings: pa.ChunkedArray, meanings: pa.Array) -> str:
        table = lookup(self.extract, pa.table({"spelling": spellings, "meaning": meanings}))
        self._joins.append(f"LEFT JOIN {table} ON {text} = {table}.spelling")
        return f"{table}.meaning"

    def _refuse(
        self, field: str, text: str, faulty: pa.Array, error: InputError, skip: int = 0
    ) -> None:
        """Raise for the first row, after `skip` others, whose text is one of these."""
        where, given = f"{text} IN (FROM faulty)", pa.table({"text": faulty})
        count = f"SELECT count(*) FROM {self._scan} t WHERE {where}"
        others = self.extract.query(count, faulty=given).fetchall()[0][0] - skip - 1
        for part in self._parts:
            rows = self.extract.query(
                f"SELECT {_ROW if part.header else 'file_row_number + 1'}, {self.text(field)} "
                f"FROM {scan([part.path])} t WHERE {where} ORDER BY 1 LIMIT {skip + 1}",
                faulty=given,
            ).fetchall()
            if (skip := skip - len(rows)) < 0:
                break
        row, cell = rows[-1] if rows else ("unknown", faulty[0])
        place = {"source": part.name, "row": row, "column": self.headers[field], "field": field}
        raise error.at(problem=f"{quoted(cell)} {error.problem}", other_rows=others, **place)

    def _as_parquet(
        self, table: str, source: Sequence[Path] | pd.DataFrame, is_name: Callable[[str], bool]
    ) -> Iterator[_Part]:
        if isinstance(source, pd.DataFrame):
            layout = find_table(source, None, is_name)
            yield self._copy(replace(layout, name=table, rows=pd.RangeIndex(1, len(source) + 1)))
            return
        for path in source:
            name = path.name if len(source) == 1 else f"{path.parent.name}/{path.name}"
            try:
                with path.open("rb") as file:
                    if file.peek(4)[:4] == b"PAR1":
                        yield _Part(name, path)
                    else:
                        yield from map(self._copy, _blocks(name, path, gunzipped(file), is_name))
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"{name} cannot be read ({error}). Copy it again.") from error

    def _copy(self, layout: Layout) -> _Part:
        if not layout.header:
            raise InputError(f"{layout.name} has no columns. Give it a header and rows.")
        said = [*layout.notes, *layout.warnings]
        said += [f"Row {row} was skipped as a summary." for row in layout.summary_rows]
        self.notes += [f"{layout.name}: {sentence}" for sentence in said]
        columns: dict[str, Any] = {}
        for at, header in enumerate(layout.header):
            name = key(header) or "unnamed"
            columns[f"{name} {at}" if name in columns else name] = _typed(layout.column(at))
        path = scratch_file(self.extract)
        parquet.write_table(pa.table({**columns, _ROW: layout.rows.to_numpy()}), path, 122_880)
        return _Part(layout.name, path, layout.header)


def _schema(part: _Part) -> pa.Schema:
    try:
        return parquet.read_schema(part.path).remove_metadata()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{part.name} is damaged or cut short. Copy it again.") from error


def _typed(cells: pa.ChunkedArray | pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(cells, pd.Series) and cells.dtype.kind in "iufM":
        return pa.array(cells.dt.tz_localize(None) if cells.dtype.kind == "M" else cells)
    return numbers.without(as_text(cells), _BLANK)


def _blocks(name: str, path: Path, stream: Any, is_name: Callable[[str], bool]) -> Iterator[Layout]:
    """A text file in blocks of whole rows, each of which is read under the file's own header."""
    block = _whole_rows(stream)
    if b"\0" in block:  # a workbook or UTF-16, which cannot be cut at line ends
        yield find_in_file(Upload(name, load(path).content), None, is_name)
        return
    yield (first := find_in_file(Upload(name, block), None, is_name))
    above = int(first.rows[0]) - 1 if len(first.rows) else block.count(b"\n")
    head = b"".join(line + b"\n" for line in block.split(b"\n", above)[:above])
    passed = block.count(b"\n") - above
    while block := _whole_rows(stream):
        layout = find_in_file(Upload(name, head + block), None, is_name, skipped=passed)
        yield replace(layout, notes=[note for note in layout.notes if note not in first.notes])
        passed += block.count(b"\n")


def _whole_rows(stream: Any) -> bytes:
    lines = [stream.read(BLOCK_BYTES), stream.readline()]
    quotes = sum(line.count(b'"') for line in lines)
    while quotes % 2 and len(lines) < 1000:  # a cell of several lines, unless the mark is a stray
        lines.append(stream.readline())
        quotes += lines[-1].count(b'"')
    return b"".join(lines)
