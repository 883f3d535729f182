"""One person gets one answer by every route, and none that falsely reassures."""

import numpy as np
import pandas as pd
import pytest

from hemaclone import combined, io, risk
from hemaclone.combined import plots
from pages import person as person_page
from pages import risk as risk_page
from pages.risk.wording import percent

pytestmark = pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")

MODEL = risk.pretrained()
RISKS = ["risk", "lower", "upper"]
COUNTS = {"haemoglobin": 13.5, "platelets": 200, "neutrophils": 3, "rdw": 13, "mcv": 90}
WOMAN = pd.DataFrame([{"person": "A", "age": 74, "sex": "female", **COUNTS}])
DRIVERS = ["DNMT3A R882H", "DNMT3A R736C", "TET2 Q916*", "TP53 R175H", "JAK2 V617F", "PPM1D R552*"]
UNCERTAIN = ["TP53 E11Q", "ASXL1 A12T"]
OTHERS = ["TP53 P72R", "TET2 P652=", "TTN A12T"]


def random_calls(generator, person="A"):
    """Up to three visits, ending at 74. Each lists some variants, of which some were not tested."""
    names = generator.choice([*DRIVERS, *UNCERTAIN, *OTHERS], 4, replace=False)
    rows = []
    for age in [66, 70, 74][generator.integers(3) :]:
        listed = [name for name in names if generator.random() < 0.6]
        for name in listed:
            is_skipped = any(row[2:4] == (*name.split(),) for row in rows) and name != listed[0]
            vaf = generator.integers(1, 300) / 1000
            skips = is_skipped and generator.random() < 0.3
            rows.append((person, age, *name.split(), np.nan if skips else vaf))
        rows += [(person, age, None, None, np.nan)] * (not listed)
    return pd.DataFrame(rows, columns=["person", "age", "gene", "variant", "vaf"])


def typed(calls):
    return ", ".join(
        f"{gene} {variant} {'not tested' if np.isnan(vaf) else f'{100 * vaf:.1f}%'}"
        for gene, variant, vaf in calls.dropna(subset="gene")[["gene", "variant", "vaf"]].to_numpy()
    )


def upload(table):
    return io.Upload("mine.csv", table.to_csv(index=False).encode())


def shown(tab, **values):
    tab.set(**values)
    assert tab.error is None
    return tab.result


def assess(visits):
    return combined.assess(io.read_visits(visits), WOMAN)


@pytest.fixture(scope="module")
def cohort():
    generator, names = np.random.default_rng(0), [f"P{number}" for number in range(150)]
    calls = pd.concat([random_calls(generator, name) for name in names], ignore_index=True)
    return WOMAN.drop(columns="person").merge(pd.DataFrame({"person": names}), how="cross"), calls


@pytest.mark.parametrize("seed", range(5))
def test_every_route_gives_one_answer(seed):
    calls = random_calls(np.random.default_rng(seed))
    expected, score = MODEL.predict(WOMAN, calls).iloc[0], risk.chrs(WOMAN, calls).iloc[0]
    page = combined.assess(calls, WOMAN)
    assert page.risk.equals(expected) and page.chrs.equals(score)

    by_hand, from_files = person_page.tabs()
    visits = "\n".join(f"{age}: {typed(rows) or 'none'}" for age, rows in calls.groupby("age"))
    counts = {name: str(value) for name, value in COUNTS.items()}
    for result in (
        shown(by_hand, visits=visits, sex="female", details=counts, past_depth=1000),
        shown(from_files, variants=upload(calls), people=upload(WOMAN)),
    ):
        assert result.tables["Findings"].to_numpy().tolist() == page.findings.to_numpy().tolist()

    one, many = risk_page.tabs()[:2]
    (table,) = shown(many, people=upload(WOMAN), variants=upload(calls)).downloads.values()
    assert table.filter(regex="^(risk|lower|upper)_10y").iloc[0].tolist() == list(expected[RISKS])
    latest = typed(page.drivers[page.drivers["vaf"] > 0])
    answer = shown(one, age=74, sex="female", mutations=latest, counts=counts).answer
    assert f"has a {percent(expected['risk'])} risk" in answer
    assert risk.describe_chrs(score) in answer


def test_the_clones_are_those_of_a_plain_reading_of_the_rule(cohort):
    people, calls = cohort
    expected = {}
    for person, theirs in calls.groupby("person"):
        for (gene, variant), own in theirs.groupby(["gene", "variant"]):
            vafs = own.set_index("age")["vaf"].reindex(theirs["age"].unique(), fill_value=0)
            if f"{gene} {variant}" not in OTHERS and (vaf := vafs.dropna().iloc[-1]):
                expected[person, gene, variant] = vaf
    present = risk.read_carriers(people, calls).present
    assert present.set_index(["person", "gene", "variant"])["vaf"].to_dict() == expected


@pytest.mark.parametrize(
    "added", ["DNMT3A W860*", "DNMT3A A12T", "GNB1 K57E", "TP53", "SRSF2 P95H"]
)
def test_one_more_driver_never_lowers_a_risk(cohort, added):
    people, calls = cohort
    gene, _, variant = added.partition(" ")
    vafs = np.random.default_rng(1).uniform(0.001, 0.6, len(people))
    more = people[["person", "age"]].assign(gene=gene, variant=variant or None, vaf=vafs)
    more = pd.concat([calls, more])
    before, after = (MODEL.predict(people, table)[RISKS] for table in (calls, more))
    assert (after >= before).all(axis=None)
    assert (after["risk"] > MODEL.predict(people)["risk"]).all()
    before, after = (risk.chrs(people, table)["score"].fillna(0) for table in (calls, more))
    assert (after >= before).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_has_no_effect(cohort, seed):
    people, calls = cohort
    replicates = calls.assign(vaf=calls["vaf"] / 3)
    unnamed = calls.query("age == 74").dropna().assign(variant=None, gene="CBL")
    calls = pd.concat([calls, replicates, replicates, unnamed], ignore_index=True)
    shuffled = calls.sample(frac=1, random_state=seed)
    for function in (MODEL.predict, MODEL.contributions, risk.chrs):
        assert function(people, calls).equals(function(people, shuffled))
    one, other = (
        combined.assess(table.dropna(subset="variant"), people, person=f"P{seed}")
        for table in (calls, shuffled)
    )
    assert one.findings.equals(other.findings)


def test_the_interval_is_that_of_every_resamples_risk():
    scores = MODEL.log_ratios(["TP53", "TET2"], [0.1, 0.03]).sum(axis=0, keepdims=True)
    draws = MODEL.risk(np.array([74.0]), np.array(["female"]), scores, 10)[0]
    found = MODEL.predict(WOMAN, io.read_mutations("TP53 10%, TET2 3%"))[RISKS].iloc[0]
    assert list(found) == pytest.approx([draws[0], *np.quantile(draws[1:], [0.05, 0.95])], 1e-12)


@pytest.mark.parametrize("change", ["NPM1 W288fs", "NPM1", "FLT3-ITD", "FLT3 Y597_E598insDYVDFREY"])
def test_a_sign_of_leukaemia_gets_a_statement_and_no_number(change):
    visits = f"72: {change} 1%, DNMT3A R882H 30%\n74: {change} 21%, DNMT3A R882H 31%"
    calls, page = io.read_visits(visits), assess(visits)
    row = MODEL.predict(WOMAN, calls).iloc[0]
    assert row[RISKS].isna().all() and "sign of leukaemia" in row["flags"]
    assert MODEL.contributions(WOMAN, calls)["hazard_ratio"].isna().all()
    assert page.chrs[["score", "group", "best", "worst_risk"]].isna().all()
    assert str(page).startswith(row["flags"]) and not plots.figures(page)
    assert not page.findings["answer"].str.contains("%").any()

    with pytest.raises(ValueError, match="sign of leukaemia"):
        risk.plots.by_age(MODEL, calls, sex="female")

    one, many = risk_page.tabs()[:2]
    for result in (
        shown(person_page.tabs()[0], visits=visits, sex=None),
        shown(one, mutations=f"{change} 21%"),
    ):
        assert result.answer.startswith(row["flags"]) and "%" not in result.answer
        assert not result.figures
    result = shown(many, people=upload(WOMAN), variants=upload(calls.assign(person="A")))
    assert "leukaemia in 'A'" in result.answer and "%" not in result.answer


@pytest.mark.parametrize("later", ["none", "TP53 R175H 0%", "TET2 P652= 3%"])
def test_a_clone_that_has_gone_is_in_no_risk_and_no_forecast(later):
    page = assess(f"66: TP53 R175H 20%\n70: {later}\n74: {later}")
    assert page.risk["risk"] == MODEL.predict(WOMAN)["risk"][0]
    assert "last seen at 66" in page.notes and page.outlook is None
    assert page.forecast is None or "TP53" not in set(page.forecast["gene"])


def test_a_variant_was_below_the_limit_before_its_first_call():
    calls = "70: TP53 R175H 5%\n74: TP53 R175H 20%"
    with_test, stated = (assess(f"66: {first}\n{calls}") for first in ("none", "TP53 R175H <2%"))
    assert with_test.growth.clones["visits"].item() == 3
    clone = stated.growth.clones.iloc[0]
    assert clone["lower"] < with_test.growth.clones["fitness"].item() < clone["upper"]


@pytest.mark.parametrize(
    "calls",
    [
        io.read_visits("70: TP53 R175H 20%\n74: TET2 Q916* 3%, TP53 not tested"),
        io.read_visits("70: TP53 R175H 20%\n74: TET2 Q916* 3%, TP53 R175H not done"),
        io.Upload(
            "w.csv", b"Gene,Protein,VAF 70,VAF 74\nTP53,R175H,20%,not tested\nTET2,Q916*,,3%"
        ),
    ],
)
def test_a_variant_that_was_not_tested_keeps_its_last_reading(calls):
    row = MODEL.predict(WOMAN, calls).iloc[0]
    assert row["risk"] == MODEL.predict(WOMAN, io.read_mutations("TP53 20%, TET2 3%"))["risk"][0]
    assert "TP53 R175H was not tested after 70" in row["notes"]


def test_replicates_are_pooled_by_their_reads():
    calls = pd.DataFrame({"age": 74, "gene": "TP53", "variant": "R175H", "vaf": [0.1, 0.2]})
    for table, vaf in ((calls, 0.15), (calls.assign(depth=[300, 100]), 0.125)):
        assert risk.read_carriers(WOMAN, table).present["vaf"].item() == pytest.approx(vaf)


@pytest.mark.parametrize("route", [MODEL.predict, risk.chrs, lambda a, b: combined.assess(b, a)])
@pytest.mark.parametrize("age", [60, 70, 70.1, 72, 72.9])
def test_every_route_refuses_a_test_after_the_stated_age(route, age):
    calls = io.read_visits("70.1: DNMT3A R882H 3%\n73: NPM1 W288fs 20%")
    with pytest.raises(io.InputError, match=f"given as {age}, but the last visit was at 73"):
        route(WOMAN.assign(age=age), calls)


@pytest.mark.parametrize("age", [70, 70.8, 80])
def test_a_whole_age_covers_that_year_of_life(age):
    calls = io.read_visits("70.1: TET2 1%\n70.8: TET2 2%")
    assert risk.read_carriers(WOMAN.assign(age=age), calls).present["vaf"].item() == 0.02


@pytest.mark.parametrize(
    ("gene", "variant", "filters", "said"),
    [
        ("NPM1", "W288fs", "clustered_events", "Confirm NPM1 W288fs (the caller filtered it"),
        ("FLT3", "ITD", "germline;clustered_events", "Confirm FLT3 ITD (the caller filtered it"),
        ("NPM1", "W288fs", "Tier 1", "A sign of leukaemia"),
        ("FLT3ITD", None, "PASS", "FLT3-ITD is a late event"),
        ("PML-RARA", "bcr1", "PASS", "Such fusions define"),
        ("BCR::ABL1", None, "PASS", "Such fusions define"),
    ],
)
def test_neither_a_filter_nor_a_spelling_hides_a_sign_of_leukaemia(gene, variant, filters, said):
    calls = pd.DataFrame([{"gene": gene, "variant": variant, "vaf": 0.3, "filter": filters}])
    row = MODEL.predict(WOMAN, calls).iloc[0]
    assert row[RISKS].isna().all() and said in row["flags"]
    assert combined.assess(calls, WOMAN).alert == row["flags"]
    assert risk.chrs(WOMAN, calls)["reason"][0] == row["flags"]


@pytest.mark.parametrize(
    ("name", "limit"), [("haemoglobin", 8), ("platelets", 50), ("neutrophils", 1)]
)
def test_severe_cytopenia_is_said_first_by_every_route(name, limit):
    said, calls = "evere cytopenia needs prompt investigation", io.read_mutations("DNMT3A 3%")
    assert said not in MODEL.predict(WOMAN.assign(**{name: limit}), calls)["flags"][0]
    woman, counts = WOMAN.assign(**{name: 0.9 * limit}), {name: str(0.9 * limit)}
    assert said in MODEL.predict(woman, calls)["flags"][0]
    assert said in MODEL.predict(woman, io.read_mutations("NPM1 3%"))["flags"][0]
    page = combined.assess(calls, woman)
    assert page.findings["answer"].iloc[-1].startswith("Now")
    assert "does not cover severe cytopenia" in risk.describe_chrs(page.chrs)
    one, many = risk_page.tabs()[:2]
    for answer in (
        str(page),
        shown(person_page.tabs()[0], visits="74: none", details=counts).answer,
        shown(one, mutations="DNMT3A 3%", counts=counts).answer,
        shown(many, people=upload(woman), variants=upload(calls.assign(person="A"))).answer,
    ):
        assert answer.startswith(f"S{said}")


@pytest.mark.parametrize(
    ("later", "vaf"),
    [
        ("72.11: JAK2 V617F negative", 0.2),
        ("72.11: DNMT3A R882H 3%", 0.2),
        ("74: JAK2 V617F negative", 0.2),
        ("74: TP53 R248Q negative", 0.2),
        ("74: TP53 negative", 0),
        ("74: none", 0),
        ("74: DNMT3A R882H 3%, JAK2 V617F negative", 0),
    ],
)
def test_only_a_test_that_could_have_found_a_clone_clears_it(later, vaf):
    clones = assess(f"72.1: TP53 R175H 20%\n{later}").drivers.set_index("variant")
    assert clones["vaf"]["R175H"] == vaf


@pytest.mark.parametrize(
    ("visits", "is_said"),
    [
        ("70: RUNX1 G165V 43%\n72: RUNX1 G165V 48%", True),
        ("72: DDX41 D140fs 49%, DDX41 R525H 6%", True),
        ("72: TP53 R175H 50%", True),
        ("66: TP53 R175H 5%\n72: TP53 R175H 50%", False),
        ("72: TP53 P72R 48%, TET2 Q916* 48%, RUNX1 R174Q 20%", False),
    ],
)
def test_a_variant_that_may_be_an_inherited_predisposition_is_named(visits, is_said):
    for page in (assess(visits), combined.assess(io.read_visits(visits))):
        assert str(page).count("may be inherited") == is_said


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("CALR L367fs", "(MPN) is likelier"),
        ("SF3B1 K700E", "(MDS) is likelier"),
        ("TP53 E11Q", "uncertain significance"),
        ("TP53 P72R", "TP53 P72R does not count: "),
    ],
)
def test_both_pages_say_how_a_call_was_taken(change, said):
    assert said in shown(person_page.tabs()[0], visits=f"74: {change} 30%").answer
    assert said in shown(risk_page.tabs()[0], mutations=f"{change} 30%").answer
