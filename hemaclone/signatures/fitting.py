"""Learn signatures from sorted cells, with the settings chosen by cross-validation."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone import stats
from hemaclone.io import InputError
from hemaclone.parallel import Progress, Seed
from hemaclone.signatures.classifier import Classifier
from hemaclone.signatures.elastic_net import solver as elastic_net
from hemaclone.signatures.matrix import per_sample
from hemaclone.signatures.training import prepare
from hemaclone.text import quoted

MOST_FOLDS = 5


def fit(
    expression: pd.DataFrame,
    labels: Iterable[object],
    *,
    alpha: float | None = None,
    penalty: float | None = None,
    folds: Iterable[object] | None = None,
    standardise: bool = False,
    rng: Seed = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Classifier:
    """Fit a multinomial elastic net to median-centred profiles of known cell types.

    It minimises the mean negative log-likelihood plus
    ``penalty * (alpha * |b|₁ + (1 - alpha) / 2 * |b|₂²)``, as glmnet does. Sorted cells are often
    perfectly separable. Cross-validation then prefers the weakest penalty on offer, and the
    probabilities rank samples but are not calibrated.

    Parameters
    ----------
    expression
        Log values, genes by samples.
    labels
        Each sample's class. The first class is the reference in survival analyses.
    alpha, penalty
        None chooses the one with the lowest held-out deviance, from 0.1 to 1 and from e² to e⁻⁷.
    folds
        A group for each sample, such as its donor, to be held out together. By default each class
        is dealt at random into up to five folds.
    standardise
        Penalise each gene in units of its standard deviation, which favours quiet genes.
    threads, progress
        As in `hemaclone.parallel.run`, with one task per alpha.

    Examples
    --------
    >>> from hemaclone import signatures
    >>> cells, samples = signatures.simulate_sorted(rng=0)
    >>> fit(cells, samples["label"], alpha=0.5, penalty=0.05).classes
    ('HSC', 'GMP', 'MEP')
    """
    training = prepare(expression, labels)
    if alpha is not None and penalty is not None:
        return Classifier.trained(training, alpha, penalty, standardise)

    groups = _deal(training.labels, rng) if folds is None else per_sample(folds, expression, "fold")
    held_out = pd.factorize(groups)[0]
    spread = pd.Series(held_out).groupby(training.labels, observed=True).nunique()
    if spread.min() < 2:
        raise InputError(
            f"Class {quoted(spread.idxmin())} has one sample, or lies in one fold, so it cannot be "
            "cross-validated. Add samples of it, or give both an alpha and a penalty."
        )
    alphas = np.asarray(elastic_net.ALPHAS if alpha is None else [alpha], float)
    penalties = np.asarray(elastic_net.PENALTIES if penalty is None else [penalty], float)
    deviance = elastic_net.cross_validate(
        training.design(standardise)[0],
        training.labels.codes.astype(np.int64),
        held_out,
        alphas=alphas,
        penalties=penalties,
        threads=threads,
        progress=progress,
    )
    row, column = np.unravel_index(deviance.argmin(), deviance.shape)
    table = pd.DataFrame(
        deviance,
        pd.Index(np.log(penalties).round(10), name="log_penalty"),
        pd.Index(alphas.round(10), name="alpha"),
    )
    best = Classifier.trained(training, alphas[column], penalties[row], standardise)
    return replace(best, deviance=table)


def _deal(labels: pd.Categorical, rng: Seed) -> np.ndarray:
    lots = np.random.default_rng(rng).permutation(len(labels)).argsort()
    return stats.folds(lots, np.clip(labels.value_counts().min(), 2, MOST_FOLDS), labels.codes)
