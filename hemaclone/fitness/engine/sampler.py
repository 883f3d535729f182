"""Draw one person's tree, gains and clone sizes from their posterior, by Metropolis-Hastings.

Reads pin down the cells that carry each variant, and the prior ties each clone to its parent. So
there are moves that keep the first as they are, and moves that keep the second.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import model
from hemaclone.fitness.engine.model import Clones, Integers, Noise, Readings, inlined, kernel
from hemaclone.fitness.population import EDGES, NEUTRAL, cell_of

_PASSENGERS = 0.25  # of variants inside a clone: neutral, and seen only because it grew
_MOST_NODES = 1024
_FURTHEST = 300.0  # in log size, beyond which a clone is nothing or everything


@kernel
def start(readings: Readings, noise: Noise, rng: Any) -> Clones:
    """Put each clone, largest first, in one at random that has about enough cells to spare."""
    count, visits = readings.seen.shape
    own, parent = np.zeros((count, visits)), np.zeros(count, np.int64)
    own[0] = 1.0
    for clone in np.argsort(-readings.seen[1:].sum(axis=1), kind="mergesort") + 1:
        wanted, best = readings.seen[clone], -math.inf
        for other in range(count):
            lacking = np.maximum(wanted - own[other], 0.0).sum() / wanted.sum()
            score = -math.log(rng.standard_exponential()) - 30 * lacking + 2 * (other == 0)
            score += math.inf if readings.second[other] == clone else 0.0
            if own[other, 0] > 0 and score > best:
                parent[clone], best = other, score
        own[clone] = np.minimum(wanted, 0.97 * own[parent[clone]])
        own[parent[clone]] -= own[clone]
    clones = Clones(parent, np.zeros(count), np.log(own), rng.integers(0, model.LEVELS, 1))
    for clone in range(1, count):
        clones.gain[clone] = min(max(_apparent_gain(clones, clone, readings, noise), -1.0), 1.0)
    return clones


class _Point(NamedTuple):
    """Clones, with their own ``cells`` and the log prior of each one's course and gain."""

    clones: Clones
    cells: Floats
    terms: Floats


class _Bench(NamedTuple):
    """What a chain works out once, and then its scratch space."""

    priors: Floats
    log_priors: Floats
    log_inner_priors: Floats
    kept: Floats
    weights: Floats
    errors: Floats
    room: Floats
    nodes: Floats
    memo: Floats
    shares: Floats
    bend: Floats
    moved: Any


@kernel
def run(
    readings: Readings, now: Clones, priors: Floats, noise: Noise, draws: int, moves: int, rng: Any
) -> Clones:
    """Move ``now`` on in place, and return a draw after every so many moves.

    ``priors`` has each clone's prior probability of each cell of gain.
    """
    count, visits = now.logs.shape
    nodes = np.minimum(4 * np.sqrt(readings.depth), _MOST_NODES)
    # Roughly what each reading tells of a log size, which sets the length of steps.
    information = 1 / (1 / (readings.alt + 0.3) + 0.002)
    totals = information.sum(axis=1)
    weights = information / totals.reshape(-1, 1)
    inner = (1 - _PASSENGERS) * priors
    inner[:, NEUTRAL] += _PASSENGERS
    bench = _Bench(
        priors,
        np.log(priors / (EDGES[1:] - EDGES[:-1])),
        np.log(inner / (EDGES[1:] - EDGES[:-1])),
        model.memories(readings.ages, noise),
        weights,
        1 / np.sqrt(totals),
        _room(readings, weights),
        nodes,
        np.full((model.LEVELS if noise.disparity > 1 else 1, count, visits, int(nodes.max()) + 2), np.nan),
        np.empty((count, visits)),
        np.empty(visits),
        np.ones(count, np.bool_),
    )
    here = _Point(now, np.exp(now.logs), np.zeros(count))
    copy = Clones(now.parent.copy(), now.gain.copy(), now.logs.copy(), now.level.copy())
    there = _Point(copy, here.cells.copy(), np.zeros(count))
    parents, gains = np.empty((draws, count), np.int64), np.empty((draws, count))
    result = Clones(parents, gains, np.empty((draws, count, visits)), np.empty((draws, 1), np.int64))
    _chain(readings, here, there, bench, noise, moves, rng, result)
    return result


@kernel
def _room(readings: Readings, weights: Floats) -> Floats:
    """Return the fall in each other clone's own log size if a clone were inside it, as a straight
    line through the visits."""
    count, visits = weights.shape
    room = np.zeros((count, count, visits))
    for other in range(count):
        years = readings.ages - (weights[other] * readings.ages).sum()
        spread = (weights[other] * years**2).sum() + 1e-9
        for clone in range(1, count):
            ratio = readings.seen[clone] / (readings.seen[other] if other else np.ones(visits))
            fall = -np.log(np.maximum(1 - ratio, 0.15)) * weights[other]
            room[clone, other] = fall.sum() + years * (fall * years).sum() / spread
    return room


@inlined
def _chain(
    readings: Readings,
    here: _Point,
    there: _Point,
    bench: _Bench,
    noise: Noise,
    moves: int,
    rng: Any,
    result: Clones,
) -> None:
    density, now, own = -math.inf, here.clones, noise
    for draw in range(len(result.gain)):
        for move in range(moves):
            correction, proposed, tried = 0.0, -math.inf, own
            if move == 0 and (draw == 0 or len(bench.memo) > 1):
                # Try another level of noise, or at the very start only find the density.
                level = now.level[0] + (0 if draw == 0 else 1 if rng.random() < 0.5 else -1)
                there.clones.level[0] = min(max(level, 0), len(bench.memo) - 1)
                tried = model.at_level(noise, there.clones.level[0])
                for clone in range(len(now.gain)):
                    bench.moved[clone] = True
            else:
                correction = _propose(now, there.clones, here.cells, readings, bench, own, rng)
            if correction > -math.inf and _is_possible(there.clones, readings):
                proposed = _log_density(there, now, readings, bench, tried)
            if proposed - density + correction > -rng.standard_exponential():
                density, own = proposed, tried
                _copy(there, here, bench.moved)
            else:
                _copy(here, there, bench.moved)
        result.level[draw, 0] = now.level[0]
        for clone in range(len(now.gain)):
            result.parent[draw, clone], result.gain[draw, clone] = now.parent[clone], now.gain[clone]
            for visit in range(len(readings.ages)):
                result.logs[draw, clone, visit] = now.logs[clone, visit]


@inlined
def _log_density(point: _Point, old: Clones, readings: Readings, bench: _Bench, noise: Noise) -> float:
    """Return the log posterior, renewing only what follows from the clones that moved."""
    new, total = point.clones, 0.0
    for clone in range(len(new.gain)):
        for visit in range(len(readings.ages) if bench.moved[clone] else 0):
            if _FURTHEST < abs(new.logs[clone, visit]) < math.inf:
                return -math.inf
            if new.logs[clone, visit] != old.logs[clone, visit]:
                point.cells[clone, visit] = math.exp(new.logs[clone, visit])
        if clone and (bench.moved[clone] or bench.moved[new.parent[clone]]):
            course = model.log_course(new, clone, readings.ages, readings.seen, bench.kept, noise)
            if not model.is_twin(new, clone):
                log_priors = bench.log_inner_priors if new.parent[clone] else bench.log_priors
                course += _log_prior(log_priors, clone, new.gain[clone])
            point.terms[clone] = course
        total += point.terms[clone]
    model.carriers(new.parent, point.cells, bench.shares)
    return total + _log_reads(bench.shares, readings, bench.nodes, bench.memo[new.level[0]], noise)


@inlined
def _log_reads(shares: Floats, readings: Readings, nodes: Floats, memo: Floats, noise: Noise) -> float:
    """Interpolate each reading's likelihood between nodes half a standard error apart.

    Each node is worked out when first needed, and then remembered.
    """
    total = 0.0
    for clone in range(1, len(shares)):
        for visit in range(shares.shape[1]):
            count = nodes[clone, visit]
            if count:
                position = math.sqrt(model.true_vaf(shares, readings, clone, visit)) * count
                node = int(position)
                if math.isnan(memo[clone, visit, node] + memo[clone, visit, node + 1]):
                    for end in range(node, node + 2):
                        if math.isnan(memo[clone, visit, end]):
                            vaf = min(end / count, 1.0) ** 2
                            value = model.log_reading(vaf, readings, clone, visit, noise)
                            memo[clone, visit, end] = value
                below = memo[clone, visit, node]
                total += below + (position - node) * (memo[clone, visit, node + 1] - below)
    return total


@inlined
def _log_prior(log_priors: Floats, clone: int, gain: float) -> float:
    if not EDGES[0] < gain < EDGES[-1]:
        return -math.inf
    return float(log_priors[clone, cell_of(gain)])


@inlined
def _is_inside(parent: Integers, clone: int, other: int) -> bool:
    while clone and clone != other:
        clone = parent[clone]
    return clone == other


@inlined
def _is_possible(clones: Clones, readings: Readings) -> bool:
    """A second copy can only arise in cells that have the first."""
    for clone in range(len(readings.second)):
        second = readings.second[clone]
        if second and not _is_inside(clones.parent, second, model.home(clones, clone)):
            return False
    return True


@inlined
def _apparent_gain(clones: Clones, clone: int, readings: Readings, noise: Noise) -> float:
    """Return about the gain that would explain a clone's rise against its parent."""
    logs, parent, last = clones.logs, clones.parent[clone], len(readings.ages) - 1
    rise = logs[clone, last] - logs[clone, 0] - logs[parent, last] + logs[parent, 0]
    rate = rise / (readings.ages[last] - readings.ages[0]) if last else 0.0
    return float(rate / model.pace(1.0, readings.seen[clone, last // 2], 0.0, noise) if rate > 0 else rate)


@inlined
def _propose(
    now: Clones, new: Clones, cells: Floats, readings: Readings, bench: _Bench, noise: Noise, rng: Any
) -> float:
    """Change ``new``, mark the clones that moved, and return the log Hastings correction."""
    (count, visits), bend, moved = cells.shape, bench.bend, bench.moved
    for other in range(count):
        moved[other] = False
    clone, correction = 1 + int(rng.random() * (count - 1)), 0.0
    parent, moved[clone] = now.parent[clone], True
    kind, is_redrawn = rng.random() * (1.0 if count > 2 else 0.55), False
    if kind >= 0.88:
        return _pair_or_part(now, new, clone, cells, readings, bench, noise, rng)
    if kind >= 0.55:
        return _replant(now, new, clone, cells, readings, bench, noise, rng)
    if model.is_twin(now, clone):
        return -math.inf
    if kind < 0.05:
        new.gain[clone] += _step(rng) * (0.04 + 0.15 * rng.random())
        return 0.0
    if kind < 0.37:
        correction, is_redrawn = _rewalk(now, new, clone, readings, bench, noise, rng)
    else:  # at all visits alike, or at one
        error, chosen, is_whole = bench.errors[clone], int(rng.random() * visits), kind < 0.48
        step = _step(rng) * (error if is_whole else min(2 * error, 1.5 * noise.wander))
        for visit in range(visits):
            bend[visit] = step * (is_whole or visit == chosen)
    # The change is at the cost of the parent alone, or of all other cells.
    if rng.random() < (0.5 if parent else 0.15):
        _trade(new, clone, cells, bend)
        moved[parent] = True
    else:
        _shift(new, clone, rng.random() < 0.7, bend, moved)
    if rng.random() < 0.7:
        _follow(now, new, clone, readings, moved, noise)
    return correction - (_log_walk(new, clone, readings, bench, noise) if is_redrawn else 0.0)


@inlined
def _replant(
    now: Clones,
    new: Clones,
    clone: int,
    cells: Floats,
    readings: Readings,
    bench: _Bench,
    noise: Noise,
    rng: Any,
) -> float:
    """Give a clone another parent, or exchange it with another variant."""
    (count, visits), moved, parent = cells.shape, bench.moved, now.parent[clone]
    other, way, correction = int(rng.random() * count), rng.random(), 0.0
    if way < 0.08:
        if other:
            _swap(now, new, clone, other, moved)
        return 0.0 if other else -math.inf
    if other == parent or _is_inside(now.parent, other, clone) or model.is_twin(now, other):
        return -math.inf
    if model.is_twin(now, clone):
        return -math.inf
    new.parent[clone], moved[parent], moved[other] = other, True, True
    if way < 0.6:
        correction = _regraft(now, new, clone, cells)
    else:  # the parents change smoothly, by about the room that the reads say it takes
        for visit in range(visits):
            new.logs[other, visit] -= bench.room[clone, other, visit]
            new.logs[parent, visit] += bench.room[clone, parent, visit]
    if correction > -math.inf:
        _follow(now, new, 0, readings, moved, noise)
    return correction


@inlined
def _pair_or_part(
    now: Clones,
    new: Clones,
    clone: int,
    cells: Floats,
    readings: Readings,
    bench: _Bench,
    noise: Noise,
    rng: Any,
) -> float:
    """Make a clone the twin of its parent or a sibling, or give a twin cells of its own there.

    This is a reversible jump (Green 1995). The walk of a new clone is drawn from the prior, and its
    gain and size from near those that would keep it level with the variant that it parts from.
    """
    (count, visits), ages, path = cells.shape, readings.ages, bench.bend
    parts, other = model.is_twin(now, clone), 1 + int(rng.random() * (count - 1))
    if parts:
        other = now.parent[clone]
        parent = other if rng.random() < 0.4 else now.parent[other]
    else:
        parent = now.parent[clone]
        is_kin = other != clone and parent in (other, now.parent[other])
        for each in range(1, count):
            is_kin &= now.parent[each] != clone
        if not is_kin or model.is_twin(now, other):
            return -math.inf
    bench.moved[parent], centre, ratio = True, 0.0, 0.0
    for visit in range(visits):
        whole, carried = cells[parent, visit] + cells[clone, visit], 0.0
        for inner in range(1, count):
            carried += cells[inner, visit] * _is_inside(now.parent, inner, other)
        centre += bench.weights[clone, visit] * carried / whole
        path[visit] = math.log(whole)
    share = min(centre, 0.85)
    centre, error = math.log(share / (1 - share)), min(1.5 * bench.errors[clone] / (1 - share), 1.0)
    usual, leeway = now.gain[other], 0.02 + 3 * bench.errors[clone] / max(ages[visits - 1] - ages[0], 1.0)
    if parent == other:
        error, usual, leeway = 1.0, 0.03, 0.07

    if parts:
        new.parent[clone], new.gain[clone] = parent, usual + leeway * rng.standard_t(3)
        scale, stray = math.sqrt(model.DEGREES / rng.chisquare(model.DEGREES)), 0.0
        new.logs[clone, 0] = 0.0
        for visit in range(1, visits):
            years = ages[visit] - ages[visit - 1]
            rate = model.pace(new.gain[clone], readings.seen[clone, visit - 1], years, noise)
            stray, chance = model.wobble(stray, bench.kept[visit], rate, years, noise, rng)
            new.logs[clone, visit] = new.logs[clone, visit - 1] + rate * years + scale * chance
            ratio += bench.weights[clone, visit] * new.logs[clone, visit]
        lift = centre + error * rng.standard_t(3) - ratio
        for visit in range(visits):
            odds = new.logs[clone, visit] + lift
            new.logs[parent, visit] = path[visit] - np.logaddexp(0.0, odds)
            new.logs[clone, visit] = new.logs[parent, visit] + odds
    else:
        new.parent[clone], new.gain[clone] = other, 0.0
        for visit in range(visits):
            new.logs[parent, visit], new.logs[clone, visit] = path[visit], -math.inf
    _follow(now, new, clone, readings, bench.moved, noise)

    if not parts and parent != other:
        usual = new.gain[other]
    apart, ratio = new if parts else now, 0.0
    for visit in range(visits):
        ratio += bench.weights[clone, visit] * (apart.logs[clone, visit] - apart.logs[parent, visit])
    chance = model.student(ratio - centre, error) * model.student(apart.gain[clone] - usual, leeway)
    chance *= (0.4 if parent == other else 0.6) * (count - 1)
    log_chance = math.log(chance) + _log_walk(apart, clone, readings, bench, noise)
    return -log_chance if parts else log_chance


@inlined
def _follow(now: Clones, new: Clones, but: int, readings: Readings, moved: Any, noise: Noise) -> None:
    """Let gains follow the rises that they explain."""
    for clone in range(1, len(moved)):
        if clone != but and (moved[clone] or moved[new.parent[clone]]) and not model.is_twin(new, clone):
            before = _apparent_gain(now, clone, readings, noise)
            new.gain[clone] += _apparent_gain(new, clone, readings, noise) - before


@inlined
def _step(rng: Any) -> float:
    """A step of about two standard errors, and now and then of many."""
    level = 2 * rng.random() - 1
    return math.copysign(0.3, level) + 2.5 * level + 8 * level**9


@inlined
def _from_prior(priors: Floats, clone: int, rng: Any) -> float:
    left, cell = rng.random(), 0
    while cell < priors.shape[1] - 1 and left > priors[clone, cell]:
        left, cell = left - priors[clone, cell], cell + 1
    return float(EDGES[cell] + rng.random() * (EDGES[cell + 1] - EDGES[cell]))


@inlined
def _log_walk(clones: Clones, clone: int, readings: Readings, bench: _Bench, noise: Noise) -> float:
    surprise, log_variances, _, _ = model.walk(clones, clone, readings.ages, readings.seen, bench.kept, noise)
    return model.log_student(surprise, log_variances, len(readings.ages) - 1)


@inlined
def _rewalk(
    now: Clones, new: Clones, clone: int, readings: Readings, bench: _Bench, noise: Noise, rng: Any
) -> tuple[float, bool]:
    """Fill in the change to another walk, which keeps the size that the reads show best.

    Its gain is nudged, or some of its noise is drawn afresh from the prior, or all of both is. Returns
    the correction, and whether that still lacks the new walk's density.
    """
    ages, bend, way = readings.ages, bench.bend, rng.random()
    fresh, scale, correction, steps = 0.0, 0.0, 0.0, len(ages) - 1
    if way < 0.25:
        new.gain[clone] += _step(rng) * 3 * bench.errors[clone] / max(ages[steps] - ages[0], 1.0)
    else:
        surprise, log_variances, _, _ = model.walk(now, clone, ages, readings.seen, bench.kept, noise)
        correction = model.log_student(surprise, log_variances, steps)
        if way < 0.65:
            new.gain[clone], fresh, surprise, steps = _from_prior(bench.priors, clone, rng), 1.0, 0.0, 0
            correction += _log_prior(bench.log_priors, clone, now.gain[clone])
            correction -= _log_prior(bench.log_priors, clone, new.gain[clone])
        else:
            fresh = 0.15 + 0.85 * rng.random()
        scale = math.sqrt((model.DEGREES + surprise) / rng.chisquare(model.DEGREES + steps))

    stray, centre, bend[0], parent = 0.0, 0.0, 0.0, now.parent[clone]
    for visit in range(1, len(ages)):
        years, share = ages[visit] - ages[visit - 1], readings.seen[clone, visit - 1]
        rate = model.pace(new.gain[clone], share, years, noise)
        change = now.logs[clone, visit] - now.logs[clone, visit - 1]
        change -= now.logs[parent, visit] - now.logs[parent, visit - 1]
        noises = change - years * model.pace(now.gain[clone], share, years, noise)
        if fresh:
            stray, drawn = model.wobble(stray, bench.kept[visit], rate, years, noise, rng)
            noises = math.sqrt(1 - fresh * fresh) * noises + fresh * scale * drawn
        bend[visit] = bend[visit - 1] + rate * years + noises - change
        centre += bench.weights[clone, visit] * bend[visit]
    for visit in range(len(ages)):
        bend[visit] -= centre
    return correction, fresh > 0


@inlined
def _shift(new: Clones, clone: int, with_inner: bool, bend: Floats, moved: Any) -> None:
    for other in range(1, len(moved)):
        if other == clone or (with_inner and _is_inside(new.parent, other, clone)):
            moved[other] = True
            for visit in range(len(bend)):
                new.logs[other, visit] += bend[visit]


@inlined
def _trade(new: Clones, clone: int, cells: Floats, bend: Floats) -> None:
    """Change a clone's log ratio to its parent, and keep their sum."""
    parent = new.parent[clone]
    for visit in range(len(bend)):
        if bend[visit]:
            part = cells[clone, visit] / (cells[clone, visit] + cells[parent, visit])
            excess = math.log(1 + part * (math.exp(bend[visit]) - 1))
            new.logs[clone, visit] += bend[visit] - excess
            new.logs[parent, visit] -= excess


@inlined
def _regraft(now: Clones, new: Clones, clone: int, cells: Floats) -> float:
    """Give a clone's cells to its old parent and take them from the new, so that no VAF changes."""
    old, other, log_jacobian = now.parent[clone], new.parent[clone], 0.0
    for visit in range(cells.shape[1]):
        taken = 0.0
        for inner in range(1, len(cells)):
            taken += cells[inner, visit] * _is_inside(now.parent, inner, clone)
        if taken >= cells[other, visit]:
            return -math.inf
        more = math.log(1 + taken / cells[old, visit])
        less = math.log(1 - taken / cells[other, visit])
        new.logs[old, visit] += more
        new.logs[other, visit] += less
        log_jacobian -= more + less
    return log_jacobian


@inlined
def _swap(now: Clones, new: Clones, one: int, other: int, moved: Any) -> None:
    """Exchange two variants' places in the tree."""
    for clone in range(1, len(moved)):
        source = other if clone == one else one if clone == other else clone
        parent = now.parent[source]
        new.parent[clone] = other if parent == one else one if parent == other else parent
        new.gain[clone], moved[clone] = now.gain[source], source != clone
        for visit in range(now.logs.shape[1]):
            new.logs[clone, visit] = now.logs[source, visit]


@inlined
def _copy(source: _Point, target: _Point, moved: Any) -> None:
    target.clones.level[0] = source.clones.level[0]
    for clone in range(len(moved)):
        target.clones.parent[clone] = source.clones.parent[clone]
        target.clones.gain[clone], target.terms[clone] = source.clones.gain[clone], source.terms[clone]
        for visit in range(source.cells.shape[1] if moved[clone] else 0):
            target.clones.logs[clone, visit] = source.clones.logs[clone, visit]
            target.cells[clone, visit] = source.cells[clone, visit]
