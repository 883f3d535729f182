import pandas as pd
import pytest

from hemaclone import io, subgroups
from hemaclone.subgroups.myeloid.cohort import GENES


def test_labels_and_variables_are_read_together_and_what_is_unsaid_is_missing():
    file = io.Upload("mine.csv", b"Who,Dx,NPM1,Marrow,TP35\n007,AML,1,40,0\n8,MDS,,3,1\n")
    table, reading = subgroups.patients.read(file, columns={"person": "Who", "blasts": "Marrow"})
    assert table[["person", "diagnosis", "blasts"]].to_numpy().tolist() == [
        ["007", "AML", 40],
        ["8", "MDS", 3],
    ]
    assert table["NPM1"].isna().tolist() == [False, True] and table["TP53"].isna().all()
    assert reading.unused == ("TP35",)


def test_each_diagnosis_gets_its_own_score():
    diagnoses = ["mds-eb1", "AML after MDS", "MDS/AML", "ET", None, "CMML-1"]
    given = pd.DataFrame({"diagnosis": diagnoses, "NPM1": 1, "blasts": 12})
    scores = subgroups.patients.scores(subgroups.patients.read(given)[0])
    assert list(scores.index) == [0, 1, 2, 5]
    assert list(scores["ipss_m_best"].dropna().index) == [0, 2, 5]
    assert list(scores["eln_best"].dropna().index) == [1]


def test_clustering_leaves_out_sparse_variables_and_no_patient():
    given = subgroups.pretrained().simulate(100)[["age", *GENES[:8]]]
    given.loc[:4, GENES[0]] = given.loc[:30, GENES[1]] = None
    table, _ = subgroups.patients.read(given, to_cluster=True)
    fit = subgroups.patients.cluster(table, 2)
    assert (fit.fitted_on, fit.left_out) == (95, [GENES[1]])
    assert fit.found["cluster"].notna().sum() == 100 and list(fit.diagrams) == [1, 2]
    with pytest.raises(io.InputError, match="cannot fill 96 clusters"):
        subgroups.patients.cluster(table, 96)


def test_diagnoses_come_in_their_usual_names():
    aml = ["t-AML", "sAML", "tAML", "AMML", "Acute monocytic leukaemia", "AML-MRC"]
    mds = ["RAEB-1", "RAEB2", "RARS", "RCMD-RS", "RA", "tMDS", "Refractory anaemia", "5q- syndrome"]
    neither = ["RAEB-t", "CML", "ALL", "Acute lymphoblastic leukaemia", "PML-RARA", "hamlet"]
    given = pd.DataFrame({"diagnosis": aml + mds + neither, "NPM1": 1})
    scores = subgroups.patients.scores(subgroups.patients.read(given)[0]).join(given)
    assert scores.dropna(subset="eln_best")["diagnosis"].tolist() == aml
    assert scores.dropna(subset="ipss_m_best")["diagnosis"].tolist() == mds


def test_an_upload_is_scored_from_its_karyotypes():
    rows = [
        "Diagnosis,Hb (g/L),Karyotype,ASXL1",
        'AML,92,"46,XY,t(8;21)(q22;q22)[20]",Pos',
        'sAML,81,"44,XY,del(5)(q13q33),-7,-17[20]",Neg',
        't-AML,90,"46,XX,t(6;11)(q27;q23)[20]",Neg',
        'AML,90,"49,XX,+4,+8,+21[20]",Neg',
        'RAEB-1,100,"47,XY,+8[20]",Pos',
    ]
    table, reading = subgroups.patients.read(io.Upload("clinic.csv", "\n".join(rows).encode()))
    scores = subgroups.patients.scores(table)
    assert reading.columns["karyotype"] == "Karyotype" and not reading.unused
    assert list(scores["eln_category"][:4]) == ["Favourable", "Adverse", "Adverse", "Intermediate"]
    assert table["cyto_ipssr"][4] == "Intermediate"
    assert "cyto_ipssr" not in scores["ipss_m_not_assessed"][4]
