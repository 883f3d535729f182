"""From series of reads to the kernels, and their results back, a block of clones at a time."""

import numpy as np

from hemaclone import parallel
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import kernels
from hemaclone.fitness.engine.kernels import Integers, Noise, Tracks
from hemaclone.fitness.population import RATES, Mixture
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import Series


def lay(first: Integers, age: Floats, reads: list[Floats], prior: Prior) -> Tracks:
    """Lay out tracks from alt reads, depths and copies, each with a column per variant.

    Each visit's lattice resolves its reading. It also resolves the noise between visits, or else
    is so fine that its own noise, over all the visits, is small beside the reading's.
    """
    noise, mixture = prior.noise, Mixture(prior.population)
    usual = mixture.average(np.exp(mixture.log_gene_prior)[None])[0]
    alt, depth, copies = (np.array(column, float, order="C") for column in reads)
    share = np.minimum(alt * copies / np.maximum(depth, 1), 0.99)
    information = ((alt + 0.5) * (1 - share) / (1 + noise.overdispersion * depth)).sum(axis=1)
    reading, visits = np.sqrt(1 / information + noise.sampling**2), np.diff(first)
    gaps = np.diff(age, append=np.inf)
    gaps[first[1:] - 1] = np.inf
    wander = noise.wander * np.sqrt(np.minimum(gaps, np.roll(gaps, 1)))
    unnoticed = 0.8 * reading / np.repeat(np.sqrt(np.maximum(visits - 1, 1)), visits)
    spacing = np.minimum(0.9 * reading, np.maximum(wander / kernels.FINEST, unnoticed))
    age = np.array(age, float)
    spacing = np.clip(spacing, *kernels.SPACINGS)
    return Tracks(first, spacing, age, 0 * age, alt, depth, copies, usual)


def of_series(series: Series, prior: Prior) -> Tracks:
    """Lay out a track per variant."""
    visits = series.visits
    copies = series.variants[["copies"]].to_numpy()[visits["clone"]]
    reads = [visits[["alt_reads"]].to_numpy(), visits[["depth"]].to_numpy(), copies]
    return lay(series.first, series.age, reads, prior)


def likelihoods(tracks: Tracks, noise: Noise, threads: int | None) -> tuple[Floats, Floats]:
    """Return P(reads | fitness) by clone and fitness, scaled to peak at 1, and the log scales."""
    parts = parallel.run(
        lambda block: kernels.log_likelihoods(tracks, *block, RATES, noise),
        _blocks(tracks),
        threads=threads,
        local=True,
    )
    logs = np.concatenate(parts)
    peaks = logs.max(axis=1)
    return np.exp(np.maximum(logs - peaks[:, None], -200)), peaks


def draw_sizes(
    tracks: Tracks, noise: Noise, chosen: Integers, uniforms: Floats, threads: int | None
) -> np.ndarray:
    """Return draws of the log odds, with a row per visit. See `kernels.draw_sizes`."""
    parts = parallel.run(
        lambda block: kernels.draw_sizes(tracks, *block, RATES, noise, chosen, uniforms),
        _blocks(tracks),
        threads=threads,
        local=True,
    )
    return np.concatenate(parts)


def _blocks(tracks: Tracks) -> list[tuple[int, int]]:
    clones = len(tracks.first) - 1
    return [(start, min(start + 64, clones)) for start in range(0, clones, 64)]
