"""Time and accuracy of the network clustering, on one thread.

    python benchmarks/subgroups.py [speed] [reference] [tcga] [accuracy] [--replicates 5]

``reference`` needs $HEMACLONE_REFERENCE, and ``tcga`` needs the published data.
The peer, clustNet 1.2.0 in R, took 533 CPU s for an ARI of 0.74 on the first reference simulation.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from timing import measure, report

from hemaclone import datasets, subgroups
from hemaclone.subgroups.engine import em
from hemaclone.subgroups.engine.problem import prepare
from hemaclone.subgroups.engine.search import adjusted_rand

# Clusters, variables, covariates, and the mean ARI that Bayer et al. report.
PUBLISHED = [
    (2, 20, 5, 0.697),
    (2, 20, 10, 0.746),
    (4, 20, 5, 0.682),
    (4, 20, 10, 0.677),
    (6, 10, 5, 0.254),
    (6, 15, 5, 0.539),
    (6, 20, 0, 0.219),
    (6, 20, 2, 0.414),
    (6, 20, 4, 0.612),
    (6, 20, 5, 0.645),
    (6, 20, 6, 0.708),
    (6, 20, 10, 0.547),
    (8, 20, 5, 0.591),
    (8, 20, 10, 0.529),
]


def timed_fit(name, table, n_clusters, **options):
    found = []

    def fit():
        found.append(subgroups.fit(table, n_clusters, threads=1, **options))

    report(name, measure(fit, repeats=1))
    return found[0]


def ari(truth, found):
    return adjusted_rand(truth.to_numpy(), found.to_numpy())


def speed(_):
    for size in (147, 1470):
        simulated = subgroups.simulate(9, 57, 2, sizes=[size] * 9, rng=100)
        table, name = simulated.table, f"simulated {9 * size:,} x 59"
        mixture = timed_fit(f"{name}, K = 9", table, 9, covariates=simulated.covariates)
        print(f"  ARI {ari(simulated.labels, mixture.labels):.3f}", flush=True)
        gappy = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
        report("  classify", measure(mixture.classify, table, repeats=1))
        report("  classify, 5% of cells missing", measure(mixture.classify, gappy, repeats=1))


def reference(_):
    folder = Path(os.environ["HEMACLONE_REFERENCE"]) / "subgroups"
    for seed in (1, 2):
        table = pd.read_csv(folder / f"sim_k4_v20_c5_seed{seed}.csv")
        truth = table.pop("true_cluster")
        mixture = timed_fit(f"reference simulation {seed}", table, 4, covariates=table.columns[20:])
        print(f"  ARI {ari(truth, mixture.labels):.4f}", flush=True)


def tcga(_):
    table, _ = datasets.bayer2025()
    options = {"covariates": ["Age", "Gender"], "favoured_edges": datasets.string_pairs("tcga")}
    mixture = timed_fit("TCGA, K = 22", table, 22, edge_penalty=16, **options)
    print(mixture, mixture.restarts, sep="\n")


def accuracy(options):
    """Beside the fit: the true parameters, and the same model fitted from the true labels."""
    for *setting, published in PUBLISHED:
        rows = []
        for seed in range(options.first_seed, options.first_seed + options.replicates):
            simulated = subgroups.simulate(*setting, rng=seed)
            mixture = subgroups.fit(
                simulated.table, setting[0], covariates=simulated.covariates, threads=1
            )
            found = [mixture.labels, simulated.best_labels, from_truth(simulated)]
            rows.append([ari(simulated.labels, labels) for labels in found])
        ours, true, informed = np.mean(rows, axis=0)
        print(
            f"{setting}: ARI {ours:.3f}, true parameters {true:.3f}, "
            f"started at the truth {informed:.3f}, published {published}",
            flush=True,
        )


def from_truth(simulated):
    unset = dict.fromkeys(["favoured_edges", "forbidden_edges", "cuts"])
    data = prepare(
        simulated.table, covariates=simulated.covariates, chi=0.5, edge_penalty=8, **unset
    )
    known = pd.get_dummies(simulated.labels).to_numpy(float).T.copy()
    state = em.State([data.no_edges()] * len(known), known)
    settled = em.settle(data, state, 200, np.random.default_rng(0))
    return pd.Series(settled.memberships.argmax(axis=0))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, reference, tcga, accuracy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed"], help=", ".join(parts))
    parser.add_argument("--replicates", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    timed_fit(
        "first call, 40 patients", subgroups.simulate(2, 5, 1, sizes=[20, 20], rng=0).table, 2
    )
    for name in arguments.parts:
        parts[name](arguments)
