"""One name for each test and unit, so that results in different units are never pooled."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hemaclone.ehr.extract import BODY
from hemaclone.io import InputError, Question
from hemaclone.text import key, quoted, words
from hemaclone.vocabulary import BLOOD_COUNTS, MISSING

NO_UNIT = "no unit"

_COUNTS = {name: count for name, count in BLOOD_COUNTS.items() if count.codes}
# Names, then LOINC codes, OMOP concepts and MIMIC items.
_TESTS = {
    **{
        name: ", ".join([name, count.label, count.spellings, *count.codes.split()])
        for name, count in _COUNTS.items()
    },
    "bmi": "bmi, body mass index, 39156-5, 3038553",
    "weight": "weight, body weight, wt, 29463-7, 3141-9, 3025315, 3013762, 224639, 226512, 226531",
    "height": "height, body height, 8302-2, 3137-7, 3036277, 3023540, 226707, 226730",
}
_NAMES = {
    name if name[0].isdigit() else key(name): test
    for test, names in _TESTS.items()
    for name in names.split(", ")
}
_FILLER = re.compile(
    r"\b(absolute|abs|count|total|percent|(in|of) blood|by automated|(mass )?volume(?= in blood)"
    r"|entitic volume|ratio|^b(?= (h|leu|ery|thr|plat)))\b"
)

_SPELLINGS = {
    **{u.symbol: ", ".join([u.name, *u.spellings]) for c in _COUNTS.values() for u in c.units},
    "kg/m²": "kg/m^2, kg/sqm, kg.m-2",
    "kg": "kgs, kilogram, kilograms",
    "g": "gram, grams",
    "lb": "lbs, [lb_av], [lb_us], pound, pounds",
    "oz": "[oz_av], ounce, ounces",
    "cm": "centimetre, centimetres, centimeter, centimeters",
    "m": "metre, metres, meter, meters",
    "in": "inch, inches, [in_i], [in_us]",
    "ft": "feet, [ft_i]",
    "U/L": "iu/l, [iu]/l, units/l, unit/l",
    "µg/L": "ng/ml",
    "ng/L": "pg/ml",
    "mg/L": "ug/ml",
    "mmHg": "mm[hg]",
    "mm/h": "mm/hr, mm/hour",
    "s": "sec, seconds",
    **dict.fromkeys(["mg/dL", "µg/dL", "µmol/L", "nmol/L", "pmol/L", "mEq/L"], ""),
    **dict.fromkeys(["mmol/mol", "pg", "mm"], ""),
}
# How many of each other unit make one of ours.
_PER: dict[str, dict[str, float]] = {
    **{name: {u.symbol: u.per for u in count.units} for name, count in _COUNTS.items()},
    "weight": {"g": 1000, "lb": 1 / 0.45359237, "oz": 16 / 0.45359237},
    "height": {"m": 0.01, "mm": 10, "in": 1 / 2.54, "ft": 1 / 30.48},
}
_OURS = {name: count.heading for name, count in _COUNTS.items()} | BODY
_CHOICES = {
    **{name: tuple(unit.symbol for unit in count.units) for name, count in _COUNTS.items()},
    "rdw": ("%", "fL"),
    "bmi": ("kg/m²",),
    "weight": ("kg", *_PER["weight"]),
    "height": ("cm", *_PER["height"]),
}
# In our units, what the greatest result of any real series exceeds.
_FLOORS = {"haemoglobin": 2.5, "platelets": 1}
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")


@lru_cache(1024)
def _unit_key(unit: str) -> str:
    """What the spellings of one unit have in common."""
    text = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u")
    text = re.sub(r"\bper\b(?! cent)", "/", text)
    text = re.sub(r"\s|\{?cells?\}?|\{?#\}?", "", text)
    text = re.sub(r"^[x×*]?10(?:\*\*|[*^e~])?\(?(3|6|9|12)\)?(?=/)", r"10^\1", text)
    return re.sub(r"/(mm\^?3|cumm|cmm|mcl|microlit(re|er))$", "/ul", text).replace("mcg", "ug")


_UNITS = {
    _unit_key(spelling): unit
    for unit, spellings in _SPELLINGS.items()
    for spelling in (unit, *filter(None, spellings.split(", ")))
} | {"g/l": "g/L"}  # and not G/L, which only the test's name can tell from it


def recognise(name: str) -> str | None:
    """The key in `BLOOD_COUNTS` or `BODY` of the test with this name or code, if any."""
    code = re.sub(r"(?i)^loinc\W*", "", name)
    if code[:1].isdigit():
        return _NAMES.get(code)
    both = _BRACKETED.fullmatch(name)  # as in "Mean cell volume (MCV)"
    if both and (test := recognise(both[1])) and test == recognise(both[2]):
        return test
    return _NAMES.get(key(_FILLER.sub("", words(name))))


def _is_stated(unit: str) -> bool:
    return unit not in MISSING and unit.lower() not in ("unk", NO_UNIT)


def _is_impossible(test: str, unit: str, least: float, greatest: float) -> bool:
    count, per = _COUNTS[test], _PER[test].get(unit)
    floor = max(count.minimum, _FLOORS.get(test, 0.02))
    return bool(per and (least / per > count.maximum or 0 < greatest / per < floor))


def _split(name: str, unit: str) -> tuple[str, str]:
    """Take the unit out of a name such as "Hb (g/L)", unless the unit column contradicts it."""
    if both := _BRACKETED.fullmatch(name):
        own = _UNITS.get(_unit_key(both[2]), _unit_key(both[2]))
        if not _is_stated(both[2]) or own == _UNITS.get(_unit_key(unit), _unit_key(unit)):
            return both[1], unit
        if not _is_stated(unit) and (own in _SPELLINGS or "/" in own):
            return both[1], both[2]
    return name, unit


class LabNames:
    """Names one extract's tests. The first spelling that it sees of a name or unit is kept.

    Parameters
    ----------
    units
        A test's name -> its unit, for the rows that state none. "Hb in g/dL" names the rows that
        state that unit.

    Examples
    --------
    >>> name = LabNames()
    >>> name("HGB", "g/l"), name("788-0", "percent"), name("RDW-SD", "fl")
    (('Haemoglobin (g/dL)', 10), ('RDW (%)', 1), ('RDW (fL)', 1))
    """

    def __init__(self, units: Mapping[str, str] | None = None) -> None:
        self._given = {name.casefold(): (name, unit) for name, unit in (units or {}).items()}
        self._seen: set[str] = set()
        self._names: dict[str, str] = {}
        self._units = dict(_UNITS)
        self.without_unit: dict[str, Question] = {}
        """The blood counts and body measures that had rows with no unit, and how to give one."""

    @property
    def unused(self) -> list[str]:
        """The names in `units` that are no test's."""
        return [name for test, (name, _) in self._given.items() if test not in self._seen]

    def __call__(
        self,
        name: str,
        unit: str,
        codes: Iterable[str] = (),
        *,
        span: tuple[float, float] | None = None,
    ) -> tuple[str, float]:
        """The test's name with its unit, and what its values are to be divided by.

        `span` is the least and the greatest value. If none could be in the unit, that is asked.
        """
        name, unit = _split(" ".join(name.split()), unit)
        test = next(filter(None, map(recognise, [*codes, name])), "")
        ours = _BRACKETED.fullmatch(_OURS.get(test, ""))
        name = self._names.setdefault(name.casefold(), name)
        rows = f"{name} in {unit}" if _is_stated(unit) else name
        self._seen |= {name.casefold(), rows.casefold()}
        question = Question("units", rows, _CHOICES.get(test, ()))
        if given := self._given.get(rows.casefold()):
            unit, span = given[1], None
        elif ours and "%" in name and not _is_stated(unit):
            unit = "%"
        if not _is_stated(unit):  # under its own name, since RDW-SD and RDW-CV differ in unit
            self.without_unit |= {name: question} if ours else {}
            return (name if name.endswith(")") else f"{name} ({NO_UNIT})"), 1
        name, spelling = ours[1] if ours else name, _unit_key(unit)
        if spelling == "g/l" and re.search(
            r"(?i)(phil|cyte|blast|cell|platelet)s?( count)?$", name
        ):
            spelling = _unit_key("10⁹/L")  # G is giga
        if re.match(r"M(I?U|\[IU\])/[a-z]", unit):  # and M before small letters is mega
            spelling = unit
        unit = self._units.setdefault(spelling, unit)
        if span and test in _COUNTS and _is_impossible(test, unit, *span):
            raise InputError(
                f"no result for {quoted(rows)} is possible in that unit: they run from "
                f"{span[0]:g} to {span[1]:g}.",
                remedy="Correct the unit",
                question=question,
            )
        if ours and unit in _PER.get(test, {}):
            return ours[0], _PER[test][unit]
        return f"{name} ({unit})", 1
