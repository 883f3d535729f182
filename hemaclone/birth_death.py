"""The linear birth-death process: its exact law, and samplers whose cost ignores clone size.

Each cell self-renews at rate ``birth`` and is lost at rate ``death``, both per year. After any
time, one cell has left either nothing or a geometric number of cells (Kendall 1948), and all
that follows is built on that fact.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

RENEWAL_RATE = 1.3
"""Self-renewing divisions per stem cell per year: one every 40 weeks (Catlin et al. 2011)."""

# Counts are drawn up to this size. The excess grows without noise, which is below 1e-7 of it.
_LARGEST_DRAW = 1e15
_ALMOST_ONE = 1 - 2.0**-53


def require_fraction(name: str, value: float, *, below: float = 1) -> None:
    """Refuse a setting that is not strictly between 0 and ``below``."""
    if not 0 < value < below:
        raise ValueError(
            f"{name} must be a fraction above 0 and below {below:g}, not {value:g}. "
            "Write 2% as 0.02."
        )


def line_law(birth: Any, death: Any, years: Any) -> tuple[Any, Any]:
    """Return ``(alive, stop)`` for the descendants of one cell after ``years``.

    The line is alive with probability ``alive``. Its size is then geometric with mean
    ``1 / stop``. Both are computed directly, since ``1 - stop`` rounds to 1 in old clones.
    """
    growth = birth - death + 1e-100  # the nudge gives neutral clones their limit
    exponent = np.minimum(growth * years, 600.0)
    stop = 1 / (1 + birth * (np.expm1(exponent) / growth))
    return np.minimum(stop * np.exp(exponent), 1.0), stop


def advance(cells: Any, birth: Any, death: Any, years: Any, rng: np.random.Generator) -> Any:
    """Draw the size, ``years`` later, of clones that have ``cells`` cells now."""
    alive, stop = line_law(birth, death, years)
    drawn = np.minimum(cells, _LARGEST_DRAW)
    lines = rng.binomial(np.int64(drawn), alive) + (cells - drawn) * alive
    return lines + poisson(rng.gamma(lines, 1 / stop - 1), rng)


def advance_surviving(
    cells: Any, birth: Any, death: Any, years: Any, rng: np.random.Generator
) -> Any:
    """Like `advance`, for clones of at least one cell that never die out.

    Line the cells up and find the first whose line lasts for ever. Those before it are doomed,
    which is the same process with its rates swapped. Those after it are unconstrained. The
    lasting line itself is one geometric of each kind, less one cell. Nothing is rejected.
    """
    alive, stop = line_law(birth, death, years)
    extinction = np.maximum(death / birth, 1e-300)
    doomed = np.floor(np.log(rng.uniform(extinction**cells, 1.0)) / np.log(extinction))
    doomed = np.minimum(doomed, cells - 1)
    free = cells - 1 - doomed
    drawn = np.minimum(free, _LARGEST_DRAW)
    free_lines = 1 + rng.binomial(np.int64(drawn), alive) + (free - drawn) * alive
    doomed_lines = 1 + rng.binomial(np.int64(doomed), stop)
    extra = rng.gamma(free_lines, 1 / stop - 1) + rng.gamma(doomed_lines, 1 / alive - 1)
    return free_lines + doomed_lines - 1 + poisson(extra, rng)


def poisson(mean: Any, rng: np.random.Generator) -> Any:
    """Draw Poisson counts as floats, for means of any size."""
    drawn = np.minimum(mean, _LARGEST_DRAW)
    return rng.poisson(drawn) + (mean - drawn)


def log_continue(stop: Floats) -> Floats:
    """Return ``log(1 - stop)``, kept finite so that a clone of age zero has one cell."""
    return np.log1p(-np.minimum(stop, _ALMOST_ONE))


@dataclass(frozen=True, eq=False)
class Clone:
    """The size of a clone founded by one cell, which may die out.

    Rates, sizes and times all broadcast against each other.

    Parameters
    ----------
    birth, death
        Rates of self-renewal and of loss, per cell per year.

    Examples
    --------
    >>> clone = Clone(birth=1.4, death=1.3)
    >>> print(f"{clone.pmf(0, years=10):.3f}  {clone.mean(years=10):.3f}")
    0.892  2.718
    """

    birth: Any
    death: Any

    def __post_init__(self) -> None:
        if not (np.all(self.birth > 0) and np.all(self.death >= 0)):
            raise ValueError("birth must be above 0 and death must be 0 or more, both per year.")

    @property
    def growth(self) -> Any:
        """The exponential growth rate, per year."""
        return self.birth - self.death

    @property
    def extinction(self) -> Any:
        """The probability that the line of one cell ever dies out."""
        return np.minimum(self.death / self.birth, 1.0)

    def line(self, years: Any) -> tuple[Any, Any]:
        """Return `line_law` at this clone's rates."""
        return line_law(self.birth, self.death, years)

    def mean(self, years: Any) -> Floats:
        """Return the expected number of cells."""
        return np.exp(self.growth * years)

    def log_pmf(self, cells: Any, years: Any) -> Floats:
        """Return log P(N = ``cells``)."""
        alive, stop = self.line(years)
        with np.errstate(divide="ignore"):
            extinct = np.log1p(-alive)
        return np.where(cells == 0, extinct, self.log_at_least(cells, years) + np.log(stop))

    def log_at_least(self, cells: Any, years: Any) -> Floats:
        """Return log P(N ≥ ``cells``)."""
        alive, stop = self.line(years)
        return np.where(cells <= 0, 0.0, np.log(alive) + (cells - 1) * log_continue(stop))

    def pmf(self, cells: Any, years: Any) -> Floats:
        """Return P(N = ``cells``)."""
        return np.exp(self.log_pmf(cells, years))

    def at_least(self, cells: Any, years: Any) -> Floats:
        """Return P(N ≥ ``cells``)."""
        return np.exp(self.log_at_least(cells, years))

    def trajectories(
        self,
        ages: ArrayLike,
        *,
        onsets: ArrayLike,
        switch: float | None = None,
        rng: int | np.random.Generator | None = None,
    ) -> Floats:
        """Draw clone sizes at the given ages, exactly, in one step per age.

        Parameters
        ----------
        ages
            When to look, in years, in increasing order.
        onsets
            The age at which each clone is one cell. It has none before.
        switch
            If given, a clone seen at this size or more grows without noise from then on.

        Returns
        -------
        Sizes with one row per onset and one column per age.
        """
        ages, onsets = np.asarray(ages, float), np.atleast_1d(np.asarray(onsets, float))
        if np.any(np.diff(ages) < 0):
            raise ValueError("ages must be in increasing order.")
        generator = np.random.default_rng(rng)
        clone_ages = np.maximum(ages[:, None] - onsets, 0)
        sizes = np.empty_like(clone_ages)
        cells = np.ones(len(onsets))
        for step, years in enumerate(np.diff(clone_ages, axis=0, prepend=0)):
            drawn = self._advance(cells, years, generator)
            if switch is not None:
                drawn = np.where(cells >= switch, cells * np.exp(self.growth * years), drawn)
            sizes[step] = cells = drawn
        return np.where(ages[:, None] >= onsets, sizes, 0.0).T

    def _advance(self, cells: Floats, years: Floats, rng: np.random.Generator) -> Floats:
        return advance(cells, self.birth, self.death, years, rng)


@dataclass(frozen=True, eq=False)
class SurvivingClone(Clone):
    """A `Clone` conditioned on never dying out, as every clone that is found in a patient is.

    Sizes need not be whole: the formulas interpolate smoothly from one cell upwards.

    Examples
    --------
    >>> clone = SurvivingClone(birth=1.4, death=1.3)
    >>> print(f"{clone.at_least(100, years=10):.3f}")
    0.027
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.all(self.birth > self.death):
            raise ValueError("Only a clone with birth above death can survive for ever.")

    def mean(self, years: Any) -> Floats:
        alive, stop = self.line(years)
        return 1 / stop + 1 / alive - 1

    def log_pmf(self, cells: Any, years: Any) -> Floats:
        alive, stop = self.line(years)
        with np.errstate(divide="ignore"):
            lasting = np.log((1 - self.extinction**cells) / (1 - self.extinction))
        return np.log(alive * stop) + (cells - 1) * log_continue(stop) + lasting

    def log_at_least(self, cells: Any, years: Any) -> Floats:
        alive, stop = self.line(years)
        cells = np.maximum(cells, 1)
        lasting = (alive - self.extinction**cells * stop) / (1 - self.extinction)
        return np.minimum(np.log(lasting) + (cells - 1) * log_continue(stop), 0.0)

    def log_below(self, cells: Any, years: Any) -> Floats:
        """Return log P(N < ``cells``), which one minus `at_least` would lose in an old clone."""
        alive, stop = self.line(years)
        q, steps = self.extinction, np.maximum(cells, 1) - 1
        passed = steps * log_continue(stop)
        below = -alive * np.expm1(passed) - q * stop * (1 - q**steps * np.exp(passed))
        return np.log(np.maximum(below / (1 - q), 1e-300))

    def _advance(self, cells: Floats, years: Floats, rng: np.random.Generator) -> Floats:
        return advance_surviving(cells, self.birth, self.death, years, rng)
