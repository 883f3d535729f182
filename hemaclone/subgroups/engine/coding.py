"""Turn a table's columns into levels, and keep the rule so that new patients are coded alike."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hemaclone import io
from hemaclone.text import counted, key, listed, quoted
from hemaclone.vocabulary import MISSING, NO, YES, name_key, state_of

MAX_LEVELS = 32
MOST_WHOLE_LEVELS = 6
"""A column of whole numbers with more distinct values than this counts as continuous."""
UNKNOWN = -1
"""The code of a missing cell."""

Cuts = Mapping[str, Sequence[float]]

_BLAST_CUTS = {
    r"(bm|(bone)?marrow)blasts?(percent|pct)?": (10.0, 20.0),
    r"(pb|(peripheral)?blood|peripheral)blasts?(percent|pct)?": (0.0,),
}
_FLAGS = dict.fromkeys(NO, 0.0) | dict.fromkeys(YES, 1.0)
_SEXES = {word: sex for sex, words in io.common.SEX.options.items() for word in words}


@dataclass(frozen=True)
class Variable:
    """A column and its levels. A continuous one has `cuts`, each the top of a level."""

    name: str
    levels: tuple[Any, ...]
    cuts: tuple[float, ...] = ()

    def encode(self, column: pd.Series) -> NDArray[np.int8]:
        """Return each cell's position among the levels, or -1 where it is missing."""
        positions, values = _distinct(column)
        if self.cuts:
            known = [isinstance(v, float) and np.isfinite(v) for v in values]
            codes = np.searchsorted(
                self.cuts, [v if k else 0 for v, k in zip(values, known, strict=True)]
            )
            problem = "is not a number. Correct it"
        else:
            lookup = {_meaning(level, self.name): code for code, level in enumerate(self.levels)}
            # A test's result is the same however it is put: 0, "WT" or "not detected".
            by_state = {_state(level): code for level, code in lookup.items()}
            if None not in by_state:
                lookup = {v: by_state[_state(v)] for v in values if _state(v) in by_state} | lookup
            known = [value in lookup for value in values]
            codes = np.array([lookup.get(value, 0) for value in values], int)
            problem = f"is not a level of this model. Use {listed(self.levels, word='or')}"
        wrong = ~np.array([*known, True])[positions]
        refuse(column, wrong, f"{problem}, or leave the cell empty.")
        return np.append(codes, UNKNOWN).astype(np.int8)[positions]


def read(source: io.Source) -> pd.DataFrame:
    """Return the table, indexed by its column of people if it has one."""
    if isinstance(source, pd.DataFrame):
        frame = source.rename(columns=str)
        people = [
            name for keys in io.common.PERSON.keys for name in frame.columns if key(name) in keys
        ]
    else:
        frame = io.read_table(source, [io.common.PERSON])
        people = ["person"] if "person" in frame else []
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise io.InputError(f"Two columns are called {quoted(name)}. Rename or remove one.")
    return frame.set_index(people[0]).rename_axis("person") if people else frame


def match(names: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Return the column for each name that has one. It may be spelt otherwise, or an old symbol."""
    spare: dict[str, list[str]] = {}
    for column in [column for column in columns if column not in names]:
        spare.setdefault(name_key(column), []).append(column)
    found = {}
    for name in names:
        options = [name] if name in columns else spare.get(name_key(name), [])
        if len(options) > 1:
            raise io.InputError(
                f"Columns {listed([*map(quoted, options)])} could each be {name}. Keep only one."
            )
        if options:
            found[name] = options[0]
    return found


def locate(names: Sequence[str], columns: Sequence[str], option: str) -> list[str]:
    """Return the columns that an option names, all of which must be there."""
    found = match(names, columns)
    if absent := [name for name in names if name not in found]:
        raise io.InputError(
            f"{option} names {quoted(absent[0])}, but the table has no such column. "
            f"Its columns are {listed([*map(quoted, columns)], most=30)}."
        )
    return [found[name] for name in names]


def describe(column: pd.Series, cuts: Sequence[float] | None = None) -> Variable:
    """Choose a column's levels.

    As in the paper, a continuous column is cut at its median, except that marrow blasts are cut
    at 10% and 20%, and blood blasts at 0.
    """
    name = str(column.name)
    if cuts is not None:
        return _cut(name, cuts)
    positions, values = _distinct(column)
    numeric = np.array([isinstance(value, float) for value in values], bool)
    if set(values) <= {0.0, 1.0}:
        return Variable(name, (0, 1))
    is_declared = isinstance(column.dtype, pd.CategoricalDtype)
    if numeric.all() and not is_declared:
        numbers = np.array(values)
        refuse(column, np.append(np.isinf(numbers), False)[positions], "is not a finite number.")
        if len(values) > MOST_WHOLE_LEVELS or (numbers % 1).any():
            return _cut(name, _paper_cuts(name, numbers[positions[positions >= 0]]))
    elif numeric.sum() > max(MOST_WHOLE_LEVELS, (~numeric).sum()) and not is_declared:
        stray = np.append(~numeric, False)[positions]
        refuse(column, stray, "is text in a column of numbers. Correct it.")
    if len(values) > MAX_LEVELS:
        raise io.InputError(
            f"Column {quoted(name)} has {len(values):,} different values, and the limit is "
            f"{MAX_LEVELS}. Group them or remove the column. If it names the patients, call it "
            "'person'."
        )
    first = [column.iloc[int((positions == code).argmax())] for code in range(len(values))]
    levels = [
        (int(value) if value % 1 == 0 else value) if isinstance(value, float) else str(cell).strip()
        for value, cell in zip(values, first, strict=True)
    ]
    if any(isinstance(level, str) for level in levels):
        levels = [v if isinstance(v, str) else str(c) for v, c in zip(levels, first, strict=True)]
    if is_declared:
        order = np.argsort(column.cat.categories.get_indexer(first))
        return Variable(name, tuple(levels[i] for i in order))
    return Variable(
        name, tuple(sorted(levels, key=lambda v: v.casefold() if isinstance(v, str) else v))
    )


def encode(variables: Sequence[Variable], frame: pd.DataFrame) -> NDArray[np.int8]:
    """Return a row of codes per variable. An absent column is missing throughout."""
    found = match([variable.name for variable in variables], list(frame.columns))
    codes = np.full((len(variables), len(frame)), UNKNOWN, np.int8)
    for row, variable in zip(codes, variables, strict=True):
        if variable.name in found:
            row[:] = variable.encode(frame[found[variable.name]])
    return codes


def refuse(column: pd.Series, where: NDArray[np.bool_], problem: str) -> None:
    """Raise for the first of these cells. `problem` follows its value in the message."""
    if where.any():
        first, others = int(where.argmax()), int(where.sum()) - 1
        who = "Person" if column.index.name == "person" else "Row"
        raise io.InputError(
            f"{who} {column.index[first]}, column {quoted(column.name)}: "
            f"{quoted(column.iloc[first])} {problem}"
            + (f" The same goes for {counted(others, 'other row')}." if others else "")
        )


def _meaning(cell: Any, name: str) -> float | str | None:
    """What a cell says, however it is spelt: a number, folded text, or None if it is missing."""
    text = str(cell).strip()
    try:
        number = float(text)
    except ValueError:
        folded = text.casefold()
        if text in MISSING and folded != "none":
            return None
        return (
            _SEXES.get(folded, folded)
            if key(name) in {"sex", "gender"}
            else _FLAGS.get(folded, folded)
        )
    return None if np.isnan(number) else number


def _state(meaning: float | str | None) -> str | None:
    if isinstance(meaning, str):
        return state_of(meaning)
    return "present" if meaning == 1 else "absent" if meaning == 0 else None


def _distinct(column: pd.Series) -> tuple[NDArray[np.intp], list[Any]]:
    """Each cell's position in a list of the column's meanings, or -1 where it is missing."""
    positions, cells = pd.factorize(column)
    if column.dtype.kind in "biuf":
        return positions, cells.to_numpy(float).tolist()
    meanings = [_meaning(cell, str(column.name)) for cell in cells]
    known = [meaning for meaning in meanings if meaning is not None]
    if all(map(_state, known)):  # one spelling stands for each result, and a number if there is one
        spellings = {_state(m): m for m in sorted(known, key=lambda m: (type(m) is float, str(m)))}
        meanings = [spellings.get(_state(meaning)) for meaning in meanings]
    merged, values = pd.factorize(np.array([*meanings, None], object))
    return merged[positions], values.tolist()


def _paper_cuts(name: str, values: NDArray[np.float64]) -> Sequence[float]:
    for pattern, cuts in _BLAST_CUTS.items():
        if re.fullmatch(pattern, key(name)):
            return cuts if values.max() > 1 else [cut / 100 for cut in cuts]
    median, lower = np.median(values), values[values < values.max()]
    return [lower.max() if median == values.max() and len(lower) else median]


def _cut(name: str, given: Sequence[float]) -> Variable:
    cuts = np.atleast_1d(np.asarray(given, float))
    if not (0 < len(cuts) < MAX_LEVELS and np.isfinite(cuts).all() and (np.diff(cuts) > 0).all()):
        raise io.InputError(
            f"The cuts for {quoted(name)} must be 1 to {MAX_LEVELS - 1} rising numbers, "
            f"not {given}."
        )
    between = [f"> {low:g} to {high:g}" for low, high in pairwise(cuts)]
    return Variable(name, (f"≤ {cuts[0]:g}", *between, f"> {cuts[-1]:g}"), tuple(cuts.tolist()))
