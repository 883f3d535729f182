import subprocess
import sys
import tempfile
import zipfile
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from hemaclone import ehr, io
from hemaclone.ehr.summary import Summary
from hemaclone.models import refit
from hemaclone.ui import theme
from pages import ehr as dashboard


@pytest.fixture
def tabs():
    made = dashboard.tabs()
    made[0].open()
    return made


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def zipped(files):
    content = BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return io.Upload("mine.zip", content.getvalue())


def template_with(**tables):
    return zipped({f"{name}.csv": text for name, text in (dashboard.TEMPLATE | tables).items()})


def test_the_page_opens_without_the_heavy_libraries():
    code = (
        "import sys; from pages import ehr as dashboard\n"
        "for tab in dashboard.tabs(): tab.open(); assert tab.result\n"
        "print({'xgboost', 'duckdb', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_yield_follows_the_sliders(tabs):
    tabs[0].set(
        specificity=0.9, incidence=20, sequencing_sensitivity=0.5, sequencing_specificity=0.8
    )
    point = dashboard.example().summary.operating_points.loc[0.9]
    found, alarms = 20 * point.found / point.cases, 99_980 * point.alarms / point.controls
    table = tabs[0].result.tables["Per 100,000 people a year"]
    expected = [found, 20 - found, alarms, found / 2, alarms / 5]
    assert table["This model"][:5].tolist() == pytest.approx(expected)
    assert table["Paper"][[0, 2]].tolist() == pytest.approx([20 * 0.257, 99_980 * 0.018])


def test_the_example_says_that_it_is_simulated(tabs):
    tabs[1].open()
    tabs[1].set(test="Platelets (10⁹/L)")
    assert tabs[1].result.answer.startswith("Platelets")
    for tab in tabs:
        assert "says nothing about patients" in tab.result.cautions[0]
        assert all("simulated" in theme.frame_of(f).title for f in tab.result.figures.values())


def test_an_upload_is_analysed_once_and_leaves_no_file(tabs, tmp_path, scratch, monkeypatch):
    folder = tmp_path / "records"
    ehr.simulate(500, cases=0.1, folder=folder)
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*.*") if p.is_file()}
    before = set(scratch.iterdir())
    tabs[0].set(file=zipped(files))
    assert tabs[0].error is None
    assert "mine.zip" in tabs[0].result.source
    assert "in 50 cases" in tabs[0].result.source
    assert set(scratch.iterdir()) <= before

    monkeypatch.setattr(ehr, "read", None)
    tabs[0].set(incidence=10)
    tabs[1].open()
    assert "year's 10 cases" in tabs[0].result.answer
    assert "mine.zip" in tabs[1].result.source
    tabs[0].set(file=None)
    assert tabs[0].result.source.startswith("A simulated health system")


def test_the_template_has_one_case(tabs):
    tabs[0].set(file=io.Upload("template.zip", dashboard.template()))
    assert "1 AML case and 1 control" in tabs[0].result.answer


def test_an_extract_without_cases_gets_the_reason_and_no_figure(tabs, scratch):
    tabs[0].set(file=template_with(admissions=dashboard.TEMPLATE["admissions"].replace("16", "10")))
    result = tabs[0].result
    assert "no cases of AML" in result.answer
    assert not result.figures
    assert result.tables["Attrition"].set_index("step").loc["no admission", "removed"] == 1
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    "read",
    [
        ehr.read,
        ehr.read_tables,
        ehr.read_omop,
        ehr.read_meds,
        dashboard.analyse,
    ],
)
def test_an_unreadable_extract_leaves_no_file_even_while_its_error_is_held(scratch, read):
    with pytest.raises(io.InputError, match=r"labs|MEDS") as held:
        read(template_with(labs="what,ever\n1,2\n"))
    assert held.value
    assert not list(scratch.iterdir())


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
def test_rows_that_were_set_aside_are_named_under_the_answer(tabs):
    tabs[0].set(file=template_with(labs=dashboard.TEMPLATE["labs"] + "nobody,2015-01-13,RDW,14,%"))
    assert "labs: set aside 1 row" in tabs[0].result.cautions[0]


def test_a_zip_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(dashboard, "UPLOAD_LIMIT", 100)
    tabs = dashboard.tabs()
    tabs[0].set(file=template_with())
    assert "an upload may be at most" in tabs[0].error


def test_the_shipped_example_agrees_with_a_refit(tmp_path):
    shipped, fresh = dashboard.example().summary, refit.fit_ehr_example()
    fresh.save(tmp_path / "example.json")
    for name, table in vars(Summary.load(tmp_path / "example.json")).items():
        if name != "simulated":
            pd.testing.assert_frame_equal(table, getattr(fresh, name), check_dtype=False)

    # Trees differ between platforms, so allow three standard errors of a difference.
    pd.testing.assert_frame_equal(shipped.attrition, fresh.attrition, check_dtype=False)
    for share, size in (("sensitivity", "cases"), ("specificity", "controls")):
        old, new = (each.operating_points.loc[[0.8, 0.95, 0.982]] for each in (shipped, fresh))
        error = np.sqrt(2 * old[share] * (1 - old[share]) / old[size])
        assert ((old[share] - new[share]).abs() < 3 * error).all()
    old, new = (
        each.trajectories.set_index(["test", "group", "start"]) for each in (shipped, fresh)
    )
    error = 0.93 * (old["upper_quartile"] - old["lower_quartile"]) * np.sqrt(2 / old["people"])
    assert ((old["median"] - new["median"]).abs() <= 3 * error).all()
    assert shipped.importances.sub(fresh.importances, fill_value=0).abs().max().item() < 0.03


def test_a_column_of_one_table_is_settled_with_a_menu(tabs, choose):
    tabs[0].set(file=template_with(labs=dashboard.TEMPLATE["labs"].replace("value", "RES")))
    assert "Choose from the menu “Column for value in labs”" in tabs[0].error
    choose(tabs[0], "file", {"Column for value in labs": "RES"})
    assert tabs[0].error is None and "Attrition" in tabs[0].result.tables


def test_an_exclusion_that_could_not_run_is_named(tabs, monkeypatch):
    monkeypatch.delitem(dashboard.TEMPLATE, "drugs")
    tabs[0].set(file=template_with())
    expected = ehr.select_cohort(ehr.read(template_with())).cautions
    assert expected and set(expected) <= set(tabs[0].result.cautions)
