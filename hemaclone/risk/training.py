"""Fit the default model to a cohort, and anchor it to the population's incidence."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from hemaclone import parallel
from hemaclone.birth_death import Floats
from hemaclone.risk import screening
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.hazard import ageing, competing_risk, hazard_ratio, hazards
from hemaclone.risk.model import Model
from hemaclone.risk.rates import UK_RATES, Rates
from hemaclone.risk.score.held_out import cross_validate
from hemaclone.risk.score.trainer import Trainer

_ANCHOR_YEARS = 10
_STEEPEST = 0.7  # below 1, so that the same clones carry more risk in an older person


def fit(
    cohort: Cohort,
    *,
    rates: Rates = UK_RATES,
    resamples: int = 300,
    repeats: int = 5,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> Model:
    """Fit a model of absolute risk like `pretrained` to a cohort from `read_cohort`.

    Parameters
    ----------
    rates
        The population that the cohort stands for. Its weighted average risk is set to theirs.
    resamples
        Of people, for the intervals. Each chooses its own levelling-off and pooling.
    repeats
        Of the nested cross-validation behind ``held_out`` and the screening table.
    """
    if resamples < 20:
        raise ValueError(f"resamples must be at least 20 to give an interval, not {resamples}.")
    trainer, generator = Trainer(cohort), np.random.default_rng(rng)
    anchor = _Anchor(cohort.rows, rates)

    def refit(number: int, stream: np.random.Generator) -> Floats:
        copies = trainer.resample(stream) if number else np.ones(len(trainer.is_case), int)
        fitted = trainer.fit(copies, stream, repeats=1 if number else 10)
        effects = fitted.effects
        if number:
            # Unlike eigenvectors, this factor does not jump when the last digits change.
            effects = stream.multivariate_normal(effects, fitted.unlearned, method="cholesky")
        # The number of controls to expect where none is seen, by Jeffreys' prior.
        unseen = np.clip(stream.gamma(0.5), 0.01, 3) if number else 0.5
        ceiling = (~trainer.is_case).sum() / unseen
        ratios = hazard_ratio(fitted.scores(trainer.vafs), ceiling)
        level, slope = anchor(ratios, copies[trainer.person])
        return np.array([fitted.half_vaf, level, slope, ceiling, *effects.clip(0)]).round(4)

    numbers = range(resamples + 1)
    fits = np.array(
        parallel.run_seeded(refit, numbers, rng=generator, threads=threads, progress=progress)
    )
    held_out = cross_validate(cohort, repeats=repeats, rng=generator, threads=threads)
    vafs = cohort.vafs.where(cohort.vafs > 0)
    genes = {
        "carriers": vafs.groupby(trainer.person).max().count(),
        "smallest_vaf": vafs.min(),
        "largest_vaf": vafs.max(),
    }
    return Model(
        cohort=f"{len(trainer.is_case):,} people, {trainer.is_case.sum():,} of whom developed AML",
        ages=(float(np.floor(cohort.rows["age"].min())), float(np.ceil(cohort.rows["age"].max()))),
        genes=pd.DataFrame(genes),
        effects=fits[:, 4:],
        ceiling=fits[:, 3],
        half_vaf=fits[:, 0],
        level=fits[:, 1],
        slope=fits[:, 2],
        rates=rates,
        held_out=repr(held_out),
        tallies=screening.tally(cohort.rows, held_out.scores),
    )


class _Anchor:
    """The log of the population's average hazard ratio at 60, and its slope in `ageing`.

    Clones grow commoner with age, so part of the rise in incidence is theirs already. Among cases
    the mean of 1 / ratio is one over that average (Bruzzi et al. 1985), which gives the slope.
    The level then makes the weighted cohort's average risk that of the population.
    """

    def __init__(self, rows: pd.DataFrame, rates: Rates) -> None:
        self.is_first = ~rows["person"].duplicated().to_numpy()
        self.case, self.weight = rows["case"].to_numpy(), rows["weight"].to_numpy()
        people = rows["age"].to_numpy(), rows["sex"].to_numpy(), _ANCHOR_YEARS
        self.offset, self.risk = ageing(rates, *people), rates.risk(*people)
        self.incidence, self.mortality = hazards(rates, *people)

    def __call__(self, ratio: Floats, copies: np.ndarray) -> list[float]:
        rows = np.flatnonzero(self.is_first & (copies > 0))
        ratio, copies, offset = ratio[rows], copies[rows], self.offset[rows]
        cases = np.flatnonzero(self.case[rows])
        drawn, older = copies[cases], offset[cases]
        observed = np.average(older, weights=drawn / ratio[cases])

        def imbalance(slope: float) -> float:
            expected = drawn * np.exp(-slope * older)
            return expected @ older / expected.sum() - observed

        slope = 0.0 if imbalance(0) <= 0 else _STEEPEST
        if slope and imbalance(_STEEPEST) < 0:
            slope = brentq(imbalance, 0, _STEEPEST)

        weights, levels = copies * self.weight[rows], np.linspace(-1, 6, 15)
        ratios = ratio[:, None] * np.exp(-levels - slope * offset[:, None])
        totals = weights @ competing_risk(self.incidence[:, rows], self.mortality[:, rows], ratios)
        target = weights @ self.risk[rows]
        return [float(np.interp(-np.log(target), -np.log(totals), levels)), slope]
