"""The model of one person: a family tree of clones, how they grow, and how they are read.

Clone 0 is the normal cells. A variant founds a clone in a cell of a parent clone, and is carried
by that clone and all inside it. The log ratio of a clone's own cells to its parent's moves by the
variant's *gain* in fitness, plus noise. Everything is a share of the same blood, so clones compete
and can never exceed it. A *twin* is a variant with no cells or gain of its own, which is in just
the same cells as its parent's variant.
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

DEGREES = 6
"""Of Student's t for a clone's whole walk: some clones, people and studies are far less steady."""
LEVELS = 8
"""The levels of noise that a person from an unknown study may have, all equally likely."""

_USUAL_DEPTH = 1000  # an assay that reads more deeply is taken to be that much cleaner
_ERROR_RATE = 2e-5  # of reads
_LIMIT_SLACK = 0.15  # in the root of a calling limit, which is never sharp
_INNER_SIZE = -1.5  # as `Noise.size`, for a clone that arose in another
_UNSLOWED, _SLOWING_SCALE = 0.02, 0.2  # of cells; see `pace`

# Of fast arithmetic, only what keeps infinities and NaN.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"arcp", "contract", "reassoc"}}
kernel = cached(njit, nogil=True, **_OPTIONS)
# For the inner loop, which makes no array and so need not count references to any.
inlined = register_jitable(forceinline=True, _nrt=False, **_OPTIONS)


class Noise(NamedTuple):
    """How far reads stray from clones and clones from steady growth, and how clones are placed.

    Attributes
    ----------
    overdispersion
        The correlation between reads, which multiplies the variance of 1,000 by 1 + 1,000 × this.
    sampling
        The relative standard deviation of a sample's VAF about the true one, at any depth.
    artefacts, artefact_vaf
        The odds of a burst of false reads where there is no clone, and the VAF that it adds to
        1,000 reads.
    wander
        The standard deviation per √year of lasting changes in a clone's log size.
    fickleness, unsteadiness
        A clone's growth rate strays by the first, plus the second times its gain.
    turnover
        The rate per year at which such a stray is forgotten.
    slowing
        A large clone grows up to 1 + this times more slowly than a small one of the same gain.
    nesting, sharing
        The odds that a variant arose inside another's clone, and that it is another's twin.
    size
        The usual log ratio of a clone to the normal cells that it arose in, at the first visit.
    disparity
        How many times noisier a person's own study may be, or 1 if this is their study's noise.
    tiring
        Very fast change seldom lasts, so forecasts divide a gain by 1 + this times its size.
    """

    overdispersion: float
    sampling: float
    artefacts: float
    artefact_vaf: float
    wander: float
    fickleness: float
    unsteadiness: float
    turnover: float
    slowing: float
    nesting: float
    sharing: float
    size: float
    disparity: float = 1.0
    tiring: float = 0.0


class Readings(NamedTuple):
    """One person's reads, with a row for each clone and a column for each visit.

    A ``depth`` of 0 is no reading, as for the normal cells. A ``limit`` above 0 is a test that
    called nothing, and ``missed`` is the chance that it would not have, whatever the VAF. ``seen``
    is the share of cells that the reading itself suggests. ``second`` is the clone in which a
    variant has a second copy, or 0.
    """

    ages: Floats
    alt: Floats
    depth: Floats
    limit: Floats
    missed: Floats
    seen: Floats
    copies: Floats
    second: Integers


class Clones(NamedTuple):
    """Each clone's ``parent``, its ``gain``, and the ``logs`` of its own cells at each visit.

    A twin's logs are minus infinity. ``level`` holds the person's levels of noise, in the
    reads and in the clones.
    """

    parent: Integers
    gain: Floats
    logs: Floats
    level: Integers


@inlined
def is_twin(clones: Clones, clone: int) -> bool:
    return bool(clones.logs[clone, 0] == -math.inf)


@inlined
def ratio(clones: Clones, clone: int, visit: int) -> float:
    """Return the log ratio of a clone's own cells to its parent's."""
    return float(clones.logs[clone, visit] - clones.logs[clones.parent[clone], visit])


@inlined
def home(clones: Clones, clone: int) -> int:
    """Return the clone that a variant founded or, if it is a twin, shares."""
    return clones.parent[clone] if is_twin(clones, clone) else clone


@register_jitable
def at_level(noise: Noise, level: Any) -> Noise:
    """Return the noise of a study whose reads and clones are at two of the `LEVELS`."""
    reads = noise.disparity ** (level[0] / (LEVELS - 1))
    clones = noise.disparity ** (level[1] / (LEVELS - 1))
    return Noise(
        noise.overdispersion * reads**2,
        noise.sampling,
        noise.artefacts * reads,
        noise.artefact_vaf,
        noise.wander * clones**0.5,
        noise.fickleness * clones,
        *noise[6:],
    )


@register_jitable
def read_shape(vaf: Any, depth: Any, has_artefact: Any, noise: Noise) -> tuple[Any, Any]:
    """Return the beta parameters of the VAF that a sample offers to the sequencer."""
    fading = np.minimum(1.0, _USUAL_DEPTH / depth)
    error = fading * (_ERROR_RATE + has_artefact * noise.artefact_vaf)
    offered = error + (1 - 2 * error) * vaf
    correlation = fading * noise.overdispersion + noise.sampling**2 * offered
    return offered / correlation, (1 - offered) / correlation


@register_jitable
def p_artefact(vaf: Any, noise: Noise) -> Any:
    """Return the chance that a reading includes a burst of false reads.

    Bursts are rare at any one site, but common among calls that no clone brought into the table.
    """
    odds = noise.artefacts * np.exp(-vaf / noise.artefact_vaf)
    return odds / (1 + odds)


@register_jitable
def _log_outcome(alt: float, depth: float, limit: float, a: float, b: float) -> float:
    if limit > 0:  # reads are close to normal on the scale of their root
        variance = (1 / depth + 1 / (a + b)) / 4 + _LIMIT_SLACK**2 * limit
        z = (math.sqrt(a / (a + b)) - math.sqrt(limit)) / math.sqrt(2 * variance)
        return math.log(math.erfc(z) / 2 + 1e-300)
    above = math.lgamma(alt + a) + math.lgamma(depth - alt + b) + math.lgamma(a + b)
    return above - math.lgamma(a) - math.lgamma(b) - math.lgamma(depth + a + b)


@register_jitable(_nrt=False)
def log_reading(vaf: float, readings: Readings, clone: int, visit: int, noise: Noise) -> float:
    """Return the log-probability of one reading, less its binomial coefficient."""
    at, chance = (clone, visit), p_artefact(vaf, noise)
    alt, depth, limit = readings.alt[at], readings.depth[at], readings.limit[at]
    total = _log_outcome(alt, depth, limit, *read_shape(vaf, depth, 0.0, noise))
    if chance > 1e-6:
        dirty = _log_outcome(alt, depth, limit, *read_shape(vaf, depth, 1.0, noise))
        total = np.logaddexp(total + math.log1p(-chance), dirty + math.log(chance))
    missed = readings.missed[at]
    return math.log(missed + (1 - missed) * math.exp(total)) if limit > 0 else total


@inlined
def pace(gain: Any, share: Any, years: Any, noise: Noise) -> Any:
    """Return the growth rate that a gain gives over these years, starting from a share of cells.

    Growth slows once a clone is past a VAF of 1%, and decline does not.
    """
    half = np.maximum(gain * years, 0.0) / 2
    excess = np.maximum(share * (1 + half + half * half / 2) - _UNSLOWED, 0.0)  # about midway
    return gain - np.maximum(gain, 0.0) * noise.slowing * excess / (
        (1 + noise.slowing) * excess + _SLOWING_SCALE
    )


@inlined
def memories(ages: Floats, noise: Noise, kept: Floats) -> None:
    """Fill in how much of a stray in growth lasts into the interval before each visit."""
    for visit in range(len(ages)):
        years = abs(ages[visit] - ages[visit - 2]) / 2 if visit > 1 else math.inf
        kept[visit] = math.exp(-noise.turnover * years)


@inlined
def draw_scale(surprise: float, steps: int, rng: Any) -> float:
    """Draw how many times the usual noise a clone has, given its surprise over so many steps."""
    return math.sqrt((DEGREES + surprise) / rng.chisquare(DEGREES + steps))


@inlined
def wobble(
    stray: float, kept: float, gain: float, years: float, noise: Noise, rng: Any
) -> tuple[float, float]:
    """Draw the next stray, in standard deviations, and what chance adds to a log size."""
    stray = kept * stray + math.sqrt(1 - kept * kept) * rng.standard_normal()
    wander = noise.wander * math.sqrt(abs(years)) * rng.standard_normal()
    return stray, stray * (noise.fickleness + noise.unsteadiness * abs(gain)) * years + wander


@inlined
def walk(
    clones: Clones, clone: int, readings: Readings, kept: Floats, noise: Noise
) -> tuple[float, float, float, float]:
    """Follow a clone against its parent through the visits, with a Kalman filter for its stray.

    Returns
    -------
    The sum of its squared surprises, the sum of their log variances, and then the mean and
    variance of the stray in the last interval, in standard deviations.
    """
    ages, seen = readings.ages, readings.seen
    surprise, variances, log_variances, stray, doubt = 0.0, 1.0, 0.0, 0.0, 1.0
    for visit in range(1, len(ages)):
        years = ages[visit] - ages[visit - 1]
        rate = pace(clones.gain[clone], seen[clone, visit - 1], years, noise)
        reach = (noise.fickleness + noise.unsteadiness * abs(clones.gain[clone])) * years
        stray, doubt = kept[visit] * stray, 1 - kept[visit] ** 2 * (1 - doubt)
        change = ratio(clones, clone, visit) - ratio(clones, clone, visit - 1)
        gap = change - rate * years - stray * reach
        variance = noise.wander**2 * abs(years) + doubt * reach * reach
        weight = doubt * reach / variance
        stray, doubt = stray + weight * gap, doubt * (1 - weight * reach)
        surprise, variances = surprise + gap * gap / variance, variances * variance
        if visit % 16 == 0:  # a product is cheaper than a sum of logs, until it overflows
            log_variances, variances = log_variances + math.log(variances), 1.0
    return surprise, log_variances + math.log(variances), stray, doubt


@inlined
def log_course(clones: Clones, clone: int, readings: Readings, kept: Floats, noise: Noise) -> float:
    """Return the log prior of a clone's place in the tree, its size and its walk."""
    parent = clones.parent[clone]
    if is_twin(clones, clone):
        return math.log(noise.sharing / (len(clones.parent) - 2))
    if parent:
        place = student(ratio(clones, clone, 0) - _INNER_SIZE, 2.8) * _hosting(
            readings, parent, noise
        )
    else:
        place = student(ratio(clones, clone, 0) - noise.size, 2.2)
    surprise, log_variances, _, _ = walk(clones, clone, readings, kept, noise)
    return math.log(place) + log_student(surprise, log_variances, len(kept) - 1)


@inlined
def _hosting(readings: Readings, clone: int, noise: Noise) -> float:
    """Return the prior odds that a variant arose in this clone and not in a normal cell.

    They rise with the clone's size: where it has filled the blood, there is little else to hit.
    """
    share, others = min(readings.seen[clone, 0], 0.97), max(len(readings.seen) - 2, 1)
    return float(noise.nesting * (1 / others + 2 * share**2 / (1 - share)))


@inlined
def log_student(surprise: float, log_variances: float, steps: int) -> float:
    """Return the log density of a `walk`, up to a constant."""
    return -(log_variances + (DEGREES + steps) * math.log(1 + surprise / DEGREES)) / 2


@inlined
def student(gap: float, scale: float) -> float:
    """Return the density of Student's t with three degrees of freedom."""
    return 2 / (math.pi * math.sqrt(3) * scale * (1 + (gap / scale) ** 2 / 3) ** 2)


@inlined
def carriers(parent: Integers, cells: Floats, out: Floats) -> None:
    """Fill ``out`` with the share of all cells that are in each clone or inside it."""
    count, visits = cells.shape
    for clone in range(count):
        for visit in range(visits):
            out[clone, visit] = cells[clone, visit]
    for clone in range(1, count):
        ancestor = clone
        while ancestor:
            ancestor = parent[ancestor]
            for visit in range(visits):
                out[ancestor, visit] += cells[clone, visit]
    for visit in range(visits):
        scale = 1 / out[0, visit]
        for clone in range(count):
            out[clone, visit] *= scale
    for clone in range(1, count):
        for visit in range(0 if cells[clone, 0] else visits):  # a twin
            out[clone, visit] = out[parent[clone], visit]


@inlined
def true_vaf(shares: Floats, readings: Readings, clone: int, visit: int) -> float:
    second = readings.second[clone]
    doubled = shares[second, visit] if second else 0.0
    return float((shares[clone, visit] + doubled) / readings.copies[clone])


@register_jitable
def _log_trees(readings: Readings, noise: Noise) -> float:
    """Return the log of the total prior weight of all trees, by Cayley's formula.

    In trees with twins, each other clone is taken to be an average host.
    """
    variants, total, choices, hosting = len(readings.seen) - 1, 0.0, 1.0, 0.0
    for clone in range(1, variants + 1):
        hosting += _hosting(readings, clone, noise) / variants
    for clones in range(1, variants + 1):
        choices *= (variants - clones + 1) / clones
        twins = (clones * noise.sharing / max(variants - 1, 1)) ** (variants - clones)
        total += choices * twins * (1 + clones * hosting) ** (clones - 1)
    return math.log(total)


@kernel
def log_joint(
    readings: Readings, clones: Clones, cells: Floats, noises: tuple[Noise, ...]
) -> Floats:
    """Return the log density of the reads and the clones, given their gains, under each noise."""
    count, visits = cells.shape
    shares, kept = np.empty((count, visits)), np.empty(visits)
    courses, reads = np.zeros(len(noises)), np.zeros(len(noises))
    carriers(clones.parent, cells, shares)
    for row in range(len(noises)):
        noise = noises[row]
        is_alike = row > 0 and noise[:4] == noises[0][:4]  # in all that bears on reads
        memories(readings.ages, noise, kept)
        courses[row], reads[row] = -_log_trees(readings, noise), reads[0] if is_alike else 0.0
        for clone in range(1, count):
            courses[row] += log_course(clones, clone, readings, kept, noise)
            for visit in range(0 if is_alike else visits):
                if readings.depth[clone, visit]:
                    vaf = true_vaf(shares, readings, clone, visit)
                    reads[row] += log_reading(vaf, readings, clone, visit, noise)
    return courses + reads
