"""Model 1 and Model 2 of Abelson et al. (Methods 6.2): trained on one cohort, tested on another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize

from hemaclone import io, stats, survival
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.paper.case_control import distinct_calls, first_samples
from hemaclone.risk.paper.logistic import FOLDS, Classifier, folds, require_both, ridge
from hemaclone.text import listed, quoted

_VAF_UNIT = 0.1
_SLIGHT_PENALTY = 1e-3  # keeps the coefficient finite for a gene that only cases carry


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
    genes, held = _burdens(calls, calls["gene"], people), folds(y, np.random.default_rng(rng))
    chosen = [g for g in genes if _lone_auc(genes[[g]].to_numpy()[is_training], y, held) > 0.55]
    x = genes[chosen].assign(age=people["age"] / 10, male=people["sex"] == "male").astype(float)

    note = "Not reproduced: the published data lack the paper's COSMIC counts. "
    if known := calls["cosmic_count"].count():
        recurrent = calls[calls["cosmic_count"] >= 2].groupby("row")["vaf"].sum()
        x["recurrent"] = recurrent.reindex(x.index, fill_value=0) / _VAF_UNIT
        note += f"Recurrence is from this table's, for {known:,} of {len(calls):,} mutations."
    else:
        note += "This table has none, so the term for recurrent drivers is left out."
    model = ridge(x[is_training], y, _SLIGHT_PENALTY)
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
    beta = (
        _sparsest((x[is_training] / spread).to_numpy(), time, event, np.random.default_rng(rng))
        / spread
    )
    note = "The paper does not list its variants, so this selection cannot be checked against it."
    if calls["variant"].isna().any():
        note = "Not reproduced: the paper selects variants, but unnamed ones stand as their gene."
    return _screen("Model 2", beta[beta > 0], people, (x @ beta).to_numpy(), 0, is_training, note)


def _split(cohort: Cohort, train: str, test: str) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """The two cohorts' first samples, their calls, and who is for training."""
    people = first_samples(cohort)
    names = sorted(people["cohort"].unique())
    if train == test or not {train, test} <= {*names}:
        raise io.InputError(
            "train= and test= must name two different values of the column 'cohort', which has "
            f"{listed([*map(quoted, names)])}."
        )
    for name, least in ((train, 2 * FOLDS), (test, 2)):
        require_both(people[people["cohort"] == name], least, f"Cohort {quoted(name)}")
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
    for test in folds(event, rng):
        rest = _Breslow(x[~test], time[~test], event[~test])
        # What the held-out people add to the partial likelihood (Verweij and van Houwelingen).
        losses.append([everyone.loss(b)[0] - rest.loss(b)[0] for b in map(rest.lasso, penalties)])
    mean, error = np.mean(losses, axis=0), np.std(losses, axis=0, ddof=1) / np.sqrt(FOLDS)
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
