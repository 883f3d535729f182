import subprocess
import sys

import pandas as pd
import pytest

from hemaclone import datasets, fitness, io
from hemaclone.ui import theme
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
    [table], result = person.result.downloads.values(), fitness.fit(ONE)
    assert list(table["fitness"]) == list(result.clones["fitness"])
    assert list(table["to_vaf_years"]) == list(result.time_to(0.1)["years"])
    assert list(table["follow_up_years"]) == list(result.follow_up(200)["years"])
    assert f"has a fitness of {table['fitness'][0]:.2f}" in person.result.answer
    assert person.result.answer.startswith(f"{result.clones['growing'].sum()} of 2 variants")


@pytest.mark.parametrize(
    ("calls", "answer"),
    [
        (ONE[ONE["age"] == 70], "One visit cannot show growth"),
        (ONE.assign(vaf=[0.05, 0.03, 0.01] * 2), "No variant is clearly growing"),
        (ONE.assign(vaf=[0.1, 0.2, 0.35] * 2), "already at a VAF of 20%"),
        (ONE.head(3).drop(columns=["person", "variant", "depth"]), "1 of 1 variant is growing"),
    ],
)
def test_the_sentence_follows_the_data(tabs, calls, answer):
    for tab in tabs:
        tab.set(file=upload(calls))
        assert tab.error is None
    assert answer in tabs[0].result.answer


def test_shared_clones_and_losses_are_shown_for_the_chosen_person(tabs):
    person, _ = tabs
    twins = ONE.assign(vaf=[0.1, 0.2, 0.35] * 2)
    person.set(file=upload(pd.concat([twins, ONE.head(3).assign(person="B", vaf=0.9)])))
    assert len(person.result.tables["Probably in the same cells"]) == 1
    assert "Set aside" not in person.result.tables
    person.set(person="B")
    assert list(person.result.tables) == ["Set aside"]
    assert "above 0.5" in person.result.cautions[0]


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
