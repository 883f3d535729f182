"""How effects level off: a clone's with its VAF, and a person's with their number of clones."""

from typing import Any

import numpy as np

UNIT_VAF = 0.1


def saturate(vaf: Any, half_vaf: Any) -> Any:
    """Return a VAF's effect relative to that of 10%. At ``half_vaf`` it is half its greatest."""
    return vaf / (vaf + half_vaf) * (UNIT_VAF + half_vaf) / UNIT_VAF


def hazard_ratio(score: Any, ceiling: Any) -> Any:
    """Return the ratio for a sum of log effects. It is 1 for none, and tends to ``ceiling``."""
    return ceiling / (1 + (ceiling - 1) * np.exp(-score))
