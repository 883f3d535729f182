"""How well any score tells who will have AML: concordance, ROC curves and Uno's AUC."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.stats import Pairs as Pairs
from hemaclone.stats import checks
from hemaclone.stats import concordance as concordance
from hemaclone.text import Displayed

Sample = Literal["first", "last"]
_STEPS_A_YEAR = 10


@dataclass(frozen=True, eq=False)
class Auc(Displayed):
    """Uno's AUC.

    Attributes
    ----------
    curve
        ``auc`` by ``years``, wherever someone has had AML and someone else is still followed.
    integrated
        Its mean over the times at which AML occurs.
    """

    curve: pd.DataFrame
    integrated: float

    def __repr__(self) -> str:
        return f"Uno's AUC {self.integrated:.3f}, over {self.curve['years'].max():g} years"


@dataclass(frozen=True, eq=False)
class Roc(Displayed):
    """A ROC curve for AML within `years`.

    Attributes
    ----------
    curve
        ``sensitivity`` and ``false_positive_rate`` for scores at or above each ``threshold``.
    """

    curve: pd.DataFrame
    auc: float
    years: float

    def __repr__(self) -> str:
        return f"ROC curve for AML within {self.years:g} years: AUC {self.auc:.3f}"


def uno_auc(
    rows: pd.DataFrame,
    scores: ArrayLike,
    *,
    until: float = np.inf,
    sample: Sample = "first",
    weighted: bool = True,
) -> Auc:
    """The chance that someone who has AML by a time outscores someone who is then free of it.

    Cases are weighted for censoring (Uno et al., JASA 2007;102:527), which is taken to be
    unrelated to the score. Tied scores count half. The times are a tenth of a year apart.

    Parameters
    ----------
    rows, scores
        As for `concordance`, with ``person`` if some have several rows.
    until
        The last time, in years from the first sample.
    sample
        Which of a person's scores counts. The last uses what was not yet known at time 0.
    weighted
        Whether to use the rows' weights.

    Examples
    --------
    >>> rows = pd.DataFrame({"stop": [1, 2, 3, 3], "event": [1, 1, 0, 0]})
    >>> uno_auc(rows, [4, 2, 3, 1])
    Uno's AUC 0.875, over 2.9 years
    """
    people = _People(rows, scores, sample, weighted)
    last = min(until, people.time.max())
    curve = []
    for years in np.arange(int(last * _STEPS_A_YEAR + 1e-9) + 1) / _STEPS_A_YEAR:
        cases, controls = people.by_score(years)
        if cases.any() and controls.any():
            curve.append((years, _area(cases, controls), cases.sum()))
    if not curve:
        raise ValueError("The AUC needs a case by the last time, and someone followed for longer.")
    times, auc, incidence = np.transpose(curve)
    integrated = np.average(auc, weights=np.diff(incidence, prepend=0))
    return Auc(pd.DataFrame({"years": times, "auc": auc}), float(integrated))


def roc(
    rows: pd.DataFrame,
    scores: ArrayLike,
    *,
    years: float = 10,
    sample: Sample = "first",
    weighted: bool = True,
) -> Roc:
    """The ROC curve for AML within so many years. Its area is `uno_auc` at that time."""
    people = _People(rows, scores, sample, weighted)
    cases, controls = people.by_score(years)
    if not (cases.any() and controls.any()):
        raise ValueError(
            f"A ROC curve needs a case by {years:g} years, and someone followed longer."
        )
    curve = pd.DataFrame(
        {
            "threshold": np.append(np.inf, people.levels[::-1]),
            "sensitivity": np.append(0, np.cumsum(cases[::-1]) / cases.sum()),
            "false_positive_rate": np.append(0, np.cumsum(controls[::-1]) / controls.sum()),
        }
    )
    return Roc(curve, _area(cases, controls), years)


class _People:
    """One time, outcome and score for each person."""

    def __init__(
        self, rows: pd.DataFrame, scores: ArrayLike, sample: Sample, weighted: bool
    ) -> None:
        if sample not in ("first", "last"):
            raise ValueError(f"sample must be 'first' or 'last', not {sample!r}.")
        rows = checks.under_our_names(rows)
        start, stop, event, weight = checks.follow_up(rows)
        score = checks.per_row(scores, len(rows), "scores")
        who = pd.factorize(rows["person"])[0] if "person" in rows else np.arange(len(rows))
        order = np.lexsort((start, who))
        first = order[np.diff(who[order], prepend=-2) != 0]
        last = order[np.diff(who[order], append=-2) != 0]
        self.time = stop[last] - start[first]
        self._weight = weight[first] if weighted else np.ones(len(first))
        chosen = score[first if sample == "first" else last]
        self.levels, self._rank = np.unique(chosen, return_inverse=True)
        self._drop = _kaplan_meier_drops(self.time, event[last], self._weight)

    def by_score(self, years: float) -> tuple[np.ndarray, np.ndarray]:
        """At each level of score, the weight of the cases so far and of those still followed."""
        ended = self.time <= years
        cases, controls = self._drop * ended, self._weight * ~ended
        return np.bincount(self._rank, cases), np.bincount(self._rank, controls)


def _kaplan_meier_drops(time: np.ndarray, event: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each case's share of the curve's fall, which is its inverse-censoring weight."""
    when = np.unique(time, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(when, weight)[::-1])[::-1].clip(np.finfo(float).tiny)
    survival = np.cumprod(1 - np.bincount(when, weight * event) / at_risk)
    return weight * event * (np.append(1, survival[:-1]) / at_risk)[when]


def _area(cases: np.ndarray, controls: np.ndarray) -> float:
    return float(cases @ (np.cumsum(controls) - controls / 2) / (cases.sum() * controls.sum()))
