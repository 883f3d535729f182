"""The clonal haematopoiesis risk score (CHRS) of Weeks et al. (2023)."""

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.risk.drivers import clone_codes, is_silent, is_undated_series
from hemaclone.text import listed, quoted
from hemaclone.uncertainty import name_gaps

CHRS_NOTE = (
    "CHRS: Weeks et al., NEJM Evid 2023;2(5), doi:10.1056/EVIDoa2200310. Unverified: the points "
    "come from secondary sources and have not been checked against the paper's table. It was "
    "derived in UK Biobank, for people with a myeloid driver at a VAF of 2% or more, and it ranks "
    "the risk of any myeloid neoplasm, not of AML alone."
)
"""The score's source and limits, to be shown wherever it is."""

MIN_VAF = 0.02
HIGH_RISK_GENES = ("FLT3", "IDH1", "IDH2", "JAK2", "RUNX1", "SF3B1", "SRSF2", "TP53", "ZRSR2")
POINTS = {
    "single_dnmt3a": 0.5,
    "high_risk_gene": 2.5,
    "several_mutations": 2.0,
    "large_clone": 2.0,
    "high_rdw": 2.5,
    "high_mcv": 2.5,
    "cytopenia": 1.5,
    "aged_65": 1.5,
}
"""An item's points when it is present. An absent item scores 1."""

_MEASURES = ["age", "rdw", "mcv", "haemoglobin", "platelets", "neutrophils"]


def chrs(people: io.Source, variants: io.Source) -> pd.DataFrame:
    """Score each person by the CHRS, which ranks the risk of any myeloid neoplasm.

    **The points are unverified**: see `CHRS_NOTE`, which also gives the source and the limits.

    The items are a lone DNMT3A mutation, a high-risk gene, two or more mutations, a VAF of 20%
    or more, RDW of 15% or more, MCV of 100 fL or more, cytopenia, and age of 65 or more.
    Cytopenia is haemoglobin below 13 g/dL (12 in women), platelets below 150 or neutrophils
    below 1.8 x 10^9/L. Up to 9.5 is low risk, 10 to 12 intermediate, and from 12.5 high.

    Parameters
    ----------
    people
        ``person``, and whichever are known of ``age``, ``sex`` and the blood counts.
    variants
        ``person``, ``gene`` and ``vaf``. Give myeloid drivers only: every call at a VAF of 2% or
        more counts, unless it is silent. Of serial samples, the one nearest to the person's age
        is scored, or the latest if they have no age. A variant whose VAF is empty there keeps its
        last reading, and one that is below the limit of detection is absent.

    Returns
    -------
    DataFrame
        A row for each person, in order: ``score``, ``group``, ``status``, the ``best`` and
        ``worst`` possible scores, the points for each item, the number of ``mutations`` counted,
        and what is ``missing``. If a missing value could change the score there is none, and the
        group is a range such as "low to intermediate". ``reason`` says why a score is absent.

    Examples
    --------
    >>> people = pd.DataFrame({"person": ["A"], "age": 70, "mcv": 90, "platelets": 120})
    >>> variants = pd.DataFrame({"person": ["A"], "gene": "SRSF2", "vaf": 0.25})
    >>> chrs(people, variants)[["best", "worst", "group", "status", "missing"]]
       best  worst                 group      status missing
    0  11.5   13.0  intermediate to high  unverified     rdw
    """
    persons = io.read_people(people, require=["person"]).set_index("person")
    known = persons.reindex(columns=_MEASURES).astype("Float64")
    is_male = persons.reindex(columns=["sex"])["sex"].astype("string") == "male"
    calls = _qualifying(variants, known["age"].astype(float))
    carriers = calls["person"]
    count = carriers.value_counts().reindex(persons.index, fill_value=0)

    def carries(rows: pd.Series) -> np.ndarray:
        return persons.index.isin(carriers[rows])

    is_anaemic = (known["haemoglobin"] < 12) | (is_male & (known["haemoglobin"] < 13))
    items = pd.DataFrame(
        {
            "single_dnmt3a": (count == 1) & carries(calls["gene"] == "DNMT3A"),
            "high_risk_gene": carries(calls["gene"].isin(HIGH_RISK_GENES)),
            "several_mutations": count >= 2,
            "large_clone": carries(calls["vaf"] >= 0.2),
            "high_rdw": known["rdw"] >= 15,
            "high_mcv": known["mcv"] >= 100,
            "cytopenia": is_anaemic | (known["platelets"] < 150) | (known["neutrophils"] < 1.8),
            "aged_65": known["age"] >= 65,
        }
    ).astype(float)
    present, applies = pd.Series(POINTS), count > 0
    points = 1 + items * (present - 1)
    best = points.fillna(present.clip(upper=1)).sum(axis=1).where(applies)
    worst = points.fillna(present.clip(lower=1)).sum(axis=1).where(applies)
    low, high = _group(best), _group(worst)

    lacks = known.isna().assign(sex=is_male.isna() & is_anaemic.isna())
    lacks.loc[items["cytopenia"].notna(), ["haemoglobin", "platelets", "neutrophils", "sex"]] = (
        False
    )
    lacks.loc[~applies] = False
    reasons = ["no qualifying mutation at a VAF of 2% or more", "missing values"]
    return pd.DataFrame(
        {
            "score": best.where(best == worst),
            "group": low.where(low == high, low + " to " + high).where(applies, None),
            "status": "unverified",
            "best": best,
            "worst": worst,
            **points.where(applies, axis=0),
            "mutations": count,
            "missing": name_gaps(lacks),
            "reason": np.select([~applies, best < worst], reasons, ""),
        },
        index=persons.index,
    ).reset_index()


def _group(score: pd.Series) -> pd.Series:
    names = np.select([score <= 9.5, score <= 12], ["low", "intermediate"], "high")
    return pd.Series(names, score.index, object)


def _qualifying(variants: io.Source, ages: pd.Series) -> pd.DataFrame:
    """One row for each mutation that counts."""
    if isinstance(variants, pd.DataFrame) and not len(variants):
        return pd.DataFrame(columns=["person", "gene", "vaf"])
    calls = io.read_variants(variants, require=["person", "gene", "vaf"])
    calls = calls.reindex(columns=calls.columns.union(["variant", "age"]))

    def refuse(rows: pd.Series, fault: str) -> None:
        if rows.any():
            whose = listed([*map(quoted, calls["person"][rows].unique())], most=5)
            raise io.InputError(f"The variants of {whose} {fault}")

    refuse(~calls["person"].isin(ages.index), "match no one in the table of people. Add them.")
    refuse(calls["gene"].isna(), "include one with no gene. Fill it in, or remove the row.")
    # Where a variant was not tested, its last reading stands, or else its first.
    calls = calls.assign(clone=clone_codes(calls)).sort_values("age", kind="stable")
    calls["vaf"] = calls.groupby("clone")["vaf"].ffill().groupby(calls["clone"]).bfill()
    refuse(calls["vaf"].isna(), "include one with no VAF. Fill it in.")
    dated = calls.groupby("person")["age"].transform("count")
    refuse(calls["age"].isna() & (dated > 0), "have ages in only some rows. Fill in the others.")
    for name in calls.columns.intersection(["sample", "visit"]):
        is_serial = calls.groupby("person")[name].transform("nunique") > 1
        refuse(is_serial & (dated == 0), "come from several samples. Give their ages, or keep one.")
    refuse(is_undated_series(calls), "include one with several VAFs. Give their ages, or keep one.")

    gap = (calls["age"] - calls["person"].map(ages).fillna(io.common.OLDEST)).abs()
    scored = calls["age"].where(gap == gap.groupby(calls["person"]).transform("min"))
    is_scored = (dated == 0) | (calls["age"] == scored.groupby(calls["person"]).transform("max"))
    refuse(
        is_scored & (calls["age"] - calls["person"].map(ages) > 1),
        "are from over a year after their age in the table of people. Keep only the variants of "
        "the sample to be scored, or correct the age.",
    )
    calls = calls[is_scored & (calls["vaf"] >= MIN_VAF) & ~is_silent(calls)]
    calls = calls.sort_values("vaf", ascending=False)
    return calls.drop_duplicates("clone")
