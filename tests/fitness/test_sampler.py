"""The sampler against the model as its docstrings state it, simulated here without its code."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from hemaclone.fitness.engine import model, sampler
from hemaclone.fitness.engine.model import Noise, Readings
from hemaclone.fitness.population import EDGES, NEUTRAL, RATES

NOISE = Noise(1e-3, 0.05, 0.2, 0.005, 0.12, 0.03, 0.3, 0.2, 1.5, 0.8, 0.4, -2.0)
AGES = np.array([70.0, 72.0, 75.0])
PRIOR = np.diff(stats.norm.cdf(EDGES, 0.1, 0.15)) + 1e-9
PRIOR /= PRIOR.sum()


def readings(alt, depth, limit=0.0):
    alt = np.vstack([np.zeros(3), alt])
    depths = np.vstack([np.zeros(3), np.full(alt[1:].shape, float(depth))])
    seen, count = np.minimum(2 * (alt + 0.5) / max(depth, 60), 0.9), len(alt)
    limits, missed = limit * (alt == 0), np.full(alt.shape, 0.01)
    return Readings(
        AGES, alt, depths, limits, missed, seen, np.full(count, 2.0), np.zeros(count, int)
    )


def sample(data, noise=NOISE, draws=30_000):
    rng, priors = np.random.default_rng(0), np.tile(PRIOR, (len(data.alt), 1))
    return sampler.run(sampler.with_priors(sampler.start(data, rng), priors), noise, draws, 80, rng)


def hosting(data, clone):
    share = data.seen[clone, 0]
    return NOISE.nesting * (1 / (len(data.seen) - 2) + 2 * share**2 / (1 - share))


def walks(is_inner, seen, times, rng):
    """Gains, and log ratios to the parent, from the dense covariance of a clone's steps."""
    size, years = len(times), np.diff(AGES)
    cell = rng.choice(len(RATES), size, p=PRIOR)
    cell[is_inner & (rng.random(size) < 0.25)] = NEUTRAL
    gain = rng.uniform(EDGES[cell], EDGES[cell + 1])
    rate = model.pace(gain[:, None], seen[:-1], years, NOISE)
    kept = np.exp(-NOISE.turnover * years.mean())
    strays = rng.multivariate_normal([0, 0], [[1, kept], [kept, 1]], size)
    chance = (
        strays
        * (NOISE.fickleness * times[:, None] + NOISE.unsteadiness * abs(gain[:, None]))
        * years
    )
    chance += NOISE.wander * np.sqrt(times[:, None] * years) * rng.normal(size=(size, 2))
    steps = rate * years + chance / np.sqrt(rng.chisquare(6, (size, 1)) / 6)
    path = np.cumsum(np.column_stack([np.zeros(size), steps]), axis=1)
    start = -1.5 + 2.8 * rng.standard_t(3, size) if is_inner else -2 + 2.2 * rng.standard_t(3, size)
    return gain, np.clip(path + start[:, None], -50, 50)


def chance_of(data, clone, vaf, times):
    total = 1.0
    for visit, true in enumerate(vaf.T):
        alt, depth, limit = (part[clone, visit] for part in data[1:4])
        odds, either = NOISE.artefacts * times * np.exp(-true / NOISE.artefact_vaf), 0
        for error, weight in [(2e-5, 1), (2e-5 + NOISE.artefact_vaf, odds)]:
            offered = error + (1 - 2 * error) * true
            spread = NOISE.overdispersion * times**2 + NOISE.sampling**2 * offered
            reads = stats.betabinom(int(depth), offered / spread, (1 - offered) / spread)
            below = 0.01 + 0.99 * sum(map(reads.pmf, range(round(limit * depth))))
            either = either + weight * (below if limit else reads.pmf(alt))
        total = total * either / (1 + odds)
    return total


def weighted_prior(data, disparity, size=60_000):
    """For each arrangement of two variants, draws of the first's fitness with their weights."""
    rng, parts = np.random.default_rng(1), {}
    for parents, is_twin in [((0, 0), 0), *product([(0, 1), (2, 0)], [0, 1])]:
        times, restless = disparity ** (rng.integers(8, size=(2, size)) / 7)
        gains, logs = zip(
            *(walks(p > 0, data.seen[c], restless, rng) for c, p in enumerate(parents, 1)),
            strict=True,
        )
        cells, fitness = np.exp(logs), np.array(gains)
        carried, inner = cells.copy(), int(parents[1] > 0)
        if any(parents):
            cells[inner] *= cells[1 - inner] * (not is_twin)
            carried[1 - inner] = cells.sum(axis=0)
            carried[inner] = carried[1 - inner] if is_twin else cells[inner]
            fitness[inner] = fitness[1 - inner] + fitness[inner] * (not is_twin)
        vafs = carried / (1 + cells.sum(axis=0)) / 2
        weight = NOISE.sharing if is_twin else hosting(data, max(parents)) if any(parents) else 1
        weight = weight * chance_of(data, 1, vafs[0], times) * chance_of(data, 2, vafs[1], times)
        parts[parents, is_twin] = weight, fitness[0]
    return parts


@pytest.mark.parametrize(
    ("alt", "limit", "disparity"),
    [
        ([[6, 9, 12], [5, 10, 11]], 0, 1),
        ([[18, 20, 22], [2, 6, 14]], 0, 1),
        ([[3, 8, 5], [0, 3, 9]], 0, 4),
        ([[8, 7, 9], [0, 0, 5]], 0.05, 1),
    ],
)
def test_the_posterior_matches_importance_sampling_from_the_prior(alt, limit, disparity):
    data = readings(np.array(alt, float), 60, limit)
    draws = sample(data, NOISE._replace(disparity=float(disparity)))
    parts = weighted_prior(data, disparity)
    whole = sum(weight.sum() for weight, _ in parts.values())
    has_twin = np.isinf(draws.logs).any(axis=(1, 2))
    for (parents, is_twin), (weight, _) in parts.items():
        drawn = (draws.parent[:, 1:] == parents).all(axis=1) & (has_twin == is_twin)
        assert drawn.mean() == pytest.approx(weight.sum() / whole, abs=0.03)
    fitness = draws.gain[:, 1] + draws.gain[:, 2] * (draws.parent[:, 1] == 2)
    weights, values = map(np.concatenate, zip(*parts.values(), strict=True))
    expected = weights @ values / whole
    error = np.linalg.norm(weights * (values - expected)) / whole  # of the reference
    assert fitness.mean() == pytest.approx(expected, abs=3 * error + 0.003)


def test_with_no_reads_every_tree_is_drawn_as_often_as_its_prior_weight():
    draws = sample(data := readings(np.array([[9.0, 12, 15], [8, 9, 10], [1, 2, 4]]), 0))
    is_twin, weights = np.isinf(draws.logs[:, 1:, 0]), {}
    for parents, twins in product(product(range(4), repeat=3), product([False, True], repeat=3)):
        up, hosts = np.array([0, *parents]), [p for p in parents if p]
        if up[up[up]].any() or any(twins[p - 1] for p in hosts):
            continue  # a loop, or a twin with something inside it
        each = [
            NOISE.sharing / 2 * bool(p) if twin else hosting(data, p) if p else 1
            for p, twin in zip(parents, twins, strict=True)
        ]
        weights[parents, twins] = np.prod(each)
    assert np.log(sum(weights.values())) == pytest.approx(model._log_trees(data, NOISE), abs=0.005)
    for (parents, twins), weight in weights.items():
        drawn = ((draws.parent[:, 1:] == parents) & (is_twin == twins)).all(axis=1)
        assert drawn.mean() == pytest.approx(weight / sum(weights.values()), rel=0.2, abs=0.002)
