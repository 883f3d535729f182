import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines.utils import concordance_index

from hemaclone import stats


def tied_rows(seed, size=40):
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 4, size)
    rows = pd.DataFrame({"start": start, "stop": start + rng.integers(1, 6, size)})
    rows = rows.assign(event=rng.integers(0, 2, size), weight=rng.integers(0, 4, size))
    return rows, rng.integers(0, 5, size)


@given(st.integers(0, 10**6))
def test_concordance_is_the_weighted_share_of_pairs(seed):
    rows, score = tied_rows(seed)
    start, stop, event, weight = rows.to_numpy().T
    time = stop[:, None]
    at_risk = (start < time) & ((stop > time) | ((stop == time) & (event == 0)))
    pairs = at_risk * np.outer(weight * event, weight)
    agreement = (np.sign(score[:, None] - score) + 1) / 2
    expected = (pairs * agreement).sum() / pairs.sum()
    assert stats.concordance(rows, score) == pytest.approx(expected)
    unweighted = stats.Pairs(rows.drop(columns="weight"))
    assert unweighted.concordance(score, weight) == pytest.approx(expected)


def test_concordance_recovers_a_known_hazard_ratio():
    rng = np.random.default_rng(0)
    exposed = rng.integers(0, 2, 20_000)
    rows = pd.DataFrame({"stop": rng.exponential(3.0**-exposed), "event": 1})
    # Half the pairs tie, and in the rest the exposed one is first three times in four.
    assert stats.concordance(rows, exposed) == pytest.approx(0.625, abs=0.006)


def test_an_influence_is_the_slope_of_the_concordance_in_a_rows_weight():
    rows, score = tied_rows(0)
    pairs = stats.Pairs(rows)
    nudged = [pairs.concordance(score, rows["weight"] * (1 + 1e-6 * row)) for row in np.eye(40)]
    slopes = (np.array(nudged) - pairs.concordance(score)) / 1e-6
    assert pairs.influence(score) == pytest.approx(slopes, abs=1e-7)


def test_concordance_is_lifelines_and_its_influences_give_an_interval_that_covers():
    rng, covered = np.random.default_rng(0), []
    for _ in range(600):
        exposed = rng.integers(0, 2, 150)
        rows = pd.DataFrame({"stop": rng.exponential(3.0**-exposed), "event": 1})
        pairs = stats.Pairs(rows)
        error = np.linalg.norm(pairs.influence(exposed))
        covered.append(abs(pairs.concordance(exposed) - 0.625) < 1.96 * error)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.027)
    rows = pd.DataFrame({"stop": np.ceil(10 * rows["stop"]), "event": rng.random(150) < 0.6})
    expected = concordance_index(rows["stop"], -exposed, rows["event"])
    assert stats.concordance(rows, exposed) == pytest.approx(expected)
