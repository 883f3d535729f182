"""Simulate clone trees that grow deterministically, as an independent test of tree inference."""

import numpy as np
import pandas as pd

CHANGES = {
    "DNMT3A": ["R882H", "R736C", "Y735C", "R326C", "W860R"],
    "TET2": ["I1873T", "R1261C", "Q916*", "R544*"],
    "ASXL1": ["R693*", "Y591*"],
    "JAK2": ["V617F"],
    "SF3B1": ["K700E"],
    "SRSF2": ["P95H"],
    "TP53": ["R175H"],
}
DRIVERS = [(gene, change) for gene, changes in CHANGES.items() for change in changes]
VARIANTS = ["person", "age", "gene", "variant", "vaf", "depth", "true_fitness", "true_vaf"]
TRUTH = ["person", "gene", "variant", "other_gene", "other_variant", "relation"]


def _grow(size, ages, rng):
    """Return which clones hold which, their mean fitness at the visits, and their VAFs."""
    parents = None
    while True:
        # Clone 0 is the normal cells. Only acyclic draws are kept, so trees are uniform.
        if parents is None:
            parents = np.r_[0, rng.integers(size + 1, size=size)]
            step = np.eye(size + 1)[parents].T + np.eye(size + 1)
            holds = np.linalg.matrix_power(step, size) > 0
            if not holds[0].all():
                parents = None
                continue
            holds = holds[1:, 1:]
        # Redrawing only the history keeps the tree uniform despite the detection limit.
        fitness = rng.gamma(5, 0.028, (500, size)) @ holds
        onset = rng.uniform(0, 45, (500, size)) @ holds
        # Every advantage fades or strengthens slowly as the marrow ages.
        drift = rng.normal(-0.003, 0.005)
        clock, born = (t + drift * (t - 60) ** 2 / 2 for t in (ages, onset))
        cells = np.exp(fitness[..., None] * (clock - born[..., None])) * (ages > onset[..., None])
        vaf = holds @ cells / (2 * (rng.uniform(2e4, 1e5) + cells.sum(1, keepdims=True)))
        seen = np.flatnonzero((vaf.max(2) >= 0.01).all(1) & (vaf.max((1, 2)) < 0.48))
        if seen.size:
            return holds, fitness[seen[0]] * (1 + drift * (ages.mean() - 60)), vaf[seen[0]]


def simulate(people, *, rng, visits=5, interval=2, depth=2000):
    """Return the ``variants`` read at each visit, and the ``truth`` about each pair of them.

    Each person has two to four competing clones, each fitter than its parent. About one clone in
    ten has two variants. Every variant is heterozygous and reaches a true VAF of 1% at some visit.
    ``true_fitness`` is a clone's yearly growth rate over normal cells, averaged over the visits.
    ``relation`` says that the first variant is inside, around or apart from the other, or in the
    same clone. Each pair appears once, in the shuffled order of the person's variants.
    """
    rows, pairs = [], []
    for number in range(people):
        person, size = f"P{number + 1:04d}", rng.integers(2, 5)
        ages = rng.uniform(55, 75) + interval * np.arange(visits) + rng.uniform(-0.1, 0.1, visits)
        holds, fitness, vafs = _grow(size, ages, rng)
        clones = rng.permutation(np.repeat(np.arange(size), 1 + (rng.random(size) < 0.1)))
        names = [DRIVERS[i] for i in rng.choice(len(DRIVERS), len(clones), replace=False)]
        for i, (a, name) in enumerate(zip(clones, names, strict=True)):
            for age, vaf in zip(ages, vafs[a], strict=True):
                reads = max(1, round(depth * rng.gamma(16, 1 / 16)))
                chance = rng.beta(6000 * vaf, 6000 * (1 - vaf)) if vaf else 0
                read = rng.binomial(reads, chance) / reads
                rows.append((person, age, *name, read, reads, fitness[a], vaf))
            for b, other in zip(clones[i + 1 :], names[i + 1 :], strict=True):
                relation = ("apart", "around", "inside", "same")[holds[a, b] + 2 * holds[b, a]]
                pairs.append((person, *name, *other, relation))
    return pd.DataFrame(rows, columns=VARIANTS), pd.DataFrame(pairs, columns=TRUTH)
