"""One generation of sequential Monte Carlo over the two hypotheses about onset.

Fetal particles have λ = 0 and live in two dimensions, the others in three. Every density here is
taken within a hypothesis, so a particle is only ever weighed against proposals of its own kind.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from hemaclone import parallel
from hemaclone.birth_death import Floats
from hemaclone.mpn.abc.matching import Matcher
from hemaclone.mpn.model import PARAMETERS, largest_q
from hemaclone.mpn.prior import Prior
from hemaclone.uncertainty import weighted_interval

# Of proposals. It bounds the weights on the wide plateau of late, fast clones, which steps seldom
# reach, and lets a lost hypothesis return.
_PRIOR_SHARE = 0.25
_LEAST_SHARE = 0.1  # for the less probable hypothesis, so that the Bayes factor stays measurable
_CENTRES = 200  # few, so that weighing a particle costs the same however many there are
_FEWEST_TO_PERTURB = 10
_BATCH_SIZES = (8_000, 24_000)


@dataclass(frozen=True, eq=False)
class Generation:
    """Weighted particles whose simulated cohorts came within ``tolerance`` of the patients."""

    tolerance: float
    simulations: int
    parameters: Floats
    weights: Floats
    distances: Floats

    @property
    def fetal(self) -> np.ndarray:
        return self.parameters[:, 2] == 0

    @property
    def p_fetal(self) -> float:
        return float(self.weights[self.fetal].sum() / self.weights.sum())

    @property
    def acceptance(self) -> float:
        return len(self.weights) / self.simulations

    @property
    def estimates(self) -> Floats:
        """The mean, lower and upper of each parameter, one parameter to a row."""
        interval = weighted_interval(self.parameters, self.weights)
        return np.column_stack([self.weights @ self.parameters, *interval])

    def describe(self) -> dict[str, float]:
        """Return this generation's row of the history."""
        names = [f"{name}_{part}" for name in PARAMETERS for part in ("mean", "lower", "upper")]
        return {
            "tolerance": self.tolerance,
            "simulations": self.simulations,
            "acceptance": self.acceptance,
            "effective_size": effective_size(self.weights),
            **dict(zip(names, self.estimates.ravel().tolist(), strict=True)),
            "p_fetal": self.p_fetal,
        }


def effective_size(weights: Floats) -> float:
    """Return the number of equally weighted particles that these weights are worth."""
    return float(weights.sum() ** 2 / (weights**2).sum()) if weights.any() else 0.0


class _Steps:
    """Gaussian steps in (log Δ, q, λ) from one hypothesis's particles, with their covariance."""

    def __init__(
        self, particles: Floats, weights: Floats, share: float, rng: np.random.Generator
    ) -> None:
        self.share, self.fetal = share, particles[0, 2] == 0
        self.dimensions = 2 if self.fetal else 3
        points = self._points(particles)
        self.root = np.linalg.cholesky(np.cov(points.T, aweights=weights))
        self.centres = rng.choice(points, _CENTRES, p=weights / weights.sum())

    def _points(self, parameters: Floats) -> Floats:
        return np.column_stack([np.log(parameters[:, 0]), parameters[:, 1 : self.dimensions]])

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        noise = rng.standard_normal((size, self.dimensions))
        centres = self.centres.take(rng.integers(_CENTRES, size=size), axis=0)
        drawn = np.zeros((size, 3))
        drawn[:, : self.dimensions] = centres + noise @ self.root.T
        drawn[:, 0] = np.exp(drawn[:, 0])
        return drawn

    def density(self, parameters: Floats) -> Floats:
        own = (parameters[:, 2] == 0) == self.fetal
        whiten = np.linalg.inv(self.root).T
        squares = cdist(
            self._points(parameters[own]) @ whiten, self.centres @ whiten, "sqeuclidean"
        )
        volume = (2 * np.pi) ** (self.dimensions / 2) * np.diag(self.root).prod()
        density = np.zeros(len(parameters))
        density[own] = np.exp(-0.5 * squares).mean(axis=1)
        return density / (volume * parameters[:, 0])


class Proposal:
    """A mixture of the prior and of steps from the last generation, under each hypothesis.

    Impossible proposals are dropped and not redrawn, which scales the whole density by one
    constant and so leaves the weights alone.
    """

    def __init__(self, prior: Prior, last: Generation | None, rng: np.random.Generator) -> None:
        self.prior = prior
        fetal_share = np.clip(last.p_fetal if last else 0.5, _LEAST_SHARE, 0.5)
        self.fresh = replace(prior, p_fetal=fetal_share) if 0 < prior.p_fetal < 1 else prior
        self.low, self.high = np.array([prior.bounds(name) for name in PARAMETERS]).T
        self.steps: list[_Steps] = []
        if last is None:
            return
        kinds = [
            kind
            for kind in (last.fetal, ~last.fetal)
            if effective_size(last.weights[kind]) >= _FEWEST_TO_PERTURB
        ]
        shares = np.array([max(last.weights[kind].sum(), _LEAST_SHARE) for kind in kinds])
        for kind, share in zip(kinds, (1 - _PRIOR_SHARE) * shares / shares.sum(), strict=True):
            self.steps.append(_Steps(last.parameters[kind], last.weights[kind], share, rng))

    @property
    def _prior_share(self) -> float:
        return _PRIOR_SHARE if self.steps else 1.0

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Return those of ``size`` proposals that are possible, in random order."""
        fresh, *counts = rng.multinomial(size, [self._prior_share, *(s.share for s in self.steps)])
        moved = [steps.draw(count, rng) for steps, count in zip(self.steps, counts, strict=True)]
        drawn = np.concatenate([self.fresh.sample(fresh, rng=rng).to_numpy(), *moved])
        delta, q, mean_onset = drawn.T
        low, high = self.low, self.high
        possible = (delta >= low[0]) & (delta <= high[0]) & (q >= low[1]) & (q <= high[1])
        possible &= (mean_onset == 0) | ((mean_onset >= low[2]) & (mean_onset <= high[2]))
        possible &= q <= largest_q(delta)
        return drawn.take(rng.permutation(np.flatnonzero(possible)), axis=0)

    def log_weights(self, parameters: Floats) -> Floats:
        """Return the log of the prior's density over the proposal's."""
        delta, q, mean_onset = (
            self.prior.distribution(name).pdf(column)
            for name, column in zip(PARAMETERS, parameters.T, strict=True)
        )
        fetal = parameters[:, 2] == 0
        cdf = self.prior.distribution("mean_onset").cdf
        onset = np.where(fetal, 1.0, mean_onset / (cdf(self.high[2]) - cdf(self.low[2])))
        within = delta * q / self.prior.valid_mass * onset
        target, fresh = (
            within * np.where(fetal, prior.p_fetal, 1 - prior.p_fetal)
            for prior in (self.prior, self.fresh)
        )
        moved = sum(steps.share * steps.density(parameters) for steps in self.steps)
        with np.errstate(divide="ignore"):
            return np.log(target / (self._prior_share * fresh + moved))


def next_generation(
    matcher: Matcher,
    prior: Prior,
    last: Generation | None,
    *,
    tolerance: float,
    particles: int,
    budget: int,
    rng: np.random.Generator,
    threads: int | None,
    report: Callable[[int], object],
) -> Generation | None:
    """Return the first ``particles`` proposals within ``tolerance``, or None past ``budget``.

    How the work is cut into batches depends on neither the threads nor the budget, so neither
    changes the particles. ``report`` is called with the number of simulations so far.
    """
    proposal = Proposal(prior, last, rng)

    def try_batch(size: int, stream: np.random.Generator) -> tuple[int, Floats]:
        parameters = proposal.draw(size, stream)
        distances = matcher.distances(parameters, tolerance, stream)
        kept = np.flatnonzero(distances < np.inf)
        return len(parameters), np.column_stack([parameters[kept], distances[kept], kept + 1])

    found: list[Floats] = []
    accepted = proposed = simulations = 0
    rate = 1.0 if last is None else last.acceptance
    while accepted < particles:
        size, count = _batches((particles - accepted) / rate)
        affordable = [size] * min(count, (budget - simulations) // size)
        batches = parallel.run_seeded(try_batch, affordable, rng=rng, threads=threads)
        for tried, rows in batches:
            rows[:, -1] += simulations
            found.append(rows)
            accepted, simulations = accepted + len(rows), simulations + tried
        report(simulations)
        if accepted < particles and len(affordable) < count:
            return None
        proposed += size * count
        rate = (accepted + 1) / proposed

    rows = np.concatenate(found)[:particles]
    parameters, distances, needed = rows[:, :3].copy(), rows[:, 3].copy(), int(rows[-1, 4])
    weights = softmax(proposal.log_weights(parameters) + matcher.log_selection(parameters))
    return Generation(tolerance, needed, parameters, weights, distances)


def _batches(proposals: float) -> tuple[int, int]:
    """Return the size and number of the next batches: an even number, for two threads."""
    smallest, largest = _BATCH_SIZES
    count = 2 * int(np.clip(np.ceil(proposals / (2 * smallest)), 1, 8))
    return int(np.clip(np.ceil(proposals / count), 100, largest)), count
