"""Refit the models that come with the package: ``python -m hemaclone.models.refit``.

It needs the published cohorts (``hemaclone fetch``), and rewrites the JSON files beside it.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from hemaclone import datasets, ehr, fitness, risk, saved, signatures, subgroups


@cache
def fitness_studies() -> dict[str, fitness.Result]:
    """Fit each study of the fitness prior by itself, without people chosen for fast clones."""
    bolton, ukctocs = datasets.bolton2020_serial().dropna(subset="age"), datasets.ukctocs_serial()
    tables = {
        "SardiNIA (Fabre et al. 2022)": datasets.fabre2022(),
        "Bolton et al. 2020 (untreated)": bolton[~bolton["treated"]],
        "UKCTOCS (Watson et al. 2024; controls)": ukctocs[ukctocs["aml"] == 0],
    }
    return {name: fitness.fit(table, prior="learn", effort=2) for name, table in tables.items()}


def fit_fitness(*, ukctocs: bool = True) -> fitness.Prior:
    studies = fitness_studies().items()
    return fitness.pool({name: fit for name, fit in studies if ukctocs or "UKCTOCS" not in name})


def fit_risk() -> risk.Model:
    model = risk.fit(risk.read_cohort(*datasets.abelson2018()))
    return replace(model, cohort=f"EPIC ({model.cohort}; Abelson et al., Nature 2018;559:400-404)")


def fit_subgroups() -> subgroups.MyeloidModel:
    pairs = datasets.string_pairs("myeloid")
    model = subgroups.fit_myeloid(subgroups.myeloid_cohort(), favoured_edges=pairs, rng=0)
    return replace(
        model,
        cohort="NCRI's AML trials (Tazi et al., Nat Commun 2022;13:4622) and 70% of the IWG's MDS "
        "cohort (Bernard et al., NEJM Evid 2022;1:EVIDoa2200008)",
    )


def fit_signatures() -> signatures.Classifier:
    expression, samples = datasets.corces2016()
    classifier = signatures.fit(expression, samples["label"], folds=samples["donor"])
    cohort = "12 sorts from 4 donors (Corces et al., Nat Genet 2016;48:1193-1203)"
    return replace(classifier, cohort=cohort, training=None)


def fit_blood_counts() -> ehr.Calibration:
    return ehr.calibrate(datasets.nhanes())


def fit_ehr_example() -> ehr.Summary:
    extract = ehr.simulate(20_000, cases=0.025, visits_per_year=1, rng=0)
    return ehr.Summary.of(ehr.cross_validate(ehr.select_cohort(extract)))


MODELS: dict[str, Callable[[], Any]] = {
    "fitness": fit_fitness,
    "fitness_no_ukctocs": partial(fit_fitness, ukctocs=False),
    "risk": fit_risk,
    "subgroups": fit_subgroups,
    "signatures": fit_signatures,
    "blood_counts": fit_blood_counts,
    "ehr_example": fit_ehr_example,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        MODELS[name]().save(saved.SHIPPED / f"{name}.json")
        print(f"Refitted {name}.")
