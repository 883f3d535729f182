"""Survival by subtype: curves, tests and Cox tables, and how far they depend on the settings."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from hemaclone import signatures, survival
from hemaclone.io import InputError, SetAsideWarning
from hemaclone.signatures.matrix import examples, match_samples
from hemaclone.text import Displayed, counted, listed, quoted


@dataclass(frozen=True, repr=False, eq=False)
class SubtypeSurvival(Displayed):
    """How survival differs between subtypes. Times are in years, and intervals are 95%.

    Attributes
    ----------
    people
        The clinical rows that have a ``subtype``, a time and an event. ``complete`` marks those
        that also have every covariate.
    curves
        `hemaclone.survival.kaplan_meier` of ``people``.
    log_rank
        Of ``people``, and not adjusted for cohort. With one subtype it has no degrees of freedom.
    counts
        ``subtype, n, events, median``. A median that was not reached is NaN.
    univariate, multivariate
        `hemaclone.survival.cox_table` with each model's ``n`` and ``events``: one model for each
        variable, and one of them all. All use the complete cases, and adjust for any cohort.
    """

    people: pd.DataFrame
    curves: pd.DataFrame
    log_rank: survival.ChiSquareTest
    counts: pd.DataFrame
    univariate: pd.DataFrame
    multivariate: pd.DataFrame

    @property
    def complete_cases(self) -> int:
        """The number of people in the Cox models."""
        return int(self.people["complete"].sum())

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.counts.round(2).to_string(index=False)}"

    def _shown(self) -> list[str | pd.DataFrame]:
        return [self._headline(), self.counts, self.multivariate.drop(columns=["n", "events"])]

    def _headline(self) -> str:
        return (
            f"{self.log_rank}. Cox models use {self.complete_cases:,} of "
            f"{counted(len(self.people), 'patient')}."
        )


def survival_by_subtype(
    subtypes: pd.Series,
    clinical: pd.DataFrame,
    *,
    covariates: Sequence[str] = (),
    cohort: str | None = None,
) -> SubtypeSurvival:
    """Compare the subtypes' survival, alone and beside other predictors.

    Parameters
    ----------
    subtypes
        Indexed by sample name. The first category with anyone in it is the reference.
    clinical
        ``sample``, ``time`` in years, ``event`` (1, or 0 if censored) and any other columns.
    covariates
        Columns for the Cox models. Numbers count as a trend, and anything else as levels.
    cohort
        In a pooled analysis, the column that names each person's cohort.
    """
    pooled = [] if cohort is None else [cohort]
    named = [covariates] if isinstance(covariates, str) else covariates
    others = [name for name in dict.fromkeys(named) if name != cohort]
    people = _join(subtypes, clinical, [*others, *pooled])
    if cohort is not None:
        people[cohort] = people[cohort].astype("category")  # cohorts 1, 2 and 3 are no trend
    curves = survival.kaplan_meier(people, "subtype")
    people[["time", "event"]] = people[["time", "event"]].apply(pd.to_numeric)
    complete = people[people["complete"]]

    def cox(names: list[str]) -> pd.DataFrame:
        # Cohort comes first so that a term it determines is the one marked as redundant.
        table = survival.cox_table(complete, list(dict.fromkeys([*pooled, *names])))
        ordered = pd.concat([table[table["covariate"] == name] for name in names])
        return ordered.assign(n=len(complete), events=int(complete["event"].sum()))

    multivariate = cox(["subtype", *others, *pooled]).reset_index(drop=True)
    univariate = multivariate.copy()
    if others or pooled:
        alone = [cox([name]) for name in ["subtype", *others, *pooled]]
        univariate = pd.concat(alone, ignore_index=True)
    return SubtypeSurvival(
        people, curves, _log_rank(people), _counts(people, curves), univariate, multivariate
    )


def _join(subtypes: pd.Series, clinical: pd.DataFrame, covariates: list[str]) -> pd.DataFrame:
    if "sample" not in clinical and clinical.index.name == "sample":
        clinical = clinical.reset_index()
    if lacking := [n for n in ("sample", "time", "event", *covariates) if n not in clinical]:
        raise InputError(
            f"The clinical table has no column {listed([*map(quoted, lacking)], word='or')}. "
            f"It has {listed([*map(quoted, clinical)])}."
        )
    if taken := [n for n in covariates if n in ("sample", "time", "event", "subtype", "complete")]:
        raise InputError(f"A covariate cannot be called {quoted(taken[0])}. Rename or omit it.")
    positions, groups = match_samples(clinical["sample"], subtypes, table="clinical table")
    people = clinical.iloc[positions].assign(subtype=groups)
    people = people[_have(people, ["time", "event"], "the survival analysis")]
    return people.assign(complete=_have(people, covariates, "the Cox models"))


def _have(people: pd.DataFrame, columns: list[str], purpose: str) -> pd.Series:
    """Who has a value in all of these columns. The others are reported."""
    gaps = people[columns].isna()
    lacks = gaps.any(axis=1)
    causes = listed([f"{n:,} lack {quoted(name)}" for name, n in gaps.sum().items() if n])
    if lacks.all():
        raise InputError(f"No one is left for {purpose}: {causes}. Fill in the missing values.")
    if lacks.any():
        warnings.warn(
            f"Left {counted(lacks.sum(), 'sample')} out of {purpose} ({causes}): "
            f"{examples(people['sample'][lacks])}.",
            SetAsideWarning,
            stacklevel=4,
        )
    return ~lacks


def _log_rank(people: pd.DataFrame) -> survival.ChiSquareTest:
    at_risk = people["time"] >= people["time"][people["event"] == 1].min()
    if people["subtype"][at_risk].nunique() < 2:
        return survival.ChiSquareTest("Log-rank test", 0.0, 0)
    return survival.log_rank(people, "subtype")


def _counts(people: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    counts = people.groupby("subtype", observed=False)["event"].agg(n="size", events="sum")
    medians = [_median(curves[curves["group"] == name]) for name in counts.index]
    return counts.astype(int).assign(median=medians).reset_index()


def _median(curve: pd.DataFrame) -> float:
    """When the curve falls to a half; midway to its next fall if it rests there, as in R."""
    reached, passed = (curve["time"][curve["survival"] < 0.5 + e].min() for e in (1e-9, -1e-9))
    return reached if np.isnan(passed) else (reached + passed) / 2


def sensitivity(
    classifier: signatures.Classifier,
    expression: pd.DataFrame,
    clinical: pd.DataFrame,
    *,
    alphas: Sequence[float] = (0.1, 0.5, 1),
    log_penalties: Sequence[float] = (-3, -7),
    standardise: Sequence[bool] = (False, True),
) -> pd.DataFrame:
    """Refit the classifier with other reasonable settings, and repeat the survival analysis.

    Report the whole table. Choosing a row for its result is a multiple test.

    Returns
    -------
    DataFrame
        A row for each setting and ``subtype``: the ``hazard_ratio`` against the first class with
        its 95% interval, ``log_rank_p``, and ``same_label``, the share of samples that keep the
        subtype that ``classifier`` gave them.
    """
    own = classifier.classify(expression)["subtype"]
    tables = []
    for scaled, alpha, log_penalty in product(standardise, alphas, log_penalties):
        refit = classifier.with_settings(alpha, np.exp(log_penalty), scaled).for_genes(expression)
        subtypes = refit.classify(expression)["subtype"]
        outcome = survival_by_subtype(subtypes, clinical)
        ratios = outcome.univariate.rename(columns={"level": "subtype"})
        settings = {"alpha": alpha, "log_penalty": log_penalty, "standardise": scaled}
        tables.append(
            ratios.assign(**settings)[
                [*settings, "subtype", "hazard_ratio", "lower", "upper"]
            ].assign(log_rank_p=outcome.log_rank.p, same_label=subtypes.eq(own).mean())
        )
    return pd.concat(tables, ignore_index=True)
