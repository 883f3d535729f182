"""Read the survival, covariates and mutations that go with an expression matrix."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.units import TIME, YEARS
from hemaclone.text import key, quoted
from hemaclone.vocabulary import NO, NO_NUMBER, UNKNOWN, YES

SAMPLE = io.Text(
    "sample",
    ["sample id", "sample name", "samples"],
    fallbacks=[
        *["geo accession", "gsm", "sample barcode", "tumor sample barcode", "barcode"],
        *common.PERSON.aliases,
        *["bcr patient barcode", "submitter id", "target usi"],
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
# Our own tables are in years, but a median above ten suggests months or days.
_TIME_IN_YEARS = replace(_TIME, units=(replace(YEARS, typical=(0, 10)), *TIME[1:]))
_TO_DEATH = common.duration("time of death", ["days to death"])
_TO_LAST_VISIT = common.duration("time of last visit", ["days to last follow up"])
_EVENT = io.Choice(
    "event",
    preferred=["os status", "os event", "overall survival status", "vital status"],
    aliases=["survival status", "death", "dead", "died", "deceased"],
    fallbacks=["status", "fustat", "outcome"],
    options={
        0: ["alive", "living", "0:living", "0:alive", "censored", *NO],
        1: ["dead", "deceased", "died", "death", "1:deceased", "1:dead", "event", *YES],
    },
)
_CENSORING = io.Question(
    "units", "event", ("alive", "dead"), codes=("0", "1"), example="1=alive, 0=dead"
)
_FIELDS = (SAMPLE, _TIME, _EVENT)


def read_clinical(
    source: io.Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read one row for each sample. No row is left out, and their order is kept.

    Parameters
    ----------
    source
        A path, an `io.Upload` or a DataFrame.
    columns
        "sample", "time" or "event" -> the table's name for it, or None to leave it unread.
    units
        Such as ``{"time": "days"}``, or codes: ``{"event": "1=alive, 2=dead"}``. A DataFrame with
        the columns ``sample``, ``time`` and ``event`` is in years if most times are at most 10.
    sheet
        The sheet of a workbook.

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
    table = io.Table(source, _FIELDS, columns=columns, units=units, sheet=sheet)
    samples = pd.Index(table.take(SAMPLE))
    table.refuse(samples.isna(), SAMPLE, "names no sample. Fill it in, or remove the row.")
    table.refuse(
        samples.duplicated(), SAMPLE, "is in an earlier row too. Keep one for each sample."
    )
    is_ours = isinstance(source, pd.DataFrame) and {"sample", "time", "event"} <= set(source)
    survival = _take_survival(table, columns or {}, units or {}, is_ours=is_ours)
    clinical = table.finish({"sample": samples.to_numpy(), **survival}, keep_others=True)
    for name in clinical.columns[1:]:
        if (column := clinical[name]).dtype.kind not in "iuf":
            clinical[name] = _numbers_or_text(table.name, column)
    return clinical


def _numbers_or_text(file: str, column: pd.Series) -> pd.Series:
    text = column.astype(str).astype(object)
    text = text.where(column.notna() & ~text.isin(UNKNOWN))  # a dash may say there is no mutation
    numbers = pd.to_numeric(text, errors="coerce")
    words = text[text.notna() & numbers.isna() & ~text.isin(NO_NUMBER)]
    if numbers.count() <= len(words) or text.astype(str).str.match(r"0\d|\d{16}").any():
        return text  # 007 is a code
    if words.empty:  # `io` kept it as text for a cell such as #DIV/0!, or as an identifier
        return text if key(str(column.name)).endswith("id") else numbers
    warnings.warn(
        f"{file}: column {quoted(column.name)} is mostly numbers, but was kept as text because of "
        f"{quoted(words.iloc[0])}. Correct that to use it as a number.",
        stacklevel=3,
    )
    return text


def _take_survival(
    table: io.Table, columns: Mapping[str, str | None], units: Mapping[str, str], *, is_ours: bool
) -> dict[str, np.ndarray]:
    if any(header is None for header in columns.values()):
        return {}
    if is_ours:
        table.choose(_TIME, "time")
        table.choose(_EVENT, "event")
    _choose_event_called_os(table)
    is_split = table.names(_TO_DEATH) and table.names(_TO_LAST_VISIT) and not table.names(_TIME)
    if not (is_split or table.names(_TIME)):
        if table.names(replace(_EVENT, fallbacks=())):
            raise table.lacks(_TIME, "the time to death or last follow-up")
        return {}
    if "censor" in key(columns.get("event") or "") and "event" not in units:
        raise io.InputError(
            f"{table.name}: in a column about censoring, 1 may mean alive or dead.",
            source=table.name,
            field="event",
            question=_CENSORING,
        )
    event = table.take(_EVENT).astype(float)
    if is_split:
        time = np.where(event == 1, table.take(_TO_DEATH), table.take(_TO_LAST_VISIT))
    else:
        time = table.take(_TIME_IN_YEARS if is_ours else _TIME)
    if unknown := int(np.isnan(time + event).sum()):
        table.note(f"The time or the event is missing for {unknown:,} of {len(table):,} samples.")
    return {"time": time, "event": event if np.isnan(event).any() else event.astype(int)}


def _choose_event_called_os(table: io.Table) -> None:
    """In TCGA's curated tables, OS is the event and OS.time the time."""
    for header in table.header:
        if key(header) == "os" and set(table.peek(header)) <= {"0", "1"}:
            table.choose(_EVENT, header)
