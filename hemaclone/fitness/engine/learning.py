"""Empirical Bayes: the noise and the population that make a cohort's reads most probable."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import logit, logsumexp

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.kernels import Integers, Noise
from hemaclone.fitness.population import LEEWAY, TYPICAL, Mixture, Population
from hemaclone.fitness.series import Series

# Weak normal priors on the terms of `Noise`, as a typical value and a standard deviation. That is
# of the log, except for the two terms that may be negative.
_BELIEFS = {
    "overdispersion": (5e-4, 1.5),
    "sampling": (0.04, 0.8),
    "artefacts": (0.02, 1.3),
    "artefact_vaf": (0.004, 0.5),
    "drift": (2.6e-5, 1.2),
    "wander": (0.04, 1.0),
    "turnover": (0.07, 0.8),
    "jumps": (0.005, 1.2),
    "competition": (1.0, 0.5),
    "crowding": (0.4, 1.0),
    "start": (-4.0, 2.0),
    "start_spread": (1.3, 0.5),
    "slowing": (0.0, 0.2),
    "unsteadiness": (0.3, 1.0),
    "large_wander": (0.1, 1.0),
    "artefact_fading": (100.0, 1.5),
}
_TYPICAL, _WIDTHS = np.array([_BELIEFS[name] for name in Noise._fields]).T
_IS_LOG = np.array([name not in ("start", "slowing") for name in Noise._fields])
_NUDGE = 0.01


def _noise(standard: Floats) -> Noise:
    shift = _WIDTHS * standard
    return Noise(*np.where(_IS_LOG, _TYPICAL * np.exp(shift), _TYPICAL + shift).tolist())


def _standard(noise: Noise) -> Floats:
    shift = noise - _TYPICAL
    shift[_IS_LOG] = np.log(np.array(noise)[_IS_LOG] / _TYPICAL[_IS_LOG])
    return shift / _WIDTHS


def first_guess(series: Series) -> Noise:
    """Return typical noise, with clones starting where the cohort's do."""
    visits = series.visits.iloc[series.first[:-1]]
    share = (visits["alt_reads"] + 0.5) / visits["depth"] * series.copies
    start = float(np.median(logit(np.minimum(share, 0.99))))
    return Noise(*_TYPICAL.tolist())._replace(start=start)


def improve_noise(log_evidence: Callable[[Noise], Floats], noise: Noise) -> tuple[Noise, float]:
    """Take one scoring step, and return the new noise and the gain in log posterior.

    The clones' own gradients give the curvature too (Berndt et al. 1974), so a step needs only
    one pass over the reads for each term.

    Parameters
    ----------
    log_evidence
        Gives the log-probability of each clone's reads.
    """
    here, before = _standard(noise), log_evidence(noise)
    nudged = here + _NUDGE * np.eye(len(here))
    scores = np.array([log_evidence(_noise(point)) - before for point in nudged]) / _NUDGE
    gradient = scores.sum(axis=1)
    # A term that the reads push towards zero curves on the log scale, and would overshoot.
    bend = np.maximum(-gradient * _WIDTHS, 0) * _IS_LOG
    step = np.linalg.solve(scores @ scores.T + np.diag(1 + bend), gradient - here)
    step /= max(np.abs(step).max() / 1.5, 1)
    for _ in range(3):
        there = np.clip(here + step, -5, 5)
        gain = (log_evidence(_noise(there)) - before).sum() - (there @ there - here @ here) / 2
        if gain > 0:
            return _noise(there), float(gain)
        step /= 3
    return noise, 0.0


def best_population(likelihoods: Floats, genes: Integers, start: Population) -> Population:
    """Return the most probable population, given P(reads | fitness) for each clone."""
    centres, widths = np.array(TYPICAL), np.array(LEEWAY)

    @lru_cache(4)  # the other four terms only weigh the genes' grid
    def by_gene(*within_gene: float) -> Floats:
        mixture = Mixture(Population(*TYPICAL[:4], *within_gene), stride=2)
        return mixture.by_gene(likelihoods, genes, int(genes.max()) + 1)

    def loss(standard: Floats) -> float:
        population = Population(*centres + widths * standard)
        log_joint = by_gene(*population[4:]) + Mixture(population, stride=2).log_gene_prior
        return standard @ standard / 2 - logsumexp(log_joint, axis=(1, 2)).sum()

    found = minimize(
        loss,
        (np.array(start) - centres) / widths,
        method="L-BFGS-B",
        bounds=[(-5, 5)] * len(start),
        options={"eps": 1e-5, "ftol": 0.01 / len(genes), "maxiter": 40},
    )
    return Population(*(centres + widths * found.x).tolist())
