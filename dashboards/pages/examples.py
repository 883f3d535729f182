"""What a tab works on until there is an upload: a published cohort, or a simulated stand-in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from hemaclone import datasets, io


@dataclass(frozen=True, eq=False)
class Data[Content]:
    """What a tab works on, and a sentence on where it comes from. Only a file has a `reading`."""

    content: Content
    source: str
    simulated: bool = False
    reading: io.Reading | None = None

    @property
    def label(self) -> str:
        """What follows the name of each table."""
        return " (simulated)" if self.simulated else ""


def example[Content](
    cohorts: Sequence[str],
    *,
    published: tuple[str, Callable[[], Content]],
    simulated: tuple[str, Callable[[], Content]],
) -> Callable[[], Data[Content]]:
    """Make a function that gives the published example if `cohorts` are fetched, else the other.

    Each is who its people are, and a function that loads them. It is loaded once for all visitors.
    """

    @cache
    def load(is_fetched: bool) -> Data[Content]:
        who, loader = published if is_fetched else simulated
        if is_fetched:
            return Data(loader(), f"An example: {who}.")
        source = f"An example: simulated {who}. Run 'hemaclone fetch' to see real ones here."
        return Data(loader(), source, simulated=True)

    return lambda: load(all(map(datasets.available, cohorts)))
