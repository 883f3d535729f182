"""Simulated lives and simulated cohorts, from a model or a posterior."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.birth_death import Floats, advance_surviving, require_fraction
from hemaclone.mpn.model import PARAMETERS, Belief, Model
from hemaclone.parallel import Seed

_MOST_ATTEMPTS = 10_000


def trajectories(
    belief: Belief,
    size: int = 100,
    *,
    ages: ArrayLike = range(91),
    switch: float | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Simulate the clone in each of ``size`` people who acquire the mutation sooner or later.

    Parameters
    ----------
    belief
        A `Model`, or a posterior from which each person's parameters are drawn.
    ages
        When to look, in increasing order.
    switch
        The size from which clones grow without noise, as in the paper's hybrid model (2,000).

    Returns
    -------
    A row per person and age: ``person``, ``onset``, ``age``, ``cells``, ``clonal_fraction``
    and ``vaf``.
    """
    generator = np.random.default_rng(rng)
    points, constants, ages = belief.points, belief.constants, np.asarray(ages, float)
    onsets = generator.standard_exponential(size)  # first, so that a seed keeps its people
    chosen = generator.choice(len(points), size, p=points["weight"] / points["weight"].sum())
    delta, q, mean_onset = points[PARAMETERS].to_numpy()[chosen].T
    onsets = onsets * mean_onset
    cells = constants.clone(delta, q).trajectories(
        ages, onsets=onsets, switch=switch, rng=generator
    )
    return pd.DataFrame(
        {
            "person": np.repeat(np.arange(size), len(ages)),
            "onset": np.repeat(onsets, len(ages)),
            "age": np.tile(ages, size),
            "cells": cells.ravel(),
            "clonal_fraction": constants.clonal_fraction(cells, delta[:, None]).ravel(),
            "vaf": constants.vaf(cells, delta[:, None]).ravel(),
        }
    )


def simulate(
    model: Model,
    size: int,
    *,
    ages: tuple[float, float] = (35, 80),
    measure: str = "clonal_fraction",
    colonies: int = 100,
    detection_vaf: float | None = None,
    rng: Seed = None,
) -> pd.DataFrame:
    """Simulate a cohort of known carriers, each measured once, ready for `fit`.

    Parameters
    ----------
    ages
        The range over which ages at sampling are uniform.
    measure
        ``"clonal_fraction"``, ``"vaf"``, or ``"colonies"`` for binomial counts. VAFs have no
        read noise, which ``depth=np.inf`` tells `fit`.
    colonies
        The number genotyped per patient, when counting.
    detection_vaf
        If given, only people whose VAF has reached it are in the cohort.

    Returns
    -------
    ``person``, ``age``, the measurement, and the ``true_onset`` that real data never show.

    Examples
    --------
    >>> from hemaclone import mpn
    >>> list(simulate(mpn.JAK2, 15, measure="colonies", rng=0))
    ['person', 'age', 'mutant', 'total', 'true_onset']
    """
    if measure not in ("clonal_fraction", "vaf", "colonies"):
        raise ValueError(f"measure must be clonal_fraction, vaf or colonies, not {measure!r}.")
    if not 0 < ages[0] <= ages[1]:
        raise ValueError(f"ages must be (youngest, oldest), both above 0, not {ages}.")
    generator = np.random.default_rng(rng)
    age = generator.uniform(*ages, size)
    onset, cells = _found_clones(model, age, detection_vaf, generator)
    fraction = model.constants.clonal_fraction(cells, model.delta)
    measured: dict[str, ArrayLike] = {"clonal_fraction": fraction}
    if measure == "vaf":
        measured = {"vaf": model.constants.vaf(cells, model.delta)}
    elif measure == "colonies":
        measured = {"mutant": generator.binomial(colonies, fraction), "total": colonies}
    person = [f"simulated-{number + 1}" for number in range(size)]
    return pd.DataFrame({"person": person, "age": age, **measured, "true_onset": onset})


def _found_clones(
    model: Model, ages: Floats, detection_vaf: float | None, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    if detection_vaf is not None:
        require_fraction("detection_vaf", detection_vaf, below=0.5)
    smallest = model.constants.cells_at_vaf(detection_vaf or 0.0, model.delta)
    clone = model.clone
    onset, cells = np.zeros(len(ages)), np.empty(len(ages))
    pending = np.arange(len(ages))
    for _ in range(_MOST_ATTEMPTS):
        if model.mean_onset > 0:
            arisen = -np.expm1(-ages[pending] / model.mean_onset)
            onset[pending] = -model.mean_onset * np.log1p(-rng.uniform(0, arisen))
        years = ages[pending] - onset[pending]
        cells[pending] = advance_surviving(
            np.ones_like(years), clone.birth, clone.death, years, rng
        )
        pending = pending[cells[pending] < smallest]
        if not len(pending):
            return onset, cells
    raise ValueError(
        f"Under this model almost no clone reaches a VAF of {detection_vaf:g} by age "
        f"{ages[pending[0]]:.0f}. Lower detection_vaf, or raise delta or the ages."
    )
