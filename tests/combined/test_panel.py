"""Panel screening against a closed form, brute force and simulated clones."""

import html
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import combined, fitness, ui
from hemaclone.birth_death import RENEWAL_RATE
from hemaclone.combined import panel_plots, screen_panel
from hemaclone.uncertainty import DoubtfulResultWarning

GENES = ["DNMT3A", "TET2", "SRSF2", "JAK2"]


def cells(vaf):
    return 100_000 * vaf / (0.5 - vaf)


@pytest.fixture(scope="module")
def plan():
    return screen_panel(GENES)


@pytest.mark.parametrize("tests", [1, 3])
def test_fast_clones_follow_the_closed_form(tests):
    # Clones turn late at a steady rate after a Gumbel delay, and each test covers one window.
    rate = 0.8
    delay = (np.log(cells(0.1) * rate / (RENEWAL_RATE + rate)) + np.euler_gamma) / rate
    window = np.log(cells(0.1) / cells(0.01)) / rate
    plan = screen_panel("A", growth={"A": rate}, tests=tests, thresholds=[0.01], lifespan=80)
    assert plan.caught == pytest.approx(tests * window / (80 - delay), rel=0.02)
    assert plan.needless == pytest.approx(0, abs=1 / cells(0.01))  # the large-clone error
    assert plan.lower == plan.upper and "interval" not in plan.answer


def score_by_clone(rate, threshold, ages, lifespan):
    """Follow a grid of onsets and lucks, each growing as a plain exponential."""
    onset = np.arange(0.05, lifespan, 0.1)[:, None]
    luck = -np.log((np.arange(150) + 0.5) / 150)

    def size(age):
        return luck * (RENEWAL_RATE + rate) / rate * np.exp(rate * (age - onset))

    early = np.any([(size(a) >= cells(threshold)) & (size(a) < cells(0.1)) for a in ages], axis=0)
    matters = size(lifespan) >= cells(0.1)
    return np.array([(early & matters).sum(), (early & ~matters).sum(), matters.sum()])


@pytest.mark.filterwarnings("ignore:Tests beyond")
def test_the_plan_is_the_best_of_all_on_a_small_grid():
    growth, ages, thresholds = {"A": 0.15, "B": 0.4}, range(25, 80, 10), (0.002, 0.01)
    options = {"growth": growth, "lifespan": 80, "recall_cost": 1}
    plan = screen_panel(growth, ages=ages, thresholds=thresholds, **options)
    nets = {
        (some, vaf): screen_panel(growth, ages=some, thresholds=[vaf], **options).by_threshold.net
        for some in combinations(ages, 3)
        for vaf in thresholds
    }
    assert (plan.ages, plan.threshold) == max(nets, key=lambda key: nets[key].item())
    caught, needless, matter = sum(
        score_by_clone(rate, plan.threshold, plan.ages, 80) for rate in growth.values()
    )
    assert plan.caught == pytest.approx(caught / matter, abs=0.01)
    assert plan.needless == pytest.approx(needless / caught, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"onset_ratio": 5, "tests": 6, "weights": dict(zip(GENES, [8, 4, 1, 1], strict=True))},
        {"lifespan": 75, "pool_size": 50_000, "late_vaf": 0.2, "tests": 1},
    ],
)
def test_simulated_clones_agree(options):
    check = combined.check_panel(screen_panel(GENES, thresholds=[0.001, 0.02], **options))
    assert ((check.caught - check.simulated_caught).abs() < 4 * check.error).all()
    np.testing.assert_allclose(check.needless, check.simulated_needless, rtol=0.08)


def test_simulated_clones_agree_by_gene(plan):
    late = combined.simulate_panel(plan, rng=0).query("outcome in ['caught', 'missed']")
    caught = late.outcome.eq("caught").groupby(late.gene)
    assert ((caught.mean() - plan.by_gene.caught).abs() < 4 * caught.sem()).all()
    shares = late.gene.value_counts(normalize=True)[GENES]
    np.testing.assert_allclose(shares, plan.by_gene.share_of_late, atol=0.01)


def test_the_interval_covers_genes_drawn_from_the_prior():
    options = {"ages": (30, 45, 60), "thresholds": [0.005]}
    prior = fitness.pretrained()
    plan = screen_panel("JAK2", **options)
    share, speed, *_, variance = prior.genes["JAK2"]
    # The share caught falls with speed here, so the interval's ends are the speed's quantiles.
    for end, z in ((plan.lower, 1.645), (plan.upper, -1.645)):
        certain = {"JAK2": [share, speed + z * variance**0.5, 1, 0, 0.002]}
        exact = screen_panel("JAK2", growth=replace(prior, genes=certain), **options)
        assert end == pytest.approx(exact.caught, abs=0.02)


@pytest.mark.filterwarnings("ignore:Tests beyond")
@given(st.floats(0.12, 2), st.floats(0.2, 5))
def test_more_tests_never_catch_fewer_if_recalls_are_free(rate, ratio):
    plan = screen_panel(
        "A", growth={"A": rate}, recall_cost=0, onset_ratio=ratio, thresholds=[0.002]
    )
    assert (plan.by_tests.adds > -1e-9).all()
    assert plan.by_tests.caught.between(0, 1).all()
    assert plan.by_tests.adds[:3].sum() == pytest.approx(plan.caught)


def test_spare_tests_are_pointed_out():
    with pytest.warns(DoubtfulResultWarning, match="Tests beyond 2 gain nothing"):
        screen_panel("A", growth={"A": 0.125}, recall_cost=0, tests=4)


def test_the_cost_of_recalls_sets_the_threshold():
    free, dear = (screen_panel(GENES, recall_cost=cost) for cost in (0, 2))
    assert free.threshold == 0.001 < dear.threshold
    assert free.caught > dear.caught and free.needless > dear.needless


def test_genes_may_be_written_in_any_way(plan):
    assert screen_panel("dnmt3a, Tet2; SRSF2 JAK2 jak2", rng=1).ages == plan.ages


def test_a_fit_supplies_the_growth():
    visits = pd.DataFrame({"age": [70, 73, 76], "vaf": [0.01, 0.03, 0.08]})
    result = fitness.fit(
        pd.concat(visits.assign(person=p, gene="KIT", variant="D816V") for p in "ABCD")
    )
    learned, shipped = (screen_panel("KIT", growth=g).by_gene.growth.item() for g in (result, None))
    assert learned > 1.2 * shipped


def test_an_unknown_gene_is_named_and_stays_text():
    with pytest.warns(DoubtfulResultWarning, match="Nothing is known of <B>TTE2"):
        plan = screen_panel(["TET2", "<b>TTE2"])
    assert plan.by_gene.known.tolist() == [True, False]
    page = plan._repr_html_()
    assert "<B>" not in page and "<B>TTE2" in html.unescape(page)
    assert "constant rate" in repr(plan)


def test_a_gene_that_never_matters_has_no_share():
    plan = screen_panel("A B", growth={"A": 0.001, "B": 0.3})
    assert plan.by_gene.caught.isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"genes": []}, "at least one gene"),
        ({"tests": 0}, "tests must be"),
        ({"growth": {"JAK2": 0.2}}, "no value for TET2"),
        ({"growth": {"TET2": 15}}, "15% as 0.15"),
        ({"growth": {"TET2": 0.001}}, "nothing to catch"),
        ({"growth": 0.2}, "a rate by gene"),
        ({"weights": {"TET2": 0}}, "not all 0"),
        ({"thresholds": [0.2]}, "under late_vaf"),
        ({"thresholds": [0.0001]}, "only 20 cells"),
        ({"late_vaf": 10}, "2% as 0.02"),
        ({"ages": [30.5, 40, 50]}, "whole years"),
        ({"recall_cost": -1}, "0 or more"),
        ({"onset_ratio": 0}, "onset_ratio"),
    ],
)
def test_bad_settings_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        screen_panel(**{"genes": "TET2"} | options)


def test_the_figures_draw(plan):
    trade = panel_plots.trade(plan, combined.check_panel(plan, 5000))
    assert ui.png(panel_plots.tests(plan), panel_plots.genes(plan), trade).data[1:4] == b"PNG"
