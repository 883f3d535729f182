"""Validation on unseen patients, the ablations, and a third disease."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from hemaclone import datasets, io, subgroups
from hemaclone.subgroups.myeloid.cohort import VARIABLES


@pytest.fixture(scope="module")
def simulated():
    return subgroups.pretrained().simulate(5000, rng=2)


def test_validation_finds_what_drives_simulated_survival(simulated):
    mds = simulated.query("diagnosis != 'AML'").dropna(subset="ipss_m")
    result = subgroups.validate(mds).loc["MDS"]
    assert result.loc[("subgroups", "IPSS-M"), "p"] < 0.05

    mds = mds.assign(male=mds["sex"] == "male")[["split", "years", "died", "age", "male", "ipss_m"]]
    training, unseen = (rows.drop(columns="split") for _, rows in mds.groupby("split"))
    full, base, trained = (
        CoxPHFitter().fit(rows, "years", "died")
        for rows in (unseen, unseen.drop(columns="ipss_m"), training)
    )
    row = result.loc[("IPSS-M", "age and sex")]
    assert row["statistic"] == pytest.approx(2 * (full.log_likelihood_ - base.log_likelihood_))
    assert row["concordance"] == pytest.approx(trained.score(unseen, "concordance_index"))
    assert (row["patients"], row["deaths"], row["df"]) == (len(unseen), unseen["died"].sum(), 1)


def test_a_score_that_drives_survival_beats_the_subgroups(simulated):
    aml = simulated.query("diagnosis == 'AML'")
    hazard = 3.0 ** aml["eln"].cat.codes
    aml = aml.assign(years=np.random.default_rng(0).exponential(1 / hazard), died=1)
    result = subgroups.validate(aml).loc["AML"]
    assert result.loc[("ELN 2022", "subgroups"), "lower"] > 0
    assert result.loc[("subgroups", "ELN 2022"), "p"] > 0.01


def test_each_ablation_leaves_out_its_ingredient_and_every_unseen_patient(simulated, monkeypatch):
    calls = []

    def spy(table, n_clusters, **options):
        calls.append((table, options))
        return subgroups.fit(table, n_clusters, **options)

    monkeypatch.setattr("hemaclone.subgroups.myeloid.fitting.fit", spy)
    cohort, pairs = simulated.head(400), [("TP53", "NPM1")]
    result = subgroups.ablations(cohort, favoured_edges=pairs, n_clusters=2, restarts=1)
    tables, options = zip(*calls, strict=True)
    assert [table.shape[1] for table in tables] == [50, 50, 44, 50, 50, 50]
    assert [len(each["covariates"]) for each in options] == [2, 0, 0, 2, 2, 2]
    assert [len(each["favoured_edges"]) for each in options] == [1, 1, 1, 0, 1, 1]
    assert all(cohort.loc[table.index, "split"].eq("training").all() for table in tables)
    assert cohort.loc[tables[4].index, "diagnosis"].eq("AML").all()
    assert len(tables[4]) + len(tables[5]) == len(tables[0])
    assert len(result) == 10
    assert result.xs("full model", level="variant")["ari"].tolist() == [1, 1]


def test_a_cohort_without_its_columns_or_its_split_is_refused(simulated):
    with pytest.raises(io.InputError, match="no column 'years'"):
        subgroups.validate(simulated.drop(columns="years"))
    with pytest.raises(io.InputError, match="'split' must be 'training'"):
        subgroups.fit_myeloid(simulated.assign(split="test"))
    with pytest.raises(io.InputError, match="need both 'training' and 'validation'"):
        subgroups.validate(simulated.assign(split="training"))


def with_mpn(reference_dir):
    """Training patients and Grinfeld's MPN patients, on the columns that all have."""
    table = pd.read_csv(reference_dir / "subgroups" / "mpn_grinfeld_MPNinput.csv")
    names = {"MLL3": "KMT2C", "C5": "del5q", "C7": "del7_7q", "C8": "plus8", "C20": "del20q"}
    mpn = table.rename(columns=names | {"C17": "del17_17p"}).assign(
        JAK2=table["JAK2"] | table["JAK2e12"],
        age=table["Age"] * 10,
        sex=table["Sex"].map({1: "female", 2: "male"}),
        haemoglobin=table["Hb"] * 10,
        wbc=table["WCC"] * 100,
        platelets=table["Pl"] * 1000,
        diagnosis="MPN",
    )
    shared = ["diagnosis", *(name for name in VARIABLES if name in mpn)]
    others = subgroups.myeloid_cohort().query("split == 'training'")
    return pd.concat([others[shared], mpn[shared]], ignore_index=True).dropna()


@pytest.mark.usefixtures("data_dir")
def test_most_mpn_patients_fall_in_clusters_where_they_are_the_majority(reference_dir):
    patients = with_mpn(reference_dir)
    is_mpn = patients.pop("diagnosis") == "MPN"
    mixture = subgroups.fit(
        patients,
        9,
        covariates=["age", "sex"],
        edge_penalty=4,
        favoured_edges=datasets.string_pairs("myeloid"),
    )
    # Whether they share one pure cluster, as in the paper, varies with the optimum found.
    assert is_mpn.mean() < 1 / 3
    in_mpn_cluster = is_mpn.groupby(mixture.labels).transform("mean") > 0.5
    assert in_mpn_cluster[is_mpn].mean() > 0.5
