"""The theme in Bokeh's words."""

from functools import partial
from typing import Any

import holoviews as hv
from bokeh.document import Document
from bokeh.models import BasicTickFormatter, CustomJSTickFormatter, LogTickFormatter, PlainText
from holoviews.plotting.bokeh import BokehRenderer

from hemaclone.ui.theme import FONT, GREY, GRID, INK, Frame, Style, drawing_with, for_backend

_PERCENT = "return `${Number((100 * tick).toPrecision(6))}%`"


def element_options(kind: str, cls: type, look: Style) -> dict[str, Any]:
    if kind == "text":
        size = f"{look.size or 12}px"
        return {"text_color": look.color, "text_font_size": size, "text_align": look.align}
    if kind == "image":
        return {"cmap": _shades(look.color), "alpha": look.alpha}
    # Not line_color or fill_color, which would beat a user's own `color`.
    paint = {"color": look.color, "alpha": look.alpha}
    if kind == "fill":
        return paint | {"line_alpha": 0}
    if kind == "marker":
        return paint | {"size": look.size or 7, "marker": look.marker}
    return paint | {"line_width": look.line_width, "line_dash": look.dash}


def frame_options(frame: Frame) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that a larger overlay inherits, and those for this overlay alone."""
    inherited: dict[str, Any] = {
        "show_grid": True,
        "legend_position": frame.legend or "top_left",
        "hooks": [partial(_polish, frame.percent)],
    }
    if not frame.native.get("bokeh", {}).get("responsive"):
        inherited |= {"width": 640, "height": 360}
    return inherited, {"hooks": [_polish_legend]}


def draw(plot: hv.Overlay) -> Any:
    """Return HoloViews' drawing of a figure for a page, whose ``state`` is the Bokeh model."""
    filling = for_backend(plot, "bokeh", responsive=True, toolbar=None)
    # With a document of its own, or the visitor's would keep every old plot alive.
    with drawing_with("bokeh"):
        return BokehRenderer.instance(mode="server").get_plot(filling, Document())


def _shades(color: str) -> list[str]:
    full = bytes.fromhex(color[1:])
    return ["#" + bytes(255 - (255 - c) * step // 63 for c in full).hex() for step in range(64)]


def _polish(percent: str, plot: Any, _: hv.Element) -> None:
    figure = plot.state
    figure.update(outline_line_color=None, output_backend="canvas")  # WebGL is slow to start
    figure.toolbar.update(active_drag=None, active_scroll=None)  # so that the page still scrolls
    figure.title.update(text_font=FONT, text_font_size="14px", text_color=INK)
    # Bokeh reads $$...$$ in a string as TeX, and a title or a tick may hold a user's text.
    figure.title.text = _plain(figure.title.text)
    for grid in figure.grid:
        grid.grid_line_color = grid.grid_line_color and GRID  # a hidden grid has no colour
    for axis in figure.axis:
        axis.update(
            major_label_overrides={
                tick: _plain(label) for tick, label in axis.major_label_overrides.items()
            },
            axis_line_color=GREY,
            major_tick_line_color=GREY,
            major_tick_in=0,
            minor_tick_line_color=None,
            axis_label_text_font=FONT,
            axis_label_text_font_style="normal",
            axis_label_text_font_size="13px",
            major_label_text_font=FONT,
            major_label_text_font_size="12px",
        )
    for name in percent:
        axis = getattr(figure, f"{name}axis")[0]
        # Not an option, since a Bokeh model belongs to one drawing. A user's own formatter stays.
        if isinstance(axis.formatter, BasicTickFormatter | LogTickFormatter):
            axis.formatter = CustomJSTickFormatter(code=_PERCENT)
    _polish_legend(plot, _)


def _plain(text: Any) -> Any:
    return PlainText(text=text) if isinstance(text, str) else text


def _polish_legend(plot: Any, _: object) -> None:
    figure = plot.state
    for legend in figure.legend:
        legend.update(
            border_line_color=None,
            background_fill_alpha=0.8,
            label_text_font=FONT,
            label_text_font_size="12px",
            padding=4,
            margin=4,
            spacing=12 if legend in figure.below else 0,
        )
        if legend in figure.below:
            legend.update(orientation="horizontal", location="center")
        elif legend in figure.right:
            legend.update(location="top_left", glyph_height=16, label_height=16)
