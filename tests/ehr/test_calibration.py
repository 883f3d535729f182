import numpy as np
import pytest

from hemaclone import datasets, ehr
from hemaclone.ehr.extract import BLOOD_COUNTS
from hemaclone.ehr.simulated import calibration
from hemaclone.models.refit import fit_blood_counts


@pytest.fixture(scope="module")
def survey(data_dir):
    return datasets.nhanes()


@pytest.fixture(scope="module")
def simulated():
    """One blood count from each person."""
    tests = ", ".join(
        f"first(value) FILTER (test = '{label}') AS {name}" for name, label in BLOOD_COUNTS.items()
    )
    extract = ehr.simulate(30_000, cases=0)
    draws = extract.query(f"""
        SELECT person, sex, (date - birth) / 365.25 AS age, {tests}
        FROM labs JOIN people USING (person) GROUP BY ALL HAVING count(*) BETWEEN 9 AND 40
        ORDER BY person, age""").df()
    return draws.dropna().sample(frac=1, random_state=0).drop_duplicates("person")


def test_the_loader_gives_the_adults(survey):
    assert len(survey) == 5271
    assert (survey["rdw"] > 14).mean() == pytest.approx(0.31, abs=0.005)
    haemoglobin = survey.groupby("sex")["haemoglobin"].median()
    assert haemoglobin["male"] > haemoglobin["female"] + 1


def test_the_shipped_calibration_matches_a_refit(data_dir):
    fresh, stored = fit_blood_counts(), calibration.shipped()
    for name in ("ages", "quantiles", "correlation"):
        assert getattr(fresh, name) == pytest.approx(getattr(stored, name), abs=2e-3)


@pytest.mark.parametrize("sex", ["female", "male"])
@pytest.mark.parametrize("ages", [(18, 40), (40, 60), (60, 80)])
def test_simulated_counts_follow_the_weighted_survey(survey, simulated, sex, ages):
    real, made = (
        table[(table["sex"] == sex) & table["age"].between(*ages, inclusive="left")]
        for table in (survey.dropna(), simulated)
    )
    levels = [0.1, 0.25, 0.5, 0.75, 0.9]
    for test in BLOOD_COUNTS:
        weights = real["survey_weight"]
        wanted = np.quantile(real[test], levels, weights=weights, method="inverted_cdf")
        rounding = np.diff(np.unique(real[test])).min()
        allowed = 0.15 * real[test].std() + rounding / 2
        assert made[test].quantile(levels).to_numpy() == pytest.approx(wanted, abs=allowed), test


def test_simulated_counts_are_correlated_as_in_the_survey(survey, simulated):
    real = survey.dropna().sample(30_000, replace=True, weights="survey_weight", random_state=0)
    wanted, made = (table[list(BLOOD_COUNTS)].corr("spearman") for table in (real, simulated))
    assert made.to_numpy() == pytest.approx(wanted.to_numpy(), abs=0.07)
    assert made.loc["white_cells", "neutrophils"] > 0.8
