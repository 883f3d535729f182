"""Turn a reader's queries into an extract's views, and account for each row that is left out."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from hemaclone.ehr.codes import name_codes
from hemaclone.ehr.extract import TABLES, Extract, lookup, store
from hemaclone.ehr.readers.lab_names import LabNames
from hemaclone.io import InputError, Question, SetAsideWarning
from hemaclone.text import counted, listed, quoted
from hemaclone.vocabulary import BLANK

_LABELS = {
    "labs": {"test": pa.string(), "per": pa.float64()},
    "diagnoses": {"system": pa.string(), "code": pa.string()},
    "drugs": {"drug": pa.string()},
    "procedures": {"system": pa.string(), "code": pa.string()},
    "admissions": {},
}
_UNDATED = {"with no date": "date IS NULL OR NOT isfinite(date)"}
_FAULTS = {
    "labs": _UNDATED | {"whose result is not a number": "value IS NULL OR NOT isfinite(value)"},
    "admissions": _UNDATED | {"with a discharge before the admission": "discharged < date"},
}
_UNUSABLE_PEOPLE = {
    "with no id": "person IS NULL OR person = ''",
    "of unknown sex": "sex IS NULL",
    "with no date of birth": "birth IS NULL",
    "with no records and no dates of enrolment": "first_seen IS NULL",
    "whose enrolment or life ends before the enrolment starts": "last_seen < first_seen",
}


@dataclass(frozen=True)
class Records:
    """The rows for one view, before they are named and checked.

    Attributes
    ----------
    query
        Gives ``person``, ``date`` and the keys. Also ``value`` and the ``result`` as it was written
        for labs, and ``discharged`` for admissions.
    keys
        The columns that say what a row records.
    describe
        Takes the distinct keys as text, the commonest first. Returns what each is called: its test,
        unit and any codes; its system and code; or its drug. By default, the keys say that.
    """

    query: str
    keys: Sequence[str] = ()
    describe: Callable[[list[tuple[str, ...]]], Sequence[tuple[Any, ...]]] = list


@dataclass
class _Account:
    """What there is to tell of a reading, and the names that it has given to tests."""

    names: LabNames
    notes: list[str]
    losses: list[str]

    def named(self, table: str, found: Sequence[tuple[Any, ...]]) -> Sequence[Any]:
        """The values of `_LABELS` for each thing described, or None if it has no name."""
        if table == "labs":
            return [self.names(*each) if each[0] else None for each in found]
        if table == "drugs":
            return [(" ".join(drug.lower().split()),) if drug else None for (drug,) in found]
        return found if table == "admissions" else name_codes(table, found, self.notes)

    def set_aside(self, table: str, counts: Mapping[str, int]) -> None:
        if reasons := [f"{counted(count, 'row')} {why}" for why, count in counts.items() if count]:
            self.losses.append(f"{table}: set aside {listed(reasons)}.")


def assemble(
    extract: Extract,
    people: str,
    records: Mapping[str, Records],
    units: Mapping[str, str] | None,
    notes: Sequence[str],
    losses: Sequence[str] = (),
) -> Extract:
    """Fill in the views, and warn of what they leave out.

    `people` is a query for the columns of its view, any of which may be null, and ``death``.
    """
    names = LabNames({test: unit for test, unit in (units or {}).items() if test != "date"})
    account = _Account(names, list(notes), list(losses))
    _define_people(extract, people, records, account)
    for table, rows in records.items():
        _define_records(extract, table, rows, people, account)
    if names.unused:
        raise InputError(
            f"A unit was given for {quoted(names.unused[0])}, which is no test in {extract.name}. "
            "Units are for tests, 'date' and, in plain tables, 'sex'.",
            question=Question("units"),
        )
    if bare := sorted(names.without_unit):
        account.losses.append(
            f"labs: results with no unit were kept apart for {listed([*map(quoted, bare)], most=4)}"
            f". To use them, {Question('units', bare[0])}."
        )
    if losses := tuple(account.losses):
        warnings.warn(f"{extract.name}: {' '.join(losses)}", SetAsideWarning, stacklevel=4)
    return replace(extract, notes=(*account.notes, *losses), losses=losses)


def _first_fault(faults: Mapping[str, str]) -> str:
    """SQL for the position of the first of these conditions that a row meets, or null."""
    cases = (f"WHEN {condition} THEN {at}" for at, condition in enumerate(faults.values()))
    return f"CASE {' '.join(cases)} END"


def _define_people(
    extract: Extract, given: str, records: Mapping[str, Records], account: _Account
) -> None:
    # A year such as 9999 says that the enrolment has not ended.
    query = f"""
        SELECT person, birth, sex, first_seen,
            least(if(last_seen < '2900-01-01', last_seen, NULL), death) AS last_seen
        FROM ({given})"""
    open_ended = f"SELECT count(*) FROM ({query}) WHERE first_seen IS NULL OR last_seen IS NULL"
    if count := extract.query(open_ended).fetchall()[0][0]:
        dates = " UNION ALL ".join(
            f"SELECT person, date, {'discharged' if table == 'admissions' else 'date'} AS ended "
            f"FROM ({rows.query}) WHERE isfinite(date)"
            for table, rows in records.items()
        )
        query = store(
            extract,
            f"""SELECT person, birth, sex,
                coalesce(first_seen, least(earliest, last_seen)) AS first_seen,
                coalesce(last_seen, greatest(latest, first_seen)) AS last_seen
            FROM ({query}) LEFT JOIN (
                SELECT person, min(date) AS earliest, max(greatest(date, ended)) AS latest
                FROM ({dates}) GROUP BY person
            ) USING (person) ORDER BY person""",
        )
        account.notes.append(
            f"people: in {counted(count, 'row')}, records give the first or last date seen."
        )
    fault = _first_fault(_UNUSABLE_PEOPLE)
    counts = dict(extract.query(f"SELECT {fault}, count(*) FROM ({query}) GROUP BY 1").fetchall())
    account.set_aside("people", {why: counts.get(at, 0) for at, why in enumerate(_UNUSABLE_PEOPLE)})
    if None not in counts:
        remedy = "Each needs an id, a sex, a date or year of birth, and a record."
        raise InputError(
            " ".join([f"{extract.name} has no usable people.", *account.losses, remedy])
        )
    where = f"WHERE {fault} IS NULL" if len(counts) > 1 else ""
    extract.query(f"CREATE OR REPLACE VIEW people AS FROM ({query}) {where}")


def _define_records(
    extract: Extract, table: str, rows: Records, everyone: str, account: _Account
) -> None:
    """Survey the rows in one scan, and give the view only the joins and filters that they need."""
    known = "person IN (SELECT person FROM people)"
    own_faults = _FAULTS.get(table, _UNDATED)
    faults = {"of people who are unknown or set aside": f"{known} IS NOT TRUE", **own_faults}
    unended = "count(*) - count(discharged)" if table == "admissions" else "0"
    survey = extract.connection.sql(
        f"SELECT {_first_fault(faults)} AS fault, count(*) AS n, {unended} AS unended, "
        f"{', '.join(rows.keys)} FROM ({rows.query}) "
        f"GROUP BY ALL ORDER BY n DESC, {', '.join([*rows.keys, 'fault'])}"
    ).to_arrow_table()
    keys = survey.select(rows.keys)
    texts = [tuple(map(_as_text, row.values())) for row in keys.to_pylist()] or [()] * len(survey)
    distinct = list(dict.fromkeys(texts))
    meanings = dict(zip(distinct, account.named(table, rows.describe(distinct)), strict=True))

    reasons, lost, usable = list(faults), Counter[str](), []
    for at, (fault, count) in enumerate(
        zip(survey["fault"].to_pylist(), survey["n"].to_pylist(), strict=True)
    ):
        if fault is not None or meanings[texts[at]] is None:
            lost["with no name or code" if fault is None else reasons[fault]] += count
        else:
            usable.append(at)
    if reasons[0] in lost and not usable:
        _refuse_strangers(extract, table, rows, everyone)
    filters = [known] if reasons[0] in lost else []
    filters += [f"({fault}) IS NOT TRUE" for why, fault in own_faults.items() if why in lost]
    if table == "labs" and reasons[-1] in lost:
        lost[reasons[-1] + _examples(extract, rows, faults[reasons[-1]])] = lost.pop(reasons[-1])
    account.set_aside(table, dict(sorted(lost.items())))
    if count := sum(survey["unended"][at].as_py() for at in usable):
        account.notes.append(
            f"{table}: in {counted(count, 'row')} with no discharge, the stay is one day."
        )

    labels = {
        name: pa.array([meanings[texts[at]][position] for at in usable], kind)
        for position, (name, kind) in enumerate(_LABELS[table].items())
    }
    keys = keys.take(pa.array(usable, pa.int64())) if rows.keys else keys
    columns = {"person": "person", "date": "date", "value": "value", "admitted": "date"}
    columns |= {"discharged": "coalesce(discharged, date)"}
    converted = table == "labs" and set(labels["per"].to_pylist()) - {1}
    if table == "labs" and not converted:
        del labels["per"]
    unchanged = all(
        name in rows.keys and keys[name].to_pylist() == values.to_pylist()
        for name, values in labels.items()
    )
    if unchanged and "with no name or code" not in lost:
        join, columns = "", columns | {name: f"r.{name}::VARCHAR" for name in labels}
    else:
        join = _join(extract, keys, labels)
        columns |= {name: f"label_{name}" for name in labels}
    if converted:
        columns["value"] = "value / label_per"
        pairs = zip(labels["test"].to_pylist(), labels["per"].to_pylist(), strict=True)
        tests = sorted({test for test, per in pairs if per != 1})
        account.notes.append(f"labs: results in other units were converted to {listed(tests)}.")
    wanted = [column.split()[0] for column in TABLES[table].split(",")]
    extract.query(
        f"CREATE OR REPLACE VIEW {table} AS "
        f"SELECT {', '.join(f'{columns[name]} AS {name}' for name in wanted)} "
        f"FROM ({rows.query}) r {join} WHERE {' AND '.join(filters) or 'true'}"
    )


def _as_text(cell: object) -> str:
    text = str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
    return "" if cell is None or text in BLANK else text


def _join(extract: Extract, keys: pa.Table, labels: Mapping[str, pa.Array]) -> str:
    needed = [name for name in keys.column_names if keys[name].null_count < len(keys)]
    columns = {f"key_{name}": keys[name] for name in keys.column_names}
    table = lookup(extract, pa.table(columns | {f"label_{n}": v for n, v in labels.items()}))
    conditions = [
        f"r.{name} IS NOT DISTINCT FROM key_{name}" if name in needed else f"r.{name} IS NULL"
        for name in keys.column_names
    ]
    return f"JOIN {table} ON {' AND '.join(conditions)}"


def _examples(extract: Extract, rows: Records, fault: str) -> str:
    results = extract.query(
        f"SELECT result FROM ({rows.query}) WHERE ({fault}) AND result <> '' "
        "GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 3"
    ).fetchall()
    return f" (such as {listed([quoted(text) for (text,) in results], word='or')})" * bool(results)


def _refuse_strangers(extract: Extract, table: str, rows: Records, everyone: str) -> None:
    """Raise if no id in a table is in the table of people, as when one lost its leading zeros."""
    theirs, ours, shared = extract.query(
        f"SELECT min(person), (SELECT min(person) FROM people), "
        f"bool_or(person IN (SELECT person FROM ({everyone}))) FROM ({rows.query})"
    ).fetchall()[0]
    if not shared:
        raise InputError(
            f"{extract.name}: no one in {table} is among the people. Its ids look like "
            f"{quoted(theirs)}, and theirs like {quoted(ours)}. Write them alike in both tables."
        )
