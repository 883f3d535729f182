"""A figure and a table on a dashboard, each with its download."""

import re
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import panel as pn
from bokeh import models
from bokeh.models.widgets import Button

from hemaclone import io
from hemaclone.io.cells import flatten
from hemaclone.text import probability as probability
from hemaclone.ui import _bokeh, _store, look, theme

_store.translators()  # with the page, so that no visitor's action waits for the import

ROWS_SHOWN = 200
_NARROW = 6  # columns, up to which two tables share a row
_SHORT = 50  # characters in a cell, likewise

_SAVE_FIGURE = """
export default async ({holder, name}, _button, _data, {index}) => {
  const link = document.createElement("a")
  link.href = URL.createObjectURL(await index.get_one(holder.children[0]).export().to_blob())
  link.download = name
  link.click()
  URL.revokeObjectURL(link.href)
}
"""


def download(label: str, name: str, table: Callable[[], pd.DataFrame]) -> pn.widgets.FileDownload:
    """A button that saves as CSV whatever `table` returns when it is pressed."""
    return pn.widgets.FileDownload(
        callback=lambda: BytesIO(io.table_bytes(table(), "csv")),
        filename=_file_name(name, "csv"),
        label=label,
        margin=0,
        stylesheets=[look.BUTTON],
    )


class Figure:
    """A figure that is redrawn by sending the browser only the numbers that have changed.

    It is rebuilt, which takes ten times as long, only if its layers, their labels or styles, or
    its axes change. Keep those fixed, limits included, in a figure that follows a slider.
    """

    def __init__(self, name: str) -> None:
        self._holder = models.Column(sizing_mode="stretch_both")
        self._design: object = None
        self._plot: Any = None
        self._layers: list[hv.Element] = []
        save = Button(label="Download PNG", align="end", margin=0, stylesheets=[look.BUTTON])
        arguments = {"holder": self._holder, "name": _file_name(name, "png")}
        save.js_on_event("button_click", models.CustomJS(args=arguments, code=_SAVE_FIGURE))
        self.view = pn.pane.Bokeh(
            models.Column(
                children=[self._holder, save],
                sizing_mode="stretch_width",
                styles={"height": "clamp(330px, 50vh, 560px)"},
            ),
            margin=0,
        )

    def show(self, figure: hv.Overlay) -> None:
        frame, layers = theme.frame_of(figure), theme.layers(figure)
        design = (
            replace(frame, title="", xlim=(None, None)),
            [(type(layer), layer.label, theme.style_of(layer)) for layer in layers],
        )
        limits_fixed = None not in (*frame.xlim, *frame.ylim)
        if not (limits_fixed and design == self._design and self._refill(layers)):
            self._plot = _bokeh.draw(figure)
            self._design = design
            self._holder.children = [self._plot.state]
        self._layers = layers
        if limits_fixed:
            self._plot.state.x_range.update(start=frame.xlim[0], end=frame.xlim[1])
        self._plot.state.title.text.text = frame.title

    def _refill(self, layers: list[hv.Element]) -> bool:
        """Put new numbers in the drawn layers, or return False if one cannot take them."""
        drawn = list(self._plot.subplots.values())[:-1]  # the last holds the frame
        if len(drawn) != len(layers):  # HoloViews leaves out a layer that it cannot draw
            return False
        for subplot, layer, old in zip(drawn, layers, self._layers, strict=True):
            if layer is old or _same_image(layer, old):
                continue
            if isinstance(layer, hv.VLine | hv.HLine):
                subplot.handles["glyph"].location = layer.data
            elif isinstance(layer, hv.VSpan):
                subplot.handles["glyph"].update(left=layer.data[0], right=layer.data[1])
            elif isinstance(layer, hv.HSpan):
                subplot.handles["glyph"].update(bottom=layer.data[0], top=layer.data[1])
            elif isinstance(layer, _REFILLABLE):
                source = subplot.handles["source"]
                data = subplot.get_data(layer, {}, {})[0] | _own_colors(
                    layer, subplot.handles["glyph"]
                )
                if data.keys() != source.data.keys():
                    return False
                if not all(_same(data[column], source.data[column]) for column in data):
                    source.data = data
            else:
                return False
        return True


# The kinds whose Bokeh data depend on nothing but their own numbers.
_REFILLABLE = (
    hv.Curve,
    hv.ErrorBars,
    hv.Histogram,
    hv.Labels,
    hv.Path,
    hv.Points,
    hv.Rectangles,
    hv.Scatter,
    hv.Segments,
    hv.Text,
)


class Table:
    """A table's first rows, rounded, with a download of all of it in full."""

    def __init__(self, name: str) -> None:
        self._table = pd.DataFrame()
        self._body = look.pane(css_classes=["findings"] * (name == "Findings"))
        heading = pn.Row(
            look.pane(look.markup("<h2>{}</h2>", name), align="center"),
            download("Download CSV", name, lambda: self._table),
            sizing_mode="stretch_width",
        )
        self.view = look.stack(heading, self._body, gap=4)

    def show(self, table: pd.DataFrame, download: pd.DataFrame | None = None) -> None:
        shown = flatten(table)
        self._table = shown if download is None else flatten(download)
        self._body.object = _table_html(shown)
        self.view.styles = self.view.styles | look.span(whole_row=_is_wide(shown))


def _is_wide(table: pd.DataFrame) -> bool:
    cells = table.head(ROWS_SHOWN).to_numpy().ravel()
    return table.shape[1] > _NARROW or any(len(str(cell)) > _SHORT for cell in cells)


def _table_html(table: pd.DataFrame) -> str:
    sides = [" class=number" if dtype.kind in "iuf" else "" for dtype in table.dtypes]
    head = look.markup("".join(f"<th{side}>{{}}" for side in sides), *table.columns)
    row = "<tr>" + "".join(f"<td{side}>{{}}" for side in sides)
    rows = table.head(ROWS_SHOWN).itertuples(index=False)
    body = "".join(look.markup(row, *map(_rounded, cells)) for cells in rows)
    html = f"<div class=scroll><table><tr>{head}{body}</table></div>"
    if len(table) > ROWS_SHOWN:
        html += (
            f"<p class=help>The first {ROWS_SHOWN} of {len(table):,} rows. Download for all.</p>"
        )
    return html


def _rounded(cell: Any) -> object:
    if pd.isna(cell):
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return cell


def _same_image(new: hv.Element, old: hv.Element) -> bool:
    return (
        isinstance(new, hv.Image)
        and isinstance(new.data, np.ndarray)
        and new.bounds.lbrt() == old.bounds.lbrt()
        and _same(new.data, old.data)
    )


def _own_colors(layer: hv.Element, glyph: Any) -> dict[str, np.ndarray]:
    """The column of a layer whose data spell out each fill colour. A colour map is not refilled."""
    name = theme.style_of(layer).native.get("bokeh", {}).get("fill_color")
    if name in layer.vdims and not isinstance(glyph.fill_color.transform, models.Transform):
        return {"fill_color": layer.dimension_values(name)}
    return {}


def _same(new: Any, old: Any) -> bool:
    if isinstance(new, list):
        return len(new) == len(old) and all(map(np.array_equal, new, old, strict=True))
    return np.array_equal(new, old, equal_nan=np.asarray(new).dtype.kind == "f")


def _file_name(name: str, suffix: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower())) + f".{suffix}"
