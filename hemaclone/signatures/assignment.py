"""From a cohort's values to its labels: scaling, probabilities and the unclassified share."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from hemaclone.io import InputError
from hemaclone.signatures.matrix import examples
from hemaclone.signatures.training import UNCLASSIFIED
from hemaclone.text import counted
from hemaclone.uncertainty import DoubtfulResultWarning

SMALLEST_COHORT = 20
"""The fewest samples that can be classified with no reference cohort."""

UNCLASSIFIED_SHARE = 0.15
MOST_MISSING = 0.25  # of a sample's signature, by weight
FARTHEST = 3  # standard deviations, for a sample's median gene


@dataclass(frozen=True, eq=False)
class Reference:
    """A cohort's ``median`` and ``sd`` by gene, and the top probability of each of its samples."""

    locations: pd.DataFrame
    top: np.ndarray
    cutoff: float


def require_cohort(expression: pd.DataFrame) -> None:
    if (size := expression.shape[1]) < SMALLEST_COHORT:
        raise InputError(
            f"{counted(size, 'sample')} cannot be a cohort: each gene is centred and scaled on the "
            f"batch, so with fewer than {SMALLEST_COHORT} a label depends on who else is in it. "
            "Give a reference cohort from the same platform, as in "
            "classifier.freeze(reference).classify(batch)."
        )


def z_scores(rows: pd.DataFrame, locations: pd.DataFrame) -> pd.DataFrame:
    own = locations.loc[rows.index]
    return rows.sub(own["median"], axis=0).div(own["sd"], axis=0)


def probabilities(z: pd.DataFrame, weights: pd.DataFrame, intercepts: pd.Series) -> pd.DataFrame:
    """Return samples by classes. ``weights`` are per standard deviation of each gene."""
    scores = np.nan_to_num(z.loc[weights.index].to_numpy()).T @ weights.to_numpy()
    shares = special.softmax(scores + intercepts.to_numpy(), axis=1)
    return pd.DataFrame(shares, z.columns.rename("sample"), weights.columns)


def trusted(z: pd.DataFrame, weights: pd.DataFrame) -> np.ndarray:
    """Say which samples can be labelled, and warn of gaps and of those that cannot."""
    importance = weights.abs().sum(axis=1)
    missing = importance @ z.isna() / importance.sum()
    sparse, foreign = missing > MOST_MISSING, z.abs().median() > FARTHEST
    findings = {
        "a few signature values are missing, and count as the cohort's median": (missing > 0)
        & ~sparse,
        f"over {MOST_MISSING:.0%} of the signature is missing, so there is no label": sparse,
        "the values are far from the cohort's, as from another platform or scale, so there is no "
        "label": foreign,
    }
    for finding, samples in findings.items():
        if samples.any():
            names = examples(z.columns[samples])
            warnings.warn(f"In {names}, {finding}.", DoubtfulResultWarning, stacklevel=4)
    return ~(sparse | foreign).to_numpy()


def cutoff_for(top: np.ndarray, unclassified: float) -> float:
    if not 0 <= unclassified < 1:
        raise ValueError(f"unclassified is a share, from 0 to below 1, not {unclassified}.")
    known = top[np.isfinite(top)]
    return float(np.quantile(known, unclassified)) if unclassified and len(known) else 0.0


def labelled(shares: pd.DataFrame, cutoff: float) -> pd.DataFrame:
    """Add the ``best`` class, and the ``subtype``: that class, or UC below the cut-off."""
    if not 0 <= cutoff <= 1:
        raise ValueError(f"cutoff is a probability, from 0 to 1, not {cutoff}.")
    classes, values = list(shares.columns), shares.to_numpy()
    top = values.max(axis=1)
    best = np.where(np.isnan(top), -1, values.argmax(axis=1))
    # The cut-off may be a sample's own probability, whose last digits vary with the batch size.
    subtype = np.where(top < cutoff - 1e-12, len(classes), best)
    return shares.assign(
        best=pd.Categorical.from_codes(best, classes),
        subtype=pd.Categorical.from_codes(subtype, [*classes, UNCLASSIFIED]),
    )
