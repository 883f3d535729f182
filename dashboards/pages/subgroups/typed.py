"""A patient's genes and karyotype as typed, turned into 1, 0 or unknown for each column."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from hemaclone.subgroups import eln, ipss
from hemaclone.subgroups.myeloid.cohort import GENES
from hemaclone.text import listed, quoted

Findings = dict[str, int | None]

COUNTS = {
    "haemoglobin": "Hb (g/dL)",
    "platelets": "Platelets",
    "wbc": "White cells",
    "blasts": "Blasts (%)",
}
LESIONS = {
    "del(5q)": "del5q",
    "-5": "del5q",
    "-7": "minus7",
    "del(7q)": "del7q",
    "+8": "plus8",
    "del(17p)": "del17_17p",
    "-17": "del17_17p",
    "del(20q)": "del20q",
    "-20": "del20q",
    "-Y": "delY",
    "t(8;21)": "t_8_21",
    "inv(16)": "inv_16",
    "t(16;16)": "inv_16",
    "t(15;17)": "t_15_17",
    "t(9;11)": "t_9_11",
    "t(v;11q23)": "t_v_11",
    "t(6;9)": "t_6_9",
    "t(9;22)": "t_9_22",
    "t(8;16)": "t_8_16",
    "inv(3)": "inv_3",
    "t(3;3)": "inv_3",
    "complex": "complex",
    "monosomal": "monosomal",
    "other": "other",
}
_KINDS = {
    "FLT3": ("FLT3_ITD", "FLT3_TKD"),
    "CEBPA": ("CEBPA_bZIP", "CEBPA_bi"),
    "TP53": ("TP53loh",),
}
_SYMBOLS = [name for name in (*GENES, *ipss.INPUTS, *eln.INPUTS) if name.isupper()]
GENE_COLUMNS = tuple(dict.fromkeys([*_SYMBOLS, *(k for kinds in _KINDS.values() for k in kinds)]))
_GENE_NAMES = {name.replace("_", "-"): name for name in GENE_COLUMNS if name != "TP53loh"} | {
    "TP53-LOH": "TP53loh",
    "CEBPA-biallelic": "CEBPA_bi",
    "MLL-PTD": "KMT2A_PTD",
}
_NORMAL = ("normal", "46xx", "46xy")
_ISCN = re.compile(r"\s*(\d\d)\s*,\s*X[XY]?\s*(?:,(.*))?", re.IGNORECASE)
_SUMMARIES = ("complex", "monosomal")  # words for a whole karyotype, not lesions
_COMPLEX = 3  # abnormalities


def read_genes(text: str, *, others_normal: bool) -> Findings:
    """Read a list of genes. Those left out are 0 if `others_normal`, and otherwise unknown.

    >>> read_genes("npm1, no FLT3-ITD, NRAS?", others_normal=False)
    {'NPM1': 1, 'FLT3_ITD': 0, 'NRAS': None}
    """
    found: Findings = {}
    hits = 0
    for entry in filter(None, map(str.strip, re.split("[,;]", text))):
        word = re.sub(r"^no\s+|\?$", "", entry, flags=re.IGNORECASE)
        state = None if entry.endswith("?") else int(word == entry)
        if (name := _look_up(word, _GENE_NAMES)) is None:
            alike = get_close_matches(word.upper(), _GENE_NAMES, n=1, cutoff=0.75)
            raise ValueError(
                f"Mutated genes: {quoted(entry)} is not a gene that the subgroups or the scores "
                f"use. {f'Did you mean {alike[0]}? ' if alike else ''}Give bare names with commas "
                "between them, as 'NPM1, FLT3-ITD', and leave out any other gene."
            )
        if found.setdefault(name, state) != state:
            raise ValueError(f"Mutated genes: {quoted(word)} is listed in two ways. Keep one.")
        hits += name == "TP53" and state == 1
    if hits:
        found["TP53mut"] = min(hits, 2)
    if not others_normal:
        return found
    # Naming a gene leaves its kinds open, and naming a kind leaves the gene to follow from them.
    still_open = {
        name
        for gene, kinds in _KINDS.items()
        if found.keys() & {gene, *kinds} and found.get(gene) != 0
        for name in ((gene,) if gene == "FLT3" and gene not in found else (gene, *kinds))
    }
    return {name: 0 for name in GENE_COLUMNS if name not in still_open} | found


def read_karyotype(text: str) -> dict[str, int | str | None]:
    """Read every lesion of a karyotype, so that the rest are absent. Empty text is unknown.

    >>> found = read_karyotype("DEL 5q, −7, +8")
    >>> found["minus7"], found["del20q"], found["complex"], found["cyto_ipssr"]
    (1, 0, 1, 'Poor')
    """
    if not text.replace(",", "").strip():
        return {}
    names = []
    for entry in _entries(text):
        if (name := _look_up(entry, {name: name for name in LESIONS})) is None:
            raise ValueError(
                f"Karyotype: cannot read {quoted(entry)}. Write 'normal', or any of "
                f"{listed(list(LESIONS), most=len(LESIONS))}, with commas between them."
            )
        names.append(name)
    lesions = [name for name in names if name not in _SUMMARIES]
    found: dict[str, int | str | None] = {LESIONS[name]: 1 for name in names}
    if len(lesions) >= _COMPLEX:
        found["complex"] = 1
    # 'complex' with too few lesions beside it says that some are not listed.
    if len(lesions) >= _COMPLEX or lesions == names:
        found = dict.fromkeys(LESIONS.values(), 0) | found
        found["cyto_ipssr"] = _cytogenetic_class(lesions)
        if len(lesions) > 1 and "monosomal" not in names:
            found["monosomal"] = None
    found.pop("other", None)
    return found


def _entries(text: str) -> list[str]:
    """The lesions of a plain list, or of a report's ``47,XY,+8,del(5)(q13q33)[18]/46,XY[2]``."""
    clones = re.sub(r"\[\d+\]", "", text).split("/")
    clones = [clone for clone in clones if _spelling(clone) not in _NORMAL]
    if len(clones) > 1:
        raise ValueError("Karyotype: there are several clones. List each of their lesions once.")
    if not clones:
        return []
    iscn = _ISCN.fullmatch(clones[0])
    lesions = (iscn[2] or "") if iscn else clones[0]
    lesions = re.sub(r"(?i)del\((\d+)\)\(([pq])[\d.]*(?:\2[\d.]+)?\)", r"del(\1\2)", lesions)
    entries = list(filter(None, map(str.strip, lesions.split(","))))
    signs = [_spelling(entry)[0] for entry in entries]
    is_whole = not {"other", *_SUMMARIES} & {*map(_spelling, entries)}
    if iscn and is_whole and int(iscn[1]) != 46 + signs.count("+") - signs.count("-"):
        raise ValueError(
            f"Karyotype: these lesions do not make {iscn[1]} chromosomes. List every gain and "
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


def _look_up(word: str, names: Mapping[str, str]) -> str | None:
    return {_spelling(name): column for name, column in names.items()}.get(_spelling(word))


def _spelling(text: str) -> str:
    # Only a leading sign counts: it tells the gain of a chromosome from its loss.
    text = re.sub("[−–]", "-", text.strip().casefold())
    return text[:1] + re.sub(r"[\s(),;_-]", "", text[1:])
