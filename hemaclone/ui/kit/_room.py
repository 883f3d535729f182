"""What the visitors to one server have in common: its threads, and the examples' results."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

THREADS = 2  # in each queue; more would only take turns, and each fit needs memory
REMEMBERED = 400  # results

_results: OrderedDict[Hashable, Any] = OrderedDict()
_lock = threading.Lock()


@cache
def queue(tab: str, *, uploaded: bool, new: bool) -> ThreadPoolExecutor:
    """The threads for one kind of work, so that a quick answer never waits behind long fits.

    Each tab has its own for the example, for a `new` file, and for a file that it has seen.
    """
    return ThreadPoolExecutor(THREADS, thread_name_prefix="dashboard")


def recall(key: Hashable) -> Any:
    """The result that any visitor left under this key, or None."""
    with _lock:
        if key in _results:
            _results.move_to_end(key)
        return _results.get(key)


def remember(key: Hashable, result: Any) -> None:
    """Keep a result for all visitors, and forget the one that has gone unused the longest."""
    with _lock:
        _results[key] = result
        if len(_results) > REMEMBERED:
            _results.popitem(last=False)
