"""Adults with acute myeloid leukaemia in the UK NCRI and German-Austrian AMLSG trials."""

from functools import partial

import pandas as pd

from hemaclone.datasets.cache import Cohort, Source
from hemaclone.vocabulary import normalise_gene

_published = partial(
    Source,
    repo="papaemmelab/Tazi_NatureC_AML",
    commit="9a07b592c52db651b8e8ea90bc392b781fc88ec3",
    licence="none stated",
)
_NCRI, _AMLSG = "tazi_aml_prognosis_updated.tsv", "tazi_full_data_validation.tsv"

COHORT = Cohort(
    name="tazi2022",
    citation="Tazi et al. 2022, Nature Communications 13:4622",
    files={
        _NCRI: _published(
            path="data/aml_prognosis_updated.tsv",
            sha256="606078f1ae0a1fa2af709660b203bf93a9efaabaf7c87396682d9170ff6cd8ba",
        ),
        _AMLSG: _published(
            path="data/full_data_validation.tsv",
            sha256="cea74a3e4b03f1e6ec9eaa63af8357105fd285dff11182a0e26b7f583acb1281",
        ),
    },
)

_CLINICAL = {
    "age": "age",
    "gender": "sex",
    "hb": "haemoglobin",
    "plt": "platelets",
    "wbc": "wbc",
    "bm_blasts": "blasts",
    "os": "years",
    "os_status": "died",
    "eln_2017": "eln_2017",
}
_KARYOTYPE = {
    "del_5": "del5q",
    "del_7": "del7_7q",
    "del_17": "del17_17p",
    "del_20": "del20q",
    "add_8": "plus8",
    "minusy": "delY",
    **{name: name for name in ("complex", "inv_3", "inv_16", "t_6_9", "t_8_16", "t_8_21")},
    **{name: name for name in ("t_9_11", "t_9_22", "t_15_17", "t_v_11")},
}
# Nearly all of the column MLL is partial tandem duplications.
_GENES = {"ITD": "FLT3_ITD", "MLL": "KMT2A_PTD"}
_ELN_2017 = {1: "Adverse", 2: "Intermediate", 3: "Favourable"}
_ELN_2017_WORDS = {"adverse": 1, "intermediate": 2, "favorable": 3}


def tazi2022() -> pd.DataFrame:
    """Load the 2,113 NCRI and 1,540 AMLSG patients of Tazi et al. (real data, no licence stated).

    Returns
    -------
    DataFrame
        ``person``, ``cohort`` ("NCRI" or "AMLSG"), ``age``, ``sex``, ``haemoglobin`` (g/dL),
        ``platelets`` and ``wbc`` (10^9/L), ``blasts`` (% of marrow), ``years`` (to death or
        censoring), ``died`` and the authors' ``eln_2017``. Then 0 or 1 for each change of
        karyotype and each gene, missing where that cohort's table lacks it.
    """
    ncri = pd.read_csv(COHORT.path(_NCRI), sep="\t")
    amlsg = pd.read_csv(COHORT.path(_AMLSG), sep=" ")
    amlsg["eln_2017"] = amlsg["eln_2017"].map(_ELN_2017_WORDS)
    cohorts = {"NCRI": _tidy(ncri), "AMLSG": _tidy(amlsg)}
    patients = pd.concat(cohorts, names=["cohort", "person"]).swaplevel()
    return patients.copy().reset_index()


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    clinical = table.rename(columns=str.lower)[list(_CLINICAL)].rename(columns=_CLINICAL)
    # The files write 9.4 as 9.399994, which would fall on the other side of a cut at 9.4.
    clinical = clinical.round(dict.fromkeys(["haemoglobin", "platelets", "wbc"], 3))
    # NCRI's column mixes g/dL with g/L. Below 2 it is neither, and the true value is unknown.
    stated = clinical["haemoglobin"]
    clinical = clinical.assign(
        sex=clinical["sex"].map({0: "female", 1: "male"}),
        haemoglobin=stated.mask(stated > 25, stated / 10).mask(stated < 2),
        eln_2017=clinical["eln_2017"].map(_ELN_2017),
    )
    karyotype = table.reindex(columns=list(_KARYOTYPE)).rename(columns=_KARYOTYPE)
    karyotype["t_v_11"] |= karyotype["t_9_11"]
    columns = table.loc[:, "ASXL1":"add_8"].filter(regex="^[A-Z]").rename(columns=_GENES)
    genes = (
        columns.T.groupby(lambda name: normalise_gene(name.partition("_")[0]))
        .max()
        .T.drop(columns="KMT2A")
    )
    kinds = columns[["KMT2A_PTD", "FLT3_ITD", "CEBPA_bi"]]
    return pd.concat([clinical, karyotype, kinds, genes], axis=1)
