"""The words for a test's result: present, looked for and not found, not tested, or missing."""

from typing import Literal


def _in_any_case(*spellings: str) -> frozenset[str]:
    cases = (str, str.lower, str.upper, str.capitalize, str.title)
    return frozenset(case(spelling) for spelling in spellings for case in cases)


YES = ("yes", "y", "true")
"""The words for yes, whatever the question, in lower case."""
NO = ("no", "n", "false")
"""The words for no, in lower case."""
POSITIVE = (*YES, "present", "positive", "pos", "detected", "mut", "mutant", "mutated")
"""The words for a finding that is present, in lower case."""
NEGATIVE = (
    *(*NO, "absent", "negative", "neg"),
    *("wt", "wild type", "wild-type", "wildtype", "unmutated"),
)
"""The words for a finding that was tested and is absent, in lower case."""

BELOW_LIMIT = _in_any_case("ND", "n.d.", "n.d", "N/D", "not detected")
"""What stands in place of a measurement too small to detect. As text, ND may be initials."""
NOT_TESTED = _in_any_case(
    *("not done", "not tested", "not assessed", "[Not Evaluated]"),
    *("pending", "equivocal", "indeterminate", "inconclusive"),
)
"""What says that no test was made, or that it gave no result."""
BLANK = _in_any_case("", '""', "NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "null")
"""Spellings of an empty cell that mean nothing else."""
UNKNOWN = (BLANK | NOT_TESTED) | _in_any_case(
    *("--", ".", "?", "missing", "unknown", "not known", "not available", "[Not Available]"),
    *("'--", "[Not Applicable]", "[Unknown]", "[Discrepancy]"),  # GDC's and TCGA's
    *("not reported", "no data", "noagedata", "__UNKNOWN__"),
)
"""`BLANK`, `NOT_TESTED`, and whatever else says that a value is not known."""
MISSING = UNKNOWN | _in_any_case("-", "–", "—", "none")
"""`UNKNOWN`, and what may also be an answer: "-" is an allele, and "none" a treatment."""
UNDETECTED = BELOW_LIMIT | _in_any_case(
    *(word for word in NEGATIVE if word not in NO),
    *(
        "undetected",
        "undetectable",
        "none detected",
        "BLD",
        "BLQ",
        "<LOD",
        "< LOD",
        "<LOQ",
        "< LOQ",
    ),
)
"""`BELOW_LIMIT`, and whatever else says so in a column of numbers, such as "neg"."""
NO_NUMBER = _in_any_case("#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!")
"""A spreadsheet's errors, which leave a number missing."""

type State = Literal["present", "absent", "not tested"]
"""What is known of a finding: "present", "absent" (tested and not found) or "not tested"."""


def state_of(text: str) -> State | None:
    """The `State` that a word reports, or None if it is not such a word.

    Examples
    --------
    >>> [*map(state_of, ["Mutated", "WT", "not detected", "not done", "maybe"])]
    ['present', 'absent', 'absent', 'not tested', None]
    """
    word = text.strip().lower()
    if word in NEGATIVE or word in BELOW_LIMIT:
        return "absent"
    return "present" if word in POSITIVE else "not tested" if word in UNKNOWN else None
