"""What every fit returns, whichever method made it, and what it says of each patient's onset."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.model import Constants
from hemaclone.mpn.prior import Prior
from hemaclone.parallel import Seed
from hemaclone.text import Displayed, counted
from hemaclone.uncertainty import INTERVAL, midpoints

_SLICES = 200


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Displayed, ABC):
    """The posterior over Δ, q and λ, with a mass at λ = 0 for the fetal hypothesis.

    Attributes
    ----------
    likelihood, prior
        The patients and every setting of the fit.
    log_bayes_factor
        The evidence for onset before birth in all patients, against exponential onset after it.
    doubts
        Reasons not to take the numbers at face value. Usually there are none.
    """

    likelihood: Likelihood
    prior: Prior
    log_bayes_factor: float
    doubts: tuple[str, ...]

    @property
    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """The mean and 90% interval of each parameter, over both hypotheses."""

    @property
    @abstractmethod
    def points(self) -> pd.DataFrame:
        """Fixed parameter sets, with a ``weight`` column, that stand for the posterior."""

    @abstractmethod
    def draws(self, size: int = 4000, *, rng: Seed = None) -> pd.DataFrame:
        """Draw equally weighted parameter sets. ``mean_onset`` is 0 in the fetal ones."""

    @property
    @abstractmethod
    def method(self) -> str:
        """A few words on how the posterior was computed."""

    @property
    def patients(self) -> pd.DataFrame:
        """The rows that were fitted."""
        return self.likelihood.patients

    @property
    def constants(self) -> Constants:
        """The quantities that were assumed, not fitted."""
        return self.likelihood.constants

    @property
    def bayes_factor(self) -> float:
        """The evidence for fetal onset. Unlike `p_fetal`, it ignores the prior mass at λ = 0."""
        return float(np.exp(min(self.log_bayes_factor, 700)))

    @property
    def p_fetal(self) -> float:
        """The probability that every patient's mutation arose before birth."""
        if self.prior.p_fetal in (0, 1):
            return float(self.prior.p_fetal)
        return float(expit(logit(self.prior.p_fetal) + self.log_bayes_factor))

    def _caption(self) -> list[str]:
        patients = counted(len(self.patients), "patient")
        return [
            f"{self.method} from {patients}: means and 90% intervals.",
            f"P(fetal onset) = {self.p_fetal:.2g}, Bayes factor {self.bayes_factor:.2g}.",
            *self.likelihood.notes,
            *self.doubts,
        ]

    def __repr__(self) -> str:
        return "\n".join([*self._caption(), self.summary.to_string(float_format="{:.3g}".format)])

    def _shown(self) -> list[str | pd.DataFrame]:
        return [*self._caption(), self.summary]


def onset_ages(posterior: Posterior) -> pd.DataFrame:
    """Estimate the age at which each patient acquired the mutation.

    Averages over the parameters and over both hypotheses; a fetal onset counts as age 0.

    Returns
    -------
    The fitted rows, with the posterior mean ``onset`` and its 90% interval (``lower``, ``upper``).

    Examples
    --------
    >>> from hemaclone import mpn
    >>> patients = mpn.simulate(mpn.CALR, 15, rng=0)
    >>> onsets = onset_ages(mpn.fit(patients))
    >>> bool((onsets["upper"] < onsets["age"]).all())
    True
    """
    likelihood, points = posterior.likelihood, posterior.points
    born = points[points["mean_onset"] > 0]
    delta, q, mean_onset, weight = (born[name].to_numpy()[:, None] for name in born)
    fetal = points["weight"].sum() - weight.sum()
    clone, scale = likelihood.clone(delta, q), likelihood.constants.cells_per_odds(delta)

    rows = []
    for age, seen in zip(likelihood.ages, likelihood.observations, strict=True):
        edges = age * np.linspace(0, 1, _SLICES + 1) ** 1.5  # finer near birth
        middles = midpoints(edges)
        log_prior = np.log(-np.expm1(-np.diff(edges) / mean_onset)) - edges[:-1] / mean_onset
        log_mass = log_prior + seen.log_probability(clone, scale, age - middles)
        mass = np.exp(np.maximum(log_mass - log_mass.max(axis=1, keepdims=True), -300))
        mass = (weight * mass / mass.sum(axis=1, keepdims=True)).sum(axis=0)
        cdf = fetal + np.append(0, mass.cumsum())
        rows.append([mass @ middles, *np.interp(INTERVAL, cdf, edges)])
    return posterior.patients.join(pd.DataFrame(rows, columns=["onset", "lower", "upper"]))
