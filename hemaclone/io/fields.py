"""Fields: the columns that a reader wants, what they may be called and what they may hold."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hemaclone.io.cells import numbers
from hemaclone.io.cells.column import Column
from hemaclone.io.cells.dates import read_dates
from hemaclone.io.errors import Question
from hemaclone.io.units import FRACTION, Unit, in_header, named
from hemaclone.text import counted, key, listed, quoted
from hemaclone.vocabulary import NO, NO_NUMBER, UNDETECTED, YES

_CODE = re.compile(r"(.+?=[^=,;]*|.+)(?:[,;]|$)")  # the code itself may hold a comma, or be >=2
_LESS_THAN = r"^(<=?|[≤＜])\s*"
_WITH_UNIT = r"^(?P<number>.*\d)\s*(?P<unit>[%％]|\pL[\pL/ ]*)\.?$"


@dataclass(frozen=True, eq=False)
class Field:
    """A column that a reader wants. Subclasses say what it holds, by defining `read`.

    Attributes
    ----------
    name
        Its name in the result, and in ``columns=`` and ``units=``.
    aliases
        Its other common names. Letter case, spaces and punctuation do not count.
    fallbacks
        Names that count only when none of those is present, the best first.
    preferred
        Names that outrank all of those, the best first.
    required
        Whether a table without it is an error.
    """

    name: str
    aliases: Sequence[str] = ()
    _: KW_ONLY
    fallbacks: Sequence[str] = ()
    preferred: Sequence[str] = ()
    required: bool = False

    @cached_property
    def keys(self) -> list[frozenset[str]]:
        """The headers that it answers to, in groups of falling rank."""
        groups = [*zip(self.preferred), (self.name, *self.aliases), *zip(self.fallbacks)]
        return [frozenset(self._keys({*map(key, group)})) for group in groups]

    def _keys(self, names: set[str]) -> list[str]:
        return [*names]

    def read(self, column: Column) -> Any:
        """An array with a value for each row."""
        return column.infer()


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Field):
    """Text, with None where it is missing. With `verbatim`, "-" and "none" are values."""

    verbatim: bool = False

    def read(self, column: Column) -> np.ndarray:
        return (column.verbatim if self.verbatim else column.text).to_pandas().to_numpy()


@dataclass(frozen=True, eq=False, kw_only=True)
class Label(Text):
    """Text with few distinct values, as a Categorical. `normalise` sees each of them once."""

    normalise: Callable[[str], str | None] = str

    def read(self, column: Column) -> pd.Categorical:
        codes, texts = column.distinct(verbatim=self.verbatim)
        return relabel(codes, [text and self.normalise(text) for text in texts])


def relabel(codes: np.ndarray, labels: Sequence[str | None]) -> pd.Categorical:
    """The labels at these positions, merged where they are equal. -1 and None are missing."""
    merged, categories = pd.factorize(np.array([*labels, None], object))
    narrow = merged.astype(np.min_scalar_type(-len(merged) - 1))
    return pd.Categorical.from_codes(narrow[codes], pd.Index(categories, object), validate=False)


@dataclass(frozen=True, eq=False)
class Date(Field):
    """Calendar dates. ``units=`` takes "day first" or "month first" where the table can't tell."""

    def read(self, column: Column) -> np.ndarray:
        return read_dates(column)


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice(Field):
    """One of a few values, each with its spellings. ``units=`` takes codes: "1=male, 2=female"."""

    options: Mapping[Any, Sequence[str]]

    def read(self, column: Column) -> np.ndarray:
        known = {
            self._spelling(spelling): value
            for value, spellings in self.options.items()
            for spelling in (str(value), *spellings)
        }
        example = ", ".join(f"{code}={value}" for code, value in enumerate(self.options, 1))
        index, texts = column.distinct()
        choices, written = tuple(map(str, self.options)), tuple(filter(None, texts))
        question = Question("units", self.name, choices, codes=written, example=example)
        in_header = re.findall(r"(\w+) ?= ?(\w+)", column.header)  # Sex (1=male, 2=female)
        pairs = [
            f"{code}={meaning}"
            for pair in in_header
            for code, meaning in [sorted(pair, key=str.isalpha)]
            if self._spelling(meaning) in known
        ]
        codes: dict[str, Any] = {}
        for pair in _CODE.findall(column.unit) if column.unit else pairs:
            code, _, meaning = map(self._spelling, pair.rpartition("="))
            if not code or meaning not in known:
                raise column.wrong_unit(f"{quoted(pair)} is no code for {self.name}.", question)
            if codes.setdefault(code, known[meaning]) != known[meaning]:
                raise column.wrong_unit(f"{quoted(code)} is given two meanings.", question)
            column.notes.append(f"{code} is {codes[code]}")
        meanings = self._still_usual(known, codes) | codes
        values = pd.Series([text and meanings.get(self._spelling(text)) for text in texts])
        column.refuse(
            (values.isna().to_numpy() & pd.notna(texts))[index],
            f"is not {listed(choices, word='or')}. Correct it or leave it empty.",
            question=question,
        )
        return values.to_numpy()[index]

    @staticmethod
    def _still_usual(known: dict[str, Any], codes: dict[str, Any]) -> dict[str, Any]:
        """The usual spellings that can be taken at their word beside the stated codes.

        Once 1 or "yes" has changed its meaning, no other such token can be trusted. And once 2
        means dead, 1 may well not.
        """
        is_recoded = any(known.get(code, value) != value for code, value in codes.items())
        numbered = {codes[code] for code in codes.keys() - known if re.fullmatch(r"-?\d+", code)}

        def is_in_doubt(spelling: str, value: Any) -> bool:
            if spelling.isdigit():
                return is_recoded or value in numbered
            return is_recoded and (len(spelling) == 1 or spelling in (*YES, *NO))

        return {s: value for s, value in known.items() if not is_in_doubt(s, value)}

    @staticmethod
    def _spelling(text: str) -> str:
        if number := re.fullmatch(r"\s*(\d[\d\s_.,]*?)(\.0+|,00?)?\s*", text):
            return number[1]  # 1.0 is 1, but 1 0 is not 10
        return re.sub(r"[\s_]+", "", text.casefold())


@dataclass(frozen=True, eq=False, kw_only=True)
class Number(Field):
    """Numbers as floats, with NaN where they are missing.

    Attributes
    ----------
    minimum, maximum
        The range allowed, ends included, after any conversion.
    positive
        Whether zero is refused too.
    whole
        Whether they are counts.
    units
        The units that it may come in. The first is that of the result.
    assume
        The unit of a column that states none, if no unit has a `typical` range to tell by. Without
        it, the user is asked.
    conventions
        Headers that state no unit, but always have the same, each with that unit.
    detection_limit
        Whether it has one. A cell such as "ND", "neg" or "<1%" is then 0, and `Table.limits` gives
        the limit that it states. Otherwise such a cell is refused. It is never taken as missing.
    """

    minimum: float = -math.inf
    maximum: float = math.inf
    positive: bool = False
    whole: bool = False
    units: Sequence[Unit] = ()
    assume: Unit | None = None
    conventions: Sequence[tuple[str, Unit]] = ()
    detection_limit: bool = False

    def _keys(self, names: set[str]) -> list[str]:
        units = [spelling for unit in self.units for spelling in unit.keys]
        units += ["n", "count"] if self.whole else []
        forms = [(name + u, f"{name}in{u}", u + name) for name in names for u in units]
        return [*names, *chain.from_iterable(forms)]

    def read(self, column: Column) -> np.ndarray:
        values = column.plain_numbers(whole=self.whole)
        marked: dict[Unit, np.ndarray] = {}
        is_limit = None
        if values is None:
            text, is_limit = self._below_limit(column)
            values, marked = self._interpret(column, text)
        if column.unit_column:
            marked = self._with_row_units(column.unit_column, marked)
        column.refuse(np.isinf(values), "is not a finite number. Correct it or leave it empty.")
        if self.units:
            values = self._convert(column, values, marked)
        elif column.unit is not None:
            raise column.wrong_unit(f"{self.name} has no unit to state.", Question("units"))
        if self.whole:
            column.refuse(values > np.floor(values), "is not a whole number. Give the count.")
        outside = (values < self.minimum) | (values > self.maximum)
        if self.positive:
            outside |= values <= 0
        if outside.any():
            self._refuse_range(column, outside)
        if is_limit is not None and is_limit.any():
            question = self._question if self.units else None
            problem = "is no limit, since every value is below it."
            column.refuse(is_limit & (values == self.maximum), problem, "Correct it", question)
            column.limits = np.where(is_limit, values, np.nan)
            values = np.where(is_limit, 0, values)
        return values

    def _below_limit(self, column: Column) -> tuple[pa.ChunkedArray, np.ndarray]:
        """The text with 0 for "ND" and 1% for "<1%", and the cells that state a limit so."""
        text = numbers.without(column.text, pa.array(sorted(NO_NUMBER)))
        is_word = pc.is_in(text, pa.array(sorted(UNDETECTED))).to_numpy()
        is_limit = numbers.matches(text, _LESS_THAN) & ~is_word
        if (is_below := is_word | is_limit).any():
            column.refuse(
                is_below & (not self.detection_limit),
                f"says that {self.name} is below a limit, but a number is needed. "
                "Write the number to use, or leave the cell empty if it was not measured.",
            )
            column.undetected = is_below
            column.notes.append(f"{counted(is_below.sum(), 'value')} below the limit of detection")
            text = pc.if_else(is_word, "0", pc.replace_substring_regex(text, _LESS_THAN, ""))
        return text, is_limit

    def _interpret(
        self, column: Column, text: pa.ChunkedArray
    ) -> tuple[np.ndarray, dict[Unit, np.ndarray]]:
        """The numbers, and the cells that carry a unit of their own, such as 12%."""
        marked: dict[Unit, np.ndarray] = {}
        if self.units and numbers.matches(text, r"[^\d]$").any():
            parts = pc.extract_regex(text, _WITH_UNIT)
            suffixes = pc.struct_field(parts, "unit")
            for suffix in pc.unique(suffixes).drop_null().to_pylist():
                if unit := named(suffix, self.units):
                    where = pc.equal(suffixes, suffix).fill_null(False).to_numpy()
                    marked[unit] = marked.get(unit, False) | where
                    text = pc.if_else(where, pc.struct_field(parts, "number"), text)
        values, ambiguous = numbers.parse(text, column.habits.decimal_mark, whole=self.whole)
        column.refuse(
            np.isnan(values) & text.is_valid().to_numpy(),
            "is not a number. Write the number alone, or leave the cell empty if it is not known.",
        )
        column.refuse(
            ambiguous,
            "may have a decimal comma or a thousands separator. "
            "Write it with a decimal point, or with no separator.",
        )
        return values, marked

    def _with_row_units(
        self, units: Column, marked: dict[Unit, np.ndarray]
    ) -> dict[Unit, np.ndarray]:
        """The cells that carry a unit, and those for which a column of units gives one."""
        codes, texts = units.distinct()
        marked, is_bare = dict(marked), ~np.any([*marked.values()], axis=0)
        for code, text in enumerate(texts):
            if text and (unit := named(text, self.units)):
                marked[unit] = marked.get(unit, False) | ((codes == code) & is_bare)
            elif text:
                known = listed(self._question.choices, word="or")
                units.refuse(codes == code, f"is no unit of {self.name}. Use {known}.")
        return marked

    def _convert(
        self, column: Column, values: np.ndarray, marked: dict[Unit, np.ndarray]
    ) -> np.ndarray:
        conversions = list(marked.items())
        bare = ~np.isnan(values) & (values != 0)  # zero is zero in any unit
        for unit, where in marked.items():
            bare &= ~where
            self._record(column, unit, "the cells say")
        stated = self._stated_unit(column)
        if bare.any():
            unit, why = stated or self._unstated_unit(column, values, bare)
            if not stated and marked and set(marked) != {unit}:
                self._ask(column, bare, "has no unit, though other cells have one.", "Give it one")
            may_be_scaled = column.layout.hides_formats and unit.name == "percent"
            if may_be_scaled and column.unit is None and values[bare].max() <= 1:
                problem = "may be a percentage, or a fraction shown as one."
                question = Question("units", self.name, (unit.name,))
                column.refuse(bare, problem, "Save the workbook as .xlsx", question)
            if not stated and unit is FRACTION[0] and column.origins[0].endswith(".."):
                problem = "may be a percentage, since R turns (%) into dots."
                self._ask(column, bare, problem, "Correct the header")
            if stated and column.unit is None:
                self._doubt_header(column, unit, values, bare)
            if not stated:
                column.questions.append(replace(self._question, answer=unit.name))
            conversions.append((unit, bare))
            self._record(column, unit, why)
        for unit, where in conversions:
            if unit.per != 1:
                values = np.where(where, values / unit.per, values)
        return values

    def _stated_unit(self, column: Column) -> tuple[Unit, str] | None:
        headed = in_header(column.header, self.units)
        if column.unit is None:
            return (headed, "the header says") if headed else None
        if (unit := named(column.unit, self.units)) is None:
            problem = f"{quoted(column.unit)} is no unit of {self.name}."
            raise column.wrong_unit(problem, self._question)
        if headed not in (None, unit):
            problem = f"the header says {headed.name}, but {unit.name} was stated."
            question = Question("units", self.name, (headed.name,))
            raise column.wrong_unit(problem, question, "Correct the header")
        return unit, "you stated"

    def _doubt_header(
        self, column: Column, unit: Unit, values: np.ndarray, bare: np.ndarray
    ) -> None:
        """Ask if every value is too small for the header's unit, as in 250 platelets per µL."""
        is_scaled = unit.per > 1 and unit not in FRACTION  # any percentage may be small
        if is_scaled and unit.typical and np.abs(values[bare]).max() < unit.typical[0]:
            problem = f"is very low for {self.name} in {unit.name}, which the header says."
            question = Question("units", self.name, (unit.name,))
            column.refuse(bare, problem, "Correct the header", question)

    def _unstated_unit(
        self, column: Column, values: np.ndarray, bare: np.ndarray
    ) -> tuple[Unit, str]:
        """The one unit that suits every value."""
        for header, unit in self.conventions:
            if key(header) == key(column.header):
                return unit, "is usual under this header"
        ranges = {unit: unit.typical for unit in self.units if unit.typical}
        if not ranges and self.assume:
            return self.assume, "is usual"
        sizes = np.abs(values)  # a negative value is out of range in any unit
        least, most = sizes[bare].min(), sizes[bare].max()
        suited = [unit for unit, (low, high) in ranges.items() if low <= least and most <= high]
        if len(suited) == 1:
            return suited[0], "the values show"
        # No fraction is 12.5, while any percentage may be small.
        if FRACTION[1] in ranges and 2 * np.count_nonzero(sizes[bare] > 1) > bare.sum():
            return FRACTION[1], "most values show"
        # A program gives fractions under our own name, so its 1 is not 1%.
        if column.was_read or (column.is_from_program and FRACTION[0] in suited):
            return self.units[0], "is usual"
        if suited or not ranges:
            self._ask(column, bare, "has no unit.", "Name one in the header")
        strays = {u: bare & ((sizes < low) | (sizes > high)) for u, (low, high) in ranges.items()}
        nearest = min(strays, key=lambda unit: strays[unit].sum())
        problem = f"does not look like {self.name} in {nearest.name}"
        problem += "." if strays[nearest].sum() == bare.sum() else ", as other values do."
        remedy = "Correct it. If it is right, name the column's unit in the header"
        raise column.error(strays[nearest], problem, remedy, self._question)

    def _ask(self, column: Column, where: np.ndarray, problem: str, remedy: str) -> None:
        first = np.arange(len(where)) == where.argmax()
        column.refuse(first, problem, remedy, self._question)

    def _record(self, column: Column, unit: Unit, why: str) -> None:
        if unit.per != 1:
            column.notes.append(f"converted from {unit.name} to {self.units[0].name}, as {why}")

    @property
    def _question(self) -> Question:
        return Question("units", self.name, tuple(unit.name for unit in self.units))

    def _refuse_range(self, column: Column, outside: np.ndarray) -> None:
        bounds = [f"at least {self.minimum:g}"] if self.minimum > -math.inf else []
        bounds = ["above 0"] if self.positive else bounds
        bounds += [f"at most {self.maximum:g}"] if self.maximum < math.inf else []
        problem = f"is out of range: {self.name} must be {listed(bounds)}"
        if not self.units:
            column.refuse(outside, f"{problem}. Correct it or leave it empty.")
        else:
            unit = "; ".join(column.notes) or self.units[0].name
            remedy = "Correct it. If the whole column is in another unit, name that in the header"
            is_open = len(self.units) > 1 and not in_header(column.header, self.units)
            column.refuse(
                outside, f"{problem} ({unit}).", remedy, self._question if is_open else None
            )
