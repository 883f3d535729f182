"""Read the Medical Event Data Standard (MEDS): one long table of coded events, in shards."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import starmap
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from hemaclone.ehr.extract import Extract, literal, lookup, store
from hemaclone.ehr.readers import folders
from hemaclone.ehr.readers.assembly import Records, assemble
from hemaclone.ehr.readers.stored import BOUND, Answers, Columns, Header, Stored
from hemaclone.io import File, InputError
from hemaclone.text import counted, listed

_FIELDS = [
    Header("subject_id", ["patient_id"], required=True),
    Header("time", required=True),
    Header("code", required=True),
    *map(Header, ["numeric_value", "text_value", "unit", "end"]),
    Header("hadm_id", fallbacks=["visit_id"]),
]
# What a code records, by how it starts, after any MIMIC_IV_ that meds_etl puts first.
# Any other is a lab test if it ever has a number.
_KINDS = {
    "birth": r"MEDS_BIRTH|SNOMED/+(184099003|3950001)$",
    "death": r"MEDS_DEATH|SNOMED/+419620001$",
    "male": r"(GENDER|SEX)/+(M|MALE)$",
    "female": r"(GENDER|SEX)/+(F|FEMALE)$",
    "admissions": r"(HOSPITAL_)?ADMISSION(/|$)|VISIT/+(ER)?IP$",
    "discharges": r"(HOSPITAL_)?DISCHARGE(_LOCATION)?(/|$)",
    "unused": r"(MEDICATION|INFUSION|PROCEDURE)(//|_)(STOP|END)(/|$)|SUBJECT_|LAB//SPECIMEN_"
    r"|MEDICATION//.*//(NOT |HOLD|STOPPED)",
    "procedures": r"(PROCEDURE|ICD9PROC|ICD10PCS|CPT4?|HCPCS|OPCS4?)/",
    "diagnoses": r"(DIAGNOSIS|ICD-?(9|10)?(-?CM)?|SNOMED(CT)?)/",
    "drugs": r"(MEDICATION|DRUG|INFUSION(_START)?|ITEM/\d+|RXNORM( EXTENSION)?|ATC|NDC)/",
    "labs": r"(LAB|LABITEM|LOINC)/|(OMR/)?(BMI|WEIGHT|HEIGHT)\b",
}
_ETL = "MIMIC_IV_"
_KIND = re.compile(
    "|".join(f"(?P<{kind}>{start})" for kind, start in _KINDS.items()), re.IGNORECASE
)
# What stands before a test's own code.
_BEFORE_ITEM = re.compile(r"(?i)((LAB|LABITEM|RESULT|LOINC|ICU_CHART|ITEM)/+)+(?=.)")


def read_meds(
    source: File, *, columns: Columns | None = None, units: Mapping[str, str] | None = None
) -> Extract:
    """Read every shard of a MEDS dataset, from its folder or a zip archive.

    Codes may be those of MIMIC_IV_MEDS (``DIAGNOSIS//ICD//10//C9200``, ``LAB//RESULT//51277//%``),
    of meds_etl (``MIMIC_IV_LABITEM/51277``) or of a standard vocabulary (``ICD10CM/C92.00``,
    ``LOINC/788-0``). Names come from ``metadata/codes.parquet``.

    Parameters
    ----------
    columns, units
        As for `read_tables`.
    """
    with folders.open_folder(source) as (extract, folder):
        return from_folder(extract, folder, Answers(columns, units))


def shards(folder: Path) -> list[Path]:
    """The Parquet files that would hold the events of a MEDS dataset."""
    data = folder / "data" if (folder / "data").is_dir() else folder
    return [
        f for f in folders.parts(data) if f.suffix == ".parquet" and f.parent.name != "metadata"
    ]


def from_folder(extract: Extract, folder: Path, answers: Answers) -> Extract:
    if not (files := shards(folder)):
        raise InputError(f"{extract.name} has no MEDS shards. Put the Parquet files under data/.")
    table = Stored(extract, "data", files, _FIELDS, answers)
    result = table.text("text_value")
    number = f"ltrim({result}, '{BOUND}= ')"  # MIMIC writes weights, heights and limits as text
    events = table.select(
        person=table.text("subject_id"),
        date=table.date("time"),
        time=table.raw("time"),
        event=table.text("code"),
        value=f"coalesce({table.number('numeric_value')}, try_cast({number} AS DOUBLE))",
        result=result,
        unit=table.text("unit"),
        ended=table.date("end"),
        stay=table.raw("hadm_id"),
    )
    survey = f"SELECT coalesce(event, ''), count(*), count(value) FROM ({events}) GROUP BY 1"
    codes = extract.query(f"{survey} ORDER BY 1").fetchall()
    kinds = {code: _kind(code, has_numbers=numbers > 0) for code, _, numbers in codes}
    by_code = lookup(
        extract,
        pa.table([pa.array(c, pa.string()) for c in (kinds, kinds.values())], ["event", "kind"]),
    )
    notes = [f"Read as MEDS, from {counted(len(files), 'shard')}."]
    unused = Counter[str]()
    for code, count, _ in codes:
        unused[code.partition("/")[0] or "no code"] += count * (kinds[code] == "unused")
    if unused := +unused:
        notes.append(
            f"Not used: {counted(unused.total(), 'event')} of other kinds, or of treatment that "
            f"was stopped or not given ({listed([k for k, _ in unused.most_common()], most=6)})."
        )

    def of_kind(*wanted: str) -> str:
        among = ", ".join(map(literal, wanted))
        return f"FROM ({events}) JOIN {by_code} USING (event) WHERE kind IN ({among})"

    people = f"""
        SELECT person, min(date) FILTER (kind = 'birth') AS birth,
            nullif(
                min(kind) FILTER (kind IN ('male', 'female')),
                if(bool_or(kind = 'male'), 'female', '')
            ) AS sex,
            min(date) FILTER (kind NOT IN ('birth', 'male', 'female')) AS first_seen,
            max(date) FILTER (kind NOT IN ('birth', 'male', 'female')) AS last_seen,
            min(date) FILTER (kind = 'death') AS death
        FROM ({events}) LEFT JOIN {by_code} USING (event) GROUP BY person ORDER BY person"""
    admissions = f"""
        SELECT person, date,
            coalesce(ended, if(lead(kind) OVER stays = 'discharges', lead(date) OVER stays, NULL))
                AS discharged
        {of_kind("admissions", "discharges")}
        WINDOW stays AS (PARTITION BY person, stay ORDER BY time, kind)
        QUALIFY kind = 'admissions'"""
    known = _Metadata(folder / "metadata" / "codes.parquet")

    def described(view: str, describe: Callable[..., tuple[Any, ...]], *also: str) -> Records:
        return Records(of_kind(view), ["event", *also], lambda keys: [*starmap(describe, keys)])

    records = {
        "labs": described("labs", known.lab, "unit"),
        "diagnoses": described("diagnoses", _system_and_code),
        "drugs": described("drugs", lambda code: (known.drug(code),)),
        "procedures": described("procedures", _system_and_code),
        "admissions": Records(store(extract, admissions)),
    }
    return assemble(extract, store(extract, people), records, answers, notes)


def _kind(code: str, *, has_numbers: bool) -> str:
    found = _KIND.match(code.removeprefix(_ETL))
    kind = str(found.lastgroup) if found else "labs" if has_numbers else "unused"
    is_measured = has_numbers and code.upper().startswith("SNOMED") and kind == "diagnoses"
    return "labs" if is_measured else kind


def _pieces(code: str) -> list[str]:
    """A code's parts. MIMIC puts two slashes between them, since a unit may hold one."""
    code = code.removeprefix(_ETL)
    return code.split("//") if "//" in code else re.split(r"/(?![^(]*\))", code, maxsplit=1)


def _system_and_code(code: str) -> tuple[str, str]:
    *kinds, own = _pieces(code)
    system = "".join(k for k in kinds if k.upper() not in ("DIAGNOSIS", "PROCEDURE"))
    return "MIMIC" if system == "START" else system, own


class _Metadata:
    """What the dataset says of its codes, and what they say themselves."""

    def __init__(self, path: Path) -> None:
        try:
            rows = parquet.ParquetFile(path).read().to_pylist() if path.exists() else []
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"metadata/{path.name} is damaged. Copy it again.") from error
        self._names = {row.get("code"): row.get("description") for row in rows}
        self._units = {row.get("code"): row.get("unit") for row in rows}
        self._parents = {row.get("code"): row.get("parent_codes") or [] for row in rows}

    def lab(self, code: str, unit: str) -> tuple[str, str, list[str]]:
        plain, name = code.removeprefix(_ETL).removeprefix("OMR/"), self._names.get(code)
        before = _BEFORE_ITEM.match(plain)
        item, *own_unit = plain[before.end() :].split("//") if before else [plain]
        loinc = [p for p in self._parents.get(code, []) if p and p.startswith("LOINC/")]
        codes = [item, *loinc, name or ""]
        if name and not before and item.split("//")[0] in name:
            name = item  # the code is a name, such as Weight (Lbs), and its description a sentence
        elif name and name != item and not (loinc or (before and "LOINC" in before[0].upper())):
            name = f"{name}, item {item}"  # a hospital may call several tests "Glucose"
        units = (*own_unit, unit, self._units.get(code))
        stated = next((each for each in units if each and each != "UNK"), "")
        return name or (f"Item {item}" if item.isdigit() else item), stated, codes

    def drug(self, code: str) -> str:
        kind, *pieces = (piece for piece in _pieces(code) if piece != "START")
        if (
            kind.upper() in ("MEDICATION", "DRUG")
            and pieces
            and pieces[0].upper() not in ("RXNORM", "ATC", "NDC")
        ):
            name = self._names.get(code) if pieces[0].isdigit() else None
            return name or ("" if pieces[0] == "UNK" else pieces[0])
        return self._names.get(code) or code
