"""IPSS-M, against the official R package and its own definition."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import io, subgroups
from hemaclone.subgroups.ipss import INPUTS

PATIENT = dict.fromkeys(INPUTS, 0) | {
    "haemoglobin": 9.5,
    "platelets": 120,
    "blasts": 6,
    "cyto_ipssr": "Good",
}
OFFICIAL = {
    "score": "IPSSMscore",
    "best": "IPSSMscore_best",
    "worst": "IPSSMscore_worst",
    "mean": "IPSSMscore_mean",
    "category": "IPSSMcat",
}


def score(**changes):
    return subgroups.ipss_m(pd.DataFrame([PATIENT | changes])).iloc[0]


@pytest.mark.parametrize(("name", "rows"), [("iwg", 2957), ("masked", 200)])
def test_every_reference_row_matches_the_official_package(reference_dir, name, rows):
    found = subgroups.ipss_m(reference_dir / "subgroups" / f"ipssm_{name}_input.csv")
    expected = pd.read_csv(reference_dir / "subgroups" / f"ipssm_{name}_expected.csv")
    assert len(found) == rows
    pd.testing.assert_frame_equal(
        found[list(OFFICIAL)].astype({"category": object}),
        expected[list(OFFICIAL.values())].set_axis(list(OFFICIAL), axis=1),
        check_exact=True,
    )


def test_case_separator_and_units_do_not_change_the_score(reference_dir):
    clean = pd.read_csv(reference_dir / "subgroups" / "ipssm_masked_input.csv")
    typed = clean.assign(HB=clean["HB"] * 10, CYTO_IPSSR=clean["CYTO_IPSSR"].str.upper())
    typed = typed.rename(columns={"HB": "Hb (g/L)"}).rename(columns=str.lower)
    text = "Our patients\n\n" + typed.to_csv(sep=";", decimal=",", index=False)
    found = subgroups.ipss_m(io.Upload("mds.csv", text.encode()))
    pd.testing.assert_frame_equal(found, subgroups.ipss_m(clean))


def test_a_second_hit_in_tp53_adds_its_weight():
    single = score(TP53mut=1, TP53maxvaf=0.3)["score"]
    assert single == score()["score"]
    for hit in ({"TP53maxvaf": 0.6}, {"del17_17p": 1}, {"TP53loh": 1}, {"TP53mut": "2 or more"}):
        multiple = score(**{"TP53mut": 1} | hit)["score"]
        assert multiple - single == pytest.approx(1.18 / np.log(2), abs=0.011)


def test_a_wide_range_has_no_score_and_names_its_cause():
    result = score(TP53mut=1, TP53loh=None)
    assert np.isnan(result["score"])
    assert pd.isna(result["category"])
    assert result["not_assessed"] == "TP53loh"


def test_an_itd_counts_as_flt3_but_its_absence_does_not_clear_the_gene():
    assert score(FLT3=None, FLT3_ITD=1)["score"] == score(FLT3=1)["score"]
    assert score(FLT3=None, FLT3_ITD=0)["not_assessed"] == "FLT3"
    assert score(FLT3=None, FLT3_ITD=0, FLT3_TKD=0)["score"] == score()["score"]


@given(st.sets(st.sampled_from(INPUTS[4:]), max_size=8), st.sets(st.sampled_from(INPUTS)))
def test_the_range_holds_the_score_that_full_data_would_give(present, hidden):
    # The official rules take a stated TP53loh of 0 at its word, whatever else is missing.
    hidden |= {"TP53loh"} if hidden & {"TP53maxvaf", "del17_17p"} else set()
    full = PATIENT | dict.fromkeys(present, 1)
    known, partial = score(**full), score(**full | dict.fromkeys(hidden))
    assert partial["best"] <= known["score"] <= partial["worst"]


def test_not_detected_is_absent_and_not_done_is_unknown():
    assert score(NRAS="ND", TP53mut="not detected").equals(score(NRAS=0, TP53mut=0))
    assert score(NRAS="not done").equals(score(NRAS=None))
    assert score(NRAS="not done")["not_assessed"] == "NRAS"


def test_blasts_mean_what_the_chosen_sheet_shows():
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for name, blasts in {"first": 0.02, "later": 0.15}.items():
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, PATIENT)
            sheet.write_row(1, 0, PATIENT.values())
            shown = book.add_format({"num_format": "0%"})
            sheet.write(1, list(PATIENT).index("blasts"), blasts, shown)
    found = subgroups.ipss_m(io.Upload("mds.xlsx", content.getvalue()), sheet="later")
    assert found["score"].item() == score(blasts=15)["score"]


def test_rows_keep_their_order_and_index():
    table = pd.DataFrame([PATIENT | {"blasts": blasts} for blasts in (15, 1, 8)], index=[9, 4, 7])
    assert subgroups.ipss_m(table)["score"].sort_values().index.tolist() == [4, 7, 9]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"blasts": 140}, "column 'blasts': '140' is out of range"),
        ({"RUNX1": "maybe"}, "column 'RUNX1': 'maybe' is not 0 or 1"),
        ({"cyto_ipssr": 2}, "Say what codes mean"),
    ],
)
def test_bad_values_are_named(changes, message):
    with pytest.raises(io.InputError, match=message):
        score(**changes)


def marrows(*blasts, header="blasts"):
    table = pd.DataFrame([PATIENT | {"blasts": each} for each in blasts])
    return io.Upload(
        "mds.csv", table.rename(columns={"blasts": header}).to_csv(index=False).encode()
    )


@pytest.mark.parametrize("blasts", [[0.15], [0.15, 0.04, 0, 1], [0.07] * 30])
def test_blasts_that_could_be_fractions_are_asked_about_and_both_answers_work(blasts):
    with pytest.raises(io.InputError) as caught:
        subgroups.ipss_m(marrows(*blasts))
    assert caught.value.question.choices == ("percent", "fraction")
    for unit, scale in ("percent", 1), ("fraction", 100):
        expected = pd.DataFrame([PATIENT | {"blasts": each * scale} for each in blasts])
        found = subgroups.ipss_m(marrows(*blasts), units={"blasts": unit})
        pd.testing.assert_frame_equal(found, subgroups.ipss_m(expected))


@pytest.mark.parametrize(
    ("cells", "header", "percent"),
    [
        ([1, 0], "blasts", 1),
        ([0.5, 3], "blasts", 0.5),
        ([0.5], "Blasts (%)", 0.5),
        (["0.5%"], "blasts", 0.5),
        ([0.15], "Blasts (fraction)", 15),
    ],
)
def test_blasts_whose_unit_is_plain_are_not_asked_about(cells, header, percent):
    expected = subgroups.ipss_m(pd.DataFrame([PATIENT | {"blasts": percent}]))
    assert subgroups.ipss_m(marrows(*cells, header=header))["score"][0] == expected["score"][0]


def test_blasts_as_fractions_and_unrelated_tables_are_refused():
    table = pd.DataFrame([PATIENT | {"blasts": blasts / 100} for blasts in range(2, 9)])
    with pytest.raises(io.InputError, match="a percentage or a fraction"):
        subgroups.ipss_m(table)
    with pytest.raises(io.InputError, match="has no column for haemoglobin"):
        subgroups.ipss_m(pd.DataFrame({"height": [180]}))
