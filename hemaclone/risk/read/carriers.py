"""People to be assessed, and the largest driver clone in each of their genes."""

import warnings

import pandas as pd

from hemaclone import io
from hemaclone.risk.drivers import clone_codes, is_silent, is_undated_series


def read_carriers(
    people: io.Source, variants: io.Source | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the people, and ``row`` (among them), ``gene`` and ``vaf`` for each mutated gene.

    Of a variant read at several ages, the reading nearest the person's age is taken.
    """
    table = io.read_people(people, require=["age", "sex"])
    if is_numbered := "person" not in table:
        table.insert(0, "person", [str(number + 1) for number in range(len(table))])
    for name in ("age", "sex"):
        if table[name].isna().any():
            who = table["person"][table[name].isna().idxmax()]
            raise io.InputError(f"Person {who!r} has no {name}, on which risk depends. Fill it in.")
    if variants is None or (isinstance(variants, pd.DataFrame) and variants.empty):
        return table, pd.DataFrame({"row": [], "gene": [], "vaf": []}).astype({"row": int})

    calls = io.read_variants(variants, require=["gene", "vaf", *["person"] * (len(table) > 1)])
    if "person" not in calls:
        calls["person"] = table["person"][0]
    elif is_numbered and len(table) > 1:
        raise io.InputError(
            "The variants say whose they are, but the people have no ids to match them with. "
            "Add a column 'person' to the people."
        )
    calls["row"] = pd.Index(table["person"]).get_indexer(calls["person"])
    if (calls["row"] < 0).any():
        raise io.InputError(
            f"The variants name person {calls['person'][calls['row'].idxmin()]!r}, who is "
            "not among the people. Add them there, or leave their variants out."
        )
    if (silent := is_silent(calls)).any():
        message = f"Left out {silent.sum():,} synonymous or non-coding calls, as no drivers."
        warnings.warn(message, io.SetAsideWarning, stacklevel=4)
        calls = calls[~silent]

    calls = calls.assign(clone=clone_codes(calls))
    unread = calls.groupby("clone")["vaf"].transform("count").eq(0) | calls["gene"].isna()
    if unread.any():
        raise io.InputError(
            f"A variant of person {calls['person'][unread.idxmax()]!r} has no gene or no VAF. "
            "Fill it in: leaving it out would understate the risk."
        )
    if (serial := is_undated_series(calls)).any():
        raise io.InputError(
            f"A variant of person {calls['person'][serial.idxmax()]!r} has several VAFs. Give "
            "the age at each, or keep one."
        )
    calls = calls.dropna(subset="vaf")
    if "age" in calls:
        later = (calls["age"] - table["age"].to_numpy()[calls["row"]]).fillna(0)
        gap = later.abs()
        nearest = gap.groupby(calls["clone"]).transform("min")
        calls = calls[gap == nearest]
        if (unknowable := (later[calls.index] > 1) & (calls["vaf"] > 0)).any():
            raise io.InputError(
                f"A variant of person {calls['person'][unknowable.idxmax()]!r} was read over a "
                "year after the age given for them. Correct the age, or leave that sample out."
            )
    largest = calls[calls["vaf"] > 0].groupby(["row", "gene"], as_index=False)["vaf"].max()
    return table, largest
