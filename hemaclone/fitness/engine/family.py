"""Posterior draws of one person's clones, and what follows from them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtrc, ndtri

from hemaclone.birth_death import RENEWAL_RATE, Floats
from hemaclone.fitness.engine import forecast, model
from hemaclone.fitness.engine.model import Clones, Integers, Noise, Readings
from hemaclone.fitness.population import SLOWEST
from hemaclone.uncertainty import midpoints

DRAWS = 400
RELATIONS = ("same", "inside", "around", "apart")
SAME, INSIDE, AROUND, APART = range(4)
STEP = 0.5
"""The years in each step of a forecast."""
HORIZONS = np.arange(0, 40 + STEP, STEP)
"""Years ahead, over which waiting times are interpolated."""

# A chain leaves a tree slowly, and no prior on trees is right, so raw frequencies are too sure.
TEMPERING = 0.55
_BRISK = 0.1  # a year
_MEASURABLE = 0.004  # of cells
_MOST_SWING = 4  # times, by which a clone may both rise and fall against its parent
_LEAST_PLAUSIBLE, _MOST_ERRORS = 0.001, 5  # for a walk, and for a reading about its clone


@dataclass(frozen=True, eq=False)
class Family:
    """Draws of the clones in one person. Arrays have an axis for draws, then clones, then visits.

    The same random numbers serve every question, so that an answer does not depend on what else
    was asked.
    """

    readings: Readings
    noise: Noise
    draws: Clones
    seed: int
    _beyond: dict[int, Floats] = field(default_factory=dict)

    @cached_property
    def _noises(self) -> Noise:
        """The noise in each draw."""
        return model.at_level(self.noise, self.draws.level.T)

    @cached_property
    def _mean_noise(self) -> Noise:
        """The noise at the draws' mean levels."""
        return model.at_level(self.noise, self.draws.level.mean(axis=0))

    @cached_property
    def _homes(self) -> Integers:
        """The clone that each variant founded or, if it is a twin, shares."""
        is_twin = np.isinf(self.draws.logs[:, :, 0])
        return np.where(is_twin, self.draws.parent, np.arange(is_twin.shape[1]))

    @cached_property
    def within(self) -> NDArray[np.bool_]:
        """Whether each variant's clone (rows) is, or lies inside, each other's."""
        parent = self.draws.parent
        draw, clone = np.indices(parent.shape)
        within, ancestor = np.zeros((*parent.shape, parent.shape[1]), bool), clone
        within[:, :, 0] = True
        while ancestor.any():
            within[draw, clone, ancestor] = True
            ancestor = parent[draw, ancestor]
        return np.take_along_axis(within, self._homes[:, None], 2)

    @cached_property
    def shares(self) -> Floats:
        """The share of all cells that are in each clone or inside it."""
        cells = self.within.mT.astype(float) @ np.exp(self.draws.logs)
        return cells / cells[:, :1]

    @cached_property
    def relations(self) -> NDArray[np.int8]:
        """How each clone (rows) stands to each other, as an index of `RELATIONS`."""
        return (APART - 2 * self.within - self.within.mT).astype(np.int8)

    @cached_property
    def p_relations(self) -> Floats:
        """The probability of each relation, by clone and other clone."""
        shares = np.stack([(self.relations == kind).mean(axis=0) for kind in range(4)], axis=-1)
        return shares**TEMPERING / (shares**TEMPERING).sum(axis=-1, keepdims=True)

    @cached_property
    def _ratios(self) -> Floats:
        """The log ratio of each variant's clone to its parent."""
        draw, logs = np.arange(len(self._homes))[:, None], self.draws.logs
        return logs[draw, self._homes] - logs[draw, self.draws.parent[draw, self._homes]]

    @cached_property
    def _gains(self) -> Floats:
        """Each variant's gain as it was during the visits, with its strays but not its wander.

        Of the rise that its lasting gain leaves over, the strays' part follows from the variances.
        """
        gain, ages, seen = self.draws.gain, self.readings.ages, self.readings.seen[:, :-1]
        if len(ages) == 1:
            return gain
        years, middles, noise = np.diff(ages), midpoints(ages), self._noises
        rates = model.pace(gain[..., None], seen, years, self.noise)
        fickleness = np.reshape(noise.fickleness, (-1, 1, 1))
        reach = (fickleness + noise.unsteadiness * np.abs(gain[..., None])) * years
        kept = np.exp(-noise.turnover * np.abs(middles[:, None] - middles))
        strays, wander = (
            np.einsum("dcv,dcv->dc", reach @ kept, reach),
            np.c_[noise.wander] ** 2 * years.sum(),
        )
        part, steady = strays / (strays + wander), rates @ years
        rise = steady + part * (self._ratios[..., -1] - self._ratios[..., 0] - steady)
        rise += np.sqrt(part * wander) * np.random.default_rng([self.seed, 2]).normal(
            size=gain.shape
        )
        midway = np.sqrt(self.shares[..., 1:] * self.shares[..., :-1])
        slowed = np.where(rise > 0, model.pace(1.0, midway, 0.0, self.noise) @ years, years.sum())
        return np.where(gain == 0, 0, rise / slowed)  # twins and normal cells have none

    def _totals(self, gains: Floats) -> Floats:
        return np.einsum("dco,do->dc", self.within, gains)

    def _carried(self, rates: Floats) -> Floats:
        """Average clones' rates over the cells that carry each variant at the last visit."""
        cells = np.exp(self.draws.logs[:, :, -1])
        total, carried = np.einsum("dco,xdc->xdo", self.within, np.array([cells * rates, cells]))
        return total / carried

    @cached_property
    def own_fitness(self) -> Floats:
        """Of each variant's clone alone: its gain and those of the clones around it."""
        return self._totals(self._gains)

    @cached_property
    def fitness(self) -> Floats:
        """Of the cells that carry each variant, with any clones inside it."""
        return self._carried(self.own_fitness)

    @cached_property
    def p_growing(self) -> Floats:
        """The probability of a lasting fitness above neutral, a brisk one, or a plain doubling."""
        lasting, first = self._carried(self._totals(self.draws.gain)), self.shares[:, :, 0]
        has_doubled = (first > _MEASURABLE) & (self.shares[:, :, -1] > 2 * first)
        is_fit = (np.minimum(lasting, self.fitness) > SLOWEST) | (self.fitness > _BRISK)
        return (is_fit | has_doubled).mean(axis=0)

    @property
    def growth(self) -> Floats:
        """As `fitness`, but slowed to the clones' sizes at the last visit."""
        rates = model.pace(self._gains, self.shares[:, :, -1], 0.0, self.noise)
        return self._carried(self._totals(rates))

    def vafs(self, shares: Floats) -> Floats:
        """Return the true VAFs that go with shares of cells."""
        second, copies = self.readings.second, self.readings.copies
        return (shares + shares[:, second] * (second > 0)[:, None]) / copies[:, None]

    @cached_property
    def is_unexplained(self) -> NDArray[np.bool_]:
        """Whether each clone's readings are beyond anything that the model expects."""
        readings, steps = self.readings, max(len(self.readings.ages) - 1, 1)
        surprise = np.median(forecast.filtered(self.draws, readings, self.noise)[0], axis=0)
        depth, fitted = np.maximum(readings.depth, 1), self.vafs(self.shares).mean(axis=0)
        a, b = model.read_shape(fitted, depth, 1, self._mean_noise)
        error = np.sqrt(1 / depth + 1 / (a + b) + self.noise.artefact_vaf / 4) / 2
        is_off = np.abs(np.sqrt(readings.alt / depth) - np.sqrt(fitted)) > _MOST_ERRORS * error
        is_off &= (readings.depth > 0) & (readings.limit == 0)
        ratios = self._ratios
        rise = (ratios - np.minimum.accumulate(ratios, axis=2)).max(axis=2)
        fall = (np.maximum.accumulate(ratios, axis=2) - ratios).max(axis=2)
        swings = (np.minimum(rise, fall) > np.log(_MOST_SWING)).mean(axis=0) > 0.9
        is_wild = fdtrc(steps, model.DEGREES, surprise / steps) < _LEAST_PLAUSIBLE
        return is_off.any(axis=1) | swings | is_wild & (steps > 1)  # one step is always steady

    def shares_at(self, ages: Floats) -> Floats:
        """Return `shares` at any ages: interpolated between visits, and grown beyond them."""
        known, paths = [self.readings.ages], [self.shares]
        for way, years in ((1, ages.max() - known[0][-1]), (-1, known[0][0] - ages.min())):
            if years > 0:
                beyond, shares = self._grown(way, int(np.ceil(years / STEP)))
                known.append(beyond)
                paths.append(shares)
        order = np.argsort(grid := np.concatenate(known))
        position = np.interp(ages, grid[order], np.arange(len(grid)))
        before, after = order[np.floor(position).astype(int)], order[np.ceil(position).astype(int)]
        path, lag = np.concatenate(paths, axis=2), position % 1
        # A geometric mean of shares can only fall short of their sum, so the clones still fit.
        return path[:, :, before] ** (1 - lag) * path[:, :, after] ** lag

    def _grown(self, way: int, steps: int) -> tuple[Floats, Floats]:
        """Return the ages and shares of so many steps after the last visit, or before the first."""
        if self._beyond.get(way, np.empty(0)).shape[-1] < steps:
            rng = np.random.default_rng([self.seed, 2 + way])
            self._beyond[way] = forecast.grow(
                self.draws, self.readings, way * STEP, steps, self.noise, rng
            )
        edge = self.readings.ages[::way][-1]
        return edge + way * STEP * np.arange(1, steps + 1), self._beyond[way][:, :, :steps]

    def measured_at(self, clones: Integers, ages: Floats, depths: Floats) -> Floats:
        """Return the VAFs that tests of these depths would report, with a row for each."""
        distinct, which = np.unique(ages, return_inverse=True)
        vafs = self.vafs(self.shares_at(distinct))[:, clones, which].T
        for row in np.flatnonzero(np.isfinite(depths)):
            rng, depth = np.random.default_rng([self.seed, 0, clones[row]]), round(depths[row])
            has_artefact = rng.random(DRAWS) < model.p_artefact(vafs[row], self._noises)
            offered = rng.beta(*model.read_shape(vafs[row], depth, has_artefact, self._noises))
            vafs[row] = rng.binomial(depth, offered) / depth
        return vafs

    def _future(self, clone: int) -> Floats:
        """Return the true VAF by `HORIZONS` and draw."""
        shares = np.concatenate([self.shares[:, :, -1:], self._grown(1, len(HORIZONS) - 1)[1]], 2)
        return self.vafs(shares)[:, clone].T

    def years_to(self, clone: int, vaf: float) -> Floats:
        """Return draws of the years from the last visit until the true VAF reaches ``vaf``."""
        return _first_crossing(np.log(self._future(clone) + 1e-30), np.log(vaf))

    def years_to_measure(self, clone: int, depth: float, power: float) -> float:
        """Return the wait at which two tests would show a growing clone's median rise."""
        vafs = self._future(clone)[:, self.fitness[:, clone] > 0]
        if not vafs.size:
            return np.inf
        # On the arcsine scale the reads' noise hardly depends on the VAF.
        variance = 1 / depth + 1 / np.add(*model.read_shape(vafs, depth, 0, self._mean_noise))
        angle = 2 * np.arcsin(np.sqrt(vafs))
        z = np.median((angle - angle[0]) / np.sqrt(variance + variance[0]), axis=1, keepdims=True)
        return float(_first_crossing(z, ndtri(0.95) + ndtri(power))[0])

    def onsets(self, pool_size: float) -> Floats:
        """Return the age at which each clone was one cell; NaN where it is not growing.

        A surviving clone's size is about an exponential draw times the mean of the birth-death
        process's live lines, so that draw and its first measurable size give its age. Its fitness
        is taken to have been the same all along, and where it was not, the age can be negative.
        """
        fitness, (ages, cells) = (
            np.where(self.own_fitness > 0, self.own_fitness, np.nan),
            self._firsts,
        )
        excess = np.maximum(pool_size * cells - 1, 0)
        onsets = ages - np.log1p(excess * fitness / (RENEWAL_RATE + fitness)) / fitness
        draw, inner, outer = np.nonzero(self.relations[:, :, 1:] == INSIDE)
        latest = onsets.copy()  # no clone is older than one that it lies in
        np.fmax.at(latest, (draw, inner), onsets[draw, outer + 1])
        return np.where(np.isnan(onsets), np.nan, latest)

    @cached_property
    def _firsts(self) -> tuple[Floats, Floats]:
        """The age at which each clone was first measurable, and its odds then over its luck."""
        shares = self.shares
        visit = (shares >= np.minimum(shares.max(axis=2, keepdims=True), _MEASURABLE)).argmax(2)
        share = np.take_along_axis(shares, visit[..., None], 2)[..., 0]
        luck = np.random.default_rng(self.seed).exponential(size=share.shape)
        return self.readings.ages[visit], share / np.maximum(1 - share, 0.05) / luck


def _first_crossing(curves: Floats, level: float) -> Floats:
    """Return where each column first reaches the level, in years, or infinity if it never does."""
    reached = curves >= level
    after, columns = reached.argmax(axis=0), np.arange(curves.shape[1])
    before = np.maximum(after - 1, 0)
    rise = np.maximum(curves[after, columns] - curves[before, columns], 1e-12)
    early = (curves[after, columns] - level) / rise * (HORIZONS[after] - HORIZONS[before])
    return np.where(reached.any(axis=0), HORIZONS[after] - early, np.inf)
