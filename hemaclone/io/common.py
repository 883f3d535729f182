"""The fields that several readers share. `dataclasses.replace` adapts one to a reader."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hemaclone import vocabulary
from hemaclone.io import units
from hemaclone.io.cells.layout import ROW_ID
from hemaclone.io.errors import InputError, Question
from hemaclone.io.fields import Choice, Date, Number, Text
from hemaclone.io.table import Table
from hemaclone.text import key, listed, quoted, words

OLDEST = 122
"""No one is known to have lived longer, in years."""


def fraction(name: str, aliases: Sequence[str] = (), **names: Any) -> Number:
    """A field from 0 to 1, which may come as a percentage. Keywords are those of `Number`."""
    return Number(name, aliases, minimum=0, maximum=1, units=units.FRACTION, **names)


def count(name: str, aliases: Sequence[str] = (), **names: Any) -> Number:
    """A field of whole numbers from 0. Keywords are those of `Field`."""
    return Number(name, aliases, minimum=0, whole=True, **names)


def duration(name: str, aliases: Sequence[str] = ()) -> Number:
    """A time in years. The header, the cells or the user must say what unit it comes in."""
    return Number(name, aliases, minimum=0, units=units.TIME)


def flag(name: str, aliases: Sequence[str] = ()) -> Choice:
    """A field of 1 for yes and 0 for no."""
    return Choice(name, aliases, options={0: vocabulary.NO, 1: vocabulary.YES})


def blood_count(name: str) -> Number:
    """The field for one of `hemaclone.vocabulary.BLOOD_COUNTS`, given in its first unit."""
    known = vocabulary.BLOOD_COUNTS[name]
    names = [name, known.label, *known.spellings.split(", ")]
    return Number(
        name,
        [f"{each} {word}" for each in names for word in ("", "count")],
        minimum=known.minimum,
        maximum=known.maximum,
        units=known.units,
        assume=known.units[0],
    )


PERSON = Text(
    "person",
    [
        f"{who} {label}"
        for who in ("person", "patient", "participant", "subject", "individual", "donor")
        for label in ("", "id", "no", "number", "code", "name")
    ],
    fallbacks=[
        *["study id", "case id", "case", "pid", "upn", "eid", "id"],
        *["sample id", "sample", "sample name", "tumor sample barcode", ROW_ID],
    ],
)
AGE = Number(
    "age",
    [f"age at {event}" for event in ("sample", "sampling", "collection", "blood draw", "visit")],
    fallbacks=["age at diagnosis"],
    minimum=0,
    maximum=OLDEST,
    units=units.TIME,
    assume=units.YEARS,
)
AGE_AT_ENTRY = (
    "age baseline",
    *(
        f"age at {event}"
        for event in ("baseline", "entry", "enrolment", "enrollment", "recruitment")
    ),
)
BIRTH_DATE = Date("birth_date", ["date of birth", "dob", "born", "birthday"])
SAMPLE_DATE = Date(
    "sample_date",
    [
        form.format(event)
        for event in ("sample", "sampling", "collection", "blood draw", "visit")
        for form in ("{} date", "date of {}")
    ],
    fallbacks=["sampled", "collected", "date sampled", "date collected", "date"],
)
_DIAGNOSIS_DATE = Date(
    "diagnosis_date", ["date of diagnosis", "date diagnosed", "dx date", "date of dx"]
)
SEX = Choice(
    "sex", ["gender"], options={"male": ["m", "man", "xy"], "female": ["f", "woman", "w", "xx"]}
)
GENE = Text("gene", ["gene name", "gene symbol", "hugo symbol", "symbol"])
VAF = fraction(
    "vaf",
    [
        *["af", "vaf n", "tum vaf", "tumor vaf", "tumour vaf"],
        *[
            f"{whose} {allele} {measure}"
            for whose in ("", "variant", "mutant")
            for allele in ("allele", "allelic")
            for measure in ("fraction", "frequency", "burden")
        ],
    ],
    conventions=[(f"{i}TumorVAF_WU", units.FRACTION[1]) for i in ("i_", "")],  # TCGA's MAFs
    detection_limit=True,
)
# A lower value is as a rule one in g/dL, astray in a column of g/L.
HAEMOGLOBIN = replace(blood_count("haemoglobin"), minimum=2)
BLOOD_COUNTS = (HAEMOGLOBIN, *map(blood_count, ["platelets", "wbc", "neutrophils", "rdw", "mcv"]))
"""The counts that a table of people may have."""

AGE_FIELDS = (AGE, BIRTH_DATE, SAMPLE_DATE, _DIAGNOSIS_DATE)
"""The fields that `take_age` may use."""

_SINCE_DIAGNOSIS = re.compile(r"(time|years|months|days) since (diagnosis|dx)|disease duration")
_NO_SAMPLING = re.compile(r"\b(diagnos\w+|dx|onset|birth|death|follow ?up|group|category|band)\b")


def take_age(table: Table) -> np.ndarray:
    """Ages at sampling in years, from their column or else from dates.

    The age at diagnosis stands in only if nothing else in the table could give them.
    """
    if table.has(replace(AGE, fallbacks=())):
        return table.take(AGE)
    if _has_dates(table):
        return _age_from_dates(table, 0, BIRTH_DATE, "the dates of birth and sampling")
    if not table.has(AGE):
        raise table.lacks(AGE, "age (or for both birth_date and sample_date)")
    own = tuple(header for header in table.header if key(header) in AGE.keys[-1])
    if rivals := _could_be_of_sampling(table, "age"):
        raise _doubt(table, rivals, Question("columns", AGE.name, (*rivals, *own)))
    if table.has(_DIAGNOSIS_DATE) and table.has(SAMPLE_DATE):
        basis = "the age at diagnosis and the dates of diagnosis and sampling"
        return _age_from_dates(table, table.take(AGE), _DIAGNOSIS_DATE, basis)
    if spans := [header for header in table.header if _SINCE_DIAGNOSIS.match(words(header))]:
        error = _doubt(
            table, spans, Question("columns", AGE.name, own, example=next(iter(own), None))
        )
        raise error.at(remedy="Add a column for the age at sampling")
    rivals = _could_be_of_sampling(table, "date")
    is_open = table.has(replace(SAMPLE_DATE, fallbacks=rivals))  # unless the user said None
    if is_open and (table.has(_DIAGNOSIS_DATE) or table.has(BIRTH_DATE)):
        none = "the samples were taken at diagnosis"
        raise _doubt(table, rivals, Question("columns", SAMPLE_DATE.name, rivals, none=none))
    return table.take(AGE)


def _age_from_dates(table: Table, start: np.ndarray | int, since: Date, basis: str) -> np.ndarray:
    """The age at sampling of people who were aged `start` on the date `since`."""
    then, sampled = table.take(since), table.take(SAMPLE_DATE)
    days = sampled.astype("datetime64[D]") - then.astype("datetime64[D]")
    age = start + days / np.timedelta64(1, "D") / units.DAYS_PER_YEAR
    table.refuse(age < 0, SAMPLE_DATE, "is before the date of birth. Correct one of them.")
    table.refuse(age > OLDEST, since, f"gives an age above {OLDEST}. Correct the dates.")
    table.note(f"Worked out age from {basis}.")
    return age


def _could_be_of_sampling(table: Table, word: str) -> tuple[str, ...]:
    """The filled columns that have this word in their header, and name no other occasion."""
    spelt = {header: words(re.sub("(?<=[a-z])(?=[A-Z])", " ", header)) for header in table.header}
    return tuple(
        header
        for header, name in spelt.items()
        if word in name.split() and not _NO_SAMPLING.search(name) and table.peek(header)
    )


def _doubt(table: Table, rivals: Sequence[str], question: Question) -> InputError:
    return InputError(
        f"{table.name} has the age at diagnosis, but the age at sampling could come from "
        f"{listed([*map(quoted, rivals)], word='or')}.",
        source=table.name,
        field=question.field,
        question=question,
    )


def take_age_if_any(table: Table) -> dict[str, np.ndarray]:
    """As `take_age`, by name, for a table that need not have ages."""
    if table.has(AGE) or _has_dates(table):
        return {"age": take_age(table)}
    return table.take_all([AGE])


def _has_dates(table: Table) -> bool:
    return table.has(BIRTH_DATE) and table.has(SAMPLE_DATE)
