"""Time and validate the Bayesian fitness model: ``python benchmarks/fitness.py``.

The SardiNIA and Bolton parts need ``hemaclone fetch``. Everything else is simulated.
"""

import numpy as np
import pandas as pd
from timing import measure, report

from hemaclone import datasets, fitness
from hemaclone.fitness.backtesting import LARGE

KEY = ["person", "gene", "variant"]
SETTINGS = {
    "3 visits, 3.5 years apart": {},
    "5 yearly visits": {"visits": 6, "interval": 1, "depth": 2000},
    "4 times as fast, yearly": {"visits": 5, "interval": 1, "speed": 4},
    "80% neutral": {"neutral": 0.8},
    "false reads in 20%": {"artefacts": 0.2},
}


def validate(settings, seed):
    cohort = fitness.simulate(200, synonymous=0.2, rng=seed, **settings)
    last = cohort.groupby(KEY).cumcount(ascending=False) == 0
    clones = fitness.fit(cohort[~last]).clones.merge(cohort.loc[last, [*KEY, "true_fitness"]])
    clones = clones.merge(fitness.dif_filter(cohort[~last])[[*KEY, "z"]]).query("~synonymous")
    grows = clones["true_fitness"] > 0
    # DIF gets the cut-off that an oracle would choose for a false discovery rate of 5%.
    ranked = grows[clones["z"].sort_values(ascending=False).index]
    within = np.flatnonzero((~ranked).expanding().mean() <= 0.05)
    covered = clones["true_fitness"].between(clones["lower"], clones["upper"])
    scores = fitness.backtest(cohort).summary.loc["all"]
    return {
        "false discoveries": (clones["growing"] & ~grows).sum() / max(clones["growing"].sum(), 1),
        "power": clones["growing"][grows].mean(),
        "DIF power": ranked.iloc[: within.max(initial=-1) + 1].sum() / grows.sum(),
        "coverage": covered.mean(),
        "coverage if growing": covered[grows].mean(),
        "forecast coverage": scores["coverage"],
        "error / carried": scores["error"] / scores["carried"],
    }


def crossed(cohort, **options):
    """Backtest each half of the people with a prior from all visits of the other half."""
    odd = pd.factorize(cohort["person"])[0] % 2 == 1
    halves = [
        fitness.backtest(cohort[half], prior=fitness.fit(cohort[~half]).prior, **options).table
        for half in (odd, ~odd)
    ]
    return fitness.Backtest(pd.concat(halves, ignore_index=True))


def sardinia():
    cohort = datasets.fabre2022()
    report("fit, SardiNIA", measure(lambda: fitness.fit(cohort).clones))
    test = fitness.backtest(cohort)
    print("Last visits, hidden from all fitting:", test, sep="\n")
    uncalled = test.table["largest"] < 0.005
    parts = {"below 0.5%": uncalled, "0.5% to 2%": ~uncalled & (test.table["largest"] < LARGE)}
    print(pd.DataFrame({name: test.score(rows) for name, rows in parts.items()}).T.round(4))
    print("With a prior from the other half of the people:", crossed(cohort), sep="\n")


def bolton():
    cohort = datasets.bolton2020_serial()
    borrowed = fitness.backtest(cohort, fewest_visits=2, prior=fitness.pretrained())
    print("Bolton's second visits, with the shipped prior:", borrowed, sep="\n")
    print("With a prior from the other half:", crossed(cohort, fewest_visits=2), sep="\n")


def main():
    fifteen = fitness.simulate(15, variants_per_person=1).assign(person="one")
    for cohort in (fifteen, fitness.simulate(350), fitness.simulate(3500)):
        people = cohort["person"].nunique()
        timing = measure(lambda c=cohort: fitness.fit(c).clones, repeats=3 if people < 1000 else 1)
        report(f"fit, {people:,} people, {cohort['variant'].nunique():,} variants", timing)
    if datasets.available("fabre2022"):
        sardinia()
    if datasets.available("bolton2020"):
        bolton()
    rows = {
        name: pd.DataFrame([validate(settings, seed) for seed in range(100, 103)]).mean()
        for name, settings in SETTINGS.items()
    }
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
