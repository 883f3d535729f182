"""The weighted random-effects Cox model of Abelson et al., on a table of follow-up."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.risk.cox.arrays import ConvergenceError, CoxData, CoxEstimate, Shrinkage
from hemaclone.risk.cox.kernels import Floats, Integers
from hemaclone.stats import checks
from hemaclone.text import Displayed, quoted
from hemaclone.uncertainty import HAZARD_INTERVAL, DoubtfulResultWarning

Groups = Mapping[str, Sequence[str]]

UNSETTLED_ADVICE = "The variances did not settle. Fix them with variances, or raise nu."


@dataclass(frozen=True, eq=False, repr=False)
class CoxFit(Displayed):
    """A fitted Cox model.

    Attributes
    ----------
    coefficients
        The log hazard ratio per unit of each covariate, its group's shared mean included.
    covariance
        Their posterior covariance, given the variances, as if each weight were so many people.
    variances, means
        By group: the variance of its effects, and its shared mean if it has one.
    log_likelihood
        The weighted log partial likelihood, without the penalty.
    converged
        Whether the variances settled.
    baseline
        Breslow's weighted cumulative hazard for covariates of 0, from time 0 and at each event.
        ``baseline.asof(10.0)`` gives it at ten years.
    """

    coefficients: pd.Series
    covariance: pd.DataFrame
    variances: pd.Series
    means: pd.Series
    log_likelihood: float
    converged: bool
    baseline: pd.Series
    _estimate: CoxEstimate
    _sampling_covariance: Callable[[], Floats]

    @cached_property
    def total_covariance(self) -> pd.DataFrame:
        """``covariance``, plus the error from letting one sampled person stand for many."""
        return self.covariance + self._sampling_covariance()

    @property
    def summary(self) -> pd.DataFrame:
        """A row per covariate, with the ``hazard_ratio`` and its 95% ``lower`` and ``upper``.

        ``sd`` is the posterior standard deviation of the ``coefficient``. The interval uses
        ``total_sd``, which also allows for sampling where weights are above 1. It is still too
        narrow for a gene with few carriers among the sampled controls: compare with `bootstrap`.
        ``paper_sd`` is the one that the paper reports. It ignores the bias of shrinkage, so it is
        small for the genes about which least is known.
        """
        covariances = {
            "sd": self.covariance,
            "total_sd": self.total_covariance,
            "paper_sd": self._estimate.paper_covariance,
        }
        sds = {name: np.sqrt(np.diag(matrix).clip(0)) for name, matrix in covariances.items()}
        beta, sd = self.coefficients, sds["total_sd"]
        lower, upper = (beta + NormalDist().inv_cdf(level) * sd for level in HAZARD_INTERVAL)
        with np.errstate(over="ignore"):
            ratios = {"hazard_ratio": np.exp(beta), "lower": np.exp(lower), "upper": np.exp(upper)}
        groups = self._estimate.shrinkage.groups
        return pd.DataFrame({"group": groups, "coefficient": beta, **sds, **ratios})

    def score(self, rows: pd.DataFrame) -> pd.Series:
        """Return each row's log hazard relative to covariates of 0. Higher means more risk."""
        design = _matrix(rows, self.coefficients.index)
        return pd.Series(design @ self.coefficients.to_numpy(), rows.index, name="score")

    def _shown(self) -> tuple[str, pd.DataFrame]:
        state = "" if self.converged else " (NOT CONVERGED)"
        return f"Cox model{state}: hazard ratios per unit, with 95% intervals", self.summary

    def __repr__(self) -> str:
        title, table = self._shown()
        return f"{title}\n{table.to_string(float_format='{:.3g}'.format)}"


def fit_cox(
    rows: pd.DataFrame,
    *,
    groups: Groups,
    shared_mean: Collection[str] = (),
    variances: Mapping[str, float] | None = None,
    nu: float = 1.0,
    s0: float = 0.1,
    mean_variance: float = math.inf,
    tolerance: float = 1e-3,
) -> CoxFit:
    """Fit a weighted Cox model whose coefficients are shrunk in groups, with Efron's ties.

    A rarely mutated gene borrows its effect from the other genes, by as much as their spread
    allows. This is the model of Abelson et al., Nature 2018;559:400-404, and the defaults are
    theirs. Covariates are not rescaled, so those of one group should share a unit. To refit many
    times, use `CoxData`.

    Parameters
    ----------
    rows
        A row per interval of follow-up: ``stop``, ``event`` (1 or 0) and the covariates, and
        optionally ``start`` (0), ``weight`` (1) and ``person``. A row is at risk in (start, stop].
        Its weight is the number of people in the population for whom it stands. With no
        ``person``, a row that carries on from another with the same values is the same person.
    groups
        The covariates of each group. Other columns are not used.
    shared_mean, variances, nu, s0, mean_variance, tolerance
        The prior, as in `Shrinkage`. ``variances={"group": 1.0}`` gives plain ridge regression.

    Raises
    ------
    InputError
        If a value is missing or impossible, or there are no events.
    ConvergenceError
        If the data do not determine a shared mean or an effect that is not shrunk.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> rows = pd.DataFrame(rng.random((2000, 2)), columns=["TET2", "TP53"]).assign(event=1)
    >>> rows["stop"] = rng.exponential(np.exp(-rows.TET2 - 2 * rows.TP53))
    >>> cox = fit_cox(rows, groups={"genes": ["TET2", "TP53"]}, shared_mean=["genes"])
    >>> cox.coefficients.round().to_dict()
    {'TET2': 1.0, 'TP53': 2.0}
    """
    problem = Problem(
        rows,
        groups,
        shared_mean=shared_mean,
        variances=variances,
        nu=nu,
        s0=s0,
        mean_variance=mean_variance,
        tolerance=tolerance,
    )
    data, weights, estimate, names = problem.data, problem.weights, problem.whole, problem.names
    if not estimate.converged:
        warnings.warn(UNSETTLED_ADVICE, DoubtfulResultWarning, stacklevel=2)

    times, hazard = data.baseline(estimate.coefficients, weights=weights)
    if times[0] > 0:
        times, hazard = np.append(0, times), np.append(0, hazard)
    return CoxFit(
        coefficients=pd.Series(estimate.coefficients, names, name="coefficient"),
        covariance=pd.DataFrame(estimate.covariance, names, names),
        variances=pd.Series(estimate.variances, estimate.shrinkage.names, name="variance"),
        means=pd.Series(estimate.means, estimate.shrinkage.shared, name="mean"),
        log_likelihood=estimate.log_likelihood,
        converged=estimate.converged,
        baseline=pd.Series(hazard, pd.Index(times, name="years"), name="cumulative_hazard"),
        _estimate=estimate,
        _sampling_covariance=partial(
            data.sampling_covariance, estimate, weights=weights, person=problem.person
        ),
    )


class Problem:
    """A checked table, a prior, and their fit to the ``whole`` table. ``person`` counts from 0."""

    def __init__(self, rows: pd.DataFrame, groups: Groups, **prior: Any) -> None:
        group_of = _read_groups(groups)
        self.names = pd.Index(list(group_of), name="covariate")
        shrinkage = Shrinkage(list(group_of.values()), **prior)
        rows = checks.under_our_names(rows, group_of)
        start, stop, event, self.weights = checks.follow_up(rows)
        self.design = _matrix(rows, self.names)
        if "person" in rows:
            self.person = _read_people(rows, start, stop)
        else:
            self.person = _join_pieces(self.design, self.weights, start, stop, event)
        self.data = CoxData(self.design, stop, event, start=start)
        self.whole = self.data.fit(shrinkage, weights=self.weights)

    def refit(self, copies: ArrayLike) -> Floats:
        """Return the coefficients with each row repeated so often, or NaN if there are none."""
        whole = self.whole
        try:
            fit = self.data.fit(whole.shrinkage, weights=self.weights, copies=copies, warm=whole)
        except ConvergenceError:
            return np.full(len(self.names), np.nan)
        return np.where(fit.converged, fit.coefficients, np.nan)


def _read_groups(groups: Groups) -> dict[str, str]:
    """Return each covariate's group."""
    if not groups or not isinstance(groups, Mapping):
        raise ValueError("groups must name the covariates, as in {'genes': ['TET2', 'TP53']}.")
    pairs = []
    for group, names in groups.items():
        if not len(names):
            raise ValueError(f"The group {quoted(group)} has no covariates. Leave it out.")
        pairs += [(name, group) for name in ([names] if isinstance(names, str) else names)]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{quoted(name)} is listed {count} times. Put it in one group, once.")
    return dict(pairs)


def _matrix(rows: pd.DataFrame, names: pd.Index) -> Floats:
    return np.array([checks.numbers(rows, name) for name in names]).T


def _read_people(rows: pd.DataFrame, start: Floats, stop: Floats) -> Integers:
    person, names = pd.factorize(checks.column(rows, "person"))
    if len(names) < len(rows):
        order = np.lexsort((start, person))
        earlier, later = order[:-1], order[1:]
        overlaps = np.zeros(len(rows), bool)
        overlaps[later] = (person[later] == person[earlier]) & (start[later] < stop[earlier] - 1e-9)
        fault = "has rows that overlap in time. Start each where the one before stops."
        checks.refuse(rows, "person", overlaps, fault)
    return person


def _join_pieces(
    design: Floats, weights: Floats, start: Floats, stop: Floats, event: Floats
) -> Integers:
    """Number the people, taking a row that carries on unchanged from another for the same one."""
    first = np.arange(len(start))
    if start.max() < stop.min():
        return first
    alike = pd.util.hash_pandas_object(pd.DataFrame(np.c_[design, weights]), index=False)
    starts, stops = (
        pd.DataFrame({"alike": alike, "time": time.round(9), "row": first})
        for time in (start, np.where(event == 0, stop, np.inf))
    )
    for ends in (starts, stops):  # several people may be alike, and each carries on only once
        ends["turn"] = ends.groupby(["alike", "time"]).cumcount()
    pairs = starts.merge(stops, on=["alike", "time", "turn"])
    first[pairs["row_x"]] = pairs["row_y"]
    for _ in range(len(first).bit_length()):
        first = first[first]
    return pd.factorize(first)[0]
