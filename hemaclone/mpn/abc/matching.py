"""How far a parameter set's simulated cohort lies from the patients, and what that leaves out.

As the tolerance falls, a cohort is accepted through one of n! equally likely matchings, and the
chance that two of them succeed at once vanishes. Acceptance is then proportional to the
likelihood. This needs a continuous measurement, which counts, VAFs near or above 0.5 and the ends
of the scale are not. Those patients are matched to a fraction drawn afresh from their likelihood.
"""

import numpy as np

from hemaclone.birth_death import Floats
from hemaclone.mpn.abc import kernels
from hemaclone.mpn.likelihood import Likelihood, check_switch
from hemaclone.mpn.observations import Counts
from hemaclone.uncertainty import midpoints

_LEVELS = midpoints(np.linspace(0, 1, 2049))


class Matcher:
    """The patients in order of age, as shares of mutant cells: a fraction, or twice a VAF.

    ``parameters`` always has a row of (Δ, q, λ) per parameter set.
    """

    def __init__(self, likelihood: Likelihood, switch: float | None) -> None:
        check_switch(switch)
        self.likelihood, self.switch = likelihood, float(switch or np.inf)
        self.order = order = np.argsort(likelihood.ages, kind="stable")
        self.ages, self.shares = likelihood.ages[order], likelihood.values[order] / likelihood.full
        self.colonies: Floats | None = None  # the number behind each share, if they were counted
        if likelihood.measure == "colonies":
            self.colonies = likelihood.patients["total"].to_numpy(float)[order]
        blurred = likelihood.blurred[order]
        self.ends = np.flatnonzero((self.shares == 0) | (self.shares >= 1) | blurred)
        self.gaps = np.array([self._gaps(index) for index in order[self.ends]])
        # Only a carrier may stand for a carrier. Even unconditioned, a zero is a small clone.
        self.fewest_cells = np.where(likelihood.conditioned | (self.shares == 0), 1.0, 0.0)
        # A later clone could match no carrier, so it is not drawn; `log_selection` makes up.
        self.latest_onset = float(self.ages[-1]) if likelihood.conditioned else np.inf

    def distances(self, parameters: Floats, tolerance: float, rng: np.random.Generator) -> Floats:
        """Return each parameter set's distance, or infinity if it exceeds ``tolerance``."""
        return kernels.distances(
            self.clones(parameters),
            self._targets(len(parameters), rng),
            self.ages,
            self.fewest_cells,
            self.latest_onset,
            self.switch,
            float(tolerance),
            rng,
        )

    def clones(self, parameters: Floats) -> Floats:
        """Convert parameter sets to the rows that the kernels take."""
        delta, q, mean_onset = parameters.T
        constants = self.likelihood.constants
        half = constants.cells_per_odds(delta) * self.likelihood.to_odds(self.likelihood.full / 2)
        return np.column_stack([constants.division_rate * delta, q, mean_onset, half])

    def log_selection(self, parameters: Floats) -> Floats:
        """Return the log of the weight that conditions on every patient being a carrier."""
        if not self.likelihood.conditioned:
            return np.zeros(len(parameters))
        with np.errstate(divide="ignore"):
            carrier = -np.expm1(-self.ages / parameters[:, 2:])
        return np.log(carrier[:, -1:] / carrier).sum(axis=1)

    def _gaps(self, index: int) -> Floats:
        """Return quantiles of how far a patient's true share may lie from its end of the scale."""
        likelihood, value = self.likelihood, self.likelihood.values[index]
        if isinstance(seen := likelihood.observations[index], Counts):
            below = np.exp(seen.log_given(1 / _LEVELS - 1)).cumsum()
            return _LEVELS[np.searchsorted(below, _LEVELS * below[-1])]
        return _LEVELS * max(likelihood.homozygous[index] * (1 - value), likelihood.resolution)

    def _targets(self, size: int, rng: np.random.Generator) -> Floats:
        ends, limits = self.ends, np.sign(self.shares[self.ends])
        if self.colonies is None and not len(ends):
            return self.shares[None]
        if self.colonies is None:
            targets = np.tile(self.shares, (size, 1))
            levels = rng.uniform(0, len(_LEVELS), (size, len(ends))).astype(int)
            spread = self.gaps[range(len(ends)), levels]
        else:
            mutant = self.shares * self.colonies
            targets = rng.beta(mutant + 1, self.colonies - mutant + 1, (size, len(mutant)))
            spread = targets[:, ends] - limits
        # Mirrored about the end, or clones piled up against it would be matched half as often.
        targets[:, ends] = limits + spread * rng.choice([-1, 1], spread.shape)
        return targets
