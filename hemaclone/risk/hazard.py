"""From clones to a hazard ratio, and from that and a population's rates to a chance of AML."""

from typing import Any

import numpy as np

from hemaclone.birth_death import Floats
from hemaclone.risk.rates import Rates

_UNIT_VAF = 0.1
_STEPS = 20
_BLOCK = 2**17  # cells at once: enough for threads to work apart, few enough for the cache


def saturate(vaf: Any, half_vaf: Any) -> Any:
    """Return a VAF's effect relative to that of 10%. At ``half_vaf`` it is half its greatest."""
    return vaf / (vaf + half_vaf) * (_UNIT_VAF + half_vaf) / _UNIT_VAF


def hazard_ratio(score: Any, ceiling: Any) -> Any:
    """Return the ratio for a sum of log effects. It is 1 for none, and tends to ``ceiling``."""
    return ceiling / (1 + (ceiling - 1) * np.exp(-score))


def hazards(rates: Rates, age: Floats, sex: np.ndarray, years: float) -> tuple[Floats, Floats]:
    """Return the population's cumulative hazards of AML and death from now, by step and person."""
    ages = age + np.linspace(0, years, _STEPS + 1)[:, None]
    aml, death = rates.cumulative_incidence(ages, sex), rates.cumulative_mortality(ages, sex)
    return aml - aml[0], death - death[0]


def competing_risk(incidence: Floats, mortality: Floats, ratio: Floats) -> Floats:
    """Return the chance of AML before death, from `hazards`, at ``ratio`` times the incidence.

    ``ratio`` has a row per person and a column per draw. Hazards are level within each step.
    """
    risk, size = np.empty_like(ratio), max(_BLOCK // (_STEPS * ratio.shape[1]), 1)
    for first in range(0, len(ratio), size):
        people = slice(first, first + size)
        aml, death = incidence[:, people, None], mortality[:, people, None]
        free = np.exp(-aml * ratio[people] - death)
        share = np.diff(aml, axis=0) * ratio[people]
        share /= share + (np.diff(death, axis=0) + 1e-300)
        risk[people] = np.einsum("spd,spd->pd", free[:-1] - free[1:], share)
    return risk


def ageing(rates: Rates, age: Floats, sex: np.ndarray, years: float) -> Floats:
    """Return the log of the population's risk at this age, relative to that at 60."""
    return np.log(np.maximum(rates.risk(age, sex, years), 1e-12) / rates.risk(60, sex, years))
