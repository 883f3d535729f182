"""The one file format for fitted models: versioned JSON, replaced whole or not at all."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, get_args

from hemaclone import io

MAX_BYTES = 200_000_000
SHIPPED = Path(__file__).parent / "models"
"""The folder of the models that come with the package."""

Content = dict[str, Any]
Layout = Any
"""What a part of a file must look like. It is one of these:

- a type or a union, such as ``float`` (any number) or ``str | None``, or one particular text;
- ``{"key": layout}``, or ``{str: layout}`` for keys of any name;
- ``[layout]`` for a list of any length, and ``[layout, 3, "genes"]`` for an array of that shape,
  where a size that is named must be the same throughout the file;
- ``(layout, layout)`` for a list of just these, in order;
- ``Maybe(layout)`` for a part that can be null or left out.
"""


@dataclass(frozen=True)
class Maybe:
    """The layout of a part that can be null or left out."""

    layout: Layout


def table(columns: Mapping[Any, Layout], *, rows: str, index: Layout = int) -> Layout:
    """Return the layout of ``to_dict("tight")`` for a table whose length is named ``rows``.

    ``columns`` gives each column's type in order, or is ``{str: type}`` for columns of any name.
    """
    if str in columns:
        width = f"columns of {rows}"
        names, row = [str, width], [columns[str], width]
        return {"index": [index, rows], "columns": names, "data": [row, rows]}
    cells = tuple(columns.values())
    return {"index": [index, rows], "columns": tuple(columns), "data": [cells, rows]}


def _for_trees(prior: Content) -> Content:
    """Format 1 fitted each variant alone. Its genes carry over, and its noise term by term.

    Terms of the walk that have since been joined are added as variances, and those of the tree
    take typical values.
    """
    old = {"slowing": 0.0, "unsteadiness": 0.0, "large_wander": 0.0} | prior["noise"]
    kept = ["overdispersion", "sampling", "artefacts", "artefact_vaf", "unsteadiness", "turnover"]
    # Noise is matched at a VAF of 1%, and slowing from there to 10%.
    wander = old["wander"] ** 2 + old["drift"] / 0.02 + 0.02 * old["large_wander"] ** 2
    realised = 0.8 ** old["crowding"] * 9.2 ** -old["slowing"]
    noise = {name: old[name] for name in kept} | {
        "wander": (wander + 0.25 * old["jumps"]) ** 0.5,
        "fickleness": prior["spread"] / 4,
        "slowing": max(2.1 * (1 / realised - 1), 0.0),
        "nesting": 0.4,
        "sharing": 0.1,
        "size": old["start"],
        "disparity": 1.0,
        "tiring": (1 / prior["damping"] - 1) / 0.15,
    }
    return {"noise": noise} | {key: prior[key] for key in ("population", "cohort", "ages", "genes")}


MIGRATIONS: Mapping[str, Sequence[Callable[[Content], Content]]] = {
    "fitness prior": [_for_trees],
}
"""For each kind, the steps from format 1 to 2, from 2 to 3, and so on.

To change what a model saves, add a step here. No other code knows of an earlier format.
"""


def _format(kind: str) -> int:
    return 1 + len(MIGRATIONS.get(kind, ()))


def save(
    path: str | os.PathLike[str], kind: str, content: Mapping[str, Any], *, finite: bool = True
) -> None:
    """Write a model of the given kind. Arrays become lists, and numbers must be `finite`."""
    document = {"hemaclone": kind, "format": _format(kind), **content}
    text = json.dumps(document, default=lambda array: array.tolist(), allow_nan=not finite)
    with io.atomic_write(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def load[Model](
    path: str | os.PathLike[str],
    kind: str,
    build: Callable[..., Model],
    layout: Layout = dict,
    *,
    finite: bool = True,
    remedy: str = "save it again",
) -> Model:
    """Return ``build(**content)`` for a file that `save` wrote, now or in an earlier format.

    The content must fit the `Layout`. For any other fault, ``build`` raises a ValueError.
    """
    file = Path(path).expanduser()
    if file.stat().st_size > MAX_BYTES:
        raise io.InputError(
            f"{file.name} is over {MAX_BYTES // 10**6} MB, so it is no saved model."
        )
    damaged = f"{file.name} is not a whole saved model. It may be cut short or edited: {remedy}."
    try:
        content = json.loads(file.read_bytes(), parse_constant=_refuse if finite else float)
        found, version = content.pop("hemaclone"), int(content.pop("format"))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise io.InputError(damaged) from error
    if found != kind:
        raise io.InputError(f"{file.name} holds a {found}, but a {kind} is needed here.")
    if version > _format(kind):
        raise io.InputError(
            f"{file.name} has format {version}, and this hemaclone reads up to {_format(kind)}. "
            "Upgrade hemaclone to open it."
        )
    try:
        for migrate in MIGRATIONS.get(kind, ())[version - 1 :]:
            content = migrate(content)
        _check(content, layout, {}, "")
        return build(**content)
    except _MisfitError as error:
        raise io.InputError(
            f"{file.name} is not a whole saved model, because {error}. "
            f"It may have been edited: {remedy}."
        ) from None
    except (ValueError, LookupError, TypeError) as error:
        raise io.InputError(damaged) from error


class _MisfitError(Exception):
    """A part of a file does not fit its layout."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a finite number.")


def _check(value: Any, layout: Layout, sizes: dict[str, int], where: str) -> None:
    """Raise `_MisfitError` unless the value fits. ``sizes`` gathers the named sizes met so far."""
    match layout:
        case Maybe(inner):
            if value is not None:
                _check(value, inner, sizes, where)
        case dict():
            _check(value, dict, sizes, where)
            for name in value if str in layout else layout:
                part = layout[str if str in layout else name]
                _check(value.get(name), part, sizes, f"{where}/{name}" if where else name)
        case tuple():
            _check(value, [Any, len(layout)], sizes, where)
            for item, part in zip(value, layout, strict=True):
                _check(item, part, sizes, where)
        case [part, *shape]:
            _check(value, list, sizes, where)
            size = shape[0] if shape else len(value)
            if len(value) != (sizes.setdefault(size, len(value)) if type(size) is str else size):
                raise _MisfitError(f"'{where}' has the wrong length, {len(value)}")
            part = [part, *shape[1:]] if shape[1:] else part
            if not isinstance(part, Maybe | dict | tuple | list | str):
                value = {type(item): item for item in value}.values()  # one of each type will do
            for item in value:
                _check(item, part, sizes, where)
        case _:
            kinds = get_args(layout) or (layout,)
            is_number = type(value) is int and float in kinds
            if not (layout is Any or layout == value or type(value) in kinds or is_number):
                found = "nothing" if value is None else f"{value!r:.40}"
                raise _MisfitError(f"'{where}' holds {found}")
