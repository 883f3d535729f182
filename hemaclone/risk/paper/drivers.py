"""Which calls are putative drivers, by the eight rules of Abelson et al. (2018), Methods 4."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.risk.drivers import distinct_changes
from hemaclone.uncertainty import name_gaps
from hemaclone.vocabulary import HOTSPOTS, SILENT, TRUNCATING, is_flt3_itd, spelt_consequence

RULES = {
    1: "truncates a gene that acts by loss of function",
    2: "truncates CALR in exon 9",
    3: "JAK2 V617F",
    4: "FLT3 internal tandem duplication",
    5: "changes a hotspot residue",
    6: "at least 10 COSMIC reports, VAF below 42% and rare in the population",
    7: "near a hotspot or in a validated locus, VAF below 42% and rare in the population",
    8: "over 100 COSMIC reports and rare in the population",
}
LOSS_OF_FUNCTION = frozenset(
    {
        *("ASXL1", "BCOR", "CEBPA", "DNMT3A", "IKZF1", "KDM6A", "KMT2C", "KMT2D", "NF1"),
        *("PHF6", "RAD21", "RUNX1", "SH2B3", "STAG2", "TET2", "TP53", "WT1"),
    }
)
_AS_IN_FILTERS = ("CBL", "DNMT3A", "FLT3", "IDH1", "IDH2", "KIT", "KRAS", "MPL", "NRAS", "SRSF2")
HOTSPOT_RESIDUES = {gene: HOTSPOTS[gene] for gene in (*_AS_IN_FILTERS, "U2AF1")} | {
    "SF3B1": ("K666", "K700")
}
"""The residues of rule 5. The filters' list is longer."""

_CALR_EXON_9 = 352  # its first codon
_NEAR = 4  # residues
_SPAN = re.compile(r"([A-Z*]?)(\d+)(?:_[A-Z*]?(\d+))?(?![\d:])")

Loci = Mapping[str, Sequence[tuple[int, int]]]


def curate_drivers(variants: io.Source, *, loci: Loci | None = None) -> pd.DataFrame:
    """Label each call with the first of the paper's eight rules that it meets.

    Rules 6 to 8 need ``population_af``, and 6 and 8 need ``cosmic_count``. A rule that turns on
    an absent value is not assessed, which is not the same as failed. An empty cell is absent,
    so write 0 for a variant that a database was searched for and does not hold.

    Parameters
    ----------
    variants
        Anything that `io.read_variants` reads. Without a ``consequence``, the spelling of the
        protein change gives it.
    loci
        Gene -> first and last residues of each "functionally validated locus" of rule 7. The
        paper does not list its own, so by default the rule covers only the four residues on
        either side of a hotspot, and calls fewer drivers than the authors did.

    Returns
    -------
    DataFrame
        The calls in order, with ``driver`` (True, False, or missing if it turns on a rule that
        was not assessed), ``rule`` (1 to 8), ``reason`` and ``rules_not_assessed``.

    Examples
    --------
    >>> calls = pd.DataFrame({"gene": "DNMT3A", "variant": ["R882H", "R736C", "P652="], "vaf": 0.1})
    >>> curate_drivers(calls)[["variant", "rules_not_assessed", "driver", "rule"]]
      variant rules_not_assessed  driver  rule
    0   R882H            6, 7, 8    True     5
    1   R736C               6, 8    <NA>  <NA>
    2   P652=                      False  <NA>
    """
    calls = io.read_variants(variants, require=["gene"], keep_others=True)
    codes, changes = distinct_changes(calls)
    by_regions = {io.normalise_gene(gene) or "": spans for gene, spans in (loci or {}).items()}
    facts = pd.DataFrame(
        [_facts(*change, by_regions) for change in changes],
        columns=[1, 2, 3, 4, 5, "alters", "placed"],
        dtype="boolean",
    )
    facts = facts.iloc[codes].set_axis(calls.index)
    numbers = calls.reindex(columns=["vaf", "population_af", "cosmic_count"]).astype("Float64")
    is_rare, is_somatic = numbers["population_af"] < 0.003, numbers["vaf"] < 0.42
    met = facts[[1, 2, 3, 4, 5]].copy()
    met[6] = facts["alters"] & is_rare & is_somatic & (numbers["cosmic_count"] >= 10)
    met[7] = facts["placed"] & is_rare & is_somatic
    met[8] = facts["alters"] & is_rare & (numbers["cosmic_count"] > 100)

    is_met, is_open = met.to_numpy(bool, na_value=False), met.isna().to_numpy()
    is_driver = is_met.any(axis=1)
    is_undecided = ~is_driver & is_open.any(axis=1)
    first = is_met.argmax(axis=1)
    reasons = np.array([*RULES.values(), "meets no rule", "meets no rule that could be assessed"])
    return calls.assign(
        driver=pd.arrays.BooleanArray(is_driver, is_undecided),
        rule=pd.arrays.IntegerArray(first + 1, ~is_driver),
        reason=reasons.astype(object)[np.where(is_driver, first, len(RULES) + is_undecided)],
        rules_not_assessed=name_gaps(met.isna()),
    )


def _facts(gene: str, name: str, stated: str, loci: Loci) -> list[bool | None]:
    """Rules 1 to 5, whether the protein is altered, and whether rule 7 covers the place.

    None means that the call is not described well enough to tell.
    """
    change, kind = name.partition(" (")[0], stated or spelt_consequence(name)
    truncates = None if kind is None else kind in TRUNCATING
    substitutes = None if kind is None else kind in ("missense", "inframe")
    alters = None if kind is None else kind not in SILENT
    if not gene:
        return [*[alters and None] * 5, alters, alters and None]
    span = _SPAN.match(change)

    def overlaps(regions: Sequence[tuple[int, int]]) -> bool | None:
        if span is None:
            return None if regions else False
        return any(int(span[2]) <= to and int(span[3] or span[2]) >= at for at, to in regions)

    if gene == "FLT3" and span is None and "ITD" in change.upper():
        return [False, False, False, True, False, True, False]
    spots = {int(spot[1:]): spot[0] for spot in HOTSPOT_RESIDUES.get(gene, ())}
    # Another residue at a hotspot's number means that another transcript did the numbering.
    is_renumbered = span and span[1] and spots.get(int(span[2]), span[1]) != span[1]
    centres = [617] if gene == "JAK2" else spots
    nearby = [(centre - _NEAR, centre + _NEAR) for centre in centres]
    return [
        _all(gene in LOSS_OF_FUNCTION, truncates),
        _all(gene == "CALR", truncates, overlaps([(_CALR_EXON_9, 10**6)])),
        _all(gene == "JAK2", substitutes, None if span is None else change == "V617F"),
        gene == "FLT3" and _all(None if kind is None else kind == "inframe", is_flt3_itd(change)),
        _all(substitutes, None if is_renumbered else overlaps([(at, at) for at in spots])),
        alters,
        _all(substitutes, None if is_renumbered else overlaps([*nearby, *loci.get(gene, ())])),
    ]


def _all(*conditions: bool | None) -> bool | None:
    """False if any is false, or else None if any is unknown."""
    if False in conditions:
        return False
    return None if None in conditions else True
