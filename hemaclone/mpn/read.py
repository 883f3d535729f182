"""Read the table that the MPN model is fitted to: an age and a clone size for each patient."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.cells import Column
from hemaclone.mpn.drivers import RESULTS, check_other_columns, keep_carriers, names_driver
from hemaclone.text import key, words

MAX_PATIENTS = 20_000

_DRIVERS = ("JAK2", "JAK2 V617F", "V617F", "CALR", "MPL")
_MUTANT = common.count(
    "mutant", ["mutated", "mut", "n mutant", "n mut", "mutant colonies", "mutated colonies"]
)
_TOTAL = common.count(
    "total", ["n total", "colonies", "n colonies", "total colonies", "colonies genotyped"]
)
_CLONAL_FRACTION = common.fraction(
    "clonal_fraction",
    ["cf", "clone fraction", "cell fraction", "mutant cell fraction", "ccf"],
    detection_limit=True,
)
_VAF = replace(
    common.VAF,
    aliases=[
        *common.VAF.aliases,
        *(form.format(d) for d in _DRIVERS for form in ("{} VAF", "VAF {}", "{} allele burden")),
    ],
    fallbacks=[f"{driver} %" for driver in _DRIVERS],
)
_DEPTH = replace(io.variant_fields.DEPTH, whole=False)  # some tables give a mean
_MEASUREMENTS = ((_MUTANT, _TOTAL), (_CLONAL_FRACTION,), (_VAF,))  # the most informative first
_FIELDS = (
    common.PERSON,
    *common.AGE_FIELDS,
    _MUTANT,
    _TOTAL,
    _CLONAL_FRACTION,
    _VAF,
    _DEPTH,
    *RESULTS,
)
# Headers and values of columns that describe patients, and so repeat without being ids.
_DESCRIPTION = re.compile(
    r"(\w+ )?(diagnosis|dx|disease|(sub|pheno)?type|sex|gender|treatment|therapy|status|result"
    r"|cent(re|er)|site|hospital|cohort|group|notes?|comments?)"
)
_DIAGNOSES = {"pv", "et", "mf", "pmf", "smf", "prepmf", "mpn", "mpnu", "chip"}


def read_patients(
    source: io.Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read carriers of one driver mutation, one row a patient, up to 20,000 rows.

    Rows with no age or no measurement, people who are negative or below the limit of detection
    ("ND", "<1%"), and later samples of the same person are set aside with a warning, and
    `hemaclone.io.reading` lists them. The number 0 is a carrier's small clone. Reading the
    result again changes nothing.

    Parameters
    ----------
    source
        A path, an upload or a DataFrame.
    columns
        Our name -> the table's, for a column that is not recognised. Naming a measurement here
        also chooses it.
    units
        Our name -> its unit, such as ``{"vaf": "percent"}``, where the table does not say.
    sheet
        The sheet of a workbook.

    Returns
    -------
    DataFrame
        ``person`` (if the table has one), ``age`` in years, and the first measurement that the
        table has: colony counts ``mutant`` and ``total``, ``clonal_fraction``, or ``vaf``, with
        its ``depth`` if there is one.

    Raises
    ------
    hemaclone.io.InputError
        For an impossible value, a missing column, no usable rows or more than one gene.

    Examples
    --------
    >>> read_patients(pd.DataFrame({"Patient": ["A", "B"], "Age": [61, 48], "VAF (%)": [12, 30]}))
      person   age   vaf
    0      A  61.0  0.12
    1      B  48.0  0.30
    """
    table = io.Table(
        source, _FIELDS, columns=columns, units=units, sheet=sheet, max_rows=MAX_PATIENTS
    )
    keep_carriers(table)
    person = table.take(common.PERSON) if table.has(common.PERSON) else None
    age = common.take_age(table)
    measures = _choose_measurement(table, columns or {})
    measured = table.take_all(measures)
    _insist_on_repeated_id(table)

    if person is not None and len(person) > 2 and pd.notna(person[:-1]).all():
        table.set_aside(pd.isna(person), "the only row with no name is the last: a summary?")
    table.set_aside(np.isnan(age), "no age")
    table.set_aside(age == 0, "aged 0, which leaves no time for a clone to grow")
    table.set_aside(table.undetected(measures[0]), "below the limit of detection, so no carrier")
    for name, values in measured.items():
        table.set_aside(np.isnan(values), f"no measurement ({name} is missing)")
    if not any(field.name in (columns or {}) for field in RESULTS):
        check_other_columns(table, measured[measures[0].name])
    if "total" in measured:
        too_many = measured["mutant"] > measured["total"]
        table.refuse(too_many, _MUTANT, "is more than the total. Correct one of the two counts.")
        table.set_aside(measured["total"] == 0, "no measurement (total is 0)")
        measured = {name: np.nan_to_num(n).astype(np.int64) for name, n in measured.items()}
    if "vaf" in measured and table.has(_DEPTH):
        measured["depth"] = table.take(_DEPTH)
    if person is None:
        return table.finish({"age": age, **measured})
    table.set_aside(
        _later_samples(person, age, table.kept),
        "the same person again; the model takes one observation per patient, the earliest",
    )
    return table.finish({"person": person, "age": age, **measured})


def _insist_on_repeated_id(table: io.Table) -> None:
    """Ask about an unknown column that could be an id, if some patient would then have two rows."""

    def is_no_id(column: Column) -> bool:
        cells = table.peek(column.header)
        describes = _DESCRIPTION.fullmatch(words(column.header)) or any(map(names_driver, cells))
        if describes or _DIAGNOSES.issuperset(map(key, cells)):
            return True
        return not len(cells) ** 0.5 <= len(set(cells)) < len(cells)  # fewer are categories

    table.insist_on_id(common.PERSON, unless=is_no_id, none="each row is another patient")


def _choose_measurement(
    table: io.Table, columns: Mapping[str, str | None]
) -> tuple[io.Number, ...]:
    named = [fields for fields in _MEASUREMENTS if any(columns.get(f.name) for f in fields)]
    candidates = named or _MEASUREMENTS
    for fields in candidates:
        if all(map(table.has, fields)):
            return fields
    if table.has(_MUTANT) != table.has(_TOTAL):
        raise table.lacks(_TOTAL if table.has(_MUTANT) else _MUTANT)
    present = [field for fields in candidates for field in fields if table.names(field)]
    raise table.lacks(
        present[-1] if present else _VAF,
        "the clone's size: vaf, clonal_fraction, or mutant and total",
    )


def _later_samples(person: np.ndarray, age: np.ndarray, usable: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(usable & pd.notna(person))
    by_age = rows[np.argsort(age[rows], kind="stable")]
    later = np.zeros(len(age), bool)
    later[by_age] = pd.Index(person[by_age]).duplicated()
    return later
