"""Questions about a fit: would it find a known truth, and what does it owe to its assumptions?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import parallel
from hemaclone.mpn.exact import exact_posterior
from hemaclone.mpn.likelihood import Likelihood
from hemaclone.mpn.model import PAPER_SWITCH, PARAMETERS, Model
from hemaclone.mpn.posterior import Posterior
from hemaclone.mpn.prior import Prior
from hemaclone.mpn.simulation import simulate
from hemaclone.uncertainty import INTERVAL

AFTER_BIRTH = Prior(p_fetal=0)
_DRAWS = 20_000


def recovery(
    truth: Model | None = None,
    *,
    patients: int = 15,
    cohorts: int = 100,
    prior: Prior = AFTER_BIRTH,
    rng: parallel.Seed = None,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
    **design: Any,
) -> pd.DataFrame:
    """Simulate cohorts with known parameters and fit each one.

    Parameters
    ----------
    truth
        The model behind every cohort. By default each cohort's parameters are drawn from the
        prior, and then 90% intervals must hold the truth nine times in ten.
    **design
        Passed to `simulate`: ``ages``, ``measure``, ``colonies`` and ``detection_vaf``.

    Returns
    -------
    A row per cohort and parameter: ``cohort``, ``parameter``, ``truth``, ``mean``, the 90%
    interval (``lower``, ``upper``) and whether it ``covered`` the truth.
    """

    def one(cohort: int, generator: np.random.Generator) -> pd.DataFrame:
        model = truth or Model(*prior.sample(1, rng=generator).iloc[0])
        table = simulate(model, patients, rng=generator, **design)
        likelihood = Likelihood(table, model.constants, design.get("detection_vaf"), depth=np.inf)
        summary = exact_posterior(likelihood, prior).summary.reset_index(names="parameter")
        return summary.assign(cohort=cohort, truth=[getattr(model, name) for name in PARAMETERS])

    fits = parallel.run_seeded(one, range(cohorts), rng=rng, threads=threads, progress=progress)
    table = pd.concat(fits, ignore_index=True)
    table = table[["cohort", "parameter", "truth", "mean", "lower", "upper"]]
    return table.assign(covered=table["truth"].between(table["lower"], table["upper"]))


def sensitivity(
    posterior: Posterior,
    *,
    division_rate: Sequence[float] = (365.25 / 60, 365.25 / 30, 365.25 / 15),
    pool_size: Sequence[float] = (25_000, 100_000, 400_000),
    switch: Sequence[float] = (500, PAPER_SWITCH, np.inf),
) -> pd.DataFrame:
    """Refit the patients with one assumption changed at a time, and report Δ.

    The data fix the growth rate α·Δ, so the prior range of Δ is scaled with 1/α to keep the
    same growth rates in reach. An infinite ``switch`` is the exact process. All ``switch`` rows
    read counts and VAFs as `fit` does with a switch, so that they compare with each other.

    Returns
    -------
    A row per refit: ``assumption``, ``value``, the ``delta`` mean with its 90% interval
    (``lower``, ``upper``), and the ``growth_rate`` per year.
    """
    likelihood, constants = posterior.likelihood, posterior.constants
    assumptions = {"division_rate": division_rate, "pool_size": pool_size, "switch": switch}
    rows = []
    for name, values in assumptions.items():
        for value in values:
            if name == "switch":
                changed = replace(likelihood, switch=min(value, 1e300))
            else:
                changed = replace(likelihood, constants=replace(constants, **{name: value}))
            rate = changed.constants.division_rate
            prior = _rescaled(posterior.prior, constants.division_rate / rate)
            mean, lower, upper = exact_posterior(changed, prior).summary.loc["delta"]
            rows.append([name, value, mean, lower, upper, mean * rate])
    columns = ["assumption", "value", "delta", "lower", "upper", "growth_rate"]
    return pd.DataFrame(rows, columns=columns)


def _rescaled(prior: Prior, factor: float) -> Prior:
    if factor == 1:
        return prior
    low, high = prior.bounds("delta")
    return replace(prior, delta=(low * factor, min(high * factor, 1)))


def compare(posteriors: Mapping[str, Posterior], *, rng: parallel.Seed = None) -> pd.DataFrame:
    """Compare two separately fitted cohorts, such as JAK2 and CALR.

    Returns
    -------
    By parameter: each cohort's mean, the ``difference`` (second minus first) with its 90%
    interval (``lower``, ``upper``), and ``p_greater``, the probability that it is above zero.
    """
    if len(posteriors) != 2:
        raise ValueError(f"Give exactly two named posteriors, not {len(posteriors)}.")
    generator = np.random.default_rng(rng)
    first, second = (posterior.draws(_DRAWS, rng=generator) for posterior in posteriors.values())
    difference = second - first
    lower, upper = difference.quantile(list(INTERVAL)).to_numpy()
    means = pd.DataFrame({name: fit.summary["mean"] for name, fit in posteriors.items()})
    return means.assign(
        difference=means.iloc[:, 1] - means.iloc[:, 0],
        lower=lower,
        upper=upper,
        p_greater=(difference > 0).mean(),
    )
