import subprocess
import sys
from io import BytesIO

import pandas as pd
import pytest

from hemaclone import combined, fitness, io
from hemaclone.launcher.files import dashboards_dir
from hemaclone.launcher.landing import find_dashboards, landing_page
from pages import person as dashboard

VARIANTS, PEOPLE = combined.example_person()


@pytest.fixture
def typed():
    return dashboard.tabs()[0]


@pytest.fixture
def uploaded():
    return dashboard.tabs()[1]


def upload(table, name="mine.csv"):
    return io.Upload(name, io.table_bytes(table, "csv"))


def answered(tab, **values):
    tab.set(**values)
    assert tab.error is None
    return tab.result


def findings(result):
    return result.tables["Findings"].to_numpy().tolist()


def test_the_example_typed_shown_or_uploaded_as_templates_is_the_librarys(typed, uploaded):
    expected = combined.assess(VARIANTS, PEOPLE).findings.to_numpy().tolist()
    for result in answered(typed), answered(uploaded):
        assert findings(result) == expected
        assert "made-up" in result.source and list(result.figures) == ["Tree", "Clones", "Risk"]
    variants, people = map(upload, dashboard._templates())
    assert findings(answered(uploaded, variants=variants, people=people)) == expected


def test_the_page_is_made_before_numba_loads():
    code = "import sys, pages.person as d; d.tabs(); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_forecasts_sliders_reuse_the_fit_and_the_plots(typed, monkeypatch):
    expected = combined.assess(VARIANTS, PEOPLE, years=7, depth=5000)
    answered(typed)
    plot = typed._figures["Clones"]._plot
    monkeypatch.setattr(fitness, "fit", None)
    assert findings(answered(typed, years=7, depth=5000)) == expected.findings.to_numpy().tolist()
    assert typed._figures["Clones"]._plot is plot and plot.state.x_range.end == 79


def test_the_answer_names_trends_and_relations(typed):
    result = answered(typed)
    assert "SRSF2 P95H is growing." in result.answer
    crossing = zip([60, 63, 66, 69], [20, 14, 8, 3], [2, 6, 15, 30], strict=True)
    lines = [f"{age}: TET2 Q916* {one}%, SRSF2 P95H {other}%" for age, one, other in crossing]
    result = answered(typed, visits="\n".join(lines))
    assert "are in separate cells." in result.answer
    assert list(result.downloads["Which share cells, with probabilities"]["relation"]) == ["apart"]
    for vafs, trend in ([30, 10, 2], "shrinking"), ([40, 0.1, 40], "unexplained"):
        lines = [f"{70 + 3 * n}: TET2 Q916* {vaf}%" for n, vaf in enumerate(vafs)]
        result = answered(typed, visits="\n".join(lines))
        assert f"TET2 Q916* is {trend}" in result.answer
        row = result.tables["Variants, with 90% intervals"].iloc[0]
        assert list(row[["Trend", "Retest, years"]]) == [trend, "–"]
        assert result.downloads["Variants, with 90% intervals"]["years"].isna().all()


def test_an_uploaded_chromosomal_change_joins_the_tree(uploaded):
    change = {"person": "made-up", "age": [66, 69, 72], "variant": "7q CN-LOH"}
    calls = pd.concat([VARIANTS, pd.DataFrame(change).assign(cell_fraction=[0.02, 0.1, 0.4])])
    tree = answered(uploaded, variants=upload(calls)).tables["Likeliest tree, with 90% intervals"]
    assert tree["Clone"].str.contains("7q CN-LOH").any()


def test_an_old_symbol_works_typed_and_uploaded(typed, uploaded):
    assert "KMT2C Q916*" in answered(typed, visits="70: MLL3 Q916* 9%").answer
    calls = pd.DataFrame({"age": [70], "gene": "MLL3", "variant": "Q916*", "vaf": 0.09})
    assert "KMT2C Q916*" in answered(uploaded, variants=upload(calls)).answer


def test_a_new_person_is_told_what_is_missing_or_left_over(typed):
    result = answered(typed, visits="60: TET2 Q916* 1%\n70: TET2 Q916* 9%, JAK2 V617F 1%")
    assert "made-up" not in result.answer + result.source
    assert "still the example's" in result.cautions[0]
    assert "With JAK2, a myeloproliferative neoplasm (MPN) is likelier" in result.answer
    assert not answered(typed, **dashboard._BLANK).tables
    assert "needs the person's sex" in answered(typed, visits="70: TET2 4%").answer
    answer = answered(typed, visits="70: none", sex="female").answer
    assert "aged 70, female, has no driver mutation. The risk of AML is" in answer
    typed.set(details={"mcv": "n/a"})
    assert "MCV" in typed.error


def test_the_menu_offers_everyone_even_if_one_cannot_be_assessed(uploaded):
    variants = pd.concat([VARIANTS.assign(person="a"), VARIANTS[3:].assign(person="b")])
    people = pd.concat([PEOPLE.assign(person=name) for name in "bc"])
    assert "Now choose" in answered(uploaded, people=upload(people)).answer
    result = answered(uploaded, variants=upload(variants))
    assert result.answer.startswith("Cannot assess 'a'") and not result.tables
    assert result.menus["person"] == (["a", "b", "c"], "a")
    result = answered(uploaded, person="b")
    assert "Person b, aged 72, male, has DNMT3A R882H." in result.answer
    assert all(set(table["person"]) == {"b"} for table in result.downloads.values())
    # The stray 'a' might be a misspelling of 'c', until the people include an 'a'.
    assert answered(uploaded, person="c").answer.startswith("Cannot assess 'c'")
    everyone = upload(pd.concat([people, PEOPLE.assign(person="a")]))
    assert "taken to have none" in answered(uploaded, people=everyone, person="c").cautions[0]


def test_columns_are_named_for_each_file(uploaded, choose):
    variants = VARIANTS.rename(columns={"person": "Who", "vaf": "How much"})
    people = PEOPLE.rename(columns={"person": "Whom", "mcv": "Size"})
    uploaded.set(variants=upload(variants), people=upload(people))
    choose(uploaded, "variants", {"Column for VAF": "How much"})
    for file, header in (("variants", "Who"), ("people", "Whom")):
        if "Column for person" not in uploaded.controls[file].card.menus:
            choose(uploaded, file, {"Add a column for": "person"})
        choose(uploaded, file, {"Column for person": header})
    choose(uploaded, "people", {"Add a column for": "MCV", "Column for MCV": "Size"})
    result = answered(uploaded)
    assert "Person made-up" in result.answer and "MCV (fL) 94" in result.source


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
def test_one_workbook_can_hold_both_tables(uploaded, choose):
    content = BytesIO()
    with pd.ExcelWriter(content) as book:
        for name, table in (("A", VARIANTS), ("B", VARIANTS), ("C", PEOPLE), ("D", PEOPLE)):
            table.to_excel(book, sheet_name=name, index=False)
    file = io.Upload("book.xlsx", content.getvalue())
    uploaded.set(variants=file, people=file)
    choose(uploaded, "variants", {"Sheet": "B"})
    assert "Sheet" in uploaded.error
    choose(uploaded, "people", {"Sheet": "D"})
    assert "MCV (fL) 94" in answered(uploaded).source


def test_the_landing_page_begins_here_and_has_a_small_picture_of_each_dashboard():
    dashboards = find_dashboards(dashboards_dir())
    assert dashboards[0].name == "person"
    for each in dashboards:
        assert each.alt and (dashboards_dir() / f"pictures/{each.name}.png").stat().st_size < 30_000
    assert landing_page(dashboards, link="*").count('src="data:image/png') == len(dashboards)
