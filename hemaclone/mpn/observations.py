"""What one measurement says about a clone of known age.

Every kind of measurement is put on one scale, the odds that a progenitor is mutant. Each class
gives the log-probability of its measurement for a clone that is ``years`` old, where ``scale``
is the number of mutated stem cells per unit of odds.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import betainc, gammaln

from hemaclone.birth_death import Floats, SurvivingClone, log_continue

_LOG_RATES = np.arange(-40, 20.1, 0.25)
_TABLE_STEP = 0.0125


def _first_cell_above(odds: float, scale: Any) -> Any:
    # Half a cell stands in for rounding up, which keeps the likelihood smooth in Δ.
    return np.maximum(odds * scale + 0.5, 1.0)


@dataclass(frozen=True)
class Exactly:
    """Odds that are taken at face value. Their density carries a Jacobian that depends on Δ."""

    odds: float

    def log_probability(self, clone: SurvivingClone, scale: Any, years: Any) -> Floats:
        return clone.log_pmf(np.maximum(self.odds * scale, 1.0), years) + np.log(scale)


@dataclass(frozen=True)
class Between:
    """Odds that are only known to lie in a range."""

    low: float
    high: float = np.inf

    def log_probability(self, clone: SurvivingClone, scale: Any, years: Any) -> Floats:
        first = _first_cell_above(self.low, scale)
        above_low = clone.log_at_least(first, years)
        if self.high == np.inf:
            return above_low
        past = np.maximum(self.high * scale + 0.5, first + 1)
        below_high = clone.log_below(past, years)
        # Of two tails near 1, the difference is rounding noise, so take the smaller pair.
        is_small = below_high < above_low
        outer = np.where(is_small, below_high, above_low)
        inner = np.where(is_small, clone.log_below(first, years), clone.log_at_least(past, years))
        return outer + np.log(np.maximum(-np.expm1(inner - outer), 1e-300))


@dataclass(frozen=True)
class Counts:
    """A binomial count of mutant colonies or reads, from a clone whose odds are at least ``low``.

    The sampled cells have ``gain`` times the progenitors' odds of being mutant, and a mutant cell
    gives the share ``full`` of mutant counts. With probability ``second_copy``, that share is
    instead anywhere up to twice as large.

    The clone's size follows the difference of two geometric laws. The binomial is averaged over
    a geometric law once, as a function of its rate, and looked up from then on.
    """

    mutant: float
    total: float
    low: float
    gain: float = 1.0
    full: float = 1.0
    second_copy: float = 0.0

    def log_given(self, odds: Floats) -> Floats:
        """Return the log-probability of the count, by the odds of a sampled cell being mutant."""
        k, m = self.mutant, self.total
        choices = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
        others = (m - k) * np.log1p((1 - self.full) * odds)
        binomial = choices + k * np.log(self.full * odds) + others - m * np.log1p(odds)
        if not self.second_copy:
            return binomial
        one = self.full * (odds / (1 + odds))
        two = (betainc(k + 1, m - k + 1, 2 * one) - betainc(k + 1, m - k + 1, one)) / one / (m + 1)
        with np.errstate(divide="ignore"):
            doubled = np.log(self.second_copy * np.maximum(two, 0))
        return np.logaddexp(np.log1p(-self.second_copy) + binomial, doubled)

    def log_probability(self, clone: SurvivingClone, scale: Any, years: Any) -> Floats:
        alive, stop = clone.line(years)
        first = _first_cell_above(self.low, scale)
        main, q = self._log_average(stop, first, scale), clone.extinction
        if self.mutant > max(30, self.total / 4):  # the second law is of clones too small for this
            return main + np.log(alive / (1 - q))
        correction = self._log_average(alive, first, scale)
        share = np.exp(np.minimum(correction - main + np.log(stop / alive), 0.0))
        return main + np.log(alive * (1 - q * share) / (1 - q))

    def _log_average(self, stop: Floats, first: Any, scale: Any) -> Floats:
        rate = -log_continue(stop)
        position = (np.log(rate * scale) - _LOG_RATES[0]) / _TABLE_STEP
        values, slopes = self._table
        index = np.clip(position, 0, len(slopes) - 1).astype(np.intp)
        return values[index] + (position - index) * slopes[index] - rate * (first - 1)

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """Log E[binomial] where the odds exceed ``low`` by an exponential, by its log rate."""
        k, m = self.mutant, self.total
        step = np.clip(1.3 / np.sqrt(k + 1), 0.005, 0.4)
        largest = np.log(m) + 25 / (m - k - 1) if k < m - 1 and self.full == 1 else 45
        log_excess = np.arange(-_LOG_RATES[-1] - 14, largest, step)
        binomial = self.log_given(self.gain * (self.low + np.exp(log_excess)))
        scaled = _LOG_RATES[:, None] + log_excess
        terms = scaled - np.outer(np.exp(_LOG_RATES), np.exp(log_excess)) + binomial
        peak = terms.max(axis=1)
        total = np.exp(np.maximum(terms - peak[:, None], -50)).sum(axis=1)
        spline = CubicSpline(_LOG_RATES, peak + np.log(total * step))
        values = spline(np.arange(_LOG_RATES[0], _LOG_RATES[-1], _TABLE_STEP))
        return values, np.diff(values)


shared_counts = lru_cache(maxsize=512)(Counts)
"""Makes `Counts`, so that equal ones share a table from patient to patient and fit to fit."""

Observation = Exactly | Between | Counts
