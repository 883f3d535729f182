"""Moves that rearrange whole clusters.

EM is typically stuck with two true groups in one cluster and another group spread over two, and
no patient gains by moving alone. Each move here goes through a mixture with too many clusters,
lets it rearrange itself, and merges the pairs that lose least.
"""

import math
from itertools import combinations

import numpy as np
from scipy.special import entr, xlogy

from hemaclone.subgroups.engine import em
from hemaclone.subgroups.engine.em import State
from hemaclone.subgroups.engine.kernels import Ints
from hemaclone.subgroups.engine.problem import Problem

_PAIRS_PER_CLUSTER = 2
_REWIRING_SHAKES = 200


def stage(problem: Problem) -> int:
    """The steps of stochastic EM after a change. More variables place a patient sooner."""
    return 4 * int(np.clip(120 // problem.n_modelled, 1, 4))


def explored(problem: Problem, state: State, rng: np.random.Generator, stages: int = 1) -> State:
    """Explore from a state, and score where that ends."""
    return em.refit(problem, em.explore(problem, state, stages * stage(problem), rng), 2)


def cross(problem: Problem, one: State, other: State, rng: np.random.Generator) -> State:
    """Pool the clusters of two mixtures, so that the good ones of each can survive."""
    n_clusters = len(one.networks)
    state = State(
        one.networks + other.networks, np.vstack([one.memberships, other.memberships]) / 2
    )
    for size in (n_clusters + math.ceil(n_clusters / 4), n_clusters):
        state = merge(problem, em.explore(problem, state, stage(problem), rng), size, rng)
    return explored(problem, state, rng)


def split_and_merge(problem: Problem, state: State, rng: np.random.Generator) -> State:
    """Divide a quarter of the clusters, and join as many pairs."""
    n_clusters = len(state.networks)
    grown = split(problem, state, math.ceil(n_clusters / 4), rng)
    grown = em.explore(problem, grown, stage(problem), rng)
    return explored(problem, merge(problem, grown, n_clusters, rng), rng)


def rewire(problem: Problem, state: State, rng: np.random.Generator) -> State:
    """Search hard for networks that suit one draw of the clusters, which is quick to score."""
    clusters = em.by_label(em.draw(state.memberships, rng), state.networks)
    networks = problem.search_each(clusters, _REWIRING_SHAKES, rng)
    state = em.refit(problem, State(networks, state.memberships), 5)
    return em.refit(problem, em.relearn(problem, state, 0, rng), 10)


def split(problem: Problem, state: State, extra: int, rng: np.random.Generator) -> State:
    """Try dividing each cluster in two, and divide the `extra` that gain most."""
    labels, trials = em.draw(state.memberships, rng), []
    for k, network in enumerate(state.networks):
        if len(rows := np.flatnonzero(labels == k)):
            part = problem.subset(rows)
            halves = explored(part, em.undecided(part, 2), rng, max(1, 12 // stage(part)))
            gain = halves.score - _score(problem, rows, network)
            trials.append((gain, k, rows, halves))
    networks, memberships = list(state.networks), list(np.eye(len(state.networks))[:, labels])
    for _, k, rows, halves in sorted(trials, key=lambda trial: -trial[0])[:extra]:
        networks.append(halves.networks[1])
        memberships.append(np.zeros(len(problem)))
        networks[k] = halves.networks[0]
        memberships[k][rows], memberships[-1][rows] = halves.memberships
    return State(networks, np.array(memberships))


def merge(problem: Problem, state: State, n_clusters: int, rng: np.random.Generator) -> State:
    """Join the pairs of clusters that lose least by it, until `n_clusters` are left."""
    labels, memberships = em.draw(state.memberships, rng), state.memberships.copy()
    networks = dict(enumerate(state.networks))
    clusters, logs = list(em.by_label(labels, state.networks)), np.empty_like(memberships)
    groups, scores = [rows for rows, _, _ in clusters], problem.predict_each(clusters, logs)
    for k, rows in enumerate(groups):
        scores[k] = scores[k] - problem.penalty(networks[k]) + xlogy(len(rows), len(rows))
    # What each cluster's patients would lose under each other model picks the pairs worth scoring.
    moved = np.array([(logs[k, rows] - logs[:, rows]).sum(axis=1) for k, rows in enumerate(groups)])
    pairs = sorted(combinations(networks, 2), key=lambda p: min(moved[p], moved[p[::-1]]))
    pairs, joined, trials = pairs[: _PAIRS_PER_CLUSTER * len(networks)], [], []
    for one, other in pairs:
        rows = np.flatnonzero((labels == one) | (labels == other))
        start = networks[max(one, other, key=lambda k: len(groups[k]))]
        joined.append((rows, np.ones(len(rows)), start))
    found = problem.search_each(joined, 0, rng)
    for (one, other), (rows, _, _), network in zip(pairs, joined, found, strict=True):
        pair = memberships[[one, other]]
        gain = _score(problem, rows, network) + xlogy(len(rows), len(rows))
        gain += entr(pair.sum(axis=0)).sum() - entr(pair).sum() - scores[one] - scores[other]
        trials.append((gain, one, other, network))
    untouched = set(networks)
    for _, one, other, network in sorted(trials, key=lambda trial: -trial[0]):
        if len(networks) > n_clusters and {one, other} <= untouched:
            untouched -= {one, other}
            memberships[one] += memberships[other]
            networks[one] = network
            del networks[other]
    state = State(list(networks.values()), memberships[list(networks)])
    return state if len(networks) == n_clusters else merge(problem, state, n_clusters, rng)


def _score(problem: Problem, rows: Ints, network: Ints) -> float:
    """The penalised score of these rows as one cluster."""
    part, everyone = problem.subset(rows), np.arange(len(rows))
    score = part.predict(everyone, np.ones(len(rows)), network, np.empty(len(rows)))
    return score - problem.penalty(network)
