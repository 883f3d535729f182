"""Redraw the landing page's pictures: ``python dashboards/pictures/redraw.py``.

Each is a figure that its dashboard shows when no data have been fetched, so it comes from a shipped
model or from simulated people.
"""

import os
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from hemaclone import ui

WIDTH, HEIGHT = 340, 230  # screen pixels
# Each dashboard's tab and figure, and a title that fits.
CHOSEN = {
    "person": (0, "Tree", "A made-up person"),
    "mpn": (0, "Trajectories", "30 clones (simulated)"),
    "fitness": (1, "Genes", "By gene (simulated)"),
    "risk": (0, "By age", "A made-up carrier"),
    "subgroups": (2, "Network", "One subgroup (simulated)"),
    "signatures": (0, "Probabilities", "Subtypes (simulated)"),
    "ehr": (1, "Trajectory", "Haemoglobin (simulated)"),
}


def redraw(name: str) -> None:
    position, figure, title = CHOSEN[name]
    tab = import_module(f"pages.{name}").tabs()[position]
    tab.open()
    plain = tab.result.figures[figure].opts(title=title, show_legend=False, clone=True)
    picture = Image.open(BytesIO(ui.png(plain, width=WIDTH, height=HEIGHT).data))
    picture.convert("RGB").quantize(64).save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    with TemporaryDirectory() as nothing_fetched:
        os.environ["HEMACLONE_DATA"] = nothing_fetched
        for dashboard in CHOSEN:
            redraw(dashboard)
