"""Two ways to improve a mixture: stochastic EM to explore, and the paper's EM to settle.

Mixtures are compared by the Cheeseman-Stutz approximation to their marginal likelihood: the
clusters' penalised BDeu scores, plus the log-probability and the entropy of the memberships.
The likelihood alone would always prefer more edges.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from hemaclone.subgroups.engine.kernels import Floats, Ints
from hemaclone.subgroups.engine.problem import Cluster, Problem

MAX_ROUNDS = 50
MAX_STEPS = 2000
TOLERANCE = 1e-6
"""EM has converged when the squared changes in all memberships sum to less than this."""

_SHAKES = 8
_COUNTED = 1e-10  # smaller memberships are left out of the tables,
_SEARCHED = 1e-3  # and of the search for networks


@dataclass(frozen=True, eq=False)
class State:
    """A network per cluster, and memberships with a row per cluster."""

    networks: list[Ints]
    memberships: Floats
    score: float = -np.inf
    log_likelihood: float = -np.inf
    converged: bool = False


def mixing_weights(sizes: Floats, chi: float) -> Floats:
    return (sizes + chi) / (sizes.sum() + chi * len(sizes))


def posterior(logs: Floats, weights: Floats) -> tuple[Floats, float]:
    """Return the memberships and the log-likelihood, from log-probabilities by cluster."""
    joint = logs + np.log(weights)[:, None]
    top = joint.max(axis=0)
    joint -= top
    np.exp(joint, out=joint)
    totals = joint.sum(axis=0)
    joint /= totals
    return joint, float((top + np.log(totals)).sum())


def draw(memberships: Floats, rng: np.random.Generator) -> Ints:
    """Draw a cluster for each patient."""
    left, labels = rng.random(memberships.shape[1]), np.zeros(memberships.shape[1], np.int64)
    for row in memberships[:-1]:
        left -= row
        labels += left > 0
    return labels


def by_label(labels: Ints, networks: list[Ints]) -> Iterator[Cluster]:
    """Each network with the patients who were drawn for it."""
    for k, network in enumerate(networks):
        rows = np.flatnonzero(labels == k)
        yield rows, np.ones(len(rows)), network


def _by_weight(memberships: Floats, networks: list[Ints], least: float) -> Iterator[Cluster]:
    for weights, network in zip(memberships, networks, strict=True):
        rows = np.flatnonzero(weights > least)
        yield rows, weights[rows], network


def undecided(problem: Problem, n_clusters: int) -> State:
    """No edges, and every patient equally likely to be in any cluster."""
    even = np.full((n_clusters, len(problem)), 1 / n_clusters)
    return State([problem.no_edges()] * n_clusters, even)


def explore(
    problem: Problem, state: State, steps: int, rng: np.random.Generator, *, learn: bool = True
) -> State:
    """Draw the clusters and refit their networks (or with `learn` off, their tables), in turn.

    Each patient is predicted from the others, as in a collapsed Gibbs sampler. Otherwise a patient
    with a rare combination is held in a cluster by their own count. Until the last few steps the
    networks are often rebuilt from nothing, because old edges hold on to the patients they suit.
    """
    networks, memberships = state.networks, state.memberships
    logs = np.empty_like(memberships)
    for step in range(steps):
        labels, is_late = draw(memberships, rng), step >= steps - 4
        if learn and step % 2 == 0:
            starts = networks if is_late or step % 4 else [problem.no_edges()] * len(networks)
            networks = problem.search_each(by_label(labels, starts), _SHAKES * is_late, rng)
        problem.predict_each(by_label(labels, networks), logs, leave_out=True)
        sizes = np.bincount(labels, minlength=len(networks)).astype(float)
        memberships, _ = posterior(logs, mixing_weights(sizes, problem.chi))
    return State(networks, memberships)


def refit(problem: Problem, state: State, steps: int) -> State:
    """Take up to so many steps of EM with the networks fixed, and score the result."""
    memberships, logs = state.memberships, np.empty_like(state.memberships)
    for _ in range(steps):
        previous = memberships
        score = sum(problem.predict_each(_by_weight(previous, state.networks, _COUNTED), logs))
        sizes = previous.sum(axis=1)
        weights = mixing_weights(sizes, problem.chi)
        memberships, log_likelihood = posterior(logs, weights)
        if converged := bool(np.square(memberships - previous).sum() < TOLERANCE):
            break
    score += (sizes * np.log(weights)).sum() + entr(previous).sum()
    score -= sum(map(problem.penalty, state.networks))
    return State(state.networks, memberships, score, log_likelihood, converged)


def relearn(problem: Problem, state: State, shakes: int, rng: np.random.Generator) -> State:
    """Improve each network for the memberships as they stand."""
    clusters = _by_weight(state.memberships, state.networks, _SEARCHED)
    return State(problem.search_each(clusters, shakes, rng), state.memberships)


def settle(problem: Problem, state: State, shakes: int, rng: np.random.Generator) -> State:
    """Run the paper's EM until the networks, and then the memberships, stop changing."""
    for turn in range(MAX_ROUNDS):
        previous = state
        state = refit(problem, relearn(problem, state, 0 if turn else shakes, rng), 10)
        if state.score < previous.score + 0.5:
            break
    return refit(problem, state, MAX_STEPS)
