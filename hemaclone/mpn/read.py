"""Read the table that the MPN model is fitted to: an age and a clone size for each patient."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.text import listed, quoted
from hemaclone.vocabulary import POSITIVE, UNDETECTED

MAX_PATIENTS = 20_000

_DRIVERS = ("JAK2", "JAK2 V617F", "V617F", "CALR", "MPL")
_MUTANT = common.count(
    "mutant", ["mutated", "mut", "n mutant", "n mut", "mutant colonies", "mutated colonies"]
)
_TOTAL = common.count(
    "total", ["n total", "colonies", "n colonies", "total colonies", "colonies genotyped"]
)
_CLONAL_FRACTION = common.fraction(
    "clonal_fraction",
    ["cf", "clone fraction", "cell fraction", "mutant cell fraction", "ccf"],
    detection_limit=True,
)
_VAF = replace(
    common.VAF,
    aliases=[
        *common.VAF.aliases,
        *(form.format(d) for d in _DRIVERS for form in ("{} VAF", "VAF {}", "{} allele burden")),
    ],
    fallbacks=[f"{driver} %" for driver in _DRIVERS],
)
_GENE = replace(common.GENE, fallbacks=["driver", "driver gene", "driver mutation"])
_MUTATION = io.Text("mutation", fallbacks=["variant", "genotype"])
_DRIVER = re.compile("(CALR|MPL)|JAK2|V617F|VAL617PHE|1849G>T")
_GENE_AND_CHANGE = re.compile(r"([A-Z][A-Z0-9]{2,})[ :_]+(?:[PC]\.|[A-Z]\d)")
_ABSENT = "|".join(re.escape(word.upper()) for word in (*UNDETECTED, "no", "TN"))
_NEGATIVE = re.compile(rf"(?<![\w.])({_ABSENT})(?!\w)|-\)?\s*$")
_CARRIES = (*POSITIVE, "het", "hom", "heterozygous", "homozygous")
_MEASUREMENTS = ((_MUTANT, _TOTAL), (_CLONAL_FRACTION,), (_VAF,))  # the most informative first
_FIELDS = (common.PERSON, *common.AGE_FIELDS, _MUTANT, _TOTAL, _CLONAL_FRACTION, _VAF, _GENE)


def read_patients(
    source: io.Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read carriers of one driver mutation, one row a patient, up to 20,000 rows.

    Rows with no age or no measurement, people who are negative or below the limit of detection
    ("ND", "<1%"), later samples of the same person, and VAFs above 0.5 (homozygous clones, which
    the model does not cover) are set aside with a warning. The number 0 is a carrier's small clone.
    `hemaclone.io.reading` lists them. Reading the result again changes nothing.

    Parameters
    ----------
    source
        A path, an upload or a DataFrame.
    columns
        Our name -> the table's, for a column that is not recognised. Naming a measurement here
        also chooses it.
    units
        Our name -> its unit, such as ``{"vaf": "percent"}``, where the table does not say.
    sheet
        The sheet of a workbook.

    Returns
    -------
    DataFrame
        ``person`` (if the table has one), ``age`` in years, and the first measurement that the
        table has: colony counts ``mutant`` and ``total``, ``clonal_fraction``, or ``vaf``.

    Raises
    ------
    hemaclone.io.InputError
        For an impossible value, a missing column, no usable rows or more than one gene.

    Examples
    --------
    >>> read_patients(pd.DataFrame({"Patient": ["A", "B"], "Age": [61, 48], "VAF (%)": [12, 30]}))
      person   age   vaf
    0      A  61.0  0.12
    1      B  48.0  0.30
    """
    table = io.Table(
        source, _FIELDS, columns=columns, units=units, sheet=sheet, max_rows=MAX_PATIENTS
    )
    _keep_carriers(table)
    person = table.take(common.PERSON) if table.has(common.PERSON) else None
    age = common.take_age(table)
    measures = _choose_measurement(table, columns or {})
    measured = table.take_all(measures)
    _insist_on_repeated_id(table)

    if person is not None and len(person) > 2 and pd.notna(person[:-1]).all():
        table.set_aside(pd.isna(person), "the only row with no name is the last: a summary?")
    table.set_aside(np.isnan(age), "no age")
    table.set_aside(age == 0, "aged 0, which leaves no time for a clone to grow")
    table.set_aside(table.undetected(measures[0]), "below the limit of detection, so no carrier")
    for name, values in measured.items():
        table.set_aside(np.isnan(values), f"no measurement ({name} is missing)")
    if "total" in measured:
        too_many = measured["mutant"] > measured["total"]
        table.refuse(too_many, _MUTANT, "is more than the total. Correct one of the two counts.")
        table.set_aside(measured["total"] == 0, "no measurement (total is 0)")
        measured = {name: np.nan_to_num(n).astype(np.int64) for name, n in measured.items()}
    # Found before homozygous rows go, so that a later sample never stands in for one of those.
    later = None if person is None else _later_samples(person, age, table.kept)
    if "vaf" in measured:
        table.set_aside(
            measured["vaf"] > 0.5, "VAF above 0.5, a homozygous clone, which is outside the model"
        )
    if later is None:
        return table.finish({"age": age, **measured})
    table.set_aside(
        later, "the same person again; the model takes one observation per patient, the earliest"
    )
    return table.finish({"person": person, "age": age, **measured})


def _keep_carriers(table: io.Table) -> None:
    """Set aside those who are said to have no driver, and refuse a second gene."""
    for header in [] if table.has(_GENE) or table.has(_MUTATION) else table.header:
        cells = [cell.upper() for cell in table.peek(header)]
        results = [cell for cell in cells if _DRIVER.match(cell) or not _found_in(cell)]
        if any(map(_DRIVER.match, results)) and len(results) > len(cells) / 2:
            table.choose(_GENE, header)  # whatever its header, a column of drivers is that
    for field in filter(table.has, (_GENE, _MUTATION)):
        codes, texts = pd.factorize(table.take(field))  # -1 where a cell is empty
        found = [_found_in(text.upper()) for text in texts]
        table.set_aside(
            np.array([*(not f for f in found), False])[codes], "negative, so no carrier"
        )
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


def _found_in(text: str) -> str:
    """A result without its negative parts: "CALR" from "JAK2 neg, CALR"."""
    return ",".join(part for part in re.split("[,;]", text) if not _NEGATIVE.search(part)).strip()


def _gene_in(text: str) -> str | None:
    if match := _DRIVER.search(text):
        return match[1] or "JAK2"
    return match[1] if (match := _GENE_AND_CHANGE.match(text)) else None


def _insist_on_repeated_id(table: io.Table) -> None:
    """Ask about an unknown column that could be an id, if some patient would then have two rows."""
    try:
        table.insist_on_id(common.PERSON)
    except io.InputError as error:
        assert error.question
        cells = map(table.peek, error.question.choices)
        # A column with few values for its length, such as the diagnosis, is no id.
        if any(len(each) ** 0.5 <= len(set(each)) < len(each) for each in cells):
            question = replace(error.question, none="each row is another patient")
            raise error.at(question=question) from None


def _choose_measurement(
    table: io.Table, columns: Mapping[str, str | None]
) -> tuple[io.Number, ...]:
    named = [fields for fields in _MEASUREMENTS if any(columns.get(f.name) for f in fields)]
    candidates = named or _MEASUREMENTS
    for fields in candidates:
        if all(map(table.has, fields)):
            return fields
    if table.has(_MUTANT) != table.has(_TOTAL):
        raise table.lacks(_TOTAL if table.has(_MUTANT) else _MUTANT)
    present = [field for fields in candidates for field in fields if table.names(field)]
    raise table.lacks(
        present[-1] if present else _VAF,
        "the clone's size: vaf, clonal_fraction, or mutant and total",
    )


def _later_samples(person: np.ndarray, age: np.ndarray, usable: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(usable & pd.notna(person))
    by_age = rows[np.argsort(age[rows], kind="stable")]
    later = np.zeros(len(age), bool)
    later[by_age] = pd.Index(person[by_age]).duplicated()
    return later
