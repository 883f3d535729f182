"""The Molecular International Prognostic Scoring System for myelodysplastic syndromes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.subgroups.myeloid.fields import read, truth
from hemaclone.uncertainty import name_gaps
from hemaclone.vocabulary import CYTOGENETIC_CLASSES

CATEGORIES = ("Very Low", "Low", "Moderate Low", "Moderate High", "High", "Very High")
_UPPER_ENDS = (-1.5, -0.5, 0, 0.5, 1.5)
_WIDEST = 1

# Log hazard ratio, and mean in the discovery cohort.
_GENES = {
    "FLT3": (0.798, 0.0108),
    "KMT2A_PTD": (0.798, 0.0247),
    "NPM1": (0.430, 0.0112),
    "RUNX1": (0.423, 0.126),
    "NRAS": (0.417, 0.0362),
    "ETV6": (0.391, 0.0216),
    "IDH2": (0.379, 0.0429),
    "CBL": (0.295, 0.0473),
    "EZH2": (0.270, 0.0588),
    "U2AF1": (0.247, 0.0866),
    "SRSF2": (0.239, 0.158),
    "DNMT3A": (0.221, 0.161),
    "ASXL1": (0.213, 0.252),
    "KRAS": (0.202, 0.0271),
}
# The same, then the best and the worst value.
_TERMS = pd.DataFrame(
    {
        "haemoglobin": (-0.171, 9.87, 20, 4),
        "platelets": (-0.222, 1.41, 2.5, 0),
        "blasts": (0.352, 0.922, 0, 4),
        "cytogenetics": (0.287, 1.39, 0, 4),
        "TP53 multi-hit": (1.18, 0.0710, 0, 1),
        "SF3B1-5q": (0.504, 0.0166, 0, 1),
        "SF3B1-alpha": (-0.0794, 0.186, 1, 0),
        **{gene: (*term, 0, 1) for gene, term in _GENES.items()},
    },
    index=["weight", "mean", "best", "worst"],
)
_RESIDUAL_GENES = [
    *["BCOR", "BCORL1", "CEBPA", "ETNK1", "GATA2", "GNB1", "IDH1", "NF1"],
    *["PHF6", "PPM1D", "PRPF8", "PTPN11", "SETBP1", "STAG2", "WT1"],
]
_RESIDUAL_WEIGHT, _RESIDUAL_MEAN = 0.231, 0.388

INPUTS = (
    *("haemoglobin", "platelets", "blasts", "cyto_ipssr"),
    *("del5q", "del7_7q", "del17_17p", "complex", "TP53mut", "TP53maxvaf", "TP53loh", "SF3B1"),
    *_GENES,
    *_RESIDUAL_GENES,
)
"""Our names for the official calculator's columns."""


def ipss_m(
    table: io.Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Score MDS patients by IPSS-M (Bernard et al., NEJM Evidence 2022), as its R package does.

    The score is a log2 hazard ratio for leukaemia or death, against the average patient. An empty
    cell or an absent column is not assessed, and widens the range from ``best`` to ``worst``.

    Parameters
    ----------
    table
        One row for each patient, with the official columns in any letter case: ``HB``, ``PLT``,
        ``BM_BLAST`` (%), ``CYTO_IPSSR`` (Very Good to Very Poor), ``TP53mut`` (0, 1, 2 or more),
        ``TP53maxvaf``, and 0 or 1 for ``TP53loh``, ``del5q``, ``del7_7q``, ``del17_17p``,
        ``complex``, ``MLL_PTD`` and each gene. The columns of `myeloid_cohort` are recognised
        too. Haemoglobin with no stated unit is g/dL, or g/L if most values are above 25.
        Blasts with no stated unit are asked about if they could all be fractions, though a
        DataFrame's ``blasts`` are percentages unless five or more of them differ below 1.
    columns, units, sheet
        As for `hemaclone.io.read_table`, keyed by the names in `INPUTS`.

    Returns
    -------
    DataFrame
        ``score, best, worst, category, mean, not_assessed``, in row order. ``mean`` puts the
        average patient's value in each gap. If ``worst`` is more than 1 above ``best``, there is
        no ``score``, and a ``category`` only if they share it.

    Examples
    --------
    >>> patient = dict.fromkeys(INPUTS, 0) | {"haemoglobin": 9.6, "platelets": 281, "blasts": 9}
    >>> patient |= {"cyto_ipssr": "Good", "ASXL1": 1, "SRSF2": 1, "NRAS": None}
    >>> ipss_m(pd.DataFrame([patient]))
       score  best  worst      category  mean not_assessed
    0  -0.01 -0.03   0.57  Moderate Low -0.01         NRAS
    """
    patients = read(table, [*INPUTS, "TP53"], columns, units, sheet)
    features = _features(patients)[_TERMS.columns].to_numpy()
    weight, centre = _TERMS.loc[["weight", "mean"]].to_numpy()
    scores = {}
    for case, residual in _residual_counts(patients[_RESIDUAL_GENES]).items():
        filled = np.where(np.isnan(features), _TERMS.loc[case].to_numpy(), features)
        log_hazard = (filled - centre) @ weight + _RESIDUAL_WEIGHT * (residual - _RESIDUAL_MEAN)
        scores[case] = np.round(log_hazard / np.log(2), 2) + 0.0  # no negative zero
    rank = {case: np.searchsorted(_UPPER_ENDS, score) for case, score in scores.items()}
    is_narrow = scores["worst"] - scores["best"] <= _WIDEST
    has_category = is_narrow | (rank["best"] == rank["worst"])
    gaps = patients[list(INPUTS)].isna()
    gaps.loc[patients["TP53"].eq(0).to_numpy(), ["TP53mut", "TP53maxvaf", "TP53loh"]] = False
    return pd.DataFrame(
        {
            "score": np.where(is_narrow, scores["mean"], np.nan),
            "best": scores["best"],
            "worst": scores["worst"],
            "category": pd.Categorical.from_codes(
                np.where(has_category, rank["mean"], -1), pd.Index(CATEGORIES), ordered=True
            ),
            "mean": scores["mean"],
            "not_assessed": name_gaps(gaps),
        },
        index=patients.index,
    )


def _features(patients: pd.DataFrame) -> pd.DataFrame:
    """The model's terms, each missing unless the known inputs settle it."""
    sf3b1 = truth(patients["SF3B1"])
    isolated_5q = np.minimum(
        truth(patients["del5q"]), 1 - truth(patients[["del7_7q", "complex"]]).max(axis=1)
    )
    partners = truth(patients[["SRSF2", "STAG2", "BCOR", "BCORL1", "RUNX1", "NRAS"]]).max(axis=1)
    count = patients["TP53mut"].fillna(patients["TP53"].where(patients["TP53"] == 0))
    has_lost_allele = patients["TP53maxvaf"].gt(0.55) | patients["del17_17p"].eq(1)
    loh = truth(patients["TP53loh"].mask(has_lost_allele, 1))
    derived = {
        "TP53 multi-hit": np.select([count == 0, count == 1, count == 2], [0, loh, 1], 0.5),
        "SF3B1-5q": np.minimum(sf3b1, isolated_5q),
        "SF3B1-alpha": np.minimum(sf3b1, 1 - np.maximum(isolated_5q, partners)),
    }
    classes = pd.Index(CYTOGENETIC_CLASSES).get_indexer(patients["cyto_ipssr"].astype(object))
    return patients[list(_GENES)].assign(
        haemoglobin=patients["haemoglobin"].clip(4, 20),
        platelets=patients["platelets"].clip(upper=250) / 100,
        blasts=patients["blasts"].clip(upper=20) / 5,
        cytogenetics=np.where(classes < 0, np.nan, classes),
        **{name: np.where(value == 0.5, np.nan, value) for name, value in derived.items()},
    )


def _residual_counts(genes: pd.DataFrame) -> dict[str, np.ndarray]:
    """How many of the residual genes are mutated, up to 2, in each case."""
    known = np.minimum(genes.sum(axis=1).to_numpy(), 2)
    unknown = genes.isna().sum(axis=1).to_numpy()
    return {
        "best": known,
        "mean": known + (1 - known / 2) * unknown / genes.shape[1] * _RESIDUAL_MEAN,
        "worst": np.minimum(known + unknown, 2),
    }
