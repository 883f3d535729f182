"""How hemaclone matches words, writes numbers and lists, and displays a result."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, SupportsInt

if TYPE_CHECKING:
    import pandas as pd

NOTICE = "For research and teaching. This is not a medical device."
"""What every page and every result about one person says, once."""

_MARKUP = re.compile(r"""[!"#$&'()*+\-./:<=>@\[\\\]^_`{|}~]""")


@lru_cache(maxsize=4096)
def words(text: str) -> str:
    """Lower-case words with single spaces: "VAF_1 (%)" gives "vaf 1 percent"."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("%", " percent ")
    return " ".join(re.findall(r"[^\W_]+", text))


def key(text: str) -> str:
    """What is left of a name without its letter case, spaces and punctuation."""
    return words(text).replace(" ", "")


def escape(text: object) -> str:
    """Text that shows as it is in HTML and in Markdown, on one line.

    Examples
    --------
    >>> escape("<b>R404*</b>")
    '&#60;b&#62;R404&#42;&#60;&#47;b&#62;'
    """
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def quoted(value: object) -> str:
    """A user's value as a message shows it."""
    text = " ".join(str(value).split())
    return f"'{text}'" if len(text) <= 80 else f"'{text[:79]}…'"


def listed(items: Sequence[object], *, most: int = 12, word: str = "and") -> str:
    """The items as in a sentence: "1, 2 and 3", or "1, 2 and 98 more"."""
    shown = [str(item) for item in items[:most]]
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: SupportsInt, noun: str) -> str:
    """A number of things: "1 row" or "1,200 rows"."""
    return f"{int(count):,} {noun}{'' if count == 1 else 's'}"


def percent(fraction: float, figures: int = 3) -> str:
    """Write a fraction as a percentage, to so many significant figures and with no exponent.

    >>> percent(0.12345), percent(0.000000123, 2), percent(1, 2)
    ('12.3%', '0.000012%', '100%')
    """
    rounded = float(f"{100 * fraction:.{figures}g}")
    return f"{rounded:.12f}".rstrip("0").removesuffix(".") + "%"


def probability(value: float) -> str:
    """Write a probability as a percentage that never claims certainty.

    >>> probability(0.999), probability(0.42)
    ('above 99%', '42%')
    """
    return "below 1%" if value < 0.01 else "above 99%" if value > 0.99 else f"{value:.0%}"


class Displayed:
    """A result that a notebook shows as its own sentences, followed by its tables and notes."""

    def _shown(self) -> Sequence[str | pd.DataFrame]:
        """The paragraphs and tables to show, in order. By default, the lines of ``repr``."""
        return repr(self).splitlines()

    def _repr_html_(self) -> str:
        parts = "".join(
            f"<p>{escape(part)}</p>" if isinstance(part, str) else _html(part)
            for part in self._shown()
        )
        # A user's dollar signs are not mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'


def _html(table: pd.DataFrame) -> str:
    is_labelled = any(table.index.names) or table.index.dtype.kind != "i"
    return table.to_html(index=is_labelled, na_rep="", float_format=_figures, border=0)


def _figures(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
