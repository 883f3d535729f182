"""The paper's results, from its raw files."""

import numpy as np
import pandas as pd
import pytest

from hemaclone import datasets, risk, ui
from hemaclone.risk.paper import validation_plots
from hemaclone.ui.theme import frame_of, layers


@pytest.fixture(scope="module")
def cohort(data_dir):
    return risk.read_cohort(*datasets.abelson2018())


@pytest.fixture(scope="module")
def design(cohort):
    return risk.paper_design(cohort)


@pytest.fixture(scope="module")
def reference(reference_dir):
    return lambda name: pd.read_csv(reference_dir / "risk" / f"{name}.csv")


@pytest.fixture(scope="module")
def published(reference):
    return reference("published_concordance").set_index("model")["concordance"]


def test_the_design_is_rs(design, reference):
    theirs = reference("r_design_combined")
    assert design.rows["person"].tolist() == theirs["person"].tolist()
    assert [f"{gene}_0.1" for gene in design.groups["genes"]] == list(theirs.filter(like="_0.1"))
    ours = design.rows.drop(columns=["person", "case"])
    np.testing.assert_allclose(ours, theirs.loc[:, "start":], rtol=1e-10)


@pytest.mark.parametrize(("only", "model"), [(None, "combined"), ("discovery", "dc")])
def test_coefficients_match_r(cohort, reference, only, model):
    theirs = reference("r_coefficients").query(f"model == '{model}_weighted'")["coef"]
    np.testing.assert_allclose(
        risk.paper_design(cohort, only).fit().coefficients, theirs, atol=1e-4
    )


def test_concordance_is_the_published(design, published):
    fitted = design.scores(design.fit().coefficients)
    held_out = risk.leave_one_out(design.rows, **design.options)
    ours = [risk.concordance(design.rows, scores) for scores in (fitted, held_out)]
    assert ours == pytest.approx(
        published[["combined_weighted", "combined_weighted_LOO"]], abs=1e-6
    )


def test_single_and_cross_cohort_models_are_the_published(cohort, published):
    names = ["dc_weighted", "dc_fit_on_vc_weighted", "vc_fit_on_dc_weighted", "vc_weighted"]
    ours = risk.cross_cohort(cohort).to_numpy().ravel()
    np.testing.assert_allclose(ours, published[names], atol=1e-6)


def test_unos_auc_is_the_published(design, reference):
    scores = design.scores(design.fit().coefficients)
    auc = risk.paper_auc(design.rows, scores)
    assert round(auc.integrated, 3) == 0.789
    people = design.rows.assign(score=scores).groupby("person").last()
    theirs = reference("r_combined_weighted_uno_auc")["auc"][-len(auc.curve) :]
    times = auc.curve["years"]
    np.testing.assert_allclose(auc_by_pairs(people, times, like_r=True), theirs, atol=1e-6)
    np.testing.assert_allclose(auc_by_pairs(people, times, like_r=False), auc.curve["auc"])


def auc_by_pairs(people, times, like_r):
    """Uno's AUC from its definition. R's survAUC counts a tied censoring once for each tie."""
    time, event, score = people[["stop", "event", "score"]].to_numpy().T
    followed = np.ones(len(time))
    for at in time[event == 0] if like_r else np.unique(time[event == 0]):
        if like_r:
            followed[time >= at] *= 1 - (time == at).sum() / (time >= at).sum()
        else:
            censored = ((time == at) & (event == 0)).sum()
            followed[time > at] *= 1 - censored / ((time > at).sum() + censored)
    wins = (np.sign(score[:, None] - score) + 1) / 2
    cases = [(time <= t) & (event == 1) for t in times]
    return [
        np.average(wins[case][:, time > t].mean(axis=1), weights=1 / followed[case])
        for t, case in zip(times, cases, strict=True)
    ]


def test_hazard_ratios_are_for_five_points_of_vaf(design, reference):
    theirs = reference("py_bootstrap_coefficients_converged")
    coefficients = design.fit().coefficients
    replicates = theirs.loc[:, "ASXL1_0.1":"cohort"].set_axis(coefficients.index, axis=1)
    ratios = design.hazard_ratios(risk.Bootstrap(coefficients, replicates))
    assert ratios["hazard_ratio"][["TP53", "age"]].tolist() == pytest.approx([12.51, 0.908], 1e-3)
    theirs = theirs[["TP53_0.1", "mu_genes"]]
    ours = ratios.loc[["TP53", "average gene"], ["lower", "upper"]]
    np.testing.assert_allclose(ours.T, np.exp(theirs.quantile([0.025, 0.975]) / 2), rtol=1e-6)


@pytest.fixture(scope="module")
def simulated():
    """A population with independent drivers, and the coefficients behind its outcomes."""
    rng, size = np.random.default_rng(0), 100_000
    coefficients = pd.Series({"TET2": 0.8, "TP53": 2.5, "age": 0.3})
    rows = pd.DataFrame(rng.uniform(0, 2, (size, 3)), columns=coefficients.index)
    rows[["TET2", "TP53"]] *= rng.random((size, 2)) < [0.2, 0.03]
    onset = rng.exponential(np.exp(-rows @ coefficients)) / 0.003
    rows = rows.assign(stop=onset.clip(max=12), event=onset < 12, case=onset < 12, weight=1)
    groups = {"genes": ["TET2", "TP53"], "demographics": ["age"]}
    return risk.Design(rows, groups, pd.Series([0.1, 0.1, 10], coefficients.index)), coefficients


@pytest.mark.parametrize("hazard", [None, 0.036])
def test_the_true_model_expects_the_simulated_drivers(simulated, hazard):
    design, coefficients = simulated
    for factor, agrees in ((1, True), (0.5, False)):
        table = risk.expected_drivers(design, factor * coefficients, hazard=hazard)
        observed, expected = table.filter(like="observed"), table.filter(like="expected")
        assert np.allclose(observed, expected, rtol=0.05) == agrees


def test_the_figures_draw_their_numbers_and_say_when_simulated(simulated):
    design, coefficients = simulated
    rows, scores = design.rows[:2000], design.scores(coefficients)[:2000]
    ratios = design.hazard_ratios(risk.bootstrap(rows, **design.options, replicates=20, rng=0))
    ratios.loc["TP53", "upper"] = np.inf
    roc, auc = risk.roc(rows, scores), risk.uno_auc(rows, scores)
    drivers = risk.expected_drivers(design, coefficients)
    plots = [
        validation_plots.forest(ratios, simulated=True),
        validation_plots.roc({"Model": roc}, simulated=True),
        validation_plots.auc_by_time({"Model": auc}, simulated=True),
        validation_plots.observed_expected(drivers, "vaf", simulated=True),
    ]
    assert all("simulated" in frame_of(plot).title for plot in plots)
    names = dict(frame_of(plots[0]).yticks)
    genes = {names[y]: x for x, y in layers(plots[0])[2].array()}
    assert genes == ratios["hazard_ratio"][["TET2", "TP53"]].to_dict()
    assert layers(plots[0])[-1].label == "Interval runs further"
    assert layers(plots[1])[-1].label == f"Model: AUC {roc.auc:.2f}"
    assert ui.png(*plots).data.startswith(b"\x89PNG")


def test_a_design_that_cannot_be_made_says_why(cohort):
    with pytest.raises(ValueError, match="Choose 'discovery' or 'validation'"):
        risk.paper_design(cohort, "VC")
    with pytest.raises(ValueError, match="blood=True needs"):
        risk.paper_design(cohort, "discovery", blood=True)
    with pytest.raises(ValueError, match="No gene"):
        risk.paper_design(cohort.above(0.9))
