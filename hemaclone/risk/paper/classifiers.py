"""The paper's classifiers of case against control, judged on people they have not seen.

They are its ridge logistic regression, and Models 1 and 2 (Methods 6.2), which are trained on one
cohort and tested on another.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

from hemaclone import io, parallel, stats, survival
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.paper.case_control import distinct_calls, first_samples
from hemaclone.risk.paper.design import paper_design
from hemaclone.text import Displayed, listed, quoted
from hemaclone.uncertainty import HAZARD_INTERVAL

_FOLDS = 5
_PENALTIES = np.logspace(2, -4, 13)
_BOOTSTRAPS = 200
_VAF_UNIT = 0.1
_SLIGHT_PENALTY = 1e-3  # keeps the coefficient finite for a gene that only cases carry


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


@dataclass(frozen=True, eq=False, repr=False)
class Screen(Classifier):
    """A `Classifier` with a cut-off, so that ``held_out`` also says who is ``positive``.

    Its summary adds sensitivity, specificity, and the unweighted hazard ratio of the positive.
    """

    def _measures(self) -> dict[str, tuple[float, ...]]:
        people, measures = self.held_out, super()._measures()
        for name, side in (("sensitivity", 1), ("specificity", 0)):
            is_right = people["positive"][people["event"] == side] == side
            measures[name] = (is_right.mean(), *stats.exact_interval(is_right.sum(), len(is_right)))
        ratio = survival.cox_table(people, ["positive"])[["hazard_ratio", "lower", "upper"]]
        return measures | {"hazard_ratio": tuple(ratio.iloc[0])}


def fit_logistic(cohort: Cohort, *, rng: int | np.random.Generator | None = 0) -> Classifier:
    """Fit the paper's ridge logistic regression, on the genes, age and sex of first samples.

    The AUC is from five-fold cross-validation by person, with the penalty chosen afresh inside
    each fold. Unlike the paper's, the model is not told a person's cohort, which predicts the
    outcome only through the way that controls were sampled. The coefficients' 95% limits are
    from 200 bootstraps of people at the chosen penalty, and leave out the bias of shrinkage.
    """
    rng = np.random.default_rng(rng)
    people = first_samples(cohort)
    _require_both(people, 2 * _FOLDS, "The cohort")
    design = paper_design(cohort)
    names = [*design.groups["genes"], "age", "male"]
    x, y = design.rows.loc[people.index, names].to_numpy(), people["event"].to_numpy()

    scores = np.empty(len(y))
    for test in _folds(y, rng):
        model = _ridge(x[~test], y[~test], _best_penalty(x[~test], y[~test], rng))
        scores[test] = model.decision_function(x[test])
    penalty = _best_penalty(x, y, rng)
    model = _ridge(x, y, penalty)
    estimate = model.coef_[0].copy()
    sides = [np.flatnonzero(y == side) for side in (0, 1)]
    draws = (np.concatenate([rng.choice(s, len(s)) for s in sides]) for _ in range(_BOOTSTRAPS))
    replicates = [_ridge(x[drawn], y[drawn], penalty, model).coef_[0].copy() for drawn in draws]
    lower, upper = np.quantile(replicates, HAZARD_INTERVAL, axis=0)
    return Classifier(
        "Ridge logistic regression",
        pd.DataFrame({"coefficient": estimate, "lower": lower, "upper": upper}, names),
        people[["person", "time", "event"]].assign(score=scores).reset_index(drop=True),
        (f"The penalty is {penalty:.3g} times half the sum of squared coefficients.",),
    )


def paper_model_1(
    cohort: Cohort,
    *,
    train: str = "discovery",
    test: str = "validation",
    specificity: float = 0.95,
    rng: int | np.random.Generator | None = 0,
) -> Screen:
    """Logistic regression on sex, age, and the summed VAFs of recurrent drivers and chosen genes.

    A driver is recurrent if its ``cosmic_count`` is at least 2; a table with no counts is fitted
    without that term, and the result says so. A gene is chosen if its cross-validated AUC alone
    is above 0.55. The cut-off gives this ``specificity`` in training, whereas the paper chose its
    own on the test cohort's ROC curve. People are scored on their first sample.
    """
    if not 0 < specificity < 1:
        raise ValueError(f"specificity is {specificity}, but must be between 0 and 1.")
    people, calls, is_training = _split(cohort, train, test)
    y = people["event"].to_numpy()[is_training]
    genes, held = _burdens(calls, calls["gene"], people), _folds(y, np.random.default_rng(rng))
    chosen = [g for g in genes if _lone_auc(genes[[g]].to_numpy()[is_training], y, held) > 0.55]
    x = genes[chosen].assign(age=people["age"] / 10, male=people["sex"] == "male").astype(float)

    note = "Not reproduced: the published data lack the paper's COSMIC counts. "
    if known := calls["cosmic_count"].count():
        recurrent = calls[calls["cosmic_count"] >= 2].groupby("row")["vaf"].sum()
        x["recurrent"] = recurrent.reindex(x.index, fill_value=0) / _VAF_UNIT
        note += f"Recurrence is from this table's, for {known:,} of {len(calls):,} mutations."
    else:
        note += "This table has none, so the term for recurrent drivers is left out."
    model = _ridge(x[is_training], y, _SLIGHT_PENALTY)
    scores = model.decision_function(x)
    cut = np.quantile(scores[is_training][y == 0], specificity, method="higher")
    coefficients = pd.Series(model.coef_[0], x.columns)
    return _screen("Model 1", coefficients, people, scores, cut, is_training, note)


def paper_model_2(
    cohort: Cohort,
    *,
    train: str = "discovery",
    test: str = "validation",
    rng: int | np.random.Generator | None = 0,
) -> Screen:
    """A lasso Cox model picks a few variants, and whoever carries one is positive.

    Coefficients cannot be negative, since any score but 0 predicts AML. The paper's "minimal
    subset" is taken as the largest penalty within one standard error of the best, in five-fold
    cross-validation. Unnamed variants stand as their gene. People are scored on their first sample.
    """
    people, calls, is_training = _split(cohort, train, test)
    labels = (calls["gene"] + " " + calls["variant"].fillna("")).str.strip()
    training = people[is_training]
    carriers = calls["row"][calls["row"].isin(training.index)].groupby(labels).nunique()
    x = _burdens(calls, labels.where(labels.map(carriers) >= 2), people)
    x = x.loc[:, x[is_training].std() > 0]
    if x.empty:
        raise io.InputError(f"No driver recurs in {quoted(train)}, so there is nothing to select.")
    spread = x[is_training].std()
    time, event = training[["time", "event"]].to_numpy(float).T
    scaled = (x[is_training] / spread).to_numpy()
    with parallel.one_blas_thread():
        beta = _sparsest(scaled, time, event, np.random.default_rng(rng)) / spread
    note = "The paper does not list its variants, so this selection cannot be checked against it."
    if calls["variant"].isna().any():
        note = "Not reproduced: the paper selects variants, but unnamed ones stand as their gene."
    return _screen("Model 2", beta[beta > 0], people, (x @ beta).to_numpy(), 0, is_training, note)


def _ridge(x: np.ndarray, y: np.ndarray, penalty: float, model: Any = None) -> Any:
    """Fit a logistic regression, or refit ``model`` from where it stands."""
    from sklearn.linear_model import LogisticRegression

    model = model or LogisticRegression(solver="newton-cholesky", tol=1e-7, warm_start=True)
    # Weights scale the penalty alike in every scikit-learn, which renamed C in version 1.10.
    return model.fit(x, y, sample_weight=1 / penalty)


def _folds(event: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Who is held out in each fold, with the cases shared evenly."""
    fold_of = stats.folds(rng.random(len(event)), _FOLDS, event)
    return [fold_of == fold for fold in range(_FOLDS)]


def _require_both(people: pd.DataFrame, least: int, name: str) -> None:
    cases = int(people["event"].sum())
    if min(cases, len(people) - cases) < least:
        raise io.InputError(
            f"{name} has {cases:,} people with AML and {len(people) - cases:,} without. "
            f"This model needs at least {least} of each."
        )


def _best_penalty(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> float:
    loss = np.zeros(len(_PENALTIES))
    for test in _folds(y, rng):
        model = None
        for step, penalty in enumerate(_PENALTIES):
            model = _ridge(x[~test], y[~test], penalty, model)
            loss[step] -= special.log_expit(
                (2 * y[test] - 1) * model.decision_function(x[test])
            ).sum()
    return float(_PENALTIES[loss.argmin()])


def _split(cohort: Cohort, train: str, test: str) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """The two cohorts' first samples, their calls, and who is for training."""
    people = first_samples(cohort)
    names = sorted(people["cohort"].unique())
    if train == test or not {train, test} <= {*names}:
        raise io.InputError(
            "train= and test= must name two different values of the column 'cohort', which has "
            f"{listed([*map(quoted, names)])}."
        )
    for name, least in ((train, 2 * _FOLDS), (test, 2)):
        _require_both(people[people["cohort"] == name], least, f"Cohort {quoted(name)}")
    people, calls = people[people["cohort"].isin([train, test])], distinct_calls(cohort)
    return people, calls[calls["row"].isin(people.index)], (people["cohort"] == train).to_numpy()


def _burdens(calls: pd.DataFrame, labels: pd.Series, people: pd.DataFrame) -> pd.DataFrame:
    sums = calls.groupby(["row", labels.rename("term")])["vaf"].sum().unstack(fill_value=0)
    return sums.reindex(people.index, fill_value=0) / _VAF_UNIT


def _lone_auc(x: np.ndarray, y: np.ndarray, held: list[np.ndarray]) -> float:
    # With one covariate, a logistic fit ranks people by it, in the direction of its covariance.
    signs = [np.sign((y[~test] - y[~test].mean()) @ x[~test, 0]) for test in held]
    areas = [stats.auc(y[t], s * x[t, 0])[0] for t, s in zip(held, signs, strict=True)]
    return float(np.mean(areas))


def _screen(
    name: str,
    coefficients: pd.Series,
    people: pd.DataFrame,
    scores: np.ndarray,
    cut: float,
    is_training: np.ndarray,
    note: str,
) -> Screen:
    scored = people[["person", "time", "event"]].assign(score=scores, positive=scores > cut)
    held_out = scored[~is_training].reset_index(drop=True)
    return Screen(name, coefficients.to_frame("coefficient"), held_out, (note,))


def _sparsest(
    x: np.ndarray, time: np.ndarray, event: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The lasso fit at the largest penalty within one standard error of the best."""
    everyone = _Breslow(x, time, event)
    steepest = max(-everyone.loss(np.zeros(x.shape[1]))[1].min(), 1e-9)
    penalties = steepest / len(x) * np.geomspace(1, 0.02, 30)
    losses = []
    for test in _folds(event, rng):
        rest = _Breslow(x[~test], time[~test], event[~test])
        # What the held-out people add to the partial likelihood (Verweij and van Houwelingen).
        losses.append([everyone.loss(b)[0] - rest.loss(b)[0] for b in map(rest.lasso, penalties)])
    mean, error = np.mean(losses, axis=0), np.std(losses, axis=0, ddof=1) / np.sqrt(_FOLDS)
    return everyone.lasso(penalties[(mean <= (mean + error)[mean.argmin()]).argmax()])


class _Breslow:
    """A Cox likelihood for the lasso. scikit-learn has none, and lifelines' gives no exact zero."""

    def __init__(self, x: np.ndarray, time: np.ndarray, event: np.ndarray) -> None:
        self.x, self.event = x, event
        self.slot = np.unique(time, return_inverse=True)[1]
        self.events = np.bincount(self.slot, event)

    def loss(self, beta: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log partial likelihood, and its gradient."""
        score = self.x @ beta
        score = score - score.max()
        hazard = np.exp(np.maximum(score, -600))
        at_risk = np.bincount(self.slot, hazard)[::-1].cumsum()[::-1]
        expected = hazard * (self.events / at_risk).cumsum()[self.slot]
        return self.events @ np.log(at_risk) - self.event @ score, (expected - self.event) @ self.x

    def lasso(self, penalty: float) -> np.ndarray:
        """The coefficients, none negative, at this penalty for each person."""
        slope, size = penalty * len(self.x), self.x.shape[1]

        def penalised(beta: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss(beta)
            return value + slope * beta.sum(), gradient + slope

        bounds = [(0, None)] * size
        return optimize.minimize(penalised, np.zeros(size), jac=True, bounds=bounds, tol=1e-12).x
