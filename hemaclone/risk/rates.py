"""A population's AML incidence and mortality, by age and sex."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_simpson
from scipy.interpolate import CubicHermiteSpline, PPoly

from hemaclone import io
from hemaclone.risk import uk_rates
from hemaclone.risk.read import rate_tables
from hemaclone.risk.read.rate_tables import SEXES

_AGES = np.linspace(0, 150, 3001)


@dataclass(frozen=True, eq=False, repr=False)
class Rates:
    """AML incidence and all-cause mortality, by age and sex.

    Each rate is a continuous curve whose mean over every band of ages is that band's rate, and
    is level past the last band. The methods broadcast their arguments, and ``sex`` is "male" or
    "female". `UK_RATES` is built in, and `read` takes another population's tables.

    Attributes
    ----------
    incidence_table, mortality_table
        Hazards per year, in columns ``male`` and ``female``. The index is each band's first age.
    source
        Where they come from.

    Examples
    --------
    >>> UK_RATES.risk([45, 75], "male", 10).round(4)
    array([0.0003, 0.0025])
    """

    incidence_table: pd.DataFrame
    mortality_table: pd.DataFrame
    source: str = ""

    @classmethod
    def read(
        cls, incidence: io.Source | None = None, mortality: io.Source | None = None
    ) -> "Rates":
        """Read a population's tables. The UK's stands in for one that is not given.

        Each has a row for each age or band of ages ("60", "60-64", "90+"), with a column for
        each sex or else a ``sex`` column.

        Parameters
        ----------
        incidence
            AML diagnoses per 100,000 people a year.
        mortality
            A life table, with ``lx``, ``mx`` or ``qx``; or deaths per 100,000 people a year.
        """
        tables, names = [], []
        for what, source in (("incidence", incidence), ("mortality", mortality)):
            if source is None:
                table, name = getattr(UK_RATES, f"{what}_table"), "the UK"
            else:
                table, name = rate_tables.read(source, what)
            tables.append(table)
            names.append(f"{what} from {name}")
        return cls(tables[0], tables[1], ", ".join(names))

    def incidence(self, age: ArrayLike, sex: ArrayLike) -> np.ndarray:
        """The hazard of AML, per year."""
        return _by_sex(lambda s, a: self._incidence[s](a, 1).clip(0), sex, age)

    def mortality(self, age: ArrayLike, sex: ArrayLike) -> np.ndarray:
        """The hazard of death from any cause, per year."""
        return _by_sex(lambda s, a: self._mortality[s](a, 1).clip(0), sex, age)

    def cumulative_incidence(self, age: ArrayLike, sex: ArrayLike) -> np.ndarray:
        """The integral of `incidence` from birth."""
        return _by_sex(lambda s, a: self._incidence[s](a), sex, age)

    def cumulative_mortality(self, age: ArrayLike, sex: ArrayLike) -> np.ndarray:
        """The integral of `mortality` from birth."""
        return _by_sex(lambda s, a: self._mortality[s](a), sex, age)

    def risk(self, age: ArrayLike, sex: ArrayLike, years: ArrayLike) -> np.ndarray:
        """The chance of AML within so many years of this age, with death as a competing risk."""

        def risk(sex: str, age: np.ndarray, years: np.ndarray) -> np.ndarray:
            ahead = self._cases_ahead[sex]
            first, last = (np.minimum(at, _AGES[-1]) for at in (age, age + years))
            return (ahead(first) - ahead(last)) / self._free_of_both(sex, first)

        return _by_sex(risk, sex, age, years)

    def __repr__(self) -> str:
        return f"Rates({self.source!r})"

    @cached_property
    def _incidence(self) -> dict[str, PPoly]:
        return {sex: monotone_spline(*accumulate(self.incidence_table[sex])) for sex in SEXES}

    @cached_property
    def _mortality(self) -> dict[str, PPoly]:
        return {sex: monotone_spline(*accumulate(self.mortality_table[sex])) for sex in SEXES}

    def _free_of_both(self, sex: str, age: np.ndarray) -> np.ndarray:
        return np.exp(-self._incidence[sex](age) - self._mortality[sex](age))

    @cached_property
    def _cases_ahead(self) -> dict[str, PPoly]:
        """The share of newborns who get AML after each age, so that a risk is two look-ups."""
        curves: dict[str, PPoly] = {}
        for sex in SEXES:
            density = self.incidence(_AGES, sex) * self._free_of_both(sex, _AGES)
            ahead = cumulative_simpson(density[::-1], dx=_AGES[1], initial=0)[::-1]
            curves[sex] = CubicHermiteSpline(_AGES, ahead, -density)
        return curves


def accumulate(rates: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The bands' edges and the cumulative hazard there. The last is as wide as the one before."""
    first = rates.index.to_numpy(float)
    edges = np.append(first, 2 * first[-1] - first[-2])
    return edges, np.append(0, np.cumsum(rates.to_numpy() * np.diff(edges)))


def monotone_spline(x: np.ndarray, y: np.ndarray) -> PPoly:
    """Fritsch and Carlson's monotone cubic, straight past its ends: R's ``monoH.FC``.

    SciPy's PCHIP chooses other slopes.
    """
    secants = np.diff(y) / np.diff(x)
    slopes = np.r_[secants[0], (secants[:-1] + secants[1:]) / 2, secants[-1]]
    for k, secant in enumerate(secants):
        if secant == 0:
            slopes[k : k + 2] = 0
            continue
        a, b = slopes[k : k + 2] / secant
        u, v = 2 * a + b - 3, a + 2 * b - 3
        if u > 0 and v > 0 and a * (u + v) < u**2:
            slopes[k : k + 2] *= 3 / np.hypot(a, b)
    return CubicHermiteSpline(
        np.r_[x[0] - 1, x, x[-1] + 1],
        np.r_[y[0] - slopes[0], y, y[-1] + slopes[-1]],
        np.r_[slopes[0], slopes, slopes[-1]],
    )


def _by_sex(function: Callable[..., np.ndarray], sex: ArrayLike, *times: ArrayLike) -> np.ndarray:
    labels = np.asarray(sex, object)
    is_male = labels == "male"
    if (unknown := ~is_male & (labels != "female")).any():
        raise ValueError(f"sex must be 'male' or 'female', not {labels[unknown][0]!r}.")
    is_male, *arrays = np.broadcast_arrays(is_male, *(np.asarray(t, float) for t in times))
    if not all((array >= 0).all() for array in arrays):
        raise ValueError("Ages and years must be numbers from 0, with none missing.")
    result = np.empty(is_male.shape)
    for name, where in (("male", is_male), ("female", ~is_male)):
        result[where] = function(name, *(array[where] for array in arrays))
    return result[()]


UK_RATES = Rates(
    pd.DataFrame(uk_rates.AML_PER_100_000, pd.RangeIndex(0, 95, 5, name="age")) / 100_000,
    rate_tables.hazards_from_survivors(pd.DataFrame(uk_rates.SURVIVORS).rename_axis("age")),
    uk_rates.SOURCE,
)
"""The UK's rates, as Abelson et al. used them."""
