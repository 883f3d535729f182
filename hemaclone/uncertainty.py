"""What every analysis shares in saying how sure it is."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

INTERVAL = (0.05, 0.95)
"""The quantiles behind ``lower`` and ``upper`` in posteriors and forecasts."""
HAZARD_INTERVAL = (0.025, 0.975)
"""The same for hazard ratios, and for other confidence intervals."""


class DoubtfulResultWarning(UserWarning):
    """A number was computed, but there is a stated reason not to take it at face value."""


def weighted_interval(values: ArrayLike, weights: ArrayLike) -> NDArray[np.float64]:
    """Return the 90% interval of weighted values, taken along their first axis."""
    return np.quantile(
        np.asarray(values, float),
        INTERVAL,
        weights=np.asarray(weights, float),
        axis=0,
        method="inverted_cdf",
    )


def midpoints(edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the centres of the cells between consecutive edges."""
    return (edges[:-1] + edges[1:]) / 2


def even_levels(count: int) -> NDArray[np.float64]:
    """Return evenly spread probabilities, whose quantiles stand in for random draws."""
    return (np.arange(count) + 0.5) / count


def name_gaps(is_missing: pd.DataFrame) -> np.ndarray:
    """Return the marked columns of each row, as text. Each distinct pattern is spelt once."""
    packed = np.ascontiguousarray(np.packbits(is_missing.to_numpy(bool), axis=1))
    # A single byte sorts several times faster as a number.
    rows = packed if packed.shape[1] == 1 else packed.view(f"V{packed.shape[1]}")
    _, first, pattern = np.unique(rows.ravel(), return_index=True, return_inverse=True)
    names = is_missing.columns.astype(str).to_numpy()
    texts = [", ".join(names[row]) for row in is_missing.to_numpy(bool)[first]]
    return np.array(texts, object)[pattern]
