"""The sampler's moves that change the tree. They work as those of `moves` do."""

import math
from typing import Any

import numpy as np

from hemaclone.fitness.engine import model, moves
from hemaclone.fitness.engine.model import Clones, Noise, inlined
from hemaclone.fitness.engine.moves import Chain

_TWINS = 0.4  # of the offers that `refound` makes

_Hint = tuple[float, float, float, float]
"""A clone's mean log ratio to its parent and its gain, each with about its standard error."""


@inlined
def regraft(chain: Chain, clone: int, other: int, noise: Noise) -> float:
    """Move a clone, with all inside it, into another.

    Its old parent gains as many cells and the new one gives them up, so that no VAF changes.
    """
    now, new, cells, old = chain.now, chain.new, chain.cells, chain.now.parent[clone]
    if other == old or moves.is_inside(now.parent, other, clone) or model.is_twin(now, clone):
        return -math.inf
    new.parent[clone], log_jacobian = other, 0.0
    chain.moved[old] = chain.moved[other] = True
    for visit in range(len(chain.bend)):
        taken = 0.0
        for inner in range(1, len(cells)):
            taken += cells[inner, visit] * moves.is_inside(now.parent, inner, clone)
        if taken >= cells[other, visit]:
            return -math.inf
        more = math.log(1 + taken / cells[old, visit])
        less = math.log(1 - taken / cells[other, visit])
        new.logs[old, visit] += more
        new.logs[other, visit] += less
        log_jacobian -= more + less
    moves.follow(chain, 0, noise)
    return log_jacobian


@inlined
def swap(chain: Chain, one: int, other: int) -> float:
    """Exchange two variants' places in the tree."""
    now, new = chain.now, chain.new
    for clone in range(1, len(chain.moved) if other else 0):
        source = other if clone == one else one if clone == other else clone
        parent = now.parent[source]
        new.parent[clone] = other if parent == one else one if parent == other else parent
        new.gain[clone], chain.moved[clone] = now.gain[source], source != clone
        for visit in range(len(chain.bend)):
            new.logs[clone, visit] = now.logs[source, visit]
    return 0.0 if other else -math.inf


@inlined
def refound(chain: Chain, clone: int, parent: int, noise: Noise, rng: Any) -> float:
    """Take out a clone that has nothing inside it, and found it afresh or make it a twin.

    This is a reversible jump (Green 1995). Its cells go back to its old parent and come from the
    new. Its walk is drawn from the prior, and its gain and size from near what its reads suggest.
    """
    now, new, bend, old = chain.now, chain.new, chain.bend, chain.now.parent[clone]
    is_twin, correction = rng.random() < _TWINS, math.log(_TWINS)
    for other in range(1, len(chain.moved)):
        if now.parent[other] == clone:
            return -math.inf
    if parent == clone or model.is_twin(now, parent) or (is_twin and not parent):
        return -math.inf
    if not model.is_twin(now, clone):
        for visit in range(len(bend)):
            new.logs[old, visit] = math.log(chain.cells[old, visit] + chain.cells[clone, visit])
        correction = _log_offer(chain, now, clone, _hint(chain, clone, old, noise), noise)

    new.parent[clone], new.gain[clone] = parent, 0.0
    chain.moved[old] = chain.moved[parent] = True
    if is_twin:
        correction -= math.log(_TWINS)
        for visit in range(len(bend)):
            new.logs[clone, visit] = -math.inf
    else:
        hint = size, error, gain, leeway = _hint(chain, clone, parent, noise)
        gain, size = gain + leeway * rng.standard_t(3), size + error * rng.standard_t(3)
        new.gain[clone] = gain if rng.random() < 0.5 else moves.draw_gain(chain, clone, rng)
        moves.draw_walk(chain, clone, model.draw_scale(0.0, 0, rng), noise, rng)
        for visit in range(len(bend)):
            size -= chain.weights[clone, visit] * bend[visit]
        for visit in range(len(bend)):
            new.logs[parent, visit] -= np.logaddexp(0.0, size + bend[visit])
            new.logs[clone, visit] = new.logs[parent, visit] + size + bend[visit]
        correction -= _log_offer(chain, new, clone, hint, noise)
    moves.follow(chain, clone, noise)
    return correction


@inlined
def _hint(chain: Chain, clone: int, parent: int, noise: Noise) -> _Hint:
    """Fit a line to the log ratio that a clone's reads would give it in a parent that lacks it."""
    ages, seen, weights = chain.readings.ages, chain.readings.seen[clone], chain.weights[clone]
    size, middle, rise, spread = 0.0, 0.0, 0.0, 1e-3
    for visit in range(len(ages)):
        middle += weights[visit] * ages[visit]
    for visit in range(len(ages)):
        total, years = 0.0, ages[visit] - middle
        for other in range(len(chain.cells)):
            total += chain.cells[other, visit]
        part = min(seen[visit] * total / math.exp(chain.new.logs[parent, visit]), 0.9)
        ratio = weights[visit] * math.log(part / (1 - part))
        size, rise, spread = size + ratio, rise + ratio * years, spread + weights[visit] * years**2
    error = min(chain.errors[clone] * (1 + math.exp(size)), 1.0)
    gain = max(rise / model.pace(1.0, seen[len(ages) // 2], 0.0, noise), rise) / spread
    return size, error, gain, min(0.02 + (error + noise.wander) / math.sqrt(spread), 0.5)


@inlined
def _log_offer(chain: Chain, clones: Clones, clone: int, hint: _Hint, noise: Noise) -> float:
    """Return the log density with which `refound` would offer this clone."""
    size, error, gain, leeway = hint
    for visit in range(len(chain.bend)):
        size -= chain.weights[clone, visit] * model.ratio(clones, clone, visit)
    either = moves.gain_prior(chain, clones, clone) + model.student(
        clones.gain[clone] - gain, leeway
    )
    chance = (1 - _TWINS) * model.student(size, error) * either / 2
    return math.log(chance) + moves.log_walk(chain, clones, clone, noise)
