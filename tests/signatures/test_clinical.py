"""Clinical tables, as studies and portals lay them out."""

import pandas as pd
import pytest

from hemaclone import io
from hemaclone.signatures.read.clinical import read_clinical


def read(text, **options):
    return read_clinical(io.Upload("clinical.csv", text.encode()), **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ID,OS_MONTHS,OS_STATUS\n007,24,1:DECEASED\n008,48,0:LIVING", {}),
        ("Sample;Survival (days);Vital status\n007;730,5;Dead\n008;1461;alive", {}),
        ("sample,OS,OS.time\n007,1,730.5\n008,0,1461", {"units": {"time": "days"}}),
        ("id,years,status\n007,2,2\n008,4,1", {"units": {"event": "1=alive, 2=dead"}}),
        ("who,years,gone\n007,2,yes\n008,4,no", {"columns": {"sample": "who", "event": "gone"}}),
        (
            "submitter_id,vital_status,days_to_death,days_to_last_follow_up\n"
            "007,Dead,730.5,100\n008,Alive,[Not Available],1461",
            {},
        ),
        (
            "#Patient Identifier\tOverall Survival (Months)\tOverall Survival Status\n"
            "#Identifier\tMonths since diagnosis\tStatus\n#STRING\tNUMBER\tSTRING\n#1\t1\t1\n"
            "PATIENT_ID\tOS_MONTHS\tOS_STATUS\n007\t24\t1:DECEASED\n008\t48\t0:LIVING",
            {},
        ),
    ],
)
def test_spellings_of_survival(text, options):
    clinical = read(text, **options)
    assert clinical.to_dict("list") == {"sample": ["007", "008"], "time": [2, 4], "event": [1, 0]}
    pd.testing.assert_frame_equal(read_clinical(clinical), clinical)


def test_mutations_alone_are_kept_as_numbers_or_text():
    clinical = read("sample,age,NPM1,FLT3,status\na,61,+,TRUE,new\nb,NA,-,FALSE,Unknown")
    assert clinical.fillna("?").to_numpy().tolist() == [
        ["a", 61, "+", "True", "new"],
        ["b", "?", "-", "False", "?"],
    ]


def test_a_covariate_with_an_error_cell_is_numbers_and_with_a_word_is_text():
    with pytest.warns(UserWarning, match="'wbc' is mostly numbers.*'>100'"):
        clinical = read("sample,age,wbc,code\na,61,5,01\nb,#DIV/0!,>100,02\nc,70,9,03")
    assert clinical["age"].fillna(0).tolist() == [61, 0, 70]
    assert clinical.loc[0, ["wbc", "code"]].tolist() == ["5", "01"]


def test_unknown_survival_stays_missing():
    clinical = read("sample,years,event\na,1,\nb,,1\nc,0,0")
    assert clinical[["time", "event"]].isna().to_numpy().tolist() == [[0, 1], [1, 0], [0, 0]]
    assert "missing for 2 of 3" in str(io.reading(clinical))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("sample,time,event\na,3,1", {}, "has no unit"),
        ("sample,years,event\na,3,1\na,4,0", {}, "row 3.*earlier row"),
        ("sample,years,event\na,3,1\n,4,0", {}, "row 3.*names no sample"),
        ("sample,years,event\na,-3,1", {}, "out of range"),
        ("sample,years,status\na,3,1\nb,4,2", {}, "'2' is not alive or dead"),
        ("sample,years,censored\na,3,1", {}, "no column for event"),
        ("sample,years,censored\na,3,1", {"columns": {"event": "censored"}}, "alive or dead"),
        ("sample,vital status\na,dead", {}, "no column for the time"),
        ("years,event\n3,1", {}, "no column for sample"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(io.InputError, match=message):
        read(text, **options)


def test_a_frame_in_months_is_not_taken_for_years():
    with pytest.raises(io.InputError, match="has no unit"):
        read_clinical(pd.DataFrame({"sample": [*"abc"], "time": [6, 18, 40], "event": 1}))


def test_target(reference_dir):
    path = reference_dir / "signatures" / "inputs" / "target_clinical.tsv"
    clinical = read_clinical(path, units={"time": "days"})
    assert (len(clinical), clinical["event"].sum()) == (137, 62)
    assert clinical.loc[0, ["time", "wbc", "npm1"]].tolist() == [536 / 365.25, 29.3, "No"]


def asked(text, **options):
    with pytest.raises(io.InputError) as caught:
        read(text, **options)
    assert caught.value.source == "clinical.csv"
    return caught.value.question


@pytest.mark.parametrize(
    "header", ["alive", "Still living?", "survived", "survivor", "censored", "os_cens", "CNSR"]
)
@pytest.mark.parametrize(("dead", "alive"), [("0", "1"), ("No", "Yes"), ("FALSE", "TRUE")])
def test_a_column_that_may_mark_the_living_is_asked_about(header, dead, alive):
    text, columns = f"sample,years,{header}\na,1,{dead}\nb,2,{alive}\nc,3,", {"event": header}
    assert header in asked(text).choices
    question = asked(text, columns=columns)
    assert (question.codes, question.choices) == ((dead, alive), ("alive", "dead"))
    clinical = read(text, columns=columns, units={"event": question.example})
    assert clinical["event"].fillna(-1).tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("header", "dead", "alive", "units"),
    [
        ("alive", "Dead", "Alive", {}),
        ("status (1=alive; 0=dead)", 0, 1, {}),
        ("status", 2, 1, {"event": "1=0, 2=1"}),
        ("alive", 0, 1, {"event": "0=1, 1=0"}),
    ],
)
def test_codes_give_the_deaths(header, dead, alive, units):
    text = f"sample,years,{header}\na,1,{dead}\nb,2,{alive}"
    assert read(text, columns={"event": header}, units=units)["event"].tolist() == [1, 0]


def test_the_advice_on_other_codes_gives_the_deaths():
    text = "sample,years,status\na,1,2\nb,2,1"
    assert read(text, units={"event": asked(text).example})["event"].tolist() == [1, 0]


def test_a_unit_that_contradicts_the_header_is_refused():
    with pytest.raises(io.InputError, match="OS_MONTHS"):
        read("sample,OS_MONTHS,OS_STATUS\na,24,1", units={"time": "years"})


def test_unusual_headers_are_settled_by_questions():
    text, options = "tube,ttd,fate\na,24,1\nb,12,0", {"columns": {}, "units": {}}
    for answer in ["tube", "ttd", "fate", "months"]:
        question = asked(text, require_survival=True, **options)
        assert answer in question.choices
        options[question.option][question.field] = answer
    assert read(text, **options).to_numpy().tolist() == [["a", 2, 1], ["b", 1, 0]]


def test_two_times_can_be_named():
    columns = {"time_of_death": "died (years)", "time_of_last_visit": "seen (years)"}
    text = "sample,died (years),seen (years),dead\na,2,1,1\nb,,3,0"
    assert read(text, columns=columns)["time"].tolist() == [2, 3]


def tabs(*lines):
    return "\n".join(lines).replace(",", "\t")


GDC_HEADER = (
    "cases.case_id,cases.submitter_id,demographic.days_to_death,demographic.vital_status,"
    "diagnoses.days_to_last_follow_up,diagnoses.diagnosis_is_primary_disease,"
    "diagnoses.submitter_id,treatments.treatment_type"
)
GDC_ROWS = [
    "u1,P1,730.5,Dead,'--,true,P1_d,Chemotherapy",
    "u1,P1,730.5,Dead,'--,true,P1_d,Radiation",
    "u2,P2,'--,Alive,9,false,P2_e,Surgery",
    "u2,P2,'--,Alive,365.25,true,P2_d,Chemotherapy",
    "u3,P3,'--,Not Reported,'--,'--,'--,'--",
]


def test_the_gdcs_rows_for_each_treatment_become_one_for_each_case():
    clinical = read(tabs(GDC_HEADER, *GDC_ROWS))
    assert clinical.iloc[:, [0, 1, 2, -1]].fillna("?").to_numpy().tolist() == [
        ["P1", 2, 1, "Chemotherapy; Radiation"],
        ["P2", 1, 0, "Chemotherapy"],
        ["P3", "?", "?", "?"],
    ]
    assert "Merged 5 rows" in str(io.reading(clinical))


def test_the_gdcs_earlier_headers_and_rows_that_disagree():
    header = (
        "case_id,case_submitter_id,days_to_death,vital_status,days_to_last_follow_up,treatment_type"
    )
    rows = ["u1,P1,730.5,Dead,'--,Drug", "u1,P1,730.5,Dead,'--,Radiation"]
    assert read(tabs(header, *rows)).iloc[:, :3].to_numpy().tolist() == [["P1", 2, 1]]
    with pytest.raises(io.InputError, match=r"row 2.*'Dead; Alive'"):
        read(tabs(header, rows[0], rows[1].replace("Dead", "Alive")))


def test_survival_is_not_that_of_the_dead_alone():
    rows = [row.replace("365.25", "'--") for row in GDC_ROWS]
    with pytest.raises(io.InputError, match="none of the living has a time"):
        read(tabs(GDC_HEADER, *rows, "u4,P4,'--,Alive,'--,true,P4_d,Surgery"))


def test_cbioportals_patients_join_its_samples():
    patients = tabs(
        "#Patient Identifier,Overall Survival (Months),Overall Survival Status,Sex",
        "#Patient,Overall Survival (Months),Overall Survival Status,Sex",
        "#STRING,NUMBER,STRING,STRING\n#1,1,1,1\nPATIENT_ID,OS_MONTHS,OS_STATUS,SEX",
        "7,24,1:DECEASED,Male\n8,[Not Available],0:LIVING,Female",
    )
    samples = tabs(
        "#Patient Identifier,Sample Identifier,Sample type\n#Patient,Sample,Type",
        "#STRING,STRING,STRING\n#1,1,1\nPATIENT_ID,SAMPLE_ID,SAMPLE_TYPE",
        "8,s1,Primary\n7,s2,Primary",
    )
    joined = read(samples).merge(read(patients).rename(columns={"sample": "PATIENT_ID"}))
    assert joined[["sample", "time", "event", "SEX"]].fillna("?").to_numpy().tolist() == [
        ["s1", "?", 0, "Female"],
        ["s2", 2, 1, "Male"],
    ]


def test_a_series_matrix_gives_its_samples_characteristics():
    clinical = read(
        tabs(
            '!Series_title,"A study"\n!Sample_geo_accession,"GSM1","GSM2"',
            '!Sample_characteristics_ch1,"AML; age =62; OS = 24 months","OS: 12 months"',
            '!Sample_characteristics_ch1,"status (0=dead/1=alive): 0","status (0=dead/1=alive): 1"',
            '!Sample_characteristics_ch1,"karyotype: t(8;21); +8",""',
            '!series_matrix_table_begin\n"ID_REF","GSM1","GSM2"\n!series_matrix_table_end',
        )
    )
    assert clinical.fillna("?").to_dict("list") == {
        "sample": ["GSM1", "GSM2"],
        "time": [2, 1],
        "event": [1, 0],
        "characteristics": ["AML", "?"],
        "age": [62, "?"],
        "karyotype": ["t(8;21); +8", "?"],
    }


def test_a_published_series_matrix(data_dir):
    clinical = read_clinical(data_dir / "expression" / "GSE99709_series_matrix.txt.gz")
    assert (len(clinical), clinical.loc[3, "treated with"]) == (12, "100ng/ul CNTF")


def test_a_frame_of_ours_is_in_years_despite_a_long_survivor():
    frame = pd.DataFrame({"sample": [*"abc"], "time": [0.5, 3, 17], "event": 1})
    assert read_clinical(frame)["time"].tolist() == [0.5, 3, 17]
    with pytest.raises(io.InputError, match="has no unit"):
        read_clinical(frame.assign(time=[2, 9, 96]))
