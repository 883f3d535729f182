"""The patients that the tabs work on: an upload, or else the example."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from hemaclone import datasets, io, subgroups
from hemaclone.io import common
from hemaclone.subgroups import eln, ipss
from hemaclone.subgroups.myeloid import fields as myeloid_fields
from hemaclone.subgroups.myeloid.cohort import VARIABLES
from hemaclone.text import listed, quoted
from pages.subgroups import typed

INPUTS = tuple(dict.fromkeys([*VARIABLES, *ipss.INPUTS, *eln.INPUTS, "CEBPA_bi"]))
UNITS = {"haemoglobin": "g/dL", "blasts": "percent"}
"""Those of a table that has been read, so that no later reader has to guess them."""

DIAGNOSIS = io.Text("diagnosis", ["disease", "dx", "who diagnosis"])
FOLLOW_UP = (
    common.duration("years", ["os", "overall survival", "follow up"]),
    common.flag("died", ["dead", "death"]),
)
_STAND_IN_SIZE = 2000


@dataclass(frozen=True, eq=False)
class Cohort:
    """Patients under our column names, and where they come from."""

    patients: pd.DataFrame
    source: str
    simulated: bool = False
    reading: io.Reading | None = None


def example() -> Cohort:
    """The published cohort if it is in the cache, and otherwise its simulated stand-in."""
    return _example(real=datasets.available("tazi2022") and datasets.available("bernard2022"))


@cache
def _example(*, real: bool) -> Cohort:
    if real:
        source = "An example: the real patients of Tazi et al. (2022) and Bernard et al. (2022)."
        return Cohort(subgroups.myeloid_cohort(), source)
    source = "An example: simulated patients. Run 'hemaclone fetch' to see real ones here."
    return Cohort(subgroups.pretrained().simulate(_STAND_IN_SIZE), source, simulated=True)


def read(
    file: io.Upload,
    names: Sequence[str],
    labels: Sequence[io.Field],
    columns: Mapping[str, str],
    units: Mapping[str, str],
) -> Cohort:
    """Read the variables in `names`, and beside them the person and any of `labels`."""
    labels = [common.PERSON, *labels]
    own = {field.name for field in labels}

    def share(options: Mapping[str, str], *, of_labels: bool) -> dict[str, str]:
        return {name: text for name, text in options.items() if (name in own) == of_labels}

    patients = myeloid_fields.read(
        file, names, share(columns, of_labels=False), share(units, of_labels=False)
    )
    # It is told of the variables too, so that it settles on the same sheet and header.
    table = io.Table(
        file,
        [*labels, *map(myeloid_fields.field_named, names)],
        columns=share(columns, of_labels=True),
        units=share(units, of_labels=True),
    )
    labelled = table.finish(table.take_all(labels))
    first, second = io.reading(patients), io.reading(labelled)
    reading = replace(
        first,
        columns={**second.columns, **first.columns},
        conversions={**second.conversions, **first.conversions},
        unused=tuple(header for header in first.unused if header in second.unused),
    )
    patients = patients.join(labelled)
    if "person" not in patients:
        patients = patients.assign(person=[f"patient {n + 1}" for n in range(len(patients))])
    patients.attrs = {}
    return Cohort(patients, f"Your file {file.name}.", reading=reading)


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
        | typed.read_karyotype(karyotype)
        | typed.read_genes(genes, others_normal=True)
        for genes, karyotype in (
            ("TP53, DNMT3A", "del(5q), -7, del(17p)"),
            ("NPM1, DNMT3A", "normal"),
            ("SF3B1, TET2, NRAS?", "normal"),
            ("SRSF2, IDH2, RUNX1", "+8"),
        )
    )
    return measured.join(lesions.drop(columns="FLT3"))
