"""Read the tables of the OMOP Common Data Model, versions 5.3 and 5.4."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from hemaclone.ehr.codes import known_system, system_by_form
from hemaclone.ehr.extract import Extract
from hemaclone.ehr.readers import folders
from hemaclone.ehr.readers.assembly import Records, assemble
from hemaclone.ehr.readers.stored import BOUND, Answers, Columns, Header, Stored
from hemaclone.io import File

# The columns that each table must have, then those that it may.
_COLUMNS = {
    "person": (
        "person_id gender_concept_id year_of_birth",
        "month_of_birth day_of_birth birth_datetime gender_source_value",
    ),
    "measurement": (
        "person_id measurement_date measurement_concept_id value_as_number",
        "measurement_source_value unit_concept_id unit_source_value operator_concept_id "
        "value_source_value",
    ),
    "condition_occurrence": (
        "person_id condition_start_date condition_concept_id",
        "condition_source_value condition_source_concept_id",
    ),
    "procedure_occurrence": (
        "person_id procedure_date procedure_concept_id",
        "procedure_source_value procedure_source_concept_id",
    ),
    "drug_exposure": ("person_id drug_exposure_start_date drug_concept_id", "drug_source_value"),
    "visit_occurrence": ("person_id visit_start_date visit_concept_id", "visit_end_date"),
    "observation_period": (
        "person_id observation_period_start_date observation_period_end_date",
        "",
    ),
    "death": ("person_id death_date", ""),
    "concept": ("concept_id concept_name vocabulary_id concept_code", ""),
}
FILE_NAMES: Mapping[str, list[str]] = {table: [] for table in _COLUMNS}
REQUIRED = ("person", "measurement")

_MALE, _FEMALE = 8507, 8532
_INPATIENT = (9201, 262, 8717)  # inpatient visit, the same through emergency, inpatient hospital
_BELOW, _ABOVE = (4171756, 4171754), (4172704, 4171755)  # < and <=, > and >=
# For extracts that come without the vocabulary.
_UNITS = {
    **{"8554": "%", "8583": "fL", "8713": "g/dL", "8636": "g/L", "8753": "mmol/L"},
    **{"8848": "10*3/uL", "8961": "10*3/mm3", "9444": "10*9/L", "8647": "/uL"},
    **{"8815": "10*6/uL", "8734": "10*12/L", "9531": "kg/m2"},
    **{"9529": "kg", "8739": "[lb_us]", "8582": "cm", "9330": "[in_us]"},
}


class _Concept(NamedTuple):
    name: str = ""
    vocabulary: str = ""
    code: str = ""


def read_omop(
    source: File, *, columns: Columns | None = None, units: Mapping[str, str] | None = None
) -> Extract:
    """Read a folder or zip archive of OMOP tables, as CSV or Parquet.

    PERSON and MEASUREMENT are required. A diagnosis or procedure keeps its source's ICD code where
    it has one, and otherwise takes the code of its standard concept. Names come from CONCEPT.

    Parameters
    ----------
    columns, units
        As for `read_tables`.
    """
    with folders.open_folder(source) as (extract, folder):
        return from_folder(extract, folder, Answers(columns, units))


def from_folder(extract: Extract, folder: Path, answers: Answers) -> Extract:
    files, rest = folders.find_tables(folder, FILE_NAMES)
    folders.require(extract.name, REQUIRED, files, rest)
    tables = {}
    for name, paths in files.items():
        needed, optional = map(str.split, _COLUMNS[name])
        fields = [Header(column, required=column in needed) for column in (*needed, *optional)]
        tables[name] = Stored(extract, name, paths, fields, answers)
    notes = ["Read as OMOP.", *(note for table in tables.values() for note in table.notes)]
    vocabulary = tables.get("concept")
    if vocabulary is None:
        notes.append("There is no CONCEPT table, so source values and ids stand in for names.")
    records = {"labs": _labs(tables["measurement"], vocabulary)}
    if table := tables.get("condition_occurrence"):
        records["diagnoses"] = _coded(table, "diagnoses", vocabulary)
    if table := tables.get("drug_exposure"):
        records["drugs"] = _drugs(table, vocabulary)
    if table := tables.get("procedure_occurrence"):
        records["procedures"] = _coded(table, "procedures", vocabulary)
    if table := tables.get("visit_occurrence"):
        records["admissions"] = Records(
            table.select(
                f"{_integer(table, 'visit_concept_id')} IN {_INPATIENT}",
                **_basics(table, "visit_start_date"),
                discharged=table.date("visit_end_date"),
            )
        )
    return assemble(extract, _people(tables), records, answers, notes)


def _integer(table: Stored, column: str) -> str:
    """A column of whole numbers, in which OMOP writes 0 for none."""
    return f"nullif(try_cast({table.raw(column)} AS BIGINT), 0)"


def _basics(table: Stored, date: str) -> dict[str, str]:
    return {"person": table.text("person_id"), "date": table.date(date)}


def _concepts(vocabulary: Stored | None, ids: Iterable[str]) -> dict[str, _Concept]:
    """These concepts by their ids, blank for any that the vocabulary lacks."""
    concepts = dict.fromkeys(ids, _Concept())
    if vocabulary is not None:
        query = vocabulary.select(
            f"{_integer(vocabulary, 'concept_id')} IN (FROM wanted)",
            **{column: vocabulary.text(column) for column in _COLUMNS["concept"][0].split()},
        )
        wanted = pa.table({"id": pa.array([int(each) for each in concepts if each], pa.int64())})
        for concept, *details in vocabulary.extract.query(query, wanted=wanted).fetchall():
            concepts[concept] = _Concept(*(detail or "" for detail in details))
    return concepts


def _people(tables: Mapping[str, Stored]) -> str:
    table = tables["person"]
    table.refuse_repeats("person_id")
    year, month, day = (_integer(table, f"{part}_of_birth") for part in ("year", "month", "day"))
    written = f"lower({table.text('gender_source_value')})"
    gender = _integer(table, "gender_concept_id")
    middle = f"if({month} IS NULL, 1, coalesce({day}, 15))"
    people = table.select(
        person=table.text("person_id"),
        birth=f"coalesce(try(make_date({year}, {month}, {day})), {table.date('birth_datetime')}, "
        f"try(make_date({year}, coalesce({month}, 7), {middle})))",
        sex=f"CASE WHEN {gender} = {_MALE} THEN 'male' WHEN {gender} = {_FEMALE} THEN 'female' "
        f"WHEN {gender} IS NULL AND {written} IN ('m', 'male') THEN 'male' "
        f"WHEN {gender} IS NULL AND {written} IN ('f', 'female') THEN 'female' END",
    )
    periods = deaths = "SELECT '' AS person, NULL::DATE AS date, NULL::DATE AS ended WHERE false"
    if period := tables.get("observation_period"):
        periods = period.select(
            **_basics(period, "observation_period_start_date"),
            ended=period.date("observation_period_end_date"),
        )
    if death := tables.get("death"):
        deaths = death.select(**_basics(death, "death_date"))
    return f"""
        FROM ({people})
        LEFT JOIN (
            SELECT person, min(date) AS first_seen, max(ended) AS last_seen
            FROM ({periods}) GROUP BY person
        ) USING (person)
        LEFT JOIN (SELECT person, min(date) AS death FROM ({deaths}) GROUP BY person) USING (person)
    """


def _labs(table: Stored, vocabulary: Stored | None) -> Records:
    def describe(keys: list[tuple[str, ...]]) -> list[tuple[str, str, list[str]]]:
        concepts = _concepts(vocabulary, (each for key in keys for each in key[:2]))
        described = []
        for test, unit, written, written_unit in keys:
            concept = concepts[test]
            name = concept.name or (f"Concept {test}" if test else written)
            unit = (
                concepts[unit].code or _UNITS.get(unit) or written_unit or (unit and f"unit {unit}")
            )
            codes = [test, concept.code if concept.vocabulary == "LOINC" else ""]
            codes += [] if concept.name else [written]
            described.append((name, unit, codes))
        return described

    keys = {
        "concept": _integer(table, "measurement_concept_id"),
        "unit_concept": _integer(table, "unit_concept_id"),
        "written": table.raw("measurement_source_value"),
        "written_unit": table.raw("unit_source_value"),
    }
    written, operator = table.text("value_source_value"), _integer(table, "operator_concept_id")
    result = (
        f"CASE WHEN {operator} IN {_BELOW} THEN '<' WHEN {operator} IN {_ABOVE} THEN '>' "
        f"ELSE {written} END"
    )
    limit = f"try_cast(nullif(ltrim({written}, '{BOUND}= '), {written}) AS DOUBLE)"
    value = f"coalesce({table.number('value_as_number')}, {limit})"
    query = table.select(**_basics(table, "measurement_date"), **keys, value=value, result=result)
    return Records(query, list(keys), describe)


def _coded(table: Stored, view: str, vocabulary: Stored | None) -> Records:
    def choose(concept: str, standard: _Concept, source: _Concept, written: str) -> tuple[str, str]:
        if known_system(source.vocabulary) in ("ICD9", "ICD10") or source.vocabulary == "CPT4":
            return source.vocabulary, source.code
        form = system_by_form(view, written.rpartition(":")[2].strip())
        if not source.code and form in ("ICD9", "ICD10", ""):
            return "", written
        if standard.code:
            return standard.vocabulary, standard.code
        if source.code:
            return source.vocabulary, source.code
        return ("", written) if written else ("OMOP", concept)

    def describe(keys: list[tuple[str, ...]]) -> list[tuple[str, str]]:
        found = _concepts(vocabulary, (each for key in keys for each in key[:2]))
        return [choose(own, found[own], found[source], written) for own, source, written in keys]

    event, date = ("condition", "start_date") if view == "diagnoses" else ("procedure", "date")
    keys = {
        "concept": _integer(table, f"{event}_concept_id"),
        "source_concept": _integer(table, f"{event}_source_concept_id"),
        "written": table.raw(f"{event}_source_value"),
    }
    return Records(table.select(**_basics(table, f"{event}_{date}"), **keys), list(keys), describe)


def _drugs(table: Stored, vocabulary: Stored | None) -> Records:
    def describe(keys: list[tuple[str, ...]]) -> list[tuple[str]]:
        concepts = _concepts(vocabulary, (concept for concept, _ in keys))
        return [(concepts[drug].name or written or drug,) for drug, written in keys]

    keys = {
        "concept": _integer(table, "drug_concept_id"),
        "written": table.raw("drug_source_value"),
    }
    query = table.select(**_basics(table, "drug_exposure_start_date"), **keys)
    return Records(query, list(keys), describe)
