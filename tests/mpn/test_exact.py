import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from hemaclone import datasets, io, mpn
from hemaclone.mpn.exact import exact_posterior
from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.observations import Between, Counts, Exactly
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


def test_read_noise_above_a_half_leaves_a_calr_cohort_its_onset():
    patients = mpn.simulate(mpn.CALR, 200, measure="vaf", rng=1)
    patients["vaf"] = np.random.default_rng(0).binomial(500, patients["vaf"]) / 500
    posterior = mpn.fit(patients)
    assert len(posterior.patients) == 200
    assert "read noise was allowed for (with a depth of 500" in repr(posterior)
    for name in ("delta", "mean_onset"):
        _, lower, upper = posterior.summary.loc[name]
        assert lower < getattr(mpn.CALR, name) < upper


def test_intervals_cover_the_truth_through_read_noise():
    covered, cohorts = [], 150
    for rng in map(np.random.default_rng, range(cohorts)):
        truth = AFTER_BIRTH.sample(1, rng=rng).iloc[0]
        patients = mpn.simulate(mpn.Model(*truth), 15, measure="vaf", rng=rng)
        patients["vaf"] = rng.binomial(500, patients["vaf"]) / 500
        summary = exact_posterior(Likelihood(patients), AFTER_BIRTH).summary
        covered.append(truth.between(summary["lower"], summary["upper"]))
    assert np.mean(covered, axis=0) == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / cohorts))


def summed_over_sizes(likelihood, delta, q, mean_onset):
    """The likelihood of VAFs on a grid, by plain sums over onsets and sizes.

    It takes from the library only how each VAF is read: as a size, a range or a count of reads.
    """
    delta, q = delta[:, None, None, None], q[:, None, None]
    scale = 100_000 / (1 - delta)
    total = 0
    for age, seen in zip(likelihood.ages, likelihood.observations, strict=True):
        edges = age * (1 - np.cos(np.linspace(0, np.pi, 81))) / 2
        weights = -np.diff(np.exp(-edges[:, None] / mean_onset), axis=0)
        e = np.exp(-365.25 / 30 * delta * (age - midpoints(edges))[:, None])
        stop = (1 - q) * e / (1 - q * e)

        def density(odds, e=e, stop=stop):
            cells = np.maximum(odds * scale, 1)
            return (
                scale * stop * np.exp((cells - 1) * np.log1p(-stop)) * (1 - q**cells) / (1 - q * e)
            )

        def within(low, high=np.inf, chance=np.ones_like, density=density):
            bounds = np.geomspace(max(low, 0.5e-5), min(high, 1e3), 61)
            odds = np.sqrt(bounds[1:] * bounds[:-1])
            inside = (density(odds) * odds * chance(odds)).sum(axis=-1) * np.log(odds[1] / odds[0])
            return inside + (high > 1e3) * chance(np.array(1e3)) * beyond(1e3)

        def beyond(odds, e=e, stop=stop):
            return (np.exp(odds * scale * np.log1p(-stop)) / (1 - q * e))[..., 0]

        match seen:
            case Exactly(odds):
                terms = density(odds)[..., 0]
            case Between(low, high):
                terms = within(low, high)
            case Counts():
                terms = within(0.01, chance=lambda x, s=seen: np.exp(s.log_given(7.5 * x)))
        limit = likelihood.detection_odds
        found = within(limit) @ weights if limit else weights.sum(axis=0)
        with np.errstate(divide="ignore"):
            total += np.log(terms @ weights) - np.log(found + 1e-300)
    return total


def brute_force(log_likelihood, prior, cells):
    """The log evidence and the means for onset after birth, on one fixed grid with no spline."""
    edges = [
        np.geomspace(*prior.bounds("delta"), cells[0] + 1),
        1 - np.geomspace(*1 - np.array(prior.bounds("q")), cells[1] + 1),
        prior.bounds("mean_onset")[1] * np.linspace(0, 1, cells[2] + 1) ** 2,
    ]
    axes = [midpoints(each) for each in edges]
    mass = prior.growth_mass(*edges[:2])[:, :, None] * prior.onset_mass(edges[2])
    logs = log_likelihood(*axes)
    peak = logs.max(where=mass > 0, initial=-np.inf)
    mass *= np.exp(np.minimum(logs - peak, 0))
    means = [np.average(each, weights=mass) for each in np.meshgrid(*axes, indexing="ij")]
    return peak + np.log(mass.sum()), means


def extreme_cohort(seed, ages):
    rng, size = np.random.default_rng(seed), 1 + seed % 4
    vafs = rng.choice([0, 0, 0, 0.001, 0.02, 0.2, 0.45, 0.499, 0.5, 0.505, 0.6, 1], size)
    return pd.DataFrame({"age": rng.choice(ages, size) * rng.uniform(0.9, 1, size), "vaf": vafs})


def assert_matches(posterior, evidence, means):
    summary = posterior.summary
    assert posterior.after_birth.converged
    assert posterior.after_birth.log_evidence == pytest.approx(evidence, abs=0.05)
    assert (abs(summary["mean"] - means) < 0.02 * (summary["upper"] - summary["lower"])).all()


@pytest.mark.filterwarnings("ignore::hemaclone.uncertainty.DoubtfulResultWarning")
@pytest.mark.parametrize("seed", range(40))
def test_tiny_and_extreme_cohorts_match_brute_force(seed):
    patients = extreme_cohort(seed, [1, 5, 15, 30, 55, 80, 110])
    options = [{}, {"detection_vaf": 0.001}, {"switch": 200}, {"depth": 30}, {"depth": np.inf}]
    posterior = mpn.fit(patients, prior=AFTER_BIRTH, **options[seed % 5])
    evidence, means = brute_force(posterior.likelihood.on_grid, AFTER_BIRTH, (200, 60, 100))
    if evidence > -60:
        assert_matches(posterior, evidence, means)
    else:  # such as an infant with a full clone, whose posterior is a point that no grid resolves
        assert posterior.doubts


@pytest.mark.parametrize("options", [{"switch": 200}, {"depth": 100}])
def test_an_impossible_patient_is_named(options):
    patients = pd.DataFrame({"person": ["A", "B"], "age": [60, 1], "vaf": [0.2, 0.5]})
    with warnings.catch_warnings(action="ignore", category=DoubtfulResultWarning):
        assert "'B' is all but impossible" in repr(mpn.fit(patients, **options))


@pytest.mark.filterwarnings("ignore::hemaclone.uncertainty.DoubtfulResultWarning")
@pytest.mark.parametrize("seed", range(12))
def test_tiny_and_extreme_cohorts_match_plain_sums_over_sizes(seed):
    patients = extreme_cohort(seed, [20, 30, 55, 80, 110])
    posterior = mpn.fit(patients, prior=AFTER_BIRTH, detection_vaf=[None, None, 0.001][seed % 3])
    summed = partial(summed_over_sizes, posterior.likelihood)
    assert_matches(posterior, *brute_force(summed, AFTER_BIRTH, (60, 24, 60)))


@pytest.mark.filterwarnings("ignore::hemaclone.uncertainty.DoubtfulResultWarning")
def test_a_vaf_of_zero_is_much_like_a_tiny_one():
    patients = pd.DataFrame({"age": [52.97, 67.28, 47.64], "vaf": [0.5, 0.0, 0.45]})
    zero, tiny = (mpn.fit(patients.replace(0.0, vaf)).summary["mean"] for vaf in (0.0, 0.001))
    assert zero.tolist() == pytest.approx(tiny.tolist(), rel=0.1)
