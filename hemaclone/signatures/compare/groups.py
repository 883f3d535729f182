"""What comparisons between groups of samples share: matching names, moments and q-values."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from hemaclone.io.errors import InputError, SetAsideWarning
from hemaclone.text import counted, listed, quoted


class Moments(NamedTuple):
    """Groups x genes. The mean is 0 where nothing was measured; squares are about the mean."""

    size: np.ndarray
    mean: np.ndarray
    squares: np.ndarray


def examples(names: pd.Index | pd.Series | list[str]) -> str:
    """The first few names, as a message shows them."""
    return listed([*map(quoted, names)], most=3) or "none"


def match_samples(
    samples: pd.Index | pd.Series, labels: pd.Series, *, table: str, label: str = "subtype"
) -> tuple[np.ndarray, pd.Categorical]:
    """The positions in ``samples`` that have a label, and those labels. The rest are reported."""
    if not isinstance(labels, pd.Series):
        raise InputError(f"Give the {label} labels as a Series indexed by sample name.")
    here, there = _names(samples, f"the {table}"), _names(labels.index, f"the {label} labels")
    found = there.get_indexer(here)
    if not (found >= 0).any():
        raise InputError(
            f"The {table} and the {label} labels share no sample names. The {table} has "
            f"{examples(here)}; the labels have {examples(there)}. Use the same names in both."
        )
    groups = pd.Categorical(labels).take(found, allow_fill=True)
    if not (kept := groups.codes >= 0).any():
        raise InputError(f"No sample in the {table} has a {label}. Fill in the labels.")
    absent = there[labels.notna().to_numpy() & ~there.isin(here)]
    for names, reason in [(here[~kept], f"with no {label}"), (absent, f"not in the {table}")]:
        if len(names):
            message = f"Left out {counted(len(names), 'sample')} {reason}: {examples(names)}."
            warnings.warn(message, SetAsideWarning, stacklevel=3)
    return np.flatnonzero(kept), groups[kept]


def moments(values: np.ndarray, positions: np.ndarray, groups: pd.Categorical) -> Moments:
    """Summarise each gene in each group. A constant gene's squares are exactly 0."""
    summary = Moments(*np.zeros((3, len(groups.categories), len(values))))
    for code in np.unique(groups.codes):
        block = values[:, positions[groups.codes == code]]
        origin = np.nan_to_num(np.fmax.reduce(block, axis=1))
        block -= origin[:, None]
        is_missing = np.isnan(block)
        block[is_missing] = 0
        size, total = block.shape[1] - is_missing.sum(axis=1), block.sum(axis=1)
        shift = total / np.maximum(size, 1)
        summary.size[code], summary.mean[code] = size, origin + shift
        summary.squares[code] = np.einsum("ij,ij->i", block, block) - total * shift
    return summary


def q_values(p: np.ndarray | pd.Series) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values. NaN is no test, and stays NaN."""
    from scipy.stats import false_discovery_control

    q = np.array(p, float)
    tested = ~np.isnan(q)
    q[tested] = false_discovery_control(q[tested])
    return q


def _names(samples: pd.Index | pd.Series, place: str) -> pd.Index:
    # A spreadsheet's 7, 7.0 and "7 " are one sample.
    names = pd.Index(
        [str(s).removesuffix(".0") if isinstance(s, float) else str(s).strip() for s in samples]
    )
    if names.has_duplicates:
        raise InputError(
            f"Sample names repeat in {place}: {examples(names[names.duplicated()].unique())}. "
            "Give each sample its own name."
        )
    return names
