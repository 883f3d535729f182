"""One sample's reads for one allele, from whichever FORMAT fields its caller writes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hemaclone.io.errors import InputError
from hemaclone.text import counted, quoted

FORMAT_FIELDS = ("AD", "VD", "AO", "RO", "RD", "DP", "AF", "ALD", "SB", "ADF", "ADR")
READS = ["vaf", "depth", "alt_reads", "alt_forward", "alt_reverse"]

Values = Mapping[str, Sequence[str | None] | None]


class Reads(NamedTuple):
    """The values of `READS`, and the field that each came from."""

    values: tuple[float | None, ...]
    fields: tuple[str, ...]
    is_overrun: bool = False


def number(key: str, text: str | None, most: float = 1e15) -> float | None:
    if text is None or text in (".", "", "NaN", "nan"):
        return None
    try:
        if 0 <= (value := float(text)) <= most:
            return value
    except ValueError:
        pass
    bounds = "from 0 to 1" if most == 1 else "of 0 or more"
    raise InputError(f"{key} is {quoted(text)}, but should be a number {bounds}.")


def allele_reads(sample: Values, allele: int, alleles: int) -> Reads | None:
    """The reads of one of the site's alternate alleles, or None if it was not measured."""
    depth = _total("DP", sample.get("DP") or ())
    key, counts, ref = _allele_counts(sample, alleles)
    if not key:
        fractions = sample.get("AF") or ()
        if any(fractions) and len(fractions) != alleles:
            raise InputError(f"AF has {counted(len(fractions), 'value')}, but ALT has {alleles}.")
        vaf = number("AF", fractions[allele], 1) if any(fractions) else None
        if vaf is None or depth == 0:
            return None
        return Reads((vaf, depth, None, None, None), ("AF", "DP" if depth else "", "", "", ""))
    if (alt := _count(key, counts[allele])) is None:
        return None
    # VarDict counts soft-clipped reads towards a long deletion, but not towards its depth.
    is_overrun = depth is not None and alt > depth
    depth_key = "DP"
    if depth is None or is_overrun:
        if ref is None:
            raise InputError(f"{key} needs a DP that is at least as large, or reference reads.")
        depth, depth_key = ref + (_total(key, counts) or 0), key
    if not depth or (ref == 0 and not _total(key, counts)):
        return None
    forward, reverse, keys = _strands(sample, allele, alleles)
    values = alt / depth, depth, alt, forward, reverse
    return Reads(values, ("", depth_key, key, *keys), is_overrun)


def _count(key: str, text: str | None) -> float | None:
    value = number(key, text)
    if value is not None and not value.is_integer():
        raise InputError(f"{key} is {quoted(text)}, but should be a whole number of reads.")
    return value


def _total(key: str, texts: Sequence[str | None]) -> float | None:
    counts = [count for text in texts if (count := _count(key, text)) is not None]
    return sum(counts) if counts else None


def _allele_counts(sample: Values, alleles: int) -> tuple[str, Sequence[str | None], float | None]:
    """The field that counts each alternate allele, those counts, and the reference reads."""
    depths = sample.get("AD") or ()
    if len(depths) == alleles + 1 and any(text not in (None, ".") for text in depths):
        return "AD", depths[1:], _count("AD", depths[0])
    # VarDict, FreeBayes and VarScan, whose AD leaves out the reference.
    for key, ref_key in (("VD", "RD"), ("AO", "RO"), ("AD", "RD")):
        counts = sample.get(key) or ()
        if len(counts) == alleles and (key != "AD" or ref_key in sample):
            return key, counts, _total(ref_key, sample.get(ref_key) or ())
    if _total("AD", depths) is not None:
        raise InputError(
            f"AD has {counted(len(depths), 'value')}, but REF and ALT hold {alleles + 1} alleles."
        )
    return "", (), None


def _strands(
    sample: Values, allele: int, alleles: int
) -> tuple[float | None, float | None, tuple[str, str]]:
    """Mutect2's F1R2 and F2R1 are orientations of the pair, not strands, and are not used."""
    forward, reverse = sample.get("ADF") or (), sample.get("ADR") or ()
    if len(forward) == len(reverse) >= alleles:  # with or without the reference in front
        at = allele - alleles
        return _count("ADF", forward[at]), _count("ADR", reverse[at]), ("ADF", "ADR")
    if alleles == 1:  # SB pools the alternate alleles
        for key, length in (("ALD", 2), ("SB", 4)):
            if len(counts := sample.get(key) or ()) == length:
                return _count(key, counts[-2]), _count(key, counts[-1]), (key, key)
    return None, None, ("", "")
