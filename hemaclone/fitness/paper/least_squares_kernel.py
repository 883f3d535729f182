"""The compiled least-squares fit of one person's competing clones.

A clone is two identifiable numbers: its fitness s, and its size a, the log of its cells over the
W wild-type cells at its first visit, at age T. The paper bounds s, the origin and W. For these
numbers that means 0 <= a + ln W <= s T <= 1.3 T: a triangle per clone, which all slide with ln W.
So Levenberg-Marquardt steps are taken within linear constraints, and W moves only to make room.

A point is [s, a, s, a, ..., ln W].
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from hemaclone.birth_death import Floats
from hemaclone.compiled import cached

MAX_FITNESS = 1.3
SMALLEST_POOL, LARGEST_POOL = math.log(500), math.log(200_000)
_TRIAL_FITNESSES = (0.03, 0.2, 0.6, MAX_FITNESS)
_ROUGH, _FINE = 1e-6, 1e-14  # the relative gain at which a descent stops
_YEARS = 5.0  # a step of 1 in fitness is damped like a step of this many in size

_kernel = cached(njit, nogil=True, error_model="numpy")
_helper = register_jitable(error_model="numpy")


class Person(NamedTuple):
    """One person's readings: ``vaf`` is ages by clones, and missing where there is none."""

    ages: Floats
    vaf: Floats
    first_age: Floats
    copies: Floats


@_helper
def _fill_shares(point: Floats, first_age: Floats, age: float, shares: Floats) -> None:
    top = 0.0
    for i in range(len(shares)):
        shares[i] = point[2 * i + 1] + point[2 * i] * (age - first_age[i])
        top = max(top, shares[i])
    total = math.exp(-top)
    for i in range(len(shares)):
        shares[i] = math.exp(shares[i] - top)
        total += shares[i]
    for i in range(len(shares)):
        shares[i] /= total


@_helper
def _loss(point: Floats, person: Person, shares: Floats) -> float:
    loss = 0.0
    for t in range(len(person.ages)):
        _fill_shares(point, person.first_age, person.ages[t], shares[t])
        for i in range(len(person.copies)):
            if not math.isnan(person.vaf[t, i]):
                loss += (shares[t, i] / person.copies[i] - person.vaf[t, i]) ** 2
    return loss


@_helper
def _normal_equations(person: Person, shares: Floats, hessian: Floats, gradient: Floats) -> None:
    """Fill J'J and J'r. At each age J is diagonal less rank one, so this is quadratic in clones."""
    hessian.fill(0.0)
    gradient.fill(0.0)
    clones = len(person.copies)
    squared, pull = np.empty(clones), np.empty(clones)
    for t in range(len(person.ages)):
        all_squared = all_pull = 0.0
        for i in range(clones):
            seen = not math.isnan(person.vaf[t, i])
            fitted = shares[t, i] / person.copies[i]
            squared[i] = fitted**2 if seen else 0.0
            pull[i] = fitted * (fitted - person.vaf[t, i]) if seen else 0.0
            all_squared += squared[i]
            all_pull += pull[i]
        for i in range(clones):
            p, years = shares[t, i], person.ages[t] - person.first_age[i]
            gradient[2 * i] += (pull[i] - p * all_pull) * years
            gradient[2 * i + 1] += pull[i] - p * all_pull
            for j in range(clones):
                q, other_years = shares[t, j], person.ages[t] - person.first_age[j]
                term = p * q * all_squared - squared[i] * q - squared[j] * p + (i == j) * squared[i]
                hessian[2 * i, 2 * j] += term * years * other_years
                hessian[2 * i, 2 * j + 1] += term * years
                hessian[2 * i + 1, 2 * j] += term * other_years
                hessian[2 * i + 1, 2 * j + 1] += term


@_helper
def _chart(point: Floats, first_age: Floats, basis: Floats, low: Floats, high: Floats) -> None:
    """Make the constraints a box: a clone's coordinates are the slacks of its two nearest sides.

    ``basis[j]`` is the change in that clone's (s, a) per unit of coordinate j.
    """
    for i in range(len(first_age)):
        age, j = first_age[i], 2 * i
        cells = point[j + 1] + point[-1]
        life, speed = point[j] * age - cells, (MAX_FITNESS - point[j]) * age
        if speed >= max(cells, life):
            sides = (cells, 1 / age, 1.0), (life, 1 / age, 0.0)
        elif life >= cells:
            sides = (cells, 0.0, 1.0), (speed, -1 / age, 0.0)
        else:
            sides = (life, 0.0, -1.0), (speed, -1 / age, -1.0)
        for slack, in_fitness, in_size in sides:
            low[j], high[j] = min(-slack, 0.0), np.inf
            basis[j, 0], basis[j, 1] = in_fitness, in_size
            j += 1
    low[-1], high[-1] = SMALLEST_POOL - point[-1], LARGEST_POOL - point[-1]


@_helper
def _pull_back(vector: Floats, basis: Floats) -> None:
    """Turn derivatives by (s, a) into derivatives by the chart's coordinates, in place."""
    by_pool = 0.0
    for j in range(0, len(vector) - 1, 2):
        by_fitness, by_size = vector[j], vector[j + 1]
        vector[j] = basis[j, 0] * by_fitness + basis[j, 1] * by_size
        vector[j + 1] = basis[j + 1, 0] * by_fitness + basis[j + 1, 1] * by_size
        by_pool -= by_size
    vector[-1] = by_pool


@_helper
def _solve_free(hessian: Floats, pull: Floats, free: np.ndarray, factor: Floats) -> None:
    """Overwrite ``pull`` with the Newton step in the free coordinates, by Cholesky."""
    size = len(pull)
    for i in range(size):
        for j in range(i + 1):
            entry = hessian[i, j] if free[i] and free[j] else 1.0 * (i == j)
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            floor = 1e-13 * hessian[i, i]
            factor[i, j] = entry / factor[j, j] if j < i else math.sqrt(max(entry, floor))
        pull[i] *= free[i]
        for k in range(i):
            pull[i] -= factor[i, k] * pull[k]
        pull[i] /= factor[i, i]
    for i in range(size - 1, -1, -1):
        pull[i] /= factor[i, i]
        for k in range(i):
            pull[k] -= factor[i, k] * pull[i]


@_helper
def _box_step(hessian: Floats, gradient: Floats, low: Floats, high: Floats) -> Floats:
    """Minimise a quadratic in a box around zero, by active sets."""
    size = len(gradient)
    step, move, free = np.zeros(size), np.empty(size), np.empty(size, np.bool_)
    factor = np.empty((size, size))
    for i in range(size):
        free[i] = low[i] < -1e-12 and high[i] > 1e-12
    settled = False
    for _ in range(3 * size):
        release, strongest = -1, 0.0
        for i in range(size):
            move[i] = -gradient[i]
            for j in range(size):
                move[i] -= hessian[i, j] * step[j]
            room = high[i] - step[i] if move[i] > 0 else step[i] - low[i]
            if not free[i] and room > 1e-12 and move[i] ** 2 > strongest * hessian[i, i]:
                release, strongest = i, move[i] ** 2 / hessian[i, i]
        if settled:
            if release < 0:
                break
            free[release] = True
        _solve_free(hessian, move, free, factor)
        length, blocked = 1.0, -1
        for i in range(size):
            if move[i] != 0:
                reach = ((high[i] if move[i] > 0 else low[i]) - step[i]) / move[i]
                if reach < length:
                    length, blocked = max(reach, 0.0), i
        for i in range(size):
            step[i] += length * move[i]
        settled = blocked < 0
        if not settled:
            free[blocked] = False
    return step


@_helper
def _make_feasible(point: Floats, first_age: Floats) -> None:
    point[-1] = min(max(point[-1], SMALLEST_POOL), LARGEST_POOL)
    for i in range(len(first_age)):
        point[2 * i] = min(max(point[2 * i], 0.0), MAX_FITNESS)
        cells = min(max(point[2 * i + 1] + point[-1], 0.0), point[2 * i] * first_age[i])
        point[2 * i + 1] = cells - point[-1]


@_kernel
def descend(point: Floats, person: Person, scale: Floats, tolerance: float) -> float:
    """Move ``point`` to a local minimum, and return its sum of squares."""
    size = len(point)
    hessian, gradient = np.empty((size, size)), np.empty(size)
    basis, low, high = np.empty((size, 2)), np.empty(size), np.empty(size)
    shares, trial, column = np.empty(person.vaf.shape), np.empty(size), np.empty(size)
    _make_feasible(point, person.first_age)
    loss, damping = _loss(point, person, shares), 1e-2
    for _ in range(60 if tolerance >= _ROUGH else 2000):
        _normal_equations(person, shares, hessian, gradient)
        _chart(point, person.first_age, basis, low, high)
        _pull_back(gradient, basis)
        for j in range(size - 1):
            hessian[j, j] += damping * scale[j // 2] * (1.0 if j % 2 else _YEARS**2)
            _pull_back(hessian[j], basis)
        for j in range(size):
            for k in range(size):
                column[k] = hessian[k, j]
            _pull_back(column, basis)
            for k in range(size):
                hessian[k, j] = column[k]
        hessian[-1, -1] *= 1 + 1e-11
        step = _box_step(hessian, gradient, low, high)
        expected = 0.0
        for j in range(size):
            expected -= gradient[j] * step[j]
        for j in range(size - 1):
            first, kind = j - j % 2, j % 2
            change = basis[first, kind] * step[first] + basis[first + 1, kind] * step[first + 1]
            trial[j] = point[j] + change - kind * step[-1]
        trial[-1] = point[-1] + step[-1]
        _make_feasible(trial, person.first_age)
        gain = loss - _loss(trial, person, shares)
        if gain > 0:
            for j in range(size):
                point[j] = trial[j]
        loss = _loss(point, person, shares)
        if (expected <= tolerance * loss and damping < 1e-4) or damping > 1e8:
            break
        good = gain > 0.25 * expected or expected <= tolerance * loss
        damping = max(damping / 8, 1e-14) if good else damping * 6
    return loss


@_helper
def _place(point: Floats, person: Person, clone: int, fitness: float, wild: Floats) -> None:
    """Give a clone this fitness, at the size that would fit best if it had no effect on others."""
    product = square = 1e-300
    for t in range(len(person.ages)):
        if not math.isnan(person.vaf[t, clone]):
            shape = wild[t] * math.exp(fitness * (person.ages[t] - person.first_age[clone]))
            product += shape * max(person.vaf[t, clone] * person.copies[clone], 1e-6)
            square += shape**2
    point[2 * clone], point[2 * clone + 1] = fitness, math.log(product / square)


@_kernel
def search(person: Person, starts: Floats) -> tuple[Floats, float]:
    """Return the best point found and its sum of squares.

    Each row of ``starts`` is a fitness per clone. From the best of these, one clone at a time is
    restarted slow and fast, since most local minima are a single clone fitting the wrong visit.
    """
    clones = len(person.copies)
    scale, wild = np.full(clones, 1e-8), np.ones(len(person.ages))
    for t in range(len(wild)):
        for i in range(clones):
            if not math.isnan(person.vaf[t, i]):
                scale[i] += person.vaf[t, i] ** 2
                wild[t] = max(wild[t] - person.vaf[t, i] * person.copies[i], 0.02)
    best, lowest = np.zeros(2 * clones + 1), np.inf
    moves = clones * len(_TRIAL_FITNESSES)
    attempt = since_gain = 0
    while since_gain < moves:
        point, move = best.copy(), attempt - len(starts)
        if move < 0:
            point[-1] = LARGEST_POOL if attempt % 2 else SMALLEST_POOL
            for i in range(clones):
                _place(point, person, i, starts[attempt, i], wild)
        else:
            fitness = _TRIAL_FITNESSES[move // clones % len(_TRIAL_FITNESSES)]
            _place(point, person, move % clones, fitness, wild)
            since_gain += 1
        attempt += 1
        loss = descend(point, person, scale, _ROUGH)
        if loss < lowest * (1 - 1e-4) - 1e-20:
            since_gain = 0
        if loss < lowest:
            best, lowest = point, loss
    return best, descend(best, person, scale, _FINE)


@_kernel
def peaks(point: Floats, first_age: Floats) -> Floats:
    """Return the ages at which the pool's mean fitness, which only rises, passes each clone's."""
    clones = len(first_age)
    ages, shares = np.full(clones, np.inf), np.empty(clones)
    for i in range(clones):
        early, late = 0.0, 1024.0
        for _ in range(50):
            age, lead = (early + late) / 2, 0.0
            _fill_shares(point, first_age, age, shares)
            wild = 1.0
            for j in range(clones):
                lead += (point[2 * j] - point[2 * i]) * shares[j]
                wild -= shares[j]
            if lead > point[2 * i] * max(wild, 0.0):
                late = ages[i] = age
            else:
                early = age
    return ages
