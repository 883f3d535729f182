"""The figures that show a risk model's effects and test it, as HoloViews objects."""

from collections.abc import Mapping
from typing import Literal

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.risk.score.metrics import Auc, Roc
from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREY, INK, ORANGE, PALETTE, RED, figure, style

_NAMES = {"age": "Age, per 10 years", "male": "Male sex", "average gene": "Average gene"}
_RATIO_TICKS = (0.3, 1, 3, 10, 30, 100)


def forest(
    ratios: pd.DataFrame,
    *,
    title: str = "Hazard of AML, with 95% intervals",
    simulated: bool = False,
) -> hv.Overlay:
    """Draw `Design.hazard_ratios` with their 95% intervals (the paper's Figure 3).

    Allow about 20 pixels of height for each row.
    """
    is_gene = (ratios["group"] == "genes") & (ratios.index != "average gene")
    genes = ratios[is_gene].sort_values("hazard_ratio", ascending=False)
    rest = ratios[~is_gene & ~ratios.index.str.startswith("cohort ")]
    table = pd.concat([genes, rest[rest["group"] == "genes"], rest[rest["group"] != "genes"]])
    table["y"] = -np.arange(len(table)) - 0.5 * (np.arange(len(table)) >= len(genes))
    # A gene with one or two carriers can have limits that would flatten all the rest.
    widest = table["hazard_ratio"].to_numpy()
    ends = table[["lower", "upper"]].clip(widest.min(initial=0.2), widest.max(initial=200))
    layers: list[hv.Element] = []
    for part, color in ((table.iloc[: len(genes)], BLUE), (table.iloc[len(genes) :], INK)):
        shown = part.assign(**ends.loc[part.index])
        layers += marks.forest(part["y"], shown, "hazard_ratio", color=color)
    cut = ends != table[["lower", "upper"]]
    if cut.any(axis=None):
        points = ends.to_numpy()[cut], table["y"].to_numpy()[np.nonzero(cut)[0]]
        beyond = hv.Scatter(points, label="Interval runs further")
        layers.append(style(beyond, color=ORANGE, marker="diamond", size=7))
    low, high = ends.to_numpy().min(initial=1) / 1.3, ends.to_numpy().max(initial=1) * 1.3
    return marks.ratio_figure(
        layers,
        _RATIO_TICKS,
        title=title,
        xlabel="Hazard ratio (genes: per 5 points of VAF)",
        xlim=(low, high),
        **marks.named_rows((_NAMES.get(name, name) for name in table.index), table["y"]),
        legend="bottom_right",
        simulated=simulated,
    )


def roc(curves: Mapping[str, Roc], *, title: str = "", simulated: bool = False) -> hv.Overlay:
    """Draw named curves from `risk.roc` (the paper's Extended Data Figure 4a to c)."""
    layers = [marks.diagonal(0, 1)]
    for (name, result), color in zip(curves.items(), PALETTE, strict=False):
        points = result.curve["false_positive_rate"], result.curve["sensitivity"]
        layers.append(style(hv.Curve(points, label=f"{name}: AUC {result.auc:.2f}"), color=color))
    years = " or ".join(dict.fromkeys(f"{result.years:g}" for result in curves.values()))
    return figure(
        layers,
        title=title or f"AML within {years} years",
        xlabel="False positive rate",
        ylabel="Sensitivity",
        xlim=(-0.01, 1),
        ylim=(0, 1.01),
        percent="xy",
        legend="bottom_right",
        simulated=simulated,
    )


def auc_by_time(
    curves: Mapping[str, Auc], *, title: str = "AUC by time", simulated: bool = False
) -> hv.Overlay:
    """Draw named results of `risk.uno_auc` (the paper's Extended Data Figure 4d to f)."""
    last = max(result.curve["years"].max() for result in curves.values())
    layers = [marks.line([0, last], 0.5, color=GREY, dash="dotted")]
    for (name, result), color in zip(curves.items(), PALETTE, strict=False):
        points = result.curve["years"], result.curve["auc"]
        line = hv.Curve(points, label=f"{name}: mean {result.integrated:.2f}")
        layers.append(style(line, color=color))
    return figure(
        layers,
        title=title,
        xlabel="Years from the first sample",
        ylabel="Uno's AUC",
        xlim=(0, last),
        ylim=(0, 1.02),
        legend="bottom_right",
        simulated=simulated,
    )


def observed_expected(
    drivers: pd.DataFrame,
    measure: Literal["frequency", "vaf"] = "frequency",
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw `risk.expected_drivers` by gene (the paper's Extended Data Figure 4g and h).

    Allow about 22 pixels of height for each gene.
    """
    genes = drivers.xs("case", level="group")["observed_frequency"].sort_values(kind="stable").index
    layers, places = [], np.arange(len(genes))
    for group, color, shift in (("case", RED, 0.18), ("control", BLUE, -0.18)):
        part = drivers.xs(group, level="group").loc[genes]
        observed, expected = part[f"observed_{measure}"], part[f"expected_{measure}"]
        y, name = places + shift, f"{group.capitalize()}s"
        gaps = marks.segments(np.column_stack([observed, expected]), y[:, None])
        implied = hv.Scatter((expected, y), label=f"{name}, expected")
        layers += [
            style(gaps, color=color, line_width=1, alpha=0.5),
            style(implied, color=color, marker="square", size=8, alpha=0.35),
            marks.dots(observed, y, f"{name}, observed", color=color, size=5),
        ]
    most = drivers.filter(like=measure).max(axis=None)
    return figure(
        layers,
        title={"frequency": "Driver frequency", "vaf": "Clone size"}[measure],
        xlabel={"frequency": "Samples with a driver", "vaf": "Mean VAF in carriers"}[measure],
        xlim=(-0.02 * most, 1.05 * most),
        **marks.named_rows(genes, places),
        percent="x",
        legend="bottom_right" if measure == "frequency" else None,
        simulated=simulated,
    )
