"""People to be assessed, with the clones that they carry: what every risk is worked out from."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.risk.read.clones import follow_clones
from hemaclone.text import Displayed, counted, listed, quoted
from hemaclone.vocabulary import BLOOD_COUNTS, name_key

_SIGNIFIES = {
    "npm1": "An NPM1 exon 12 mutation defines a type of AML in the WHO and ICC classifications.",
    "flt3": "FLT3-ITD is a late event in AML, and no sign of ordinary clonal haematopoiesis.",
}
_FUSION = "Such fusions define types of leukaemia in the WHO and ICC classifications."
_SEVERE = {"haemoglobin": 8, "platelets": 50, "neutrophils": 1}  # CTCAE's grade 3 is below these
_PREDISPOSING = ["ANKRD26", "CEBPA", "DDX41", "ETV6", "GATA2", "RUNX1", "SAMD9", "SAMD9L", "TP53"]
_NEAR_HALF, _LEAST_INHERITED = (0.4, 0.6), 0.3  # VAFs: at the latest test, and at any
_MAY_BE_INHERITED = (
    "{0} may be inherited, which can itself predispose to myeloid cancer and is outside these "
    "models; a test of another tissue, such as cultured skin, would tell."
)
_LIKELIER = {
    **dict.fromkeys(["JAK2", "CALR", "MPL"], "a myeloproliferative neoplasm (MPN)"),
    "SF3B1": "a myelodysplastic syndrome (MDS)",
}
_MOST_NAMED = 4


@dataclass(frozen=True, eq=False, repr=False)
class Carriers(Displayed):
    """The result of `read_carriers`, which `Model.predict` and `chrs` take in place of two tables.

    Attributes
    ----------
    people
        As `io.read_people` gives them. Those with no ids are numbered.
    clones
        A row for each variant: its person's ``row`` among the people, ``person``, ``gene``,
        ``variant``, its ``vaf`` at the latest test that covered it, the ``age`` then, and the age
        at which it was ``last_seen``. It is ``untested`` if a later test did not cover it.
        ``driver``, ``verdict``, ``reason`` and ``leukaemic`` are from `call_drivers`. Drivers and
        uncertain variants are ``counted``.
    readings
        Each ``clone`` (its row above) at each test that covered it: ``age``, ``vaf``, ``depth``,
        any stated ``limit``, and whether the table ``listed`` it.
    """

    people: pd.DataFrame
    clones: pd.DataFrame
    readings: pd.DataFrame

    @classmethod
    def of(cls, people: pd.DataFrame, calls: pd.DataFrame) -> Self:
        """Do as `read_carriers` does, for tables that have been read and that name each person."""
        row = pd.Index(people["person"]).get_indexer(calls["person"])
        if (row < 0).any():
            raise io.InputError(
                f"The variants name person {quoted(calls['person'].iloc[row.argmin()])}, who is "
                "not among the people. Add them there, or leave their variants out."
            )
        ages = np.full(len(people), people.get("age", np.nan), float)
        return cls(people, *follow_clones(calls.assign(row=row), ages))

    @cached_property
    def present(self) -> pd.DataFrame:
        """The clones that enter a risk: those counted, and found at the latest test."""
        return self.clones[self.clones["counted"].to_numpy() & (self.clones["vaf"].to_numpy() > 0)]

    @cached_property
    def largest(self) -> pd.DataFrame:
        """The ``row``, ``person``, ``gene`` and ``vaf`` of each gene's largest present clone."""
        by_size = self.present[["row", "person", "gene", "vaf"]].sort_values("vaf")
        largest = by_size.drop_duplicates(["row", "gene"], keep="last")
        return largest.sort_index(ignore_index=True)

    @cached_property
    def alerts(self) -> np.ndarray:
        """For each person, what any sign of leukaemia signifies. Those with one get no risk."""
        said = np.full(len(self.people), "", object)
        for row, clones in _by_person(self.clones, self.clones["leukaemic"]).items():
            names = [_name(c) + ("" if c.vaf else " (at an earlier test)") for c in clones]
            genes = (name_key(clone.gene).removesuffix("itd") for clone in clones)
            meanings = [*dict.fromkeys(_SIGNIFIES.get(gene, _FUSION) for gene in genes)]
            doubts = [f"Confirm {_name(c)} ({c.reason})." for c in clones if pd.isna(c.driver)]
            sign = "A sign" if any(pd.notna(c.driver) for c in clones) else "A possible sign"
            said[row] = (
                f"{sign} of leukaemia, which needs a haematologist's prompt review: "
                f"{listed(names)}. {' '.join(meanings + doubts)} No model of healthy carriers "
                "covers this, so no risk is given."
            )
        return said

    @cached_property
    def cytopenias(self) -> np.ndarray:
        """For each person, a warning of any blood count that is too low for these models."""
        low: dict[int, list[str]] = {}
        for name, limit in _SEVERE.items():
            counts = np.full(len(self.people), self.people.get(name, np.nan), float)
            unit = BLOOD_COUNTS[name].units[0].symbol.replace("10", "× 10")
            for row in np.flatnonzero(counts < limit).tolist():
                low.setdefault(row, []).append(f"{name} {counts[row]:.3g} {unit}")
        said = np.full(len(self.people), "", object)
        for row, theirs in low.items():
            said[row] = (
                f"Severe cytopenia needs prompt investigation: {listed(theirs)} (CTCAE grade 3 or "
                "worse). These models are of people without it, and their figures do not cover it."
            )
        return said

    @cached_property
    def notes(self) -> np.ndarray:
        """For each person, in sentences: any likelier disease, and how their calls were taken."""
        clones = self.clones
        said = np.full(len(self.people), "", object)
        counts, is_found = clones["counted"].to_numpy(), clones["vaf"].to_numpy() > 0
        is_present, is_named = counts & is_found, clones["variant"].notna().to_numpy()
        is_unsure = clones["driver"].isna().to_numpy() & is_named & ~clones["leukaemic"].to_numpy()
        is_gone = counts & ~is_found & clones["last_seen"].notna().to_numpy()
        is_typical = is_present & ~is_unsure & clones["gene"].isin(_LIKELIER).to_numpy()
        sentences = [
            (self._may_be_inherited(), _MAY_BE_INHERITED),
            (is_typical, "With {1.gene}, {2} is likelier than AML."),
            (is_present & is_unsure, "{0} is of uncertain significance, and counts as a driver."),
            (~counts & is_found, "{0} does not count: {1.reason}."),
            (is_gone, "{0} does not count: it was last seen at {1.last_seen:.3g}, and not since."),
            (
                is_present & clones["untested"].to_numpy(),
                "{0} was not tested after {1.age:.3g}, and counts at its size then.",
            ),
        ]
        for rows, sentence in sentences:
            for row, theirs in _by_person(clones, rows).items():
                each = [*{sentence.format(_name(c), c, _LIKELIER.get(c.gene)): 0 for c in theirs}]
                if more := each[_MOST_NAMED:]:
                    each[_MOST_NAMED:] = [f"The like holds for {counted(len(more), 'other')}."]
                said[row] = " ".join(filter(None, [said[row], *each]))
        return said

    def _may_be_inherited(self) -> np.ndarray:
        """Whether each clone is in a gene of predisposition, near 50%, and was never small."""
        clone, vaf, is_listed = (self.readings[n].to_numpy() for n in ("clone", "vaf", "listed"))
        was_small = np.isin(self.clones.index, clone[is_listed & (vaf < _LEAST_INHERITED)])
        return ~was_small & (
            self.clones["gene"].isin(_PREDISPOSING).to_numpy()
            & self.clones["vaf"].between(*_NEAR_HALF).to_numpy()
            & ~self.clones["verdict"].isin(["common", "filtered", "silent"]).to_numpy()
        )

    def __repr__(self) -> str:
        return (
            f"People: {len(self.people):,}. Of their {counted(len(self.clones), 'variant')}, "
            f"{len(self.present):,} count at the latest test."
        )


def read_carriers(
    people: io.Source | Carriers,
    variants: io.Source | None = None,
    *,
    require: Collection[str] = (),
) -> Carriers:
    """Find the clones that each person carries, at their latest test.

    `call_drivers` judges each variant. Drivers and uncertain variants count, and so does a row
    that gives only a gene and a VAF. Calls of a variant at one age are replicates, and are pooled.
    A variant with no row at a test is below the calling limit. It was not tested, and keeps its
    last reading, if its VAF is empty there, if the test reports only other variants' absence, or
    if it was seen within a month.

    Parameters
    ----------
    people
        ``person``, and whichever are known of ``age``, ``sex`` and blood counts. An age in whole
        years covers that year of life, and a later test is refused. Someone with no variant is
        taken to have been sequenced.
    variants
        ``person``, ``gene``, ``vaf``, and any of ``variant``, ``age`` and annotations. A row with
        an age and no gene is a test that found nothing.
    require
        The columns without which the people are refused.

    Examples
    --------
    >>> calls = io.read_visits("60: TP53 R175H 20%\\n66: DNMT3A R882H 3%")
    >>> read_carriers(pd.DataFrame({"age": [66]}), calls).clones[["gene", "vaf", "last_seen"]]
         gene   vaf  last_seen
    0  DNMT3A  0.03       66.0
    1    TP53  0.00       60.0
    """
    if isinstance(people, Carriers):
        if variants is not None:
            raise ValueError("Carriers hold their variants already. Give no others.")
        return people
    table = io.read_people(people, require=require)
    if is_numbered := "person" not in table:
        table.insert(0, "person", [str(number + 1) for number in range(len(table))])
    if variants is None or (isinstance(variants, pd.DataFrame) and variants.empty):
        return Carriers.of(table, pd.DataFrame({"person": [], "vaf": []}))
    calls = io.read_variants(variants, require=["gene", "vaf", *["person"] * (len(table) > 1)])
    if "person" not in calls:
        calls["person"] = table["person"][0]
    elif is_numbered and len(table) > 1:
        raise io.InputError(
            "The variants say whose they are, but the people have no ids to match them with. "
            "Add a column 'person' to the people."
        )
    return Carriers.of(table, calls)


def _by_person(clones: pd.DataFrame, rows: pd.Series | np.ndarray) -> dict[int, list[Any]]:
    theirs: dict[int, list[Any]] = {}
    for clone in clones[rows].itertuples() if rows.any() else ():
        theirs.setdefault(clone.row, []).append(clone)
    return theirs


def _name(clone: Any) -> str:
    return clone.gene if pd.isna(clone.variant) else f"{clone.gene} {clone.variant}"
