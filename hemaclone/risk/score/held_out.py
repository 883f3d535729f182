"""How well the default score ranks people whom it has not seen, by nested cross-validation."""

from dataclasses import dataclass

import numpy as np

from hemaclone import parallel
from hemaclone.birth_death import Floats
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.score.trainer import Trainer
from hemaclone.stats import Pairs
from hemaclone.text import Displayed
from hemaclone.uncertainty import HAZARD_INTERVAL

_FOLDS = 10


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(Displayed):
    """The weighted concordance of the genetic score alone, beside that of summing the VAFs.

    Attributes
    ----------
    concordance, summed_vafs
        Of the held-out score, averaged over repeats, and of the plain sum.
    interval, gain_interval
        95% intervals for the first, and for the first less the second, from resampling the same
        people for both. They hold the fitted scores fixed.
    scores
        Each sample's held-out log hazard ratio, averaged over repeats.
    """

    concordance: float
    interval: tuple[float, float]
    summed_vafs: float
    gain_interval: tuple[float, float]
    scores: Floats

    def __repr__(self) -> str:
        return (
            "Held-out concordance {:.3f} (95% interval {:.3f} to {:.3f}), against {:.3f} for "
            "summing the VAFs: a gain of {:+.3f} ({:+.3f} to {:+.3f})."
        ).format(
            self.concordance,
            *self.interval,
            self.summed_vafs,
            self.concordance - self.summed_vafs,
            *self.gain_interval,
        )


def cross_validate(
    cohort: Cohort,
    *,
    repeats: int = 5,
    resamples: int = 500,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> HeldOut:
    """Score each person with a model that was chosen and fitted without them, in ten folds."""
    trainer, generator = Trainer(cohort), np.random.default_rng(rng)
    folds = [trainer.folds(_FOLDS, generator) for _ in range(repeats)]

    def score(held: np.ndarray, stream: np.random.Generator) -> Floats:
        return trainer.fit(1 - held, stream).scores(trainer.vafs) * held[trainer.person]

    tasks = [(split == fold).astype(int) for split in folds for fold in range(_FOLDS)]
    parts = parallel.run_seeded(score, tasks, rng=generator, threads=threads, progress=progress)
    scores = np.reshape(parts, (repeats, _FOLDS, -1)).sum(axis=1)
    pairs = Pairs(cohort.rows)
    summed, *ranked = map(pairs.ranks, [trainer.vafs.sum(axis=1), *scores])

    def both(weights: Floats) -> tuple[float, float]:
        ours = np.mean([pairs.of_ranks(repeat, weights) for repeat in ranked])
        return float(ours), pairs.of_ranks(summed, weights)

    def resampled(copies: np.ndarray) -> tuple[float, float]:
        return both(trainer.weights * copies[trainer.person])

    drawn = [trainer.resample(generator).astype(np.uint8) for _ in range(resamples)]
    ours, plain = np.array(parallel.run(resampled, drawn, threads=threads, local=True)).T
    interval, gain = (tuple(np.quantile(x, HAZARD_INTERVAL).tolist()) for x in (ours, ours - plain))
    concordance, summed_vafs = both(trainer.weights)
    return HeldOut(concordance, interval, summed_vafs, gain, scores.mean(axis=0))
