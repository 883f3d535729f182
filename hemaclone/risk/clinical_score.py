"""The clonal haematopoiesis risk score (CHRS) of Weeks et al. (2023)."""

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.risk.read.carriers import Carriers, read_carriers
from hemaclone.text import listed, percent
from hemaclone.uncertainty import name_gaps

CHRS_NOTE = (
    "CHRS: Weeks et al., NEJM Evid 2023;2(5), doi:10.1056/EVIDoa2200310, from UK Biobank, for "
    "people with a myeloid driver at a VAF of 2% or more. Its points, genes and bands agree with "
    "two independent public implementations, and the ten-year risks are from one of them. The "
    "paper's own table was not consulted."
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

TEN_YEAR_RISKS = {"low": 0.0067, "intermediate": 0.0783, "high": 0.522}
"""The published incidence of any myeloid neoplasm in each band."""

_BAND_TOPS = (9.5, 12)
_MEASURES = ["age", "rdw", "mcv", "haemoglobin", "platelets", "neutrophils"]
_NO_CLONE = "no qualifying mutation at a VAF of 2% or more"
_SPELT = {"rdw": "RDW", "mcv": "MCV"}


def chrs(people: io.Source | Carriers, variants: io.Source | None = None) -> pd.DataFrame:
    """Score each person by the CHRS, which ranks the risk of any myeloid neoplasm.

    `CHRS_NOTE` gives the source, and what the points have been checked against.

    The items are a lone DNMT3A mutation, a high-risk gene, two or more mutations, a VAF of 20%
    or more, RDW of 15% or more, MCV of 100 fL or more, cytopenia, and age of 65 or more.
    Cytopenia is haemoglobin below 13 g/dL (12 in women), platelets below 150 or neutrophils
    below 1.8 x 10^9/L. Up to 9.5 is low risk, 10 to 12 intermediate, and from 12.5 high.

    Parameters
    ----------
    people, variants
        As for `read_carriers`, or its result alone. The clones that are present at the latest
        test count, from a VAF of 2%.

    Returns
    -------
    DataFrame
        A row for each person, in order: ``score``, ``group``, ``status``, the ``best`` and
        ``worst`` possible scores, their bands' ten-year risks of any myeloid neoplasm
        (``best_risk``, ``worst_risk``), the points for each item, the number of ``mutations``
        counted, and what is ``missing``. If a missing value could change the score there is none,
        and the group is a range such as "low to intermediate". A sign of leukaemia gets neither.
        ``reason`` says why a score is absent, and ``caution`` warns of severe cytopenia.

    Examples
    --------
    >>> people = pd.DataFrame({"person": ["A"], "age": 70, "mcv": 90, "platelets": 120})
    >>> variants = pd.DataFrame({"person": ["A"], "gene": "SRSF2", "vaf": 0.25})
    >>> chrs(people, variants)[["best", "worst", "group", "worst_risk", "missing"]]
       best  worst                 group  worst_risk missing
    0  11.5   13.0  intermediate to high       0.522     rdw
    """
    carriers = read_carriers(people, variants)
    table, clones = carriers.people, carriers.present
    known = {name: np.full(len(table), table.get(name, np.nan), float) for name in _MEASURES}
    sex = np.full(len(table), table.get("sex"), object)
    row, gene, vaf = (clones[name].to_numpy() for name in ("row", "gene", "vaf"))

    def carried(rows: np.ndarray | bool) -> np.ndarray:
        return np.bincount(row[rows & (vaf >= MIN_VAF)], minlength=len(table))

    def points(unknown: bool) -> np.ndarray:
        """Each item's points, if all that is unknown is abnormal, or if none is."""

        def below(name: str, limit: float | np.ndarray) -> np.ndarray:
            return np.where(np.isnan(known[name]), unknown, known[name] < limit)

        def reaches(name: str, limit: float) -> np.ndarray:
            return np.where(np.isnan(known[name]), unknown, known[name] >= limit)

        is_male = np.where(pd.isna(sex), unknown, sex == "male")
        is_anaemic = below("haemoglobin", np.where(is_male, 13, 12))
        items = {
            "single_dnmt3a": (count == 1) & (carried(gene == "DNMT3A") == 1),
            "high_risk_gene": carried(np.isin(gene, HIGH_RISK_GENES)) > 0,
            "several_mutations": count >= 2,
            "large_clone": carried(vaf >= 0.2) > 0,
            "high_rdw": reaches("rdw", 15),
            "high_mcv": reaches("mcv", 100),
            "cytopenia": is_anaemic | below("platelets", 150) | below("neutrophils", 1.8),
            "aged_65": reaches("age", 65),
        }
        given = [np.where(items[name], value, 1) for name, value in POINTS.items()]
        return np.where(applies, given, np.nan)

    count, is_covered = carried(True), carriers.alerts == ""
    applies = (count > 0) & is_covered
    fewest, most = points(False), points(True)
    best, worst = fewest.sum(axis=0), most.sum(axis=0)
    items = dict(zip(POINTS, np.where(fewest == most, fewest, np.nan), strict=True))
    bands = np.searchsorted(_BAND_TOPS, [best, worst])
    low, high = np.array([*TEN_YEAR_RISKS], object)[bands]
    risks = np.where(applies, np.array([*TEN_YEAR_RISKS.values()])[bands], np.nan)

    lacks = {name: np.isnan(values) & applies for name, values in known.items()}
    haemoglobin = known["haemoglobin"]
    lacks["sex"] = pd.isna(sex) & applies & ~((haemoglobin < 12) | (haemoglobin >= 13))
    for name in ("haemoglobin", "platelets", "neutrophils", "sex"):
        lacks[name] &= np.isnan(items["cytopenia"])
    reasons = np.select([count == 0, best < worst], [_NO_CLONE, "missing values"], "")
    return pd.DataFrame(
        {
            "person": table["person"].to_numpy(),
            "score": np.where(best == worst, best, np.nan),
            "group": np.where(applies, np.where(low == high, low, low + " to " + high), None),
            "status": "cross-checked",
            "best": best,
            "worst": worst,
            "best_risk": risks[0],
            "worst_risk": risks[1],
            **items,
            "mutations": count,
            "missing": name_gaps(pd.DataFrame(lacks)),
            "reason": np.where(is_covered, reasons, carriers.alerts),
            "caution": carriers.cytopenias,
        }
    )


def describe_chrs(row: pd.Series) -> str:
    """Put a row of `chrs` into words, with its band's ten-year risk of any myeloid neoplasm."""
    if pd.isna(row["best"]):
        if row["reason"] == _NO_CLONE:
            return "CHRS applies only with a driver at a VAF of 2% or more."
        return "CHRS is a score for healthy carriers, and does not apply."
    risks = " to ".join(dict.fromkeys(map(percent, row[["best_risk", "worst_risk"]])))
    band = f"{row['group']} risk: {risks} for any myeloid neoplasm within 10 years."
    if row["caution"]:
        band += " That does not cover severe cytopenia."
    if pd.notna(row["score"]):
        return f"CHRS is {row['score']:g}, {band}"
    needs = listed([_SPELT.get(name, name) for name in row["missing"].split(", ")])
    return f"CHRS is from {row['best']:g} to {row['worst']:g}, {band} A score needs {needs}."
