"""The card that settles how one file is read: its first rows, and a menu for each question."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import panel as pn

from hemaclone import io, ui
from hemaclone.text import quoted
from hemaclone.ui import look

SHOW_ALL = "Check or change how it was read"
NO_COLUMN = "None of these"
ANOTHER = "Add a column for"

_ROWS, _COLUMNS, _LETTERS = 5, 80, 40  # the most that a preview shows
_MOST_CODES = 12  # a column with more values is no coding
_UNSAID = object()  # a menu's value until the visitor chooses, since None means "no column"
_WHOLE: Sequence[Any] = [None]  # stands for the codes of a question that has none
_CAPITALS = {"vaf", "aml", "rdw", "mcv", "wbc", "af", "id"}
_GRID = {"display": "grid", "grid-template-columns": "repeat(auto-fill, minmax(210px, 1fr))"}

Topic = tuple[str, str | None]  # a question's option and field


@dataclass(frozen=True)
class Preview:
    """What a reader saw of one table, and all that could be changed about how it read it."""

    name: str
    header: Sequence[str]
    rows: Mapping[Any, Sequence[str]]  # the first, by their numbers in the file
    fields: Sequence[str]
    questions: Sequence[io.Question]

    @classmethod
    def of(cls, openings: Sequence[io.cells.Layout]) -> Self:
        """From each time that the reader opened the table."""
        table = openings[0]
        wanted = {field.name: field for each in openings for field in each.wanted}
        taken = {name: column for each in openings for name, column in each.taken.items()}
        shown = range(min(len(table.header), _COLUMNS))
        cells = zip(*(table.text(at, _ROWS).to_pylist() for at in shown), strict=True)
        headers, questions = tuple(dict.fromkeys(table.header)), list(table.questions)
        for field in wanted.values():
            if (column := taken.get(field.name)) is None:
                continue
            origins = ", ".join(dict.fromkeys(column.origins))
            questions.append(io.Question("columns", field.name, headers, answer=origins))
            if len(units := tuple(unit.name for unit in getattr(field, "units", ()))) > 1:
                questions.append(io.Question("units", field.name, units))
            questions += column.questions
        rows = dict(zip(table.rows[:_ROWS], cells, strict=False))
        return cls(table.name, list(table.header), rows, list(wanted), questions)


def label(question: io.Question, code: str | None = None) -> str:
    """The label of a question's menu, or of the menu for one of its codes."""
    field, option = _spoken(question.field or ""), _spoken(question.option)
    if code is not None:
        return f"In {field or option}, {quoted(code)} means"
    name = option[0].upper() + option[1:]
    if not field:
        return name
    if "day first" in question.choices:
        return f"Order of {field}"
    lead = {"columns": "Column for", "units": "Unit of"}.get(option, f"{name} for")
    return f"{lead} {field}"


def has_menu(question: io.Question) -> bool:
    """Whether a question can be put as menus. A unit with no choices gets a box to type in."""
    is_unit = question.option == "units" and question.field is not None
    return len(question.codes) <= _MOST_CODES and bool(question.choices or is_unit)


class Card:
    """One file's first rows and menus, and the answers that the visitor has given.

    Questions that were asked or answered are always in view. The rest are behind a button.
    """

    def __init__(self, title: str, changed: Callable[[], None]) -> None:
        self._title, self._changed = title, changed
        self.menus: dict[str, ui.Control] = {}  # those in view, by label
        self._made: dict[tuple[io.Question, str | None], ui.Control] = {}
        self._answered: dict[Topic, io.Question] = {}
        self._answers: dict[Topic, dict[str | None, Any]] = {}  # by code, or under None
        self._asked: list[io.Question] = []
        self._others: Sequence[io.Question] = ()
        self._previews: Sequence[Preview] = ()
        self._cautions: Sequence[str] = ()
        self._is_stopped = False
        self.view = look.stack(gap=8, styles=look.CARD)
        self.view.param.update(
            visible=False, stylesheets=[*self.view.stylesheets, look.SCREEN_ONLY]
        )

    @property
    def options(self) -> dict[str, Any]:
        """The answers, as the reader's keywords."""
        options: dict[str, Any] = {}
        for (option, field), answers in self._answers.items():
            codes = _codes(self._answered[option, field])
            if any(code not in answers for code in codes or _WHOLE):
                continue  # half a coding would leave the other codes their usual meanings
            value = ", ".join(f"{code}={answers[code]}" for code in codes) or answers[None]
            options[option] = value if field is None else options.get(option, {}) | {field: value}
        return options

    def restart(self, name: str | None, like: Card | None = None) -> None:
        """Forget all about the last file. Another card may have the answers for this one."""
        self._answered = dict(like._answered) if like else {}
        self._answers = {k: dict(v) for k, v in like._answers.items()} if like else {}
        self._made, self.menus, self.view.visible = {}, {}, False
        if name is None:
            self.view.objects = []
            return
        heading = look.pane(look.markup("<h2>{}: {}</h2>", self._title, name), align="center")
        self.button = pn.widgets.Button(
            label=SHOW_ALL, on_click=self._fold, margin=0, stylesheets=[look.BUTTON]
        )
        self._rows, self._grid = look.pane(), look.stack(gap=10, styles=_GRID)
        top = pn.Row(heading, self.button, sizing_mode="stretch_width")
        self.view.objects = [top, self._rows, self._grid]

    def show(
        self,
        previews: Sequence[Preview],
        asked: Iterable[io.Question],
        others: Sequence[io.Question],
        *,
        cautions: Sequence[str],
        stopped: bool,
    ) -> None:
        """Follow a reading, which `asked` some questions and settled `others` for itself."""
        self._previews, self._asked, self._others = previews, list(asked), others
        self._cautions, self._is_stopped = cautions, stopped
        self._draw()

    def _fold(self, _: object) -> None:
        self.button.label = "Show less" if self.button.label == SHOW_ALL else SHOW_ALL
        self._draw()

    def _draw(self) -> None:
        is_open = self.button.label != SHOW_ALL
        questions = _by_topic(self._others if is_open else ())
        for question in self._asked:  # one that is asked again may have new choices
            if (topic := (question.option, question.field)) in self._answered:
                self._renew(topic, question)
        questions |= self._answered | _by_topic(self._asked)
        self.menus = {
            label(question, code): self._menu(question, code)
            for question in questions.values()
            for code in _codes(question) or _WHOLE
        }
        if is_open and (adder := self._adder(questions)):
            self.menus[ANOTHER] = adder
        if (views := [menu.view for menu in self.menus.values()]) != self._grid.objects:
            self._grid.objects = views
        tables = self._previews if is_open or self._is_stopped else ()
        html = "".join(look.markup("<p class=caution>{}</p>", line) for line in self._cautions)
        html += "".join(_html(table, named=len(tables) > 1) for table in tables)
        self._rows.param.update(object=html, visible=bool(html))
        self._grid.visible = bool(views)
        self.view.visible = bool(views or self._previews or self._others)

    def _renew(self, topic: Topic, question: io.Question) -> None:
        if question.codes != self._answered[topic].codes:
            self._answers[topic] = {}
        self._answered[topic] = question

    def _menu(self, question: io.Question, code: str | None) -> ui.Control:
        if (question, code) in self._made:
            return self._made[question, code]
        given = self._answers.get((question.option, question.field), {})
        menu: ui.Control
        if question.choices:
            unsaid = "Choose…" if question in self._asked else "Work it out"
            first = {f"{question.answer} (as read)" if question.answer else unsaid: _UNSAID}
            none = f"None: {question.none}" if question.none else NO_COLUMN
            last = {none: None} if question.none or question.option == "columns" else {}
            options = first | {choice: choice for choice in question.choices} | last
            if code in given and given[code] not in options.values():
                options[given[code]] = given[code]
            menu = ui.Choice(label(question, code), "", options=options)
        else:
            menu = ui.Text(label(question), "Type it, then press Enter.")
        if code in given:
            menu.set(given[code])
        menu.watch(partial(self._answer, question, code, menu))
        self._made[question, code] = menu
        return menu

    def _answer(self, question: io.Question, code: str | None, menu: ui.Control) -> None:
        before, value, topic = self.options, menu.get(), (question.option, question.field)
        self._answered[topic] = question
        answers = self._answers.setdefault(topic, {})
        answers[code] = value
        if value is _UNSAID or (value is None and not question.choices):
            del answers[code]
        # What was said of one sheet or column is not known of another.
        if question.option == "sheet":
            self._forget(lambda other: other != topic)
        elif question.option == "columns":
            self._forget(lambda other: other != topic and other[1] == question.field)
        if self.options != before:
            self._changed()

    def _forget(self, is_stale: Callable[[Topic], bool]) -> None:
        for topic in [*filter(is_stale, self._answered)]:
            del self._answered[topic]
            self._answers.pop(topic, None)
        self._made = {
            (question, code): menu
            for (question, code), menu in self._made.items()
            if not is_stale((question.option, question.field))
        }

    def _adder(self, shown: Mapping[Topic, io.Question]) -> ui.Control | None:
        """A menu of the fields that have no column. Choosing one brings up its own menu."""
        spare = {
            _spoken(field): io.Question("columns", field, tuple(table.header))
            for table in self._previews
            for field in table.fields
            if ("columns", field) not in shown
        }
        if not spare:
            return None
        menu = ui.Choice(ANOTHER, "", options={"Choose…": None} | spare)

        def add() -> None:
            self._asked.append(menu.get())
            self._draw()

        menu.watch(add)
        return menu


def _by_topic(questions: Iterable[io.Question]) -> dict[Topic, io.Question]:
    return {(each.option, each.field): each for each in questions if has_menu(each)}


def _codes(question: io.Question) -> Sequence[str]:
    """The codes to ask about. A word that is itself a choice is plain, but a number never is."""
    plain = {choice.casefold() for choice in question.choices if choice.isalpha()}
    return [code for code in question.codes if code.casefold() not in plain] or question.codes


def _spoken(field: str) -> str:
    field = re.sub(r"^([a-z]+)\.([a-z_]+)$", r"\2_in_\1", field)  # one table's, as labs.value
    return " ".join(word.upper() if word in _CAPITALS else word for word in field.split("_"))


def _html(table: Preview, *, named: bool) -> str:
    def line(tag: str, first: object, cells: Sequence[str]) -> str:
        cut = [cell if len(cell) <= _LETTERS else f"{cell[:_LETTERS]}…" for cell in cells]
        return look.markup("<tr><th class=quiet>{}" + f"<{tag}>{{}}" * len(cut), first, *cut)

    lines = [line("th", "Row", table.header[:_COLUMNS])]
    lines += [line("td", number, cells) for number, cells in table.rows.items()]
    cut = f", in {_COLUMNS} of {len(table.header):,} columns" * (len(table.header) > _COLUMNS)
    caption = f"The first rows{f' of {table.name}' * named}, as they were read{cut}."
    grid = f"<div class='scroll preview'><table>{''.join(lines)}</table></div>"
    return look.markup("<p class=help>{}</p>", caption) + grid
