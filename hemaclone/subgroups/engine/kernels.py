"""The compiled inner loops: BDeu scores, the search for one network, and its predictions.

``codes`` has a row per variable and a column per patient. A network is an array ``parents`` with
a row per modelled variable, which lists its parents in rising order and is padded with -1.
Covariates come after the modelled variables. ``costs[child, parent]`` is the log penalty of an
edge, infinite if it is forbidden.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import gammaln

from hemaclone.compiled import cached

Floats = NDArray[np.float64]
Codes = NDArray[np.uint8]
Ints = NDArray[np.int64]

MAX_PARENTS = 10
MAX_CELLS = 4096
"""The most combinations of levels that a variable and its parents may have."""

_MEMO_COUNTS = 2048
_NEGLIGIBLE = 1e-9
_GAIN = 1e-7  # a smaller one may be rounding, and would let equivalent networks swap for ever

kernel = cached(njit, nogil=True, error_model="numpy")
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner = njit(nogil=True, error_model="numpy", **_NO_WRAPPERS)  # quicker to compile


class Group(NamedTuple):
    """Weighted patients, with each one's uncommon levels listed so that counting can be sparse."""

    codes: Codes
    weights: Floats
    levels: Ints
    common: Ints
    first_mark: Ints
    starts: Ints
    marks: NDArray[np.uint16]
    totals: Floats
    costs: Floats
    chi: float
    memo: Floats
    whole: bool


class Climb(NamedTuple):
    """A search under way.

    ``gains[child, other]`` is the change in score from adding or removing that edge, and the
    diagonal holds each variable's own score. Rows once computed are kept under a hash.
    """

    parents: Ints
    gains: Floats
    pending: NDArray[np.bool_]
    known_keys: Ints
    known_gains: Floats


def new_memo(chi: float) -> Floats:
    """Return a table of `_rising` by cells and whole count, with ln Γ(chi / cells) last.

    The rows of binary variables are complete, and the others fill as they are needed.
    """
    memo = np.zeros((MAX_CELLS + 1, _MEMO_COUNTS + 1))
    for cells in 2 ** np.arange(MAX_CELLS.bit_length()):
        memo[cells, :-1] = gammaln(np.arange(_MEMO_COUNTS) + chi / cells) - gammaln(chi / cells)
    return memo


@njit(inline="always")
def _rising(count: float, cells: int, chi: float, memo: Floats) -> float:
    """ln Γ(count + a) − ln Γ(a), for the prior count a = chi / cells."""
    if count < _NEGLIGIBLE:
        return 0.0
    whole = int(count)
    if whole == count and whole < _MEMO_COUNTS and memo[cells, whole] != 0:
        return memo[cells, whole]
    return _new_rising(count, cells, chi, memo)


@inner
def _new_rising(count: float, cells: int, chi: float, memo: Floats) -> float:
    if memo[cells, -1] == 0:
        memo[cells, -1] = math.lgamma(chi / cells)
    value = math.lgamma(count + chi / cells) - memo[cells, -1]
    is_binary = cells & (cells - 1) == 0
    if int(count) == count and count < _MEMO_COUNTS and not is_binary:
        memo[cells, int(count)] = value
    return value


@inner
def _bdeu(counts: Floats, width: int, chi: float, memo: Floats) -> float:
    """The score of a table whose cells run through the child's `width` levels fastest."""
    states, score = len(counts) // width, 0.0
    for state in range(states):
        total = 0.0
        for cell in range(state * width, (state + 1) * width):
            total += counts[cell]
            score += _rising(counts[cell], len(counts), chi, memo)
        score -= _rising(total, states, chi, memo)
    return score


@inner
def _cells(codes: Codes, levels: Ints, child: int, parents: Ints, out: Any) -> int:
    """Write each patient's cell in the child's table, and return the number of cells."""
    values, size = codes[child], levels[child]
    for i in range(len(out)):
        out[i] = values[i]
    for parent in parents:
        if parent < 0:
            break
        values, stride = codes[parent], np.uint16(size)
        for i in range(len(out)):
            out[i] += stride * np.uint16(values[i])
        size *= levels[parent]
    return size


@inner
def _toggle_gains(group: Group, child: int, parents: Ints, gains: Floats) -> None:
    """Score every edge into the child, from one pass over the patients."""
    codes, weights, levels, common, first_mark, starts, marks, totals, costs, chi, memo = group[:-1]
    cells = np.empty(len(weights), np.uint16)
    size = _cells(codes, levels, child, parents, cells)
    width, n_marks = levels[child], len(totals) - 1
    usual, stride, penalty = common[child], width, 0.0
    for parent in parents:
        if parent >= 0:
            usual += stride * common[parent]
            stride *= levels[parent]
            penalty += costs[child, parent]

    # The last mark is on every patient. The usual cell is whatever the others leave.
    joint = np.zeros((size, n_marks + 1))
    for i in range(len(cells)):
        cell = cells[i]
        if cell != usual:
            weight = weights[i]
            for entry in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                joint[cell, marks[entry]] += weight
    for mark in range(n_marks + 1):
        joint[usual, mark] = totals[mark]
    counts = np.empty(size)
    for cell in range(size):
        if cell != usual and joint[cell, n_marks] > 0:
            for mark in range(n_marks + 1):
                joint[usual, mark] -= joint[cell, mark]
    for cell in range(size):
        counts[cell] = joint[cell, n_marks]
    score = _bdeu(counts, width, chi, memo)

    states, n_other_kinds = size // width, 0
    for other in range(len(levels)):
        n_other_kinds += levels[other] != 2
        gains[other] = -score - costs[child, other]
        if size * levels[other] > MAX_CELLS or parents[-1] >= 0:
            gains[other] = -np.inf
    for state in range(states):
        low, high, seen = state * width, (state + 1) * width, 0.0
        for cell in range(low, high):
            seen += counts[cell]
        if seen < _NEGLIGIBLE:
            continue
        # With binary variables and unweighted patients, an edge costs six look-ups a state.
        quick = group.whole and width == 2 and size & (size - 1) == 0
        quick &= seen < _MEMO_COUNTS and size < MAX_CELLS
        if quick:
            by_cell, by_state = memo[2 * size], memo[size]
            zeros, ones = np.uint64(counts[low]), np.uint64(counts[low + 1])
            for other in range(len(levels)):
                if levels[other] == 2:
                    mark = first_mark[other]
                    a, b = np.uint64(int(joint[low, mark])), np.uint64(int(joint[low + 1, mark]))
                    c, d = zeros - a, ones - b
                    gain = by_cell[a] + by_cell[b] + by_cell[c] + by_cell[d]
                    gains[other] += gain - by_state[a + b] - by_state[c + d]
            if not n_other_kinds:
                continue
        for other in range(len(levels)):
            if gains[other] == -np.inf or (quick and levels[other] == 2):
                continue
            finer, more_states = size * levels[other], states * levels[other]
            gain, rest = 0.0, seen
            for mark in range(first_mark[other], first_mark[other + 1]):
                total = 0.0
                for cell in range(low, high):
                    total += joint[cell, mark]
                gain -= _rising(total, more_states, chi, memo)
                rest -= total
            gain -= _rising(rest, more_states, chi, memo)
            for cell in range(low, high):
                rest = counts[cell]
                for mark in range(first_mark[other], first_mark[other + 1]):
                    gain += _rising(joint[cell, mark], finer, chi, memo)
                    rest -= joint[cell, mark]
                gain += _rising(rest, finer, chi, memo)
            gains[other] += gain

    stride = width
    for parent in parents:
        if parent >= 0:
            block = stride * levels[parent]
            merged = np.zeros(size // levels[parent])
            for cell in range(size):
                merged[cell // block * stride + cell % stride] += counts[cell]
            gains[parent] = _bdeu(merged, width, chi, memo) - score + costs[child, parent]
            stride = block
    gains[child] = score - penalty


@inner
def _refresh(group: Group, climb: Climb, child: int) -> None:
    key = child + 1
    for parent in climb.parents[child]:
        key = (key ^ (key >> 29)) * 6364136223846793005 + parent + 2
    slot = (key >> 20) % len(climb.known_keys)
    if climb.known_keys[slot] != key:
        climb.known_keys[slot] = key
        _toggle_gains(group, child, climb.parents[child], climb.known_gains[slot])
    for other in range(climb.gains.shape[1]):
        climb.gains[child, other] = climb.known_gains[slot, other]
    climb.pending[child] = True


@inner
def _has(parents: Ints, child: int, parent: int) -> bool:
    found = False
    for place in range(MAX_PARENTS):
        found |= parents[child, place] == parent
    return found


@inner
def _toggle(parents: Ints, child: int, parent: int) -> None:
    """Add or remove an edge, keeping the row in order."""
    row = parents[child]
    place = 0
    while 0 <= row[place] < parent:
        place += 1
    if row[place] == parent:
        for later in range(place, MAX_PARENTS - 1):
            row[later] = row[later + 1]
        row[-1] = -1
    else:
        for later in range(MAX_PARENTS - 1, place, -1):
            row[later] = row[later - 1]
        row[place] = parent


@inner
def _closes_cycle(parents: Ints, child: int, parent: int) -> bool:
    """Whether a path of two or more edges leads from the child to its would-be parent."""
    n = len(parents)
    if parent >= n:
        return False
    seen, stack, top = np.zeros(n, np.int64), np.empty(n, np.int64), 1
    stack[0] = parent
    while top:
        top -= 1
        node = stack[top]
        for above in parents[node]:
            if above == child:
                if node != parent:
                    return True
            elif 0 <= above < n and not seen[above]:
                seen[above] = 1
                stack[top] = above
                top += 1
    return False


@inner
def _improve(group: Group, climb: Climb, child: int, held: int) -> None:
    """Make the best addition, removal or reversal of an edge into the child, if any gains.

    The variable `held` loses no parent, so that a shake is not undone at once.
    """
    parents, gains = climb.parents, climb.gains
    best, choice, reverse = _GAIN, -1, False
    for other in range(gains.shape[1]):
        if other == child or gains[child, other] <= best:
            continue
        if _has(parents, child, other):
            allowed = child != held
        else:
            opposed = other < len(parents) and _has(parents, other, child)
            allowed = not opposed and not _closes_cycle(parents, child, other)
        if allowed:
            best, choice = gains[child, other], other
    for other in parents[child]:
        if 0 <= other < len(parents) and child != held:
            gain = gains[child, other] + gains[other, child]
            if gain > best and not _closes_cycle(parents, other, child):
                best, choice, reverse = gain, other, True
    climb.pending[child] = False
    if choice >= 0:
        _toggle(parents, child, choice)
        _refresh(group, climb, child)
        if reverse:
            _toggle(parents, choice, child)
            _refresh(group, climb, choice)
        elif choice < len(parents):
            climb.pending[choice] = True


@inner
def _ascend(group: Group, climb: Climb, start: int, held: int) -> float:
    """Improve the pending variables in turn until none is left, and return the score."""
    n, child, idle = len(climb.parents), start, 0
    while idle < n:
        idle += 1
        if climb.pending[child]:
            _improve(group, climb, child, held)
            idle = 0
        child = child + 1 if child + 1 < n else 0
    score = 0.0
    for child in range(n):
        score += climb.gains[child, child]
    return score


@inner
def _shake(group: Group, climb: Climb, node: int, draw: float) -> None:
    """Turn one of a variable's edges round, or all those that leave it, and choose parents anew.

    A plain reversal seldom gains, because the other parents of both ends must move with it.
    """
    parents, n = climb.parents, len(climb.parents)
    modelled = 0
    for parent in parents[node]:
        modelled += 0 <= parent < n
    other = parents[node, int(draw * 1.5 * modelled)] if modelled and draw < 2 / 3 else -1
    parents[node] = -1
    if other >= 0 and group.costs[other, node] < np.inf:
        parents[other] = -1
        _toggle(parents, other, node)
        _refresh(group, climb, other)
        _refresh(group, climb, node)
        _ascend(group, climb, other, other)
        climb.pending[other] = True
        return
    for child in range(n):
        if _has(parents, child, node):
            _toggle(parents, child, node)
            _refresh(group, climb, child)
    _refresh(group, climb, node)
    while climb.pending[node]:
        _improve(group, climb, node, other)


@inner
def _gather(codes: Codes, rows: Ints) -> Codes:
    chosen = np.empty((len(codes), len(rows)), np.uint8)
    for variable in range(len(codes)):
        for i in range(len(rows)):
            chosen[variable, i] = codes[variable, np.uint64(rows[i])]
    return chosen


@inner
def _group(
    codes: Codes, weights: Floats, levels: Ints, costs: Floats, chi: float, memo: Floats
) -> Group:
    p, n = codes.shape
    common, first_mark = np.zeros(p, np.int64), np.zeros(p + 1, np.int64)
    starts = np.zeros(n + 2, np.int64)
    for variable in range(p):
        first_mark[variable + 1] = first_mark[variable] + levels[variable] - 1
        most = 0
        for level in range(levels[variable]):
            count = 0
            for i in range(n):
                count += codes[variable, i] == level
            if count > most:
                most, common[variable] = count, level
        usual = common[variable]
        for i in range(n):
            starts[i + 2] += codes[variable, i] != usual
    for i in range(n):
        starts[i + 2] += starts[i + 1] + 1
    marks, totals = np.empty(starts[-1], np.uint16), np.zeros(first_mark[p] + 1)
    for variable in range(p + 1):
        for i in range(n):
            mark = first_mark[variable]
            if variable < p:
                if codes[variable, i] == common[variable]:
                    continue
                mark += codes[variable, i] - (codes[variable, i] > common[variable])
            marks[starts[i + 1]] = mark
            starts[i + 1] += 1
            totals[mark] += weights[i]
    whole = True
    for weight in weights:
        whole &= weight == 1
    return Group(
        codes, weights, levels, common, first_mark, starts, marks, totals, costs, chi, memo, whole
    )


@kernel
def search(
    codes: Codes,
    levels: Ints,
    rows: Ints,
    weights: Floats,
    costs: Floats,
    chi: float,
    memo: Floats,
    start: Ints,
    draws: Floats,
) -> Ints:
    """Return the best network found for these weighted rows, by iterated hill climbing.

    It climbs from `start`, and then tries one shake for each uniform draw after the first.
    """
    group = _group(_gather(codes, rows), weights, levels, costs, chi, memo)
    n, p = costs.shape
    slots = min(8 * len(draws), 4096)
    parents, best_parents = start.copy(), start.copy()
    keys, pending = np.zeros(slots, np.int64), np.ones(n, np.bool_)
    climb = Climb(parents, np.empty((n, p)), pending, keys, np.empty((slots, p)))
    for child in range(n):
        _refresh(group, climb, child)
    best, linked, nobody = -np.inf, np.empty(n * (MAX_PARENTS + 1), np.int64), np.int64(-1)
    for turn in range(len(draws) + 1):
        node = int(draws[0] * n)
        if turn == len(draws):
            pending[:] = True
        elif turn:
            ends = 0
            for child in range(n):
                for parent in parents[child]:
                    if 0 <= parent < n:
                        linked[ends] = child
                        ends += 1
                if p < 40 or parents[child, 0] >= 0:
                    linked[ends] = child
                    ends += 1
            if not ends:
                break
            node = linked[int(draws[turn] * ends)]
            _shake(group, climb, node, draws[turn] * ends % 1)
        score = _ascend(group, climb, node, nobody)
        keep = score > best - _GAIN
        best = max(best, score)
        for child in range(n):
            changed = False
            for place in range(MAX_PARENTS):
                changed |= parents[child, place] != best_parents[child, place]
                if keep:
                    best_parents[child, place] = parents[child, place]
                else:
                    parents[child, place] = best_parents[child, place]
            if changed and not keep:
                _refresh(group, climb, child)
                pending[child] = False
    return best_parents


@kernel
def predict(
    codes: Codes,
    levels: Ints,
    rows: Ints,
    weights: Floats,
    chi: float,
    memo: Floats,
    parents: Ints,
    leave_out: bool,
    out: Floats,
) -> float:
    """Fit a network's tables to the weighted rows, and write every patient's log-probability.

    With `leave_out`, the weights must be 1, and each of the rows is predicted from the others.
    Returns the BDeu score before edge penalties.
    """
    cells, score = np.empty(codes.shape[1], np.uint16), 0.0
    own = np.zeros(len(rows))
    out[:] = 0
    for child in range(len(parents)):
        size, width = _cells(codes, levels, child, parents[child], cells), levels[child]
        counts, logs, without = np.zeros(size), np.empty(size), np.zeros(size)
        for i in range(len(rows)):
            counts[cells[np.uint64(rows[i])]] += weights[i]
        score += _bdeu(counts, width, chi, memo)
        prior = chi / size
        for low in range(0, size, width):
            total = prior * width
            for cell in range(low, low + width):
                total += counts[cell]
            for cell in range(low, low + width):
                logs[cell] = math.log((counts[cell] + prior) / total)
                if leave_out and counts[cell]:
                    without[cell] = math.log((counts[cell] - 1 + prior) / (total - 1))
        for i in range(len(cells)):
            out[i] += logs[cells[i]]
        if leave_out:
            for i in range(len(rows)):
                own[i] += without[cells[np.uint64(rows[i])]]
    if leave_out:
        for i in range(len(rows)):
            out[rows[i]] = own[i]
    return score
