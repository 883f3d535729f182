"""The covariates and weights of Abelson et al.'s Cox models, built from a cohort."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hemaclone import io, risk
from hemaclone.risk.cohort import Cohort, strata
from hemaclone.risk.model import to_be_scored
from hemaclone.risk.rates import UK_RATES, Rates, accumulate, monotone_spline
from hemaclone.text import Displayed, listed, quoted

if TYPE_CHECKING:
    from hemaclone.risk import Bootstrap, CoxFit

_OUTCOME = ["person", "start", "stop", "event", "weight", "case"]
_BLOOD = (
    *("systolic", "diastolic", "bmi", "cholesterol", "triglycerides", "hdl", "ldl"),
    *("lymphocytes", "mcv", "rdw", "wbc", "platelets", "haemoglobin"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Design(Displayed):
    """What `fit_cox` takes for one of the paper's models.

    Attributes
    ----------
    rows
        ``person``, ``start``, ``stop``, ``event``, ``weight``, ``case`` and the covariates.
    groups
        The covariates among ``genes``, ``demographics`` and ``blood``.
    units
        What 1 stands for in each covariate: a VAF of 0.1, say, or 10 years of age.
    """

    rows: pd.DataFrame
    groups: dict[str, list[str]]
    units: pd.Series

    @property
    def covariates(self) -> pd.DataFrame:
        """The columns of `rows` that enter the model."""
        return self.rows[self.units.index]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `fit_cox`, `leave_one_out` and `bootstrap`."""
        return {"groups": self.groups, "shared_mean": ["genes"]}

    def fit(self) -> CoxFit:
        """The paper's model: `fit_cox`, with the genes shrunk towards their own mean."""
        return risk.fit_cox(self.rows, **self.options)

    def scores(self, coefficients: pd.Series) -> pd.Series:
        """The log relative hazard of each row."""
        return self.covariates @ coefficients

    def risk(
        self, cox: CoxFit, people: io.Source, variants: io.Source, *, years: float = 10
    ) -> pd.Series:
        """The paper's model as an absolute risk, by person, to set beside `Model.predict`.

        The paper fits no baseline hazard, so this uses Breslow's and ignores death. A gene that
        the model lacks counts for nothing. Do not quote these numbers.
        """
        carriers = to_be_scored(people, variants)
        table, clones = carriers.people, carriers.largest
        values = clones.pivot(index="row", columns="gene", values="vaf").reindex(table.index)
        values = values.assign(age=table["age"], male=(table["sex"] == "male") * 1.0)
        scores = (
            values.reindex(columns=self.units.index).fillna(0) / self.units
        ) @ cox.coefficients
        scores = scores.where(carriers.alerts == "")
        return -np.expm1(-cox.baseline.asof(years) * np.exp(scores)).set_axis(table["person"])

    def hazard_ratios(self, bootstrap: Bootstrap) -> pd.DataFrame:
        """The paper's Figure 3: hazard ratios for 5 points of VAF, 10 years of age and male sex.

        ``lower`` and ``upper`` are the 95% limits from a `bootstrap` of these rows.
        """
        genes = self.groups["genes"]
        fits = pd.concat([bootstrap.coefficients.to_frame().T, bootstrap.replicates])
        fits[genes] /= 2
        fits["average gene"] = fits[genes].mean(axis=1)
        rescaled = replace(bootstrap, coefficients=fits.iloc[0], replicates=fits.iloc[1:])
        table = rescaled.summary[["hazard_ratio", "lower", "upper"]]
        group = {name: group for group, names in self.groups.items() for name in names}
        return table.assign(group=pd.Series(group | {"average gene": "genes"}))

    def __repr__(self) -> str:
        sizes = ", ".join(f"{group} {len(names)}" for group, names in self.groups.items())
        return f"Design of {len(self.rows):,} rows; covariates: {sizes}"


def paper_design(cohort: Cohort, only: str | None = None, *, blood: bool = False) -> Design:
    """The rows and groups for a Cox model of Abelson et al.

    A gene enters as its largest VAF times 10, if two or more samples carry it. Age is in decades,
    ``male`` is 0 or 1, and each cohort but the first by name has an indicator. Weights that came
    from population rates are replaced by `paper_weights`. As in the paper, CALR is left out where
    "discovery" and "validation" are pooled.

    Parameters
    ----------
    only
        The name of the one cohort to use. By default they are pooled.
    blood
        Whether to add the blood counts, lipids, blood pressure and BMI that were measured. Each is
        scaled by a power of ten to below 10, and a missing value becomes the mean.

    Examples
    --------
    The paper's three models are ``paper_design(cohort)``, ``paper_design(cohort, "discovery")``
    and ``paper_design(cohort, "validation", blood=True)``.
    """
    if cohort.rates is not None:
        cohort = Cohort(cohort.rows.assign(weight=paper_weights(cohort)), cohort.variants)
    names = sorted(cohort.rows["cohort"].unique())
    if only is not None:
        if only not in names:
            choices = listed([*map(quoted, names)], word="or")
            raise ValueError(f"There is no cohort {quoted(only)}. Choose {choices}.")
        cohort, names = cohort.subset(cohort.rows["cohort"] == only), [only]
    rows, vafs = cohort.rows, cohort.vafs
    genes = vafs.loc[:, (vafs > 0).sum() >= 2]
    if names == ["discovery", "validation"]:
        genes = genes.drop(columns="CALR", errors="ignore")
    if genes.empty:
        raise ValueError("No gene is mutated in two or more samples, so there is nothing to fit.")
    others = names[1:] if len(names) > 1 and strata(rows).any() else []
    demographics = pd.DataFrame(
        {"age": rows["age"], "male": rows["sex"] == "male"}
        | {f"cohort {name}": rows["cohort"] == name for name in others}
    )
    parts = {"genes": genes, "demographics": demographics}
    units = dict.fromkeys(genes, 0.1) | dict.fromkeys(demographics, 1.0) | {"age": 10.0}
    if blood:
        measured = rows.reindex(columns=_BLOOD).astype(float)
        measured = measured.loc[:, measured.max() > 0]
        if measured.empty:
            raise ValueError(f"blood=True needs values for one of {listed(_BLOOD, most=13)}.")
        parts["blood"] = measured.fillna(measured.mean())
        units |= dict(10 ** np.floor(np.log10(measured.max())))
    scale = pd.Series(units)
    covariates = pd.concat(parts.values(), axis=1).astype(float) / scale
    groups = {group: list(part) for group, part in parts.items()}
    return Design(rows[_OUTCOME].join(covariates), groups, scale)


def has_blood(cohort: Cohort, name: str) -> bool:
    """Whether one cohort has any of the values that ``blood=True`` adds."""
    rows = cohort.rows[cohort.rows["cohort"] == name]
    return bool(rows.reindex(columns=_BLOOD).notna().any(axis=None))


def paper_weights(cohort: Cohort) -> np.ndarray:
    """A weight for each of `Cohort.rows`, by the recipe of Abelson et al.

    A cohort's controls stand for its cases divided by their mean `paper_risk`. That is taken from
    the age at the last sample, over the follow-up from the first. The default, `control_weights`,
    is sounder.
    """
    rows, rates = cohort.rows, cohort.rates or UK_RATES
    stratum = strata(rows)
    is_last_of_control = (~rows["person"].duplicated(keep="last") & (rows["case"] == 0)).to_numpy()
    controls = rows[is_last_of_control]
    risks = paper_risk(controls["age"], controls["sex"], controls["stop"], rates)
    weights = np.bincount(stratum, rows["event"]) / np.bincount(stratum[is_last_of_control], risks)
    return np.where(rows["case"], 1, weights[stratum])


def paper_risk(
    age: pd.Series, sex: pd.Series, years: pd.Series, rates: Rates = UK_RATES
) -> np.ndarray:
    """The population's risk of AML as Abelson et al. compute it, over whole years.

    They credit each band's incidence to the age at which it begins, so their curve is one band,
    or five years, too early. `Rates.risk` has it at the right ages.
    """
    risks = np.zeros(len(age))
    for name, incidence in rates.incidence_table.items():
        edges, cumulative = accumulate(incidence)
        early = monotone_spline(edges[:-1], cumulative[1:])
        where = np.asarray(sex == name)
        whole_years = np.floor(np.asarray(years)[where].clip(1))[:, None]
        steps = np.arange(whole_years.max(initial=1))
        ages = np.asarray(age)[where, None] + steps
        deaths = rates.cumulative_mortality(ages, name)
        yearly = (early(ages + 1) - early(ages)) * np.exp(deaths[:, :1] - deaths)
        risks[where] = yearly.sum(axis=1, where=steps < whole_years)
    return risks
