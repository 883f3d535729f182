"""ELN 2022: the published table, our precedence, and what is not assessed."""

from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import datasets, io, subgroups
from hemaclone.subgroups.eln import INPUTS

NORMAL = dict.fromkeys(INPUTS, 0) | {"TP53maxvaf": 0.4}  # which matters only if TP53 is mutated


def classify(*lesions, **others):
    patient = NORMAL | dict.fromkeys(lesions, 1) | others
    return subgroups.eln_2022(pd.DataFrame([patient])).iloc[0]


def test_each_lesion_alone_has_its_published_class():
    table = pd.DataFrame([NORMAL | {name: 1} for name in INPUTS], index=INPUTS)
    found = subgroups.eln_2022(table)["category"]
    assert set(found.index[found == "Favourable"]) == {"t_8_21", "inv_16", "NPM1", "CEBPA_bZIP"}
    assert set(found.index[found == "Intermediate"]) == {"t_9_11", "FLT3_ITD"}
    assert found.index[found.isna()].tolist() == ["t_15_17"]
    assert (found == "Adverse").sum() == 10 + 1 + 9  # karyotypes, TP53, other genes


@pytest.mark.parametrize(
    ("lesions", "category", "rule"),
    [
        ((), "Intermediate", "no listed lesion"),
        (("t_8_21", "complex", "FLT3_ITD"), "Favourable", "t(8;21)"),
        (("t_9_11", "t_v_11", "TP53"), "Intermediate", "t(9;11)"),
        (("NPM1", "minus7"), "Adverse", "-7"),
        (("NPM1", "TP53"), "Adverse", "TP53"),
        (("NPM1", "SRSF2"), "Favourable", "NPM1 without FLT3-ITD"),
        (("NPM1", "FLT3_ITD", "SRSF2"), "Intermediate", "NPM1 with FLT3-ITD"),
        (("CEBPA_bZIP", "ASXL1"), "Favourable", "CEBPA bZIP"),
        (("FLT3_ITD", "RUNX1"), "Adverse", "RUNX1"),
    ],
)
def test_precedence(lesions, category, rule):
    assert classify(*lesions).tolist() == [category, rule, category, category, ""]


def test_a_small_tp53_clone_does_not_count():
    assert classify("TP53", TP53maxvaf="5%")["category"] == "Intermediate"
    assert classify("TP53", TP53maxvaf="10%")["category"] == "Adverse"


def test_tp53_with_no_vaf_may_be_too_small_to_count():
    rule = "TP53, taking its VAF to be 10% or more"
    found = classify("TP53", "NPM1", TP53maxvaf=None)
    assert found.tolist() == ["Adverse", rule, "Favourable", "Adverse", "TP53maxvaf"]
    assert classify("TP53", TP53maxvaf="<10%")["worst"] == "Intermediate"


def test_a_column_of_other_kmt2a_rearrangements_does_not_rule_out_t_9_11():
    """Tazi et al. list t(9;11) apart from t(v;11)."""
    assert classify("complex", t_9_11=None)["best"] == "Intermediate"


def test_not_detected_is_absent_and_not_done_is_unknown():
    assert classify("NPM1", FLT3_ITD="ND")[["worst", "not_assessed"]].tolist() == ["Favourable", ""]
    unknown = classify("NPM1", FLT3_ITD="not done")
    assert unknown[["worst", "not_assessed"]].tolist() == ["Intermediate", "FLT3_ITD"]


def test_a_stand_in_is_named_and_leaves_the_range_open():
    result = classify("del7_7q", minus7=None)
    assert result.tolist() == ["Adverse", "-7 (from del7_7q)", "Intermediate", "Adverse", "minus7"]
    assert classify("del7_7q")["category"] == "Intermediate"


def test_headers_and_values_as_people_write_them():
    text = "ID;t(8;21);npm1;FLT3-ITD\n1;no;Mutated;WT\n2;Yes;wt;pos\n3;;;".replace(";", "\t")
    upload = io.Upload("aml.tsv", text.replace("8\t21", "8;21").encode())
    found = subgroups.eln_2022(upload)
    assert found["rule"].tolist() == ["NPM1 without FLT3-ITD", "t(8;21)", "nothing assessed"]
    assert found["category"].isna().tolist() == [False, False, True]


LESIONS = st.sampled_from([name for name in INPUTS if name not in ("t_15_17", "t_9_11")])


@given(st.sets(LESIONS, max_size=2), st.sets(LESIONS, max_size=3), st.booleans())
def test_the_range_is_that_of_every_way_to_fill_the_gaps(present, hidden, hides_npm1):
    hidden |= {"NPM1", "FLT3_ITD"} if hides_npm1 else set()
    patient = NORMAL | dict.fromkeys(present, 1)
    fillings = product((0, 1), repeat=len(hidden))
    table = pd.DataFrame([patient | dict(zip(hidden, row, strict=True)) for row in fillings])
    possible = subgroups.eln_2022(table)["category"]
    result = classify(**patient | dict.fromkeys(hidden))
    assert (result["best"], result["worst"]) == (possible.min(), possible.max())


@pytest.mark.usefixtures("data_dir")
def test_changes_from_the_authors_eln_2017_follow_the_revision():
    patients = datasets.tazi2022()
    found = subgroups.eln_2022(patients)
    # The 2022 revision moved NPM1 with a low FLT3-ITD ratio, and added seven adverse genes.
    demoted = found[patients["eln_2017"].eq("Favourable") & found["category"].eq("Intermediate")]
    assert demoted["rule"].eq("NPM1 with FLT3-ITD").mean() > 0.95
    raised = found[patients["eln_2017"].eq("Intermediate") & found["category"].eq("Adverse")]
    added = ["BCOR", "EZH2", "SF3B1", "SRSF2", "STAG2", "U2AF1", "ZRSR2"]
    # The authors' labels also leave 54 t(v;11) intermediate, which both editions call adverse.
    others = raised.loc[~raised["rule"].isin(added), "rule"]
    assert others.value_counts().to_dict() == {"KMT2A rearrangement": 54, "t(8;16)": 2}
