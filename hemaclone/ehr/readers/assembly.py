"""Turn a reader's queries into an extract's views, and account for each row that is left out."""

import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from hemaclone.ehr.codes import name_codes
from hemaclone.ehr.extract import BLOOD_COUNTS, BODY, TABLES, Extract, literal, lookup, store
from hemaclone.ehr.readers.lab_names import LabNames
from hemaclone.ehr.readers.stored import BOUND, Answers
from hemaclone.io import InputError, Question, SetAsideWarning
from hemaclone.text import counted, listed, quoted
from hemaclone.vocabulary import BLANK, MISSING, UNDETECTED

_LABELS = {
    "labs": {"test": pa.string(), "per": pa.float64()},
    "diagnoses": {"system": pa.string(), "code": pa.string()},
    "drugs": {"drug": pa.string()},
    "procedures": {"system": pa.string(), "code": pa.string()},
    "admissions": {},
}
_UNDATED = {"with no date": "date IS NULL OR NOT isfinite(date)"}
_NEVER_ZERO = {*BLOOD_COUNTS.values(), *BODY.values()}
_STRANGER = "of people who are unknown or set aside"
_NO_LIMIT = "below a limit that is not stated"
_NOT_A_NUMBER = "whose result is not a number"


def _written_as(words: frozenset[str]) -> str:
    pattern = "|".join(sorted({re.escape(word.lower()) for word in words}))
    spelt = literal(f"(?i) *({pattern}) *")
    # A long IN would become a join, which also works through the rows that have a value.
    return f"if(value IS NULL, regexp_full_match(coalesce(result, ''), {spelt}), false)"


_FAULTS = {
    "labs": _UNDATED
    | {
        "with no result": _written_as(MISSING),
        _NO_LIMIT: _written_as(UNDETECTED),
        _NOT_A_NUMBER: "value IS NULL OR NOT isfinite(value)",
    },
    "admissions": _UNDATED | {"with a discharge before the admission": "discharged < date"},
}
# For each table, the rows that are kept on an assumption, and how to say it.
_ASSUMED = {
    "labs": (f"regexp_matches(result, '^[{BOUND}]')", "such as '<5', the limit is the value"),
    "admissions": ("discharged IS NULL", "with no discharge, the stay is one day"),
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

    answers: Answers
    names: LabNames
    notes: list[str]
    losses: list[str]

    def named(
        self, table: str, found: Sequence[tuple[Any, ...]], spans: Sequence[Any]
    ) -> Sequence[Any]:
        """The values of `_LABELS` for each thing described, or None if it has no name."""
        if table == "labs":
            pairs = zip(found, spans, strict=True)
            try:
                return [self.names(*each, span=span) if each[0] else None for each, span in pairs]
            except InputError as error:
                raise error.at(**self.answers.place(table)) from None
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
    answers: Answers,
    notes: Sequence[str],
    losses: Sequence[str] = (),
) -> Extract:
    """Fill in the views, and warn of what they leave out.

    `people` is a query for the columns of its view, any of which may be null, and ``death``.
    """
    answers.refuse_unused()
    names = LabNames(answers.test_units)
    account = _Account(answers, names, list(notes), list(losses))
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
        answers.questions += [names.without_unit[name] for name in bare]
        account.losses.append(
            f"labs: results with no unit were kept apart for {listed([*map(quoted, bare)], most=4)}"
            f". To use them, {names.without_unit[bare[0]]}."
        )
        if (labs := answers.tables.get("labs")) and "unit" not in labs:
            answers.questions.append(labs.which_column("unit"))
    if losses := tuple(account.losses):
        warnings.warn(f"{extract.name}: {' '.join(losses)}", SetAsideWarning, stacklevel=4)
    questions = tuple(dict.fromkeys(answers.questions))
    return replace(extract, notes=(*account.notes, *losses), losses=losses, questions=questions)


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
        losses = list(account.losses)
        extract.query(f"CREATE OR REPLACE VIEW people AS FROM ({query})")
        for table, rows in records.items():  # the cause may be their ids or dates
            _define_records(extract, table, rows, given, account)
        remedy = "Each needs an id, a sex, a date or year of birth, and a record."
        raise InputError(" ".join([f"{extract.name} has no usable people.", *losses, remedy]))
    where = f"WHERE {fault} IS NULL" if len(counts) > 1 else ""
    extract.query(f"CREATE OR REPLACE VIEW people AS FROM ({query}) {where}")


def _define_records(
    extract: Extract, table: str, rows: Records, everyone: str, account: _Account
) -> None:
    """Survey the rows in one scan, and give the view only the joins and filters that they need."""
    known = "person IN (SELECT person FROM people)"
    own_faults = _FAULTS.get(table, _UNDATED)
    faults = {_STRANGER: f"{known} IS NOT TRUE", **own_faults}
    is_assumed, assumption = _ASSUMED.get(table, ("false", ""))
    span = "[min(value), max(value)]" if table == "labs" else "NULL"
    survey = extract.connection.sql(
        f"SELECT {_first_fault(faults)} AS fault, count(*) AS n, {span} AS span, "
        f"count(if({is_assumed}, 1, NULL)) AS assumed, {', '.join(rows.keys)} FROM ({rows.query}) "
        f"GROUP BY ALL ORDER BY n DESC, {', '.join([*rows.keys, 'fault'])}"
    ).to_arrow_table()
    keys = survey.select(rows.keys)
    texts = [tuple(map(_as_text, row.values())) for row in keys.to_pylist()] or [()] * len(survey)
    whys = [None if at is None else list(faults)[at] for at in survey["fault"].to_pylist()]
    spans = {
        t: s for t, s, why in zip(texts, survey["span"].to_pylist(), whys, strict=True) if not why
    }
    distinct = list(dict.fromkeys(texts))
    named = account.named(table, rows.describe(distinct), [*map(spans.get, distinct)])
    meanings = dict(zip(distinct, named, strict=True))

    usable = [at for at, why in enumerate(whys) if not why and meanings[texts[at]] is not None]
    # "Not detected" is zero in a test that gives numbers. For a blood count it may mean not done.
    names = [(meanings[text] or [None])[0] for text in texts]
    measured = {names[at] for at in usable} - _NEVER_ZERO
    zeros = [at for at, why in enumerate(whys) if why == _NO_LIMIT and names[at] in measured]
    counts, lost = survey["n"].to_pylist(), Counter[str]()
    for at in set(range(len(survey))).difference(usable, zeros):
        lost[whys[at] or "with no name or code"] += counts[at]
    if _STRANGER in lost and not usable:
        _refuse_strangers(extract, table, rows, everyone, account)
    filters = [known] if _STRANGER in lost else []
    filters += [f"({fault}) IS NOT TRUE" for why, fault in own_faults.items() if why in whys]
    if _NOT_A_NUMBER in lost:
        lost[_NOT_A_NUMBER + _examples(extract, rows)] = lost.pop(_NOT_A_NUMBER)
    account.set_aside(table, dict(sorted(lost.items())))
    if lost.keys() - {_STRANGER} and not usable:
        _refuse_hollow(table, whys, account)
    if table == "labs" and not (whys or extract.simulated):
        raise InputError(f"{extract.name} has no laboratory results. Add the blood counts.")
    if count := sum(survey["assumed"][at].as_py() for at in usable):
        account.notes.append(f"{table}: in {counted(count, 'row')} {assumption}.")
    undetected = ""
    if zeros:
        join = _join(extract, keys.take(zeros), {"test": pa.array([names[at] for at in zeros])})
        undetected = " UNION ALL " + store(
            extract,
            f"SELECT person, date, label_test AS test, 0::DOUBLE AS value FROM ({rows.query}) r "
            f"{join} WHERE value IS NULL AND {_first_fault(faults)} = {[*faults].index(_NO_LIMIT)}",
        )
        count = sum(counts[at] for at in zeros)
        account.notes.append(f"labs: in {counted(count, 'row')} such as 'ND', the value is zero.")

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
        f"FROM ({rows.query}) r {join} WHERE {' AND '.join(filters) or 'true'}{undetected}"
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


def _examples(extract: Extract, rows: Records) -> str:
    results = extract.query(
        f"SELECT trim(result) FROM ({rows.query}) WHERE value IS NULL AND result <> '' "
        "GROUP BY result ORDER BY count(*) DESC, 1 LIMIT 100"
    ).fetchall()
    odd = [quoted(text) for (text,) in results if text not in MISSING and text not in UNDETECTED]
    return f" (such as {listed(odd[:3], word='or')})" if odd else ""


def _refuse_hollow(table: str, whys: Sequence[str | None], account: _Account) -> None:
    """Raise for a table that has rows but gives none, and ask for the column that failed most."""
    why = next((why for why in whys if why != _STRANGER), None)
    name = {"labs": "test", "drugs": "drug"}.get(table, "code")
    field = name if why is None else "date" if why in _UNDATED else "value"
    if table == "admissions":
        field = "admitted" if why in _UNDATED else "discharged"
    raise InputError(
        f"no row can be used ({account.losses[-1].removesuffix('.')}).",
        remedy="Correct the table",
        **account.answers.place(table, field),
    )


def _refuse_strangers(
    extract: Extract, table: str, rows: Records, everyone: str, account: _Account
) -> None:
    """Raise if no id in a table is in the table of people, as when one lost its leading zeros."""
    theirs, ours, shared = extract.query(
        f"SELECT min(person), (SELECT min(person) FROM people), "
        f"bool_or(person IN (SELECT person FROM ({everyone}))) FROM ({rows.query})"
    ).fetchall()[0]
    if not shared:
        raise InputError(
            f"no one in it is among the people. Its ids look like {quoted(theirs or '')}, "
            f"and theirs like {quoted(ours)}.",
            remedy="Write them alike in both tables",
            **account.answers.place(table, "person"),
        )
