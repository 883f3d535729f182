"""What a narrative notebook needs: static figures, and its tables as files."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hemaclone.text import escape

if TYPE_CHECKING:
    import holoviews as hv
    import ipywidgets
    import pandas as pd
    from IPython.display import Image


def png(
    *plots: hv.Overlay, columns: int | None = None, width: int | None = None, height: int = 320
) -> Image:
    """Draw figures side by side as one PNG, which also shows where no kernel or script runs.

    Parameters
    ----------
    *plots
        Figures from `theme.figure`, or layouts of them.
    columns
        Figures in a row; by default all of them, up to three.
    width, height
        Of each figure in screen pixels. By default a row is as wide as a notebook's text.
    """
    import holoviews as hv
    from IPython.display import Image

    from hemaclone.ui import _matplotlib

    plots = tuple(hv.Layout(list(plots)))
    columns = columns or min(len(plots), 3)
    width = width or min(640, 960 // columns)
    canvas = _matplotlib.draw(plots, columns=columns, width=width, height=height)
    return Image(_matplotlib.to_png(canvas), format="png", width=columns * width)


def explore(
    view: Callable[..., tuple[str, Image]], **controls: ipywidgets.Widget
) -> ipywidgets.Widget:
    """Show controls above the sentence and the `png` that ``view`` returns for their values.

    Unlike ``ipywidgets.interact`` it has no output widget, which flickers as it redraws and makes
    a headless runner message the kernel in the middle of a cell.
    """
    import ipywidgets

    sentence, picture = ipywidgets.HTML(), ipywidgets.Image(format="png")

    def redraw(_change: object = None) -> None:
        try:
            text, image = view(**{name: control.value for name, control in controls.items()})
            picture.value, picture.width = image.data, image.width
        except ValueError as error:
            text = str(error)
        sentence.value = escape(text)

    for control in controls.values():
        control.style.description_width = "initial"
        control.continuous_update = False
        control.observe(redraw, "value")
    redraw()
    return ipywidgets.VBox([*controls.values(), sentence, picture])


def export(folder: str | Path | None, tables: Mapping[str, pd.DataFrame]) -> None:
    """Write each table to ``<folder>/<name>.csv``, or do nothing if `folder` is None."""
    if folder is None:
        return
    from hemaclone import io

    for name, table in tables.items():
        io.write_table(table, Path(folder) / f"{name}.csv")
