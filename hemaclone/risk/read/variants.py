"""Read a cohort's driver mutations, and find the sample that each came from."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.units import YEARS
from hemaclone.risk.drivers import clone_codes, is_silent
from hemaclone.text import counted, key, quoted

START = common.duration(
    "start",
    [
        f"{time} {word} {origin}"
        for time in ("time", "")
        for word in ("since", "from")
        for origin in ("first sample", "baseline")
    ],
)
IN_BOTH_TABLES = ("person", "age", "start")
_TOLERANCE = {"start": 0.06, "age": 1.0}  # one table may have tenths of years, or whole ages

Sources = io.Source | Sequence[io.Source]


def read_drivers(
    source: Sources,
    rows: pd.DataFrame,
    people_name: str,
    *,
    columns: Mapping[str, str | None],
    units: Mapping[str, str],
) -> pd.DataFrame:
    """`Cohort.variants` for these `Cohort.rows`."""
    calls, name = _read(source, dict(columns), dict(units))
    calls = _seen_drivers(calls, name)
    row = _match(calls, rows, name, people_name)
    calls = calls.assign(row=row, **{c: rows[c].to_numpy()[row] for c in ("start", "age")})
    order = ["row", *calls.columns.drop("row")]
    return calls[order].sort_values("row", kind="stable", ignore_index=True)


def _read(
    source: Sources, columns: dict[str, str | None], units: dict[str, str]
) -> tuple[pd.DataFrame, str]:
    """The calls, with ``start`` in years if the table has it, and the table's name."""
    header = _header(source)
    for shared in IN_BOTH_TABLES:  # a name given for the people need not be this table's too
        if key(str(columns.get(shared))) not in map(key, header):
            columns.pop(shared, None)
    timing = {"start": columns.pop("start")} if "start" in columns else {}
    unit = {"start": units.pop("start")} if "start" in units else {}
    has_loci = any(key(name) in io.variant_fields.CHROMOSOME.keys[0] for name in header)
    calls = io.read_variants(
        source, columns, units=units, require=["person", "gene", "vaf"], keep_others=True
    )
    others = io.Table(calls, [START], columns=timing, units=unit, may_be_empty=True)
    if has_loci and "Start" in calls:
        others.ignore("Start")
    name = io.reading(calls).source
    if others.has(START):
        calls["start"] = others.take(replace(START, assume=YEARS))
    return calls, name


def _header(source: Sources) -> list[str]:
    """The header of a lone table. VCFs and batches of files have no ``start``."""
    if isinstance(source, pd.DataFrame):
        return list(map(str, source.columns))
    is_file = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_file()
    if not (is_file or isinstance(source, io.Upload)) or io.is_vcf(source):
        return []
    fields = [common.PERSON, common.GENE, common.VAF]
    return io.Table(source, fields, may_be_empty=True).header


def _seen_drivers(calls: pd.DataFrame, name: str) -> pd.DataFrame:
    if (silent := is_silent(calls)).any():
        count = counted(silent.sum(), "synonymous or non-coding variant")
        warnings.warn(f"{name}: set aside {count}.", io.SetAsideWarning, stacklevel=4)
        calls = calls[~silent]
    # A row with neither gene nor VAF lists a person who has no variant.
    calls = calls[(calls["vaf"] != 0) & (calls["gene"].notna() | calls["vaf"].notna())]
    _refuse(calls, calls["person"].isna(), name, "belongs to no one. Fill in the person.")
    _refuse(calls, calls["gene"].isna(), name, "is in no gene. Name one, or remove the row.")
    unread = calls["vaf"].isna()
    if "age" in calls:  # a wide table has an empty visit for those who had fewer
        readings = calls["vaf"].groupby(clone_codes(calls)).transform("count")
        unread &= calls["age"].notna() | (readings == 0)
    remedy = "Fill it in, write 0 if it was not detected, or remove the row."
    _refuse(calls, unread, name, f"has no VAF. {remedy}")
    return calls[calls["vaf"] > 0]


def _match(calls: pd.DataFrame, rows: pd.DataFrame, name: str, people_name: str) -> np.ndarray:
    """The position in `rows` of each variant's sample."""
    who, people = pd.factorize(rows["person"])
    whose = people.get_indexer(calls["person"])
    _refuse(
        calls,
        whose < 0,
        name,
        f"is of someone who is not among the people ({people_name}). Add them there, correct the "
        "spelling, or remove their variants.",
    )
    samples = np.bincount(who)
    first_row, choices = (np.cumsum(samples) - samples)[whose], samples[whose]
    by = "start" if "start" in calls and calls["start"].notna().any() else "age"
    times = calls[by].to_numpy(float) if by in calls else np.full(len(calls), np.nan)
    _refuse(
        calls,
        (choices > 1) & np.isnan(times),
        name,
        "could be from any of this person's samples. Give its 'start' or 'age'.",
    )
    # Each call against each of its person's samples, the nearest first.
    call, nearest = np.repeat(np.arange(len(calls)), choices), np.cumsum(choices) - choices
    row = first_row[call] + np.arange(len(call)) - nearest[call]
    gaps = abs(rows[by].to_numpy()[row] - times[call])
    order = np.lexsort((gaps, call))
    row, gaps = row[order], gaps[order]
    runner_up = np.where(choices > 1, gaps[nearest + (choices > 1)], np.inf)
    _refuse(
        calls,
        (gaps[nearest] >= _TOLERANCE[by]) | (runner_up <= 2 * gaps[nearest]),
        name,
        f"matches no one sample of theirs ({people_name}) by its {by}. Give the same {by} in both.",
    )
    return row[nearest]


def _refuse(calls: pd.DataFrame, where: pd.Series | np.ndarray, name: str, problem: str) -> None:
    if len(bad := calls[where]):
        gene, person = bad["gene"].iloc[0], bad["person"].iloc[0]
        which = f"the {gene} variant" if gene else "a variant"
        whose = f" of {quoted(person)}" if person else ""
        more = f" The same goes for {counted(len(bad) - 1, 'other')}." if len(bad) > 1 else ""
        raise io.InputError(f"{name}: {which}{whose} {problem}{more}")
