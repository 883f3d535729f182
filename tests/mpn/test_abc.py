import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hemaclone import io, mpn
from hemaclone.mpn.abc.smc import Generation, Proposal
from hemaclone.mpn.model import largest_q
from hemaclone.uncertainty import DoubtfulResultWarning

pytestmark = pytest.mark.filterwarnings("ignore:The estimates of", "ignore:The particles are")

TWO = pd.DataFrame({"age": [38, 25], "clonal_fraction": [0.85, 0.12]})
QUICK = {"particles": 300, "tolerances": [0.3, 0.1, 0.05], "rng": 0, "progress": False}
SHAPED = mpn.Prior(
    delta=stats.lognorm(0.5, scale=0.02),
    q=stats.beta(6, 1),
    mean_onset=stats.gamma(2, scale=8),
    p_fetal=0.2,
)


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.points, second.points, check_exact=True)
    pd.testing.assert_frame_equal(first.history, second.history, check_exact=True)
    assert first.log_bayes_factor == second.log_bayes_factor


def assert_mean(values, weights, expected):
    """Within four standard errors of a self-normalised importance sample."""
    mean = weights @ values
    assert abs(mean - expected) <= 4 * np.sqrt(weights**2 @ (values - mean) ** 2) + 1e-9


@pytest.mark.parametrize(
    ("patients", "options"),
    [
        pytest.param(TWO, {}, id="default"),
        pytest.param(TWO, {"conditioned": False}, id="unconditioned"),
        pytest.param(TWO, {"prior": SHAPED}, id="own prior"),
        pytest.param(
            TWO, {"prior": mpn.Prior(p_fetal=0), "switch": None}, id="no fetal, no switch"
        ),
        pytest.param({"age": [40, 62], "vaf": [0.1, 0.3]}, {"k_m": 20}, id="VAFs"),
        pytest.param({"age": [38, 33], "vaf": [0.51, 0.2]}, {"depth": 200}, id="read noise"),
        pytest.param({"age": [36, 33], "vaf": [0.7, 0.2]}, {}, id="homozygous"),
        pytest.param({"age": [50, 58], "mutant": [2, 3], "total": [6, 6]}, {}, id="colonies"),
        pytest.param(
            {"age": [40, 70], "clonal_fraction": [0, 1]}, {"resolution": 0.1}, id="none and all"
        ),
    ],
)
def test_small_tolerance_gives_the_exact_posterior(patients, options):
    patients = pd.DataFrame(patients)
    exact = mpn.fit(patients, **options)
    abc = mpn.fit_abc(
        patients,
        **QUICK | {"particles": 800, "tolerances": 0.025, "max_simulations": 10**7} | options,
    )
    assert abc.stopped == "tolerance"
    weights = abc.points["weight"].to_numpy()
    assert_mean(abc.points["mean_onset"].to_numpy() == 0, weights, exact.p_fetal)
    for name, (mean, _, upper) in exact.summary.iterrows():
        assert_mean(abc.points[name].to_numpy(), weights, mean)
        # A tail holds too few particles to estimate its own error, so use the binomial one.
        beyond = weights @ (abc.points[name] > upper)
        assert abs(beyond - 0.05) < 4 * np.sqrt(0.05 * 0.95 / abc.effective_size)
    assert abc.p_fetal == pytest.approx(abc.history["p_fetal"].iloc[-1])


@pytest.mark.parametrize("prior", [mpn.Prior(), SHAPED, mpn.Prior(p_fetal=1)])
def test_weighted_proposals_are_draws_from_the_prior(prior):
    rng = np.random.default_rng(0)
    lopsided = prior.sample(2000, rng=rng).query("delta < 0.03 and q > 0.5").to_numpy()
    equal = np.full(len(lopsided), 1 / len(lopsided))
    proposal = Proposal(prior, Generation(0.1, 1, lopsided, equal, equal), rng)
    drawn = proposal.draw(30_000, rng)
    assert np.all(drawn[:, 1] <= largest_q(drawn[:, 0]))
    weights = np.exp(proposal.log_weights(drawn))
    weights /= weights.sum()
    assert_mean(drawn[:, 2] == 0, weights, prior.p_fetal)
    for values, mean in zip(drawn.T, prior.sample(200_000, rng=rng).mean(), strict=True):
        assert_mean(values, weights, mean)


def test_seed_alone_decides_the_result():
    first = mpn.fit_abc(TWO, threads=1, **QUICK)
    assert_same(first, mpn.fit_abc(TWO, threads=3, **QUICK))
    assert_same(first, mpn.fit_abc(TWO[::-1], **QUICK))
    assert not first.points.equals(mpn.fit_abc(TWO, **QUICK | {"rng": 1}).points)


def test_result_summarises_its_weighted_particles():
    posterior = mpn.fit_abc(TWO, **QUICK)
    assert posterior.history["tolerance"].tolist() == [np.inf, 0.3, 0.1, 0.05]
    draws = posterior.draws(200_000, rng=0)
    np.testing.assert_allclose(posterior.summary["mean"], draws.mean(), rtol=0.01)
    np.testing.assert_allclose(posterior.summary["upper"], draws.quantile(0.95), rtol=0.03)
    assert "tolerance 0.05" in repr(posterior)
    assert 0 < mpn.screen(posterior, **mpn.JAK2_ASSAY).early < 1


def test_unreachable_tolerance_stops_at_the_budget():
    done = []
    options = QUICK | {"tolerances": 1e-9, "progress": lambda count, _: done.append(count)}
    with pytest.warns(DoubtfulResultWarning, match="budget of 20,000 simulations ran out"):
        posterior = mpn.fit_abc(TWO, max_simulations=20_000, **options)
    assert posterior.stopped == "budget"
    assert "short of the 1e-09" in posterior.doubts[0]
    assert 10_000 < max(done) <= 20_000


def test_estimates_that_are_still_moving_are_doubted():
    patients = mpn.simulate(mpn.JAK2, 15, rng=0)
    with pytest.warns(DoubtfulResultWarning, match="had not settled"):
        mpn.fit_abc(patients, max_simulations=30_000, rng=0, progress=False)
    one = pd.DataFrame({"age": [50], "clonal_fraction": [0.4]})
    assert mpn.fit_abc(one, tolerances=0.02, rng=0, progress=False).doubts == ()


def test_two_full_clones_are_doubted():
    patients = pd.DataFrame({"age": [35, 62], "vaf": [0.7, 0.48]})
    with pytest.warns(DoubtfulResultWarning, match="clones of 2 patients may be full"):
        mpn.fit_abc(patients, **QUICK)


def test_progress_bar_shows_unless_turned_off(capsys):
    mpn.fit_abc(TWO, **QUICK)
    assert capsys.readouterr().err == ""
    mpn.fit_abc(TWO, **QUICK | {"progress": True})
    assert "simulations" in capsys.readouterr().err


@pytest.mark.parametrize("tolerances", [None, 0.06, [0.3, 0.1, 0.05]])
def test_interrupted_run_carries_on_to_the_same_result(tmp_path, tolerances):
    options = QUICK | {"tolerances": tolerances, "max_simulations": 200_000}
    file, done = tmp_path / "run.json", []

    def interrupt(count, _):
        if count > 2000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        mpn.fit_abc(TWO, checkpoint=file, **options | {"progress": interrupt})
    saved = json.loads(file.read_text())["history"]
    again = {"rng": None, "progress": lambda count, _: done.append(count)}
    assert_same(mpn.fit_abc(TWO, checkpoint=file, **options | again), mpn.fit_abc(TWO, **options))
    assert min(done) == sum(row["simulations"] for row in saved) > 0


def test_larger_budget_extends_a_run(tmp_path):
    with pytest.warns(DoubtfulResultWarning, match="ran out"):
        mpn.fit_abc(TWO, checkpoint=tmp_path / "run", max_simulations=3000, **QUICK)
    assert_same(mpn.fit_abc(TWO, checkpoint=tmp_path / "run", **QUICK), mpn.fit_abc(TWO, **QUICK))


@pytest.mark.parametrize(
    "change",
    [
        {"patients": TWO.assign(age=[38, 26])},
        {"prior": SHAPED},
        {"particles": 400},
        {"tolerances": 0.05},
        {"conditioned": False},
        {"switch": None},
        {"pool_size": 5e4},
        {"rng": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_checkpoint_of_another_run_is_refused_and_kept(tmp_path, change):
    file = tmp_path / "run.json"
    options = QUICK | {"patients": TWO, "checkpoint": file}
    mpn.fit_abc(**options)
    before = file.read_bytes()
    with pytest.raises(io.InputError, match=f"different {next(iter(change))}"):
        mpn.fit_abc(**options | change)
    assert file.read_bytes() == before


def test_checkpoint_knows_its_depth_but_one_without_any_carries_on(tmp_path):
    file = tmp_path / "run.json"
    options = QUICK | {"patients": pd.DataFrame({"age": [60], "vaf": [0.48]}), "checkpoint": file}
    first = mpn.fit_abc(**options)
    with pytest.raises(io.InputError, match="different depth"):
        mpn.fit_abc(**options, depth=100)
    content = json.loads(file.read_text())
    del content["settings"]["depth"]
    file.write_text(json.dumps(content))
    assert_same(mpn.fit_abc(**options), first)


@pytest.mark.parametrize("content", [b"age,vaf\n50,0.1\n", b"[1]", b"{}", b"\x80\xff"])
def test_other_file_is_never_overwritten(tmp_path, content):
    (file := tmp_path / "patients.csv").write_bytes(content)
    with pytest.raises(io.InputError, match="not a checkpoint"):
        mpn.fit_abc(TWO, checkpoint=file, **QUICK)
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"patients": pd.DataFrame({"age": [60] * 51, "vaf": 0.1})}, "50 patients.*mpn.fit"),
        ({"particles": 5}, "particles must be from 100"),
        ({"tolerances": [0.1, 0.2]}, "falls at every step"),
        ({"tolerances": 0}, "above 0"),
        ({"tolerances": []}, "above 0"),
        ({"max_simulations": 10}, "at least particles"),
        ({"switch": 5}, "at least 100 cells"),
        ({"max_simulations": 300}, "Raise max_simulations"),
    ],
)
def test_bad_settings_are_explained(change, message):
    with pytest.raises(ValueError, match=message):
        mpn.fit_abc(**QUICK | {"patients": TWO} | change)
