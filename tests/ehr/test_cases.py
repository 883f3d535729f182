from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hemaclone import ehr, io
from hemaclone.ehr.cases import Spans, index_days
from hemaclone.ehr.extract import TABLES

MYELOID, MARROW = "prior myeloid malignancy", "marrow or spleen procedure"
OTHER, NO_STAY = "another leukaemia", "no admission"
MP = "mercaptopurine"

# Each person has an AML code on 2010-06-15 and a stay that day, unless they say otherwise.
PEOPLE = {
    "plain": ("case", {}),
    "ICD-10": ("case", {"aml": ("ICD10", "C9200")}),
    "SNOMED": ("case", {"aml": ("SNOMED", "91861009")}),
    "healthy": ("control", {"aml": ("ICD9", "4019")}),
    **{
        code: ("case", {"aml": tuple(code.split(":"))})
        for code in (
            *("ICD10:C9300", "ICD10:C940", "ICD10:C9421", "ICD10:C9442", "SNOMED:413442004"),
            *("ICD9:20600", "ICD9:20701", "ICD9:20722", "SNOMED:91860005"),
        )
    },
    **{
        f"after {code}": (verdict, {"diagnoses": [("2008-01-01", *code.split(":"))]})
        for verdict, codes in {
            MYELOID: ("ICD10:D471", "ICD10:C946", "ICD10:C9210", "ICD9:23876", "ICD9:2387"),
            "case": ("ICD9:23877", "ICD10:D472"),
        }.items()
        for code in codes
    },
    "CML only": ("nobody", {"aml": ("ICD9", "20510")}),
    "CLL only": ("nobody", {"aml": ("ICD10", "C9110")}),
    "MDS only": ("nobody", {"aml": ("ICD10", "D469")}),
    "acute leukaemia only": ("nobody", {"aml": ("SNOMED", "91855006")}),
    "history of leukaemia": ("nobody", {"aml": ("ICD10", "Z856")}),
    "APL": (OTHER, {"aml": ("ICD10", "C9240")}),
    "just 18": ("case", {"birth": "1992-06-15"}),
    "nearly 18": ("age", {"birth": "1992-06-16"}),
    "nearly 100": ("case", {"birth": "1910-06-16"}),
    "just 100": ("age", {"birth": "1910-06-15"}),
    "MDS too early": ("case", {"diagnoses": [("2005-06-14", "ICD9", "23875")]}),
    "MDS five years before": (MYELOID, {"diagnoses": [("2005-06-15", "ICD9", "23875")]}),
    "MDS the day before": (MYELOID, {"diagnoses": [("2010-06-14", "ICD10", "D469")]}),
    "MDS that day": ("case", {"diagnoses": [("2010-06-15", "ICD9", "23875")]}),
    "biopsy too early": ("case", {"procedures": [("2005-06-14", "ICD9", "4131")]}),
    "biopsy five years before": (MARROW, {"procedures": [("2005-06-15", "ICD9", "4131")]}),
    "biopsy the day before": (MARROW, {"procedures": [("2010-06-14", "ICD10", "07DR3ZX")]}),
    "biopsy that day": ("case", {"procedures": [("2010-06-15", "ICD9", "4131")]}),
    "diagnosis 410": ("case", {"diagnoses": [("2009-01-01", "ICD9", "41001")]}),
    "hydroxyurea long before": (OTHER, {"drugs": [("2001-01-01", "hydroxyurea")]}),
    "hydroxyurea that day": ("case", {"drugs": [("2010-06-15", "hydroxyurea")]}),
    "methotrexate before": ("case", {"drugs": [("2010-06-14", "methotrexate")]}),
    "methotrexate that day": (OTHER, {"drugs": [("2010-06-15", "methotrexate")]}),
    "one dose written twice": ("case", {"drugs": [("2010-07-01", MP)] * 2}),
    "one dose afterwards": ("case", {"drugs": [("2010-06-01", MP), ("2010-07-01", MP)]}),
    "two doses": (OTHER, {"drugs": [("2010-07-01", MP), ("2010-07-02", MP)]}),
    "ALL alone": ("case", {"diagnoses": [("2011-01-01", "ICD9", "20400")]}),
    "ALL and a dose": (
        OTHER,
        {"diagnoses": [("2011-01-01", "ICD9", "20400")], "drugs": [("2010-07-01", MP)]},
    ),
    "never admitted": (NO_STAY, {"admissions": []}),
    "left too early": (NO_STAY, {"admissions": [("2010-01-01", "2010-03-14")]}),
    "left in time": ("case", {"admissions": [("2010-01-01", "2010-03-15")]}),
    "came in time": ("case", {"admissions": [("2010-09-15", "2010-09-20")]}),
    "came too late": (NO_STAY, {"admissions": [("2010-09-16", "2010-09-20")]}),
    "two rules": (MYELOID, {"diagnoses": [("2009-01-01", "ICD9", "2384")], "admissions": []}),
    "moved": (
        "case",
        {"diagnoses": [("2008-02-03", "ICD10", "E859"), ("2009-01-01", "ICD9", "20890")]},
    ),
    "child": ("nobody", {"aml": ("ICD9", "4019"), "birth": "2000-01-01"}),
}


@pytest.fixture(scope="module")
def extract():
    extract = ehr.Extract.empty("<clinic>")
    rows = {table: [] for table in TABLES if table != "labs"}
    for person, (_, given_) in PEOPLE.items():
        records = {"admissions": [("2010-06-15", "2010-06-20")], **given_}
        records["people"] = [
            (given_.get("birth", "1950-01-01"), "male", "2000-01-01", "2015-01-01")
        ]
        aml = ("2010-06-15", *given_.get("aml", ("ICD9", "20500")))
        records["diagnoses"] = [aml, *given_.get("diagnoses", [])]
        for table in rows:
            rows[table] += [(person, *row) for row in records.get(table, [])]
    for table in rows:
        extract.query(f"DROP VIEW {table}; CREATE TABLE {table} ({TABLES[table]})")
        extract.query(f"INSERT INTO {table} FROM given", given=pd.DataFrame(rows[table]))
    return extract


@pytest.fixture(scope="module")
def cohort(extract):
    return ehr.select_cohort(extract)


@pytest.fixture(scope="module")
def large():
    return ehr.select_cohort(ehr.simulate(10_000, visits_per_year=0.01))


@pytest.mark.parametrize("person", PEOPLE)
def test_each_rule_at_its_boundaries(cohort, person):
    kept = cohort.people.set_index("person")["case"].map({True: "case", False: "control"})
    verdicts = pd.concat([kept, cohort.excluded.set_index("person")["rule"]])
    assert verdicts.get(person, "nobody") == PEOPLE[person][0]


def test_the_onset_moves_to_the_earliest_related_diagnosis(cohort):
    cases = cohort.people.query("case").set_index("person")
    assert cases["index_date"].pop("moved") == pd.Timestamp("2008-02-03")
    assert (cases["index_date"].drop("moved", errors="ignore") == "2010-06-15").all()
    assert cases.loc["plain", "age"] == pytest.approx(60.45, abs=0.01)
    assert cases["age"].between(18, 100, inclusive="left").all()


def test_attrition_accounts_for_everyone(cohort):
    verdicts = pd.Series([verdict for verdict, _ in PEOPLE.values()]).value_counts()
    steps = cohort.attrition.set_index("step")
    assert steps["removed"][1:].to_dict() == verdicts.drop(["case", "control", "nobody"]).to_dict()
    assert steps["remaining"].iloc[[0, -1]].tolist() == [len(PEOPLE) - 7, verdicts["case"]]
    assert "never observed between 18 and 100: 1." in repr(cohort)
    assert "another leukaemia or myeloid disease: 5." in repr(cohort)
    assert (cohort.unchecked, list(steps)) == ({}, ["removed", "remaining"])
    assert "&#60;clinic&#62;" in cohort._repr_html_()


RECORDS = {
    "people": {"birth": "1950", "sex": "F"},
    "labs": {"date": "2014-01-01", "test": "RDW (%)", "value": 14},
    "diagnoses": {"date": "2015-01-01", "code": "C92.00"},
    "drugs": {"date": "2015-01-02", "drug": "5-fluorouracil"},
    "procedures": {"date": "2015-01-02", "code": "41.31"},
    "admissions": {"admitted": "2015-01-01"},
}


def one_patient(**changes):
    tables = {name: [row] for name, row in RECORDS.items()} | changes
    return ehr.read(
        {
            name: pd.DataFrame(rows, columns=list(rows[0] if rows else RECORDS[name])).assign(
                id="a"
            )
            for name, rows in tables.items()
            if rows is not None
        }
    )


@pytest.mark.parametrize("rows", [None, []], ids=["missing", "empty"])
@pytest.mark.parametrize(
    ("table", "step"), [("admissions", NO_STAY), ("procedures", MARROW), ("drugs", OTHER)]
)
def test_a_step_without_its_table_says_so(table, step, rows):
    cohort = ehr.select_cohort(one_patient(**{table: rows}))
    steps, why = cohort.attrition.set_index("step"), f"table of {table} is missing or empty"
    assert cohort.people["case"].tolist() == [True]
    assert list(cohort.unchecked) == steps.index[steps["removed"].isna()].tolist() == [step]
    for shown in (steps.loc[step, "note"], *cohort.cautions, repr(cohort), cohort._repr_html_()):
        assert why in shown


def test_records_that_no_list_can_match_are_not_a_clean_record():
    assert ehr.select_cohort(one_patient()).unchecked == {}
    read = {"date": "2015-01-01", "code": "B650.", "system": "Read"}
    cohort = ehr.select_cohort(
        one_patient(
            drugs=[{"date": "2014-01-01", "drug": drug} for drug in ("L01EA01", "NDC/0078-0401")],
            procedures=[{"date": "2014-01-01", "code": "W365", "system": "OPCS4"}],
            diagnoses=[read, RECORDS["diagnoses"]],
        )
    )
    assert "left out 1 of 2 diagnoses" in cohort.unchecked["AML code"]
    assert "did not run" in cohort.unchecked[MARROW]
    assert "only rows with a code but no name" in cohort.unchecked[OTHER]
    for diagnoses, why in [(None, "missing or empty"), ([], "missing or empty"), ([read], "READ")]:
        with pytest.raises(io.InputError, match=f"table of diagnoses .*{why}"):
            ehr.select_cohort(one_patient(diagnoses=diagnoses))
    own = ehr.select_cohort(
        one_patient(diagnoses=[read]), codes=replace(ehr.CODES, aml="READ:B650")
    )
    assert own.people["case"].tolist() == [True]


def test_codes_can_be_replaced(extract):
    cohort = ehr.select_cohort(extract, codes=replace(ehr.CODES, aml=["ICD9:205.1"], onset=[]))
    assert cohort.people.query("case")["person"].tolist() == ["CML only"]


def test_a_period_limits_cases_and_controls(extract, cohort):
    day = ehr.select_cohort(extract, period=("2010-06-15", pd.Timestamp("2010-06-15")))
    assert day.people["person"].equals(cohort.people["person"])
    later = ehr.select_cohort(extract, period=(2011, 2012))
    assert set(later.excluded["rule"]) == {"period"}
    assert later.people["index_date"].dt.year.isin([2011, 2012]).tolist() == [True]
    with pytest.raises(io.InputError, match="no AML cases"):
        later.matched()


@pytest.mark.parametrize("period", [2010, (2012, 2011), ("01/02/2010", 2012), (2010,)])
def test_a_bad_period_is_refused(extract, period):
    with pytest.raises(ValueError, match="period must be"):
        ehr.select_cohort(extract, period=period)


def test_an_empty_extract_is_refused():
    with pytest.raises(io.InputError, match="diagnoses is missing or empty"):
        ehr.select_cohort(ehr.Extract.empty("none"))


def test_a_seed_fixes_the_dates_which_lie_within_observation(large):
    pd.testing.assert_frame_equal(ehr.select_cohort(large.extract).people, large.people)
    assert not ehr.select_cohort(large.extract, rng=1).people.equals(large.people)
    people = large.people.merge(large.extract.query("FROM people").df())
    assert people["index_date"].between(people["first_seen"], people["last_seen"]).all()
    assert people["person"].is_monotonic_increasing


@pytest.mark.parametrize("per_case", [1, 10])
def test_matching_fills_each_cell_as_far_as_it_can(large, per_case):
    def cells(people):
        cell = [people["index_date"].dt.year, people["age"] // 5, people["sex"]]
        return pd.crosstab(cell, people["case"])

    matched = large.matched(per_case)
    before, after = cells(large.people), cells(matched.people)
    before = before[before[True] > 0]
    assert after[True].equals(before[True])
    assert after[False].equals(np.minimum(before[False], per_case * before[True]))
    short = per_case * after[True].sum() - after[False].sum()
    assert (f"but for {short} " in repr(matched)) == (short > 0)
    assert matched.people.equals(large.matched(per_case).people)
    assert not matched.people.equals(large.matched(per_case, rng=1).people)


def test_matching_evens_out_length_of_record_where_cases_have_longer_ones(large):
    people = large.people.merge(large.extract.query("SELECT person, first_seen FROM people").df())
    length = (people["index_date"] - people.pop("first_seen")).dt.days
    chosen = people.sample(300, weights=length, random_state=0).index
    people = people.assign(case=people.index.isin(chosen), age=60.0, sex="male")
    late = people[people["index_date"] >= "2012"]
    late = late.assign(case=late["case"] & (length[late.index] > 2000))

    def distance(people):
        days = length[large.people["person"].isin(people["person"])].to_numpy()
        return stats.ks_2samp(days[people["case"]], days[~people["case"]]).statistic

    assert distance(replace(large, people=late).matched(5).people) < 0.08 < 0.15 < distance(late)


def spans(size, rng):
    entry = rng.integers(12_000, 15_000, size)
    birth = entry - rng.integers(7_000, 25_000, size)
    return Spans(rng.random(size) < 0.5, birth, entry, entry, rng.integers(17_000, 18_000, size))


@pytest.mark.parametrize("late_for", ["everyone", "men"])
def test_controls_take_the_cases_calendar_and_length_of_record(late_for):
    rng = np.random.default_rng(0)
    controls, cases = spans(8000, rng), spans(4000, rng)
    late = cases.male | (late_for == "everyone")
    onset = cases.start + (rng.beta(np.where(late, 3, 1), 1.5) * (cases.end - cases.start)).astype(
        int
    )
    matched = index_days(controls, cases._replace(start=onset, end=onset), rng)
    uniform = index_days(controls, cases.take(slice(0)), rng)
    for male in (False, True):
        ours, theirs = controls.male == male, cases.male == male
        for origin in (0, 1):  # of the calendar, then of the record
            wanted = (onset - origin * cases.first_seen)[theirs]
            near, far = (
                stats.ks_2samp((day - origin * controls.first_seen)[ours], wanted).statistic
                for day in (matched, uniform)
            )
            assert near < 0.06 < 0.1 < far


def test_with_no_cases_dates_are_uniform():
    rng = np.random.default_rng(0)
    people = spans(5000, rng)
    day = index_days(people, people.take(slice(0)), rng)
    assert stats.kstest((day - people.start) / (people.end - people.start), "uniform").pvalue > 0.01


@given(st.lists(st.tuples(st.integers(-9000, 9000), st.integers(0, 9000)), min_size=2, max_size=6))
def test_dates_stay_inside_any_span(rows):
    start, length = np.array(rows).T
    people = Spans(start % 2 == 0, start - 7000, start, start, start + length)
    day = index_days(people, people._replace(end=start).take(slice(1)), np.random.default_rng(0))
    assert ((people.start <= day) & (day <= people.end)).all()
