import gc
import tempfile

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy import stats

from hemaclone import ehr, io, parallel
from hemaclone.ehr.extract import BLOOD_COUNTS, TABLES
from hemaclone.ehr.simulated import health_system as simulation
from hemaclone.ehr.simulated import stories
from hemaclone.ehr.simulated.health_system import truth
from hemaclone.ehr.simulated.population import PRODROME, WITHIN_PERSON


@pytest.fixture(scope="module")
def extract():
    return ehr.simulate()


def everything(extract):
    return {table: extract.query(f"FROM {table} ORDER BY ALL").df() for table in TABLES}


def history(prodrome):
    """What is known of matched people before the last six months."""
    extract = ehr.simulate(20_000, cases=0.05, prodrome=prodrome, visits_per_year=0.6)
    people = ehr.select_cohort(extract).matched(3).people
    medians = ", ".join(
        f"median(value) FILTER (test = '{label}' AND index_date::DATE - date < 730) AS {name}"
        for name, label in BLOOD_COUNTS.items()
    )
    counts = ", ".join(
        f"(SELECT count(*) FROM {table} t WHERE t.person = c.person "
        f"AND {TABLES[table].split()[2]} < index_date::DATE - 182 AND {only}) AS {name}"
        for name, table, only in [
            *[(table, table, "true") for table in list(TABLES)[1:]],
            ("enriched", "diagnoses", "code IN ('2859', 'D649', '2875', 'D696')"),
        ]
    )
    sql = f"""
        SELECT c."case", c.age, index_date::DATE - first_seen AS length, epoch(index_date) AS time,
            m.* EXCLUDE (person), {counts}
        FROM cohort c JOIN people USING (person) LEFT JOIN (
            SELECT person, {medians} FROM labs JOIN cohort USING (person)
            WHERE date < index_date::DATE - 182 GROUP BY person) m USING (person)"""
    table = extract.query(sql, cohort=people).df().astype(float)
    case = table.pop("case") == 1
    return table.apply(lambda x: stats.ranksums(x[case].dropna(), x[~case].dropna()).statistic)


def test_without_a_prodrome_nothing_earlier_tells_cases_from_controls():
    scores = history(0)
    assert len(scores) == 18
    assert (scores.abs() < 3.3).all(), scores  # 0.1% each


def test_the_prodrome_moves_what_was_planted_and_not_the_visits():
    scores = history(1)
    assert all(scores[test] * np.sign(shift) > 6 for test, shift in PRODROME.items())
    assert scores["enriched"] > 6
    assert (scores[["labs", "length", "drugs", "admissions"]].abs() < 3.3).all()


def test_every_decoy_is_excluded_by_its_own_rule_and_every_onset_is_found(extract):
    planted, cohort = truth(extract), ehr.select_cohort(extract)
    assert set(planted["story"]) == set(stories.STORIES)
    decoys, cases = (planted[(planted["role"] == "case") == is_case] for is_case in (False, True))
    assert cohort.excluded.to_numpy().tolist() == decoys[["person", "role"]].to_numpy().tolist()
    found = cohort.people.query("case")[["person", "index_date"]]
    assert found.to_numpy().tolist() == cases[["person", "onset"]].to_numpy().tolist()
    assert len(cases) == 200
    assert len(cohort.people) == 20_000 - len(decoys)
    assert found.merge(cohort.people)["age"].mean() > cohort.people["age"].mean() + 8


def test_the_defaults_give_fifty_labs_each_and_more_than_fifty_tests(extract):
    assert extract.simulated
    assert extract.counts["labs"] / 20_000 == pytest.approx(50, rel=0.04)
    assert extract.query("SELECT count(DISTINCT test) FROM labs").fetchone() == (60,)
    systems = extract.query("SELECT DISTINCT system FROM diagnoses ORDER BY 1").fetchall()
    assert systems == [("ICD10",), ("ICD9",)]


@pytest.mark.parametrize("table", list(TABLES)[1:])
def test_records_lie_within_observation(extract, table):
    date = TABLES[table].split()[2]
    sql = f"SELECT bool_and({date} BETWEEN first_seen AND last_seen) FROM {table} JOIN people"
    assert extract.query(f"{sql} USING (person)").fetchone() == (True,)


def test_visits_vary_between_people_and_rise_with_age(extract):
    people = extract.query("""
        SELECT count(DISTINCT date) AS visits, 2010 - year(any_value(birth)) AS age
        FROM people LEFT JOIN labs USING (person)
        WHERE last_seen - first_seen > 5100 GROUP BY person""").df()
    young, old = (people.query(f"{age - 3} <= age <= {age + 3}")["visits"] for age in (35, 65))
    assert old.mean() / young.mean() == pytest.approx(2, rel=0.12)
    assert old.var() > 3 * old.mean()


def test_a_person_varies_by_the_stated_share(extract):
    pairs = extract.query("""
        SELECT ln(arg_min(value, date)), ln(arg_max(value, date)) FROM labs
        WHERE test = 'Glucose (mg/dL)' GROUP BY person HAVING min(date) < max(date)""").df()
    assert pairs.corr().iloc[0, 1] == pytest.approx(1 - WITHIN_PERSON, abs=0.025)


def test_a_seed_gives_the_same_files_on_any_number_of_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(simulation, "_VISITS_IN_A_CHUNK", 700)
    first = ehr.simulate(400, folder=tmp_path, cases=0.05)
    monkeypatch.setattr(parallel, "available_threads", lambda: 1)
    again = everything(ehr.simulate(400, cases=0.05))
    for table, rows in everything(first).items():
        pd.testing.assert_frame_equal(rows, again[table])
        parts = list((tmp_path / table).iterdir())
        assert len(parts) == 3
        assert pq.read_schema(parts[0]).names == TABLES[table].split()[::2]
    assert again["people"]["person"].nunique() == 400
    assert not everything(ehr.simulate(400, rng=1))["people"].equals(again["people"])
    pd.testing.assert_frame_equal(truth(tmp_path), truth(first))
    assert (truth(first)["role"] == "case").sum() == 20
    assert ehr.read_tables(tmp_path).simulated
    with pytest.raises(ValueError, match="Pass the simulated folder"):
        truth(ehr.read_tables(tmp_path))


def test_the_default_folder_lasts_as_long_as_the_extract(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    extract = ehr.simulate(30)
    gc.collect()
    assert extract.counts["people"] == 30
    assert list(tmp_path.glob("*/SIMULATED.txt"))
    del extract
    gc.collect()
    assert not list(tmp_path.glob("*/SIMULATED.txt"))


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "labs.csv").write_text("mine")
    for folder in (tmp_path, tmp_path / "labs.csv"):
        with pytest.raises(io.InputError, match="new or empty folder"):
            ehr.simulate(10, folder=folder)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "option",
    [{"people": 0}, {"people": 2.5}, {"cases": 20}, {"prodrome": -1}, {"visits_per_year": np.nan}],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        ehr.simulate(**option)


@pytest.mark.parametrize(("people", "cases"), [(1, 0), (2, 0.5), (12, 0.5)])
def test_tiny_populations_work(people, cases):
    cohort = ehr.select_cohort(ehr.simulate(people, cases=cases))
    assert cohort.people["case"].sum() == people * cases
