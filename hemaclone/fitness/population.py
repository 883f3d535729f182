"""How fitness is spread over variants and genes: the prior that each clone borrows from.

A variant is growing, neutral or shrinking. Genes differ in the share of their variants that grow
and in how fast those grow, and both are pooled across genes. Each gene's pair is integrated out
on a grid.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logsumexp, ndtr

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.model import inlined
from hemaclone.uncertainty import midpoints

SLOWEST = 0.02
"""A fitness closer than this to 0 counts as neutral."""
_BEND, _RATIO, NEUTRAL = 0.1, 1.11, 44
_ABOVE = (SLOWEST + _BEND) * _RATIO ** np.arange(NEUTRAL + 1) - _BEND
EDGES = np.concatenate([-_ABOVE[::-1], _ABOVE])
"""Of the cells of gain in fitness, from −12 to 12 a year."""
RATES = midpoints(EDGES)

SHARES = np.linspace(-4.5, 4.5, 25)
"""The grid of a gene's log odds that a variant grows."""
SPEEDS = np.linspace(np.log(0.03), np.log(2), 57)
"""The grid of the log median fitness of a gene's growing variants."""

# Of growing and shrinking variants, far from the usual speed, as with a second driver or a
# treatment. Their tail is heavier than the noise's, so that strong evidence beats the prior.
_OUTLIERS = 0.02


@inlined
def cell_of(gain: float) -> int:
    """Return the cell of `EDGES` that holds a gain, which may lie beyond them."""
    steps = math.ceil(math.log((abs(gain) + _BEND) / (SLOWEST + _BEND)) / math.log(_RATIO))
    return NEUTRAL + int(math.copysign(max(steps, 0), gain))


class Population(NamedTuple):
    """What the genes have in common, each on an unbounded scale.

    Attributes
    ----------
    share, log_share_spread
        The mean and log standard deviation over genes of the log odds of growing.
    speed, log_speed_spread
        The same for the log median fitness of growing variants.
    log_clone_spread
        The log standard deviation of log fitness among a gene's growing variants.
    shrinking, log_shrink_rate
        The log odds that a variant that is not growing shrinks, and its log median rate.
    """

    share: float
    log_share_spread: float
    speed: float
    log_speed_spread: float
    log_clone_spread: float
    shrinking: float
    log_shrink_rate: float


# Weak normal priors, which matter only in a small cohort: their centres, then their widths.
TYPICAL = Population(0.0, 0.0, np.log(0.15), np.log(0.5), np.log(0.5), -2.0, np.log(0.12))
LEEWAY = Population(1.0, 0.4, 0.8, 0.4, 0.3, 1.0, 0.4)


def _cells(log_median: Floats | float, spread: float) -> Floats:
    """Return the probability of each cell above neutral, under a log-normal."""
    mass = np.diff(ndtr((np.log(_ABOVE) - np.asarray(log_median)[..., None]) / spread)) + 1e-12
    return mass / mass.sum(axis=-1, keepdims=True)


def _rates(log_median: Floats | float, spread: float) -> Floats:
    return (1 - _OUTLIERS) * _cells(log_median, spread) + _OUTLIERS * _cells(np.log(0.5), 1.0)


@dataclass(frozen=True, eq=False)
class Mixture:
    """The distribution of fitness at each point of the genes' grid, thinned by ``stride``."""

    population: Population
    stride: int = 1

    @cached_property
    def shares(self) -> Floats:
        return expit(SHARES[:: self.stride])

    @cached_property
    def growing(self) -> Floats:
        """The probability of each cell of fitness for a growing variant, by the gene's speed."""
        spread = np.exp(self.population.log_clone_spread)
        return np.pad(_rates(SPEEDS[:: self.stride], spread), ((0, 0), (NEUTRAL + 1, 0)))

    @cached_property
    def not_growing(self) -> Floats:
        shrinking = expit(self.population.shrinking)
        below = _rates(self.population.log_shrink_rate, 0.7)[::-1]
        return np.concatenate([shrinking * below, [1 - shrinking], np.zeros(len(_ABOVE) - 1)])

    @property
    def means(self) -> Floats:
        """The mean gain by share and speed, less outliers, which are not the gene's doing."""
        growing = _cells(SPEEDS, np.exp(self.population.log_clone_spread)) @ RATES[NEUTRAL + 1 :]
        return np.outer(self.shares, growing) + (1 - self.shares[:, None]) * (
            self.not_growing @ RATES
        )

    @cached_property
    def log_gene_prior(self) -> Floats:
        """By share and speed, for a gene of which nothing is known."""
        p = self.population
        share = (SHARES[:: self.stride, None] - p.share) / np.exp(p.log_share_spread)
        speed = (SPEEDS[:: self.stride] - p.speed) / np.exp(p.log_speed_spread)
        log_density = -0.5 * (share**2 + speed**2)
        return log_density - logsumexp(log_density)

    def by_clone(self, likelihoods: Floats) -> Floats:
        """Return P(a clone's reads) by clone, share and speed, from P(reads | fitness)."""
        growing, other = likelihoods @ self.growing.T, likelihoods @ self.not_growing
        return other[:, None, None] + self.shares[:, None] * (growing - other[:, None])[:, None, :]

    def by_gene(self, likelihoods: Floats, genes: NDArray[np.intp], count: int) -> Floats:
        """Return the log-likelihood of each gene's clones, by gene, share and speed."""
        total = np.zeros((count, self.log_gene_prior.size))
        for part in blocks(len(genes)):
            clones = np.log(self.by_clone(likelihoods[part])).reshape(len(genes[part]), -1)
            rows = np.arange(len(clones))
            total += (
                sparse.coo_array((rows * 0 + 1.0, (genes[part], rows)), (count, len(rows))) @ clones
            )
        return total.reshape(count, *self.log_gene_prior.shape)

    def clone_priors(self, likelihoods: Floats, genes: NDArray[np.intp], beliefs: Floats) -> Floats:
        """Return each clone's prior over fitness given all *other* clones.

        ``beliefs`` is each gene's posterior. Dividing out a clone's own reads keeps them from
        being counted twice.
        """
        priors = np.empty_like(likelihoods)
        for part in blocks(len(genes)):
            priors[part] = self.average(beliefs[genes[part]] / self.by_clone(likelihoods[part]))
        return priors

    def average(self, beliefs: Floats) -> Floats:
        """Return the distribution of fitness under each set of weights over share and speed."""
        other = beliefs.sum(axis=2) @ (1 - self.shares)
        cells = (self.shares @ beliefs) @ self.growing + other[:, None] * self.not_growing
        return cells / cells.sum(axis=1, keepdims=True)


def blocks(size: int) -> list[slice]:
    """Cut a range of rows into pieces that keep temporary arrays small."""
    return [slice(start, start + 500) for start in range(0, size, 500)]
