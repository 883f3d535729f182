import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from hemaclone import risk


def tied_rows(seed, size=40):
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 4, size)
    rows = pd.DataFrame({"start": start, "stop": start + rng.integers(1, 6, size)})
    rows = rows.assign(event=rng.integers(0, 2, size), weight=rng.integers(0, 4, size))
    return rows, rng.integers(0, 5, size)


@given(st.integers(0, 10**6))
def test_a_weight_counts_as_so_many_people_in_the_auc(seed):
    rows, score = tied_rows(seed)
    copies = np.repeat(rows.index, rows["weight"])
    copied = risk.uno_auc(rows.loc[copies], score[copies], weighted=False)
    assert risk.uno_auc(rows, score).integrated == pytest.approx(copied.integrated)


def test_the_auc_is_not_biased_by_censoring():
    rng, size = np.random.default_rng(0), 40_000
    # Early cases stand out and late ones do not, so ignoring censoring would flatter the score.
    onset = rng.choice([1, 9, 99], size)
    score, censoring = rng.normal(2.0 * (onset == 1)), rng.exponential(8, size)
    rows = pd.DataFrame({"stop": np.minimum(onset, censoring), "event": onset < censoring})
    truth = (norm.cdf(2 / np.sqrt(2)) + 0.5) / 2
    roc = risk.roc(rows, score, years=10)
    assert roc.auc == pytest.approx(truth, abs=0.015)
    area = np.trapezoid(roc.curve["sensitivity"], roc.curve["false_positive_rate"])
    assert area == pytest.approx(roc.auc)
    assert risk.uno_auc(rows, score, until=10).curve["auc"].iloc[-1] == pytest.approx(roc.auc)


def test_only_the_papers_auc_sees_a_later_sample():
    rows = pd.DataFrame({"person": [*"ABA"], "start": [1, 0, 0], "stop": [2, 5, 1]})
    rows["event"], scores = [1, 0, 0], [9, 5, 1]
    assert risk.uno_auc(rows, scores).integrated == 0
    assert risk.paper_auc(rows, scores).integrated == 1


@pytest.mark.parametrize("metric", [risk.concordance, risk.uno_auc, risk.roc])
@pytest.mark.parametrize(
    ("change", "scores", "message"),
    [
        ({"event": 0}, [1, 2], "needs an? (event|case)"),
        ({"start": 3}, [1, 2], "row 0, column 'stop'.* must be after the row's start"),
        ({"event": 2}, [1, 2], "neither 1 .* nor 0"),
        ({}, [1, np.nan], "scores has nan at position 1"),
        ({}, [1], "each of 2 rows"),
    ],
)
def test_rows_that_cannot_be_scored_are_refused(metric, change, scores, message):
    rows = pd.DataFrame({"stop": [1, 20], "event": [1, 0]}).assign(**change)
    with pytest.raises(ValueError, match=message):
        metric(rows, scores)
