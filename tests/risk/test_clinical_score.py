import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import io, risk

WELL = {
    **{"person": "A", "age": 60, "sex": "male", "rdw": 13, "mcv": 90},
    **{"haemoglobin": 14, "platelets": 250, "neutrophils": 4},
}
TET2 = ("TET2", "Q916*", 0.05)


def score(*calls, **changes):
    variants = pd.DataFrame(calls, columns=["gene", "variant", "vaf"]).assign(person="A")
    return risk.chrs(pd.DataFrame([WELL | changes]), variants).iloc[0]


@pytest.mark.parametrize(
    ("calls", "changes", "expected", "group"),
    [
        ([("DNMT3A", "R882H", 0.02)], {}, 7.5, "low"),
        ([("DNMT3A", "R882H", 0.05)] * 2, {}, 7.5, "low"),
        ([("DNMT3A", "R882H", 0.05), ("TP53", "R175H", 0.019)], {}, 7.5, "low"),
        ([("DNMT3A", "R882H", 0.05), ("TP53", "R175=", 0.3)], {}, 7.5, "low"),
        ([("DNMT3A", "R882H", 0.05), ("DNMT3A", "R736C", 0.2)], {}, 10, "intermediate"),
        ([TET2], {"rdw": 15}, 9.5, "low"),
        ([TET2], {"haemoglobin": 12.5}, 8.5, "low"),
        ([TET2], {"haemoglobin": 12, "sex": "F", "platelets": 150, "neutrophils": 1.8}, 8, "low"),
        ([("sfrs2", "P95H", 0.2)], {"mcv": 100}, 12, "intermediate"),
        ([("SRSF2", "P95H", 0.2)], {"mcv": 100, "age": 65}, 12.5, "high"),
    ],
)
def test_points_and_boundaries(calls, changes, expected, group):
    row = score(*calls, **changes)
    assert (row.score, row.group, row.status, row.missing) == (expected, group, "cross-checked", "")
    published = {"low": 0.0067, "intermediate": 0.0783, "high": 0.522}[group]
    assert row.best_risk == row.worst_risk == published


@given(st.sets(st.sampled_from(sorted({*WELL} - {"person"}))), st.sampled_from([11, 12.5, 14]))
def test_best_and_worst_are_reached_by_filling_the_gaps(gaps, haemoglobin):
    given = {"haemoglobin": haemoglobin}
    row = score(TET2, **given | dict.fromkeys(gaps))
    mild = WELL | {"sex": "female"}
    grave = WELL | {"age": 80, "rdw": 17, "mcv": 105}
    grave |= {"haemoglobin": 9, "platelets": 50, "neutrophils": 1}
    assert row.best == score(TET2, **given | {name: mild[name] for name in gaps}).score
    assert row.worst == score(TET2, **given | {name: grave[name] for name in gaps}).score
    assert np.isnan(row.score) == (row.best < row.worst) == bool(row.missing)


@pytest.mark.parametrize("calls", [[], [("TP53", "R175H", 0.01)]])
def test_no_qualifying_mutation_gives_no_score(calls):
    row = score(*calls)
    assert row[["score", "group", "best", "worst", "high_rdw"]].isna().all()
    assert "no qualifying mutation" in row.reason


def test_order_is_kept_and_one_sample_is_scored():
    people = pd.DataFrame([WELL | {"person": "B", "age": 70}, WELL])
    ages, vafs = [50, 60, 60, 70], [0.3, 0.05, 0.05, 0.3]
    variants = pd.DataFrame({"person": [*"AABB"], "age": ages, "gene": "TET2", "vaf": vafs})
    scores = risk.chrs(people, variants)
    assert scores[["person", "score", "mutations"]].to_numpy().tolist() == [
        ["B", 9.5, 1],
        ["A", 8, 1],
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"person": ["A", "Z"]}, "'Z', who is not among the people"),
        ({"vaf": [0.1, None]}, "no VAF"),
        ({"age": 70}, "but the last visit was at"),
        ({"sample": ["s1", "s2"]}, "several samples"),
    ],
)
def test_doubtful_variants_are_refused(change, message):
    variants = pd.DataFrame({"person": "A", "gene": ["TET2", "TP53"], "vaf": 0.1} | change)
    with pytest.raises(io.InputError, match=message):
        risk.chrs(pd.DataFrame([WELL]), variants)
