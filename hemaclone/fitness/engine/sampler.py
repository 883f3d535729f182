"""Draw one person's tree, gains and clone sizes from their posterior, by Metropolis-Hastings."""

import math
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import grafts, model, moves
from hemaclone.fitness.engine.model import Clones, Noise, Readings, inlined, kernel
from hemaclone.fitness.engine.moves import Chain
from hemaclone.fitness.population import NEUTRAL

PASSENGERS = 0.25  # of variants inside a clone: neutral, and seen only because it grew
_MOST_NODES = 1024
_FURTHEST = 300.0  # in log size, beyond which a clone is nothing or everything


class _Memory(NamedTuple):
    """What the density need not work out twice.

    ``terms`` has each clone's log prior, now and new. ``memo`` has each reading's log-likelihood at
    each level of noise, at ``nodes`` half a standard error apart, and NaN until it is needed.
    """

    terms: Floats
    new_cells: Floats
    shares: Floats
    nodes: Floats
    memo: Floats


def start(readings: Readings, rng: np.random.Generator) -> Chain:
    """Put each clone, largest first, in one at random that has about enough cells to spare."""
    # Many close visits are averaged, since a chain is slow to iron out a long jagged start.
    near = np.abs(readings.ages[:, None] - readings.ages) <= 0.45 * (len(readings.ages) > 15)
    seen, (count, visits) = readings.seen @ near / near.sum(axis=0), readings.seen.shape
    own, parent = np.zeros((count, visits)), np.zeros(count, np.int64)
    own[0] = 1.0
    for clone in np.argsort(-seen[1:].sum(axis=1), kind="stable") + 1:
        lacking = np.maximum(seen[clone] - own, 0).sum(axis=1) / seen[clone].sum()
        scores = rng.gumbel(size=count) - 30 * lacking + 100 * (readings.second == clone)
        scores[0] += 2
        parent[clone] = np.where(own[:, 0] > 0, scores, -np.inf).argmax()
        own[clone] = np.minimum(seen[clone], 0.97 * own[parent[clone]])
        own[parent[clone]] -= own[clone]
    logs = np.log(own)
    rise = (logs - logs[parent])[:, -1] - (logs - logs[parent])[:, 0]
    gain = np.clip(rise / max(np.ptp(readings.ages), 1), -1, 1)
    now = Clones(parent, gain, logs, rng.integers(model.LEVELS, size=2))
    information = 1 / (1 / (readings.alt + 0.3) + 0.002)
    totals, new = information.sum(axis=1), deepcopy(now)
    guides = information / totals[:, None], totals**-0.5
    scratch = np.empty(visits), np.empty(visits), np.empty(count, bool)
    return Chain(now, new, own, readings, np.empty((2, count, 0)), *guides, *scratch)


def with_priors(chain: Chain, priors: Floats) -> Chain:
    """Give each clone its prior probability of each cell of gain."""
    both = np.stack([priors, (1 - PASSENGERS) * priors])
    both[1, :, NEUTRAL] += PASSENGERS
    return chain._replace(priors=both)


def run(chain: Chain, noise: Noise, draws: int, between: int, rng: np.random.Generator) -> Clones:
    """Move the chain on in place, and return draws with so many moves between them."""
    shape, levels = chain.cells.shape, model.LEVELS if noise.disparity > 1 else 1
    nodes = np.minimum(4 * np.sqrt(chain.readings.depth), _MOST_NODES)
    memo = np.full((levels, *shape, int(nodes.max()) + 2), np.nan)
    memory = _Memory(np.zeros((2, shape[0])), chain.cells.copy(), np.empty(shape), nodes, memo)
    result = Clones._make(np.empty((draws, *part.shape), part.dtype) for part in chain.now)
    _run(chain, memory, noise, between, rng, result)
    return result


@kernel
def _run(
    chain: Chain, memory: _Memory, noise: Noise, between: int, rng: Any, result: Clones
) -> None:
    now, (count, visits), levels = chain.now, chain.cells.shape, len(memory.memo)
    density, own = -math.inf, noise
    model.memories(chain.readings.ages, noise, chain.kept)
    for draw in range(len(result.gain)):
        for move in range(between):
            # Try another level of noise, or at the very start only find the density.
            is_whole, correction, tried = move == 0 and (draw == 0 or levels > 1), 0.0, own
            for clone in range(count):
                chain.moved[clone] = is_whole
            if is_whole:
                which, change = int(2 * rng.random()), int(5 * rng.random()) - 2 if draw else 0
                if 0 <= now.level[which] + change < levels:
                    chain.new.level[which] += change
                tried = model.at_level(noise, chain.new.level)
            else:
                correction = _propose(chain, own, rng)
            proposed = _log_density(chain, memory, tried) if correction > -math.inf else -math.inf
            is_taken = proposed - density + correction > -rng.standard_exponential()
            if is_taken:
                density, own = proposed, tried
            _settle(chain, memory, is_taken)
        result.level[draw, 0], result.level[draw, 1] = now.level[0], now.level[1]
        for clone in range(count):
            result.parent[draw, clone] = now.parent[clone]
            result.gain[draw, clone] = now.gain[clone]
            for visit in range(visits):
                result.logs[draw, clone, visit] = now.logs[clone, visit]


@inlined
def _propose(chain: Chain, noise: Noise, rng: Any) -> float:
    count = len(chain.moved)
    clone, kind = 1 + int(rng.random() * (count - 1)), rng.random()
    chain.moved[clone] = True
    if kind < 0.45 or count == 2:
        is_twin = model.is_twin(chain.now, clone)
        return -math.inf if is_twin else moves.reshape(chain, clone, noise, rng)
    other = int(rng.random() * count)
    if kind < 0.8:
        return grafts.refound(chain, clone, other, noise, rng)
    if kind < 0.97:
        return grafts.regraft(chain, clone, other, noise)
    return grafts.swap(chain, clone, other)


@inlined
def _log_density(chain: Chain, memory: _Memory, noise: Noise) -> float:
    """Return the log posterior of the new clones, renewing only what follows from the move."""
    new, readings, total = chain.new, chain.readings, 0.0
    for clone in range(len(new.gain)):
        second = readings.second[clone]
        if second and not moves.is_inside(new.parent, second, model.home(new, clone)):
            return -math.inf  # a second copy can only arise in cells that have the first
        for visit in range(len(readings.ages) if chain.moved[clone] else 0):
            is_twin = clone > 0 and new.gain[clone] == 0 and new.logs[clone, visit] == -math.inf
            if not (is_twin or abs(new.logs[clone, visit]) < _FURTHEST):
                return -math.inf  # as after an overflow, whose NaN must not index the memo
            memory.new_cells[clone, visit] = math.exp(new.logs[clone, visit])
        if clone and (chain.moved[clone] or chain.moved[new.parent[clone]]):
            prior = 1.0 if model.is_twin(new, clone) else moves.gain_prior(chain, new, clone)
            course = model.log_course(new, clone, readings, chain.kept, noise)
            memory.terms[1, clone] = course + math.log(prior)
        total += memory.terms[1, clone]
    model.carriers(new.parent, memory.new_cells, memory.shares)
    return float(total) + _log_reads(
        readings, memory, memory.memo[new.level[0] % len(memory.memo)], noise
    )


@inlined
def _log_reads(readings: Readings, memory: _Memory, memo: Floats, noise: Noise) -> float:
    total = 0.0
    for clone in range(1, len(memo)):
        for visit in range(len(readings.ages)):
            nodes, known = memory.nodes[clone, visit], memo[clone, visit]
            if nodes:
                position = math.sqrt(model.true_vaf(memory.shares, readings, clone, visit)) * nodes
                node = int(position)
                if math.isnan(known[node] + known[node + 1]):
                    for end in range(node, node + 2):
                        if math.isnan(known[end]):
                            vaf = min(end / nodes, 1.0) ** 2
                            known[end] = model.log_reading(vaf, readings, clone, visit, noise)
                total += known[node] + (position - node) * (known[node + 1] - known[node])
    return total


@inlined
def _settle(chain: Chain, memory: _Memory, is_taken: bool) -> None:
    """Make both copies of the clones the new one, or both the old."""
    source, target = (chain.new, chain.now) if is_taken else (chain.now, chain.new)
    cells, stale = (memory.new_cells, chain.cells) if is_taken else (chain.cells, memory.new_cells)
    target.level[0], target.level[1] = source.level[0], source.level[1]
    for clone in range(len(chain.moved)):
        target.parent[clone], target.gain[clone] = source.parent[clone], source.gain[clone]
        memory.terms[1 - is_taken, clone] = memory.terms[int(is_taken), clone]
        for visit in range(len(chain.bend) if chain.moved[clone] else 0):
            target.logs[clone, visit] = source.logs[clone, visit]
            stale[clone, visit] = cells[clone, visit]
