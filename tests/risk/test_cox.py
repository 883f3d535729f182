import numpy as np
import pandas as pd
import pytest

from hemaclone import risk
from hemaclone.io.errors import InputError
from hemaclone.risk.cox import arrays as cox_arrays
from hemaclone.uncertainty import DoubtfulResultWarning

GROUPS = {"genes": ["a", "b"], "other": ["c"]}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((200, 3)), columns=["a", "b", "c"])
    stop = rng.exponential(np.exp(-table.a - 2 * table.b))
    return table.assign(
        person=range(200),
        start=stop * rng.random(200) * (rng.random(200) < 0.4),
        stop=np.ceil(stop * 20) / 20,
        event=rng.integers(2, size=200),
        weight=rng.uniform(0.5, 3, 200),
    )


@pytest.fixture(scope="module")
def paper(reference_dir):
    table = pd.read_csv(reference_dir / "risk/r_design_combined.csv")
    return table, {"genes": list(table.columns[8:30]), "demographics": list(table.columns[30:])}


def fit(rows, **options):
    return risk.fit_cox(rows, **{"groups": GROUPS, "shared_mean": ["genes"], **options})


@pytest.mark.parametrize(
    "model", ["combined_weighted", "combined_unweighted", "combined_weighted_tol1e-8"]
)
def test_matches_coxrfx(paper, reference_dir, model):
    table, groups = paper
    table = table.drop(columns="weight") if "unweighted" in model else table
    summary = fit(table, groups=groups, tolerance=1e-8 if "tol" in model else 1e-3).summary
    r = pd.read_csv(reference_dir / "risk/r_coefficients.csv").query("model == @model")
    ours, theirs = ["coefficient", "sd", "paper_sd"], ["coef", "sd_hinv", "sd_var2"]
    np.testing.assert_allclose(summary.loc[r.term, ours], r[theirs], atol=1e-5)


def test_the_rest_of_the_papers_fit_matches_r(paper, reference_dir):
    cox = fit(paper[0], groups=paper[1])
    assert cox.converged
    assert cox.log_likelihood == pytest.approx(-1106.543527, abs=1e-5)
    assert cox.means["genes"] == pytest.approx(1.924068, abs=1e-6)
    np.testing.assert_allclose(cox.variances, [1.999714, 0.044072], atol=1e-6)
    covariance = pd.read_csv(reference_dir / "risk/r_combined_weighted_hinv.csv", index_col=0)
    np.testing.assert_allclose(cox.covariance, covariance, atol=1e-5)
    r = pd.read_csv(reference_dir / "risk/r_combined_weighted_baseline.csv")
    hazard = cox.baseline.asof(r.years.astype(float))
    np.testing.assert_allclose(hazard, r.breslow_cumhaz_at_x0, rtol=1e-5)


def test_ridge_matches_r(paper, reference_dir):
    r = pd.read_csv(reference_dir / "risk/r_ridge_theta1.csv")
    cox = risk.fit_cox(paper[0], groups={"all": list(r.term)}, variances={"all": 1.0})
    np.testing.assert_allclose(cox.coefficients, r.coef, atol=1e-6)
    np.testing.assert_allclose(cox.summary.sd, r.sd_hinv, atol=1e-4)


def test_ridge_matches_lifelines(rows):
    from lifelines import CoxTimeVaryingFitter

    names = ["a", "b", "c"]
    peer = CoxTimeVaryingFitter(penalizer=1 / (0.5 * rows[names].var().to_numpy()) / len(rows))
    peer.fit(rows, id_col="person", event_col="event", weights_col="weight")
    cox = risk.fit_cox(rows, groups={"all": names}, variances={"all": 0.5})
    np.testing.assert_allclose(cox.coefficients, peer.params_, atol=1e-5)


def test_three_people_have_a_closed_form():
    # With h the hazard ratio, the likelihood is h / (2h + 1) / (h + 1), greatest at h = 1/√2.
    rows = pd.DataFrame({"stop": [1, 2, 3], "event": 1, "x": [1, 0, 1]})
    cox = risk.fit_cox(rows, groups={"all": ["x"]}, variances={"all": np.inf})
    h = 0.5**0.5
    assert cox.summary.hazard_ratio["x"] == pytest.approx(h)
    np.testing.assert_allclose(cox.baseline, np.cumsum([0, 1 / (2 * h + 1), 1 / (h + 1), 1 / h]))


def test_intervals_cover_simulated_truth():
    rng, genes, covered = np.random.default_rng(1), list("abcdefghijkl"), []
    for _ in range(150):
        truth = rng.normal(1, 0.5, 12)
        design = rng.exponential(size=(600, 12)) * (rng.random((600, 12)) < 0.05)
        onset, end = rng.exponential(np.exp(-design @ truth)), rng.random(600)
        rows = pd.DataFrame(design, columns=genes)
        rows = rows.assign(stop=np.minimum(onset, end), event=onset < end)
        summary = fit(rows, groups={"genes": genes}).summary
        covered.append((summary.lower < np.exp(truth)) & (np.exp(truth) < summary.upper))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)  # four standard errors


def test_intervals_allow_for_sampled_controls():
    rng, covered = np.random.default_rng(2), []
    for _ in range(300):
        x = (rng.random(20_000) < 0.15) * 1.0
        onset = rng.exponential(100 * np.exp(-x))
        kept = (onset < 1) | (rng.random(20_000) < 1 / 80)
        rows = pd.DataFrame({"x": x, "stop": onset.clip(max=1), "event": onset < 1})[kept]
        rows["weight"] = np.where(rows.event, 1, 80)
        x = risk.fit_cox(rows, groups={"all": ["x"]}, variances={"all": 100}).summary.loc["x"]
        covered.append([x.lower < np.e < x.upper, abs(x.coefficient - 1) < 1.96 * x.sd])
    total, posterior = np.mean(covered, axis=0)
    assert total == pytest.approx(0.95, abs=0.038)  # three standard errors
    assert posterior < 0.85


def test_scores_follow_the_names_and_the_input_is_unchanged(rows):
    before = rows.copy()
    cox = fit(rows)
    pd.testing.assert_frame_equal(rows, before)
    score = cox.score(rows.iloc[::-1, ::-1])
    np.testing.assert_allclose(score.sort_index(), rows[["a", "b", "c"]] @ cox.coefficients)
    assert "95%" in repr(cox) and "<table" in cox._repr_html_()


def test_headings_in_capitals_and_numbers_as_text_give_the_same_fit(rows):
    typed = rows.rename(columns={"weight": "Weight ", "start": "START"}).astype(str)
    np.testing.assert_allclose(fit(typed).coefficients, fit(rows).coefficients)


def test_a_constant_column_keeps_its_prior(rows):
    cox = fit(rows.assign(c=2020.1), variances={"other": 4.0})
    assert tuple(cox.summary.loc["c", ["coefficient", "sd"]]) == pytest.approx((0, 2))
    cox = fit(rows.assign(b=0))
    assert cox.coefficients["b"] == pytest.approx(cox.means["genes"])


def test_separation_is_shrunk_or_refused(rows):
    rows = rows.assign(event=rows.stop < 0.1, a=rows.stop < 0.1, b=0)
    for options in [{"shared_mean": []}, {"mean_variance": 4}]:
        cox = fit(rows, **options)
        assert cox.converged and 2 < cox.coefficients["a"] < 20
        assert np.isfinite(cox.summary.drop(columns="group")).all(axis=None)
    for carriers in [rows.a, ~rows.a, 0, 3.3]:
        with pytest.raises(risk.ConvergenceError, match=r"mean of 'genes'.*mean_variance"):
            fit(rows.assign(a=carriers))
    with pytest.raises(risk.ConvergenceError, match="effects in 'genes'"):
        fit(rows, shared_mean=[], variances={"genes": np.inf})


def test_unsettled_variances_are_flagged(rows, monkeypatch):
    monkeypatch.setattr(cox_arrays, "_MOST_ROUNDS", 1)
    with pytest.warns(DoubtfulResultWarning, match="did not settle"):
        cox = fit(rows)
    assert not cox.converged and "NOT CONVERGED" in repr(cox)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("a", np.nan, "row 7, column 'a'.* missing"),
        ("a", "high", "row 7, column 'a': 'high'"),
        ("stop", np.inf, "row 7, column 'stop': 'inf'"),
        ("stop", -1, "row 7, column 'stop'.* must be after the row's start"),
        ("event", 2, "row 7, column 'event': '2'"),
        ("weight", -1, "row 7, column 'weight'.* A weight must be 0 or more"),
        ("person", None, "row 7, column 'person'.* missing"),
    ],
)
def test_a_bad_value_is_named(rows, column, value, message):
    rows = rows.astype(object)
    rows.loc[7, column] = value
    with pytest.raises(InputError, match=message):
        fit(rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(event=0), "No row has an event"),
        (lambda rows: rows.iloc[:0], "No row has an event"),
        (lambda rows: rows.assign(weight=1 - rows.event), "No event has a weight"),
        (lambda rows: rows.drop(columns="b"), "no column 'b'"),
        (lambda rows: pd.concat([rows, rows]), "overlap in time"),
        (lambda rows: pd.concat([rows, rows.a], axis=1), "More than one column"),
        (lambda rows: rows.assign(stop=pd.Timestamp("2020")), "Give it in years"),
    ],
)
def test_a_bad_table_is_explained(rows, change, message):
    with pytest.raises(ValueError, match=message):
        fit(change(rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shared_mean": ["Genes"]}, "no group 'Genes'"),
        ({"variances": {"genes": 0}}, "above 0"),
        ({"variances": {"genes": np.inf}}, "needs a finite variance"),
        ({"nu": np.nan}, "nu must be"),
        ({"groups": ["a"]}, "groups must name"),
        ({"groups": {"genes": []}}, "no covariates"),
        ({"groups": {"genes": ["a"], "other": ["a"]}}, "listed 2 times"),
    ],
)
def test_a_bad_option_is_explained(rows, options, message):
    with pytest.raises(ValueError, match=message):
        fit(rows, **options)


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_cutting_follow_up_into_rows_leaves_the_interval_alone(seed, named):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"a": rng.normal(size=60), "b": rng.random(60) < 0.15}).astype(float)
    rows["stop"], rows["event"] = rng.exponential(np.exp(-rows["b"])), rng.random(60) < 0.4
    rows["weight"], rows["parts"] = np.where(rows["event"], 1, 50), rng.integers(1, 7, 60)
    pieces = rows.loc[rows.index.repeat(rows["parts"])].rename_axis("person").reset_index()
    turn, length = pieces.groupby("person").cumcount(), pieces["stop"] / pieces["parts"]
    is_last = turn + 1 == pieces["parts"]
    pieces = pieces.assign(
        start=turn * length,
        stop=pieces["stop"].where(is_last, (turn + 1) * length),
        event=pieces["event"] & is_last,
    ).sample(frac=1, random_state=seed)
    whole, cut = (
        risk.fit_cox(table, groups={"all": ["a", "b"]}, variances={"all": 4.0}).summary
        for table in (rows, pieces if named else pieces.drop(columns="person"))
    )
    assert (whole["total_sd"] > 1.05 * whole["sd"]).all()
    assert cut["total_sd"].tolist() == pytest.approx(whole["total_sd"].tolist(), rel=1e-6)
