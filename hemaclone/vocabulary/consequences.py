"""One name for what a change does to a protein, from an annotator's term or its own spelling."""

import re

from hemaclone.text import key
from hemaclone.vocabulary.results import MISSING

# The terms of the Sequence Ontology, MAF, ANNOVAR, SnpEff, Funcotator and VAGrENT, gravest first.
# "Variant", "mutation" and "SNV" at the end of a term do not count.
_TERMS = (
    (
        "frameshift",
        "fs, frameshift del, frameshift ins, frameshift deletion, frameshift insertion, "
        "frameshift indel, frameshift substitution, frameshift block substitution, "
        "frameshift elongation, frameshift truncation",
    ),
    ("nonsense", "stop gained, stop gain, stop, stop codon"),
    (
        "splice",
        "splicing, splice site, essential splice, ess splice, essential splice site, "
        "splice donor, splice acceptor, splice site donor, splice site acceptor",
    ),
    (
        "other",
        "start lost, start loss, initiator codon, initiator codon change, translation start site, "
        "start codon snp, start codon del, start codon ins, stop lost, stop loss, nonstop, "
        "transcript ablation, transcript amplification, exon loss, gene fusion, ptd",
    ),
    (
        "inframe",
        "inframe del, inframe ins, inframe deletion, inframe insertion, inframe indel, "
        "inframe codon loss, inframe codon gain, conservative inframe deletion, "
        "conservative inframe insertion, disruptive inframe deletion, "
        "disruptive inframe insertion, nonframeshift, nonframeshift deletion, "
        "nonframeshift insertion, nonframeshift substitution, nonframeshift block substitution, "
        "codon deletion, codon insertion, itd",
    ),
    ("missense", "nonsynonymous, nonsynonymous codon, nonsynonymous coding, rare amino acid"),
    (
        "synonymous",
        "silent, synonymous codon, synonymous coding, stop retained, start retained",
    ),
    (
        "other",
        "splice region, extended intronic splice region, splice donor region, "
        "splice donor 5th base, splice polypyrimidine tract, protein altering, coding sequence, "
        "complex change in transcript, incomplete terminal codon, exonic, targeted region, "
        "de novo start inframe, de novo start out of frame, de novo start out frame, truncating, "
        "feature truncation, feature elongation, sequence feature, structural interaction, "
        "protein protein contact",
    ),
    (
        "noncoding",
        "intron, intronic, utr, 3 utr, 5 utr, utr3, utr5, 3 prime utr, 5 prime utr, 3 flank, "
        "5 flank, 5 prime utr premature start codon gain, upstream, downstream, upstream gene, "
        "downstream gene, 2kb upstream, 5kb upstream, 500b downstream, 5kb downstream, igr, "
        "intergenic, intergenic region, intragenic, rna, lincrna, ncrna, ncrna exonic, "
        "ncrna intronic, ncrna splicing, noncoding transcript, noncoding transcript exon, "
        "nc transcript, nmd transcript, mature mirna, regulatory region, tf binding site, "
        "promoter, five prime utr, three prime utr, five prime flank, three prime flank",
    ),
)
_GRAVITY = {
    key(term): rank
    for rank, (consequence, terms) in reversed(list(enumerate(_TERMS)))
    for term in (consequence, *terms.split(","))
}

CONSEQUENCES = (
    *("missense", "nonsense", "frameshift", "inframe"),
    *("splice", "synonymous", "noncoding", "other"),
)
"""The values of a variant table's ``consequence``."""
SILENT = ("synonymous", "noncoding")
"""The consequences that leave the protein as it was."""
TRUNCATING = ("nonsense", "frameshift", "splice")
"""The consequences that cut the protein short."""

_SPELLINGS = {
    "synonymous": r"[A-Z*]\d+=",
    "nonsense": r"[A-Z]\d+\*|[A-Z]?\d+.*ins[A-Z]*\*",
    "frameshift": r"[A-Z*]?\d+fs",
    "splice": r"X\d+_splice",
    "inframe": r"[A-Z]?\d+(_[A-Z]?\d+)?(del|dup|ins)[\w?]*|(?i:.*\bITD\b.*)",
    "missense": r"[A-Z]\d+[A-Z]",
}
_SPELLING = re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in _SPELLINGS.items()))
_PROTEIN = re.compile(r"[A-Z*]?(?P<first>\d+)(?:_[A-Z*]?(?P<last>\d+))?(?![\d:])(?P<edit>.*)")
_CODING = re.compile(
    r"c\.(?P<first>\d+)(?P<first_offset>[+-]\d+)?"
    r"(?:_(?P<last>\d+)(?P<last_offset>[+-]\d+)?)?(?P<edit>[ACGTdi].*)"
)
_UNTRANSLATED = re.compile(r"c\.([-*])[\d+-]+(_\1[\d+-]+)?[ACGTdi].*")
_EDIT = re.compile(r"(?P<verb>del|dup)?(?:ins(?P<new>[A-Z?]+|\d+))?")
_SPLICE_SITE, _SPLICE_REGION = 2, 8  # bases into an intron
_FLT3_EXONS_14_AND_15 = (569, 647)


def known_consequence(text: str) -> str | None:
    """The consequence that the text names, or None if any of its terms is unknown."""
    terms = [key(term) for term in re.split(r"[,;|&+]|\\x3b", text) if term.strip() not in MISSING]
    ranks = [_GRAVITY.get(re.sub("(variant|mutation|snv)$", "", term), -1) for term in terms]
    return _TERMS[min(ranks)][0] if ranks and min(ranks) >= 0 else None


def spelt_consequence(change: str) -> str | None:
    """The consequence that a change shows, as `normalise_variant` spells it, or None.

    Examples
    --------
    >>> [*map(spelt_consequence, ["R882H", "Q916*", "c.2173+1G>A", "c.2645G>A"])]
    ['missense', 'nonsense', 'splice', None]
    """
    change = change.partition(" (")[0]  # the coordinates that tell twins apart
    if coding := _CODING.fullmatch(change):
        return _coding_consequence(coding)
    if spelling := _SPELLING.fullmatch(change):
        return spelling.lastgroup
    return "noncoding" if _UNTRANSLATED.fullmatch(change) else None


def residues(change: str) -> tuple[int, int] | None:
    """The first and last residue that a protein or coding change touches, if it says."""
    if not (match := _CODING.fullmatch(change) or _PROTEIN.fullmatch(change)):
        return None
    first, last = int(match["first"]), int(match["last"] or match["first"])
    return ((first + 2) // 3, (last + 2) // 3) if match.re is _CODING else (first, last)


def is_flt3_itd(change: str) -> bool | None:
    """Whether a change in FLT3 lengthens exon 14 or 15 in frame. None if its name does not say.

    Examples
    --------
    >>> [*map(is_flt3_itd, ["ITD", "Y597_E604dup", "Y591_E598delinsD", "D835Y", "13:28608250"])]
    [True, True, False, False, None]
    """
    if "ITD" in change.upper():
        return True
    match, span = _CODING.fullmatch(change) or _PROTEIN.fullmatch(change), residues(change)
    if not (match and span):
        return None
    if span[0] > _FLT3_EXONS_14_AND_15[1] or span[1] < _FLT3_EXONS_14_AND_15[0]:
        return False
    if not re.search("dup|ins|fs", match["edit"]):
        return False
    gain = _gain(match)  # annotators that misplace a long insertion report a stop or a frameshift
    kind = spelt_consequence(change)
    if gain and kind == "noncoding":  # an ITD that spans an intron may be placed within it
        return False if gain % 3 else None
    return None if gain is None or kind != "inframe" else gain > 0


def _gain(change: re.Match[str]) -> int | None:
    """The residues or bases that an insertion, deletion or duplication adds."""
    if not change["edit"] or not (edit := _EDIT.fullmatch(change["edit"])):
        return None
    length = int(change["last"] or change["first"]) - int(change["first"]) + 1
    if change.re is _CODING and change["last"]:
        length += int(change["last_offset"] or 0) - int(change["first_offset"] or 0)
    new = edit["new"] or ""
    inserted = int(new) if new.isdigit() else len(new)
    return inserted + length * {"dup": 1, "del": -1, None: 0}[edit["verb"]]


def _coding_consequence(change: re.Match[str]) -> str | None:
    first = int(change["first_offset"] or 0)
    last = int(change["last_offset"] or 0) if change["last"] else first
    if not (first or last):  # in an exon, where only a change of length shows its consequence
        gain = _gain(change)
        return None if not gain else "frameshift" if gain % 3 else "inframe"
    is_one_side = first * last > 0 and change["last"] in (None, change["first"])
    depth = min(abs(first), abs(last)) if is_one_side else 0
    if depth > _SPLICE_SITE:
        return "noncoding" if depth > _SPLICE_REGION else None
    # A duplication or insertion may leave a whole splice site beside it.
    return None if change["edit"].startswith(("dup", "ins")) else "splice"
