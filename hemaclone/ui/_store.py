"""Options in HoloViews' Store, for both backends at once.

The Store holds a tree of options for each backend under an object's ``id``. Clones share the id,
``.opts`` copies the tree to a new one, and a tree is freed with the last object that has its id.
"""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from holoviews.core import Dimensioned
from holoviews.core.options import Options, OptionTree, Store, StoreOptions

_GROUPS = ["style", "plot", "norm", "output"]
# A branch that matches no element. It records what the theme set, to tell a user's changes by.
_RECORD = "Theme"


@cache
def translators() -> dict[str, ModuleType]:
    """Load both backends. The first stays HoloViews' current one, unless a user has chosen."""
    loaded = {name: import_module(f"hemaclone.ui._{name}") for name in ("matplotlib", "bokeh")}
    Store.set_current_backend(Store.current_backend)  # which defines hv.opts.Curve and the like
    return loaded


def accepted(options: dict[str, Any], cls: type, backend: str) -> dict[str, Any]:
    """Those of the options that this kind of element takes."""
    return {name: value for name, value in options.items() if name in _groups(cls, backend)}


def keep(source: object, options: dict[str, dict[type, dict[str, Any]]]) -> Dimensioned:
    """Store options by backend and type, made from `source`. Give objects the result's ``id``."""
    keeper = Dimensioned(None, id=StoreOptions.reserve_ids(1))
    for backend, by_type in options.items():
        tree = OptionTree(groups=_GROUPS, backend=backend)
        for cls, given in by_type.items():
            grouped: dict[str, dict[str, Any]] = {}
            for name, value in given.items():
                if name not in _groups(cls, backend):
                    raise ValueError(f"{cls.__name__} has no option {name!r} in {backend}.")
                grouped.setdefault(_groups(cls, backend)[name], {})[name] = value
            tree[cls.__name__] = {group: Options(**values) for group, values in grouped.items()}
        tree[_RECORD] = {"plot": Options(id=keeper.id, source=source, options=by_type)}
        Store.custom_options(backend=backend)[keeper.id] = tree
    return keeper


def source(plot: Dimensioned) -> Any:
    """What an object's options were made from, or None if they are not from `keep`."""
    return _record(plot, "matplotlib").get("source")


def changes(plot: Dimensioned, group: str | None = None) -> dict[str, dict[str, Any]]:
    """By backend, the options that differ from those that `keep` stored."""
    if plot.id is None or plot.id == _record(plot, "matplotlib").get("id"):
        return {}
    changed = {}
    for backend in translators():
        ours = _record(plot, backend).get("options", {}).get(type(plot), {})
        now = plot.opts.get(group, backend=backend, defaults=False).kwargs
        changed[backend] = {
            name: value
            for name, value in now.items()
            if name not in ours or ours[name] is not value
        }
    return changed


def _record(plot: Dimensioned, backend: str) -> dict[str, Any]:
    tree = Store.custom_options(backend=backend).get(plot.id, ())
    return tree[_RECORD]["plot"].kwargs if _RECORD in tree else {}


@cache
def _groups(cls: type, backend: str) -> dict[str, str]:
    """The group of each option that a type takes. Like `.opts`, prefer plot to style."""
    groups = Store.options(backend=backend)[cls.__name__].groups
    return {name: group for group in _GROUPS for name in groups[group].allowed_keywords.values}
