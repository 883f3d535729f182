"""The columns of a myeloid patient, read in one way for the subgroups, IPSS-M and ELN 2022."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from hemaclone import io, vocabulary
from hemaclone.io import common
from hemaclone.io.cells import Column
from hemaclone.text import key, listed, quoted
from hemaclone.vocabulary import KINDS

MAX_PATIENTS = 2_000_000
_MOST_NAMED = 10  # unreadable karyotypes that each get a sentence

KARYOTYPE = io.Text(
    "karyotype",
    ["ISCN", "ISCN karyotype", "karyotype ISCN", "karyotype at diagnosis", "karyotype result"],
    fallbacks=["cytogenetics", "cytogenetics ISCN", "cytogenetic result", "cytogenetics result"],
)


class _Blasts(io.Number):
    """A percentage, which is asked about if it states no unit and could be a fraction."""

    def read(self, column: Column) -> np.ndarray:
        blasts = super().read(column)
        if column.questions and not (blasts > 1).any():  # the unit was assumed
            is_part = (blasts > 0) & (blasts < 1)
            # A program gives percentages under our own name, but hardly so many below 1.
            if not column.is_from_program or len(np.unique(blasts[is_part])) > 4:
                question = replace(column.questions[0], answer=None)
                problem = "may be a percentage or a fraction."
                column.refuse(is_part, problem, "Name the unit in the header", question)
        return blasts


_BLASTS = common.blood_count("blasts")
_ABSENT = (*vocabulary.NEGATIVE, *vocabulary.UNDETECTED)
_MEASUREMENTS: dict[str, io.Field] = {
    field.name: field
    for field in (
        common.AGE,
        common.SEX,
        *common.BLOOD_COUNTS,
        _Blasts(
            "blasts",
            _BLASTS.aliases,
            minimum=_BLASTS.minimum,
            maximum=_BLASTS.maximum,
            units=(*_BLASTS.units, vocabulary.Unit("fraction", 0.01, ("proportion", "0-1"))),
            assume=_BLASTS.assume,
        ),
        io.Choice(
            "cyto_ipssr",
            ["ipssr cytogenetics", "cytogenetic class", "cytogenetic category"],
            options={name: [name.replace(" ", "-")] for name in vocabulary.CYTOGENETIC_CLASSES}
            | {"Intermediate": ["int"]},
        ),
        io.Choice(
            "TP53mut",
            ["TP53 mutations", "TP53 count"],
            options={0: _ABSENT, 1: [], 2: ["2 or more", "2+", ">=2", "≥2", ">1", *"3456789"]},
        ),
        common.fraction("TP53maxvaf", ["TP53 vaf"], detection_limit=True),
    )
}
_STATES = {0: _ABSENT, 1: vocabulary.POSITIVE}
# Lesions that may have a column of their own, though our name for another covers them.
_PARTS = {
    "del5q": ["minus5"],
    "del17_17p": ["minus17", "abn17p"],
    "del20q": ["minus20"],
    "inv_16": ["t_16_16"],
    "inv_3": ["t_3_3"],
}
_NARROWER = {"del7_7q": ["minus7", "del7q"], "t_v_11": ["t_9_11"], "complex": ["complex_eln"]}
_RESULT_WORDS = ("status", "result", "mutation status", "mutation", "mutated", "mutant", "mut")
_SIGNED = {r"^-\s*(?=\w)": "minus ", r"^\+": "plus ", r"^(\d+[pq])-": r"del \1"}


def read(
    source: io.Source,
    names: Sequence[str],
    columns: Mapping[str, str | None] | None,
    units: Mapping[str, str] | None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read these columns, with a missing value for whatever the table does not say.

    A karyotype column gives the lesions that have no value of their own. The rows of a DataFrame
    keep their index.
    """
    kinds = [kind for name in names for group in KINDS.get(name, ()) for kind in group]
    parts = [part for name in names for part in _PARTS.get(name, ())]
    fields = [field_named(name) for name in dict.fromkeys([*names, *kinds, *parts])]
    known = [*fields, KARYOTYPE] + [*common.AGE_FIELDS[1:]] * ("age" in names)
    table = io.Table(
        source, known, columns=columns, units=units, sheet=sheet, max_rows=MAX_PATIENTS
    )
    _choose_signed(table, fields)
    values = table.take_all(field for field in fields if field.name != "age")
    if "age" in names:
        values |= common.take_age_if_any(table)
    for name in _PARTS.keys() & set(names):
        for part in values.keys() & _PARTS[name]:
            whole, own = np.asarray(values.get(name), float), values[part].astype(float)
            values[name] = np.where((whole == 1) | (own == 1), 1, whole + own)
    if table.names(KARYOTYPE):
        values[KARYOTYPE.name] = table.take(KARYOTYPE)
        values |= _with_karyotypes(table, values, [field.name for field in fields])
    if not values:
        raise table.lacks(fields[0], f"{names[0]}, or for any of the other inputs")
    if "TP53maxvaf" in values and (limits := table.limits(field_named("TP53maxvaf"))) is not None:
        # Only thresholds are ever applied to it, and "<10%" must fall short of 10%.
        values["TP53maxvaf"] = np.fmax(values["TP53maxvaf"], np.nextafter(limits, 0))
    found = table.finish(values)
    unknown = np.full(len(found), np.nan)
    cells = {field.name: values.get(field.name, unknown) for field in fields}
    cells |= {n: cells[n].astype(float) for n in cells if n not in ("sex", "cyto_ipssr")}
    for name in KINDS.keys() & set(names):
        covering, others = ([cells[kind] for kind in group] for group in KINDS[name])
        is_absent = np.all([kind == 0 for kind in covering], axis=0) & bool(covering)
        is_present = np.any([kind > 0 for kind in covering + others], axis=0)
        stated_or_absent = np.where(np.isnan(cells[name]) & is_absent, 0, cells[name])
        cells[name] = np.where(is_present, 1, stated_or_absent)
    patients = pd.DataFrame({name: cells[name] for name in names})
    io.reading(found).attach(patients)
    if isinstance(source, pd.DataFrame) and len(source) == len(patients):
        patients.index = source.index
    return patients


def _choose_signed(table: io.Table, fields: Sequence[io.Field]) -> None:
    """Match headers such as -7, +8 and 5q-, whose sign a table would take for punctuation."""
    for column in table.unused():
        header = spelt = re.sub("[−–]", "-", column.header)
        for sign, word in _SIGNED.items():
            spelt = re.sub(sign, word, spelt)
        for field in fields if spelt != header else ():
            if any(key(spelt) in keys for keys in field.keys):
                if table.names(field):
                    table.warn(f"Did not use {quoted(header)}, a second column for {field.name}.")
                else:
                    table.choose(field, column.header)


def _with_karyotypes(
    table: io.Table, stated: Mapping[str, np.ndarray], names: Sequence[str]
) -> dict[str, np.ndarray]:
    """The stated lesions with their gaps filled from the karyotype, which overrules only a 0."""
    codes, texts = pd.factorize(stated[KARYOTYPE.name])
    column, readings, unread = table.taken(KARYOTYPE), [], {}
    for code, text in enumerate([*texts, ""]):  # a missing cell's code, -1, points to the last
        try:
            readings.append(vocabulary.read_karyotype(text))
        except ValueError as error:
            readings.append({})
            unread[code] = f"leaves the lesions unknown. {error}"
    for code in list(unread)[:_MOST_NAMED]:
        table.warn(column.error(codes == code, unread.pop(code)))
    if unread:
        rows = column.layout.rows[np.isin(codes, list(unread))]
        table.warn(f"Cannot read the karyotype in {column.layout.row_word} {listed(rows)}.")

    shown = pd.DataFrame(readings).reindex(codes % len(readings)).reset_index(drop=True)
    # What another test found and the karyotype missed could be of any of its kinds.
    for name, kinds in _NARROWER.items():
        is_missed = (stated.get(name, 0) == 1) & ~shown.filter([name, *kinds]).eq(1).any(axis=1)
        shown.loc[is_missed, shown.columns.intersection(kinds)] = np.nan
    lesions = {}
    for name in shown.columns.intersection(names):
        given = pd.Series(stated.get(name, np.nan), shown.index, object)
        if (is_denied := (given.eq(0) & shown[name].eq(1)).to_numpy()).any():
            problem = f"shows {vocabulary.LESIONS.get(name, name)}, which its own column denies."
            table.warn(column.error(is_denied, f"{problem} It is taken to be present."))
        lesions[name] = given.where(given.notna() & ~is_denied, shown[name]).to_numpy()
    return lesions


def truth(values: pd.Series | pd.DataFrame) -> np.ndarray:
    """0 for no, 1 for yes and ½ for unknown, so that min is "and", max "or" and 1 - x "not"."""
    return values.fillna(0.5).to_numpy(float)


@cache
def field_named(name: str) -> io.Field:
    """The field of a measurement, or of a gene or lesion under any of its names."""
    field = _MEASUREMENTS.get(name) or io.Choice(name, options=_STATES)
    headers = [each for other in (name, *field.aliases) for each in vocabulary.headers_for(other)]
    if name in _MEASUREMENTS:
        return replace(field, aliases=headers)
    headers += [name.replace("minus", word) for word in ("monosomy", "loss of")]
    # "TP53 mut" is the official calculator's count of mutations.
    results = [f"{header} {word}" for word in _RESULT_WORDS for header in dict.fromkeys(headers)]
    return replace(field, aliases=headers, fallbacks=[r for r in results if r != "TP53 mut"])
