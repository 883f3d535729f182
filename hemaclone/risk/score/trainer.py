"""The genetic score: a log hazard ratio that rises with each gene's VAF and then levels off."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hemaclone import io
from hemaclone.birth_death import Floats
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.score import kernels
from hemaclone.risk.score.saturation import saturate

HALF_VAFS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
"""The candidates for the VAF at which a gene has half its greatest effect."""
FEWEST_CASES = 10
_FOLDS = 5
_GENE_VARIANCES = (0.1, 0.4, 1.6)  # of the genes' effects about their mean; also cross-validated
_VAGUE = 25.0  # the prior variance of every other term
_UNSETTLED = "The score did not converge. Check that VAFs and ages are in range."


@dataclass(frozen=True)
class Fitted:
    """One fit. ``effects`` are log hazard ratios at a VAF of 10%: by gene, then for any other.

    ``unlearned`` is the covariance that they keep from the prior, which resampling cannot show:
    a gene that nobody in the cohort carries has the same estimate in every resample.
    """

    half_vaf: float
    effects: Floats
    unlearned: Floats

    def scores(self, vafs: Floats) -> Floats:
        # No driver protects, and an effect below zero would make risk fall with VAF.
        return saturate(vafs, self.half_vaf) @ self.effects[:-1].clip(0)


class Trainer:
    """A cohort prepared for fitting the score to any resample of its people.

    The fit is a logistic regression of cases against controls, whose odds ratios stand for hazard
    ratios since AML is rare. It needs no sampling weights. With them, a gene seen in one case and
    no control seems absent from thousands of people, and its effect is far overstated.

    Age, sex and cohort are adjusted for but are no part of the score, since controls are usually
    matched on them. A person's samples share that person's one vote.
    """

    def __init__(self, cohort: Cohort) -> None:
        rows = cohort.rows
        self.vafs, self.weights = cohort.vafs.to_numpy(), rows["weight"].to_numpy(float)
        self.person = pd.factorize(rows["person"])[0]
        self.is_case = rows.groupby(self.person)["case"].first().to_numpy() == 1
        if min(self.is_case.sum(), (~self.is_case).sum()) < FEWEST_CASES or not self.vafs.any():
            raise io.InputError(
                f"The model needs at least {FEWEST_CASES} cases, as many controls and some driver "
                f"mutations. There are {self.is_case.sum()} cases, {(~self.is_case).sum()} "
                f"controls and {len(cohort.variants)} mutations."
            )
        self.outcome = self.is_case[self.person].astype(float)
        self.votes = 1 / np.bincount(self.person)[self.person]
        others = [(rows["age"] - 60) / 10, rows["sex"] == "male", pd.get_dummies(rows["cohort"])]
        terms = self.vafs.shape[1] + 1 + np.column_stack(others).shape[1]
        is_gene = np.arange(terms) < self.vafs.shape[1]
        self.precisions = {each: 1 / np.where(is_gene, each, _VAGUE) for each in _GENE_VARIANCES}
        self.designs, self.starts = {}, {}
        for half_vaf in HALF_VAFS:
            genes = saturate(self.vafs, half_vaf)
            design = csr_array(np.column_stack([genes, genes.sum(axis=1), *others]))
            # Unsigned positions spare numba its check for counting from the end.
            places = design.indptr.astype(np.uint32), design.indices.astype(np.uint32)
            self.designs[half_vaf] = *places, design.data
            self.starts[half_vaf] = np.zeros(terms)
            self.starts[half_vaf] = self._regress(half_vaf, _GENE_VARIANCES[1], self.votes)[0]
        # Levelling off keeps the zeros where they are, so the designs differ only in their values.
        self._stacked = *places, np.array([values for *_, values in self.designs.values()])

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return a fold for each person, with the cases spread evenly."""
        order = np.lexsort((rng.random(len(self.is_case)), self.is_case))
        return np.argsort(order) % count

    def resample(self, rng: np.random.Generator) -> np.ndarray:
        """Return how often each person is drawn, among cases and among controls."""
        groups = (np.flatnonzero(self.is_case == case) for case in (True, False))
        drawn = np.concatenate([rng.choice(group, len(group)) for group in groups])
        return np.bincount(drawn, minlength=len(self.is_case))

    def fit(self, copies: np.ndarray, rng: np.random.Generator, repeats: int = 1) -> Fitted:
        """Choose the levelling-off and the pooling by cross-validation, and fit these people."""
        votes, candidates = self.votes * copies[self.person], [*product(HALF_VAFS, _GENE_VARIANCES)]
        precisions, starts = (np.array([*by.values()]) for by in (self.precisions, self.starts))
        losses = np.zeros((len(starts), len(precisions)))
        for _ in range(repeats):
            folds = self.folds(_FOLDS, rng)[self.person]
            kernels.add_held_out_losses(
                self._stacked, self.outcome, votes, folds, precisions, starts, losses
            )
        if np.isnan(losses).any():
            raise io.InputError(_UNSETTLED)
        half_vaf, variance = candidates[losses.argmin()]
        coefficients, curvature = self._regress(half_vaf, variance, votes)

        genes = self.vafs.shape[1]
        add_mean = np.eye(genes + 1, len(coefficients))
        add_mean[:, genes] = 1
        spread = add_mean @ np.linalg.inv(curvature)
        unlearned = spread * self.precisions[variance] @ spread.T
        unlearned[genes, genes] += variance
        return Fitted(half_vaf, add_mean @ coefficients, unlearned)

    def _regress(self, half_vaf: float, variance: float, votes: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mode and the curvature there."""
        design, start = self.designs[half_vaf], self.starts[half_vaf]
        mode, root = np.empty_like(start), np.empty((len(start), len(start)))
        precision = self.precisions[variance]
        if not kernels.regress(design, self.outcome, votes, precision, start, mode, root):
            raise io.InputError(_UNSETTLED)
        return mode, root @ root.T
