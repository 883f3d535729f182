"""When to screen: the paper's equation 4, by integration instead of simulation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone.birth_death import Floats, require_fraction
from hemaclone.mpn.model import Belief, reach
from hemaclone.text import Displayed, percent
from hemaclone.uncertainty import weighted_interval

AGES = np.arange(101.0)
"""The ages at which a test is considered."""
THRESHOLDS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02)


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Displayed):
    """What one test finds, among people who acquire the mutation sooner or later.

    Attributes
    ----------
    best_age
        The whole age at which early detection is most probable.
    early, missed, late
        At that age, the shares whose clone is detectable and not yet too large, not detectable
        (or not yet there), and too large. They sum to 1.
    lower, upper
        The 90% interval of ``early`` over the posterior. A single model has none to show.
    curve
        The same five columns, by ``age``.
    """

    detection_vaf: float
    late_fraction: float
    best_age: int
    early: float
    missed: float
    late: float
    lower: float
    upper: float
    curve: pd.DataFrame

    def __repr__(self) -> str:
        assay = f"A test that detects a VAF of {percent(self.detection_vaf)}"
        if self.early < 0.0005:
            return f"{assay} finds almost no clone before it is too late, at any age."
        interval = f" (90% interval {self.lower:.0%} to {self.upper:.0%})"
        return (
            f"{assay} does best at age {self.best_age}: it finds {self.early:.0%} of clones early"
            f"{interval if self.upper > self.lower else ''}, misses {self.missed:.0%} and comes "
            f"too late for {self.late:.0%}."
        )


def screen(
    belief: Belief, *, detection_vaf: float = 0.001, late_fraction: float = 0.15
) -> Screening:
    """Find the best age for one blood test, and what it achieves.

    Everyone is assumed to live to the test, and the assay to be perfect above its threshold.

    Parameters
    ----------
    belief
        A `Model`, or a posterior to average over.
    detection_vaf
        The smallest VAF that the assay detects.
    late_fraction
        The mutant share of stem cells above which detection is too late.

    Examples
    --------
    >>> from hemaclone import mpn
    >>> plan = screen(mpn.JAK2, detection_vaf=0.001, late_fraction=0.15)
    >>> plan.best_age, round(plan.early, 2)
    (32, 0.79)
    """
    return _screen_each(belief, [detection_vaf], late_fraction)[0]


def sweep(
    belief: Belief, *, detection_vafs: Sequence[float] = THRESHOLDS, late_fraction: float = 0.15
) -> pd.DataFrame:
    """Repeat `screen` for assays of different sensitivity, with a row for each."""
    columns = ["detection_vaf", "best_age", "early", "lower", "upper", "missed", "late"]
    plans = _screen_each(belief, detection_vafs, late_fraction)
    return pd.DataFrame([{name: getattr(plan, name) for name in columns} for plan in plans])


def window(belief: Belief, detection_vaf: float, late_fraction: float) -> tuple[Floats, Floats]:
    """Return, per parameter set, the first sizes that are detectable and that are too late."""
    require_fraction("detection_vaf", detection_vaf, below=0.5)
    require_fraction("late_fraction", late_fraction)
    delta, constants = belief.points["delta"].to_numpy(), belief.constants
    late = np.full_like(delta, np.floor(constants.cells_at_stem_fraction(late_fraction)) + 1)
    return np.minimum(np.ceil(constants.cells_at_vaf(detection_vaf, delta)), late), late


def _screen_each(
    belief: Belief, detection_vafs: Sequence[float], late_fraction: float
) -> list[Screening]:
    points = belief.points
    weights = points["weight"].to_numpy()
    windows = [window(belief, vaf, late_fraction) for vaf in detection_vafs]
    cells = np.column_stack([*(found for found, _ in windows), windows[0][1]])
    *detectable, late = np.moveaxis(reach(points, belief.constants, cells, AGES), -1, 0)
    plans = []
    for vaf, found in zip(detection_vafs, detectable, strict=True):
        early = np.maximum(found - late, 0)
        lower, upper = weighted_interval(early.T, weights)
        curve = {
            "early": early @ weights,
            "missed": 1 - found @ weights,
            "late": late @ weights,
            "lower": lower,
            "upper": upper,
        }
        best = int(curve["early"].argmax())
        at_best = {name: float(values[best]) for name, values in curve.items()}
        table = pd.DataFrame({"age": AGES, **curve})
        plans.append(Screening(vaf, late_fraction, int(AGES[best]), curve=table, **at_best))
    return plans
