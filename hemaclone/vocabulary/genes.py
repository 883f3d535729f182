"""One name for each gene, chromosome and kind of consequence."""

import re

from hemaclone.io.cells.numbers import MISSING
from hemaclone.io.errors import InputError
from hemaclone.text import key, listed, quoted

_RENAMED = {
    "AML1": "RUNX1",
    "CSPG6": "SMC3",
    "CUTL1": "CUX1",
    "EVI1": "MECOM",
    "FAM5C": "BRINP3",
    "JARID1A": "KDM5A",
    "MLL": "KMT2A",
    "MLL1": "KMT2A",
    "MLL2": "KMT2D",  # elsewhere it has also meant KMT2B, but not in this field
    "MLL3": "KMT2C",
    "MLL5": "KMT2E",
    "MYST3": "KAT6A",
    "MYST4": "KAT6B",
    "P53": "TP53",
    "SFRS1": "SRSF1",
    "SFRS2": "SRSF2",
    "SMC1L1": "SMC1A",
    "U2AF35": "U2AF1",
    "U2AF65": "U2AF2",
    "UTX": "KDM6A",
    "WHSC1": "NSD2",
}

# The terms of the Sequence Ontology, MAF, ANNOVAR, SnpEff and VAGrENT, the gravest first.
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
        "de novo start inframe, de novo start out of frame, truncating, "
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
        "nc transcript, nmd transcript, mature mirna, regulatory region, tf binding site, promoter",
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


def normalise_gene(text: str) -> str | None:
    """A gene's current symbol. Of several, the first.

    Examples
    --------
    >>> [*map(normalise_gene, ["dnmt3a", "MLL2", "U2AF1;U2AF1L5", "C11orf30"])]
    ['DNMT3A', 'KMT2D', 'U2AF1', 'C11orf30']
    """
    first = re.split(r"[,;|&]|\\x3b", text)[0].strip().rstrip("*†‡§¶ ")
    if first in MISSING:
        return None
    return _RENAMED.get(first.upper()) or re.sub(r"(?<=[\dXY])ORF(?=\d)", "orf", first.upper())


def normalise_chromosome(text: str) -> str:
    """A chromosome's name with no "chr", and with X and Y for 23 and 24."""
    name = text.strip().upper().removeprefix("CHR").removesuffix(".0")
    return {"23": "X", "24": "Y", "M": "MT"}.get(name, name)


def known_consequence(text: str) -> str | None:
    """The consequence that the text names, or None if any of its terms is unknown."""
    terms = [key(term) for term in re.split(r"[,;|&+]|\\x3b", text) if term.strip() not in MISSING]
    ranks = [_GRAVITY.get(re.sub("(variant|mutation|snv)$", "", term), -1) for term in terms]
    return _TERMS[min(ranks)][0] if ranks and min(ranks) >= 0 else None


def normalise_consequence(text: str) -> str | None:
    """One of `CONSEQUENCES` for an annotator's term. Of several terms, the gravest.

    Raises
    ------
    InputError
        For a term that is not known.

    Examples
    --------
    >>> [*map(normalise_consequence, ["nonsynonymous SNV", "splice_region_variant&stop_gained"])]
    ['missense', 'nonsense']
    """
    if (consequence := known_consequence(text)) or text.strip() in MISSING:
        return consequence
    raise InputError(
        f"{quoted(text)} is not a known consequence. Use {listed(CONSEQUENCES, word='or')}."
    )
