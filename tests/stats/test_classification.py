import subprocess
import sys

import numpy as np
import pytest
from scipy import special
from scipy import stats as reference
from sklearn.metrics import roc_auc_score

from hemaclone import stats


def test_folds_share_out_every_stratum_evenly():
    rng = np.random.default_rng(0)
    case, male = rng.random((2, 203)) < [[0.1], [0.5]]
    fold = stats.folds(rng.random(203), 5, case, male)
    for group in (slice(None), case, ~case, case & male, ~case & male):
        assert np.ptp(np.bincount(fold[group], minlength=5)) <= 1
    assert (fold != stats.folds(rng.random(203), 5, case, male)).mean() > 0.6


def test_without_strata_the_lots_alone_deal():
    lots = np.random.default_rng(0).permutation(23)
    assert (stats.folds(lots, 4) == lots % 4).all()


def test_the_auc_is_delongs_from_the_table_of_all_pairs():
    rng = np.random.default_rng(0)
    case = np.arange(90) < 20
    score = rng.normal(case).round(1)
    wins = (1 + np.sign(score[case, None] - score[~case])) / 2
    error = np.hypot(reference.sem(wins.mean(axis=0)), reference.sem(wins.mean(axis=1)))
    area = roc_auc_score(case, score)
    ends = reference.norm.interval(0.95, special.logit(area), error / (area * (1 - area)))
    assert stats.auc(case, score) == pytest.approx((area, *special.expit(ends)))


def test_a_case_meets_only_the_controls_of_its_stratum():
    case, score = [1, 0, 0, 1, 0, 1, 0], [2, 1, 3, 9, 8, 0, 5]
    assert stats.auc(case, score, [*"aaabbcd"])[0] == 0.75


def simulated_aucs(cases, truth, strata):
    rng, case = np.random.default_rng(0), np.arange(600) < cases
    stratum, shift = np.arange(600) % strata, np.sqrt(2) * special.ndtri(truth)
    scores = rng.normal(shift * case + 5 * stratum, size=(1000, 600))
    return np.transpose([stats.auc(case, score, stratum) for score in scores])


@pytest.mark.parametrize(
    ("cases", "truth", "strata"), [(100, 0.75, 1), (40, 0.9, 5), (60, 0.75, 30)]
)
def test_the_aucs_interval_covers_the_truth(cases, truth, strata):
    area, lower, upper = simulated_aucs(cases, truth, strata)
    assert area.mean() == pytest.approx(truth, abs=4 * reference.sem(area))
    assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.025)


def test_with_few_cases_the_logit_scale_covers_better_than_the_plain_one():
    area, lower, upper = simulated_aucs(20, 0.9, 1)
    plain_reach = (special.logit(upper) - special.logit(area)) * area * (1 - area)
    assert np.mean(abs(area - 0.9) < plain_reach) < 0.9 < np.mean((lower < 0.9) & (upper > 0.9))


def test_a_gain_is_delongs_from_the_covariance_of_placements():
    rng, case = np.random.default_rng(0), np.arange(90) < 30
    scores = (rng.normal(case) + rng.normal(size=(2, 90))).round(1)
    wins = (1 + np.sign(scores[:, case, None] - scores[:, None, ~case])) / 2
    covariance = np.cov(wins.mean(axis=2)) / 30 + np.cov(wins.mean(axis=1)) / 60
    gain = roc_auc_score(case, scores[0]) - roc_auc_score(case, scores[1])
    ends = reference.norm.interval(0.95, gain, np.sqrt([1, -1] @ covariance @ [1, -1]))
    assert stats.auc_gain(case, *scores) == pytest.approx((gain, *ends))


@pytest.mark.parametrize(("cases", "controls", "strata"), [(30, 30, 1), (60, 540, 30)])
def test_a_gains_interval_covers_the_truth(cases, controls, strata):
    rng, case = np.random.default_rng(0), np.arange(cases + controls) < cases
    stratum = np.arange(len(case)) % strata
    good = rng.normal(1.2 * case + 5 * stratum, size=(1000, len(case)))
    gain, lower, upper = np.transpose(
        [stats.auc_gain(case, score, rng.normal(score), stratum) for score in good]
    )
    truth = special.ndtr(1.2 / np.sqrt(2)) - special.ndtr(1.2 / 2)
    assert gain.mean() == pytest.approx(truth, abs=4 * reference.sem(gain))
    assert np.mean((lower < truth) & (truth < upper)) == pytest.approx(0.95, abs=0.025)


def test_scores_that_rank_alike_gain_nothing_and_claim_no_certainty():
    gain = stats.auc_gain([1, 1, 0, 0], [4, 2, 3, 1], [40, 20, 30, 10])
    np.testing.assert_equal(gain, (0, np.nan, np.nan))


def test_an_auc_with_nothing_to_go_by_claims_no_certainty():
    np.testing.assert_equal(stats.auc([1, 1, 0, 0], [4, 3, 2, 1]), (1, np.nan, np.nan))
    assert np.isnan(stats.auc([1, 0], [2, 1], strata=[1, 2])).all()


@pytest.mark.parametrize(("case", "score"), [([1, 0], [1]), ([1, 2], [1, 2]), ([1, 0], [1, None])])
def test_the_auc_refuses_what_it_cannot_rank(case, score):
    with pytest.raises(ValueError, match="a score for each person"):
        stats.auc(case, score)


def test_intervals_for_a_share_agree_with_scipy_and_cover():
    counts, shares = np.arange(41), np.linspace(0.01, 0.99, 99)[:, None]
    exact = np.transpose([stats.exact_interval(count, 40) for count in counts])
    expected = [reference.binomtest(count, 40).proportion_ci() for count in counts]
    assert exact == pytest.approx(np.transpose(expected))
    jeffreys = stats.share_quantiles(counts, 40, [[0.025], [0.975]])
    assert jeffreys == pytest.approx(
        np.array(reference.beta.interval(0.95, counts + 0.5, 40.5 - counts))
    )

    def coverage(lower, upper):
        covers = (lower <= shares) & (shares <= upper)
        return (reference.binom.pmf(counts, 40, shares) * covers).sum(axis=1)

    assert coverage(*exact).min() >= 0.95
    assert coverage(*jeffreys).mean() == pytest.approx(0.95, abs=0.005)


def test_only_concordance_loads_a_heavy_library():
    code = (
        "import sys; from hemaclone import stats; stats.auc([1, 0], [2, 1]);"
        "assert not {'numba', 'scipy.stats'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
