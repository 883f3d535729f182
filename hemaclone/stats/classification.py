"""Judging a classifier on people it has not seen: folds, the AUC, and shares with intervals."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from hemaclone.uncertainty import HAZARD_INTERVAL


def folds(lots: ArrayLike, count: int, *strata: ArrayLike) -> np.ndarray:
    """Deal people into ``count`` folds like cards, and return each person's fold, from 0.

    The folds' sizes differ by at most one, and so do their shares of each stratum.

    Parameters
    ----------
    lots
        A random number for each person, which settles the order of dealing within a stratum.
    strata
        What to spread evenly, such as the outcome and then the sex, the most important first.

    Examples
    --------
    >>> folds([0.9, 0.1, 0.5, 0.7], 2, [0, 0, 1, 1]).tolist()
    [1, 0, 0, 1]
    """
    return np.lexsort([np.asarray(key) for key in (lots, *strata[::-1])]).argsort() % count


def auc(case: ArrayLike, score: ArrayLike, strata: ArrayLike = 0) -> tuple[float, float, float]:
    """The chance that a case outscores a control, then the ends of its 95% interval.

    Tied scores count half. The variance is that of DeLong et al. (Biometrics 1988;44:837). The
    interval is taken on the logit scale, where it covers better, though still only about 91% of
    the time with 20 cases and an AUC of 0.9. Where cases and controls do not overlap there is no
    variance to go by, so the ends are NaN. So is the AUC itself if there is no pair to compare.

    Parameters
    ----------
    case, score
        For each person, whether they are a case, and a score that is higher for more risk.
    strata
        A label for each person. A case is then compared only with the controls of its stratum.

    Examples
    --------
    >>> auc([1, 1, 0, 0], [4, 2, 3, 1])[0]
    0.75
    """
    area, influence = _delong(case, score, strata)
    if area in (0, 1):
        return area, np.nan, np.nan
    reach = special.ndtri(HAZARD_INTERVAL) * np.linalg.norm(influence) / (area * (1 - area))
    lower, upper = special.expit(special.logit(area) + reach)
    return area, float(lower), float(upper)


def auc_gain(
    case: ArrayLike, score: ArrayLike, baseline: ArrayLike, strata: ArrayLike = 0
) -> tuple[float, float, float]:
    """The `auc` of a score less that of a baseline, then the ends of its 95% interval.

    Both score the same people, so much of their error is shared. DeLong's covariance allows for
    that. The ends are NaN where there is no variance to go by, as when the two rank alike.

    Examples
    --------
    >>> auc_gain([1, 1, 0, 0], [4, 3, 2, 1], [4, 2, 3, 1])[0]
    0.25
    """
    (area, influence), (other, shared) = (_delong(case, s, strata) for s in (score, baseline))
    error = np.linalg.norm(influence - shared) or np.nan
    lower, upper = area - other + special.ndtri(HAZARD_INTERVAL) * error
    return area - other, float(lower), float(upper)


def _delong(case: ArrayLike, score: ArrayLike, strata: ArrayLike) -> tuple[float, np.ndarray]:
    """The AUC, and each person's influence on it, whose squares sum to its variance."""
    is_case, score = np.asarray(case), np.asarray(score, float)
    if is_case.shape != score.shape or np.isnan(score).any() or not np.isin(case, (0, 1)).all():
        raise ValueError("The AUC needs a score for each person, and 1 (case) or 0 (control).")
    is_case = is_case == 1
    stratum = np.unique(np.broadcast_to(strata, score.shape), return_inverse=True)[1]
    cases, controls = (np.bincount(stratum, side)[stratum] for side in (is_case, ~is_case))
    # One number orders people by stratum and then by score.
    floor = stratum * len(score)
    place = floor + np.unique(score, return_inverse=True)[1]

    def share_of_controls(side: np.ndarray, others: np.ndarray) -> np.ndarray:
        """How many of the others each person outscores in their stratum, over its controls."""
        below = np.sort(place[others]).searchsorted
        count = (below(place[side]) + below(place[side], "right")) / 2 - below(floor[side])
        return count / controls[side]

    compared, shared = is_case & (controls > 0), ~is_case & (cases > 0) & (controls > 1)
    beaten = share_of_controls(compared, ~is_case)
    area, count = float(beaten.mean()) if len(beaten) else np.nan, len(beaten)
    if count < 2:
        return area, np.array([np.nan])
    # Each control moves the placement of every case in its stratum.
    pull, where, size = share_of_controls(shared, is_case), stratum[shared], controls[shared]
    of_controls = (pull - np.bincount(where, pull)[where] / size) * np.sqrt(size / (size - 1))
    return area, np.append((beaten - area) * np.sqrt(count / (count - 1)), of_controls) / count


def share_quantiles(count: ArrayLike, total: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """Quantiles of a share, seen as ``count`` of ``total``, under Jeffreys' prior.

    The arguments broadcast. Intervals from these have the right coverage on average.
    """
    return special.betaincinv(np.add(count, 0.5), np.subtract(total, count) + 0.5, levels)


def exact_interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's interval for a share, which covers any share at least 95% of the time.

    Examples
    --------
    >>> [round(end, 3) for end in exact_interval(0, 10)]
    [0.0, 0.308]
    """
    rest, (low, high) = total - count, HAZARD_INTERVAL
    lower = special.betaincinv(count, rest + 1, low) if count else 0
    upper = special.betaincinv(count + 1, rest, high) if rest else 1
    return float(lower), float(upper)
