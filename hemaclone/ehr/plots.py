"""The figures of health records before AML, as HoloViews objects for notebooks and dashboards."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.ehr.summary import operating_points
from hemaclone.text import listed
from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, figure

if TYPE_CHECKING:
    from hemaclone.ehr.evaluation import Evaluation

PAPER_SENSITIVITY, PAPER_SPECIFICITY = 0.257, 0.982
_UNUSED_YEARS, _UNUSED = 0.5, "Grey: unused by the model"
_PAPER = "Paper (real patients)"
_FEWEST_ALARMS = 0.001  # the left end of the ROC curve
_MEASURES = {"relative_risk": "Relative risk when flagged", "sensitivity": "Sensitivity"}
_OUTCOMES = {
    "Cases found": "Cases flagged",
    "False alarms": "False alarms",
    "Cases found after sequencing the flagged": "Cases, after sequencing",
    "False alarms after sequencing the flagged": "Alarms, after sequencing",
}


def trajectory(table: pd.DataFrame, test: str, *, simulated: bool = False) -> hv.Overlay:
    """Draw one test's rows of `trajectories`: each period's median, in a box of its quartiles.

    Zero is the controls' median for the person's age and sex.
    """
    _require(test, table["test"].unique())
    rows = table[table["test"] == test].dropna(subset="median")
    low, high = marks.padded(rows[["lower_quartile", "upper_quartile"]], 0.15)
    earliest = table["stop"].max()
    layers: list[hv.Element] = [
        marks.boxes(-_UNUSED_YEARS, low, 0, high, color=GREY, alpha=0.16),
        marks.text(-0.01 * earliest, low + 0.04 * (high - low), [_UNUSED], align="right"),
    ]
    is_case = rows["group"] == "case"
    half = 0.17 * (table["stop"] - table["start"]).min()
    sides = ("Controls", rows[~is_case], BLUE, -1), ("Cases", rows[is_case], RED, 1)
    for label, group, color, side in sides:
        group = group.sort_values("start", ascending=False)
        x = 1.1 * side * half - (group["start"] + group["stop"]) / 2
        lower, upper = group["lower_quartile"], group["upper_quartile"]
        layers += [
            marks.boxes(x - half, lower, x + half, upper, color=color, alpha=0.25),
            marks.line(x, group["median"], color=color, line_width=1.5),
            marks.dots(x, group["median"], label, color=color, size=6),
        ]
    return figure(
        layers,
        title=f"{test} before AML",
        xlabel="Years before diagnosis",
        ylabel="Difference from usual",
        xlim=(-earliest, 0),
        ylim=(low, high),
        xticks=[(float(-year), f"{year}") for year in range(int(earliest), -1, -1)],
        legend="top_left" if rows["median"][is_case].sum() > 0 else "bottom_left",
        simulated=simulated,
    )


def performance(
    table: pd.DataFrame,
    measure: Literal["relative_risk", "sensitivity"] = "relative_risk",
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw `Evaluation.performance` by age and sex, with 95% intervals.

    A group with no cases has no mark.
    """
    _require(measure, _MEASURES)
    groups = table[table["sex"] != "all"]
    ages = sorted(groups["age"].unique(), key=lambda band: (band[0].isdigit(), band))
    known, across = groups.dropna(subset=measure), (-0.5, len(ages) - 0.5)
    everyone = table.loc[table["sex"] == "all", measure].iloc[0]
    layers: list[hv.Element] = [marks.line(across, everyone, "Everyone", color=GREY, dash="dotted")]
    for sex, color, shift in (("female", PURPLE, -0.12), ("male", GREEN, 0.12)):
        rows = known[known["sex"] == sex]
        x = pd.Index(ages).get_indexer(rows["age"]) + shift
        layers += marks.intervals(x, rows, measure, sex.capitalize(), color=color, size=7)
    # A young group's interval can be wide enough to flatten all the others.
    tallest = min(known[f"{measure}_upper"].max(), 2.5 * known[measure].max()) or 1
    top = 1 if measure == "sensitivity" else np.nan_to_num(tallest, nan=1)
    return figure(
        layers,
        title=_MEASURES[measure],
        xlabel="Age (years)",
        ylabel=f"{measure.replace('_', ' ').capitalize()}, 95% interval",
        ylim=(-0.03 * top, 1.03 * top),
        **marks.named_columns(ages),
        percent=measure == "sensitivity",
        legend="bottom",
        simulated=simulated,
    )


def roc(
    evaluation: Evaluation | pd.DataFrame,
    *,
    specificity: float | None = None,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw sensitivity against false alarms, on a log axis since screening needs them rare.

    Parameters
    ----------
    evaluation
        From `cross_validate`, or its `summary.operating_points`.
    specificity
        Marks the threshold that aims nearest to this, with its sensitivity's 95% interval.
    """
    points = evaluation if isinstance(evaluation, pd.DataFrame) else operating_points(evaluation)
    left = _FEWEST_ALARMS / 1.5
    alarms = (1 - points["specificity"].to_numpy()).clip(left)
    chance = np.geomspace(left, 1, 40)
    paper = 1 - PAPER_SPECIFICITY, PAPER_SENSITIVITY
    layers: list[hv.Element] = [
        marks.line(chance, chance, "Chance", color=GREY, dash="dotted"),
        marks.line(np.r_[1, alarms], np.r_[1, points["sensitivity"]], "This model"),
    ]
    if specificity is not None:
        at = np.abs(points.index.to_numpy() - specificity).argmin()
        layers += marks.intervals([alarms[at]], points.iloc[[at]], "sensitivity", size=10, alpha=1)
    layers.append(marks.dots(*paper, _PAPER, color=ORANGE, marker="diamond", size=11))
    return figure(
        layers,
        title="Held-out accuracy",
        xlabel="Controls flagged (1 − specificity)",
        ylabel="Cases flagged (sensitivity)",
        xlim=(left, 1.15),
        ylim=(0, 1.02),
        logx=True,
        xticks=marks.percent_ticks([0.001, 0.01, 0.1, 1]),
        percent=True,
        simulated=simulated,
    )


def screening(yields: pd.Series, paper: pd.Series, *, simulated: bool = False) -> hv.Overlay:
    """Draw a `screening_yield` beside the one at the paper's operating point.

    A count under 0.01 sits at the left end of the log axis, beside its true value.
    """
    rows, layers = -np.arange(len(_OUTCOMES), dtype=float), []
    for counts, y, label, color, marker, size in (
        (yields, rows + 0.17, "This model", BLUE, "circle", 9),
        (paper, rows - 0.17, _PAPER, ORANGE, "diamond", 11),
    ):
        values = np.array([counts[outcome] for outcome in _OUTCOMES])
        x = values.clip(0.01)
        layers += [
            marks.dots(x, y, label, color=color, marker=marker, size=size),
            marks.text(1.8 * x, y, map(people, values), align="left"),
        ]
    return figure(
        layers,
        title="Per 100,000 a year",
        xlabel="People",
        xlim=(0.006, 1e6),
        logx=True,
        xticks=[(tick, f"{tick:,g}") for tick in (0.01, 1, 100, 10_000)],
        **marks.named_rows(_OUTCOMES.values()),
        legend="bottom",
        simulated=simulated,
    )


def importances(series: pd.Series, most: int = 12, *, simulated: bool = False) -> hv.Overlay:
    """Draw the `most` important sources of a model or an evaluation."""
    shares = series.nlargest(most)
    return figure(
        marks.bars(shares),
        title="What the model uses",
        xlabel="Share of the trees' gain",
        xlim=(0, 1.05 * shares.max() or 1),
        **marks.named_rows(map(marks.shortened, shares.index)),
        percent="x",
        simulated=simulated,
    )


def contributions(row: pd.Series, most: int = 8, *, simulated: bool = False) -> hv.Overlay:
    """Draw the `most` telling parts of a row of `Model.contributions`, and the sum of the rest."""
    parts = row.drop("Baseline").astype(float).sort_values(key=abs, ascending=False, kind="stable")
    if len(parts) > most:
        parts = pd.concat([parts.iloc[:most], pd.Series({"All others": parts.iloc[most:].sum()})])
    layers = [
        marks.bars(parts.clip(lower=0), color=RED),
        marks.bars(parts.clip(upper=0), color=BLUE),
        marks.line(0, [0.6, 0.4 - len(parts)], color=GREY, line_width=1),
    ]
    return figure(
        layers,
        title="One person's score",
        xlabel="Change in the log odds of AML",
        xlim=marks.padded(np.r_[0, parts], 0.05),
        **marks.named_rows(map(marks.shortened, parts.index)),
        simulated=simulated,
    )


def found_and_missed(table: pd.DataFrame, test: str, *, simulated: bool = False) -> hv.Overlay:
    """Draw a test in `Evaluation.found_and_missed`: each case's value, the median and quartiles."""
    _require(test, table.select_dtypes("number").columns)
    if table[test].isna().all():
        raise ValueError(f"No case has a result for {test}, so there is nothing to draw.")
    layers: list[hv.Element] = []
    names = []
    for x, (name, found, color) in enumerate((("Found", True, RED), ("Missed", False, GREY))):
        cases = table.loc[table["found"] == found, test]
        values = cases.dropna().to_numpy(float)
        names.append(f"{name}\n{len(values):,} of {len(cases):,} tested")
        if len(values):
            lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
            spread = 0.44 * (np.arange(1, len(values) + 1) * 0.618034 % 1 - 0.5)  # even, not random
            layers += [
                marks.boxes(x - 0.3, lower, x + 0.3, upper, color=color, alpha=0.2),
                marks.dots(x + spread, values, color=color, size=3.5, alpha=0.6),
                marks.line([x - 0.3, x + 0.3], median, color=INK),
            ]
    return figure(
        layers,
        title="Cases of AML",
        xlabel="",
        ylabel=f"Latest {test}",
        ylim=marks.padded(table[test], 0.05),
        **marks.named_columns(names),
        simulated=simulated,
    )


def people(count: float) -> str:
    """Write an expected number of people.

    >>> people(1799.9), people(1.028), people(0.431)
    ('1,800', '1.0', '0.43')
    """
    return f"{count:,.0f}" if count >= 9.95 or not count else f"{count:#.2g}"


def _require(name: str, known: Iterable[str]) -> None:
    if name not in (names := list(known)):
        raise ValueError(f"There is no {name!r} to draw. Choose from {listed(names)}.")
