"""Blood counts by age and sex: a survey's quantiles, joined by a Gaussian copula."""

import os
from dataclasses import asdict, dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from hemaclone import saved
from hemaclone.ehr.extract import BLOOD_COUNTS, SEXES
from hemaclone.text import Displayed

BANDS = (18, 30, 40, 50, 60, 70, 80, np.inf)
SCORES = np.linspace(-2.5, 2.5, 11)
"""The normal scores at which quantiles are kept."""

KIND = "blood count calibration"
_OLDEST = 110


@dataclass(frozen=True, eq=False)
class Calibration(Displayed):
    """The joint distribution of `BLOOD_COUNTS`. It holds no one's own values.

    Attributes
    ----------
    ages
        The mean age, by sex and band.
    quantiles
        By sex, band, test and `SCORES`.
    correlation
        Between the tests' normal scores, within sex and band.
    """

    ages: np.ndarray
    quantiles: np.ndarray
    correlation: np.ndarray

    def counts(self, scores: np.ndarray, age: np.ndarray, male: np.ndarray) -> np.ndarray:
        """Turn normal scores, a row for each blood draw, into counts."""
        position = (scores - SCORES[0]) / (SCORES[1] - SCORES[0])
        # Beyond the outer quantiles, the last segment carries on.
        segment = position.astype(np.intp).clip(0, len(SCORES) - 2)
        who = (male * _OLDEST + age.astype(np.intp)) * len(BLOOD_COUNTS)
        cell = (who[:, None] + np.arange(len(BLOOD_COUNTS))) * len(SCORES) + segment
        low, high = self._logs.take(cell), self._logs.take(cell + 1)
        return np.exp(low + (position - segment) * (high - low))

    @cached_property
    def _logs(self) -> np.ndarray:
        """Log quantiles by sex and year of age, interpolated so that no birthday is a step."""
        years = np.arange(_OLDEST)
        by_sex = [
            np.column_stack([np.interp(years, ages, band) for band in np.eye(len(ages))])
            @ np.log(quantiles).reshape(len(ages), -1)
            for ages, quantiles in zip(self.ages, self.quantiles, strict=True)
        ]
        return np.ravel(by_sex)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the calibration as JSON."""
        saved.save(path, KIND, asdict(self))

    def _shown(self) -> list[str | pd.DataFrame]:
        tests = list(BLOOD_COUNTS)
        return ["Correlations within sex and age:", pd.DataFrame(self.correlation, tests, tests)]


def calibrate(survey: pd.DataFrame) -> Calibration:
    """Summarise the complete blood counts of a table like `datasets.nhanes`, with its weights."""
    survey = survey.dropna().reset_index(drop=True)
    weights = survey["survey_weight"]
    ages = np.empty((len(SEXES), len(BANDS) - 1))
    quantiles = np.empty((*ages.shape, len(BLOOD_COUNTS), len(SCORES)))
    scores = np.empty((len(survey), len(BLOOD_COUNTS)))
    for sex, band in np.ndindex(ages.shape):
        in_band = survey["age"].between(BANDS[band], BANDS[band + 1], inclusive="left")
        group = survey[in_band & (survey["sex"] == SEXES[sex])]
        ages[sex, band] = np.average(group["age"], weights=weights[group.index])
        for column, test in enumerate(BLOOD_COUNTS):
            # Counts are rounded, so each value stands at the middle of its ties.
            share = group.groupby(test)["survey_weight"].sum() / weights[group.index].sum()
            middle = share.cumsum() - share / 2
            quantiles[sex, band, column] = np.interp(ndtr(SCORES), middle, middle.index)
            scores[group.index, column] = ndtri(group[test].map(middle))
    covariance = np.cov(scores.T, aweights=weights)
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(spread, spread)
    return Calibration(ages.round(1), quantiles.round(3), correlation.round(4))


@cache
def shipped() -> Calibration:
    """Return the calibration on the adults of NHANES 2017-2018."""

    def build(**content: list[float]) -> Calibration:
        return Calibration(**{name: np.array(values) for name, values in content.items()})

    return saved.load(saved.SHIPPED / "blood_counts.json", KIND, build)
