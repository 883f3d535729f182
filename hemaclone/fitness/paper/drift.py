"""The paper's two ways to pick growing variants: a VAF threshold, and growth beyond drift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone import io
from hemaclone.birth_death import RENEWAL_RATE, Floats
from hemaclone.fitness.series import KEY, Series, arrange
from hemaclone.text import Displayed, counted

BINS = 25
_FEWEST_PAIRS, _FEWEST_VARIANTS = 10, 3


@dataclass(frozen=True, eq=False, repr=False)
class Drift(Displayed):
    """How synonymous variants fluctuate, as two regressions on the earlier VAF v.

    A *gradient* is the change in VAF between two visits over the square root of the years between
    them. Its mean is ``intercept + slope * v`` and its variance is ``theta * v``.

    Attributes
    ----------
    pairs
        ``person``, ``gene``, ``variant``, the earlier ``vaf`` and the ``gradient``, for every two
        visits that were used.
    bins
        What was regressed: each bin's mean ``vaf``, its number of ``pairs``, and the ``mean`` and
        ``variance`` of their gradients.
    fit_vaf
        The median, over people, of the mean VAF of their largest non-synonymous variant.
    """

    intercept: float
    slope: float
    theta: float
    pairs: pd.DataFrame
    bins: pd.DataFrame
    fit_vaf: float

    @property
    def stem_cells(self) -> float:
        """The renewal rate over ``theta``: a lower bound, as read sampling counts as drift here."""
        return RENEWAL_RATE / self.theta

    @property
    def wild_type_cells(self) -> float:
        """`stem_cells` corrected for a fit clone: those outside a clone of VAF ``fit_vaf``."""
        return self.stem_cells * (1 - 2 * self.fit_vaf)

    def mean(self, vaf: ArrayLike) -> Floats:
        """Return the expected gradient of a neutral variant that starts at this VAF."""
        return self.intercept + self.slope * np.asarray(vaf, float)

    def sd(self, vaf: ArrayLike) -> Floats:
        """Return the standard deviation of that gradient."""
        return np.sqrt(self.theta * np.asarray(vaf, float))

    def boundary(self, vaf: ArrayLike, cutoff: float = 2) -> Floats:
        """Return the gradient that `dif_filter` asks a variant to exceed."""
        return self.mean(vaf) + cutoff * self.sd(vaf)

    def __repr__(self) -> str:
        return (
            f"Drift from {len(self.pairs):,} pairs of visits of "
            f"{len(self.pairs.drop_duplicates(KEY)):,} synonymous variants. At VAF v the gradient "
            f"has mean {self.intercept:.2g} {'−' if self.slope < 0 else '+'} {abs(self.slope):.2g} "
            f"v and variance {self.theta:.2g} v. That implies at least {self.stem_cells:,.0f} stem "
            f"cells, or {self.wild_type_cells:,.0f} beside a fit clone of VAF {self.fit_vaf:.2g}."
        )


def threshold_filter(variants: io.Source | Series, *, vaf: float = 0.02) -> pd.DataFrame:
    """Keep the variants that reach a VAF at some visit, as CHIP is usually defined.

    Returns
    -------
    By variant: ``synonymous``, ``first_vaf``, ``largest_vaf``, the ``gradient`` from the first
    visit to the last (see `Drift`), and ``kept``, which as in the paper needs two visits.

    Examples
    --------
    >>> calls = pd.DataFrame({"gene": "TET2", "age": [70, 74], "vaf": [0.05, 0.03]})
    >>> threshold_filter(calls)[["gradient", "kept"]]
       gradient  kept
    0     -0.01  True
    """
    if not 0 <= vaf <= 1:
        raise ValueError(f"vaf must be from 0 to 1, not {vaf}. Write 2% as 0.02.")
    series = arrange(variants)
    table = _first_to_last(series)
    largest = np.maximum.reduceat(_vafs(series), series.first[:-1])
    table.insert(len(table.columns) - 1, "largest_vaf", largest)
    return table.assign(kept=(largest >= vaf) & table["gradient"].notna())


def fit_drift(
    variants: io.Source | Series,
    *,
    min_vaf: float = 0.01,
    max_vaf: float | None = None,
    bootstrap: bool = False,
) -> Drift:
    """Measure neutral drift on every two visits of each synonymous variant.

    The pairs are cut into 25 bins of equal width, and each bin weighs as many as it holds. The
    result can depend heavily on the range of VAFs, since large synonymous variants are often
    passengers in a growing clone.

    Parameters
    ----------
    min_vaf, max_vaf
        A pair is used if its earlier VAF is above ``min_vaf`` and at most ``max_vaf``.
    bootstrap
        The authors average each bin's variance over 200 resamples. True gives the exact limit of
        that average, which is smaller by (n - 1) / n for n pairs.
    """
    largest = 1 if max_vaf is None else max_vaf
    if not 0 <= min_vaf < largest <= 1:
        raise ValueError(f"Need 0 <= min_vaf < max_vaf <= 1, not {min_vaf} and {max_vaf}.")
    series = arrange(variants)
    vaf, silent = _vafs(series), series.synonymous
    clone = series.visits["clone"].to_numpy()
    rows = np.flatnonzero(silent[clone] & (vaf > min_vaf) & (vaf <= largest))
    later_visits = series.last[clone[rows]] - rows
    earlier = np.repeat(rows, later_visits)
    later = earlier + 1 + np.arange(len(earlier)) - np.searchsorted(earlier, earlier)
    pairs = series.variants[KEY].iloc[clone[earlier]].reset_index(drop=True)
    pairs = pairs.assign(vaf=vaf[earlier], gradient=_gradient(series, earlier, later))

    used = len(np.unique(clone[earlier]))
    found = (
        f"The table has {counted(silent.sum(), 'synonymous variant')}, of which {used:,} give "
        f"{counted(len(pairs), 'pair')} of visits starting at a VAF above {min_vaf:g}"
        + ("" if max_vaf is None else f" and at most {max_vaf:g}")
    )
    remedy = (
        "Mark synonymous variants in a consequence column, widen min_vaf and max_vaf, or use "
        "fitness.fit, which needs none."
    )
    if len(pairs) < _FEWEST_PAIRS or used < _FEWEST_VARIANTS:
        raise io.InputError(
            f"{found}. Measuring drift takes at least {_FEWEST_PAIRS} pairs from "
            f"{_FEWEST_VARIANTS} variants. {remedy}"
        )
    bins = _binned(pairs, bootstrap)
    v, n, mean, variance = bins.to_numpy().T
    if len(bins) < 2 or not variance.max() > 1e-20:
        raise io.InputError(f"{found}, and these vary too little to measure drift. {remedy}")
    slope, intercept = np.polyfit(v, mean, 1, w=np.sqrt(n))
    theta = (n * v) @ variance / ((n * v) @ v)
    return Drift(float(intercept), float(slope), float(theta), pairs, bins, _fit_vaf(series))


def dif_filter(
    variants: io.Source | Series, *, drift: Drift | None = None, cutoff: float = 2
) -> pd.DataFrame:
    """Keep the variants that grow by more than drift-induced fluctuations (DIF) explain.

    The rule has no term for read sampling, and allows no fluctuation at all from a first VAF of
    zero. Its cut-off sets a false-positive rate per variant, not a false discovery rate.

    Parameters
    ----------
    drift
        By default, `fit_drift` on these variants.
    cutoff
        In standard deviations above the mean neutral gradient.

    Returns
    -------
    By variant: ``synonymous``, ``first_vaf``, the ``gradient`` from the first visit to the last,
    its ``z`` score (infinite from a VAF of zero, missing with one visit), and ``kept``.
    """
    if not np.isfinite(cutoff):
        raise ValueError(f"cutoff must be a number of standard deviations, not {cutoff}.")
    series = arrange(variants)
    drift = drift or fit_drift(series)
    table = _first_to_last(series)
    first, gradient = table["first_vaf"], table["gradient"]
    z = (gradient - drift.mean(first)) / drift.sd(first)
    return table.assign(z=z, kept=z > cutoff)


def _vafs(series: Series) -> Floats:
    # The round trip through read counts must not move a VAF across a threshold that it equals.
    return series.visits["vaf"].to_numpy().round(12)


def _gradient(series: Series, earlier: np.ndarray, later: np.ndarray) -> Floats:
    vaf, years = _vafs(series), series.age[later] - series.age[earlier]
    return (vaf[later] - vaf[earlier]) / np.sqrt(np.where(years > 0, years, np.nan))


def _first_to_last(series: Series) -> pd.DataFrame:
    first = series.first[:-1]
    return series.variants[KEY].assign(
        synonymous=series.synonymous,
        first_vaf=_vafs(series)[first],
        gradient=_gradient(series, first, series.last),
    )


def _binned(pairs: pd.DataFrame, bootstrap: bool) -> pd.DataFrame:
    groups = pairs.groupby(pd.cut(pairs["vaf"].to_numpy(), BINS, labels=False))
    n, gradient = groups.size(), groups["gradient"]
    variance = gradient.var(ddof=0) * ((n - 1) / n if bootstrap else 1)
    columns = {"vaf": groups["vaf"].mean(), "pairs": n, "mean": gradient.mean()}
    return pd.DataFrame(columns | {"variance": variance}).reset_index(drop=True)


def _fit_vaf(series: Series) -> float:
    means = np.add.reduceat(_vafs(series), series.first[:-1]) / series.lengths
    diploid = series.variants["copies"] * means / 2
    largest = diploid[~series.synonymous].groupby(series.variants["person"]).max()
    return float(largest.median()) if len(largest) else 0.0
