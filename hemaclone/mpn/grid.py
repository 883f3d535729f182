"""The posterior under one hypothesis, by quadrature that adapts to where it lies.

A coarse grid closes in on the posterior, however narrow. Nodes are then doubled until half of
them predict the rest. The log-likelihood is smooth, so a spline carries it from there to fine
cells, each of which gets its exact prior probability.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline

from hemaclone.birth_death import Floats
from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.model import PARAMETERS, largest_q
from hemaclone.mpn.prior import Prior
from hemaclone.uncertainty import midpoints

_FIRST_NODES = (17, 9, 17)
_MOST_NODES = 129
_CELLS = (96, 96, 112)
_NEGLIGIBLE = 1e-6  # of the heaviest node
_TOLERANCE = 0.03  # on half the nodes; a cubic spline on all of them is some 16 times closer
_MOST_ROUNDS = 60
_MANY, _THINNING = 300, 8  # with more patients, every eighth does the first zooming in
_NARROWEST = 1e-6  # data that the model cannot explain would otherwise zoom in without end

# Each parameter is gridded evenly on a scale where the log-likelihood is gentle.
_TO_SCALE: list[Callable[[Floats], Floats]] = [np.log, lambda q: -np.log1p(-q), np.arcsinh]
_FROM_SCALE: list[Callable[[Floats], Floats]] = [np.exp, lambda x: -np.expm1(-x), np.sinh]
_UNITS = np.array([1.0, 1.0, 8.0])  # λ is gridded linearly below about 8 years


@dataclass(frozen=True, eq=False)
class Grid:
    """Posterior probabilities of cells over Δ, q and λ. A fetal grid has one λ cell, at 0."""

    edges: list[Floats]
    mass: Floats
    log_evidence: float
    converged: bool

    @cached_property
    def marginals(self) -> list[Floats]:
        growth = self.mass.sum(axis=2)
        return [growth.sum(axis=1), growth.sum(axis=0), self.mass.sum(axis=(0, 1))]

    def mean(self, axis: int) -> float:
        return float(self.marginals[axis] @ midpoints(self.edges[axis]))

    def cdf(self, axis: int, values: Floats) -> Floats:
        return np.interp(values, self.edges[axis], np.append(0, self.marginals[axis].cumsum()))

    def transform(self, uniforms: Floats) -> Floats:
        """Map points of the unit cube to parameter sets: Δ, then λ given Δ, then q given both."""
        i, delta = _invert(self.marginals[0][None, :], self.edges[0], uniforms[:, 0])
        k, onset = _invert(self.mass.sum(axis=1)[i], self.edges[2], uniforms[:, 1])
        _, q = _invert(self.mass[i, :, k], self.edges[1], uniforms[:, 2], top=largest_q(delta))
        return np.column_stack([delta, q, onset])


def integrate(likelihood: Likelihood, prior: Prior, *, fetal: bool) -> Grid:
    """Compute the posterior and the evidence for fetal onset, or for onset after birth."""
    axes = range(2 if fetal else 3)
    limits = np.array([_to_scale(a, np.array(prior.bounds(PARAMETERS[a]))) for a in axes])
    box, counts = limits, np.array(_FIRST_NODES[: len(axes)])
    if len(likelihood.ages) > _MANY:
        few = replace(likelihood, patients=likelihood.patients[::_THINNING])
        edges = integrate(few, prior, fetal=fetal).edges
        box = np.clip([_to_scale(a, edges[a][[0, -1]]) for a in axes], *np.hsplit(limits, 2))
    for _ in range(_MOST_ROUNDS):
        nodes = [np.linspace(box[a, 0], box[a, 1], counts[a]) for a in axes]
        log_likelihood = likelihood.on_grid(*_parameters(nodes))
        around = [np.concatenate([x[:1], midpoints(x), x[-1:]]) for x in nodes]
        with np.errstate(divide="ignore"):
            log_mass = log_likelihood + np.log(_prior_mass(prior, around))
        log_mass -= log_mass.max()
        proposal = np.array([_cover(nodes[a], log_mass, a, limits[a]) for a in axes])
        spills = (proposal[:, 0] < box[:, 0]).any() or (proposal[:, 1] > box[:, 1]).any()
        settled = not spills and (np.diff(proposal) > 0.3 * np.diff(box)).all()
        box = proposal
        if settled:
            rough = np.array([_roughness(log_likelihood, log_mass, a) > _TOLERANCE for a in axes])
            refine = rough & (counts < _MOST_NODES)
            if not refine.any():
                return _fine_grid(prior, nodes, log_likelihood, box, converged=not rough.any())
            counts = np.where(refine, 2 * counts - 1, counts)
    return _fine_grid(prior, nodes, log_likelihood, nodes, converged=False)


def _to_scale(axis: int, values: Floats) -> Floats:
    return _TO_SCALE[axis](values / _UNITS[axis])


def _parameters(scaled: list[Floats], at_birth: int = 1) -> list[Floats]:
    values = [_FROM_SCALE[axis](x) * _UNITS[axis] for axis, x in enumerate(scaled)]
    return values if len(values) == 3 else [*values, np.zeros(at_birth)]


def _prior_mass(prior: Prior, scaled_edges: list[Floats]) -> Floats:
    delta, q, onset = _parameters(scaled_edges)
    onset_mass = prior.onset_mass(onset) if len(scaled_edges) == 3 else np.ones(1)
    return prior.growth_mass(delta, q)[:, :, None] * onset_mass


def _cover(nodes: Floats, log_mass: Floats, axis: int, limits: Floats) -> Floats:
    """Return the range that holds the posterior, reaching further out where it meets an edge."""
    profile = log_mass.max(axis=tuple(a for a in range(3) if a != axis))
    held = np.flatnonzero(profile > np.log(_NEGLIGIBLE))
    reach = (nodes[-1] - nodes[0]) / 3
    padded = np.concatenate([nodes[:1] - reach, nodes, nodes[-1:] + reach])
    cover = np.clip(padded[[held[0], held[-1] + 2]], *limits)
    return cover if cover[1] - cover[0] > _NARROWEST else nodes[[0, -1]]


def _spline_matrix(nodes: Floats, at: Floats) -> Floats:
    return make_interp_spline(nodes, np.eye(len(nodes)))(at)


def _roughness(log_likelihood: Floats, log_mass: Floats, axis: int) -> float:
    """Return the share of the posterior misplaced when even nodes predict the odd ones."""
    values, masses = (np.moveaxis(array, axis, -1) for array in (log_likelihood, log_mass))
    index = np.arange(values.shape[-1], dtype=float)
    error = values[..., ::2] @ _spline_matrix(index[::2], index[1::2]).T - values[..., 1::2]
    predicted = np.exp(np.minimum(masses[..., 1::2] + error, 50))
    return float(2 * np.abs(predicted - np.exp(masses[..., 1::2])).sum() / np.exp(masses).sum())


def _fine_grid(
    prior: Prior,
    nodes: list[Floats],
    log_likelihood: Floats,
    box: Iterable[Floats],
    *,
    converged: bool,
) -> Grid:
    scaled_edges = [np.linspace(x[0], x[-1], _CELLS[a] + 1) for a, x in enumerate(box)]
    edges = _parameters(scaled_edges, at_birth=2)
    for axis, x in enumerate(nodes):
        spline = _spline_matrix(x, _to_scale(axis, midpoints(edges[axis])))
        log_likelihood = np.moveaxis(np.tensordot(log_likelihood, spline, (axis, 1)), -1, axis)
    mass = _prior_mass(prior, scaled_edges)
    peak = log_likelihood.max(where=mass > 0, initial=-np.inf)
    mass *= np.exp(np.clip(log_likelihood - peak, -300, 0))
    total = mass.sum()
    return Grid(edges, mass / total, float(peak + np.log(total)), converged)


def _invert(
    masses: Floats, edges: Floats, uniforms: Floats, top: Floats | float = np.inf
) -> tuple[np.ndarray, Floats]:
    """Return each row's cell and value at the given quantile, with cells cut off at ``top``."""
    cumulative = masses.cumsum(axis=1)
    target = uniforms * cumulative[:, -1]
    cell = np.minimum((cumulative <= target[:, None]).sum(axis=1), len(edges) - 2)
    rows = np.arange(len(masses))
    short = (cumulative[rows, cell] - target) / masses[rows, cell]
    low, high = np.minimum(edges[cell], top), np.minimum(edges[cell + 1], top)
    return cell, high - short * (high - low)
