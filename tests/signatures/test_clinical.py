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
        ("sample,years,status\na,3,1\nb,4,2", {}, "'2' is not 0 or 1"),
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
