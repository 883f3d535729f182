"""The figures that only the dashboard draws."""

from dataclasses import replace

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone import subgroups
from hemaclone.subgroups.plots import label as label
from hemaclone.ui import marks
from hemaclone.ui.theme import GREY, figure

_YEARS = 10


def bars(shares: pd.Series, texts: pd.Series, *, title: str, xlabel: str) -> hv.Overlay:
    """A bar for each subgroup's share, with its text beside it."""
    labels = marks.text(shares + 0.015, -np.arange(len(shares)), texts, size=12, align="left")
    return figure(
        [marks.bars(shares), labels],
        title=title,
        xlabel=xlabel,
        xlim=(0, 1.22),
        xticks=[0, 0.25, 0.5, 0.75, 1],
        **marks.named_rows(shares.index, ylabel="Subgroup"),
        percent="x",
    )


def survival(cluster: int) -> hv.Overlay:
    """A shipped subgroup's Kaplan-Meier estimates, with the others' behind."""
    model = subgroups.pretrained()
    own = model.curves[model.curves["cluster"] == cluster]
    rest = model.curves[model.curves["cluster"] != cluster]
    wide = rest.pivot(index="cluster", columns="time", values="survival")
    layers = [
        marks.segments(wide.columns, wide, "Other subgroups", color=GREY, line_width=1, alpha=0.6),
        marks.band(own["time"], own["lower"], own["upper"], alpha=0.18),
        marks.line(own["time"], own["survival"], "This subgroup", line_width=2.5),
    ]
    return figure(
        layers,
        title=f"Survival in subgroup {cluster} ({own['at_risk'].iloc[0]:,} with follow-up)",
        xlabel="Years",
        ylabel="Alive, 95% band",
        xlim=(0, _YEARS),
        ylim=(0, 1.02),
        percent=True,
        legend="top_right",
    )


def network(diagram: subgroups.Diagram, *, most: int, title: str, simulated: bool) -> hv.Overlay:
    """A network with its variables named for a reader."""
    edges = diagram.edges.assign(**{e: diagram.edges[e].map(label) for e in ("parent", "child")})
    named = replace(diagram, nodes=diagram.nodes.rename(index=label), edges=edges)
    return subgroups.plots.network(named, most=most, title=title, simulated=simulated)
