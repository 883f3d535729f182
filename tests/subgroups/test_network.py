import itertools
import json

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln

from hemaclone import subgroups
from hemaclone.subgroups import network
from hemaclone.subgroups.engine import problem

CASES = range(5)


def slow_score(table, child, parents, weights, chi, penalty):
    levels = table.nunique().clip(lower=2)
    counts = np.zeros(levels[[*parents, child]])
    np.add.at(counts, tuple(table[[*parents, child]].to_numpy().T), weights)
    totals = counts.sum(axis=-1)
    cells = gammaln(counts + chi / counts.size) - gammaln(chi / counts.size)
    states = gammaln(totals + chi / totals.size) - gammaln(chi / totals.size)
    return cells.sum() - states.sum() - len(parents) * np.log(penalty)


def exact_optimum(table, weights, chi, penalty):
    """Dynamic programming over the sets of variables that come first."""

    def subsets(names):
        return [s for n in range(len(names) + 1) for s in itertools.combinations(names, n)]

    names, best = list(table), {(): 0.0}
    local = {
        (child, parents): slow_score(table, child, parents, weights, chi, penalty)
        for child in names
        for parents in subsets([name for name in names if name != child])
    }
    for first in subsets(names)[1:]:
        rests = {last: tuple(name for name in first if name != last) for last in first}
        best[first] = max(
            best[rest] + max(local[last, parents] for parents in subsets(rest))
            for last, rest in rests.items()
        )
    return best[tuple(names)]


def linked_table(rng, rows=150, columns=5):
    levels = rng.integers(2, 4, columns)
    values = rng.integers(0, levels, (rows, columns))
    for j in range(1, columns):
        follows = rng.random(rows) < 0.7
        values[follows, j] = (values[:, :j] @ rng.integers(0, 2, j))[follows] % levels[j]
    return pd.DataFrame(values, columns=list("ABCDEFGH"[:columns]))


@pytest.fixture(params=CASES)
def bidag(request, reference_dir):
    folder = reference_dir / "subgroups"
    expected = json.loads((folder / "bde_case_expected.json").read_text())
    case = expected["cases"][request.param]
    suffix = "_categorical" if case["score_type"] == "bdecat" else ""
    table = pd.read_csv(folder / f"bde_case_data{suffix}.csv")
    weights = table.pop("weight")
    cheap = np.argwhere(np.array(expected["edgepmat_row_parent_col_child"]) == 1)
    options = {
        "covariates": case["background"],
        "chi": case["chi"],
        "edge_penalty": case["edgepf"],
        "favoured_edges": np.array(expected["columns"])[cheap] if case["uses_edgepmat"] else None,
    }
    weights = weights.to_numpy() if case["weighted"] else np.ones(len(table))
    return table, weights, expected["edges_parent_child"], options, case


def test_scores_and_log_probabilities_match_bidag(bidag):
    table, weights, edges, options, case = bidag
    score = subgroups.network_score(table, edges, weights=weights, **options)
    assert score == pytest.approx(case["dag_score"], abs=1e-9, rel=0)
    prepared = problem.prepare(table, forbidden_edges=None, cuts=None, **options)
    logs = np.empty(len(table))
    prepared.predict(np.arange(len(table)), weights, network.as_parents(prepared, edges), logs)
    np.testing.assert_allclose(logs, case["sample_logprob"], atol=1e-9, rtol=0)


def test_the_search_finds_bidags_optima(bidag):
    table, weights, _, options, case = bidag
    found = subgroups.learn_network(table, weights=weights, **options)
    assert found.score == pytest.approx(case["search_best_score"], abs=1e-9, rel=0)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_finds_the_exact_optimum(seed):
    rng = np.random.default_rng(seed)
    table = linked_table(rng)
    weights = rng.uniform(0, 2, len(table)) if seed % 2 else np.ones(len(table))
    found = subgroups.learn_network(table, weights=weights, chi=1, edge_penalty=2)
    assert found.score == pytest.approx(exact_optimum(table, weights, 1, 2), abs=1e-8)


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_no_forbidden_edge_or_cycle(seed, share):
    rng = np.random.default_rng(seed)
    table = linked_table(rng, columns=7)
    forbidden = {pair for pair in itertools.permutations(table, 2) if rng.random() < share}
    options = {"covariates": ["C"], "edge_penalty": 1, "forbidden_edges": forbidden, "rng": seed}
    mixture = subgroups.fit(table, 2, restarts=1, **options)
    single = subgroups.learn_network(table, **options).edges
    for edges in [single, *(own for _, own in mixture.edges.groupby("cluster"))]:
        pairs = set(zip(edges["parent"], edges["child"], strict=True))
        assert pairs.isdisjoint(forbidden)
        assert "C" not in set(edges["child"])
        assert nx.is_directed_acyclic_graph(nx.DiGraph(pairs))


def test_leaving_out_matches_a_refit_without_the_patient():
    table = linked_table(np.random.default_rng(0), rows=30)
    options = dict.fromkeys(["favoured_edges", "forbidden_edges", "cuts"])
    prepared = problem.prepare(table, covariates=[], chi=0.5, edge_penalty=8, **options)
    parents = network.as_parents(prepared, [("A", "B"), ("C", "B"), ("B", "E")])
    rows, left_out, refitted = np.arange(20), np.empty(30), np.empty(30)
    prepared.predict(rows, np.ones(20), parents, left_out, leave_out=True)
    for row in rows:
        prepared.predict(np.delete(rows, row), np.ones(19), parents, refitted)
        assert left_out[row] == pytest.approx(refitted[row])


def test_pairs_that_are_not_favoured_cost_twice_the_penalty():
    table, edge = linked_table(np.random.default_rng(0)), [("A", "B")]
    plain = subgroups.network_score(table, edge)
    assert subgroups.network_score(table, edge, favoured_edges=[("b", "a"), ("A", "Z")]) == plain
    assert subgroups.network_score(table, edge, favoured_edges=[]) == pytest.approx(
        plain - np.log(2)
    )


@pytest.mark.parametrize(
    ("edges", "options", "message"),
    [
        ([("A", "B"), ("B", "A")], {}, "form a cycle"),
        ([("A", "B")], {"covariates": ["B"]}, "B is a covariate"),
        ([("A", "Z")], {}, "'Z', but the table has no such column"),
        (("AB", "CD"), {}, "takes pairs of names"),
        ([], {"weights": [1, 2]}, "150 numbers of 0 or more"),
    ],
)
def test_refusals(edges, options, message):
    with pytest.raises(ValueError, match=message):
        subgroups.network_score(linked_table(np.random.default_rng(0)), edges, **options)
