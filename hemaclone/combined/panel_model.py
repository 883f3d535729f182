"""The clones that a panel looks for, and what a test finds of them after a negative one.

The number of clones above a size at each age is the exact birth-death law, summed over onsets.
A detectable clone has so many cells that it is taken to grow without noise, so it spends a fixed
window between the threshold and the late size. Clones then only rise, and what a test finds
depends on no earlier test but the last.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid

from hemaclone import fitness
from hemaclone.birth_death import RENEWAL_RATE, Floats, SurvivingClone
from hemaclone.io import common
from hemaclone.risk import Rates
from hemaclone.uncertainty import midpoints
from hemaclone.vocabulary import normalise_gene

OLDEST = 110
FASTEST = 3.2  # a year, where the fitness model's range ends
_SPLITS = 3  # of each of the prior's cells, because slow growth is steeply less likely to matter
FEWEST_CELLS = 100
"""The smallest detectable clone whose later growth may be taken as free of noise."""
_LIFE = np.linspace(0, OLDEST, 10 * OLDEST + 1)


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

    @cached_property
    def by_gene(self) -> Floats:
        """The probability of each rate, with a row for each gene."""
        return self.beliefs @ self.by_speed


def growth_of(
    genes: Sequence[str], source: fitness.Result | fitness.Prior | Mapping[str, float] | None
) -> Growth:
    """Take the genes' growth from a fit, a prior, stated rates, or else the shipped prior."""
    if isinstance(source, Mapping | pd.Series):
        rates = by_gene(genes, source, "growth")
        if not np.all((rates > 0) & (rates <= FASTEST)):
            raise ValueError(
                f"Growth rates must be above 0 and at most {FASTEST} a year. Write 15% as 0.15."
            )
        return Growth(rates, np.eye(len(genes)), np.eye(len(genes)), "the rates given")
    prior = fitness.pretrained() if source is None else getattr(source, "prior", source)
    if not isinstance(prior, fitness.Prior):
        raise ValueError("growth must be a fitness.Result, a fitness.Prior or a rate by gene.")
    edges, cells, beliefs = prior.growing(genes)
    rates = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(_SPLITS) + 0.5) / _SPLITS
    by_speed = np.repeat(cells, _SPLITS, axis=1) / _SPLITS
    origin = f"a fit that builds on {prior.cohort}" if hasattr(source, "prior") else prior.cohort
    unknown = tuple(gene for gene in genes if gene not in prior.genes)
    return Growth(rates.ravel(), by_speed, beliefs, origin, unknown)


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
            hazards = [self.lifespan.cumulative_mortality(ages, sex) for sex in common.SEX.options]
            return np.exp(-np.array(hazards)).mean(axis=0)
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


class Outcomes:
    """Expected numbers of clones per person born, if one arises each year at birth's rate.

    Attributes
    ----------
    mattering
        By growth rate, the clones that reach the late size in a living person.
    """

    def __init__(self, clones: Clones, late_vaf: float) -> None:
        self._clones, self._late_cells = clones, clones.cells(late_vaf)
        self._late = self._above(self._late_cells)
        in_life = np.diff(self._late) * clones.alive(midpoints(_LIFE))
        self._late_in_life = np.pad(in_life.cumsum(axis=1), ((0, 0), (1, 0)))
        self.mattering = self._late_in_life[:, -1]

    def after_negative(self, threshold: float, ages: Floats) -> Floats:
        """Return the clones caught in time, and those recalled needlessly.

        The axes are these two outcomes, the growth rate, the previous test and this test. The
        previous test has one more place than ``ages``, the last, which stands for none.
        """
        cells = self._clones.cells(threshold)
        window = np.log(self._late_cells / cells) / self._clones.growth.rates[:, None]

        def turning_late(total: Floats) -> Floats:
            """Count clones that turn late in this test's window, but not in the previous one's."""
            closes = _at(total, ages + window)
            opens = np.maximum(_at(total, ages)[:, None], _previous(closes))
            return np.maximum(closes[:, None] - opens, 0)

        caught = turning_late(self._late_in_life)
        detectable = _at(self._above(cells), ages)
        new = detectable[:, None] - _previous(detectable)
        too_late = _at(self._late, ages)[:, None] - _previous(_at(self._late, ages + window))
        early = self._clones.alive(ages) * (new - np.maximum(too_late, 0))
        return np.stack([caught, np.maximum(early - caught, 0)])

    def _above(self, cells: float) -> Floats:
        """Return the clones of at least this size, by growth rate and age, if nobody died."""
        clone = SurvivingClone(RENEWAL_RATE + self._clones.growth.rates[:, None], RENEWAL_RATE)
        # The onset rate is exponential in age, so its convolution with the law is a running sum.
        onset = self._clones.onset_rate(_LIFE)
        return onset * cumulative_trapezoid(clone.at_least(cells, _LIFE) / onset, _LIFE, initial=0)


def _at(curves: Floats, ages: Floats) -> Floats:
    ages = np.broadcast_to(ages, (len(curves), ages.shape[-1]))
    return np.array([np.interp(x, _LIFE, y) for x, y in zip(ages, curves, strict=True)])


def _previous(values: Floats) -> Floats:
    return np.pad(values, ((0, 0), (0, 1)))[:, :, None]
