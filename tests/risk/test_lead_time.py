"""Judging models by lead time: against theory, another implementation and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from hemaclone import datasets, io, risk
from hemaclone.risk import plots

SHIPPED = {"shipped": risk.pretrained().predict}


@pytest.fixture(scope="module")
def study():
    return risk.simulate_serial(30, rng=0)


@pytest.fixture(scope="module")
def cohort(study):
    return risk.read_cohort(*study)


@pytest.fixture(scope="module")
def result(cohort):
    return risk.validate(cohort, SHIPPED)


def small(*calls, **columns):
    """Three cases and three controls, sampled at 60, 61 and 62 and followed to 63."""
    who = pd.DataFrame({"person": [*"ABCDEF"], "aml": [1, 1, 1, 0, 0, 0], "years": 3, **columns})
    people = who.merge(pd.DataFrame({"age": [60, 61, 62], "sex": "female"}), how="cross")
    rows = [("D", 60, "DNMT3A", "R882H", 0.01), *calls]
    variants = pd.DataFrame(rows, columns=["person", "age", "gene", "variant", "vaf"])
    return risk.read_cohort(people, variants, weights=None)


def marker(people, variants):
    return people["marker"]


def test_the_aucs_are_those_of_a_plain_loop(study, result):
    people, variants = study
    for lead in (1, 5, 10):
        cases, totals = [], []
        for _, own in people.groupby("person"):
            gaps = (own["years"] - own["start"] - lead).abs().round(6)
            if gaps.min() <= 1:
                sample = own.loc[gaps.idxmin()]
                cases.append(sample["aml"])
                totals.append(variants.query("person == @sample.person and age == @sample.age"))
        area = roc_auc_score(cases, [calls["vaf"].sum() for calls in totals])
        row = result.summary.loc[lead, "summed VAFs"]
        assert (row["auc"], row["cases"]) == pytest.approx((area, sum(cases)))


def test_intervals_cover_the_binormal_truth_at_each_lead_time():
    rng, count, repeats = np.random.default_rng(0), 80, 150
    who = pd.DataFrame({"person": range(count), "aml": np.arange(count) % 2, "years": 6})
    people = who.merge(pd.DataFrame({"age": [61, 65], "sex": "male"}), how="cross")
    cohort = risk.read_cohort(
        people, pd.DataFrame({"person": [0], "age": 61, "gene": "TET2", "vaf": 0.1})
    )
    shifts = {6: 0.5, 2: 1.3}

    def binormal(people, variants):
        shift = (67 - people["age"]).map(shifts)
        return rng.normal(shift * (people["person"].astype(int) % 2))

    result = risk.validate(
        cohort, dict.fromkeys(map(str, range(repeats)), binormal), lead_times=[2, 6]
    )
    for lead, shift in shifts.items():
        truth, found = special.ndtr(shift / np.sqrt(2)), result.summary.loc[lead].head(repeats)
        assert found["auc"].mean() == pytest.approx(truth, abs=4 * found["auc"].sem())
        assert (found["lower"].lt(truth) & found["upper"].gt(truth)).mean() > 0.89
        gains = result.over("CHRS").loc[lead]
        gain = truth - result.summary["auc"][lead, "CHRS"]
        assert (gains["lower"].lt(gain) & gains["upper"].gt(gain)).mean() > 0.89


def test_a_model_sees_nothing_from_after_the_sample():
    cohort = small(("A", 60, "TP53", "R175H", 0.2), ("B", 62, "TET2", "Q916*", 0.3), note="later")
    people, variants = risk.known_at(cohort, cohort.rows["age"] == 61)
    assert list(people) == ["person", "age", "sex"] and people["age"].eq(61).all()
    assert variants[["person", "age", "vaf"]].to_numpy().tolist() == [
        ["A", 60, 0.2],
        ["A", 61, 0],
        ["D", 60, 0.01],
        ["D", 61, 0],
    ]


def test_later_calls_change_no_score(study, result):
    people, variants = study
    ahead = variants.merge(people, how="left").eval("years - start")
    changed = variants.assign(vaf=variants["vaf"].where(ahead >= 3.9, 0.3))
    again = risk.validate(risk.read_cohort(people, changed), SHIPPED)
    pd.testing.assert_frame_equal(again.scores.loc[[5, 10]], result.scores.loc[[5, 10]])
    assert not again.scores.loc[1].equals(result.scores.loc[1])


def test_a_clone_that_has_gone_counts_in_no_score():
    scores = risk.validate(small(("A", 60, "TP53", "R175H", 0.2)), SHIPPED, lead_times=[1]).scores
    assert scores.nunique().eq(1).all()


def test_the_order_of_rows_does_not_matter(study, result):
    shuffled = risk.read_cohort(*(table.sample(frac=1, random_state=0) for table in study))
    pd.testing.assert_frame_equal(risk.validate(shuffled, SHIPPED).summary, result.summary)


def test_a_withheld_score_ranks_highest():
    cohort = small(marker=[None, None, 5, 1, 2, 3])
    result = risk.validate(cohort, {"own": marker}, lead_times=[1], covariates=["marker"])
    assert result.summary.loc[(1, "own"), ["auc", "withheld"]].tolist() == [1, 2]
    assert "ranks highest; 2 of the people" in repr(result)


def test_npm1_and_flt3_itd_outrank_any_clone_in_the_shipped_model_and_chrs():
    late = [("A", 62, "NPM1", "W288fs", 0.005), ("B", 62, "FLT3", "ITD", 0.005)]
    large = [("C", 62, "TP53", "R175H", 0.3), ("E", 62, "TP53", "R175H", 0.1)]
    summary = risk.validate(small(*late, *large), SHIPPED, lead_times=[1]).summary.loc[1]
    assert summary.loc[["shipped", "CHRS"], ["auc", "withheld"]].eq([1, 2]).all(axis=None)


def test_a_control_must_have_been_followed_long_enough_and_a_case_must_be_near():
    cohort = small(years=[3, 3, 9, 9, 12, 2.5])
    scores = risk.validate(cohort, SHIPPED, lead_times=[3], window=0.25).scores
    assert scores.index.get_level_values("person").tolist() == [*"ABDE"]


def test_matched_sets_count_only_when_whole():
    cohort = small(years=[3, 3, 9, 3, 3, 9], pair=[*"xyzxyz"])
    scores = risk.validate(cohort, SHIPPED, lead_times=[1]).scores
    assert scores.index.get_level_values("person").tolist() == [*"ABDE"]


def test_scores_by_person_are_matched_by_name():
    table = pd.DataFrame({"person": [*"FEDCBA"], "risk": range(6)})
    models = {"table": lambda *_: table, "series": lambda *_: table.set_index("person")["risk"]}
    assert risk.validate(small(), models, lead_times=[1]).summary["auc"].tolist()[:2] == [1, 1]


def test_the_verdict_names_only_clear_gains(study):
    people, variants = study
    cohort = risk.read_cohort(people.assign(marker=people["aml"]), variants)
    models = {"oracle": marker, **SHIPPED}
    result = risk.validate(cohort, models, lead_times=[5], covariates=["marker"])
    assert result.verdict("summed VAFs").endswith(
        "oracle ranks better at lead time 5 (1 of 2 comparisons)."
    )
    assert "shipped ranks worse" in result.verdict("oracle")


@pytest.mark.filterwarnings("error")
def test_an_inherited_variant_enters_no_score_and_is_listed():
    result = risk.validate(small(("E", 62, "TP53", "P72R", 0.48)), SHIPPED, lead_times=[1])
    assert result.scores.nunique().eq(1).all()
    assert result.set_aside["variant"].tolist() == ["P72R"] and "1 variant" in repr(result)


def test_what_is_shown_is_what_was_found(result):
    _, areas, _, gains, _ = result._shown()
    for (lead, name), area in result.summary["auc"].items():
        assert areas[name][lead].startswith(f"{area:.2f} (")
    for (over, lead, name), gain in result.gains["gain"].items():
        assert gains[over][lead, name].startswith(f"{gain:+.2f}")
        assert gain == pytest.approx(result.summary["auc"][lead][[over, name]].diff()[name])
    drawn = {layer.label: layer for layer in plots.by_lead_time(result) if layer.label}
    assert drawn["CHRS"].dimension_values(1).tolist() == result.summary["auc"][:, "CHRS"].tolist()


@pytest.mark.parametrize(
    ("models", "options", "error", "message"),
    [
        (SHIPPED, {"lead_times": [8]}, io.InputError, "0 cases.*1.0 to 3.0 years.*lead_times"),
        (SHIPPED, {"window": 0}, ValueError, "window above 0"),
        (SHIPPED, {"covariates": ["bmi"]}, ValueError, "no column 'bmi'"),
        (risk.pretrained(), {}, TypeError, "functions by name"),
        (SHIPPED, {"lead_times": 1}, ValueError, "a list of lead times"),
        ({"CHRS": marker}, {}, ValueError, "named other than"),
        (
            {"few": lambda p, v: v.groupby("person")["vaf"].max()},
            {},
            ValueError,
            "'few'.*each of 6",
        ),
    ],
)
def test_what_cannot_be_judged_is_refused(models, options, error, message):
    with pytest.raises(error, match=message):
        risk.validate(small(), models, **{"lead_times": [1], **options})


@pytest.mark.usefixtures("data_dir")
def test_summed_vafs_on_ukctocs_match_a_separate_analysis_of_the_raw_files():
    def every_call(people, variants):
        sums = variants.merge(people).groupby("person")["vaf"].sum()
        return sums.reindex(people["person"], fill_value=0)

    cohort = risk.read_cohort(*datasets.ukctocs())
    for lead, window, pairs, area in [(1, 1, 27, 0.84), (5, 1, 36, 0.70), (10, 1.5, 17, 0.58)]:
        found = risk.validate(cohort, {"all": every_call}, lead_times=[lead], window=window).summary
        row = found.loc[(lead, "all"), ["cases", "controls", "auc"]]
        assert row.tolist() == pytest.approx([pairs, pairs, area], abs=0.005)
