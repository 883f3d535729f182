"""The published AML and MDS tables, and the cohort that joins them."""

import pandas as pd
import pytest

from hemaclone import datasets, subgroups
from hemaclone.subgroups.myeloid.cohort import CYTOGENETICS, GENES

pytestmark = [pytest.mark.usefixtures("data_dir"), pytest.mark.filterwarnings("error")]


def test_haemoglobin_has_one_unit(data_dir):
    ncri = datasets.tazi2022().query("cohort == 'NCRI'")
    stated = pd.read_csv(data_dir / "tazi2022" / "tazi_aml_prognosis_updated.tsv", sep="\t")["hb"]
    ratio = (stated.to_numpy() / ncri["haemoglobin"]).round()
    assert (ratio.eq(10).sum(), ratio.isna().sum(), ratio.eq(1).sum()) == (151, 9, 1953)
    assert ncri["haemoglobin"].max() < 18


def test_split_columns_are_merged_and_absent_genes_are_missing(data_dir):
    patients = datasets.tazi2022().set_index("person")
    raw = pd.read_csv(data_dir / "tazi2022" / "tazi_aml_prognosis_updated.tsv", sep="\t")
    for gene, kinds in {"FLT3": "^ITD|^FLT3", "IDH2": "^IDH2", "NRAS": "^NRAS"}.items():
        assert patients.loc[raw.index, gene].eq(raw.filter(regex=kinds).any(axis=1)).all()
    assert patients.groupby("cohort")["SETBP1"].count().to_dict() == {"AMLSG": 0, "NCRI": 2113}


def test_no_karyotype_is_not_a_normal_karyotype():
    patients = datasets.bernard2022()
    unassessed = patients.loc[patients["cyto_ipssr"].isna(), list(CYTOGENETICS)]
    assert not unassessed.eq(0).any(axis=None)
    assert unassessed["del5q"].sum() > 0
    assert patients[list(CYTOGENETICS)].isna().any(axis=1).sum() == 144


def test_the_scores_are_the_published_ones_but_for_four_patients():
    published = datasets.bernard2022()["published_ipss_m"]
    ours = subgroups.myeloid_cohort().query("cohort == 'IWG'")["ipss_m"].to_numpy()
    assert (published.eq(ours).sum(), published.count()) == (2697, 2701)


def test_the_split_is_fixed():
    cohort = subgroups.myeloid_cohort()
    assert cohort["person"].is_unique
    assert cohort.groupby(["split", "cohort"]).size().to_dict() == {
        ("training", "IWG"): 2095,
        ("training", "NCRI"): 2113,
        ("validation", "AMLSG"): 1540,
        ("validation", "IWG"): 862,
    }
    assert cohort.loc[cohort["diagnosis"] != "AML", "eln"].isna().all()


def test_the_genes_are_those_shared_by_one_percent_of_the_training_patients():
    both = pd.concat([datasets.tazi2022(), datasets.bernard2022()], ignore_index=True)
    shared = both.filter(regex="^[A-Z]").dropna(axis=1).drop(columns="FLT3_ITD")
    share = shared[subgroups.myeloid_cohort()["split"] == "training"].mean()
    assert set(share.index[share >= 0.01]) == set(GENES)
