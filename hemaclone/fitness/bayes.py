"""The default fit: every clone's fitness, from its reads, its rivals and its gene."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import softmax

from hemaclone import io, parallel
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import calibration, learning, tracks
from hemaclone.fitness.engine.competition import compete
from hemaclone.fitness.engine.kernels import Noise
from hemaclone.fitness.engine.paths import DRAWS, USUAL, Paths, stratified
from hemaclone.fitness.engine.sharing import p_shared
from hemaclone.fitness.population import NEUTRAL, RATES, TYPICAL, Mixture, quantiles
from hemaclone.fitness.prior import Prior, pretrained
from hemaclone.fitness.result import Result
from hemaclone.fitness.series import Series, arrange
from hemaclone.uncertainty import DoubtfulResultWarning, even_levels

ENOUGH_TO_LEARN = 50
"""Variants with two or more visits, from which a cohort sets its own prior."""
_ROUGH_DRAWS = 21
_RIVAL_ROUNDS, _MOST_ROUNDS = 3, 15
# Of log posterior, in a round. What remains is then well within the noise terms' own uncertainty.
# A very large cohort is allowed more, to keep the cost linear.
_SETTLED = 4.0


def fit(
    variants: io.Source,
    *,
    depth: float = 1000,
    fdr: float = 0.05,
    pool_size: float = 100_000,
    prior: Prior | Literal["auto", "learn"] = "auto",
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> Result:
    """Estimate how fast each clone is growing, from its VAF at one or more visits.

    Fitness is the growth rate per year of a clone's cells relative to normal ones. The model has
    overdispersed reads with occasional false ones, drift, rare jumps, and competition between a
    person's clones. Each variant is growing, neutral or shrinking, and borrows from the others in
    its gene, so that one or two visits give a wide interval instead of a wild slope. It needs no
    synonymous variants.

    Clones may slow as they grow, so fitness is given for a VAF of 1%, where all can be compared.
    It may also change: the estimate is for the latest visits, and in forecasts it returns towards
    what is usual for the gene. A neutral variant inside a growing clone grows too, so growth does
    not show that a variant is the driver.

    Parameters
    ----------
    variants
        A table or file with ``person``, ``age``, ``gene``, ``variant``, and ``vaf`` or read counts.
        See `hemaclone.io.read_variants`. With ``sex``, X-linked variants in men count as
        hemizygous. Others with a VAF clearly above 0.5 are set aside.
    depth
        The read depth of calls that state none. A result below a stated limit counts for no more
        than that limit allows: "<1%" is no read in 100.
    fdr
        The false discovery rate at which variants are called growing.
    pool_size
        The number of normal stem cells. It sets the ages at onset and nothing else: VAFs cannot
        tell a larger pool from an earlier onset.
    prior
        ``"learn"`` takes the noise and the genes' fitness from this table alone. A `Prior` fixes
        the noise, and starts each gene where that cohort left it. ``"auto"`` learns if at least
        50 variants have two visits, and otherwise uses `pretrained`.
    rng
        Seeds the draws behind onsets and forecasts. The result is the same on any number of
        threads.
    progress
        Called with the stages done and the number in all.

    Examples
    --------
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
    series = arrange(variants, depth)
    serial = int((series.lengths > 1).sum())
    learns = prior == "learn" or (prior == "auto" and serial >= ENOUGH_TO_LEARN)
    if learns:
        ages = float(series.age.min()), float(series.age.max())
        people = series.variants["person"].nunique()
        cohort, usual = f"this table ({people:,} people)", float(series.visits["depth"].median())
        start = Prior(learning.first_guess(series), TYPICAL, cohort, ages, depth=usual)
    else:
        start = prior if isinstance(prior, Prior) else pretrained()

    seed = int(np.random.default_rng(rng).integers(2**62))
    with parallel.one_blas_thread():
        state = _State(series, start, threads)
        converged = state.settle(learns, _SETTLED * max(serial / 1100, 1), progress)
        if learns and len(calibration.testable(series)):
            state.calibrate(seed)
        paths = state.paths(seed)
    doubts: tuple[str, ...] = () if converged else (_UNSETTLED,)
    if learns and serial < ENOUGH_TO_LEARN:
        doubts += (f"Only {serial} variants have two visits, too few to learn the noise from.",)
    for doubt in doubts:
        warnings.warn(doubt, DoubtfulResultWarning, stacklevel=2)
    prior_growing = state.clone_priors[:, NEUTRAL + 1 :].sum(axis=1)
    result = Result(
        paths,
        state.posterior,
        prior_growing,
        state.beliefs,
        state.shared,
        state.prior,
        fdr,
        pool_size,
        doubts,
    )
    if progress is not None:
        progress(_MOST_ROUNDS, _MOST_ROUNDS)
    return result


_UNSETTLED = (
    "The noise and the genes' fitness had not settled, so intervals may be too narrow. "
    "Check the units of age and VAF, or pass prior=fitness.pretrained()."
)


class _State:
    """The fit so far."""

    def __init__(self, series: Series, prior: Prior, threads: int | None) -> None:
        self.series, self.prior, self.threads = series, prior, threads
        self.gene_of, self.genes = pd.factorize(series.variants["group"])
        self.pressure = np.zeros(len(series.age))
        self.update()

    def settle(self, learns: bool, negligible: float, progress: parallel.Progress | None) -> bool:
        """Improve the fit in rounds, and return whether their gain became negligible."""
        for done in range(1, _MOST_ROUNDS + 1):
            # Rivals depend on the fitted clones and these on their rivals; this settles quickly.
            if done <= _RIVAL_ROUNDS:
                self.find_rivals()
            gain = self.learn() if learns else 0.0
            self.update()
            if progress is not None:
                progress(done, _MOST_ROUNDS)
            if gain < negligible and done >= _RIVAL_ROUNDS:
                return True
        return False

    def calibrate(self, seed: int) -> None:
        """Temper the forecasts by how well the last visits could have been foreseen."""
        earlier = _State(self.series.before_last(), self.prior, self.threads)
        earlier.find_rivals()
        earlier.update()
        damping, spread = calibration.calibrate(earlier.paths(seed), self.series)
        self.prior = replace(self.prior, damping=damping, spread=spread)

    def update(self) -> None:
        """Bring the posterior up to date with the prior and the rivals."""
        laid = tracks.of_series(self.series, self.prior)
        self.tracks = laid._replace(pressure=self.pressure)
        self.scaled, _ = tracks.likelihoods(self.tracks, self.prior.noise, self.threads)
        self._pool()

    def _pool(self) -> None:
        mixture = Mixture(self.prior.population)
        by_gene = mixture.by_gene(self.scaled, self.gene_of, len(self.genes))
        self.beliefs = softmax(by_gene + self.prior.log_beliefs(self.genes), axis=(1, 2))
        self.clone_priors = mixture.clone_priors(self.scaled, self.gene_of, self.beliefs)
        posterior = self.clone_priors * self.scaled
        self.posterior = posterior / posterior.sum(axis=1, keepdims=True)

    def _log_evidence(self, pressure: Floats, noise: Noise) -> Floats:
        pressed = self.tracks._replace(pressure=pressure)
        scaled, log_scales = tracks.likelihoods(pressed, noise, self.threads)
        return np.log((scaled * self.clone_priors).sum(axis=1)) + log_scales

    def draw(self, probabilities: Floats, uniforms: Floats) -> tuple[np.ndarray, np.ndarray]:
        """Return each clone's fitness at the given quantiles, and sizes to go with them."""
        chosen, fitness = quantiles(self.posterior, probabilities)
        sizes = tracks.draw_sizes(self.tracks, self.prior.noise, chosen, uniforms, self.threads)
        return fitness.astype(np.float32), sizes

    def paths(self, seed: int) -> Paths:
        """Draw every clone's course from the posterior."""
        visits = int(self.series.lengths.max())
        uniforms = stratified(2 * visits, np.random.default_rng(seed + 2))
        draws = self.draw(even_levels(DRAWS), uniforms)
        usual = quantiles(self.clone_priors, USUAL)[1]
        tempering = self.prior.damping, self.prior.spread
        return Paths(
            self.series, self.prior.noise, self.competition, *draws, usual, seed, *tempering
        )

    def find_rivals(self) -> None:
        noise, series = self.prior.noise, self.series
        alone = self._log_evidence(0 * self.pressure, noise)
        self.shared = p_shared(series, self.prior, self.clone_priors, alone, self.threads)
        middles = np.full((2 * series.lengths.max(), _ROUGH_DRAWS), 0.5)
        _, sizes = self.draw(even_levels(_ROUGH_DRAWS), middles)
        self.competition = compete(
            series, sizes.mean(axis=1), self.posterior @ RATES, self.shared, noise
        )
        self.pressure = self.competition.at(series.visits["clone"].to_numpy(), series.age)

    def learn(self) -> float:
        """Improve the population and then the noise, and return what the noise gained."""
        population = learning.best_population(self.scaled, self.gene_of, self.prior.population)
        self.prior = replace(self.prior, population=population)
        self._pool()
        log_evidence = partial(self._log_evidence, self.pressure)
        noise, gain = learning.improve_noise(log_evidence, self.prior.noise)
        self.prior = replace(self.prior, noise=noise)
        return gain
