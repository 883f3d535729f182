"""A dashboard is a page of tabs, and a tab is controls plus a function from them to a result."""

import logging
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import holoviews as hv
import pandas as pd
import panel as pn

from hemaclone import io
from hemaclone.text import NOTICE
from hemaclone.ui import look
from hemaclone.ui.kit import _room, session
from hemaclone.ui.kit.controls import Choice, Control, Menu, Slider, Upload
from hemaclone.ui.kit.outputs import Figure, Table

SIDEBAR = 310  # pixels

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """All that a tab shows. Every string is shown as plain text.

    Attributes
    ----------
    answer
        The answer, in a plain sentence.
    source
        Where the data or parameters come from.
    figures, tables
        By name, which also names the download.
    cautions
        Reasons not to take the answer at face value.
    reading
        How the user's file was read, to be folded under the answer. Lost rows are not folded.
    downloads
        By a table's name, what its button saves, if that is fuller than what is shown.
    menus
        By the name of a `Menu` control, the names to offer and the one that this result is about.
    """

    answer: str
    source: str
    figures: Mapping[str, hv.Overlay] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    reading: io.Reading | None = None
    downloads: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    menus: Mapping[str, tuple[Sequence[str], str]] = field(default_factory=dict)


class Tab:
    """Controls beside the result of ``compute(**their values)``, kept up to date.

    Parameters
    ----------
    compute
        Returns a `Result`, or raises a ValueError whose message tells the user what to change.
        The message is shown, and the last good result stays.
    controls
        By the name of the argument that each one supplies.
    borrowed
        Likewise, the controls of other tabs that this one heeds but does not show.
    presets
        ``{button's label: {control's name: value}}``.
    working
        If `compute` may take more than a moment, what to say beside the progress bar. It then
        runs in another thread, so that the page and other visitors' pages stay alive.
    counts_steps
        Whether that thread also gives `compute` a ``progress(done, total)`` that fills the bar.
    slow
        Whether the next result needs that thread, if only some do.
    remember
        Whether a server may reuse results for other visitors. It does so only while nothing is
        typed or uploaded. `compute` must depend on nothing of the visitor's but its arguments.
    """

    def __init__(
        self,
        name: str,
        compute: Callable[..., Result],
        controls: Mapping[str, Control],
        *,
        borrowed: Mapping[str, Control] | None = None,
        presets: Mapping[str, Mapping[str, Any]] | None = None,
        working: str | None = None,
        counts_steps: bool = False,
        slow: Callable[[], bool] = lambda: True,
        remember: bool = False,
    ) -> None:
        self.name, self.controls = name, {**controls, **(borrowed or {})}
        self.result: Result | None = None
        self.error: str | None = None
        self.compute, self._working, self._counts_steps = compute, working, counts_steps
        self._schedule = session.scheduler()
        self._slow = slow
        self._example = self.values if remember and self._schedule else None
        self._example_menus: dict[str, Sequence[str]] = {}
        self._files: list[object] = []
        self._stale, self._running, self._in_front = True, False, False
        self._figures: dict[str, Figure] = {}
        self._tables: dict[str, Table] = {}
        self._status = look.pane(visible=False)
        # It floats, so that the figures do not jump at each move of a slider.
        self._busy = look.pane(styles={"position": "fixed", "z-index": "9"}, sizing_mode=None)
        self._answer = look.pane()
        self._figure_grid, self._table_grid = _grid(), _grid()
        sidebar = pn.Column(
            *([self._preset_buttons(presets)] if presets else []),
            *(control.view for control in controls.values()),
            width=SIDEBAR,
            styles={"gap": "14px", "padding": "14px 22px"},
            stylesheets=[look.SCREEN_ONLY],
        )
        main = look.stack(
            self._busy,
            self._status,
            *(view for control in self.controls.values() for view in control.above),
            self._answer,
            self._figure_grid,
            self._table_grid,
            gap=12,
            styles={"padding": "14px 22px"},
        )
        self.view = pn.Row(
            sidebar,
            main,
            sizing_mode="stretch_width",
            styles={
                "background": f"linear-gradient(to right, {look.WASH} {SIDEBAR}px, white 0)",
                "min-height": "calc(100vh - 75px)",
            },
        )
        for control in self.controls.values():
            control.watch(self._request)

    @property
    def values(self) -> dict[str, Any]:
        """The controls' values, by name."""
        return {name: control.get() for name, control in self.controls.items()}

    @property
    def threaded(self) -> bool:
        """Whether results are worked out in another thread."""
        return bool(self._working and self._schedule and self._slow())

    def open(self) -> None:
        """Work out the result, unless it is up to date, and follow the controls from now on."""
        self._in_front = True
        if self._stale and not self._running:
            self._running = True
            self._run()

    def set(self, **values: Any) -> None:
        """Move several controls, and work out the result once."""
        running, self._running = self._running, True
        try:
            for name, value in values.items():
                self.controls[name].set(value)
        finally:
            self._running, self._in_front = running, True
        self._request()

    def _preset_buttons(self, presets: Mapping[str, Mapping[str, Any]]) -> pn.FlexBox:
        buttons = [
            pn.widgets.Button(
                label=label,
                on_click=lambda _, values=values: self.set(**values),
                margin=0,
                stylesheets=[look.BUTTON],
            )
            for label, values in presets.items()
        ]
        return pn.FlexBox(*buttons, gap="6px")

    def _request(self) -> None:
        # Changes that arrive during a run are answered together by the next one. A hidden tab
        # catches up when it is opened, so that no slider waits for it.
        self._stale = True
        if self._in_front and not self._running:
            self._running = True
            if self._schedule:
                self._schedule(self._run)
            else:
                self._run()

    def _run(self) -> None:
        self._stale = False
        try:
            values = self.values
        except ValueError as error:
            self._finish(partial(_raise, error))
            return
        key = self._key(values)
        work = partial(self._work, key, **values)
        if self.threaded and (schedule := self._schedule) and not _room.recall(key):
            self._advance()
            if self._counts_steps:
                work = partial(
                    work, progress=lambda *steps: schedule(partial(self._advance, *steps))
                )
            uploads = [each for each in self.controls.values() if isinstance(each, Upload)]
            files: list[object] = [upload.chosen for upload in uploads if upload.chosen]
            queue = _room.queue(
                self.name, uploaded=bool(files), new=bool(files) and files != self._files
            )
            self._files = files
            # A request may be superseded while it waits its turn; `_finish` then starts afresh.
            future = queue.submit(lambda: cast(Result, None) if self._stale else work())
            future.add_done_callback(lambda _: schedule(partial(self._finish, future.result)))
        else:
            self._finish(work)

    def _key(self, values: Mapping[str, Any]) -> Hashable:
        """What a result is remembered by, or None if it could hold anything of this visitor's."""
        if self._example is None:
            return None
        chosen = []
        for name, control in self.controls.items():
            value = values[name]
            if value == self._example[name]:
                continue
            is_listed = isinstance(control, Slider | Choice)
            if not (is_listed or value in self._example_menus.get(name, ())):
                return None
            chosen.append((name, repr(value)))
        function: Any = getattr(self.compute, "func", self.compute)
        return function.__code__, self.name, tuple(chosen)

    def _work(self, key: Hashable, /, **arguments: Any) -> Result:
        if key is None:
            return self.compute(**arguments)
        result = _room.recall(key) or self.compute(**arguments)
        _room.remember(key, result)
        self._example_menus = {name: names for name, (names, _) in result.menus.items()}
        return result

    def _advance(self, done: int = 0, total: int = 0) -> None:
        filled = f" value={done:d} max={total:d}" if done else ""
        busy = f"<p class=busy role=status><progress{filled}></progress>{{}}</p>"
        self._busy.object = look.markup(busy, self._working)

    def _finish(self, outcome: Callable[[], Result]) -> None:
        if self._stale:
            self._run()
            return
        try:
            result = outcome()
            with session.together():
                self._show(result)
                self._follow(None)
        except ValueError as error:
            with session.together():
                self._follow(error)
        except Exception as error:
            _log.exception("The %r tab failed", self.name)
            self._complain(f"This is a fault in hemaclone: {type(error).__name__}: {error}")
        finally:
            self._stale = self._running = False  # filling a menu asks for nothing new

    def _follow(self, refusal: ValueError | None) -> None:
        """Let the controls catch up, and have the one that an error is about word it."""
        controls, message = list(self.controls.values()), str(refusal)
        if isinstance(refusal, io.InputError) and controls:
            owner = max(controls, key=lambda control: control.claim(refusal))
            controls.remove(owner)
            message = owner.follow(refusal)
        for control in controls:
            control.follow(None)
        if refusal is not None:
            self._complain(message)

    def _show(self, result: Result) -> None:
        figures = _cards(self._figures, Figure, result.figures)
        for name, figure in figures.items():
            figure.show(result.figures[name])
            alone = len(figures) % 2 == 1 and name == list(figures)[-1]
            figure.view.object.styles = figure.view.object.styles | look.span(whole_row=alone)
        tables = _cards(self._tables, Table, result.tables)
        for name, table in tables.items():
            table.show(result.tables[name], result.downloads.get(name))
        _fill(self._figure_grid, figures)
        _fill(self._table_grid, tables)
        for name, offer in result.menus.items():
            cast(Menu, self.controls[name]).offer(*offer)
        self._answer.object = _answer_html(result)
        self.result, self.error = result, None
        self._say("")

    def _complain(self, message: str) -> None:
        self.error = message
        kept = (
            "<p class=quiet>The last good result is still shown below.</p>" if self.result else ""
        )
        self._say(f"<div class=error role=alert>{look.markup('<p>{}</p>', message)}{kept}</div>")

    def _say(self, html: str) -> None:
        self._status.param.update(object=html, visible=bool(html))
        self._busy.object = ""


def page(title: str, *tabs: Tab, printable: bool = False) -> pn.Column:
    """Lay out tabs under a title, each to be worked out when it is opened.

    The first is worked out now or, if it has a progress bar, once `show` has put the page up.
    A `printable` page has a button that prints it on A4.
    """
    header = pn.Row(
        look.pane(look.markup('<a href="/">hemaclone</a><h1>{}</h1>', title)),
        look.pane(look.markup("<p class=quiet>{}</p>", NOTICE), sizing_mode=None, align="center"),
        *([look.print_button()] if printable else []),
        sizing_mode="stretch_width",
        styles={"padding": "10px 22px 2px"},
    )
    # A hidden tab's controls are not built for the browser until it is opened.
    holders = [tabs[0].view, *(pn.Column(sizing_mode="stretch_width") for _ in tabs[1:])]

    def bring_forward(place: int) -> None:
        if not holders[place].objects:
            holders[place].objects = [tabs[place].view]
        for tab in tabs:
            tab._in_front = False
        tabs[place].open()

    body = pn.Tabs(
        *((tab.name, holder) for tab, holder in zip(tabs, holders, strict=True)),
        sizing_mode="stretch_width",
        stylesheets=[look.TABS],
    )
    body.param.watch(lambda event: bring_forward(event.new), "active")
    whole = pn.Column(header, body, name=title, sizing_mode="stretch_width")
    if tabs[0].threaded:
        session.when_shown(whole, tabs[0].open)
    else:
        tabs[0].open()
    return whole


def _answer_html(result: Result) -> str:
    html = look.markup("<p>{}</p><p class=quiet>{}</p>", result.answer, result.source)
    cautions = [*(result.reading.losses() if result.reading else []), *result.cautions]
    html += "".join(look.markup("<p class=caution>{}</p>", line) for line in cautions)
    if result.reading:
        steps = result.reading.sentences(lambda _: "")  # advice is for the file's control to give
        lines = "".join(look.markup("<li>{}</li>", line) for line in steps)
        summary = "<summary>How the file was read</summary>"
        html += f"<details class=quiet>{summary}<ul>{lines}</ul></details>"
    return f"<div class=answer>{html}</div>"


def _grid() -> pn.Column:
    columns = "repeat(auto-fit, minmax(max(400px, 40%), 1fr))"
    return look.stack(gap=18, styles={"display": "grid", "grid-template-columns": columns})


def _cards(made: dict[str, Any], kind: type, names: Iterable[str]) -> dict[str, Any]:
    made.update({name: kind(name) for name in names if name not in made})
    return {name: made[name] for name in names}


def _fill(grid: pn.Column, cards: Mapping[str, Any]) -> None:
    views = [card.view for card in cards.values()]
    if views != grid.objects:
        grid.objects = views


def _raise(error: Exception) -> Result:
    raise error
