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
    "splice": r"X\d+_splice|c\.\d+[+-][12][ACGT]>[ACGT]",
    "inframe": r"[A-Z]?\d+(_[A-Z]?\d+)?(del|dup|ins)\w*|(?i:.*\bITD\b.*)",
    "missense": r"[A-Z]\d+[A-Z]",
}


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
    return next((kind for kind, form in _SPELLINGS.items() if re.fullmatch(form, change)), None)
