"""Refit the Cox model without each person, or on resampled people."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone import parallel
from hemaclone.io import InputError
from hemaclone.risk.cox.arrays import ConvergenceError
from hemaclone.risk.cox.fitting import UNSETTLED_ADVICE, Groups, Problem
from hemaclone.risk.cox.kernels import Floats, Integers
from hemaclone.text import Displayed
from hemaclone.uncertainty import HAZARD_INTERVAL, DoubtfulResultWarning

MOST_LEFT_OUT = 20_000  # people; the time grows with their square
_BOUNDLESS = 1e300  # stands for infinity, between which quantiles cannot interpolate


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Displayed):
    """The Cox model's coefficients over resamples.

    Attributes
    ----------
    coefficients
        From all the rows.
    replicates
        A row of coefficients per resample, missing where the fit did not converge.
    """

    coefficients: pd.Series
    replicates: pd.DataFrame

    @property
    def converged(self) -> pd.Series:
        """Whether each resample's fit converged."""
        return self.replicates.notna().all(axis=1).rename("converged")

    @property
    def summary(self) -> pd.DataFrame:
        """Each ``coefficient`` and ``hazard_ratio``, with its 95% ``lower`` and ``upper``.

        The limits are percentiles. Resamples that fail tend to be the extreme ones, so they count
        as lying beyond both limits: if 2.5% fail, the interval runs from 0 to infinity.
        """
        lower, upper = (
            self.replicates.fillna(np.sign(level - 0.5) * _BOUNDLESS).quantile(level)
            for level in HAZARD_INTERVAL
        )
        logs = pd.DataFrame({"hazard_ratio": self.coefficients, "lower": lower, "upper": upper})
        with np.errstate(over="ignore"):
            return pd.concat([self.coefficients, logs.apply(np.exp)], axis=1)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        done = f"{self.converged.sum():,} of {len(self.replicates):,} resamples converged"
        return f"Hazard ratios per unit, with 95% bootstrap intervals ({done})", self.summary

    def __repr__(self) -> str:
        title, table = self._shown()
        return f"{title}\n{table.to_string(float_format='{:.3g}'.format)}"


def leave_one_out(
    rows: pd.DataFrame,
    *,
    groups: Groups,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
    **prior: Any,
) -> pd.Series:
    """Score each row by a model fitted, variances included, without any of that person's rows.

    Parameters
    ----------
    rows, groups, **prior
        As in `fit_cox`, for up to 20,000 people. With no ``person`` column each row is a person.
    threads, progress
        As in `hemaclone.parallel.run`.

    Returns
    -------
    pandas.Series
        Held-out log hazards with the index of ``rows``. Where a fit did not converge they are
        missing, with a warning.
    """
    problem, people = _settled(rows, groups, prior)
    if people > MOST_LEFT_OUT:
        raise InputError(
            f"Leaving out each of {people:,} people would take too long: the limit is "
            f"{MOST_LEFT_OUT:,}. Hold out a tenth at a time, with fit_cox and its score method."
        )
    who = problem.person
    fits = parallel.run(
        lambda out: problem.refit(who != out), range(people), threads=threads, progress=progress
    )
    coefficients = _gather(fits, "Those people have no score.")
    return pd.Series((problem.design * coefficients[who]).sum(1), rows.index, name="score")


def bootstrap(
    rows: pd.DataFrame,
    *,
    groups: Groups,
    replicates: int = 1000,
    subsets: Iterable[ArrayLike] | None = None,
    rng: parallel.Seed = None,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
    **prior: Any,
) -> Bootstrap:
    """Refit the model, variances included, on people drawn with replacement.

    A person who is drawn twice brings all their rows twice, with their weights. The intervals
    show how the shrunken estimate varies, and not its bias: a gene with almost no carriers follows
    its group's mean, and its interval can be narrower than that of `fit_cox`.

    Parameters
    ----------
    rows, groups, **prior
        As in `fit_cox`. With no ``person`` column each row is a person.
    subsets
        Resamples to use in place of random ones, each as row positions from 0, repeated or not.
        The paper draws rows, keeps the distinct ones, and fits with ``nu=5``.
    rng, threads, progress
        As in `hemaclone.parallel.run_seeded`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> rows = pd.DataFrame({"TP53": rng.random(300), "event": 1})
    >>> rows["stop"] = rng.exponential(np.exp(-2 * rows.TP53))
    >>> ratio = bootstrap(rows, groups={"genes": ["TP53"]}, replicates=200, rng=0).summary
    >>> bool(ratio.lower["TP53"] < np.exp(2) < ratio.upper["TP53"])
    True
    """
    problem, people = _settled(rows, groups, prior)

    def resample(subset: ArrayLike | None, generator: np.random.Generator) -> Floats:
        if subset is not None:
            return problem.refit(_copies(subset, len(rows)))
        drawn = generator.integers(people, size=people)
        return problem.refit(_copies(drawn, people)[problem.person])

    tasks: list[ArrayLike | None] = [None] * replicates if subsets is None else list(subsets)
    if len(tasks) < 2:
        raise ValueError("A bootstrap needs at least 2 resamples, and 1,000 for steady limits.")
    fits = parallel.run_seeded(resample, tasks, rng=rng, threads=threads, progress=progress)
    coefficients = _gather(fits, "They widen the intervals.")
    return Bootstrap(
        coefficients=pd.Series(problem.whole.coefficients, problem.names, name="coefficient"),
        replicates=pd.DataFrame(coefficients, columns=problem.names).rename_axis("replicate"),
    )


def _settled(rows: pd.DataFrame, groups: Groups, prior: dict[str, Any]) -> tuple[Problem, int]:
    """A problem whose fit can guide the refits, and its number of people."""
    problem = Problem(rows, groups, **prior)
    if not problem.whole.converged:
        raise ConvergenceError(UNSETTLED_ADVICE)
    return problem, int(problem.person.max()) + 1


def _copies(subset: ArrayLike, count: int) -> Integers:
    places = np.asarray(subset)
    listed = places.ndim == 1 and places.size and places.dtype.kind in "iu"
    if not (listed and places.min() >= 0 and places.max() < count):
        raise InputError(f"Each subset must list row positions, from 0 to {count - 1}.")
    return np.bincount(places.astype(np.int64), minlength=count)


def _gather(fits: list[Floats], consequence: str) -> Floats:
    coefficients = np.array(fits)
    if failed := np.isnan(coefficients[:, 0]).sum():
        warnings.warn(
            f"{failed:,} of {len(fits):,} fits did not converge. {consequence} The usual cause is "
            "too few events, or too few carriers for a shared mean: give a finite mean_variance.",
            DoubtfulResultWarning,
            stacklevel=3,
        )
    return coefficients
