"""The simulator of clone trees tells the truth, and the model-free rules find part of it."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

families = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("families.py"))))


@pytest.fixture(scope="module", params=families.SETTINGS)
def cohort(request):
    return families.simulate(1000, rng=0, **families.SETTINGS[request.param])


def test_true_sizes_obey_the_true_relations(cohort):
    variants, truth = cohort
    others = variants.set_index(["person", "age"]).add_prefix("other_").reset_index()
    both = truth.merge(variants).merge(others)
    assert len(both) == len(truth) * variants.groupby("person")["age"].nunique().max()
    for relation, holds in {
        "same": "true_vaf == other_true_vaf and true_fitness == other_true_fitness",
        "inside": "true_vaf <= other_true_vaf + 1e-12 and true_fitness >= other_true_fitness",
        "around": "true_vaf >= other_true_vaf - 1e-12 and true_fitness <= other_true_fitness",
        "apart": "true_vaf + other_true_vaf <= 0.5 + 1e-12",
    }.items():
        pairs = both[both["relation"] == relation]
        assert len(pairs) and pairs.eval(holds).all(), relation


def test_reads_are_unbiased_and_mildly_overdispersed(cohort):
    reads = cohort[0].query("true_vaf > 0.01")
    z = reads.eval("(vaf - true_vaf) / sqrt(true_vaf * (1 - true_vaf) / depth)")
    assert abs(z.mean()) < 4 * z.sem()
    assert 0.95 < z.var() < 1.4


def test_the_rules_decide_some_pairs_and_are_nearly_always_right(cohort):
    variants, truth = cohort
    called = families.rules(variants)
    pd.testing.assert_frame_equal(called[families.PAIR], truth[families.PAIR])
    is_decided = called["relation"].notna()
    assert 20 < is_decided.sum() < len(truth) / 2
    wrong = (called["relation"] != truth["relation"])[is_decided]
    assert wrong.sum() <= stats.binom.ppf(0.999, len(wrong), 0.01)


@pytest.mark.parametrize(
    ("vafs", "relation"),
    [
        ([0.4, 0.45, 0.1, 0.3], "around"),
        ([0.1, 0.3, 0.4, 0.45], "inside"),
        ([0.1, 0.1, 0.02, 0.2], "apart"),
        ([0.1, 0.1, 0.02, 0.11], None),  # a crossing that noise could explain
        ([0.4, 0.4, 0.39, 0.4], None),  # nested, but which way?
    ],
)
def test_the_rules_on_plain_cases(vafs, relation):
    reads = {"age": [70, 75] * 2, "variant": np.repeat(["R882H", "R736H"], 2), "vaf": vafs}
    called = families.rules(pd.DataFrame(reads).assign(person="A", gene="DNMT3A", depth=2000))
    assert called["relation"].fillna("undecided").tolist() == [relation or "undecided"]
