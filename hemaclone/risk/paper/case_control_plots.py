"""The figures of cases against controls, as HoloViews objects for notebooks and dashboards."""

from collections.abc import Sequence
from typing import Any, Literal

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.paper.case_control import CaseComparison
from hemaclone.risk.paper.free_survival import NO_DRIVER, Grouping, aml_free
from hemaclone.ui import marks
from hemaclone.ui.survival import kaplan_meier
from hemaclone.ui.theme import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, SKY, figure

_SIDES = (("controls", "Controls", BLUE, -0.13), ("cases", "Pre-AML", RED, 0.13))
_MOST_DOTS = 1500


def by_age(
    comparison: CaseComparison,
    measure: Literal["any driver", "large clone", "drivers"] = "any driver",
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw a measure by age, with 95% intervals (Figures 1a, 1b and Extended Data 1)."""
    titles = {"any driver": "Any driver", "large clone": "A clone at VAF 10% or more"}
    return _pairs(
        comparison.by_age.loc[measure],
        title=titles.get(measure, "Drivers in a person"),
        xlabel="Age (years)",
        ylabel="Share of people" if measure in titles else "Median number",
        percent=measure in titles,
        simulated=simulated,
    )


def genes(comparison: CaseComparison, *, most: int = 12, simulated: bool = False) -> hv.Overlay:
    """Draw the share who carry each of the commonest genes (Figure 2b), at full width."""
    table = comparison.genes.head(most)
    return _pairs(
        table.set_axis(table.index + np.where(table["p_adjusted"] < 0.05, "*", "")),
        title="Carriers of each gene",
        xlabel="* p < 0.05 after Bonferroni's correction",
        ylabel="Share of people",
        percent=True,
        legend="top_right",
        simulated=simulated,
    )


def recurrence(
    comparison: CaseComparison,
    measure: Literal["carriers", "vaf"] = "carriers",
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw drivers by how often COSMIC reports them (Figures 2c and 2d)."""
    if comparison.recurrence.empty:
        raise io.InputError("Recurrence needs a column 'cosmic_count' in the table of variants.")
    return _pairs(
        comparison.recurrence.loc[measure],
        title="Recurrence in cancer",
        xlabel="Reports in COSMIC",
        ylabel="Share of carriers" if measure == "carriers" else "Median VAF",
        percent=True,
        simulated=simulated,
    )


def vafs(comparison: CaseComparison, *, simulated: bool = False) -> hv.Overlay:
    """Draw each mutation's VAF, with the median and its 95% interval (Figure 1c)."""
    return _strips(
        comparison.mutations[["case", "vaf"]],
        comparison.summary.loc["VAF of a mutation"],
        title="Clone size",
        ylabel="VAF",
        logy=True,
        yticks=marks.percent_ticks([0.0001, 0.001, 0.01, 0.1, 1]),
        simulated=simulated,
    )


def growth(comparison: CaseComparison, *, simulated: bool = False) -> hv.Overlay:
    """Draw each clone's growth, with the median and its 95% interval (Extended Data 2c)."""
    if comparison.growth.empty:
        raise io.InputError("Growth needs a clone that was seen in two samples of one person.")
    return _strips(
        comparison.growth[["case", "growth"]],
        comparison.summary.loc["Growth per year"],
        title="Clonal growth",
        ylabel="Change in log VAF per year",
        simulated=simulated,
    )


def curves(
    cohort: Cohort,
    by: Grouping,
    *,
    genes: Sequence[str] | None = None,
    weighted: bool = True,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw `risk.aml_free` (Figures 3b to 3d)."""
    table = aml_free(cohort, by, genes=genes, weighted=weighted)
    subject = {"drivers": "number of drivers", "clone_size": "largest clone", "rdw": "RDW"}
    others = [group for group in table["group"].unique() if group != NO_DRIVER]
    colors = (BLUE, ORANGE, RED, GREEN, PURPLE, SKY, INK)
    return kaplan_meier(
        table,
        title=f"By {subject.get(by, by)}",
        xlabel="Years from the sample",
        ylabel="Free of AML, weighted" if weighted else "Free of AML, in the study",
        colors={NO_DRIVER: GREY, **dict(zip(others, colors, strict=False))},
        zoom=True,
        legend="right",
        simulated=simulated,
    )


def _pairs(table: pd.DataFrame, **frame: Any) -> hv.Overlay:
    """Cases beside controls for each row, as dots on their intervals."""
    layers, places = [], np.arange(len(table))
    for side, label, color, shift in _SIDES:
        look: Any = {"color": color, "marker": "square" if shift > 0 else "circle", "size": 7}
        layers += marks.intervals(places + shift, table, side, label, **look)
    top = table.filter(regex="^(cases|controls)(_upper)?$").max(axis=None)
    top = top if top > 0 else 1
    frame.setdefault("legend", "bottom")
    if not frame["percent"]:  # counts
        frame["yticks"] = list(range(0, int(top) + 1, int(top) // 8 + 1))
    return figure(
        layers, ylim=(-0.03 * top, 1.05 * top), **marks.named_columns(table.index), **frame
    )


def _strips(values: pd.DataFrame, summary: pd.Series, **frame: Any) -> hv.Overlay:
    """The second column's values for each side, with the median and its interval beside them."""
    layers, names, row = [], [], summary.to_frame().T.infer_objects()
    for case, (side, label, color, _) in enumerate(_SIDES):
        y = np.sort(values[values["case"] == case].iloc[:, 1])
        y = y[:: len(y) // _MOST_DOTS + 1]
        spread = np.arange(len(y)) * 0.618 % 1  # even, and the same each time
        layers += [
            marks.dots(case - 0.25 + 0.35 * spread, y, color=color, size=4, alpha=0.5),
            *marks.intervals([case + 0.22], row, side, color=INK, marker="diamond", size=7),
        ]
        names.append(f"{label} (n = {summary[f'{side}_n']:,.0f})")
    low, high = values.iloc[:, 1].min(), values.iloc[:, 1].max()
    margin = 0.05 * (high - low) or 0.1
    limits = (low / 1.3, high * 1.3) if frame.get("logy") else (low - margin, high + margin)
    ylim = limits if len(values) else (0.01, 1)
    return figure(layers, xlabel="", ylim=ylim, **marks.named_columns(names), **frame)
