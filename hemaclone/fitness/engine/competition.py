"""Competition within a person: a clone grows at its own fitness less that of the other cells."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.kernels import Integers, Noise, realised
from hemaclone.fitness.series import Series

_STEP = 0.25  # years
_HORIZON = 50  # years past the last visit, after which the pressure stays as it is
_OVERFULL = 1.05  # two clones that add up to more than this must overlap
_EVERY_CELL = 0.85  # a variant that is never rarer than this may be germline


@dataclass(frozen=True, eq=False)
class Competition:
    """The pressure on each clone, past and future, from the best estimates of its rivals.

    Attributes
    ----------
    origin, pressure
        Each clone's person's first age, and the rivals' mean fitness summed from then on.
    rivals
        The rivals' share of the other cells, at each clone's last visit.
    nested
        For each pair, whether the two are too large to be in separate cells.
    """

    origin: Floats
    pressure: Floats
    rivals: Floats
    nested: np.ndarray

    def at(self, clones: Integers, ages: Floats) -> Floats:
        """Return the summed pressure on the given clones by the given ages."""
        position = np.maximum(ages - self.origin[clones], 0) / _STEP
        step = np.minimum(position.astype(int), self.pressure.shape[1] - 2)
        before, after = self.pressure[clones, step], self.pressure[clones, step + 1]
        return before + (position - step) * (after - before)


def compete(
    series: Series, sizes: Floats, fitness: Floats, p_shared: Floats, noise: Noise
) -> Competition:
    """Follow every clone through its visits, and then grow a person's clones on together.

    Parameters
    ----------
    sizes, fitness
        The log odds at each visit, and the fitness of each clone.
    p_shared
        For each pair. Variants of one clone do not compete, and count once against the others.
    """
    first, last, (a, b) = series.first[:-1], series.last, series.pairs
    origin = series.variants.assign(age=series.age[first]).groupby("person")["age"]
    origin = origin.transform("min").to_numpy()
    seen_until = series.age[last] - origin
    years = np.arange(0, seen_until.max() + _HORIZON, _STEP)
    observed = years[: int(seen_until.max() / _STEP) + 2]
    path = np.array(
        [
            np.interp(start + observed, series.age[begin : end + 1], sizes[begin : end + 1])
            for start, begin, end in zip(origin, first, last, strict=True)
        ]
    )
    nested = (expit(path[a]) + expit(path[b])).max(axis=1, initial=0) > _OVERFULL
    somatic = expit(path.min(axis=1)) < _EVERY_CELL
    pairs, shape = (np.append(a, b), np.append(b, a)), (len(path), len(path))
    twins = 1 + np.bincount(pairs[0], np.tile(p_shared, 2), len(path))
    apart = np.tile((1 - p_shared) * ~nested, 2) * (somatic / twins)[pairs[1]]
    rivalry = sparse.csr_array((apart, pairs), shape)

    pressure, size, rivals = np.zeros((len(path), len(years))), path[:, 0], np.zeros(len(path))
    for step in range(1, len(years)):
        share, growth = expit(size), fitness * realised(size, noise)
        crowd = rivalry @ share
        others = np.maximum(1 - share, crowd) + 1e-9
        rate = rivalry @ (share * growth) / others
        pressure[:, step] = pressure[:, step - 1] + _STEP * rate
        rivals = np.where(years[step - 1] <= seen_until, crowd / others, rivals)
        grown = size + _STEP * (growth - noise.competition * rate)
        size = np.where(years[step] <= seen_until, path[:, min(step, len(observed) - 1)], grown)
    return Competition(origin, pressure, rivals, nested)
