"""Turn the tables of cases.py into things to time."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import cases
import inputs
import nbformat
import numpy as np
import pandas as pd

from hemaclone import io, ui
from hemaclone.launcher.files import analyses


class Case(NamedTuple):
    """`prepare(data)` does the untimed work, and returns the call to time."""

    name: str
    prepare: Callable
    scales: bool = True


class Waited(NamedTuple):
    """What a dashboard action returns."""

    progress_bar: bool


def _lines(text):
    """Yield the name given to each line's result, its expression and its comment."""
    for line in text.strip().splitlines():
        yield re.fullmatch(r"(?:(\w+) = )?(.+?)(?:  # (.+))?", line.strip()).groups()


RECIPES = {
    name: expression
    for text in (cases.INPUTS, *cases.FUNCTIONS.values())
    for name, expression, _ in _lines(text)
    if name
}


def _needs(expression):
    """The variables of an expression: not its attributes, keywords or strings."""
    return set(re.findall(r'(?<![\w."])[a-z]\w*\b(?![="])', expression))


def _scales(expression):
    names = _needs(expression)
    return "n" in names or any(_scales(RECIPES[name]) for name in names & RECIPES.keys())


class Data(dict):
    """The variables of cases.py at one scale and seed, each made when it is first needed."""

    def __init__(self, scale, seed):
        folder, uniform = Path(tempfile.mkdtemp(dir=Path.cwd())), np.random.default_rng(seed).random
        super().__init__(vars(inputs), n=scale, rng=seed, folder=folder, uniform=uniform, pd=pd)

    def __missing__(self, name):
        if name in cases.FUNCTIONS:
            self[name] = import_module(f"hemaclone.{name}")
        else:
            self.ready(name, RECIPES[name])()
        return self[name]

    def ready(self, name, expression):
        for needed in _needs(expression) & {*RECIPES, *cases.FUNCTIONS}:
            self[needed]
        return lambda: self.update({name: eval(expression, self)})


def functions(part):
    for name, expression, comment in _lines(cases.FUNCTIONS[part]):
        called = expression.split("(")[0].removeprefix(f"{part}.")
        prepare = partial(Data.ready, name=name, expression=expression)
        yield Case(
            f"{part}.{called}{f', {comment}' if comment else ''}", prepare, _scales(expression)
        )


def _tab(package, place):
    return import_module(f"pages.{package}").tabs()[place]


def _act(tab, action):
    compute, bars = tab.compute, []

    def watched(**values):
        # Without a server nothing is threaded, so `Tab.threaded` cannot say this.
        bars.append(bool(tab._working and tab._slow()))
        return compute(**values)

    tab.compute = watched
    action()
    tab.compute = compute
    if tab.error or not bars:
        raise ValueError(tab.error or "nothing was computed")
    return Waited(bars[0])


def _next_value(widget):
    options = getattr(widget, "values", None) or range(widget.end + 1)
    place = options.index(widget.value)
    return options[place + 1 if place + 1 < len(options) else place - 1]


def _tab_cases(package, place, layout):
    title = f"dashboard.{package}.{layout.name}"
    files = {name: file for name, file in cases.UPLOADS[package].items() if name in layout.controls}

    def opening(data):
        data[title] = tab = _tab(package, place)
        return partial(_act, tab, tab.open)

    def upload(data):
        chosen = {name: io.Upload(data[f].name, data[f].read_bytes()) for name, f in files.items()}
        data[title] = tab = _tab(package, place)
        return partial(_act, tab, partial(tab.set, **chosen))

    def move(name, data):
        if title not in data or (files and not data[title].values[next(iter(files))]):
            (upload if files else opening)(data)()
        tab = data[title]
        if name in cases.TYPED:
            return partial(_act, tab, partial(tab.set, **{name: cases.TYPED[name]}))
        widget = tab.controls[name].widget
        return partial(_act, tab, partial(setattr, widget, "value", _next_value(widget)))

    def answer(data):
        """Confirm in a menu what the reader took, which reads the file again."""
        upload(data)()
        card = data[title].controls[next(iter(files))].card
        card.button.clicks += 1
        firsts = {next(iter(menu.widget.options)): menu for menu in card.menus.values()}
        first = next(text for text in firsts if text.endswith(" (as read)"))
        menu, taken = firsts[first], first.removesuffix(" (as read)")
        return partial(_act, data[title], partial(menu.set, taken))

    yield Case(f"{title}: open", opening, scales=False)
    if files:
        yield Case(f"{title}: upload", upload)
        yield Case(f"{title}: answer a menu", answer)
    for name, control in layout.controls.items():
        if not isinstance(control, ui.Upload):
            yield Case(f"{title}: {name}", partial(move, name), scales=bool(files))


def dashboard(package):
    for place, tab in enumerate(import_module(f"pages.{package}").tabs()):
        yield from _tab_cases(package, place, tab)


def _files(analysis, data):
    return {name: str(data[file]) for name, file in cases.FILES[analysis].items()}


def _command(*arguments):
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])


def notebooks():
    def prepare(analysis, own, data):
        from hemaclone.launcher.execute import execute

        notebook = nbformat.read(analyses()[analysis], as_version=4)
        if own:
            notebook.cells = [
                cell
                for cell in notebook.cells
                if "published-only" not in cell.metadata.get("tags", [])
            ]
        return partial(execute, notebook, _files(analysis, data) if own else {})

    for analysis in analyses():
        yield Case(f"notebook.{analysis}, as shipped", partial(prepare, analysis, False), False)
        if analysis in cases.FILES:
            yield Case(f"notebook.{analysis}, own files", partial(prepare, analysis, True))


def reports():
    def prepare(analysis, data):
        options = [f"--data={name}={file}" for name, file in _files(analysis, data).items()]
        launcher = Path(sys.executable).with_name("hemaclone")
        return partial(_command, launcher, "report", analysis, *options)

    for analysis in cases.FILES:
        yield Case(f"report.{analysis}", partial(prepare, analysis))


def imports():
    def prepare(module, _):
        return partial(_command, sys.executable, "-c", f"import {module}")

    for module in ["hemaclone", *(f"hemaclone.{part}" for part in cases.FUNCTIONS)]:
        yield Case(f"import.{module}", partial(prepare, module), scales=False)


# Each group has a process of its own, so its first calls are those of a new session.
GROUPS = {
    **{("functions", part): partial(functions, part) for part in cases.FUNCTIONS},
    **{("dashboards", package): partial(dashboard, package) for package in cases.UPLOADS},
    ("notebooks", ""): notebooks,
    ("reports", ""): reports,
    ("imports", ""): imports,
}


@cache
def group(key):
    """The cases of one of `GROUPS`, by name."""
    return {case.name: case for case in GROUPS[key]()}
