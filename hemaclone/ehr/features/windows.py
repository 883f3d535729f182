"""Records as seen from each person's index date."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hemaclone.io.errors import InputError
from hemaclone.text import quoted

YEAR_DAYS = 365.25
BLACKOUT_DAYS = 184
"""No feature uses a record this many days before the index date, or later.

It is the longest that six calendar months can be.
"""

# A window (start, stop) holds what happened more than start and at most stop days before.
LAB_WINDOWS = {
    "6-12 months": (BLACKOUT_DAYS, 365),
    "1-2 years": (365, 730),
    "2-3 years": (730, 1096),
}
BODY_WINDOWS = {"6 months-2 years": (BLACKOUT_DAYS, 730), "2-3 years": (730, 1096)}
DIAGNOSIS_WINDOWS = {"6 months-3 years": (BLACKOUT_DAYS, 1096), "3-5 years": (1096, 1826)}

SEXES = ("female", "male")
BIN_YEARS = 5
AGE_BINS = 21  # the last is 100 and over
STRATUM = (
    f"male * {AGE_BINS} + least(greatest("
    f"floor((age - days / {YEAR_DAYS}::DOUBLE) / {BIN_YEARS}), 0), {AGE_BINS - 1})::INTEGER"
)
"""SQL for a record's sex and age bin, as one number."""


def span(windows: dict[str, tuple[int, int]]) -> tuple[int, int]:
    """Return the one window that covers consecutive windows."""
    return min(windows.values())[0], max(windows.values())[1]


def within(table: str, window: tuple[int, int]) -> str:
    """Return SQL for a view's records in a window, beside the columns of `roster` and ``days``."""
    return f"""(
        SELECT *, (index_date - date)::INTEGER AS days FROM {table} JOIN roster USING (person)
        WHERE days > {window[0]:d} AND days <= {window[1]:d}
    )"""


def roster(people: pd.DataFrame, *also: str) -> pa.Table:
    """Check a table of people, and return it for DuckDB with each one's ``position`` in it."""
    needed = ["person", "index_date", "age", "sex", *also]
    for column in needed:
        if column not in people:
            raise InputError(
                f"The people have no {quoted(column)} column. They need {', '.join(needed)}, "
                "as in a cohort's `people`."
            )
    male = people["sex"].isin(["male"]).to_numpy()
    age = pd.to_numeric(people["age"], errors="coerce").to_numpy(float, na_value=np.nan)
    dates = pd.to_datetime(people["index_date"], errors="coerce", format="ISO8601")
    checks = {
        "person": (people["person"].notna(), "an identifier"),
        "index_date": (dates.notna(), "a date"),
        "age": (np.isfinite(age) & (age >= 0), "an age in years"),
        "sex": (people["sex"].isin(SEXES), "male or female"),
        **{column: (people[column].isin([True, False]), "True or False") for column in also},
    }
    for column, (valid, wanted) in checks.items():
        if not valid.all():
            row = int(np.argmin(valid))
            raise InputError(
                f"Row {row + 1} of the people has {quoted(people[column].iloc[row])} as its "
                f"{column}. Give {wanted}."
            )
    return pa.table(
        {
            "position": np.arange(len(people), dtype=np.int32),
            "person": pa.array(people["person"]).cast(pa.string()),
            "index_date": dates.dt.tz_localize(None).to_numpy("datetime64[D]"),
            "age": age,
            "male": male.astype(np.int8),
            **{f"is_{column}": people[column].to_numpy(bool) for column in also},
        }
    )
