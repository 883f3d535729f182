"""Read plain tables of people, labs, diagnoses, drugs, procedures and admissions."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hemaclone.ehr.codes import known_system
from hemaclone.ehr.extract import Extract
from hemaclone.ehr.readers import folders
from hemaclone.ehr.readers.assembly import Records, assemble
from hemaclone.ehr.readers.stored import Answers, Columns, Header, Stored
from hemaclone.io import File, InputError, common
from hemaclone.text import key, listed, quoted

type Tables = Mapping[str, str | os.PathLike[str] | pd.DataFrame]

FILE_NAMES = {
    "people": ["person", "persons", "patient", "patients", "demographics"],
    "labs": ["lab", "lab results", "lab tests", "lab events", "laboratory", "measurements"],
    "diagnoses": ["diagnosis", "diagnoses icd", "conditions"],
    "drugs": ["drug", "medications", "medication", "prescriptions"],
    "procedures": ["procedure", "procedures icd"],
    "admissions": ["admission", "hospitalisations", "hospitalizations"],
}


def _header(name: str, aliases: str, fallbacks: str = "", *, required: bool = False) -> Header:
    ranked = [*filter(None, fallbacks.split(", "))]
    return Header(name, aliases.split(", "), fallbacks=ranked, required=required)


def _dated(events: str) -> str:
    forms = ("{} date", "date of {}", "{} datetime", "{} time", "{} dt")
    return ", ".join(form.format(event) for event in events.split(", ") for form in forms)


def _date(events: str, fallbacks: str) -> Header:
    others = f"{_dated(events)}, {fallbacks}, event date, start date, start, datetime, time"
    return _header("date", "date", others, required=True)


def _coded(event: str) -> list[Header]:
    icd = ", ".join(f"{s}, {s} code" for s in ("icd", "icd9", "icd10", "icd9cm", "icd10cm"))
    return [
        _header(
            "code",
            f"{event} code, {icd}",
            f"dx code, cpt, cpt code, snomed, {event}, dx",
            required=True,
        ),
        _header(
            "system", "version, icd version, code system, coding system, code type, vocabulary"
        ),
    ]


_PERSON = Header(
    "person",
    common.PERSON.aliases,
    fallbacks=["patid", "pat id", "member id", "mrn", "study id", "pid", "eid", "id"],
    required=True,
)
_FIELDS = {
    "people": [
        _header(
            "birth",
            ", ".join([common.BIRTH_DATE.name, *common.BIRTH_DATE.aliases]),
            "birth datetime, year of birth, birth year, yob",
            required=True,
        ),
        Header("sex", common.SEX.aliases, required=True),
        _header(
            "first_seen",
            "enrolled, registered, enrolment start, enrollment start, registration start",
            _dated(
                "enrolment, enrollment, enrolment start, enrollment start, "
                "registration, entry, start"
            ),
        ),
        _header(
            "last_seen",
            "left, deregistered, enrolment end, enrollment end, registration end, last follow up",
            _dated("enrolment end, enrollment end, deregistration, last follow up, exit, end"),
        ),
        _header("death", f"{_dated('death')}, dod"),
    ],
    "labs": [
        _date(
            "sample, collection, specimen, test, lab, measurement, result", "collected, charttime"
        ),
        _header(
            "test",
            "test name, lab, lab name, lab test, analyte",
            "component, measurement, loinc, loinc code, test code, itemid, code, name, label",
            required=True,
        ),
        _header(
            "value",
            "numeric value, valuenum, value as number",
            "result value, test result, lab value, result",
            required=True,
        ),
        _header("unit", "units, uom, valueuom, result unit, result units, unit of measure"),
        _header("operator", "comparator, result operator"),
        _header("specimen", "specimen type, sample type, fluid"),
    ],
    "diagnoses": [_date("diagnosis, dx, onset", "diagnosed"), *_coded("diagnosis")],
    "drugs": [
        _date(
            "prescription, dispensing, dispense, issue, order", "prescribed, dispensed, starttime"
        ),
        _header(
            "drug",
            "drug name, medication, medication name, medicine",
            "generic name, ingredient, name, description, atc, atc code, drug code, code",
            required=True,
        ),
    ],
    "procedures": [_date("procedure", "performed, chartdate"), *_coded("procedure")],
    "admissions": [
        _header(
            "admitted",
            f"{_dated('admission, admit')}, admission",
            "start date, start, date",
            required=True,
        ),
        _header(
            "discharged", f"{_dated('discharge')}, discharge, dischtime", "end date, end, stop"
        ),
    ],
}
_NOT_BLOOD = re.compile(r"(?i)urin|csf|spinal|fluid|marrow|stool|f(a)?ec|ascit|pleura|joint|sputum")


def read_tables(
    source: File | Tables,
    *,
    columns: Columns | None = None,
    units: Mapping[str, str] | None = None,
) -> Extract:
    """Read tables of people and labs, and any of diagnoses, drugs, procedures and admissions.

    Parameters
    ----------
    source
        A folder or zip archive in which each table is a CSV or Parquet file, or a folder of them.
        Or each table's name -> its path, glob or DataFrame.
    columns
        Our name -> the files', for a column that is not recognised: ``{"person": "NHS no"}`` for
        every table that has it, or ``{"labs.value": "RES"}`` for one.
    units
        A test's name -> its unit, for results that state none. Also ``"date"`` -> "day first" or
        "month first", and ``"sex"`` -> codes such as "1=male, 2=female". A name such as
        ``"labs.date"`` is for one table, and ``"Hb in g/dL"`` corrects a stated unit.

    Raises
    ------
    InputError
        Naming the file, row, column and remedy.

    Examples
    --------
    >>> people = pd.DataFrame({"ID": ["007"], "Year of birth": [1950], "Gender": ["F"]})
    >>> labs = pd.DataFrame([["007", "3 May 2020", "Hb (g/L)", "128"]])
    >>> labs.columns = ["ID", "Date", "Test", "Result"]
    >>> read_tables({"people": people, "labs": labs}).query("FROM labs").df()
      person       date                test  value
    0    007 2020-05-03  Haemoglobin (g/dL)   12.8
    """
    if not isinstance(source, Mapping):
        with folders.open_folder(source) as (extract, folder):
            return from_folder(extract, folder, Answers(columns, units))
    tables: dict[str, Sequence[Path] | pd.DataFrame] = {}
    for table, given in source.items():
        if table not in _FIELDS:
            raise InputError(f"{quoted(table)} is not one of the tables: {listed([*_FIELDS])}.")
        tables[table] = given if isinstance(given, pd.DataFrame) else folders.parts(given)
        if not (isinstance(given, pd.DataFrame) or tables[table]):
            raise InputError(f"There is no table at {given}. Check the name and folder.")
    with Extract.empty("Health records").discarded_on_error() as extract:
        return _read(extract, tables, [], Answers(columns, units))


def from_folder(extract: Extract, folder: Path, answers: Answers) -> Extract:
    tables, rest = folders.find_tables(folder, FILE_NAMES)
    rest = [name for name in rest if not re.match(r"(?i)simulated|readme|licen[cs]e", name)]
    return _read(extract, tables, rest, answers)


def _read(
    extract: Extract,
    sources: Mapping[str, Sequence[Path] | pd.DataFrame],
    unread: Sequence[str],
    answers: Answers,
) -> Extract:
    folders.require(extract.name, ["people", "labs"], sources, unread)
    tables = {
        name: Stored(extract, name, sources[name], [_PERSON, *fields], answers)
        for name, fields in _FIELDS.items()
        if name in sources
    }
    notes = [note for table in tables.values() for note in table.notes]
    for name, table in tables.items():
        answers.questions += [
            replace(table.which_column(f), answer=h) for f, h in table.headers.items()
        ]
        if taken := [f"{quoted(h)} as {f}" for f, h in table.headers.items() if key(h) != key(f)]:
            notes.append(f"{name}: read {listed(taken)}.")
    # Files that are named like a table may be more of it.
    stems = tuple(key(name) for table, others in FILE_NAMES.items() for name in (table, *others))
    losses = [
        f"{quoted(name)} was not read. Put the parts of a table in a folder with its name."
        for name in unread
        if key(name).startswith(stems)
    ]
    if others := [quoted(name) for name in unread if not key(name).startswith(stems)]:
        notes.append(f"Not read, being none of the six tables: {listed(others)}.")
    people = _people(tables.pop("people"))
    records = {name: _records(name, table) for name, table in tables.items()}
    return assemble(extract, people, records, answers, notes, losses)


def _people(table: Stored) -> str:
    table.refuse_repeats("person")
    return table.select(
        person=table.text("person"),
        birth=table.date("birth", may_be_year=True),
        sex=table.sex("sex"),
        **{name: table.date(name) for name in ("first_seen", "last_seen", "death")},
    )


def _records(name: str, table: Stored) -> Records:
    when = table.date("admitted" if name == "admissions" else "date")
    basics = {"person": table.text("person"), "date": when}
    if name == "admissions":
        return Records(table.select(**basics, discharged=table.date("discharged")))
    if name == "drugs":
        return Records(table.select(**basics, drug=table.raw("drug")), ["drug"])
    if name == "labs":
        return _labs(table, basics)
    if table.is_fractional("code"):
        raise InputError(
            "these are numbers, in which 205.0 and 205.00 are the same.",
            source=table.name,
            column=table.headers["code"],
            remedy="Read or export the codes as text",
        )
    in_header = known_system(key(table.headers["code"]).removesuffix("code")) or ""
    return Records(
        table.select(**basics, system=table.raw("system"), code=table.raw("code")),
        ["system", "code"],
        lambda keys: [(system or in_header, code) for system, code in keys],
    )


def _labs(table: Stored, basics: Mapping[str, str]) -> Records:
    value, result = table.number("value"), table.text("value")
    result = result if table.is_text("value") else "NULL::VARCHAR"
    if "operator" in table:
        result = f"concat(trim({table.text('operator')}, '= '), {result})"

    def describe(keys: list[tuple[str, ...]]) -> list[tuple[str, str]]:
        return [
            (f"{specimen}: {test}" if test and _NOT_BLOOD.search(specimen) else test, unit)
            for test, unit, specimen in keys
        ]

    keys = {name: table.raw(name) for name in ("test", "unit", "specimen")}
    return Records(table.select(**basics, **keys, value=value, result=result), list(keys), describe)
