import pandas as pd
import pytest

from hemaclone import datasets, io, mpn
from hemaclone.ui import theme
from pages import mpn as dashboard

pytestmark = pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")


@pytest.fixture
def explore():
    return dashboard.tabs()[0]


@pytest.fixture
def fit():
    return dashboard.tabs()[1]


@pytest.mark.parametrize(
    ("gene", "answer"), [("JAK2", "age 32: it finds 79%"), ("CALR", "age 32: it finds 4")]
)
def test_presets_give_the_published_settings(explore, gene, answer):
    explore.set(**dashboard.PRESETS[gene])
    assert explore.values == dashboard.PRESETS[gene]
    assert answer in explore.result.answer
    assert f"for {gene}" in explore.result.source


def test_every_slider_matters_and_works_at_both_ends(explore):
    for name, slider in explore.controls.items():
        curves = []
        for end in (slider.widget.start, slider.widget.end):
            explore.set(**dashboard.PRESETS["CALR"] | {"delta": 0.004})
            slider.widget.value = end
            assert explore.error is None
            curves.extend(explore.result.tables.values())
        assert not curves[0].equals(curves[1]), name


def test_an_impossible_pair_is_explained(explore):
    explore.set(delta=0.02)
    good = explore.result
    explore.set(delta=0.06)
    assert "Δ = 0.06 and q = 0.94 are impossible together" in explore.error
    assert explore.result is good


def test_without_the_cohort_the_example_is_labelled_simulated(fit, monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)
    fit.open()
    titles = [theme.frame_of(figure).title for figure in fit.result.figures.values()]
    assert all("simulated" in text for text in [fit.result.source, *titles, *fit.result.tables])


def test_columns_units_and_limit_reach_the_fit(fit, choose):
    fit.set(file=io.Upload("odd.csv", b"when,size\n408,20\n756,30\n444,8\n600,\n480,70\n"))
    assert "odd.csv" in fit.error
    assert fit.result is None  # a bad file is never replaced by the example

    options = {"detection_vaf": 0.02, "k_m": 3}
    choose(fit, "file", {"Column for age": "when", "Unit of age": "months"})
    choose(fit, "file", {"Column for VAF": "size", "Unit of VAF": "percent"})
    fit.set(**options)
    patients = pd.DataFrame({"age": [34, 63, 37, 40], "vaf": [0.2, 0.3, 0.08, 0.7]})
    expected = mpn.fit(patients, **options)
    estimates = fit.result.tables["Estimates with 90% intervals"]
    assert estimates.to_numpy() == pytest.approx(expected.summary.to_numpy())
    assert "row 5" in fit.result.reading.losses()[0]
    assert "1 patient had a VAF clearly above 0.5" in fit.result.source
