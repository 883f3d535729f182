"""The compiled random-effects Cox model. One file, so that numba's cache stays fresh.

The parameters are each covariate's own effect, then the shared means. The design has a column of
ones after the covariates, so one sum over rows gives a total and its first and second moments.
Risk sets are only ever added to. The usual running sum takes a row out again when its follow-up
starts, and one large clone's hazard then wipes out every digit of the rest.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from hemaclone.compiled import cached

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

CONVERGED, UNSETTLED, NO_MAXIMUM = range(3)
_MOST_EVALUATIONS = 200  # for one set of variances
_NEAR = 1e-4  # a step that moves scores less than this leaves an error of about its square
_NEAREST = 1e-7  # what a tighter tolerance can bring that down to, clear of rounding
_FIRST_REACH = 4.0  # in score; with rare events a full Newton step overshoots by hundreds
_ROUNDING = 1e-12
_SMALL_VARIANCE = 0.02  # below this, a variance must settle in proportion to its size

_FAST = {"reassoc", "contract", "nsz"}  # infinities keep their meaning
_kernel = cached(njit, nogil=True, fastmath=_FAST, error_model="numpy")
_helper = register_jitable(fastmath=_FAST, error_model="numpy")


class RiskSets(NamedTuple):
    """Who is at risk when, as a graph whose first nodes are the event times.

    Row i belongs to ``nodes[node_bounds[i]:node_bounds[i + 1]]``, and is at risk at the times that
    those lead to. Each of ``edges`` is (from, to), listed after every edge into its source.
    The rows with an event at time k are ``events[event_bounds[k]:event_bounds[k + 1]]``.
    """

    times: Floats
    nodes: Integers
    node_bounds: Integers
    edges: Integers
    size: int
    events: Integers
    event_bounds: Integers


class Penalty(NamedTuple):
    """Each covariate's ``group`` and the place of its ``mean`` (or −1), and the groups' priors."""

    group: Integers
    mean: Integers
    variances: Floats
    estimated: NDArray[np.bool_]
    parameters: int
    mean_precision: float
    nu: float
    s0: float
    tolerance: float


class Work(NamedTuple):
    """One fit's arrays, made by NumPy because allocating in a kernel is slow to compile.

    ``anchor`` holds the parameters at which ``gradient`` and ``information`` were last found.
    """

    beta: Floats
    risk: Floats
    expected: Floats
    sums: Floats
    hazard: Floats
    tied: Floats
    means: Floats
    mean_weights: Floats
    moments: Floats
    anchor: Floats
    gradient: Floats
    information: Floats
    noise: Floats
    precision: Floats
    factor: Floats
    inverse: Floats
    step: Floats
    origin: Floats
    members: Integers


@_helper
def _add_outer_products(rows: Floats, weights: Floats, sign: float, out: Floats) -> None:
    """Four rows at a time, which saves stores, and passing over the zeros of a sparse design."""
    count, width = rows.shape
    for i in range(0, count, 4):
        j, k, m = min(i + 1, count - 1), min(i + 2, count - 1), min(i + 3, count - 1)
        wi = sign * weights[i]
        wj = sign * weights[j] * (j > i)
        wk = sign * weights[k] * (k > j)
        wm = sign * weights[m] * (m > k)
        for a in range(len(out)):
            ci, cj, ck, cm = wi * rows[i, a], wj * rows[j, a], wk * rows[k, a], wm * rows[m, a]
            if abs(ci) + abs(cj) + abs(ck) + abs(cm) > 0:
                for b in range(width):
                    out[a, b] += (
                        ci * rows[i, b] + cj * rows[j, b] + ck * rows[k, b] + cm * rows[m, b]
                    )


@_helper
def _evaluate(
    x: Floats, weights: Floats, copies: Integers, sets: RiskSets, mean: Integers, work: Work
) -> float:
    """Return Efron's log partial likelihood at the anchor, and leave its derivatives in work."""
    (count, width), p = x.shape, len(mean)
    beta, risk, sums, hazard, tied = work.beta, work.risk, work.sums, work.hazard, work.tied
    expected, means, moments = work.expected, work.means, work.moments
    gradient, information, noise = work.gradient, work.information, work.noise
    nodes, bounds, edges, events = sets.nodes, sets.node_bounds, sets.edges, sets.events
    for a in range(p):
        beta[a] = work.anchor[a] + (work.anchor[mean[a]] if mean[a] >= 0 else 0.0)

    top = -math.inf
    for i in range(count):
        score = 0.0
        for b in range(width):
            score += x[i, b] * beta[b]
        risk[i] = score if weights[i] > 0 and bounds[i + 1] > bounds[i] else -math.inf
        top = max(top, risk[i])
    value = 0.0
    for i in events:
        if weights[i] > 0:
            value += weights[i] * (risk[i] - top)

    sums.fill(0.0)
    for i in range(count):
        risk[i] = r = weights[i] * math.exp(risk[i] - top)
        for place in range(bounds[i], bounds[i + 1]):
            node = nodes[place]
            for b in range(width):
                sums[node, b] += r * x[i, b]
    for edge in range(len(edges)):
        source, target = edges[edge, 0], edges[edge, 1]
        for b in range(width):
            sums[target, b] += sums[source, b]

    hazard.fill(0.0)
    expected.fill(0.0)
    moments.fill(0.0)
    gradient.fill(0.0)
    term = 0
    for k in range(len(sets.times)):
        first, last = sets.event_bounds[k], sets.event_bounds[k + 1]
        ties, mass = 0, 0.0
        tied.fill(0.0)
        for place in range(first, last):
            i = events[place]
            ties += copies[i] * (weights[i] > 0)
            mass += weights[i]
            for b in range(p + 1):
                tied[b] += risk[i] * x[i, b]
            for b in range(p):
                gradient[b] += weights[i] * x[i, b]
        spared = 0.0  # the hazard that the tied rows escape by having already failed
        for tie in range(ties):
            gone, weight = tie / ties, mass / ties
            total = sums[k, p] - gone * tied[p]
            if not total > 1e-280:
                return -math.inf
            value -= weight * math.log(total)
            scale = 1 / total
            hazard[k] += weight * scale
            spared += weight * scale * gone
            for b in range(width):
                means[term, b] = (sums[k, b] - gone * tied[b]) * scale
            work.mean_weights[term] = weight
            term += 1
        for place in range(first, last):
            expected[events[place]] = -spared

    for edge in range(len(edges) - 1, -1, -1):
        hazard[edges[edge, 0]] += hazard[edges[edge, 1]]
    for i in range(count):
        exposure = expected[i]
        for place in range(bounds[i], bounds[i + 1]):
            exposure += hazard[nodes[place]]
        expected[i] = exposure * risk[i]

    _add_outer_products(x, expected, 1.0, moments)
    noise.fill(0.0)
    for a in range(p):
        gradient[a] -= moments[p, a]
        noise[a] = _ROUNDING * moments[a, a]
    _add_outer_products(means, work.mean_weights, -1.0, moments)

    # A shared mean acts as one more covariate: the sum of its group's.
    information.fill(0.0)
    for a in range(p):
        for b in range(p):
            information[a, b] = moments[a, b]
            if mean[b] >= 0:
                information[a, mean[b]] += moments[a, b]
        if mean[a] >= 0:
            gradient[mean[a]] += gradient[a]
            noise[mean[a]] += noise[a]
            for b in range(len(gradient)):
                information[mean[a], b] += information[a, b]
    return value


@_helper
def _cholesky(matrix: Floats, size: int, noise: Floats, margin: float) -> bool:
    """Factor the leading block in place. Fail if a pivot is within the margin of rounding."""
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= matrix[a, c] * matrix[b, c]
            if b < a:
                matrix[a, b] = rest / matrix[b, b]
            elif rest > margin * noise[a]:
                matrix[a, a] = math.sqrt(rest)
            else:
                return False
    return True


@_helper
def _solve(factor: Floats, size: int, vector: Floats) -> float:
    """Replace the vector v by M⁻¹v, given the factor of M, and return v'M⁻¹v."""
    form = 0.0
    for a in range(size):
        rest = vector[a]
        for b in range(a):
            rest -= factor[a, b] * vector[b]
        vector[a] = rest / factor[a, a]
        form += vector[a] * vector[a]
    for a in range(size - 1, -1, -1):
        vector[a] = solved = vector[a] / factor[a, a]
        for b in range(a):
            vector[b] -= factor[a, b] * solved
    return form


@_helper
def _newton_step(spread: Floats, mean: Integers, work: Work) -> float:
    """Find the step, and return the most that one covariate moves a score by it (or infinity)."""
    step, factor, size = work.step, work.factor, len(work.step)
    for a in range(size):
        for b in range(a + 1):
            factor[a, b] = work.information[a, b]
        factor[a, a] += work.precision[a]
        step[a] = work.gradient[a] - work.precision[a] * work.anchor[a]
    if not _cholesky(factor, size, work.noise, 1.0):
        return math.inf
    _solve(factor, size, step)
    length = 0.0
    for a in range(len(mean)):
        length = max(length, spread[a] * abs(step[a] + (step[mean[a]] if mean[a] >= 0 else 0.0)))
    return length


@_helper
def _next_variance(group: int, theta: Floats, penalty: Penalty, work: Work) -> float:
    """The group's sum of squares over its degrees of freedom, each with the prior's added.

    With A the inverse, P the precision and V = AJA = A − APA, the degrees of freedom are the
    trace of (A_gg)⁻¹ V_gg.
    """
    members, inverse, factor, column = work.members, work.inverse, work.factor, work.origin
    size, squares = 0, 0.0
    for a in range(len(penalty.group)):
        if penalty.group[a] == group:
            members[size] = a
            squares += theta[a] * theta[a]
            for b in range(size + 1):
                factor[size, b] = inverse[a, members[b]]
            size += 1
    if not _cholesky(factor, size, work.noise, 0.0):
        return math.nan
    freedom = float(size)
    for a in range(len(theta)):
        if a < len(penalty.group) and penalty.group[a] == group:
            freedom -= work.precision[a] * inverse[a, a]
        elif work.precision[a] > 0:
            for b in range(size):
                column[b] = inverse[a, members[b]]
            freedom -= work.precision[a] * _solve(factor, size, column)
    return (penalty.nu * penalty.s0 + squares) / (penalty.nu + max(freedom, 0.0))


@_kernel
def fit(
    x: Floats,
    spread: Floats,
    weights: Floats,
    copies: Integers,
    sets: RiskSets,
    penalty: Penalty,
    warm: Floats,
    work: Work,
    path: Floats,
    variances: Floats,
) -> tuple[int, int, float]:
    """Alternate between the parameters and the variances, a row of ``path`` for each round.

    ``weights`` already include ``copies``. ``warm`` is the path of a similar fit, or empty.
    ``variances`` has a row for those in use, which start filled in, and one for the next.
    Return the status, the number of rounds and the log-likelihood.
    """
    anchor, step, origin, precision = work.anchor, work.step, work.origin, work.precision
    size, p = len(anchor), len(penalty.mean)
    value, near = 0.0, min(max(penalty.tolerance, _NEAREST), _NEAR)
    for round_ in range(len(path)):
        for a in range(size):
            precision[a] = 1 / variances[0, penalty.group[a]] if a < p else penalty.mean_precision

        # New variances leave the derivatives valid, so a late round may need no pass over the rows.
        stale = round_ == 0
        if round_ < len(warm) and (stale or _newton_step(spread, penalty.mean, work) > 0.1):
            for a in range(size):
                offset = path[round_ - 1, a] - warm[round_ - 1, a] if round_ else 0.0
                anchor[a] = warm[round_, a] + offset
            stale = True

        best, reach, length, share = -math.inf, _FIRST_REACH, 0.0, 0.0
        for _ in range(_MOST_EVALUATIONS):
            if stale:
                value = _evaluate(x, weights, copies, sets, penalty.mean, work)
            objective, stale = value, True
            for a in range(size):
                objective -= precision[a] * anchor[a] * anchor[a] / 2
            if objective > best - 100 * _ROUNDING * abs(best):
                best, length = objective, _newton_step(spread, penalty.mean, work)
                if length < near or length == math.inf:
                    break
                share = min(1.0, reach / length)
                reach = max(reach, 2 * share * length)
                for a in range(size):
                    origin[a] = anchor[a]
            else:
                share /= 2
                reach = share * length
            for a in range(size):
                anchor[a] = origin[a] + share * step[a]
        if not (length < near and best > -math.inf):
            return NO_MAXIMUM, round_, value

        change, gain = 0.0 if round_ else math.inf, 0.0
        for a in range(size):
            path[round_, a] = anchor[a] + step[a]
            change = max(change, abs(path[round_, a] - path[round_ - 1, a]))
            gain += work.gradient[a] * step[a]
            for b in range(size):
                work.inverse[a, b] = a == b
            _solve(work.factor, size, work.inverse[a])

        fixed = True
        for group in range(len(penalty.estimated)):
            old = new = variances[0, group]
            if penalty.estimated[group]:
                fixed, new = False, _next_variance(group, path[round_], penalty, work)
                if not new > 0:
                    return NO_MAXIMUM, round_, value
                change = max(change, abs(new - old) / min(1.0, old / _SMALL_VARIANCE))
            variances[1, group] = new
        settled = fixed or change <= penalty.tolerance
        if settled or round_ == len(path) - 1:
            return CONVERGED if settled else UNSETTLED, round_ + 1, value + gain
        for group in range(len(penalty.estimated)):
            variances[0, group] = variances[1, group]
    return UNSETTLED, 0, value
