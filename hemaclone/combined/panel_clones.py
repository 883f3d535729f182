"""The clones that a panel looks for: how fast they grow, when they arise, how long hosts live."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from hemaclone import fitness
from hemaclone.birth_death import Floats
from hemaclone.fitness.population import EDGES, NEUTRAL, Mixture
from hemaclone.risk.rates import Rates
from hemaclone.risk.read.rate_tables import SEXES
from hemaclone.vocabulary.genes import normalise_gene

OLDEST = 110
FASTEST = float(EDGES[-1])
_SPLITS = 3  # of each of the prior's cells, because slow growth is steeply less likely to matter


@dataclass(frozen=True, eq=False)
class Growth:
    """The distribution of fitness in each gene, and the doubt about it.

    Attributes
    ----------
    rates
        The growth rates considered, per year.
    by_speed
        Their probabilities, with a row for each speed that a gene might have.
    beliefs
        The probability of each speed, with a row for each gene.
    unknown
        The genes of which ``source`` knows nothing.
    """

    rates: Floats
    by_speed: Floats
    beliefs: Floats
    source: str
    unknown: tuple[str, ...] = ()


def growth_of(
    genes: Sequence[str], source: "fitness.Result | fitness.Prior | Mapping[str, float] | None"
) -> Growth:
    """Take the genes' growth from a fit, a prior, stated rates, or else the shipped prior."""
    if isinstance(source, Mapping | pd.Series):
        rates = by_gene(genes, source, "growth")
        if not np.all((rates > 0) & (rates <= FASTEST)):
            raise ValueError(
                f"Growth rates must be above 0 and at most {FASTEST:.1f} a year. Write 15% as 0.15."
            )
        return Growth(rates, np.eye(len(genes)), np.eye(len(genes)), "the rates given")
    prior = fitness.pretrained() if source is None else getattr(source, "prior", source)
    if not isinstance(prior, fitness.Prior):
        raise ValueError("growth must be a fitness.Result, a fitness.Prior or a rate by gene.")
    edges = EDGES[NEUTRAL + 1 :]
    rates = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(_SPLITS) + 0.5) / _SPLITS
    cells = Mixture(prior.population).growing[:, NEUTRAL + 1 :]
    return Growth(
        rates.ravel(),
        np.repeat(cells, _SPLITS, axis=1) / _SPLITS,
        softmax(prior.log_beliefs(genes), axis=(1, 2)).sum(axis=1),
        prior.cohort
        if source is None or source is prior
        else f"a fit that builds on {prior.cohort}",
        tuple(gene for gene in genes if gene not in prior.genes),
    )


def by_gene(genes: Sequence[str], values: Mapping[str, float] | pd.Series, name: str) -> Floats:
    """Look up a number for each gene, however its symbol is cased."""
    known = {normalise_gene(str(gene)): value for gene, value in values.items()}
    if missing := [gene for gene in genes if gene not in known]:
        raise ValueError(f"{name} has no value for {', '.join(missing)}. Give one for every gene.")
    return np.array([known[gene] for gene in genes], float)


@dataclass(frozen=True, eq=False)
class Clones:
    """Everything that is assumed about the clones, with options as in `screen_panel`."""

    growth: Growth
    weights: Floats
    onset_ratio: float
    pool_size: float
    lifespan: Rates | float

    def __post_init__(self) -> None:
        if not 1e-3 <= self.onset_ratio <= 1e3:
            raise ValueError(f"onset_ratio must be from 0.001 to 1000, not {self.onset_ratio}.")
        if not 100 <= self.pool_size <= 1e9:
            raise ValueError(f"pool_size must be from 100 to 1e9 cells, not {self.pool_size}.")
        if not (isinstance(self.lifespan, Rates) or 0 < self.lifespan <= OLDEST):
            raise ValueError(f"lifespan must be a risk.Rates, or an age up to {OLDEST}.")

    def cells(self, vaf: float) -> float:
        """Return the size of a heterozygous clone at this VAF."""
        return self.pool_size * 2 * vaf / (1 - 2 * vaf)

    def onset_rate(self, ages: Floats) -> Floats:
        """Return the rate at which clones arise, relative to that at birth."""
        return self.onset_ratio ** (ages / 80)

    def alive(self, ages: Floats) -> Floats:
        """Return the share of people who live to each age."""
        if isinstance(self.lifespan, Rates):
            return np.mean([np.exp(-self.lifespan.cumulative_mortality(ages, s)) for s in SEXES], 0)
        return (ages < self.lifespan).astype(float)

    def describe(self) -> list[str]:
        """Return the assumptions in words."""
        onset = "a constant rate through life"
        if self.onset_ratio != 1:
            onset = f"a rate that is {self.onset_ratio:g} times as high at 80 as at birth"
        shared = (
            "equally often in each gene" if np.ptp(self.weights) == 0 else "by the weights given"
        )
        if isinstance(self.lifespan, Rates):
            deaths = (
                f"People die by the life table, whatever their clones ({self.lifespan.source})."
            )
        else:
            deaths = f"Everyone lives to {self.lifespan:g}."
        return [
            f"Lasting clones arise at {onset}, {shared}.",
            f"Each starts as one heterozygous cell among {self.pool_size:,.0f}, has no rival, and "
            f"keeps one growth rate, from {self.growth.source}.",
            deaths,
            "The assay is perfect above its threshold, and neutral clones are not counted.",
        ]
