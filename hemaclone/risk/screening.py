"""What sequencing everyone would find: predictive value and number needed to screen."""

from itertools import product

import numpy as np
import pandas as pd

from hemaclone import stats
from hemaclone.birth_death import Floats
from hemaclone.risk.rates import Rates
from hemaclone.uncertainty import INTERVAL, even_levels

__all__ = ["AGES", "THRESHOLDS", "yields"]

AGES = range(40, 85, 5)
"""The ages at screening that the table covers."""
THRESHOLDS = (2, 5, 10, 20, 50)
"""Hazard ratios against having no mutation, from which a test counts as positive."""
HORIZONS = (5, 10)
TALLIES = ("years", "age", "threshold", "positive_cases", "cases", "positive_controls", "controls")
_BANDWIDTH = 8  # years of age
_DRAWS = 400


def tally(rows: pd.DataFrame, scores: Floats) -> pd.DataFrame:
    """Count the positive cases and controls near each age, by held-out score at the first sample.

    Nearer people count for more, and the counts are scaled to the number they are worth.
    """
    first = rows.assign(ratio=np.exp(scores), years=rows.groupby("person")["stop"].transform("max"))
    first = first.drop_duplicates("person")
    case, ratio = first["case"].to_numpy() == 1, first["ratio"].to_numpy()
    counts = []
    for years, age, threshold in product(HORIZONS, AGES, THRESHOLDS):
        nearness = np.exp(-0.5 * ((first["age"].to_numpy() - age) / _BANDWIDTH) ** 2)
        counts.append([years, age, threshold])
        for group in (case & (first["years"].to_numpy() <= years), ~case):
            weights = nearness * group * first["weight"].to_numpy()
            weights *= weights.sum() / max(weights @ weights, 1e-300)
            counts[-1] += [weights @ (ratio >= threshold), weights.sum()]
    return pd.DataFrame(counts, columns=TALLIES).round(3)


def yields(tallies: pd.DataFrame, rates: Rates, years: int, sex: str | None) -> pd.DataFrame:
    """Combine the tallies with the population's risk, for one sex or the average of both.

    Returns
    -------
    By ``age`` and ``threshold``: the share who test ``positive``; the ``sensitivity`` for AML
    within ``years``; ``ppv``, the share of positives who get it; and ``nns``, the number screened
    for each such person found. The last two have 90% intervals (``ppv_lower`` and so on).
    """
    if years not in HORIZONS:
        raise ValueError(f"years must be 5 or 10, not {years}.")
    counts = tallies[tallies["years"] == years].reset_index(drop=True)
    sexes = [sex] if sex else ["male", "female"]
    risk = np.mean([rates.risk(counts["age"], each, years) for each in sexes], axis=0)[:, None]
    levels = even_levels(_DRAWS)

    def shares(group: str) -> Floats:
        positive, total = counts[[f"positive_{group}", group]].to_numpy().T[..., None]
        return stats.share_quantiles(positive, total, levels)

    sensitivity, false = shares("cases"), shares("controls")
    # A fixed shuffle pairs the two sets of quantiles independently.
    false = false[:, np.random.default_rng(0).permutation(len(levels))]
    found = risk * sensitivity
    positive = found + (1 - risk) * false
    table = counts[["age", "threshold"]].assign(
        positive=np.median(positive, axis=1), sensitivity=np.median(sensitivity, axis=1)
    )
    for name, draws in {"ppv": found / positive, "nns": 1 / found}.items():
        columns = [name, f"{name}_lower", f"{name}_upper"]
        table[columns] = np.quantile(draws, (0.5, *INTERVAL), axis=1).T
    return table
