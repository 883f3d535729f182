"""The default fit: the posterior from the exact likelihood."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.birth_death import Floats
from hemaclone.mpn.grid import Grid, integrate
from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.model import DEPTH, DIVISION_RATE, K_M, PARAMETERS, POOL_SIZE, Constants
from hemaclone.mpn.posterior import Posterior
from hemaclone.mpn.prior import Prior
from hemaclone.mpn.read import read_patients
from hemaclone.parallel import Seed
from hemaclone.uncertainty import INTERVAL, DoubtfulResultWarning

DEFAULT_PRIOR = Prior()

# Rank-1 lattices, which fill the unit cube evenly with few points: (size, generator).
_LATTICES = {False: (307, (1, 63, 160)), True: (55, (1, 1, 34))}
_CROWDED = 8  # times the prior's share, in the outer twentieth of its range
_IMPOSSIBLE = -60  # one patient's log-likelihood; the largest clone a float can hold has about -40


@dataclass(frozen=True, eq=False, repr=False)
class ExactPosterior(Posterior):
    """A `Posterior` computed by quadrature, so that it has no sampling noise."""

    fetal: Grid
    after_birth: Grid

    @property
    def method(self) -> str:
        return "Exact posterior"

    @property
    def _parts(self) -> list[tuple[float, Grid]]:
        return [(1 - self.p_fetal, self.after_birth), (self.p_fetal, self.fetal)]

    def cdf(self, parameter: str, values: Floats) -> Floats:
        """Return the posterior probability that a parameter is at most each value."""
        axis = PARAMETERS.index(parameter)
        return np.sum([share * grid.cdf(axis, values) for share, grid in self._parts], axis=0)

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = {}
        for axis, name in enumerate(PARAMETERS):
            edges = np.union1d(self.fetal.edges[axis], self.after_birth.edges[axis])
            mean = sum(share * grid.mean(axis) for share, grid in self._parts)
            rows[name] = [mean, *np.interp(INTERVAL, self.cdf(name, edges), edges)]
        return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "lower", "upper"])

    @cached_property
    def points(self) -> pd.DataFrame:
        tables = []
        for share, grid in self._parts:
            if share > 1e-9:
                size, generator = _LATTICES[grid is self.fetal]
                lattice = (np.outer(np.arange(size), generator) % size + 0.5) / size
                table = pd.DataFrame(grid.transform(lattice), columns=PARAMETERS)
                tables.append(table.assign(weight=share / size))
        return pd.concat(tables, ignore_index=True)

    def draws(self, size: int = 4000, *, rng: Seed = None) -> pd.DataFrame:
        generator = np.random.default_rng(rng)
        uniforms, fetal = generator.random((size, 3)), generator.random(size) < self.p_fetal
        values = np.empty((size, 3))
        values[fetal] = self.fetal.transform(uniforms[fetal])
        values[~fetal] = self.after_birth.transform(uniforms[~fetal])
        return pd.DataFrame(values, columns=PARAMETERS)


def fit(
    patients: io.Source,
    *,
    prior: Prior = DEFAULT_PRIOR,
    detection_vaf: float | None = None,
    conditioned: bool = True,
    k_m: float = K_M,
    division_rate: float = DIVISION_RATE,
    pool_size: float = POOL_SIZE,
    resolution: float = 0.01,
    switch: float | None = None,
    depth: float = DEPTH,
) -> ExactPosterior:
    """Estimate when a driver mutation arises and how fast its clone grows.

    Fits the model of Hermange et al. (2022) to one measurement per patient, with the exact
    likelihood of its birth-death process. All patients share the parameters. Single measurements
    say little about q, so compare its posterior with its prior.

    Parameters
    ----------
    patients
        A table or file with ``age``, and ``mutant`` and ``total`` colonies, ``clonal_fraction``
        or ``vaf``. See `read_patients`. Counts are binomial, and so are the reads behind a VAF
        near 0.5. A VAF clearly above 0.5 shows a clone of at least that share of cells.
    prior
        The priors on Δ, q, λ and the fetal hypothesis.
    detection_vaf
        The limit of the assay that found the patients. Give it whenever smaller clones would
        have been missed; otherwise their absence reads as early onset or fast growth.
    conditioned
        Whether to allow for every patient being a known carrier. The paper does not, which
        makes onset look too early.
    k_m, division_rate, pool_size
        See `Constants`. ``k_m`` matters only for VAFs and the detection limit.
    resolution
        A fraction of exactly 0 is read as "below this share of cells", and exactly 1 as "within
        this of all cells".
    switch
        Use the paper's hybrid model, deterministic from this many cells (the paper: 2,000).
        As in the paper, colony counts are then taken as exact fractions, and a VAF near 0.5 shows
        only that the clone is nearly full.
    depth
        The reads behind each VAF, where the table has no ``depth``. ``np.inf`` means no noise.

    Examples
    --------
    >>> patients = pd.DataFrame(
    ...     {"age": [34, 63, 37, 23, 82], "clonal_fraction": [0.212, 0.292, 0.086, 0.216, 0.523]}
    ... )
    >>> fit(patients).summary.round(2)
                 mean  lower  upper
    delta        0.04   0.03   0.05
    q            0.57   0.07   0.93
    mean_onset  36.28  19.33  48.86
    """
    constants = Constants(k_m, division_rate, pool_size)
    likelihood = Likelihood(
        read_patients(patients), constants, detection_vaf, conditioned, resolution, switch, depth
    )
    posterior = exact_posterior(likelihood, prior)
    for doubt in posterior.doubts:
        warnings.warn(doubt, DoubtfulResultWarning, stacklevel=2)
    return posterior


def exact_posterior(likelihood: Likelihood, prior: Prior) -> ExactPosterior:
    """Integrate both hypotheses and weigh one against the other."""
    fetal, after_birth = (integrate(likelihood, prior, fetal=flag) for flag in (True, False))
    log_bayes_factor = fetal.log_evidence - after_birth.log_evidence
    draft = ExactPosterior(likelihood, prior, log_bayes_factor, (), fetal, after_birth)
    return replace(draft, doubts=_doubts(draft))


def _doubts(posterior: ExactPosterior) -> tuple[str, ...]:
    doubts = []
    if any(share > 1e-3 and not grid.converged for share, grid in posterior._parts):
        doubts.append(
            "The quadrature did not reach its usual accuracy, which happens when the patients "
            "are very unlikely under the model. Check the units of age and fraction."
        )
    by_patient = posterior.likelihood.by_patient(posterior.draws(1, rng=0))[0]
    if by_patient.min() < _IMPOSSIBLE:
        doubts.append(
            f"The patient {posterior.likelihood.who(int(by_patient.argmin()))} is all but "
            "impossible under the fit, and may have forced it. Check their age and measurement."
        )
    for name in ("delta", "mean_onset"):
        low, high = posterior.prior.bounds(name)
        cuts = np.array([0.95 * low + 0.05 * high, 0.05 * low + 0.95 * high])
        below, within = posterior.cdf(name, cuts)
        crowded = {high: 1 - within} | ({low: below} if name == "delta" else {})
        doubts.extend(
            f"The posterior of {name} piles up at {limit:g}, where its prior ends, so the prior "
            f"sets the estimate. Widen it with prior=mpn.Prior({name}=(low, high))."
            for limit, share in crowded.items()
            if share > 0.05 * _CROWDED and not hasattr(getattr(posterior.prior, name), "ppf")
        )
    return tuple(doubts)
