"""The simulator, against its stated law and the authors' own simulations."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import subgroups
from hemaclone.subgroups.paper.simulation import _degree_law


def test_degrees_follow_the_authors_exponent():
    law = _degree_law(20)
    assert np.log2(law[0] / law[1]) == pytest.approx(2.147397, abs=1e-5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from([4, 5, 12, 20, 41, 90]), st.integers(0, 3), st.integers(0, 1000))
def test_networks_are_connected_and_acyclic_with_few_parents(n_variables, n_covariates, seed):
    truth = subgroups.simulate(1, n_variables, n_covariates, sizes=[5], rng=seed)
    assert not truth.edges["child"].isin(truth.covariates).any()
    inner = truth.edges[~truth.edges["parent"].isin(truth.covariates)]
    graph = nx.from_pandas_edgelist(inner, "parent", "child", create_using=nx.DiGraph)
    assert len(graph) == n_variables
    assert nx.is_weakly_connected(graph) and nx.is_directed_acyclic_graph(graph)
    assert inner["child"].value_counts().max() <= 4


def test_the_table_follows_the_true_networks():
    truth = subgroups.simulate(1, 8, 2, sizes=[40_000], rng=1)
    for child, edges in truth.edges.groupby("child"):
        total = truth.table[edges["parent"]] @ edges["strength"].to_numpy()
        chance = total.clip(upper=0.95).replace(0, truth.baselines.loc[1, child])
        cells = truth.table[child].groupby(chance).agg(["mean", "size"])
        error = np.sqrt(cells.index * (1 - cells.index) / cells["size"].to_numpy())
        assert (abs(cells["mean"] - cells.index) < 4.5 * error).all()


def test_true_probabilities_are_calibrated():
    truth = subgroups.simulate(3, 6, 2, sizes=[2000, 6000, 12_000], rng=2)
    sure = truth.probabilities.max(axis=1)
    assert (truth.best_labels == truth.labels).mean() == pytest.approx(sure.mean(), abs=0.01)
    assert truth.probabilities.mean().tolist() == pytest.approx([0.1, 0.3, 0.6], abs=0.01)


def test_it_resembles_the_authors_simulations(reference_dir):
    ours = [subgroups.simulate(rng=seed) for seed in range(25)]
    measures = pd.DataFrame([(len(s.edges), s.table.iloc[:, :20].stack().mean()) for s in ours])
    for seed in (1, 2):
        stem = reference_dir / f"subgroups/sim_k4_v20_c5_seed{seed}"
        table = pd.read_csv(f"{stem}.csv")
        parents = pd.read_csv(f"{stem}_true_networks.csv")["parents"].dropna().str.split(";")
        theirs = [parents.str.len().sum(), table.filter(like="X").stack().mean()]
        assert (abs(measures.mean() - theirs) < 3 * measures.std()).all()
        assert ours[0].labels.tolist() == table["true_cluster"].tolist()


def test_a_seed_repeats():
    assert subgroups.simulate(2, rng=5).table.equals(subgroups.simulate(2, rng=5).table)


@pytest.mark.parametrize(
    "options", [{"n_clusters": 0}, {"n_variables": 3}, {"n_covariates": -1}, {"sizes": [9]}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        subgroups.simulate(**options)
