"""One name for each test and unit, so that results in different units are never pooled."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from hemaclone.ehr.extract import BLOOD_COUNTS, BODY
from hemaclone.io.cells.numbers import MISSING
from hemaclone.io.units import HAEMOGLOBIN
from hemaclone.text import key, words

NO_UNIT = "no unit"

# Names, then LOINC codes, OMOP concepts and MIMIC items.
_TESTS = {
    "rdw": "rdw, rdw cv, rdw sd, red cell distribution width, red blood cell distribution width, "
    "erythrocyte distribution width, rbc distribution width, lbxrdw, "
    "788-0, 30385-9, 21000-5, 30384-2, 3019897, 3015182, 51277, 52172",
    "monocytes": "monocytes, monocyte, mono, monos, amc, lbdmono, "
    "742-7, 743-5, 26484-6, 5905-5, 26485-3, 3033575, 52074, 51254",
    "platelets": "platelets, platelet, plt, plts, thrombocytes, lbxpltsi, "
    "777-3, 778-1, 26515-7, 3024929, 3007461, 51265, 227457",
    "red_cells": "red cells, red cell, red blood cells, red blood cell, rbc, rcc, erythrocytes, "
    "erythrocyte, lbxrbcsi, 789-8, 790-6, 26453-1, 3020416, 51279",
    "white_cells": "white cells, white cell, white blood cells, white blood cell, wbc, wcc, "
    "leukocytes, leukocyte, leucocytes, leucocyte, lbxwbcsi, "
    "6690-2, 804-5, 26464-8, 3000905, 3010813, 51301, 51300, 220546",
    "haemoglobin": "haemoglobin, hemoglobin, hb, hgb, lbxhgb, 718-7, 59260-0, 3000963, "
    "51222, 50811, 220228",
    "mcv": "mcv, mean corpuscular volume, mean cell volume, lbxmcvsi, "
    "787-2, 30428-7, 3023599, 51250",
    "neutrophils": "neutrophils, neutrophil, neut, neuts, anc, lbdneno, "
    "751-8, 753-4, 26499-4, 770-8, 26511-6, 3013650, 52075, 51256",
    "lymphocytes": "lymphocytes, lymphocyte, lymph, lymphs, lbdlymno, "
    "731-0, 732-8, 26474-7, 736-9, 26478-8, 3004327, 51133, 52769, 51244, 51245",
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

_MICROLITRE, _BILLIONS, _TRILLIONS = "/µL", "10⁹/L", "10¹²/L"
_SPELLINGS = {
    _BILLIONS: "10^3/ul, k/ul, thou/ul, thousand/ul, 1000/ul, /nl, giga/l, billion/l, gpt/l",
    _TRILLIONS: "10^6/ul, m/ul, mil/ul, mill/ul, million/ul, /pl, t/l, tera/l, tpt/l",
    _MICROLITRE: "10^6/l, 1/ul",
    "%": "percent, pct, per cent",
    "fL": "um3, um^3, femtolitre, femtoliter",
    "g/dL": "gm/dl, g/100ml, g%, gram/deciliter",
    "g/L": "gm/l, gram/liter",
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
    **dict.fromkeys(["mg/dL", "µg/dL", "mmol/L", "µmol/L", "nmol/L", "pmol/L", "mEq/L"], ""),
    **dict.fromkeys(["mmol/mol", "pg", "mm"], ""),
}
_CELLS = {_MICROLITRE: 1000.0}
# How many of each other unit make one of ours.
_PER: dict[str, dict[str, float]] = {
    **dict.fromkeys(
        ["monocytes", "platelets", "white_cells", "neutrophils", "lymphocytes"], _CELLS
    ),
    "red_cells": {_MICROLITRE: 1e6, _BILLIONS: 1000},
    "haemoglobin": {unit.name: unit.per for unit in HAEMOGLOBIN},
    "weight": {"g": 1000, "lb": 1 / 0.45359237, "oz": 16 / 0.45359237},
    "height": {"m": 0.01, "mm": 10, "in": 1 / 2.54, "ft": 1 / 30.48},
}
_OURS = BLOOD_COUNTS | BODY
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")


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
}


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
        A test's name -> its unit, for the rows that state none.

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
        self.without_unit: set[str] = set()
        """The blood counts and body measures that had rows with no unit."""

    @property
    def unused(self) -> list[str]:
        """The names in `units` that are no test's."""
        return [name for test, (name, _) in self._given.items() if test not in self._seen]

    def __call__(self, name: str, unit: str, codes: Iterable[str] = ()) -> tuple[str, float]:
        """The test's name with its unit, and what its values are to be divided by."""
        name, unit = _split(" ".join(name.split()), unit)
        test = next(filter(None, map(recognise, [*codes, name])), "")
        ours = _BRACKETED.fullmatch(_OURS.get(test, ""))
        self._seen.add(own := name.casefold())
        name = self._names.setdefault(own, name)
        if not _is_stated(unit):
            in_name = "%" if ours and "%" in name else ""
            unit = self._given[own][1] if own in self._given else in_name
        if not _is_stated(unit):  # under its own name, since RDW-SD and RDW-CV differ in unit
            self.without_unit.update([name] if ours else [])
            return (name if name.endswith(")") else f"{name} ({NO_UNIT})"), 1
        name, spelling = ours[1] if ours else name, _unit_key(unit)
        if spelling == "g/l" and re.search(
            r"(?i)(phil|cyte|blast|cell|platelet)s?( count)?$", name
        ):
            spelling = _unit_key(_BILLIONS)  # G is giga
        if re.match(r"M(I?U|\[IU\])/[a-z]", unit):  # and M before small letters is mega
            spelling = unit
        unit = self._units.setdefault(spelling, unit)
        if ours and unit in _PER.get(test, {}):
            return ours[0], _PER[test][unit]
        return f"{name} ({unit})", 1
