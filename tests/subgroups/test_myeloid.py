"""The shipped myeloid model: classifying, describing, saving and simulating."""

import json

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

from hemaclone import io, saved, subgroups, survival
from hemaclone.models.refit import fit_subgroups
from hemaclone.subgroups.myeloid.cohort import BLOOD, COLUMNS, VARIABLES
from hemaclone.subgroups.myeloid.fitting import describe
from hemaclone.uncertainty import DoubtfulResultWarning


@pytest.fixture(scope="module")
def model():
    return subgroups.pretrained()


@pytest.fixture(scope="module")
def simulated(model):
    return model.simulate(20_000, rng=1)


@pytest.fixture(scope="module")
def cohort(data_dir):
    return subgroups.myeloid_cohort()


def test_the_shipped_model_matches_a_refit(model, cohort, tmp_path):
    fit_subgroups().save(tmp_path / "refit.json")
    refit = subgroups.MyeloidModel.load(tmp_path / "refit.json")
    assert refit.mixture.log_likelihood == pytest.approx(model.mixture.log_likelihood, abs=1e-3)
    for name in ("summary", "composition", "curves"):
        pd.testing.assert_frame_equal(getattr(refit, name), getattr(model, name))
    pd.testing.assert_frame_equal(refit.classify(cohort), model.classify(cohort), atol=1e-4)
    assert (refit.cohort, refit.stand_in) == (model.cohort, model.stand_in)


def test_it_has_the_papers_settings_and_saw_only_training_patients(model, cohort):
    mixture, training = model.mixture, cohort.query("split == 'training'")
    assert (mixture.n_clusters, mixture.covariates) == (9, ("age", "sex"))
    assert (mixture.settings["chi"], mixture.settings["edge_penalty"]) == (0.5, 4)
    assert mixture.n_patients == len(training.dropna(subset=list(VARIABLES)))
    assert model.summary["patients"].sum() == len(training)
    edges = mixture.edges
    assert set(edges.loc[edges["parent"].isin(BLOOD), "child"]) <= set(BLOOD)


def test_the_curves_are_those_of_lifelines(model, cohort):
    patients = cohort.query("split == 'training'").dropna(subset="years")
    for cluster, rows in patients.groupby(model.classify(patients)["cluster"]):
        peer = KaplanMeierFitter().fit(rows["years"], rows["died"])
        curve = model.curves.query(f"cluster == {cluster} and time > 0")
        assert curve["survival"].tolist() == pytest.approx(peer.predict(curve["time"]), abs=1e-4)
        assert curve["at_risk"].tolist() == [rows["years"].ge(t).sum() for t in curve["time"]]
        median = model.summary["median_survival"].fillna(np.inf)[cluster]
        assert median == pytest.approx(peer.median_survival_time_, abs=0.006)


def test_descriptions_name_what_is_enriched():
    rows = [[1, 1, 0, 0, 1]] * 30 + [[0, 0, 1, 1, 1]] * 20
    table = pd.DataFrame(rows, columns=["NPM1", "FLT3", "TP53", "del5q", "TET2"])
    assert describe(subgroups.fit(table, 2, edge_penalty=np.inf, restarts=1)).tolist() == [
        "NPM1 (100%), FLT3 (100%)",
        "TP53 (100%), −5/del(5q) (100%)",
    ]


def test_users_headers_and_units_give_the_same_subgroups(model, simulated):
    clean = simulated.head(200)
    typed = clean.assign(
        haemoglobin=(clean["haemoglobin"] * 10).round(1),
        platelets=(clean["platelets"] * 1000).round().astype(int),
        sex=clean["sex"].str[0].str.upper(),
        NPM1=clean["NPM1"].map({0: "WT", 1: "Mutated"}),
    )
    names = {"haemoglobin": "Hb (g/L)", "platelets": "PLT", "blasts": "BM blasts (%)"}
    names |= {"sex": "Gender", "del5q": "del(5q)", "KMT2A_PTD": "MLL-PTD", "TP53": "tp53"}
    text = typed.rename(columns=names).iloc[:, ::-1].to_csv(sep=";", decimal=",", index=False)
    found = model.classify(io.Upload("ours.csv", text.encode()))
    pd.testing.assert_frame_equal(found, model.classify(clean))
    assert found["not_assessed"].eq("").all()


def test_unknown_is_not_unmutated(model):
    patients = pd.DataFrame({"age": 70, "TP53": [0, None, None], "complex": [1, 1, None]}, [*"abc"])
    result = model.classify(patients)
    probabilities = result[list(model.mixture.clusters)]
    assert (probabilities.loc["a"] - probabilities.loc["b"]).abs().max() > 0.01
    assert result["not_assessed"].str.contains("TP53").tolist() == [False, True, True]
    assert result["cluster"].isna().tolist() == [False, False, True]


def test_an_empty_row_of_a_dataframe_keeps_its_place(model):
    patients = pd.DataFrame({"NPM1": [1, None, 0], "TP53": [0, None, 1]}, [5, 6, 7])
    for result in (model.classify(patients), subgroups.eln_2022(patients)):
        assert result.index.tolist() == [5, 6, 7]


def test_a_young_child_is_outside_the_model(model):
    with pytest.warns(DoubtfulResultWarning, match="no one younger than 12"):
        model.classify(pd.DataFrame({"age": [3], "NRAS": [1]}))


def test_saving_changes_nothing_and_keeps_no_patient(model, tmp_path):
    model.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert json.loads(text) == json.loads((saved.SHIPPED / "subgroups.json").read_text())
    assert "PD1" not in text
    assert "-H-1" not in text


def test_the_stand_in_is_labelled_seeded_and_whole_at_any_size(model):
    for size in (1, 50):
        patients = model.simulate(size, rng=3)
        assert (patients.shape, tuple(patients)) == ((size, len(COLUMNS)), COLUMNS)
        assert patients["cohort"].eq("simulated").all()
        assert patients[list(VARIABLES)].notna().all(axis=None)
    pd.testing.assert_frame_equal(patients, model.simulate(50, rng=3))


def test_the_stand_in_follows_the_model(model, simulated):
    # Averaged over the model's own patients, the memberships are the clusters' shares.
    shares = model.classify(simulated)[list(model.mixture.clusters)].mean()
    assert shares.tolist() == pytest.approx(model.mixture.weights.tolist(), abs=0.015)
    expected = model.curves.query("time == 2").set_index("cluster")["survival"]
    curve = survival.kaplan_meier(simulated, time="years", event="died")
    found = curve.loc[curve["time"] <= 2, "survival"].iloc[-1]
    assert found == pytest.approx(model.mixture.weights @ expected, abs=0.012)


def test_the_stand_in_resembles_the_real_cohort(cohort, simulated):
    real = cohort.query("split == 'training'").dropna(subset=list(VARIABLES))
    assert simulated.dtypes.equals(real.dtypes)
    lesions = list(VARIABLES[6:])
    assert simulated[lesions].mean().tolist() == pytest.approx(real[lesions].mean(), abs=0.015)
    for pair in (["TP53", "complex"], ["NPM1", "FLT3"], ["ASXL1", "SRSF2"]):
        found, expected = (table[pair].corr().iloc[0, 1] for table in (simulated, real))
        assert found == pytest.approx(expected, abs=0.05)
    assert simulated.query("blasts > 20")["diagnosis"].eq("AML").all()
