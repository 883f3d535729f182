import numpy as np
import pandas as pd
import pytest

from hemaclone import risk
from hemaclone.risk.cox import arrays as cox_arrays
from hemaclone.risk.cox import resampling
from hemaclone.uncertainty import DoubtfulResultWarning

MODEL = {"groups": {"genes": ["a", "b"]}, "shared_mean": ["genes"]}


@pytest.fixture(scope="module")
def paper(reference_dir):
    table = pd.read_csv(reference_dir / "risk/r_design_combined.csv")
    groups = {"genes": list(table.columns[8:30]), "demographics": list(table.columns[30:])}
    return table, {"groups": groups, "shared_mean": ["genes"]}


@pytest.fixture
def rows():
    """Sixty people with two rows each."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.random((60, 2)), columns=["a", "b"])
    people = people.assign(person=range(60), stop=rng.exponential(np.exp(-people.a)))
    first = people.assign(start=0.0, stop=people.stop / 2, event=0)
    return pd.concat([first, people.assign(start=first.stop, event=1)], ignore_index=True)


def test_leave_one_out_matches_r_where_r_converged(paper, reference_dir):
    table, model = paper
    scores = risk.leave_one_out(table, **model)
    r = pd.read_csv(reference_dir / "risk/r_loo_weighted.csv")
    assert set(r.person[abs(scores - r.loo_lp) > 1e-4]) == {"EPIC_0274", "EPIC_0311", "EPIC_0341"}
    assert risk.concordance(table, scores) == pytest.approx(0.7561883, abs=1e-6)


def test_bootstrap_matches_the_converged_reference(paper, reference_dir, monkeypatch):
    table, model = paper
    drawn = pd.read_csv(reference_dir / "risk/r_bootstrap_rows.csv").rows
    subsets = [np.array(text.split(), int) - 1 for text in drawn]
    result = risk.bootstrap(table, subsets=subsets, nu=5, **model)
    expected = pd.read_csv(reference_dir / "risk/py_bootstrap_coefficients_converged.csv")
    expected = expected[result.replicates.columns]
    differing = np.flatnonzero((result.replicates - expected).abs().max(axis=1) > 1e-5)
    assert result.converged.all() and list(differing) == [1, 24]
    per_five_points = np.sqrt(result.summary.loc["TP53_0.1", ["lower", "upper"]])
    np.testing.assert_allclose(per_five_points, [5.0, 85.9], atol=0.05)

    # The reference gave up on those two after 49 rounds. Stopped there, they match as well.
    monkeypatch.setattr(cox_arrays, "_MOST_ROUNDS", 49)
    for replicate in differing:
        with pytest.warns(DoubtfulResultWarning, match="did not settle"):
            cox = risk.fit_cox(table.iloc[subsets[replicate]], nu=5, **model)
        np.testing.assert_allclose(cox.coefficients, expected.loc[replicate], atol=1e-5)


def test_all_of_a_persons_rows_are_left_out(rows):
    rows, calls = rows.sample(frac=1, random_state=0), []
    scores = risk.leave_one_out(rows, progress=lambda *done: calls.append(done), **MODEL)
    held = rows.person == 7
    expected = risk.fit_cox(rows[~held], **MODEL).score(rows[held])
    pd.testing.assert_series_equal(scores[held], expected, atol=1e-6)
    assert calls == [(done, 60) for done in range(1, 61)]


def test_people_are_resampled_whole_and_alike_on_any_threads(rows):
    split = risk.bootstrap(rows, replicates=20, rng=0, threads=1, **MODEL)
    threaded = risk.bootstrap(rows, replicates=20, rng=0, threads=3, **MODEL)
    pd.testing.assert_frame_equal(split.replicates, threaded.replicates, check_exact=True)
    joined = risk.bootstrap(rows[60:].assign(start=0), replicates=20, rng=0, **MODEL)
    pd.testing.assert_frame_equal(split.replicates, joined.replicates, atol=1e-6)
    assert "20 of 20" in repr(split) and "<table" in split._repr_html_()


def test_bootstrap_covers_simulated_truth_with_sampled_controls():
    rng, covered = np.random.default_rng(2), []
    for _ in range(100):
        x = (rng.random(20_000) < 0.15) * 1.0
        onset = rng.exponential(100 * np.exp(-x))
        kept = (onset < 1) | (rng.random(20_000) < 1 / 80)
        rows = pd.DataFrame({"x": x, "stop": onset.clip(max=1), "event": onset < 1})[kept]
        rows["weight"] = np.where(rows.event, 1, 80)
        model = {"groups": {"all": ["x"]}, "variances": {"all": 100.0}}
        result = risk.bootstrap(rows, replicates=100, rng=rng, threads=1, **model)
        covered.append(result.summary.lower["x"] < np.e < result.summary.upper["x"])
    assert 0.88 <= np.mean(covered) < 1


def test_a_failed_fit_gives_no_number(rows):
    rows = rows.assign(a=rows.person == 7, b=0)
    with pytest.warns(DoubtfulResultWarning, match="1 of 60 fits did not converge"):
        scores = risk.leave_one_out(rows, **MODEL)
    assert scores.isna().equals(rows.person == 7)
    with pytest.warns(DoubtfulResultWarning, match="did not converge"):
        result = risk.bootstrap(rows, replicates=30, rng=0, **MODEL)
    assert 0 < result.converged.sum() < 30
    assert list(result.summary.loc["a", ["lower", "upper"]]) == [0, np.inf]


@pytest.mark.parametrize("subset", [[120], [-1], [0.5], [], [True, False]])
def test_a_bad_subset_is_refused(rows, subset):
    with pytest.raises(ValueError, match="from 0 to 119"):
        risk.bootstrap(rows, subsets=[range(120), subset], **MODEL)


def test_limits_are_stated(rows, monkeypatch):
    with pytest.raises(ValueError, match="at least 2 resamples"):
        risk.bootstrap(rows, replicates=0, **MODEL)
    monkeypatch.setattr(resampling, "MOST_LEFT_OUT", 59)
    with pytest.raises(ValueError, match="the limit is 59"):
        risk.leave_one_out(rows, **MODEL)
