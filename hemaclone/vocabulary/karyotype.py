"""Find the myeloid lesions in a karyotype, and class it by IPSS-R."""

import re
from functools import lru_cache
from itertools import permutations

from hemaclone.text import key
from hemaclone.vocabulary.iscn import WORDS, Break, Change, clonal_changes
from hemaclone.vocabulary.lesions import OF_CHROMOSOMES
from hemaclone.vocabulary.results import UNKNOWN

CYTOGENETIC_CLASSES = ("Very Good", "Good", "Intermediate", "Poor", "Very Poor")
"""The IPSS-R classes of a karyotype, the best first."""

_LONGEST = 2000  # characters
_COMPLEX = 3  # changes
_FAILED = {*map(key, UNKNOWN), "nometaphases", "nomitoses", "noanalysis", "nogrowth", "failed"}
_COLUMNS = [name for name in OF_CHROMOSOMES if name not in ("del7_7q", *WORDS)]
_WHOLE = {"-5": "del5q", "-7": "minus7", "-17": "del17_17p", "-20": "del20q", "-y": "delY"}
# An arm, its column, and the last band from which a loss still takes the critical region.
_ARMS = {"5q": ("del5q", "q33"), "7q": ("del7q", "q35"), "20q": ("del20q", "q13")}
# The two ends of each fusion: a chromosome, then the bands that laboratories report for it.
_FUSIONS = {
    "t_8_21": ("8 q21 q22", "21 q22"),
    "inv_16": ("16 p13", "16 q22"),
    "t_15_17": ("15 q22 q24", "17 q11 q12 q21"),
    "t_9_11": ("9 p21 p22", "11 q23"),
    "t_6_9": ("6 p22 p23", "9 q34"),
    "t_9_22": ("9 q34", "22 q11"),
    "t_8_16": ("8 p11", "16 p13"),
    "inv_3": ("3 q21", "3 q26"),
}
_ANY_PARTNER = {"t_v_11": "11 q23", "inv_3": "3 q26"}

type _Marks = dict[str, bool]  # what a change is (True) or may be (False)


def read_karyotype(text: str) -> dict[str, int | str | None]:
    """Read a karyotype in ISCN, or a list of all its lesions, so that the rest are absent.

    Only clonal, acquired changes count, over all clones. Empty text or a failed test gives an
    empty result.

    Returns
    -------
    dict
        1, 0 or None (unknown) for the columns in `LESIONS` that a karyotype decides, and the
        IPSS-R class (Greenberg et al. 2012) as ``cyto_ipssr``. ``complex`` is three or more
        changes, and ``complex_eln`` leaves out karyotypes with only trisomies. A bare "complex"
        leaves the other lesions out.

    Raises
    ------
    ValueError
        For a piece that cannot be read, which it names, or for over 2,000 characters.

    Examples
    --------
    >>> found = read_karyotype("46,XY,del(5)(q13q33)[8]/46,idem,-7,+8[12]")
    >>> found["minus7"], found["del20q"], found["monosomal"], found["cyto_ipssr"]
    (1, 0, 1, 'Poor')
    """
    if len(text) > _LONGEST:
        raise ValueError(f"A karyotype has at most {_LONGEST:,} characters, not {len(text):,}.")
    return dict(_read(text))


@lru_cache(maxsize=4096)
def _read(text: str) -> dict[str, int | str | None]:
    if key(text) in _FAILED:
        return {}
    entries = clonal_changes(text)
    words = {each.name for each, _ in entries} & {*WORDS}
    entries = [each for each in entries if each[0].name not in WORDS]
    # +1 beside der(1;7) is how ISCN writes one unbalanced translocation.
    if any(each.name.startswith("der(1;") for each, _ in entries):
        entries = [each for each in entries if each[0] != Change("1", "+")]
    changes = [each for each, _ in entries]
    marks = [_marks(each) | {f"clone {n}": True for n in where} for each, where in entries]
    least = [{name for name in each if each[name]} for each in marks]
    sure = [each for each, change in zip(least, changes, strict=True) if not change.is_doubtful]
    most = [set(each) for each in marks]
    if "inc" in words:
        most += [{*_COLUMNS, "structural", f"monosomy {n}", "not trisomy"} for n in range(4)]
    # An answer stands only if it is the same however the doubts are settled.
    first, *others = (_findings(each) for each in (sure, least + most[len(least) :], most))
    found = {
        name: value if all(other[name] == value for other in others) else None
        for name, value in first.items()
    }
    stated = dict.fromkeys(words - {"inc"}, 1)
    if stated and len(changes) < _COMPLEX:  # so some lesions are not listed
        found = {name: 1 for name in found if found[name] == 1}
        stated |= {"complex_eln": 1} if "complex" in words else {}
    return found | stated


def _findings(changes: list[set[str]]) -> dict[str, int | str | None]:
    marks = set().union(*changes)
    is_complex = len(changes) >= _COMPLEX
    lost = [{name for name in each if name.startswith("monosomy")} for each in changes]
    is_monosomal = any(
        lost[i] and (lost[j] - lost[i] or "structural" in changes[j]) and _together(changes, i, j)
        for i, j in permutations(range(len(changes)), 2)
    )
    return {
        **{name: int(name in marks) for name in _COLUMNS},
        "complex": int(is_complex),
        "complex_eln": int(is_complex and "not trisomy" in marks),
        "monosomal": int(is_monosomal),
        "cyto_ipssr": _cytogenetic_class(changes, marks),
    }


def _together(changes: list[set[str]], i: int, j: int) -> bool:
    """Whether two changes may be in one clone. One that went unseen may be in any."""
    one, other = ({name for name in changes[n] if name.startswith("clone")} for n in (i, j))
    return bool(one & other or not one or not other)


def _cytogenetic_class(changes: list[set[str]], marks: set[str]) -> str:
    count = len(changes)
    if count >= _COMPLEX:
        return "Poor" if count == _COMPLEX else "Very Poor"
    if marks & {"minus7", "inv_3", "3q", "del(3q)"} or (count == 2 and "del7q" in marks):
        return "Poor"
    if count == 1 and marks & {"delY", "del(11q)"}:
        return "Very Good"
    if count == 2:
        return "Good" if "del(5q)" in marks and _together(changes, 0, 1) else "Intermediate"
    is_good = not count or marks & {"del(5q)", "del(12p)", "del(20q)"}
    return "Good" if is_good else "Intermediate"


@lru_cache(maxsize=4096)
def _marks(change: Change) -> _Marks:
    """The columns that a change counts towards, and what the rules ask about it."""
    name = change.sign + change.name
    if name == "other":
        marks = dict.fromkeys(("3q", "structural", "monosomy", "not trisomy"), False)
    elif name == "-x or y":
        marks = {"delY": False, "not trisomy": True}
    elif name == "-unlisted":
        marks = dict.fromkeys((*_WHOLE.values(), "monosomy", "not trisomy"), False)
    elif change.parts:
        marks = _structural(change)
    elif change.sign == "-":
        marks = {_WHOLE.get(name, name): True, "not trisomy": True}
        marks |= {f"monosomy {change.name}": True} if change.name.isdigit() else {}
    else:
        marks = {"plus8": True} if name in ("+8", "+unlisted") else {}
    return dict.fromkeys(marks, False) if change.is_doubtful else marks


def _structural(change: Change) -> _Marks:
    marks = {"not trisomy": True}

    def mark(name: str, is_sure: bool) -> None:
        marks[name] = is_sure or marks.get(name, False)

    is_bare = not re.search(r"[pq?]|;.*;", change.name)
    first, origin = change.parts[0]
    for kind, breaks in change.parts:
        if kind in ("t", "inv", "ins"):
            for name, is_sure in _fusions(kind, breaks, is_bare).items():
                mark(name, is_sure)
        for chromosome, band in breaks:
            arm = chromosome + band[:1]
            if kind == "der" and not band and len(change.parts) > 1:
                continue  # the parts that follow say what happened
            if kind == "del":
                arms = [arm] if band else [f"{arm}p", f"{arm}q"]
                marks |= {f"del({each})": bool(band) for each in arms}
            if chromosome == "3" and kind in ("t", "inv") and band[:1] != "p":
                mark("3q", bool(band))
            # At a centromere, and in an isochromosome, the arm that is named is the one kept.
            is_kept = band[1:] == "10" or kind in ("i", "iso", "ider", "idic")
            if is_kept and band and not (kind == "idic" and band[1:] != "10"):
                band = "q" if band[0] == "p" else "p"
            if chromosome == "17" and band[:1] != "q" and (band or not marks.get("t_15_17")):
                mark("del17_17p", bool(band))
            is_own = first == "der" and chromosome in {each.chromosome for each in origin}
            is_lost = kind not in ("t", "inv", "ins", "dup", "trp", "hsr", "tas") or (
                kind == "t" and is_own
            )
            column, last = _ARMS.get(f"{chromosome}q", ("", ""))
            if column and is_lost and band[:1] != "p" and (kind == "del" or band <= last):
                is_vague = not band or kind in ("r", "abn") or (kind, len(origin)) == ("der", 1)
                mark(column, not is_vague and change.sign != "+")
    if not (marks.get("t_8_21") or marks.get("inv_16")):
        marks["structural"] = True
    return marks


def _fusions(kind: str, breaks: tuple[Break, ...], is_bare: bool) -> _Marks:
    found: _Marks = {}
    if len(breaks) == 1:  # an inversion with a band left out
        breaks += (breaks[0]._replace(band=""),)
    pairs = list(permutations(breaks[:8], 2))
    for name, (one, other) in _FUSIONS.items():
        for a, b in pairs:
            ends = _is_at(a, one), _is_at(b, other)
            if False not in ends and (any(ends) or "?" not in (a.chromosome, b.chromosome)):
                # With no bands at all, "t(8;21)" is the lesion's name.
                found[name] = found.get(name, False) or all(ends) or is_bare
    if kind != "inv" or breaks[0].chromosome == "11":
        for name, place in _ANY_PARTNER.items():
            ends_here = [_is_at(each, place) for each in breaks if each.chromosome != "?"]
            if (name != "t_v_11" or not found.get("t_9_11")) and {*ends_here} - {False}:
                found[name] = found.get(name, False) or any(ends_here)
    return found


def _is_at(point: Break, place: str) -> bool | None:
    chromosome, *bands = place.split()
    is_near = any(each.startswith(point.band) for each in bands)
    if point.chromosome not in (chromosome, "?") or not is_near:
        return False
    return (point.chromosome == chromosome and point.band in bands) or None
