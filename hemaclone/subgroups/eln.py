"""The European LeukemiaNet's 2022 genetic risk classes for acute myeloid leukaemia."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.subgroups.myeloid.fields import read, truth
from hemaclone.uncertainty import name_gaps

CATEGORIES = ("Favourable", "Intermediate", "Adverse")
_FAVOURABLE, _INTERMEDIATE, _ADVERSE = range(3)
_UNCLASSIFIED = -1

_ADVERSE_KARYOTYPES = {
    "t_6_9": "t(6;9)",
    "t_v_11": "KMT2A rearrangement",
    "t_9_22": "t(9;22)",
    "t_8_16": "t(8;16)",
    "inv_3": "inv(3) or other MECOM rearrangement",
    "complex": "complex karyotype",
    "monosomal": "monosomal karyotype",
    "del5q": "-5 or del(5q)",
    "minus7": "-7",
    "del17_17p": "-17 or abnormal 17p",
}
_MYELODYSPLASIA_GENES = [
    *["ASXL1", "BCOR", "EZH2", "RUNX1", "SF3B1", "SRSF2", "STAG2", "U2AF1", "ZRSR2"]
]
# What decides in a lesion's place where the table has only the coarser column.
_STAND_INS = {"minus7": "del7_7q", "CEBPA_bZIP": "CEBPA_bi", "FLT3_ITD": "FLT3"}
# How a rule is worded when it rests on something that was not assessed.
_ASSUMING = {
    "-7": ("minus7", "-7 (from del7_7q)"),
    "CEBPA bZIP": ("CEBPA_bZIP", "CEBPA bZIP (from CEBPA_bi)"),
    "TP53": ("TP53maxvaf", "TP53, taking its VAF to be 10% or more"),
    "NPM1 without FLT3-ITD": ("FLT3_ITD", "NPM1, taking FLT3-ITD to be absent"),
    "NPM1 with FLT3-ITD": ("FLT3_ITD", "NPM1 with FLT3, taking it to be an ITD"),
    "FLT3-ITD without NPM1": ("FLT3_ITD", "FLT3 without NPM1"),
}

INPUTS = (
    *("t_15_17", "t_8_21", "inv_16", "t_9_11", *_ADVERSE_KARYOTYPES),
    *("TP53", "CEBPA_bZIP", "NPM1", "FLT3_ITD", *_MYELODYSPLASIA_GENES),
)
"""Our names for the lesions that decide the class."""
HINTS = (*_STAND_INS.values(), "CEBPA", "FLT3_TKD", "TP53maxvaf", "complex_eln")
"""Our names for the columns that qualify those lesions, or stand in for them."""


def eln_2022(
    table: io.Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Class AML patients by ELN 2022 (Döhner et al., Blood 2022;140:1345, Table 6).

    The published table leaves some overlaps open, and there is no official calculator. Here the
    first rule that applies decides:

    1. t(15;17): no class, since the table does not cover promyelocytic leukaemia.
    2. t(8;21) or inv(16): favourable, whatever else is found.
    3. t(9;11): intermediate.
    4. An adverse karyotype, then TP53: adverse, even with NPM1 or CEBPA.
    5. An in-frame CEBPA bZIP mutation: favourable.
    6. NPM1: favourable without FLT3-ITD, and intermediate with it.
    7. A myelodysplasia-related gene: adverse.
    8. Anything else, FLT3-ITD included: intermediate.

    Parameters
    ----------
    table
        One row for each patient, with a ``karyotype`` as reported, or 0 or 1 for the lesions in
        `INPUTS`, or both. Headers such as ``t(8;21)``, ``-7``, ``FLT3-ITD``, ``TP53 status`` and
        ``BCR::ABL1`` are recognised. TP53 does not count if ``TP53maxvaf`` is below 0.1. With no
        VAF it counts, but ``best`` allows for a smaller clone. Failing ``minus7`` and
        ``CEBPA_bZIP``, ``del7_7q`` and ``CEBPA_bi`` stand in for them, which only approximates the
        class. So does ``FLT3`` for ``FLT3_ITD``, unless it is a TKD.
    columns, units, sheet
        As for `hemaclone.io.read_table`.

    Returns
    -------
    DataFrame
        ``category, rule, best, worst, not_assessed``, in row order. ``category`` takes what was
        not assessed to be absent, and is missing if nothing was assessed. ``best`` and ``worst``
        are the classes that assessing it could give.

    Examples
    --------
    >>> patients = pd.DataFrame({"NPM1": [1, 1, 0], "FLT3-ITD": [0, 1, 0], "RUNX1": [1, 0, 1]})
    >>> eln_2022(patients)[["category", "rule", "worst"]]
           category                   rule    worst
    0    Favourable  NPM1 without FLT3-ITD  Adverse
    1  Intermediate     NPM1 with FLT3-ITD  Adverse
    2       Adverse                  RUNX1  Adverse
    """
    patients = read(table, [*INPUTS, *HINTS], columns, units, sheet)
    patients["FLT3"] = patients["FLT3"].mask(patients["FLT3_TKD"] == 1)  # no sign of an ITD
    lesions = patients[list(INPUTS)].copy()
    lesions["complex"] = patients["complex_eln"].fillna(lesions["complex"])
    for lesion, wider in {"minus7": "del7_7q", "FLT3_ITD": "FLT3", "CEBPA_bZIP": "CEBPA"}.items():
        lesions[lesion] = lesions[lesion].fillna(patients[wider].where(patients[wider] == 0))
    lesions["TP53"] = lesions["TP53"].mask(patients["TP53maxvaf"].between(0, 0.1, "neither"), 0)
    is_unsized = lesions["TP53"].eq(1) & ~patients["TP53maxvaf"].gt(0)
    gaps = lesions.isna().assign(TP53maxvaf=is_unsized)
    approximate = lesions.fillna({name: patients[other] for name, other in _STAND_INS.items()})

    rules = _rules(approximate.fillna(0))
    rules.insert(0, ("nothing assessed", _UNCLASSIFIED, approximate.isna().all(axis=1).to_numpy()))
    rules.insert(1, ("t(15;17), outside ELN 2022", _UNCLASSIFIED, truth(lesions["t_15_17"]) == 1))
    texts, classes, applies = map(np.array, zip(*rules, strict=True))
    deciding = applies.argmax(axis=0)
    category = classes[deciding]
    texts = texts.astype(object)[deciding]
    for text, (gap, assuming) in _ASSUMING.items():
        texts[gaps[gap].to_numpy() & (texts == text)] = assuming
    best, worst = _range(lesions.assign(TP53=lesions["TP53"].mask(is_unsized)))

    def classed(codes: np.ndarray) -> pd.Categorical:
        codes = np.where(category == _UNCLASSIFIED, _UNCLASSIFIED, codes)
        return pd.Categorical.from_codes(codes, pd.Index(CATEGORIES), ordered=True)

    return pd.DataFrame(
        {
            "category": classed(category),
            "rule": texts,
            "best": classed(best),
            "worst": classed(worst),
            "not_assessed": name_gaps(gaps),
        },
        index=patients.index,
    )


def _rules(lesions: pd.DataFrame) -> list[tuple[str, int, np.ndarray]]:
    """Each rule in order of precedence: its text, its class, and the `truth` that it applies."""
    has = dict(zip(lesions, truth(lesions).T, strict=True))
    npm1, itd = has["NPM1"], has["FLT3_ITD"]
    return [
        ("t(8;21)", _FAVOURABLE, has["t_8_21"]),
        ("inv(16) or t(16;16)", _FAVOURABLE, has["inv_16"]),
        ("t(9;11)", _INTERMEDIATE, has["t_9_11"]),
        *((text, _ADVERSE, has[name]) for name, text in _ADVERSE_KARYOTYPES.items()),
        ("TP53", _ADVERSE, has["TP53"]),
        ("CEBPA bZIP", _FAVOURABLE, has["CEBPA_bZIP"]),
        ("NPM1 without FLT3-ITD", _FAVOURABLE, np.minimum(npm1, 1 - itd)),
        ("NPM1 with FLT3-ITD", _INTERMEDIATE, np.minimum(npm1, itd)),
        *((gene, _ADVERSE, np.minimum(has[gene], 1 - npm1)) for gene in _MYELODYSPLASIA_GENES),
        ("FLT3-ITD without NPM1", _INTERMEDIATE, np.minimum(itd, 1 - npm1)),
        ("no listed lesion", _INTERMEDIATE, 1 - npm1),
    ]


def _range(lesions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The best and worst class among the rules that may apply before one surely does."""
    best, worst = np.full(len(lesions), _ADVERSE), np.full(len(lesions), _FAVOURABLE)
    is_open = np.ones(len(lesions), bool)
    for _, category, applies in _rules(lesions):
        may_decide = is_open & (applies > 0)
        best[may_decide & (best > category)] = category
        worst[may_decide & (worst < category)] = category
        is_open &= applies < 1
    return best, worst
