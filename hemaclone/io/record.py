"""The record of how a table was read, which travels with the DataFrame."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from hemaclone.io.errors import InputError, Question
from hemaclone.text import Displayed, counted, listed, quoted

_KEY = "hemaclone.reading"


@dataclass(frozen=True, eq=False, repr=False)
class Reading(Displayed):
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
    questions
        What the table left open and the reader settled, such as a unit that the values showed.
        Each holds the answer that was taken, and the other choices.
    doubts
        What the reader warned of and went on without, each with the question that settles it.
    parts
        Each file's own record, if several were read together.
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
    earlier: Reading | None = None
    questions: tuple[Question, ...] = ()
    parts: tuple[Reading, ...] = ()
    doubts: tuple[InputError, ...] = ()

    @staticmethod
    def of(source: object) -> Reading | None:
        """The record of a DataFrame that came from a reader, and None for anything else."""
        label = source.attrs.get(_KEY) if isinstance(source, pd.DataFrame) else None
        return getattr(label, "reading", None)

    def attach(self, frame: pd.DataFrame) -> None:
        """Make this the frame's record."""
        frame.attrs[_KEY] = label = _Label(self.source)
        label.reading = self

    def answer(self, option: str, field: str | None = None) -> str | None:
        """The value that the reader chose for an option, if nothing stated one."""
        asked = (q.answer for q in self.questions if (q.option, q.field) == (option, field))
        return next(asked, None)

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

    def sentences(self, wording: Callable[[Question], str] = str) -> list[str]:
        """What was done, a sentence for each step. `wording` is as for `InputError.worded`."""
        lines = self.earlier.sentences(wording) if self.earlier else []
        lines.append(f"Read {counted(self.rows, 'row')} from {self.source}.")
        for name, header in self.columns.items():
            conversion = f" ({self.conversions[name]})" if name in self.conversions else ""
            lines.append(f"Took {name} from column {quoted(header)}{conversion}.")
        if self.unused:
            lines.append(f"Did not use {listed([quoted(header) for header in self.unused])}.")
        doubts = (doubt.worded(wording) for doubt in self.doubts)
        return [*lines, *self.notes, *doubts, *self.losses()]

    def __repr__(self) -> str:
        return "\n".join(self.sentences())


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
        parts=tuple(records),
        doubts=tuple(doubt for record in records for doubt in record.doubts),
    )


class _Label(str):
    """Carries a record in ``attrs``, which pandas deep-copies at every step and saves as JSON."""

    reading: Reading

    def __deepcopy__(self, memo: object) -> Self:
        return self


def reading(frame: pd.DataFrame) -> Reading:
    """How a frame was read: the columns taken, units converted and rows set aside.

    The record describes the frame as the reader returned it, and follows its copies and subsets.
    """
    if (record := Reading.of(frame)) is None:
        raise ValueError("This DataFrame has no reading record: it did not come from a reader.")
    return record
