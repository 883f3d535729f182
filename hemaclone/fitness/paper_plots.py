"""The figures of Robertson et al., as HoloViews objects for notebooks and dashboards alike."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREY, INK, LINES, ORANGE, RED, figure, style

if TYPE_CHECKING:
    from hemaclone.fitness.paper.comparisons import Comparison
    from hemaclone.fitness.paper.drift import Drift
    from hemaclone.fitness.paper.least_squares import LeastSquares

GRADIENT = "Gradient (ΔVAF / √years)"
_ZERO = 0.0003  # where smaller VAFs, and zero, are drawn on a logarithmic axis
_VAF_TICKS = [(_ZERO, "≤0.03%"), (0.001, "0.1%"), (0.01, "1%"), (0.1, "10%")]


def drift_mean(drift: Drift, *, simulated: bool = False) -> hv.Overlay:
    """Draw the gradients of synonymous variants and their regression (Figure 3B)."""
    pairs, bins = drift.pairs, drift.bins
    ends = pairs["vaf"].agg(["min", "max"]).to_numpy()
    each = hv.Scatter((pairs["vaf"], pairs["gradient"]), label="Pair of visits")
    layers = [
        style(each, color=GREY, size=4, alpha=0.6),
        marks.dots(bins["vaf"], bins["mean"], "Bin", color=ORANGE, size=7),
        marks.line(ends, drift.mean(ends), "Weighted fit", color=INK),
    ]
    return figure(
        layers,
        title="Mean of neutral drift",
        xlabel="Earlier VAF",
        ylabel=GRADIENT,
        percent="x",
        legend="bottom",
        simulated=simulated,
    )


def drift_variance(drift: Drift, *, simulated: bool = False) -> hv.Overlay:
    """Draw the variance of those gradients, whose slope gives the stem cells (Figure 3B)."""
    bins = drift.bins
    ends = np.array([0, bins["vaf"].max()])
    line = marks.line(ends, 1e6 * drift.theta * ends, f"θ = {drift.theta:.2g}", color=INK)
    points = marks.dots(bins["vaf"], 1e6 * bins["variance"], "Bin", color=ORANGE, size=7)
    return figure(
        [points, line],
        title="Variance of neutral drift",
        xlabel="Earlier VAF",
        ylabel="Variance of the gradient (× 10⁻⁶)",
        percent="x",
        legend="bottom",
        simulated=simulated,
    )


def gradients(
    table: pd.DataFrame,
    *,
    vaf: float | None = None,
    drift: Drift | None = None,
    cutoff: float = 2,
    title: str = "",
    simulated: bool = False,
) -> hv.Overlay:
    """Draw a filter's table as gradient against first VAF (Figures 2A and 3A).

    Parameters
    ----------
    vaf
        Marks the threshold of `threshold_filter`. Variants to its left may reach it later.
    drift, cutoff
        Draw the boundary of `dif_filter`.
    """
    table = table.dropna(subset="gradient")
    first, silent, kept = table["first_vaf"].clip(lower=_ZERO), table["synonymous"], table["kept"]
    kinds = [
        ("Dropped", ~kept & ~silent, GREY),
        ("Kept", kept & ~silent, BLUE),
        ("Synonymous", silent, ORANGE),
    ]
    layers: list[hv.Element] = []
    for label, rows, color in kinds:
        points = hv.Scatter((first[rows], table["gradient"][rows]), label=label)
        layers.append(style(points, color=color, size=4, alpha=0.7))
    limits = marks.padded([-0.001, 0.001, *table["gradient"]], 0.05)
    right = max(0.5, first.max()) * 1.1
    if vaf is not None:
        layers.append(marks.line(max(vaf, _ZERO), limits, "Threshold", color=RED, dash="dashed"))
    if drift is not None:
        grid = np.geomspace(_ZERO, right, 100)
        line = marks.line(grid, drift.boundary(grid, cutoff), "Boundary", color=RED, dash="dashed")
        layers.append(line)
    return figure(
        layers,
        title=title or ("Drift filter" if "z" in table else "VAF threshold"),
        xlabel="First VAF",
        ylabel=GRADIENT,
        xlim=(_ZERO * 0.75, right),
        ylim=limits,
        logx=True,
        xticks=_VAF_TICKS,
        legend="bottom",
        simulated=simulated,
    )


def person_fit(
    fit: LeastSquares, person: str, *, title: str = "Least-squares fit", simulated: bool = False
) -> hv.Overlay:
    """Draw one person's VAFs and fitted curves, dashed where excluded (Figure 2D)."""
    curves = fit.curves(person).groupby(["gene", "variant"])
    visits = fit.visits[fit.visits["person"] == str(person)].groupby(["gene", "variant"])
    clones = fit.clones[fit.clones["person"] == str(person)].dropna(subset="fitness")
    layers: list[hv.Element] = []
    for clone, color in zip(clones.to_dict("records"), cycle(LINES), strict=False):
        key = clone["gene"], clone["variant"]
        curve, seen = curves.get_group(key), visits.get_group(key)
        label = f"{' '.join(key).strip()}, s = {clone['fitness']:.2f}"
        line = hv.Curve((curve["age"], curve["vaf"]), label=label)
        layers.append(style(line, color=color, dash="dashed" if clone["excluded"] else "solid"))
        layers.append(marks.dots(seen["age"], seen["vaf"], color=color))
    return figure(
        layers,
        title=title,
        xlabel="Age (years)",
        ylabel="VAF",
        ylim=(0, None),
        percent=True,
        simulated=simulated,
    )


def by_group(
    comparison: Comparison, *, most: int = 12, title: str = "", simulated: bool = False
) -> hv.Overlay:
    """Draw each clone's fitness in the ``most`` largest groups (Figures 2E, 3F and 3G)."""
    groups = comparison.groups.nlargest(most, "clones").sort_index()
    row = pd.Series(-np.arange(len(groups), dtype=float), groups["group"])
    clones = comparison.clones[comparison.clones["group"].isin(row.index)]
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, len(clones))
    y, quartiles = row.to_numpy(), groups[["lower_quartile", "upper_quartile"]]
    layers = [
        marks.dots(clones["fitness"], clones["group"].map(row) + jitter, size=4, alpha=0.45),
        marks.segments(quartiles, y[:, None], "Quartiles", color=INK),
        marks.dots(groups["median"], y, "Median", color=RED, marker="diamond"),
    ]
    labels = groups["group"] + " (" + groups["clones"].astype(str) + ")"
    return figure(
        layers,
        title=title or f"Fitness by {comparison.by}",
        xlabel="Fitness (per year)",
        **marks.named_rows(labels),
        legend="bottom",
        simulated=simulated,
    )
