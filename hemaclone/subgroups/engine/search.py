"""The plan of the search for a mixture: which starts and moves are tried, and when to stop."""

from dataclasses import replace

import numpy as np

from hemaclone import parallel
from hemaclone.subgroups.engine import em, moves
from hemaclone.subgroups.engine.em import State
from hemaclone.subgroups.engine.kernels import Ints
from hemaclone.subgroups.engine.problem import Problem

PROGRESS = 0.002
"""A round must raise the score by this much per patient to count as a gain."""
ALIKE = 0.85
"""Mixtures that agree to this adjusted Rand index have nothing to give each other."""


def find(
    problem: Problem,
    n_clusters: int,
    restarts: int,
    rng: np.random.Generator,
    threads: int | None,
    progress: parallel.Progress | None,
) -> list[State]:
    """Return the restarts, best first. That one has been improved from the others, and settled."""
    report = progress or (lambda done, total: None)
    total = 2 * restarts + 1

    # Work that has the threads to itself spreads each step's clusters over them.
    spread = replace(problem, threads=threads or parallel.available_threads())

    def for_task(number: int, tasks: int) -> Problem:
        return spread if number == tasks - 1 and tasks % spread.threads == 1 else problem

    openings = _openings(problem, rng)
    trials = parallel.run_seeded(
        lambda i, stream: _start(for_task(i, len(openings)), n_clusters, openings[i], stream).score,
        range(len(openings)),
        rng=rng,
        threads=threads,
    )
    # One trial is too noisy to choose between the held openings, so they take turns.
    chosen = openings[1:] if np.argmax(trials) else openings[:1]

    def restart(number: int, stream: np.random.Generator) -> State:
        own = for_task(number, restarts)
        one, other = (_start(own, n_clusters, chosen[i % len(chosen)], stream) for i in (0, 1))
        return _crossed(own, one, other, stream)

    states = parallel.run_seeded(
        restart,
        range(restarts),
        rng=rng,
        threads=threads,
        progress=lambda done, _: report(done, total),
    )
    best, *others = sorted(states, key=lambda state: -state.score)
    for done, other in enumerate(others, restarts + 1):
        best = _crossed(spread, best, other, rng)
        report(done, total)

    # Wide tables, whose rounds cost most and gain least, get fewest.
    failures, rounds = 0, 3 * moves.stage(problem) // 4 if n_clusters > 1 else 0
    for turn in range(rounds):
        if turn % 2:
            trial = _crossed(spread, best, _start(spread, n_clusters, chosen[0], rng), rng)
        else:
            trial = moves.split_and_merge(spread, best, rng)
        failures = 0 if trial.score > best.score + PROGRESS * len(problem) else failures + 1
        best = max(best, trial, key=lambda state: state.score)
        is_confirmed = any(agreement(best, other) > ALIKE for other in others)
        if failures >= (1 if is_confirmed else 3):
            break
    for _ in range(moves.stage(problem) - 4):
        best = max(best, moves.rewire(spread, best, rng), key=lambda state: state.score)
    report(total - 1, total)
    best = em.settle(spread, best, 8 * moves.stage(problem), rng)
    report(total, total)
    return [best, *others]


def agreement(one: State, other: State) -> float:
    return adjusted_rand(one.memberships.argmax(axis=0), other.memberships.argmax(axis=0))


def adjusted_rand(one: Ints, other: Ints) -> float:
    """The adjusted Rand index of two labellings from 0, without scikit-learn's slow import."""

    def pairs(labels: Ints) -> float:
        sizes = np.bincount(labels)
        return float((sizes * (sizes - 1)).sum())

    both, first, second = pairs(one * (other.max() + 1) + other), pairs(one), pairs(other)
    if both == first == second:
        return 1.0
    chance = first * second / (len(one) * (len(one) - 1))
    return (both - chance) / ((first + second) / 2 - chance)


def _openings(problem: Problem, rng: np.random.Generator) -> list[Ints | None]:
    """The networks that a start may hold fixed at first. With None it learns them at once.

    Where frequencies alone set groups far apart, networks learnt early absorb the difference.
    Holding no edges avoids that, and holding the covariates' edges keeps them from making clusters.
    """
    costs = problem.costs.copy()
    costs[:, : problem.n_modelled] = np.inf
    everyone, empty = np.arange(len(problem)), problem.no_edges()
    adjusted = replace(problem, costs=costs).search(everyone, np.ones(len(problem)), empty, 0, rng)
    return [None, empty, adjusted] if (adjusted >= 0).any() else [None, empty]


def _start(
    problem: Problem, n_clusters: int, opening: Ints | None, rng: np.random.Generator
) -> State:
    state = em.undecided(problem, n_clusters)
    if opening is None:
        return moves.explored(problem, state, rng, stages=2)
    state = replace(state, networks=[opening] * n_clusters)
    return moves.explored(problem, em.explore(problem, state, 20, rng, learn=False), rng)


def _crossed(problem: Problem, one: State, other: State, rng: np.random.Generator) -> State:
    """The best of two mixtures and their cross."""
    child = [] if agreement(one, other) > ALIKE else [moves.cross(problem, one, other, rng)]
    return max(one, other, *child, key=lambda state: state.score)
