"""The pan-myeloid subgroups as a model: who belongs to each, and how they fared."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import io, saved
from hemaclone.subgroups.mixture import LAYOUT, Mixture
from hemaclone.subgroups.myeloid import fields as myeloid_fields
from hemaclone.subgroups.myeloid import simulation as myeloid_simulation
from hemaclone.text import Displayed, counted
from hemaclone.uncertainty import DoubtfulResultWarning, name_gaps

KIND = "myeloid subgroup model"
_SUMMARY = {"description": str, "patients": int, "deaths": float, "median_survival": float | None}
_CURVES = dict.fromkeys(["cluster", "time", "at_risk", "survival"], float)
_LAYOUT = {
    "mixture": LAYOUT,
    "tables": {
        "summary": saved.table(_SUMMARY, rows="clusters"),
        "composition": saved.table({str: int}, rows="clusters"),
        "curves": saved.table(_CURVES | dict.fromkeys(["lower", "upper"], float | None), rows="t"),
    },
    "cohort": str,
    "stand_in": {
        "values": {str: [[float, "quantiles"]]},
        "diagnoses": [str, "diagnoses"],
        "diagnosis_counts": [int, "clusters", "levels of blasts", "diagnoses"],
        "follow_up": [float, "quantiles"],
    },
    "youngest": int,
}


@dataclass(frozen=True, eq=False)
class MyeloidModel(Displayed):
    """Subgroups of myeloid cancer, described by the patients they were fitted on.

    Survival played no part in the fit. The curves are those of the training patients under the
    treatments of their day, and are no forecast for one person.

    Attributes
    ----------
    mixture
        The networks.
    cohort
        Whom it was fitted on, with citations.
    summary
        By cluster: ``description`` (its most enriched features), ``patients``, ``deaths`` and
        ``median_survival`` in years, which is missing if more than half survive.
    composition
        Patients by cluster (rows) and diagnosis.
    curves
        Kaplan-Meier estimates every three months, for ten years or while ten patients remain:
        ``cluster, time, at_risk, survival, lower, upper``, with 95% intervals.
    stand_in
        The aggregate figures that `simulate` needs besides.
    youngest
        The least age among the training patients, in whole years.
    """

    mixture: Mixture
    cohort: str
    summary: pd.DataFrame
    composition: pd.DataFrame
    curves: pd.DataFrame
    stand_in: Mapping[str, Any]
    youngest: int

    def classify(
        self,
        table: io.Source,
        *,
        columns: Mapping[str, str | None] | None = None,
        units: Mapping[str, str] | None = None,
        sheet: str | None = None,
    ) -> pd.DataFrame:
        """Give each patient's subgroup, in row order.

        Parameters
        ----------
        table
            Any of the columns of `myeloid_cohort`, under their usual names and in their usual
            units: ``Hb (g/L)``, ``BM_BLAST``, ``FLT3-ITD``, ``del(5q)``. An empty cell or an absent
            column is unknown and is summed over, so write 0 for a gene that was found unmutated.
        columns, units, sheet
            As for `hemaclone.io.read_table`.

        Returns
        -------
        DataFrame
            A probability column for each cluster, then the most probable ``cluster``, its
            ``probability`` and ``description``, and what was ``not_assessed``. A patient with
            nothing but age and sex has no cluster.

        Examples
        --------
        >>> patient = {"Age": [70], "BM blasts": [12], "TP53": [1], "Complex karyotype": ["yes"]}
        >>> "TP53" in pretrained().classify(pd.DataFrame(patient)).loc[0, "description"]
        True
        """
        variables = list(self.mixture.variables)
        patients = myeloid_fields.read(
            table, [*variables, *self.mixture.covariates], columns, units, sheet
        )
        if children := int((patients["age"] < self.youngest).sum()):
            warnings.warn(
                f"The model has seen no one younger than {self.youngest}, so it may not suit "
                f"{counted(children, 'patient')} here.",
                DoubtfulResultWarning,
                stacklevel=2,
            )
        result = self.mixture.classify(patients)
        is_known = patients[variables].notna().any(axis=1).to_numpy()
        cluster = result.pop("cluster").astype("Int64").where(is_known)
        return result.assign(
            cluster=cluster,
            probability=result.max(axis=1).where(is_known),
            description=cluster.map(self.summary["description"]),
            not_assessed=name_gaps(patients.isna()),
        )

    def simulate(self, size: int = 6610, rng: int | np.random.Generator = 0) -> pd.DataFrame:
        """Draw a simulated cohort with the columns of `myeloid_cohort`, for use with no download.

        Its ``cohort`` column reads "simulated". Survival here depends on the subgroup alone, so
        the subgroups beat ELN and IPSS-M by construction: it tests code, never a clinical claim.

        Examples
        --------
        >>> pretrained().simulate(3)["person"].tolist()
        ['simulated-1', 'simulated-2', 'simulated-3']
        """
        if size < 1:
            raise ValueError(f"size must be 1 or more, not {size}.")
        generator = np.random.default_rng(rng)
        return myeloid_simulation.draw(self.mixture, self.curves, self.stand_in, size, generator)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. It holds aggregate figures, and no patient's row."""
        tables = {
            name: table.astype(object).where(table.notna(), None).to_dict("tight")
            for name in ("summary", "composition", "curves")
            for table in [getattr(self, name)]
        }
        others = {"cohort": self.cohort, "stand_in": self.stand_in, "youngest": self.youngest}
        saved.save(path, KIND, {"mixture": self.mixture.to_dict(), "tables": tables, **others})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> MyeloidModel:
        """Read a model that `save` wrote."""

        def build(mixture: dict[str, Any], tables: dict[str, Any], **others: Any) -> MyeloidModel:
            frames = {name: pd.DataFrame.from_dict(t, "tight") for name, t in tables.items()}
            frames["summary"] = frames["summary"].astype({"median_survival": float})
            fitted, values = Mixture.from_dict(mixture), others["stand_in"]["values"]
            if any(v.cuts and len(values[v.name]) != len(v.levels) for v in fitted.coding):
                raise ValueError("The values do not match the levels.")
            return cls(fitted, **frames, **others)

        return saved.load(path, KIND, build, _LAYOUT)

    def __repr__(self) -> str:
        return f"Myeloid subgroups, fitted on {self.cohort}. {self.mixture!r}"

    def _shown(self) -> list[str | pd.DataFrame]:
        return [repr(self), self.summary.join(self.composition)]


@cache
def pretrained() -> MyeloidModel:
    """Return the model that comes with the package, fitted on `myeloid_cohort`'s training part.

    It has seen AML, MDS and the overlap syndromes, but no myeloproliferative neoplasm.
    """
    return MyeloidModel.load(saved.SHIPPED / "subgroups.json")
