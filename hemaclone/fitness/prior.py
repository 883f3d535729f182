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
from hemaclone.fitness.engine.kernels import Noise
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
    "damping": float,
    "spread": float,
    "depth": float | None,
}


@dataclass(frozen=True, eq=False, repr=False)
class Prior(Displayed):
    """The noise and the fitness by gene, as learned from one cohort.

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
    damping, spread
        Forecasts keep this share of the expected growth, and gain this standard deviation of log
        odds for each year ahead. Both are set by forecasting the cohort's own last visits.
    depth
        That cohort's median read depth, if known.
    """

    noise: Noise
    population: Population
    cohort: str
    ages: tuple[float, float]
    genes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    damping: float = 1.0
    spread: float = 0.0
    depth: float | None = None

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
        for gene, weights in zip(genes, beliefs.reshape(len(genes), -1), strict=True):
            points = _POINTS.reshape(-1, 2)
            spread = np.cov(points.T, aweights=weights, ddof=0) + _CELL_VARIANCE
            summaries[gene] = np.round([*weights @ points, *spread[0], spread[1, 1]], 6).tolist()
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


@cache
def pretrained() -> Prior:
    """Return the prior that comes with the package, fitted on SardiNIA (Fabre et al. 2022)."""
    return Prior.load(saved.SHIPPED / "fitness.json")
