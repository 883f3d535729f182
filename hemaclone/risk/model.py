"""The default model of a person's absolute risk, and the one that comes with the package."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hemaclone import io, saved
from hemaclone.birth_death import Floats
from hemaclone.risk import screening
from hemaclone.risk.hazard import ageing, competing_risk, hazard_ratio, hazards, saturate
from hemaclone.risk.rates import Rates
from hemaclone.risk.read.carriers import Carriers, read_carriers
from hemaclone.text import NOTICE, Displayed, counted, quoted
from hemaclone.uncertainty import HAZARD_INTERVAL, INTERVAL

ANY_OTHER = "any other"
LONGEST = 15
"""The most years ahead, beyond which few of the people behind such a model were followed."""
KIND = "risk model"
_CYTOPENIA = "severe cytopenia needs prompt investigation, and these figures do not cover it"
_RATES = ("incidence", "mortality")
_BY_RESAMPLE = ("effects", "half_vaf", "level", "slope", "ceiling")
_PEOPLE_AT_ONCE = 2000
_LAYOUT = {
    **dict.fromkeys(["cohort", "rates", "held_out"], str),
    **{name: [float, "resamples"] for name in _BY_RESAMPLE},
    "effects": [float, "resamples", "effects"],
    "ages": [float, 2],
    "genes": saved.table(
        dict.fromkeys(["carriers", "smallest_vaf", "largest_vaf"], float), rows="genes", index=str
    ),
    "tallies": saved.table(dict.fromkeys(screening.TALLIES, float), rows="tallies"),
    **{name: saved.table({str: float}, rows=name, index=float) for name in _RATES},
}


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """A person's hazard of AML is their population's, at their age and sex, times a ratio.

    The ratio is the genetic score's, divided by its average among people of that age. Arrays hold
    the estimate and then one entry per bootstrap resample of the people.

    Attributes
    ----------
    cohort, ages
        Where it was fitted, and the youngest and oldest age there.
    genes
        By gene, the ``carriers`` and the ``smallest_vaf`` and ``largest_vaf`` in that cohort.
    effects
        Log hazard ratios at a VAF of 10%, with a column per gene and a last for any other.
    half_vaf
        The VAF at which a gene has half its greatest effect.
    level, slope
        The log of the average ratio at age 60, and the share of the population's rise in risk
        with age that comes from clones growing commoner.
    ceiling
        Several clones multiply each other's ratios only up to this. Beyond it the cohort would
        not expect a single control, so it cannot tell one ratio from another.
    rates
        The population's incidence and mortality. `dataclasses.replace` puts in another's.
    held_out
        The nested cross-validation, in a sentence.
    tallies
        The counts behind `screening`.
    """

    cohort: str
    ages: tuple[float, float]
    genes: pd.DataFrame
    effects: Floats
    half_vaf: Floats
    level: Floats
    slope: Floats
    ceiling: Floats
    rates: Rates
    held_out: str
    tallies: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """By gene, the ``hazard_ratio`` at a VAF of 10%, with its 95% interval."""
        names = pd.Index([*self.genes.index, ANY_OTHER], name="gene")
        table = pd.DataFrame(_ratios(self.effects.T), names)
        return table.join(self.genes).sort_values("hazard_ratio", ascending=False)

    def predict(
        self, people: io.Source | Carriers, variants: io.Source | None = None, *, years: float = 10
    ) -> pd.DataFrame:
        """Give each person's chance of AML within ``years``, with death as a competing risk.

        Parameters
        ----------
        people, variants
            As for `read_carriers`, with each person's ``age`` and ``sex``; or its result alone.
            Of the clones present at the latest test, each gene's largest counts.

        Returns
        -------
        The people in their order, with ``risk`` and its 90% interval (``lower``, ``upper``), the
        ``population`` risk at that age and sex, ``flags``, which says where the model is
        extrapolating, and `Carriers.notes`. A gene that the model never saw counts as an average
        driver. With a sign of leukaemia the risk is missing, and ``flags`` says why. It also warns
        of severe cytopenia, which the risk does not cover.

        Examples
        --------
        >>> man = pd.DataFrame({"person": ["A"], "age": [70], "sex": ["male"]})
        >>> clone = pd.DataFrame({"person": ["A"], "gene": ["TP53"], "vaf": [0.2]})
        >>> result = pretrained().predict(man, clone).iloc[0]
        >>> bool(result["population"] < result["lower"] < result["risk"] < 0.25)
        True
        """
        carriers = to_be_scored(people, variants)
        table, clones = carriers.people, carriers.largest
        age, sex = table["age"].to_numpy(), table["sex"].to_numpy()
        row, gene, vaf = (clones[name].to_numpy() for name in ("row", "gene", "vaf"))
        estimate, resamples = self.estimate(), self.resampled(len(self.level) - 1)
        summaries, totals = [], []
        for start in range(0, len(table), _PEOPLE_AT_ONCE):
            part = slice(start, start + _PEOPLE_AT_ONCE)
            theirs = slice(*np.searchsorted(row, [part.start, part.stop]))
            owners = csr_array(
                (np.ones(len(row[theirs])), (row[theirs] - start, np.arange(len(row[theirs])))),
                (len(age[part]), len(row[theirs])),
            )
            scores = owners @ self.log_ratios(gene[theirs], vaf[theirs])
            estimates = estimate.risk(age[part], sex[part], scores[:, :1], years)
            limits = resamples.risk_quantiles(age[part], sex[part], scores[:, 1:], years, INTERVAL)
            summaries.append([*estimates.T, *limits])
            totals.append(scores[:, 0].copy())
        is_covered = carriers.alerts == ""
        risk, lower, upper = np.where(is_covered, np.concatenate(summaries, axis=1), np.nan)
        flags = self._flag_people(carriers, np.concatenate(totals))
        for person in np.flatnonzero(~is_covered):
            flags[person] = f"{carriers.alerts[person]} {carriers.cytopenias[person]}".strip()
        return table[["person", "age", "sex"]].assign(
            risk=risk,
            lower=lower,
            upper=upper,
            population=self.rates.risk(age, sex, years),
            flags=flags,
            notes=carriers.notes,
        )

    def contributions(
        self, people: io.Source | Carriers, variants: io.Source | None = None
    ) -> pd.DataFrame:
        """Show by how much each mutated gene multiplies its carrier's hazard.

        Returns
        -------
        ``person``, ``gene``, its largest ``vaf``, the ``hazard_ratio`` with its 95% interval, and
        a ``flag`` where the model is extrapolating. Someone whom `predict` gives no risk has no
        ratios either.
        """
        carriers = to_be_scored(people, variants)
        clones = carriers.largest
        alerts = carriers.alerts[clones["row"]]
        ratios = _ratios(self.log_ratios(clones["gene"], clones["vaf"]))
        return clones[["person", "gene", "vaf"]].assign(
            **{name: np.where(alerts == "", values, np.nan) for name, values in ratios.items()},
            flag=np.where(alerts == "", self._flag_clones(clones), alerts),
        )

    def screening(self, *, years: int = 10, sex: str | None = None) -> pd.DataFrame:
        """Show what sequencing everyone of an age would find. See `screening.yields`."""
        return screening.yields(self.tallies, self.rates, years, sex)

    def estimate(self) -> Model:
        """Return the model without its resamples, for when no interval is needed."""
        return self._columns(np.array([0]))

    def resampled(self, count: int) -> Model:
        """Return the model with only resamples, repeated to this number, to pair with draws."""
        return self._columns(np.resize(np.arange(1, len(self.level)), count))

    def _columns(self, chosen: np.ndarray) -> Model:
        return replace(self, **{name: getattr(self, name)[chosen] for name in _BY_RESAMPLE})

    def log_ratios(self, genes: Any, vafs: Any) -> Floats:
        """Return the log hazard ratio of each clone (rows) in each resample (columns).

        A clone has one VAF, or a row with one for each resample.
        """
        effects = self.effects.T[self.genes.index.get_indexer(genes)]  # -1 is any other gene
        return effects * saturate(np.c_[np.asarray(vafs, float)], self.half_vaf)

    def risk(self, age: Floats, sex: np.ndarray, scores: Floats, years: float) -> Floats:
        """Return absolute risks from sums of `log_ratios`, with a row per person."""
        ratio = self._against_population(age, sex, scores, years)
        return competing_risk(*hazards(self.rates, age, sex, years), ratio)

    def _against_population(
        self, age: Floats, sex: np.ndarray, scores: Floats, years: float
    ) -> Floats:
        if not 0 < years <= LONGEST:
            raise ValueError(f"years must be above 0 and at most {LONGEST}, not {years}.")
        older = ageing(self.rates, np.clip(age, *self.ages), sex, years)[:, None]
        return hazard_ratio(scores, self.ceiling) / np.exp(self.level + self.slope * older)

    def risk_quantiles(
        self, age: Floats, sex: np.ndarray, scores: Floats, years: float, levels: Sequence[float]
    ) -> Floats:
        """Return quantiles of `risk` over its columns, with a row per level.

        Risk rises with the hazard ratio, so only the two draws beside each quantile are needed.
        """
        ratio = np.sort(self._against_population(age, sex, scores, years))
        place = np.multiply(levels, ratio.shape[1] - 1)
        beside = ratio[:, np.r_[np.floor(place), np.ceil(place)].astype(int)]
        below, above = np.hsplit(competing_risk(*hazards(self.rates, age, sex, years), beside), 2)
        return (below + place % 1 * (above - below)).T

    def _flag_clones(self, clones: pd.DataFrame) -> np.ndarray:
        gene, vaf = clones["gene"].to_numpy(object), clones["vaf"].to_numpy()
        seen = self.genes.index.get_indexer(gene)
        carriers, largest = (self.genes[name].to_numpy() for name in ("carriers", "largest_vaf"))
        above = [f" is above its largest VAF in the training data, {top:.1%}" for top in largest]
        cases = [
            (seen < 0, " is not in the training data, and counts as an average driver"),
            (vaf > largest[seen], np.array(above, object)[seen]),
            (
                vaf < self.genes["smallest_vaf"].min(),
                " is below the smallest VAF in the training data",
            ),
            (carriers[seen] < 5, " has fewer than 5 carriers in the training data"),
        ]
        flags = np.full(len(gene), "", object)
        for rows, words in reversed(cases):
            flags[rows] = (gene + words)[rows]
        return flags

    def _flag_people(self, carriers: Carriers, scores: Floats) -> np.ndarray:
        youngest, oldest = self.ages
        outside = np.flatnonzero(~carriers.people["age"].between(youngest, oldest))
        beyond = np.flatnonzero(scores > np.log(self.ceiling[0] / 2))
        flags = np.full(len(scores), "", object)
        for row, flag in [
            *((row, _CYTOPENIA) for row in np.flatnonzero(carriers.cytopenias != "")),
            *zip(carriers.largest["row"], self._flag_clones(carriers.largest), strict=True),
            *((row, f"the training ages are {youngest:.0f} to {oldest:.0f}") for row in outside),
            *((row, "these clones are at the limit of what the cohort measures") for row in beyond),
        ]:
            flags[row] = "; ".join(filter(None, [flags[row], flag]))
        return flags

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON."""
        rates = self.rates
        tables = {
            "genes": self.genes,
            "tallies": self.tallies,
            "incidence": rates.incidence_table,
            "mortality": rates.mortality_table,
        }
        tables = {name: table.to_dict("tight") for name, table in tables.items()}
        saved.save(path, KIND, vars(self) | tables | {"rates": rates.source})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read a model that `save` wrote."""

        def build(ages: Any, rates: str, **parts: Any) -> Model:
            for name in ("genes", "tallies", *_RATES):
                parts[name] = pd.DataFrame.from_dict(parts[name], "tight")
            parts |= {name: np.array(parts[name], float) for name in _BY_RESAMPLE}
            if parts["effects"].shape[1] != len(parts["genes"]) + 1:
                raise ValueError("The effects do not match the genes.")
            incidence, mortality = (parts.pop(name)[["male", "female"]] for name in _RATES)
            population = Rates(incidence, mortality, rates)
            return cls(ages=tuple(ages), rates=population, **parts)

        return saved.load(path, KIND, build, _LAYOUT)

    def __repr__(self) -> str:
        return (
            f"AML risk model from {self.cohort}. A gene has half its greatest effect at a VAF of "
            f"{self.half_vaf[0]:.0%}. {self.held_out} {NOTICE}"
        )


def to_be_scored(people: io.Source | Carriers, variants: io.Source | None) -> Carriers:
    """Return carriers who all have an age and a sex, with a warning of calls that do not count."""
    carriers = read_carriers(people, variants, require=["age", "sex"])
    for name in ("age", "sex"):
        if (lacks := pd.isna(carriers.people.get(name, [None]))).any():
            who = quoted(carriers.people["person"].iloc[lacks.argmax()])
            raise io.InputError(f"Person {who} has no {name}, on which risk depends. Fill it in.")
    if carriers is not people and (left_out := (~carriers.clones["counted"]).sum()):
        message = (
            f"Left out {counted(left_out, 'variant')} as no driver, such as a synonymous, "
            "non-coding or germline one. risk.read_carriers gives each reason."
        )
        warnings.warn(message, io.SetAsideWarning, stacklevel=3)
    return carriers


def _ratios(logs: Floats) -> dict[str, Floats]:
    lower, upper = np.exp(np.quantile(logs[:, 1:], HAZARD_INTERVAL, axis=1).reshape(2, -1))
    return {"hazard_ratio": np.exp(logs[:, 0]), "lower": lower, "upper": upper}


@cache
def pretrained() -> Model:
    """Return the model that comes with the package, fitted on the cohort of Abelson et al."""
    return Model.load(saved.SHIPPED / "risk.json")
