"""A visitor's file: the control that chooses it, and what is known of it once it is chosen."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any
from weakref import WeakSet, WeakValueDictionary

import pandas as pd

from hemaclone import io, ui
from pages import menus

_TABLE_OPTIONS = ("columns", "units", "sheet")
_SHEETS_SHOWN = 4
_OPENINGS = 2  # a reader may open a table twice, but more are the blocks of one long file

# While a page reads a file, the reader's notes and warnings point to that file's menus.
_IN_PYTHON = io.Question.wording
_wording = ContextVar("wording", default=_IN_PYTHON)
io.Question.wording = lambda question: _wording.get()(question)


class Upload[Content]:
    """A file with its reader, the options to read it by, and all that has been worked out from it.

    It is one visitor's, and lasts until they change the file or an answer. It is false while they
    have chosen no file, and then keeps what they work out from the example.

    Attributes
    ----------
    previews
        The tables that the reader opened, whether or not it went on to fail.
    doubts
        What it warned of, and went on without.
    noted, inferred
        The questions that it left open, and those that it settled for itself.
    """

    def __init__(
        self,
        file: io.Upload | None,
        reader: Callable[..., Content],
        options: Mapping[str, Any],
        advise: Callable[[io.Question], str],
    ) -> None:
        self.file, self.name = file, file.name if file else ""
        self._reader, self._options, self._advise = reader, options, advise
        self.previews: Sequence[menus.Preview] = ()
        self._raised: io.InputError | None = None
        self.doubts: Sequence[io.InputError] = ()
        self.noted: Sequence[io.Question] = ()
        self.inferred: Sequence[io.Question] = ()
        self._steps: dict[Callable[..., Any], dict[Hashable, Any]] = {}
        self._lock = threading.Lock()  # two tabs may ask at once

    def __bool__(self) -> bool:
        return self.file is not None

    def read(self, *others: Hashable, **reporting: Any) -> Content:
        """`recall` what ``reader(file, *others, **options)`` gives."""
        with self._lock:
            return self.recall(self._read, *others, **reporting)

    def recall[Value](
        self, step: Callable[..., Value], /, *arguments: Hashable, most: int = 1, **fixed: Any
    ) -> Value:
        """Return ``step(*arguments, **fixed)``, and keep that step's `most` recent answers.

        They are kept by `arguments` alone, so `fixed` is for the likes of ``progress``.
        """
        known = self._steps.get(step, {})
        if arguments not in known:
            # A new dictionary, since another tab's thread may be reading the old one.
            known = dict([*known.items(), (arguments, step(*arguments, **fixed))][-most:])
            self._steps[step] = known
        return known[arguments]

    def has_raised(self, error: io.InputError) -> bool:
        """Whether this error stopped this file's reader."""
        return self._raised is not None and self._raised.problem == error.problem

    def _read(self, *others: Hashable, **reporting: Any) -> Content:
        with self._watched([each for each in others if isinstance(each, Upload)]):
            content = self._reader(self.file, *others, **self._options, **reporting)
        record = io.Reading.of(content) or getattr(content, "reading", None) or content
        if not isinstance(record, pd.DataFrame):
            questions = getattr(record, "questions", ())
            self.doubts = getattr(record, "doubts", ())
            unsettled = [*questions, *(each.question for each in self.doubts if each.question)]
            self.noted = [*self.noted, *(each for each in unsettled if each.answer is None)]
            self.inferred = [each for each in questions if each.answer is not None]
        return content

    @contextmanager
    def _watched(self, others: Sequence[Upload[Any]]) -> Iterator[None]:
        tables: dict[str, list[io.cells.Layout]] = {}
        noted: list[io.Question] = []

        def keep(table: io.cells.Layout) -> None:
            if len(same := tables.setdefault(table.name, [])) < _OPENINGS:
                same.append(table)

        def note(question: io.Question) -> str:
            noted.append(question)
            return self._advise(question)

        token, self._raised = _wording.set(note), None
        with io.cells.watching(keep):
            try:
                yield
            except io.InputError as error:
                if any(other.has_raised(error) for other in others):
                    raise
                self._raised = error.at()  # a copy, whose traceback holds no table
                if self.file and not tables and error.question and error.question.option == "sheet":
                    for sheet in error.question.choices[:_SHEETS_SHOWN]:
                        with suppress(io.InputError):
                            io.cells.find_table(self.file, sheet, lambda _: False)
                raise
            finally:
                _wording.reset(token)
                self.previews, self.noted = [*map(menus.Preview.of, tables.values())], noted


class Chooser(ui.Upload):
    """A file chooser whose reader's questions become menus. Its value is an `Upload`.

    Parameters
    ----------
    reader
        Called with the file, and with the visitor's answers by keyword. The questions that it
        settled are found in its result's `io.Reading`, ``reading`` or ``questions``.
    offers
        Questions that the visitor may answer unasked, beside those of an `io.Table`. One with no
        choices is answered with a column.
    without
        The keywords that the reader does not take, though a table inside the file may ask for them.
    labels
        By keyword, the label of another file's chooser that the reader may ask for.
    twin
        Another tab's chooser. A file that is given to both is settled, read and fitted once.
    **chooser
        For `ui.Upload`.
    """

    def __init__(
        self,
        label: str,
        help: str,
        *,
        reader: Callable[..., Any],
        offers: Sequence[io.Question] = (),
        without: Collection[str] = (),
        labels: Mapping[str, str] | None = None,
        twin: Chooser | None = None,
        **chooser: Any,
    ) -> None:
        super().__init__(label, help, **chooser)
        self._reader, self._offers = reader, offers
        self._without, self._labels = without, labels or {}
        self.card = menus.Card(label, self._tell)
        self.above = [self.card.view]
        # Weak, so that a file is forgotten as soon as no chooser holds it.
        self._held: WeakValueDictionary[Hashable, Upload[Any]] = (
            twin._held if twin else WeakValueDictionary()
        )
        self._twins: WeakSet[Chooser] = twin._twins if twin else WeakSet()
        self._twins.add(self)
        self._upload = self.get()

    def get(self) -> Any:
        file, options = super().get(), self.card.options
        new = Upload(file, self._reader, options, self._advise)
        self._upload = self._held.setdefault((file, repr(options)), new)
        return self._upload

    def claim(self, error: io.InputError) -> int:
        if not (upload := self._upload):
            return 0
        field = error.question.field if error.question else error.field
        # Each sign outweighs all that follow it. One workbook may hold both of a tab's tables.
        signs = (
            (error.source or "").startswith(upload.name),
            any(table.name == error.source for table in upload.previews),
            any(field in table.fields for table in upload.previews),
            upload.has_raised(error),
        )
        return 1 + sum(sign << place for place, sign in enumerate(reversed(signs)))

    def follow(self, error: io.InputError | None) -> str:
        upload, asked = self._upload, self._question(error)
        if upload:
            named = [table for table in upload.previews if error and table.name == error.source]
            taken = [question for table in upload.previews for question in table.questions]
            headers = tuple(header for table in upload.previews for header in table.header)
            offers = [replace(each, choices=each.choices or headers) for each in self._offers]
            self.card.show(
                named or upload.previews,
                [*filter(self._can_ask, upload.noted), *filter(None, [asked])],
                [*filter(self._can_ask, [*taken, *offers, *upload.inferred])],
                cautions=[doubt.worded(self._advise) for doubt in upload.doubts],
                stopped=error is not None,
            )
        if error is None:
            return ""
        if asked and asked.option == "columns":
            error = error.at(remedy="")  # the menu does what editing the header would
        return error.at(question=asked or error.question).worded(
            lambda question: self._advise(question, is_shown=asked is not None)
        )

    def _changed(self) -> None:
        tags = self._choose.tags[:3]
        same = (each for each in self._twins if each is not self and each._choose.tags[:3] == tags)
        self.card.restart(tags[0] if tags else None, like=next((each.card for each in same), None))
        self._upload = Upload(None, self._reader, {}, self._advise)
        super()._changed()

    def _can_ask(self, question: io.Question) -> bool:
        return menus.has_menu(question) and question.option not in self._without

    def _question(self, error: io.InputError | None) -> io.Question | None:
        """The error's question, if this file's menus can settle it."""
        if error is None or (question := error.question) is None:
            return None
        previews = self._upload.previews
        is_own = self._upload.has_raised(error)
        if question.codes and not menus.has_menu(question):  # so many that the column is wrong
            question = io.Question("columns", question.field)
        if question.option == "columns" and question.field and not (is_own and question.choices):
            # A fit sees our names for the columns, and the visitor must be offered the file's.
            ours = {field for table in previews for field in table.fields}
            others = [choice for choice in question.choices if choice not in ours]
            headers = [header for table in previews for header in table.header]
            question = replace(question, choices=tuple(dict.fromkeys(others + headers)))
        is_taken = is_own or question.option in _TABLE_OPTIONS
        return question if is_taken and self._can_ask(question) else None

    def _advise(self, question: io.Question, *, is_shown: bool = True) -> str:
        """How to answer a question on this page."""
        if chooser := self._labels.get(question.option):
            return f"choose a file under “{chooser}”"
        if is_shown and self._can_ask(question):
            if question.codes:
                return "say in the menus what each code means"
            how = "choose from the menu" if question.choices else "fill in the box"
            return f"{how} “{menus.label(question)}”"
        if question.option in ("columns", "units") and self._upload.previews:
            return f"press “{menus.SHOW_ALL}”"
        if question.option == "columns" and question.field:  # none to choose from, as in a VCF
            return ""
        return f"in a notebook, {_IN_PYTHON(question)}"
