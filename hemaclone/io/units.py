"""Units of measurement, and how a header or a cell states one."""

import re
from collections.abc import Sequence

from hemaclone.text import key, words
from hemaclone.vocabulary import BLOOD_COUNTS, Unit

DAYS_PER_YEAR = 365.25
_BRACKETED = r"[(\[](.*?)[)\]]"

YEARS = Unit("years", 1, ("year", "yrs", "yr", "y"))
TIME = (
    YEARS,
    Unit("months", 12, ("month", "mths", "mos", "mo")),
    Unit("weeks", DAYS_PER_YEAR / 7, ("week", "wks", "wk")),
    Unit("days", DAYS_PER_YEAR, ("day", "d")),
)
FRACTION = (
    Unit("fraction", 1, ("proportion", "0-1"), typical=(0, 1)),
    Unit("percent", 100, ("percentage", "pct", "perc"), typical=(1, float("inf"))),
)


def named(text: str, units: Sequence[Unit]) -> Unit | None:
    """The unit that the text spells."""
    return next((unit for unit in units if key(text) in unit.keys), None)


def is_unit(text: str) -> bool:
    """Whether the text spells a unit of time, of a fraction or of a blood count."""
    return named(text, (*TIME, *FRACTION, *BLOOD_COUNTS["haemoglobin"].units)) is not None or bool(
        re.fullmatch(r"\S{0,8}/[dmµμu]?l|fl|pg", text, re.IGNORECASE)
    )


def is_measurement(header: str) -> bool:
    """Whether a header names a blood count, or has a unit in brackets."""
    counts = (f"{name}, {count.spellings}".split(", ") for name, count in BLOOD_COUNTS.items())
    is_count = any(words(header) in names for names in counts)
    return is_count or any(map(is_unit, re.findall(_BRACKETED, header)))


def in_header(header: str, units: Sequence[Unit]) -> Unit | None:
    """The one unit that a header such as "VAF (%)", "OS_YEARS" or "Hb, g/L" states."""
    for bracketed in re.findall(_BRACKETED, header):
        if unit := named(bracketed, units):
            return unit
    parts = words(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", header)).split()
    runs = {"".join(parts[i : i + n]) for i in range(len(parts)) for n in (1, 2, 3, 4)}
    # "Clonal fraction" names a quantity, and "age at day 100" a visit: neither states a unit.
    runs -= {"fraction", "proportion", "01"}
    runs -= {"d", "y", "day", "week", "month", "year"} - set(parts[-1:])
    found = [unit for unit in units if unit.keys & runs]
    return found[0] if len(found) == 1 else None
