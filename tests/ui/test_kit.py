import asyncio
import json
import threading

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from bokeh import models

from hemaclone import io, ui
from hemaclone.launcher.files import dashboards_dir
from hemaclone.launcher.landing import find_dashboards, landing_page
from hemaclone.ui import theme
from hemaclone.ui.kit.outputs import ROWS_SHOWN, Figure, Table

X = np.arange(1.0, 5)


def plot(k, *, ylim=(0, 9), label="line"):
    layers = [
        hv.Area((X, k * X, 2 * k * X), vdims=["y", "y2"]),
        hv.Curve((X, k * X), label=label),
        hv.Path([np.c_[X, k * X]] * k),
        hv.Scatter((X[:k], X[:k])),
        hv.Segments([(0, k, 1, k)]),
        hv.Histogram((np.arange(5), k * X)),
        hv.VLine(k),
        hv.HSpan(k, 2 * k),
    ]
    return theme.figure(hv.Overlay(layers), title=f"k = {k}", xlim=(0, 5), ylim=ylim)


def drawing(figure):
    return figure.view.object.select_one({"type": models.Plot})


def numbers(figure):
    drawn = drawing(figure)
    return {
        "title": drawn.title.text.text,
        "data": [
            dict(layer.data_source.data) for layer in drawn.renderers if hasattr(layer, "glyph")
        ],
        "line": drawn.select_one({"type": models.Span}).location,
        "spans": [box.top for box in drawn.renderers if isinstance(box, models.BoxAnnotation)],
    }


def html(part):
    return "".join(pane.object for pane in part.view.select(lambda p: type(p).__name__ == "HTML"))


def slider():
    return ui.Slider("Size", "Help.", values=[1, 2, 5, 10], value=1)


def test_a_figure_updated_in_place_equals_one_drawn_afresh():
    updated, fresh = Figure("a"), Figure("b")
    updated.show(plot(1))
    first = drawing(updated)
    updated.show(plot(2))
    fresh.show(plot(2))
    assert drawing(updated) is first
    np.testing.assert_equal(numbers(updated), numbers(fresh))


@pytest.mark.parametrize(
    ("before", "after"),
    [({}, {"ylim": (0, 20)}), ({}, {"label": "other"}), ({"ylim": (0, None)},) * 2],
)
def test_a_figure_is_rebuilt_when_more_than_its_numbers_may_change(before, after):
    figure = Figure("a")
    figure.show(plot(1, **before))
    first = drawing(figure)
    figure.show(plot(2, **after))
    assert drawing(figure) is not first


def test_an_image_is_kept_while_it_stays_the_same_and_its_strip_is_recoloured():
    def heat_map(k, hues):
        boxes = [(i, 0, i + 1, 1, hue) for i, hue in enumerate(hues)]
        strip = theme.style(hv.Rectangles(boxes, vdims="hue"), bokeh={"fill_color": "hue"})
        return theme.figure(hv.Image(k * np.eye(3)) * strip, xlim=(0, 5), ylim=(0, 5))

    figure = Figure("a")
    figure.show(heat_map(1, [theme.RED, theme.BLUE]))
    first, hues = drawing(figure), [theme.GREY, theme.RED, theme.GREEN]
    figure.show(heat_map(1, hues))
    assert drawing(figure) is first
    assert list(first.renderers[1].data_source.data["fill_color"]) == hues
    figure.show(heat_map(2, hues))
    assert drawing(figure).renderers[0].data_source.data["image"][0].max() == 2


def test_a_long_table_is_cut_on_the_page_and_says_so():
    table = Table("<i>")
    table.show(pd.DataFrame({"<b>": ["{x}<br>"] * 1000}))
    assert html(table).count("{x}&lt;br&gt;") == ROWS_SHOWN
    assert "of 1,000 rows" in html(table)
    assert "<b>" not in html(table) and "<i>" not in html(table)


@pytest.mark.parametrize(("kind", "shown"), [(ValueError, "<p>&lt;b&gt;"), (OSError, "a fault in")])
def test_an_error_is_shown_as_text_over_the_last_good_result(kind, shown):
    def compute(size):
        if size == 5:
            raise kind("<b>too big")
        return ui.Result(f"Size {size}", "")

    tab = ui.Tab("Tab", compute, {"size": slider()})
    tab.set(size=2)
    tab.set(size=5)
    assert shown in html(tab) and "<b>" not in html(tab) and "Size 2" in html(tab)
    tab.set(size=10)
    assert tab.error is None and "too big" not in html(tab)


def test_slow_work_leaves_the_loop_free_and_only_the_latest_request_follows_it():
    asked, release = [], threading.Event()

    def compute(size):
        asked.append(size)
        assert release.wait(10)
        return ui.Result(f"Size {size}", "")

    async def visit():
        tab = ui.Tab("Tab", compute, {"size": slider()}, working="Thinking")
        tab.open()
        for size in (2, 5, 10):
            await asyncio.sleep(0)
            tab.set(size=size)
        assert "<progress></progress>Thinking" in html(tab)
        release.set()
        async with asyncio.timeout(10):
            while tab.result is None:
                await asyncio.sleep(0.01)
        return tab

    tab = asyncio.run(visit())
    assert (asked, tab.result.answer) == ([1, 10], "Size 10")
    assert "Thinking" not in html(tab)


def test_an_upload_over_the_limit_never_reaches_the_analysis():
    upload = ui.Upload("File", "Help.", template=pd.DataFrame(), limit=1_000_000)
    tab = ui.Tab("Tab", lambda file: ui.Result(file.name, ""), {"file": upload})
    tab.set(file=io.Upload("fits.csv", bytes(1_000_000)))
    tab.set(file=io.Upload("big.csv", bytes(1_500_000)))
    assert tab.result.answer == "fits.csv"
    assert "big.csv is 1.5 MB" in tab.error


def test_adding_a_notebook_adds_it_to_the_landing_page(tmp_path):
    for name, order in [("a", 2), ("b", 1)]:
        about = {"order": order, "title": f"<{name}>", "question": f"Why {name}?"}
        (tmp_path / f"{name}.ipynb").write_text(json.dumps({"metadata": about}))
    page = landing_page(find_dashboards(tmp_path), link="/go/*")
    places = [page.index(text) for text in ('"/go/b"', "&lt;b&gt;", "Why b?", '"/go/a"')]
    assert places == sorted(places)


def test_dashboard_notebooks_have_no_outputs():
    dashboards = find_dashboards(dashboards_dir())
    cells = [cell for d in dashboards for cell in json.loads(d.path.read_bytes())["cells"]]
    assert cells and not any(cell.get("outputs") for cell in cells)
