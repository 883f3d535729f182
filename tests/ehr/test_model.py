from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from hemaclone import ehr, io
from hemaclone.ehr import evaluation, model
from hemaclone.ehr.extract import BLOOD_COUNTS

# Haemoglobin is shifted too, since it falls with the red cells that carry it.
PLANTED = ["rdw", "monocytes", "platelets", "red_cells", "white_cells", "haemoglobin"]
QUICK = {**ehr.DEFAULT_SETTINGS, "rounds": 30, "eta": 0.15}


@pytest.fixture(scope="module")
def cohort():
    return ehr.select_cohort(ehr.simulate(12_000, cases=0.1, rng=11))


@pytest.fixture(scope="module")
def held_out(cohort):
    return ehr.cross_validate(cohort, settings=QUICK)


def test_the_planted_labs_rank_first(held_out):
    ranked = held_out.importances.drop(["Age", "Sex"]).filter(regex="^(?!ICD)")
    assert set(ranked.index[:6]) == {BLOOD_COUNTS[name] for name in PLANTED}
    assert held_out.auc.loc["within age and sex", "lower"] > 0.55


def test_without_a_prodrome_only_age_and_sex_predict():
    cohort = ehr.select_cohort(ehr.simulate(12_000, cases=0.1, prodrome=0, rng=12))
    auc = ehr.cross_validate(cohort, settings=QUICK).auc
    assert auc.loc["within age and sex", "lower"] < 0.5 < auc.loc["within age and sex", "upper"]
    assert auc.loc["overall", "lower"] > 0.6


def test_folds_are_matched_and_thresholds_hold_on_new_people(held_out):
    people = held_out.people
    counts = pd.crosstab([people["case"], people["sex"], people["age"] // 5], people["fold"])
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1
    assert held_out.performance(0.95)["specificity"][0] == pytest.approx(0.95, abs=0.01)


def test_a_folds_own_labels_teach_its_model_nothing(cohort, held_out):
    people = held_out.people
    flipped = people.assign(case=people["case"] ^ (people["fold"] == 0))
    models = [
        evaluation._hold_out(cohort, table, QUICK, 2000, 200, 0, np.random.default_rng(0))[0]
        for table in (people, flipped)
    ]
    assert models[0].features.to_dict() == models[1].features.to_dict()
    assert models[0].booster.save_raw() == models[1].booster.save_raw()


def test_the_auc_compares_people_of_one_fold(held_out):
    folds = [fold for _, fold in held_out.people.groupby("fold")]
    each = [roc_auc_score(fold["case"], fold["percentile"]) for fold in folds]
    mean = np.average(each, weights=[fold["case"].sum() for fold in folds])
    area, lower, upper = held_out.auc.loc["overall"]
    assert lower < area < upper
    assert area == pytest.approx(mean)


def test_relative_risk_is_the_papers_and_its_interval_covers():
    case = np.arange(2100) < 100
    found = np.r_[np.arange(100) < 25, np.arange(2000) < 40]
    row = evaluation._performance(pd.DataFrame({"case": case, "flagged": found}), sampled=0.01)
    assert row["relative_risk"] == pytest.approx(25 / (25 + 4000) / (100 / 200_100))

    generator, covered = np.random.default_rng(0), 0
    for _ in range(100):
        group = pd.DataFrame({"case": case, "flagged": generator.random(2100) < 0.02 + 0.23 * case})
        drawn = evaluation._performance(group, sampled=0.01)
        covered += (
            drawn["relative_risk_lower"] < row["relative_risk"] < drawn["relative_risk_upper"]
        )
    assert covered >= 89


def test_screening_counts_follow_from_the_rates(held_out):
    table = ehr.screening_yield(0.25, 0.99, incidence=20, sequencing_sensitivity=0.5)
    assert table[["Cases found", "Cases missed", "False alarms"]].tolist() == pytest.approx(
        [5, 15, 999.8]
    )
    assert table["Sequenced per case, of the flagged"] == pytest.approx(1004.8 / 2.5)
    assert table["Sequenced per case, of everyone"] == pytest.approx(10_000)
    ours = held_out.screening(0.95)
    assert (ours["lower"] <= ours["expected"]).all() and (ours["expected"] <= ours["upper"]).all()


def test_found_cases_have_the_higher_rdw(held_out):
    rdw = held_out.found_and_missed(0.95).groupby("found")[BLOOD_COUNTS["rdw"]].median()
    assert rdw[True] > rdw[False]


def test_contributions_add_up_to_the_score(cohort, held_out):
    fitted, people = held_out.models[0], cohort.people[:50]
    np.testing.assert_allclose(
        fitted.contributions(cohort.extract, people).sum(axis=1),
        fitted.predict(cohort.extract, people)["score"],
        atol=1e-4,
    )


def test_a_saved_model_scores_a_new_extract(cohort, tmp_path):
    fitted, new = ehr.fit(cohort, settings=QUICK, controls=2000), ehr.simulate(500, rng=13)
    fitted.save(tmp_path / "model.json")
    scored = ehr.Model.load(tmp_path / "model.json").score(new, date="2012-06-01", specificity=0.8)
    pd.testing.assert_frame_equal(scored, fitted.score(new, date="2012-06-01", specificity=0.8))
    assert 0.1 < scored["flagged"].mean() < 0.35
    assert len(fitted.score(new)) > 0


def test_scoring_uses_records_up_to_the_day_and_none_after(held_out):
    def score(day):
        person = {"person": "A", "birth": "1940-01-01", "sex": "male"}
        dates = ["2009-01-01", day, "2012-01-01"]
        labs = pd.concat(
            pd.DataFrame(
                {"person": "A", "date": dates, "test": test, "unit": unit, "value": values}
            )
            for test, unit, values in [
                ("RDW", "%", [13, 19, 13]),
                ("Platelets", "10^9/L", [250, 90, 250]),
                ("Haemoglobin", "g/dL", [15, 10, 15]),
            ]
        )
        extract = ehr.read_tables({"people": pd.DataFrame([person]), "labs": labs})
        real = replace(held_out.models[0], simulated=False)
        return real.score(extract, date="2010-06-01")["score"].item()

    assert score("2010-06-01") > score("2010-06-02") == score("2011-06-01")


def test_a_model_of_simulated_people_scores_no_real_ones(cohort, held_out):
    with pytest.raises(io.InputError, match="trained on simulated people"):
        held_out.models[0].score(replace(cohort.extract, simulated=False))


@pytest.mark.parametrize("source", ["omop/Synthea27Nj_5.4.zip", "meds"])
def test_samples_with_no_cases_are_refused_for_training(data_dir, source):
    cohort = ehr.select_cohort(ehr.read(data_dir / source))
    for train in ehr.fit, ehr.cross_validate:
        with pytest.raises(io.InputError, match="no cases of AML"):
            train(cohort)


def test_a_percentage_is_not_taken_for_a_specificity():
    with pytest.raises(ValueError, match="fraction"):
        model.flagged(pd.Series([0.5]), 98.2)
