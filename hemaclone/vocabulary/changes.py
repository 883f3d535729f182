"""One spelling for each protein or coding change, whoever annotated it."""

import re
from functools import lru_cache

from hemaclone.vocabulary.results import MISSING

_THREE_LETTERS = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile Leu Lys Met Phe Pro Ser Thr Trp Tyr Val"
_LETTERS = dict(zip(_THREE_LETTERS.upper().split(), "ARNDCQEGHILKMFPSTWYV", strict=True))
_LETTERS |= {"SEC": "U", "TER": "*", "XAA": "?", "STOP": "*"}
_RESIDUE = re.compile("|".join(_LETTERS))

# Each is matched in capitals, with one letter for a residue.
_SUBSTITUTION = re.compile(r"([A-Z*])(\d+)([A-Z*=?])(?:EXT.*)?")
_FRAMESHIFT = re.compile(r"(?:([A-Z*])[A-Z*]*|-)?(\d+)(?:_[A-Z*]?\d+)?[A-Z*?]*?FS[*X>?\d]*")
_SPLICE = re.compile(r"[A-Z*]?(\d+)_?SPLICE")
_INDEL = re.compile(r"([A-Z*]?\d+(?:_[A-Z*]?\d+)?)(?:(DEL|DUP)[A-Z*]*?\d*)?(?:INS([A-Z*?]+|\d+))?")
# Funcotator's and older MAFs' 307_309NVE>K, SG140del and D600DSS, which are matched as written.
_BLOCK = re.compile(r"(?P<at>\d+)(?:_\d+)?(?P<old>[A-Z*]+)>(?P<new>[A-Z*]+)")
_RUN = re.compile(r"(?P<old>[A-Z*]+)(?P<at>\d+)(?:del|(?P<new>[A-Z*]+))")
_FINISHED = re.compile(r"([A-WY])\d+(?!\1)(?:[A-WY*=]|fs)")
_ANNOTATED = re.compile(r"p\.([A-W][a-z]{2})(\d+)(?!\1)([A-W][a-z]{2})")
_UNINFORMATIVE = re.compile(r"p\.\(?(\?|=|0\??|%3D)?\)?", re.IGNORECASE)

_PREFIXED = r"(?:^|[\s:(_/])({}\.\s?[^\s:/]+)"
_PROTEIN, _CODING = (re.compile(_PREFIXED.format(kind), re.IGNORECASE) for kind in "pc")
# Spaces typed within a change, as in c.2645 G > A and Arg 882 His.
_TWO_CHANGES = re.compile(r"((?:^|(?<= ))(?:p\.\S+|[A-Z]\d+[A-Z*])) (?=p\.|[A-Z]\d+[A-Z*]\b)")
_SPACED = re.compile(
    rf"(?<=\d) (?=[ACGT] ?>|(?:{'|'.join(_THREE_LETTERS.split())}|Ter)\b)"
    r"|(?<=[ACGT]) (?=> ?[ACGT])|(?<=[ACGT]>) |(?<=[ACGT] >) "
    + "".join(rf"|(?<=\b{residue}) (?=\d)" for residue in _THREE_LETTERS.split())
)
_BETWEEN = re.compile(r"\s*[,;|&]\s*|(?<=\d[A-Z*])\s*[/+]\s*(?=(?:p\.)?[A-Z]\d)")
_JOINED = re.compile(r"^(?:p|(?:JAK2|MPL|CALR|DNMT3A|IDH[12]|SF3B1|SRSF2)[-_]?)(?=[A-Z][a-z]*\d)")
_PLACED = re.compile(r"(.+) (\(\w+:\d+(?::\S*>\S*)?\))")  # as `trajectories` tells twins apart
_LOCUS = re.compile(r"\w+:\d+(:\S*>\S*)?")

# The transcripts by which this field numbers its hotspots, in RefSeq and Ensembl. Archer names
# the protein instead, so that is given where the gene has a longer one.
_USUAL_TRANSCRIPTS = {
    "ASXL1": "NM_015338 ENST00000375687",
    "BRAF": "NM_004333 ENST00000646891 NP_004324",
    "CEBPA": "NM_004364 ENST00000498907 NP_004355",
    "CSF3R": "NM_000760 ENST00000373106 ENST00000361632 NP_000751",
    "DNMT3A": "NM_022552 ENST00000264709 ENST00000321117",
    "EZH2": "NM_004456 ENST00000320356",
    "GNAS": "NM_000516 ENST00000371085 NP_000507",
    "IDH2": "NM_002168 ENST00000330062",
    "JAK2": "NM_004972 ENST00000381652",
    "KIT": "NM_000222 ENST00000288135 NP_000213",
    "MYD88": "NM_002468 ENST00000396334 NP_002459",
    "NPM1": "NM_002520 ENST00000296930",
    "PTPN11": "NM_002834 ENST00000351677 NP_002825",
    "RUNX1": "NM_001754 ENST00000300305",
    "TET2": "NM_001127208 ENST00000380013 NP_001120680",
    "TP53": "NM_000546 ENST00000269305",
    "U2AF1": "NM_006758 ENST00000291552",
}
USUAL_TRANSCRIPT = re.compile(rf"\b({'|'.join(' '.join(_USUAL_TRANSCRIPTS.values()).split())})\b")
"""Finds, in an annotation, a transcript by which this field numbers a gene's hotspots."""


@lru_cache(maxsize=16_384)  # each analysis reads its table again
def normalise_variant(text: str) -> str | None:
    """A protein change in one-letter code, or failing that a coding change.

    Of several transcripts, the field's usual one is taken, or else the one that numbers the
    change highest. Any other label, such as ``ITD``, is returned as it is, and one that says
    nothing, such as ``p.?``, as None.

    Examples
    --------
    >>> [*map(normalise_variant, ["p.Arg882His", "R404X", "p.Trp288CysfsTer12", "P652P"])]
    ['R882H', 'R404*', 'W288fs', 'P652=']
    >>> [*map(normalise_variant, ["p.K825delK", "NM_022552.5:c.2173+1g>a", "ITD", "p.?"])]
    ['K825del', 'c.2173+1G>A', 'ITD', None]
    """
    if _FINISHED.fullmatch(text):  # every analysis reads its variants again
        return text
    if usual := _ANNOTATED.fullmatch(text):  # as most of a large table is, so it is spared the rest
        old, new = _LETTERS.get(usual[1].upper()), _LETTERS.get(usual[3].upper())
        if old and new:
            return f"{old}{usual[2]}{new}"
    text = " ".join((text if text.isascii() else re.sub("[†‡§¶]", " ", text)).split())
    if " " in text:
        text = _TWO_CHANGES.sub(r"\1,", _SPACED.sub("", text))
    if text in MISSING or text.startswith(("dist=", r"dist\x3d")):  # ANNOVAR's, to the next gene
        return None
    if _LOCUS.fullmatch(text):
        return text
    if (placed := _PLACED.fullmatch(text)) and (change := normalise_variant(placed[1])):
        return f"{change} {placed[2]}"
    entries = _BETWEEN.split(text) if re.search("[,;|&/+]", text) else [text]
    if len(entries) == 1:
        return _one_change(text)
    named = [(entry, name) for entry in entries if (name := _one_change(entry))]
    # Entries that name no transcript may be two changes to one allele, so they stay together.
    if not any(":" in entry for entry, _ in named):
        names = list(dict.fromkeys(name for _, name in named))
        return ";".join([name for name in names if not name.startswith("c.")] or names) or None
    return max(named, key=lambda each: _standing(*each))[1]


def _standing(entry: str, name: str) -> tuple[bool, bool, int]:
    number = re.search(r"\d+", name)
    return (
        bool(USUAL_TRANSCRIPT.search(entry)),
        not name.startswith("c."),
        int(number[0]) if number else 0,
    )


def _one_change(text: str) -> str | None:
    if text in MISSING:
        return None
    protein = _PROTEIN.search(text)
    if protein and not _UNINFORMATIVE.fullmatch(protein[1]):
        body = re.sub(r"[()\s]", "", protein[1][2:])
        return _protein_change(body) or _block_change(body) or _one_change(body)
    if coding := _CODING.search(text):
        # The protein change may stand beside it with no prefix, as in V617F (c.1849G>T).
        beside = (word.strip("()") for word in text.split())
        names = (_protein_change(word) for word in beside if re.match(r"[A-Za-z]+\d\d", word))
        return next(filter(None, names), None) or _coding_change(
            re.sub(r"[()\s]", "", coding[1][2:])
        )
    if protein:
        return None
    last_word = re.split(r"[\s:]", text)[-1]  # after a gene's name, as in JAK2 V617F
    return _protein_change(_JOINED.sub("", last_word.strip("()"))) or text


def _protein_change(text: str) -> str | None:
    text = text.upper().replace("%3D", "=")
    text = re.sub(r"^([A-Z]\d+(?:_[A-Z]\d+)?)>(?=[A-Z*]+$)", r"\1DELINS", text)  # COSMIC's N307>KG
    # Only the first residue tells the codes apart: insALA is three residues after K313_V314.
    if _RESIDUE.match(text) and re.match(r"[A-Z]{3}\d", text):
        text = _RESIDUE.sub(lambda residue: _LETTERS[residue[0]], text)
    text = re.sub(r"(?<=\d)(TER|STOP)$|(?<=FS)TER", "*", text)
    text = re.sub(r"^([A-Z*]\d+)DEL[A-Z]?INS([A-Z])$", r"\1\2", text)  # one residue for another
    if match := _SUBSTITUTION.fullmatch(text):
        old, number, new = (part.replace("X", "*") for part in match.groups())
        return f"{old}{number}{'=' if new == old else new}"
    if match := _FRAMESHIFT.fullmatch(text):
        return f"{(match[1] or '').replace('X', '*')}{match[2]}fs"
    if match := _SPLICE.fullmatch(text):
        return f"X{match[1]}_splice"
    if (match := _INDEL.fullmatch(text)) and (match[2] or match[3]):
        inserted = f"ins{match[3].replace('X', '*')}" if match[3] else ""
        return f"{match[1]}{(match[2] or '').lower()}{inserted}"
    return None


def _block_change(text: str) -> str | None:
    if not (match := _BLOCK.fullmatch(text) or _RUN.fullmatch(text)):
        return None
    old, start = match["old"], int(match["at"])
    end = f"_{old[-1]}{start + len(old) - 1}" if len(old) > 1 else ""
    return _protein_change(
        f"{old[0]}{start}{end}del" + (f"ins{match['new']}" if match["new"] else "")
    )


def _coding_change(text: str) -> str | None:
    if text == "?":
        return None
    text = re.sub(r"^([ACGT])(\d+)([ACGT])$", r"\2\1>\3", text.upper())  # ANNOVAR's c.G2645A
    text = re.sub(r"^(\d+_\d+)(?:[ACGT]+>)?([ACGT]+)$", r"\1DELINS\2", text)  # c.1_2CG>TA, c.1_2TA
    text = re.sub(r"(DEL|DUP)(?:[ACGT]+|\d+)(?=INS|$)", r"\1", text)
    return "c." + re.sub("DEL|DUP|INS|INV", lambda word: word[0].lower(), text)
