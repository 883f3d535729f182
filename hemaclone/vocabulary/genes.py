"""One name for each gene and chromosome, and where the drivers of myeloid cancer recur."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from hemaclone.vocabulary.results import MISSING

OLD_SYMBOLS = {
    "AML1": "RUNX1",
    "BTBD4": "ZBTB46",
    "C14ORF110": "FAM30A",
    "C19ORF77": "SMIM24",
    "CPXM": "CPXM1",
    "CSPG6": "SMC3",
    "CUTL1": "CUX1",
    "EVI1": "MECOM",
    "FAM5C": "BRINP3",
    "GPR56": "ADGRG1",
    "JARID1A": "KDM5A",
    "KIAA0125": "FAM30A",
    "KIAA1305": "NYNRIN",
    "MLL": "KMT2A",
    "MLL1": "KMT2A",
    "MLL2": "KMT2D",  # elsewhere it has also meant KMT2B, but not in this field
    "MLL3": "KMT2C",
    "MLL5": "KMT2E",
    "MYST3": "KAT6A",
    "MYST4": "KAT6B",
    "NGFRAP1": "BEX3",
    "P53": "TP53",
    "SFRS1": "SRSF1",
    "SFRS2": "SRSF2",
    "SMC1L1": "SMC1A",
    "U2AF1L5": "U2AF1",  # a false duplicate in GRCh38, to which its reads may be mapped
    "U2AF35": "U2AF1",
    "U2AF65": "U2AF2",
    "UTX": "KDM6A",
    "WHSC1": "NSD2",
}
"""The former symbols that this field still uses, each with the gene's current one."""

HOTSPOTS: Mapping[str, Sequence[str]] = MappingProxyType(
    {
        "ASXL1": ("E635fs", "G646fs"),
        "BRAF": ("V600",),
        "CALR": ("L367fs", "K385fs"),
        "CBL": ("E366", "L380", "C384", "C396", "C404", "R420"),
        "DNMT3A": ("R882",),
        "FLT3": ("D835",),
        "GNAS": ("R201",),
        "GNB1": ("K57",),
        "IDH1": ("R132",),
        "IDH2": ("R140", "R172"),
        "JAK2": ("V617F",),
        "KIT": ("W557", "V559", "D816"),
        "KRAS": ("G12", "G13", "Q61", "A146"),
        "MPL": ("W515",),
        "MYD88": ("L265P",),
        "NPM1": ("W288fs",),
        "NRAS": ("G12", "G13", "Q61"),
        "SF3B1": ("E622", "R625", "H662", "K666", "K700"),
        "SRSF2": ("P95",),
        "TP53": ("R175", "Y220", "G245", "R248", "R273", "R282"),
        "U2AF1": ("S34", "R156", "Q157"),
    }
)
"""Gene -> residues (any change of the protein there) or single changes that recur as drivers."""

X_LINKED = {
    *("ATRX", "BCOR", "BCORL1", "BRCC3", "BTK", "DDX3X", "GATA1", "KDM5C", "KDM6A", "MED12"),
    *("PHF6", "PIGA", "RBM10", "SMC1A", "STAG2", "UBA1", "USP9X", "XIAP", "ZRSR2"),
}
"""The genes of the usual myeloid panels that lie on the X chromosome."""

DRIVER_GENES = {
    *HOTSPOTS,
    *X_LINKED,
    *("CEBPA", "CHEK2", "CSF3R", "CUX1", "DDX41", "ETV6", "EZH2", "GATA2", "NF1", "PPM1D"),
    *("PTPN11", "RAD21", "RUNX1", "SETBP1", "SMC3", "TET2", "WT1"),
}
"""The commonest genes of myeloid panels, whose names can be taken for genes wherever they stand."""

# A number, a date, a phrase, dist=10 or del(5q). Some real symbols, like 7SK, begin with a digit.
_NO_SYMBOL = re.compile(r"[\d.%<>+-]*|\d\d?-[A-Z]{3}(-\d+)?|.*[\s?].*|\w+[=(].*")


def normalise_gene(text: str) -> str | None:
    """A gene's current symbol. Of several, the first. None for what cannot be a symbol.

    Examples
    --------
    >>> [*map(normalise_gene, ["dnmt3a", "MLL2", "U2AF1;U2AF1L5", "C11orf30"])]
    ['DNMT3A', 'KMT2D', 'U2AF1', 'C11orf30']
    >>> [*map(normalise_gene, ["1788", "1-Mar", "see report", "dist=10"])]
    [None, None, None, None]
    """
    # ANNOVAR puts a distance or a transcript in brackets, straight after the symbol.
    first = re.split(r"[,;|&]|\\x3b|\((?=dist=|N[MR]_)", text)[0].strip().rstrip("*†‡§¶ ")
    if first in MISSING or _NO_SYMBOL.fullmatch(first.upper()):
        return None
    return OLD_SYMBOLS.get(first.upper()) or re.sub(r"(?<=[\dXY])ORF(?=\d)", "orf", first.upper())


def normalise_chromosome(text: str) -> str:
    """A chromosome's name with no "chr", and with X and Y for 23 and 24."""
    name = text.strip().upper().removeprefix("CHR").removesuffix(".0")
    name = name.replace("P", "p").replace("Q", "q") if re.fullmatch(r"[\dXY]+[PQ]", name) else name
    return {"23": "X", "24": "Y", "M": "MT"}.get(name, name)
