import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hemaclone import mpn
from hemaclone.mpn.checks import predictive


def test_intervals_cover_the_truth_nine_times_in_ten():
    coverage = mpn.recovery(cohorts=1000, rng=0).groupby("parameter")["covered"].mean()
    assert coverage.between(0.87, 0.93).all(), coverage


def test_coverage_holds_for_counts_above_a_detection_limit():
    prior = mpn.Prior(delta=(0.015, 0.06), p_fetal=0)
    table = mpn.recovery(
        cohorts=100, patients=6, prior=prior, measure="colonies", detection_vaf=0.02, rng=0
    )
    assert table.groupby("parameter")["covered"].mean().between(0.81, 0.99).all()


def test_recovery_does_not_depend_on_threads():
    one, two = (mpn.recovery(mpn.JAK2, cohorts=4, rng=1, threads=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.fixture(scope="module", params=[("vaf", 0.02), ("colonies", None)], ids=str)
def large(request):
    measure, limit = request.param
    patients = mpn.simulate(mpn.JAK2, 300, measure=measure, detection_vaf=limit, rng=2)
    return patients, mpn.fit(patients, detection_vaf=limit, depth=np.inf)


def test_onset_intervals_hold_the_true_onsets(large):
    patients, posterior = large
    onsets = mpn.onset_ages(posterior)
    covered = patients["true_onset"].between(onsets["lower"], onsets["upper"])
    assert covered.mean() == pytest.approx(0.9, abs=0.055)
    assert (onsets["onset"] - patients["true_onset"]).mean() == pytest.approx(0, abs=2)


def test_leave_one_out_is_calibrated_when_the_model_is_true(large):
    table = mpn.leave_one_out(large[1])
    assert 0.85 < table["inside"].mean() < 0.99
    assert table["percentile"].mean() == pytest.approx(0.5, abs=0.04)
    if "vaf" in table:
        assert stats.kstest(table["percentile"], "uniform").pvalue > 0.01


def test_onsets_and_leave_one_out_allow_for_read_noise():
    patients = mpn.simulate(mpn.CALR, 300, measure="vaf", rng=0)
    patients["vaf"] = np.random.default_rng(0).binomial(2000, patients["vaf"]) / 2000
    posterior = mpn.fit(patients, depth=2000)
    onsets, table = mpn.onset_ages(posterior), mpn.leave_one_out(posterior)
    covered = patients["true_onset"].between(onsets["lower"], onsets["upper"])
    assert covered.mean() == pytest.approx(0.9, abs=0.055)
    assert (table["vaf"] > 0.5).mean() > 0.15
    assert (table["vaf"] > table["upper"]).mean() == pytest.approx(0.05, abs=3 * 0.0126)
    assert stats.kstest(table["percentile"], "uniform").pvalue > 0.01


def test_a_homozygous_patient_is_an_outlier_only_if_too_young_for_such_a_clone():
    homozygous = pd.DataFrame({"age": [12, 75], "vaf": 0.8})
    patients = mpn.simulate(mpn.JAK2, 10, measure="vaf", rng=0)[["age", "vaf"]]
    table = mpn.leave_one_out(mpn.fit(pd.concat([homozygous, patients], ignore_index=True)))
    assert table["inside"][:2].tolist() == [False, True]
    assert table["percentile"][0] > 0.999 > 0.9 > table["percentile"][1] > 0.5


def test_reweighting_agrees_with_refitting(monkeypatch):
    posterior = mpn.fit(mpn.simulate(mpn.CALR, 12, rng=0))
    refitted = mpn.leave_one_out(posterior)["percentile"]
    monkeypatch.setattr(predictive, "_ALWAYS_REFIT", 0)
    reweighted = mpn.leave_one_out(posterior)["percentile"]
    assert 0 < abs(refitted - reweighted).max() < 0.01


def test_leave_one_out_exposes_an_outlier():
    outlier = pd.DataFrame({"person": ["young"], "age": [12], "clonal_fraction": [0.6]})
    patients = pd.concat([mpn.simulate(mpn.JAK2, 10, rng=0), outlier], ignore_index=True)
    assert mpn.leave_one_out(mpn.fit(patients))["percentile"].iloc[-1] > 0.999


def test_bands_are_quantiles_of_simulated_carriers():
    posterior = mpn.fit(mpn.simulate(mpn.JAK2, 15, rng=0))
    band = mpn.predictive_bands(posterior, ages=[47.3], levels=[0.9]).iloc[0]
    lives = mpn.trajectories(posterior, 100_000, ages=[47.3], rng=0)
    # Each parameter set keeps its posterior weight, however few carriers it gives at this age.
    draws = posterior.draws(300, rng=0).itertuples(index=False)
    new = pd.concat(
        mpn.simulate(mpn.Model(*draw), 300, ages=(47.3, 47.3), rng=seed)
        for seed, draw in enumerate(draws)
    )
    below = [(new["clonal_fraction"] < band[name]).mean() for name in ("lower", "median", "upper")]
    assert below == pytest.approx([0.05, 0.5, 0.95], abs=0.012)
    assert lives["clonal_fraction"].median() < band["median"]  # some are not carriers yet


def test_sensitivity_follows_the_growth_rate():
    table = mpn.sensitivity(mpn.fit(mpn.simulate(mpn.CALR, 30, rng=0)))
    rate, pool, switch = (rows for _, rows in table.groupby("assumption"))
    assert np.ptp(rate["growth_rate"]) < 0.03 * rate["growth_rate"].mean()
    assert rate["delta"].is_monotonic_decreasing
    assert pool["delta"].is_monotonic_increasing
    assert np.ptp(switch["delta"]) < 0.01 * switch["delta"].mean()


def test_compare_finds_the_faster_clone():
    models = {"JAK2": mpn.JAK2, "CALR": mpn.CALR}
    fits = {name: mpn.fit(mpn.simulate(model, 80, rng=0)) for name, model in models.items()}
    delta = mpn.compare(fits, rng=0).loc["delta"]
    assert delta["p_greater"] > 0.99
    assert delta["lower"] < mpn.CALR.delta - mpn.JAK2.delta < delta["upper"]


def test_a_toddlers_clone_could_only_just_have_passed_the_detection_limit():
    patients = mpn.simulate(mpn.JAK2, 60, measure="vaf", rng=0).query("vaf >= 0.02")
    bands = mpn.predictive_bands(mpn.fit(patients, detection_vaf=0.02), ages=[1, 2, 3, 60])
    assert bands.query("age < 60")["upper"].between(0.019, 0.03).all()
