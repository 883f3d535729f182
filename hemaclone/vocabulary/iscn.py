"""Split a karyotype in ISCN, or in a clinician's words, into its clonal changes."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from hemaclone.text import quoted
from hemaclone.vocabulary.lesions import OF_CHROMOSOMES


class Break(NamedTuple):
    """A breakpoint. The band is as much as is certain: "q22", "q2", "q" or nothing."""

    chromosome: str
    band: str


class Change(NamedTuple):
    """One entry of a clone, such as ``+8`` or ``der(5)t(5;17)(q13;q21)``."""

    name: str  # without its number of copies
    sign: str = ""
    parts: tuple[tuple[str, tuple[Break, ...]], ...] = ()  # each operator and its breakpoints
    is_doubtful: bool = False


class _Clone(NamedTuple):
    changes: list[Change]
    chromosomes: int | None  # as many as its changes make


_MOST_NEAR_DIPLOID = 57  # chromosomes
_MOST_MARKERS = 4  # no rule counts further
_CHROMOSOME = r"(?:2[0-2]|1\d|[1-9]|x|y)"
_NUMBER = r"(?:[1-9]\d{0,2}[-~])?[1-9]\d{0,2}"
_PART = re.compile(
    r"\??(add|abn|del|der|dic|dup|hsr|idic|ider|ins|inv|iso|i|rob|r|tas|trc|trp|t)\??"
    r"(?:\(([\dxyvpq?.;:]+)(?:\);?(?=\()|\)|(?=\()))?"  # its chromosomes
    r"(?:\((?=\d*[pq?])((?:[\dpq?.;:,~>-]|ter|or)+)\))?"  # its bands
)
_HEAD = re.compile(rf"~?({_NUMBER})(?:<\dn>)?[,;]?([xy]{{1,6}}c?|(?=idem|sl|sdl))(?:,|$|(?=[is]))")
# Reports often lose the slash between clones, or put a comma or a semicolon for it.
_NEXT_CLONE = re.compile(rf"/|(?:(?<=\])[,;.]?|[,;])(?={_NUMBER},(?:[xy]|idem|sl|sdl))")
_NEXT_ENTRY = re.compile(r",(?![^(),]*\))|(?<=[\w)])(?=\+\w)|(?<=\))(?=-\d)")
_CELLS = re.compile(r"\[(?:cp)?(\d{1,4})\],?$")
_SHORT = {
    re.sub("[();]", "", name): name
    for label, *_ in OF_CHROMOSOMES.values()
    for name in (*label.replace("−", "-").lower().split("/"), "t(16;16)", "t(3;3)")
} | {"tv11q23": "t(v;11)(?;q23)"}
_WORDS = {
    r"(?:trisomy|tris|plus)(\w+)": r"+\1",
    r"(?:monosomy|minus|lossof)(\w+)": r"-\1",
    r"dely": "-y",
    r"(\d+[pq])-": r"del(\1)",
    r"(del|inv|add|iso|i)(\d+[pq]?)": r"\1(\2)",
    r"(complex|monosomal)karyotype": r"\1",
}
WORDS = ("complex", "monosomal", "inc")
"""Entries that describe the whole karyotype."""


def clonal_changes(text: str) -> list[tuple[Change, set[int]]]:
    """The acquired changes that enough cells have, each with the clones that it is in."""
    text = re.sub(r"[\s_]", "", re.sub("[−–]", "-", text.casefold())).replace("×", "x")
    clones: list[_Clone] = []
    cells: Counter[Change] = Counter()
    changes: Counter[Change] = Counter()
    for written in filter(None, _NEXT_CLONE.split(text)):
        seen = _CELLS.search(written)
        clones.append(clone := _clone(written, clones))
        changes |= Counter(clone.changes)
        cells.update(dict.fromkeys(clone.changes, int(seen[1]) if seen else 3))
    if not clones:
        raise _unreadable(text)
    found = [
        (change, {index for index, clone in enumerate(clones) if change in clone.changes})
        for change in changes.elements()
    ]
    clonal = [each for each in found if cells[each[0]] >= (3 if each[0].sign == "-" else 2)]
    if not clonal and all(clone.changes for clone in clones):  # no normal cell was seen either
        return [(change._replace(is_doubtful=True), where) for change, where in found]
    return clonal


def _clone(written: str, earlier: list[_Clone]) -> _Clone:
    body = (re.sub(r"\[(cp)?\d+\]", "", written) or written).strip(",")
    if body in ("normal", "normalkaryotype"):
        return _Clone([], 46)
    head = _HEAD.match(body)
    sex = head[2].rstrip("c") if head else ""
    entries = [*filter(None, _NEXT_ENTRY.split(body[head.end() if head else 0 :]))]
    changes: list[Change] = []
    expected: int | None = 46 + max(len(sex) - 2 - entries.count("+x") - entries.count("+y"), 0)
    for entry in entries:
        if copied := re.fullmatch(r"(?:idem|sl|(sdl)([1-9])?)([x*]2)?", entry):
            source = int(copied[2] or 1) if copied[1] else 0
            if source >= len(earlier):
                raise ValueError(f"Cannot read {quoted(entry)}: no such clone comes before it.")
            changes += [each for each in earlier[source].changes if each not in changes]
            expected = earlier[source].chromosomes
        elif entry != "-y" or Change("y", "-") not in changes:
            found, gained = _entry(entry)
            if not any(change.sign == "-" and change.parts for change in found):
                changes += found
            elif not any(clone.changes for clone in earlier):
                raise _unreadable(entry)  # only a subclone can lose an abnormal chromosome
            expected = None if expected is None or gained is None else expected + gained
    if not head:
        return _Clone(changes, None)
    count = int(re.split("[-~]", head[1])[0])
    if sex == "x" and expected and count < expected and not re.search("[xy]", ",".join(entries)):
        changes, expected = [*changes, Change("x or y", "-")], expected - 1
    elif count > _MOST_NEAR_DIPLOID and count != expected:
        changes, expected = [*changes, Change("ploidy")], None
    elif not entries and not count == 44 + len(sex) > 45:
        raise ValueError(
            f"Cannot read {quoted(written.upper())}: these lesions do not make {head[1]} "
            "chromosomes. List both sex chromosomes, and every gain and loss."
        )
    # 46 is often written from habit. Any other count that does not add up hides something.
    if expected and count not in (46, expected) and head[1].isdigit() and "[cp" not in written:
        changes.append(Change("unlisted", "+" if count > expected else "-", is_doubtful=True))
    return _Clone(changes, expected)


def _unreadable(piece: str) -> ValueError:
    return ValueError(
        f"Cannot read {quoted(piece)}. Write 'normal', ISCN such as 47,XY,+8[20], or lesions "
        "such as del(5q), -7 and t(8;21), with commas between them."
    )


@lru_cache(maxsize=4096)
def _entry(entry: str) -> tuple[tuple[Change, ...], int | None]:
    """The changes in one entry, and the chromosomes that it adds, if that can be told."""
    # A hyphen between words does not count. Anywhere else it is a loss, or a negative result.
    text = _SHORT.get(re.sub(r"[();]|(?<=\w)-(?=\w)", "", entry), entry)
    for words, iscn in _WORDS.items():
        if match := re.fullmatch(words, text):
            text = match.expand(iscn)
    if text in (*WORDS, "other"):
        return (Change(text),), None
    doubt = r"^\?(?=[+-])|(?<=^[+-])\?|^\?|(?<=[\d)])\?$"
    text, doubts = re.subn(doubt, "", text)
    whole = re.fullmatch(r"([+-]?)(?:([2-4])x)?(.+?)(?:[x*]([2-9]))?(c|mat|pat)?", text)
    if not whole:
        raise _unreadable(entry)
    sign, before, name, after, constitutional = whole.groups()
    if re.fullmatch(r"inv\(9\)\(p1[12](\.\d)?;?q1[23]\)", name):  # a normal variant
        constitutional = "c"
    copies, step = int(before or after or 1), {"+": 1, "-": -1, "": 0}[sign]
    if marker := re.fullmatch(rf"({_NUMBER})?(mar|r|dmin)(\d\d?(?:[-~]\d\d?)?)?", name):
        kind = marker[2]
        copies = 1 if kind == "dmin" else int(re.split("[-~]", marker[1] or "1")[0])
        change = Change(kind + (marker[3] or ""), sign or "+", ((kind, ()),), bool(doubts))
        return (change,) * (0 if constitutional else min(copies, _MOST_MARKERS)), None
    if sign and re.fullmatch(_CHROMOSOME, name):
        change = Change(name, sign, (), bool(doubts))
    else:
        parts = _parts(name, entry)
        change = Change(re.sub(r"(?<=\d)[;:,](?=[pq])", "", name), sign, parts, bool(doubts))
        kind, breaks = parts[0]
        if kind in ("dic", "der", "rob") and len(breaks) == 2 and not sign:
            step = -1  # one chromosome stands for two
    return (() if constitutional else (change,)), None if doubts else step * copies


def _parts(name: str, entry: str) -> tuple[tuple[str, tuple[Break, ...]], ...]:
    parts: list[tuple[str, tuple[Break, ...]]] = []
    position = 0
    while position < len(name):
        if not (match := _PART.match(name, position)):
            raise _unreadable(entry)
        position = match.end()
        if not match[2]:
            if match[1] == "der" and name[position:].startswith("t("):
                parts.append(("der", (Break("?", ""),)))
                continue
            raise _unreadable(entry)
        chromosomes = re.split("[;:]", match[2])
        bands = re.split("[;:,]", match[3] or "")
        if len(bands) != len(chromosomes):
            bands = re.findall(r"\??[pq][^pq;:,]*", match[3] or "")
        if len(bands) != len(chromosomes) > 1:
            bands = [""] * len(chromosomes)
        breaks = []
        for index, written in enumerate(chromosomes):
            place = re.fullmatch(rf"(\?)?({_CHROMOSOME}|v)?(\?)?([pq][\dpq.?]*)?", written)
            if not place or not any(place.groups()[:3]):
                raise _unreadable(entry)
            own = ";".join(bands) if len(chromosomes) == 1 else bands[index]
            own = re.sub(r"([pq])(\d+);(?=\d)", r"\1\2\1", own)  # "q21;26"
            chromosome = "?" if place[1] or place[3] else place[2]
            for band in re.findall(r"\??[pq][^pq]*", own or place[4] or "") or [""]:
                breaks.append(Break(chromosome, re.split(r"[^pq\d]", band)[0]))
        if match[1] == "t" and len(chromosomes) < 2:
            raise _unreadable(entry)
        parts.append((match[1], tuple(breaks)))
    return tuple(parts)
