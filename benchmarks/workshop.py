"""Time ``hemaclone serve --workshop`` with a room of visitors who each move a slider.

Run ``python benchmarks/workshop.py [NAME ... | mix] [--typed] [--fit NAME] [--chromium]`` on an
idle machine. A visitor is a real Bokeh session over a websocket, with no browser behind it.
"""

import argparse
import asyncio
import json
import random
import re
import sys
import tempfile
import time
from base64 import b64encode
from contextlib import suppress
from functools import cache
from importlib import import_module
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import psutil
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "browser"))
from driver import CHROMIUM, PATIENCE, Visitor, serving

from dashboards import SLIDERS, STOPWATCH
from hemaclone import fitness, mpn

PAUSE = (3, 5)  # seconds between one visitor's moves
SILENCE = 20  # seconds, after which a move with no redraw is an error
# A slider's result is sent all at once, so any part marks it. A new page's ends with its answer.
ANSWER = re.compile("class=answer")
RESULT = re.compile(r'class=answer|class=scroll|ColumnDataChanged|"attr": ?"data"')
ERROR = re.compile(r"class=error.{0,200}")
# Dashboard -> a box on its first tab, and what a visitor types there. No such result is shared.
TYPED = {
    "person": ("Name or id", "mine"),
    "risk": ("Driver mutations", "TP53 12%, TET2 4%"),
    "subgroups": ("Mutated genes", "TP53, TET2"),
    "fitness": ("Sheet", "mine"),
    "signatures": ("Sheet", "mine"),
}
# Dashboard -> the tab that fits, and the table to upload there, if any.
FITS = {
    "mpn": (1, lambda: mpn.simulate(mpn.JAK2, 20_000, rng=0)),
    "fitness": (0, lambda: fitness.simulate(5000, rng=0)),
    "subgroups": (3, lambda: None),
}


class Session:
    """What a browser says to the server, and when the answers come."""

    async def open(self, url: str) -> None:
        """Load the page, and wait for its first result."""
        patient = {"connect_timeout": PATIENCE, "request_timeout": PATIENCE}
        page = await AsyncHTTPClient(max_clients=1000).fetch(url, **patient)
        token = re.search(r'"token": ?"([^"]+)"', page.body.decode())[1]
        self._socket = await websocket_connect(
            HTTPRequest(f"ws{url.removeprefix('http')}/ws", **patient),
            subprotocols=["bokeh", token],
            max_message_size=2**30,
        )
        self._sent = 0
        await self._receive("ACK")
        self._send("PULL-DOC-REQ", {})
        content = await self._receive("PULL-DOC-REPLY")
        self._models: list[dict] = []
        self._note_models(content)
        ready = {"type": "event", "name": "document_ready", "values": {"type": "map"}}
        self._patch(kind="MessageSent", msg_type="bokeh_event", msg_data=ready)
        if "class=answer" not in content:
            await self.result(ANSWER)

    def find(self, kind: str, **attributes: str) -> dict:
        """The page's newest model of a kind that has these attributes."""
        return next(
            model
            for model in reversed(self._models)
            if str(model.get("name")).endswith(kind)
            and attributes.items() <= model.get("attributes", {}).items()
        )

    def change(self, model: dict, attribute: str, value: object) -> None:
        self._patch(kind="ModelChanged", model={"id": model["id"]}, attr=attribute, new=value)

    async def ask(self, model: dict, value: object) -> None:
        """Set a control and wait for the result, ignoring all that came before its receipt."""
        self.change(model, "value", value)
        await self._receive("OK")
        await self.result()

    async def result(self, mark: re.Pattern = RESULT) -> None:
        """Wait for a result, or raise the error that the page shows instead."""
        while True:
            content = await self._receive("PATCH-DOC")
            if "Choose a file" in content:  # a tab's controls come when it is first opened
                self._note_models(content)
            if error := ERROR.search(content):
                raise RuntimeError(error[0])
            if mark.search(content):
                return

    def close(self) -> None:
        self._socket.close()

    def _note_models(self, content: str) -> None:
        json.loads(content, object_hook=lambda part: self._models.append(part) or part)

    def _patch(self, **event: object) -> None:
        self._send("PATCH-DOC", {"events": [event]})

    def _send(self, kind: str, content: dict) -> None:
        self._sent += 1
        for part in ({"msgid": str(self._sent), "msgtype": kind}, {}, content):
            self._socket.write_message(json.dumps(part))

    async def _receive(self, kind: str) -> str:
        while True:
            header, _, content = [await self._frame() for _ in range(3)]
            header = json.loads(header)
            for _ in range(2 * header.get("num_buffers", 0)):
                await self._frame()
            if header["msgtype"] == "ERROR":
                raise RuntimeError(content[:200])
            if header["msgtype"] == kind and int(header.get("reqid", self._sent)) == self._sent:
                return content

    async def _frame(self) -> str:
        async with asyncio.timeout(3 * PATIENCE):  # wait_for can swallow a cancellation
            frame = await self._socket.read_message()
        if frame is None:
            raise RuntimeError("The server closed the connection.")
        return frame


@cache
def label_of(name: str) -> str:
    tab = import_module(f"pages.{name}").tabs()[0]
    return tab.controls[SLIDERS[name]].widget.label


async def slide(session: Session, name: str, until: float, redraws: list[float]) -> None:
    """Move a slider up to ten stops either side of where it began, never to where it is."""
    slider = session.find("Slider", title=label_of(name))
    here, last = slider["attributes"]["value"], slider["attributes"]["end"]
    stops = range(max(here - 10, 0), min(here + 10, last) + 1)
    if name == "subgroups":  # its model has two age groups, and nothing is redrawn within one
        stops = [0, here]
    rng = random.Random(slider["id"])
    due = time.perf_counter() + rng.uniform(0, np.mean(PAUSE))
    while due < until:
        await asyncio.sleep(due - time.perf_counter())
        began, here = time.perf_counter(), rng.choice([stop for stop in stops if stop != here])
        try:
            async with asyncio.timeout(SILENCE):
                await session.ask(slider, here)
        except TimeoutError:
            raise TimeoutError(f"{name} was not redrawn at stop {here}") from None
        redraws.append(time.perf_counter() - began)
        due = began + rng.uniform(*PAUSE)


async def keep_fitting(url: str, tab: int, content: bytes | None, fits: list[float]) -> None:
    """Ask for one long fit after another, until cancelled."""
    for turn in count():
        await (session := Session()).open(url)
        began = time.perf_counter()
        if tab:
            session.change(session.find("Tabs"), "active", tab)
            await session.result(ANSWER)
        if content:
            began, tags = (
                time.perf_counter(),
                ["large.csv", len(content), b64encode(content).decode(), turn],
            )
            session.change(session.find("Button", label="Choose a file…"), "tags", tags)
            await session.result(ANSWER)
        elif turn:  # the example's fit is remembered by now, so ask for another
            began, slider = time.perf_counter(), session.find("Slider")
            stops = slider["attributes"]
            await session.ask(slider, (stops["value"] + turn) % (stops["end"] + 1))
        fits.append(time.perf_counter() - began)
        session.close()


def watch_in_chromium(url: str, label: str, seconds: float) -> list[float]:
    """Seconds from a key press to the redrawn frame, in one real page."""
    from playwright.sync_api import sync_playwright

    redraws, until = [], time.perf_counter() + seconds
    with sync_playwright() as playwright:
        visitor = Visitor(playwright.chromium.launch(executable_path=CHROMIUM))
        visitor.open(url)
        visitor.page.evaluate(STOPWATCH)
        for key in cycle(["ArrowRight"] * 3 + ["ArrowLeft"] * 3):
            visitor.slider(label).press(key)
            visitor.page.wait_for_function("drawn && performance.now() > drawn + 1500", polling=200)
            redraws.append(visitor.page.evaluate("(drawn - pressed) / 1000"))
            if time.perf_counter() > until:
                break
    return redraws


async def visit(server, names: list[str], options: argparse.Namespace) -> str:
    process, memory = psutil.Process(server.process.pid), []

    async def weigh() -> None:
        while True:
            memory.append(process.memory_info().rss)
            await asyncio.sleep(0.1)

    background = [asyncio.create_task(weigh())]
    room = [(Session(), name) for name in islice(cycle(names), options.visitors)]
    began = time.perf_counter()
    await asyncio.gather(*(session.open(server.url_of(name)) for session, name in room))
    admitted, redraws, fits = time.perf_counter() - began, [], []
    for session, name in room:
        if options.typed and name in TYPED:
            label, text = TYPED[name]
            box = session.find("TextInput", title=label)
            if label == "Sheet":  # its name changes nothing on the page, so nothing comes back
                session.change(box, "value", text)
            else:
                await session.ask(box, text)
    if options.fit:
        tab, make = FITS[options.fit]
        content = None if (table := make()) is None else table.to_csv(index=False).encode()
        fitting = keep_fitting(server.url_of(options.fit), tab, content, fits)
        background.append(asyncio.create_task(fitting))
    cpu, until = sum(process.cpu_times()[:2]), time.perf_counter() + options.seconds
    jobs = [slide(session, name, until, redraws) for session, name in room]
    if options.chromium:
        page = server.url_of(names[0]), label_of(names[0]), options.seconds
        jobs.append(asyncio.to_thread(watch_in_chromium, *page))
    outcomes = await asyncio.gather(*jobs, return_exceptions=True)
    cpu = sum(process.cpu_times()[:2]) - cpu
    for task in background:
        task.cancel()
    with suppress(asyncio.CancelledError):
        outcomes += await asyncio.gather(*background, return_exceptions=True)
    for session, _ in room:
        session.close()
    errors = [outcome for outcome in outcomes if isinstance(outcome, Exception)]
    middle, high = 1000 * np.percentile(redraws or [np.nan], [50, 95])
    report = (
        f"redraw median {middle:.0f} ms, 95th percentile {high:.0f} ms in {len(redraws)} moves; "
        f"{len(errors)} errors; {len(room)} admitted in {admitted:.1f} s; "
        f"peak {max(memory) / 1e6:.0f} MB; "
    )
    if options.fit:
        report += f"{len(fits)} fits finished, the longest in {max(fits, default=0):.1f} s"
    else:
        report += f"{1000 * cpu / max(len(redraws), 1):.0f} ms of CPU a move"
    if seen := [outcome for outcome in outcomes if isinstance(outcome, list)]:
        report += f"; Chromium's median {1000 * np.median(seen[0]):.0f} ms"
    return "\n  ".join([report, *sorted(set(map(repr, errors)))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rooms", nargs="*", default=[*SLIDERS, "mix"], metavar="NAME")
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=30, help="of moving sliders")
    parser.add_argument("--typed", action="store_true", help="type first, so nothing is remembered")
    parser.add_argument("--fit", choices=FITS, help="one more visitor keeps fitting there")
    parser.add_argument("--chromium", action="store_true", help="one more visitor is a real page")
    options = parser.parse_args()
    for room in options.rooms:
        names = list(SLIDERS) if room == "mix" else [room]
        for name in names:
            label_of(name)  # its imports would hold up the visitors
        with tempfile.TemporaryDirectory() as folder, serving(folder, workshop=True) as server:
            report = asyncio.run(visit(server, names, options))
        print(f"{room} (load {psutil.getloadavg()[0]:.1f}): {report}", flush=True)


if __name__ == "__main__":
    main()
