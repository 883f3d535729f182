"""Ridge logistic regression of case against control, judged on people it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from hemaclone import io, stats
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.paper.case_control import first_samples
from hemaclone.risk.paper.design import paper_design
from hemaclone.text import Displayed
from hemaclone.uncertainty import HAZARD_INTERVAL

FOLDS = 5
_PENALTIES = np.logspace(2, -4, 13)
_BOOTSTRAPS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(Displayed):
    """A score that tells cases from controls. It ranks people, and is not an absolute risk.

    Attributes
    ----------
    coefficients
        A gene's or variant's is for 10 points of VAF, and age's for 10 years.
    held_out
        ``person``, ``time``, ``event`` and the ``score`` from a fit that did not include them.
    """

    name: str
    coefficients: pd.DataFrame
    held_out: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def summary(self) -> pd.DataFrame:
        """Held-out performance: ``estimate``, and ``lower`` and ``upper`` at 95%."""
        return pd.DataFrame(self._measures(), ["estimate", "lower", "upper"]).T

    def _measures(self) -> dict[str, tuple[float, ...]]:
        return {"auc": stats.auc(self.held_out["event"], self.held_out["score"])}

    def __repr__(self) -> str:
        return "\n".join([self.name, self.summary.round(3).to_string(), *self.notes])

    def _shown(self) -> list[str | pd.DataFrame]:
        return [f"{self.name}, on held-out people, with 95% intervals.", self.summary, *self.notes]


def fit_logistic(cohort: Cohort, *, rng: int | np.random.Generator | None = 0) -> Classifier:
    """Fit the paper's ridge logistic regression, on the genes, age and sex of first samples.

    The AUC is from five-fold cross-validation by person, with the penalty chosen afresh inside
    each fold. Unlike the paper's, the model is not told a person's cohort, which predicts the
    outcome only through the way that controls were sampled. The coefficients' 95% limits are
    from 200 bootstraps of people at the chosen penalty, and leave out the bias of shrinkage.
    """
    rng = np.random.default_rng(rng)
    people = first_samples(cohort)
    require_both(people, 2 * FOLDS, "The cohort")
    design = paper_design(cohort)
    names = [*design.groups["genes"], "age", "male"]
    x, y = design.rows.loc[people.index, names].to_numpy(), people["event"].to_numpy()

    scores = np.empty(len(y))
    for test in folds(y, rng):
        model = ridge(x[~test], y[~test], _best_penalty(x[~test], y[~test], rng))
        scores[test] = model.decision_function(x[test])
    penalty = _best_penalty(x, y, rng)
    model = ridge(x, y, penalty)
    estimate = model.coef_[0].copy()
    sides = [np.flatnonzero(y == side) for side in (0, 1)]
    draws = (np.concatenate([rng.choice(s, len(s)) for s in sides]) for _ in range(_BOOTSTRAPS))
    replicates = [ridge(x[drawn], y[drawn], penalty, model).coef_[0].copy() for drawn in draws]
    lower, upper = np.quantile(replicates, HAZARD_INTERVAL, axis=0)
    return Classifier(
        "Ridge logistic regression",
        pd.DataFrame({"coefficient": estimate, "lower": lower, "upper": upper}, names),
        people[["person", "time", "event"]].assign(score=scores).reset_index(drop=True),
        (f"The penalty is {penalty:.3g} times half the sum of squared coefficients.",),
    )


def ridge(x: np.ndarray, y: np.ndarray, penalty: float, model: Any = None) -> Any:
    """Fit a logistic regression, or refit ``model`` from where it stands."""
    from sklearn.linear_model import LogisticRegression

    model = model or LogisticRegression(solver="newton-cholesky", tol=1e-7, warm_start=True)
    # Weights scale the penalty alike in every scikit-learn, which renamed C in version 1.10.
    return model.fit(x, y, sample_weight=1 / penalty)


def folds(event: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Who is held out in each fold, with the cases shared evenly."""
    fold_of = stats.folds(rng.random(len(event)), FOLDS, event)
    return [fold_of == fold for fold in range(FOLDS)]


def require_both(people: pd.DataFrame, least: int, name: str) -> None:
    cases = int(people["event"].sum())
    if min(cases, len(people) - cases) < least:
        raise io.InputError(
            f"{name} has {cases:,} people with AML and {len(people) - cases:,} without. "
            f"This model needs at least {least} of each."
        )


def _best_penalty(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> float:
    loss = np.zeros(len(_PENALTIES))
    for test in folds(y, rng):
        model = None
        for step, penalty in enumerate(_PENALTIES):
            model = ridge(x[~test], y[~test], penalty, model)
            loss[step] -= special.log_expit(
                (2 * y[test] - 1) * model.decision_function(x[test])
            ).sum()
    return float(_PENALTIES[loss.argmin()])
