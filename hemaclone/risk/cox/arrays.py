"""The Cox model on plain arrays, for code that refits it thousands of times."""

import copy
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from hemaclone.io import InputError
from hemaclone.risk.cox import kernels
from hemaclone.risk.cox.kernels import Floats, Integers, RiskSets
from hemaclone.text import listed, quoted

MOST_COVARIATES = 2000
_MOST_ROUNDS = 500
_LANES = 16  # rows are padded to a multiple of this, so that vector loops have no remainder


class ConvergenceError(ValueError):
    """The data do not determine the model, so there is no estimate to give."""


class Shrinkage:
    """The prior: a coefficient is its group's mean plus a normal effect with the group's variance.

    Parameters
    ----------
    groups
        The name of each column's group.
    shared_mean
        The groups whose mean is estimated. The others shrink towards zero.
    variances
        Variances to hold fixed, by group; infinity means no shrinkage. The rest are estimated.
    nu, s0
        The prior of an estimated variance is worth ``nu`` effects of variance ``s0``.
    mean_variance
        The prior variance of a shared mean about zero. If finite, it keeps the mean finite even
        when every carrier is a case.
    tolerance
        Estimation stops when no effect, mean or variance changes by more than this.
    """

    def __init__(
        self,
        groups: Sequence[str],
        *,
        shared_mean: Collection[str] = (),
        variances: Mapping[str, float] | None = None,
        nu: float = 1.0,
        s0: float = 0.1,
        mean_variance: float = math.inf,
        tolerance: float = 1e-3,
    ) -> None:
        fixed = {} if variances is None else dict(variances)
        shared = [shared_mean] if isinstance(shared_mean, str) else list(shared_mean)
        self.groups = list(groups)
        self.names = list(dict.fromkeys(groups))
        self.shared = [name for name in self.names if name in shared]
        for name in [*shared, *fixed]:
            if name not in self.names:
                known = listed([quoted(group) for group in self.names])
                raise ValueError(f"There is no group {quoted(name)}. The groups are {known}.")
        for name, value in {"nu": nu, "s0": s0, "tolerance": tolerance}.items():
            if not 0 < value < math.inf:
                raise ValueError(f"{name} must be a finite number above 0, not {value}.")
        for name, value in {**fixed, "the shared means": mean_variance}.items():
            if not value > 0:
                raise ValueError(f"The variance of {name} must be above 0, not {value}.")
            if name in shared and value == math.inf:
                raise ValueError(f"{quoted(name)} has a shared mean, so needs a finite variance.")

        columns = len(self.groups)
        places = {name: columns + place for place, name in enumerate(self.shared)}
        self.penalty = kernels.Penalty(
            group=np.array([self.names.index(name) for name in groups], np.int64),
            mean=np.array([places.get(name, -1) for name in groups], np.int64),
            variances=np.array([fixed.get(name, s0) for name in self.names], float),
            estimated=np.array([name not in fixed for name in self.names], bool),
            parameters=columns + len(places),
            mean_precision=1 / float(mean_variance),
            nu=float(nu),
            s0=float(s0),
            tolerance=float(tolerance),
        )

    def coefficients(self, parameters: Floats) -> Floats:
        """Add the shared means, which come last on the first axis, to their groups' effects."""
        mean = self.penalty.mean
        total = parameters[: len(mean)].copy()
        total[mean >= 0] += parameters[mean[mean >= 0]]
        return total


@dataclass(frozen=True, eq=False)
class CoxEstimate:
    """A fit as arrays.

    Attributes
    ----------
    coefficients
        Log hazard ratios, by column of the design.
    variances, means
        In the order of ``shrinkage.names`` and ``shrinkage.shared``.
    log_likelihood
        The weighted log partial likelihood, without the penalty.
    converged
        False if the variances were still moving after 500 rounds.
    """

    coefficients: Floats
    variances: Floats
    means: Floats
    log_likelihood: float
    converged: bool
    shrinkage: Shrinkage
    _path: Floats
    _inverse: Floats
    _information: Floats

    @property
    def covariance(self) -> Floats:
        """The posterior covariance of the coefficients, given the variances."""
        return self._of_coefficients(self._inverse)

    @property
    def paper_covariance(self) -> Floats:
        """The variance of the shrunken estimate about its own mean, which ignores its bias."""
        return self._of_coefficients(self._inverse @ self._information @ self._inverse)

    def _of_coefficients(self, matrix: Floats) -> Floats:
        result = self.shrinkage.coefficients(self.shrinkage.coefficients(matrix).T)
        return (result + result.T) / 2


class CoxData:
    """Follow-up and covariates, prepared once for any number of fits on any threads.

    Parameters
    ----------
    design
        A row per interval of follow-up and a column per covariate.
    stop, event, start
        A row is at risk in (start, stop], and ends in an event or not. By default start is 0.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> design = rng.normal(size=(400, 2))
    >>> stop = rng.exponential(np.exp(-design @ [1.0, 0.0]))
    >>> data, prior = CoxData(design, stop, np.ones(400)), Shrinkage(["genes", "genes"])
    >>> everyone = data.fit(prior)
    >>> training = data.fit(prior, weights=np.arange(400) >= 40, warm=everyone)
    >>> held_out_scores = design[:40] @ training.coefficients
    >>> data.with_design(np.tanh(design)).fit(prior).log_likelihood < everyone.log_likelihood
    True
    """

    def __init__(
        self, design: ArrayLike, stop: ArrayLike, event: ArrayLike, *, start: ArrayLike = 0.0
    ) -> None:
        stop, event = np.asarray(stop, float), np.asarray(event, float)
        if stop.ndim != 1 or event.shape != stop.shape or np.shape(start) not in [(), stop.shape]:
            raise InputError("start, stop and event must each have one value per row.")
        start = np.broadcast_to(np.asarray(start, float), stop.shape)
        if not (np.isfinite(stop) & (start < stop)).all():
            raise InputError("Every stop must be finite and after its start.")
        if not ((event == 0) | (event == 1)).all():
            raise InputError("Every event must be 0 or 1.")
        if not event.any():
            raise InputError("No row has an event, so there is nothing to fit. Mark cases with 1.")
        self._sets = _risk_sets(start, stop, event == 1)
        self._once = np.ones(len(stop), np.int64)
        self._load(design)

    def with_design(self, design: ArrayLike) -> CoxData:
        """Return the same follow-up with other covariates, of any number."""
        other = copy.copy(self)
        other._load(design)
        return other

    def _load(self, design: ArrayLike) -> None:
        design, count = np.asarray(design, float), len(self._once)
        if design.ndim != 2 or len(design) != count or not design.shape[1]:
            raise InputError(f"The design must be a matrix of {count:,} rows, not {design.shape}.")
        columns = design.shape[1]
        if columns > MOST_COVARIATES:
            raise InputError(f"{columns:,} covariates are over the limit of {MOST_COVARIATES:,}.")
        lowest, highest = design.min(axis=0), design.max(axis=0)
        if not ((lowest > -1e100) & (highest < 1e100)).all():
            raise InputError("Every covariate must be a finite number, below 1e100 in size.")
        # Centring on a median keeps the digits of a far-off column and the zeros of a sparse one.
        sample = np.sort(design[:: max(count // 100, 1)], axis=0)
        self._centre, self._spread = sample[len(sample) // 2], highest - lowest
        self._x = np.zeros((count, (columns // _LANES + 1) * _LANES))
        for first in range(0, count, 2048):  # in blocks, since a DataFrame's is stored by column
            block = slice(first, first + 2048)
            self._x[block, :columns] = design[block] - self._centre
        self._x[:, columns] = 1

    def fit(
        self,
        shrinkage: Shrinkage,
        *,
        weights: ArrayLike | None = None,
        copies: ArrayLike | None = None,
        warm: CoxEstimate | None = None,
    ) -> CoxEstimate:
        """Fit the model, or raise `ConvergenceError` if it has no finite maximum.

        Parameters
        ----------
        weights
            One per row. A weight of zero is the same as leaving the row out.
        copies
            How many times each row appears, as in a bootstrap. Unlike weight, copies of an event
            are tied with each other.
        warm
            A fit to similar data. It changes the time taken and not the answer, so it may have
            seen rows that are now held out.
        """
        penalty, columns = shrinkage.penalty, len(self._centre)
        if len(penalty.group) != columns:
            raise ValueError(f"The design has {columns} columns, not {len(penalty.group)}.")
        totals, copies = self._weigh(weights, copies)
        events = self._sets.events
        terms = int(copies[events] @ (totals[events] > 0))
        if not terms:
            raise ConvergenceError("No event has a weight above 0, so there is nothing to fit.")

        size = penalty.parameters
        work, path = self._work(size, terms), np.zeros((_MOST_ROUNDS, size))
        guide = warm._path if warm and warm._path.shape[1] == size else np.empty((0, size))
        variances = np.array([penalty.variances] * 2)
        data = self._x, self._spread, totals, copies, self._sets
        status, rounds, value = kernels.fit(*data, penalty, guide, work, path, variances)
        if status == kernels.NO_MAXIMUM:
            if len(guide):
                return self.fit(shrinkage, weights=weights, copies=copies)
            raise ConvergenceError(_no_maximum(shrinkage))
        path = path[:rounds].copy()
        return CoxEstimate(
            coefficients=shrinkage.coefficients(path[-1]),
            variances=variances[0],
            means=path[-1, columns:],
            log_likelihood=value,
            converged=status == kernels.CONVERGED,
            shrinkage=shrinkage,
            _path=path,
            _inverse=work.inverse,
            _information=work.information,
        )

    def baseline(
        self, coefficients: ArrayLike, *, weights: ArrayLike | None = None
    ) -> tuple[Floats, Floats]:
        """Return the event times, and Breslow's cumulative hazard at each for covariates of 0."""
        coefficients, (weights, _) = np.asarray(coefficients, float), self._weigh(weights, None)
        _, steps, top = self._breslow(coefficients, weights)
        hazard = np.log(np.cumsum(steps[steps > 0])) - top - self._centre @ coefficients
        return self._sets.times[steps > 0], np.exp(hazard)

    def sampling_covariance(
        self, estimate: CoxEstimate, *, weights: ArrayLike, person: ArrayLike | None = None
    ) -> Floats:
        """Return what the sampling of people adds to the estimate's covariance.

        A row of weight w > 1 is taken as a sample of one in w. Each sampled person adds 1 − 1/w
        times the square of the change in the coefficients without them, found by one Newton step.
        ``weights`` are those of the fit, and ``person`` labels the rows that belong together.
        """
        sets, (weights, _) = self._sets, self._weigh(weights, None)
        columns, covariance = len(self._centre), estimate.covariance
        if weights.max() <= 1:
            return np.zeros_like(covariance)
        risks, steps, _ = self._breslow(estimate.coefficients, weights)
        sums = _over_rows(sets, risks[:, None] * self._x[:, : columns + 1])
        means = sums / np.where(steps > 0, sums[:, -1], 1)[:, None]
        exposures = risks[:, None] * _over_times(sets, steps[:, None] * means)
        x, expected = self._x[:, :columns], exposures[:, -1]

        residuals = exposures[:, :-1] - expected[:, None] * x
        # A lone control with a large clone holds most of what is known of its gene, and so has a
        # small residual however much it sways the fit. Its leverage is the integral of
        # (x − mean)ᵀ C (x − mean) over its hazard, which adds up over a person's rows.
        squares = (means[:, :-1] @ covariance * means[:, :-1]).sum(axis=1)
        leverage = risks * _over_times(sets, steps * squares)
        leverage -= (x @ covariance * (exposures[:, :-1] + residuals)).sum(axis=1)
        at_events = np.repeat(means[:, :-1], np.diff(sets.event_bounds), axis=0)
        residuals[sets.events] += weights[sets.events, None] * (x[sets.events] - at_events)
        residuals *= np.sqrt(1 - 1 / weights.clip(1))[:, None]
        if person is not None:
            who = np.unique(person, return_inverse=True)[1]
            by_person = csr_array((np.ones(len(who)), (who, np.arange(len(who)))))
            residuals, leverage = by_person @ residuals, by_person @ leverage
        residuals /= 1 - leverage.clip(0, 0.99)[:, None]
        return covariance @ (residuals.T @ residuals) @ covariance

    def _breslow(self, coefficients: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
        """Each row's weighted risk and each time's hazard, relative to the top score, and that."""
        sets = self._sets
        scores = np.einsum("ij,j->i", self._x[:, : len(self._centre)], coefficients)
        scores[(weights == 0) | (np.diff(sets.node_bounds) == 0)] = -np.inf
        top = scores.max()
        risks = weights * np.exp(scores - top)
        mass = np.add.reduceat(weights[sets.events], sets.event_bounds[:-1])
        return risks, mass / np.where(mass > 0, _over_rows(sets, risks), 1), top

    def _weigh(
        self, weights: ArrayLike | None, copies: ArrayLike | None
    ) -> tuple[Floats, Integers]:
        given = [self._once if a is None else np.asarray(a) for a in (weights, copies)]
        for name, values in zip(["weights", "copies"], given, strict=True):
            if values.shape != self._once.shape or not 0 <= values.min() <= values.max() < math.inf:
                raise InputError(f"{name} must be finite, 0 or more, and one per row.")
        whole = given[1].astype(np.int64)
        if (whole != given[1]).any():
            raise InputError("copies must be whole numbers. Give fractions as weights.")
        return np.multiply(given[0], whole, dtype=float), whole

    def _work(self, size: int, terms: int) -> kernels.Work:
        (count, width), nodes = self._x.shape, self._sets.size
        shapes: dict[tuple[str, ...], tuple[int, ...]] = {
            ("beta", "tied"): (width,),
            ("risk", "expected"): (count,),
            ("sums",): (nodes, width),
            ("hazard",): (nodes,),
            ("means",): (terms, width),
            ("mean_weights",): (terms,),
            ("moments",): (len(self._centre) + 1, width),
            ("anchor", "gradient", "noise", "precision", "step", "origin"): (size,),
            ("information", "factor", "inverse"): (size, size),
        }
        arrays = {name: np.zeros(shape) for names, shape in shapes.items() for name in names}
        return kernels.Work(members=np.zeros(size, np.int64), **arrays)


def _no_maximum(shrinkage: Shrinkage) -> str:
    penalty = shrinkage.penalty
    pairs = zip(shrinkage.names, penalty.variances, strict=True)
    free = [f"the effects in {quoted(name)}" for name, variance in pairs if variance == math.inf]
    remedies = ["finite variances"] if free else []
    if shrinkage.shared and not penalty.mean_precision:
        free += [f"the shared mean of {quoted(name)}" for name in shrinkage.shared]
        remedies.append("a finite mean_variance")
    if not free:
        return (
            "The fitted hazard ratios are too large to compute. Look for a covariate that gives "
            "away the outcome or has extreme values, or fix smaller variances."
        )
    return (
        f"The data do not determine {listed(free, word='or')}. The covariates may be constant, "
        f"repeat each other, or separate cases from controls perfectly. Give {listed(remedies)}."
    )


def _risk_sets(start: Floats, stop: Floats, event: NDArray[np.bool_]) -> RiskSets:
    """Return the graph from rows to the event times in (start, stop].

    A row at risk from the first event needs one node, in a chain that leads to all earlier times.
    A row that enters later is spread over the nodes of a segment tree.
    """
    events = np.flatnonzero(event)
    events = events[np.argsort(stop[events], kind="stable")]
    times, firsts = np.unique(stop[events], return_index=True)
    enter, leave = np.searchsorted(times, start, "right"), np.searchsorted(times, stop, "right")
    count = len(times)
    early = np.flatnonzero((enter == 0) & (leave > 0))
    late = np.flatnonzero((enter > 0) & (leave > enter))

    # With no late entry the chain's nodes are the times themselves.
    chain = np.arange(count) + (2 * count if len(late) else 0)
    edges = [np.column_stack([chain[:0:-1], chain[-2::-1]])]
    parts = [(early, chain[leave[early] - 1])]
    if len(late):
        # In heap order the leaves are count, ..., 2·count − 1. Rotating brings them to the front.
        node = np.roll(np.arange(2 * count), count)
        children = np.arange(2, 2 * count)
        edges.append(np.column_stack([node[children // 2], node[children]]))
        edges.append(np.column_stack([chain, np.arange(count)]))
        cover = _cover(late, enter[late] + count, leave[late] + count)
        parts += [(rows, node[places]) for rows, places in cover]

    rows, nodes = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return RiskSets(
        times=times,
        nodes=nodes[np.argsort(rows, kind="stable")],
        node_bounds=np.append(0, np.bincount(rows, minlength=len(stop)).cumsum()),
        edges=np.ascontiguousarray(np.concatenate(edges)),
        size=int(chain[-1]) + 1,
        events=events,
        event_bounds=np.append(firsts, len(events)),
    )


def _over_rows(sets: RiskSets, values: Floats) -> Floats:
    """At each event time, sum the values of the rows at risk."""
    sums = _membership(sets).T @ values
    for source, target in zip(*sets.edges.T.tolist(), strict=True):
        sums[target] += sums[source]
    return sums[: len(sets.times)]


def _over_times(sets: RiskSets, values: Floats) -> Floats:
    """For each row, sum the values of the event times at which it is at risk."""
    sums = np.zeros((sets.size, *values.shape[1:]))
    sums[: len(values)] = values
    for source, target in zip(*sets.edges[::-1].T.tolist(), strict=True):
        sums[source] += sums[target]
    return _membership(sets) @ sums


def _membership(sets: RiskSets) -> csr_array:
    shape = len(sets.node_bounds) - 1, sets.size
    return csr_array((np.ones(len(sets.nodes)), sets.nodes, sets.node_bounds), shape)


def _cover(rows: Integers, low: Integers, high: Integers) -> list[tuple[Integers, Integers]]:
    """Pair rows with the fewest places in a heap whose leaves are their low, ..., high − 1."""
    parts = []
    while len(rows):
        left, right = low % 2 == 1, high % 2 == 1
        parts += [(rows[left], low[left]), (rows[right], high[right] - 1)]
        low, high = (low + 1) // 2, high // 2
        rows, low, high = (values[low < high] for values in (rows, low, high))
    return parts
