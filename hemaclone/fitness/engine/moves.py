"""The sampler's moves that keep the tree: they change a clone's gain, size or walk.

Each changes ``chain.new``, marks the clones that it ``moved``, and returns the log of the Hastings
correction, which is minus infinity if there is no such move.
"""

import math
from typing import Any, NamedTuple

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import model
from hemaclone.fitness.engine.model import Clones, Integers, Noise, Readings, inlined
from hemaclone.fitness.population import EDGES, cell_of


class Chain(NamedTuple):
    """One family's clones as they are ``now``, and a ``new`` copy for a move to change.

    Attributes
    ----------
    cells
        The clones' own cells now.
    priors
        The prior of each cell of gain by clone: first among normal cells, then inside a clone.
    weights, errors
        Roughly what each visit tells of a clone's log size, and the standard error of them all.
        They set the length of steps, and so only how fast the chain mixes.
    kept
        See `model.memories`.
    bend
        Scratch space for a change to a clone at each visit.
    """

    now: Clones
    new: Clones
    cells: Floats
    readings: Readings
    priors: Floats
    weights: Floats
    errors: Floats
    kept: Floats
    bend: Floats
    moved: Any


@inlined
def reshape(chain: Chain, clone: int, noise: Noise, rng: Any) -> float:
    """Change a clone's gain alone, its walk, its size throughout, or its size at one visit."""
    kind, correction, is_redrawn = rng.random(), 0.0, False
    if kind < 0.1:
        chain.new.gain[clone] += _step(rng) * (0.04 + 0.15 * rng.random())
        return 0.0
    if kind < 0.65:
        correction, is_redrawn = _rewalk(chain, clone, noise, rng)
    else:
        error, chosen = chain.errors[clone], int(rng.random() * len(chain.bend))
        step = _step(rng) * (error if kind < 0.87 else min(2 * error, 1.5 * noise.wander))
        for visit in range(len(chain.bend)):
            chain.bend[visit] = step * (kind < 0.87 or visit == chosen)
    if rng.random() < (0.5 if chain.now.parent[clone] else 0.15):
        _trade(chain, clone)
    else:
        _shift(chain, clone, rng.random() < 0.7)
    follow(chain, clone, noise)
    return correction - (log_walk(chain, chain.new, clone, noise) if is_redrawn else 0.0)


@inlined
def _step(rng: Any) -> float:
    """A step of about two standard errors, and now and then of many."""
    level = 2 * rng.random() - 1
    return float(math.copysign(0.3, level) + 2.5 * level + 8 * level**9)


@inlined
def _rewalk(chain: Chain, clone: int, noise: Noise, rng: Any) -> tuple[float, bool]:
    """Bend a walk about the size that the reads show best.

    Its gain is nudged, or some of its noise is drawn afresh from the prior, or all of both is.
    Returns the correction, and whether that still lacks the new walk's density.
    """
    now, new, bend, ages = chain.now, chain.new, chain.bend, chain.readings.ages
    way, steps = rng.random(), len(ages) - 1
    fresh, correction, centre = 0.0, 0.0, 0.0
    surprise, log_variances, _, _ = model.walk(now, clone, chain.readings, chain.kept, noise)
    if way < 0.25:
        new.gain[clone] += _step(rng) * 3 * chain.errors[clone] / max(ages[steps] - ages[0], 1.0)
    elif way < 0.6:
        fresh, correction = (
            0.15 + 0.85 * rng.random(),
            model.log_student(surprise, log_variances, steps),
        )
    else:
        new.gain[clone] = draw_gain(chain, clone, rng)
        correction = model.log_student(surprise, log_variances, steps)
        correction += math.log(gain_prior(chain, now, clone) / gain_prior(chain, new, clone))
        fresh, surprise, steps = 1.0, 0.0, 0

    draw_walk(
        chain, clone, fresh * model.draw_scale(surprise, steps, rng) if fresh else 0.0, noise, rng
    )
    noises = 0.0
    for visit in range(1, len(ages)):
        years, share = ages[visit] - ages[visit - 1], chain.readings.seen[clone, visit - 1]
        change = model.ratio(now, clone, visit) - model.ratio(now, clone, visit - 1)
        noises += change - years * model.pace(now.gain[clone], share, years, noise)
        bend[visit] += math.sqrt(1 - fresh * fresh) * noises
        bend[visit] -= model.ratio(now, clone, visit) - model.ratio(now, clone, 0)
        centre += chain.weights[clone, visit] * bend[visit]
    for visit in range(len(ages)):
        bend[visit] -= centre
    return correction, fresh > 0


@inlined
def draw_walk(chain: Chain, clone: int, scale: float, noise: Noise, rng: Any) -> None:
    """Fill ``bend`` with a walk from 0 at the clone's new gain, with noise on this scale."""
    ages, stray = chain.readings.ages, 0.0
    chain.bend[0] = 0.0
    for visit in range(1, len(ages)):
        years, chance = ages[visit] - ages[visit - 1], 0.0
        share = chain.readings.seen[clone, visit - 1]
        rate = model.pace(chain.new.gain[clone], share, years, noise)
        if scale:
            stray, chance = model.wobble(
                stray, chain.kept[visit], chain.new.gain[clone], years, noise, rng
            )
        chain.bend[visit] = chain.bend[visit - 1] + rate * years + scale * chance


@inlined
def log_walk(chain: Chain, clones: Clones, clone: int, noise: Noise) -> float:
    surprise, log_variances, _, _ = model.walk(clones, clone, chain.readings, chain.kept, noise)
    return model.log_student(surprise, log_variances, len(chain.bend) - 1)


@inlined
def draw_gain(chain: Chain, clone: int, rng: Any) -> float:
    """Draw from the prior of a clone's gain, where it newly is."""
    priors, left, cell = chain.priors[min(chain.new.parent[clone], 1), clone], rng.random(), 0
    while cell < len(priors) - 1 and left > priors[cell]:
        left, cell = left - priors[cell], cell + 1
    return float(EDGES[cell] + rng.random() * (EDGES[cell + 1] - EDGES[cell]))


@inlined
def gain_prior(chain: Chain, clones: Clones, clone: int) -> float:
    """Return the prior density of a clone's gain."""
    if not EDGES[0] < clones.gain[clone] < EDGES[-1]:
        return 0.0
    cell, is_inner = cell_of(clones.gain[clone]), min(clones.parent[clone], 1)
    return float(chain.priors[is_inner, clone, cell] / (EDGES[cell + 1] - EDGES[cell]))


@inlined
def _shift(chain: Chain, clone: int, with_inner: bool) -> None:
    """Bend a clone, and perhaps those inside it, at the cost of all other cells."""
    for other in range(1, len(chain.moved)):
        if other == clone or (with_inner and is_inside(chain.new.parent, other, clone)):
            chain.moved[other] = True
            for visit in range(len(chain.bend)):
                chain.new.logs[other, visit] += chain.bend[visit]


@inlined
def _trade(chain: Chain, clone: int) -> None:
    """Bend a clone's log ratio to its parent, and keep their sum."""
    parent, cells = chain.new.parent[clone], chain.cells
    chain.moved[parent] = True
    for visit in range(len(chain.bend)):
        part = cells[clone, visit] / (cells[clone, visit] + cells[parent, visit])
        excess = math.log(1 + part * (math.exp(chain.bend[visit]) - 1))
        chain.new.logs[clone, visit] += chain.bend[visit] - excess
        chain.new.logs[parent, visit] -= excess


@inlined
def follow(chain: Chain, but: int, noise: Noise) -> None:
    """Let the gains of all clones but one follow any change in their rise against their parents."""
    now, new, ages, last = chain.now, chain.new, chain.readings.ages, len(chain.bend) - 1
    for clone in range(1, len(chain.moved) if last else 0):
        is_changed = chain.moved[clone] or chain.moved[new.parent[clone]]
        if is_changed and clone != but and not model.is_twin(new, clone):
            before = model.ratio(now, clone, last) - model.ratio(now, clone, 0)
            after = model.ratio(new, clone, last) - model.ratio(new, clone, 0)
            slowed = model.pace(1.0, chain.readings.seen[clone, last // 2], 0.0, noise)
            change = max(after / slowed, after) - max(before / slowed, before)
            new.gain[clone] += change / (ages[last] - ages[0])


@inlined
def is_inside(parent: Integers, clone: int, other: int) -> bool:
    while clone and clone != other:
        clone = parent[clone]
    return clone == other
