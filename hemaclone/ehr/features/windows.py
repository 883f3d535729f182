"""Records as seen from each person's index date, gathered by a single scan of the files."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hemaclone.ehr.extract import SEXES, YEAR_DAYS, Extract
from hemaclone.ehr.features import kernels
from hemaclone.io import InputError
from hemaclone.text import quoted

BLACKOUT_DAYS = 184
"""No feature uses a record this many days before the index date, or later.

It is the longest that six calendar months can be.
"""

# A window (start, stop) holds what happened more than start and at most stop days before.
LAB_WINDOWS = {
    "6-12 months": (BLACKOUT_DAYS, 365),
    "1-2 years": (365, 730),
    "2-3 years": (730, 1096),
}
BODY_WINDOWS = {"6 months-2 years": (BLACKOUT_DAYS, 730), "2-3 years": (730, 1096)}
DIAGNOSIS_WINDOWS = {"6 months-3 years": (BLACKOUT_DAYS, 1096), "3-5 years": (1096, 1826)}

BIN_YEARS = 5
AGE_BINS = 21  # the last is 100 and over
STRATUM = (
    f"male * {AGE_BINS} + least(greatest("
    f"floor((age - days / {YEAR_DAYS}::DOUBLE) / {BIN_YEARS}), 0), {AGE_BINS - 1})::INTEGER"
)
"""SQL for a record's sex and age bin, as one number."""

PIECE = 25_000  # people whose results are in memory at once
STRATA = len(SEXES) * AGE_BINS
MOST_TESTS = 2**16


def span(windows: dict[str, tuple[int, int]]) -> tuple[int, int]:
    """Return the one window that covers consecutive windows."""
    return min(windows.values())[0], max(windows.values())[1]


def within(table: str, window: tuple[int, int]) -> str:
    """Return SQL for a view's records in a window, beside the columns of `roster` and ``days``."""
    return f"""(
        SELECT *, (index_date - date)::INTEGER AS days FROM {table} JOIN roster USING (person)
        WHERE days > {window[0]:d} AND days <= {window[1]:d}
    )"""


def roster(people: pd.DataFrame, *also: str) -> pa.Table:
    """Check a table of people, and return it for DuckDB with each one's ``position`` in it."""
    needed = ["person", "index_date", "age", "sex", *also]
    for column in needed:
        if column not in people:
            raise InputError(
                f"The people have no {quoted(column)} column. They need {', '.join(needed)}, "
                "as in a cohort's `people`."
            )
    male = people["sex"].isin(["male"]).to_numpy()
    age = pd.to_numeric(people["age"], errors="coerce").to_numpy(float, na_value=np.nan)
    dates = pd.to_datetime(people["index_date"], errors="coerce", format="ISO8601")
    checks = {
        "person": (people["person"].notna(), "an identifier"),
        "index_date": (dates.notna(), "a date"),
        "age": (np.isfinite(age) & (age >= 0), "an age in years"),
        "sex": (people["sex"].isin(SEXES), "male or female"),
        **{column: (people[column].isin([True, False]), "True or False") for column in also},
    }
    for column, (valid, wanted) in checks.items():
        if not valid.all():
            row = int(np.argmin(valid))
            raise InputError(
                f"Row {row + 1} of the people has {quoted(people[column].iloc[row])} as its "
                f"{column}. Give {wanted}."
            )
    return pa.table(
        {
            "position": np.arange(len(people), dtype=np.int32),
            "person": pa.array(people["person"]).cast(pa.string()),
            "index_date": dates.dt.tz_localize(None).to_numpy("datetime64[D]"),
            "age": age,
            "male": male.astype(np.int8),
            **{f"is_{column}": people[column].to_numpy(bool) for column in also},
        }
    )


@dataclass(frozen=True, eq=False)
class Results:
    """Results on disk, in a file for each `PIECE` of the people, and the number for each test."""

    folder: Path
    pieces: int
    counts: pd.Series

    def piece(self, number: int) -> np.ndarray:
        return np.fromfile(self.folder / str(number), kernels.RESULT)

    def places(self, tests: Sequence[str]) -> np.ndarray:
        """Return where each gathered test stands among these, or -1."""
        return pd.Index(tests, dtype=object).get_indexer(self.counts.index)

    def usual(self, tests: Sequence[str]) -> np.ndarray:
        """Return each test's median in each `STRATUM`.

        A stratum with no result takes the median of the nearest age that has one (the younger of
        two), of that sex if possible.
        """
        places, sizes = self.places(tests), np.zeros(len(tests) * STRATA, np.int64)
        for number in range(self.pieces):
            kernels.count_strata(self.piece(number), places, STRATA, sizes)
        ends, values = sizes.cumsum() - sizes, np.empty(sizes.sum())
        for number in range(self.pieces):
            kernels.fill_strata(self.piece(number), places, STRATA, ends, values)

        known = np.full((len(tests), STRATA), np.nan)
        for group in np.flatnonzero(sizes):
            (run := values[ends[group] - sizes[group] : ends[group]]).sort()
            known.flat[group] = (run[(len(run) - 1) // 2] + run[len(run) // 2]) / 2
        sex, age = np.divmod(np.arange(STRATA), AGE_BINS)
        distance = abs(age[:, None] - age) + AGE_BINS * (sex[:, None] != sex)
        nearest = np.where(np.isnan(known)[:, None], np.inf, distance).argmin(axis=2)
        return np.take_along_axis(known, nearest, axis=1)


@contextmanager
def gather(extract: Extract, people: pa.Table, window: tuple[int, int]) -> Iterator[Results]:
    """Keep a `roster`'s results in the extract's private folder for a while, at 17 bytes each."""
    found = extract.cursor(roster=people).sql(
        f"SELECT test, position, days::SMALLINT, ({STRATUM})::UTINYINT, value "
        f"FROM {within('labs', window)}"
    )
    pieces, numbers = -(-len(people) // PIECE), dict[str, int]()
    counts = np.zeros(MOST_TESTS, np.int64)
    with tempfile.TemporaryDirectory(dir=extract.scratch.name) as name:
        files = [Path(name, str(piece)) for piece in range(pieces)]
        for file in files:
            file.touch()
        for batch in pa.RecordBatchReader.from_stream(found):
            tests = batch.column(0).dictionary_encode()
            seen = [numbers.setdefault(t, len(numbers)) for t in tests.dictionary.to_pylist()]
            if len(numbers) > MOST_TESTS:
                raise InputError(
                    f"The labs name over {MOST_TESTS:,} tests. Check that the test column holds "
                    "no result or sample number."
                )
            test = np.array(seen, np.uint16)[tests.indices]
            edges, results = np.zeros(pieces + 2, np.int64), np.empty(len(batch), kernels.RESULT)
            position, days, stratum, value = (column.to_numpy() for column in batch.columns[1:])
            kernels.deal(position, test, days, stratum, value, PIECE, edges, counts, results)
            for piece in np.flatnonzero(np.diff(edges[:-1])).tolist():
                with files[piece].open("ab") as stream:
                    stream.write(results[edges[piece] : edges[piece + 1]].data)
        yield Results(Path(name), pieces, pd.Series(counts[: len(numbers)], list(numbers)))
