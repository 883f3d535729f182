import os
from pathlib import Path

import pandas as pd
import pytest

from hemaclone import io
from hemaclone.mpn.read import MAX_PATIENTS, read_patients


def read(text, **options):
    return read_patients(io.Upload("patients.csv", text.encode()), **options)


def asked(text):
    with pytest.raises(io.InputError) as caught:
        read(text)
    return caught.value.question


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Age,VAF\n61,0\n70,0.505", {"age": [61.0, 70.0], "vaf": [0, 0.505]}),
        ("age,vaf,DP\n61,0.9,80.5", {"age": [61.0], "vaf": [0.9], "depth": [80.5]}),
        ("age,JAK2 V617F allele burden (%)\n61,12", {"age": [61.0], "vaf": [0.12]}),
        ("age,vaf,CF\n61,9,1\n70,x,0.2", {"age": [61.0, 70.0], "clonal_fraction": [1.0, 0.2]}),
        (
            "id,age,clonal fraction,mutant,total\n007,61,0.2,19,88",
            {"person": ["007"], "age": [61.0], "mutant": [19], "total": [88]},
        ),
        ("person,age,mutant,total,clonal_fraction,vaf\n,61,,,,0.1", {"age": [61.0], "vaf": [0.1]}),
        ("DOB,Sample date,vaf\n24/03/1960,24/03/2020,0.1", {"age": [60.0], "vaf": [0.1]}),
        ("age,vaf,gene\n61,0.1,JAK2\n70,0.2,jak2", {"age": [61.0, 70.0], "vaf": [0.1, 0.2]}),
    ],
)
def test_the_result_has_an_age_and_the_best_measurement(text, expected):
    pd.testing.assert_frame_equal(read(text), pd.DataFrame(expected))


def test_columns_can_choose_the_measurement_and_units_its_scale():
    patients = read(
        "age,mutant,total,size\n61,1,2,0.5", columns={"vaf": "size"}, units={"vaf": "percent"}
    )
    assert patients.to_dict("list") == {"age": [61], "vaf": [0.005]}
    assert "Took vaf from column 'size'" in str(io.reading(patients))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,vaf\n61,0.1\n-3,0.2", "patients.csv, row 3, column 'age': '-3'.*at least 0"),
        ("age,vaf\n0,0.1", r"no usable rows.*\(row 2\): aged 0"),
        ("age,vaf\n610,0.1", "row 2, column 'age'.*at most 122"),
        ("age,CF\n61,0.1\n70,1.2\n55,0.3", "row 3, column 'CF': '1.2' does not look like"),
        ("age,mutant,total\n61,9,8", "row 2, column 'mutant': '9' is more than the total"),
        ("dob,sample date,vaf\n2020-01-01,1960-01-01,0.1", "row 2.*before the date of birth"),
        ("age,vaf\n", "no rows"),
        ("id,vaf\nP1,0.1", "no column for age"),
        ("id,age\nP1,61", "no column for the clone's size"),
        ("age,mutant\n61,3", "no column for total"),
        ("age,vaf\n61,", "column 'vaf' is empty"),
        ("age,vaf,gene\n61,0.1,JAK2\n70,0.2,CALR", "row 3.*'CALR'.*one driver at a time"),
        ("age,vaf,mutation\n61,0.1,JAK2 V617F\n70,0.2,TET2 Q916*", "row 3.*second gene"),
        ("age,vaf,Befund\n61,0.1,JAK2 V617F\n70,0.2,CALR type 1", "'Befund'.*second gene"),
        ("MRN,age,vaf\nA1,61,0.1\nA1,63,0.2\nB2,70,0.2", "'MRN' could"),
    ],
)
def test_errors_name_the_row_or_column(text, message):
    with pytest.raises(io.InputError, match=message):
        read(text)


def test_the_limit():
    assert len(read("age,vaf\n" + "61,0.1\n" * MAX_PATIENTS)) == MAX_PATIENTS
    with pytest.raises(io.InputError, match="limit is 20,000"):
        read("age,vaf\n" + "61,0.1\n" * (MAX_PATIENTS + 1))


@pytest.mark.filterwarnings("error")
def test_rows_are_set_aside_with_reasons_and_reading_again_changes_nothing():
    rows = ["A,70,0.3", "A,61,0.1", "B,,0.2", "B,50,0.2", "C,55,", "D,60,0.8", "D,65,0.4"]
    with pytest.warns(io.SetAsideWarning, match="the same person"):
        patients = read("\n".join(["person,age,vaf", *rows, ",40,0.1", ",41,0.1"]))
    assert patients["age"].tolist() == [61, 50, 60, 40, 41]
    assert isinstance(patients.index, pd.RangeIndex)
    reasons = io.reading(patients).set_aside.sort_values("row")
    assert reasons["row"].tolist() == [2, 4, 6, 8]
    starts = ["the same person", "no age", "no measurement", "the same person"]
    assert all(map(str.startswith, reasons["reason"], starts, strict=True))

    again = read_patients(patients)
    pd.testing.assert_frame_equal(again, patients)
    assert io.reading(again) is io.reading(patients)


@pytest.mark.parametrize("header", ["gene", "mutation", "Befund"])
def test_someone_negative_or_below_the_limit_is_no_carrier(header):
    rows = ["50,20,JAK2", "55,0,JAK2", "60,ND,JAK2", "65,<1,JAK2", "70,0,triple negative"]
    text, columns = "\n".join([f"age,VAF (%),{header}", *rows, "75,0,JAK2 V617F (-)"]), {}
    if header == "Befund":
        assert asked(text).choices == (header,)
        columns = {"gene": header}
    with pytest.warns(io.SetAsideWarning, match="no carrier"):
        patients = read(text, columns=columns)
    assert patients.to_dict("list") == {"age": [50, 55], "vaf": [0.2, 0]}


def test_a_comment_that_mentions_a_gene_is_no_column_of_drivers():
    rows = ["50,0.2,CALR not tested", "55,0.1,well", "60,0.3,on aspirin"]
    assert len(read("\n".join(["age,vaf,comment", *rows]))) == 3


@pytest.mark.parametrize("words", ["pos neg", "1 0", "+ -", "yes no", "mutated WT"])
def test_someone_whose_status_is_negative_has_no_clone_of_size_0(words):
    yes, no = words.split()
    with pytest.warns(io.SetAsideWarning, match="row 3.*no carrier.*JAK2 status"):
        patients = read(
            f"Patient,Age,VAF (%),JAK2 status\nA,60,20,{yes}\nB,50,0,{no}\nC,55,0,{yes}"
        )
    assert patients["person"].tolist() == ["A", "C"]


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
@pytest.mark.parametrize("gene", ["", "JAK2"])
def test_a_negative_of_unknown_meaning_beside_a_clone_of_0_is_asked_about(gene):
    text = f"Patient,Age,VAF (%),Gene,PCR\nA,60,20,{gene},pos\nB,50,0,{gene},neg"
    field = asked(text).field
    assert read(text, columns={field: "PCR"})["person"].tolist() == ["A"]
    assert read(text, columns={field: None})["person"].tolist() == ["A", "B"]


def test_another_drivers_status_sets_no_one_aside():
    text = "Patient,Age,JAK2 VAF (%),CALR\nA,60,20,neg\nB,50,0,neg"
    assert len(read(text, columns={asked(text).field: None})) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "Patient,Age,JAK2 VAF,Notes\nA,60,20,CALR negative\nB,50,30,MPL neg\nC,55,10,",
        "Patient,Age,JAK2 VAF,Notes\nA,60,20,CALR not tested\nB,50,30,JAK2 confirmed\nC,55,10,",
        "Patient,Age,VAF,CALR status\nA,60,20,neg\nB,50,30,neg",
        "Patient,Age,VAF,JAK2 reads\nA,60,20,200\nB,50,0,0",
        "Patient,Age,VAF,Thrombosis\nA,60,20,yes\nB,50,0,no",
        "Age,VAF,Diagnosis\n60,20,PV\n50,30,ET\n55,10,ET\n58,10,PV",
        "Age,VAF,Entität\n60,20,PV\n50,30,ET\n55,10,ET",
        "Age,VAF,Treatment\n60,20,HU\n50,30,IFN\n55,10,HU",
    ],
)
def test_columns_that_describe_patients_lose_no_one_and_raise_no_question(text):
    assert len(read(text)) == text.count("\n")


@pytest.mark.parametrize("header", ["Age at sequencing", "AgeAtNGS", "current_age"])
def test_the_age_at_diagnosis_is_not_taken_silently_beside_another_age(header):
    text = f"Patient,Age at diagnosis,{header},VAF\nA,50,65,20"
    assert [read(text, columns={"age": c})["age"][0] for c in asked(text).choices] == [65, 50]


def test_the_age_at_diagnosis_is_carried_forward_to_the_sample():
    text = "Patient,Age at diagnosis,Date of diagnosis,{},VAF\nA,50,2005-01-01,2020-01-01,20"
    assert read(text.format("Sample date"))["age"][0] == pytest.approx(65, abs=0.01)
    text = text.format("NGS date")
    assert asked(text).choices == ("NGS date",)
    for answer, age in ("NGS date", 65), (None, 50):
        assert read(text, columns={"sample_date": answer})["age"][0] == pytest.approx(age, abs=0.01)


def test_the_age_at_diagnosis_stands_in_only_where_nothing_else_could():
    text = "Patient,Age at diagnosis,{},VAF\nA,50,70,20"
    assert read(text.format("Age at death"))["age"][0] == 50
    assert asked(text.format("Months since diagnosis")).choices == ("Age at diagnosis",)


@pytest.mark.skipif("HEMACLONE_DATA" not in os.environ, reason="HEMACLONE_DATA is not set")
def test_bolton_v617f_carriers():
    table = io.read_table(Path(os.environ["HEMACLONE_DATA"], "bolton2020/M_long.txt"))
    patients = read_patients(table[table["AAchange"] == "p.V617F"])
    assert len(patients) == 74
    assert "M_long.txt" in str(io.reading(patients))
