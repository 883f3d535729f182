"""Which of a person's variants are in the same cells."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine import tracks
from hemaclone.fitness.prior import Prior
from hemaclone.fitness.series import Series

_SHARED, _APART = 1, 15  # pseudo-counts of pairs, for the share that are in one clone
_IRRECONCILABLE = 6  # standard errors between two readings of one clone


def p_shared(
    series: Series, prior: Prior, priors: Floats, log_evidence: Floats, threads: int | None
) -> Floats:
    """Return, for each of ``series.pairs``, the probability that one clone carries both.

    It weighs one trajectory read twice against two trajectories. Variants in nested clones of
    different sizes count as apart, and so do two that were never read at the same visit.

    Parameters
    ----------
    priors, log_evidence
        Each variant's prior over fitness, and the log-probability of its reads on their own.
    """
    (a, b), noise = series.pairs, prior.noise
    pair, age, alt, depth, copies = series.paired_reads
    with np.errstate(divide="ignore", invalid="ignore"):
        root = np.sqrt(alt * copies / depth)
        variance = copies * (1 / depth + noise.overdispersion + noise.artefact_vaf / 4)
        variance = (variance + (noise.sampling * root) ** 2) / 4
        gap = np.abs(root[:, 0] - root[:, 1]) / np.sqrt(variance.sum(axis=1))
    possible = pd.Series(gap).groupby(pair).max().to_numpy() < _IRRECONCILABLE

    log_factor = np.full(len(a), -np.inf)
    if possible.any():
        rows = possible[pair]
        first = np.append(0, np.bincount(pair)[possible].cumsum())
        reads = [alt[rows], depth[rows], copies[rows]]
        joined = tracks.lay(first, age[rows], reads, prior)
        scaled, log_scales = tracks.likelihoods(joined, noise, threads)
        i, j = a[possible], b[possible]
        together = np.log((scaled * (priors[i] + priors[j]) / 2).sum(axis=1)) + log_scales
        log_factor[possible] = together - log_evidence[i] - log_evidence[j]

    probability = np.zeros(len(a))
    for _ in range(30):  # expectation-maximisation of the cohort's share of such pairs
        share = (probability.sum() + _SHARED) / (len(a) + _SHARED + _APART)
        probability = expit(log_factor + logit(share))
    return probability
