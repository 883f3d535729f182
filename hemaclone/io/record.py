"""The record of how a table was read, which travels with the DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from hemaclone.text import counted, escape, listed, quoted

_KEY = "hemaclone.reading"


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """How a table was read. ``str()`` gives it in plain sentences.

    Attributes
    ----------
    source
        The file's name.
    rows
        The number of rows kept.
    columns
        Our name for each column taken -> the table's.
    conversions
        Our name -> what was done to its values.
    unused
        The table's columns that were left out.
    reasons
        Why rows were set aside -> those rows, as the user's file or DataFrame numbers them.
    notes
        Anything else: titles skipped, ages worked out from dates.
    earlier
        The record that the source already had, if it was a DataFrame from another reader.
    """

    source: str
    rows: int
    columns: Mapping[str, str]
    conversions: Mapping[str, str]
    unused: tuple[str, ...]
    reasons: Mapping[str, pd.Index]
    notes: tuple[str, ...] = ()
    row_word: str = "row"
    earlier: "Reading | None" = None

    @property
    def set_aside(self) -> pd.DataFrame:
        """The ``row`` and ``reason`` of each row that this reading left out."""
        pairs = [(row, reason) for reason, rows in self.reasons.items() for row in rows]
        return pd.DataFrame(pairs, columns=["row", "reason"])

    def losses(self) -> list[str]:
        """A sentence for each reason why rows were set aside."""
        return [
            f"Set aside {counted(len(rows), 'row')} ({self.row_word} {listed(rows)}): {reason}."
            for reason, rows in self.reasons.items()
        ]

    def sentences(self) -> list[str]:
        """What was done, a sentence for each step."""
        lines = self.earlier.sentences() if self.earlier else []
        lines.append(f"Read {counted(self.rows, 'row')} from {self.source}.")
        for name, header in self.columns.items():
            conversion = f" ({self.conversions[name]})" if name in self.conversions else ""
            lines.append(f"Took {name} from column {quoted(header)}{conversion}.")
        if self.unused:
            lines.append(f"Did not use {listed([quoted(header) for header in self.unused])}.")
        return [*lines, *self.notes, *self.losses()]

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def _repr_html_(self) -> str:
        first, *rest = map(escape, self.sentences())
        items = "".join(f"<li>{line}</li>" for line in rest)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{first}</p><ul>{items}</ul></div>'


def combined(records: Sequence[Reading], source: str) -> Reading:
    """One record for several files. Rows that were set aside are named with their file."""
    reasons: dict[str, list[str]] = {}
    notes: dict[str, list[str]] = {}
    for record in records:
        for step in filter(None, (record.earlier, record)):
            for reason, rows in step.reasons.items():
                reasons.setdefault(reason, []).extend(f"{row} of {step.source}" for row in rows)
            for note in step.notes if record.rows else ["No variants."]:
                notes.setdefault(note, []).append(step.source)

    def merged(mappings: list[Mapping[str, str]]) -> dict[str, str]:
        names = dict.fromkeys(name for mapping in mappings for name in mapping)
        return {n: ", ".join(dict.fromkeys(m[n] for m in mappings if n in m)) for n in names}

    return Reading(
        source=source,
        rows=sum(record.rows for record in records),
        columns=merged([record.columns for record in records]),
        conversions=merged([record.conversions for record in records]),
        unused=tuple(dict.fromkeys(header for record in records for header in record.unused)),
        reasons={reason: pd.Index(rows) for reason, rows in reasons.items()},
        notes=tuple(f"{listed(files, most=3)}: {note}" for note, files in notes.items()),
    )


class _Label(str):
    """Carries a record in ``attrs``, which pandas deep-copies at every step and saves as JSON."""

    reading: Reading

    def __deepcopy__(self, memo: object) -> Self:
        return self


def attach(frame: pd.DataFrame, record: Reading) -> None:
    label = _Label(record.source)
    label.reading = record
    frame.attrs[_KEY] = label


def attached(frame: pd.DataFrame) -> Reading | None:
    return getattr(frame.attrs.get(_KEY), "reading", None)


def reading(frame: pd.DataFrame) -> Reading:
    """How a frame was read: the columns taken, units converted and rows set aside.

    The record describes the frame as the reader returned it, and follows its copies and subsets.
    """
    if (record := attached(frame)) is None:
        raise ValueError("This DataFrame has no reading record: it did not come from a reader.")
    return record
