"""Tables as the fit takes them: one series of read counts per variant, and targets to forecast."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.kernels import Integers
from hemaclone.io import common, variant_fields
from hemaclone.vocabulary import X_LINKED, spelt_consequence

KEY = ["person", "gene", "variant"]
MAX_VARIANTS = 200_000
MAX_VARIANTS_PER_PERSON = 300
MAX_VISITS = 200
SYNONYMOUS = "synonymous"
"""Stands in for the gene of a synonymous variant, which says nothing of that gene's drivers."""

_ALLOWANCE = 3  # standard errors by which a heterozygous clone may read above a VAF of 0.5
_NAMES = (common.PERSON, variant_fields.GENE, variant_fields.VARIANT)


@dataclass(frozen=True, eq=False)
class Series:
    """The variants that can be modelled, and their visits in order of age.

    Attributes
    ----------
    variants
        ``person``, ``gene``, ``variant``, ``group`` (the gene, or `SYNONYMOUS`), ``copies`` of
        the gene in a cell, and ``copies_assumed`` if that needed a sex which is not given. A
        person's variants are adjacent.
    visits
        ``clone`` (the row in ``variants``), ``age``, ``alt_reads``, ``depth`` and ``vaf``.
    set_aside
        ``person``, ``gene``, ``variant`` and ``reason``, for what was left out.
    """

    variants: pd.DataFrame
    visits: pd.DataFrame
    set_aside: pd.DataFrame

    @cached_property
    def first(self) -> Integers:
        """Each variant's first row in ``visits``, then the number of rows."""
        return np.searchsorted(self.visits["clone"], np.arange(len(self.variants) + 1))

    @property
    def last(self) -> Integers:
        return self.first[1:] - 1

    @cached_property
    def age(self) -> Floats:
        return self.visits["age"].to_numpy()

    @cached_property
    def lengths(self) -> Integers:
        """Each variant's number of visits."""
        return np.diff(self.first)

    @cached_property
    def copies(self) -> Floats:
        return self.variants["copies"].to_numpy()

    @cached_property
    def synonymous(self) -> np.ndarray:
        return self.variants["group"].to_numpy() == SYNONYMOUS

    def before_last(self) -> Series:
        """Return the series without the last visit of any variant that has several."""
        hidden = self.last[self.lengths > 1]
        return replace(self, visits=self.visits.drop(index=hidden).reset_index(drop=True))

    @cached_property
    def paired_reads(self) -> tuple[np.ndarray, ...]:
        """For each of `pairs` at each visit of either: the pair, the age, and both variants'
        alternate reads, depths and copies."""
        visits = self.visits.join(self.variants["copies"], on="clone")
        left, right = (pd.DataFrame({"clone": s}).reset_index(names="pair") for s in self.pairs)
        both = left.merge(visits).merge(right.merge(visits), on=["pair", "age"], how="outer")
        reads = (
            both[[f"{name}_x", f"{name}_y"]].fillna(absent).to_numpy()
            for name, absent in (("alt_reads", 0), ("depth", 0), ("copies", 2))
        )
        return both["pair"].to_numpy(), both["age"].to_numpy(), *reads

    @cached_property
    def pairs(self) -> tuple[Integers, Integers]:
        """Every two variants of one person, once."""
        rows = self.variants[["person"]].reset_index()
        a, b = rows.merge(rows, on="person")[["index_x", "index_y"]].to_numpy().T
        return a[a < b], b[a < b]


def arrange(variants: io.Source | Series, depth: float = 1000) -> Series:
    """Arrange serial calls for modelling, giving ``depth`` to those that have none.

    Calls of one variant at one age are replicates, whose reads are added. A table with no
    ``person`` is one person. What cannot be modelled is set aside with a warning.

    A result such as "<1%" counts as no read in 100, the test whose least finding is that limit.
    Its likelihood then covers as wide a range of VAFs as "anything below 1%" does.
    """
    if isinstance(variants, Series):
        return variants
    if not depth >= 10:
        raise ValueError(f"depth must be at least 10 reads, not {depth}.")
    calls = io.read_variants(variants, require=["age", "gene", "vaf"])
    calls = calls.assign(**{name: "" for name in KEY if name not in calls})
    calls["depth"] = calls.get("depth", pd.Series(np.nan, calls.index)).fillna(float(depth))
    if "limit" in calls:
        calls["depth"] = np.fmin(calls["depth"], 1 / calls["limit"].where(calls["vaf"] == 0))
    calls["alt_reads"] = calls["vaf"] * calls["depth"]
    copies = _copies(calls)
    calls = calls.assign(copies=copies.fillna(2.0), copies_assumed=copies.isna())
    calls["group"] = calls["gene"].mask(_is_synonymous(calls), SYNONYMOUS)

    unnamed = calls[KEY].isna().any(axis=1)
    calls[KEY] = calls[KEY].fillna("")
    reason = pd.Series(np.nan, calls.index, dtype=object)
    reason[calls["age"].isna()] = "a call with no age"
    reason[calls["vaf"].isna()] = "a call with no VAF"
    reason[unnamed] = "a call with no person, gene or variant"
    excess = (calls["vaf"] - 0.5) * 2 * np.sqrt(calls["depth"]) > _ALLOWANCE
    lost_allele = (excess & (calls["copies"] == 2)).groupby([calls[name] for name in KEY])
    reason[lost_allele.transform("any")] = (
        "a VAF clearly above 0.5: loss of heterozygosity, a germline variant, or an X-linked "
        "variant in someone not known to be male"
    )
    set_aside = calls.assign(reason=reason).dropna(subset="reason")[[*KEY, "reason"]]
    set_aside = set_aside.drop_duplicates(ignore_index=True)
    counts = set_aside["reason"].value_counts()
    losses = "; ".join(f"{count} with {why}" for why, count in counts.items())
    if reason.notna().all():
        raise io.InputError(f"No variant can be modelled: {losses}.")
    if losses:
        warnings.warn(f"Variants set aside: {losses}.", io.SetAsideWarning, stacklevel=3)

    calls = calls[reason.isna()]
    calls = calls.iloc[np.argsort(pd.factorize(calls["person"])[0], kind="stable")]
    calls = calls.assign(clone=calls.groupby(KEY, sort=False).ngroup())
    visits = calls.groupby(["clone", "age"], as_index=False)[["alt_reads", "depth"]].sum()
    described = calls.groupby("clone")[[*KEY, "group", "copies", "copies_assumed"]].first()
    described = described.reset_index(drop=True)
    _refuse_too_many(described, visits)
    return Series(described, visits.assign(vaf=visits["alt_reads"] / visits["depth"]), set_aside)


def _is_synonymous(calls: pd.DataFrame) -> pd.Series:
    """As the table states, or else as the change's spelling shows."""
    stated = calls.get("consequence", pd.Series(np.nan, calls.index))
    unstated = calls["variant"][stated.isna()].dropna().unique()
    spelt = [change for change in unstated if spelt_consequence(change) == SYNONYMOUS]
    return (stated == SYNONYMOUS) | (stated.isna() & calls["variant"].isin(spelt))


def _copies(calls: pd.DataFrame) -> pd.Series:
    """How many copies of each call's gene a cell has, or NaN if that turns on an unknown sex."""
    known = calls.reindex(columns=["sex", "chromosome"])
    on_x = calls["gene"].isin(X_LINKED) | known["chromosome"].isin(["X", "Y", "chrX", "chrY"])
    by_sex = known["sex"].map({"male": 1.0, "female": 2.0}).astype(float)
    return by_sex.groupby(calls["person"].fillna("")).transform("min").where(on_x, 2.0)


def _refuse_too_many(variants: pd.DataFrame, visits: pd.DataFrame) -> None:
    per_person = variants["person"].value_counts()
    for count, limit, what in [
        (len(variants), MAX_VARIANTS, "variants"),
        (
            per_person.iloc[0],
            MAX_VARIANTS_PER_PERSON,
            f"variants in person {per_person.index[0]!r}",
        ),
        (visits["clone"].value_counts().iloc[0], MAX_VISITS, "visits of one variant"),
    ]:
        if count > limit:
            raise io.InputError(
                f"The table has {count:,} {what}, and the limit is {limit:,}. Check that the "
                "person column was recognised, and keep only somatic variants."
            )


def read_targets(source: io.Source) -> pd.DataFrame:
    """Return ``person``, ``gene``, ``variant``, ``age`` and ``depth``, spelt as in a fit."""
    table = io.Table(source, [*_NAMES, *common.AGE_FIELDS, variant_fields.DEPTH])
    age = common.take_age(table)
    if np.isnan(age).any():
        raise io.InputError(f"Target {np.isnan(age).argmax() + 1} has no age. Give each one.")
    names = {field.name: table.take(field) if table.has(field) else "" for field in _NAMES}
    depth = table.take(variant_fields.DEPTH) if table.has(variant_fields.DEPTH) else np.nan
    targets = pd.DataFrame({**names, "age": age, "depth": depth})
    return targets.assign(**targets[list(names)].astype(object).fillna(""))
