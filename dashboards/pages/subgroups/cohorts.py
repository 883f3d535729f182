"""The patients that the tabs work on: an upload, or else the example."""

from functools import partial
from typing import Any

import pandas as pd

from hemaclone import io, subgroups, vocabulary
from hemaclone.text import listed, quoted
from pages import examples
from pages.examples import Data
from pages.shared import SMALL_LIMIT
from pages.uploads import Chooser

Cohort = Data[pd.DataFrame]

example = examples.example(
    ["tazi2022", "bernard2022"],
    published=(
        "the real patients of Tazi et al. (2022) and Bernard et al. (2022)",
        lambda: subgroups.myeloid_cohort(),
    ),
    simulated=("patients", lambda: subgroups.pretrained().simulate(2000)),
)


def chooser(help: str, *, to_cluster: bool = False) -> Chooser:
    """The control for a table of patients, which is read as a `Cohort`."""
    return Chooser(
        "Your patients",
        help,
        reader=partial(read, to_cluster=to_cluster),
        template=template(),
        limit=SMALL_LIMIT,
    )


def read(file: io.Upload, **options: Any) -> Cohort:
    """Read a table of patients."""
    patients, reading = subgroups.patients.read(file, **options)
    return Data(patients, f"Your file {file.name}.", reading=reading)


def unused(cohort: Cohort) -> list[str]:
    """A caution about the columns that were not recognised, since one may be a misspelt gene."""
    if not (cohort.reading and cohort.reading.unused):
        return []
    return [f"Did not use {listed([*map(quoted, cohort.reading.unused)])}."]


def template() -> pd.DataFrame:
    """Four made-up patients, with the columns of the subgroups and of both scores."""
    measured = pd.DataFrame(
        {
            "person": ["example-1", "example-2", "example-3", "example-4"],
            "diagnosis": ["MDS", "AML", "MDS", "AML"],
            "years": [0.9, 4.2, 6.1, 1.4],
            "died": [1, 0, 0, 1],
            "age": [72, 48, 76, 69],
            "sex": ["male", "female", "female", "male"],
            "haemoglobin": [9.6, 8.8, 9.9, 9.1],
            "platelets": [70, 55, 310, 48],
            "wbc": [3.1, 42, 5.2, 12],
            "blasts": [8, 75, 2, 45],
        }
    )
    lesions = pd.DataFrame(
        {"TP53mut": 0}
        | vocabulary.read_karyotype(karyotype)
        | subgroups.read_genes(genes, others_normal=True)
        for genes, karyotype in (
            ("TP53, DNMT3A", "del(5q), -7, del(17p)"),
            ("NPM1, DNMT3A", "normal"),
            ("SF3B1, TET2, NRAS?", "normal"),
            ("SRSF2, IDH2, RUNX1", "+8"),
        )
    )
    return measured.join(lesions.drop(columns="FLT3"))
