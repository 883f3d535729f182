import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from scipy import special

from hemaclone import io, risk
from hemaclone.risk.paper.classifiers import _Breslow


def simulate(effect, size=1000):
    """TP53 adds ``effect`` to the log odds for 10 points of VAF, and TET2 nothing."""
    rng = np.random.default_rng(0)
    tp53, tet2 = rng.uniform(0.01, 0.2, (2, size)) * (rng.random((2, size)) < 0.25)
    aml = rng.random(size) < special.expit(-2 + effect * tp53 * 10)
    people = pd.DataFrame(
        {"person": [f"P{i}" for i in range(size)], "age": rng.uniform(50, 70, size), "sex": "F"}
    ).assign(
        aml=aml.astype(int),
        years=np.where(aml, rng.uniform(1, 10, size), 10),
        cohort=["discovery", "validation"] * (size // 2),
    )
    calls = [("TP53", "R175H", tp53, 500), ("TET2", "Q916*", tet2, 2)]
    variants = pd.concat(
        [
            people[["person"]].assign(gene=g, variant=v, vaf=f, cosmic_count=c)
            for g, v, f, c in calls
        ]
    )
    return people, variants.query("vaf > 0").reset_index(drop=True)


@pytest.mark.parametrize("effect", [0, 2])
def test_ridge_recovers_the_truth(effect):
    fit = risk.fit_logistic(risk.read_cohort(*simulate(effect)))
    for gene, truth in (("TP53", effect), ("TET2", 0)):
        lower, upper = fit.coefficients.loc[gene, ["lower", "upper"]]
        assert lower < truth < upper < lower + 1.2
    assert fit.held_out["person"].is_unique
    assert (fit.summary.at["auc", "lower"] > 0.5) == bool(effect)


@pytest.mark.parametrize(
    ("fit", "term"), [(risk.paper_model_1, "TP53"), (risk.paper_model_2, "TP53 R175H")]
)
def test_the_test_cohorts_outcomes_do_not_reach_the_fit(fit, term):
    people, variants = simulate(2)
    result = fit(risk.read_cohort(people, variants))
    assert result.coefficients["coefficient"].idxmax() == term
    assert result.summary.at["hazard_ratio", "lower"] > 2
    people.loc[people["cohort"] == "validation", "aml"] ^= 1
    flipped = fit(risk.read_cohort(people, variants))
    assert flipped.held_out[["score", "positive"]].equals(result.held_out[["score", "positive"]])


def test_model_1_says_what_it_lacks():
    people, variants = simulate(2)
    full = risk.paper_model_1(risk.read_cohort(people, variants))
    bare = risk.paper_model_1(risk.read_cohort(people, variants.drop(columns="cosmic_count")))
    assert {*full.coefficients.index} - {*bare.coefficients.index} == {"recurrent"}
    assert "Not reproduced" in full.notes[0]
    assert "left out" in bare.notes[0]
    with pytest.raises(io.InputError, match="two different values"):
        risk.paper_model_1(risk.read_cohort(people, variants), test="discovery")


def test_lasso_is_cox_without_a_penalty_and_optimal_with_one():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(200, 3))
    time, event = rng.exponential(np.exp(-x @ [1, 0.5, 0.2])), 1.0 * (rng.random(200) < 0.7)
    peer = CoxPHFitter().fit(pd.DataFrame(x).assign(time=time, event=event), "time", "event")
    likelihood = _Breslow(x, time, event)
    np.testing.assert_allclose(likelihood.lasso(0), peer.params_, atol=1e-3)
    beta = likelihood.lasso(0.2)
    pull = -likelihood.loss(beta)[1] / 200
    assert beta[0] > 0 == beta[2]
    assert pull[0] == pytest.approx(0.2, abs=1e-5)
    assert pull[2] < 0.2
