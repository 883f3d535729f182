"""One palette, and one way to style a HoloViews figure for both Bokeh and matplotlib.

`style` and `figure` set HoloViews' own options for both backends, so a figure can be overlaid,
restyled with ``.opts``, rendered and saved like any other.

>>> curve = style(hv.Curve([(0, 0), (1, 1)], "age", "vaf", label="JAK2"), color=BLUE)
>>> plot = figure(curve, title="A clone grows", percent=True, simulated=True)
>>> frame_of(plot).title
'A clone grows (simulated)'
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, get_args

import holoviews as hv

from hemaclone.ui import _store

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
RED = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
YELLOW = "#F0E442"
GREY = "#8A939B"
INK = "#1F2933"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY)
LINES = tuple(color for color in PALETTE if color != YELLOW)  # yellow is too faint for a line
GRID = "#E6E9ED"
FONT = "system-ui, Helvetica, Arial, sans-serif"

Backend = Literal["bokeh", "matplotlib"]
Corner = Literal["top_left", "top_right", "bottom_left", "bottom_right"]
Limits = tuple[float | None, float | None]
Ticks = list[float] | list[tuple[float, str]]

_FRAME = "Frame"
PLACES = (*get_args(Corner), "bottom", "right")
_AXES = ("xlabel", "ylabel", "xlim", "ylim", "logx", "logy", "xticks", "yticks")


@dataclass(frozen=True)
class Style:
    """How one element looks; see `style`."""

    color: str = BLUE
    line_width: float = 2
    dash: str = "solid"
    alpha: float = 1
    size: float | None = None
    marker: str = "circle"
    native: dict[str, dict[str, Any]] = field(default_factory=dict, hash=False)
    align: str = "center"


@dataclass(frozen=True)
class Frame:
    """The title, axes and legend around the elements; see `figure`."""

    title: str = ""
    xlabel: str | None = None
    ylabel: str | None = None
    xlim: Limits = (None, None)
    ylim: Limits = (None, None)
    logx: bool = False
    logy: bool = False
    xticks: Ticks | None = None
    yticks: Ticks | None = None
    legend: Corner | Literal["bottom", "right"] | None = "top_left"
    percent: str = ""
    native: dict[str, dict[str, Any]] = field(default_factory=dict)


def style[Element: hv.Element](
    element: Element,
    *,
    color: str = BLUE,
    line_width: float = 2,
    dash: Literal["solid", "dashed", "dotted"] = "solid",
    alpha: float = 1,
    size: float | None = None,
    marker: Literal["circle", "square", "triangle", "diamond"] = "circle",
    align: Literal["left", "center", "right"] = "center",
    **native: dict[str, Any],
) -> Element:
    """Set how an element looks, and return it. One with a ``label`` enters the legend.

    Parameters
    ----------
    color
        Of the line, fill, marker or text. An image is shaded from white to this colour.
    size
        A marker's diameter or a text's height, in screen pixels.
    align
        Which part of a text lies at its position.
    **native
        ``bokeh={...}`` or ``matplotlib={...}``: further HoloViews options for one backend.
    """
    return _styled(element, Style(color, line_width, dash, alpha, size, marker, native, align))


def figure(
    plot: hv.Element | Iterable[hv.Element],
    *,
    title: str = "",
    xlabel: str | None = None,
    ylabel: str | None = None,
    xlim: Limits = (None, None),
    ylim: Limits = (None, None),
    logx: bool = False,
    logy: bool = False,
    xticks: Ticks | None = None,
    yticks: Ticks | None = None,
    legend: Corner | Literal["bottom", "right"] | None = "top_left",
    percent: bool | Literal["x", "y", "xy"] = False,
    simulated: bool = False,
    **native: dict[str, Any],
) -> hv.Overlay:
    """Give styled elements a title, axes and a legend.

    Parameters
    ----------
    plot
        An element, or an overlay or list of them from back to front.
    legend
        A corner, ``"bottom"`` for a row under the axes, ``"right"`` for a column beside them, or
        None for no legend.
    percent
        The axes whose fractions are shown as percentages; True means ``"y"``.
    simulated
        Whether to say in the title that the data are simulated.
    **native
        ``bokeh={...}`` or ``matplotlib={...}``: further HoloViews options for one backend.
    """
    if simulated and "simulated" not in title.lower():
        title = f"{title} (simulated)".strip()
    axes = "y" if percent is True else percent or ""
    frame = Frame(
        title, xlabel, ylabel, xlim, ylim, logx, logy, xticks, yticks, legend, axes, native
    )
    return _framed(layers(plot), frame)


def cropped(plot: hv.Overlay, right: float) -> hv.Overlay:
    """The same figure with another right edge, which a dashboard redraws at almost no cost."""
    frame = frame_of(plot)
    return _framed(layers(plot), replace(frame, xlim=(frame.xlim[0], right)))


def layers(plot: hv.Element | Iterable[hv.Element]) -> list[hv.Element]:
    """The elements that a figure draws, from back to front."""
    return [element for element in _elements(plot) if element.group != _FRAME]


def style_of(element: hv.Element) -> Style:
    """How an element looks: what `style` set, and what ``.opts`` has changed on either backend."""
    look = _store.source(element) or Style()
    for backend, changes in _store.changes(element).items():
        shared = _shared_style(_kind(type(element)), changes)
        native = look.native | {backend: look.native.get(backend, {}) | changes}
        look = replace(look, **shared, native=native)
    return look


def frame_of(plot: hv.Element | hv.Overlay) -> Frame:
    """What `figure` set, and what ``.opts`` has changed on either backend."""
    frames = (_store.source(element) for element in _elements(plot) if element.group == _FRAME)
    frame = next(frames, None) or Frame()
    shared: dict[str, Any] = {}
    native = dict(frame.native)
    for backend, changes in _store.changes(plot, "plot").items():
        for name in changes.keys() & {"title", *_AXES} - shared.keys():
            shared[name] = changes.pop(name)
        if "show_legend" in changes:
            shared["legend"] = (frame.legend or "top_left") if changes["show_legend"] else None
        if changes.get("legend_position") in PLACES:
            shared.setdefault("legend", changes["legend_position"])
        native[backend] = native.get(backend, {}) | changes
    if "title" in shared:
        shared["title"] = shared["title"].replace("{{", "{").replace("}}", "}")
    return replace(frame, **shared, native=native)


def for_backend(plot: hv.Element | hv.Overlay, backend: Backend, **options: Any) -> hv.Overlay:
    """A copy for one backend that also has the changes made on the other, and these `options`.

    HoloViews' ``.opts`` changes one backend only. This carries over the title, axes, legend,
    colours, opacities and line widths, as `ui.png` and the dashboards do.
    """
    frame = frame_of(plot)
    native = frame.native | {backend: frame.native.get(backend, {}) | options}
    elements = [
        _styled(element.clone(), style_of(element)) if _store.changes(element) else element
        for element in layers(plot)
    ]
    return _framed(elements, replace(frame, native=native))


@contextmanager
def drawing_with(backend: Backend) -> Iterator[None]:
    """Make a backend HoloViews' current one, whose defaults it also applies to the other."""
    # Store.set_current_backend would also rewrite hv.opts' signatures, at 20 ms a time.
    before, hv.Store.current_backend = hv.Store.current_backend, backend
    try:
        yield
    finally:
        hv.Store.current_backend = before


def _shared_style(kind: str, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Style` that either backend's options amount to."""
    from matplotlib.colors import is_color_like, to_hex

    part = kind if kind in ("line", "text") else "fill"
    color: Any = options.get(f"{part}_color", options.get("facecolor", options.get("color")))
    width = options.get("line_width", options.get("linewidth"))
    numbers = {"alpha": options.get("alpha"), "line_width": width}
    shared = {name: value for name, value in numbers.items() if isinstance(value, int | float)}
    return shared | ({"color": to_hex(color)} if is_color_like(color) else {})


def _elements(plot: hv.Element | Iterable[hv.Element]) -> list[hv.Element]:
    if isinstance(plot, hv.Element):
        return [plot]
    return [element for part in plot for element in _elements(part)]


def _styled[Element: hv.Element](element: Element, look: Style) -> Element:
    # Elements that look alike share their options, as clones do. `.opts` takes 3 ms an element.
    build: Any = _style_options.__wrapped__ if look.native else _style_options
    kept = build(type(element), look, bool(element.label))
    element.id = kept.id
    return element


@lru_cache(maxsize=512)
def _style_options(cls: type, look: Style, is_labelled: bool) -> hv.core.Dimensioned:
    # Without `axiswise`, figures in a layout would share their axes, since all are x and y.
    common = {"axiswise": True, "show_legend": is_labelled or not look.native}
    options = {}
    for backend, translate in _store.translators().items():
        ours = common | translate.element_options(_kind(cls), cls, look)
        options[backend] = {cls: _store.accepted(ours, cls, backend) | look.native.get(backend, {})}
    return _store.keep(look, options)


def _framed(elements: list[hv.Element], frame: Frame) -> hv.Overlay:
    """Overlay the elements, with an empty last layer that holds the frame.

    ``figure * other`` is a new overlay, which inherits its layers' options but not the figure's.
    """
    elements = [_styled(each.clone(), Style()) if each.id is None else each for each in elements]
    if not frame.legend:
        elements = [_unlisted(each) if each.label else each for each in elements]
    common = {
        name: value
        for name in _AXES
        if (value := getattr(frame, name)) is not None
        and (not isinstance(value, tuple) or value != (None, None))
    }
    # HoloViews treats a title as a format string.
    common |= {"title": frame.title.replace("{", "{{").replace("}", "}}"), "axiswise": True}
    options = {}
    for backend, translate in _store.translators().items():
        inherited, whole = translate.frame_options(frame)
        native = frame.native.get(backend, {})
        hooks = {"hooks": [*whole["hooks"], *native.get("hooks", [])]}
        passed_on = {name: value for name, value in native.items() if name != "hooks"}
        options[backend] = {
            hv.Scatter: common | inherited | _store.accepted(passed_on, hv.Scatter, backend),
            hv.Overlay: common | inherited | whole | native | hooks,
        }
    kept = _store.keep(frame, options)
    holder = hv.Scatter([], group=_FRAME, datatype=["dictionary"], id=kept.id)
    return hv.Overlay([*elements, holder], id=kept.id)


def _unlisted[Element: hv.Element](element: Element) -> Element:
    look = style_of(element)
    native = {
        name: look.native.get(name, {}) | {"show_legend": False} for name in get_args(Backend)
    }
    return _styled(element.clone(), replace(look, native=native))


def _kind(cls: type) -> str:
    # In this order because an Area is a Curve, and a Spread is a kind of ErrorBars.
    kinds = {
        "fill": (hv.Area, hv.Spread, hv.Bars, hv.Histogram, hv.VSpan, hv.HSpan, hv.Rectangles),
        "marker": (hv.Scatter, hv.Points),
        "text": (hv.Text, hv.Labels),
        "image": (hv.Image, hv.QuadMesh, hv.HeatMap),
    }
    return next((kind for kind, types in kinds.items() if issubclass(cls, types)), "line")
