"""What the fitted model expects a patient to look like, and whether the real ones do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtr

from hemaclone.birth_death import Floats
from hemaclone.mpn.exact import exact_posterior
from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.model import reach
from hemaclone.mpn.posterior import Posterior
from hemaclone.uncertainty import INTERVAL, midpoints

_SIZES = 80
_LARGEST_ODDS = 1e4
_ALWAYS_REFIT = 30  # patients
_TRUSTED_SHARE = 0.7  # of the points that reweighting must keep, or the patient is refitted


def predictive_bands(
    posterior: Posterior,
    *,
    ages: ArrayLike = range(1, 91),
    levels: Sequence[float] = (0.5, 0.75, 0.9, 0.99),
) -> pd.DataFrame:
    """Predict the clone of a new patient, found in the same way as the fitted ones, by age.

    Values are VAFs if the fit was to VAFs, and clonal fractions otherwise.

    Returns
    -------
    A row per level and age: ``level``, ``age``, ``median``, ``lower`` and ``upper``.
    """
    ages, points = np.unique(np.asarray(ages, float)), posterior.points
    if ages[0] <= 0:
        raise ValueError("ages must be above 0.")
    log_odds = _log_odds_grid(posterior.likelihood)
    cdfs = points["weight"].to_numpy() @ _cdfs(posterior.likelihood, points, ages, log_odds)

    def quantile(probability: float) -> Floats:
        odds = np.exp([np.interp(probability, cdf, log_odds) for cdf in cdfs])
        return posterior.likelihood.from_odds(odds)

    median = quantile(0.5)
    bands = [
        pd.DataFrame({"level": level, "age": ages, "median": median}).assign(
            lower=quantile(0.5 - level / 2), upper=quantile(0.5 + level / 2)
        )
        for level in levels
    ]
    return pd.concat(bands, ignore_index=True)


def leave_one_out(posterior: Posterior) -> pd.DataFrame:
    """Predict each patient from all the others.

    Each is left out by an exact refit. In cohorts of more than 30, those who barely move the
    posterior are left out by reweighting it instead.

    Returns
    -------
    The fitted rows, with the ``observed`` value, the predictive ``median`` and 90% interval
    (``lower``, ``upper``), whether the value is ``inside`` it, and its ``percentile``. Under a
    good model about nine in ten are inside and the percentiles are uniform from 0 to 1. A
    homozygous patient is inside unless even the smallest clone that fits their VAF is too large.
    """
    likelihood, points = posterior.likelihood, posterior.points
    if len(likelihood.ages) < 2:
        raise ValueError("Leaving one patient out needs at least two patients.")
    log_odds = _log_odds_grid(likelihood)
    log_likelihoods = likelihood.by_patient(points)
    weights = points["weight"].to_numpy()
    ratios = np.exp(log_likelihoods.min(axis=0) - log_likelihoods)
    kept = (weights @ ratios) ** 2 / (weights @ ratios**2)
    # Reweighting cannot revive a hypothesis that one patient ruled out, so few are all refitted.
    refitted = (kept < _TRUSTED_SHARE) | (len(kept) <= _ALWAYS_REFIT)
    ages, position = np.unique(likelihood.ages, return_inverse=True)
    cdfs = _cdfs(likelihood, points, ages, log_odds)

    rows = []
    for index, age in enumerate(likelihood.ages):
        if not refitted[index]:
            reweighted = weights * ratios[:, index]
            cdf = reweighted @ cdfs[position[index]] / reweighted.sum()
        else:
            others = likelihood.patients.drop(index=index).reset_index(drop=True)
            refit = exact_posterior(replace(likelihood, patients=others), posterior.prior).points
            cdf = (
                refit["weight"].to_numpy() @ _cdfs(likelihood, refit, np.array([age]), log_odds)[0]
            )
        rows.append(_judge(likelihood, index, log_odds, cdf))
    table = pd.DataFrame(rows, columns=["observed", "median", "lower", "upper", "percentile"])
    seen = table["observed"]
    least = seen.mask(likelihood.homozygous, seen / 2)
    table["inside"] = (seen >= table["lower"]) & (least <= table["upper"])
    return posterior.patients.join(table)


def _log_odds_grid(likelihood: Likelihood) -> Floats:
    smallest = max(likelihood.detection_odds, 0.5 / likelihood.constants.pool_size)
    return np.linspace(np.log(smallest), np.log(max(_LARGEST_ODDS, 10 * smallest)), _SIZES)


def _cdfs(likelihood: Likelihood, points: pd.DataFrame, ages: Floats, log_odds: Floats) -> Floats:
    """Return P(odds below each value, given found), with axes age, parameter set and odds."""
    scale = likelihood.constants.cells_per_odds(points[["delta"]].to_numpy())
    cells = np.maximum(np.exp(log_odds) * scale + 0.5, 1)
    at_least = reach(points, likelihood.constants, cells, ages)
    return 1 - at_least / np.maximum(at_least[..., :1], 1e-300)


def _judge(likelihood: Likelihood, index: int, log_odds: Floats, cdf: Floats) -> list[float]:
    """Return a patient's value, its predictive median and interval, and its percentile."""
    observed, probabilities = likelihood.values[index], (0.5, *INTERVAL)
    fine = np.linspace(log_odds[0], log_odds[-1], 4 * _SIZES)
    fractions = np.append(likelihood.from_odds(np.exp(midpoints(fine))), likelihood.full)
    mass = np.diff(np.interp(fine, log_odds, cdf), append=1)
    if likelihood.measure == "colonies":
        mutant, total = likelihood.patients[["mutant", "total"]].to_numpy(int)[index]
        counts = np.union1d(np.linspace(0, total, 101).astype(int), [max(mutant - 1, 0), mutant])
        below = bdtr(counts[:, None], total, fractions) @ mass
        at = np.searchsorted(counts, mutant)
        middle = (below[at] + (below[at - 1] if mutant else 0)) / 2
        return [observed, *counts[np.searchsorted(below, probabilities)] / total, middle]

    # The grid's ends stand for all that lies beyond them.
    quantiles = np.interp(probabilities, cdf, log_odds)
    values = likelihood.from_odds(np.exp(quantiles))
    values[quantiles >= log_odds[-1]] = likelihood.full
    if noise := likelihood.noise[index]:
        readings = np.linspace(likelihood.ceiling[index], 1 - likelihood.ceiling[index], 33)
        below = ndtr((readings[:, None] - fractions) / noise) @ mass
        values = np.where(values > readings[0], np.interp(probabilities, below, readings), values)
        if likelihood.blurred[index]:
            return [observed, *values, np.interp(observed, readings, below)]
    if likelihood.homozygous[index]:  # the middle of the percentiles that the clone could have
        return [observed, *values, 1 - mass[fractions >= observed / 2].sum() / 2]
    with np.errstate(divide="ignore"):
        position = np.log(likelihood.to_odds(observed))
    percentile = np.interp(position, log_odds, cdf, right=(1 + cdf[-1]) / 2)
    return [observed, *values, float(percentile)]
