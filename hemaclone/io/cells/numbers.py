"""Text to numbers, a whole column at a time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
_EITHER = r"^[-+]?[1-9]\d{{0,2}}[{0}]\d{{3}}$"  # 1,234 is about one or about a thousand
_DECIMAL = r"^[-+]?[\d.,]*[{0}]\d+([eE][-+]?\d+)?\s*%?$"
_NOTHING = pa.scalar(None, pa.string())


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Which cells contain the regular expression. A missing cell does not."""
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def without(text: pa.ChunkedArray, spellings: pa.Array) -> pa.ChunkedArray:
    """The text with these spellings made null."""
    is_missing = pc.is_in(text, spellings)
    return pc.if_else(is_missing, _NOTHING, text) if pc.any(is_missing).as_py() else text


def cast(text: pa.ChunkedArray, to: pa.DataType) -> pa.ChunkedArray | None:
    """The text as another type, if every cell is plainly one."""
    try:
        text[:100].cast(to)  # Arrow is slow to fail on a long column
        return text.cast(to)
    except pa.ArrowInvalid:
        return None


def decimal_mark(text: pa.ChunkedArray) -> str | None:
    """The decimal mark that these cells prove, if any. A point outranks a comma."""
    for mark, other in (".,", ",."):
        grouped = matches(text, _GROUPED.format(mark, other))
        if (matches(text, _DECIMAL.format(mark)) & ~grouped).any():
            return mark
    return None


def parse(text: pa.ChunkedArray, mark: str | None, *, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """Numbers in any usual spelling (NaN for any other cell), and which of them are ambiguous.

    `mark` is the decimal mark of the rest of the table. It decides for a cell such as 1,234
    where the column itself cannot.
    """
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
    text = pc.replace_substring(text, "·", ".")  # as some journals print a decimal point
    mark = decimal_mark(text) or (None if whole else mark)
    commas, points = (matches(text, _EITHER.format(each)) for each in ",.")
    # Counts that all end in .000 were written to three places; a few among others are thousands.
    padded = whole and matches(text, r"\.000$").sum() == len(text) - text.null_count
    point_groups = mark == "," or (whole and mark is None and not padded)
    comma_groups = mark == "." or (whole and mark is None)
    for group, decimal, is_decimal in (
        (",", ".", commas & (not comma_groups)),
        (".", ",", points & (not point_groups)),
        (" '’", ".,", False),
    ):
        grouped = matches(text, _GROUPED.format(group, decimal)) & ~np.asarray(is_decimal)
        if grouped.any():
            text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{group}]", ""), text)
    text = pc.replace_substring(text, ",", ".")
    values = pc.if_else(matches(text, _PLAIN), text, _NOTHING).cast(pa.float64()).to_numpy()
    return values, commas & (mark is None and not whole)
