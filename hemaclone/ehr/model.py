"""Gradient-boosted trees on a health system's features."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from hemaclone import saved
from hemaclone.ehr.cases import Cohort
from hemaclone.ehr.extract import Extract
from hemaclone.ehr.features.learning import Features, learn_matrix
from hemaclone.ehr.features.windows import BLACKOUT_DAYS, STRATA
from hemaclone.ehr.summary import flagged
from hemaclone.io import InputError
from hemaclone.parallel import Seed
from hemaclone.text import Displayed, counted, listed

PAPER_SETTINGS: Mapping[str, Any] = MappingProxyType(
    {
        "rounds": 5000,
        "eta": 0.001,
        "gamma": 0.1,
        "lambda": 0.01,
        "alpha": 0.01,
        "max_depth": 6,
        "min_child_weight": 2,
        "subsample": 0.7,
        "colsample_bytree": 0.7,
        "base_score": 0.5,  # xgboost's default in the paper's day
    }
)
"""The paper's xgboost settings, with 5,000 trees."""
DEFAULT_SETTINGS: Mapping[str, Any] = MappingProxyType(
    {
        "rounds": 80,
        "eta": 0.06,
        "lambda": 5,
        "max_depth": 4,
        "min_child_weight": 2,
        "subsample": 0.7,
        "colsample_bytree": 0.7,
        "max_bin": 64,
    }
)
"""Fewer and longer steps than the paper's, starting from the share of cases instead of a half."""

SPECIFICITY = 0.982
TRAINING_CONTROLS = 100_000
FEWEST_CASES, FEWEST_CONTROLS = 20, 200
KIND = "health-record model"
_LAYOUT = {
    "features": {"labs": [str, "labs"], "medians": [float, "labs", STRATA], "diagnoses": [str]},
    "booster": str,
    "quantiles": [float],
    "cohort": str,
    "simulated": bool,
}


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A score for AML six months ahead, from `fit`.

    Attributes
    ----------
    quantiles
        Evenly spaced quantiles of the scores of training controls that no tree has seen.
    simulated
        Whether it was trained on simulated people. If so, it scores no real ones.
    """

    features: Features
    booster: xgboost.Booster
    quantiles: np.ndarray
    cohort: str
    simulated: bool

    @property
    def importances(self) -> pd.Series:
        """Each lab's, diagnosis's or other source's share of the trees' total gain."""
        gains = self.booster.get_score(importance_type="total_gain")
        sources = self.features.sources
        each = pd.Series([gains.get(f"f{n}", 0) for n in range(len(sources))], sources.to_numpy())
        totals = each.groupby(level=0).sum().sort_values(ascending=False, kind="stable")
        return (totals / (totals.sum() or 1)).rename("importance").rename_axis("source")

    def score(
        self, extract: Extract, *, date: object = None, specificity: float = SPECIFICITY
    ) -> pd.DataFrame:
        """Score every adult under observation on a day, from their records up to that day.

        Parameters
        ----------
        date
            By default, the extract's last day, for everyone seen in the year up to it.

        Returns
        -------
        DataFrame
            `predict`'s columns, and whether each person is ``flagged`` at this specificity.
        """
        scored = self.predict(extract, _adults(extract, date))
        return scored.assign(flagged=flagged(scored["percentile"], specificity))

    def predict(self, extract: Extract, people: pd.DataFrame) -> pd.DataFrame:
        """Add a ``score`` and its ``percentile`` to rows of person, index_date, age and sex.

        The score is a log odds in the training sample, not an absolute risk. The percentile is the
        share of training controls who scored lower.
        """
        self._require_comparable(extract)
        scores, seen = [np.empty(0, np.float32)], set()
        for matrix in self.features.batches(extract, people):
            scores.append(_scores(self.booster, matrix.to_numpy()))
            seen |= set(self.features.sources[matrix.notna().any().to_numpy()])
        if len(people) and self.features.labs and seen.isdisjoint(self.features.labs):
            raise InputError(
                f"No one has a result for {listed(self.features.labs, most=3, word='or')} in the "
                "years that the model looks at. Check the date, and the tests' names and units."
            )
        score = np.concatenate(scores)
        percentile = np.searchsorted(self.quantiles, score) / len(self.quantiles)
        return people.assign(score=score, percentile=percentile)

    def contributions(self, extract: Extract, people: pd.DataFrame) -> pd.DataFrame:
        """Split each person's score among its sources (SHAP values). A row adds up to the score."""
        self._require_comparable(extract)
        matrix = self.features.matrix(extract, people)
        parts = self.booster.predict(xgboost.DMatrix(matrix.to_numpy()), pred_contribs=True)
        table = pd.DataFrame(parts, matrix.index, [*self.features.sources, "Baseline"])
        return table.T.groupby(level=0).sum().T[["Baseline", *self.importances.index]]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. It holds trees, medians and quantiles, and no person's row."""
        trees = self.booster.save_raw("json").decode()
        saved.save(path, KIND, vars(self) | {"features": self.features.to_dict(), "booster": trees})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read a model that `save` wrote."""

        def build(features: Any, booster: str, quantiles: list[float], **about: Any) -> Model:
            trees = xgboost.Booster(model_file=bytearray(booster, "utf-8"))
            levels, columns = np.array(quantiles, np.float32), Features.from_dict(features)
            if trees.num_features() != len(columns.sources):
                raise ValueError("The trees were grown on other features.")
            if not len(levels) or (np.diff(levels) < 0).any():
                raise ValueError("The quantiles do not rise.")
            return cls(columns, trees, levels, **about)

        return saved.load(path, KIND, build, _LAYOUT)

    def __repr__(self) -> str:
        trees = counted(self.booster.num_boosted_rounds(), "tree")
        kind = "simulated " * self.simulated
        return f"{trees} on {len(self.features.sources)} features, from {kind}{self.cohort}."

    def _require_comparable(self, extract: Extract) -> None:
        if self.simulated and not extract.simulated:
            raise InputError(
                "This model was trained on simulated people, so it says nothing about real ones. "
                "Fit a model on your own extract."
            )


def fit(
    cohort: Cohort,
    *,
    settings: Mapping[str, Any] = DEFAULT_SETTINGS,
    controls: int = TRAINING_CONTROLS,
    rng: Seed = 0,
) -> Model:
    """Learn the features and the trees from all of a cohort's cases and a sample of its controls.

    A fifth of those controls is kept from the trees, to set the thresholds. Controls that the trees
    had fitted would score too low, and promise a specificity that new people do not get.

    Parameters
    ----------
    settings
        ``rounds`` and any of xgboost's parameters, such as `PAPER_SETTINGS`. ``nthread`` is 1.
    """
    require_enough(cohort.people)
    return train(cohort.extract, cohort.people, settings, controls, np.random.default_rng(rng))


def train(
    extract: Extract,
    people: pd.DataFrame,
    settings: Mapping[str, Any],
    controls: int,
    generator: np.random.Generator,
) -> Model:
    """`fit` on some of a cohort's people."""
    people = with_sampled_controls(people, controls, generator)
    features, table = learn_matrix(extract, people)
    matrix, case = table.to_numpy(), people["case"].to_numpy()
    spare = np.zeros(len(people), bool)
    spare[generator.permutation(np.flatnonzero(~case))[::5]] = True

    seed = int(generator.integers(2**31))
    # xgboost's threads spin while they wait for each other, which is ruinous on a busy machine.
    options = {"objective": "binary:logistic", "seed": seed, "nthread": 1, **settings}
    rounds = options.pop("rounds", DEFAULT_SETTINGS["rounds"])
    seen = xgboost.DMatrix(matrix[~spare], case[~spare], nthread=options["nthread"])
    booster = xgboost.train(options, seen, rounds)
    scores = np.sort(_scores(booster, matrix[spare]))
    about = f"{counted(case.sum(), 'case')} and {counted((~case).sum(), 'control')}"
    return Model(features, booster, scores[:: 1 + len(scores) // 20_001], about, extract.simulated)


def with_sampled_controls(
    people: pd.DataFrame, controls: int, generator: np.random.Generator
) -> pd.DataFrame:
    if controls < FEWEST_CONTROLS:
        raise ValueError(f"Sample {FEWEST_CONTROLS} controls or more, not {controls}.")
    kept = people["case"].to_numpy(copy=True)
    kept[generator.permutation(np.flatnonzero(~kept))[:controls]] = True
    return people[kept]


def require_enough(people: pd.DataFrame) -> None:
    """Raise if a cohort's `people` hold too few cases or controls to train on."""
    cases = int(people["case"].sum())
    if cases < FEWEST_CASES or len(people) - cases < FEWEST_CONTROLS:
        raise InputError(
            f"The cohort has {counted(cases, 'AML case') if cases else 'no cases of AML'} and "
            f"{counted(len(people) - cases, 'control')}, and training needs at least "
            f"{FEWEST_CASES} and {FEWEST_CONTROLS}. Its attrition table shows any cases lost."
        )


def _scores(booster: xgboost.Booster, matrix: np.ndarray) -> np.ndarray:
    return booster.inplace_predict(matrix, predict_type="margin")


def _adults(extract: Extract, date: object) -> pd.DataFrame:
    """Those to score, with an index date that makes this the last day that features use."""
    if date is None:
        date = extract.query("SELECT max(last_seen) FROM people").df().iloc[0, 0]
    day = pd.Timestamp(date)
    people = extract.query(
        """SELECT person, $index AS index_date, ($index::DATE - birth) / 365.25 AS age, sex
        FROM people WHERE first_seen <= $day AND last_seen > $day - 365 AND age >= 18
        ORDER BY person""",
        {"day": day.date(), "index": day + pd.Timedelta(BLACKOUT_DAYS + 1, "D")},
    ).df()
    if people.empty:
        raise InputError(f"No adult was under observation in the year up to {day:%Y-%m-%d}.")
    return people
