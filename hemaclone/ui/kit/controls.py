"""A dashboard's controls. Each has a label, which gives its units, and a line of help."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any

import pandas as pd
import panel as pn
from bokeh import models
from bokeh.models.widgets import Button

from hemaclone import io
from hemaclone.ui import look
from hemaclone.ui.kit.outputs import download

_FULL_WIDTH: dict[str, Any] = {
    "margin": 0,
    "sizing_mode": "stretch_width",
    "stylesheets": [look.WIDGET],
}

# Unlike Panel's FileInput, this sends a corrected file of the same name again, and does not send
# one over the limit, which would break the connection.
_CHOOSE_FILE = """
const input = Object.assign(document.createElement("input"), {type: "file"})
input.onchange = () => {
  const [file] = input.files
  const send = (content) => { button.tags = [file.name, file.size, content, Date.now()] }
  if (file.size > limit) return send("")
  const reader = new FileReader()
  reader.onload = () => send(reader.result.split(",")[1] ?? "")
  reader.readAsDataURL(file)
}
input.click()
"""


class Control:
    """A Panel widget with its line of help. The other controls are special cases."""

    above: Sequence[Any] = ()  # further views, which stand above the tab's result

    def __init__(self, widget: pn.widgets.Widget, help: str) -> None:
        self.widget: Any = widget
        self.view = look.stack(widget, *([_help(help)] if help else []), gap=2)

    def get(self) -> Any:
        """Return the value, or raise a ValueError that tells the user what is wrong with it."""
        return self.widget.value

    def set(self, value: Any) -> None:
        """Change the value, as a visitor would."""
        self.widget.value = value

    def watch(self, changed: Callable[[], None]) -> None:
        """Call `changed` whenever the value does."""
        self.widget.param.watch(lambda _: changed(), "value")

    def claim(self, error: io.InputError) -> int:
        """How surely an error is about this control. The highest claim gets it in `follow`."""
        return 0

    def follow(self, error: io.InputError | None) -> str:
        """Catch up after a tab's run. Given the error that ended it, return the page's message."""
        return error.worded(lambda question: f"in a notebook, {question}") if error else ""


class _Listed(Control):
    """A control whose widget holds a position in a list of values."""

    _values: list[Any]

    def get(self) -> Any:
        return self._values[self.widget.value]

    def set(self, value: Any) -> None:
        self.widget.value = self._values.index(value)


class Slider(_Listed):
    """A slider that stops at each of `values`, which need not be evenly spaced.

    `percent` shows fractions as percentages; the value stays a fraction.
    """

    def __init__(
        self, label: str, help: str, *, values: Sequence[float], value: float, percent: bool = False
    ) -> None:
        self._values = list(values)
        labels = [f"{100 * stop:g}%" if percent else f"{stop:g}" for stop in values]
        slider = pn.widgets.IntSlider(
            label=label,
            end=len(values) - 1,
            value=self._values.index(value),
            format=models.CustomJSTickFormatter(
                args={"labels": labels}, code="return labels[tick]"
            ),
            tooltips=False,
            **_FULL_WIDTH,
        )
        super().__init__(slider, help)


def steps(first: float, last: float, step: float) -> list[float]:
    """Evenly spaced values for a `Slider`, ends included, free of rounding error.

    >>> steps(0.1, 0.3, 0.1)
    [0.1, 0.2, 0.3]
    """
    return [round(first + i * step, 10) for i in range(round((last - first) / step) + 1)]


class Choice(_Listed):
    """A menu of ``{label: value}``, opening on the first."""

    def __init__(self, label: str, help: str, *, options: Mapping[str, Any]) -> None:
        self._values = list(options.values())
        positions = {text: position for position, text in enumerate(options)}
        super().__init__(pn.widgets.Select(label=label, options=positions, **_FULL_WIDTH), help)


class Menu(Control):
    """A menu of names that depend on the data, filled from a `Result`'s ``menus``.

    Its value is None until then. After the data change it may be a name that they lack.
    """

    def __init__(self, label: str, help: str) -> None:
        super().__init__(pn.widgets.Select(label=label, **_FULL_WIDTH), help)

    def offer(self, names: Sequence[str], chosen: str) -> None:
        """List `names`, and select `chosen`."""
        if list(names) != self.widget.options:
            self.widget.param.update(options=list(names), value=chosen)
        self.widget.value = chosen


class Text(Control):
    """A line of text, or None if it is empty."""

    def __init__(self, label: str, help: str, *, value: str = "", placeholder: str = "") -> None:
        widget = pn.widgets.TextInput(
            label=label, value=value, placeholder=placeholder, **_FULL_WIDTH
        )
        super().__init__(widget, help)

    def get(self) -> Any:
        return self.widget.value.strip() or None


class Lines(Text):
    """Several lines of text, or None. They are read when the box is left."""

    def __init__(self, label: str, help: str, *, value: str = "", placeholder: str = "") -> None:
        self.widget = pn.widgets.TextAreaInput(
            label=label, value=value, placeholder=placeholder, rows=7, **_FULL_WIDTH
        )
        # Enter starts a new line, so this gives the user somewhere to leave the box for.
        leave = pn.widgets.Button(label="Update", margin=0, stylesheets=[look.BUTTON])
        self.view = look.stack(self.widget, pn.Row(_help(help), leave), gap=4)


class Boxes(Control):
    """Small optional boxes, three to a row, from ``{name: label}``.

    Its value is ``{name: text}`` for those that are filled in.
    """

    def __init__(
        self, help: str, *, labels: Mapping[str, str], value: Mapping[str, str] | None = None
    ) -> None:
        self._boxes: dict[str, Any] = {
            name: pn.widgets.TextInput(label=label, **_FULL_WIDTH) for name, label in labels.items()
        }
        self.set(value or {})
        grid = {"display": "grid", "grid-template-columns": "repeat(3, minmax(0, 1fr))"}
        boxes = look.stack(*self._boxes.values(), gap=6, styles=grid)
        self.view = look.stack(boxes, _help(help), gap=2)

    def get(self) -> dict[str, str]:
        return {name: text for name, box in self._boxes.items() if (text := box.value.strip())}

    def set(self, value: Mapping[str, str]) -> None:
        for name, box in self._boxes.items():
            box.value = value.get(name, "")

    def watch(self, changed: Callable[[], None]) -> None:
        for box in self._boxes.values():
            box.param.watch(lambda _: changed(), "value")


class Upload(Control):
    """A file chooser with a template to download. Its value is an `io.Upload`, or None.

    The file stays in memory, and only in this visitor's page.

    Parameters
    ----------
    template
        A table, which is saved as CSV, or a file of any kind.
    limit
        The most bytes that a file may have.
    kept, if_larger
        What to say of where the file is kept, and what to do with one over the limit.
    """

    def __init__(
        self,
        label: str,
        help: str,
        *,
        template: pd.DataFrame | io.Upload,
        limit: int = io.MAX_UPLOAD_BYTES,
        kept: str = "kept in memory only",
        if_larger: str = "Remove the columns and sheets that are not needed.",
    ) -> None:
        self._limit, self._if_larger = limit, if_larger
        self._file: io.Upload | None = None
        self._listeners: list[Callable[[], None]] = []
        self._choose = Button(label="Choose a file…", margin=0, stylesheets=[look.BUTTON])
        arguments = {"button": self._choose, "limit": limit}
        self._choose.js_on_event("button_click", models.CustomJS(args=arguments, code=_CHOOSE_FILE))
        self._choose.on_change("tags", lambda attr, old, new: self._changed())
        self._forget = pn.widgets.Button(
            label="Back to the example", visible=False, margin=0, stylesheets=[look.BUTTON]
        )
        self._forget.on_click(lambda _: self._choose.update(tags=[]))
        save = download("Download template", "template", lambda: template)
        if isinstance(template, io.Upload):
            save.param.update(callback=lambda: BytesIO(template.content), filename=template.name)
        buttons = pn.FlexBox(pn.pane.Bokeh(self._choose, margin=0), save, self._forget, gap="6px")
        self.view = look.stack(
            look.pane(look.markup("<h2>{}</h2>", label)),
            buttons,
            _help(f"{help} Up to {_megabytes(limit)}, {kept}."),
            gap=6,
        )

    @property
    def chosen(self) -> tuple[Any, ...]:
        """The file's name and size, or nothing if there is none."""
        return tuple(self._choose.tags[:2])

    def get(self) -> io.Upload | None:
        if not self._choose.tags:
            return None
        name, size, content, _ = self._choose.tags
        if size > self._limit:
            raise ValueError(
                f"{name} is {_megabytes(size)}, and an upload may be at most "
                f"{_megabytes(self._limit)}. {self._if_larger}"
            )
        self._file = self._file or io.Upload(name, b64decode(content))
        return self._file

    def set(self, file: io.Upload | None) -> None:
        self._choose.tags = (
            []
            if file is None
            else [file.name, len(file.content), b64encode(file.content).decode(), 0]
        )

    def watch(self, changed: Callable[[], None]) -> None:
        self._listeners.append(changed)

    def _changed(self) -> None:
        self._file, self._forget.visible = None, bool(self.chosen)
        self._tell()

    def _tell(self) -> None:
        for changed in self._listeners:
            changed()


def _help(text: str) -> pn.pane.HTML:
    return look.pane(look.markup("<p class=help>{}</p>", text))


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.4g} MB"
