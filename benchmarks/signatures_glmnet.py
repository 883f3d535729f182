"""Time the elastic net's cross-validation grid beside R's glmnet and python-glmnet.

    apt-get install r-cran-glmnet
    uv venv glmnet-venv && uv pip install -p glmnet-venv python-glmnet
    OMP_NUM_THREADS=1 python benchmarks/signatures_glmnet.py --python glmnet-venv/bin/python

python-glmnet is GPL, so it stays in an environment of its own. The sorted cells are read from
HEMACLONE_REFERENCE. Each program is timed warm and on one thread, from a matrix in memory to the
deviance of 10 alphas x 91 penalties. Errors are against R's glmnet at a threshold of 1e-14. The
peers run at their default threshold and at a tighter one. The large sets are simulated.
"""

import argparse
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from scripts import report_first_calls, run_script
from timing import measure, report

from hemaclone.signatures.elastic_net.solver import ALPHAS, PENALTIES, cross_validate, solve

# Each peer prints its wall time, its CPU time and then the deviances, one alpha after another.
R_GLMNET = """
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
rows <- unname(as.matrix(read.table(arguments[1])))
y <- rows[, 1] + 1; folds <- rows[, 2]; x <- rows[, -(1:2)]
grid <- function(alphas) sapply(alphas, function(alpha) {
  total <- 0
  for (fold in unique(folds)) {
    held <- folds == fold
    fit <- suppressWarnings(glmnet(x[!held, ], factor(y[!held]), "multinomial", alpha = alpha,
      lambda = exp(20:-70 / 10), standardize = FALSE, thresh = as.numeric(arguments[2]),
      maxit = 1e8))
    p <- predict(fit, x[held, ], type = "response")
    for (i in seq_len(sum(held)))
      total <- total - 2 * log(pmin(pmax(p[i, y[held][i], ], 1e-5), 1 - 1e-5))
  }
  total / length(y)
})
invisible(grid(1))
time <- system.time(deviance <- grid(1:10 / 10))
cat(sprintf("%.15g", c(time[3], time[1] + time[2], deviance)))
"""
PYTHON_GLMNET = """
import sys, time
import numpy as np
from glmnet import LogitNet
rows = np.loadtxt(sys.argv[1])
y, folds, x = rows[:, 0].astype(int), rows[:, 1], rows[:, 2:]
penalties = np.exp(np.arange(20, -71, -1) / 10)
def path(alpha):
    total = 0
    for held in (folds == fold for fold in np.unique(folds)):
        fit = LogitNet(alpha=alpha, lambda_path=penalties, standardize=False, n_splits=0,
                       tol=float(sys.argv[2]), max_iter=10**8).fit(x[~held], y[~held])
        odds = np.exp(np.tensordot(x[held], fit.coef_path_, (1, 1)) + fit.intercept_path_)
        own = odds[np.arange(held.sum()), y[held]] / odds.sum(axis=1)
        total -= 2 * np.log(own.clip(1e-5, 1 - 1e-5)).sum(axis=0)
    return total / len(y)
path(1.0)
wall, cpu = time.perf_counter(), time.process_time()
deviance = [path(alpha) for alpha in np.arange(1, 11) / 10]
print(time.perf_counter() - wall, time.process_time() - cpu, *np.ravel(deviance))
"""


def sorted_cells(model):
    folder = Path(os.environ["HEMACLONE_REFERENCE"], "signatures", "inputs")
    labels = pd.read_table(folder / "corces_labels_folds.tsv", index_col=0)
    values = pd.read_table(folder / "corces_train.tsv.gz", index_col=0, keep_default_na=False)
    x = values.loc[(folder / f"genes_{model}.txt").read_text().split(), labels.index].T
    return (x - x.median()).to_numpy(), pd.factorize(labels["class"])[0], labels["foldid"]


def simulate(samples, effect, genes=20_000):
    """Three overlapping classes that differ in 60 genes, under ten factors shared by all genes."""
    rng, classes = np.random.default_rng(samples), np.arange(samples) % 3
    x = rng.normal(size=(samples, genes))
    x += 0.3 * rng.normal(size=(samples, 10)) @ rng.normal(size=(10, genes))
    x *= rng.lognormal(-0.3, 0.3, genes)
    x[:, :60] += effect * rng.normal(size=(3, 60))[classes]
    return x, classes, np.arange(samples) % 5


def run_peer(program, source, data, threshold):
    x, classes, folds = data
    rows = np.column_stack([classes, folds, x])
    timing, deviance = run_script(program, source, lambda path: np.savetxt(path, rows), threshold)
    return timing, np.reshape(deviance, (len(ALPHAS), len(PENALTIES))).T


def accuracy(deviance, exact):
    choice = "the same" if deviance.argmin() == exact.argmin() else "ANOTHER"
    return f"    deviance within {np.abs(deviance / exact - 1).max():.2%}, {choice} choice"


def beside_peers(data, peers):
    ours = measure(cross_validate, *data, threads=1)
    report(f"Sorted cells, 12 x {data[0].shape[1]:,}, the whole grid", ours)
    _, exact = run_peer("Rscript", R_GLMNET, data, 1e-14)
    print(accuracy(cross_validate(*data), exact))
    for name, (program, source) in peers.items():
        for threshold in (1e-7, 1e-12):
            timing, deviance = run_peer(program, source, data, threshold)
            report(f"  {name} at {threshold:g}: {timing.cpu / ours.cpu:.1f} times as long", timing)
            print(accuracy(deviance, exact))
    setting = {"alpha": ALPHAS[0], "penalty": PENALTIES[-1]}
    fits = measure(lambda: [solve(*data[:2], **setting) for _ in range(100)])
    report("  100 single fits at the grid's densest corner", fits)


def first_call():
    script = (
        "from hemaclone.signatures.elastic_net.solver import solve;"
        "solve([[0], [1]], [0, 1], alpha=0.5, penalty=0.1)"
    )
    report_first_calls(script)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", help="an interpreter that has python-glmnet")
    peers = {"R glmnet": ("Rscript", R_GLMNET)}
    if python := parser.parse_args().python:
        peers["python-glmnet"] = (python, PYTHON_GLMNET)
    else:
        print("No --python was given, so python-glmnet is skipped.")
    if shutil.which("Rscript") and os.environ.get("HEMACLONE_REFERENCE"):
        for model in ("bullinger", "genomewide"):
            beside_peers(sorted_cells(model), peers)
    else:
        print("The comparison needs R and HEMACLONE_REFERENCE, so it is skipped.")
    cross_validate(*simulate(15, 1, genes=100))
    for samples, effect in [(100, 0.6), (700, 0.25)]:
        timing = measure(cross_validate, *simulate(samples, effect), repeats=1)
        report(f"Simulated, {samples} x 20,000, 5 folds, all cores", timing)
    first_call()


if __name__ == "__main__":
    main()
