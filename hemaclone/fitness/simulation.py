"""Simulated cohorts, grown cell by cell from the birth-death process that the fit approximates."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hemaclone.birth_death import RENEWAL_RATE, advance
from hemaclone.parallel import Seed

GENES = {
    "DNMT3A": (0.30, 0.07),
    "TET2": (0.30, 0.11),
    "ASXL1": (0.08, 0.13),
    "TP53": (0.08, 0.09),
    "PPM1D": (0.07, 0.11),
    "SF3B1": (0.07, 0.17),
    "JAK2": (0.04, 0.19),
    "SRSF2": (0.04, 0.28),
    "U2AF1": (0.02, 0.30),
}
"""Each gene's share of the variants and the median fitness of those that grow, rounded from the
order of things in published cohorts."""


def simulate(
    people: int = 200,
    *,
    visits: int = 4,
    interval: float = 3.5,
    depth: int = 1000,
    variants_per_person: float = 3,
    neutral: float = 0.3,
    synonymous: float = 0.1,
    shared: float = 0.03,
    genes: Mapping[str, tuple[float, float]] = GENES,
    speed: float = 1,
    overdispersion: float = 5e-4,
    artefacts: float = 0,
    pool_size: int = 100_000,
    rng: Seed = None,
) -> pd.DataFrame:
    """Simulate serial sequencing of people with clonal haematopoiesis.

    Each person's clones share one pool of normal stem cells, so they compete. Sizes at the first
    visit are log-normal, around a VAF of 0.6%.

    Parameters
    ----------
    visits, interval
        The number of visits, and about how many years lie between them.
    neutral, synonymous, shared
        The share of other variants that have no advantage, the share that are synonymous (and
        have none), and the share that sit in the same cells as the person's previous variant.
    speed
        Multiplies every fitness.
    overdispersion
        The correlation between reads; 0 makes them binomial.
    artefacts
        The share of readings to which false reads add a VAF of 0.005.

    Returns
    -------
    A table like that of `hemaclone.io.read_variants`, with ``true_fitness``, ``true_vaf`` and
    ``true_clone``.

    Examples
    --------
    >>> cohort = simulate(10, visits=3, rng=0)
    >>> cohort["person"].nunique(), cohort.groupby("variant").size().unique().tolist()
    (10, [3])
    """
    generator = np.random.default_rng(rng)
    person = np.repeat(np.arange(people), 1 + generator.poisson(variants_per_person - 1, people))
    count = len(person)
    shares, medians = np.array(list(genes.values())).T
    gene = generator.choice(len(genes), count, p=shares / shares.sum())
    silent = generator.random(count) < synonymous
    grows = ~silent & (generator.random(count) >= neutral)
    founder = (np.diff(person, prepend=-1) > 0) | (generator.random(count) >= shared)
    clone = np.cumsum(founder) - 1
    fitness = (grows * speed * medians[gene] * generator.lognormal(0, 0.45, count))[founder]

    gaps = interval * generator.uniform(0.8, 1.2, (people, visits - 1))
    ages = np.column_stack([generator.uniform(55, 80, people), gaps]).cumsum(axis=1).round(2)
    cells = [np.ceil(pool_size * generator.lognormal(np.log(0.012), 1.3, len(fitness)))]
    for years in np.diff(ages)[person[founder]].T:
        cells.append(advance(cells[-1], RENEWAL_RATE + fitness, RENEWAL_RATE, years, generator))
    sizes = pd.DataFrame(np.column_stack(cells))
    everyone = pool_size + sizes.groupby(person[founder]).transform("sum")
    vaf = (sizes / everyone / 2).to_numpy()[clone].ravel()

    offered = vaf + 0.005 * (generator.random(len(vaf)) < artefacts)
    if overdispersion > 0:
        offered = generator.beta(offered / overdispersion + 1e-12, (1 - offered) / overdispersion)
    depths = generator.poisson(depth, len(vaf))
    alt_reads = generator.binomial(depths, offered)
    each = np.repeat(np.arange(count), visits)
    return pd.DataFrame(
        {
            "person": [f"simulated-{number + 1}" for number in person[each]],
            "age": ages[person].ravel(),
            "gene": np.array(list(genes), object)[gene[each]],
            "variant": [f"variant-{number + 1}" for number in each],
            "consequence": np.where(silent, "synonymous", "missense").astype(object)[each],
            "vaf": alt_reads / depths,
            "depth": depths,
            "alt_reads": alt_reads,
            "true_fitness": fitness[clone[each]],
            "true_vaf": vaf,
            "true_clone": clone[each],
        }
    )
