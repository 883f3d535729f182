"""One pan-myeloid cohort, from the published AML and MDS tables."""

import zlib
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import chain

import numpy as np
import pandas as pd

from hemaclone import datasets, io, vocabulary
from hemaclone.subgroups import eln, ipss
from hemaclone.text import listed, quoted

COVARIATES = ("age", "sex")
BLOOD = ("haemoglobin", "platelets", "wbc", "blasts")
# Those that all three tables have, in at least 1% of the training patients.
GENES = (
    *("ASXL1", "BCOR", "CBL", "CEBPA", "CUX1", "DNMT3A", "ETV6", "EZH2", "FLT3", "GATA2"),
    *("IDH1", "IDH2", "JAK2", "KIT", "KMT2A_PTD", "KMT2C", "KRAS", "MPL", "MYC", "NF1", "NPM1"),
    *("NRAS", "PHF6", "PTPN11", "RAD21", "RUNX1", "SF3B1", "SRSF2", "STAG2", "TET2", "TP53"),
    *("U2AF1", "WT1", "ZRSR2"),
)
CYTOGENETICS = (
    *("del5q", "del7_7q", "del17_17p", "del20q", "plus8", "delY", "complex"),
    *("t_8_21", "inv_16", "t_v_11"),
)
VARIABLES = (*COVARIATES, *BLOOD, *GENES, *CYTOGENETICS)
COLUMNS = (
    *("person", "cohort", "diagnosis", "split", *VARIABLES),
    *("years", "died", "eln", "ipss_m", "ipss_m_category"),
)
LABELS = {
    "haemoglobin": "haemoglobin {} g/dL",
    "platelets": "platelets {} × 10⁹/L",
    "wbc": "white cells {} × 10⁹/L",
    "blasts": "blasts {}%",
    **vocabulary.LESIONS,
}
"""How variables are written for a reader. A blood value's level goes in the braces."""
UNSEEN_PERCENT = 30
"""The share of the MDS cohort that is kept for validation."""

_KINDS = {
    gene: [name for name in vocabulary.LESIONS if name.startswith(gene)]
    for gene in ("FLT3", "CEBPA", "TP53")
}
_SYMBOLS = [name for name in (*GENES, *ipss.INPUTS, *eln.INPUTS) if name.isupper()]
_TYPED = {vocabulary.name_key(name): name for name in chain(_SYMBOLS, *_KINDS.values())}


def myeloid_cohort() -> pd.DataFrame:
    """Join the AML patients of Tazi et al. with the MDS patients of Bernard et al. (real data).

    Each study enrolled one disease, so cohort and diagnosis are confounded. It needs both cohorts
    in the cache. Without them, ``pretrained().simulate()`` gives a table of the same shape.

    Returns
    -------
    DataFrame
        6,610 rows. A missing value was not assessed.

        - ``person``, ``cohort`` (NCRI, AMLSG or IWG) and ``diagnosis`` (AML, MDS, CMML, MDS/MPN).
        - ``split``: "validation" for all of AMLSG and 30% of IWG, chosen by a checksum of the
          identifier, and "training" for the rest.
        - ``age``, ``sex``, ``haemoglobin`` (g/dL), ``platelets`` and ``wbc`` (10^9/L), ``blasts``
          (% of marrow), and 0 or 1 for `GENES` and `CYTOGENETICS`.
        - ``years`` to death or censoring, and ``died``.
        - ``eln``, for AML other than t(15;17). It only approximates ELN 2022: del(7q) counts as
          -7, biallelic CEBPA as bZIP, and a monosomal karyotype is not recorded.
        - ``ipss_m`` and ``ipss_m_category``, for IWG, where the missing inputs allow them.
    """
    aml, mds = datasets.tazi2022(), datasets.bernard2022()
    aml = aml.assign(diagnosis="AML", eln=eln.eln_2022(aml)["category"])
    mds = mds.assign(cohort="IWG").join(score_mds(mds))
    patients = pd.concat([aml, mds], ignore_index=True)
    lot = np.array([zlib.crc32(person.encode()) % 100 for person in patients["person"]])
    is_held_back = patients["cohort"].eq("IWG") & (lot < UNSEEN_PERCENT)
    return finish(patients, patients["cohort"].eq("AMLSG") | is_held_back)


def read_genes(text: str, *, others_normal: bool) -> dict[str, int | None]:
    """Turn genes typed as for `hemaclone.io.read_findings` into a patient's 1, 0 or None.

    Those left out are 0 if `others_normal`, and are otherwise left unknown.

    Examples
    --------
    >>> read_genes("MLL3, no FLT3-ITD, NRAS?", others_normal=False)
    {'KMT2C': 1, 'FLT3_ITD': 0, 'NRAS': None}
    """
    found: dict[str, int | None] = {}
    for each in io.read_findings(text):
        name = _TYPED.get(spelt := vocabulary.name_key(f"{each.gene} {each.change or ''}"))
        if name is None or each.vaf is not None:
            alike = [_TYPED[k] for k in get_close_matches(spelt, _TYPED, n=1, cutoff=0.75)]
            hint = "".join(f"Did you mean {LABELS.get(other, other)}? " for other in alike)
            raise io.InputError(
                f"{quoted(each.entry)} is not a gene that the subgroups or the scores use. {hint}"
                "Give bare names, as 'NPM1, FLT3-ITD', and leave out any other gene."
            )
        state = {"present": 1, "absent": 0}.get(each.state)
        if found.setdefault(name, state) != state:
            raise io.InputError(f"{LABELS.get(name, name)} is listed in two ways. Keep one.")
        if name == "TP53" and state:
            found["TP53mut"] = 2 if "TP53mut" in found else 1
    if not others_normal:
        return found
    # Naming a gene leaves its kinds open, and naming a kind leaves the gene to follow from them.
    still_open = {
        name
        for gene, kinds in _KINDS.items()
        if found.keys() & {gene, *kinds} and found.get(gene) != 0
        for name in ((gene,) if gene == "FLT3" and gene not in found else (gene, *kinds))
    }
    return {name: 0 for name in _TYPED.values() if name not in still_open} | found


def require(cohort: pd.DataFrame, names: Sequence[str]) -> None:
    """Refuse a cohort that lacks these columns, its outcomes, or any training patient."""
    if absent := [n for n in ("diagnosis", "split", "years", "died", *names) if n not in cohort]:
        raise io.InputError(
            f"The cohort has no column {listed([*map(quoted, absent)], word='or')}. "
            "Give it those of subgroups.myeloid_cohort()."
        )
    if "training" not in (parts := set(cohort["split"])) or parts - {"training", "validation"}:
        raise io.InputError(
            "Column 'split' must be 'training' for some patients, and 'validation' for any others."
        )


def score_mds(patients: pd.DataFrame) -> pd.DataFrame:
    """The cohort's two IPSS-M columns."""
    scores = ipss.ipss_m(patients, units={"haemoglobin": "g/dL"})
    return scores[["score", "category"]].set_axis(["ipss_m", "ipss_m_category"], axis=1)


def finish(patients: pd.DataFrame, is_unseen: pd.Series | np.ndarray) -> pd.DataFrame:
    """Give a real or simulated cohort its split, and its columns their order and types."""
    patients = patients.assign(split=np.where(is_unseen, "validation", "training"))
    numbers = dict.fromkeys(["age", *BLOOD, *GENES, *CYTOGENETICS, "years", "died"], float)
    return patients[list(COLUMNS)].astype(numbers).copy()
