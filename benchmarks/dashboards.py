"""Time the dashboards: a slider's computation, its redraw in Chromium, and the first plot.

Run ``python benchmarks/dashboards.py [--quick] [NAME ...]`` on an idle machine. Under Voilà the
first plot is timed as soon as the server answers, again at once, and after a pause, at the end of
which the memory of the server and its kernels is taken (PSS, so Linux only). A new dashboard
adds a line to `SLIDERS`.
"""

import argparse
import os
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from statistics import median

import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "browser"))
from driver import CHROMIUM, Visitor, serving

# Dashboard -> the control on its first tab that is moved.
SLIDERS = {
    "person": "years",
    "mpn": "delta",
    "fitness": "vaf",
    "risk": "age",
    "subgroups": "age",
    "signatures": "unclassified",
    "ehr": "specificity",
}
MOVES = 20
PAUSE = 8  # seconds spent reading the landing page

# From the key press to the frame after the last change to a figure or to the answer.
STOPWATCH = """() => {
  const stop = () => requestAnimationFrame(() => setTimeout(() => window.drawn = performance.now()))
  const start = (event) => Object.assign(window, {pressed: event.timeStamp, drawn: 0})
  addEventListener("keydown", start, true)
  for (const page of Bokeh.documents)
    page.on_change((event) => event.model?.type.endsWith("Slider") || stop())
}"""
# A move that changes no answer, as of a patient's age within its band, draws nothing.
SETTLED = "performance.now() > (drawn ? drawn + 400 : pressed + 3000)"


def time_slider(name: str) -> tuple[str, float]:
    """Return the slider's label, and the CPU seconds to compute and show a move."""
    tab = import_module(f"pages.{name}").tabs()[0]
    tab.open()
    slider = tab.controls[SLIDERS[name]].widget
    showing = []
    for move in range(MOVES):
        began = time.process_time()
        slider.value += 1 if move < MOVES / 2 else -1
        shown = time.process_time()
        assert tab.error is None, tab.error
        showing.append(shown - began)
    return slider.label, median(showing)


def first_plot(browser, server, name: str) -> tuple[Visitor, float]:
    """Open a dashboard with an empty browser cache, and return the seconds to its first plot."""
    visitor = Visitor(browser)
    began = time.perf_counter()
    visitor.open(server.url_of(name))
    return visitor, time.perf_counter() - began


def memory(server) -> int:
    """Return the bytes that the server and its kernels hold, counting shared pages once."""
    process = psutil.Process(server.process.pid)
    return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)])


def time_redraw(visitor: Visitor, label: str) -> float:
    """Return the median seconds from a key press to the redrawn frame."""
    visitor.page.evaluate(STOPWATCH)
    redraws = []
    for move in range(MOVES):
        visitor.slider(label).press("ArrowRight" if move < MOVES / 2 else "ArrowLeft")
        visitor.page.wait_for_function(SETTLED, polling=200)
        redraws.append(visitor.page.evaluate("(drawn - pressed) / 1000"))
    return median([seconds for seconds in redraws if seconds > 0] or [float("nan")])


def measure(browser, name: str, *, quick: bool) -> dict[str, float]:
    """One row of the table."""
    row = {}
    with tempfile.TemporaryDirectory() as folder:
        with serving(folder) as server:
            for column, pause in [("at start", 0), ("next at once", 0), ("after pause", PAUSE)]:
                time.sleep(pause)
                if pause:
                    row["idle (MB)"] = memory(server) / 1e6
                visitor, row[f"{column} (s)"] = first_plot(browser, server, name)
                if pause and not quick:
                    time.sleep(PAUSE)  # the next spare has then finished
                    label, showing = time_slider(name)
                    row["CPU (ms)"] = 1000 * showing
                    row["redraw (ms)"] = 1000 * time_redraw(visitor, label)
                visitor.close()
        if not quick:
            with serving(folder, workshop=True) as server:
                visitor, row["workshop (s)"] = first_plot(browser, server, name)
                row["its redraw (ms)"] = 1000 * time_redraw(visitor, label)
                visitor.close()
    return row | {"load": psutil.getloadavg()[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SLIDERS), metavar="NAME")
    parser.add_argument("--quick", action="store_true", help="only Voilà's first plots and memory")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        rows = {name: measure(browser, name, quick=options.quick) for name in options.names}
    print(f"\n{os.cpu_count()} cores; seconds are from the request to the first plot")
    print(pd.DataFrame(rows).T.round(1).to_string())


if __name__ == "__main__":
    main()
