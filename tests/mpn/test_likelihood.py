"""The likelihood against a slow twin, which sums over cells and integrates adaptively."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from hemaclone import mpn
from hemaclone.mpn.likelihood import Likelihood

ALPHA, POOL, K_M = 365.25 / 30, 20_000, 7.5
CELLS = np.unique(np.geomspace(1, 1e22, 6000).round())
MODELS = [(0.017, 0.94, 15), (0.04, 0.3, 40), (0.02, 0.0, 0.4), (0.012, 0.8, 0)]


def law(delta, q, years):
    e = np.exp(-ALPHA * delta * years)
    stop = (1 - q) * e / (1 - q * e)

    def pmf(n):
        return stop * np.exp((n - 1) * np.log1p(-stop)) * (1 - q**n) / (1 - q * e)

    return pmf


def summed(values, cells=CELLS):
    return np.trapezoid(values, cells) + values[0] / 2


def over_onset(function, age, mean_onset):
    if mean_onset == 0:
        return function(age)

    def integrand(onset):
        return np.exp(-onset / mean_onset) / mean_onset * function(age - onset)

    breaks = np.linspace(0, age, 12)[1:-1]
    return integrate.quad(integrand, 0, age, points=breaks, epsabs=0, epsrel=1e-6, limit=200)[0]


def ours(patient, parameters, **settings):
    likelihood = Likelihood(pd.DataFrame([patient]), mpn.Constants(pool_size=POOL), **settings)
    crossed = likelihood.on_grid(*np.array(parameters, float)[:, None]).item()
    paired = likelihood.by_patient(mpn.Model(*parameters).points).item()
    assert crossed == pytest.approx(paired)
    return crossed


@pytest.mark.parametrize("parameters", MODELS)
@pytest.mark.parametrize(("age", "fraction"), [(34, 0.2), (80, 0.6), (45, 0.001), (25, 0.02)])
def test_fractions_and_vafs(parameters, age, fraction):
    delta, q, mean_onset = parameters
    scale = POOL / (1 - delta)
    cells = fraction / (1 - fraction) * scale
    density = scale * over_onset(lambda years: law(delta, q, years)(cells), age, mean_onset)
    carrier = -np.expm1(-age / mean_onset) if mean_onset else 1
    patient = {"age": age, "clonal_fraction": fraction}
    assert ours(patient, parameters, conditioned=False) == pytest.approx(np.log(density), abs=2e-3)
    assert ours(patient, parameters) == pytest.approx(np.log(density / carrier), abs=2e-3)
    vaf = 0.5 * K_M * cells / (K_M * cells + scale)
    assert ours({"age": age, "vaf": vaf}, parameters, depth=np.inf) == pytest.approx(
        ours(patient, parameters)
    )


@pytest.mark.parametrize("parameters", MODELS)
@pytest.mark.parametrize("mutant", [0, 1, 19, 69, 70])
@pytest.mark.parametrize("limit", [None, 0.02])
def test_colony_counts(parameters, mutant, limit):
    delta, q, mean_onset = parameters
    scale = POOL / (1 - delta)
    cells = CELLS[0.5 * K_M * CELLS / (K_M * CELLS + scale) >= (limit or 0)]
    binomial = stats.binom.pmf(mutant, 70, cells / (cells + scale))

    def probability(weights):
        return over_onset(
            lambda t: summed(law(delta, q, t)(cells) * weights, cells), 50, mean_onset
        )

    expected = np.log(probability(binomial) / probability(1))
    found = ours({"age": 50, "mutant": mutant, "total": 70}, parameters, detection_vaf=limit)
    # The likelihood does not round the limit, about 113 cells here, to a whole cell.
    assert found == pytest.approx(expected, abs=0.01 if limit else 0.003)


@pytest.mark.parametrize("parameters", MODELS)
@pytest.mark.parametrize(("mutant", "depth"), [(108, 256), (128, 256), (140, 256), (2032, 4096)])
@pytest.mark.parametrize("homozygous", [0, 1])
def test_reads_near_a_half(parameters, mutant, depth, homozygous):
    delta, q, mean_onset = parameters
    vaf = 0.5 * K_M * CELLS / (K_M * CELLS + POOL / (1 - delta))
    doubled = 1 + np.linspace(0.001, 0.999, 500)[:, None]
    one, two = (stats.binom.pmf(mutant, depth, vaf * copies) for copies in (1, doubled))
    reads = one + homozygous / 2 * (two.mean(axis=0) - one)
    expected = over_onset(lambda t: summed(law(delta, q, t)(CELLS) * reads), 70, mean_onset)

    patients = pd.DataFrame({"age": 70, "vaf": [mutant / depth] + [0.9] * homozygous})
    likelihood = Likelihood(
        patients.assign(depth=depth), mpn.Constants(pool_size=POOL), conditioned=False
    )
    found = likelihood.by_patient(mpn.Model(*parameters).points)[0, 0]
    assert found == pytest.approx(np.log(expected), abs=0.003)


@pytest.mark.parametrize("parameters", MODELS)
def test_a_homozygous_clone_fills_at_least_its_vaf_of_the_blood(parameters):
    delta, q, mean_onset = parameters
    blood = K_M * CELLS / (K_M * CELLS + POOL / (1 - delta))
    expected = over_onset(lambda t: summed(law(delta, q, t)(CELLS) * (blood > 0.7)), 70, mean_onset)
    found = ours({"age": 70, "vaf": 0.7}, parameters, conditioned=False)
    assert found == pytest.approx(np.log(expected), abs=0.01)


def test_depth_decides_what_is_clearly_above_a_half():
    patients = pd.DataFrame({"age": 60, "vaf": 0.56, "depth": [100, 5000, np.nan]})
    assert Likelihood(patients).homozygous.tolist() == [False, True, False]
    assert Likelihood(patients, depth=5000).homozygous.tolist() == [False, True, True]
    with pytest.raises(ValueError, match="depth must be at least 1"):
        Likelihood(patients, depth=0)


@pytest.mark.parametrize("parameters", MODELS)
def test_zero_and_one_are_censored(parameters):
    delta, q, mean_onset = parameters
    fraction = CELLS / (CELLS + POOL / (1 - delta))
    for value, region in ((0.0, fraction < 0.01), (1.0, fraction > 0.99)):
        expected = over_onset(
            lambda t, r=region: summed(law(delta, q, t)(CELLS) * r), 70, mean_onset
        )
        found = ours({"age": 70, "clonal_fraction": value}, parameters, conditioned=False)
        assert found == pytest.approx(np.log(expected), rel=0.01, abs=0.01)
