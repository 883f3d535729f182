"""The figures that only the dashboard draws."""

from dataclasses import replace

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone import subgroups
from hemaclone.subgroups.myeloid.cohort import BLOOD, LABELS
from hemaclone.subgroups.network_plot import network as draw_network
from hemaclone.ui.marks import band, segments
from hemaclone.ui.theme import BLUE, GREY, INK, figure, style

_YEARS = 10


def bars(shares: pd.Series, texts: pd.Series, *, title: str, xlabel: str) -> hv.Overlay:
    """A bar for each subgroup's share, with its text beside it."""
    rows = -np.arange(len(shares))
    boxes = hv.Rectangles((0 * rows, rows - 0.35, shares.to_numpy(), rows + 0.35))
    labels = hv.Labels((shares.to_numpy() + 0.015, rows, texts.to_numpy()))
    return figure(
        style(boxes, color=BLUE) * style(labels, color=INK, bokeh={"text_align": "left"}),
        title=title,
        xlabel=xlabel,
        ylabel="Subgroup",
        xlim=(0, 1.22),
        ylim=(0.4 - len(shares), 0.6),
        xticks=[0, 0.25, 0.5, 0.75, 1],
        yticks=[(float(row), str(name)) for row, name in zip(rows, shares.index, strict=True)],
        percent="x",
    )


def survival(cluster: int) -> hv.Overlay:
    """A shipped subgroup's Kaplan-Meier estimates, with the others' behind."""
    model = subgroups.pretrained()
    own = model.curves[model.curves["cluster"] == cluster]
    rest = model.curves[model.curves["cluster"] != cluster]
    wide = rest.pivot(index="cluster", columns="time", values="survival")
    others = hv.Curve(segments(wide.columns, wide).data, label="Other subgroups")
    layers = [
        style(others, color=GREY, line_width=1, alpha=0.6),
        style(band(own["time"], own["lower"], own["upper"]), color=BLUE, alpha=0.18),
        style(hv.Curve((own["time"], own["survival"]), label="This subgroup"), line_width=2.5),
    ]
    return figure(
        hv.Overlay(layers),
        title=f"Survival in subgroup {cluster} ({own['at_risk'].iloc[0]:,} with follow-up)",
        xlabel="Years",
        ylabel="Alive, 95% band",
        xlim=(0, _YEARS),
        ylim=(0, 1.02),
        percent=True,
        legend="top_right",
    )


def label(variable: str) -> str:
    """A variable's name for a reader."""
    return LABELS[variable].split(" {")[0] if variable in BLOOD else LABELS.get(variable, variable)


def network(diagram: "subgroups.Diagram", *, most: int, title: str, simulated: bool) -> hv.Overlay:
    """A network with its variables named for a reader."""
    edges = diagram.edges.assign(**{e: diagram.edges[e].map(label) for e in ("parent", "child")})
    named = replace(diagram, nodes=diagram.nodes.rename(index=label), edges=edges)
    return draw_network(named, most=most, title=title, simulated=simulated)
