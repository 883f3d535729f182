"""Temper the forecasts by how well the cohort's own last visits could have been foreseen.

The likelihood is dominated by the many small clones, and hardly notices when large ones stall.
Forecasts are judged mostly on the large ones, so these two terms are set on them directly.
"""

from bisect import bisect_left
from dataclasses import replace

import numpy as np
from scipy.special import expit

from hemaclone.fitness.engine.paths import Paths
from hemaclone.fitness.series import Series
from hemaclone.uncertainty import INTERVAL

_SMALLEST_VAF = 0.02
_FEWEST = 30
_DAMPINGS = np.linspace(1, 0.3, 8)
_SPREADS = [step / 100 for step in range(32)]


def testable(series: Series) -> np.ndarray:
    """Return the large clones that have two visits before their last, if there are enough."""
    before = series.visits["vaf"].to_numpy()[series.last - 1]
    clones = np.flatnonzero((series.lengths >= 3) & (before >= _SMALLEST_VAF))
    return clones if len(clones) >= _FEWEST else clones[:0]


def calibrate(earlier: Paths, series: Series) -> tuple[float, float]:
    """Return `Prior.damping` and `Prior.spread`, from a fit that has not seen the last visits."""
    clones = testable(series)
    ages, depths, seen = series.visits[["age", "depth", "vaf"]].to_numpy()[series.last[clones]].T
    copies = series.copies[clones]
    medians = [np.median(replace(earlier, damping=d).size_at(clones, ages), 1) for d in _DAMPINGS]
    errors = np.abs(expit(medians) / copies - seen)
    best = errors.mean(axis=1).argmin()
    gains = errors[0] - errors[best]
    # A gain within its own noise is no reason to doubt the model.
    damping = float(_DAMPINGS[best]) if gains.mean() > gains.std() / np.sqrt(len(gains)) else 1.0

    def covered(spread: float) -> int:
        draws = replace(earlier, damping=damping, spread=spread).measured_at(clones, ages, depths)
        lower, upper = np.quantile(draws, INTERVAL, axis=1)
        return int(((lower <= seen) & (seen <= upper)).sum())

    enough = (INTERVAL[1] - INTERVAL[0]) * (len(clones) + 1)  # as in conformal prediction
    return damping, _SPREADS[bisect_left(_SPREADS[:-1], enough, key=covered)]
