import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

from hemaclone import datasets, io, risk
from pages import risk as dashboard
from pages.risk import people
from pages.risk.wording import percent


def upload(name, table):
    return io.Upload(name, table.to_csv(index=False).encode())


def test_one_person():
    tab = dashboard.tabs()[0]
    tab.set(age=75, sex="female", mutations="TP53 12%, TET2 P652= 30%")
    woman = pd.DataFrame({"age": [75], "sex": "female"})
    for years in (5, 10):
        row = risk.pretrained().predict(woman, io.read_mutations("TP53 12%"), years=years).iloc[0]
        assert f"{percent(row['lower'])} to {percent(row['upper'])}" in tab.result.answer
    assert "A score needs RDW" in tab.result.answer
    assert "TET2 P652= does not count: a synonymous change" in tab.result.answer
    counts = {"haemoglobin": "13,5", "platelets": "90", "rdw": "16", "mcv": "90"}
    tab.set(counts=counts)
    assert "CHRS is 12, intermediate risk: 7.83% for any myeloid" in tab.result.answer
    for bad in ("high", "400"):
        tab.set(counts=counts | {"rdw": bad})
        assert "rdw" in tab.error.lower()
    tab.set(counts={}, mutations="TP35 5%")
    assert "TP53?" in tab.error
    tab.set(mutations="PPM1D 5%")
    assert "not in the training data" in tab.result.cautions[0]
    tab.set(mutations="")
    assert "no driver mutation" in tab.result.answer


def test_an_old_symbol_works_typed_and_uploaded():
    def answers(gene):
        typed, uploaded = dashboard.tabs()[:2]
        typed.set(mutations=f"{gene} 12%")
        calls = upload("v.csv", people.VARIANTS.replace({"gene": {"TET2": gene}}))
        uploaded.set(people=upload("p.csv", people.PEOPLE), variants=calls)
        assert typed.error is uploaded.error is None
        return typed.result.answer, [each.to_csv() for each in uploaded.result.downloads.values()]

    assert answers("MLL3") == answers("KMT2C") != answers("TP53")


def test_a_table_is_scored_once_both_files_are_there(choose):
    tab = dashboard.tabs()[1]
    tab.open()
    assert "made-up" in tab.result.source
    theirs = people.PEOPLE[::-1].assign(age=66)
    tab.set(people=upload("p.csv", theirs))
    assert tab.result.answer == "Now choose the table of variants."
    odd = people.VARIANTS.rename(columns={"vaf": "How big"})
    tab.set(variants=upload("v.csv", odd))
    assert "Choose from the menu “Column for VAF”" in tab.error
    assert not tab.controls["people"].card.menus
    choose(tab, "variants", {"Column for VAF": "How big"})
    (full,), (shown,) = tab.result.downloads.values(), tab.result.tables.values()
    five = risk.pretrained().predict(theirs, people.VARIANTS, years=5)["risk"]
    assert list(full["risk_5y"]) == pytest.approx(list(five))
    assert list(shown.iloc[0][["Person", "5 years"]]) == ["example-1", percent(five.iloc[2])]


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
def test_a_silent_change_in_a_table_adds_no_risk():
    tab, silent = dashboard.tabs()[1], people.VARIANTS.assign(variant="P72=")
    tab.set(people=upload("p.csv", people.PEOPLE), variants=upload("v.csv", silent))
    (full,) = tab.result.downloads.values()
    none = risk.pretrained().predict(people.PEOPLE)["risk"]
    assert list(full["risk_10y"]) == pytest.approx(list(none))
    assert tab.result.cautions == ["Left out 3 variants as no driver; see the notes."]


def test_the_threshold_refits_once_and_loses_cases(monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)
    tab = dashboard.tabs()[2]
    tab.open()
    assert all("simulated" in name for name in tab.result.tables)
    persons, variants = risk.simulate(40, 120, rng=1)
    tab.set(people=upload("p.csv", persons), variants=upload("v.csv", variants), vaf=0.05)
    table = tab.result.downloads["By threshold"].set_index("vaf")
    found = persons["person"].isin(variants.query("vaf >= 0.05")["person"])
    assert table.loc[0.05, "cases"] == pytest.approx(found[persons["aml"] == 1].mean())
    with threadpool_limits(1):
        held = risk.cross_validate(
            risk.read_cohort(persons, variants).above(0.05), repeats=1, threads=1
        )
    assert table.loc[0.05, "concordance"] == pytest.approx(held.concordance)
    monkeypatch.setattr(risk, "cross_validate", None)
    tab.set(vaf=0)
    assert tab.error is None


def test_each_file_of_a_cohort_has_its_own_menus(choose):
    tab, (persons, variants) = dashboard.tabs()[2], risk.simulate(40, 120, rng=1)
    odd = persons.rename(columns={"person": "Who"}).assign(age=12 * persons["age"])
    calls = variants.rename(columns={"person": "Whose"})
    tab.set(people=upload("p.csv", odd), variants=upload("v.csv", calls))
    choose(tab, "variants", {"Column for person": "Whose"})
    choose(tab, "people", {"Column for person": "Who", "Unit of age": "months"})
    assert tab.error is None and str(risk.read_cohort(persons, variants)) in tab.result.source


def test_screening():
    tab = dashboard.tabs()[3]
    tab.set(age=70, threshold=5, years=5, sex="male")
    row = risk.pretrained().screening(years=5, sex="male").query("age == 70 and threshold == 5")
    assert f"{percent(row['ppv'].item())} of those would get AML within 5" in tab.result.answer
