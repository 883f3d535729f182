"""Read a table of people and a table of variants as a `Cohort`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.common import BLOOD_COUNTS
from hemaclone.io.units import DAYS_PER_YEAR, TIME, YEARS, in_header
from hemaclone.risk.cohort import Cohort, control_weights
from hemaclone.risk.rates import UK_RATES, Rates
from hemaclone.risk.read.variants import IN_BOTH_TABLES, START, read_drivers
from hemaclone.text import key
from hemaclone.vocabulary import NO, YES

_OUTCOME = io.Choice(
    "aml",
    ["aml status", "aml event", "aml diagnosis", "developed aml", "incident aml", "pre aml"],
    fallbacks=["event", "case control", "case", "outcome", "diagnosis", "status", "group"],
    options={
        0: [*NO, "control", "ctrl", "censored", "no aml", "healthy"],
        1: [*YES, "case", "aml", "pre-aml", "preaml", "event"],
    },
)
_FOLLOW_UP = common.duration(
    "years",
    [
        *(f"{name} {word}" for name in ("follow up", "fu") for word in ("", "time")),
        *(f"{time} to {end}" for time in ("time", "") for end in ("aml", "event", "diagnosis")),
        *["of follow up", "time", "survival time", "duration", "aml free survival"],
    ],
)
_FOLLOW_UP = replace(_FOLLOW_UP, fallbacks=["months", "weeks", "days"])
_END_DATE = io.Date(
    "end_date", ["exit date", "event date", "end of follow up", "date of diagnosis or censoring"]
)
# Here "case" is the outcome.
_PERSON = replace(common.PERSON, fallbacks=[n for n in common.PERSON.fallbacks if n != "case"])
_COHORT = io.Text("cohort", fallbacks=["study"])
# A column called "weight" in kilograms must not pass for a sampling weight: see `_take_weights`.
_WEIGHT = io.Number("weight", preferred=["sampling weight", "sample weight", "ipw"], positive=True)
_FIELDS = (
    *(_PERSON, *common.AGE_FIELDS, common.SEX),
    *(_OUTCOME, _FOLLOW_UP, _END_DATE, START, _COHORT, _WEIGHT, *BLOOD_COUNTS),
)
_ROUNDING = 0.11  # times may be given to a tenth of a year
_LONGEST = 100
_MISSING = "is missing. Fill it in, or remove the row."


def read_cohort(
    people: io.Source,
    variants: io.Source | Sequence[io.Source],
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    rates: Rates = UK_RATES,
    weights: Literal["case-control"] | None = "case-control",
) -> Cohort:
    """Read people who were followed for AML, and their driver mutations.

    Parameters
    ----------
    people
        A row for each sample: ``person``, ``age``, ``sex``, ``aml`` (the person's outcome) and
        ``years`` (from the first sample to diagnosis or censoring). Optional are ``start`` (years
        from the first sample, or else worked out from dates or ages), ``cohort``, ``weight`` and
        blood counts. ``sample_date`` and ``end_date`` can replace ``years``. Other columns stay.
    variants
        ``person``, ``gene`` and ``vaf``, in any form that `hemaclone.io.read_variants` takes,
        with ``start`` or ``age`` for people who have several samples. All count as drivers, except
        synonymous and non-coding ones. A sample with no variant is taken to have none.
    columns, units
        Our name -> the table's, and our name -> its unit, for either table.
    sheet
        The people's sheet of a workbook.
    rates
        The population that the people came from.
    weights
        "case-control" takes the table's ``weight`` column, or else `control_weights`. None
        weighs everyone as 1, for a cohort that was not sampled by outcome.

    Raises
    ------
    InputError
        Naming the table, row, column and remedy.

    Examples
    --------
    >>> people = b"ID,Age,Sex,Outcome,Follow-up (months)\\nA,70,F,AML,54\\nB,68,M,control,120"
    >>> variants = pd.DataFrame({"person": ["A"], "gene": ["TP53"], "vaf": [0.08]})
    >>> cohort = read_cohort(io.Upload("people.csv", people), variants, weights=None)
    >>> cohort.rows[["person", "stop", "event"]].join(cohort.vafs)
      person  stop  event  TP53
    0      A   4.5      1  0.08
    1      B  10.0      0  0.00
    """
    if weights not in ("case-control", None):
        raise ValueError(f"weights must be 'case-control' or None, not {weights!r}.")
    columns, units = columns or {}, units or {}
    ours = {field.name for field in _FIELDS}
    table = io.Table(
        people,
        _FIELDS,
        columns={name: header for name, header in columns.items() if name in ours},
        units={name: unit for name, unit in units.items() if name in ours},
        sheet=sheet,
    )
    rows = _read_rows(table, own_weights=weights is not None, chosen="weight" in columns)
    needs_weights = rows["weight"].isna().all()
    if needs_weights:
        if rows["case"].nunique() < 2:
            raise io.InputError(
                f"{table.name}: {'everyone' if rows['case'].all() else 'no one'} has AML, and a "
                "model needs both cases and controls. Check the outcome column."
            )
        rows["weight"] = control_weights(rows, rates)
    only_ours = ours - set(IN_BOTH_TABLES)
    drivers = read_drivers(
        variants,
        rows,
        table.name,
        columns={name: header for name, header in columns.items() if name not in only_ours},
        units={name: unit for name, unit in units.items() if name not in only_ours},
    )
    return Cohort(rows, drivers, rates if needs_weights else None)


def _read_rows(table: io.Table, *, own_weights: bool, chosen: bool) -> pd.DataFrame:
    person, age, sex = table.take(_PERSON), common.take_age(table), table.take(common.SEX)
    case = table.take(_OUTCOME)
    if not (table.has(_FOLLOW_UP) or (table.has(_END_DATE) and table.has(common.SAMPLE_DATE))):
        raise table.lacks(_FOLLOW_UP, "follow-up (or for both sample_date and end_date)")
    cohort = table.take(_COHORT) if table.has(_COHORT) else np.full(len(table), "all", object)
    age_field = common.AGE if table.has(common.AGE) else common.SAMPLE_DATE
    needed = {_PERSON: person, age_field: age, common.SEX: sex, _OUTCOME: case}
    for field, values in (needed | {_COHORT: cohort}).items():
        if pd.isna(values).any():
            table.refuse(pd.isna(values), field, _MISSING)
    spelling, spellings = pd.factorize(cohort)
    cohort = _first(spellings, pd.factorize(pd.Index(spellings).str.casefold())[0])[spelling]
    who = pd.factorize(person)[0]
    for field, values in ((common.SEX, sex), (_OUTCOME, case), (_COHORT, cohort)):
        if (differs := values != _first(values, who)).any():
            table.refuse(differs, field, "differs from this person's earlier row. Make them agree.")

    start, timed_by = _take_start(table, who, age, age_field)
    end = _end_of_follow_up(table, who, start)
    order = np.lexsort((start, who))
    is_last, stop = np.empty(len(who), bool), np.empty(len(who))
    is_last[order] = np.append(np.diff(who[order]) != 0, True)
    stop[order] = np.roll(start[order], -1)
    stop[is_last] = end[is_last]
    table.refuse(
        ~is_last & (stop == start),
        timed_by,
        "is the same in another row of this person. Keep one row for each sample, and tell "
        "samples apart with a 'start' column: years from the first.",
    )
    case = case.astype(int)
    weight = _take_weights(table, case, chosen) if own_weights else np.ones(len(table))
    rows = table.finish(
        {"person": person, "start": start, "stop": stop, "event": case * is_last, "weight": weight}
        | {"case": case, "age": age, "sex": sex, "cohort": cohort}
        | table.take_all(BLOOD_COUNTS),
        keep_others=True,
    )
    return rows.take(order).reset_index(drop=True)


def _first(values: np.ndarray, who: np.ndarray) -> np.ndarray:
    """For each row, the value in the first row that has its code."""
    return values[np.unique(who, return_index=True)[1]][who]


def _take_start(
    table: io.Table, who: np.ndarray, age: np.ndarray, age_field: io.Field
) -> tuple[np.ndarray, io.Field]:
    """Years from the first sample, and the field that told them."""
    if not table.has(START):
        if len(who) > who.max() + 1 and table.has(common.SAMPLE_DATE):
            age, age_field = _take_date(table, common.SAMPLE_DATE), common.SAMPLE_DATE
        return age - pd.Series(age).groupby(who).transform("min").to_numpy(), age_field
    # Beside a follow-up in days or months, a bare "start" may well be in those too.
    in_years = any(
        key(h) in _FOLLOW_UP.keys[0] and in_header(h, TIME) is YEARS for h in table.header
    )
    start = table.take(replace(START, assume=YEARS if in_years else None))
    table.refuse(np.isnan(start), START, "is missing. Write 0 for a first sample.")
    table.refuse(
        abs(age - start - _first(age - start, who)) > 2,
        START,
        "is over two years out of step with this person's ages. Give the age at each sample, and "
        "check the unit.",
    )
    return start, START


def _take_date(table: io.Table, field: io.Date) -> np.ndarray:
    """Dates as years since 1970."""
    years = (table.take(field) - np.datetime64("1970")) / np.timedelta64(1, "D") / DAYS_PER_YEAR
    table.refuse(np.isnan(years), field, _MISSING)
    return years


def _end_of_follow_up(table: io.Table, who: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Years from the first sample to diagnosis or censoring."""
    field: io.Field = _FOLLOW_UP
    if not table.has(_FOLLOW_UP):
        field = _END_DATE
        end = start + _take_date(table, _END_DATE) - _take_date(table, common.SAMPLE_DATE)
    else:
        end = table.take(_FOLLOW_UP)
        table.refuse(np.isnan(end), field, _MISSING)
    if (differs := abs(end - _first(end, who)) > _ROUNDING).any():
        end = start + end
        if (abs(end - _first(end, who)) > _ROUNDING).any():
            table.refuse(
                differs,
                field,
                "differs from this person's earlier row. On each, give the time from their first "
                "sample to diagnosis or censoring.",
            )
        table.note("Counted follow-up from each sample, since it shortens as samples go by.")
    table.refuse(end <= start, field, "does not end after the sample. Correct or remove the row.")
    table.refuse(end > _LONGEST, field, f"gives over {_LONGEST} years. Check it, and its unit.")
    return end


def _take_weights(table: io.Table, case: np.ndarray, chosen: bool) -> np.ndarray:
    """The table's sampling weights, or NaN if it has none."""
    if not table.has(_WEIGHT):
        return np.full(len(table), np.nan)
    weight = table.take(_WEIGHT)
    is_named = chosen or table.has(io.Number("sampling_weight", _WEIGHT.preferred))
    if not is_named:
        table.refuse(
            (case == 1) & (weight > 25),
            _WEIGHT,
            "may be a body weight, since a case's sampling weight is usually 1. Call the column "
            "'body weight' or 'sampling weight'.",
        )
    table.refuse(np.isnan(weight), _WEIGHT, "is missing. Fill it in, or remove the column.")
    return weight
