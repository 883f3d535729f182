"""Posterior draws of each clone's whole course, and what follows from them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import expit, ndtri, stdtrit

from hemaclone.birth_death import RENEWAL_RATE, Floats
from hemaclone.fitness.engine import kernels
from hemaclone.fitness.engine.competition import Competition
from hemaclone.fitness.engine.kernels import Integers, Noise
from hemaclone.fitness.series import Series
from hemaclone.uncertainty import even_levels

DRAWS = 1000
HORIZONS = np.append(0, np.geomspace(0.1, 40, 36))
"""Years ahead, over which waiting times are interpolated."""
USUAL = even_levels(100)
"""The quantiles of its gene's fitness that a clone may be redrawn to."""
_REDRAWS = 4  # at most; a fitness is redrawn about once in 20 years
_THINNED = slice(2, None, 4)
_SIZES = np.linspace(-30, 30, 601)


def stratified(rows: int, rng: np.random.Generator) -> Floats:
    """Return rows of `DRAWS` evenly spread probabilities, each row in its own random order."""
    return rng.permuted(np.tile(even_levels(DRAWS), (rows, 1)), axis=1)


class _Shocks(NamedTuple):
    """The random numbers behind forecasts and onsets, with a column per draw."""

    normal: Floats
    jump: Floats
    jumps_at: Floats
    luck: Floats
    artefacts_at: Floats
    redrawn_at: Floats
    redrawn_to: Integers


@dataclass(frozen=True, eq=False)
class Paths:
    """Joint draws of fitness (a row per clone) and of log odds (a row per visit).

    ``usual`` has the `USUAL` quantiles of fitness in each clone's gene. See `Prior` for the last
    two. The same random numbers serve every clone and age, so that an answer does not depend on
    what else was asked.
    """

    series: Series
    noise: Noise
    competition: Competition
    fitness: np.ndarray
    sizes: np.ndarray
    usual: Floats
    seed: int
    damping: float
    spread: float

    @cached_property
    def _shocks(self) -> _Shocks:
        rng = np.random.default_rng(self.seed)
        normal, jump, jumps_at, luck, artefacts_at = stratified(5, rng)
        return _Shocks(
            ndtri(normal),
            kernels.JUMP_SCALE * stdtrit(kernels.JUMP_DEGREES, jump),
            jumps_at,
            -np.log(luck),
            artefacts_at / (1 - artefacts_at),
            -np.log(stratified(_REDRAWS, rng)).cumsum(axis=0) / self.noise.turnover,
            (stratified(_REDRAWS, rng) * len(USUAL)).astype(np.int64),
        )

    def size_at(self, clones: Integers, ages: Floats, draws: slice = slice(None)) -> Floats:
        """Return draws of the log odds: interpolated between visits, and grown beyond them."""
        series = self.series
        first, last = series.first[clones], series.last[clones]
        inside = np.clip(ages, series.age[first], series.age[last])
        # Ages are below 1,000, so this orders all visits by clone and then by age.
        order = 1000 * series.visits["clone"].to_numpy() + series.age
        after = np.clip(np.searchsorted(order, 1000 * clones + inside), first, last)
        before = np.maximum(after - 1, first)
        gap = np.maximum(series.age[after] - series.age[before], 1e-9)
        lag = ((series.age[after] - inside) / gap)[:, None]
        size = (1 - lag) * self.sizes[after, draws] + lag * self.sizes[before, draws]

        years = (ages - inside)[:, None]
        pressure = self.competition.at(clones, ages) - self.competition.at(clones, inside)
        shift, variance, p_jump = kernels.step_noise(size, np.abs(years), self.noise)
        grown = self._grow(size, self._growth(clones, years, draws))
        variance += (self.noise.unsteadiness * (grown - size)) ** 2 / np.maximum(abs(years), 1e-9)
        variance += (self.spread * years) ** 2
        grown += shift - self.noise.competition * pressure[:, None]
        shocks = self._shocks
        jump = (shocks.jumps_at[draws] < p_jump) * shocks.jump[draws]
        return np.clip(grown + np.sqrt(variance) * shocks.normal[draws] + jump, -30, 30)

    def _grow(self, size: Floats, growth: Floats) -> Floats:
        """Return the size after this much fitness times years, slowing all the way."""
        return np.interp(np.interp(size, _SIZES, self._needed) + growth, self._needed, _SIZES)

    @cached_property
    def _needed(self) -> Floats:
        """The fitness times years that takes a clone from the first of `_SIZES` to each."""
        return cumulative_trapezoid(1 / kernels.realised(_SIZES, self.noise), _SIZES, initial=0)

    def _growth(self, clones: Integers, years: Floats, draws: slice) -> Floats:
        """Return fitness summed over the years, as it is redrawn now and then from the gene's.

        The fitted one is that of the middle of the last interval.
        """
        series, span, shocks = self.series, np.abs(years), self._shocks
        last = series.last[clones]
        since = (series.age[last] - series.age[np.maximum(last - 1, series.first[clones])]) / 2
        fitness, usual = self.fitness[clones, draws], self.usual[clones]
        growth = fitness * span
        for when, which in zip(shocks.redrawn_at, shocks.redrawn_to, strict=True):
            redrawn = usual[:, which[draws]]
            growth += (redrawn - fitness) * np.clip(span + since[:, None] - when[draws], 0, span)
            fitness = redrawn
        return self.damping * np.sign(years) * growth

    def measured_at(self, clones: Integers, ages: Floats, depths: Floats) -> Floats:
        """Return draws of the VAF that sequencing to the given depths would report."""
        copies = self.series.copies[clones, None]
        sizes = self.size_at(clones, ages)
        odds = kernels.artefact_odds(sizes, copies, self.noise) * np.isfinite(depths)[:, None]
        a, b = kernels.read_shape(sizes, copies, self._shocks.artefacts_at < odds, self.noise)
        vafs = a / (a + b)
        for row in np.flatnonzero(np.isfinite(depths)):
            rng, depth = np.random.default_rng(self.seed + 1), round(depths[row])
            vafs[row] = rng.binomial(depth, rng.beta(a[row], b[row])) / depth
        return vafs

    def future_vafs(self, clone: int) -> tuple[Floats, Floats]:
        """Return the true VAF by `HORIZONS` and draw, and those draws' fitness."""
        ages = self.series.age[self.series.last[clone]] + HORIZONS
        sizes = self.size_at(np.full(len(ages), clone), ages, _THINNED)
        return expit(sizes) / self.series.copies[clone], self.fitness[clone, _THINNED]

    def years_to(self, clone: int, vaf: float) -> Floats:
        """Return draws of the years from the last visit until the true VAF reaches ``vaf``."""
        return _first_crossing(np.log(self.future_vafs(clone)[0]), np.log(vaf))

    def years_to_measure(self, clone: int, depth: float, power: float) -> float:
        """Return the wait at which two tests would show a growing clone's median rise."""
        vafs, fitness = self.future_vafs(clone)
        vafs = vafs[:, fitness > 0]
        if not vafs.size:
            return np.inf
        # On the arcsine scale the reads' noise does not depend on the VAF.
        variance = 1 / depth + self.noise.overdispersion + self.noise.sampling**2 * vafs
        angle = 2 * np.arcsin(np.sqrt(vafs))
        z = np.median((angle - angle[0]) / np.sqrt(variance + variance[0]), axis=1, keepdims=True)
        return float(_first_crossing(z, ndtri(0.95) + ndtri(power))[0])

    def onsets(self, pool_size: float) -> Floats:
        """Return draws of the age at which each clone was one cell; NaN where it is not growing.

        A surviving clone's size is about an exponential draw times the mean of the birth-death
        process's live lines, so that draw and the size today give its age. The fitness is taken
        to have been the same all along, and where it was not, the age can come out negative.
        """
        last = self.series.last
        others = np.maximum(1 - self.competition.rivals, 0.01)[:, None]
        cells = pool_size * np.exp(self.sizes[last, _THINNED]) / others
        fitness = self.fitness[:, _THINNED]
        fitness = np.where(fitness > 0, fitness, np.nan)
        excess = np.maximum(cells / self._shocks.luck[_THINNED] - 1, 0)
        years = np.log1p(excess * fitness / (RENEWAL_RATE + fitness)) / fitness
        return self.series.age[last, None] - years


def _first_crossing(curves: Floats, level: float) -> Floats:
    """Return where each column first reaches the level, in years, or infinity if it never does."""
    reached = curves >= level
    after, columns = reached.argmax(axis=0), np.arange(curves.shape[1])
    before = np.maximum(after - 1, 0)
    rise = np.maximum(curves[after, columns] - curves[before, columns], 1e-12)
    early = (curves[after, columns] - level) / rise * (HORIZONS[after] - HORIZONS[before])
    return np.where(reached.any(axis=0), HORIZONS[after] - early, np.inf)
