import json
import runpy
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from hemaclone import ehr, io
from hemaclone.ehr.extract import TABLES
from hemaclone.ehr.features import learning as module
from hemaclone.ehr.features.learning import Features, learn_features, learn_matrix
from hemaclone.ehr.features.windows import BLACKOUT_DAYS

twin = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("pandas_twin.py"))))
DAY = pd.Timestamp("2015-01-01")
TESTS = ["RDW (%)", "RDW (fL)", "it's; --", "Weight (kg)", "BMI (kg/m²)"]
EDGES = [184, 185, 365, 366, 730, 731, 1096, 1097, 1826, 1827]
BASE = ehr.Extract.empty("test")


def extract_of(**tables):
    for name, table in tables.items():
        BASE.query(f"CREATE OR REPLACE TABLE stored_{name} ({TABLES[name]})")
        BASE.query(f"INSERT INTO stored_{name} BY NAME FROM given", given=table)
        BASE.query(f"CREATE OR REPLACE VIEW {name} AS FROM stored_{name}")
    return BASE


def draw_people(rng, size=60):
    return pd.DataFrame(
        {
            "person": rng.permutation(size).astype(str),
            "index_date": DAY + pd.to_timedelta(rng.integers(0, 900, size), "D"),
            "age": rng.uniform(1, 108, size),
            "sex": rng.choice(["male", "female"], size),
            "case": np.arange(size) < 20,
        }
    )


def draw_records(rng, people, days):
    who = people.iloc[rng.integers(len(people), size=len(days))].reset_index(drop=True)
    common = who[["person"]].assign(date=who["index_date"] - pd.to_timedelta(days, "D"))
    labs = common.assign(
        test=rng.choice(TESTS, len(days)), value=rng.normal(13, 2, len(days)).round(1)
    )
    codes = np.where(who["case"], rng.choice(["2859", "2851", "4019"], len(days)), "4011")
    return labs, common.assign(system=rng.choice(["ICD9", "SNOMED"], len(days)), code=codes)


def draw(seed):
    rng = np.random.default_rng(seed)
    people = draw_people(rng)
    days = np.r_[rng.integers(-100, 2000, 3000), rng.choice(EDGES, 600)]
    return people, *draw_records(rng, people, days)


def check_against_twin(extract, people, labs, diagnoses, most=50):
    features = learn_features(extract, people, labs=most)
    learned = twin.learn(labs, diagnoses, people, most)
    assert list(features.labs) == learned["labs"]
    assert list(features.diagnoses) == learned["diagnoses"]
    np.testing.assert_allclose(features.medians, learned["medians"], rtol=1e-12)
    matrix = features.matrix(extract, people)
    assert_frame_equal(matrix, twin.matrix(learned, labs, diagnoses, people), rtol=1e-6, atol=1e-8)
    return matrix


def views(extract):
    return [extract.query(f"FROM {name}").df() for name in ("labs", "diagnoses")]


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.integers(0, 4))
def test_equals_the_twin(seed, most):
    people, labs, diagnoses = draw(seed)
    training = people.iloc[np.r_[:50, 3]]  # one person twice, and ten held out
    extract = extract_of(labs=labs, diagnoses=diagnoses)
    matrix = check_against_twin(extract, training, labs, diagnoses, most)
    assert matrix["ICD9 285, 3-5 years"].nunique() == 2


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 5000))
def test_the_last_six_months_and_the_future_change_nothing(seed, added):
    people, *records = draw(seed)
    rng, index = np.random.default_rng(seed + 1), people.set_index("person")["index_date"]
    late = draw_records(rng, people, BLACKOUT_DAYS - rng.choice([0, 1, 100, 184, 900], added))
    early = [r[(r["person"].map(index) - r["date"]).dt.days > BLACKOUT_DAYS] for r in records]
    changed = [pd.concat(p).sample(frac=1, random_state=0) for p in zip(early, late, strict=True)]
    outcomes = []
    for labs, diagnoses in records, changed:
        extract = extract_of(labs=labs, diagnoses=diagnoses)
        features = learn_features(extract, people, labs=2)
        outcomes.append((features, features.matrix(extract, people)))
    assert outcomes[0][0] == outcomes[1][0]
    assert_frame_equal(outcomes[0][1], outcomes[1][1], check_exact=True)


def test_the_blackout_covers_any_six_calendar_months():
    days = pd.date_range("2011-01-01", "2013-01-01")
    assert (days - (days - pd.DateOffset(months=6))).days.max() == BLACKOUT_DAYS


def test_a_line_gives_its_slope_and_midpoint():
    people = draw_people(np.random.default_rng(0), 1).assign(index_date=DAY)
    days = np.arange(185, 366)
    dates = DAY - pd.to_timedelta(days, "D")
    labs = pd.DataFrame({"person": "0", "date": dates, "test": "x", "value": 20 - days / 100})
    features = Features(("x",), ((13.0,) * 42,), ())
    row = features.matrix(extract_of(labs=labs), people).iloc[0]
    assert row["x, slope"] == pytest.approx(3.6525)
    assert row["x, 6-12 months"] == pytest.approx(20 - 2.75 - 13)
    assert np.isnan(row["x, 1-2 years"])


def test_diagnoses_need_ten_cases_and_more_than_twice_the_risk():
    people = draw_people(np.random.default_rng(0)).assign(index_date=DAY)  # 20 cases, 40 controls
    counts = {"A001": (10, 9), "B001": (10, 10), "C001": (9, 0)}
    rows = [
        (person, DAY - pd.Timedelta(400, "D"), "ICD10", code)
        for code, (cases, controls) in counts.items()
        for person in people["person"].iloc[20 - cases : 20 + controls].repeat(2)
    ]
    extract = extract_of(diagnoses=pd.DataFrame(rows, columns=["person", "date", "system", "code"]))
    assert learn_features(extract, people).diagnoses == ("ICD10 A00",)
    assert learn_features(extract, people.assign(case=False)).diagnoses == ()


@pytest.mark.parametrize("size", [1, 7, 16, 45, 100])
def test_batches_and_json_give_the_same_matrix(size, monkeypatch):
    people, labs, diagnoses = draw(0)
    extract = extract_of(labs=labs, diagnoses=diagnoses)
    features = learn_features(extract, people)
    whole = features.matrix(extract, people)
    loaded = Features.from_dict(json.loads(json.dumps(features.to_dict(), allow_nan=False)))
    monkeypatch.setattr(module, "PIECE", 16)
    monkeypatch.setattr("hemaclone.ehr.features.windows.PIECE", 16)
    batches = list(loaded.batches(extract, people.drop(columns="case"), size=size))
    assert len(batches[0]) == min(size, 60)
    assert_frame_equal(pd.concat(batches), whole, check_exact=True)
    at_once = learn_matrix(extract, people)
    assert at_once[0] == features and at_once[1].equals(whole)
    assert list(features.sources.index) == list(whole)
    assert features.sources["RDW (%), slope"] == "RDW (%)"
    assert features.matrix(extract, people[:0]).shape == (0, whole.shape[1])
    assert not any(Path(extract.scratch.name).iterdir())


@pytest.mark.parametrize(
    ("column", "value"), [("sex", "M"), ("age", np.nan), ("index_date", pd.NaT), ("case", "no")]
)
def test_bad_people_are_refused(column, value):
    people = draw_people(np.random.default_rng(0))
    with pytest.raises(io.InputError, match=f"Row 1 .* as its {column}"):
        learn_features(BASE, people.assign(**{column: value}))
    with pytest.raises(io.InputError, match=f"no '{column}' column"):
        learn_features(BASE, people.drop(columns=column))


def test_a_simulated_cohort_equals_the_twin():
    extract = ehr.simulate(2000, cases=0.1, rng=0)
    check_against_twin(extract, ehr.select_cohort(extract).people, *views(extract))


def omop_rdw(data_dir):
    path = data_dir / "omop" / "Synthea27Nj_5.4.zip"
    with zipfile.ZipFile(path) as archive:
        raw = pd.read_csv(archive.open("MEASUREMENT.csv")).rename(columns=str.lower)
    return ehr.read_omop(path), {
        "person": raw["person_id"].astype(str),
        "date": pd.to_datetime(raw["measurement_date"]),
        "test": raw["measurement_concept_id"].map({3019897: "RDW (%)", 3015182: "RDW (fL)"}),
        "value": raw["value_as_number"],
    }


def meds_rdw(data_dir):
    columns = ["subject_id", "time", "code", "numeric_value"]
    raw = pd.read_parquet(data_dir / "meds" / "data", columns=columns)
    return ehr.read_meds(data_dir / "meds"), {
        "person": raw["subject_id"].astype(str),
        "date": raw["time"].dt.normalize(),
        "test": raw["code"].map({"LAB//51277//%": "RDW (%)", "LAB//52172//fL": "RDW (fL)"}),
        "value": raw["numeric_value"].astype(str).astype(float),  # as written, in single precision
    }


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
@pytest.mark.parametrize("sample", [omop_rdw, meds_rdw])
def test_real_samples_equal_the_twin(sample, data_dir):
    extract, raw = sample(data_dir)
    raw = pd.DataFrame(raw).dropna()
    people = extract.query("FROM people ORDER BY person").df().assign(case=False)
    last = people["person"].map(raw.groupby("person")["date"].max()).fillna(people["last_seen"])
    people["index_date"] = last + pd.Timedelta(days=200)
    people["age"] = (people["index_date"] - people["birth"]).dt.days / 365.25
    labs, diagnoses = views(extract)
    check_against_twin(extract, people, labs, diagnoses)

    # RDW again, in both its units, with a twin that starts from the raw files.
    matrix = learn_features(extract, people, labs=2000).matrix(extract, people)
    expected = twin.matrix(twin.learn(raw, diagnoses, people), raw, diagnoses, people)
    expected = expected.filter(like="RDW")
    assert expected[["RDW (%), 6-12 months", "RDW (fL), 6-12 months"]].notna().any().all()
    assert_frame_equal(matrix[expected.columns], expected, rtol=1e-4, atol=1e-3)
