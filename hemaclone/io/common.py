"""The fields that several readers share. `dataclasses.replace` adapts one to a reader."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hemaclone import vocabulary
from hemaclone.io import units
from hemaclone.io.cells.layout import ROW_ID
from hemaclone.io.fields import Choice, Date, Number, Text
from hemaclone.io.table import Table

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

AGE_FIELDS = (AGE, BIRTH_DATE, SAMPLE_DATE)
"""The fields that `take_age` may use."""


def take_age(table: Table) -> np.ndarray:
    """Ages in years, from the age column or else from the dates of birth and sampling."""
    # The age at diagnosis only stands in for the age at sampling, which the dates give.
    if table.has(replace(AGE, fallbacks=())) or (table.has(AGE) and not _has_dates(table)):
        return table.take(AGE)
    if not _has_dates(table):
        raise table.lacks(AGE, "age (or for both birth_date and sample_date)")
    born, sampled = table.take(BIRTH_DATE), table.take(SAMPLE_DATE)
    days = sampled.astype("datetime64[D]") - born.astype("datetime64[D]")
    age = days / np.timedelta64(1, "D") / units.DAYS_PER_YEAR
    table.refuse(age < 0, SAMPLE_DATE, "is before the date of birth. Correct one of them.")
    table.refuse(age > OLDEST, BIRTH_DATE, f"gives an age above {OLDEST}. Correct the dates.")
    table.note("Worked out age from the dates of birth and sampling.")
    return age


def take_age_if_any(table: Table) -> dict[str, np.ndarray]:
    """As `take_age`, by name, for a table that need not have ages."""
    if table.has(AGE) or _has_dates(table):
        return {"age": take_age(table)}
    return table.take_all([AGE])


def _has_dates(table: Table) -> bool:
    return table.has(BIRTH_DATE) and table.has(SAMPLE_DATE)
