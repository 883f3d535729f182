from types import SimpleNamespace

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import recall_score

from hemaclone import ui
from hemaclone.ehr import plots, screening_yield
from hemaclone.ehr.summary import operating_points
from hemaclone.ui import _bokeh, theme

TRAJECTORIES = pd.DataFrame(
    [
        ("RDW (%)", "case", 0.0, 0.5, 2, 3, 4),
        ("RDW (%)", "case", 1.5, 2.0, 0, 1, 2),
        ("RDW (%)", "control", 0.0, 0.5, -1, 0, 1),
        ("MCV (fL)", "control", 0.0, 0.5, -1, 0, 1),
    ],
    columns=["test", "group", "start", "stop", "lower_quartile", "median", "upper_quartile"],
)
PERFORMANCE = pd.DataFrame(
    [
        ("all", "all", 10, 8, 12),
        ("female", "60-69", 20, 15, 30),
        ("male", "under 40", np.nan, np.nan, np.nan),
        ("male", "60-69", 5, 2, 9),
    ],
    columns=["sex", "age", "relative_risk", "relative_risk_lower", "relative_risk_upper"],
)
CASES = pd.DataFrame({"RDW (%)": [15, 17, 19, 13, np.nan], "found": [True] * 3 + [False] * 2})
PARTS = pd.Series({"Baseline": -4, "a": 0.1, "b": -2, "c": 1, "d": 0.2})


@pytest.fixture(scope="module")
def evaluation():
    rng = np.random.default_rng(0)
    case = np.arange(3000) < 200
    percentile = stats.norm.cdf(rng.normal(1.5 * case))
    return SimpleNamespace(people=pd.DataFrame({"case": case, "percentile": percentile}))


def layer(plot, label):
    (found,) = (each for each in theme.layers(plot) if each.label == label)
    return found.array()


def test_time_runs_towards_diagnosis_and_the_last_six_months_are_shaded():
    plot = plots.trajectory(TRAJECTORIES, "RDW (%)")
    x, median = layer(plot, "Cases").T
    assert median.tolist() == [1, 3]
    assert -2 < x[0] < -1.5 < -0.5 < x[1] < 0
    assert theme.layers(plot)[0].array()[0, [0, 2]].tolist() == [-0.5, 0]


def test_ages_are_in_order_and_a_group_without_cases_has_no_mark():
    plot = plots.performance(PERFORMANCE)
    assert theme.frame_of(plot).xticks == [(0, "under 40"), (1, "60-69")]
    assert layer(plot, "Male").round().tolist() == [[1, 5]]


def test_the_marked_threshold_agrees_with_scikit_learn_and_jeffreys(evaluation):
    case, flagged = evaluation.people["case"], evaluation.people["percentile"] >= 0.95
    sensitivity, specificity = (recall_score(case, flagged, pos_label=n) for n in (True, False))
    *_, interval, dot, _ = theme.layers(plots.roc(evaluation, specificity=0.95))
    np.testing.assert_allclose(dot.array(), [[1 - specificity, sensitivity]])
    jeffreys = stats.beta(200 * sensitivity + 0.5, 200 * (1 - sensitivity) + 0.5)
    np.testing.assert_allclose(interval.array()[:2, 1], jeffreys.interval(0.95))
    assert operating_points(evaluation)["found"].is_monotonic_decreasing


def test_contributions_add_up_to_the_score_less_the_baseline():
    plot = plots.contributions(PARTS, 2)
    assert [name for _, name in theme.frame_of(plot).yticks] == ["b", "c", "All others"]
    ends = sum(bars.array()[:, [0, 2]].sum() for bars in theme.layers(plot)[:2])
    assert ends == pytest.approx(PARTS.sum() - PARTS["Baseline"])


def test_untested_cases_are_counted():
    plot = plots.found_and_missed(CASES, "RDW (%)")
    assert theme.frame_of(plot).xticks[1][1] == "Missed\n1 of 2 tested"
    medians = [each.array()[0, 1] for each in theme.layers(plot) if type(each) is hv.Curve]
    assert medians == [17, 13]


def test_an_unknown_name_gets_the_known_ones():
    with pytest.raises(ValueError, match=r"no 'RDW'.*RDW \(%\)"):
        plots.trajectory(TRAJECTORIES, "RDW")
    with pytest.raises(ValueError, match="relative_risk"):
        plots.performance(PERFORMANCE, "auc")


def test_every_figure_draws_in_both_backends_and_says_that_it_is_simulated(evaluation):
    calls = [
        (plots.trajectory, TRAJECTORIES, "MCV (fL)"),
        (plots.performance, PERFORMANCE),
        (plots.roc, evaluation),
        (plots.screening, screening_yield(0.0, 1.0), screening_yield(0.257, 0.982)),
        (plots.importances, PARTS.abs(), 3),
        (plots.contributions, PARTS),
        (plots.found_and_missed, CASES[:3], "RDW (%)"),
    ]
    figures = [draw(*data, simulated=True) for draw, *data in calls]
    assert all(_bokeh.draw(each).state.title.text.text.endswith(" (simulated)") for each in figures)
    assert ui.png(*figures, width=300, height=220).data.startswith(b"\x89PNG")
