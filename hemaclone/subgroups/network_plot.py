"""The drawing of one network, with its nodes on a circle."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREY, RED, figure, style

if TYPE_CHECKING:
    from hemaclone.subgroups.diagrams import Diagram

_COLORS = {"genomic": BLUE, "clinical": RED, "covariate": GREY}
_SMALLEST, _LARGEST = 5, 28  # a node's diameter in pixels
_AREA = (hv.dim("diameter") * 0.75) ** 2  # in square points
_ARROW_AT = 14  # of 20 steps: short of the node, which hides the edge's end
_BARBS = 0.085 * np.exp(1j * np.array([2.7, -2.7]))
_EDGE = "#52606D"


def network(
    diagram: Diagram,
    *,
    most: int = 16,
    clinical: Collection[str] | None = None,
    title: str | None = None,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw a network from `subgroups.cluster_networks` or `subgroups.group_networks`.

    As in the paper's Figures 2 and 5, genomic variables are blue, clinical ones red and covariates
    grey. A node's area grows with its ``size``. An edge is dashed if the association is negative,
    and has no arrow if its direction is undecided.

    Parameters
    ----------
    most
        How many nodes to show: the most frequent and most connected. The figure says how many
        edges this leaves out.
    clinical
        The variables to draw in red. By default, those that were not given as 0 and 1.
    """
    shown = diagram.largest(most)
    nodes, edges = shown.nodes, shown.edges
    kinds = nodes["kind"]
    if clinical is not None:
        named = np.where(nodes.index.isin(clinical), "clinical", "genomic")
        kinds = kinds.where(kinds == "covariate", named)
    order = kinds.map(list(_COLORS).index).sort_values(kind="stable").index
    # Points are complex numbers, clockwise from just past the top, so no label sits upon its node.
    turns = (np.arange(len(order)) + 0.5) / len(order)
    place = pd.Series(1j * np.exp(-2j * np.pi * turns), order)
    diameters = np.sqrt(_SMALLEST**2 + nodes["size"] * (_LARGEST**2 - _SMALLEST**2))

    layers = _edges(edges, place)
    for kind, names in nodes.groupby(kinds).groups.items():
        at = place[names].to_numpy()
        dots = hv.Scatter((at.real, at.imag, diameters[names]), vdims=["y", "diameter"])
        sizes: Any = {"bokeh": {"size": "diameter"}, "matplotlib": {"s": _AREA}}
        layers.append(style(dots, color=_COLORS[kind], **sizes))
    for side, names in place.groupby(np.where(turns < 0.5, "left", "right")).groups.items():
        at = place[names].to_numpy()
        at = at * (1.06 + diameters[names].to_numpy() / 160) + 0.06j * at.imag**7
        layers.append(marks.text(at.real, at.imag, names.astype(str), align=side))
    if len(edges) < len(diagram.edges):
        note = f"{len(edges)} of {len(diagram.edges)} edges shown"
        layers.append(marks.text(0, -1.5, [note], color=_EDGE, size=10))
    return figure(
        layers,
        title=f"{diagram.name}, n = {diagram.patients:,}" if title is None else title,
        xlim=(-2, 2),
        ylim=(-1.6, 1.45),
        simulated=simulated,
        **marks.BARE,
    )


def _edges(edges: pd.DataFrame, place: pd.Series) -> list[hv.Element]:
    start, end = place[edges["parent"]].to_numpy(), place[edges["child"]].to_numpy()
    is_negative = edges["sign"].to_numpy() < 0
    # An edge bends towards the centre, the more so the shorter it is, to clear the nodes between.
    bend = (start + end) / 2 * (0.45 + 0.2 * abs(end - start))
    t = np.linspace(0, 1, 21)[:, None]
    lines = ((1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end).T
    tips, step = lines[:, _ARROW_AT], lines[:, _ARROW_AT] - lines[:, _ARROW_AT - 1]
    heading = step / abs(step)
    arrows = np.column_stack([tips + _BARBS[0] * heading, tips, tips + _BARBS[1] * heading])
    return [
        marks.segments(paths.real, paths.imag, color=_EDGE, line_width=1.2, dash=dash)
        for paths, dash in (
            (lines[~is_negative], "solid"),
            (lines[is_negative], "dashed"),
            (arrows[edges["directed"].to_numpy(bool)], "solid"),
        )
        if len(paths)
    ]
