"""Read a table of people: who they are, their age and sex, and their blood counts."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from hemaclone.io import common
from hemaclone.io.common import BLOOD_COUNTS
from hemaclone.io.sources import Source
from hemaclone.io.table import Table

_AGE_AT_ENTRY = replace(common.AGE, aliases=common.AGE_AT_ENTRY, fallbacks=())
_FIELDS = (common.PERSON, *common.AGE_FIELDS, common.SEX, *BLOOD_COUNTS)


def read_people(
    source: Source,
    columns: Mapping[str, str | None] | None = None,
    *,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    require: Collection[str] = (),
    keep_others: bool = False,
) -> pd.DataFrame:
    """Read one row for each person. No row is left out, and their order is kept.

    The options are those of `read_variants`. Reading the result again changes nothing.

    Returns
    -------
    DataFrame
        Those that the table has of ``person``, ``age`` (years), ``sex``, ``haemoglobin`` (g/dL),
        ``platelets``, ``wbc`` and ``neutrophils`` (10^9/L), ``rdw`` (%) and ``mcv`` (fL).

    Raises
    ------
    InputError
        For an impossible value, or a person who is unnamed or named twice.

    Examples
    --------
    >>> read_people(pd.DataFrame({"ID": ["007"], "Age": [64], "Gender": ["F"], "Hb (g/L)": [128]}))
      person   age     sex  haemoglobin
    0    007  64.0  female         12.8
    """
    table = Table(source, _FIELDS, columns=columns, units=units, sheet=sheet)
    values = table.take_all([common.PERSON]) | common.take_age_if_any(table)
    if "age" not in values:
        values |= table.take_all([_AGE_AT_ENTRY])
    values |= table.take_all([common.SEX, *BLOOD_COUNTS])
    if "neutrophils" in values and "wbc" in values:
        table.refuse(
            values["neutrophils"] > 1.1 * values["wbc"] + 0.1,  # by more than rounding explains
            common.blood_count("neutrophils"),
            "is more than the white cell count. If it is a percentage, give the absolute "
            "count, or put % in the header to leave it unread.",
        )
    for field in _FIELDS:
        if field.name in require and pd.isna(values.get(field.name, [None])).all():
            raise table.lacks(field)
    if not values:
        raise table.lacks(common.PERSON)
    if "person" in values:
        people = pd.Index(values["person"])
        table.refuse(people.isna(), common.PERSON, "names no one. Fill it in, or remove the row.")
        table.refuse(
            people.duplicated(),
            common.PERSON,
            "is in an earlier row too. Keep one for each person.",
        )
    return table.finish(values, keep_others=keep_others)
