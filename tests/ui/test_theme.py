import gc
import subprocess
import sys
from io import BytesIO

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from PIL import Image

from hemaclone import ui
from hemaclone.ui import _bokeh, _matplotlib, marks, theme
from hemaclone.ui.kit.outputs import Figure

X = np.arange(1.0, 6)
ELEMENTS = [
    hv.Area((X, X, 2 * X), vdims=["y", "y2"]),
    hv.Bars([("a", 1), ("b", 2)]),
    hv.Curve((X, X)),
    hv.ErrorBars([(1, 2, 1)]),
    hv.Histogram((np.arange(6), X)),
    hv.Image(np.outer(X, X)),
    hv.Path([np.c_[X, X]]),
    hv.Scatter((X, X)),
    hv.Segments([(0, 0, 1, 1)]),
    hv.Spread((X, X, X / 2)),
    hv.VLine(0.5),
    hv.VSpan(0.2, 0.5),
]


@pytest.mark.parametrize("element", ELEMENTS, ids=lambda element: type(element).__name__)
def test_one_style_colours_both_backends(element):
    plot = theme.figure(theme.style(element, color=theme.RED, line_width=4))
    pixels = np.asarray(
        Image.open(BytesIO(ui.png(plot, width=200, height=150).data)).convert("RGB")
    )
    assert (np.abs(pixels.astype(int) - [0xD5, 0x5E, 0x00]).max(axis=2) < 8).any()
    drawn = _bokeh.draw(plot).state.references()
    assert any(theme.RED.lower() in str(model.properties_with_values()).lower() for model in drawn)


def test_a_title_is_plain_text_and_says_simulated_once():
    title = "{label} $$x$$ <b>"
    plot = theme.figure(hv.Curve((X, X)), title=title, simulated=True)
    assert _bokeh.draw(plot).state.title.text.text == f"{title} (simulated)"
    again = theme.figure(plot, title="Simulated clones", simulated=True)
    assert theme.frame_of(again).title == "Simulated clones"


def test_png_lays_figures_out_in_columns_at_twice_the_screen_size():
    plot = theme.figure(hv.Curve((X, X)))
    image = ui.png(plot, plot, plot, columns=2, width=240, height=192)
    assert image.width == 480
    assert Image.open(BytesIO(image.data)).size == (960, 768)


def test_export_writes_only_when_given_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {"plan": pd.DataFrame({"age": [32]})}
    ui.export(None, tables)
    assert not list(tmp_path.iterdir())
    ui.export("out", tables)
    assert pd.read_csv("out/plan.csv").equals(tables["plan"])


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("from hemaclone.ui import export, png, theme", "panel"),
        ("from hemaclone.mpn import plots", "matplotlib"),
    ],
)
def test_only_what_is_used_is_imported(code, unwanted):
    check = f"{code}; import sys; assert {unwanted!r} not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


def clone_figure():
    line = marks.line(X, X / 10, "JAK2", color=theme.GREEN)
    return theme.figure(line, title="Ours", xlabel="Age", ylabel="VAF", xlim=(0, 9), percent=True)


def drawn_for_a_notebook(plot):
    return _matplotlib.draw([plot], columns=1, width=300, height=200).axes[0]


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
def test_a_users_options_for_either_backend_win_in_a_png_and_on_a_page(backend):
    plot = (clone_figure() * hv.HLine(0.2)).opts(title="Mine", xlim=(2, 4), backend=backend)
    plot.opts({"Curve": {"color": "red"}}, backend=backend)
    axes, page = drawn_for_a_notebook(plot), _bokeh.draw(plot).state
    assert (axes.get_title(), axes.get_xlabel(), axes.get_xlim()) == ("Mine", "Age", (2, 4))
    assert to_hex(axes.lines[0].get_color()) == "#ff0000"
    assert (page.title.text.text, page.xaxis.axis_label, page.x_range.end) == ("Mine", "Age", 4)
    assert to_hex(page.renderers[0].glyph.line_color) == "#ff0000"
    assert theme.style_of(theme.layers(clone_figure())[0]).color == theme.GREEN


def test_a_page_notices_a_new_colour_but_keeps_its_drawing_for_a_new_title():
    def restyled(title, color):
        plot = clone_figure().opts(title=title, ylim=(0, 1), backend="bokeh")
        return plot.opts({"Curve": {"color": color}}, backend="bokeh")

    page, drawings = Figure("Clone"), []
    for title, color in [("One", "red"), ("Two", "red"), ("Two", "blue")]:
        page.show(restyled(title, color))
        (drawing,) = page.view.object.children[0].children
        assert (drawing.title.text.text, drawing.renderers[0].glyph.line_color) == (title, color)
        drawings.append(drawing)
    assert drawings[0] is drawings[1] is not drawings[2]


@pytest.mark.parametrize("backend", ["bokeh", "matplotlib"])
def test_a_users_colour_fills_a_band(backend):
    plot = theme.figure(marks.band(X, 0, X)).opts({"Area": {"color": "#123456"}}, backend=backend)
    drawn = hv.render(plot, backend=backend)
    if backend == "bokeh":
        assert drawn.renderers[0].glyph.fill_color == "#123456"
    else:
        assert to_hex(drawn.axes[0].collections[0].get_facecolor()[0]) == "#123456"


def test_copies_and_layouts_keep_each_figures_own_axes():
    other = theme.figure(marks.dots(100 * X, X), title="Other", xlabel="Depth")
    layout = clone_figure().clone().relabel("Copy") + hv.HLine(1) * other
    left, right = hv.render(layout, backend="matplotlib").axes
    assert (left.get_title(), left.get_xlabel(), left.get_xlim()) == ("Ours", "Age", (0, 9))
    assert right.get_title() == "Other" and 50 < right.get_xlim()[0] <= 100
    left, right = (child[0] for child in hv.render(layout, backend="bokeh").children)
    assert (left.title.text.text, left.xaxis.axis_label, left.x_range.end) == ("Ours", "Age", 9)
    assert right.title.text.text == "Other" and 50 < right.x_range.start <= 100
    assert ui.png(layout, width=200).width == 400


def test_options_are_freed_with_their_figures():
    def trees_after(titles):
        for title in titles:
            dots = marks.dots(X, X, bokeh={"size": title})
            _bokeh.draw((clone_figure() * dots).opts(title=str(title), backend="bokeh"))
        del dots
        for _ in range(3):
            gc.collect()
        return [len(hv.Store.custom_options(backend=name)) for name in ("bokeh", "matplotlib")]

    assert trees_after([1]) == trees_after(range(2, 7))


def test_a_png_has_a_grid_and_plain_numbers_on_a_log_axis():
    axes = drawn_for_a_notebook(clone_figure().opts(logx=True, xlim=(1, 1000), backend="bokeh"))
    assert "1,000" in [label.get_text() for label in axes.get_xticklabels()]
    assert "30%" in [label.get_text() for label in axes.get_yticklabels()]
    assert all(line.get_visible() for line in axes.get_ygridlines())


def test_an_option_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="Curve has no option 'colour' in bokeh"):
        marks.line(X, X, bokeh={"colour": "red"})


@pytest.mark.parametrize(
    ("before", "after", "backend"),
    [
        ("", "", "matplotlib"),
        ("hv.extension('bokeh')", "", "bokeh"),
        ("", "hv.extension('bokeh')", "bokeh"),
    ],
)
def test_the_extension_may_come_before_or_after_or_never(before, after, backend):
    code = f"""
import holoviews as hv
from hemaclone.ui import marks, theme
{before}
plot = theme.figure(marks.line([0, 1], [0, 1]), title="Ours", xlabel="Age")
{after}
assert hv.Store.current_backend == {backend!r}
plot = (plot * hv.HLine(1)).opts(hv.opts.Overlay(ylabel="Mine"))
assert hv.render(plot, backend="matplotlib").axes[0].get_title() == "Ours"
assert hv.render(plot, backend="bokeh").xaxis.axis_label == "Age"
assert theme.frame_of(plot).ylabel == "Mine"
"""
    subprocess.run([sys.executable, "-c", code], check=True)
