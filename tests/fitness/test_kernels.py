"""The lattice filter against a particle simulation of the model that it describes."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

from hemaclone import fitness
from hemaclone.fitness.engine import kernels, tracks
from hemaclone.fitness.population import RATES, TYPICAL
from hemaclone.fitness.series import arrange

NOISE = kernels.Noise(
    overdispersion=1e-3, sampling=0.05, artefacts=0.1, artefact_vaf=0.005, drift=5e-5, wander=0.12,
    turnover=0.05, jumps=0.02, competition=0.7, crowding=0.5, start=-4.5, start_spread=1.2,
    slowing=0.2, unsteadiness=0.5, large_wander=0.3, artefact_fading=150,
)  # fmt: skip
AGES, PRESSURE, DEPTH = np.array([60, 63, 67.5]), np.array([0, 0.1, 0.4]), 300


def track(alt, noise=NOISE, ages=AGES):
    table = pd.DataFrame({"gene": "TET2", "age": ages, "alt_reads": alt, "depth": DEPTH})
    prior = fitness.Prior(noise, TYPICAL, "none", (0, 100))
    return tracks.of_series(arrange(table), prior)._replace(pressure=PRESSURE[: len(ages)].copy())


def grown(sizes, rates, years):
    """Integrate the slowing growth, in small steps."""
    for _ in range(20):
        f = special.expit(sizes)
        sizes = sizes + years / 20 * rates * realised(f)
    return sizes


def realised(f):
    return (1 - f) ** NOISE.crowding * (0.022 / (0.002 + f)) ** NOISE.slowing


def particles(alt, rate, usual, size=600_000):
    """Draw paths from the prior, and weigh each by its reads."""
    rng, n = np.random.default_rng(0), NOISE
    earlier = np.where(
        rng.random(size) < np.exp(-n.turnover * 4.5), rate, rng.choice(RATES, size, p=usual)
    )
    sizes = [n.start + n.start_spread * rng.standard_t(5, size)]
    for s, years, lost in zip((earlier, rate), np.diff(AGES), np.diff(PRESSURE), strict=True):
        f = special.expit(sizes[-1]).clip(1e-9, 1 - 1e-9)
        drift = np.log1p(n.drift * years / (f * (1 - f)))
        growth = (grown(sizes[-1], s, years) - sizes[-1]) / years
        wander = n.wander**2 + n.large_wander**2 * f + (n.unsteadiness * growth) ** 2
        steady = rng.normal(0, np.sqrt(drift + wander * years))
        jumped = rng.random(size) > np.exp(-n.jumps * years)
        change = growth * years - n.competition * lost + (f - 0.5) * drift
        sizes.append(sizes[-1] + change + np.where(jumped, rng.standard_t(3, size) / 2, steady))
    weights = np.ones(size)
    for x, reads in zip(sizes, alt, strict=True):
        clean, dirty = (
            stats.betabinom.pmf(reads, DEPTH, *kernels.read_shape(x.clip(-30, 30), 2, false, n))
            for false in (0, 1)
        )
        odds = n.artefacts * np.exp(-n.artefact_fading * special.expit(x) / 2)
        weights *= (clean + odds * dirty) / (1 + odds)
    return np.array(sizes), weights


@pytest.mark.parametrize(
    ("alt", "rate"), [([1, 0, 3], 0), ([2, 4, 12], 0.25), ([20, 28, 40], 0.15)]
)
def test_likelihood_and_draws_match_the_particles(alt, rate):
    laid, k = track(alt), np.abs(RATES - rate).argmin()
    sizes, weights = particles(alt, RATES[k], laid.usual)
    found = kernels.log_likelihoods(laid, 0, 1, RATES, NOISE)[0, k]
    found += np.log(special.comb(DEPTH, alt)).sum()
    assert found == pytest.approx(np.log(weights.mean()), abs=0.05)

    uniforms = np.random.default_rng(1).random((6, 20_000))
    drawn = kernels.draw_sizes(laid, 0, 1, RATES, NOISE, np.full((1, 20_000), k), uniforms)
    for ours, theirs in zip(drawn, sizes, strict=True):
        below = [weights @ (theirs < x) / weights.sum() for x in np.quantile(ours, [0.1, 0.5, 0.9])]
        assert below == pytest.approx([0.1, 0.5, 0.9], abs=0.03)


@pytest.mark.parametrize("offset", np.linspace(0, 1, 7))
def test_a_step_keeps_its_probability_wherever_it_lands(offset):
    quiet = NOISE._replace(wander=1e-6, large_wander=0, drift=1e-12, jumps=1e-9)
    laid = track([20, 20], quiet, AGES[:2])
    terms = np.empty((3, 1), np.float32)
    jump = kernels._step(laid, 0, -2.0, np.zeros(1), quiet, terms)
    gaps = (np.arange(-20, 21) + offset) * laid.spacing.max()
    total = sum(kernels._density(gap, *terms[1:, 0], jump) for gap in gaps) * laid.spacing.max()
    assert total == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("size", [-8, -5.5, -3, 0])
@pytest.mark.parametrize(("rate", "years"), [(0.3, 4), (-0.2, 4), (0.6, 8), (0.2, 20)])
def test_a_clone_slows_within_a_long_gap(size, rate, years):
    quiet, terms = NOISE._replace(drift=0, competition=0), np.empty((3, 1), np.float32)
    kernels._step(track([9, 9], ages=[60, 60 + years]), 0, size, np.array([rate]), quiet, terms)
    path = integrate.solve_ivp(lambda _, x: rate * realised(special.expit(x)), (0, years), [size])
    assert terms[0, 0] - size == pytest.approx(path.y[0, -1] - size, rel=0.12 if size < -7 else 0.1)


def test_one_visit_says_nothing_about_fitness():
    values = kernels.log_likelihoods(track([9], ages=AGES[:1]), 0, 1, RATES, NOISE)
    assert np.ptp(values) < 1e-9
