"""The paper's closed forms for clones that grow exponentially in a shared pool."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from hemaclone.birth_death import Floats


def project(vaf: ArrayLike, fitness: ArrayLike, years: ArrayLike) -> Floats:
    """Return a lone heterozygous clone's VAF some years after one sample.

    This takes the fitness as known and constant. `Result.forecast` does not, and has intervals.

    Examples
    --------
    The paper's SF3B1 and DNMT3A clones, three years on:

    >>> project(0.02, [0.378, 0.09], 3).round(3)
    array([0.057, 0.026])
    """
    start = np.asarray(vaf, float)
    if ((start < 0) | (start > 0.5)).any():
        raise ValueError("vaf must be from 0 to 0.5 for a heterozygous clone. Write 2% as 0.02.")
    return expit(logit(2 * start) + np.multiply(fitness, years)) / 2


def shrink_time(
    fitness: ArrayLike, rival_fitness: ArrayLike, *, rival_onset: ArrayLike, pool_size: ArrayLike
) -> Floats:
    """Return the age at which a growing clone's VAF peaks beside one rival.

    The clone's own size does not matter. The age is infinite unless the rival is fitter.

    Parameters
    ----------
    rival_onset
        The age at which the rival was one cell.
    pool_size
        The number of wild-type stem cells.

    Examples
    --------
    >>> shrink_time(0.1, [0.3, 0.05], rival_onset=45, pool_size=100_000).round(1)
    array([81.1,  inf])
    """
    own, rival, pool = (np.asarray(x, float) for x in (fitness, rival_fitness, pool_size))
    if (own <= 0).any() or (pool <= 0).any():
        raise ValueError("fitness and pool_size must be above 0.")
    with np.errstate(divide="ignore", invalid="ignore"):
        age = np.asarray(rival_onset, float) + np.log(own * pool / (rival - own)) / rival
    return np.where(rival <= own, np.inf, age)[()]
