"""A visitor's file: the control that chooses it, and what is known of it once it is chosen."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from hemaclone import io, ui
from hemaclone.text import listed, quoted

Content = TypeVar("Content")
Value = TypeVar("Value")


class Upload(Generic[Content]):
    """A file with its reader, the options to read it by, and all that has been worked out from it.

    It is one visitor's, and lasts until they change the file or an option. It is false while they
    have chosen no file, and then keeps what they work out from the example.
    """

    def __init__(
        self,
        file: io.Upload | None,
        reader: Callable[..., Content],
        options: Mapping[str, Any],
        labels: Mapping[str, str],
    ) -> None:
        self.file, self.name = file, file.name if file else ""
        self._reader, self._options, self._labels = reader, options, labels
        self._steps: dict[Callable[..., Any], dict[Hashable, Any]] = {}
        self._lock = threading.Lock()  # two tabs may ask at once

    def __bool__(self) -> bool:
        return self.file is not None

    def read(self, *others: Hashable, **reporting: Any) -> Content:
        """`recall` what ``reader(file, *others, **options)`` gives."""
        try:
            with self._lock:
                return self.recall(self._reader, self.file, *others, **self._options, **reporting)
        except io.InputError as error:
            raise ValueError(error.worded(self._ask)) from error

    def recall(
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

    def _ask(self, question: io.Question) -> str:
        """How to answer a reader's question with this file's own controls."""
        if (label := self._labels.get(question.option)) is None:
            return f"in a notebook, {question}"
        choices = listed([*map(quoted, question.choices)], word="or")
        if question.field is None:
            return f"give {choices} under {label}" if choices else f"change {label}"
        if question.example is not None:
            return f"type, for example, '{question.field} = {question.example}' under {label}"
        if question.option == "columns":
            return f"type '{question.field} = ' and your heading under {label}"
        return f"type '{question.field} = ' and {choices or 'its unit'} under {label}"


class Chooser(ui.Upload):
    """A file chooser with a control for each of its reader's options. Its value is an `Upload`.

    Parameters
    ----------
    reader
        Called with the file, and with each option by keyword.
    options
        By keyword, the controls. They stand at the foot of the tab.
    whose
        Added to their labels, on a tab where two files have options.
    labels
        By keyword, the label of any other control that the reader's questions may point to.
    twin
        Another tab's chooser. A file that is given to both is read and fitted once.
    **chooser
        For `ui.Upload`.
    """

    def __init__(
        self,
        label: str,
        help: str,
        *,
        reader: Callable[..., Any],
        options: Mapping[str, ui.Control] | None = None,
        whose: str = "",
        labels: Mapping[str, str] | None = None,
        twin: "Chooser | None" = None,
        **chooser: Any,
    ) -> None:
        super().__init__(label, help, **chooser)
        self.options, self._reader = options or {}, reader
        self.footer = [box.view for box in self.options.values()]
        # Weak, so that a file is forgotten as soon as no chooser holds it.
        self._held: WeakValueDictionary[Hashable, Upload[Any]] = (
            twin._held if twin else WeakValueDictionary()
        )
        self._labels = dict(labels or {})
        for option, box in self.options.items():
            box.widget.label += f" ({whose})" if whose else ""
            self._labels[option] = box.widget.label
            box.watch(self._tell)

    def get(self) -> Any:
        file, options = super().get(), {name: box.get() for name, box in self.options.items()}
        new = Upload(file, self._reader, options, self._labels)
        self._upload = self._held.setdefault((file, repr(options)), new)
        return self._upload


def table_options(
    columns: str = "age = Age at test; vaf = AF",
    units: str = "vaf = percent",
    *,
    sheet: bool = True,
) -> dict[str, ui.Control]:
    """The options of a table's reader, given an example of each, and whether it takes a sheet."""
    options = ui.reader_options(columns=columns, units=units)
    return {name: box for name, box in options.items() if sheet or name != "sheet"}
