"""The columns of a myeloid patient, read in one way for the subgroups, IPSS-M and ELN 2022."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.io import common
from hemaclone.io.people import BLOOD_COUNTS

MAX_PATIENTS = 2_000_000

_PERCENT = io.Unit("percent", 1, ("percentage", "pct"))
_MEASUREMENTS: dict[str, io.Field] = {
    field.name: field
    for field in (
        common.AGE,
        common.SEX,
        *BLOOD_COUNTS,
        io.Number(
            "blasts",
            [f"{where} blast{s}" for where in ("bm", "marrow", "bone marrow") for s in ("", "s")],
            minimum=0,
            maximum=100,
            units=[_PERCENT],
            assume=_PERCENT,
        ),
        io.Choice(
            "cyto_ipssr",
            ["ipssr cytogenetics", "cytogenetic class", "cytogenetic category"],
            options={
                "Very Good": ["very-good"],
                "Good": [],
                "Intermediate": ["int"],
                "Poor": [],
                "Very Poor": ["very-poor"],
            },
        ),
        io.Choice(
            "TP53mut",
            ["tp53 mutations", "tp53 count"],
            options={0: [], 1: [], 2: ["2 or more", "2+", ">=2", "≥2", ">1", *"3456789"]},
        ),
        common.fraction("TP53maxvaf", ["tp53 vaf"]),
    )
}
# No bare "+8" or "-7": signs do not count in a header, so a gain would pass for a loss.
_ALIASES = {
    "del5q": ["del 5", "-5/del(5q)", "del5_5q"],
    "del7_7q": ["del 7", "-7/del(7q)"],
    "minus7": ["monosomy 7"],
    "del17_17p": ["del 17", "del(17p)", "-17/del(17p)", "-17/abn(17p)"],
    "del20q": ["del 20", "-20/del(20q)"],
    "plus8": ["add 8", "trisomy 8"],
    "delY": ["minus y", "loss of y"],
    "complex": ["complex karyotype"],
    "monosomal": ["monosomal karyotype"],
    "t_8_21": ["RUNX1::RUNX1T1"],
    "inv_16": ["inv(16)/t(16;16)", "CBFB::MYH11"],
    "t_15_17": ["PML::RARA"],
    "t_9_11": ["MLLT3::KMT2A", "KMT2A::MLLT3"],
    "t_v_11": ["KMT2A rearranged", "KMT2A rearrangement", "KMT2Ar", "t(v;11q23)"],
    "t_6_9": ["DEK::NUP214"],
    "t_9_22": ["BCR::ABL1"],
    "t_8_16": ["KAT6A::CREBBP"],
    "inv_3": ["inv(3)/t(3;3)", "MECOM rearranged"],
    "FLT3_ITD": ["ITD"],
    "KMT2A_PTD": ["MLL PTD"],
    "CEBPA_bi": ["CEBPA biallelic"],
    "KMT2C": ["MLL3"],
    "KMT2D": ["MLL2"],
}
# A lesion is present if any of its kinds is. It is absent if those of the first group all are.
_KINDS = {
    "FLT3": (("FLT3_ITD", "FLT3_TKD"), ("FLT3_other",)),
    "CEBPA": (("CEBPA_mono", "CEBPA_bi"), ("CEBPA_bZIP",)),
    "TP53": (("TP53mut",), ()),
    "del7_7q": (("minus7", "del7q"), ()),
    "t_v_11": ((), ("t_9_11",)),
}
_STATES = {
    0: ["no", "n", "false", "absent", "negative", "neg", "wt", "wild type", "wild-type"],
    1: ["yes", "y", "true", "present", "positive", "pos", "mut", "mutant", "mutated"],
}


def read(
    source: io.Source,
    names: Sequence[str],
    columns: Mapping[str, str | None] | None,
    units: Mapping[str, str] | None,
) -> pd.DataFrame:
    """Read these columns, with a missing value for whatever the table does not say.

    The rows of a DataFrame keep their index.
    """
    kinds = [kind for name in names for group in _KINDS.get(name, ()) for kind in group]
    fields = [field_named(name) for name in dict.fromkeys([*names, *kinds])]
    known = fields + [*common.AGE_FIELDS[1:]] * ("age" in names)
    table = io.Table(source, known, columns=columns, units=units, max_rows=MAX_PATIENTS)
    values = table.take_all(field for field in fields if field.name != "age")
    if "age" in names:
        values |= common.take_age_if_any(table)
    if not values:
        raise table.lacks(fields[0], f"{names[0]}, or for any of the other inputs")
    if "blasts" in values:
        blasts = values["blasts"]
        fractional = (blasts > 0) & (blasts < 1)
        stated = "blasts" in (units or {})
        if len(np.unique(blasts[fractional])) > 4 and np.nanmax(blasts) <= 1 and not stated:
            table.refuse(
                fractional,
                field_named("blasts"),
                "looks like a fraction. Give percentages, or confirm that these are with "
                "units={'blasts': 'percent'}.",
            )
    found = table.finish(values)
    patients = found.reindex(columns=[field.name for field in fields])
    patients = patients.astype({n: float for n in patients if n not in ("sex", "cyto_ipssr")})
    for name in _KINDS.keys() & set(names):
        covering, others = map(list, _KINDS[name])
        is_absent = patients[covering].eq(0).all(axis=1) & bool(covering)
        stated_or_absent = patients[name].mask(patients[name].isna() & is_absent, 0)
        patients[name] = stated_or_absent.mask(patients[covering + others].gt(0).any(axis=1), 1)
    if isinstance(source, pd.DataFrame) and len(source) == len(patients):
        patients.index = source.index
    return patients[list(names)]


def truth(values: pd.Series | pd.DataFrame) -> np.ndarray:
    """0 for no, 1 for yes and ½ for unknown, so that min is "and", max "or" and 1 - x "not"."""
    return values.fillna(0.5).to_numpy(float)


def name_gaps(is_missing: pd.DataFrame) -> np.ndarray:
    """The marked columns of each row, as text. Each distinct pattern is spelt once."""
    packed = np.ascontiguousarray(np.packbits(is_missing.to_numpy(bool), axis=1))
    _, first, pattern = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    names = is_missing.columns.to_numpy()
    texts = [", ".join(names[row]) for row in is_missing.to_numpy(bool)[first]]
    return np.array(texts, object)[pattern]


@cache
def field_named(name: str) -> io.Field:
    return _MEASUREMENTS.get(name) or io.Choice(name, _ALIASES.get(name, ()), options=_STATES)
