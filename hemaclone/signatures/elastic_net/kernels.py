"""Proximal Newton steps for the multinomial elastic net, on a working set of coefficients.

Each step minimises a quadratic model of the likelihood plus the exact penalty. A sweep of
coordinate descent finds which coefficients are not zero, and conjugate gradients then move those
together, which coordinate descent alone does slowly when genes are correlated.

Term ``j`` of a working set adds ``beta[j] * z[j]`` to the scores of class ``owner[j]``. The first
terms are the intercepts, so each term has its own ``lasso`` and ``ridge`` weight. Scores and
probabilities are classes x samples. Loops are written out because they compile much faster.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from hemaclone.compiled import cached

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]

NEWTON_STEPS = 200
MODEL_ROUNDS = 30
CONJUGATE_STEPS = 100
DAMPING = 1e-10  # the lasso's Hessian is singular when genes outnumber samples

_kernel = cached(njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@_kernel
def _dot(a: Floats, i: int, b: Floats, k: int) -> float:
    total = 0.0
    for sample in range(a.shape[1]):
        total += a[i, sample] * b[k, sample]
    return total


@_kernel
def _add(target: Floats, k: int, factor: float, source: Floats, j: int) -> None:
    for sample in range(target.shape[1]):
        target[k, sample] += factor * source[j, sample]


@_kernel
def _curve(probabilities: Floats, scores: Floats, out: Floats) -> None:
    """Multiply a change of scores by the Hessian of the mean loss."""
    n_classes, n = scores.shape
    last, share = n_classes - 1, 1 / n
    for i in range(n):
        out[last, i] = probabilities[last, i] * scores[last, i]
    for k in range(last):
        for i in range(n):
            out[last, i] += probabilities[k, i] * scores[k, i]
    for k in range(n_classes):  # the last row holds the mean score until its own turn
        for i in range(n):
            out[k, i] = share * probabilities[k, i] * (scores[k, i] - out[last, i])


@_kernel
def _loss(z: Floats, owner: Integers, beta: Floats, classes: Integers, out: Floats) -> float:
    """Return the mean negative log-likelihood, and put the probabilities in `out`."""
    n_classes, n = out.shape
    out.fill(0.0)
    for j in range(len(beta)):
        if beta[j] != 0:
            _add(out, owner[j], beta[j], z, j)
    loss = 0.0
    for i in range(n):
        top, total = out[0, i], 0.0
        for k in range(n_classes):
            top = max(top, out[k, i])
        loss += top - out[classes[i], i]
        for k in range(n_classes):
            out[k, i] = np.exp(out[k, i] - top)
            total += out[k, i]
        for k in range(n_classes):
            out[k, i] /= total
        loss += np.log(total)
    return loss / n


@_kernel
def _violation(slope: float, beta: float, lasso: float) -> float:
    """Return the distance of one coefficient from its optimality condition."""
    if beta == 0:
        return abs(slope) - lasso
    return abs(slope + lasso) if beta > 0 else abs(slope - lasso)


@_kernel
def _sweep(
    z: Floats,
    owner: Integers,
    lasso: Floats,
    ridge: Floats,
    probabilities: Floats,
    beta: Floats,
    slopes: Floats,
    terms: Integers,
) -> None:
    """Minimise the model along each of `terms` in turn; `slopes` is its gradient in the scores."""
    n_classes, n = slopes.shape
    for j in terms:
        k = owner[j]
        slope = _dot(z, j, slopes, k) + ridge[j] * beta[j]
        curvature = 0.0
        for i in range(n):
            curvature += z[j, i] * z[j, i] * probabilities[k, i] * (1 - probabilities[k, i])
        curvature = curvature / n + ridge[j] + 1e-30
        pull = curvature * beta[j] - slope
        best = np.copysign(max(abs(pull) - lasso[j], 0.0), pull) / curvature
        change, beta[j] = (best - beta[j]) / n, best
        for c in range(n_classes):
            own = 1.0 if c == k else 0.0
            for i in range(n):
                slopes[c, i] += change * z[j, i] * probabilities[k, i] * (own - probabilities[c, i])


@_kernel
def _conjugate_gradients(
    z: Floats,
    owner: Integers,
    ridge: Floats,
    probabilities: Floats,
    free: Integers,
    descent: Floats,
    tolerance: float,
) -> Floats:
    """Return the Newton step of the `free` terms, whose negative gradient is `descent`."""
    n_classes, n = probabilities.shape
    m = len(free)
    step, direction, product = np.zeros(m), np.zeros(m), np.zeros(m)
    residual, scale, diagonal = np.zeros(m), np.zeros(m), np.zeros(m)
    scores, curved = np.zeros((n_classes, n)), np.zeros((n_classes, n))
    for a in range(m):
        j, curvature = free[a], 0.0
        k = owner[j]
        for i in range(n):
            curvature += z[j, i] * z[j, i] * probabilities[k, i] * (1 - probabilities[k, i])
        diagonal[a] = ridge[j] + DAMPING * curvature / n + 1e-30
        # With more terms than scores, most eigenvalues equal the ridge: scaling would part them.
        scale[a] = 1 / (curvature / n + diagonal[a]) if m <= n * (n_classes - 1) else 1.0
        residual[a] = descent[a]
    before = 1.0
    for _ in range(min(2 * m, CONJUGATE_STEPS)):
        size, worst = 0.0, 0.0
        for a in range(m):
            size += scale[a] * residual[a] * residual[a]
            worst = max(worst, abs(residual[a]))
        if worst <= tolerance:
            break
        scores.fill(0.0)
        keep, before = size / before, size
        for a in range(m):
            direction[a] = scale[a] * residual[a] + keep * direction[a]
            _add(scores, owner[free[a]], direction[a], z, free[a])
        _curve(probabilities, scores, curved)
        curvature = 0.0
        for a in range(m - 1, -1, -1):  # backwards, while the last rows are still in the cache
            product[a] = _dot(z, free[a], curved, owner[free[a]]) + diagonal[a] * direction[a]
            curvature += product[a] * direction[a]
        if curvature <= 0:
            break
        length = size / curvature
        for a in range(m):
            step[a] += length * direction[a]
            residual[a] -= length * product[a]
    return step


@_kernel
def _advance(
    z: Floats,
    owner: Integers,
    lasso: Floats,
    ridge: Floats,
    probabilities: Floats,
    beta: Floats,
    slopes: Floats,
    free: Integers,
    step: Floats,
) -> bool:
    """Follow `step` while the model falls, leaving at zero each term that gets there.

    Returns whether any did.
    """
    n_classes, n = slopes.shape
    scores, curved = np.zeros((n_classes, n)), np.zeros((n_classes, n))
    for a in range(len(free)):
        _add(scores, owner[free[a]], step[a], z, free[a])
    dropped, left = False, 1.0
    while True:
        _curve(probabilities, scores, curved)
        slope, curvature, nearest, first = 0.0, 0.0, np.inf, -1
        for k in range(n_classes):
            slope += _dot(scores, k, slopes, k)
            curvature += _dot(scores, k, curved, k)
        for a in range(len(free)):
            j = free[a]
            slope += step[a] * (ridge[j] * beta[j] + np.copysign(lasso[j], beta[j]))
            curvature += ridge[j] * step[a] * step[a]
            if lasso[j] > 0 and beta[j] * step[a] < 0 and -beta[j] / step[a] < nearest:
                nearest, first = -beta[j] / step[a], a
        if not slope < 0:
            return dropped
        length = min(nearest, left, -slope / max(curvature, 1e-300))
        left -= length
        for a in range(len(free)):
            beta[free[a]] += length * step[a]
        for k in range(n_classes):
            _add(slopes, k, length, curved, k)
        if length < nearest:
            return dropped
        _add(scores, owner[free[first]], -step[first], z, free[first])
        beta[free[first]], step[first], dropped = 0.0, 0.0, True


@_kernel
def _minimise(
    z: Floats,
    owner: Integers,
    lasso: Floats,
    ridge: Floats,
    classes: Integers,
    beta: Floats,
    residuals: Floats,
    tolerance: float,
) -> bool:
    """Move `beta` to the optimum, fill in `residuals`, and return whether it converged."""
    n_classes, n = residuals.shape
    m = len(beta)
    probabilities, slopes = np.zeros((n_classes, n)), np.zeros((n_classes, n))
    start, descent, terms = np.zeros(m), np.zeros(m), np.zeros(m, np.int64)
    objective = np.inf
    for _ in range(NEWTON_STEPS):
        for _ in range(60):
            trial = _loss(z, owner, beta, classes, probabilities)
            for j in range(m):
                trial += lasso[j] * abs(beta[j]) + 0.5 * ridge[j] * beta[j] * beta[j]
            if trial <= objective + 1e-13:  # the last steps gain less than rounding loses
                break
            for j in range(m):
                beta[j] = 0.5 * (beta[j] + start[j])
        objective = trial
        for k in range(n_classes):
            for i in range(n):
                slopes[k, i] = (probabilities[k, i] - (1.0 if classes[i] == k else 0.0)) / n
                residuals[k, i] = slopes[k, i]
        for j in range(m):
            start[j] = beta[j]

        goal = tolerance
        for turn in range(MODEL_ROUNDS):
            worst, count = 0.0, 0
            for j in range(m):
                slope = _dot(z, j, slopes, owner[j]) + ridge[j] * beta[j]
                violation = _violation(slope, beta[j], lasso[j])
                worst = max(worst, violation)
                if violation > 0 and beta[j] == 0:
                    terms[count] = j
                    count += 1
            if turn == 0:
                if worst <= tolerance:
                    return True
                goal = max(0.03 * worst, 0.7 * tolerance)
            elif worst <= goal:
                break
            _sweep(z, owner, lasso, ridge, probabilities, beta, slopes, terms[:count])
            for _ in range(MODEL_ROUNDS):
                count = 0
                for j in range(m):
                    if beta[j] != 0 or lasso[j] == 0:
                        slope = _dot(z, j, slopes, owner[j]) + ridge[j] * beta[j]
                        terms[count], descent[count] = j, -slope - np.copysign(lasso[j], beta[j])
                        count += 1
                free = terms[:count]
                step = _conjugate_gradients(z, owner, ridge, probabilities, free, descent, goal / 2)
                if not _advance(z, owner, lasso, ridge, probabilities, beta, slopes, free, step):
                    break
    return False


@_kernel
def refine(
    genes: Floats,
    classes: Integers,
    rows: Integers,
    working: Integers,
    coefficients: Floats,
    earlier: Floats,
    momentum: float,
    lasso: float,
    ridge: float,
    tolerance: float,
    residuals: Singles,
    scores: Floats,
) -> bool:
    """Fit the `working` coefficients to the samples in `rows`; return whether that converged.

    Parameters
    ----------
    genes
        Genes x samples, after a first row of ones for the intercepts.
    working
        Flat positions in `coefficients`, which is classes x rows of `genes` and is updated.
    earlier, momentum
        The fit starts `momentum` times the last move further on. `earlier` is where that move
        began; it is updated if `momentum` is not negative.
    residuals, scores
        Classes x all samples. They receive the gradient of the loss in the scores, and the scores.
    """
    n_classes, p = coefficients.shape
    m, n = len(working), len(rows)
    z, fitted = np.empty((m, n)), np.zeros((n_classes, n))
    beta, lassos, ridges = np.zeros(m), np.zeros(m), np.zeros(m)
    owner, labels = np.zeros(m, np.int64), np.zeros(n, np.int64)
    for i in range(n):
        labels[i] = classes[rows[i]]
    for j in range(m):
        k, gene = working[j] // p, working[j] % p
        owner[j], beta[j] = k, coefficients[k, gene]
        for i in range(n):
            z[j, i] = genes[gene, np.uint64(rows[i])]
        if gene > 0:
            lassos[j], ridges[j] = lasso, ridge
        if momentum >= 0:
            guess = beta[j] + momentum * (beta[j] - earlier[k, gene])
            earlier[k, gene] = beta[j]
            beta[j] = guess if guess * beta[j] > 0 or gene == 0 else 0.0
    converged = _minimise(z, owner, lassos, ridges, labels, beta, fitted, tolerance)
    scores.fill(0.0)
    for j in range(m):
        k, gene = owner[j], working[j] % p
        coefficients[k, gene] = beta[j]
        if beta[j] != 0:
            _add(scores, k, beta[j], genes, gene)
    for k in range(n_classes):
        for i in range(n):
            # Numbers too small for single precision would slow the processor down.
            residuals[k, rows[i]] = fitted[k, i] if abs(fitted[k, i]) > 1e-25 else 0.0
    return converged


@_kernel
def select(gradient: Singles, coefficients: Floats, threshold: float, out: Integers) -> int:
    """Put the intercepts and the coefficients in use or steep enough in `out`; count them."""
    n_classes, p = coefficients.shape
    count = 0
    for k in range(n_classes):
        for gene in range(p):
            if gene == 0 or abs(gradient[k, gene]) > threshold or coefficients[k, gene] != 0:
                out[count] = k * p + gene
                count += 1
    return count


@_kernel
def count_missed(
    gradient: Singles, coefficients: Floats, working: Integers, threshold: float
) -> int:
    """Count the coefficients outside the `working` set whose gradient passes `threshold`."""
    n_classes, p = coefficients.shape
    count = 0
    for k in range(n_classes):
        for gene in range(p):
            count += abs(gradient[k, gene]) > threshold
    for position in working:
        count -= abs(gradient[position // p, position % p]) > threshold
    return count
