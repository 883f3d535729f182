"""Some people's lab results in one window, gathered by a single scan of the files."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from hemaclone.ehr.extract import Extract
from hemaclone.ehr.features import kernels
from hemaclone.ehr.features.windows import AGE_BINS, SEXES, STRATUM, within
from hemaclone.io.errors import InputError

PIECE = 25_000  # people whose results are in memory at once
STRATA = len(SEXES) * AGE_BINS
MOST_TESTS = 2**16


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
