"""A user's own myeloid patients: read them, score each by diagnosis, and cluster them afresh."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hemaclone import io, subgroups
from hemaclone.io import common
from hemaclone.subgroups import eln, ipss
from hemaclone.subgroups.myeloid import fields
from hemaclone.subgroups.myeloid.cohort import BLOOD, COVARIATES, VARIABLES
from hemaclone.text import counted

UNITS = {"haemoglobin": "g/dL", "blasts": "percent"}
"""Those of a table that has been read, so that no later reader has to guess them."""

MOST_MISSING = 0.2
"""The share of patients who may lack a variable that `cluster` still uses."""

_INPUTS = tuple(dict.fromkeys([*VARIABLES, *ipss.INPUTS, *eln.INPUTS, *eln.HINTS]))
_LABELS = (common.PERSON, io.Text("diagnosis", ["disease", "dx", "who diagnosis"]))
_FOLLOW_UP = (
    common.duration("years", ["os", "overall survival", "follow up"]),
    common.flag("died", ["dead", "death"]),
)
# A leading s or t is secondary or therapy-related. RAEB-t straddles the two diseases.
_AML = r"\b[st]?(aml|amml|amol|amkl)(\b|_)|acute (myel|mono|erythr|megakaryo)\w+ leuk"
_MDS = (
    r"\b[st]?(mds|cmml|raeb(?![-_ ]?t\b)|rars|rcmd|rcud)(\b|_|\d)|^ra$|myelodysplas"
    r"|chronic myelomono|refractory (ana?emia|cytopenia)(?!.*transformation)|5q\W* syndrome"
)


def read_inputs(table: pd.DataFrame) -> pd.DataFrame:
    """Check and type all that the subgroups and both scores take, from a table in `UNITS`."""
    return fields.read(table, _INPUTS, None, UNITS)


def read(
    source: io.Source,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    to_cluster: bool = False,
) -> tuple[pd.DataFrame, io.Reading]:
    """Read a row for each patient, and say how it was read. What a row does not say is missing.

    The table has ``person``, any ``diagnosis``, and all that the subgroups and both scores take.
    With `to_cluster`, any ``years`` and ``died`` take the place of what only the scores use.
    """
    names, labels = (VARIABLES, (*_LABELS, *_FOLLOW_UP)) if to_cluster else (_INPUTS, _LABELS)
    own = {field.name for field in labels}

    def share(options: Mapping[str, str] | None, *, of_labels: bool) -> dict[str, str]:
        return {name: text for name, text in (options or {}).items() if (name in own) == of_labels}

    patients = fields.read(
        source, names, share(columns, of_labels=False), share(units, of_labels=False), sheet
    )
    # It is told of the variables too, so that it settles on the same sheet and header.
    table = io.Table(
        source,
        [*labels, fields.KARYOTYPE, *map(fields.field_named, names)],
        columns=share(columns, of_labels=True),
        units=share(units, of_labels=True),
        sheet=sheet,
    )
    labelled = table.finish(table.take_all(labels))
    first, second = io.reading(patients), io.reading(labelled)
    reading = replace(
        first,
        columns={**second.columns, **first.columns},
        conversions={**second.conversions, **first.conversions},
        unused=tuple(header for header in first.unused if header in second.unused),
    )
    patients = patients.join(labelled.set_axis(patients.index))
    if "person" not in patients:
        patients = patients.assign(person=[f"patient {n + 1}" for n in range(len(patients))])
    patients.attrs = {}
    return patients, reading


def scores(patients: pd.DataFrame) -> pd.DataFrame:
    """The score that each ``diagnosis`` calls for, in a table from `read`.

    Those with MDS or CMML get the columns of `ipss_m`, prefixed ``ipss_m_``, and those with AML get
    the columns of `eln_2022`, prefixed ``eln_``. Anyone else has no row.
    """
    diagnosis = patients["diagnosis"].fillna("").astype(str)

    def says(pattern: str) -> pd.Series:
        return diagnosis.map(lambda text: bool(re.search(pattern, text, re.IGNORECASE)))

    # ICC's "MDS/AML" is MDS with 10% to 19% blasts, whereas "AML after MDS" is AML.
    is_aml = says(_AML) & ~says(r"mds\s*/\s*aml")
    is_mds = says(_MDS) & ~is_aml
    table = pd.DataFrame(index=patients.index[is_aml | is_mds])
    if is_mds.any():
        table = table.join(ipss.ipss_m(patients[is_mds], units=UNITS).add_prefix("ipss_m_"))
    if is_aml.any():
        table = table.join(eln.eln_2022(patients[is_aml]).add_prefix("eln_"))
    return table


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of `cluster`.

    Attributes
    ----------
    mixture, fitted_on
        The fit, and the number of patients behind it.
    found
        `Mixture.classify` for every patient.
    descriptions, diagrams
        By cluster, what marks it and its network.
    left_out
        The variables that some patients have, but too few.
    """

    mixture: subgroups.Mixture
    fitted_on: int
    found: pd.DataFrame
    descriptions: pd.Series
    diagrams: Mapping[int, subgroups.Diagram]
    left_out: list[str]


def cluster(patients: pd.DataFrame, n_clusters: int, **options: Any) -> Clustering:
    """Cluster a table from `read` with the shipped subgroups' settings, whatever its gaps.

    It uses the variables that are known in 80% of patients, and is fitted on the patients who have
    them all. The others are then classified. `options` are for `subgroups.fit`.
    """
    from hemaclone.subgroups.myeloid.fitting import describe, fit_mixture  # loads numba

    missing = patients[list(VARIABLES)].isna().mean()
    variables = list(missing.index[missing <= MOST_MISSING])
    if len(set(variables) - set(COVARIATES)) < 2:
        raise io.InputError(
            f"Clustering needs two or more genes, lesions or counts known for "
            f"{1 - MOST_MISSING:.0%} of the patients. Write 0, not an empty cell, for tested and "
            "normal."
        )
    table = patients[variables]
    if len(complete := table.dropna()) < n_clusters:
        raise io.InputError(
            f"Only {counted(len(complete), 'patient')} have every variable, which cannot fill "
            f"{n_clusters} clusters. Ask for fewer, or add patients."
        )
    mixture = fit_mixture(
        complete.reindex(columns=list(VARIABLES), fill_value=0).assign(split="training"),
        n_clusters,
        variables=variables,
        covariates=[name for name in COVARIATES if name in variables],
        **options,
    )
    left_out = list(missing.index[(missing > MOST_MISSING) & (missing < 1)])
    found, diagrams = mixture.classify(table), networks(mixture, table)
    return Clustering(mixture, len(complete), found, describe(mixture), diagrams, left_out)


def networks(mixture: subgroups.Mixture, patients: pd.DataFrame) -> dict[int, subgroups.Diagram]:
    """`cluster_networks` for a myeloid fit, in which no count points to a gene or a lesion."""
    blood = [name for name in mixture.variables if name in BLOOD]
    barred = [(value, name) for value in blood for name in mixture.variables if name not in BLOOD]
    table = patients[[*mixture.variables, *mixture.covariates]]
    return subgroups.cluster_networks(mixture, table, forbidden_edges=barred)
