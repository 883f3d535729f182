"""What a table of patients says of their driver mutation: who has none, and who has another."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.text import listed, quoted
from hemaclone.vocabulary import NOT_TESTED, POSITIVE, UNDETECTED, state_of

_GENE = replace(common.GENE, fallbacks=["driver", "driver gene", "driver mutation"])
_MUTATION = io.Text("mutation", fallbacks=["variant", "genotype"])
RESULTS = (_GENE, _MUTATION)
"""The columns that are taken at their word."""

_DRIVER = re.compile(r"(CALR|(?<![A-Z])MPL)|JAK2|V617F|VAL617PHE|1849G>T")
_GENE_AND_CHANGE = re.compile(r"([A-Z][A-Z0-9]{2,})[ :_]+(?:[PC]\.|[A-Z]\d)")
_ABSENT = "|".join(re.escape(word.upper()) for word in (*UNDETECTED, "no", "TN"))
_NEGATIVE = re.compile(rf"(?<![\w.])({_ABSENT})(?!\w)|-\)?\s*$")
_UNTESTED = re.compile("|".join(re.escape(word.upper()) for word in NOT_TESTED))
_AMOUNT = re.compile(r"(?![01]$)\d[\d.,]* ?%?")  # beside which 0 is a size, not a "no"
_CARRIES = (*POSITIVE, "het", "hom", "heterozygous", "homozygous", "1", "+")
_NO_CARRIER = "negative, so no carrier"


def names_driver(text: str) -> bool:
    """Whether a header or a cell mentions JAK2, CALR or MPL."""
    return _DRIVER.search(text.upper()) is not None


def keep_carriers(table: io.Table) -> None:
    """Set aside those whom `RESULTS` give no driver, and refuse a second gene."""
    for field in filter(table.has, RESULTS):
        codes, texts = pd.factorize(table.take(field))  # -1 where a cell is empty
        table.set_aside(np.array([*map(_is_negative, texts), False])[codes], _NO_CARRIER)
        found = [*map(_found_in, texts)]
        # A column of mutations may hold anything, unless it is the one that names the driver.
        names_gene = field is _GENE or (not table.has(_GENE) and any(map(_DRIVER.search, found)))
        genes = [_gene_in(text) or (text if names_gene else "") for text in found]
        genes = ["" if gene.lower() in _CARRIES else gene for gene in genes]
        distinct = [gene for gene in dict.fromkeys(genes) if gene]
        if len(distinct) > 1:
            table.refuse(
                np.arange(len(codes)) == np.argmax(codes == genes.index(distinct[1])),
                field,
                f"is a second gene (the table has {listed([*map(quoted, distinct)], most=5)}). "
                "Fit one driver at a time: keep only the rows of one gene.",
            )


def check_other_columns(table: io.Table, size: np.ndarray) -> None:
    """Ask about a column that names two drivers, or says "negative" beside a clone of size 0.

    No question is needed if its header names a driver, and it is negative only beside such clones.
    """
    has_clone, has_none = size > 0, (size == 0) & table.kept
    for column in table.unused():
        header = column.header
        codes, texts = pd.factorize(io.Text(header, verbatim=True).read(column))
        is_of_driver = names_driver(header) and not any(map(_AMOUNT.fullmatch, texts))
        found = [*map(_found_in, texts)] if any(map(names_driver, texts)) else []
        genes = {_gene_in(t) for t in found if _DRIVER.match(t) or _GENE_AND_CHANGE.match(t)}
        is_negative = np.zeros(len(table), bool)
        if has_none.any():
            # A bare "no", "0" or "-" answers whatever the header asks, such as "Thrombosis".
            says = [(is_of_driver or _is_result(t)) and _is_negative(t) for t in texts]
            is_negative = np.array([*says, False])[codes]
        if len(genes) > 1:
            raise _doubt(table, header, "may name a second gene")
        if (is_negative & has_none).any():
            if not is_of_driver or (is_negative & has_clone).any():
                raise _doubt(table, header, "may say that someone with a clone of 0 is no carrier")
            table.set_aside(is_negative, f"{_NO_CARRIER} (column {quoted(header)})")


def _doubt(table: io.Table, header: str, problem: str) -> io.InputError:
    name = (_MUTATION if table.has(_GENE) else _GENE).name
    question = io.Question("columns", name, (header,), none="it is not about the clone measured")
    return io.InputError(
        f"It {problem}.", source=table.name, column=header, field=name, question=question
    )


def _parts(text: str) -> list[str]:
    """A result without its negative parts: "CALR" from "JAK2 neg, CALR"."""
    parts = (part.strip() for part in re.split("[,;]", text.upper()))
    return [
        p
        for p in parts
        if p not in ("", "0") and not _NEGATIVE.search(p) and state_of(p) != "absent"
    ]


def _is_negative(text: str) -> bool:
    return not _parts(text)


def _is_result(text: str) -> bool:
    """Whether a negative cell speaks of a test."""
    return names_driver(text) or bool(re.search(r"(?i)neg|wild|\b(wt|tn)\b|detect", text))


def _found_in(text: str) -> str:
    return ",".join(part for part in _parts(text) if not _UNTESTED.search(part))


def _gene_in(text: str) -> str | None:
    if match := _DRIVER.search(text):
        return match[1] or "JAK2"
    return match[1] if (match := _GENE_AND_CHANGE.match(text)) else None
