"""The model of Hermange et al. (2022): one mutated stem cell growing in a wild-type pool."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from hemaclone.birth_death import Floats, SurvivingClone, require_fraction

PARAMETERS = ["delta", "q", "mean_onset"]
DIVISION_RATE = 365.25 / 30
"""Divisions per stem cell per year: one every 30 days."""
POOL_SIZE = 100_000
K_M = 7.5
"""An assumption: the paper's main text does not give its value."""
DEPTH = 500
"""The reads behind a VAF, where a table does not say."""
PAPER_SWITCH = 2_000
"""The clone size from which the paper's hybrid model grows without noise."""

_STEP = 0.125  # years; the error is below 1e-3 at the fastest growth the default prior allows
_FLOOR = -300.0  # spares exp its slow underflow, and is taken off again to leave true zeros
_CHUNK = 200_000  # numbers at a time, which stay in the processor's cache


def largest_q(delta: Any) -> Any:
    """Return the largest q at which p₀ + p₂ ≤ 1."""
    return (1 - delta) / (1 + delta)


@dataclass(frozen=True, eq=False)
class _GrowingClone(SurvivingClone):
    """Holds its growth ``rate``, which q does not affect, so one exponential serves every q."""

    rate: Any

    def line(self, years: Any) -> tuple[Any, Any]:
        shrunk, q = np.exp(-np.minimum(self.rate * years, 600.0)), self.extinction
        alive = (1 - q) / (1 - q * shrunk)
        return alive, alive * shrunk


@dataclass(frozen=True)
class Constants:
    """What is assumed and not fitted, with the paper's equations 1-3.

    The equations all pass through the odds of a progenitor being mutant, which are proportional
    to the number of mutated stem cells.

    Parameters
    ----------
    k_m
        How many times more mature cells a mutated progenitor yields than a wild-type one.
    division_rate
        α, in divisions per stem cell per year.
    pool_size
        The number of wild-type stem cells.
    """

    k_m: float = K_M
    division_rate: float = DIVISION_RATE
    pool_size: float = POOL_SIZE

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < np.inf:
                raise ValueError(f"{name} must be a number above 0, not {value}.")

    def clone(self, delta: Any, q: Any) -> SurvivingClone:
        """Return the birth-death process with rates α·p₂ and α·p₀."""
        birth = self.division_rate * delta / (1 - q)
        return _GrowingClone(birth, q * birth, self.division_rate * delta)

    def cells_per_odds(self, delta: Any) -> Any:
        """Return the number of mutated stem cells at which half the progenitors are mutant."""
        return self.pool_size / (1 - delta)

    def clonal_fraction(self, cells: Any, delta: Any) -> Any:
        """Return the mutant share of progenitors (equation 1)."""
        return cells / (cells + self.cells_per_odds(delta))

    def vaf(self, cells: Any, delta: Any) -> Any:
        """Return the VAF in blood of a heterozygous clone (equation 2)."""
        return 0.5 * self.clonal_fraction(self.k_m * cells, delta)

    def odds_at_vaf(self, vaf: Any) -> Any:
        """Return the progenitor odds that give this VAF."""
        return vaf / (0.5 - vaf) / self.k_m

    def cells_at_vaf(self, vaf: Any, delta: Any) -> Any:
        """Return the number of mutated stem cells that gives this VAF."""
        return self.odds_at_vaf(vaf) * self.cells_per_odds(delta)

    def cells_at_stem_fraction(self, fraction: Any) -> Any:
        """Return the number of mutated stem cells that is this share of them all (equation 3)."""
        return self.pool_size * fraction / (1 - fraction)


class Belief(Protocol):
    """A model or a posterior: anything that can be averaged over."""

    @property
    def constants(self) -> Constants: ...

    @property
    def points(self) -> pd.DataFrame:
        """Parameter values, with a ``weight`` column that sums to 1."""


@dataclass(frozen=True)
class Model:
    """One set of parameters of the MPN model.

    A mutated stem cell divides at rate α into 0, 1 or 2 stem cells, with probabilities p₀, p₁
    and p₂. Only clones that never die out are considered.

    Parameters
    ----------
    delta
        Δ = p₂ − p₀, the clone's advantage. It grows at α·Δ per year.
    q
        p₀ / p₂, the probability that a new mutant clone dies out.
    mean_onset
        λ, the mean of the exponential age at which the mutation is acquired, in years.
        Zero is the fetal hypothesis.
    k_m, division_rate, pool_size
        See `Constants`.

    Examples
    --------
    >>> model = Model(delta=0.017, q=0.94, mean_onset=15)
    >>> print(f"doubles every {model.doubling_time:.1f} years")
    doubles every 3.3 years
    """

    delta: float
    q: float
    mean_onset: float
    k_m: float = K_M
    division_rate: float = DIVISION_RATE
    pool_size: float = POOL_SIZE

    def __post_init__(self) -> None:
        require_fraction("delta", self.delta)
        if not 0 <= self.q < 1:
            raise ValueError(f"q is a probability and must be from 0 to below 1, not {self.q}.")
        if not 0 <= self.mean_onset < np.inf:
            raise ValueError(f"mean_onset must be 0 or more years, not {self.mean_onset}.")
        if self.q > largest_q(self.delta) + 1e-12:
            raise ValueError(
                f"Δ = {self.delta:g} and q = {self.q:g} are impossible together: they need "
                f"p₀ + p₂ = {self.delta * (1 + self.q) / (1 - self.q):.3g}, but these are "
                "probabilities of two outcomes of one division and cannot sum to more than 1. "
                f"Lower q to {np.floor(largest_q(self.delta) * 1000) / 1000:g} or "
                f"Δ to {np.floor(largest_q(self.q) * 10_000) / 10_000:g}."
            )
        _ = self.constants  # validates the rest

    @property
    def constants(self) -> Constants:
        """The quantities that are assumed, not fitted."""
        return Constants(self.k_m, self.division_rate, self.pool_size)

    @property
    def points(self) -> pd.DataFrame:
        """The parameters as one row of weight 1, in the form of `Posterior.points`."""
        values = [[self.delta, self.q, self.mean_onset, 1]]
        return pd.DataFrame(values, columns=[*PARAMETERS, "weight"], dtype=float)

    @property
    def clone(self) -> SurvivingClone:
        """The law of the number of mutated stem cells, by time since onset."""
        return self.constants.clone(self.delta, self.q)

    @property
    def growth_rate(self) -> float:
        """α·Δ, per year."""
        return self.division_rate * self.delta

    @property
    def doubling_time(self) -> float:
        """Years for an established clone to double."""
        return float(np.log(2) / self.growth_rate)


JAK2 = Model(delta=0.017, q=0.94, mean_onset=15)
"""The paper's posterior means for JAK2 V617F."""
CALR = Model(delta=0.026, q=0.87, mean_onset=25)
"""The paper's posterior means for CALR exon 9 mutations."""
JAK2_ASSAY = {"detection_vaf": 0.001, "late_fraction": 0.15}
"""The paper's screening thresholds for JAK2, as keywords of `screen`."""
CALR_ASSAY = {"detection_vaf": 0.02, "late_fraction": 0.5}
"""The paper's screening thresholds for CALR, as keywords of `screen`."""


def reach(points: pd.DataFrame, constants: Constants, cells: Floats, ages: Floats) -> Floats:
    """Return P(N(age) ≥ cells), with axes age, parameter set and size.

    Averaging over an exponential onset is a first-order lag, y' = (S − y) / λ, applied to the
    law S of a clone that starts at birth. One pass through life therefore gives every age.

    Parameters
    ----------
    cells
        Sizes of one cell or more, with a row per parameter set.
    ages
        In increasing order.
    """
    wanted, ages = ages, np.union1d(ages, np.arange(1.0, ages[-1]))  # no gap above a year
    delta, q, mean_onset = points[PARAMETERS].to_numpy().T
    clone = constants.clone(delta[:, None, None], q[:, None, None])
    gaps = np.diff(ages, prepend=0)
    steps = max(int(np.ceil(gaps.max() / _STEP * max(clone.growth.max() / 0.75, 1))), 1)
    years = ages[:, None] - gaps[:, None] * np.linspace(1, 0, steps + 1)
    weights, carried = _lag_weights(gaps / steps, mean_onset, steps)

    result = np.empty((len(ages), *cells.shape))
    stride = max(_CHUNK // (cells.size * (steps + 1)), 1)
    for start in range(0, len(ages), stride):
        part = slice(start, start + stride)
        log_law = clone.log_at_least(cells[..., None], years[part, None, None, :])
        result[part] = (
            (np.exp(np.maximum(log_law, _FLOOR)) - np.exp(_FLOOR)) @ weights[part, ..., None]
        )[..., 0]
    for index in range(1, len(ages)):
        result[index] += carried[index, :, None] * result[index - 1]
    return result[np.searchsorted(ages, wanted)]


def _lag_weights(widths: Floats, mean_onset: Floats, steps: int) -> tuple[Floats, Floats]:
    """Weights that are exact for a law that is linear within each step, for any λ down to 0."""
    ratio = np.maximum(widths[:, None], 1e-9) / np.maximum(mean_onset, 1e-100)
    decay, average = np.exp(-ratio)[..., None], (-np.expm1(-ratio) / ratio)[..., None]
    fading = decay ** np.arange(steps - 1, -1, -1)
    weights = np.zeros((*ratio.shape, steps + 1))
    weights[..., :-1] = fading * (average - decay)
    weights[..., 1:] += fading * (1 - average)
    return weights, decay[..., 0] ** steps
