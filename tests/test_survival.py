import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from scipy import optimize

from hemaclone import io, survival


def simulate(n, rng, ratio=2):
    rng = np.random.default_rng(rng)
    exposed = rng.random(n) < 0.5
    onset, end = rng.exponential(10 / ratio**exposed), rng.uniform(0, 20, n)
    return pd.DataFrame(
        {"time": np.minimum(onset, end), "event": onset < end, "arm": np.where(exposed, "b", "a")}
    )


def test_unweighted_curves_are_those_of_lifelines():
    people = simulate(200, 0).round(0)
    for name, curve in survival.kaplan_meier(people, "arm").groupby("group"):
        rows = people[people["arm"] == name]
        peer = KaplanMeierFitter().fit(rows["time"], rows["event"])
        expected = peer.survival_function_.join(peer.confidence_interval_).loc[curve["time"][1:]]
        ours = curve[["survival", "lower", "upper"]].to_numpy()[1:]
        alive = ours[:, 0] > 0
        np.testing.assert_allclose(ours[alive], expected[alive], atol=1e-10)
        assert (
            curve["at_risk"].iloc[1:].tolist()
            == peer.event_table["at_risk"].loc[expected.index].tolist()
        )


def test_weighted_interval_is_the_numerical_jackknife():
    people = simulate(25, 1).round(0).assign(w=np.random.default_rng(1).uniform(1, 50, 25))

    def at_five(table):
        return survival.kaplan_meier(table, weight="w").query("time <= 5").iloc[-1]

    row = at_five(people)
    nudged = [at_five(people.assign(w=people["w"] * (1 + 1e-6 * e))) for e in np.eye(25)]
    error = np.linalg.norm([(each.survival - row.survival) / 1e-6 for each in nudged])
    stretch = np.exp(survival.Z * error / row.survival / -np.log(row.survival))
    assert row.lower == pytest.approx(row.survival**stretch, rel=1e-4)


def test_weighted_intervals_cover_the_truth_when_controls_are_sampled():
    rng = np.random.default_rng(2)
    onset = rng.exponential(100, (150, 2000))
    study, _ = np.indices(onset.shape)
    people = pd.DataFrame({"study": study.ravel(), "time": np.minimum(onset, 10).ravel()})
    people["event"] = people["time"] < 10
    people = people[people["event"] | (rng.random(len(people)) < 0.02)]
    people = people.assign(w=np.where(people["event"], 1, 50))
    last = survival.kaplan_meier(people, "study", weight="w").groupby("group").last()
    covered = (last["lower"] < np.exp(-0.1)) & (np.exp(-0.1) < last["upper"])
    assert covered.mean() == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 150))


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.floats(0.1, 200)), min_size=1))
def test_curves_fall_and_lie_within_their_intervals(rows):
    curve = survival.kaplan_meier(pd.DataFrame(rows, columns=["time", "event", "w"]), weight="w")
    assert curve["survival"].is_monotonic_decreasing
    assert curve.eval("0 <= lower <= survival <= upper <= 1").all()


def test_log_rank_by_hand_and_a_group_never_at_risk():
    people = pd.DataFrame({"time": [1, 2, 3, 4, 0.5], "event": [1, 1, 1, 1, 0], "g": [*"aabbc"]})
    test = survival.log_rank(people, "g")
    assert test.statistic == pytest.approx((2 - 1 / 2 - 1 / 3) ** 2 / (1 / 4 + 2 / 9))
    assert test.df == 1


def test_cox_table_recovers_a_hazard_ratio():
    people = simulate(1500, 3)
    row = survival.cox_table(people, ["arm"]).iloc[0]
    assert (row.level, row.reference, row.note) == ("b", "a", "")
    assert 1.6 < row.lower < 2 < row.upper < 2.5
    test = survival.compare_cox(people, [], ["arm"])
    assert test.statistic == pytest.approx(survival.log_rank(people, "arm").statistic, rel=0.05)


def test_terms_that_cannot_be_estimated_say_why():
    people = simulate(150, 4).assign(same=0.1, copy=lambda t: t["arm"])
    people["spared"] = ~people["event"] & (people.index % 3 == 0)
    table = survival.cox_table(people, ["arm", "same", "copy", "spared"])
    assert table["hazard_ratio"].notna().tolist() == [True, False, False, False]
    assert [note[:8] for note in table["note"]] == ["", "constant", "constant", "unbounde"]
    for test in (
        survival.compare_cox(people, ["arm"], ["copy"]),
        survival.compare_cox(people, [], ["copy"], strata="arm"),
    ):
        assert (test.df, test.p, test.redundant) == (0, 1, ("copy b",))


def test_published_tcga_clusters_with_their_singular_design(data_dir, reference_dir):
    people = pd.read_csv(data_dir / "bayer2025/tcga_clinical-information.txt", sep="\t")
    labels = pd.read_csv(reference_dir / "subgroups/tcga_memberships.csv", index_col="id")
    people["cluster"] = people["id"].map(labels["published_adjusted"]).astype("category")
    test = survival.compare_cox(people, ["stage", "age", "type", "gender"], ["cluster"])
    assert test.log_likelihood_difference == pytest.approx(46.6256, abs=1e-4)
    assert test.base_log_likelihood == pytest.approx(-18540.9557, abs=1e-3)
    assert (test.df, test.redundant) == (20, ("cluster 16",))
    assert test.p == pytest.approx(2.0e-11, rel=0.03, abs=0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": [1, -2]}, "row 1, column 'time'.*negative"),
        ({"time": [1, "soon"]}, "'soon' is not a finite number"),
        ({"event": [1, 2]}, "neither 1"),
        ({"event": [0, 0]}, "No one has an event"),
        ({"g": ["a", None]}, "missing value"),
        ({"g": ["a", "a"]}, "only one group"),
    ],
)
def test_bad_input_is_named(change, message):
    people = pd.DataFrame({"time": [1, 2], "event": [1, 0], "g": ["a", "b"]} | change)
    with pytest.raises(io.InputError, match=message):
        survival.log_rank(people, "g")


@pytest.mark.parametrize("seed", range(8))
def test_a_rare_strong_covariate_reaches_the_maximum(seed):
    rng = np.random.default_rng(seed)
    rare = np.arange(300) < 15
    onset = rng.exponential(150 / 15**rare)
    people = pd.DataFrame({"time": np.minimum(onset, 10), "event": onset < 10, "rare": rare})
    at_risk = onset >= onset[onset < 10, None]

    def loss(beta):
        return np.log(at_risk @ np.exp(beta * rare)).sum() - beta * rare[onset < 10].sum()

    ratio = survival.cox_table(people, ["rare"])["hazard_ratio"].item()
    assert np.log(ratio) == pytest.approx(optimize.minimize_scalar(loss).x, abs=1e-3)
