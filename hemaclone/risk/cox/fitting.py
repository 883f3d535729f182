"""The weighted random-effects Cox model of Abelson et al., on a table of follow-up."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist

import numpy as np
import pandas as pd

from hemaclone.risk.cox.arrays import CoxEstimate, Shrinkage
from hemaclone.risk.cox.kernels import Floats
from hemaclone.risk.cox.rows import Groups, read_follow_up, read_groups, read_numbers
from hemaclone.uncertainty import HAZARD_INTERVAL, DoubtfulResultWarning

UNSETTLED_ADVICE = "The variances did not settle. Fix them with variances, or raise nu."


@dataclass(frozen=True, eq=False, repr=False)
class CoxFit:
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
        design = read_numbers(rows, list(self.coefficients.index))
        return pd.Series(design @ self.coefficients.to_numpy(), rows.index, name="score")

    @property
    def _title(self) -> str:
        state = "" if self.converged else " (NOT CONVERGED)"
        return f"Cox model{state}: hazard ratios per unit, with 95% intervals"

    def __repr__(self) -> str:
        return f"{self._title}\n{self.summary.to_string(float_format='{:.3g}'.format)}"

    def _repr_html_(self) -> str:
        return f"<p>{self._title}</p>{self.summary.to_html(float_format='{:.3g}'.format)}"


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
        Its weight is the number of people in the population for whom it stands.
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
    group_of = read_groups(groups)
    shrinkage = Shrinkage(
        list(group_of.values()),
        shared_mean=shared_mean,
        variances=variances,
        nu=nu,
        s0=s0,
        mean_variance=mean_variance,
        tolerance=tolerance,
    )
    data, _, weights, person = read_follow_up(rows, list(group_of))
    estimate = data.fit(shrinkage, weights=weights)
    if not estimate.converged:
        warnings.warn(UNSETTLED_ADVICE, DoubtfulResultWarning, stacklevel=2)

    times, hazard = data.baseline(estimate.coefficients, weights=weights)
    if times[0] > 0:
        times, hazard = np.append(0, times), np.append(0, hazard)
    names = pd.Index(list(group_of), name="covariate")
    return CoxFit(
        coefficients=pd.Series(estimate.coefficients, names, name="coefficient"),
        covariance=pd.DataFrame(estimate.covariance, names, names),
        variances=pd.Series(estimate.variances, shrinkage.names, name="variance"),
        means=pd.Series(estimate.means, shrinkage.shared, name="mean"),
        log_likelihood=estimate.log_likelihood,
        converged=estimate.converged,
        baseline=pd.Series(hazard, pd.Index(times, name="years"), name="cumulative_hazard"),
        _estimate=estimate,
        _sampling_covariance=partial(
            data.sampling_covariance, estimate, weights=weights, person=person
        ),
    )
