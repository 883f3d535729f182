"""The theme in matplotlib's words, and the drawing of figures side by side."""

from collections.abc import Sequence
from functools import partial
from io import BytesIO
from math import ceil
from typing import Any

import holoviews as hv
import matplotlib
from holoviews.plotting.mpl import MPLRenderer
from holoviews.plotting.mpl.util import wrap_formatter
from matplotlib.artist import setp
from matplotlib.colors import LinearSegmentedColormap, is_color_like
from matplotlib.figure import Figure

from hemaclone.ui.theme import GREY, GRID, INK, PLACES, Frame, Style, drawing_with, for_backend

PIXELS_PER_INCH = 96
SHARPNESS = 2  # image pixels per screen pixel
_POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a user's text is not TeX
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
}


def element_options(kind: str, cls: type, look: Style) -> dict[str, Any]:
    if kind == "fill":
        paint = {"color": look.color, "alpha": look.alpha, "linewidth": 0}
        if issubclass(cls, hv.Bars):
            return paint
        if issubclass(cls, hv.VSpan | hv.HSpan):
            return paint | {"facecolor": None, "edgecolor": None}
        # The rest have a default face colour, which would beat `color`.
        return paint | {"facecolor": look.color, "hooks": [partial(_repaint, look.color)]}
    if kind == "marker":
        area = ((look.size or 7) * _POINTS_PER_PIXEL) ** 2
        return {
            "color": look.color,
            "alpha": look.alpha,
            "s": area,
            "marker": _MARKERS[look.marker],
        }
    if kind == "text":
        size = (look.size or 12) * _POINTS_PER_PIXEL
        if issubclass(cls, hv.Labels):
            return {"color": look.color, "size": size, "horizontalalignment": look.align}
        return {"color": look.color, "fontsize": size}
    if kind == "image":
        shades = LinearSegmentedColormap.from_list("shades", ["white", look.color])
        return {"cmap": shades, "alpha": look.alpha}
    return {
        "edgecolor" if issubclass(cls, hv.ErrorBars) else "color": look.color,
        "alpha": look.alpha,
        "linewidth": look.line_width * _POINTS_PER_PIXEL,
        "linestyle": look.dash,
    }


def frame_options(frame: Frame) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that a larger overlay inherits, and those for this overlay alone."""
    place = frame.legend or "top_left"
    inherited = {
        "aspect": 1.6,
        "fig_size": 150,
        "show_grid": True,
        "fontsize": {"title": 10, "labels": 9, "ticks": 8.5, "legend": 8.5},
        "legend_opts": _legend(place),
        "hooks": [_polish_axes],
    }
    inherited |= {f"{axis}formatter": _percent for axis in frame.percent}
    whole = {"legend_position": place, "legend_opts": {}, "fig_rcparams": _SETTINGS}
    return inherited, whole | {"hooks": [_polish]}


def draw(plots: Sequence[hv.Overlay], *, columns: int, width: int, height: int) -> Figure:
    """Draw figures in a grid, each `width` by `height` screen pixels."""
    rows = ceil(len(plots) / columns)
    inches = (columns * width / PIXELS_PER_INCH, rows * height / PIXELS_PER_INCH)
    with matplotlib.rc_context(_SETTINGS), drawing_with("matplotlib"):
        canvas = Figure(figsize=inches, layout="constrained")
        for position, plot in enumerate(plots, start=1):
            axes = canvas.add_subplot(rows, columns, position)
            filling = for_backend(plot, "matplotlib", aspect="auto")
            MPLRenderer.get_plot(filling, fig=canvas, axis=axes)
    return canvas


def to_png(canvas: Figure) -> bytes:
    """Encode with 256 colours, which is a third of the size and looks the same."""
    from PIL import Image

    full, compact = BytesIO(), BytesIO()
    canvas.savefig(full, format="png", dpi=PIXELS_PER_INCH * SHARPNESS)
    # Median cut spends the palette on large areas, so that pale overlapping bands keep their hue.
    Image.open(full).convert("RGB").quantize(method=Image.Quantize.MEDIANCUT).save(compact, "png")
    return compact.getvalue()


def _repaint(ours: str, plot: Any, _: object) -> None:
    """Let a user's `color` beat the theme's `facecolor`."""
    color = plot.style.kwargs["color"]
    if plot.style.kwargs["facecolor"] is ours and color is not ours and is_color_like(color):
        setp(plot.handles["artist"], facecolor=color)


def _polish_axes(plot: Any, _: object) -> None:
    axes = plot.handles["axis"]
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_edgecolor(GREY)
    axes.set_axisbelow(True)
    # In an overlay, HoloViews takes the grid and the formatters from the first layer alone.
    axes.grid(plot.show_grid)
    for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
        ticks, formatter = getattr(plot, f"{name}ticks"), getattr(plot, f"{name}formatter")
        is_labelled = isinstance(ticks, list) and any(isinstance(tick, tuple) for tick in ticks)
        if not is_labelled and (formatter or axis.get_scale() == "log"):
            axis.set_major_formatter(wrap_formatter(formatter or _plain))
        axis.set_minor_formatter("")
        axis.set_zorder(-1)  # HoloViews stacks its layers from 0
    axes.tick_params(color=GREY, labelcolor=INK, grid_color=GRID, grid_linewidth=0.7)
    axes.tick_params(which="minor", length=0)


def _polish(plot: Any, overlay: hv.Overlay) -> None:
    _polish_axes(plot, overlay)
    axes = plot.handles["axis"]
    axes.title.set(x=0, horizontalalignment="left", fontweight="bold")
    if (legend := axes.get_legend()) and plot.legend_position in PLACES:
        texts = legend.get_texts()
        options = _legend(plot.legend_position) | {"fontsize": texts[0].get_fontsize()}
        labels = [text.get_text() for text in texts]
        axes.legend(legend.legend_handles, labels, **options | plot.legend_opts)


def _legend(place: str) -> dict[str, Any]:
    corner = place.replace("top", "upper").replace("bottom", "lower").replace("_", " ")
    outside: dict[str, dict[str, Any]] = {
        "bottom": {"loc": "upper center", "bbox_to_anchor": (0.5, -0.18), "ncols": 3},
        "right": {"loc": "upper left", "bbox_to_anchor": (1, 1), "labelspacing": 0.25},
    }
    return outside.get(place, {"loc": corner}) | {"edgecolor": "none"}


def _percent(fraction: float) -> str:
    return _plain(100 * fraction) + "%"


def _plain(number: float) -> str:
    return f"{number:,.10f}".rstrip("0").rstrip(".")
