"""Lay each person's calls side by side, with what their missing rows say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hemaclone.fitness.engine.model import Integers, Readings
from hemaclone.fitness.series import Series

MOST_TOGETHER = 20
"""A person's largest variants that are fitted as one family. Any others are fitted one by one."""

# The chance of no call whatever the VAF. With no row before a call, the gene may not have been read
# well enough, and with none between two calls it may well not have been tested.
_MISSED, _MISSED_BEFORE, _MISSED_BETWEEN = 1e-4, 0.01, 0.5
_MONTH = 1 / 12  # from a call, within which a test that lacks it was of other genes
_ALLOWANCE, _BIAS = 3, 0.01  # standard errors, and VAF, by which one copy may read above 0.5


def lay_out(series: Series) -> Iterator[tuple[Integers, Readings]]:
    """Yield each family's rows of ``series.variants``, which are its clones from 1, and its reads.

    The order is by name, so that it does not depend on the table's.
    """
    variants, tests = series.variants, series.tests.groupby("person").indices
    reads = series.visits[["alt_reads", "depth", "limit"]].to_numpy()
    age, depth, limit = series.tests[["age", "depth", "limit"]].to_numpy(float).T
    largest = np.maximum.reduceat(series.visits["vaf"].to_numpy(), series.first[:-1])
    is_sequenced = ~variants["is_fraction"].to_numpy()
    ordered = variants.sort_values(["person", "gene", "variant"]).index.to_numpy()
    people = pd.Series(ordered).groupby(variants["person"].to_numpy()[ordered]).indices
    for person, places in people.items():
        rows, own = ordered[places], tests.get(person, places[:0])
        is_large = np.argsort(np.argsort(-largest[rows], kind="stable")) < MOST_TOGETHER
        for family in [rows[is_large], *rows[~is_large, None]]:
            spans = [slice(series.first[row], series.first[row + 1]) for row in family]
            ages = np.unique(np.concatenate([age[own], *(series.age[span] for span in spans)]))
            table, tested = np.zeros((4, len(family) + 1, len(ages))), ages.searchsorted(age[own])
            for clone, (row, span) in enumerate(zip(family, spans, strict=True), 1):
                listed = ages.searchsorted(series.age[span])
                if is_sequenced[row]:
                    table[1, clone, tested], table[2, clone, tested] = depth[own], limit[own]
                    is_near = np.abs(ages[:, None] - ages[listed]).min(axis=1) < _MONTH
                    table[1, clone, is_near | np.isin(ages, series.untested.get(row, ()))] = 0
                missed = table[3, clone]
                missed[:], missed[: listed[-1]] = _MISSED, _MISSED_BETWEEN
                missed[: listed[0]], missed[listed] = _MISSED_BEFORE, _MISSED
                table[:3, clone, listed] = reads[span].T
            yield family, _with_second_copies(ages, table, np.append(1, series.copies[family]))


def _with_second_copies(ages: np.ndarray, table: np.ndarray, copies: np.ndarray) -> Readings:
    """Add an unread clone for each variant whose VAF is too high for one copy in every cell."""
    alt, depth, limit, _ = table
    vaf = np.where(limit > 0, limit / 3, (alt + 0.5) / (depth + 1))
    for row in np.flatnonzero((depth[1:] == 0).any(axis=1)) + 1:
        vaf[row] = np.interp(ages, ages[depth[row] > 0], vaf[row, depth[row] > 0])
    is_high = vaf - 0.5 > _ALLOWANCE * np.sqrt(0.25 / np.maximum(depth, 1) + _BIAS**2)
    doubled = np.flatnonzero(is_high.any(axis=1) & (copies == 2))
    second = np.zeros(len(copies) + len(doubled), np.int64)
    second[doubled] = len(copies) + np.arange(len(doubled))
    seen = np.minimum(vaf * copies[:, None], 0.99)
    twice = np.clip(2 * vaf[doubled] - 1, seen[doubled] / 20, 0.98)
    alt, depth, limit, missed = np.concatenate([table, 0 * table[:, doubled]], axis=1)
    copies = np.append(copies, np.ones(len(doubled)))
    return Readings(ages, alt, depth, limit, missed, np.vstack([seen, twice]), copies, second)
