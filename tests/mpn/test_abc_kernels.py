import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.optimize import linear_sum_assignment

from hemaclone.birth_death import SurvivingClone
from hemaclone.mpn.abc import kernels as abc_kernels

AGES = np.array([3.0, 12.0, 12.0, 30.0, 55.0])


def scipy_cost(cost):
    try:
        return cost[linear_sum_assignment(cost)].sum()
    except ValueError:  # no finite assignment
        return np.inf


def trajectory(rate, q, onset, rng, *, ages=AGES, switch=np.inf):
    cells, growth = np.empty(len(ages)), np.exp(rate * np.diff(ages, prepend=ages[0]))
    abc_kernels._trajectory(
        rate, q, onset, *rng.standard_exponential(2), ages, growth, switch, cells
    )
    return cells


def matched_error(cells, half, targets):
    cost = np.where(cells > 0, (cells / (cells + half) - targets) ** 2, np.inf)
    return np.sqrt(scipy_cost(cost) / len(targets))


@given(
    st.integers(1, 9).flatmap(
        lambda n: arrays(
            float,
            (n, n),
            elements=st.floats(0, 1) | st.sampled_from([0.5, np.inf]),
            fill=st.nothing(),
        )
    )
)
def test_assignment_agrees_with_scipy_under_ties_and_forbidden_pairs(cost):
    work = np.empty((3, len(cost))), np.empty((3, len(cost)), np.int64)
    total = 0.0
    for row in range(len(cost)):
        if total < np.inf:
            total += abc_kernels._add_row(cost, row, 1e300, *work)
    assert total == pytest.approx(scipy_cost(cost))


@pytest.mark.parametrize("patients", [1, 4, 15, 40])
def test_compiled_kernel_agrees_with_its_slow_twin(patients):
    setup = np.random.default_rng(patients)
    ages, targets = np.sort(setup.uniform(20, 80, patients)), setup.random((1, patients))
    clone, carriers = np.array([[0.3, 0.8, 20.0, 1e5]]), np.ones(patients)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        cells = []
        for _ in ages:
            onset = stats.truncexpon.ppf(rng.random(), ages[-1] / 20, scale=20)
            cells.append(trajectory(0.3, 0.8, onset, rng, ages=ages, switch=2000))
        expected = matched_error(np.array(cells), 1e5, targets[0])
        # Early rejection must lose nothing just inside the tolerance, and keep nothing outside.
        for factor, answer in [(np.inf, expected), (1.0001, expected), (0.9999, np.inf)]:
            stream = np.random.default_rng(seed)
            found = abc_kernels.distances(
                clone, targets, ages, carriers, ages[-1], 2000.0, factor * expected, stream
            )
            assert found[0] == pytest.approx(answer)


@pytest.mark.parametrize(("rate", "q"), [(0.207, 0.94), (0.5, 0.4), (0.1, 0.0)])
def test_size_at_every_age_follows_the_law(rate, q):
    rng, size, onset = np.random.default_rng(0), 6000, 2.5
    cells = np.array([trajectory(rate, q, onset, rng) for _ in range(size)])
    law = SurvivingClone(birth=rate / (1 - q), death=q * rate / (1 - q))
    for column, age in zip(cells.T, AGES, strict=True):
        levels = np.quantile(column, np.linspace(0.02, 0.98, 25), method="higher")
        seen = (column[:, None] >= levels).mean(axis=0)
        # Kolmogorov's bound at the 0.1% level.
        assert np.abs(seen - law.at_least(levels, age - onset)).max() < 1.95 / np.sqrt(size)


def test_clone_is_absent_before_onset_and_deterministic_past_the_switch():
    ages = np.array([5.0, 50.0, 51.0])
    cells = trajectory(0.5, 0.9, 10.0, np.random.default_rng(0), ages=ages, switch=2000)
    assert cells[0] == 0
    assert cells[2] / cells[1] == pytest.approx(np.exp(0.5), rel=1e-13)


def test_sharing_draws_between_ages_gives_the_distances_of_stepwise_trajectories():
    rng, size, n = np.random.default_rng(0), 3000, 15
    ages, targets = np.linspace(35, 80, n), rng.random(n)
    onsets = stats.truncexpon.rvs(80 / 15, scale=15, size=size * n, random_state=rng)
    law = SurvivingClone(birth=0.207 / 0.06, death=0.94 * 0.207 / 0.06)
    cohorts = law.trajectories(ages, onsets=onsets, switch=2000, rng=rng).reshape(size, n, n)
    stepwise = [matched_error(cells, 1e5, targets) for cells in cohorts]
    clones = np.tile([0.207, 0.94, 15, 1e5], (size, 1))
    shared = abc_kernels.distances(
        clones, np.tile(targets, (size, 1)), ages, np.ones(n), 80.0, 2000.0, np.inf, rng
    )
    assert stats.ks_2samp(stepwise, shared).pvalue > 0.001
