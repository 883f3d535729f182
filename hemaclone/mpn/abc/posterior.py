"""The result of `fit_abc`: weighted particles, and how they changed as the tolerance fell."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone.mpn.abc.smc import Generation, effective_size
from hemaclone.mpn.model import PARAMETERS
from hemaclone.mpn.posterior import Posterior
from hemaclone.parallel import Seed

_FEW = 30


@dataclass(frozen=True, eq=False, repr=False)
class ABCPosterior(Posterior):
    """A `Posterior` made of weighted particles. Every summary respects the weights.

    The Bayes factor is NaN if the prior rules out a hypothesis, which is then never simulated.

    Attributes
    ----------
    history
        A row per generation: ``tolerance``, ``simulations``, ``acceptance``, ``effective_size``,
        ``p_fetal``, and columns such as ``delta_mean``, ``delta_lower`` and ``delta_upper``.
    stopped
        Why the run ended: ``"tolerance"`` if it reached the one asked for, or ``"budget"``.
    """

    history: pd.DataFrame
    stopped: str
    _last: Generation

    @property
    def tolerance(self) -> float:
        """The largest root-mean-square error that the particles were allowed."""
        return self._last.tolerance

    @property
    def effective_size(self) -> float:
        """The number of equally weighted draws that the particles are worth."""
        return effective_size(self._last.weights)

    @property
    def summary(self) -> pd.DataFrame:
        return pd.DataFrame(self._last.estimates, PARAMETERS, ["mean", "lower", "upper"])

    @property
    def points(self) -> pd.DataFrame:
        particles = pd.DataFrame(self._last.parameters, columns=PARAMETERS)
        return particles.assign(weight=self._last.weights)

    def draws(self, size: int = 4000, *, rng: Seed = None) -> pd.DataFrame:
        drawn = np.random.default_rng(rng).choice(self._last.parameters, size, p=self._last.weights)
        return pd.DataFrame(drawn, columns=PARAMETERS)

    @property
    def method(self) -> str:
        return f"ABC posterior at tolerance {self.tolerance:.2g}"

    def _caption(self) -> list[str]:
        lines = super()._caption()
        rarer = min(self._last.fetal.sum(), (~self._last.fetal).sum())
        if self.prior.p_fetal in (0, 1):
            lines[1] = f"P(fetal onset) = {self.p_fetal:g}, as the prior assumes."
        elif rarer < _FEW:
            lines.insert(2, f"The Bayes factor is rough: one hypothesis has {rarer} particles.")
        return lines
