"""Marks and axes that several analyses draw. Keywords for a mark's `look` go to `theme.style`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

import holoviews as hv
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.ui.theme import GREY, INK, figure, style

_NO_AXES = {"xaxis": None, "yaxis": None}
NO_GRID = {"gridstyle": {"grid_line_alpha": 0}}
BARE: dict[str, Any] = {"bokeh": _NO_AXES | NO_GRID, "matplotlib": _NO_AXES}


def line(x: object, y: object, label: str = "", **look: Any) -> hv.Curve:
    """A line through the points. Here and in the other marks, a single number is repeated."""
    return style(_element(hv.Curve, x, y, label=label), **look)


def dots(x: object, y: object, label: str = "", **look: Any) -> hv.Scatter:
    """A marker at each point."""
    return style(_element(hv.Scatter, x, y, label=label), **look)


def text(x: object, y: object, words: Iterable[str], **look: Any) -> hv.Labels:
    """Words at each point."""
    look = {"color": INK, "size": 11, **look}
    return style(_element(hv.Labels, x, y, list(words)), **look)


def band(x: object, lower: object, upper: object, label: str = "", **look: Any) -> hv.Area:
    """The area between two curves."""
    return style(_element(hv.Area, x, lower, upper, vdims=["y", "y2"], label=label), **look)


def outlined_band(x: object, lower: object, upper: object, label: str, *, color: str) -> hv.Area:
    """A `band` with an edge of its own colour, so that it shows however thin it is."""
    bokeh = {"line_color": color, "line_alpha": 1, "line_width": 1}
    matplotlib = {"edgecolor": color, "linewidth": 0.75}
    return band(x, lower, upper, label, color=color, bokeh=bokeh, matplotlib=matplotlib)


def boxes(left: object, bottom: object, right: object, top: object, **look: Any) -> hv.Rectangles:
    """Filled rectangles."""
    return style(_element(hv.Rectangles, left, bottom, right, top), **look)


def bars(lengths: ArrayLike, **look: Any) -> hv.Rectangles:
    """A bar from zero on each of the `named_rows`."""
    x = np.asarray(lengths, float)
    rows = -np.arange(len(x))
    return boxes(x.clip(max=0), rows - 0.35, x.clip(min=0), rows + 0.35, **look)


def segments(x: object, y: object, label: str = "", **look: Any) -> hv.Curve:
    """Join rows of coordinates into one broken curve, which draws far faster than many."""
    x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    gap = np.full((len(x), 1), np.nan)
    return line(np.hstack([x, gap]).ravel(), np.hstack([y, gap]).ravel(), label, **look)


def intervals(
    x: ArrayLike,
    table: pd.DataFrame,
    centre: str,
    label: str = "",
    *,
    size: float = 5,
    alpha: float = 0.6,
    **look: Any,
) -> list[hv.Element]:
    """Dots at a table's ``centre``, on upright bars from its ``lower`` to its ``upper``.

    Columns named ``<centre>_lower`` and ``<centre>_upper`` are preferred.
    """
    prefix = f"{centre}_" if f"{centre}_lower" in table else ""
    ends = table[[f"{prefix}lower", f"{prefix}upper"]]
    stems = segments(np.asarray(x)[:, None], ends, line_width=1.5, alpha=alpha, **look)
    return [stems, dots(x, table[centre], label, size=size, **look)]


def forest(
    y: ArrayLike, table: pd.DataFrame, centre: str, label: str = "", **look: Any
) -> list[hv.Element]:
    """`intervals` that lie along rows, at heights `y`."""
    ends, heights = table[["lower", "upper"]], np.asarray(y)[:, None]
    stems = segments(ends, heights, line_width=1.5, alpha=0.7, **look)
    return [stems, dots(table[centre], y, label, **look)]


def diagonal(low: float, high: float, label: str = "") -> hv.Curve:
    """The dotted line on which both axes agree."""
    return line([low, high], [low, high], label, color=GREY, dash="dotted")


def ratio_figure(
    layers: Iterable[hv.Element],
    ticks: Iterable[float],
    *,
    xlim: tuple[float, float],
    ylim: tuple[float, float],
    **options: Any,
) -> hv.Overlay:
    """A forest plot's frame: a log axis with those `ticks` that fit, and a dotted line at 1."""
    options.setdefault("ylabel", "")
    return figure(
        [line(1, ylim, color=GREY, dash="dotted"), *layers],
        xlim=xlim,
        ylim=ylim,
        logx=True,
        xticks=[(tick, f"{tick:,g}") for tick in ticks if xlim[0] <= tick <= xlim[1]],
        **options,
    )


def named_rows(
    names: Iterable[object], rows: ArrayLike | None = None, ylabel: str = ""
) -> dict[str, Any]:
    """`theme.figure`'s options for a name on each row. By default they are at 0, -1, -2..."""
    labels = list(map(str, names))
    heights = np.asarray(-np.arange(len(labels)) if rows is None else rows, float).tolist()
    limits = min(heights, default=0) - 0.6, max(heights, default=0) + 0.6
    return {"ylabel": ylabel, "ylim": limits, "yticks": list(zip(heights, labels, strict=True))}


def named_columns(names: Iterable[object]) -> dict[str, Any]:
    """`theme.figure`'s options for names along the x axis, at 0, 1, 2..."""
    ticks = [(float(place), str(name)) for place, name in enumerate(names)]
    return {"xlim": (-0.5, len(ticks) - 0.5), "xticks": ticks}


@cache  # a new hook each time would make a dashboard rebuild the figure
def long_legend(rows: int) -> dict[str, Any]:
    """`theme.figure`'s options for a legend beside the axes, set tightly so that its rows fit."""
    step = min(16, 216 // rows)  # pixels; Bokeh cuts off what is below the shortest panel's axes
    size = min(11, step - 1)  # text any taller stretches its row

    def tighten(plot: Any, _: object) -> None:
        for legend in plot.state.legend:
            legend.update(glyph_height=step, glyph_width=14, label_height=step, padding=0)
            legend.update(label_text_font_size=f"{size}px")

    text = {"fontsize": 0.75 * size, "labelspacing": 0.15, "handlelength": 1.2}
    return {"legend": "right", "bokeh": {"hooks": [tighten]}, "matplotlib": {"legend_opts": text}}


def log_percent(fractions: ArrayLike) -> dict[str, Any]:
    """`theme.figure`'s options for a log y axis, in whole decades so that they seldom change."""
    logs = np.log10(np.clip(np.asarray(fractions, float), 1e-6, 1))
    decades = [10.0**power for power in range(int(np.floor(logs.min())), int(logs.max()) + 1)]
    return {"logy": True, "ylim": (decades[0], decades[-1]), "yticks": percent_ticks(decades)}


def shortened(name: object, longest: int = 28, *, ending: int = 0) -> str:
    """A name cut to fit, keeping as many of its last letters as `ending` says."""
    full = str(name)
    cut = f"{full[: longest - ending - 1]}…{full[len(full) - ending :]}"
    return full if len(full) <= longest else cut


def padded(values: ArrayLike, share: float = 0.08) -> tuple[float, float]:
    """Axis limits around the values, with this share of their range to spare at each end."""
    numbers = np.asarray(values, float)
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    margin = share * (high - low) or 1
    return float(low - margin), float(high + margin)


def percent_ticks(fractions: Iterable[float]) -> list[tuple[float, str]]:
    """Ticks at these fractions, labelled as percentages."""
    return [(fraction, f"{100 * fraction:g}%") for fraction in fractions]


@dataclass(frozen=True)
class FractionAxis:
    """A log axis for fractions, with zeros in a shaded strip of their own below its ``floor``.

    >>> axis = FractionAxis.around([0, 0.004, 0.2])
    >>> [label for _, label in axis.ticks]
    ['0', '0.1%', '1%', '10%', '100%']
    """

    floor: float

    @classmethod
    def around(cls, fractions: ArrayLike) -> Self:
        """The axis with room for every positive one of the fractions."""
        values = np.asarray(fractions, float)
        smallest = values[values > 0].min(initial=0.01)
        # One read in 1,100 fits just under the tick at 0.1%, and needs no decade of its own.
        return cls(10 ** np.floor(np.log10(1.4 * smallest)))

    @property
    def zero(self) -> float:
        """Where zeros are drawn."""
        return self.floor / 3

    @property
    def edge(self) -> float:
        """Where the strip ends and the log scale begins."""
        return self.floor / 2

    @property
    def limits(self) -> tuple[float, float]:
        """The ends of the axis, with room for the strip of zeros."""
        return self.floor / 4.5, 1.0

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Positions and labels: zero, then each power of ten as a percentage."""
        decades = [10.0**power for power in range(round(np.log10(self.floor)), 1)]
        return [(self.zero, "0"), *percent_ticks(decades)]

    def on(self, axis: Literal["x", "y"]) -> dict[str, Any]:
        """`theme.figure`'s options that make this its x or y axis."""
        return {f"{axis}lim": self.limits, f"log{axis}": True, f"{axis}ticks": self.ticks}

    def place(self, fractions: ArrayLike) -> np.ndarray:
        """Return the fractions with each zero moved to the strip."""
        return np.where(np.asarray(fractions) == 0, self.zero, fractions)

    def strip(self, across: tuple[float, float], *, upright: bool = False) -> hv.Area:
        """The zeros' shading, `across` the other axis's limits; `upright` if this axis is x."""
        along = self.limits[0], self.edge
        x, (lower, upper) = (along, across) if upright else (across, along)
        return band(x, lower, upper, color=GREY, alpha=0.16)


def _element(kind: Any, *columns: Any, **names: Any) -> Any:
    # A dictionary of arrays takes half as long to make as HoloViews' usual DataFrame.
    arrays = tuple(map(np.array, np.broadcast_arrays(*map(np.atleast_1d, columns))))
    return kind(arrays, datatype=["dictionary"], **names)
