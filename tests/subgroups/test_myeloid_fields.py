"""A clinic's table: its karyotype column, and its lesions under the headers that people write."""

import pandas as pd
import pytest

from hemaclone import io, subgroups, vocabulary
from hemaclone.subgroups import eln
from hemaclone.subgroups.myeloid import fields

pytestmark = pytest.mark.filterwarnings("error::hemaclone.io.SetAsideWarning")


def classes(**columns):
    return subgroups.eln_2022(pd.DataFrame(columns))


def read(names, table):
    """The values by row, with -1 for unknown."""
    return fields.read(pd.DataFrame(table), names, None, None).fillna(-1).to_numpy().tolist()


@pytest.mark.parametrize("header", ["Karyotype", "CYTOGENETICS", "ISCN", "Karyotype (ISCN)"])
def test_a_karyotype_gives_the_lesions_and_an_empty_one_gives_none(header):
    table = {header: ["45,XY,-7[20]", None, "46,XX[20]", "not done", "45,XY,-7[20]"]}
    found = read(["del7_7q", "plus8", "cyto_ipssr"], table)
    assert found == [[1, 0, "Poor"], [-1] * 3, [0, 0, "Good"], [-1] * 3, [1, 0, "Poor"]]


def test_both_scores_and_the_subgroups_read_a_karyotype_as_they_do_its_lesions():
    texts = ["45,XY,-7[20]", "46,XX[20]", "47,XY,+8[20]"]
    reported = pd.DataFrame({"karyotype": texts, "SF3B1": 1}, index=[7, 3, 3])
    spelt = pd.DataFrame(map(vocabulary.read_karyotype, texts), reported.index).assign(SF3B1=1)
    for answer in (subgroups.eln_2022, subgroups.ipss_m, subgroups.pretrained().classify):
        pd.testing.assert_frame_equal(answer(reported), answer(spelt))


def test_each_distinct_karyotype_is_parsed_once(monkeypatch):
    seen, parse = [], vocabulary.read_karyotype
    monkeypatch.setattr(vocabulary, "read_karyotype", lambda text: seen.append(text) or parse(text))
    classes(karyotype=["46,XX", "45,XX,-7"] * 50)
    assert [*filter(None, seen)] == ["46,XX", "45,XX,-7"]


def test_an_unreadable_karyotype_is_named_and_stops_nobody_else():
    file = io.Upload("aml.csv", b'NPM1,ISCN\n1,"45,XY,-7"\n1,"46,XY,zork(3)"\n')
    with pytest.warns(io.SetAsideWarning, match=r"row 3.*unknown.*zork\(3\)"):
        found = subgroups.eln_2022(file)
    assert found["rule"][0] == "-7"
    assert "minus7" in found["not_assessed"][1] and found["worst"][1] == "Adverse"


def test_many_unreadable_karyotypes_make_one_short_warning():
    with pytest.warns(io.SetAsideWarning, match="karyotype in row index 10, 11") as caught:
        found = classes(karyotype=[f"zork {n}" for n in range(500)])
    assert str(caught[0].message).count("leaves the lesions unknown") == 10
    assert found["rule"].eq("nothing assessed").all()


def test_a_column_outranks_a_karyotype_that_does_not_show_its_lesion():
    table = {"karyotype": "46,XY", "inv(16)": [1, None], "cyto_ipssr": ["Poor", None]}
    assert read(["inv_16", "cyto_ipssr"], table) == [[1, "Poor"], [0, "Good"]]
    found = classes(karyotype="46,XY", del7_7q=[1, 0], complex=[0, 1])
    assert found["rule"].tolist() == ["-7 (from del7_7q)", "complex karyotype"]


def test_a_column_cannot_deny_what_the_karyotype_shows():
    with pytest.warns(io.SetAsideWarning, match="row index 1.*shows −7.*taken to be present"):
        found = classes(karyotype=["46,XY", "45,XY,-7"], minus7=0)
    assert found["category"].tolist() == ["Intermediate", "Adverse"]


def test_eln_prefers_its_own_sense_of_complex():
    found = classes(complex=1, complex_eln=[0, 1, None])
    assert found["category"].tolist() == ["Intermediate", "Adverse", "Adverse"]


@pytest.mark.parametrize(
    "header",
    [
        *("-7", "−7", "-5", "-17", "minus5", "Monosomy 5", "monosomy 17", "-7 status", "5q-"),
        *("17p-", "abn(17p)", "t(3;3)", "TP53 mutation", "TP53 status", "TP53 mut"),
    ],
)
def test_an_adverse_lesion_is_read_under_any_usual_header(header):
    file = io.Upload("aml.csv", f"NPM1,FLT3-ITD,{header}\n1,0,1\n1,0,0\n".encode())
    assert subgroups.eln_2022(file)["category"].tolist() == ["Adverse", "Favourable"]


def test_the_sign_tells_a_gain_from_a_loss():
    names = ["plus8", "minus7", "del7q", "delY"]
    assert read(names, {"+8": [1], "-7": 0, "7q-": 1, "-Y": 1}) == [[1, 0, 1, 1]]
    assert read(names, {"-8": [1], "+7": 1, "7q+": 1, "7": 1, "+Y": 1, "plus8": 0}) == [
        [0, -1, -1, -1]
    ]


def test_a_second_column_for_a_lesion_is_named():
    with pytest.warns(io.SetAsideWarning, match="Did not use '-7'"):
        read(["minus7"], {"minus7": [0], "-7": 1})


def test_a_monosomy_counts_with_its_deletion_and_cannot_rule_it_out():
    table = {"-5": [1, 0, 0, None, 0, None], "del_5q": [0, 1, 0, 0, None, 1]}
    assert read(["del5q"], table) == [[1], [1], [0], [-1], [-1], [1]]
    assert read(["del17_17p"], {"-17": [1, 0]}) == [[1], [-1]]


def test_a_mutated_flt3_of_no_stated_kind_is_not_called_free_of_an_itd():
    table = pd.DataFrame({"FLT3": [1, 1, None, 0], "FLT3_TKD": [None, 1, None, None]})
    others = {name: 0 for name in eln.INPUTS if name != "FLT3_ITD"} | {"NPM1": 1}
    found = subgroups.eln_2022(table.assign(**others))
    assert found[["category", "rule", "worst"]].to_numpy().tolist() == [
        ["Intermediate", "NPM1 with FLT3, taking it to be an ITD", "Intermediate"],
        *[["Favourable", "NPM1, taking FLT3-ITD to be absent", "Intermediate"]] * 2,
        ["Favourable", "NPM1 without FLT3-ITD", "Favourable"],
    ]
    assert found["best"].eq("Favourable").all()
