"""The exact likelihood of a cohort: for each patient, one integral over the age at onset."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hemaclone.birth_death import Floats, SurvivingClone, require_fraction
from hemaclone.io import InputError
from hemaclone.mpn.model import DEPTH, PARAMETERS, Constants
from hemaclone.mpn.observations import Between, Exactly, Observation, shared_counts
from hemaclone.parallel import with_pauses
from hemaclone.text import counted

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_STEP = 1e-4  # years, for the hybrid law's numerical derivative
_NEAR, _CLEAR = 4, 3  # standard errors below and above a VAF of 0.5


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A cohort, with all that is assumed about how it came to be. See `fit` for the fields."""

    patients: pd.DataFrame
    constants: Constants = field(default_factory=Constants)
    detection_vaf: float | None = None
    conditioned: bool = True
    resolution: float = 0.01
    switch: float | None = None
    depth: float = DEPTH

    def __post_init__(self) -> None:
        require_fraction("resolution", self.resolution, below=0.5)
        check_switch(self.switch)
        if not self.depth >= 1:
            raise ValueError(f"depth must be at least 1 read, not {self.depth}.")
        if self.detection_vaf is None:
            return
        require_fraction("detection_vaf", self.detection_vaf, below=0.5)
        if not self.conditioned:
            raise ValueError("detection_vaf conditions on detection: drop conditioned=False.")
        if self.measure != "colonies":
            self._refuse_undetectable()

    @cached_property
    def measure(self) -> str:
        """What the table holds: ``"colonies"``, ``"clonal_fraction"`` or ``"vaf"``."""
        if "mutant" in self.patients:
            return "colonies"
        return "clonal_fraction" if "clonal_fraction" in self.patients else "vaf"

    @cached_property
    def ages(self) -> Floats:
        return self.patients["age"].to_numpy(float)

    @cached_property
    def values(self) -> Floats:
        """Each patient's VAF if the table holds VAFs, and otherwise their clonal fraction."""
        if self.measure == "colonies":
            return (self.patients["mutant"] / self.patients["total"]).to_numpy(float)
        return self.patients[self.measure].to_numpy(float)

    @property
    def full(self) -> float:
        """The value that stands for every cell being mutant."""
        return 0.5 if self.measure == "vaf" else 1.0

    @property
    def detection_odds(self) -> float:
        """The progenitor odds at the detection limit, or 0 if there is none."""
        return self.constants.odds_at_vaf(self.detection_vaf or 0.0)

    def to_odds(self, values: Any) -> Any:
        """Convert from the scale of `values` to progenitor odds."""
        with np.errstate(divide="ignore"):
            if self.measure == "vaf":
                return self.constants.odds_at_vaf(values)
            return values / (1 - values)

    def from_odds(self, odds: Any) -> Any:
        """Convert from progenitor odds to the scale of `values`."""
        if self.measure == "vaf":
            return self.constants.vaf(odds * self.constants.pool_size, delta=0)
        return odds / (1 + odds)

    @cached_property
    def noise(self) -> Floats:
        """The standard error of each patient's value, were it the VAF of a full clone."""
        depth = self.patients.get("depth", pd.Series(np.nan, self.patients.index)).to_numpy(float)
        return (self.measure == "vaf") * 0.5 / np.sqrt(np.where(depth > 0, depth, self.depth))

    @cached_property
    def ceiling(self) -> Floats:
        """The value above which each patient's could be a full clone's, but for read noise.

        Below it, the noise is small beside the chance in a clone's growth, and is ignored.
        """
        return np.maximum(self.full - _NEAR * self.noise, self.full / 2)

    @cached_property
    def homozygous(self) -> NDArray[np.bool_]:
        """Who has a VAF too far above 0.5 for read noise to explain."""
        return self.values > self.full + _CLEAR * self.noise

    @cached_property
    def blurred(self) -> NDArray[np.bool_]:
        """Who has a VAF so near 0.5 that read noise hides the size of the clone."""
        return (self.values > self.ceiling) & ~self.homozygous

    @property
    def notes(self) -> list[str]:
        """How the VAFs that are not taken at face value were understood."""
        notes = {
            "VAF near 0.5, where read noise was allowed for (with a depth of "
            f"{self.depth:,.0f} unless the table gives one)": self.blurred.sum(),
            "VAF clearly above 0.5, read as a second copy in a clone of at least that share of "
            "cells": self.homozygous.sum(),
        }
        return [f"{counted(n, 'patient')} had a {note}." for note, n in notes.items() if n]

    @cached_property
    def observations(self) -> list[Observation]:
        """What was measured in each patient."""
        # Where some large clones clearly have a second copy, as many near 0.5 may be hiding one.
        large = int((self.homozygous | self.blurred).sum()) or 1
        second_copy = min(round(int(self.homozygous.sum()) / large, 1), 0.9)
        return [self._observe(index, second_copy) for index in range(len(self.ages))]

    def _observe(self, index: int, second_copy: float) -> Observation:
        value, limit, k_m = self.values[index], self.detection_odds, self.constants.k_m
        low = max(limit, 0.5 / self.constants.pool_size)
        if self.measure == "colonies" and self.switch is None:
            return shared_counts(*(self.patients[n].iat[index] for n in ("mutant", "total")), low)
        if self.blurred[index] and self.switch is None:
            # Rounded by far less than the noise, so that a large cohort needs few tables.
            noise = 2 ** (round(4 * np.log2(self.noise[index])) / 4)
            vaf, depth = 0.5 + round(4 * (value - 0.5) / noise) * noise / 4, 0.25 / noise**2
            return shared_counts(min(vaf, 1) * depth, depth, low, k_m, 0.5, second_copy)
        if self.blurred[index]:
            return Between(max(limit, self.to_odds(self.ceiling[index])))
        if value >= self.full:
            # With two copies in every mutant cell, a VAF would be their share of cells.
            share = min(value if self.homozygous[index] else 1, 1 - self.resolution)
            return Between(max(limit, self.to_odds(self.full * share)))
        if value == 0:
            # A zero that may lie below the limit tells nothing beyond having been found.
            none = self.to_odds(self.full * self.resolution)
            return Between(limit, none if none > limit else np.inf)
        return Exactly(self.to_odds(value))

    def clone(self, delta: Any, q: Any) -> SurvivingClone:
        """Return the law of the clone's size: exact, or hybrid if there is a switch."""
        clone = self.constants.clone(delta, q)
        return clone if self.switch is None else HybridClone(clone.birth, clone.death, self.switch)

    def on_grid(self, delta: Floats, q: Floats, mean_onset: Floats) -> Floats:
        """Return the cohort's log-likelihood at every combination of the three axes."""
        integral = _OnsetIntegral(self, delta[:, None], q[None, :], mean_onset, crossed=True)
        total = np.zeros((len(delta), len(q), len(mean_onset)))
        patients = Counter(zip(self.ages, self.observations, strict=True))
        for (age, seen), count in with_pauses(patients.items()):
            total += count * integral(age, seen)
        for age, count in with_pauses(Counter(self.ages).items()):
            total -= count * integral.found(age)
        return total

    def by_patient(self, points: pd.DataFrame) -> Floats:
        """Return the log-likelihood with a row per parameter set and a column per patient."""
        delta, q, mean_onset = points[PARAMETERS].to_numpy().T
        integral = _OnsetIntegral(self, delta, q, mean_onset, crossed=False)
        patients = with_pauses(zip(self.ages, self.observations, strict=True))
        return np.column_stack(
            [integral(age, seen) - integral.found(age) for age, seen in patients]
        )

    def who(self, index: int) -> str:
        """Return a patient's name, or else their age."""
        if "person" in self.patients:
            return repr(self.patients["person"].iloc[index])
        return f"aged {self.ages[index]:g}"

    def _refuse_undetectable(self) -> None:
        odds = self.to_odds(self.values)
        below = np.flatnonzero((odds > 0) & (odds < self.detection_odds * (1 - 1e-9)))
        if len(below):
            raise InputError(
                f"The patient {self.who(below[0])} has {self.measure} {self.values[below[0]]:g}, "
                f"which an assay with a detection limit of VAF {self.detection_vaf:g} could not "
                f"have found ({len(below)} in all). Lower the limit, or leave those patients out."
            )


class _OnsetIntegral:
    """Averages a measurement's probability over the age at onset, for many parameters at once.

    λ enters only through the weights of the average, so crossing it with (Δ, q) costs one matrix
    product.
    """

    def __init__(
        self, likelihood: Likelihood, delta: Floats, q: Floats, mean_onset: Floats, *, crossed: bool
    ) -> None:
        self.likelihood, self.crossed = likelihood, crossed
        self.clone = likelihood.clone(delta[..., None], q[..., None])
        self.scale = likelihood.constants.cells_per_odds(delta[..., None])
        self.fetal = mean_onset == 0
        self.onset_rate = 1 / np.where(self.fetal, 1.0, mean_onset)
        self.widest = min(3 / self.clone.growth.max(), 12.0)
        self.narrowest = min(0.25, 1.5 / self.onset_rate.max())

    def __call__(self, age: float, seen: Observation) -> Floats:
        onsets, widths = self._quadrature(age)
        weights = widths * self.onset_rate[:, None] * np.exp(-onsets * self.onset_rate[:, None])
        weights[self.fetal] = onsets == 0
        log_terms = seen.log_probability(self.clone, self.scale, age - onsets)
        peak = log_terms.max(axis=-1, keepdims=True)
        terms = np.exp(np.maximum(log_terms - peak, -300))  # denormals are slow
        if self.crossed:
            return peak + np.log(terms @ np.where(weights < 1e-150, 0, weights).T)
        return peak[:, 0] + np.log(np.einsum("pk,pk->p", terms, weights))

    def found(self, age: float) -> Any:
        """Return the log-probability that someone of this age could be in the cohort."""
        if not self.likelihood.conditioned:
            return 0.0
        if self.likelihood.detection_vaf is not None:
            return self(age, Between(self.likelihood.detection_odds))
        return np.where(self.fetal, 0.0, np.log(-np.expm1(-age * self.onset_rate)))

    def _quadrature(self, age: float) -> tuple[Floats, Floats]:
        """Gauss-Legendre panels that narrow towards both ends, after a node at birth itself.

        The integrand is steep at birth for a small λ or a surprisingly large clone, and just
        before the sample for a clone of a few cells.
        """
        if self.fetal.all():
            return np.zeros(1), np.zeros(1)
        start = self._taper(self.narrowest, age / 2)
        end = age - self._taper(0.5, age / 2)[::-1]
        panels = int(np.ceil((end[0] - start[-1]) / self.widest))
        edges = np.concatenate([start[:-1], np.linspace(start[-1], end[0], panels + 1), end[1:]])
        half = np.diff(edges)[:, None] / 2
        return np.append(0, edges[:-1, None] + half * (_NODES + 1)), np.append(0, half * _WEIGHTS)

    def _taper(self, width: float, reach: float) -> Floats:
        edges = [0.0]
        while width < self.widest and edges[-1] + width < reach:
            edges.append(edges[-1] + width)
            width *= 3
        return np.array(edges)


def check_switch(switch: float | None) -> None:
    if switch is not None and not switch >= 100:
        raise ValueError(f"switch must be at least 100 cells, or None, not {switch}.")


@dataclass(frozen=True, eq=False)
class HybridClone(SurvivingClone):
    """The paper's hybrid model: a clone that grows without noise once it has ``switch`` cells.

    A larger size then says exactly when the switch was first reached. That time is taken to be
    distributed as the time of being at or above a slightly lower level, q/(1 − q) cells lower,
    which allows for clones that cross and fall back. This gives the growth limit of the hybrid
    its correct mean and variance to first order in 1/``switch``, and is exact when q = 0.
    """

    switch: float

    def log_at_least(self, cells: Any, years: Any) -> Floats:
        return super().log_at_least(*self._before_switch(cells, years))

    def log_below(self, cells: Any, years: Any) -> Floats:
        return super().log_below(*self._before_switch(cells, years))

    def log_pmf(self, cells: Any, years: Any) -> Floats:
        time = self._switch_time(cells, years)
        before, after = (self._log_switched_by(time + step) for step in (-_STEP, _STEP))
        per_cell = -np.expm1(before - after) / (2 * _STEP * self.growth * cells)
        switched = after + np.log(np.maximum(per_cell, 1e-300))
        return np.where(cells > self.switch, switched, super().log_pmf(cells, years))

    def _switch_time(self, cells: Any, years: Any) -> Floats:
        since = np.log(np.maximum(cells, 1) / self.switch) / self.growth
        return np.maximum(years - since, 2 * _STEP)

    def _before_switch(self, cells: Any, years: Any) -> tuple[Floats, Floats]:
        """The size and age that the exact clone must reach for the hybrid to reach these."""
        is_past, time = cells > self.switch, self._switch_time(cells, years)
        return np.where(is_past, self._level, cells), np.where(is_past, time, years)

    def _log_switched_by(self, years: Floats) -> Floats:
        return super().log_at_least(self._level, years)

    @property
    def _level(self) -> Floats:
        fallback = self.extinction / (1 - self.extinction)
        return self.switch / (1 + fallback / self.switch)
