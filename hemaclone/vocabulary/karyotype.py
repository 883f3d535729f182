"""Read a karyotype, as a list of lesions or as reported, and class it by IPSS-R."""

import re

from hemaclone.text import listed, quoted
from hemaclone.vocabulary.lesions import OF_CHROMOSOMES

CYTOGENETIC_CLASSES = ("Very Good", "Good", "Intermediate", "Poor", "Very Poor")
"""The IPSS-R classes of a karyotype, the best first."""

# As a report writes each lesion, and the column that it counts towards.
_COLUMNS = {
    written: column
    for column, (label, *_) in OF_CHROMOSOMES.items()
    for written in label.removesuffix(" karyotype").replace("−", "-").split("/")
    if column != "del7_7q"  # which follows from its two kinds
} | {"t(16;16)": "inv_16", "t(3;3)": "inv_3", "other": "other"}
_NORMAL = re.compile(r"\s*(normal|46[\s,;]*X[XY])[\s,]*", re.IGNORECASE)
_ISCN = re.compile(r"\s*(\d\d)\s*,\s*X[XY]?\s*(?:,(.*))?", re.IGNORECASE)
_SUMMARIES = ("complex", "monosomal")  # words for a whole karyotype, not lesions
_COMPLEX = 3  # abnormalities


def read_karyotype(text: str) -> dict[str, int | str | None]:
    """Read every lesion of a karyotype, so that the rest are absent. Empty text is unknown.

    Returns
    -------
    dict
        1, 0 or None (unknown) for the columns in `LESIONS` that a karyotype decides, and the
        class as ``cyto_ipssr``. A bare "complex" leaves the others out.

    Raises
    ------
    ValueError
        For a lesion with no name here, several abnormal clones, or a count of chromosomes that
        the lesions do not explain.

    Examples
    --------
    >>> found = read_karyotype("DEL 5q, −7, +8")
    >>> found["minus7"], found["del20q"], found["complex"], found["cyto_ipssr"]
    (1, 0, 1, 'Poor')
    """
    if not text.replace(",", "").strip():
        return {}
    names = []
    for entry in _entries(text):
        if (name := _NAMES.get(_spelling(entry))) is None:
            raise ValueError(
                f"Cannot read {quoted(entry)}. Write 'normal', or any of "
                f"{listed(list(_COLUMNS), most=len(_COLUMNS))}, with commas between them."
            )
        names.append(name)
    lesions = [name for name in names if name not in _SUMMARIES]
    found: dict[str, int | str | None] = {_COLUMNS[name]: 1 for name in names}
    if len(lesions) >= _COMPLEX:
        found["complex"] = 1
    # 'complex' with too few lesions beside it says that some are not listed.
    if len(lesions) >= _COMPLEX or lesions == names:
        found = dict.fromkeys(_COLUMNS.values(), 0) | found
        found["cyto_ipssr"] = _cytogenetic_class(lesions)
        if len(lesions) > 1 and "monosomal" not in names:
            found["monosomal"] = None
    found.pop("other", None)
    return found


def _entries(text: str) -> list[str]:
    """The lesions of a plain list, or of a report's ``47,XY,+8,del(5)(q13q33)[18]/46,XY[2]``."""
    clones = re.sub(r"\[\d+\]", "", text).split("/")
    clones = [clone for clone in clones if not _NORMAL.fullmatch(clone)]
    if len(clones) > 1:
        raise ValueError("There are several clones. List each of their lesions once.")
    if not clones:
        return []
    iscn = _ISCN.fullmatch(clones[0])
    lesions = (iscn[2] or "") if iscn else clones[0]
    lesions = re.sub(r"(?i)del\((\d+)\)\(([pq])[\d.]*(?:\2[\d.]+)?\)", r"del(\1\2)", lesions)
    entries = list(filter(None, map(str.strip, lesions.split(","))))
    signs = [_spelling(entry)[:1] for entry in entries]
    is_whole = not {"other", *_SUMMARIES} & {*map(_spelling, entries)}
    if iscn and is_whole and int(iscn[1]) != 46 + signs.count("+") - signs.count("-"):
        raise ValueError(
            f"These lesions do not make {iscn[1]} chromosomes. List every gain and "
            "loss, with 'other' for one that has no name here."
        )
    return entries or [text.strip()]  # neither normal nor any lesion, so it is refused whole


def _cytogenetic_class(lesions: list[str]) -> str | None:
    """The IPSS-R class (Greenberg et al. 2012), or None if it turns on an unnamed lesion."""
    if len(lesions) >= _COMPLEX:
        return "Poor" if len(lesions) == _COMPLEX else "Very Poor"
    named = set(lesions)
    if named & {"-7", "inv(3)", "t(3;3)"} or (len(lesions) == 2 and "del(7q)" in named):
        return "Poor"
    if "other" in named:
        return None
    if lesions == ["-Y"]:
        return "Very Good"
    return "Good" if lesions in ([], ["del(20q)"]) or "del(5q)" in named else "Intermediate"


def _spelling(text: str) -> str:
    # A hyphen between words does not count. Anywhere else it is a loss, or a negative result.
    text = re.sub("[−–]", "-", text.strip().casefold())
    return re.sub(r"[\s(),;_]|(?<=\w)-(?=\w)", "", text)


_NAMES = {_spelling(name): name for name in _COLUMNS}
