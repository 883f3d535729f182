"""A call's VAF, from its read counts or as the table states it, or else its cell fraction."""

from dataclasses import replace

import numpy as np

from hemaclone.io.errors import InputError, Question
from hemaclone.io.fields import Number
from hemaclone.io.table import Table
from hemaclone.io.variants import fields
from hemaclone.text import counted

READS = (fields.ALT_READS, fields.REF_READS, fields.DEPTH)
VAF_FROM = Question("vaf_from", choices=("reads", "stated"))

_AS_WRITTEN = replace(fields.VAF, units=(), maximum=100)

Size = dict[str, np.ndarray]


def take_size(table: Table, vaf_from: str | None) -> Size:
    """VAF, depth and variant reads, made to agree, and any limit of detection."""
    size, ref = _take_reads(table)
    alt, depth = (size.get(name, np.full(len(table), np.nan)) for name in ("alt_reads", "depth"))
    unread = depth == 0
    with np.errstate(invalid="ignore", divide="ignore"):
        from_reads = alt / depth
    uncounted = np.isnan(from_reads) & ~unread
    try:
        size |= _take_stated(table)
    except InputError:
        if (uncounted & table.kept).any() or vaf_from == "stated":
            raise
        size |= _in_unit_of_reads(table, from_reads)  # no row needs it, but it is still checked
    if "alt_reads" in size and "depth" in size:
        table.note("Worked out vaf from the read counts.")
        if "vaf" in size:
            uncounted |= _overruled(table, size, from_reads, ref, vaf_from)
        size["vaf"] = np.where(uncounted, size.get("vaf", np.nan), from_reads)
    if unread.any():
        size["depth"] = np.where(unread, np.nan, depth)
    if (unread := unread & ~(size.get("vaf", alt) > 0)).any():
        table.note(f"Took a depth of 0 for no measurement, in {counted(unread.sum(), 'row')}.")
        size = {name: np.where(unread, np.nan, values) for name, values in size.items()}
    if "limit" in size:
        size["limit"] = np.where(size["vaf"] == 0, size["limit"], np.nan)
    return size


def take_cell_fraction(table: Table, unsized: np.ndarray, limit: np.ndarray | float) -> Size:
    """The cell fractions of the rows with no VAF, and their limits among those of the VAFs."""
    size = _take_stated(table, fields.CELL_FRACTION)
    size["cell_fraction"] = np.where(unsized, size["cell_fraction"], np.nan)
    if "limit" in size:
        size["limit"] = np.where(size["cell_fraction"] == 0, size["limit"], limit)
    return size


def _take_reads(table: Table) -> tuple[Size, np.ndarray | None]:
    """The variant reads and the depth, from any two counts; and the reference reads."""
    size = table.take_all(READS)
    alt, ref = size.get("alt_reads"), size.pop("ref_reads", None)
    if alt is not None and (limits := table.limits(fields.ALT_READS)) is not None:
        table.refuse(limits > 0, fields.ALT_READS, "is no count. Give the number, or write ND.")
    if alt is None and ref is not None and "depth" in size:
        alt = size["alt_reads"] = size["depth"] - ref
        table.refuse(alt < 0, fields.REF_READS, "is more than the depth. Correct one of the two.")
    elif alt is not None and ref is not None:
        stated = size.get("depth", np.nan)
        size["depth"] = np.where((stated > 0) | np.isnan(alt + ref), stated, alt + ref)
    if alt is not None and "depth" in size and (excess := alt > size["depth"]).any():
        size["depth"] = np.where(excess & (size["depth"] == 0), np.nan, size["depth"])  # a filler
        problem = "is more than the depth. Correct one of the two."
        table.refuse(alt > size["depth"], fields.ALT_READS, problem)
    return size, ref


def _take_stated(table: Table, field: Number = fields.VAF) -> Size:
    if not (size := table.take_all([field])):
        return {}
    if (limits := table.limits(field)) is not None:
        return size | {"limit": limits}
    return size if table.glance(fields.LIMIT) is None else size | table.take_all([fields.LIMIT])


def _in_unit_of_reads(table: Table, from_reads: np.ndarray) -> Size:
    """The stated VAFs, if they are bare numbers: percentages if they or the reads show it."""
    if table.glance(_AS_WRITTEN) is None:
        return {}
    size = _take_stated(table, _AS_WRITTEN)
    ratios = size["vaf"][(both := size["vaf"] * from_reads > 0)] / from_reads[both]
    if (size["vaf"] > 1).any() or (ratios.size and 80 < np.median(ratios) < 125):
        table.note("Took the stated VAFs for percentages, to compare them with the read counts.")
        return {name: values / 100 for name, values in size.items()}
    return {}


def _overruled(
    table: Table, size: Size, from_reads: np.ndarray, ref: np.ndarray | None, vaf_from: str | None
) -> np.ndarray:
    """Settle the rows whose two VAFs disagree, and mark those in which the stated one won."""
    alt, depth = size["alt_reads"], size["depth"]

    def differs(stated: np.ndarray) -> np.ndarray:
        # A VAF is rounded, and callers add a read to each count or leave out the poorest reads.
        if (far := np.abs(stated - from_reads) > 0.005).any():
            with np.errstate(invalid="ignore", divide="ignore"):
                slack = 0.005 + 2 / depth + np.maximum(stated, from_reads) / 4
                far &= np.abs(stated - from_reads) > slack
                if ref is not None:  # some leave out the reads of any third allele
                    far &= ~(np.abs(stated - alt / (alt + ref)) <= slack)
            far &= ~(from_reads < size.get("limit", np.nan)) & table.kept
        return far

    if (far := differs(size["vaf"])).any():
        size |= _in_unit_of_reads(table, from_reads)
        far = differs(size["vaf"])
    if not far.any():
        return far
    if vaf_from is None:
        at = far.argmax()
        problem = f"is not the VAF that {alt[at]:.0f} of {depth[at]:.0f} reads give."
        table.refuse(far, fields.VAF, problem, "Correct one of the two", VAF_FROM)
    believed = "stated VAF" if vaf_from == "stated" else "read counts"
    table.note(f"Believed the {believed} in {counted(far.sum(), 'row')} where the two disagree.")
    far &= vaf_from == "stated"
    size["alt_reads"] = np.where(far, np.nan, alt)
    return far
