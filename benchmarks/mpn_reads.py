"""How read noise and second copies move `mpn.fit`: ``python benchmarks/mpn_reads.py [COHORTS]``.

Each simulated cohort of 100 is fitted with its homozygous patients censored, as `mpn.fit` does,
with them left out, and with every VAF above 0.5 left out and the rest taken as exact. The fit to
the same clones with no noise and no second copy shows how much of the bias is the prior's.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

from hemaclone import mpn
from hemaclone.mpn.likelihood import Likelihood

PATIENTS, DEPTH = 100, 500


def never(cells, rng):
    return np.zeros(len(cells))


def by_chance(cells, rng):
    """Three clones in ten, whatever their size, have two copies in any share of their cells."""
    return (rng.random(len(cells)) < 0.3) * rng.random(len(cells))


def with_growth(cells, rng):
    """Each new cell has one chance in 50,000 of founding a line that grows three times as fast."""
    at_gain = 1 + rng.exponential(50_000, len(cells))
    return (cells > at_gain) * expit(2 * np.log(cells / at_gain) - np.log(at_gain))


def fits(model, second_copy, rng):
    truth = mpn.simulate(model, PATIENTS, rng=rng)
    fraction = truth["clonal_fraction"].clip(upper=1 - 1e-15).to_numpy()
    cells = fraction / (1 - fraction) * model.constants.cells_per_odds(model.delta)
    clean = truth[["age"]].assign(vaf=model.constants.vaf(cells, model.delta))
    reads = rng.binomial(DEPTH, clean["vaf"] * (1 + second_copy(cells, rng)))
    read = clean.assign(vaf=reads / DEPTH)
    homozygous = Likelihood(read, depth=DEPTH).homozygous
    for method, patients, depth in [
        ("no noise or second copy", clean, np.inf),
        ("censored", read, DEPTH),
        ("homozygous left out", read[~homozygous], DEPTH),
        ("above 0.5 left out", read[read["vaf"] <= 0.5], np.inf),
    ]:
        summary = mpn.fit(patients, depth=depth).summary
        row = {"method": method, "homozygous": homozygous.mean()}
        for name in ("delta", "mean_onset"):
            (mean, lower, upper), true = summary.loc[name], getattr(model, name)
            row |= {f"{name} bias": mean - true, f"{name} covered": lower <= true <= upper}
        yield row


def main(cohorts=60):
    warnings.simplefilter("ignore")
    for gene in ("JAK2", "CALR"):
        for second_copy in (never, by_chance, with_growth):
            streams = map(np.random.default_rng, range(cohorts))
            rows = [row for rng in streams for row in fits(getattr(mpn, gene), second_copy, rng)]
            table = pd.DataFrame(rows).groupby("method", sort=False).mean()
            print(gene, second_copy.__name__, table.round(4).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
