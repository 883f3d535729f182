import subprocess
import sys
from io import BytesIO

import holoviews as hv
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hemaclone import ui
from hemaclone.ui import _bokeh, theme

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
