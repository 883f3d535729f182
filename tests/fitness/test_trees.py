import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from hemaclone import fitness

KEY = ["person", "gene", "variant"]
CHANCES = ["p_same", "p_inside", "p_around", "p_apart"]
FAMILIES = runpy.run_path(str(Path(__file__).parent / "families.py"))


def person(ages, depth=2000, **vafs):
    rows = [{"gene": gene, "vaf": vaf, "age": ages} for gene, vaf in vafs.items()]
    return pd.concat(map(pd.DataFrame, rows)).assign(person="A", variant="Q100*", depth=depth)


@pytest.mark.parametrize("prior", ["learn", fitness.pretrained()], ids=["learned", "shipped"])
def test_calls_on_another_simulators_trees_are_right_and_outnumber_the_rules(prior):
    variants, truth = FAMILIES["simulate"](120, rng=100)
    relations = fitness.fit(variants, prior=prior).relations
    assert relations[CHANCES].sum(axis=1).to_numpy() == pytest.approx(1)
    pairs = relations.merge(truth, on=list(truth.columns[:5]), suffixes=("", "_true"))
    called = pairs[pairs["relation"] != "undecided"]
    is_right = called["relation"] == called["relation_true"]
    assert len(pairs) == len(truth) and is_right.mean() >= 0.9
    assert (
        is_right.sum() >= 2 * (FAMILIES["rules"](variants)["relation"] == truth["relation"]).sum()
    )


@pytest.mark.parametrize(
    ("other", "relation"),
    [
        ([0.01, 0.04, 0.13, 0.27, 0.4], "around"),  # too many cells to be apart
        ([0.2, 0.15, 0.1, 0.06, 0.025], "apart"),  # crossing
    ],
)
def test_plain_cases_are_decided(other, relation):
    table = person(60 + 2 * np.arange(5), 5000, TET2=[0.1, 0.16, 0.25, 0.35, 0.44], ASXL1=other)
    assert fitness.fit(table).relations["relation"].tolist() == [relation]


def test_two_variants_in_step_are_most_probably_one_clone():
    vafs = [0.1, 0.16, 0.25, 0.35, 0.44]
    pair = fitness.fit(person(60 + 2 * np.arange(5), 5000, TET2=vafs, ASXL1=vafs)).relations.iloc[0]
    assert pair["p_same"] > 0.6 and pair["p_apart"] == 0  # or one has all but replaced the other


def test_one_visit_of_two_middling_clones_decides_nothing():
    result = fitness.fit(person([70], TET2=[0.2], ASXL1=[0.08]))
    assert result.relations["relation"].tolist() == ["undecided"]
    assert result.tree("A")["p_parent"].min() < 0.9


def test_a_small_clone_is_not_put_outside_one_that_fills_the_blood():
    table = person([70, 72, 74], TET2=[0.46] * 3, CBL=[0.004, 0.006, 0.008], TP53=[0.003] * 3)
    assert (fitness.fit(table).relations["p_apart"][:2] < 0.6).all()


def test_a_tree_gives_each_clones_fitness_gain_and_onset():
    ages = 60 + 2 * np.arange(6)
    outer, inner = 0.3 * np.exp(0.1 * (ages - 60)), 0.01 * np.exp(0.6 * (ages - 60))
    vafs = np.array([outer + inner, inner]) / (1 + outer + inner) / 2
    prior = fitness.fit(fitness.simulate(60, speed=2, overdispersion=0, rng=0)).prior
    tree = fitness.fit(person(ages, 5000, TET2=vafs[0], SRSF2=vafs[1]), prior=prior).tree("A")
    assert tree[["parent", "variants"]].to_numpy().tolist() == [
        [0, "TET2 Q100*"],
        [1, "SRSF2 Q100*"],
    ]
    assert tree.eval("lower < [0.1, 0.6] < upper").all()
    assert tree.eval("gain_lower < [0.1, 0.5] < gain_upper").all()
    assert tree["onset"][1] == pytest.approx(60 - np.log(1000 * 0.6 / 1.9) / 0.6, abs=4)


def test_a_chromosomal_change_is_a_clone_in_its_own_cells():
    ages = 60 + 2 * np.arange(4)
    sizes = {
        "person": "A",
        "age": ages,
        "variant": "del(20q)",
        "cell_fraction": expit(ages / 3 - 22),
    }
    result = fitness.fit(pd.concat([person(ages, TET2=[0.44] * 4), pd.DataFrame(sizes)]))
    assert result.relations["relation"].tolist() == ["around"] and result.clones["growing"][1]
    assert result.tree("A")["cells"][1] == pytest.approx(0.5, abs=0.04)


@settings(max_examples=12)
@given(st.lists(st.lists(st.floats(0.001, 0.2), min_size=3, max_size=3), min_size=2, max_size=6))
def test_clones_never_exceed_the_blood_or_the_clone_around_them(rows):
    genes = ["TET2", "ASXL1", "JAK2", "SRSF2", "TP53", "CBL"]
    result = fitness.fit(person([70, 73, 76], **dict(zip(genes, map(sorted, rows), strict=False))))
    if (result.clones["trend"] == "unexplained").any():
        return
    cells = 2 * result.forecast_draws(result.clones[KEY].assign(age=90), depth=np.inf)
    # Pairs that overfill the blood must be nested, so they cannot outnumber the nested draws.
    one, other = np.triu_indices(len(rows), 1)
    overfull = (cells[one] + cells[other] > 1 + 1e-9).mean(axis=1)
    assert cells.max() <= 1 + 1e-9 and (overfull[result.relations["p_apart"] == 1] == 0).all()
    history = result.history("A", years=15)
    inner = history.groupby(["parent", "age"])["cells"].sum().rename_axis(["clone", "age"])
    room = history.set_index(["clone", "age"])["cells"].reindex(inner.index, fill_value=1.0)
    assert (inner <= room + 1e-9).all()


def test_five_fast_clones_are_forecast_to_fit_in_the_blood():
    vafs = {"SRSF2": [0.002, 0.02, 0.08], "JAK2": [0.02, 0.045, 0.09], "DNMT3A": [0.09] * 3}
    vafs |= {"U2AF1": [0.001, 0.015, 0.07], "TET2": [0.04, 0.06, 0.09]}
    result = fitness.fit(person([70, 73, 76], 1000, **vafs))
    forecast = result.forecast(result.clones[KEY].assign(age=86), depth=np.inf).set_index("gene")
    founders = result.tree("A").query("parent == 0")["variants"].str.split().str[0]
    assert 0.5 < 2 * forecast["vaf"][founders].sum() <= 1 + 1e-9


def test_past_twenty_variants_the_smallest_are_fitted_alone_and_say_so():
    table = pd.concat(
        person([70, 73], TET2=[0.004 + n / 2000] * 2).assign(variant=f"Q{n + 1}*")
        for n in range(22)
    )
    result = fitness.fit(table)
    assert result.clones["note"].str.contains("fitted alone").tolist() == [True] * 2 + [False] * 20
    assert result.relations["p_same"].notna().sum() == 20 * 19 / 2
    assert (result.relations["relation"][result.relations["p_same"].isna()] == "undecided").all()
