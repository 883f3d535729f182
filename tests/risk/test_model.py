from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from hemaclone import datasets, io, risk
from hemaclone.models.refit import fit_risk
from hemaclone.risk.hazard import competing_risk, hazards
from hemaclone.risk.score.trainer import Trainer

MODEL = risk.pretrained()


def predict(clones, age=60, sex="male", years=10):
    people = pd.DataFrame({"person": ["A"], "age": [age], "sex": [sex]})
    variants = pd.DataFrame(clones, columns=["gene", "vaf"]).assign(person="A")
    return MODEL.predict(people, variants, years=years).iloc[0]


@pytest.fixture(scope="module")
def published(data_dir):
    return risk.read_cohort(*datasets.abelson2018())


@pytest.mark.parametrize("ratio", [1, 30, 2000])
def test_absolute_risk_is_the_competing_risks_integral(ratio):
    rates = risk.UK_RATES

    def flow(years, state):
        aml, death = (
            ratio * rates.incidence(72 + years, "male"),
            rates.mortality(72 + years, "male"),
        )
        return [-(aml + death) * state[0], aml * state[0]]

    expected = integrate.solve_ivp(flow, (0, 10), [1, 0], rtol=1e-8, atol=1e-12).y[1, -1]
    population = hazards(rates, np.array([72.0]), np.array(["male"]), 10)
    found = competing_risk(*population, np.full((1, 1), 1.0 * ratio))
    assert found.item() == pytest.approx(expected, rel=1e-3)


def test_the_regression_matches_scikit_learn():
    trainer = Trainer(risk.read_cohort(*risk.simulate(60, 200, rng=0)))
    ours, _ = trainer._regress(2, trainer.precisions[2], trainer.votes)
    scale = trainer.precisions[2] ** -0.5
    theirs = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-10)
    ends, columns, values = trainer.designs
    design = csr_array((values[2], columns, ends), (len(trainer.votes), len(ours))).toarray()
    theirs.fit(design * scale, trainer.outcome)
    assert ours == pytest.approx(theirs.coef_[0] * scale, abs=2e-3)


def test_intervals_cover_simulated_risks():
    genes = ["DNMT3A", "TET2", "ASXL1", "TP53", "SRSF2", "CBL"]
    people = pd.DataFrame({"person": genes, "age": 62, "sex": "female"})
    variants = pd.DataFrame({"person": genes, "gene": genes, "vaf": 0.06})
    # The simulated population has fewer clones than EPIC, so compare risks relative to no clone.
    truth = MODEL.contributions(people, variants)["hazard_ratio"]
    covered = []
    for seed in range(8):
        cohort = risk.read_cohort(*risk.simulate(rng=seed))
        found = risk.fit(cohort, resamples=40, repeats=1, rng=seed).contributions(people, variants)
        covered += truth.between(found["lower"], found["upper"]).tolist()
    assert np.mean(covered) > 0.85  # 95% intervals, 48 times


@pytest.mark.parametrize("sex", ["male", "female"])
@pytest.mark.parametrize("years", [5, 10])
def test_risk_rises_with_age(sex, years):
    ages = np.arange(40, 75.5, 0.5)
    scores = np.tile([0.0, 2, 5, 8, 30], (len(ages), 1))
    risks = MODEL.estimate().risk(ages, np.full(len(ages), sex), scores, years)
    assert (np.diff(risks, axis=0) > 0).all()


@given(
    st.sampled_from([*MODEL.genes.index, "PPM1D"]),
    st.floats(0.001, 1),
    st.floats(0.001, 1),
    st.floats(1, 110),
)
def test_risk_never_falls_with_vaf(gene, first, second, age):
    none, small, large = (
        predict(clones, age)[["lower", "risk", "upper"]].to_numpy(float)
        for clones in ([], [(gene, min(first, second))], [(gene, max(first, second))])
    )
    assert (none > 0).all() and (none <= small).all() and (small <= large).all() and large[1] < 0.5


def test_what_lies_outside_the_training_data_is_flagged_and_counts():
    assert predict([("DNMT3A", 0.05)])["flags"] == ""
    unknown = predict([("PPM1D", 0.1)])
    assert "PPM1D is not in the training data" in unknown["flags"]
    assert unknown["lower"] > predict([])["upper"]
    assert "above its largest VAF" in predict([("TP53", 0.2)])["flags"]
    assert "training ages" in predict([], age=20)["flags"]
    many = predict([("TP53", 0.15), ("SRSF2", 0.4), ("U2AF1", 0.25), ("TET2", 0.4)])
    assert "limit of what the cohort measures" in many["flags"]
    assert many["lower"] < 0.25 < many["risk"] < 0.6


def test_people_keep_their_order_and_serial_calls_use_the_nearest_age():
    people = pd.DataFrame(
        {"person": ["2", "007", "1"], "age": [70, 60, 70], "sex": ["M", "m", "M"]}
    )
    variants = pd.DataFrame({"person": "007", "gene": "tp53", "age": [55, 60], "vaf": [0.15, 0.02]})
    result = MODEL.predict(people, variants)
    assert result["person"].tolist() == ["2", "007", "1"]
    assert result["risk"][1] == predict([("TP53", 0.02)])["risk"]
    with pytest.raises(io.InputError, match="'7', who is not among the people"):
        MODEL.predict(people, variants.assign(person="7"))
    with pytest.raises(io.InputError, match="but the last visit was at"):
        MODEL.predict(people, variants.assign(age=[65, 70]))
    with pytest.raises(io.InputError, match="no gene or no VAF"):
        MODEL.predict(people, variants.assign(gene=["TP53", "TET2"], vaf=[0.1, None]))


def test_a_change_spelt_as_silent_is_no_driver():
    person = pd.DataFrame({"age": [60], "sex": ["male"]})
    silent = pd.DataFrame({"gene": ["TP53"], "variant": ["p.Pro72="], "vaf": [0.4]})
    with pytest.warns(io.SetAsideWarning, match="synonymous"):
        assert MODEL.predict(person, silent)["risk"][0] == predict([])["risk"]


def test_screening_follows_bayes_rule():
    counts = {"positive_cases": 6e5, "cases": 1e6, "positive_controls": 2e4, "controls": 1e6}
    tallies = pd.DataFrame([{"years": 10, "age": 70, "threshold": 5, **counts}])
    row = replace(MODEL, tallies=tallies).screening(sex="male").iloc[0]
    prior = risk.UK_RATES.risk(70, "male", 10)
    assert row["ppv"] == pytest.approx(0.6 * prior / (0.6 * prior + 0.02 * (1 - prior)), rel=1e-3)
    assert row["nns"] == pytest.approx(1 / (0.6 * prior), rel=1e-3)


def test_cross_validation_finds_nothing_in_shuffled_outcomes():
    people, variants = risk.simulate(rng=0)
    shuffled = people.assign(person=np.random.default_rng(0).permutation(people["person"]))
    low, high = risk.cross_validate(risk.read_cohort(shuffled, variants), repeats=1).interval
    assert low <= 0.5 <= high


def test_a_fit_is_the_same_on_any_threads_and_survives_saving(tmp_path):
    cohort = risk.read_cohort(*risk.simulate(30, 90, rng=0))
    one, two = (risk.fit(cohort, resamples=20, repeats=1, threads=n) for n in (1, 2))
    one.save(tmp_path / "model.json")
    loaded, people = risk.Model.load(tmp_path / "model.json"), risk.simulate(5, 5, rng=1)
    pd.testing.assert_frame_equal(loaded.predict(*people), two.predict(*people))
    pd.testing.assert_frame_equal(loaded.screening(), two.screening())


def test_too_few_cases_are_refused():
    with pytest.raises(io.InputError, match="at least 10 cases"):
        risk.fit(risk.read_cohort(*risk.simulate(5, 50, rng=0)))


def test_the_shipped_model_matches_a_refit(data_dir):
    refitted = fit_risk()
    assert refitted.held_out == MODEL.held_out
    assert refitted.effects[0] == pytest.approx(MODEL.effects[0], abs=1e-3)
    assert refitted.summary["upper"].to_numpy() == pytest.approx(MODEL.summary["upper"], rel=0.3)


def test_the_papers_model_falls_with_age_and_runs_away_with_vaf(published):
    men = pd.DataFrame({"person": list("abc"), "age": [45, 75, 60], "sex": "male"})
    clone = pd.DataFrame({"person": ["c"], "gene": "TP53", "vaf": 0.1})
    design = risk.paper_design(published)
    risks = design.risk(design.fit(), men, clone)
    assert risks.tolist() == pytest.approx([0.00075, 0.00056, 0.097], rel=0.01)


def test_held_out_concordance_on_the_published_cohort(published):
    rows = published.rows.assign(weight=risk.paper_weights(published))  # as for its 0.756
    held_out = risk.cross_validate(replace(published, rows=rows))
    assert held_out.concordance >= 0.76
    assert held_out.concordance > held_out.summed_vafs


@pytest.mark.parametrize("years", [5, 10])
def test_the_weighted_cohort_has_the_populations_risk(published, years):
    first = published.subset(~published.rows["person"].duplicated())
    result = MODEL.predict(first.rows[["person", "age", "sex"]], first.variants, years=years)
    ours, tables = first.rows["weight"].to_numpy() @ result[["risk", "population"]].to_numpy()
    assert ours == pytest.approx(tables, rel=0.15)


@pytest.mark.parametrize(("later", "vaf"), [("./.:0,0:0", 0.2), ("0/0:900,0:900", 0), ("./.", 0)])
def test_a_site_that_a_later_vcf_did_not_cover_keeps_its_clone(later, vaf):
    text = f"""##fileformat=VCFv4.2
##INFO=<ID=CSQ,Number=.,Type=String,Description="Format:_Allele|Consequence|SYMBOL|HGVSp">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT S1 S2 S3
17 7578406 . C T . PASS CSQ=T||TP53|p.R175H GT:AD:DP 0/1:800,200:1000 {later} ./.:0,0:0
2 25457242 . C T . PASS CSQ=T||DNMT3A|p.R882H GT:AD:DP 0/1:90,10:100 0/1:90,10:100 0/1:9,1:10
""".replace(" ", "\t").replace("_", " ")
    sheet = pd.DataFrame({"sample": ["S1", "S2", "S3"], "person": [*"AAB"], "age": [70, 72, 72]})
    calls = io.read_variants(io.Upload("calls.vcf", text.encode()), samples=sheet)
    clones = risk.read_carriers(pd.DataFrame({"person": [*"AB"], "age": 72}), calls).clones
    assert clones.query("gene == 'TP53'")[["person", "vaf"]].values.tolist() == [["A", vaf]]
