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
from hemaclone.risk.read import rate_tables
from hemaclone.risk.read.rate_tables import SEXES
from hemaclone.text import Displayed

_AGES = np.linspace(0, 150, 3001)


@dataclass(frozen=True, eq=False, repr=False)
class Rates(Displayed):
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
    def read(cls, incidence: io.Source | None = None, mortality: io.Source | None = None) -> Rates:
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


# Diagnoses a year at ages 0-4, 5-9, ..., 85-89 and 90+.
_UK_AML_PER_100_000 = {
    "male": (
        0.9, 0.5, 0.4, 0.7, 1.0, 1.0, 1.0, 1.7, 1.8, 2.2,
        3.2, 5.3, 8.0, 12.2, 21.2, 28.3, 36.1, 40.4, 35.6,
    ),
    "female": (
        0.6, 0.5, 0.6, 0.8, 0.8, 0.9, 0.9, 1.2, 1.7, 2.2,
        2.5, 3.9, 5.5, 7.9, 12.0, 15.7, 18.4, 20.7, 22.2,
    ),
}  # fmt: skip

# Of 100,000 born, those alive at ages 0, 1, ..., 100.
_UK_SURVIVORS = {
    "male": (
        100000.0, 99577.5, 99547.1, 99530.8, 99518.2, 99509.3, 99500.1, 99491.1, 99482.6, 99476.1,
        99467.6, 99458.2, 99448.3, 99438.8, 99428.8, 99416.4, 99400.7, 99379.5, 99350.1, 99308.9,
        99264.0, 99217.1, 99166.7, 99117.2, 99062.1, 99007.8, 98949.8, 98887.8, 98825.4, 98759.5,
        98690.6, 98617.3, 98542.0, 98453.4, 98366.2, 98270.9, 98170.1, 98062.5, 97950.3, 97820.6,
        97686.5, 97533.9, 97369.2, 97199.3, 97012.9, 96805.9, 96591.3, 96360.7, 96104.8, 95841.9,
        95552.5, 95232.8, 94901.6, 94547.8, 94169.8, 93755.1, 93287.9, 92787.1, 92245.2, 91648.7,
        90994.5, 90269.0, 89483.2, 88638.9, 87707.5, 86702.6, 85632.6, 84495.7, 83287.5, 81977.9,
        80544.8, 78986.6, 77284.4, 75440.5, 73455.1, 71253.0, 68903.0, 66425.1, 63774.3, 60952.6,
        57958.9, 54739.2, 51373.9, 47797.3, 44038.2, 40179.3, 36213.1, 32252.2, 28309.6, 24420.1,
        20736.6, 17254.8, 14112.3, 11283.1, 8781.6, 6636.1, 4894.1, 3510.2, 2479.9, 1673.2,
        1099.3,
    ),
    "female": (
        100000.0, 99648.5, 99624.0, 99610.4, 99599.9, 99591.8, 99585.1, 99577.8, 99570.4, 99564.4,
        99557.6, 99551.7, 99545.6, 99539.6, 99529.0, 99517.9, 99504.2, 99488.2, 99472.9, 99452.1,
        99431.3, 99410.9, 99389.1, 99367.3, 99344.3, 99321.3, 99296.6, 99269.4, 99242.5, 99210.0,
        99175.2, 99137.1, 99096.2, 99049.9, 99001.2, 98948.6, 98890.4, 98825.6, 98758.5, 98683.6,
        98603.6, 98510.6, 98415.1, 98308.0, 98193.8, 98067.5, 97923.9, 97773.7, 97614.0, 97441.4,
        97258.8, 97050.6, 96822.8, 96577.2, 96308.3, 96019.6, 95698.0, 95351.0, 94971.3, 94568.3,
        94114.5, 93619.7, 93090.4, 92504.4, 91875.5, 91199.7, 90479.2, 89689.0, 88849.2, 87914.6,
        86902.5, 85772.0, 84535.8, 83179.5, 81677.1, 80049.3, 78268.9, 76300.9, 74196.6, 71905.5,
        69409.4, 66634.0, 63645.7, 60389.2, 56859.5, 53084.7, 49121.4, 44945.5, 40615.6, 36219.4,
        31784.9, 27387.4, 23243.4, 19328.5, 15748.7, 12453.2, 9631.2, 7270.2, 5372.4, 3834.0,
        2635.8,
    ),
}  # fmt: skip

UK_RATES = Rates(
    pd.DataFrame(_UK_AML_PER_100_000, pd.RangeIndex(0, 95, 5, name="age")) / 100_000,
    rate_tables.hazards_from_survivors(pd.DataFrame(_UK_SURVIVORS).rename_axis("age")),
    "UK: AML incidence from Cancer Research UK, life table from the Office for National "
    "Statistics, as in Abelson et al. 2018, Nature 559:400",
)
"""The UK's rates, as Abelson et al. quote them. They do not give the calendar years."""
