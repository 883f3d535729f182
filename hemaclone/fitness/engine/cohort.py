"""Run the sampler for every family in a table, and let a large table improve its own prior."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from hemaclone import parallel
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import learning, model, sampler
from hemaclone.fitness.engine.family import DRAWS, Family
from hemaclone.fitness.engine.model import Clones, Integers
from hemaclone.fitness.engine.moves import Chain
from hemaclone.fitness.engine.readings import lay_out
from hemaclone.fitness.population import EDGES, NEUTRAL, Mixture
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import Series

_MOVES, _MOST_EFFORT = 0.095, 3.5
_FULL_TABLE = 1000  # variants; a smaller table can afford more moves for each
_CHAINS = 4
_ROUNDS, _KEPT_ROUNDS, _GENE_ROUNDS = 24, 16, (4, 8, 14)
_HASTE = 2.5  # a step that takes the drawn clones as known falls well short
_UNSETTLED = 0.18  # prior standard deviations by which a round still moves a term, on average
_BLOCK = 32  # families in a task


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
        self._evidence = deque[Floats](maxlen=_KEPT_ROUNDS)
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
        return sampler.run(
            chain, self.prior.noise, draws, max(round(moves * sharpness), 3), self._streams[index]
        )

    def _family(self, index: int, runs: Sequence[Clones]) -> Family:
        draws = Clones(*map(np.concatenate, zip(*runs, strict=True)))
        seed = int(self._streams[index].integers(2**62))
        return Family(self._readings[index], self.prior.noise, draws, seed)

    def sample(self) -> list[Family]:
        """Draw each family by itself, in chains that start from different trees."""

        def runs(index: int) -> list[Clones]:
            chains, draws = [self._start(index) for _ in range(_CHAINS)], DRAWS // _CHAINS
            for chain in chains:
                self._run(index, chain, draws // 3)
            return [self._run(index, chain, draws) for chain in chains]

        people, progress = range(len(self.rows)), self._progress
        drawn = parallel.run(runs, people, threads=self._threads, progress=progress, local=True)
        self._evidence.extend(map(self._likelihoods, zip(*drawn, strict=True)))
        return [*map(self._family, people, drawn, strict=True)]

    def learn(self, *, noise_too: bool) -> list[Family]:
        """Draw everyone's clones and improve the prior by turns, and keep the later draws.

        This is stochastic expectation-maximisation, with shorter steps once draws are kept. Two
        chains take turns, so that a tree which one cannot leave is not taken for certain.
        """
        people, rounds = range(len(self.rows)), deque[list[Clones]](maxlen=_KEPT_ROUNDS)
        chains, resting = [*map(self._start, people)], [*map(self._start, people)]
        here, steps = np.zeros(len(learning.MOST)), []

        def advance(first: int) -> list[Clones]:
            block = people[first : first + _BLOCK]
            return [self._run(index, chains[index], DRAWS // _KEPT_ROUNDS) for index in block]

        def log_joint(noises: tuple[model.Noise, ...]) -> Floats:
            return np.array([model.log_joint(c.readings, c.now, c.cells, noises) for c in chains])

        for done in range(1, _ROUNDS + 1):
            blocks = parallel.run(advance, people[::_BLOCK], threads=self._threads, local=True)
            rounds.append([run for block in blocks for run in block])
            self._evidence.append(self._likelihoods(rounds[-1]))
            if noise_too:
                step = learning.improve_noise(log_joint, here).clip(-0.3, 0.3)
                steps.append((here + step).clip(-5, learning.MOST) - here)
                haste = _HASTE / max(1 + (done - _ROUNDS + _KEPT_ROUNDS) / 4, 1)
                here = (here + haste * step).clip(-5, learning.MOST).round(4)
                self.prior = replace(self.prior, noise=learning.noise_at(here))
            if done in _GENE_ROUNDS:
                self._learn_genes(done - done // 3, noise_too)
                for each in (chains, resting):
                    each[:] = map(sampler.with_priors, each, self._priors, strict=True)
            chains, resting = resting, chains
            if self._progress is not None:
                self._progress(done, _ROUNDS)
        if noise_too:
            self.is_settled = np.abs(np.mean(steps[-_KEPT_ROUNDS:], axis=0)).max() < _UNSETTLED
        return [*map(self._family, people, zip(*rounds, strict=True), strict=True)]

    def _likelihoods(self, runs: Sequence[Clones]) -> Floats:
        """Estimate P(reads | gain) for each variant, as its draws' histogram over their prior.

        A draw as a twin or a passenger says nothing of the gene, so it counts for every gain.
        """
        variants, cells = self.clone_priors.shape
        gains, is_inner = np.empty((2, variants, len(runs[0].gain)))
        for rows, run in zip(self.rows, runs, strict=True):
            gains[rows], is_inner[rows] = (part[:, 1 : len(rows) + 1].T for part in run[1::-1])
        variant, cell = np.indices(gains.shape)[0], EDGES.searchsorted(gains) - 1
        own = self.clone_priors[variant, cell]
        passing = sampler.PASSENGERS * ((is_inner > 0) & (cell == NEUTRAL))
        # The chance that a draw is the gene's doing.
        is_told = np.where(gains == 0, 0, 1 - passing / (passing + (1 - passing) * own))
        ratios = np.bincount(
            (variant * cells + cell).ravel(), (is_told / own).ravel(), variants * cells
        )
        return ratios.reshape(variants, cells) + (1 - is_told).sum(axis=1, keepdims=True)

    def _pooled(self, rounds: int) -> tuple[Floats, Integers, pd.Index]:
        """Return the latest likelihoods and their genes, in an order that is not the table's."""
        order = np.concatenate(self.rows)
        likelihoods = sum([*self._evidence][-rounds:], np.zeros(1))[order]
        gene_of, genes = pd.factorize(self._groups.iloc[order])
        return likelihoods / likelihoods.max(axis=1, keepdims=True), gene_of, genes

    def beliefs(self, rounds: int = _KEPT_ROUNDS) -> tuple[pd.Index, Floats]:
        """Return the genes, and the posterior of each on the grid of share and speed."""
        likelihoods, gene_of, genes = self._pooled(rounds)
        by_gene = Mixture(self.prior.population).by_gene(likelihoods, gene_of, len(genes))
        return genes, softmax(by_gene + self.prior.log_beliefs(genes), axis=(1, 2))

    def _learn_genes(self, rounds: int, population_too: bool) -> None:
        likelihoods, gene_of, _ = self._pooled(rounds)
        if population_too:
            population = learning.better_population(likelihoods, gene_of, self.prior.population)
            self.prior = replace(self.prior, population=population)
        mixture = Mixture(self.prior.population)
        priors = mixture.clone_priors(likelihoods, gene_of, self.beliefs(rounds)[1])
        self._set_priors(priors[np.concatenate(self.rows).argsort()])
