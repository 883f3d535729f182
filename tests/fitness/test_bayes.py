import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from hemaclone import datasets, fitness, io
from hemaclone.fitness.engine.model import pace
from hemaclone.models.refit import fit_fitness
from hemaclone.uncertainty import DoubtfulResultWarning

KEY = ["person", "gene", "variant"]


def series(vafs, ages=None, **columns):
    ages = 70 + 3 * np.arange(len(vafs)) if ages is None else ages
    table = pd.DataFrame({"person": "A", "gene": "TET2", "variant": "Q100*", "age": ages})
    return table.assign(vaf=vafs, **columns)


def with_truth(result, cohort):
    return result.clones.merge(cohort.groupby(KEY, as_index=False)[["true_fitness"]].first())


@pytest.fixture(scope="module")
def cohort():
    return fitness.simulate(250, synonymous=0.2, shared=0.1, rng=11)


@pytest.fixture(scope="module")
def result(cohort):
    return fitness.fit(cohort)


def test_intervals_cover_the_true_fitness(cohort, result):
    clones = with_truth(result, cohort)
    covered = clones["true_fitness"].between(clones["lower"], clones["upper"])
    assert 0.86 < covered[clones["true_fitness"] > 0].mean() < 0.95
    assert covered.mean() > 0.88  # an interval holds the whole mass at zero or none of it
    genes = result.genes.set_index("gene").drop(index="synonymous")
    truth = clones[~clones["synonymous"]].groupby("gene")["true_fitness"].mean()[genes.index]
    assert truth.between(genes["lower"], genes["upper"]).mean() > 0.75


@pytest.mark.parametrize("fdr", [0.05, 0.1])
def test_the_false_discovery_rate_holds_with_more_power_than_dif(cohort, result, fdr):
    clones = with_truth(result.at(fdr=fdr), cohort).merge(fitness.dif_filter(cohort)[[*KEY, "z"]])
    grows = clones["true_fitness"] > 0
    assert (~grows[clones["growing"]]).mean() <= fdr
    ranked = grows[clones["z"].sort_values(ascending=False).index]
    allowed = np.flatnonzero((~ranked).expanding().mean() <= fdr).max(initial=-1) + 1
    assert (clones["growing"] & grows).sum() > ranked.iloc[:allowed].sum()


def test_nothing_is_called_in_a_neutral_cohort_without_synonymous_variants():
    clones = fitness.fit(fitness.simulate(120, neutral=1, synonymous=0, rng=0)).clones
    assert clones["growing"].sum() <= 1


def test_shared_clones_are_found(cohort, result):
    clone = cohort.groupby("variant")["true_clone"].first()
    pairs = result.shared
    same = clone[pairs["variant"]].to_numpy() == clone[pairs["other_variant"]].to_numpy()
    likely = pairs["p_shared"][pairs["p_shared"] > 0.3]
    error = np.sqrt((likely * (1 - likely)).sum())
    assert same[likely.index].sum() == pytest.approx(likely.sum(), abs=3 * error)
    assert pairs["p_shared"][same].mean() > 8 * pairs["p_shared"][~same].mean()


@pytest.mark.parametrize(
    "settings",
    [{"artefacts": 0.2}, {"visits": 6, "interval": 1}, {"speed": 4, "interval": 1, "visits": 5}],
    ids=str,
)
def test_forecasts_are_calibrated_and_beat_carrying_forward(settings):
    scores = fitness.backtest(fitness.simulate(200, rng=3, **settings)).summary.loc["all"]
    assert 0.86 < scores["coverage"] < 0.94
    assert scores["lower"] > 0


def test_the_backtest_never_sees_the_last_visits():
    cohort = fitness.simulate(25, rng=0).drop(columns="alt_reads")
    last = cohort.groupby(KEY).cumcount(ascending=False) == 0
    changed = cohort.assign(vaf=cohort["vaf"].mask(last, 0.2))
    first, second = (fitness.backtest(table).table for table in (cohort, changed))
    assert first[["vaf", "lower", "upper"]].equals(second[["vaf", "lower", "upper"]])
    assert second["observed"].to_numpy() == pytest.approx(0.2)


def test_slowing_is_found_only_where_clones_slow(result):
    rng, ages = np.random.default_rng(0), np.array([70, 73, 76, 79])
    rates, sizes = rng.lognormal(np.log(0.15), 0.4, 300), [rng.normal(-3.5, 1.3, 300)]

    def realised(size):  # a power law, which is not the model's form
        return rates * np.minimum(0.02 / expit(size), 1) ** 0.25

    for _ in ages[1:]:
        size = sizes[-1]
        for _ in range(30):
            size = size + 0.1 * realised(size)
        sizes.append(size)
    vafs = rng.binomial(3000, expit(sizes).T / 2) / 3000
    people = [series(row, ages, person=str(number)) for number, row in enumerate(vafs)]
    slowed = fitness.fit(pd.concat(people), depth=3000)
    assert slowed.prior.noise.slowing > 1
    assert pace(1.0, 0.5, 0.0, result.prior.noise) > 0.77  # of its fitness, at a VAF of 25%
    assert 0.86 < slowed.clones.eval("lower < @rates < upper").mean() < 0.97
    assert (slowed.clones["growth"] / realised(sizes[-1])).median() == pytest.approx(1, abs=0.05)


def test_a_fitter_rival_hides_a_clones_growth():
    years = 3 * np.arange(5)
    slow, fast = 0.05 * np.exp(0.1 * years), 0.01 * np.exp(0.5 * years)
    weak = series(slow / (1 + slow + fast) / 2, depth=20_000)
    rival = series(fast / (1 + slow + fast) / 2, gene="SRSF2", variant="P95H", depth=20_000)
    prior = fitness.fit(fitness.simulate(60, depth=20_000, overdispersion=0, rng=0)).prior
    alone = fitness.fit(weak, prior=prior).clones.iloc[0]
    together = fitness.fit(pd.concat([weak, rival]), prior=prior).clones.iloc[0]
    assert alone["trend"] in ("shrinking", "unexplained")
    assert together["lower"] < 0.1 < together["upper"]
    assert together["p_growing"] > 0.9


def test_onset_follows_the_pool_size():
    ages = np.array([70, 73, 76, 79])
    result = fitness.fit(series(expit(0.3 * (ages - 82)) / 2, ages, depth=5000))
    usual, larger = (result.at(pool_size=size).clones.iloc[0] for size in (1e5, 1e6))
    # A surviving line has about (1 + 1.3 / s) times the cells of steady growth from one.
    assert usual["onset_lower"] < 82 - np.log(1e5 / (1 + 1.3 / 0.3)) / 0.3 < usual["onset_upper"]
    assert usual["onset"] - larger["onset"] == pytest.approx(
        np.log(10) / usual["fitness"], rel=0.15
    )
    assert usual["fitness"] == larger["fitness"]


def test_few_visits_lean_on_the_gene_and_say_so():
    people = [series([0.03], person=gene, gene=gene) for gene in ("DNMT3A", "SRSF2", "NEWGENE")]
    clones = fitness.fit(pd.concat(people)).clones.set_index("gene")
    assert clones.loc["SRSF2", "fitness"] > clones.loc["DNMT3A", "fitness"]
    assert (clones["upper"] - clones["lower"] > 0.12).all()
    assert not clones["growing"].any()
    assert clones["note"].str.contains("one visit").all()
    assert clones["note"].str.contains("lacks").tolist() == [False, False, True]


def test_large_vafs_are_a_second_copy_or_the_only_one_and_are_never_clipped():
    tables = [
        series([0.2, 0.45, 0.7], person="doubled", gene="JAK2", variant="V617F"),
        series([0.3, 0.55, 0.7], person="X-linked", gene="ZRSR2", variant="R126*"),
        series([0.45, 0.49, 0.51], person="full"),
    ]
    result = fitness.fit(pd.concat(tables).assign(sex="male"))
    assert result.set_aside.empty and result.clones["growing"][:2].all()
    assert result.clones["note"].str.contains("second copy").tolist() == [True, False, False]
    assert result.tree("doubled")["variants"].tolist() == ["JAK2 V617F", "JAK2 V617F, second copy"]
    forecast = result.forecast(pd.concat([table.tail(1) for table in tables]).assign(age=79))
    assert forecast["vaf"][:2].between(0.7, 1).all()
    assert forecast["vaf"][2] == pytest.approx(0.5, abs=0.03)


def test_the_distant_past_is_not_forecast():
    result = fitness.fit(series([0.2, 0.1, 0.05]))
    with pytest.warns(DoubtfulResultWarning, match="1 target over 10 years before the first"):
        forecast = result.forecast(series([0] * 3, [1, 65, 80]))
    assert forecast["vaf"].isna().tolist() == [True, False, False]


def test_forecasts_keep_row_order_and_ignore_the_other_targets(cohort, result):
    targets = cohort[[*KEY, "age"]].sample(40, random_state=0).assign(age=lambda t: t["age"] + 4)
    forecast = result.forecast(targets)
    assert forecast[[*KEY, "age"]].equals(targets.reset_index(drop=True))
    assert result.forecast(targets.tail(1)).iloc[0].equals(forecast.iloc[-1])
    with pytest.raises(io.InputError, match=r"Target 1 .* is not among"):
        result.forecast(targets.assign(person="nobody"))


def test_waiting_times_agree_with_the_forecast():
    result = fitness.fit(series([0.01, 0.02, 0.045], variant="p.Gln100Ter"))
    wait = result.time_to(0.1).iloc[0]
    target = series([0], [76 + wait["years"]])
    assert result.forecast(target, depth=np.inf)["vaf"][0] == pytest.approx(0.1, rel=0.06)
    assert wait["lower"] < wait["years"] < wait["upper"]
    assert result.time_to(0.01)["years"][0] == 0
    shallow, deep = (result.follow_up(depth)["years"][0] for depth in (200, 5000))
    assert 0 < deep < shallow < 40


def test_one_persons_waiting_times_are_their_rows_of_everyones():
    result = fitness.fit(fitness.simulate(4, rng=0))
    person = result.clones["person"].iloc[-1]
    for ask in (result.time_to, result.follow_up):
        pd.testing.assert_frame_equal(ask(person=person), ask()[lambda t: t["person"] == person])
        with pytest.raises(ValueError, match="Nobody is named 'nobody'"):
            ask(person="nobody")


def test_a_seed_gives_one_result_on_any_threads_and_in_any_row_order():
    cohort = fitness.simulate(40, rng=0)
    before = cohort.copy()
    one, two = (fitness.fit(cohort, threads=n, rng=5).clones for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert cohort.equals(before)
    shuffled = one[KEY].merge(fitness.fit(cohort.sample(frac=1, random_state=0), rng=5).clones)
    assert shuffled["fitness"].to_numpy() == pytest.approx(one["fitness"], abs=1e-9)


@given(
    st.lists(
        st.tuples(
            st.integers(0, 2), st.floats(1, 110), st.sampled_from([0, 0.5]) | st.floats(0, 0.5)
        ),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from([10, 1000, 1e6]),
)
def test_any_valid_table_gives_finite_ordered_answers(rows, depth):
    table = pd.DataFrame(rows, columns=["variant", "age", "vaf"])
    table = table.assign(gene="TET2", variant=[f"Q{n + 1}*" for n in table["variant"]])
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        result = fitness.fit(table, depth=depth)
        clones = result.clones.query("trend != 'unexplained'")
        forecast = result.forecast(clones.assign(age=clones["age"] + 5)) if len(clones) else clones
    assert np.isfinite(clones[["fitness", "p_growing"]]).all(axis=None)
    assert clones.eval("lower <= fitness <= upper").all()
    assert forecast["vaf"].between(forecast["lower"], forecast["upper"]).all()


def test_a_prior_survives_saving(result, tmp_path):
    result.prior.save(tmp_path / "prior.json")
    fits = [
        fitness.fit(series([0.01, 0.03]), prior=prior).clones
        for prior in (result.prior, fitness.Prior.load(tmp_path / "prior.json"))
    ]
    pd.testing.assert_frame_equal(*fits)


@pytest.mark.parametrize(
    ("name", "released"),
    [("prior-0.1.0", [0.2646, 0.1189, 0.4098]), ("prior-0.1.0-slowing", [0.3319, 0.1516, 0.5317])],
)
def test_a_prior_saved_by_the_first_release_opens_and_answers_alike(name, released):
    file = Path(__file__).parent / f"{name}.json"
    prior, saved = fitness.Prior.load(file), json.loads(file.read_text())
    assert (prior.genes, prior.population._asdict()) == (saved["genes"], saved["population"])
    assert (prior.cohort, list(prior.ages)) == (saved["cohort"], saved["ages"])
    for term in ("overdispersion", "sampling", "artefacts", "artefact_vaf", "turnover"):
        assert getattr(prior.noise, term) == saved["noise"][term]
    clone = fitness.fit(series([0.01, 0.03, 0.06]), prior=prior, effort=4).clones.iloc[0]
    width = released[2] - released[1]
    assert clone[["fitness", "lower", "upper"]].tolist() == pytest.approx(released, abs=width / 4)


def test_too_many_variants_in_one_person_are_refused():
    table = series([0.1] * 301, [70] * 301, variant=[f"Q{n + 1}*" for n in range(301)])
    with pytest.raises(io.InputError, match="301 variants in person 'A'"):
        fitness.fit(table)


@pytest.mark.parametrize("ukctocs", [True, False])
def test_the_shipped_priors_match_a_refit(data_dir, ukctocs):
    shipped, refitted = fitness.pretrained(ukctocs=ukctocs), fit_fitness(ukctocs=ukctocs)
    assert ("UKCTOCS" in shipped.cohort) == ukctocs
    assert refitted.noise == pytest.approx(shipped.noise, rel=0.02)
    assert pd.DataFrame(refitted.genes).to_numpy() == pytest.approx(
        pd.DataFrame(shipped.genes).to_numpy(), abs=0.02
    )


def test_sardinias_genes_grow_as_published(data_dir):
    shipped = fitness.pretrained()
    genes = fitness.fit(datasets.fabre2022(), prior=shipped).genes.set_index("gene")["median"]
    assert genes["DNMT3A"] == pytest.approx(0.05, abs=0.02)
    assert genes[["SRSF2", "U2AF1", "SF3B1"]].min() > genes[["DNMT3A", "TET2", "TP53"]].max()


def test_a_prior_gives_the_fitness_of_growing_variants_by_gene():
    edges, by_speed, speeds = fitness.pretrained().growing(["DNMT3A", "SRSF2"])
    cells = speeds @ by_speed
    assert edges[0] == pytest.approx(0.02) and cells.sum(axis=1) == pytest.approx(1)
    slow, fast = cells @ (edges[:-1] + edges[1:]) / 2
    assert 0 < slow < fast
