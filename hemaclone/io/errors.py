"""What a reader raises, warns and asks. All is data, which each interface puts in its own words."""

from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

from hemaclone.text import counted, listed, quoted


@dataclass(frozen=True)
class Question:
    """Something about a table that one of the reader's options settles.

    An `InputError` holds the question that stopped a reader, and a `Reading` those that the reader
    answered for itself. ``str()`` gives a phrase that says how to answer.

    Attributes
    ----------
    option
        The reader's keyword, such as "columns", "units", "sheet" or "scale".
    field
        Our name for the column, if the option is a mapping.
    choices
        The answers that can be given: the file's columns, the units or the sheets.
    codes
        The column's own values, if each of them needs one of the choices as its meaning.
    example
        An answer to show, where a list of choices would not show how to write one.
    answer
        The choice that the reader made, if it made one.
    none
        What None would mean as the answer, if it is one.
    wording
        The function behind ``str()``, for the whole process. It speaks Python, unless a program
        that runs notebooks for someone else replaces it.

    Examples
    --------
    >>> print(Question("units", "vaf", ("fraction", "percent")))
    pass units={'vaf': ...}: 'fraction' or 'percent'
    >>> print(Question("scale", choices=("counts", "log")))
    pass scale='counts' or 'log'
    """

    option: str
    field: str | None = None
    choices: tuple[str, ...] = ()
    _: KW_ONLY
    codes: tuple[str, ...] = ()
    example: str | None = None
    answer: str | None = None
    none: str | None = None
    wording: ClassVar[Callable[[Question], str]]

    def __str__(self) -> str:
        return Question.wording(self)


def _as_keyword(question: Question) -> str:
    option, field = question.option, question.field
    choices = listed([*map(quoted, question.choices)], word="or")
    if question.example is not None:
        value = question.example if field is None else {field: question.example}
        verb = "say what codes mean with" if question.codes else "pass"
        return f"{verb}, for example, {option}={value!r}"
    if field is None:
        return f"pass {option}={choices}" if choices else f"change {option}="
    if question.none is not None:
        return f"pass {option}={{{field!r}: ...}}: {choices}, or None if {question.none}"
    # A file's columns are many, and the problem has named those that matter.
    menu = f": {choices}" if choices and option != "columns" else ""
    return f"pass {option}={{{field!r}: ...}}{menu}"


Question.wording = _as_keyword


@dataclass(eq=False)
class InputError(ValueError):
    """A table cannot be used as it is. The message says where, why and what to do.

    Attributes
    ----------
    problem
        What is wrong, in sentences that name no option. The message puts the place before them,
        unless they open with it.
    source, row, column
        The place: the file's name, and the row and the header as the file has them.
    row_word
        What the source calls a row, such as "line".
    other_rows
        How many more rows have the same problem.
    field
        Our name for the column.
    remedy
        What can be done instead of answering the question, as a clause with no full stop.
    question
        The option that would settle it.

    Examples
    --------
    >>> unit = Question("units", "time", ("days", "years"))
    >>> error = InputError("'9' has no unit.", row=2, remedy="Name one", question=unit)
    >>> print(error.at(source="a.csv"))
    a.csv, row 2: '9' has no unit. Name one, or pass units={'time': ...}: 'days' or 'years'.
    >>> error.worded(lambda question: f"choose the unit of {question.field}")
    "row 2: '9' has no unit. Name one, or choose the unit of time."
    """

    problem: str
    _: KW_ONLY
    source: str | None = None
    row: Hashable | None = None
    column: str | None = None
    row_word: str = "row"
    other_rows: int = 0
    field: str | None = None
    remedy: str = ""
    question: Question | None = None

    def __post_init__(self) -> None:
        self.args = (self.problem,)  # from which pickle makes the error again

    def at(self, **changes: Any) -> Self:
        """A copy with these attributes changed, for a caller that knows the file or the row."""
        return replace(self, **changes)

    def worded(self, wording: Callable[[Question], str] = str) -> str:
        """The message, with the question put as `wording` puts it: a phrase led by a verb."""
        row = None if self.row is None else f"{self.row_word} {self.row}"
        column = None if self.column is None else f"column {quoted(self.column)}"
        place = ", ".join(filter(None, (self.source, row, column)))
        sentences = [self.problem if self.problem.startswith(place) else f"{place}: {self.problem}"]
        asked = wording(self.question) if self.question else None
        if advice := ", or ".join(filter(None, (self.remedy, asked))):
            sentences.append(f"{advice[0].upper()}{advice[1:]}.")
        if self.other_rows:
            sentences.append(f"The same goes for {counted(self.other_rows, 'other row')}.")
        return " ".join(sentences)

    def __str__(self) -> str:
        return self.worded()


class SetAsideWarning(UserWarning):
    """Part of a table was left out. `hemaclone.io.reading` gives the rows and the reasons."""
