import gzip
import zipfile
from datetime import date
from io import BytesIO, StringIO

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import ehr, io
from hemaclone.ehr.codes import name_codes
from hemaclone.ehr.extract import BLOOD_COUNTS, BODY
from hemaclone.ehr.readers import stored
from hemaclone.ehr.readers.lab_names import LabNames

PEOPLE = "Patient ID,DOB,Gender\n007,1950-03-04,F\n008,1961-12-25,m\n"
HEADER = "patient_id,date,test,value,unit\n"
LABS = (
    HEADER
    + "007,2020-01-31,Hb,128.5,g/L\n007,2021-02-03,HGB,13.5,g/dl\n008,2019-05-06,RDW,14.25,%\n"
)
EXPECTED = [
    ("007", date(2020, 1, 31), "Haemoglobin (g/dL)", 12.85),
    ("007", date(2021, 2, 3), "Haemoglobin (g/dL)", 13.5),
    ("008", date(2019, 5, 6), "RDW (%)", 14.25),
]


def rows(extract, table):
    return extract.query(f"FROM {table} ORDER BY ALL").fetchall()


def write(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, text in ({"people": PEOPLE, "labs": LABS} | tables).items():
        (folder / f"{name}.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def frame(text):
    return pd.read_csv(StringIO(text), dtype={"Patient ID": str, "patient_id": str})


def upload(members):
    with zipfile.ZipFile(content := BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return io.Upload("records.zip", content.getvalue())


@pytest.mark.parametrize(
    "labs",
    [
        LABS,
        gzip.compress(LABS.encode()),
        LABS.encode("utf-16"),
        "\ufeffOur results\n\n"
        + LABS.replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n"),
        LABS.replace("2020-01-31", "31/01/2020 09:30").replace("2021-02-03", "3.2.2021"),
    ],
    ids=["clean", "gzip", "utf-16", "european", "dates"],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, labs):
    extract = ehr.read(write(tmp_path, labs=labs))
    assert rows(extract, "labs") == EXPECTED
    assert rows(extract, "people")[0] == (
        *("007", date(1950, 3, 4), "female", date(2020, 1, 31), date(2021, 2, 3)),
    )


def test_parquet_parts_at_an_awkward_path(tmp_path):
    folder = write(tmp_path / "it's [a] *")
    (folder / "labs.csv").unlink()
    (folder / "labs").mkdir()
    (folder / "SIMULATED.txt").write_text("Simulated.")
    frame(LABS)[:1].to_parquet(folder / "labs/0.parquet")
    frame(LABS)[1:].to_parquet(folder / "labs/1.parquet")
    extract = ehr.read_tables(folder)
    assert extract.simulated
    assert rows(extract, "labs") == EXPECTED
    by_glob = {"people": frame(PEOPLE), "labs": tmp_path / "*/labs/*.parquet"}
    assert rows(ehr.read(by_glob), "labs") == EXPECTED


def test_blocks_keep_every_row_and_its_number(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "BLOCK_BYTES", 200)
    labs = "Title\n\n" + HEADER + "".join(f"00{7 + i % 2},2020-01-31,X,{i},%\n" for i in range(40))
    assert sorted(row[3] for row in rows(ehr.read(write(tmp_path, labs=labs)), "labs")) == [
        *range(40)
    ]
    with pytest.raises(io.InputError, match=r"labs.csv, row 44, column 'date': '2020-02-30'"):
        ehr.read(write(tmp_path, labs=labs + "007,2020-02-30,X,1,%\n"))


def test_what_is_left_out_is_counted(tmp_path):
    people = PEOPLE + "009,1970,U\n010,,F\n"
    labs = LABS + "007,2020-03-01,CRP,clotted,mg/L\n999,2020-03-01,Hb,12,g/dL\n007,,Hb,12,g/dL\n"
    with pytest.warns(io.SetAsideWarning):
        extract = ehr.read(write(tmp_path, people=people, labs=labs))
    assert rows(extract, "labs") == EXPECTED
    for why in ("of unknown sex", "with no date of birth", "of people who", "whose result"):
        assert f"1 row {why}" in " ".join(extract.notes)
    assert "'clotted'" in extract.notes[-1]


def test_a_result_below_the_limit_is_not_an_untested_one(tmp_path):
    results = ["CRP,7.5", "CRP,<5", "CRP,>= 200", "CRP,ND", "CRP,not done", "CRP,", "HIV,neg"]
    labs = LABS + "".join(f"008,2020-03-01,{result},mg/L\n" for result in results)
    labs += "008,2020-03-01,Hb,ND,g/L\n008,2020-03-01,Platelets,<5000,/uL\n"
    with pytest.warns(io.SetAsideWarning, match="2 rows below a limit .* 2 rows with no result"):
        extract = ehr.read(write(tmp_path, labs=labs))
    assert [row[2:] for row in rows(extract, "labs")[3:]] == [
        *(("CRP (mg/L)", value) for value in (0, 5, 7.5, 200)),
        ("Platelets (10⁹/L)", 5),
    ]
    assert "in 3 rows such as '<5', the limit is the value" in repr(extract)


@pytest.mark.parametrize(
    ("tables", "field", "answer"),
    [
        ({"labs": LABS.replace("value", "RES")}, "labs.value", "RES"),
        ({"people": PEOPLE.replace("Patient ID", "NHS")}, "people.person", "NHS"),
        (
            {"labs": LABS.replace("patient_id", "id,NHS").replace("\n0", "\nx,0")},
            "labs.person",
            "NHS",
        ),
        ({"labs": LABS.replace("date", "date,On").replace(",20", ",,20")}, "labs.date", "On"),
        (
            {"labs": LABS.replace("value,unit", "value,N,unit").replace(",1", ",H,1")},
            "labs.value",
            "N",
        ),
        ({"people": "id,dob,sex\n007,04/03/1950,F\n008,1961,M"}, "people.date", "day first"),
        ({"people": "id,dob,sex\n007,1950,2\n008,1961,1"}, "people.sex", "1=male, 2=female"),
        ({"labs": LABS.replace("g/L", "g/dL")}, "Hb in g/dL", "g/L"),
        ({"labs": LABS.replace("g/dl", "g/l")}, "HGB in g/l", "g/dL"),
    ],
)
def test_a_question_names_its_table_and_its_answer_works(tmp_path, tables, field, answer):
    with pytest.raises(io.InputError) as caught:
        ehr.read(write(tmp_path, **tables))
    question = caught.value.question
    assert (caught.value.source, question.field) == (f"{next(iter(tables))}.csv", field)
    assert answer in question.choices or question.codes
    assert repr(field) in str(caught.value)
    assert rows(ehr.read(tmp_path, **{question.option: {field: answer}}), "labs") == EXPECTED


def test_a_missing_unit_is_an_open_question(tmp_path):
    with pytest.warns(io.SetAsideWarning, match="no unit"):
        extract = ehr.read(write(tmp_path, labs=LABS.replace("unit", "In")))
    choices = {question.field: question.choices for question in extract.questions}
    assert choices["Hb"] == ("g/dL", "g/L", "mmol/L")
    assert {q.field: q.answer for q in extract.questions}["people.birth"] == "DOB"
    assert "In" in choices["labs.unit"]
    assert rows(ehr.read(tmp_path, columns={"labs.unit": "In"}), "labs") == EXPECTED
    first = {test: choices[test][0] for test in ("HGB", "RDW")}
    assert rows(ehr.read(tmp_path, units={"Hb": "g/L", **first}), "labs") == EXPECTED


def test_a_column_of_omop_can_be_named(tmp_path):
    tables = {
        "person.csv": "person_id,gender_concept_id,born\n1,8532,1950",
        "measurement.csv": "person_id,measurement_date,measurement_concept_id,value_as_number\n"
        "1,2020-01-01,1,2",
    }
    with pytest.raises(io.InputError) as caught:
        ehr.read(upload(tables))
    extract = ehr.read(upload(tables), columns={caught.value.question.field: "born"})
    assert rows(extract, "people")[0][1] == date(1950, 7, 1)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (
            {"people": PEOPLE + "007,1950-03-04,F\n"},
            "people.csv, row 4, column 'Patient ID': '007'",
        ),
        ({"people": "id,dob,sex\n007,1950,1\n008,1961,2\n"}, "1=male, 2=female"),
        ({"labs": HEADER + "007,01/02/2020,Hb,12,g/dL\n"}, "day or the month"),
        ({"labs": HEADER + '007,2020-01-02,Hb,"1,234",g/dL\n'}, "decimal comma"),
        (
            {"labs": LABS.replace("\n00", "\n"), "drugs": "id,date,drug\n007,2020-01-01,x"},
            "ids look",
        ),
        ({"labs": HEADER, "drugs": "id,date,drug\n007,2020-01-01,x"}, "no laboratory results"),
        ({"labs": LABS.replace("value", "RES")}, "labs.csv has no column for value"),
    ],
)
def test_bad_input_is_named(tmp_path, tables, message):
    with pytest.raises(io.InputError, match=message):
        ehr.read(write(tmp_path, **tables))


def test_a_refusal_carries_its_place_and_question(tmp_path):
    with pytest.raises(io.InputError) as caught:
        ehr.read(write(tmp_path, people="id,dob,sex\n007,1950,1\n008,1961,2\n"))
    error = caught.value
    assert (error.source, error.row, error.column, error.other_rows) == ("people.csv", 2, "sex", 1)
    assert (error.question.option, error.question.field) == ("units", "people.sex")


def test_options_settle_what_the_files_do_not(tmp_path):
    people = "NHS no,yob,sex,enrolled,left,dod\n007,1950,2,2000-01-01,9999-12-31,2022-03-04\n"
    labs = "NHS no,date,test,RES\n007,01/02/2020,Hb,128\n"
    extract = ehr.read(
        write(tmp_path, people=people, labs=labs, admissions="id,admitted,discharged\n"),
        columns={"person": "NHS no", "labs": {"value": "RES"}},
        units={"date": "month first", "sex": "1=male, 2=female", "hb": "g/L"},
    )
    assert rows(extract, "labs") == [("007", date(2020, 1, 2), "Haemoglobin (g/dL)", 12.8)]
    assert rows(extract, "people") == [
        ("007", date(1950, 7, 1), "female", date(2000, 1, 1), date(2022, 3, 4))
    ]


@pytest.mark.parametrize(
    ("name", "unit", "test", "per"),
    [
        ("Platelet count", "K/uL", "Platelets (10⁹/L)", 1),
        ("WBC", "G/L", "White cells (10⁹/L)", 1),
        ("Absolute neutrophil count", "cells/mm3", "Neutrophils (10⁹/L)", 1000),
        ("789-8", "x10E6/µL", "Red cells (10¹²/L)", 1),
        ("Weight (Lbs)", "", "Weight (kg)", 2.2046226),
        ("Height", "[in_i]", "Height (cm)", 0.3937008),
        ("Monocytes %", "", "Monocytes (%)", 1),
        ("RDW-SD", "fl", "RDW (fL)", 1),
        ("RDW-SD", "", "RDW-SD (no unit)", 1),
        ("Mean platelet volume", "fL", "Mean platelet volume (fL)", 1),
        ("Creatinine", "umol/l", "Creatinine (µmol/L)", 1),
        *((name, "", name, 1) for name in (BLOOD_COUNTS | BODY).values()),
    ],
)
def test_units_are_converted_or_kept_apart(name, unit, test, per):
    assert LabNames()(name, unit) == (test, pytest.approx(per))


@settings(derandomize=True, deadline=None)
@given(st.from_regex(r"[1-9A-DF-U][0-9]{2}\.[0-9]{1,2}", fullmatch=True))
def test_dots_and_case_do_not_change_a_code(code):
    plain = code.replace(".", "")
    named = name_codes("diagnoses", [("", code), ("", plain.lower())], [])
    assert named == [("ICD9" if code[0].isdigit() else "ICD10", plain)] * 2


def test_codes_with_and_without_a_version(tmp_path):
    diagnoses = "id,date,code,icd_version\n007,2020-01-01,205.00,\n007,2020-01-02,V10.6,10\n"
    found = rows(ehr.read(write(tmp_path, diagnoses=diagnoses)), "diagnoses")
    assert [row[2:] for row in found] == [("ICD9", "20500"), ("ICD10", "V106")]


def test_a_code_that_belies_its_system_is_not_taken_for_a_healthy_one():
    stated = [("ICD10", "Leukaemia, acute"), ("9", "C920"), ("http://snomed.info/sct", "91861009")]
    assert [system for system, _ in name_codes("diagnoses", stated, [])] == [
        "OTHER",
        "OTHER",
        "SNOMED",
    ]
    assert name_codes("procedures", [("HCPCS", "38221")], []) == [("CPT4", "38221")]


@pytest.mark.parametrize("cell", ["I10; C92.0", "4019|20500", "I10,C92.0"])
def test_several_codes_in_a_cell_are_refused(cell):
    with pytest.raises(io.InputError, match="Give each code a row of its own"):
        name_codes("diagnoses", [("", cell)], [])


def test_a_code_can_mean_that_the_sex_is_unknown(tmp_path):
    people = "id,dob,sex\n007,1950,2\n008,1961,9\n"
    with pytest.warns(io.SetAsideWarning, match="1 row of unknown sex"):
        extract = ehr.read(write(tmp_path, people=people), units={"sex": "2=female, 9=unknown"})
    assert [row[2] for row in rows(extract, "people")] == ["female"]


@pytest.mark.parametrize(("last", "value"), [("", 2), ("1", 1)])
def test_only_a_wholly_empty_column_yields_to_another(tmp_path, last, value):
    row = "007,2020-01-01,X,{},2\n"
    labs = "id,date,test,value,result\n" + row.format("") * stored.TOP_ROWS + row.format(last)
    with pytest.warns(io.SetAsideWarning):
        assert {row[3] for row in rows(ehr.read(write(tmp_path, labs=labs)), "labs")} == {value}


def test_an_upload_is_unpacked_within_limits(monkeypatch):
    assert rows(ehr.read(upload({"a/people.csv": PEOPLE, "a/labs.csv": LABS})), "labs") == EXPECTED
    with pytest.raises(io.InputError, match="outside"):
        ehr.read(upload({"../people.csv": PEOPLE}))
    monkeypatch.setattr(io, "MAX_FILE_BYTES", 1000)
    with pytest.raises(io.InputError, match="limit"):
        ehr.read(upload({"labs.csv.gz": gzip.compress(b"0" * 2000)}))


def test_omop_without_its_vocabulary(tmp_path):
    tables = {
        "Person": "person_id,gender_concept_id,year_of_birth\n1,8532,1950",
        "MEASUREMENT": "person_id,measurement_date,measurement_concept_id,value_as_number,"
        "unit_concept_id,operator_concept_id\n1,2020-01-01,3000963,128,8636,\n"
        "1,2020-01-02,3000963,30,8636,4171756",
        "condition_occurrence": "person_id,condition_start_date,condition_concept_id,"
        "condition_source_value\n1,2021-01-01,140352,C92.00",
    }
    extract = ehr.read(upload({f"{name}.csv": text for name, text in tables.items()}))
    assert "in 1 row such as '<5'" in repr(extract)
    assert rows(extract, "labs") == [
        ("1", date(2020, 1, 1), "Haemoglobin (g/dL)", 12.8),
        ("1", date(2020, 1, 2), "Haemoglobin (g/dL)", 3),
    ]
    assert rows(extract, "diagnoses") == [("1", date(2021, 1, 1), "ICD10", "C9200")]


def test_meds_with_standard_codes(tmp_path):
    codes = ["Gender/F", "MEDS_BIRTH", "LOINC/718-7", "ICD10CM/C92.00", "RxNorm/1191"]
    times = pd.to_datetime([None, "1950-01-01", "2020-01-01", "2021-01-01", "2021-01-02"])
    events = pd.DataFrame({"subject_id": 1, "time": times, "code": codes, "unit": "g/L"})
    (tmp_path / "data").mkdir()
    events.assign(numeric_value=[None, None, 128, None, None]).to_parquet(
        tmp_path / "data/0.parquet"
    )
    extract = ehr.read(tmp_path)
    assert rows(extract, "people")[0][1:4] == (date(1950, 1, 1), "female", date(2020, 1, 1))
    assert rows(extract, "labs") == [("1", date(2020, 1, 1), "Haemoglobin (g/dL)", 12.8)]
    assert rows(extract, "diagnoses") == [("1", date(2021, 1, 1), "ICD10", "C9200")]
    assert rows(extract, "drugs") == [("1", date(2021, 1, 2), "rxnorm/1191")]


# An event's day of January 2020, its number, and its code in MIMIC_IV_MEDS 0.0, 0.1, since 0.3,
# and in meds_etl. An ellipsis repeats the code before it.
MIMIC = [
    (None, None, "GENDER//F", ..., ..., "MIMIC_IV_Gender/F"),
    (1, None, "MEDS_BIRTH", ..., ..., ...),
    (2, None, "HOSPITAL_ADMISSION//URGENT//UNK", ..., ..., "MIMIC_IV_Admission/URGENT"),
    (2, None, "ED_OUT", ..., ..., "MIMIC_IV_Admission_Location/PACU"),
    (3, None, "ED_OUT", "LAB//SPECIMEN_COLLECTED//51277", ..., "MIMIC_IV_Race/WHITE"),
    (3, 14.5, "LAB//51277//%", "LAB//RESULT//51277//%", ..., "MIMIC_IV_LABITEM/51277"),
    (3, 9, "LAB//220228//g/dl", ..., "ICU_CHART//220228//g/dl", "MIMIC_IV_ITEM/220228"),
    (3, 0, "Weight (Lbs)", ..., ..., "MIMIC_IV_OMR/Weight (Lbs)"),
    (
        4,
        None,
        "MEDICATION//START//Hydrea",
        ...,
        "MEDICATION//START//Hydrea//0003",
        "MIMIC_IV_Drug/Hydrea",
    ),
    (5, None, "MEDICATION//STOP//Hydrea", ..., "MEDICATION//END//Hydrea//0003", "HCFA/834"),
    (
        5,
        2,
        "INFUSION_START//221906",
        ...,
        "INFUSION//START//221906//UNK",
        "MIMIC_IV_ITEM/221906/Bolus",
    ),
    (6, 2, "INFUSION_END//221906", ..., "INFUSION//END//221906//mg", "SUBJECT_FLUID_OUTPUT//1//ml"),
    (7, None, "PROCEDURE//ICD//9//4131", ..., "PROCEDURE//ICD//9CM//4131", "ICD9Proc/41.31"),
    (8, None, "DIAGNOSIS//ICD//10//C9200", ..., "DIAGNOSIS//ICD//10CM//C9200", "ICD10CM/C92.00"),
    (8, None, "HOSPITAL_DISCHARGE//HOME", ..., ..., "MIMIC_IV_Discharge_Location/HOME"),
    (9, None, "MEDS_DEATH", ..., ..., ...),
    (20, None, "ED_OUT", ..., ..., "MIMIC_IV_Service/MED"),
]


@pytest.mark.parametrize("etl", range(4), ids=["0.0", "0.1", "since 0.3", "meds_etl"])
def test_each_spelling_of_mimic_gives_the_same_records(tmp_path, etl):
    codes = [[code for code in row[2 : 3 + etl] if code is not ...][-1] for row in MIMIC]
    times = pd.to_datetime([row[0] and date(2020, 1, row[0]) for row in MIMIC])
    events = pd.DataFrame({"subject_id": 1, "time": times, "code": codes})
    events["numeric_value"] = [row[1] or None for row in MIMIC]
    events.loc[7, "text_value"] = "220.462262"
    events["unit"] = pd.Series({5: "%", 6: "g/dl"} if etl == 3 else {}, dtype="string")
    names = {codes[7]: "Online Medical Record: Weight (Lbs) (omr)", codes[10]: "Norepinephrine"}
    for folder in ("data", "metadata"):
        (tmp_path / folder).mkdir()
    events.to_parquet(tmp_path / "data/0.parquet")
    pd.DataFrame(names.items(), columns=["code", "description"]).to_parquet(
        tmp_path / "metadata/codes.parquet"
    )
    extract, day = ehr.read(tmp_path), lambda number: date(2020, 1, number)
    assert rows(extract, "people") == [("1", day(1), "female", day(2), day(9))]
    assert {row[2]: row[3] for row in rows(extract, "labs")} == pytest.approx(
        {"RDW (%)": 14.5, "Haemoglobin (g/dL)": 9, "Weight (kg)": 100}
    )
    assert rows(extract, "admissions") == [("1", day(2), day(8))]
    assert rows(extract, "drugs") == [("1", day(4), "hydrea"), ("1", day(5), "norepinephrine")]
    assert rows(extract, "procedures") == [("1", day(7), "ICD9", "4131")]
    assert rows(extract, "diagnoses") == [("1", day(8), "ICD10", "C9200")]


def test_the_omop_sample(data_dir):
    with pytest.warns(io.SetAsideWarning, match="48 rows whose .* 885 rows with no result"):
        extract = ehr.read(data_dir / "omop/Synthea27Nj_5.4.zip")
    assert extract.counts[["people", "labs", "diagnoses"]].tolist() == [28, 10_040 - 933, 470]
    tests = extract.query("FROM labs").df().groupby("test")["value"]
    assert tests.size()[["RDW (fL)", "RDW (%)"]].tolist() == [95, 12]
    assert tests.median()["RDW (fL)"] == 41.8


def test_the_meds_sample(data_dir):
    with pytest.warns(io.SetAsideWarning):
        extract = ehr.read(data_dir / "meds")
    events = pd.concat(map(pd.read_parquet, (data_dir / "meds/data").glob("*/*.parquet")))
    rdw = events["numeric_value"][events["code"] == "LAB//51277//%"].dropna()
    assert sorted(row[3] for row in rows(extract, "labs") if row[2] == "RDW (%)") == sorted(rdw)
    assert extract.counts["people"] == 20
    for table, start in (("diagnoses", "DIAGNOSIS"), ("admissions", "HOSPITAL_ADMISSION")):
        assert extract.counts[table] == events["code"].str.startswith(start).sum()
