"""Time a whole run of `mpn.fit_abc` beside pyABC and ELFI: ``python benchmarks/mpn_abc.py``.

All three fit the same 15 simulated patients with 2,000 particles and the same tolerances, on one
core, after a small run to warm up. The peers call hemaclone's compiled simulator and matching.
pyABC can hand a model its tolerance, so it gets the early rejection too; ELFI cannot. ELFI has no
model choice, so the prior has no fetal mass. A peer that is not installed is skipped.
"""

import importlib.util
import logging
import os
import time
import warnings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"  # idle BLAS threads spin, and would count as CPU time

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

from hemaclone import mpn  # noqa: E402
from hemaclone.mpn.abc import kernels as abc_kernels  # noqa: E402
from hemaclone.mpn.abc.matching import Matcher  # noqa: E402
from hemaclone.mpn.likelihood import Likelihood  # noqa: E402
from hemaclone.mpn.model import PARAMETERS, largest_q  # noqa: E402

PARTICLES = 2000
TOLERANCES = [0.3, 0.15, 0.08, 0.05, 0.04, 0.03, 0.024, 0.019, 0.016]
PATIENTS = mpn.simulate(mpn.JAK2, 15, rng=0)
PRIOR = mpn.Prior(p_fetal=0)
RANGES = {name: (low, high - low) for name in PARAMETERS for low, high in [PRIOR.bounds(name)]}
MATCHER = Matcher(Likelihood(mpn.read_patients(PATIENTS)), mpn.PAPER_SWITCH)


def conditioned_means(parameters, weights):
    weights = weights * np.exp(MATCHER.log_selection(parameters))
    return weights @ parameters / weights.sum(), weights.sum() ** 2 / (weights**2).sum()


def run_hemaclone(particles, tolerances, threads=1):
    posterior = mpn.fit_abc(
        PATIENTS,
        particles=particles,
        tolerances=tolerances,
        max_simulations=10**7,
        prior=PRIOR,
        rng=0,
        threads=threads,
        progress=False,
    )
    assert posterior.stopped == "tolerance"
    means = posterior.summary["mean"].to_numpy()
    return posterior.history["simulations"].sum(), means, posterior.effective_size


def run_pyabc(particles, tolerances):
    import pyabc

    rng, constants = np.random.default_rng(0), MATCHER.likelihood.constants
    fixed = (MATCHER.shares[None], MATCHER.ages, MATCHER.fewest_cells, MATCHER.latest_onset)

    class Model(pyabc.IntegratedModel):
        def integrated_simulate(self, pars, eps):
            # Scalar arithmetic, so that pyABC is not charged for array code meant for batches.
            delta, q = pars["delta"], pars["q"]
            if q > largest_q(delta):
                return pyabc.ModelResult(accepted=False, distance=np.inf, sum_stat={})
            rate = constants.division_rate * delta
            clone = [rate, q, pars["mean_onset"], constants.cells_per_odds(delta)]
            switch = float(MATCHER.switch)
            [distance] = abc_kernels.distances(np.array([clone]), *fixed, switch, eps, rng)
            return pyabc.ModelResult(accepted=distance <= eps, distance=distance, sum_stat={})

    smc = pyabc.ABCSMC(
        Model(),
        pyabc.Distribution(**{name: pyabc.RV("uniform", *RANGES[name]) for name in PARAMETERS}),
        pyabc.NoDistance(),
        population_size=particles,
        eps=pyabc.ListEpsilon(tolerances),
        sampler=pyabc.SingleCoreSampler(),
    )
    smc.new("sqlite://")
    history = smc.run(max_nr_populations=len(tolerances))
    table, weights = history.get_distribution()
    return history.total_nr_simulations, *conditioned_means(table[PARAMETERS].to_numpy(), weights)


def run_elfi(particles, tolerances):
    import elfi

    rng = np.random.default_rng(0)

    def distances(delta, q, mean_onset, batch_size=1, random_state=None):
        possible = q <= largest_q(delta)
        result = np.full(batch_size, np.inf)
        parameters = np.column_stack([delta, q, mean_onset])[possible]
        result[possible] = MATCHER.distances(parameters, np.inf, rng)
        return result

    model = elfi.ElfiModel()
    priors = [elfi.Prior("uniform", *RANGES[name], model=model, name=name) for name in PARAMETERS]
    simulator = elfi.Simulator(distances, *priors, observed=np.zeros(1), name="simulator")
    discrepancy = elfi.Discrepancy(lambda distance, observed: distance, simulator, name="distance")
    smc = elfi.SMC(discrepancy, batch_size=2 * particles, seed=0)
    result = smc.sample(particles, thresholds=tolerances, bar=False)
    parameters = np.column_stack([result.samples[name] for name in PARAMETERS])
    return result.n_sim, *conditioned_means(parameters, result.weights)


def measure(run, repeats):
    run(200, TOLERANCES[:2])
    times = []
    for _ in range(repeats):
        start = time.process_time()
        simulations, means, effective_size = run(PARTICLES, TOLERANCES)
        times.append(time.process_time() - start)
    return {
        "CPU s": np.median(times),
        "simulations": simulations,
        "effective size": effective_size,
        **dict(zip(PARAMETERS, means, strict=True)),
    }


def thread_gain():
    def wall(threads):
        start = time.perf_counter()
        run_hemaclone(PARTICLES, TOLERANCES, threads)
        return time.perf_counter() - start

    one, two = np.min([(wall(1), wall(2)) for _ in range(3)], axis=0)
    return one / two


def main():
    warnings.simplefilter("ignore")
    logging.disable(logging.INFO)
    rows = {"hemaclone": measure(run_hemaclone, repeats=5)}
    for name, run, repeats in [("elfi", run_elfi, 3), ("pyabc", run_pyabc, 1)]:
        if importlib.util.find_spec(name) is None:
            print(f"{name} is not installed: skipped")
        else:
            rows[name] = measure(run, repeats)
    table = pd.DataFrame.from_dict(rows, orient="index")
    table.insert(1, "times ours", table["CPU s"] / table.loc["hemaclone", "CPU s"])
    print(table.to_string(float_format="{:.4g}".format))
    print(f"Two threads against one, wall time: {thread_gain():.2f}x")


if __name__ == "__main__":
    main()
