"""Time and validate the fitness model: ``python benchmarks/fitness.py [PART]...``.

The parts are times, trees, simulated, studies and ukctocs. The last two need ``hemaclone fetch``.
"""

import runpy
import sys
import warnings
from pathlib import Path

import fitness_branching
import fitness_families
import numpy as np
import pandas as pd
from timing import measure, report

from hemaclone import datasets, fitness, io
from hemaclone.models.refit import fitness_studies

FAMILIES = runpy.run_path(str(Path(__file__).parents[1] / "tests/fitness/families.py"))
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


def everything(cohort):
    result = fitness.fit(cohort)
    return result.clones, result.relations, result.trees


def times():
    for count in (5, 15):
        one = fitness.simulate(count, variants_per_person=1, rng=0)
        one = one.assign(person="one", age=np.tile([70, 73, 76, 79], count))
        report(f"one person, {count} variants", measure(lambda c=one: everything(c)))
    cohorts = {f"{n:,} simulated people": fitness.simulate(n, rng=0) for n in (350, 3500)}
    if datasets.available("fabre2022"):
        cohorts["SardiNIA"] = datasets.fabre2022()
    for name, cohort in cohorts.items():
        repeats = 3 if len(cohort) < 10_000 else 1
        report(name, measure(lambda c=cohort: everything(c), repeats=repeats))


def trees():
    cohorts = {"uniform trees": fitness_families.simulate(300, rng=np.random.default_rng(300))}
    cohorts["branching"] = fitness_branching.simulate(300, rng=300)
    for name, settings in FAMILIES["SETTINGS"].items():
        cohorts[name] = FAMILIES["simulate"](300, rng=300, **settings)
    for name, (variants, truth) in cohorts.items():
        rules = (FAMILIES["rules"](variants)["relation"] == truth["relation"]).sum()
        print(f"{name}: {len(truth)} pairs, of which the rules get {rules} right")
        few = np.array_split(variants["person"].unique(), 30)  # too few to learn from
        fits = {
            "learned": [variants],
            "shipped": [variants[variants["person"].isin(p)] for p in few],
        }
        for prior, tables in fits.items():
            found = pd.concat(fitness.fit(table).relations for table in tables)
            pairs = found.merge(truth, on=list(truth.columns[:5]), suffixes=("", "_true"))
            is_right = pairs.query("relation != 'undecided'").eval("relation == relation_true")
            print(f"  {prior}: {is_right.sum()} right of {len(is_right)} ({is_right.mean():.1%})")


def simulated():
    rows = {
        name: pd.DataFrame([validate(settings, seed) for seed in range(200, 205)]).mean()
        for name, settings in SETTINGS.items()
    }
    print(pd.DataFrame(rows).T.round(3).to_string())


def held_out():
    """Yield each study's name, its table, and a prior from the other two."""
    fits, bolton = fitness_studies(), datasets.bolton2020_serial()
    tables = datasets.fabre2022(), bolton[~bolton["treated"]], datasets.ukctocs_serial()
    for name, table in zip(fits, tables, strict=True):
        yield name, table, fitness.pool({other: fits[other] for other in fits if other != name})


def studies():
    for name, table, prior in held_out():
        test = fitness.backtest(table, fewest_visits=2, prior=prior)
        print(name, test, sep="\n")
        if "aml" in table:
            is_case = test.table["person"].isin(table["person"][table["aml"] == 1])
            print(pd.DataFrame({"cases": test.score(is_case), "controls": test.score(~is_case)}).T)
    print("SardiNIA, with its own prior", fitness.backtest(datasets.fabre2022()), sep="\n")


def ukctocs():
    """Compare each pair's relation with that in the authors' trees."""
    found = fitness.fit(
        datasets.ukctocs_serial(), prior=fitness.pretrained(ukctocs=False)
    ).relations
    clones = datasets.ukctocs_clones().groupby(KEY)["clone"].agg(frozenset)
    ones, others = (
        clones.reindex(pd.MultiIndex.from_frame(found.iloc[:, at])) for at in ([0, 1, 2], [0, 3, 4])
    )
    found["theirs"] = [
        None
        if pd.isna([a, b]).any()
        else "same"
        if a == b
        else "inside"
        if a < b
        else "around"
        if a > b
        else "apart"
        for a, b in zip(ones, others, strict=True)
    ]
    print(pd.crosstab(found["relation"], found["theirs"], margins=True))


if __name__ == "__main__":
    warnings.simplefilter("ignore", io.SetAsideWarning)
    parts = {part.__name__: part for part in (times, trees, simulated, studies, ukctocs)}
    for name in sys.argv[1:] or parts:
        parts[name]()
