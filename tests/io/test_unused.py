"""Cells that would change an answer are never passed over. All values are made up."""

import pandas as pd
import pytest

from hemaclone import combined, io, risk

PERSON = pd.DataFrame({"person": ["A"], "age": 70, "sex": "male"})


def upload(text):
    return io.Upload("table.csv", text.replace("¶", "\n").encode())


def read(text, *columns, **options):
    return io.read_variants(upload(text), *columns, **options)


def asked(text):
    with pytest.raises(io.InputError) as caught:
        read(text)
    return caught.value.question


def test_a_constant_study_id_may_name_the_study():
    text = "Study ID,Sample ID,Gene,VAF¶msk,P-01,TET2,0.02¶msk,P-02,TET2,0.2"
    assert asked(text).choices == ("Sample ID", "Study ID")
    assert read(text, {"person": "Sample ID"})["person"].tolist() == ["P-01", "P-02"]
    assert read(text, {"person": "Study ID"})["person"].tolist() == ["msk", "msk"]
    assert asked(text.replace("Sample ID", "MRN")).choices == ("MRN", "Study ID")
    assert len(read("Study ID,Gene,VAF,Exon¶7,TET2,0.1,3¶7,TP53,0.2,5")) == 2


@pytest.mark.parametrize("header", ["Patient", "Site"])
def test_no_one_has_two_sexes(header):
    with pytest.raises(io.InputError, match="both female and male"):
        read(f"{header},Sex,Gene,VAF¶A,M,TET2,0.1¶A,F,TP53,0.2", require=["vaf"])


@pytest.mark.parametrize(
    "text",
    [
        'Gene,VAF¶"DNMT3A, TP53",0.25',
        "Gene,VAF¶DNMT3A/TP53,0.25",
        "Gene,VAF¶DNMT3A;ATM,0.25",
        "Gene,Protein,VAF¶BCOR;BCORL1,Q10*,0.25",
        "Patient,Gene,VAF,Second gene,Second VAF¶B,TET2,0.1,,¶A,DNMT3A,0.1,TP53,0.3",
        "Gene,VAF,Also¶" + "TET2,0.1,¶" * 30 + "DNMT3A,0.1,TP53 R175H 30%",
    ],
)
def test_a_second_gene_is_never_dropped(text):
    with pytest.raises(io.InputError, match="a row of its own"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "Gene,VAF¶U2AF1;U2AF1L5,0.2",
        "Gene,Protein,VAF¶U2AF1;LOC102724594,S34F,0.2",
        "Gene,Chr,Pos,VAF¶U2AF1;CBS,21,5,0.2",
        "Gene,VAF,Notes¶U2AF1,0.2,TP53 negative",
        "Patient,Gene,VAF,Largest¶A,U2AF1,0.1,TP53¶A,TP53,0.2,TP53",
    ],
)
def test_other_genes_that_are_no_lost_mutation(text):
    assert read(text)["gene"][0] == "U2AF1"


@pytest.mark.parametrize("analysis", [risk.chrs, lambda *both: risk.pretrained().predict(*both)])
@pytest.mark.parametrize(
    "text",
    [
        "Patient,Gene,VAF,Date¶A,DNMT3A,0.1,2015-01-01¶A,DNMT3A,0.25,2020-01-01",
        "Patient,Gene,VAF,Reported¶A,TP53,0.3,01/02/2015¶A,TP53,ND,01/02/2020",
        "Patient,Gene,VAF,Visit¶A,TP53,0.3,1¶A,TP53,ND,2",
    ],
)
def test_dated_readings_of_a_gene_need_their_ages(analysis, text):
    with pytest.raises(io.InputError, match="or keep one"):
        analysis(PERSON, upload(text))


@pytest.mark.parametrize(("second", "mutations"), [("2015-01-01", 2), ("2015-06-01", 1)])
def test_dates_tell_two_mutations_from_two_readings_at_one_age(second, mutations):
    text = f"Patient,Age,Gene,VAF,Date¶A,70,TET2,0.1,2015-01-01¶A,70,TET2,0.2,{second}"
    assert risk.chrs(PERSON, upload(text))["mutations"].item() == mutations


def test_a_column_of_units_states_each_rows_unit_once():
    calls = read("Patient,Gene,VAF,Unit¶A,TET2,0.5,%¶B,TET2,0.5,fraction", keep_others=True)
    assert calls["vaf"].tolist() == io.read_variants(calls)["vaf"].tolist() == [0.005, 0.5]
    people = io.read_people(
        upload("ID,Hb,PLT,Hb unit,PLT unit¶A,9,200,mmol/L,G/L¶B,120,90,g/L,G/L")
    )
    assert people["haemoglobin"].tolist() == pytest.approx([14.5, 12], abs=0.01)
    assert people["platelets"].tolist() == [200, 90]


def test_units_that_are_anothers_unplaced_or_unknown():
    assert read("Gene,VAF,Blasts,Unit¶TET2,0.5,3,%")["vaf"].item() == 0.5
    assert read("Gene,Age,Status¶TET2,70,D")["age"].item() == 70
    assert read("Gene,VAF,Error¶TET2,30,0.1")["vaf"].item() == 0.3
    unplaced = "VAF,Gene,Unit¶0.5,TET2,%"
    assert asked(unplaced).choices == ("fraction", "percent")
    assert read(unplaced, units={"vaf": "percent"})["vaf"].item() == 0.005
    with pytest.raises(io.InputError, match=r"row 3.*no unit of vaf"):
        read("Patient,Gene,VAF,Unit¶A,TET2,5,%¶B,TET2,5,ppm")


@pytest.mark.parametrize(
    ("header", "no", "yes"),
    [("Result", "Not detected", "Detected"), ("Detected", "no", "yes"), ("ddPCR", "neg", "pos")],
)
def test_a_result_that_contradicts_its_call(header, no, yes):
    text = f"Patient,Gene,VAF,{header}¶A,TP53,0.004,{no}¶A,DNMT3A,0.1,{yes}"
    with pytest.raises(io.InputError, match=r"row 2.*absent"):
        combined.assess(upload(text), PERSON)
    assert asked(text).choices == (header,)
    for answer, vaf in ((header, 0), (None, 0.004)):
        calls = read(text, {"result": answer}, keep_others=True)
        assert io.read_variants(calls)["vaf"].tolist() == [vaf, 0.1]


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [("Smoker", "no", "yes"), ("NPM1", "WT", "mutated"), ("CMV", "positive", "negative")],
)
def test_answers_to_other_questions_contradict_nothing(header, first, second):
    text = f"Patient,Gene,VAF,{header}¶A,TP53,0.01,{first}¶B,TET2,0.1,{second}"
    assert read(text)["vaf"].tolist() == [0.01, 0.1]


@pytest.mark.parametrize(
    ("header", "first", "second", "is_asked"),
    [
        ("Tier", "1", "2", False),
        ("AMP", "II", "I", False),
        ("Ex", "23", "3", False),
        ("RefSeq", "NM_001127208", "NM_022552.4", False),
        ("Notes", "Confirmed", "Hotspot", False),
        ("Class", "Likely pathogenic", "Of uncertain significance", False),
        ("MRN", "23", "3", True),
        ("Name", "smith", "jones", True),
        ("Who", "Ann Smith", "Bo Jones", True),
        ("Proband", "1", "2", True),
        ("Key", "P7", "P3", True),
    ],
)
def test_what_describes_a_variant_is_no_id(header, first, second, is_asked):
    text = f"Gene,Protein,VAF,{header}¶TET2,Q916*,0.1,{first}¶DNMT3A,R882H,0.2,{second}"
    if is_asked:
        assert asked(text).choices == (header,)
    else:
        assert "person" not in read(text)


def test_ages_show_whether_a_doubtful_column_is_an_id():
    text = "Age,Sex,Gene,VAF,Lab¶70,M,TET2,0.1,9¶{},M,TP53,0.2,{}"
    assert "person" not in read(text.format(70, "X4"))
    assert asked(text.format(55, "4")).choices == ("Lab",)


def test_vafs_mostly_above_one_are_percentages():
    calls = read("Patient,Gene,VAF¶A,TET2,12.5¶B,TET2,0.8¶C,TET2,30")
    assert calls["vaf"].tolist() == pytest.approx([0.125, 0.008, 0.3])
    assert io.reading(calls).answer("units", "vaf") == "percent"
    assert asked("Patient,Gene,VAF¶A,TET2,12.5¶B,TET2,0.8¶C,TET2,0.3").option == "units"
