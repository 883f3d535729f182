"""One sample's reads for one allele, from whichever fields its caller writes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hemaclone.io.errors import InputError
from hemaclone.text import counted, quoted

Values = Mapping[str, Sequence[str]]


class _Convention(NamedTuple):
    """A caller's fields. With no depth, that is the reference plus the alternate reads."""

    alt: str
    ref: str
    depth: str = ""
    strands: tuple[str, str] = ("ADF", "ADR")


# The first that a sample has is taken, since callers also write fields that mean something else.
_CONVENTIONS = (
    _Convention("FAO", "FRO", "FDP", ("FSAF", "FSAR")),  # Ion Torrent: AO is before realignment
    _Convention("VD", "RD", "DP"),  # VarDict: its old AD is the variant's two strands
    _Convention("AD", "RD", "DP"),  # Mutect2, DRAGEN and, with the reference apart, VarScan
    _Convention("AO", "RO", "DP", ("SAF", "SAR")),  # FreeBayes
    _Convention("TIR", "TAR"),  # Strelka's indels
    _Convention("{alt}U", "{ref}U"),  # Strelka's SNVs
    _Convention("DP4", "DP4", "DP"),  # LoFreq
)
_TIERED = ("TIR", "TAR", "AU", "CU", "GU", "TU")
_FRACTIONS = ("AF", "VAF", "VF", "FA", "FREQ")
READS = ["vaf", "depth", "alt_reads", "alt_forward", "alt_reverse"]


class Reads(NamedTuple):
    """The values of `READS`, the field that each came from, and anything to tell the user."""

    values: tuple[float | None, ...]
    fields: tuple[str, ...]
    remark: str = ""
    doubt: str = ""


def number(key: str, text: str, most: float = 1e15) -> float | None:
    if text in (".", "", "NaN", "nan"):
        return None
    try:
        if 0 <= (value := float(text[:-1]) / 100 if text[-1] == "%" else float(text)) <= most:
            return value
    except ValueError:
        pass
    bounds = "from 0 to 1" if most == 1 else "of 0 or more"
    raise InputError(f"{key} is {quoted(text)}, but should be a number {bounds}.")


def sample_values(names: str, text: str) -> Values:
    """A sample's lists of values under FORMAT's names, without those that are missing."""
    pairs = zip(names.split(":"), text.split(":"), strict=False)
    return {name: values.split(",") for name, values in pairs if values not in (".", "")}


def allele_reads(sample: Values, ref: str, alts: Sequence[str], allele: int) -> Reads | None:
    """The reads of one of the site's alternate alleles, or None if it was not measured.

    Where the caller states another VAF than its counts give, both are kept for the user's choice.
    """
    fraction = next((key for key in _FRACTIONS if key in sample), "")
    found = _allele_counts(sample, ref, alts)
    if not found:
        return _stated(sample, fraction, allele, len(alts)) if fraction else None
    (key, _, depth_key, strands), counts, reference = found
    if (alt := counts[allele]) is None:
        return None
    informative = (reference or 0) + sum(filter(None, counts))
    depth, remark = _total(sample, depth_key), ""
    if depth is None or alt > depth:
        if reference is None:
            raise InputError(f"{key} needs a depth that is at least as large, or reference reads.")
        if depth is not None:  # VarDict counts clipped reads towards a deletion, but not its depth
            remark = "Took depth as reference plus alternate reads where those exceed DP"
        depth, depth_key = informative, key
    if not depth or (reference == 0 and not informative):
        return None
    vaf, doubt = alt / depth, ""
    texts = sample.get(fraction) or ()
    if len(texts) == len(alts) and not remark:
        depths = depth, depth if reference is None else informative
        if (stated := _contradiction(texts[allele], alt, depths)) is not None:
            if sample.keys() & {"F1R2", "ALT_F1R2"} and "SQ" not in sample:
                remark = "Kept to the read counts where Mutect2's AF, a model's estimate, differs"
            elif key == "DP4" and stated < vaf:
                remark = (
                    "Kept to the read counts where LoFreq's AF, which omits poor bases, is less"
                )
            else:
                doubt = f"{fraction} is {texts[allele]}, but {key} gives {alt:.0f}/{depth:.0f}."
                vaf = stated
    forward, reverse, keys = _strands(sample, strands, allele, len(alts))
    return Reads((vaf, depth, alt, forward, reverse), ("", depth_key, key, *keys), remark, doubt)


def _stated(sample: Values, key: str, allele: int, alleles: int) -> Reads | None:
    fractions, depth = sample[key], _total(sample, "DP")
    if len(fractions) != alleles:
        raise InputError(f"{key} has {counted(len(fractions), 'value')}, but ALT has {alleles}.")
    if (vaf := number(key, fractions[allele], 1)) is None or depth == 0:
        return None
    return Reads((vaf, depth, None, None, None), (key, "DP" if depth else "", "", "", ""))


def _contradiction(text: str, alt: float, depths: Sequence[float]) -> float | None:
    """The stated VAF, if it fits the counts neither as a fraction nor as a percentage.

    Callers divide by either depth, round, and count a few reads differently.
    """
    try:
        stated = number("AF", text, 100)
    except InputError:  # the counts need no second opinion
        return None
    if stated is None:
        return None
    low, high = alt / max(depths), alt / min(depths)
    slack = 0.005 + 2 / min(depths) + max(stated, high) / 4  # as in a table, which then chooses
    if (stated <= 1 and low - slack <= stated <= high + slack) or 90 * low <= stated <= 110 * high:
        return None
    return stated if stated <= 1 else stated / 100


def _counts(sample: Values, key: str) -> list[float | None]:
    """A field's numbers of reads. Of Strelka's two tiers, its manual takes the first."""
    if key not in sample:
        return []
    texts = sample[key][: 1 if key in _TIERED else None]
    counts = [number(key, text) for text in texts]
    for text, count in zip(texts, counts, strict=True):
        if count is not None and not count.is_integer():
            raise InputError(f"{key} is {quoted(text)}, but should be a whole number of reads.")
    return counts


def _total(sample: Values, key: str) -> float | None:
    counts = [count for count in _counts(sample, key) if count is not None]
    return sum(counts) if counts else None


def _allele_counts(
    sample: Values, ref: str, alts: Sequence[str]
) -> tuple[_Convention, list[float | None], float | None] | None:
    """The sample's convention, the reads of each alternate allele, and the reference reads."""
    for convention in _CONVENTIONS:
        key = convention.alt.replace("{alt}", alts[0])
        if key not in sample:
            continue
        counts = _counts(sample, key)
        if key != convention.alt:  # a field for each base
            convention = _Convention(key, f"{ref}U")
            counts = [_total(sample, f"{alt}U") for alt in alts]
        if counts.count(None) == len(counts):
            continue
        reference = _total(sample, convention.ref)
        if key == "DP4" and len(counts) == 4 and len(alts) == 1:
            reference, counts = sum(filter(None, counts[:2])), [sum(filter(None, counts[2:]))]
        elif key == "AD" and len(counts) == len(alts) + 1:
            reference, *counts = counts
        elif len(counts) != len(alts) or (key == "AD" and reference is None):
            raise InputError(
                f"{key} has {counted(len(counts), 'value')}, but REF and ALT hold "
                f"{len(alts) + 1} alleles."
            )
        return convention, counts, reference
    return None


def _strands(
    sample: Values, keys: tuple[str, str], allele: int, alleles: int
) -> tuple[float | None, float | None, tuple[str, str]]:
    """Mutect2's F1R2 and F2R1 are orientations of the pair, not strands, and are not used."""
    forward, reverse = (_counts(sample, key) for key in keys)
    if len(forward) == len(reverse) >= alleles:  # with or without the reference in front
        return forward[allele - alleles], reverse[allele - alleles], keys
    if alleles == 1:  # these pool the alternate alleles
        for key, length in ((_vardict_strands(sample), 2), ("SB", 4), ("DP4", 4)):
            if len(sample.get(key) or ()) == length:
                *_, plus, minus = _counts(sample, key)
                return plus, minus, (key, key)
    return None, None, ("", "")


def _vardict_strands(sample: Values) -> str:
    """The field with VarDict's two strands: AD, before it became reference and alternate reads."""
    if "ALD" in sample or not {"VD", "RD", "AD"} <= sample.keys():
        return "ALD"
    is_by_allele = _counts(sample, "AD") == [_total(sample, "RD"), _total(sample, "VD")]
    return "AD" if _total(sample, "AD") == _total(sample, "VD") and not is_by_allele else "ALD"
