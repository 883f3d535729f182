import subprocess
import sys

import pandas as pd
import pytest

from hemaclone import datasets, fitness, io
from hemaclone.ui import theme
from pages import family
from pages import fitness as dashboard

pytestmark = pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")

ONE = dashboard.TEMPLATE
COHORT = fitness.simulate(12, synonymous=0.4, visits=5, rng=3)


def upload(frame):
    return io.Upload("mine.csv", frame.to_csv(index=False).encode())


@pytest.fixture
def tabs(monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)
    return dashboard.tabs()


@pytest.fixture
def fits(monkeypatch):
    """The depth of each fit that is made."""
    made, fit = [], fitness.fit
    monkeypatch.setattr(fitness, "fit", lambda *a, **k: made.append(k["depth"]) or fit(*a, **k))
    return made


def test_the_page_is_built_without_numba():
    script = """if True:
        import asyncio, sys
        from pages import fitness as dashboard
        async def main():
            dashboard.page()
            await asyncio.sleep(0.3)
        asyncio.run(main())
        sys.exit("numba" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_the_stand_in_is_labelled_and_its_people_can_be_chosen(tabs):
    person, _ = tabs
    person.open()
    person.set(person="simulated-7")
    result = person.result
    title = theme.frame_of(result.figures["Trajectories"]).title
    assert title == "Person simulated-7"
    assert all("simulated" in text for text in [result.source, *result.tables])


def test_a_persons_numbers_are_the_librarys(tabs):
    person, _ = tabs
    person.set(file=upload(ONE), vaf=0.1, next_depth=200)
    (table, tree, pairs), result = person.result.downloads.values(), fitness.fit(ONE)
    assert list(person.result.figures) == ["Tree", "Trajectories"]
    pd.testing.assert_frame_equal(tree, result.trees)
    pd.testing.assert_frame_equal(pairs, result.relations)
    assert list(table["fitness"]) == list(result.clones["fitness"])
    assert list(table["to_vaf_years"]) == list(result.time_to(0.1)["years"])
    assert list(table["follow_up_years"]) == list(result.follow_up(200)["years"])
    assert f"has a fitness of {table['fitness'][0]:.2f}" in person.result.answer
    assert person.result.answer.startswith("SRSF2 P95H is growing.")


@pytest.mark.parametrize(
    ("calls", "answer"),
    [
        (ONE[ONE["age"] == 70], "One visit cannot show growth"),
        (ONE.assign(vaf=[0.05, 0.03, 0.01] * 2), "are shrinking."),
        (ONE.assign(vaf=0.02), "No variant is clearly growing"),
        (ONE.assign(vaf=[0.1, 0.2, 0.35] * 2), "already at a VAF of 20%"),
        (ONE.head(3).drop(columns=["person", "variant", "depth"]), "SRSF2 is growing"),
    ],
)
def test_the_sentence_follows_the_data(tabs, calls, answer):
    for tab in tabs:
        tab.set(file=upload(calls))
        assert tab.error is None
    assert answer in tabs[0].result.answer


def test_relations_and_losses_are_shown_for_the_chosen_person(tabs):
    person, _ = tabs
    nested = ONE.assign(vaf=[0.05, 0.15, 0.3, 0.4, 0.42, 0.45])
    person.set(file=upload(pd.concat([nested, ONE.head(3).assign(person="B", age=None)])))
    assert "SRSF2 P95H arose in a cell with DNMT3A R882H." in person.result.answer
    _, tree, pairs = person.result.tables.values()
    assert list(tree["Arose in"]) == ["normal cells", "clone 1"]
    assert list(pairs["Relation"]) == ["first inside second"]
    person.set(person="B")
    assert "Set aside" in person.result.tables and not person.result.figures
    assert "no age" in person.result.cautions[0]


@pytest.mark.parametrize(
    ("vafs", "trend"), [([0.3, 0.1, 0.02], "shrinking"), ([0.4, 0.001, 0.4], "unexplained")]
)
def test_no_retest_is_timed_for_a_clone_that_is_not_rising(tabs, vafs, trend):
    for tab in tabs:
        tab.set(file=upload(ONE.assign(vaf=[*vafs, 0.01, 0.01, 0.01], depth=5000)))
        assert tab.error is None
    result = tabs[0].result
    assert f"SRSF2 P95H is {trend}" in result.answer and "repeat test" not in result.answer
    table = result.tables["Variants, with 90% intervals"].set_index("Variant")
    assert list(table.loc["SRSF2 P95H", ["Trend", "Years to retest"]]) == [trend, "–"]
    assert "nan" not in result.answer + "".join(
        each.to_string() for each in result.tables.values()
    ).replace("NaN", "nan")


def test_a_chromosomal_change_is_a_clone_and_an_empty_test_is_no_person(tabs):
    change = {"person": "example-1", "age": [70, 73, 76], "variant": "7q CN-LOH"}
    change = pd.DataFrame(change).assign(cell_fraction=[0.02, 0.1, 0.4])
    calls = pd.concat([ONE.tail(3), change, pd.DataFrame({"person": ["B"], "age": 70})])
    for tab in tabs:
        tab.set(file=upload(calls))
    person, cohort = (tab.result for tab in tabs)
    assert person.answer.startswith("7q CN-LOH is growing")
    assert person.tables["Variants, with 90% intervals"]["Last VAF"][0] == "40% of cells"
    assert person.menus["person"][0] == ["example-1"]
    assert "share of cells as its VAF" in cohort.cautions[-1]
    assert list(cohort.tables["What each filter keeps"]["Kept"]) == [2, 1]


@pytest.mark.parametrize(
    ("relations", "said"),
    [
        (["undecided"], "How A 0 and B 0 are related is undecided."),
        (["apart", "around"], "B 1 arose in a cell with A 1. A 0 and B 0 are in separate cells."),
        (
            ["undecided", "same", "undecided"],
            "A 1 and B 1 are in the same cells. "
            "Of the relations between 3 pairs of variants, 2 are undecided.",
        ),
    ],
)
def test_decided_pairs_come_first_and_the_undecided_are_counted(relations, said):
    numbers = [str(number) for number in range(len(relations))]
    pairs = {"gene": "A", "variant": numbers, "other_gene": "B", "other_variant": numbers}
    assert " ".join(family.kinship(pd.DataFrame(pairs).assign(relation=relations))) == said


def test_the_filters_match_the_library_and_nothing_refits(tabs, fits):
    person, cohort = tabs
    cohort.set(file=upload(COHORT))
    cohort.set(vaf=0.05, cutoff=1, fdr=0.2, depth=200)
    person.set(file=upload(COHORT))
    assert len(fits) == 1
    assert list(cohort.result.tables["What each filter keeps"]["Kept"]) == [
        fitness.threshold_filter(COHORT, vaf=0.05)["kept"].sum(),
        fitness.dif_filter(COHORT, cutoff=1)["kept"].sum(),
        fitness.fit(COHORT, depth=1000, fdr=0.2).clones["growing"].sum(),
    ]


def test_depth_refits_a_table_without_depths_and_visitors_share_no_fit(tabs, fits):
    file = upload(ONE.drop(columns="depth"))
    tabs[0].set(file=file)
    tabs[0].set(depth=200)
    assert "given 200 reads" in tabs[0].result.source
    dashboard.tabs()[0].set(file=file)
    assert fits == [1000, 200, 1000]


def test_without_synonymous_variants_dif_is_explained(tabs):
    _, cohort = tabs
    cohort.set(file=upload(ONE))
    assert list(cohort.result.tables["What each filter keeps"].index) == ["Threshold", "Bayesian"]
    assert "needs several synonymous variants" in cohort.result.cautions[0]
