"""The paper's own fit: approximate Bayesian computation by sequential Monte Carlo."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

from hemaclone import io
from hemaclone.mpn.abc import checkpoint as abc_checkpoint
from hemaclone.mpn.abc.checkpoint import Run
from hemaclone.mpn.abc.matching import Matcher
from hemaclone.mpn.abc.smc import Generation, effective_size, next_generation
from hemaclone.mpn.exact import DEFAULT_PRIOR
from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.model import (
    DEPTH,
    DIVISION_RATE,
    K_M,
    PAPER_SWITCH,
    PARAMETERS,
    POOL_SIZE,
    Constants,
)
from hemaclone.mpn.posterior import Posterior
from hemaclone.mpn.prior import Prior
from hemaclone.mpn.read import read_patients
from hemaclone.parallel import Progress, Seed
from hemaclone.uncertainty import DoubtfulResultWarning

MAX_PATIENTS = 50
_PARTICLES = (100, 100_000)
_FEWEST_EFFECTIVE = 50
_FEW = 30  # particles of one hypothesis
_SETTLED = 0.05  # of an interval's width, beyond sampling noise, while the tolerance halves


@dataclass(frozen=True, eq=False, repr=False)
class ABCPosterior(Posterior):
    """A `Posterior` made of weighted particles. Every summary respects the weights.

    The Bayes factor is NaN if the prior rules out a hypothesis, which is then never simulated.

    Attributes
    ----------
    history
        A row per generation: ``tolerance``, ``simulations``, ``acceptance``, ``effective_size``,
        ``p_fetal``, and columns such as ``delta_mean``, ``delta_lower`` and ``delta_upper``.
    stopped
        Why the run ended: ``"tolerance"`` if it reached the one asked for, or ``"budget"``.
    """

    history: pd.DataFrame
    stopped: str
    _last: Generation

    @property
    def tolerance(self) -> float:
        """The largest root-mean-square error that the particles were allowed."""
        return self._last.tolerance

    @property
    def effective_size(self) -> float:
        """The number of equally weighted draws that the particles are worth."""
        return effective_size(self._last.weights)

    @property
    def summary(self) -> pd.DataFrame:
        return pd.DataFrame(self._last.estimates, PARAMETERS, ["mean", "lower", "upper"])

    @property
    def points(self) -> pd.DataFrame:
        particles = pd.DataFrame(self._last.parameters, columns=PARAMETERS)
        return particles.assign(weight=self._last.weights)

    def draws(self, size: int = 4000, *, rng: Seed = None) -> pd.DataFrame:
        drawn = np.random.default_rng(rng).choice(self._last.parameters, size, p=self._last.weights)
        return pd.DataFrame(drawn, columns=PARAMETERS)

    @property
    def method(self) -> str:
        return f"ABC posterior at tolerance {self.tolerance:.2g}"

    def _caption(self) -> list[str]:
        lines = super()._caption()
        rarer = min(self._last.fetal.sum(), (~self._last.fetal).sum())
        if self.prior.p_fetal in (0, 1):
            lines[1] = f"P(fetal onset) = {self.p_fetal:g}, as the prior assumes."
        elif rarer < _FEW:
            lines.insert(2, f"The Bayes factor is rough: one hypothesis has {rarer} particles.")
        return lines


def fit_abc(
    patients: io.Source,
    *,
    particles: int = 2000,
    rng: Seed = None,
    prior: Prior = DEFAULT_PRIOR,
    tolerances: float | Sequence[float] | None = None,
    max_simulations: int = 2_000_000,
    conditioned: bool = True,
    switch: float | None = PAPER_SWITCH,
    k_m: float = K_M,
    division_rate: float = DIVISION_RATE,
    pool_size: float = POOL_SIZE,
    resolution: float = 0.01,
    depth: float = DEPTH,
    checkpoint: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: bool | Progress = True,
) -> ABCPosterior:
    """Fit the MPN model as Hermange et al. (2022) did, by simulation. Prefer `fit` for results.

    Each proposal simulates as many clones as there are patients, sees each at every patient's
    age, and pairs them off with the least squared error (the Hungarian algorithm). Proposals
    whose root-mean-square error is within a tolerance become particles, and the tolerance falls
    from one generation to the next. The particles tend to the posterior of `fit` as it tends to
    zero. At any affordable tolerance they are wider, and can be shifted, so read ``history``.

    There is no detection limit. Its weights would grow without bound just where simulated clones
    are rarely found, and the particles would miss that region unnoticed. `fit` has one.

    Parameters
    ----------
    patients
        A table or file of up to 50 patients. See `read_patients`.
    particles
        How many parameter sets each generation keeps.
    rng
        A seed, which gives the same result on any number of threads.
    prior, conditioned, k_m, division_rate, pool_size, resolution, depth
        As in `fit`. ``conditioned=False`` is the paper's method.
    tolerances
        Errors in the mutant share of cells: a clonal fraction, or twice a VAF. By default each
        is the last generation's median error, until the budget is spent. A number is where that
        stops, and a list is the whole schedule. Generation 0 always has no tolerance.
    max_simulations
        The budget, in simulated cohorts. The result is the last generation completed within it.
    switch
        A clone seen at this many cells grows without noise from then on. None never switches.
    checkpoint
        A file that is rewritten after each generation. Repeat the call to carry on from it, after
        an interruption or with a larger budget. The result is that of an unbroken run.
    threads
        By default, one per available core.
    progress
        Whether to show a bar, or a function to call with the simulations done and the budget.

    Warns
    -----
    DoubtfulResultWarning
        If a requested tolerance was not reached, the estimates were still moving as the tolerance
        fell, a few particles hold most of the weight, or several patients' clones may be full.

    Examples
    --------
    >>> patients = pd.DataFrame({"age": [50], "clonal_fraction": [0.4]})
    >>> posterior = fit_abc(patients, tolerances=0.02, rng=0, progress=False)
    >>> posterior.stopped, posterior.tolerance
    ('tolerance', 0.02)
    """
    constants = Constants(k_m, division_rate, pool_size)
    likelihood = Likelihood(
        read_patients(patients), constants, None, conditioned, resolution, depth=depth
    )
    matcher = Matcher(likelihood, switch)
    _check(len(likelihood.patients), particles, max_simulations)
    particles, budget, plan = int(particles), int(max_simulations), _plan(tolerances)
    settings = abc_checkpoint.fingerprint(matcher, prior, particles=particles, tolerances=plan)
    run = abc_checkpoint.start(checkpoint, settings, rng)

    with _reporter(progress, budget) as report:
        while not _reached(run.last, plan):
            spent = run.simulations
            # With no tolerance to reach, a generation that is unlikely to finish is not begun.
            if plan is None and run.last and 2 * run.last.simulations > budget - spent:
                break
            tolerance = _next_tolerance(run, plan)
            report(tolerance, spent, 0)
            generation = next_generation(
                matcher,
                prior,
                run.last,
                tolerance=tolerance,
                particles=particles,
                budget=budget - spent,
                rng=np.random.default_rng([run.seed, len(run.history)]),
                threads=threads,
                report=partial(report, tolerance, spent),
            )
            if generation is None:
                break
            run.add(generation)
            if checkpoint is not None:
                abc_checkpoint.save(checkpoint, run, settings)

    if run.last is None:
        raise ValueError(
            f"{budget:,} simulations gave fewer than {particles:,} cohorts of carriers to start "
            "from. Raise max_simulations, or use mpn.fit."
        )
    history = pd.DataFrame(run.history).rename_axis("generation")
    doubts = _doubts(run.last, history, plan, budget)
    if (full := (likelihood.blurred | (likelihood.values >= likelihood.full)).sum()) > 1:
        doubts += (
            f"The clones of {full} patients may be full. Matching cannot tell such clones apart, "
            "which makes onset look too late at any affordable tolerance. Use mpn.fit.",
        )
    for doubt in doubts:
        warnings.warn(doubt, DoubtfulResultWarning, stacklevel=2)
    return ABCPosterior(
        likelihood,
        prior,
        _log_bayes_factor(run.last, prior),
        doubts,
        history,
        "tolerance" if _reached(run.last, plan) else "budget",
        run.last,
    )


Plan = float | list[float] | None
"""A final tolerance, a whole schedule, or neither."""


def _check(patients: int, particles: int, max_simulations: int) -> None:
    if patients > MAX_PATIENTS:
        raise io.InputError(
            f"fit_abc takes up to {MAX_PATIENTS} patients, not {patients:,}. "
            "Use mpn.fit, which is exact and takes far more."
        )
    if not _PARTICLES[0] <= particles <= _PARTICLES[1]:
        raise ValueError(
            f"particles must be from {_PARTICLES[0]} to {_PARTICLES[1]:,}, not {particles}."
        )
    if not particles <= max_simulations < np.inf:
        raise ValueError(
            f"max_simulations must be finite and at least particles, not {max_simulations}."
        )


def _plan(tolerances: float | Sequence[float] | None) -> Plan:
    if tolerances is None:
        return None
    values = np.asarray(tolerances, float)
    steps = np.diff([np.inf, *values.ravel(), 0])
    if values.ndim > 1 or not values.size or not np.all(steps < 0):
        raise ValueError(
            "tolerances must be a number above 0, or a list of them that falls at every step, "
            f"not {tolerances!r}."
        )
    return values.tolist()


def _reached(last: Generation | None, plan: Plan) -> bool:
    return last is not None and plan is not None and last.tolerance <= np.min(plan)


def _next_tolerance(run: Run, plan: Plan) -> float:
    if run.last is None:
        return np.inf
    if isinstance(plan, list):
        return plan[len(run.history) - 1]
    return max(float(np.median(run.last.distances)), plan or 0.0)


def _log_bayes_factor(last: Generation, prior: Prior) -> float:
    if prior.p_fetal in (0, 1):
        return np.nan
    with np.errstate(divide="ignore"):
        fetal, later = np.log([last.weights[last.fetal].sum(), last.weights[~last.fetal].sum()])
    return float(fetal - later - logit(prior.p_fetal))


def _doubts(last: Generation, history: pd.DataFrame, plan: Plan, budget: int) -> tuple[str, ...]:
    doubts = []
    if plan is not None and not _reached(last, plan):
        doubts.append(
            f"The budget of {budget:,} simulations ran out at tolerance {last.tolerance:.3g}, "
            f"short of the {np.min(plan):.3g} asked for. Raise max_simulations, or use mpn.fit."
        )
    elif moving := _still_moving(history):
        doubts.append(
            f"The estimates of {', '.join(moving)} had not settled by tolerance "
            f"{last.tolerance:.3g}, so they may be far from the exact posterior. "
            "Lower the tolerance with a larger max_simulations, or use mpn.fit."
        )
    if (size := effective_size(last.weights)) < _FEWEST_EFFECTIVE:
        doubts.append(
            f"The particles are worth only {size:.0f} independent draws, so every summary is "
            "noisy. Use more particles, or mpn.fit."
        )
    return tuple(doubts)


def _still_moving(history: pd.DataFrame) -> list[str]:
    """Name the parameters that fail the paper's test: no change as the tolerance falls."""
    now = history.iloc[-1]
    before = history[history["tolerance"] >= 2 * now["tolerance"]].iloc[-1]
    if before["tolerance"] == np.inf:
        return PARAMETERS
    noise = np.sqrt(1 / now["effective_size"] + 1 / before["effective_size"])
    moving = []
    for name in PARAMETERS:
        columns = [f"{name}_{part}" for part in ("mean", "lower", "upper")]
        width = now[f"{name}_upper"] - now[f"{name}_lower"]
        if (now[columns] - before[columns]).abs().max() > (_SETTLED + 2 * noise) * width:
            moving.append(name)
    return moving


@contextmanager
def _reporter(progress: bool | Progress, budget: int) -> Iterator[Callable[..., object]]:
    """Yield a function to call with the tolerance, and the simulations before it and at it."""
    if callable(progress):
        yield lambda _, before, since: progress(before + since, budget)
    elif not progress:
        yield lambda *_: None
    else:
        from tqdm.auto import tqdm

        with tqdm(total=budget, unit=" simulations", unit_scale=True, leave=False) as bar:

            def show(tolerance: float, before: int, since: int) -> None:
                bar.set_description(f"Tolerance {tolerance:.3g}", refresh=False)
                bar.update(max(before + since - bar.n, 0))

            yield show
