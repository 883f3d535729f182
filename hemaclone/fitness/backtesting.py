"""Hide each variant's last visit, forecast it, and score the forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone import io, parallel
from hemaclone.fitness.bayes import fit
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import KEY, SYNONYMOUS, arrange
from hemaclone.text import Displayed
from hemaclone.uncertainty import HAZARD_INTERVAL, INTERVAL

LARGE = 0.02
"""The VAF that a clone must have reached before the hidden visit to count as large."""
_RESAMPLES = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Displayed):
    """Forecasts of hidden visits, beside what was then measured.

    Attributes
    ----------
    table
        A row per variant: the ``observed`` VAF, the forecast ``vaf`` with its 90% interval, the
        last value ``carried`` forward, the ``largest`` earlier VAF, and the outcome's
        ``percentile`` among the forecast's draws, with ties broken at random.
    """

    table: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """`score` for all variants, the large, the small, and those with a read before."""
        largest = self.table["largest"]
        groups = {
            "all": largest >= 0,
            "large": largest >= LARGE,
            "small": largest < LARGE,
            "seen before": largest > 0,
        }
        scores = {name: self.score(rows) for name, rows in groups.items() if rows.any()}
        return pd.DataFrame.from_dict(scores, orient="index")

    def score(self, rows: pd.Series) -> dict[str, float]:
        """Score the marked rows of ``table``.

        Returns
        -------
        The mean absolute ``error``, that of values ``carried`` forward, the ``gain`` with a 95%
        interval from resampling people, and the ``coverage`` of the 90% intervals.
        """
        table = self.table[rows]
        error, carried = ((table[name] - table["observed"]).abs() for name in ("vaf", "carried"))
        total, count = (carried - error).groupby(table["person"]).agg(["sum", "size"]).to_numpy().T
        drawn = np.random.default_rng(0).integers(len(total), size=(_RESAMPLES, len(total)))
        lower, upper = np.quantile(total[drawn].sum(1) / count[drawn].sum(1), HAZARD_INTERVAL)
        return {
            "variants": len(table),
            "error": error.mean(),
            "carried": carried.mean(),
            "gain": (carried - error).mean(),
            "lower": lower,
            "upper": upper,
            "coverage": table["percentile"].between(*INTERVAL).mean(),
        }

    def __repr__(self) -> str:
        return self.summary.to_string(float_format="{:.4f}".format)

    def _shown(self) -> list[pd.DataFrame]:
        return [self.summary]


def backtest(
    variants: io.Source,
    *,
    depth: float = 1000,
    fewest_visits: int = 3,
    prior: Prior | None = None,
    rng: parallel.Seed = 0,
) -> Backtest:
    """Forecast the last visit of each non-synonymous variant with at least ``fewest_visits``.

    Every variant's last visit is hidden, scored or not, and the prior is learned from what is
    left, so nothing from those visits reaches the fit. A ``prior`` from other people is used
    instead, if given.
    """
    if fewest_visits < 2:
        raise ValueError("fewest_visits must be at least 2: one to fit and one to hide.")
    series, generator = arrange(variants, depth), np.random.default_rng(rng)
    visits = series.visits.join(series.variants, on="clone")
    # Stand-ins that lead the fit to the same groups and copies.
    visits["consequence"] = np.where(visits["group"] == SYNONYMOUS, SYNONYMOUS, "other")
    visits[["sex", "chromosome"]] = np.where(visits[["copies"]] == 1, ["male", "X"], "")
    scored = (series.lengths >= fewest_visits) & ~series.synonymous
    if not scored.any():
        raise io.InputError(f"No variant has the {fewest_visits} visits that a backtest needs.")
    earlier, hidden = visits.drop(index=series.last), visits.iloc[series.last[scored]]

    result = fit(
        earlier.drop(columns=["alt_reads", "group"]), prior=prior or "learn", rng=generator
    )
    targets = hidden[[*KEY, "age", "depth"]]
    draws, observed = result.forecast_draws(targets), hidden[["vaf"]].to_numpy()
    tied = np.abs(draws - observed) < 0.5 / hidden[["depth"]].to_numpy()
    below = ((draws < observed) & ~tied).mean(axis=1)
    history = earlier.groupby("clone")["vaf"].agg(["last", "max"]).loc[hidden["clone"]].to_numpy()
    table = result.forecast(targets).assign(
        observed=observed,
        carried=history[:, 0],
        largest=history[:, 1],
        percentile=below + generator.random(len(below)) * tied.mean(axis=1),
    )
    return Backtest(table)
