"""Run the sampler for every family in a table, and let a large table improve its own prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from hemaclone import parallel
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import learning, model, sampler
from hemaclone.fitness.engine.family import DRAWS, Family
from hemaclone.fitness.engine.model import Clones
from hemaclone.fitness.engine.moves import Chain
from hemaclone.fitness.engine.readings import lay_out
from hemaclone.fitness.population import EDGES, RATES, Mixture
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import Series

_MOVES, _MOST_EFFORT = 0.1, 3.5
_FULL_TABLE = 1000  # variants; a smaller table can afford more moves for each
_CHAINS = 4
_ROUNDS, _KEPT_ROUNDS, _GENE_ROUNDS = 25, 16, 5
_HASTE = 2.5  # a step that takes the drawn clones as known falls well short
_UNSETTLED = 0.12  # prior standard deviations by which a round still moves a term, on average
_BLOCK = 32  # families in a task


def beliefs_of(prior: Prior, likelihoods: Floats, groups: pd.Series) -> Floats:
    """Return each gene's posterior, on the grid of share and speed."""
    gene_of, genes = pd.factorize(groups)
    by_gene = Mixture(prior.population).by_gene(likelihoods, gene_of, len(genes))
    return softmax(by_gene + prior.log_beliefs(genes), axis=(1, 2))


class Cohort:
    """A table's families, its ``prior``, and the ``clone_priors`` of gain that this gives them."""

    def __init__(
        self,
        series: Series,
        prior: Prior,
        effort: float,
        generator: np.random.Generator,
        threads: int | None,
        progress: parallel.Progress | None,
    ) -> None:
        self.prior, self.is_settled = prior, True
        self._effort = effort * np.clip(_FULL_TABLE / len(series.variants), 1, _MOST_EFFORT)
        self._threads, self._progress = threads, progress
        self.rows, self._readings = zip(*lay_out(series), strict=True)
        self._streams, self._groups = generator.spawn(len(self.rows)), series.variants["group"]
        gene_of, genes = pd.factorize(self._groups)
        beliefs = softmax(prior.log_beliefs(genes), axis=(1, 2))
        self._set_priors(Mixture(prior.population).average(beliefs)[gene_of])

    def _set_priors(self, clone_priors: Floats) -> None:
        """Hand each family its priors of gain. A second copy's is that of an unknown gene."""
        mixture = Mixture(self.prior.population)
        unknown = mixture.average(np.exp(mixture.log_gene_prior)[None])
        self.clone_priors, self._priors = clone_priors, []
        for rows, readings in zip(self.rows, self._readings, strict=True):
            self._priors.append(unknown.repeat(len(readings.second), axis=0))
            self._priors[-1][1 : len(rows) + 1] = clone_priors[rows]

    def _start(self, index: int) -> Chain:
        chain = sampler.start(self._readings[index], self._streams[index])
        return sampler.with_priors(chain, self._priors[index])

    def _run(self, index: int, chain: Chain, draws: int) -> Clones:
        """Move a family's chain on. More visits, more trees and sharper reads need more moves."""
        (count, visits), sharpness = chain.cells.shape, min(chain.errors[1:].mean() ** -0.5, 4.5)
        moves = self._effort * _MOVES * count**0.5 * (count - 1) * (min(max(visits, 4), 12) + 3)
        return sampler.run(chain, self.prior.noise, draws, max(round(moves * sharpness), 3), self._streams[index])

    def _family(self, index: int, runs: Sequence[Clones]) -> Family:
        draws = Clones(*map(np.concatenate, zip(*runs, strict=True)))
        seed = int(self._streams[index].integers(2**62))
        return Family(self._readings[index], self.prior.noise, draws, seed)

    def sample(self) -> list[Family]:
        """Draw each family by itself, in chains that start from different trees."""

        def family(index: int) -> Family:
            runs, draws = [], DRAWS // _CHAINS
            for _ in range(_CHAINS):
                self._run(index, chain := self._start(index), draws // 3)
                runs.append(self._run(index, chain, draws))
            return self._family(index, runs)

        people = range(len(self.rows))
        return parallel.run(
            family, people, threads=self._threads, progress=self._progress, local=True
        )

    def learn(self, *, noise_too: bool) -> list[Family]:
        """Draw everyone's clones and improve the prior by turns, and keep the later draws.

        This is stochastic expectation-maximisation, with shorter steps once draws are kept.
        """
        people = range(len(self.rows))
        chains, rounds = [*map(self._start, people)], []
        here, steps = np.zeros(len(learning.MOST)), []

        def advance(first: int) -> list[Clones]:
            block = people[first : first + _BLOCK]
            return [self._run(index, chains[index], DRAWS // _KEPT_ROUNDS) for index in block]

        def log_joint(noises: tuple[model.Noise, ...]) -> Floats:
            return np.array([model.log_joint(c.readings, c.now, c.cells, noises) for c in chains])

        for done in range(1, _ROUNDS + 1):
            blocks = parallel.run(advance, people[::_BLOCK], threads=self._threads, local=True)
            rounds.append([run for block in blocks for run in block])
            if noise_too:
                step = learning.improve_noise(log_joint, here).clip(-0.3, 0.3)
                steps.append((here + step).clip(-5, learning.MOST) - here)
                haste = _HASTE / max(1 + (done - _ROUNDS + _KEPT_ROUNDS) / 4, 1)
                here = (here + haste * step).clip(-5, learning.MOST).round(4)
                self.prior = replace(self.prior, noise=learning.noise_at(here))
            if done % _GENE_ROUNDS == 0 and done < _ROUNDS:
                latest = zip(*rounds[-_GENE_ROUNDS:], strict=True)
                self._learn_genes([np.vstack([r.gain for r in runs]) for runs in latest], noise_too)
                chains = [*map(sampler.with_priors, chains, self._priors)]
            if self._progress is not None:
                self._progress(done, _ROUNDS)
        if noise_too:
            self.is_settled = np.abs(np.mean(steps[-_KEPT_ROUNDS:], axis=0)).max() < _UNSETTLED
        return [*map(self._family, people, zip(*rounds[-_KEPT_ROUNDS:], strict=True))]

    def likelihoods(self, gains: list[Floats]) -> Floats:
        """Return P(reads | gain) for each variant, as its draws' histogram over their prior."""
        drawn = np.empty((len(self._groups), len(gains[0])))
        for rows, gain in zip(self.rows, gains, strict=True):
            drawn[rows] = gain[:, 1 : len(rows) + 1].T
        cells = EDGES.searchsorted(drawn) - 1 + len(RATES) * np.arange(len(drawn))[:, None]
        counts = np.bincount(cells[drawn != 0], minlength=self.clone_priors.size)
        twins = (drawn == 0).sum(axis=1, keepdims=True)  # whose reads say nothing of a gain
        ratios = counts.reshape(self.clone_priors.shape) / self.clone_priors + twins
        return ratios / ratios.max(axis=1, keepdims=True)

    def _learn_genes(self, gains: list[Floats], population_too: bool) -> None:
        order = np.concatenate(self.rows)  # so that sums do not depend on the table's order
        likelihoods, groups = self.likelihoods(gains)[order], self._groups.iloc[order]
        gene_of = pd.factorize(groups)[0]
        if population_too:
            population = learning.best_population(likelihoods, gene_of, self.prior.population, 3)
            self.prior = replace(self.prior, population=population)
        beliefs = beliefs_of(self.prior, likelihoods, groups)
        priors = Mixture(self.prior.population).clone_priors(likelihoods, gene_of, beliefs)
        self._set_priors(priors[order.argsort()])
