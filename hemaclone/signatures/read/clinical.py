"""Read the survival, covariates and mutations that go with an expression matrix."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.units import YEARS
from hemaclone.signatures.read.portals import with_gdc_cases, without_preamble
from hemaclone.text import key, quoted, words
from hemaclone.vocabulary import NO, NO_NUMBER, UNKNOWN, YES

SAMPLE = io.Text(
    "sample",
    ["sample id", "sample name", "samples"],
    fallbacks=[
        *["geo accession", "gsm", "sample barcode", "tumor sample barcode", "barcode"],
        *common.PERSON.aliases,
        *["bcr patient barcode", "cases submitter id", "case submitter id", "submitter id"],
        "target usi",
        *common.PERSON.fallbacks,
    ],
)
_TIME = replace(
    common.duration("time"),
    preferred=["os time", "overall survival time", "os", "overall survival"],
    aliases=["survival time", "survival", "surv time"],
    fallbacks=["follow up time", "follow up", "fu time", "fu", "years", "months", "days"],
    maximum=common.OLDEST,
)
_TO_DEATH = common.duration("time_of_death", ["days to death", "demographic days to death"])
_TO_LAST_VISIT = common.duration(
    "time_of_last_visit", ["days to last follow up", "diagnoses days to last follow up"]
)
_EVENT = io.Choice(
    "event",
    preferred=["os status", "os event", "overall survival status", "vital status"],
    aliases=["demographic vital status", "survival status", "death", "dead", "died", "deceased"],
    fallbacks=["status", "fustat", "outcome"],
    options={
        "alive": ["0", "living", "0:living", "0:alive", "censored", *NO],
        "dead": ["1", "deceased", "died", "death", "1:deceased", "1:dead", "event", *YES],
    },
)
_MAY_MARK_LIFE = re.compile(r"alive|living|cens|cnsr|surviv(ed|or|ing|al$)")
_AS_LIFE = dict.fromkeys(["1", *YES], "alive") | dict.fromkeys(["0", *NO], "dead")
_KEY_TO_CODES = re.compile(r"= ?(alive|dead)|(alive|dead) ?=", re.IGNORECASE)
_FIELDS = (SAMPLE, _TIME, _EVENT, _TO_DEATH, _TO_LAST_VISIT)


def read_clinical(
    source: io.Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    require_survival: bool = False,
) -> pd.DataFrame:
    """Read one row for each sample, in the table's order.

    Parameters
    ----------
    source
        A path, an `io.Upload` or a DataFrame. It may be a GEO series matrix, the GDC's
        clinical.tsv, or cBioPortal's file of patients or of samples.
    columns
        "sample", "time" or "event" -> the table's name for it, or None to leave it unread.
        "time_of_death" and "time_of_last_visit" can stand together for "time".
    units
        Such as ``{"time": "days"}``, or codes: ``{"event": "1=alive, 2=dead"}``. A DataFrame with
        the columns ``sample``, ``time`` and ``event`` is in years if most times are at most 10
        and none is over 50.
    sheet
        The sheet of a workbook.
    require_survival
        Whether to ask for the time and the event if the table seems to have neither.

    Returns
    -------
    DataFrame
        ``sample``; ``time`` (years) and ``event`` (1 for a death), if the table has survival; then
        every other column, as numbers or else as text. What is not known is missing.

    Raises
    ------
    InputError
        For an impossible value, a time with no unit or no event, or a sample that is named twice.

    Examples
    --------
    >>> read_clinical(pd.DataFrame({"ID": ["a"], "OS_MONTHS": [18], "OS_STATUS": ["1:DECEASED"]}))
      sample  time  event
    0      a   1.5      1
    """
    columns, units = columns or {}, units or {}
    table = io.Table(
        without_preamble(source),
        _FIELDS,
        columns=columns,
        units=units,
        sheet=sheet,
        reshape=with_gdc_cases,
    )
    samples = pd.Index(table.take(SAMPLE))
    table.refuse(samples.isna(), SAMPLE, "names no sample. Fill it in, or remove the row.")
    table.refuse(
        samples.duplicated(), SAMPLE, "is in an earlier row too. Keep one for each sample."
    )
    is_ours = isinstance(source, pd.DataFrame) and {"sample", "time", "event"} <= set(source)
    survival = {}
    if None not in (columns.get("time", ""), columns.get("event", "")):
        if "event" not in units:
            _ask_which_code_is_death(table, columns.get("event") or "")
        survival = _take_survival(table, is_ours=is_ours, required=require_survival)
    clinical = table.finish({"sample": samples.to_numpy(), **survival}, keep_others=True)
    for name in clinical.columns[1:]:
        if (column := clinical[name]).dtype.kind not in "iuf":
            clinical[name] = _numbers_or_text(table.name, column)
    return clinical


def _numbers_or_text(file: str, column: pd.Series) -> pd.Series:
    text = column.astype(str).astype(object)
    text = text.where(column.notna() & ~text.isin(UNKNOWN))  # a dash may say there is no mutation
    numbers = pd.to_numeric(text, errors="coerce")
    others = text[text.notna() & numbers.isna() & ~text.isin(NO_NUMBER)]
    if numbers.count() <= len(others) or text.astype(str).str.match(r"0\d|\d{16}").any():
        return text  # 007 is a code
    if others.empty:  # `io` kept it as text for a cell such as #DIV/0!, or as an identifier
        return text if key(str(column.name)).endswith("id") else numbers
    warnings.warn(
        f"{file}: column {quoted(column.name)} is mostly numbers, but was kept as text because of "
        f"{quoted(others.iloc[0])}. Correct that to use it as a number.",
        stacklevel=3,
    )
    return text


def _take_survival(table: io.Table, *, is_ours: bool, required: bool) -> dict[str, np.ndarray]:
    if is_ours:
        table.choose(_TIME, "time")
        table.choose(_EVENT, "event")
    _choose_event_called_os(table)
    is_split = table.names(_TO_DEATH) and table.names(_TO_LAST_VISIT) and not table.has(_TIME)
    if not (is_split or table.has(_TIME)):
        if required or table.names(_TIME) or table.names(replace(_EVENT, fallbacks=())):
            raise table.lacks(_TIME, "the time to death or last follow-up")
        return {}
    if not table.has(_EVENT):
        raise table.lacks(_EVENT)
    event = pd.Series(table.take(_EVENT)).map({"alive": 0, "dead": 1}).to_numpy(float)
    if is_split:
        time = np.where(event == 1, table.take(_TO_DEATH), table.take(_TO_LAST_VISIT))
    else:
        is_in_years = is_ours and _could_be_years(table.glance(io.Number("time")))
        time = table.take(replace(_TIME, assume=YEARS) if is_in_years else _TIME)
    for state, who in enumerate(("living", "dead")):
        if (event == state).sum() > 1 and np.isnan(time[event == state]).all():
            raise io.InputError(
                f"none of the {who} has a time, so survival would be that of the others alone.",
                source=table.name,
                remedy="Fill in their times (the GDC keeps follow-up in follow_up.tsv)",
                question=io.Question("columns", "time", tuple(table.header)),
            )
    if unknown := int(np.isnan(time + event).sum()):
        table.note(f"The time or the event is missing for {unknown:,} of {len(table):,} samples.")
    return {"time": time, "event": event if np.isnan(event).any() else event.astype(int)}


def _could_be_years(times: np.ndarray | None) -> bool:
    """Our own tables are in years, but longer times suggest months or days."""
    return times is not None and np.nanmedian(times) <= 10 and np.nanmax(times) <= 50


def _ask_which_code_is_death(table: io.Table, header: str) -> None:
    """Under "alive" or "censored", a 1 or a yes need not be a death."""
    if not _MAY_MARK_LIFE.search(words(header)) or _KEY_TO_CODES.search(header):
        return
    codes = tuple(sorted(set(table.take(io.Text("event"))) - {None}))
    likely = {code: _AS_LIFE.get(code.lower().removesuffix(".0")) for code in codes}
    if any(likely.values()):
        example = ", ".join(f"{code}={meaning or 'dead'}" for code, meaning in likely.items())
        raise io.InputError(
            f"under this header, {quoted(codes[-1])} may mean alive or dead.",
            source=table.name,
            column=header,
            field="event",
            question=io.Question("units", "event", ("alive", "dead"), codes=codes, example=example),
        )


def _choose_event_called_os(table: io.Table) -> None:
    """In TCGA's curated tables, OS is the event and OS.time the time."""
    for header in table.header:
        if key(header) == "os" and set(table.peek(header)) <= {"0", "1"}:
            table.choose(_EVENT, header)
