"""Simulate serial VAFs from a birth-death branching process in a crowded marrow."""

import numpy as np
import pandas as pd

CHANGES = {"DNMT3A": "R882H R736C Y735C", "TET2": "I1873T R1261C Q916*", "ASXL1": "R693*"}
CHANGES |= {"SF3B1": "K700E K666N", "SRSF2": "P95L", "JAK2": "V617F", "TP53": "R273H"}
DRIVERS = [(gene, change) for gene, changes in CHANGES.items() for change in changes.split()]
COLUMNS = ["person", "age", "gene", "variant", "vaf", "depth", "true_fitness", "true_vaf"]
PAIRS = ["person", "gene", "variant", "other_gene", "other_variant", "relation"]
RELATIONS = {(0, 0): "apart", (1, 0): "around", (0, 1): "inside", (1, 1): "same"}


def _grow(rng, clones, ages):
    """Return fitness, ancestry and VAFs, redrawing until every clone reaches a VAF of 1%."""
    while True:
        cells, fitness, holds = np.zeros(clones + 1), np.zeros(clones + 1), np.eye(clones + 1)
        cells[0] = niche = rng.uniform(5e4, 2e5)  # Clone 0 is the normal stem cells.
        starts, founded, seen = np.sort(rng.uniform(0, ages[0] - 5, clones)), 0, []
        times = np.union1d(np.arange(0, ages[-1]), ages)
        for age, step in zip(times[1:], np.diff(times), strict=True):
            if founded < clones and age >= starts[founded]:
                founded += 1
                parent = rng.integers(founded) if rng.random() < 0.7 else 0
                if cells[parent] < 20:
                    parent = 0
                fitness[founded] = fitness[parent] + 0.04 + rng.gamma(4, 0.02)
                holds[:, founded] += holds[:, parent]
                cells[founded] = 40  # A clone is followed once it has forty cells.
            # Crowding slows all cells equally. Births and deaths follow Kendall's exact law.
            rate = fitness - 0.3 * np.log(cells.sum() / niche) + 1e-9
            growth, spread = np.exp(rate * step), 1 + 1.3 * np.expm1(rate * step) / rate
            lines = rng.binomial(cells.astype(int), np.minimum(growth / spread, 1))
            cells = lines + rng.poisson(rng.gamma(lines, spread - 1))
            if age in ages:
                seen.append((holds @ cells)[1:] / cells.sum() / 2)
        if np.max(seen, axis=0).min() >= 0.01 and cells[1:].all():
            return fitness[1:], holds[1:, 1:], np.transpose(seen)


def simulate(people, *, rng, visits=5, interval=2, depth=2000):
    """Return the ``variants`` read at each visit, and the ``truth`` about each pair of them.

    Each person has two to four clones, some with two variants, and all variants are heterozygous.
    ``true_fitness`` is the expected yearly growth rate of a clone over that of normal cells.
    """
    rng, rows, pairs = np.random.default_rng(rng), [], []
    for person in (f"P{number + 1:04}" for number in range(people)):
        ages = rng.uniform(55, 75) + interval * (np.arange(visits) + rng.uniform(-0.1, 0.1, visits))
        clones = rng.integers(2, 5)
        fitness, holds, vafs = _grow(rng, clones, ages)
        owners = rng.permutation(np.repeat(np.arange(clones), 1 + (rng.random(clones) < 0.1)))
        names = [DRIVERS[i] for i in rng.choice(len(DRIVERS), len(owners), replace=False)]
        for i, (clone, name) in enumerate(zip(owners, names, strict=True)):
            for age, vaf in zip(ages, vafs[clone], strict=True):
                reads = max(1, round(rng.gamma(12, depth / 12)))
                chance = rng.beta(5000 * vaf, 5000 * (1 - vaf)) if vaf else 0
                observed = rng.binomial(reads, chance) / reads
                rows.append((person, age, *name, observed, reads, fitness[clone], vaf))
            for other, other_name in zip(owners[i + 1 :], names[i + 1 :], strict=True):
                relation = RELATIONS[holds[clone, other], holds[other, clone]]
                pairs.append((person, *name, *other_name, relation))
    return pd.DataFrame(rows, columns=COLUMNS), pd.DataFrame(pairs, columns=PAIRS)
