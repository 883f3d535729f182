"""Columns that no field took, but whose cells would change the calls: results, genes and dates."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hemaclone.io.cells.column import Column
from hemaclone.io.errors import Question
from hemaclone.io.fields import Label
from hemaclone.io.table import Table
from hemaclone.io.variants import fields
from hemaclone.io.variants.visits import VISIT
from hemaclone.text import key, words
from hemaclone.vocabulary import DRIVER_GENES, NO, normalise_gene, state_of

_OF_THE_CALL = re.compile(r"results?|detected|detection|call(ed)?|present|found")
_DATE = re.compile(r"(\d{4}-\d\d?-\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4})\b.*")


def honour_result(table: Table, values: dict[str, Any]) -> None:
    """Make absent the calls that the user's column of results says are."""
    states = table.take(replace(fields.RESULT, normalise=lambda text: state_of(text) or "other"))
    table.refuse(states == "other", fields.RESULT, "is no result. Write detected or not detected.")
    if "vaf" not in values:
        table.set_aside(states == "absent", "tested and not found")
    in_cells = pd.notna(values.get("cell_fraction"))
    for name in values.keys() & {"vaf", "alt_reads", "cell_fraction"}:
        is_its_size = in_cells == (name == "cell_fraction")
        values[name] = np.where((states == "absent") & is_its_size, 0, values[name])


def ask_about_results(table: Table, values: Mapping[str, Any]) -> None:
    """Ask about a column that says "not detected" beside a call that would count as present."""
    vaf = np.fmax(
        values.get("vaf", np.full(len(table), np.nan)), values.get("cell_fraction", np.nan)
    )
    for column in _holding(table, state_of):
        header = words(column.header).split()
        if any(normalise_gene(word) in DRIVER_GENES for word in header):
            continue  # the person's status for one gene
        states = _each(column, state_of)
        denied = (states == "absent") & (vaf != 0) & table.kept
        if not all(map(_OF_THE_CALL.fullmatch, set(header) - {"test", "variant", "mutation"})):
            # "No" may answer any question, and the test that denies a larger call is another test.
            denied &= _each(column, lambda text: text.lower() not in NO).astype(bool)
            least_found = np.fmin.reduce(vaf[states == "present"], initial=np.inf)
            denied &= not (vaf[denied] > least_found).any()
        column.name = fields.RESULT.name
        column.refuse(
            denied,
            "may say that this variant is absent, but it would be counted.",
            "If it is absent, give it a VAF of 0",
            Question("columns", column.name, (column.header,), none="it is about something else"),
        )


def refuse_other_genes(table: Table, values: Mapping[str, Any]) -> None:
    """Refuse a column of further mutated genes, unless each has a row of its own too."""
    if "gene" not in values or "position" in values:  # annotators list neighbours and partners
        return
    owners = values.get("person", values.get("sample", np.zeros(len(table))))
    for column in _holding(table, _mutated_driver, enough=any):
        if not any(key(column.header) in keys for keys in fields.GENE.keys):
            others = _each(column, _mutated_driver)
            pairs = pd.MultiIndex.from_arrays([owners, others])
            has_row = pairs.isin(pd.MultiIndex.from_arrays([owners, values["gene"]]))
            column.refuse(
                pd.notna(others) & ~has_row & table.kept,
                "is a second gene, which would be lost. Give each mutation a row of its own, or "
                "remove the column if it lists none.",
            )


def dates_as_visits(table: Table, values: Mapping[str, Any]) -> dict[str, pd.Categorical]:
    """The dates, if without them one gene's unnamed readings would pass for several mutations."""
    if "gene" not in values or values.keys() & {"visit", "sample", "position"}:
        return {}
    unnamed = pd.isna(values.get("variant", np.full(len(table), None)))
    for column in _holding(table, _DATE.fullmatch) if unnamed.any() else ():
        keys = [name for name in ("person", "gene", "age") if name in values]
        calls = pd.DataFrame({name: values[name] for name in keys} | {"date": _each(column, str)})
        if calls[unnamed].drop_duplicates().duplicated(keys).any():
            table.choose(VISIT, column.header)
            return table.take_all([Label(VISIT.name)])
    return {}


def _holding(
    table: Table, test: Callable[[str], object], enough: Callable[..., bool] = all
) -> Iterator[Column]:
    """The unused columns of text whose first values pass the test."""
    for column in table.unused():
        if column.first_values and enough(map(test, column.first_values)):
            yield column


def _each(column: Column, meaning: Callable[[str], object]) -> np.ndarray:
    """What each cell means, or None where it is missing."""
    codes, texts = column.distinct()
    return np.array([text and meaning(text) for text in texts], object)[codes]


def _mutated_driver(text: str) -> str | None:
    """The driver gene in "TP53" or "TP53 R175H 30%", but not in "TP53 WT" or in a remark."""
    first, *rest = re.split(r"[\s,;:()]+|-(?=ITD|TKD)", text)
    if (gene := normalise_gene(first)) not in DRIVER_GENES:
        return None
    is_remark = any(re.fullmatch("[a-z]{3,}", word) or state_of(word) for word in rest if word)
    return None if is_remark else gene
