"""One name for each lesion that a myeloid patient's table may have a column for."""

import re

from hemaclone.text import key
from hemaclone.vocabulary.genes import OLD_SYMBOLS

# Our name, then how it is written for a reader, then its other names.
OF_CHROMOSOMES = {
    "del5q": ("−5/del(5q)", "del 5", "del5_5q"),
    "del7_7q": ("−7/del(7q)", "del 7"),
    "minus7": ("−7", "monosomy 7"),
    "del7q": ("del(7q)",),
    "del17_17p": ("−17/del(17p)", "del 17", "del(17p)", "-17/abn(17p)"),
    "del20q": ("−20/del(20q)", "del 20"),
    "plus8": ("+8", "add 8", "trisomy 8"),
    "delY": ("−Y", "minus y", "loss of y"),
    "complex": ("complex karyotype",),
    "monosomal": ("monosomal karyotype",),
    "t_8_21": ("t(8;21)", "RUNX1::RUNX1T1"),
    "inv_16": ("inv(16)", "inv(16)/t(16;16)", "CBFB::MYH11"),
    "t_15_17": ("t(15;17)", "PML::RARA"),
    "t_9_11": ("t(9;11)", "MLLT3::KMT2A", "KMT2A::MLLT3"),
    "t_v_11": ("t(v;11q23)", "KMT2A rearranged", "KMT2A rearrangement", "KMT2A-r"),
    "t_6_9": ("t(6;9)", "DEK::NUP214"),
    "t_9_22": ("t(9;22)", "BCR::ABL1"),
    "t_8_16": ("t(8;16)", "KAT6A::CREBBP"),
    "inv_3": ("inv(3)", "inv(3)/t(3;3)", "MECOM rearranged"),
}
_NAMES = OF_CHROMOSOMES | {
    "FLT3_ITD": ("FLT3-ITD", "ITD"),
    "FLT3_TKD": ("FLT3-TKD",),
    "KMT2A_PTD": ("KMT2A-PTD",),
    "CEBPA_bZIP": ("CEBPA-bZIP",),
    "CEBPA_bi": ("CEBPA-biallelic",),
    "TP53loh": ("TP53-LOH",),
}

LESIONS = {name: label for name, (label, *_) in _NAMES.items()}
"""Our name for each lesion's column, and how it is written for a reader."""

KINDS = {
    "FLT3": (("FLT3_ITD", "FLT3_TKD"), ("FLT3_other",)),
    "CEBPA": (("CEBPA_mono", "CEBPA_bi"), ("CEBPA_bZIP",)),
    "TP53": (("TP53mut",), ()),
    "del7_7q": (("minus7", "del7q"), ()),
    "t_v_11": ((), ("t_9_11",)),
}
"""A lesion is present if any of its kinds is, and absent if those of the first group all are."""


def _with_old_symbols(name: str) -> list[str]:
    olds = ((old, gene) for old, gene in OLD_SYMBOLS.items() if gene in name)
    return [name, *(re.sub(rf"{gene}(?![A-Z\d])", old, name) for old, gene in olds)]


def _sign_and_key(name: str) -> str:
    # The sign is all that tells the gain of a chromosome from its loss.
    sign = name.strip()[:1].replace("−", "-")
    return (sign if sign in "+-" else "") + key(name)


_SPELLINGS = {
    name: [each for other in (name, *_NAMES.get(name, ())) for each in _with_old_symbols(other)]
    for name in (*OLD_SYMBOLS.values(), *_NAMES)
}
_OURS = {_sign_and_key(each): name for name, names in _SPELLINGS.items() for each in names}


def name_key(name: str) -> str:
    """What all the names of one gene or lesion have in common, old symbols included.

    For any other name, it is what is left without letter case, spaces and punctuation.

    Examples
    --------
    >>> [*map(name_key, ["SFRS2", "mll-ptd", "Trisomy 8", "+8", "-8", "Age (y)"])]
    ['srsf2', 'kmt2aptd', 'plus8', 'plus8', '-8', 'agey']
    """
    return _sign_and_key(_OURS.get(_sign_and_key(name), name))


def headers_for(name: str) -> list[str]:
    """The headers that the column of a gene or lesion may have, from any one of its names.

    A bare "+8" or "-7" is not among them. Signs do not count in a header, so a gain would pass
    for a loss.

    Examples
    --------
    >>> headers_for("MLL3"), headers_for("plus8")
    (['KMT2C', 'MLL3'], ['plus8', 'add 8', 'trisomy 8'])
    """
    names = _SPELLINGS.get(_OURS.get(_sign_and_key(name), "")) or _with_old_symbols(name)
    return [each for each in names if not re.fullmatch(r"[+−]\w+", each)]
