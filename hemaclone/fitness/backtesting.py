"""Hide each person's last visit, forecast it, and score the forecast."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone import io, parallel
from hemaclone.fitness.bayes import fit
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import KEY, read_calls, series_of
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
        interval from resampling people, and the ``coverage`` of the 90% intervals. Their
        ``interval_score`` (Gneiting and Raftery 2007) is their width plus 20 times any miss.
        """
        table = self.table[rows]
        error, carried = ((table[name] - table["observed"]).abs() for name in ("vaf", "carried"))
        total, count = (carried - error).groupby(table["person"]).agg(["sum", "size"]).to_numpy().T
        drawn = np.random.default_rng(0).integers(len(total), size=(_RESAMPLES, len(total)))
        lower, upper = np.quantile(total[drawn].sum(1) / count[drawn].sum(1), HAZARD_INTERVAL)
        miss = table["observed"].clip(table["lower"], table["upper"]) - table["observed"]
        return {
            "variants": len(table),
            "error": error.mean(),
            "carried": carried.mean(),
            "gain": (carried - error).mean(),
            "lower": lower,
            "upper": upper,
            "coverage": table["percentile"].between(*INTERVAL).mean(),
            "interval_score": (table["upper"] - table["lower"] + 20 * miss.abs()).mean(),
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
    """Forecast each person's last visit, for non-synonymous variants with ``fewest_visits`` calls.

    That visit is hidden whole, and the prior is learned from what is left, so nothing from it
    reaches the fit. A ``prior`` from other people is used instead, if given. A variant with no row
    at that visit has no VAF to compare, and one whose earlier readings are unexplained has no
    forecast, so neither is scored.
    """
    if fewest_visits < 2:
        raise ValueError("fewest_visits must be at least 2: one to fit and one to hide.")
    calls, generator = read_calls(variants), np.random.default_rng(rng)
    series = series_of(calls, depth)
    last_age = calls.groupby("person")["age"].max()
    hidden = series.visits.iloc[series.last].join(series.variants, on="clone")
    is_last = hidden["age"] == hidden["person"].map(last_age)
    hidden = hidden[is_last & (series.lengths >= fewest_visits) & ~series.synonymous]
    if hidden.empty:
        raise io.InputError(f"No variant has the {fewest_visits} visits that a backtest needs.")

    earlier = series_of(calls[calls["age"] < calls["person"].map(last_age)], depth)
    result = fit(earlier, prior=prior or "learn", rng=generator)
    hidden = hidden.merge(result.clones.loc[result.clones["trend"] != "unexplained", KEY])
    if hidden.empty:
        raise io.InputError(
            "Every variant's earlier readings are unexplained, so none is forecast."
        )
    targets = hidden[[*KEY, "age", "depth"]]
    draws, observed = result.forecast_draws(targets), hidden[["vaf"]].to_numpy()
    tied = np.abs(draws - observed) < 0.5 / hidden[["depth"]].to_numpy()
    below = ((draws < observed) & ~tied).mean(axis=1)
    history = targets.join(result.visits.groupby(KEY)["vaf"].agg(["last", "max"]), on=KEY)
    table = result.forecast(targets).assign(
        observed=observed,
        carried=history["last"],
        largest=history["max"],
        percentile=below + generator.random(len(below)) * tied.mean(axis=1),
    )
    return Backtest(table)
