"""The features of Abelson et al. (2018): what is learned from a training set, and the matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hemaclone import parallel
from hemaclone.ehr.extract import BODY, YEAR_DAYS, Extract
from hemaclone.ehr.features import kernels
from hemaclone.ehr.features.windows import (
    BODY_WINDOWS,
    DIAGNOSIS_WINDOWS,
    LAB_WINDOWS,
    PIECE,
    STRATA,
    Results,
    gather,
    roster,
    span,
    within,
)
from hemaclone.text import Displayed

MIN_CASES = 10
MIN_RELATIVE_RISK = 2
SLOPE_WINDOW = "6-12 months"

_DIAGNOSIS = "system || ' ' || CASE WHEN system IN ('ICD9', 'ICD10') THEN code[:3] ELSE code END"


@dataclass(frozen=True, repr=False)
class Features(Displayed):
    """What `learn_features` learned, which turns anyone's records into a row of numbers.

    Attributes
    ----------
    labs
        The tests, commonest first.
    medians
        For each test, its median in women and then in men, aged 0-4, 5-9, ... and 100 or more.
    diagnoses
        The enriched major codes, such as ``ICD9 285``.
    """

    labs: tuple[str, ...]
    medians: tuple[tuple[float, ...], ...]
    diagnoses: tuple[str, ...]

    @property
    def sources(self) -> pd.Series:
        """The lab, diagnosis, ``Age`` or ``Sex`` that each column comes from."""
        return pd.Series(self._sources, name="source").rename_axis("feature")

    def matrix(self, extract: Extract, people: pd.DataFrame) -> pd.DataFrame:
        """Return a float32 row for each row of ``people``, indexed by person.

        ``people`` needs ``person``, ``index_date``, ``age`` (in years, on that date) and ``sex``.
        A lab or body measure with no result in a window is NaN, as is a slope with fewer than two
        days. A diagnosis is 1 if it was recorded, and otherwise 0.
        """
        return next(self.batches(extract, people, size=max(len(people), 1)))

    def batches(
        self, extract: Extract, people: pd.DataFrame, size: int = 100_000
    ) -> Iterator[pd.DataFrame]:
        """Yield `matrix` in consecutive pieces of ``size`` people, from one scan of the files."""
        if size < 1:
            raise ValueError(f"size must be 1 or more, not {size}.")
        table = roster(people)
        with gather(extract, table, span(LAB_WINDOWS)) as results:
            yield from self._batches(extract, table, results, people["person"], size)

    def _batches(
        self, extract: Extract, people: pa.Table, results: Results, names: pd.Series, size: int
    ) -> Iterator[pd.DataFrame]:
        index, columns = pd.Index(names, name="person"), list(self._sources)
        position, marked = self._marks(extract, people)
        layout = results.places(self._tests), *self._layout()

        def summarise(matrix: np.ndarray, start: int, piece: int) -> None:
            first = max(start, piece * PIECE)
            rows = matrix[first - start : (piece + 1) * PIECE - start]
            kernels.summarise(results.piece(piece), first, *layout, rows)

        for start in range(0, max(len(index), 1), size):
            stop = min(start + size, len(index))
            matrix = np.empty((stop - start, len(columns)), np.float32)
            pieces = range(start // PIECE, -(-stop // PIECE))
            parallel.run(partial(summarise, matrix, start), pieces, local=True)
            matrix[:, 0], matrix[:, 1] = people["age"][start:stop], people["male"][start:stop]
            matrix[:, len(columns) - len(self.diagnoses) * len(DIAGNOSIS_WINDOWS) :] = 0
            marks = slice(*np.searchsorted(position, [start, stop]))
            matrix[position[marks] - start, marked[marks]] = 1
            yield pd.DataFrame(matrix, index[start:stop], columns, copy=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the features as JSON values."""
        return {
            "labs": list(self.labs),
            "medians": [list(medians) for medians in self.medians],
            "diagnoses": list(self.diagnoses),
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Features:
        """Return the features that `to_dict` described."""
        shape = len(values["labs"]), STRATA
        medians = np.array(values["medians"], float).reshape(shape).tolist()
        return cls(tuple(values["labs"]), tuple(map(tuple, medians)), tuple(values["diagnoses"]))

    def __repr__(self) -> str:
        return (
            f"{len(self._sources)} features: age, sex, body measures, {len(self.labs)} labs "
            f"and {len(self.diagnoses)} diagnoses."
        )

    @cached_property
    def _sources(self) -> dict[str, str]:
        sources = {"Age": "Age", "Male sex": "Sex"}
        for lab in self.labs:
            for window in LAB_WINDOWS:
                sources[f"{lab}, {window}"] = lab
                if window == SLOPE_WINDOW:
                    sources[f"{lab}, slope"] = lab
        for names, windows in (BODY.values(), BODY_WINDOWS), (self.diagnoses, DIAGNOSIS_WINDOWS):
            sources |= {f"{name}, {window}": name for name in names for window in windows}
        return sources

    @property
    def _tests(self) -> list[str]:
        return [*self.labs, *BODY.values()]

    def _layout(self) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
        """Return the arguments of `summarise` that are the same for everyone."""
        number = {column: i for i, column in enumerate(self._sources)}
        usual = np.zeros((len(self._tests), STRATA))  # body measures stay raw
        usual[: len(self.labs)] = np.reshape(self.medians, (-1, STRATA))
        column_of = np.zeros((len(self._tests), span(LAB_WINDOWS)[1] + 1), np.int32)
        for i, test in enumerate(self._tests):
            windows = LAB_WINDOWS if i < len(self.labs) else BODY_WINDOWS
            for window, (start, stop) in windows.items():
                column_of[i, start + 1 : stop + 1] = number[f"{test}, {window}"]
        sloped = np.zeros(len(number), bool)
        sloped[[number[f"{lab}, {SLOPE_WINDOW}"] for lab in self.labs]] = True
        return usual, YEAR_DAYS, column_of, sloped

    def _marks(self, extract: Extract, people: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and the column of each recorded diagnosis, in order of row."""
        if not self.diagnoses:
            return np.empty(0, int), np.empty(0, int)
        first = len(self._sources) - len(self.diagnoses) * len(DIAGNOSIS_WINDOWS)
        firsts = np.arange(first, len(self._sources), len(DIAGNOSIS_WINDOWS), dtype=np.int32)
        window = " + ".join(f"(days > {stop})::INTEGER" for _, stop in DIAGNOSIS_WINDOWS.values())
        marks = extract.query(
            f"""
            SELECT position, first_column + {window} AS marked
            FROM {within("diagnoses", span(DIAGNOSIS_WINDOWS))} JOIN chosen ON name = {_DIAGNOSIS}
            ORDER BY position
            """,
            roster=people,
            chosen=pa.table({"name": self.diagnoses, "first_column": firsts}),
        ).fetchnumpy()
        return np.asarray(marks["position"]), np.asarray(marks["marked"])


def learn_features(extract: Extract, people: pd.DataFrame, *, labs: int = 50) -> Features:
    """Choose labs and diagnoses, and learn each lab's median by sex and age.

    Only these people's records count, and only those inside their feature windows, so nothing is
    learned from a held-out person or from anyone's last six months.

    A major diagnosis (three characters of an ICD code, or the whole of any other) is kept if at
    least 10 cases have it, and it is more than twice as common in cases as in controls. For a rare
    disease that ratio is the risk with the diagnosis relative to the population's, however many
    controls were sampled.

    Parameters
    ----------
    people
        The training set, with ``person``, ``index_date``, ``age``, ``sex`` and ``case``.
    labs
        How many tests to keep: those with most results, and in order of name among equals.
    """
    table = roster(people, "case")
    with gather(extract, table, span(LAB_WINDOWS)) as results:
        return _learn(extract, table, results, labs)


def learn_matrix(
    extract: Extract, people: pd.DataFrame, *, labs: int = 50
) -> tuple[Features, pd.DataFrame]:
    """Return `learn_features` and the same people's matrix, from one scan of the labs."""
    table, size = roster(people, "case"), max(len(people), 1)
    with gather(extract, table, span(LAB_WINDOWS)) as results:
        features = _learn(extract, table, results, labs)
        return features, next(features._batches(extract, table, results, people["person"], size))


def _learn(extract: Extract, people: pa.Table, results: Results, labs: int) -> Features:
    if labs < 0:
        raise ValueError(f"labs must be 0 or more, not {labs}.")
    counts = results.counts.drop(BODY.values(), errors="ignore")
    commonest = sorted(counts.index, key=lambda test: (-counts[test], test))[:labs]
    diagnoses = _enriched_diagnoses(extract, people)
    return Features.from_dict(
        {"labs": commonest, "medians": results.usual(commonest), "diagnoses": diagnoses}
    )


def _enriched_diagnoses(extract: Extract, people: pa.Table) -> list[str]:
    cases = int(people["is_case"].to_numpy().sum())
    if cases < MIN_CASES:
        return []
    found = extract.query(
        f"""
        SELECT name FROM (
            SELECT DISTINCT {_DIAGNOSIS} AS name, position, is_case
            FROM {within("diagnoses", span(DIAGNOSIS_WINDOWS))}
        )
        GROUP BY name
        HAVING count_if(is_case) >= {MIN_CASES}
            AND count_if(is_case) * $controls > {MIN_RELATIVE_RISK} * count_if(NOT is_case) * $cases
        ORDER BY name
        """,
        {"cases": cases, "controls": len(people) - cases},
        roster=people,
    )
    return [name for (name,) in found.fetchall()]
