import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from hemaclone import io, subgroups
from hemaclone.subgroups.engine import marginals
from hemaclone.uncertainty import DoubtfulResultWarning


@pytest.fixture(scope="module")
def table():
    table = subgroups.simulate(2, 6, 2, sizes=[300, 400], rng=0).table
    table = table.assign(grade=np.array(["low", "mid", "top"])[table["X1"] + table["X2"]])
    return table.set_axis([f"patient-{i}" for i in range(len(table))])


@pytest.fixture(scope="module")
def mixture(table):
    return subgroups.fit(table, 2, covariates=["C1", "C2"], restarts=2)


def test_classify_repeats_the_fit_whatever_the_columns_order_and_case(mixture, table):
    result = mixture.classify(table.iloc[:, ::-1].rename(columns=str.lower).assign(note="x"))
    np.testing.assert_allclose(result[[1, 2]], mixture.probabilities, atol=1e-7)
    pd.testing.assert_series_equal(result["cluster"], mixture.labels)
    total = logsumexp(mixture.log_probabilities(table), b=mixture.weights, axis=1).sum()
    assert total == pytest.approx(mixture.log_likelihood)


@given(row=st.integers(0, 699), hidden=st.sets(st.integers(0, 8), min_size=1, max_size=7))
def test_missing_cells_are_summed_over_exactly(mixture, table, row, hidden):
    variables = [mixture.coding[j] for j in sorted(hidden)]
    names = [variable.name for variable in variables]
    filled = pd.DataFrame(itertools.product(*(v.levels for v in variables)), columns=names)
    filled = filled.assign(**table.drop(columns=names).iloc[row])
    logs = mixture.log_probabilities(filled).to_numpy()
    for name in set(names) & set(mixture.covariates):
        shares = mixture.weights @ mixture.frequencies[name]
        logs = logs + np.log(filled[name].map(shares).to_numpy(float))[:, None]
    gappy = table.iloc[[row, 0, row]].astype(object)
    gappy.iloc[[0, 2], table.columns.get_indexer(names)] = None
    result = mixture.log_probabilities(gappy).to_numpy()
    np.testing.assert_allclose(result[[0, 2]], [logsumexp(logs, axis=0)] * 2, atol=1e-10)
    np.testing.assert_allclose(result[[1]], mixture.log_probabilities(table.head(1)))


def test_an_absent_column_is_unknown_and_not_zero(mixture, table):
    absent = mixture.classify(table.drop(columns="X3"))
    pd.testing.assert_frame_equal(absent, mixture.classify(table.assign(X3=np.nan)))
    assert not np.allclose(absent[1], mixture.classify(table.assign(X3=0))[1])
    assert mixture.encode(table.drop(columns="X3"))["X3"].isna().all()
    with pytest.warns(DoubtfulResultWarning, match="If 'X3 status' is the same thing"):
        mixture.classify(table.rename(columns={"X3": "X3 status"}))


def test_a_patient_with_nothing_known_gets_the_weights(mixture):
    result = mixture.classify(pd.DataFrame({"X1": [None]}))
    np.testing.assert_allclose(result[[1, 2]].iloc[0], mixture.weights)


def test_refusals(mixture, table, monkeypatch):
    with pytest.raises(io.InputError, match=r"patient-0, column 'grade': 'odd'.*low, mid or top"):
        mixture.classify(table.assign(grade="odd"))
    with pytest.raises(io.InputError, match="none of this model's variables"):
        mixture.classify(table[["C1"]])
    monkeypatch.setattr(marginals, "MAX_TERMS", 1)
    with pytest.raises(io.InputError, match="too closely linked"):
        mixture.classify(table.drop(columns=["C1", "C2"]))


def test_a_saved_model_classifies_alike_and_holds_no_patient(mixture, table, tmp_path):
    mixture.save(path := tmp_path / "model.json")
    loaded = subgroups.Mixture.load(path)
    gappy = table.drop(columns=["C1", "X2"])
    pd.testing.assert_frame_equal(loaded.classify(gappy), mixture.classify(gappy))
    for name in ("edges", "frequencies", "restarts"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(mixture, name))
    assert "patient-" not in path.read_text()
    assert loaded.labels.empty
    path.write_text(path.read_text().replace('"members": [', '"members": [0, ', 1))
    with pytest.raises(io.InputError, match="not a whole saved model"):
        subgroups.Mixture.load(path)


def test_a_file_gives_what_its_table_does(mixture, table):
    text = "Our cohort\n\n" + table.rename_axis("Patient ID").to_csv(sep=";")
    result = mixture.classify(io.Upload("cohort.csv", text.encode()))
    pd.testing.assert_frame_equal(result, mixture.classify(table).rename_axis("person"))
