"""Several visitors' tabs on one event loop, as in a workshop."""

import asyncio
import threading
from collections import OrderedDict
from importlib import import_module

import pandas as pd
import pytest

from hemaclone import io, ui
from hemaclone.ui.kit import _room


@pytest.fixture(autouse=True)
def results(monkeypatch):
    monkeypatch.setattr(_room, "_results", OrderedDict())
    return _room._results


def make_tab(compute, name="Tab", **options):
    controls = {
        "size": ui.Slider("Size", "Help.", values=range(9), value=0),
        "text": ui.Text("Text", "Help.", value="example"),
        "file": ui.Upload("File", "Help.", template=pd.DataFrame()),
        "person": ui.Menu("Person", "Help."),
    }
    return ui.Tab(name, compute, controls, working="Thinking", **options)


def echo(*, size, text, file, person):
    names = [file.content.decode()] if file else ["Ann", "Bob"]
    chosen = person if person in names else names[0]
    return ui.Result(f"{size} {text} {chosen}", "", menus={"person": (names, chosen)})


async def settled(tab):
    async with asyncio.timeout(120):
        while tab._running:
            await asyncio.sleep(0.002)
    assert tab.error is None
    return tab.result


async def ask(tab, **values):
    tab.set(**values)
    return await settled(tab)


def test_the_example_is_worked_out_once_for_all_and_the_oldest_is_forgotten(results, monkeypatch):
    monkeypatch.setattr(_room, "REMEMBERED", 3)

    async def visit():
        one, two, private = (make_tab(echo, remember=wish) for wish in (True, True, False))
        assert await ask(one, size=1) is await ask(two, size=1) is not await ask(private, size=1)
        assert await ask(one, person="Bob") is await ask(two, person="Bob")
        for size in range(9):
            assert (await ask(one, size=size)).answer == f"{size} example Bob"

    asyncio.run(visit())
    assert len(results) == 3


def test_nothing_typed_or_uploaded_is_remembered_or_shown_to_another(results):
    async def visit():
        one, two = make_tab(echo, remember=True), make_tab(echo, remember=True)
        assert (await ask(one, text="secret")).answer == "0 secret Ann"
        assert (await ask(two)).answer == "0 example Ann"
        await ask(one, text="example", file=io.Upload("same.csv", b"secret-1"))
        await ask(two, file=io.Upload("same.csv", b"secret-2"))
        assert [tab.result.answer[-8:] for tab in (one, two)] == ["secret-1", "secret-2"]
        await ask(one, file=None)  # the menu still holds a name from the file

    asyncio.run(visit())
    assert results and "secret" not in repr(results)


@pytest.mark.parametrize(
    ("package", "typed"),
    [
        ("person", {"visits": "70: TP53 12%"}),
        ("risk", {"mutations": "JAK2 12%"}),
        ("risk", {"counts": {"rdw": "16"}}),
        ("subgroups", {"karyotype": "normal"}),
    ],
)
def test_a_dashboard_keeps_what_is_typed_to_its_visitor(package, typed, results):
    async def visit():
        one, two = (import_module(f"pages.{package}").tabs()[0] for _ in range(2))
        example = await ask(one)
        assert (await ask(one, **typed)).answer != example.answer
        assert await ask(two) is example

    asyncio.run(visit())
    assert len(results) == 1


def test_more_held_fits_than_threads_leave_a_slider_answering_and_drop_what_is_superseded():
    release, fitted = threading.Event(), []

    def compute(*, size, text, file, person):
        if file and file.name == "long.csv":
            fitted.append(size)
            assert release.wait(60)
        return ui.Result(str(size), "")

    async def visit():
        browsing, uploaded, *fitters = (make_tab(compute) for _ in range(12))
        await ask(uploaded, file=io.Upload("short.csv", b"1"))
        for tab in fitters:
            tab.set(file=io.Upload("long.csv", b"1"))
        try:
            for tab in (browsing, uploaded):
                assert (await ask(tab, size=5)).answer == "5"
            assert not any(tab.result for tab in fitters)
            for tab in fitters:
                tab.set(size=7)
        finally:
            release.set()
        assert {(await settled(tab)).answer for tab in fitters} == {"7"}

    asyncio.run(visit())
    assert fitted.count(0) <= _room.THREADS
