"""Put a dashboard on the screen under Voilà, JupyterLab or a Panel server, with no internet."""

import asyncio
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from weakref import WeakKeyDictionary

import panel as pn

from hemaclone import io

Schedule = Callable[[Callable[[], None]], object]

_waiting: WeakKeyDictionary[pn.viewable.Viewable, Callable[[], None]] = WeakKeyDictionary()


def start() -> None:
    """Load Panel. Call this in a dashboard's first cell."""
    warnings.simplefilter("ignore", io.SetAsideWarning)  # the page lists such rows
    if "HEMACLONE_PAGE_HAS_SCRIPTS" not in os.environ:  # otherwise 6 MB go into the cell's output
        pn.extension(inline=True, comms="ipywidgets" if _in_kernel() else "default")


def show(page: pn.viewable.Viewable) -> Any:
    """Display a page. End a dashboard's last cell with this."""
    shown = _waiting.pop(page, lambda: None)
    if not _in_kernel():
        pn.state.onload(shown)
        return page.servable(title=page.name)
    from hemaclone.ui._compat import PageWidget

    return PageWidget(page, shown)


def when_shown(page: pn.viewable.Viewable, begin: Callable[[], None]) -> None:
    """Call `begin` once the browser has the page; a kernel's earlier changes would be lost."""
    _waiting[page] = begin


def scheduler() -> Schedule | None:
    """A way for any thread to have a function run where this visitor's page may be changed.

    None if there is no event loop, as in a script or a test.
    """
    document = pn.state.curdoc
    if document is not None and document.session_context is not None:
        # The session may be gone by then: the visitor left, or it only warmed the server up.
        return lambda call: document.session_context and document.add_next_tick_callback(call)
    try:
        return asyncio.get_running_loop().call_soon_threadsafe
    except RuntimeError:
        return None


def together() -> AbstractContextManager[object]:
    """A context whose changes a Panel server sends as one message, to be drawn once."""
    return nullcontext() if _in_kernel() else pn.io.hold()


def _in_kernel() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
