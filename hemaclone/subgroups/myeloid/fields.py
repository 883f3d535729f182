"""The columns of a myeloid patient, read in one way for the subgroups, IPSS-M and ELN 2022."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from hemaclone import io, vocabulary
from hemaclone.io import common
from hemaclone.vocabulary import KINDS

MAX_PATIENTS = 2_000_000

_ABSENT = (*vocabulary.NEGATIVE, *vocabulary.UNDETECTED)
_MEASUREMENTS: dict[str, io.Field] = {
    field.name: field
    for field in (
        common.AGE,
        common.SEX,
        *common.BLOOD_COUNTS,
        common.blood_count("blasts"),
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
    if "blasts" in values:
        blasts = values["blasts"]
        fractional = (blasts > 0) & (blasts < 1)
        stated = "blasts" in (units or {})
        if len(np.unique(blasts[fractional])) > 4 and np.nanmax(blasts) <= 1 and not stated:
            table.refuse(
                fractional,
                field_named("blasts"),
                "looks like a fraction.",
                "Give percentages",
                io.Question("units", "blasts", ("percent",), example="percent"),
            )
    found = table.finish(values)
    patients = found.reindex(columns=[field.name for field in fields])
    patients = patients.astype({n: float for n in patients if n not in ("sex", "cyto_ipssr")})
    for name in KINDS.keys() & set(names):
        covering, others = map(list, KINDS[name])
        is_absent = patients[covering].eq(0).all(axis=1) & bool(covering)
        stated_or_absent = patients[name].mask(patients[name].isna() & is_absent, 0)
        patients[name] = stated_or_absent.mask(patients[covering + others].gt(0).any(axis=1), 1)
    if isinstance(source, pd.DataFrame) and len(source) == len(patients):
        patients.index = source.index
    return patients[list(names)]


def truth(values: pd.Series | pd.DataFrame) -> np.ndarray:
    """0 for no, 1 for yes and ½ for unknown, so that min is "and", max "or" and 1 - x "not"."""
    return values.fillna(0.5).to_numpy(float)


@cache
def field_named(name: str) -> io.Field:
    """The field of a measurement, or of a gene or lesion under any of its names."""
    field = _MEASUREMENTS.get(name) or io.Choice(name, options=_STATES)
    headers = [each for other in (name, *field.aliases) for each in vocabulary.headers_for(other)]
    return replace(field, aliases=headers)
