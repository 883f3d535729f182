"""The columns of a myeloid patient, read in one way for the subgroups, IPSS-M and ELN 2022."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from hemaclone import io, vocabulary
from hemaclone.io import common
from hemaclone.io.cells import Column
from hemaclone.vocabulary import KINDS

MAX_PATIENTS = 2_000_000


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


def read(
    source: io.Source,
    names: Sequence[str],
    columns: Mapping[str, str | None] | None,
    units: Mapping[str, str] | None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read these columns, with a missing value for whatever the table does not say.

    The rows of a DataFrame keep their index.
    """
    kinds = [kind for name in names for group in KINDS.get(name, ()) for kind in group]
    fields = [field_named(name) for name in dict.fromkeys([*names, *kinds])]
    known = fields + [*common.AGE_FIELDS[1:]] * ("age" in names)
    table = io.Table(
        source, known, columns=columns, units=units, sheet=sheet, max_rows=MAX_PATIENTS
    )
    values = table.take_all(field for field in fields if field.name != "age")
    if "age" in names:
        values |= common.take_age_if_any(table)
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


def truth(values: pd.Series | pd.DataFrame) -> np.ndarray:
    """0 for no, 1 for yes and ½ for unknown, so that min is "and", max "or" and 1 - x "not"."""
    return values.fillna(0.5).to_numpy(float)


@cache
def field_named(name: str) -> io.Field:
    """The field of a measurement, or of a gene or lesion under any of its names."""
    field = _MEASUREMENTS.get(name) or io.Choice(name, options=_STATES)
    headers = [each for other in (name, *field.aliases) for each in vocabulary.headers_for(other)]
    return replace(field, aliases=headers)
