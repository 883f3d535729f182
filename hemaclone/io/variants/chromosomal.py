"""Chromosomal changes, which have a name and a cell fraction in place of a gene and a VAF."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hemaclone.io.table import Table
from hemaclone.io.variants import fields
from hemaclone.io.variants.samples import as_objects
from hemaclone.io.variants.size import take_cell_fraction

_CHANGE = re.compile(
    r"[-+−–] ?(chr)?(\d\d?|[XY])|(del|dup|inv|add|der|i|idic|t|upd|gain|loss) ?\([\dXY].*"
    r"|(.*[-+−–_ ]|del|dup)?(chr)?(\d\d?|[XY])[pq][\d.]*([-+−–_= ].*)?|chr(\d\d?|[XY])"
    r"|.*\b((CN)?LOH|UPD|trisomy|monosomy|m?LOY|mLOX)\b.*"
    r"|(loss|gain) (of )?(chr\w* ?)?(\d\d?|[XY])|(chr)?(\d\d?|[XY]) (loss|gain).*",
    re.IGNORECASE,
)


def find_names(
    table: Table, genes: pd.Categorical | None
) -> tuple[pd.Categorical | None, np.ndarray]:
    """The gene column less any such changes, and each row's name as written if it may be one."""
    blank = pd.Categorical([None] * len(table))
    written = table.take_all([replace(fields.VARIANT, normalise=str)]).get("variant", blank)
    texts = blank if genes is None else genes
    in_gene, in_variant = ([*filter(_CHANGE.fullmatch, c.categories)] for c in (texts, written))
    names = as_objects(written).copy()
    names[texts.notna() & ~written.isin(in_variant)] = None
    for row in np.flatnonzero(texts.isin(in_gene)):  # "9p" may have "CN-LOH" beside it
        names[row] = " ".join(dict.fromkeys(filter(pd.notna, (texts[row], written[row]))))
    return None if genes is None else genes.remove_categories(in_gene), names


def take_changes(table: Table, values: dict[str, Any], names: np.ndarray, *, keep: bool) -> None:
    """Give the rows with no VAF their cell fractions, and chromosomal changes their names."""
    nothing = np.full(len(table), np.nan)
    unsized = np.isnan(values.get("vaf", nothing)) & np.isnan(values.get("alt_reads", nothing))
    genes, variants = (
        as_objects(values[name]) if name in values else np.full(len(table), None)
        for name in ("gene", "variant")
    )
    if (renamed := pd.notna(names) & (unsized | pd.isna(variants))).any():
        values["variant"] = pd.Categorical(variants := np.where(renamed, names, variants))
    if not (unsized := unsized & table.kept).any():
        return
    size = take_cell_fraction(table, unsized, values.get("limit", np.nan))
    is_change = unsized & pd.notna(names)
    if not is_change.any() and np.isnan(size["cell_fraction"]).all():
        table.give_back(fields.CELL_FRACTION)
        return
    table.refuse(
        (size["cell_fraction"] > 0) & pd.isna(genes) & pd.isna(variants),
        fields.CELL_FRACTION,
        "is the size of a change with no name. Name it in a column 'variant', as in del(20q).",
    )
    values |= {"gene": pd.Categorical(genes), "vaf": values.get("vaf", nothing), **size}
    if "position" in values:  # breakpoints shift between samples, and would split a series
        values["position"] = np.where(is_change, np.nan, values["position"])
    if not keep:
        table.set_aside(is_change, "a chromosomal change, which this analysis does not use")
