"""The figures of the subgroup analysis, as HoloViews objects for notebooks and dashboards alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.subgroups.myeloid.cohort import BLOOD, LABELS
from hemaclone.subgroups.network_plot import network as network
from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREY, INK, LINES, ORANGE, figure, style
from hemaclone.uncertainty import midpoints

if TYPE_CHECKING:
    from hemaclone.subgroups.selection import ClusterChoice

_MARKERS: tuple[Any, ...] = ("circle", "triangle", "square", "diamond")
_MOST_DOTS = 6000
_MOST_IN_LEGEND = 14
_DENSITY_CELLS = 120


def projection(
    points: pd.DataFrame, groups: ArrayLike | None = None, *, simulated: bool = False
) -> hv.Overlay:
    """Draw `subgroups.project`, with a contour around half of each group (the paper's Figure 3a).

    Parameters
    ----------
    groups
        A value for each patient, such as the diagnosis. By default, the cluster.
    """
    points = points.assign(group=_groups(points["cluster"] if groups is None else groups))
    xy = points[["x", "y"]]
    span = (xy.max() - xy.min()).replace(0, 1)
    limits = np.column_stack([xy.min() - 0.1 * span, xy.max() + 0.1 * span])
    share = min(1, _MOST_DOTS / len(points))
    grouped = points.groupby("group", observed=True)
    dots, outlines, names = [], [], []
    for number, (name, group) in enumerate(grouped):
        lap, place = divmod(number, len(LINES))
        color = LINES[place]
        shown = group.sample(int(np.ceil(share * len(group))), random_state=0)
        scatter = hv.Scatter((shown["x"], shown["y"]), label=str(name))
        dots.append(style(scatter, color=color, size=4, alpha=0.55, marker=_MARKERS[lap % 4]))
        outlines.append(style(_half_contour(group, limits), color=color, line_width=1.5))
        names.append((*(group[["x", "y"]].median() + span * [0, 0.06]), str(name)))
    pad = {"facecolor": "white", "alpha": 0.7, "edgecolor": "none", "pad": 1}
    text = style(
        hv.Labels(names),
        color=INK,
        bokeh={"text_font_style": "bold"},
        matplotlib={"hooks": [lambda plot, _: [t.set_bbox(pad) for t in plot.handles["artist"]]]},
    )
    title = "Patients by their fit to each network"
    has_legend = len(grouped) <= _MOST_IN_LEGEND
    # Diagnoses overlap, so their names would too.
    named = [text] if groups is None or not has_legend else []
    return figure(
        [*dots, *outlines, *named],
        title=title if share == 1 else f"{title}, {share:.0%} shown",
        xlabel="First axis",
        ylabel="Second axis",
        xlim=tuple(limits[0]),
        ylim=tuple(limits[1]),
        legend="right" if has_legend else None,
        simulated=simulated,
    )


def composition(
    labels: ArrayLike, groups: ArrayLike, *, shares: bool = False, simulated: bool = False
) -> hv.Overlay:
    """Stack each cluster's patients by a group, such as the diagnosis (the paper's Figure 3c).

    Parameters
    ----------
    labels, groups
        A value for each patient, in the same order.
    shares
        Whether to show shares of each cluster rather than counts.
    """
    counts = pd.crosstab(_groups(labels), _groups(groups), normalize="index" if shares else False)
    if counts.shape[1] > _MOST_IN_LEGEND:
        largest = counts.sum().nlargest(_MOST_IN_LEGEND - 1).index
        others = counts.drop(columns=largest)
        counts = counts[largest].rename(columns=str)
        counts[f"{others.shape[1]} others"] = others.sum(axis=1)
    tops = counts.cumsum(axis=1)
    x = (np.arange(len(counts))[:, None] + [-0.4, -0.4, 0.4, 0.4]).ravel()
    bars = []
    for number, name in enumerate(counts):
        lap, place = divmod(number, len(LINES))
        # Each bar rises from the axis and returns to it, so one area draws a group's bars.
        lower, upper = (
            np.outer(y, [0, 1, 1, 0]).ravel() for y in (tops[name] - counts[name], tops[name])
        )
        bars.append(marks.band(x, lower, upper, str(name), color=LINES[place], alpha=1 - lap / 2))
    return figure(
        bars,
        title="Who is in each cluster",
        xlabel="Cluster",
        ylabel="Share of the cluster" if shares else "Patients",
        ylim=(0, 1.03 * tops.to_numpy().max()),
        **marks.named_columns(counts.index),
        percent=shares,
        legend="right",
        simulated=simulated,
    )


def frequencies(
    table: pd.DataFrame,
    labels: ArrayLike,
    variables: Sequence[str] | None = None,
    *,
    most: int = 18,
    simulated: bool = False,
) -> hv.Overlay:
    """Shade how common each variable is in each cluster, among those tested for it.

    Parameters
    ----------
    variables
        Columns of 0 and 1. By default, the `most` such columns that vary most between clusters.
    """
    binary = table.columns[(table.isin([0, 1]) | table.isna()).all() & table.notna().any()]
    if unfit := [name for name in variables or () if name not in binary]:
        raise ValueError(f"{unfit[0]!r} is not a column of 0 and 1, so it has no frequency.")
    if binary.empty:
        raise ValueError("The table has no column of 0 and 1, so there is no frequency to draw.")
    chosen = table[list(variables or binary)].astype(float)
    shares = chosen.groupby(_groups(labels), observed=True).mean()
    if not variables:
        shares = shares[(shares.max() - shares.min()).nlargest(most).index]
        shares = shares.iloc[:, np.nanargmax(shares, axis=0).argsort(kind="stable")]
    cells = shares.to_numpy().T[::-1]
    rows, columns = cells.shape
    mesh = hv.QuadMesh((np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5, cells))
    full_range = {"clim": (0, 1)}
    layers: list[hv.Element] = [style(mesh, color=BLUE, bokeh=full_range, matplotlib=full_range)]
    text = [
        (x, y, "–" if np.isnan(share) else f"{100 * share:.0f}", share > 0.75)
        for (y, x), share in np.ndenumerate(cells)
        if not share < 0.05
    ]
    for is_dark, color in ((False, INK), (True, "#FFFFFF")):
        if numbers := [cell[:3] for cell in text if cell[3] == is_dark]:
            layers.append(style(hv.Labels(numbers), color=color, size=10))
    return figure(
        layers,
        title="Frequency in each cluster, %",
        xlabel="Cluster (no number means under 5%)",
        **marks.named_columns(shares.index),
        **marks.named_rows(shares.columns[::-1], np.arange(rows)),
        simulated=simulated,
    )


def cluster_choice(
    choice: ClusterChoice,
    criterion: Literal["held_out", "aic"] = "held_out",
    *,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw one criterion of `subgroups.choose_clusters` against the number of clusters."""
    curve = choice.curve
    if criterion == "aic":
        values, chosen = curve["aic"] - curve["aic"].min(), choice.by_aic
        layers = [marks.dots(curve.index, values, size=5)]
        title, ylabel = "AIC, with no edges", "AIC above the lowest"
    elif criterion == "held_out":
        values, chosen = curve["gain"], choice.by_held_out
        layers = marks.intervals(curve.index, curve, "gain")
        title, ylabel = "Held-out fit, 90% intervals", "Log-likelihood per patient, less the best"
    else:
        raise ValueError(f"criterion must be 'held_out' or 'aic', not {criterion!r}.")
    layers.insert(0, marks.line(curve.index, values, line_width=1.5))
    if chosen is not None:
        mark = hv.Scatter([(chosen, values[chosen])], label=f"Chosen: {chosen}")
        layers.append(style(mark, color=ORANGE, size=11, marker="diamond"))
    return figure(
        layers,
        title=title,
        xlabel="Number of clusters",
        ylabel=ylabel,
        xlim=(curve.index.min() - 0.5, curve.index.max() + 0.5),
        xticks=curve.index[:: 1 + len(curve) // 16].tolist(),
        legend="top_right" if criterion == "aic" else "bottom_right",
        simulated=simulated,
        bokeh={"padding": 0.08},
        matplotlib={"padding": 0.08},
    )


def baselines(
    ari: pd.DataFrame | Mapping[str, float] | pd.Series, *, simulated: bool = False
) -> hv.Overlay:
    """Draw each method's adjusted Rand index, with its mean if there are several data sets.

    Parameters
    ----------
    ari
        From `subgroups.compare_on_simulations`, or from one `Comparison.ari`.
    """
    runs = (ari if isinstance(ari, pd.DataFrame) else pd.DataFrame([ari])).iloc[:, ::-1]
    rows, means = np.arange(runs.shape[1]), runs.mean().to_numpy()
    stems = np.outer(means, [0, 1]), rows[:, None]
    layers: list[hv.Element] = [marks.segments(*stems, color=GREY, line_width=1, alpha=0.6)]
    is_many = len(runs) > 1
    if is_many:
        spread = rows + np.linspace(-0.18, 0.18, len(runs))[:, None]
        each = hv.Scatter((runs.to_numpy().ravel(), spread.ravel()), label="One data set")
        layers.append(style(each, size=4, alpha=0.5))
    centres = hv.Scatter((means, rows), label="Mean" if is_many else "")
    layers.append(style(centres, color=ORANGE if is_many else BLUE, size=9, marker="diamond"))
    layers.append(marks.text(1.08, rows, map("{:.2f}".format, means), size=12))
    return figure(
        layers,
        title="Agreement with the true clusters",
        xlabel="Adjusted Rand index",
        xlim=(min(0, runs.to_numpy().min() - 0.02), 1.15),
        xticks=[0, 0.25, 0.5, 0.75, 1],
        **marks.named_rows(runs.columns, rows),
        legend="bottom",
        simulated=simulated,
    )


def label(variable: str) -> str:
    """Name a variable of the myeloid model for a reader.

    >>> label("t_8_21")
    't(8;21)'
    """
    return LABELS[variable].split(" {")[0] if variable in BLOOD else LABELS.get(variable, variable)


def _groups(values: ArrayLike) -> pd.Categorical:
    """Values by position, whatever their index, with a group for those that are missing."""
    groups = pd.Categorical(values).remove_unused_categories()
    if groups.isna().any():
        groups = groups.set_categories(groups.categories.union(["Unknown"], sort=False))
        return groups.fillna("Unknown")
    return groups


def _half_contour(group: pd.DataFrame, limits: np.ndarray) -> hv.Curve:
    """The outline of the densest region that holds half of a kernel density estimate."""
    from holoviews.operation import contours
    from scipy.ndimage import gaussian_filter

    counts, *bins = np.histogram2d(group["x"], group["y"], _DENSITY_CELLS, limits)
    spread = group[["x", "y"]].std(ddof=0).to_numpy() / np.ptp(limits, axis=1) * _DENSITY_CELLS
    scott = spread * len(group) ** (-1 / 6)
    density = gaussian_filter(counts, np.maximum(scott, 2.5), mode="constant")
    ordered = np.sort(density, axis=None)
    level = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    image = hv.Image((*map(midpoints, bins), density.T))
    return hv.Curve(contours(image, levels=[level]).array([0, 1]))
