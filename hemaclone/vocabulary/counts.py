"""The blood counts: their names, laboratory codes, units and possible ranges."""

from dataclasses import dataclass, replace
from functools import cached_property

from hemaclone.text import key


@dataclass(frozen=True)
class Unit:
    """One way to express a quantity.

    Attributes
    ----------
    name
        As messages and ``units=`` spell it.
    per
        How many of it make one of the unit that the reader returns.
    spellings
        Its other names in headers and cells.
    typical
        The lowest and highest value to be expected in it. A column that states no unit is in this
        one if all its values are in this range, and in no other unit's. Leave it out where values
        cannot tell.
    """

    name: str
    per: float = 1
    spellings: tuple[str, ...] = ()
    typical: tuple[float, float] | None = None

    @cached_property
    def keys(self) -> frozenset[str]:
        """Its name and spellings, in the form in which they are matched."""
        return frozenset(map(key, (self.name, *self.spellings)))

    @property
    def symbol(self) -> str:
        """How a figure or a sentence writes it."""
        return _SYMBOLS.get(self.name, self.name)


@dataclass(frozen=True)
class BloodCount:
    """One measurement of blood or marrow.

    Attributes
    ----------
    label, spellings
        Its name for a reader, and its other names, with commas between them.
    codes
        Its LOINC codes, OMOP concepts, MIMIC items and NHANES variable. Some are for a relative
        in another unit, such as a percentage of the white cells, so they need their unit.
    units
        Those that it comes in. The first is ours.
    maximum, minimum
        The range that is possible, in our unit.
    """

    label: str
    spellings: str
    codes: str
    units: tuple[Unit, ...]
    maximum: float
    minimum: float = 0

    @property
    def heading(self) -> str:
        """Its label with our unit, as in "Platelets (10⁹/L)"."""
        return f"{self.label} ({self.units[0].symbol})"


def _per_microlitre(*amounts: str) -> tuple[str, ...]:
    return tuple(f"{amount}/{volume}" for amount in amounts for volume in ("uL", "µL", "mm3"))


_SYMBOLS = {"percent": "%", "10^9/L": "10⁹/L", "10^12/L": "10¹²/L", "cells/uL": "/µL"}
_PERCENT = (Unit("percent", 1, ("percentage", "pct", "per cent")),)
_ONES = Unit("cells/uL", 1000, ("10^6/L", "1/uL", *_per_microlitre("", "cells", "per")))
_BILLIONS = Unit(
    "10^9/L",
    spellings=(
        *("x10^9/L", "10e9/L", "x10e9/L", "G/L", "giga/L", "billion/L", "Gpt/L", "/nL"),
        *("1000/uL", "thou/uL", "thousand/uL", "K/uL", "K/µL", *_per_microlitre("10^3", "x10^3")),
    ),
)
_TRILLIONS = Unit(
    "10^12/L",
    1,
    ("T/L", "tera/L", "Tpt/L", "/pL", *_per_microlitre("10^6", "M", "mil", "mill", "million")),
)


def _cells(
    label: str, spellings: str, codes: str, most: float, either: tuple[float, float]
) -> BloodCount:
    """Cells in 10^9/L. A number within `either` may as well be of cells in a microlitre."""
    low, high = either
    units = replace(_BILLIONS, typical=(0, high)), replace(_ONES, typical=(low, 1000 * most))
    return BloodCount(label, spellings, codes, units, most)


BLOOD_COUNTS = {
    "rdw": BloodCount(
        "RDW",
        "rdw cv, red cell distribution width, red blood cell distribution width, "
        "erythrocyte distribution width, rbc distribution width",
        "788-0 30385-9 21000-5 30384-2 3019897 3015182 51277 52172 LBXRDW RDW-SD",
        (replace(_PERCENT[0], typical=(0, 38)),),  # what is higher is as a rule RDW-SD, in fL
        maximum=50,
        minimum=5,
    ),
    "monocytes": _cells(
        "Monocytes",
        "monocyte, mono, monos, amc",
        "742-7 743-5 26484-6 5905-5 26485-3 3033575 52074 51254 LBDMONO",
        most=500,
        either=(50, 200),
    ),
    "platelets": _cells(
        "Platelets",
        "platelet, plt, plts, thrombocytes",
        "777-3 778-1 26515-7 3024929 3007461 51265 227457 LBXPLTSI",
        most=6000,
        either=(3000, 6000),
    ),
    "rbc": BloodCount(
        "Red cells",
        "red cell, red blood cells, red blood cell, rcc, erythrocytes, erythrocyte",
        "789-8 790-6 26453-1 3020416 51279 LBXRBCSI",
        (_TRILLIONS, replace(_BILLIONS, per=1000), replace(_ONES, per=1e6)),
        maximum=15,
    ),
    "wbc": _cells(
        "White cells",
        "white cell, white blood cells, white blood cell, wcc, leukocytes, leukocyte, leucocytes, "
        "leucocyte",
        "6690-2 804-5 26464-8 3000905 3010813 51301 51300 220546 LBXWBCSI",
        most=1000,
        either=(300, 1000),
    ),
    "haemoglobin": BloodCount(
        "Haemoglobin",
        "hemoglobin, hb, hgb",
        "718-7 59260-0 3000963 51222 50811 220228 LBXHGB",
        (
            Unit("g/dL", 1, ("gm/dL", "g/100mL", "g%", "gram/deciliter"), typical=(0, 25)),
            Unit("g/L", 10, ("gm/L", "gram/liter"), typical=(25, 300)),
            Unit("mmol/L", 0.6206),  # of the monomer, 16,114 g/mol
        ),
        maximum=30,
    ),
    "mcv": BloodCount(
        "MCV",
        "mean corpuscular volume, mean cell volume",
        "787-2 30428-7 3023599 51250 LBXMCVSI",
        (Unit("fL", 1, ("um3", "um^3", "femtolitre", "femtoliter")),),
        maximum=200,
        minimum=30,
    ),
    "neutrophils": _cells(
        "Neutrophils",
        "neutrophil, neut, neuts, anc, absolute neutrophil",
        "751-8 753-4 26499-4 770-8 26511-6 3013650 52075 51256 LBDNENO",
        most=500,
        either=(50, 300),
    ),
    "lymphocytes": _cells(
        "Lymphocytes",
        "lymphocyte, lymph, lymphs",
        "731-0 732-8 26474-7 736-9 26478-8 3004327 51133 52769 51244 51245 LBDLYMNO",
        most=1000,
        either=(200, 1000),
    ),
    "blasts": BloodCount(
        "Blasts",
        "bm blast, bm blasts, marrow blast, marrow blasts, bone marrow blast, bone marrow blasts",
        "",
        _PERCENT,
        maximum=100,
    ),
}
"""Each `BloodCount`, by the name of its column. The blasts are those of the marrow."""
