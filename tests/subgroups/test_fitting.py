import functools

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from hemaclone import io, subgroups
from hemaclone.subgroups.engine import em, moves, problem, search


@pytest.fixture(scope="module")
def small():
    return subgroups.simulate(3, 10, 2, sizes=[100, 150, 200], rng=0).table


@functools.cache
def reference_aris(folder, number):
    """The agreement with the true clusters from each of ten seeds."""
    table = pd.read_csv(folder / "subgroups" / f"sim_k4_v20_c5_seed{number}.csv")
    truth = table.pop("true_cluster")
    fits = (subgroups.fit(table, 4, covariates=table.columns[20:], rng=seed) for seed in range(10))
    return pd.Series([adjusted_rand_score(truth, mixture.labels) for mixture in fits])


@pytest.mark.parametrize(("number", "aim"), [(1, 0.87), (2, 0.84)])
def test_the_reference_simulations_reach_their_aim_within_sampling_error(
    reference_dir, number, aim
):
    aris = reference_aris(reference_dir, number)
    assert aris.mean() >= aim - 3 * aris.sem()


@pytest.mark.parametrize(("number", "true_parameters"), [(1, 0.895), (2, 0.863)])
def test_the_reference_simulations_are_near_the_truth(reference_dir, number, true_parameters):
    assert reference_aris(reference_dir, number).min() > true_parameters - 0.035


def test_six_simulated_clusters_are_recovered_with_honest_probabilities():
    simulated = subgroups.simulate(6, 20, 4, rng=11)
    mixture = subgroups.fit(simulated.table, 6, covariates=simulated.covariates)
    assert adjusted_rand_score(simulated.labels, mixture.labels) > simulated.best_ari - 0.05
    right = pd.crosstab(mixture.labels, simulated.labels).max(axis=1).sum() / len(mixture.labels)
    assert mixture.probabilities.max(axis=1).mean() == pytest.approx(right, abs=0.03)
    assert mixture.labels.value_counts().sort_index().is_monotonic_decreasing
    assert not mixture.doubts


def test_a_split_and_a_merge_free_a_stuck_mixture():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], 200)
    table = pd.DataFrame(rng.random((600, 18)) < 0.1 + 0.8 * np.eye(3).repeat(6, axis=1)[truth])
    options = dict.fromkeys(["favoured_edges", "forbidden_edges", "cuts"])
    prepared = problem.prepare(table, covariates=[], chi=0.5, edge_penalty=np.inf, **options)
    labels = np.where(truth == 0, np.arange(600) % 2, 2)
    stuck = em.refit(prepared, em.State([prepared.no_edges()] * 3, np.eye(3)[labels].T.copy()), 50)
    freed = moves.split_and_merge(prepared, stuck, rng)
    assert adjusted_rand_score(truth, stuck.memberships.argmax(axis=0)) < 0.6
    assert adjusted_rand_score(truth, freed.memberships.argmax(axis=0)) > 0.98


def test_without_edges_it_is_a_fixed_point_of_bernoulli_em(small, tmp_path):
    mixture = subgroups.fit(small, 3, edge_penalty=np.inf)
    x, w = small.to_numpy(float), mixture.probabilities.to_numpy()
    theta = (x.T @ w + 0.25) / (w.sum(axis=0) + 0.5)
    joint = np.exp(x @ np.log(theta) + (1 - x) @ np.log1p(-theta)) * (w.sum(axis=0) + 0.5) / 451.5
    np.testing.assert_allclose(joint / joint.sum(axis=1, keepdims=True), w, atol=1e-3)
    assert np.log(joint.sum(axis=1)).sum() == pytest.approx(mixture.log_likelihood, abs=0.01)
    assert mixture.edges.empty
    mixture.save(tmp_path / "model.json")
    assert subgroups.Mixture.load(tmp_path / "model.json").settings == mixture.settings


def test_a_seed_gives_the_same_fit_on_any_threads(small):
    calls, before = [], small.copy()
    one = subgroups.fit(small, 3, rng=5, threads=1)
    three = subgroups.fit(small, 3, rng=5, threads=3, progress=lambda *call: calls.append(call))
    for name in ("probabilities", "edges", "restarts"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(three, name), check_exact=True)
    assert calls == [(done, len(calls)) for done in range(1, len(calls) + 1)]
    pd.testing.assert_frame_equal(small, before)


@pytest.mark.parametrize("seed", range(3))
def test_covariates_do_not_drive_the_clusters(seed):
    rng = np.random.default_rng(seed)
    old, truth = rng.integers(0, 2, (2, 600))
    noisy = np.column_stack([old] * 7 + [truth] * 6) ^ (rng.random((600, 13)) < 0.05)
    table = pd.DataFrame(noisy).assign(old=old)
    assert adjusted_rand_score(truth, subgroups.fit(table, 2, covariates="old").labels) > 0.9


def test_constant_columns_and_emptied_clusters():
    table = pd.DataFrame({"never": [0] * 40, "always": 1, "site": "Leeds", "dose": 2.5})
    mixture = subgroups.fit(table, 3)
    assert set(mixture.labels) == {1}
    assert "No patient falls in cluster 2 or 3" in repr(mixture)
    assert np.isfinite(mixture.frequencies).all(axis=None)


@pytest.mark.parametrize(("rows", "n_clusters"), [(1, 1), (2, 2), (5, 5), (30, 1), (30, 12)])
def test_tiny_cohorts(small, rows, n_clusters):
    mixture = subgroups.fit(small.head(rows), n_clusters, restarts=1)
    assert mixture.probabilities.shape == (rows, n_clusters)
    np.testing.assert_allclose(mixture.probabilities.sum(axis=1), 1)


def test_the_adjusted_rand_index_matches_scikit_learn():
    one, noise = np.random.default_rng(0).integers(0, 4, (2, 200))
    other = np.maximum(one, noise)
    assert search.adjusted_rand(one, other) == pytest.approx(adjusted_rand_score(one, other))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 9}, "5 patients cannot fill 9 clusters"),
        ({"n_clusters": 0}, "whole number from 1 to 100"),
        ({"restarts": 0}, "restarts must be 1 or more"),
        ({"chi": 0}, "chi must be above 0"),
        ({"edge_penalty": 0.5}, "edge_penalty must be 1"),
        ({"covariates": ["age"]}, "covariates= names 'age'"),
        ({"cuts": {"age": [60]}}, "cuts= names 'age'"),
        ({"forbidden_edges": [("X1", "TET2")]}, "forbidden_edges= names 'TET2'"),
    ],
)
def test_bad_options(small, options, message):
    with pytest.raises(ValueError, match=message):
        subgroups.fit(small.head(), **{"n_clusters": 2, **options})


def test_bad_tables():
    with pytest.raises(io.InputError, match=r"Person b, column 'TET2'.*is missing"):
        subgroups.fit(pd.DataFrame({"person": ["a", "b"], "TET2": [1, None]}), 1)
    with pytest.raises(io.InputError, match="200,001 patients, but needs 1 to 200,000"):
        subgroups.fit(pd.DataFrame({"TET2": np.zeros(200_001)}), 2)
