import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from hemaclone import datasets, io, mpn
from hemaclone.uncertainty import DoubtfulResultWarning, midpoints

FIVE = pd.DataFrame(
    {"age": [34, 63, 37, 23, 82], "clonal_fraction": [0.212, 0.292, 0.086, 0.216, 0.523]}
)
AFTER_BIRTH = mpn.Prior(p_fetal=0)


@pytest.mark.parametrize(
    ("conditioned", "means"), [(True, [0.0364, 0.571, 36.28]), (False, [0.03568, 0.5761, 29.58])]
)
def test_known_posterior_means(conditioned, means):
    summary = mpn.fit(FIVE, prior=AFTER_BIRTH, conditioned=conditioned).summary
    assert list(summary.index) == ["delta", "q", "mean_onset"]
    assert (abs(summary["mean"] - means) <= [5e-5, 5e-4, 0.01]).all()


@pytest.mark.parametrize(
    "prior", [mpn.Prior(p_fetal=0.3), mpn.Prior(stats.lognorm(0.3, scale=0.02), stats.beta(6, 2))]
)
def test_matches_importance_sampling_from_the_prior(prior):
    patients = mpn.simulate(mpn.Model(0.017, 0.9, 2), 4, measure="colonies", ages=(35, 50), rng=3)
    posterior, draws = mpn.fit(patients, prior=prior), prior.sample(60_000, rng=0)
    weights = np.exp(posterior.likelihood.by_patient(draws).sum(axis=1))
    weights /= weights.sum()
    error = 4 * np.sqrt(weights @ weights)  # in posterior standard deviations

    fetal = weights @ (draws["mean_onset"] == 0)
    assert 0.2 < fetal < 0.99
    assert posterior.p_fetal == pytest.approx(fetal, abs=error / 2)
    for name, (mean, _, upper) in posterior.summary.iterrows():
        spread = np.sqrt(np.cov(draws[name], aweights=weights))
        assert mean == pytest.approx(weights @ draws[name], abs=error * spread)
        assert weights @ (draws[name] <= upper) == pytest.approx(0.95, abs=error / 4)


def test_bayes_factor_ignores_the_prior_mass():
    patients = mpn.simulate(mpn.Model(0.017, 0.9, 1), 8, rng=0)
    even, sceptical = (mpn.fit(patients, prior=mpn.Prior(p_fetal=p)) for p in (0.5, 0.1))
    assert even.bayes_factor == sceptical.bayes_factor > 1
    assert sceptical.p_fetal / (1 - sceptical.p_fetal) == pytest.approx(even.bayes_factor / 9)


@pytest.mark.parametrize("size", [10, 1000])
def test_accuracy_does_not_fall_with_cohort_size(size):
    posterior = mpn.fit(mpn.simulate(mpn.CALR, size, rng=5), prior=AFTER_BIRTH)
    summary = posterior.summary
    width = summary["upper"] - summary["lower"]
    edges = [
        np.linspace(
            *np.clip(mean + width[name] * np.array([-2.5, 2.5]), *AFTER_BIRTH.bounds(name)), 71
        )
        for name, mean in summary["mean"].items()
    ]
    log_likelihood = posterior.likelihood.on_grid(*map(midpoints, edges))
    mass = np.exp(log_likelihood - log_likelihood.max())
    mass *= AFTER_BIRTH.growth_mass(*edges[:2])[..., None]
    for axis, name in enumerate(summary.index):
        marginal = mass.sum(axis=tuple({0, 1, 2} - {axis})) / mass.sum()
        interval = np.interp([0.05, 0.95], np.append(0, marginal.cumsum()), edges[axis])
        expected = [marginal @ midpoints(edges[axis]), *interval]
        assert summary.loc[name].tolist() == pytest.approx(expected, abs=0.006 * width[name])


def test_draws_and_points_agree_with_the_summary():
    posterior = mpn.fit(mpn.simulate(mpn.Model(0.02, 0.9, 3), 8, rng=1))
    draws, points, summary = posterior.draws(50_000, rng=0), posterior.points, posterior.summary
    assert 0.05 < posterior.p_fetal < 0.95
    assert (draws["mean_onset"] == 0).mean() == pytest.approx(posterior.p_fetal, abs=0.01)
    assert (draws["q"] <= (1 - draws["delta"]) / (1 + draws["delta"])).all()
    assert draws.equals(posterior.draws(50_000, rng=0))
    for name, (mean, lower, upper) in summary.iterrows():
        tolerance = 0.015 * (upper - lower)
        assert draws[name].mean() == pytest.approx(mean, abs=tolerance)
        assert points["weight"] @ points[name] == pytest.approx(mean, abs=tolerance)
        assert draws[name].quantile(0.95) == pytest.approx(upper, abs=2 * tolerance)


def test_ignoring_a_detection_limit_biases_the_fit():
    patients = mpn.simulate(mpn.JAK2, 400, measure="vaf", detection_vaf=0.2, rng=0)
    aware, naive = (mpn.fit(patients, detection_vaf=limit).summary for limit in (0.2, None))
    assert aware.loc["mean_onset", "lower"] < 15 < aware.loc["mean_onset", "upper"]
    assert naive.loc["mean_onset", "upper"] < 15


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.floats(0.1, 110), st.sampled_from([0, 1e-9, 1 - 1e-12, 1]) | st.floats(0, 1)),
        min_size=1,
        max_size=5,
    )
)
def test_any_valid_table_gives_an_ordered_finite_answer(rows):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", DoubtfulResultWarning)
        posterior = mpn.fit(pd.DataFrame(rows, columns=["age", "clonal_fraction"]))
    summary = posterior.summary
    assert np.isfinite(summary).all(axis=None)
    assert (summary["lower"] <= summary["upper"]).all()
    assert 0 <= posterior.p_fetal <= 1


def test_zero_and_one_agree_with_the_same_colony_counts():
    counts = pd.DataFrame({"age": [40, 55, 70, 62], "mutant": [0, 100, 35, 80], "total": 100})
    fractions = counts[["age"]].assign(clonal_fraction=counts["mutant"] / 100)
    expected, found = mpn.fit(counts).summary, mpn.fit(fractions).summary
    assert found["mean"].tolist() == pytest.approx(expected["mean"].tolist(), rel=0.05)


def test_the_hybrid_switch_barely_moves_the_fit():
    exact, hybrid = (mpn.fit(FIVE, switch=switch).summary for switch in (None, mpn.PAPER_SWITCH))
    assert not hybrid.equals(exact)
    assert hybrid.to_numpy() == pytest.approx(exact.to_numpy(), rel=0.01)


def test_a_prior_that_sets_the_answer_is_flagged():
    patients = mpn.simulate(mpn.CALR, 60, rng=0)
    with pytest.warns(DoubtfulResultWarning, match="delta piles up at 0.02"):
        posterior = mpn.fit(patients, prior=mpn.Prior(delta=(0.002, 0.02)))
    assert "piles up" in repr(posterior)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FIVE.assign(age=[34, -63, 37, 23, 82]), r"row.*age.*-63"),
        (FIVE.assign(clonal_fraction=[0.2, 0.3, 1.4, 0.2, 0.5]), r"row.*clonal_fraction.*1\.4"),
        (FIVE.iloc[:0], "no .*rows"),
        (FIVE.drop(columns="age"), "age"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(io.InputError, match=message):
        mpn.fit(table)


def test_a_patient_below_the_detection_limit_is_named():
    patients = pd.DataFrame({"person": ["A", "B"], "age": [60, 70], "vaf": [0.1, 0.004]})
    with pytest.raises(io.InputError, match=r"'B' has vaf 0\.004.*Lower the limit"):
        mpn.fit(patients, detection_vaf=0.02)


def test_the_input_is_left_unchanged():
    patients = FIVE.copy()
    mpn.fit(patients)
    assert patients.equals(FIVE)
    assert not patients.attrs


def test_real_colony_counts_agree_with_their_fractions(data_dir):
    counts = datasets.jak2_carriers("williams2022")
    fractions = counts[["age"]].assign(clonal_fraction=counts["mutant"] / counts["total"])
    binomial, exact = mpn.fit(counts).summary, mpn.fit(fractions).summary
    assert binomial["mean"].tolist() == pytest.approx(exact["mean"].tolist(), rel=0.03)


def brute_force(likelihood, prior):
    """The log evidence and the means for onset after birth, on one even grid with no spline."""
    limits = map(prior.bounds, ["delta", "q", "mean_onset"])
    edges = [np.linspace(*ends, n) for ends, n in zip(limits, [117, 61, 101], strict=True)]
    axes = [midpoints(each) for each in edges]
    mass = prior.growth_mass(*edges[:2])[:, :, None] * prior.onset_mass(edges[2])
    logs = likelihood.on_grid(*axes)
    mass *= np.exp(logs - logs.max())
    means = [np.average(each, weights=mass) for each in np.meshgrid(*axes, indexing="ij")]
    return logs.max() + np.log(mass.sum()), means


@pytest.mark.filterwarnings("ignore::hemaclone.uncertainty.DoubtfulResultWarning")
@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_extreme_cohorts_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    size = 1 + seed % 3
    vafs = [0, *rng.choice([0, 0.001, 0.2, 0.45, 0.5], size - 1)]
    patients = pd.DataFrame({"age": rng.uniform(30, 90, size), "vaf": np.array(vafs, float)})
    options = [{}, {"detection_vaf": 0.001}, {}, {"switch": 200}][seed % 4]
    posterior = mpn.fit(patients, prior=AFTER_BIRTH, **options)
    evidence, means = brute_force(posterior.likelihood, AFTER_BIRTH)
    summary = posterior.summary
    assert posterior.after_birth.log_evidence == pytest.approx(evidence, abs=0.05)
    assert (abs(summary["mean"] - means) < 0.02 * (summary["upper"] - summary["lower"])).all()


@pytest.mark.filterwarnings("ignore::hemaclone.uncertainty.DoubtfulResultWarning")
def test_a_vaf_of_zero_is_much_like_a_tiny_one():
    patients = pd.DataFrame({"age": [52.97, 67.28, 47.64], "vaf": [0.5, 0.0, 0.45]})
    zero, tiny = (mpn.fit(patients.replace(0.0, vaf)).summary["mean"] for vaf in (0.0, 0.001))
    assert zero.tolist() == pytest.approx(tiny.tolist(), rel=0.1)
