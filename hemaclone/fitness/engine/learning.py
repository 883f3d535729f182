"""Empirical Bayes: the noise and the population that make a cohort's reads most probable."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.model import Integers, Noise, at_level
from hemaclone.fitness.population import LEEWAY, TYPICAL, Mixture, Population

# Weak normal priors on the terms of `Noise`, as a typical value and a standard deviation. That is
# of the log, except for the size, which is a log already.
_BELIEFS = {
    "overdispersion": (3e-4, 1.5),
    "sampling": (0.04, 0.6),
    "artefacts": (0.03, 1.3),
    "artefact_vaf": (0.004, 0.5),
    "wander": (0.06, 0.8),
    "fickleness": (0.02, 0.8),
    "unsteadiness": (0.3, 0.8),
    "turnover": (0.15, 0.5),
    "slowing": (0.5, 1.2),
    "nesting": (0.4, 1.0),
    "sharing": (0.1, 0.7),
    "size": (-4.0, 1.5),
}
_TYPICAL, _WIDTHS = np.array([_BELIEFS[name] for name in Noise._fields[: len(_BELIEFS)]]).T
_IS_LOG = _TYPICAL > 0
_NUDGE = 0.01
_NEW_STUDY = {"disparity": 12.0, "tiring": 0.5}
# Beyond these, a term would be explaining how variants came to be in the table, which no forecast
# should carry forward: those that start from nothing are there because they rose. And twins cannot
# be told from clones that have all but replaced their parents, so they are never taken as common.
_LARGEST = {"slowing": 2.0, "artefacts": 0.5, "sharing": 0.15}
MOST = np.array(
    [
        np.log(_LARGEST[n] / typical) / width if n in _LARGEST else 5
        for n, (typical, width) in _BELIEFS.items()
    ]
)
TYPICAL_NOISE = Noise(*_TYPICAL.tolist())


def noise_at(standard: Floats) -> Noise:
    """Return the noise that lies so many prior standard deviations from the typical."""
    shift = _WIDTHS * standard
    noise = Noise(*np.where(_IS_LOG, _TYPICAL * np.exp(shift), _TYPICAL + shift).tolist())
    # No visit shows what comes after it, but where clones slow, their spurts do not last either.
    return noise._replace(tiring=noise.slowing / 3)


def improve_noise(log_joint: Callable[[tuple[Noise, ...]], Floats], here: Floats) -> Floats:
    """Return one scoring step from ``here``, given a draw of everyone's clones.

    People's own gradients give the curvature too (Berndt et al. 1974).

    Parameters
    ----------
    log_joint
        Gives `model.log_joint` with a row for each person.
    """
    nudged = here + _NUDGE * np.eye(len(here) + 1, len(here), -1)
    logs = log_joint(tuple(map(noise_at, nudged)))
    scores = (logs[:, 1:] - logs[:, :1]).T / _NUDGE
    gradient = scores.sum(axis=1)
    # A term that the reads push towards zero curves on the log scale, and would overshoot.
    bend = np.maximum(-gradient * _WIDTHS, 0) * _IS_LOG
    return np.linalg.solve(scores @ scores.T + np.diag(1 + bend), gradient - here)


def across_studies(noises: Sequence[Noise]) -> Noise:
    """Return the noise of a new study, which may be calmer than these or far noisier."""
    terms = np.array(noises)[:, : len(_BELIEFS)]
    typical = Noise(
        *np.where(_IS_LOG, np.exp(np.log(np.abs(terms)).mean(0)), terms.mean(0)).tolist()
    )
    return at_level(typical._replace(**_NEW_STUDY), (-1, 0))


def better_population(likelihoods: Floats, genes: Integers, start: Population) -> Population:
    """Step towards the most probable population, given P(reads | gain) for each clone."""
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
        options={"eps": 1e-5, "ftol": 0.01 / len(genes), "maxiter": 3},
    )
    return Population(*(centres + widths * found.x.round(3)).tolist())
