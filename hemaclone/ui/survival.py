"""The Kaplan-Meier figure."""

from collections.abc import Mapping
from typing import Literal

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.ui import marks
from hemaclone.ui.theme import LINES, Corner, figure, style

_DASHES: tuple[Literal["solid", "dashed", "dotted"], ...] = ("solid", "dashed", "dotted")
_MOST_BANDS = 4


def kaplan_meier(
    curves: pd.DataFrame,
    *,
    title: str = "",
    xlabel: str = "Years",
    ylabel: str = "Survival",
    colors: Mapping[object, str] | None = None,
    bands: bool | None = None,
    zoom: bool = False,
    legend: Corner | Literal["bottom", "right"] | None = None,
    simulated: bool = False,
) -> hv.Overlay:
    """Draw the curves from `survival.kaplan_meier`, with each group's size in the legend.

    Parameters
    ----------
    colors
        Group -> colour, for groups that have one in other figures.
    bands
        Whether to shade the 95% intervals. By default, for up to four groups.
    zoom
        Whether to fit the axis to the curves, as a rare event needs, rather than start it at 0.
    legend
        Where it goes. By default bottom left, or beside the axes for more than four groups.
    """
    groups = curves.groupby("group", sort=False, observed=True)
    is_few = len(groups) <= _MOST_BANDS
    shading, lines = [], []
    for number, (name, curve) in enumerate(groups):
        lap, place = divmod(number, len(LINES))
        color = (colors or {}).get(name, LINES[place])
        corners = curve[(curve["events"] > 0) | curve.index.isin(curve.index[[0, -1]])]
        x = np.repeat(corners["time"].to_numpy(), 2)[1:]
        y, lower, upper = np.repeat(corners[["survival", "lower", "upper"]], 2, axis=0)[:-1].T
        if is_few if bands is None else bands:
            shading.append(marks.band(x, lower, upper, color=color, alpha=0.13))
        line = hv.Curve((x, y), label=f"{name} (n = {curve['at_risk'].iloc[0]:,})")
        lines.append(style(line, color=color, dash=_DASHES[lap % len(_DASHES)]))
    fall = min(1, 1.4 * (1 - curves["survival"].min()) or 1) if zoom else 1
    return figure(
        [*shading, *lines],
        title=title,
        xlabel=xlabel,
        ylabel=ylabel,
        xlim=(0, None),
        ylim=(1 - fall, 1 + 0.02 * fall),
        percent=True,
        legend=legend or ("bottom_left" if is_few else "right"),
        simulated=simulated,
    )
