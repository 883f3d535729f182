"""From calls at any number of visits to each variant's series, and its size at the latest test."""

from typing import Any

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.risk.drivers import is_silent, judge_calls
from hemaclone.text import quoted

_ROUNDING = 0.06  # years by which a visit may follow an age that is given to a tenth
_WORK_UP = 1 / 12  # years within which tests add to each other
_DESCRIBED = ["row", "person", "gene", "variant", "consequence", "chromosome"]
_ANNOTATIONS = ["variant", "consequence", "population_af", "caller_filter"]
_UNREAD = "has no gene or no VAF. Fill it in: leaving it out would understate the risk."
_UNDATED = "Give the age at each, or keep one."


def follow_clones(calls: pd.DataFrame, ages: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the ``clones`` and ``readings`` of `Carriers` of these ages.

    A call's ``row`` is its person's place in ``ages``.
    """
    calls, is_test = _dated(calls, ages)
    row, age, vaf = (calls[name].to_numpy() for name in ("row", "age", "vaf"))
    _refuse_later_tests(calls[is_test], ages)
    visit = _codes(row, age)
    gene, clone = _identify(calls, visit)
    is_read = calls["gene"].notna().to_numpy() & ~np.isnan(vaf)

    # A row with a gene alone, and no VAF, says that the whole gene was not tested then.
    is_gap, gene_at = np.isnan(vaf) & ~is_test, _codes(gene, visit)
    is_whole_gene = calls["variant"].isna().to_numpy()
    skips_gene = is_gap & is_whole_gene & ~np.isin(gene_at, gene_at[is_read])
    is_followed = np.where(skips_gene, np.isin(gene, gene[is_read]), np.isin(clone, clone[is_read]))
    _refuse(calls, is_gap & ~is_followed, _UNREAD, unless_silent=True)

    # Each variant is described by its last sighting, and has a cell for each of its person's tests.
    order = np.lexsort((vaf, age, vaf > 0, clone))
    order = order[is_read[order]]
    clones = _judged(calls.take(order[::-1]), clone[order[::-1]])
    tests = np.flatnonzero(is_test)
    tests = tests[np.unique(visit[tests], return_index=True)[1]]
    first, end = (np.searchsorted(row[tests], clones["row"], side) for side in ("left", "right"))
    which = np.repeat(np.arange(len(clones)), end - first)
    test = tests[np.arange(len(which)) - np.searchsorted(which, which) + first[which]]

    call = clones.index.to_numpy()[which]
    cells = pd.Index(clone[call] * len(calls) + visit[test])
    cell = cells.get_indexer(clone * len(calls) + visit)
    readings = _pooled(calls, np.where(is_read, cell, -1), len(cells))

    def gene_has(rows: np.ndarray) -> np.ndarray:
        return np.isin(gene[call] * len(calls) + visit[test], (gene * len(calls) + visit)[rows])

    # No row means not found only in a panel: a test with a call, or one that says it had none.
    is_panel = np.isin(visit[test], visit[(vaf > 0) | (is_test & ~is_read)])
    is_covered = (is_panel | gene_has(is_read & is_whole_gene)) & ~gene_has(skips_gene)
    is_covered &= ~np.isin(np.arange(len(cells)), cell[is_gap])
    kept = readings["listed"] | (is_covered & ~_just_seen(which, age[test], readings["vaf"] > 0))
    readings = {"clone": which, "age": age[test]} | readings
    series = pd.DataFrame({name: values[kept] for name, values in readings.items()})

    latest = np.searchsorted(which[kept], np.arange(len(clones)), "right") - 1
    clones["vaf"], clones["age"] = (readings[name][kept][latest] for name in ("vaf", "age"))
    clones["untested"] = clones["age"].to_numpy() < age[tests[end - 1]]
    return clones.reset_index(drop=True), series


def _dated(calls: pd.DataFrame, ages: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """The calls, with their person's age where they have none, and which of them show a test."""
    blank = dict.fromkeys(_DESCRIBED) | dict.fromkeys(["age", "depth", "limit"], np.nan)
    calls = pd.DataFrame(blank | {name: calls[name].to_numpy() for name in calls}, copy=False)
    row, age, vaf = (calls[name].to_numpy() for name in ("row", "age", "vaf"))
    no_gene, is_undated = calls["gene"].isna().to_numpy(), np.isnan(age)
    is_call = (vaf > 0) | calls["variant"].notna().to_numpy()
    _refuse(calls, no_gene & is_call, _UNREAD, unless_silent=True)
    is_serial = np.isin(row, row[~is_undated])
    is_test = np.where(no_gene, ~(is_undated & is_serial), ~np.isnan(vaf))
    _refuse(calls, is_test & is_undated & is_serial, "has no age, as others have. Fill it in.")
    for name in calls.columns.intersection(["sample", "visit"]):
        samples = pd.factorize(calls[name])[0]
        several = _varies(samples, row, is_test & is_undated & (samples >= 0))
        _refuse(calls, several, f"is from one of several samples. {_UNDATED}")
    names = _codes(row, calls["gene"], calls["variant"])
    several = _varies(vaf, names, is_test & is_undated & calls["variant"].notna().to_numpy())
    _refuse(calls, several, f"has several VAFs. {_UNDATED}")
    calls["age"] = np.where(is_serial, age, ages[row])
    return calls, is_test


def _refuse_later_tests(tests: pd.DataFrame, ages: np.ndarray) -> None:
    """A whole age covers that year of life, and a first test may follow any age by a year."""
    row, age = tests["row"].to_numpy(), tests["age"].to_numpy()
    first = np.full(len(ages), np.nan)
    np.fmin.at(first, row, age)
    until = ages + np.where(ages % 1 == 0, 1, _ROUNDING)
    is_later = np.where(age == first[row], age > ages[row] + 1, age >= until[row])
    if is_later.any():
        whose = row[at := is_later.argmax()]
        raise io.InputError(
            f"The age of person {quoted(tests['person'].iloc[at])} is given as {ages[whose]:g}, "
            f"but the last visit was at {age[row == whose].max():g}. Give today's age, or leave "
            "the later tests out."
        )


def _just_seen(clone: np.ndarray, age: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """Whether each cell's clone was seen in the same work-up. Cells are by clone, then age."""
    time = 1000.0 * clone + np.nan_to_num(age)  # which keeps the clones a lifetime apart
    before, after = np.searchsorted(time[is_seen], [time - _WORK_UP, time + _WORK_UP])
    return after > before


def _identify(calls: pd.DataFrame, visit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each person's gene, and for each variant. Unnamed ones are matched by size."""
    gene = _codes(calls["row"], calls["gene"])
    change = _codes(gene, calls["variant"])
    alike = _codes(change, visit, *(calls[name] for name in ("sample", "visit") if name in calls))
    order = np.lexsort((-calls["vaf"].to_numpy(), alike))
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.searchsorted(alike[order], alike[order])
    return gene, _codes(change, np.where(calls["variant"].isna(), rank, 0))


def _judged(calls: pd.DataFrame, clone: np.ndarray) -> pd.DataFrame:
    """The first call of each clone, with its verdict and whether it is ``counted``."""
    judged, first = judge_calls(calls), np.unique(clone, return_index=True)[1]
    kept = (*_DESCRIBED, "driver", "verdict", "reason", "leukaemic", "vaf", "age")
    clones: dict[str, Any] = {name: judged[name].values[first] for name in kept}
    # A gene and a VAF alone are a row of a table of drivers, and nothing can overrule that.
    is_bare = np.all([calls[name].isna() for name in _ANNOTATIONS if name in calls], axis=0)
    clones["counted"] = (is_bare | judged["driver"].to_numpy(bool, na_value=True))[first]
    is_seen = judged["vaf"].to_numpy()[first] > 0
    clones["leukaemic"] = clones["leukaemic"] & clones["counted"] & is_seen
    clones["last_seen"] = np.where(is_seen, clones["age"], np.nan)
    return pd.DataFrame(clones, calls.index[first])


def _pooled(calls: pd.DataFrame, cell: np.ndarray, size: int) -> dict[str, np.ndarray]:
    """Each cell's replicates as one reading, weighted by depth if all have one. None gives 0."""
    vaf, depth, limit = (calls[name].to_numpy(float) for name in ("vaf", "depth", "limit"))
    order = np.lexsort((depth, vaf))  # so that the order of rows cannot change a sum's last digit
    order = order[cell[order] >= 0]
    cell, vaf, depth = cell[order], vaf[order], depth[order]
    count, reads = np.bincount(cell, minlength=size), np.bincount(cell, depth, size)
    share = np.where(reads[cell] > 0, depth / reads[cell], 1 / count[cell])
    lowest = np.full(size, np.nan)
    np.fmin.at(lowest, cell, limit[order])
    return {
        "vaf": np.bincount(cell, share * vaf, size).astype(float),
        "depth": np.where(reads > 0, reads, np.nan),
        "limit": lowest,
        "listed": count > 0,
    }


def _codes(*columns: pd.Series | np.ndarray) -> np.ndarray:
    """A number for each distinct combination of values, in their sorted order."""
    codes = np.zeros(len(columns[0]), int)
    for column in columns:
        own, values = pd.factorize(np.asarray(column), sort=True)
        codes = codes * (len(values) + 1) + own + 1
    return np.unique(codes, return_inverse=True)[1]


def _varies(values: np.ndarray, group: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Whether each of the rows `among` differs from the first such row of its group."""
    _, first, place = np.unique(group[among], return_index=True, return_inverse=True)
    differs = among.copy()
    differs[among] = values[among] != values[among][first][place]
    return differs


def _refuse(
    calls: pd.DataFrame, where: np.ndarray, problem: str, *, unless_silent: bool = False
) -> None:
    if not where.any():
        return
    bad = calls[where]
    if len(bad := bad[~is_silent(bad)] if unless_silent else bad):
        gene, person = bad[["gene", "person"]].iloc[0]
        which = f"The {gene} variant" if pd.notna(gene) else "A variant"
        raise io.InputError(f"{which} of person {quoted(person)} {problem}")
