import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from hemaclone.birth_death import Clone, SurvivingClone, advance
from hemaclone.mpn.likelihood import HybridClone


def event_by_event(birth, death, times, runs, rng, stop_at=np.inf):
    """Gillespie's algorithm from one cell. Returns the sizes and when each run stopped."""
    cells, clock = np.ones(runs), np.zeros(runs)
    sizes = np.zeros((runs, len(times)))
    for column, time in enumerate(times):
        active = np.flatnonzero((cells > 0) & (cells < stop_at))
        while len(active):
            clock[active] += rng.exponential(1 / ((birth + death) * cells[active]))
            due = clock[active] < time
            clock[active[~due]] = time  # waiting times are memoryless
            active = active[due]
            cells[active] += np.where(rng.random(len(active)) < birth / (birth + death), 1, -1)
            active = active[(cells[active] > 0) & (cells[active] < stop_at)]
        sizes[:, column] = cells
    return sizes, clock


def survivors(sizes, extinction, rng):
    return sizes[rng.random(len(sizes)) > extinction ** sizes[:, -1]]


def test_known_tail_probabilities():
    birth = 365.25 / 30 * 0.017 / (1 - 0.94)
    tail = SurvivingClone(birth, 0.94 * birth).at_least(np.array([10, 100, 1000]), 15)
    assert tail == pytest.approx([0.993323, 0.790178, 0.062853], abs=1e-6)


@pytest.mark.parametrize(("birth", "death"), [(1.5, 1.0), (1.3, 1.3), (0.8, 1.2), (0.7, 0.0)])
def test_law_solves_the_master_equation(birth, death):
    n = np.arange(400)
    generator = np.diag(birth * n[:-1], 1) + np.diag(death * n[1:], -1)
    expected = linalg.expm(2 * (generator - np.diag((birth + death) * n)))[1]
    clone = Clone(birth, death)
    assert clone.pmf(n[:60], 2) == pytest.approx(expected[:60], abs=1e-12)
    assert clone.at_least(n[:60], 2) == pytest.approx(expected[::-1].cumsum()[::-1][:60])
    assert clone.mean(2) == pytest.approx(n @ expected)
    if birth > death:
        lasting = expected * (1 - clone.extinction**n) / (1 - clone.extinction)
        assert SurvivingClone(birth, death).pmf(n[:60], 2) == pytest.approx(lasting[:60], abs=1e-12)
        assert SurvivingClone(birth, death).mean(2) == pytest.approx(n @ lasting)


@pytest.mark.parametrize("kind", [Clone, SurvivingClone])
@pytest.mark.parametrize(("birth", "death"), [(1.6, 1.2), (0.5, 0.0)])
def test_law_and_sampler_match_the_event_by_event_simulator(kind, birth, death):
    rng, times, clone = np.random.default_rng(1), [1.5, 3, 6], kind(birth, death)
    slow, _ = event_by_event(birth, death, times, 30_000, rng)
    if kind is SurvivingClone:
        slow = survivors(slow, clone.extinction, rng)
    fast = clone.trajectories(times, onsets=np.zeros(30_000), rng=rng)

    for cells in (1, 3, 10, 50):
        expected = clone.at_least(cells, 6)
        error = np.sqrt(expected * (1 - expected) / len(slow))
        assert np.mean(slow[:, 2] >= cells) == pytest.approx(expected, abs=4 * error + 1e-12)
    # Each visit, and the change between visits, which tests their joint law.
    for statistic in (*np.eye(3), [-1, 1, 0], [0, -3, 1]):
        assert stats.ks_2samp(slow @ statistic, fast @ statistic).pvalue > 0.001


def test_neutral_step_has_the_right_moments():
    cells = advance(np.full(100_000, 200.0), 1.3, 1.3, 3, np.random.default_rng(0))
    assert cells.mean() == pytest.approx(200, abs=0.5)
    assert cells.var() == pytest.approx(2 * 1.3 * 200 * 3, rel=0.02)


def test_old_clones_keep_their_exponential_limit():
    clone = SurvivingClone(7.0, 6.3)
    limit = np.exp(0.7 * 90) / (1 - 0.9)
    assert clone.at_least(limit, 90) == pytest.approx(np.exp(-1))
    sizes = clone.trajectories([30, 60, 90], onsets=np.zeros(5000), rng=0)
    assert stats.kstest(sizes[:, -1] / limit, "expon").pvalue > 0.001


def test_a_clone_has_no_cells_before_its_onset_and_one_at_it():
    sizes = SurvivingClone(2.0, 1.0).trajectories([0, 5, 10], onsets=[5.0], rng=0)
    assert sizes[0, :2].tolist() == [0, 1]


def test_growth_past_the_switch_is_deterministic():
    sizes = SurvivingClone(2.0, 1.5).trajectories(range(40), onsets=[0, 3], switch=2000, rng=0)
    ratios = (sizes[:, 1:] / np.maximum(sizes[:, :-1], 1))[sizes[:, :-1] >= 2000]
    assert len(ratios) > 20
    assert ratios == pytest.approx(np.exp(0.5))


def test_hybrid_law_matches_first_passage_times():
    birth, death, switch, age = 1.0, 0.8, 100, 40
    cells, clock = event_by_event(birth, death, [200], 150_000, np.random.default_rng(2), switch)
    sizes = switch * np.exp((birth - death) * (age - clock[cells[:, 0] > 0]))
    levels = np.quantile(sizes, [0.1, 0.3, 0.6, 0.9])
    hybrid = HybridClone(birth, death, switch)
    assert hybrid.at_least(levels, age) == pytest.approx([0.9, 0.7, 0.4, 0.1], abs=0.01)
    assert abs(SurvivingClone(birth, death).at_least(levels[1], age) - 0.7) > 0.015
    slope = (hybrid.at_least(levels - 1, age) - hybrid.at_least(levels + 1, age)) / 2
    assert hybrid.pmf(levels, age) == pytest.approx(slope, rel=1e-3)


@given(st.floats(0.01, 1), st.floats(0, 0.99), st.floats(0, 100), st.integers(1, 10**6))
def test_tail_is_the_sum_of_the_masses(growth, q, years, cells):
    clone = SurvivingClone(growth / (1 - q), growth * q / (1 - q))
    tail, beyond = clone.at_least(np.array([cells, cells + 1]), years)
    assert 0 <= beyond <= tail + 1e-12 <= 1 + 1e-12
    assert tail - beyond == pytest.approx(clone.pmf(cells, years), abs=1e-9)


def test_impossible_settings_are_refused():
    with pytest.raises(ValueError, match="birth above death"):
        SurvivingClone(1.0, 1.0)
    with pytest.raises(ValueError, match="birth must be above 0"):
        Clone(0.0, 1.0)
    with pytest.raises(ValueError, match="increasing order"):
        Clone(1.0, 1.0).trajectories([2, 1], onsets=[0])


@pytest.mark.parametrize("years", [0.5, 20, 400])
@pytest.mark.parametrize("death", [0.0, 1.3])
def test_the_lower_tail_is_the_sum_of_its_sizes_however_small(death, years):
    clone = SurvivingClone(1.4, death)
    summed = np.log(clone.pmf(np.arange(1, 50), years).sum())
    assert clone.log_below(50, years) == pytest.approx(summed, rel=1e-9, abs=1e-12)
