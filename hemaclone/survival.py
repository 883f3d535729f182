"""Kaplan-Meier curves, the log-rank test and Cox comparisons, for one row per person.

Every function takes a DataFrame and the names of its columns. A missing value is an error, so
that two models are never compared on different people. Intervals are 95%.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hemaclone.io import InputError
from hemaclone.stats import checks
from hemaclone.text import Displayed, counted, listed, quoted

Z = float(special.ndtri(0.975))
"""Standard errors to either end of a 95% interval."""

MAX_LEVELS = 200
"""The most groups, or levels of a covariate. A column with more is probably an identifier."""

# A standard error this large, per standard deviation of the term, means a flat likelihood.
_UNBOUNDED = 10

# At its own limits lifelines stops while a large hazard ratio is still off in the fourth decimal.
_PRECISION = {"precision": 1e-9, "r_precision": 1e-11}


@dataclass(frozen=True, repr=False)
class ChiSquareTest(Displayed):
    """A test whose ``statistic`` is chi-square on ``df`` degrees of freedom under the null."""

    name: str
    statistic: float
    df: int

    @property
    def p(self) -> float:
        """The p-value, which is 1 if there was nothing to test."""
        return float(special.chdtrc(self.df, self.statistic)) if self.df else 1.0

    def __repr__(self) -> str:
        return f"{self.name}: χ² = {self.statistic:.2f} on {self.df} df, p = {self.p:.2g}"


@dataclass(frozen=True, repr=False)
class CoxComparison(ChiSquareTest):
    """A likelihood-ratio test. ``redundant`` names the terms that others already determine."""

    base_log_likelihood: float
    full_log_likelihood: float
    redundant: tuple[str, ...]

    @property
    def log_likelihood_difference(self) -> float:
        """Half of the statistic. Some papers call this the likelihood ratio."""
        return self.statistic / 2


def kaplan_meier(
    table: pd.DataFrame,
    by: str | None = None,
    *,
    time: str = "time",
    event: str = "event",
    weight: str | None = None,
) -> pd.DataFrame:
    """Estimate each group's survival curve, with a pointwise interval on the log-log scale.

    Weights are sampling weights: a control who stands for 100 people is still one observation.
    The variance is therefore the infinitesimal jackknife, which is Greenwood's when the weights
    are equal. Before a group's first event it is zero, however small the group.

    Returns
    -------
    DataFrame
        ``group, time, at_risk, events, survival, lower, upper``, at time 0 and then at each time
        when someone leaves. ``at_risk`` and ``events`` count people, without their weights.

    Examples
    --------
    >>> people = pd.DataFrame({"time": [1, 2, 3, 4], "event": [1, 0, 1, 0]})
    >>> kaplan_meier(people)["survival"].tolist()
    [1.0, 0.75, 0.75, 0.375, 0.375]
    """
    people = _outcomes(table, time, event)
    people["weight"] = 1.0
    if weight is not None:
        people["weight"] = weights = checks.numbers(table, weight)
        checks.refuse(table, weight, weights <= 0, "is not above 0. Correct the weight.")
    groups = pd.Categorical(["All"] * len(table)) if by is None else _levels(table, by)
    curves = {name: _curve(rows) for name, rows in people.groupby(groups, observed=True)}
    return pd.concat(curves, names=["group"]).reset_index("group").reset_index(drop=True)


def log_rank(
    table: pd.DataFrame, by: str, *, time: str = "time", event: str = "event"
) -> ChiSquareTest:
    """Test whether the groups share one survival curve.

    It takes no weights. If the groups do not differ, sampling people by their outcome does not
    make them differ, so the plain test also serves a case-control study.
    """
    from lifelines.statistics import multivariate_logrank_test

    people, groups = _outcomes(table, time, event), _levels(table, by)
    # Those who left before the first event add nothing, and a group of them adds no freedom.
    counts = _meets_an_event(people, np.zeros(len(people), int))
    if len(np.unique(groups.codes[counts])) < 2:
        raise InputError(
            f"Column {quoted(by)} has only one group at risk of an event. A comparison needs two."
        )
    people = people[counts]
    test = multivariate_logrank_test(people["time"], groups.codes[counts], people["event"])
    return ChiSquareTest("Log-rank test", float(test.test_statistic), int(test.degrees_of_freedom))


def cox_table(
    table: pd.DataFrame,
    covariates: Sequence[str],
    *,
    time: str = "time",
    event: str = "event",
    strata: str | None = None,
) -> pd.DataFrame:
    """Fit one Cox model with Efron's ties, and give each term's hazard ratio and Wald test.

    A numeric column is one term. Any other is compared with its first level, which a
    Categorical lets you choose. For a univariate table, join the tables of single covariates.

    Returns
    -------
    DataFrame
        ``covariate, level, reference, hazard_ratio, lower, upper, p, note``. A term that the data
        cannot estimate has no hazard ratio, and its ``note`` says why.
    """
    terms = _fit(table, covariates, time, event, strata).terms
    is_unbounded = terms["unbounded"]
    note = np.select(
        [terms["beta"].isna(), is_unbounded],
        ["constant, or determined by earlier terms", "unbounded, as when a level has no events"],
        "",
    )
    beta, error = terms["beta"].mask(is_unbounded), terms["error"]
    return terms[["covariate", "level", "reference"]].assign(
        hazard_ratio=np.exp(beta),
        lower=np.exp(beta - Z * error),
        upper=np.exp(beta + Z * error),
        p=2 * special.ndtr(-abs(beta / error)),
        note=note,
    )


def compare_cox(
    table: pd.DataFrame,
    base: Sequence[str],
    added: Sequence[str],
    *,
    time: str = "time",
    event: str = "event",
    strata: str | None = None,
) -> CoxComparison:
    """Test whether the ``added`` covariates improve a Cox model of ``base``, which may be empty.

    The degrees of freedom are the gain in the design's rank: a cluster that coincides with a
    diagnosis adds none. Cluster numbers must be a Categorical or text, or they count as a trend.
    """
    small = _fit(table, base, time, event, strata)
    large = _fit(table, [*_names(base), *_names(added)], time, event, strata)
    gain = large.log_likelihood - small.log_likelihood
    if gain < -1e-4:
        raise InputError("The larger Cox model did not converge. Merge its rarest levels.")
    redundant = large.terms[large.terms["beta"].isna()]
    return CoxComparison(
        "Likelihood-ratio test",
        2 * max(gain, 0),
        int(large.terms["beta"].count() - small.terms["beta"].count()),
        small.log_likelihood,
        large.log_likelihood,
        tuple(f"{term.covariate} {term.level}".strip() for term in redundant.itertuples()),
    )


def _curve(people: pd.DataFrame) -> pd.DataFrame:
    # Not lifelines' curve, whose interval takes weights for counts of people.
    times, slot = np.unique(people["time"], return_inverse=True)
    weight, event = people["weight"].to_numpy(), people["event"].to_numpy()

    def at_each(values: np.ndarray) -> np.ndarray:
        return np.bincount(slot, values, len(times))

    def from_each(values: np.ndarray) -> np.ndarray:
        return at_each(values)[::-1].cumsum()[::-1]

    def after_each(values: np.ndarray) -> np.ndarray:
        return np.append(from_each(values)[1:], 0)

    failed = at_each(weight * event)
    spared = after_each(weight) + at_each(weight * (1 - event))
    survival = np.cumprod(spared / (spared + failed))
    with np.errstate(divide="ignore", invalid="ignore"):
        # A person's influence on log survival follows Greenwood's sum until they leave.
        greenwood = np.cumsum(failed / (spared * (spared + failed)))
        final = weight * (greenwood[slot] - event / spared[slot])
        variance = at_each(final**2).cumsum() + greenwood**2 * after_each(weight**2)
        stretch = np.exp(Z * np.sqrt(variance) / -np.log(survival))
    lower, upper = np.append(1, survival**stretch), np.append(1, survival ** (1 / stretch))
    if survival[-1] == 0:  # there is no variance here, but the curve cannot have risen
        lower[-1], upper[-1] = 0, upper[-2]
    return pd.DataFrame(
        {
            "time": np.append(0, times),
            "at_risk": np.append(len(people), from_each(np.ones(len(people)))).astype(int),
            "events": np.append(0, at_each(event)).astype(int),
            "survival": np.append(1, survival),
            "lower": lower,
            "upper": upper,
        }
    )


@dataclass(frozen=True)
class _Model:
    terms: pd.DataFrame
    log_likelihood: float


def _fit(
    table: pd.DataFrame, covariates: Sequence[str], time: str, event: str, strata: str | None
) -> _Model:
    people = _outcomes(table, time, event)
    stratum = np.zeros(len(people), int) if strata is None else _levels(table, strata).codes
    terms, design = _design(table, _names(covariates))
    counts = _meets_an_event(people, stratum)
    people, design, stratum = people[counts], design[counts], stratum[counts]
    kept = _independent(design, stratum)
    people = people.join(design[kept].add_prefix("x"))
    if strata is not None:
        people["stratum"] = stratum
    # lifelines never takes a step back, so a rare and strong covariate can throw it far past the
    # maximum, where it reports success. Shorter steps tell that from a truly unbounded term.
    models = []
    for step in (0.95, 0.3, 0.05):
        if (fitter := _newton(people, step)) is None:
            continue
        error = pd.Series(fitter.standard_errors_.to_numpy(float), kept)
        estimates = terms.assign(
            beta=pd.Series(fitter.params_.to_numpy(float), kept),
            error=error,
            unbounded=error * design.std() > _UNBOUNDED,
        )
        models.append(_Model(estimates, float(fitter.log_likelihood_)))
        if not estimates["unbounded"].any():
            break
    if not models:
        raise InputError(
            f"The Cox model of {listed([*map(quoted, _names(covariates))])} did not converge on "
            f"{counted(people['event'].sum(), 'event')}. Use fewer terms, or merge rare levels."
        )
    return max(models, key=lambda model: model.log_likelihood)


def _newton(people: pd.DataFrame, step: float) -> Any:
    """lifelines' fit from this first step size, or None if it failed."""
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError

    fitter = CoxPHFitter(strata=["stratum"] if "stratum" in people else None)
    # Its other warnings guess at separation, which the standard errors show more surely.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            fitter.fit(people, "time", "event", fit_options={"step_size": step, **_PRECISION})
        except ConvergenceError:
            return None
    gave_up = any("failed to converge" in str(warning.message) for warning in caught)
    is_finite = np.isfinite([fitter.log_likelihood_, *fitter.standard_errors_]).all()
    return fitter if is_finite and not gave_up else None


def _design(table: pd.DataFrame, covariates: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What each term is, and its values in a column of the same number."""
    terms, columns = [], []
    for name in covariates:
        if pd.api.types.is_numeric_dtype(checks.column(table, name)):
            terms.append((name, "", ""))
            columns.append(checks.numbers(table, name))
            continue
        values = _levels(table, name)
        reference, *others = values.categories
        for level in others or [reference]:
            terms.append((name, str(level), str(reference)))
            columns.append(np.asarray(values == level, float))
    return (
        pd.DataFrame(terms, columns=["covariate", "level", "reference"]),
        pd.DataFrame(dict(enumerate(columns)), index=range(len(table))),
    )


def _independent(design: pd.DataFrame, stratum: np.ndarray) -> list[int]:
    """The columns that neither the strata nor earlier columns determine."""
    kept: list[int] = []
    basis = np.empty((len(design), 0))
    for number, column in design.items():
        shifted = column - column.iloc[0]
        rest = (shifted - shifted.groupby(stratum).transform("mean")).to_numpy()
        rest = rest - basis @ (basis.T @ rest)
        if (length := np.linalg.norm(rest)) > 1e-7 * np.linalg.norm(shifted):
            kept.append(number)
            basis = np.column_stack([basis, rest / length])
    return kept


def _meets_an_event(people: pd.DataFrame, stratum: np.ndarray) -> np.ndarray:
    """Who is still at risk at the first event of their stratum."""
    if not people["event"].any():
        raise InputError("No one has an event, so there is nothing to compare. Check the coding.")
    first = people["time"].where(people["event"] == 1).groupby(stratum).transform("min")
    return (people["time"] >= first).to_numpy()


def _outcomes(table: pd.DataFrame, time: str, event: str) -> pd.DataFrame:
    if not len(table):
        raise InputError("The table has no rows. Give one for each person.")
    times, events = checks.numbers(table, time), checks.events(table, event)
    checks.refuse(table, time, times < 0, "is negative. Count time from the start of follow-up.")
    return pd.DataFrame({"time": times, "event": events})


def _names(covariates: Sequence[str]) -> list[str]:
    return [covariates] if isinstance(covariates, str) else list(covariates)


def _levels(table: pd.DataFrame, name: str) -> pd.Categorical:
    values = pd.Categorical(checks.column(table, name)).remove_unused_categories()
    if len(values.categories) > MAX_LEVELS:
        raise InputError(
            f"Column {quoted(name)} has {len(values.categories):,} levels, and the limit is "
            f"{MAX_LEVELS}. Merge them into fewer groups."
        )
    return values
