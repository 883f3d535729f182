"""Carry draws of a family's clones on beyond their visits, and say how well they fit those."""

import math
from typing import Any

import numpy as np

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import model
from hemaclone.fitness.engine.model import Clones, Noise, Readings, kernel


@kernel
def filtered(draws: Clones, readings: Readings, noise: Noise) -> Floats:
    """Return the surprise, stray and doubt of each clone's `model.walk`, by draw and clone."""
    size, count, visits = draws.logs.shape
    result, kept = np.zeros((3, size, count)), np.empty(visits)
    model.memories(readings.ages, noise, kept)
    for draw in range(size):
        one = Clones(draws.parent[draw], draws.gain[draw], draws.logs[draw], draws.level[draw])
        own = model.at_level(noise, one.level)
        for clone in range(1, count):
            surprise, _, stray, doubt = model.walk(one, model.home(one, clone), readings, kept, own)
            result[0, draw, clone], result[1, draw, clone] = surprise, stray
            result[2, draw, clone] = doubt
    return result


def grow(
    draws: Clones,
    readings: Readings,
    step: float,
    steps: int,
    noise: Noise,
    rng: np.random.Generator,
) -> Floats:
    """Carry each draw on from the last visit, or back from the first if the step is negative.

    Returns the share of cells in or inside each clone, by draw, clone and step.
    """
    if step < 0:
        draws = draws._replace(logs=draws.logs[..., ::-1].copy())
        readings = readings._replace(
            ages=readings.ages[::-1].copy(), seen=readings.seen[:, ::-1].copy()
        )
    (surprise, stray, doubt), ages = filtered(draws, readings, noise), readings.ages
    freedom = model.DEGREES + len(ages) - 1
    scales = np.sqrt((model.DEGREES + surprise) / rng.chisquare(freedom, surprise.shape))
    strays = stray / scales + np.sqrt(doubt) * rng.normal(size=stray.shape)
    gaps = np.append(abs(ages[-1] - ages[-2:][0]), np.full(steps - 1, abs(step)))
    kept, logs = np.exp(-noise.turnover * (gaps + abs(step)) / 2), draws.logs[..., -1].copy()
    draws = draws._replace(gain=draws.gain / (1 + noise.tiring * np.abs(draws.gain)))
    return _grow(draws, logs, strays, scales, step, kept, noise, rng)


@kernel
def _grow(
    draws: Clones,
    logs: Floats,
    strays: Floats,
    scales: Floats,
    step: float,
    kept: Floats,
    noise: Noise,
    rng: Any,
) -> Floats:
    size, count = logs.shape
    result = np.empty((size, count, len(kept)))
    cells, shares, changes = np.empty((count, 1)), np.empty((count, 1)), np.zeros(count)
    for done in range(len(kept) + 1):  # step by step, so that a longer forecast extends a shorter
        for draw in range(size):
            parent, own = draws.parent[draw], model.at_level(noise, draws.level[draw])
            largest = -math.inf
            for clone in range(count):
                largest = max(largest, logs[draw, clone])
            for clone in range(count):
                is_twin = logs[draw, clone] == -math.inf
                cells[clone, 0] = (
                    0.0 if is_twin else math.exp(max(logs[draw, clone] - largest, -300))
                )
            model.carriers(parent, cells, shares)
            for clone in range(count if done else 0):
                result[draw, clone, done - 1] = shares[clone, 0]
            for clone in range(1, count if done < len(kept) else 0):
                gain = draws.gain[draw, clone]
                rate = model.pace(gain, shares[clone, 0], step, own)
                stray, chance = model.wobble(strays[draw, clone], kept[done], gain, step, own, rng)
                strays[draw, clone], changes[clone] = (
                    stray,
                    rate * step + scales[draw, clone] * chance,
                )
            for clone in range(1, count):
                ancestor = clone
                while ancestor:
                    logs[draw, clone] += changes[ancestor]
                    ancestor = parent[ancestor]
    return result
