"""The default fit: each person's tree of clones and their fitness, from the reads and the genes."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from hemaclone import io, parallel
from hemaclone.fitness.engine import learning
from hemaclone.fitness.engine.cohort import Cohort
from hemaclone.fitness.population import TYPICAL, Population
from hemaclone.fitness.prior import Prior, pretrained
from hemaclone.fitness.result import Result
from hemaclone.fitness.series import arrange
from hemaclone.text import listed
from hemaclone.uncertainty import DoubtfulResultWarning

ENOUGH_TO_LEARN = 50
"""Variants with two or more visits, from which a cohort sets its own prior."""


def fit(
    variants: io.Source,
    *,
    depth: float = 1000,
    fdr: float = 0.05,
    pool_size: float = 100_000,
    prior: Prior | Literal["auto", "learn"] = "auto",
    effort: float = 1,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> Result:
    """Estimate how fast each clone is growing, from its VAF at one or more visits.

    Fitness is the growth rate per year of a clone's cells relative to normal ones. A person's
    variants are fitted together, as a tree of clones that share the blood. Each variant adds to
    the fitness of the clone that it arose in, or is neutral, or takes from it, and borrows from
    the others in its gene, so that one or two visits give a wide interval instead of a wild slope.
    It needs no synonymous variants.

    Clones may slow as they grow, so fitness is given for a VAF of 1%, where all can be compared.
    A variant with no row at one of its person's visits was below the calling limit then. One whose
    VAF is clearly above 0.5 has a second copy in some of its cells.

    Parameters
    ----------
    variants
        A table or file with ``person``, ``age``, ``gene``, ``variant``, and ``vaf`` or read counts.
        See `hemaclone.io.read_variants`. With ``sex``, X-linked variants in men count as
        hemizygous. A chromosomal change takes a ``cell_fraction`` in place of a VAF.
    depth
        The read depth of calls that state none.
    fdr
        The false discovery rate at which variants are called growing.
    pool_size
        The number of normal stem cells. It sets the ages at onset and nothing else: VAFs cannot
        tell a larger pool from an earlier onset.
    prior
        ``"learn"`` takes the noise and the genes' fitness from this table alone. A `Prior` fixes
        the noise, and starts each gene where that cohort left it. ``"auto"`` learns if at least
        50 variants have two visits, and otherwise uses `pretrained`.
    effort
        Multiplies the length of the sampler's run, and so the time. Four times the effort halves
        the differences between seeds.
    rng
        Seeds the draws from the posterior. The result is the same on any number of threads.
    progress
        Called with the stages done and the number in all.

    Examples
    --------
    >>> import pandas as pd
    >>> visits = pd.DataFrame({"age": [70, 73, 76], "vaf": [0.01, 0.03, 0.08]})
    >>> result = fit(visits.assign(person="A", gene="SRSF2", variant="P95H"))
    >>> result.clones[["gene", "fitness", "growth", "p_growing"]].round(1)
        gene  fitness  growth  p_growing
    0  SRSF2      0.5     0.3        1.0
    """
    if not isinstance(prior, Prior) and prior not in ("auto", "learn"):
        raise ValueError(f"prior must be 'auto', 'learn' or a fitness.Prior, not {prior!r}.")
    if not pool_size >= 100:
        raise ValueError(f"pool_size must be at least 100 stem cells, not {pool_size}.")
    if not 1 <= effort <= 1000:
        raise ValueError(f"effort must be from 1 to 1,000, not {effort}.")
    series = arrange(variants, depth)
    serial = int((series.lengths > 1).sum())
    learns = prior == "learn" or (prior == "auto" and serial >= ENOUGH_TO_LEARN)
    if learns:
        ages = float(series.age.min()), float(series.age.max())
        name = f"this table ({series.variants['person'].nunique():,} people)"
        start = Prior(learning.TYPICAL_NOISE, TYPICAL, name, ages)
    else:
        start = prior if isinstance(prior, Prior) else pretrained()

    generator, doubts = np.random.default_rng(rng), []
    with parallel.one_blas_thread():
        cohort = Cohort(series, start, effort, generator, threads, progress)
        if learns or serial >= ENOUGH_TO_LEARN:
            families = cohort.learn(noise_too=learns)
        else:
            families = cohort.sample()
        genes, beliefs = cohort.beliefs()
    if not cohort.is_settled:
        doubts.append(
            "The noise had not settled, so intervals may be too narrow. Check the units of age "
            "and VAF, or pass prior=fitness.pretrained()."
        )
    if learns and serial < ENOUGH_TO_LEARN:
        doubts.append(f"Only {serial} variants have two visits, too few to learn the noise from.")
    for doubt in doubts:
        warnings.warn(doubt, DoubtfulResultWarning, stacklevel=2)
    return Result(
        series,
        tuple(zip(cohort.rows, families, strict=True)),
        cohort.clone_priors,
        beliefs[genes.get_indexer(series.variants["group"].unique())],
        cohort.prior,
        fdr,
        pool_size,
        tuple(doubts),
    )


def pool(studies: Mapping[str, Result], *, rng: parallel.Seed = 0) -> Prior:
    """Join the fits of several studies, each under its name, into a prior for people from any.

    Each study in turn teaches the genes, read with its own noise. A new person's noise is then
    inferred from their own reads, from a little below these studies' to several times as much.
    """
    fits, generator = [*studies.values()], np.random.default_rng(rng)
    population = np.mean([result.prior.population for result in fits], axis=0)
    ages = np.concatenate([result.prior.ages for result in fits]).tolist()
    noise = learning.across_studies([result.prior.noise for result in fits])
    prior = Prior(
        noise, Population(*population.tolist()), listed([*studies]), (min(ages), max(ages))
    )
    for result in fits:
        own = replace(prior, noise=result.prior.noise)
        prior = fit(result._series, prior=own, effort=2, rng=generator).prior
    return replace(prior, noise=noise)
