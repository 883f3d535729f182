"""How the clones of people who went on to AML differ from those of controls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from hemaclone import io
from hemaclone.risk.cohort import Cohort
from hemaclone.stats import exact_interval
from hemaclone.text import Displayed

SPLICEOSOME = ("SF3B1", "SRSF2", "U2AF1", "ZRSR2")
_SIDES = {"cases": 1, "controls": 0}
_COLUMNS = [
    *(f"{side}{part}" for side in _SIDES for part in ("", "_lower", "_upper", "_n")),
    *("odds_ratio", "lower", "upper", "p"),
]
_PUBLISHED = {
    ("Any driver", "cases"): "0.734",
    ("Any driver", "controls"): "0.367",
    ("Any driver", "p"): "< 2.2e-16",
    ("VAF above 10%, over age 50", "cases"): "0.39",
    ("VAF above 10%, over age 50", "controls"): "0.04",
    ("VAF above 10%, over age 50", "p"): "< 2.2e-16",
    ("VAF of a mutation", "p"): "1.2e-13",
    ("Spliceosome mutation", "odds_ratio"): "17.5",
    ("Spliceosome mutation", "lower"): "8.1",
    ("Spliceosome mutation", "upper"): "40.4",
    ("Spliceosome mutation", "p"): "5.2e-16",
    ("Age with a spliceosome mutation", "cases"): "60.3",
    ("Age with a spliceosome mutation", "controls"): "77.3",
    ("Age with a spliceosome mutation", "p"): "1.7e-4",
    ("Growth per year", "cases_n"): "13",
    ("Growth per year", "controls_n"): "27",
    ("Growth per year", "p"): "not significant",
}


@dataclass(frozen=True, eq=False, repr=False)
class CaseComparison(Displayed):
    """Cases against controls, unweighted. `compare_cases` makes one.

    In each table, ``cases`` and ``controls`` are shares of people (with Fisher's test and an odds
    ratio) or medians (with the rank-sum test). Intervals are exact and 95%; a median of fewer
    than six values has none. Tests of mutations or clones take them as independent, as the paper
    does, though one person may have several.

    Attributes
    ----------
    people
        ``case``, ``age`` at the last sample, the number of ``drivers`` and the ``largest_vaf``.
    mutations
        Each driver that was seen in any of a person's samples, at its largest VAF.
    growth
        Each clone seen at least twice. Its ``growth`` is log(V / V0) per year, from the first
        sighting to the last. Without variant names, a gene's one mutation is taken for one clone.
    """

    people: pd.DataFrame
    mutations: pd.DataFrame
    growth: pd.DataFrame

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The paper's main comparisons."""
        people, older = self.people, self.people[self.people["age"] > 50]
        splicing = self.mutations[self.mutations["gene"].isin(SPLICEOSOME)]
        spliced = people.index.isin(splicing["person"])
        rows = {
            "Any driver": _shares(people, people["drivers"] > 0),
            "VAF above 10%, over age 50": _shares(older, older["largest_vaf"] > 0.1),
            "Spliceosome mutation": _shares(people, spliced),
            "Drivers in a person": _medians(people, "drivers"),
            "VAF of a mutation": _medians(self.mutations, "vaf"),
            "Largest VAF in a carrier": _medians(people[people["drivers"] > 0], "largest_vaf"),
            "Age with a spliceosome mutation": _medians(people[spliced], "age"),
            "Growth per year": _medians(self.growth, "growth"),
        }
        return _table(rows, "measure")

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Carriers of each gene, commonest first. ``p_adjusted`` is Bonferroni's."""
        carriers = self.mutations.groupby("gene")["person"].unique()
        carriers = carriers.iloc[np.argsort(-carriers.map(len).to_numpy(int), kind="stable")]
        people = self.people
        rows = {gene: _shares(people, people.index.isin(who)) for gene, who in carriers.items()}
        table = _table(rows, "gene")
        return table.assign(p_adjusted=(table["p"] * len(table)).clip(upper=1))

    @cached_property
    def by_age(self) -> pd.DataFrame:
        """By age band: ``"any driver"``, ``"large clone"`` (VAF of 10% or more), ``"drivers"``."""
        names = ["under 50", "50–59", "60–69", "70+"]
        bands = pd.cut(self.people["age"], [0, 50, 60, 70, np.inf], right=False, labels=names)
        groups = list(self.people.groupby(bands, observed=True))
        measures = {
            "any driver": {band: _shares(g, g["drivers"] > 0) for band, g in groups},
            "large clone": {band: _shares(g, g["largest_vaf"] >= 0.1) for band, g in groups},
            "drivers": {band: _medians(g, "drivers") for band, g in groups},
        }
        return pd.concat({name: _table(rows, "age") for name, rows in measures.items()})

    @cached_property
    def recurrence(self) -> pd.DataFrame:
        """By COSMIC count: the share of ``"carriers"`` with such a mutation, and its ``"vaf"``.

        Only mutations with a count take part, so the table is empty if there are none.
        """
        known = self.mutations.dropna(subset="cosmic_count")
        names = ["under 5", "5–19", "20–300", "over 300"]
        bands = pd.cut(known["cosmic_count"], [-1, 4, 19, 300, np.inf], labels=names)
        groups = list(known.groupby(bands, observed=True))
        people = self.people.loc[known["person"].unique()]
        measures = {
            "carriers": {b: _shares(people, people.index.isin(g["person"])) for b, g in groups},
            "vaf": {band: _medians(g, "vaf") for band, g in groups},
        }
        return pd.concat({name: _table(rows, "cosmic_count") for name, rows in measures.items()})

    @property
    def notes(self) -> list[str]:
        """What the tables cannot show."""
        known = self.mutations["cosmic_count"].count()
        notes = [
            "Recurrence is not reproduced: the published data lack COSMIC counts. This table "
            f"has counts for {known:,} of its {len(self.mutations):,} mutations."
        ]
        if self.mutations["variant"].isna().any():
            notes.append(
                "Variants are unnamed. If the table has one VAF for each gene, 'drivers' counts "
                "mutated genes, and a growth rate may join two mutations of one gene."
            )
        return notes

    def beside_paper(self) -> pd.DataFrame:
        """These results beside those that Abelson et al. print for 124 cases and 676 controls."""
        table = pd.Series(_PUBLISHED).rename_axis(["measure", "value"]).to_frame("paper")
        table.insert(0, "here", [f"{self.summary.at[cell]:.3g}" for cell in table.index])
        return table

    def __repr__(self) -> str:
        cases = self.people["case"].sum()
        return f"{cases:,} cases against {len(self.people) - cases:,} controls"

    def _shown(self) -> list[str | pd.DataFrame]:
        table = self.summary[["cases", "controls", "odds_ratio", "lower", "upper", "p"]]
        return [f"{self!r}: shares or medians, with 95% intervals.", table, *self.notes]


def compare_cases(cohort: Cohort) -> CaseComparison:
    """Compare the drivers of cases and controls, as in Figures 1 and 2 of Abelson et al.

    Each person counts once, with the mutations of all their samples, as in the paper. Someone
    sampled more often has more chances to show one; ``cohort.subset(cohort.rows["start"] == 0)``
    compares first samples alone.
    """
    people = cohort.rows.groupby("person", sort=False)[["case", "age"]].last()
    if people["case"].nunique() < 2:
        raise io.InputError("A comparison needs both cases and controls. Check the outcomes.")
    calls = distinct_calls(cohort)
    # Unnamed mutations of one gene are told apart by their order of size within a sample.
    calls["twin"] = calls.groupby(["row", "gene", "variant"], dropna=False).cumcount()
    calls = calls.join(cohort.rows[["case", "start"]], on="row")
    clone = ["person", "gene", "variant"]
    mutations = calls.drop_duplicates([*clone, "twin"]).sort_values("row", kind="stable")
    carriers = mutations.groupby("person")["vaf"]
    people["drivers"] = carriers.size().reindex(people.index, fill_value=0)
    people["largest_vaf"] = carriers.max().reindex(people.index, fill_value=0.0)

    is_traceable = calls.groupby(clone, dropna=False)["twin"].transform("max") == 0
    sightings = calls[is_traceable].sort_values("row").groupby([*clone, "case"], dropna=False)
    first, last = sightings[["start", "vaf"]].first(), sightings[["start", "vaf"]].last()
    growth = pd.DataFrame(
        {"years": last["start"] - first["start"], "first_vaf": first["vaf"], "vaf": last["vaf"]}
    )
    growth = growth[growth["years"] > 0].reset_index()
    growth["growth"] = np.log(growth["vaf"] / growth["first_vaf"]) / growth["years"]
    mutations = mutations[[*clone, "case", "vaf", "cosmic_count"]].reset_index(drop=True)
    return CaseComparison(people, mutations, growth)


def distinct_calls(cohort: Cohort) -> pd.DataFrame:
    """The cohort's variants, largest first, with a named one only once in each sample."""
    names = ["row", "person", "gene", "variant", "vaf", "cosmic_count"]
    calls = cohort.variants.reindex(columns=names).astype({"variant": object, "vaf": float})
    calls = calls.sort_values("vaf", ascending=False, kind="stable")
    return calls[calls["variant"].isna() | ~calls.duplicated(["row", "gene", "variant"])].copy()


def first_samples(cohort: Cohort) -> pd.DataFrame:
    """Each person's first row, with the ``time`` from it to their ``event`` or censoring."""
    rows = cohort.rows
    time = rows.groupby("person")["stop"].transform("max") - rows["start"]
    return rows.assign(time=time, event=rows["case"]).drop_duplicates("person")


def _shares(people: pd.DataFrame, has: pd.Series | np.ndarray) -> dict[str, float]:
    row: dict[str, float] = {}
    counts = []
    for side, case in _SIDES.items():
        marks = np.asarray(has)[people["case"] == case]
        count, size = int(marks.sum()), len(marks)
        counts.append([count, size - count])
        row[f"{side}_n"] = size
        if size:
            row[side] = count / size
            row[f"{side}_lower"], row[f"{side}_upper"] = exact_interval(count, size)
    if all(row[f"{side}_n"] for side in _SIDES):
        odds = stats.contingency.odds_ratio(counts)
        row["lower"], row["upper"] = odds.confidence_interval()
        row |= {"odds_ratio": odds.statistic, "p": stats.fisher_exact(counts).pvalue}
    return row


def _medians(table: pd.DataFrame, column: str) -> dict[str, float]:
    row: dict[str, float] = {}
    samples = [table[column][table["case"] == case].to_numpy(float) for case in _SIDES.values()]
    for side, values in zip(_SIDES, samples, strict=True):
        row[f"{side}_n"] = len(values)
        if len(values):
            row[side] = float(np.median(values))
            ends = stats.quantile_test(values).confidence_interval()
            row[f"{side}_lower"], row[f"{side}_upper"] = ends
    if all(map(len, samples)):
        row["p"] = stats.mannwhitneyu(*samples).pvalue if table[column].nunique() > 1 else 1
    return row


def _table(rows: dict[str, dict[str, float]], name: str) -> pd.DataFrame:
    table = pd.DataFrame([*rows.values()], pd.Index(rows, name=name), _COLUMNS, float)
    return table.astype({f"{side}_n": int for side in _SIDES})
