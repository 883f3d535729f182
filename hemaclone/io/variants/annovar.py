"""ANNOVAR's traps: an AF that is gnomAD's, and reads left as VCF text under "Otherinfo"."""

import re
from dataclasses import replace
from itertools import pairwise

import pandas as pd

from hemaclone.io.cells.layout import Layout, as_text
from hemaclone.io.errors import InputError
from hemaclone.io.variants.vcf_annotation import minimal
from hemaclone.io.variants.vcf_reads import READS, allele_reads, sample_values
from hemaclone.text import key, listed

_FORMAT = re.compile(r"(GT|DP)(:\w+)+")
_AFTER_GNOMAD_AF = {"afraw", "afpopmax", "afgrpmax", "afmale", "afafr"}


def with_gnomad_named(layout: Layout) -> Layout:
    """The layout with gnomAD's AF named as such. Exomes and genomes each have one."""
    header = list(layout.header)
    found = [
        i for i, (a, b) in enumerate(pairwise(header)) if a == "AF" and key(b) in _AFTER_GNOMAD_AF
    ]
    for number, position in enumerate(found, 1):
        header[position] = "gnomAD AF" if number == 1 else f"gnomAD AF ({number})"
    return replace(layout, header=header)


def with_reads(layout: Layout) -> Layout:
    """The layout with columns for the reads, if it has none but carries the fields of a VCF."""
    keys = [key(name) for name in layout.header]
    others = [i for i, name in enumerate(keys) if name.startswith("otherinfo")]
    if not len(layout.rows) or {"vaf", "altreads"} & set(keys):
        return layout
    at = next((i for i in others[4:-1] if _FORMAT.fullmatch(layout.text(i, 1)[0].as_py())), None)
    if at is None:
        return layout
    if others[-1] > at + 1:
        raise layout.error(
            f"{layout.name} has the reads of {others[-1] - at} samples and none of their names. "
            "Read the annotated VCF instead, or annotate one sample at a time."
        )
    # A VCF's REF, ALT and FILTER are the fifth, fourth and second fields before its FORMAT.
    own = (
        [keys.index("ref"), keys.index("alt")] if {"ref", "alt"} <= set(keys) else [at - 5, at - 4]
    )
    texts = (layout.text(position).to_pylist() for position in (*own, at - 5, at - 4, at, at + 1))
    reads, doubtful = [], []
    for row, old, new, ref, alt, names, values in zip(layout.rows, *texts, strict=True):
        alts, found = alt.split(","), None
        alleles = [minimal(ref, each) for each in alts]  # as ANNOVAR respells them
        allele = minimal(old.strip("-"), new.strip("-")) if len(alts) > 1 else alleles[0]
        if alleles.count(allele) == 1:
            try:
                found = allele_reads(sample_values(names, values), ref, alts, alleles.index(allele))
            except InputError as error:
                raise layout.error(error.problem, row=row) from error
        else:
            doubtful.append(row)
        reads.append(found.values if found else (None,) * len(READS))
    layout.notes.append(f"Took the reads from the VCF fields in {layout.header[at + 1]}.")
    if doubtful:
        layout.warnings.append(
            f"Left the reads missing in {layout.row_word} {listed(doubtful)}, where they are those "
            "of several alleles. Split such sites with bcftools norm, or read the annotated VCF."
        )
    added = pd.DataFrame(reads, columns=READS, dtype=float).dropna(axis="columns", how="all")
    header = ["gnomAD AF" if name == "AF" else name for name in layout.header]  # if it is alone
    return replace(
        layout,
        header=[*header, *added, "caller_filter"],
        cells=[
            *map(layout.text, range(len(header))),
            *(as_text(added[name]) for name in added),
            layout.text(at - 2),
        ],
    )
