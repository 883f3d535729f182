import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hemaclone import datasets, io, risk, ui
from hemaclone.risk.paper import case_control_plots as plots
from hemaclone.ui.theme import frame_of, layers

PEOPLE = pd.DataFrame(
    [
        ("A", 60, 1, 8, 15, 1),
        ("A", 65, 1, 8, 15, 1),
        ("B", 60, 0, 12, None, 10),
        ("B", 70, 0, 12, 13, 10),
        ("C", 55, 0, 12, None, 10),
    ],
    columns=["person", "age", "aml", "years", "rdw", "weight"],
).assign(sex="F")
VARIANTS = pd.DataFrame(
    [
        ("A", 60, "SRSF2", "P95H", 0.02, 301),
        ("A", 65, "SRSF2", "P95H", 0.16, 301),
        ("A", 65, "SRSF2", "P95H", 0.16, 301),
        ("A", 60, "TET2", "Q916*", 0.01, 20),
        ("A", 65, "TET2", "R550*", 0.03, 300),
        ("B", 70, "TET2", "Q916*", 0.01, 20),
    ],
    columns=["person", "age", "gene", "variant", "vaf", "cosmic_count"],
)


@pytest.fixture(scope="module")
def cohort():
    return risk.read_cohort(PEOPLE, VARIANTS)


def test_people_and_clones_count_once(cohort):
    result = risk.compare_cases(cohort)
    assert result.people["drivers"].tolist() == [3, 1, 0]
    assert result.people["largest_vaf"].tolist() == [0.16, 0.01, 0]
    assert result.growth["growth"].tolist() == pytest.approx([np.log(8) / 5])
    row = result.summary.loc["Any driver"]
    assert row[["controls_lower", "controls_upper"]].tolist() == pytest.approx(
        stats.binomtest(1, 2).proportion_ci()
    )
    assert result.recurrence.loc["vaf", "cases_n"].to_dict() == {"20–300": 2, "over 300": 1}
    assert "not reproduced" in result._repr_html_()


def test_a_cohort_with_no_mutation(cohort):
    result = risk.compare_cases(cohort.above(0.9))
    assert result.summary.loc["Any driver", ["cases", "controls", "p"]].tolist() == [0, 0, 1]
    assert result.genes.empty
    with pytest.raises(io.InputError, match="cosmic_count"):
        plots.recurrence(result)


def test_the_papers_figures(data_dir):
    result = risk.compare_cases(risk.read_cohort(*datasets.abelson2018()))
    both = result.beside_paper().apply(pd.to_numeric, errors="coerce")
    # Four of the paper's 124 cases are not in the published files.
    shared = both.query("value in ['cases', 'controls', 'odds_ratio', 'lower', 'upper']")
    np.testing.assert_allclose(shared["here"], shared["paper"], rtol=0.05)
    assert result.genes.index[:2].tolist() == ["DNMT3A", "TET2"]


def test_curves_group_by_the_first_sample(cohort):
    sizes = {
        by: risk.aml_free(cohort, by).groupby("group")["at_risk"].first().to_dict()
        for by in ("gene", "drivers", "clone_size")
    }
    assert sizes == {
        "gene": {"No driver": 2, "SRSF2": 1, "TET2": 1},
        "drivers": {"No driver": 2, "2 drivers": 1},
        "clone_size": {"No driver": 2, "VAF 2–10%": 1},
    }
    for weighted, ends in ((False, [8, 2]), (True, [0, 2])):  # the one high RDW is a case's
        curves = risk.aml_free(cohort, "rdw", weighted=weighted)
        assert curves.groupby("group")["time"].max().tolist() == ends


def test_controls_with_an_rdw_stand_for_those_without():
    people = PEOPLE.assign(rdw=[13, 13, 13, 13, None])
    curve = risk.aml_free(risk.read_cohort(people, VARIANTS), "rdw")
    assert curve["survival"].iloc[-1] == pytest.approx(20 / 21)


def test_figures_draw_and_say_simulated(cohort):
    result = risk.compare_cases(cohort)
    draws = (plots.by_age, plots.genes, plots.recurrence, plots.vafs, plots.growth)
    figures = [draw(result, simulated=True) for draw in draws]
    figures.append(plots.curves(cohort, "drivers", weighted=False, simulated=True))
    assert all("simulated" in frame_of(each).title for each in figures)
    assert layers(figures[-1])[-1].array().tolist() == [[0, 1], [8, 1], [8, 0]]
    assert ui.png(*figures).data.startswith(b"\x89PNG")
