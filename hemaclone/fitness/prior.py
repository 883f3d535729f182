"""What a cohort teaches about noise and genes, in a form that one new person can borrow."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax

from hemaclone import saved
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.model import Noise
from hemaclone.fitness.population import EDGES, NEUTRAL, SHARES, SPEEDS, Mixture, Population
from hemaclone.text import Displayed

KIND = "fitness prior"
_POINTS = np.stack(np.meshgrid(SHARES, SPEEDS, indexing="ij"), axis=-1)
_CELL_VARIANCE = np.diag([np.diff(SHARES)[0] ** 2, np.diff(SPEEDS)[0] ** 2]) / 12
_LAYOUT = {
    "noise": dict.fromkeys(Noise._fields, float),
    "population": dict.fromkeys(Population._fields, float),
    "cohort": str,
    "ages": [float, 2],
    "genes": {str: [float, 5]},
}


@dataclass(frozen=True, eq=False, repr=False)
class Prior(Displayed):
    """The noise and the fitness by gene, as learned from one cohort or several.

    Attributes
    ----------
    noise, population
        What all clones and all genes have in common.
    cohort
        Where it was learned, with the citation.
    ages
        The youngest and oldest age in that cohort.
    genes
        By gene, a normal approximation to the posterior of its share and speed (see
        `Population`): two means, then the variance, covariance and variance.
    """

    noise: Noise
    population: Population
    cohort: str
    ages: tuple[float, float]
    genes: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def log_beliefs(self, genes: Sequence[str]) -> Floats:
        """Return the log prior of each gene on the grid of share and speed, up to a constant."""
        beliefs = np.repeat(Mixture(self.population).log_gene_prior[None], len(genes), axis=0)
        for index, gene in enumerate(genes):
            if gene in self.genes:
                share, speed, *spread = self.genes[gene]
                gap = _POINTS - (share, speed)
                precision = np.linalg.inv([spread[:2], spread[1:]])
                beliefs[index] = -0.5 * (gap @ precision * gap).sum(axis=-1)
        return beliefs

    def growing(self, genes: Sequence[str]) -> tuple[Floats, Floats, Floats]:
        """Return the distribution of fitness among these genes' growing variants.

        The arrays are the edges of the cells of fitness, the cells' probabilities at each speed
        that a gene might have, and each gene's probability of each speed.
        """
        by_speed = Mixture(self.population).growing[:, NEUTRAL + 1 :]
        speeds = softmax(self.log_beliefs(genes), axis=(1, 2)).sum(axis=1)
        return EDGES[NEUTRAL + 1 :].copy(), by_speed, speeds

    def updated(self, genes: Sequence[str], beliefs: Floats) -> Prior:
        """Return this prior with the given genes' posteriors in place of what it held."""
        summaries = dict(self.genes)
        for gene, weights in zip(genes, beliefs, strict=True):
            mean, spread = _moments(weights)
            summaries[gene] = np.round([*mean, *spread[0], spread[1, 1]], 6).tolist()
        return replace(self, genes=summaries)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the prior as JSON. It holds nobody's data."""
        named = {"noise": self.noise._asdict(), "population": self.population._asdict()}
        saved.save(path, KIND, vars(self) | named)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Prior:
        """Read a prior that `save` wrote."""

        def build(noise: Any, population: Any, ages: Any, **rest: Any) -> Prior:
            floats = {name: float(value) for name, value in noise.items()}
            return cls(Noise(**floats), Population(**population), ages=tuple(ages), **rest)

        return saved.load(path, KIND, build, _LAYOUT)

    def __repr__(self) -> str:
        return f"Fitness prior for {len(self.genes)} genes, from {self.cohort}"


def _moments(weights: Floats) -> tuple[Floats, Floats]:
    points, weights = _POINTS.reshape(-1, 2), weights.ravel()
    return weights @ points, np.cov(points.T, aweights=weights, ddof=0) + _CELL_VARIANCE


def breadth(beliefs: Floats) -> Floats:
    """Return the area over which each gene's beliefs in its share and speed are spread."""
    return np.sqrt([np.linalg.det(_moments(weights)[1]) for weights in beliefs])


@cache
def pretrained(*, ukctocs: bool = True) -> Prior:
    """Return the prior that comes with the package.

    It is learned from SardiNIA (Fabre et al. 2022), the untreated people of Bolton et al. 2020, and
    the controls of UKCTOCS (Watson et al. 2024). That study's cases were chosen because they
    developed AML, so they would make everyone's clones look fast.

    Parameters
    ----------
    ukctocs
        False gives the prior of the other two studies, for an analysis that is judged on UKCTOCS.
    """
    return Prior.load(saved.SHIPPED / ("fitness.json" if ukctocs else "fitness_no_ukctocs.json"))
