"""Time the least-squares fit beside multistart lmfit, and compare their residuals.

    pip install lmfit && python benchmarks/fitness_least_squares.py

The peer has the authors' bounds, method and 50 uniform starts per clone. It is given three
advantages over their code: a vectorised residual, no plot curve per start, and its lowest sum of
squares as the winner. The people are drawn at random from SardiNIA, or simulated without it.
"""

import subprocess
import sys
from importlib.util import find_spec

import numpy as np
from timing import measure, report

from hemaclone import datasets, fitness
from hemaclone.fitness.paper.least_squares import fit_person, readings
from hemaclone.fitness.series import arrange

PEOPLE_OF_EACH_SIZE = 3


def lmfit_residual(person, generator):
    import lmfit

    clones, seen = range(len(person.copies)), ~np.isnan(person.vaf)

    def residual(parameters):
        values = parameters.valuesdict()
        rates, origins = (np.array([values[f"{name}{i}"] for i in clones]) for name in "st")
        cells = np.exp(rates * (person.ages[:, None] - origins))
        everyone = int(values["pool"]) + cells.sum(axis=1, keepdims=True)
        return (cells / everyone / person.copies - person.vaf)[seen]

    def from_a_random_start():
        bounds = {f"s{i}": (0, 1.3) for i in clones} | {"pool": (500, 200_000)}
        bounds |= {f"t{i}": (0, person.first_age[i]) for i in clones}
        parameters = lmfit.Parameters()
        for name, (low, high) in bounds.items():
            parameters.add(name, generator.uniform(low, high), min=low, max=high)
        with np.errstate(all="ignore"):
            return np.sum(lmfit.minimize(residual, parameters, "least_squares").residual ** 2)

    return min(from_a_random_start() for _ in range(50 * len(clones)))


def beside_lmfit(cohort):
    series = arrange(cohort)
    keep = fitness.threshold_filter(series)
    whole = fitness.fit_least_squares(series, keep=keep)
    usable = keep["kept"] & ~keep["synonymous"] & (np.diff(series.first) >= 3)
    sizes = whole.people.query("clones <= 4").sample(frac=1, random_state=0).groupby("clones")
    sample = sizes.head(PEOPLE_OF_EACH_SIZE).sort_values("clones")
    generator, total, residuals = np.random.default_rng(0), 0, []
    print("clones  lmfit CPU s  ours CPU ms  speed-up  our residual / lmfit's")
    for name, clones, rss in sample[["person", "clones", "rss"]].to_numpy():
        person = readings(series, np.flatnonzero(usable & (keep["person"] == name)))
        peer = measure(lambda p: residuals.append(lmfit_residual(p, generator)), person, repeats=1)
        ours = measure(fit_person, person, generator, repeats=5)
        total += peer.cpu
        times = f"{peer.cpu:13.2f}{ours.cpu * 1000:13.2f}{peer.cpu / ours.cpu:10.0f}"
        print(f"{clones:6}{times}{rss / residuals[-1]:14.7f}", flush=True)
    table = cohort[cohort["person"].isin(sample["person"])]
    ours = measure(fitness.fit_least_squares, table, keep=keep, threads=1)
    report(f"These {len(sample)} people, from a table to the result", ours)
    print(f"lmfit took {total:.1f} CPU s, or {total / ours.cpu:.0f} times as long")


def main():
    try:
        cohort, name = datasets.fabre2022(), "SardiNIA"
    except FileNotFoundError:
        cohort, name = fitness.simulate(349, rng=0), "Simulated cohort"
    if find_spec("lmfit"):
        print(name)
        beside_lmfit(cohort)
    else:
        print("lmfit is not installed, so the comparison is skipped.")
    series = arrange(cohort)
    report(f"{name}, DIF filter once arranged", measure(fitness.dif_filter, series))
    report(f"{name}, every variant", measure(fitness.fit_least_squares, cohort))
    for people in (350, 3500):
        timing = measure(fitness.fit_least_squares, fitness.simulate(people, rng=1), repeats=1)
        report(f"{people:,} simulated people", timing)
    crowded = fitness.simulate(1, variants_per_person=80, synonymous=0, rng=2)
    for clones in (15, 50):
        timing = measure(fitness.fit_least_squares, crowded.head(4 * clones), repeats=1)
        report(f"One simulated person with {clones} variants", timing)
    script = "from hemaclone import fitness as f; f.fit_least_squares(f.simulate(10, rng=0))"
    timing = measure(subprocess.run, [sys.executable, "-c", script], check=True, repeats=1)
    report("First call in a new process, already compiled", timing)


if __name__ == "__main__":
    main()
