import html

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import combined, fitness, io, risk
from hemaclone.combined import plots

VARIANTS, ABOUT = combined.example_person()
MAN = {"age": 72, "sex": "male"}


@pytest.fixture(scope="module")
def page():
    return combined.assess(VARIANTS, ABOUT)


def answers(*arguments, **options):
    return combined.assess(*arguments, **options).findings.set_index("question")["answer"]


def test_the_numbers_are_those_of_the_separate_analyses(page):
    growth = fitness.fit(VARIANTS)
    pd.testing.assert_frame_equal(page.growth.clones, growth.clones)
    pd.testing.assert_frame_equal(page.forecast, growth.forecast(page.forecast, depth=1000))
    pd.testing.assert_frame_equal(page.follow_up, growth.follow_up(1000))
    pd.testing.assert_series_equal(page.risk, risk.pretrained().predict(ABOUT, VARIANTS).iloc[0])
    pd.testing.assert_series_equal(page.chrs, risk.chrs(ABOUT, VARIANTS).iloc[0])
    assert page.drivers["reason"].tolist() == risk.call_drivers(VARIANTS)["reason"][[0, 3]].tolist()


def test_one_clones_outlook_is_the_risk_at_its_forecast_but_less_sure():
    page = combined.assess(VARIANTS.query("gene == 'SRSF2'"), MAN)
    later = page.forecast.iloc[[-1]]
    fixed = risk.pretrained().predict(later[["person", "age"]].assign(sex="male"), later).iloc[0]
    joint = page.outlook.iloc[-1]
    assert joint["risk"] == pytest.approx(fixed["risk"], rel=1e-3)
    assert joint["upper"] / joint["lower"] > 1.2 * fixed["upper"] / fixed["lower"]


def test_the_joint_interval_is_that_of_every_pairing_of_draws(page):
    model = risk.pretrained()
    draws = page.growth.forecast_draws(page.forecast.query("age == 82"), depth=1000)
    count = draws.shape[1]
    scores = sum(
        model.log_ratios([gene] * count, vafs)
        for gene, vafs in zip(["SRSF2", "DNMT3A"], draws, strict=True)
    )
    every = model.risk(np.full(count, 82.0), np.full(count, "male"), scores, 10)[:, 1:]
    lower, upper = page.outlook.iloc[-1][["lower", "upper"]]
    assert [(every < lower).mean(), (every > upper).mean()] == pytest.approx([0.05] * 2, abs=0.02)


@settings(max_examples=6)
@given(st.lists(st.floats(0, 0.5), min_size=1, max_size=3).filter(any), st.integers(30, 95))
def test_any_readings_give_ordered_risks(vafs, age):
    visits = {"gene": "TP53", "age": age - np.arange(len(vafs)), "vaf": vafs}
    page = combined.assess(pd.DataFrame(visits), {"sex": "female"}, years=3)
    has_outlook = vafs[0] and "unexplained" not in page.growth.clones["trend"].tolist()
    assert (
        page.outlook.eval("0 < lower <= upper < 1").all() if has_outlook else page.outlook is None
    )
    assert not page.findings["answer"].str.contains(r"\bnan\b").any()


def test_a_variant_that_was_never_detected_is_no_driver_and_no_clone():
    calls = pd.DataFrame({"gene": "TP53", "variant": "R196*", "age": [69, 72], "vaf": "ND"})
    page = combined.assess(calls, MAN)
    assert page.growth is None
    assert page.risk["risk"] == combined.assess(None, MAN).risk["risk"]
    assert page.findings["answer"].iloc[0] == "Not detected at the last test: TP53 R196*."
    assert not page.findings["answer"].str.contains(r"\bnan\b").any()


def test_each_part_says_what_it_needs():
    once = VARIANTS.query("age == 72").drop(columns="age")
    bare = answers(once)
    assert bare["Which are drivers?"] == "Drivers: SRSF2 P95H and DNMT3A R882H."
    assert bare["Which are growing?"] == "Needs the age at each test."
    assert bare["What is the risk of AML?"] == "Needs the person's age and sex."
    aged = answers(once, {"age": 72})
    assert aged["Which are growing?"].startswith("Needs a second visit")
    assert aged["How might that change?"] == "Needs the person's sex."
    assert "A score needs RDW, MCV" in aged["What is the CHRS?"]
    assert "the last test was at 72" in answers(VARIANTS, MAN | {"age": 80}).iloc[5]


def test_blood_counts_may_stand_beside_the_last_visits_calls(page):
    counts = {"Hb (g/L)": 138, "Platelets": 190, "ANC": 3.1, "MCV": 94, "Comment": "well"}
    wide = VARIANTS.assign(Sex="M", RDW=np.where(VARIANTS["age"] == 72, 15.2, 13), **counts)
    assert combined.assess(wide).findings.equals(page.findings)
    assert combined.assess(wide, {"rdw": 12}).chrs["high_rdw"] == 1


def test_no_variants_is_a_result():
    page = combined.assess(None, MAN)
    assert page.risk["risk"] < page.risk["population"]
    assert plots.figures(page) == {} and "There are no variants" in page._repr_html_()


def test_only_drivers_and_possible_drivers_raise_the_risk():
    calls = pd.DataFrame(
        {"gene": ["TP53", "TTN", "ASXL1"], "variant": [None, "A12T", "P5="], "vaf": 0.1}
    )
    page = combined.assess(calls, MAN)
    assert page.drivers.set_index("gene")["counted"].to_dict() == {
        "TP53": True,
        "TTN": False,
        "ASXL1": False,
    }
    assert page.risk["risk"] == risk.pretrained().predict(pd.DataFrame([MAN]), calls[:1])["risk"][0]


def test_two_unnamed_changes_in_one_gene_stay_two():
    page = combined.assess(pd.DataFrame({"gene": "TET2", "vaf": [0.3, 0.03]}), MAN)
    assert page.growth.clones["vaf"].tolist() == [0.3, 0.03] and page.chrs["mutations"] == 2


def test_a_driver_above_half_is_forecast_and_counts():
    doubled = VARIANTS[:3].assign(gene="JAK2", variant="V617F", vaf=[0.4, 0.6, 0.8])
    page = combined.assess(pd.concat([VARIANTS[3:], doubled]), ABOUT)
    without = combined.assess(VARIANTS[3:], ABOUT)
    assert (page.outlook["risk"] > 2 * without.outlook["risk"]).all()
    assert "JAK2 V617F is growing" in page.findings["answer"][1]


def test_a_chromosomal_change_joins_the_tree_and_leaves_the_risk_alone(page):
    change = {"person": "made-up", "age": [66, 69, 72], "variant": "del(20q)"}
    table = pd.concat([VARIANTS, pd.DataFrame(change | {"cell_fraction": [0.01, 0.04, 0.12]})])
    both = combined.assess(table, ABOUT)
    assert "del(20q) is growing" in both.findings["answer"][1]
    assert both.risk["risk"] == page.risk["risk"] and len(both.growth.relations) == 3


def test_one_person_is_chosen_from_many(page):
    others = pd.concat([VARIANTS, VARIANTS.assign(person="007", vaf=0.01)])
    assert combined.assess(others, ABOUT).findings.equals(page.findings)
    assert combined.assess(others, MAN, person="007").drivers["vaf"].max() == 0.01


@pytest.mark.parametrize(
    ("message", "variants", "people", "person"),
    [
        ("Choose one with person=", pd.concat([VARIANTS, VARIANTS.assign(person="B")]), MAN, None),
        ("No one is named 'C'", VARIANTS, ABOUT, "C"),
        ("0 rows that could be 'made-up'", VARIANTS, ABOUT.assign(person="B"), None),
        ("both female and male", VARIANTS.assign(sex="F"), ABOUT, None),
        ("last visit was at 72", VARIANTS, MAN | {"age": 60}, None),
        ("two variants with no name", VARIANTS.assign(gene="TET2", variant=None), MAN, None),
    ],
)
def test_contradictions_are_refused(message, variants, people, person):
    with pytest.raises(io.InputError, match=message):
        combined.assess(variants, people, person=person)


def test_users_text_stays_text():
    name = "<script>alert(1)</script>"
    page = combined.assess(VARIANTS.assign(person=name, variant="<b>" + VARIANTS["variant"]), MAN)
    assert "<script" not in page._repr_html_() and name in html.unescape(page._repr_html_())
    assert "<b>P95H" not in page._repr_html_()


def test_a_shortened_assessment_is_one_made_for_that_many_years(page):
    short, made = page.shortened(4), combined.assess(VARIANTS, ABOUT, years=4)
    pd.testing.assert_frame_equal(short.forecast, made.forecast)
    pd.testing.assert_frame_equal(short.outlook, made.outlook)
