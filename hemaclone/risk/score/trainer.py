"""The genetic score: a log hazard ratio that rises with each gene's VAF and then levels off."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hemaclone import io, stats
from hemaclone.birth_death import Floats
from hemaclone.risk.cohort import Cohort
from hemaclone.risk.hazard import saturate
from hemaclone.risk.score import kernels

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
        self.precisions = np.array([1 / np.where(is_gene, v, _VAGUE) for v in _GENE_VARIANCES])
        values = []
        for half_vaf in HALF_VAFS:
            genes = saturate(self.vafs, half_vaf)
            design = csr_array(np.column_stack([genes, genes.sum(axis=1), *others]))
            values.append(design.data)
        # Levelling off keeps the zeros where they are, so the designs differ only in their values.
        # Unsigned positions spare numba its check for counting from the end.
        places = design.indptr.astype(np.uint32), design.indices.astype(np.uint32)
        self.designs = *places, np.array(values)
        self.starts = np.zeros((len(HALF_VAFS), terms))
        for half in range(len(HALF_VAFS)):
            self.starts[half] = self._regress(half, self.precisions[1], self.votes)[0]

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return a fold for each person, with the cases spread evenly."""
        return stats.folds(rng.random(len(self.is_case)), count, self.is_case)

    def resample(self, rng: np.random.Generator) -> np.ndarray:
        """Return how often each person is drawn, among cases and among controls."""
        groups = (np.flatnonzero(self.is_case == case) for case in (True, False))
        drawn = np.concatenate([rng.choice(group, len(group)) for group in groups])
        return np.bincount(drawn, minlength=len(self.is_case))

    def fit(self, copies: np.ndarray, rng: np.random.Generator, repeats: int = 1) -> Fitted:
        """Choose the levelling-off and the pooling by cross-validation, and fit these people."""
        votes = self.votes * copies[self.person]
        losses = np.zeros((len(HALF_VAFS), len(_GENE_VARIANCES)))
        for _ in range(repeats):
            folds = self.folds(_FOLDS, rng)[self.person]
            kernels.add_held_out_losses(
                self.designs, self.outcome, votes, folds, self.precisions, self.starts, losses
            )
        if np.isnan(losses).any():
            raise io.InputError(_UNSETTLED)
        half, pooling = divmod(int(losses.argmin()), len(_GENE_VARIANCES))
        coefficients, curvature = self._regress(half, self.precisions[pooling], votes)

        genes = self.vafs.shape[1]
        add_mean = np.eye(genes + 1, len(coefficients))
        add_mean[:, genes] = 1
        spread = add_mean @ np.linalg.inv(curvature)
        unlearned = spread * self.precisions[pooling] @ spread.T
        unlearned[genes, genes] += _GENE_VARIANCES[pooling]
        return Fitted(HALF_VAFS[half], add_mean @ coefficients, unlearned)

    def _regress(self, half: int, precision: Floats, votes: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mode and the curvature there, for ``HALF_VAFS[half]``."""
        ends, columns, values = self.designs
        design, start = (ends, columns, values[half]), self.starts[half]
        mode, root = np.empty_like(start), np.empty((len(start), len(start)))
        if not kernels.regress(design, self.outcome, votes, precision, start, mode, root):
            raise io.InputError(_UNSETTLED)
        return mode, root @ root.T
