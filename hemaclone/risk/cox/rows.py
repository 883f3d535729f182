"""Check a table of follow-up and turn it into the Cox model's arrays."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hemaclone.io.errors import InputError
from hemaclone.risk.cox.arrays import CoxData
from hemaclone.risk.cox.kernels import Floats, Integers
from hemaclone.text import counted, listed, quoted

Groups = Mapping[str, Sequence[str]]

_FOLLOW_UP = ("person", "start", "stop", "event", "weight")


class FollowUp(NamedTuple):
    """A checked table. ``person`` numbers each row's person from 0."""

    data: CoxData
    design: Floats
    weights: Floats
    person: Integers


def read_groups(groups: Groups) -> dict[str, str]:
    """Return each covariate's group."""
    if not groups or not isinstance(groups, Mapping):
        raise ValueError("groups must name the covariates, as in {'genes': ['TET2', 'TP53']}.")
    pairs = []
    for group, names in groups.items():
        if not len(names):
            raise ValueError(f"The group {quoted(group)} has no covariates. Leave it out.")
        pairs += [(name, group) for name in ([names] if isinstance(names, str) else names)]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{quoted(name)} is listed {count} times. Put it in one group, once.")
    return dict(pairs)


def read_follow_up(rows: pd.DataFrame, covariates: Sequence[str]) -> FollowUp:
    # Otherwise a column headed "Weight" would be passed over, and the fit silently unweighted.
    for column in rows.columns:
        name = str(column).strip().lower()
        if name in _FOLLOW_UP and name not in rows and column not in covariates:
            rows = rows.rename(columns={column: name})
    stop, event = read_numbers(rows, ["stop", "event"]).T
    start = read_numbers(rows, ["start"])[:, 0] if "start" in rows else np.zeros(len(rows))
    weights = read_numbers(rows, ["weight"])[:, 0] if "weight" in rows else np.ones(len(rows))
    _refuse(rows, "stop", stop <= start, "It must be after the row's start, which by default is 0.")
    _refuse(rows, "event", (event != 0) & (event != 1), "Write 1 for an event and 0 for none.")
    _refuse(rows, "weight", weights < 0, "A weight must be 0 or more.")
    design = read_numbers(rows, covariates)
    person = _read_people(rows, start, stop)
    return FollowUp(CoxData(design, stop, event, start=start), design, weights, person)


def read_numbers(rows: pd.DataFrame, names: Sequence[str]) -> Floats:
    """Return the columns as a matrix of finite numbers."""
    if absent := [quoted(name) for name in names if name not in rows]:
        present = listed([quoted(name) for name in rows.columns]) or "none"
        raise InputError(f"The rows have no column {listed(absent, word='or')}, only {present}.")
    matrix = np.empty((len(rows), len(names)), order="F")
    for place, name in enumerate(names):
        column = rows[name]
        if column.ndim > 1:
            raise InputError(f"More than one column is called {quoted(name)}. Keep one.")
        if column.dtype.kind in "mM":
            raise InputError(f"Column {quoted(name)} holds dates or durations. Give it in years.")
        if column.dtype != float:
            column = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
        matrix[:, place] = column
        remedy = "Give a finite number, or leave the row out."
        _refuse(rows, name, ~np.isfinite(matrix[:, place]), remedy)
    return matrix


def _read_people(rows: pd.DataFrame, start: Floats, stop: Floats) -> Integers:
    if "person" not in rows:
        return np.arange(len(rows))
    person, names = pd.factorize(rows["person"])
    _refuse(rows, "person", person < 0, "Say whose row it is.")
    if len(names) < len(rows):
        order = np.lexsort((start, person))
        earlier, later = order[:-1], order[1:]
        overlaps = np.zeros(len(rows), bool)
        overlaps[later] = (person[later] == person[earlier]) & (start[later] < stop[earlier] - 1e-9)
        remedy = "This person's rows overlap in time. Start each where the one before stops."
        _refuse(rows, "person", overlaps, remedy)
    return person


def _refuse(rows: pd.DataFrame, column: str, bad: NDArray[np.bool_], remedy: str) -> None:
    if bad.any():
        first, others = bad.argmax(), bad.sum() - 1
        value = rows[column].iloc[first]
        shown = "missing" if pd.isna(value) else quoted(value)
        more = f" (one of {counted(others + 1, 'such row')})" if others else ""
        raise InputError(
            f"Column {quoted(column)} is {shown} in row {rows.index[first]}{more}. {remedy}"
        )
