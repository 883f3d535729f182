"""The compiled state-space model of one clone. One file, so that numba's cache stays fresh.

The hidden state is the log odds of the clone's share of cells. Between visits it moves by the
clone's fitness, less the pressure of its rivals, plus noise and an occasional jump. The fitness
itself may be redrawn at a visit, so the one that is reported is that of the last interval. A visit
gives beta-binomial reads, sometimes with false ones added. The state is summed out on a lattice
that covers only what the reads allow, for every fitness on a grid at once.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from hemaclone.birth_death import Floats
from hemaclone.compiled import cached

Integers = NDArray[np.int64]

SMALLEST, LARGEST = -11.5, 6.0  # log odds: one cell in 100,000, and all but one in 400
SPACINGS = (0.02, 0.3)
_MOST_NODES = int((LARGEST - SMALLEST) / SPACINGS[0]) + 1
JUMP_SCALE, JUMP_DEGREES = 0.5, 3  # of Student's t, in log odds
_ERROR_RATE = 2e-5  # of reads
_REFERENCE_SHARE, _UNHINDERED_SHARE = 0.02, 0.002  # of cells; see `Noise.slowing`
_DROP = 11.0  # in log-likelihood, where a visit's lattice ends
# Noise of at least this many spacings sums to within 0.2% of 1 wherever it is centred. Any less
# would favour whichever fitness happens to land on the lattice.
FINEST = 0.62

_SINGLE = np.float32  # the inner loop's precision, which doubles its speed

_kernel = cached(njit, nogil=True, fastmath=True, error_model="numpy")
# Inlined, because a call counts a reference to every array in `Tracks`, which costs more than it.
_helper = register_jitable(fastmath=True, error_model="numpy", forceinline=True)


class Noise(NamedTuple):
    """How far VAFs stray from steady growth, and how large clones are when first measured.

    Attributes
    ----------
    overdispersion
        The correlation between reads. At depth D it multiplies their variance by about 1 + D·this.
    sampling
        The standard deviation, in log odds, of one blood sample about the true clone.
    artefacts, artefact_vaf
        The odds that a reading includes a burst of false reads, and the VAF that they add.
    drift
        A cell fraction f gains a variance of this times f(1 − f) a year.
    wander
        The standard deviation per √year of lasting changes in log odds, at any size.
    turnover
        The rate per year at which a clone's fitness is forgotten, as it returns to the usual.
    jumps
        The rate per year of large changes, as after a second mutation or a treatment.
    competition
        How much of its rivals' mean fitness a clone loses: 1 in a fully shared pool.
    crowding
        A clone with a share f of cells realises (1 − f) to this power of its fitness.
    start, start_spread
        The centre and scale of the log odds at the first visit, which follow Student's t.
    slowing
        A clone's growth also falls as this power of its size, from a VAF of about 0.1%. Its
        fitness is what it would realise at a VAF of 1%.
    unsteadiness, large_wander
        These add to ``wander``, in proportion to a clone's growth and to the root of its share.
    artefact_fading
        The log odds of a burst fall by this times the true VAF. Bursts are rare at any one site,
        but common among the calls that had nothing else to bring them into the table.
    """

    overdispersion: float
    sampling: float
    artefacts: float
    artefact_vaf: float
    drift: float
    wander: float
    turnover: float
    jumps: float
    competition: float
    crowding: float
    start: float
    start_spread: float
    slowing: float
    unsteadiness: float
    large_wander: float
    artefact_fading: float


class Tracks(NamedTuple):
    """The visits of many clones, end to end. A clone may be read through two variants at once.

    ``first`` has each clone's first row, then the number of rows, and ``spacing`` is that of each
    visit's lattice. ``pressure`` is its rivals' mean fitness, summed over time. ``alt``, ``depth``
    and ``copies`` have a column per variant, and a depth of 0 is no reading. ``usual`` is the
    cohort's distribution over the grid of fitness.
    """

    first: Integers
    spacing: Floats
    age: Floats
    pressure: Floats
    alt: Floats
    depth: Floats
    copies: Floats
    usual: Floats


@_helper
def read_shape(size: Any, copies: Any, artefact: Any, noise: Noise) -> tuple[Any, Any]:
    """Return the beta parameters of the VAF that a sample of this clone offers to the sequencer."""
    share = 1 / (1 + np.exp(-size))
    error = _ERROR_RATE + artefact * noise.artefact_vaf
    vaf = error + (1 - 2 * error) * share / copies
    correlation = noise.overdispersion + (noise.sampling * (1 - share)) ** 2 * vaf / (1 - vaf)
    return vaf / correlation, (1 - vaf) / correlation


@_helper
def artefact_odds(size: Any, copies: Any, noise: Noise) -> Any:
    """Return the odds that a reading of this clone includes a burst of false reads."""
    return noise.artefacts * np.exp(-noise.artefact_fading / copies / (1 + np.exp(-size)))


@_helper
def step_noise(size: Any, years: Any, noise: Noise) -> tuple[Any, Any, Any]:
    """Return the mean and variance of the noise in log odds, and the chance of a jump instead."""
    share = 1 / (1 + np.exp(-size))
    drift = np.log1p(noise.drift * years / (share * (1 - share) + 1e-9))
    wander = (noise.wander**2 + noise.large_wander**2 * share) * years
    return (share - 0.5) * drift, drift + wander, -np.expm1(-noise.jumps * years)


@_helper
def realised(size: Any, noise: Noise) -> Any:
    """Return the share of its fitness that a clone of this size realises."""
    others = 1 / (1 + np.exp(size))
    relative = (1 - others + _UNHINDERED_SHARE) / (_REFERENCE_SHARE + _UNHINDERED_SHARE)
    return others**noise.crowding * relative**-noise.slowing


@_helper
def _braking(size: float, noise: Noise) -> float:
    """Return the fall in log `realised` per unit of log odds, where a growing clone is headed."""
    share = 1 / (1 + math.exp(-size - 1))
    return share * (noise.crowding + noise.slowing * (1 - share) / (share + _UNHINDERED_SHARE))


@_helper
def _log_gamma(x: float) -> float:
    """Stirling's series, less its constant: good to 1e-7, and several times faster than lgamma."""
    shifted = 0.0
    if x < 4:
        shifted, x = math.log(x * (x + 1) * (x + 2) * (x + 3)), x + 4
    inverse = 1 / x
    series = inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))
    return (x - 0.5) * math.log(x) - x + series - shifted


@_helper
def _log_beta_binomial(alt: float, depth: float, a: float, b: float) -> float:
    above = _log_gamma(alt + a) + _log_gamma(depth - alt + b) + _log_gamma(a + b)
    return above - _log_gamma(a) - _log_gamma(b) - _log_gamma(depth + a + b)


@_helper
def _log_reads(tracks: Tracks, row: int, size: float, noise: Noise) -> float:
    total = 0.0
    for column in range(tracks.alt.shape[1]):
        alt, depth = tracks.alt[row, column], tracks.depth[row, column]
        if depth > 0:
            copies = tracks.copies[row, column]
            odds = artefact_odds(size, copies, noise)
            clean = _log_beta_binomial(alt, depth, *read_shape(size, copies, 0.0, noise))
            dirty = _log_beta_binomial(alt, depth, *read_shape(size, copies, 1.0, noise))
            dirty += math.log(odds + 1e-300)
            either = (1 + math.exp(-abs(clean - dirty))) / (1 + odds)
            total += max(clean, dirty) + math.log(either)
    return total


@_helper
def _lattice(tracks: Tracks, clone: int, noise: Noise) -> tuple[Integers, Integers, Floats, float]:
    """Return each visit's range of nodes, the reads' likelihood there, and the log of its unit."""
    first, visits = tracks.first[clone], tracks.first[clone + 1] - tracks.first[clone]
    ends, reads, log_unit = np.empty((2, visits), np.int64), np.empty((visits, _MOST_NODES)), 0.0
    for visit in range(visits):
        alt, cells, row = 0.5, 1.0, first + visit
        spacing = tracks.spacing[row]
        nodes = int((LARGEST - SMALLEST) / spacing) + 1
        for column in range(tracks.alt.shape[1]):
            alt += tracks.alt[row, column]
            cells += tracks.depth[row, column] / tracks.copies[row, column]
        share, peak = min(alt / cells, 0.99), -1e300
        middle = int(max(math.log(share / (1 - share)) - SMALLEST, 0.0) / spacing)
        for side in range(2):
            node = middle + side
            while 0 <= node < nodes:
                value = _log_reads(tracks, row, SMALLEST + node * spacing, noise)
                reads[visit, node], peak = value, max(peak, value)
                node += 2 * side - 1
                if value < peak - _DROP:
                    break
            ends[side, visit] = node + 1 - side
        for node in range(ends[0, visit], ends[1, visit]):
            reads[visit, node] = math.exp(reads[visit, node] - peak)
        log_unit += peak
    return ends[0], ends[1] - ends[0], reads, log_unit


@_helper
def _aim(size: float, change: float) -> float:
    # A clone at either end of the lattice stays there, and loses no probability over the edge.
    return min(max(size + change, min(size, SMALLEST + 1.5)), max(size, LARGEST - 1.5))


@_helper
def _step(
    tracks: Tracks, row: int, size: float, rates: Floats, noise: Noise, terms: NDArray[np.float32]
) -> Any:
    """Return the chance of a jump before the next visit, and fill in ``terms`` by fitness.

    They are the size that the clone aims at, then the narrowness and height of `_density`.
    """
    years = tracks.age[row + 1] - tracks.age[row]
    shift, variance, jump = step_noise(size, years, noise)
    shift -= noise.competition * (tracks.pressure[row + 1] - tracks.pressure[row])
    least = (FINEST * max(tracks.spacing[row], tracks.spacing[row + 1])) ** 2
    share, braking = realised(size, noise), _braking(size, noise)
    for k in range(len(rates)):
        # The clone slows on its way, to a mean of log(1 + u) / u. This form of that vectorises.
        u = _SINGLE(max(braking * rates[k] * share * years, -0.5))
        rate = rates[k] * share * ((_SINGLE(6) + u) / (_SINGLE(6) + _SINGLE(4) * u))
        precision = 1 / _SINGLE(max(variance + (noise.unsteadiness * rate) ** 2 * years, least))
        terms[0, k] = _aim(size, rate * years + shift)
        terms[1, k] = precision * (1 / 67)
        terms[2, k] = 0.39445 * (1 - jump) * math.sqrt(precision)
    return _SINGLE(jump)


@_helper
def _density(gap: Any, narrowness: Any, height: Any, jump: Any) -> Any:
    """A normal density, as (1 − z²/67)³² which vectorises, mixed with that of a jump."""
    one, square = _SINGLE(1), gap * gap
    bell = max(one - square * narrowness, _SINGLE(0.3))  # any less would end in slow denormals
    for _ in range(5):
        bell *= bell
    tail = one / (one + square * _SINGLE(1 / (JUMP_DEGREES * JUMP_SCALE**2)))
    return height * bell + jump * _SINGLE(0.36755 / JUMP_SCALE) * tail * tail


@_helper
def _usual(tracks: Tracks, by_fitness: NDArray[np.float32]) -> float:
    total = 0.0
    for k in range(len(by_fitness)):
        total += tracks.usual[k] * by_fitness[k]
    return total


@_kernel
def _forward(
    tracks: Tracks, clone: int, rates: Floats, noise: Noise
) -> tuple[Integers, Integers, NDArray[np.float32], float]:
    """As `_lattice`, but with P(reads so far, size | fitness) by visit, node and fitness."""
    low, width, reads, log_unit = _lattice(tracks, clone, noise)
    widest = 0
    for visit in range(len(low)):
        widest = max(widest, width[visit])
    mass = np.zeros((len(low), widest, len(rates)), _SINGLE)
    terms, before = np.empty((3, len(rates)), _SINGLE), np.empty(len(rates), _SINGLE)
    for visit in range(len(low)):
        row, now, total = tracks.first[clone] + visit, mass[visit], 0.0
        spacing = tracks.spacing[row]
        for source in range(width[visit - 1] if visit else 0):
            size = SMALLEST + (low[visit - 1] + source) * tracks.spacing[row - 1]
            jump = _step(tracks, row - 1, size, rates, noise, terms)
            kept = math.exp(-noise.turnover * (tracks.age[row] - tracks.age[row - 1]))
            redrawn = (1 - kept) * _usual(tracks, mass[visit - 1, source])
            for k in range(len(rates)):
                before[k] = kept * mass[visit - 1, source, k] + redrawn + 1e-15
            for node in range(width[visit]):
                target = _SINGLE(SMALLEST + (low[visit] + node) * spacing)
                for k in range(len(rates)):
                    gap = target - terms[0, k]
                    now[node, k] += before[k] * _density(gap, terms[1, k], terms[2, k], jump)
        for node in range(width[visit]):
            factor = spacing * reads[visit, low[visit] + node]
            z = (SMALLEST + (low[visit] + node) * spacing - noise.start) / noise.start_spread
            start = 0.0 if visit else 0.3796 / (noise.start_spread * (1 + z * z / 5) ** 3)
            for k in range(len(rates)):
                now[node, k] = (now[node, k] + start) * factor
                total += now[node, k]
        for node in range(width[visit]):
            for k in range(len(rates)):
                now[node, k] *= 1 / total
        log_unit += math.log(total)
    return low, width, mass, log_unit


@_kernel
def log_likelihoods(tracks: Tracks, start: int, stop: int, rates: Floats, noise: Noise) -> Floats:
    """Return log P(reads | fitness), less the binomial coefficients, for a range of clones."""
    result = np.zeros((stop - start, len(rates)))
    for clone in range(start, stop):
        _, _, mass, log_unit = _forward(tracks, clone, rates, noise)
        totals = result[clone - start]
        for node in range(mass.shape[1]):
            for k in range(len(rates)):
                totals[k] += mass[-1, node, k]
        for k in range(len(rates)):
            totals[k] = math.log(totals[k] + 1e-300) + log_unit
    return result


@_kernel
def draw_sizes(
    tracks: Tracks,
    start: int,
    stop: int,
    rates: Floats,
    noise: Noise,
    chosen: Integers,
    uniforms: Floats,
) -> NDArray[np.float32]:
    """Draw each clone's size at its visits, backwards, given a draw of its fitness.

    ``chosen`` has the index of each draw's fitness, by clone. ``uniforms`` has two rows per visit,
    counted from the last. The result has a row per visit and a column per draw.
    """
    offset = tracks.first[start]
    result = np.empty((tracks.first[stop] - offset, chosen.shape[1]), np.float32)
    for clone in range(start, stop):
        low, width, mass, _ = _forward(tracks, clone, rates, noise)
        weights, terms = np.empty(mass.shape[1]), np.empty((mass.shape[1], 3, len(rates)), _SINGLE)
        current, redrawn = chosen[clone].copy(), np.zeros(mass.shape[1])
        for back in range(len(low)):
            visit = len(low) - 1 - back
            row = tracks.first[clone] + visit
            spacing = tracks.spacing[row]
            smallest = SMALLEST + low[visit] * spacing
            years = tracks.age[row + 1] - tracks.age[row] if back else 0.0
            kept, jump = math.exp(-noise.turnover * years), _SINGLE(0)
            for node in range(width[visit] if back else 0):
                redrawn[node] = (1 - kept) * _usual(tracks, mass[visit, node])
                jump = _step(tracks, row, smallest + node * spacing, rates, noise, terms[node])
            for draw in range(chosen.shape[1]):
                k, total = current[draw], 0.0
                for node in range(width[visit]):
                    weight = kept * mass[visit, node, k] + redrawn[node] + 1e-200
                    if back:
                        gap = result[row + 1 - offset, draw] - terms[node, 0, k]
                        weight *= _density(gap, terms[node, 1, k], terms[node, 2, k], jump)
                    weights[node], total = weight, total + weight
                left, node = uniforms[2 * back, draw] * total, 0
                while node < width[visit] - 1 and left > weights[node]:
                    left, node = left - weights[node], node + 1
                within = min(left / weights[node], 1.0) - 0.5
                result[row - offset, draw] = smallest + (node + within) * spacing
                stays = kept * mass[visit, node, k]
                left, k = uniforms[2 * back + 1, draw] * (stays + redrawn[node]) - stays, -1
                while left > 0 and k < len(rates) - 1:  # the fitness before it was redrawn
                    current[draw] = k = k + 1
                    left -= (1 - kept) * tracks.usual[k] * mass[visit, node, k]
    return result
