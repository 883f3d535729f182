"""Read the variants and ages for which a forecast is wanted."""

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.variants import fields as variant_fields

_NAMES = (common.PERSON, variant_fields.GENE, variant_fields.VARIANT)


def read_targets(source: io.Source) -> pd.DataFrame:
    """Return ``person``, ``gene``, ``variant``, ``age`` and ``depth``, spelt as in a fit."""
    table = io.Table(source, [*_NAMES, *common.AGE_FIELDS, variant_fields.DEPTH])
    age = common.take_age(table)
    if np.isnan(age).any():
        raise io.InputError(f"Target {np.isnan(age).argmax() + 1} has no age. Give each one.")
    names = {field.name: table.take(field) if table.has(field) else "" for field in _NAMES}
    depth = table.take(variant_fields.DEPTH) if table.has(variant_fields.DEPTH) else np.nan
    targets = pd.DataFrame({**names, "age": age, "depth": depth})
    return targets.assign(**targets[list(names)].astype(object).fillna(""))
