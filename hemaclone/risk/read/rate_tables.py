"""Read a registry's table of incidence or mortality, as hazards by age and sex."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common

SEXES = tuple(common.SEX.options)

_AGE = io.Text(
    "age",
    [f"age {word}" for word in ("range", "group", "band", "x", "years", "group years")],
    fallbacks=["x"],
)
_BAND = r"^(?:(?:<|under) *(\d+)|(\d+)(?:[.,]0+| *(?:-|–|to) *(\d+)| *\+| and over)?)(?: years)?$"
_SEX_WORDS = {"male": ("male", "males", "men", "m"), "female": ("female", "females", "women", "f")}
_SEX = replace(common.SEX, options=_SEX_WORDS)
_RATE_WORDS = [
    f"{word} {per}"
    for word in ("", "rate", "rates", "incidence", "incidence rate", "mortality", "death rate")
    for per in ("", "per 100000", "per 100k")
]
# The best first: survivors are printed to the most digits.
_MEASURES = {
    "lx": io.Number("lx", ["survivors"], positive=True),
    "mx": io.Number("mx", minimum=0, maximum=2),
    "qx": io.Number("qx", minimum=0, maximum=1),
    "rate": io.Number("rate", _RATE_WORDS, minimum=0, maximum=200_000),
}


def read(source: io.Source, what: str) -> tuple[pd.DataFrame, str]:
    """Hazards of "incidence" or "mortality" by sex and first age, and the table's name."""
    measures = list(_MEASURES) if what == "mortality" else ["rate"]
    by_sex = {name: [_for_sex(_MEASURES[name], sex) for sex in SEXES] for name in measures}
    known = [field for name in measures for field in (_MEASURES[name], *by_sex[name])]
    table = io.Table(source, [_AGE, _SEX, *known])
    first, last = _take_bands(table)
    is_long = table.has(_SEX)
    for name in measures:
        fields = [_MEASURES[name]] * 2 if is_long else by_sex[name]
        if all(map(table.has, fields)):
            break
    else:
        life_table = ", or for each sex's lx, mx or qx" if what == "mortality" else ""
        raise io.InputError(
            f"{table.name} needs columns 'male' and 'female' (or 'sex' and 'rate') for the {what} "
            f"per 100,000 a year{life_table}. Its columns are {', '.join(table.header)}."
        )
    columns = {}
    for sex, field in zip(SEXES, fields, strict=True):
        values = table.take(field)
        mine = table.kept & (table.take(_SEX) == sex if is_long else True)
        table.refuse(mine & np.isnan(values), field, "is missing. Fill it in.")
        order = np.flatnonzero(mine)[np.argsort(first[mine], kind="stable")]
        before, after = order[:-1], order[1:]
        repeats = first[after] == first[before]
        gaps = abs(first[after] - last[before] - 0.5) > 0.5
        for bad, blamed, problem in (
            (repeats, _AGE, "is there twice. Keep the rows of one period and place."),
            (gaps, _AGE, "does not follow on from the band before. Give every age once."),
            ((name == "lx") & (values[after] > values[before]), field, "is above the age before."),
        ):
            table.refuse(np.isin(np.arange(len(table)), after[bad]), blamed, problem)
        columns[sex] = pd.Series(values[order], pd.Index(first[order], name="age"))
    table.finish({"age": first})
    rates = pd.DataFrame(columns)
    if len(rates) < 3 or rates.isna().any(axis=None):
        raise io.InputError(f"{table.name} needs three or more ages, the same for both sexes.")
    return _as_hazards(rates, name, what, table.name), table.name


def hazards_from_survivors(survivors: pd.DataFrame) -> pd.DataFrame:
    """The mean hazard from each age of a life table to the next."""
    drops = -np.diff(np.log(survivors.to_numpy()), axis=0)
    widths = np.diff(survivors.index)[:, None]
    return pd.DataFrame(drops / widths, survivors.index[:-1], survivors.columns)


def _for_sex(measure: io.Number, sex: str) -> io.Number:
    names = [
        form.format(word, name)
        for word in _SEX_WORDS[sex]
        for name in (measure.name, *measure.aliases)
        for form in ("{0} {1}", "{1} {0}")
    ]
    return replace(measure, name=f"{sex} {measure.name}", aliases=names)


def _take_bands(table: io.Table) -> tuple[np.ndarray, np.ndarray]:
    """The first age of each row, and its last if that is stated."""
    labels = pd.Series(table.take(_AGE)).fillna("").str.casefold()
    table.set_aside(labels.isin(["all", "all ages"]).to_numpy(), "a summary of all ages")
    parts = labels.str.extract(_BAND).astype(float)
    under, first, last = parts.to_numpy().T
    first = np.where(np.isnan(under), first, 0)
    table.refuse(
        table.kept & ~(first <= common.OLDEST),
        _AGE,
        "is not an age or a band of ages. Write it as 60, 60 to 64 or 90+.",
    )
    return first, np.where(np.isnan(under), last, under - 1)


def _as_hazards(rates: pd.DataFrame, measure: str, what: str, name: str) -> pd.DataFrame:
    if measure == "lx":
        return hazards_from_survivors(rates)
    if measure == "qx":  # the chance of dying within the band, which for an open one is 1
        survivors = (1 - rates).cumprod().shift(fill_value=1)
        return hazards_from_survivors(survivors[(survivors > 0).all(axis=1)])
    if measure == "mx":
        return rates
    if rates.max(axis=None) < {"incidence": 0.01, "mortality": 2}[what]:
        raise io.InputError(f"{name}: the {what} seems to be per person. Give it per 100,000.")
    return rates / 100_000
