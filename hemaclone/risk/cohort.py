"""People followed from a blood sample to AML or censoring, with their drivers and weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hemaclone.risk.rates import UK_RATES, Rates
from hemaclone.text import Displayed


@dataclass(frozen=True, eq=False, repr=False)
class Cohort(Displayed):
    """A cohort ready for the risk models. `read_cohort` makes one.

    Attributes
    ----------
    rows
        One for each sample, with a person's rows together and in order of time. ``start`` and
        ``stop`` are years from the first sample, to this one and to the next or the end of
        follow-up. ``event`` is 1 if the row ends in AML, and ``case`` on all that person's rows.
        Also ``person``, ``weight``, ``age``, ``sex``, ``cohort``, blood counts, and the table's
        other columns.
    variants
        One for each driver in each sample, as from `hemaclone.io.read_variants`. ``row`` is the
        sample's position in `rows`.
    rates
        Those by which the controls were weighted, or None if the weights did not come from rates.
    """

    rows: pd.DataFrame
    variants: pd.DataFrame
    rates: Rates | None = None

    @cached_property
    def vafs(self) -> pd.DataFrame:
        """The largest VAF in each gene, or 0: a column for each gene, aligned with `rows`."""
        columns, genes = pd.factorize(self.variants["gene"], sort=True)
        largest = np.zeros((len(self.rows), len(genes)))
        cells = (self.variants["row"].to_numpy(int), columns)
        np.maximum.at(largest, cells, self.variants["vaf"].to_numpy(float))
        return pd.DataFrame(largest, self.rows.index, list(genes))

    @property
    def summary(self) -> pd.DataFrame:
        """For each cohort: its people, cases and samples, and the weighted count of people."""
        first = ~self.rows["person"].duplicated()
        counts = pd.DataFrame(
            {
                "people": first,
                "cases": first & (self.rows["case"] == 1),
                "samples": 1,
                "samples with a driver": self.rows.index.isin(self.variants["row"]),
                "people, weighted": first * self.rows["weight"],
            }
        )
        return counts.groupby(self.rows["cohort"]).sum().round().astype(int)

    def above(self, vaf: float) -> Cohort:
        """What an assay would have seen that detects this VAF and no less."""
        if not 0 <= vaf <= 1:
            raise ValueError(f"The threshold is a fraction from 0 to 1, not {vaf}. 2% is 0.02.")
        seen = self.variants[self.variants["vaf"] >= vaf]
        return replace(self, variants=seen.reset_index(drop=True))

    def carriers(self, vaf: float = 0) -> pd.DataFrame:
        """By ``case`` and ``person``, whether any sample has a driver this large in each gene."""
        largest = self.vafs.groupby([self.rows["case"], self.rows["person"]]).max()
        return (largest > 0) & (largest >= vaf)

    def subset(self, mask: ArrayLike) -> Cohort:
        """The marked rows and their variants. Weights stay as they are."""
        keep = np.asarray(mask)
        if keep.dtype != bool or keep.shape != (len(self.rows),):
            raise ValueError(f"The mask needs True or False for each of the {len(self.rows)} rows.")
        variants = self.variants[keep[self.variants["row"]]].reset_index(drop=True)
        variants["row"] = (np.cumsum(keep) - 1)[variants["row"]]
        return replace(self, rows=self.rows[keep].reset_index(drop=True), variants=variants)

    def __repr__(self) -> str:
        people, cases, samples = self.summary.sum()[["people", "cases", "samples"]]
        return (
            f"Cohort of {people:,} people, {cases:,} with AML: "
            f"{samples:,} samples, {len(self.variants):,} variants"
        )

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return repr(self), self.summary


def control_weights(rows: pd.DataFrame, rates: Rates = UK_RATES) -> np.ndarray:
    """A weight for each of `Cohort.rows`, with which each cohort has the population's incidence.

    Cases weigh 1. A cohort's controls share the weight, of at least 1, at which the cases
    expected over everyone's follow-up equal those seen. Follow-up is time alive, so death needs
    no further allowance. If some cohort lacks cases or controls, all share one weight.
    """
    is_case = rows["case"].to_numpy(bool)
    ages = np.array([rows["age"], rows["age"] + rows["stop"] - rows["start"]])
    expected = np.diff(rates.cumulative_incidence(ages, rows["sex"]), axis=0)[0]
    stratum = strata(rows)
    unexplained = np.bincount(stratum, rows["event"] - expected * is_case)
    from_controls = np.bincount(stratum, expected * ~is_case)
    if not from_controls.all():
        raise ValueError("The incidence is 0 at the controls' ages, so they cannot be weighted.")
    return np.where(is_case, 1, (unexplained / from_controls).clip(1)[stratum])


def strata(rows: pd.DataFrame) -> np.ndarray:
    """Each row's cohort as a number, or 0 for all if some cohort lacks cases or controls."""
    if rows["case"].nunique() < 2:
        raise ValueError("Control weights need both cases and controls.")
    stratum = pd.factorize(rows["cohort"])[0]
    share_of_cases = np.bincount(stratum, rows["case"]) / np.bincount(stratum)
    return stratum if ((share_of_cases > 0) & (share_of_cases < 1)).all() else 0 * stratum
