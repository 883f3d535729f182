"""Tables as the fit takes them: one series of read counts per variant, and targets to forecast."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.model import Integers
from hemaclone.io import common, variant_fields
from hemaclone.vocabulary import X_LINKED, spelt_consequence

KEY = ["person", "gene", "variant"]
MAX_VARIANTS = 200_000
MAX_VARIANTS_PER_PERSON = 300
MAX_VISITS = 200
SYNONYMOUS = "synonymous"
"""Stands in for the gene of a synonymous variant, which says nothing of that gene's drivers."""

_USUAL_LIMIT = 0.02  # the VAF from which any test for clonal haematopoiesis reports a clone
_NAMES = (common.PERSON, variant_fields.GENE, variant_fields.VARIANT)


@dataclass(frozen=True, eq=False)
class Series:
    """The variants that can be modelled, and their visits in order of age.

    Attributes
    ----------
    variants
        ``person``, ``gene``, ``variant``, ``group`` (the gene, or `SYNONYMOUS`), ``copies`` of
        the gene in a cell, ``copies_assumed`` if that needed a sex which is not given, and
        ``is_fraction`` if it is given as a share of cells. A person's variants are adjacent.
    visits
        ``clone`` (the row in ``variants``), ``age``, ``alt_reads``, ``depth``, ``vaf``, and the
        ``limit`` that it was below, or 0.
    tests
        Each ``person`` and ``age`` that was sequenced, with its ``depth`` and calling ``limit``.
    untested
        By row of ``variants``, the ages at which the table leaves its VAF empty.
    set_aside
        ``person``, ``gene``, ``variant`` and ``reason``, for what was left out.
    """

    variants: pd.DataFrame
    visits: pd.DataFrame
    tests: pd.DataFrame
    untested: dict[int, list[float]]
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
    def names(self) -> np.ndarray:
        return (self.variants["gene"] + " " + self.variants["variant"]).str.strip().to_numpy()

    @cached_property
    def synonymous(self) -> np.ndarray:
        return self.variants["group"].to_numpy() == SYNONYMOUS


def arrange(variants: io.Source | Series, depth: float = 1000) -> Series:
    """Read serial calls and arrange them for modelling, giving ``depth`` to those with none."""
    return variants if isinstance(variants, Series) else series_of(read_calls(variants), depth)


def read_calls(variants: io.Source) -> pd.DataFrame:
    """Read serial calls, with each cell fraction in ``vaf``. With no ``person``, it is one."""
    calls = io.read_variants(variants, require=["age", "gene", "vaf"], cell_fractions=True)
    calls = calls.assign(**{name: "" for name in ("person", "variant") if name not in calls})
    calls = calls.reindex(columns=calls.columns.union([*KEY, "depth", "limit", "cell_fraction"]))
    is_fraction = calls["vaf"].isna() & calls["cell_fraction"].notna()
    # A chromosomal change needs no gene.
    is_change = calls["gene"].isna() & calls["variant"].isin(calls["variant"][is_fraction])
    return calls.assign(
        gene=calls["gene"].astype(object).mask(is_change, ""),
        vaf=calls["vaf"].fillna(calls["cell_fraction"]),
        is_fraction=is_fraction,
    )


def _with_limits(calls: pd.DataFrame, depth: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the calls with their reads and limits, and the tests that they show were done.

    A visit that only reports some variants' absence may have looked for no others, so it is not
    such a test. A test's calling limit is the table's smallest call, in VAF and in reads, and at
    most 2%. A VAF of 0 with no depth is below that limit, or below its own if it states one, as in
    "<1%".
    """
    is_uncounted = calls["depth"].isna()
    calls = calls.assign(depth=calls["depth"].fillna(float(depth)))
    calls["alt_reads"] = calls["vaf"] * calls["depth"]
    smallest = calls.loc[calls["vaf"] > 0, ["vaf", "alt_reads"]].min()
    usual = np.fmin(np.fmax(smallest["alt_reads"] / calls["depth"], smallest["vaf"]), _USUAL_LIMIT)
    limit = calls["limit"].fillna(usual.where(is_uncounted))
    # Below a limit of one read is a count of none.
    calls["limit"] = limit.where((calls["vaf"] == 0) & (limit * calls["depth"] > 1.5))

    is_blank = calls["gene"].isna() & (calls["variant"].fillna("") == "") & ~(calls["vaf"] > 0)
    sequenced = calls.assign(limit=usual)[is_blank | (calls["vaf"] > 0) & ~calls["is_fraction"]]
    tests = sequenced.groupby(["person", "age"], as_index=False)[["depth", "limit"]].median()
    return calls[~is_blank], tests


def series_of(calls: pd.DataFrame, depth: float) -> Series:
    """Arrange the table of `read_calls`, setting aside with a warning what cannot be modelled.

    Calls of one variant at one age are replicates, whose reads are added. A row with only a person
    and an age is a test that called nothing.
    """
    if not depth >= 10:
        raise ValueError(f"depth must be at least 10 reads, not {depth}.")
    calls, tests = _with_limits(calls, depth)
    copies = _copies(calls).mask(calls["is_fraction"], 1.0)
    calls = calls.assign(copies=copies.fillna(2.0), copies_assumed=copies.isna())
    calls["group"] = calls["gene"].mask(_is_synonymous(calls), SYNONYMOUS)

    unnamed = calls[KEY].isna().any(axis=1)
    calls[KEY] = calls[KEY].fillna("")
    reason = pd.Series(np.nan, calls.index, dtype=object)
    reason[calls["age"].isna()] = "a call with no age"
    reason[calls["vaf"].isna()] = "a call with no VAF"
    reason[unnamed] = "a call with no person, gene or variant"
    set_aside = calls.assign(reason=reason).dropna(subset="reason")[[*KEY, "reason"]]
    set_aside = set_aside.drop_duplicates(ignore_index=True)
    counts = set_aside["reason"].value_counts()
    losses = "; ".join(f"{count} with {why}" for why, count in counts.items())
    if reason.notna().all():
        raise io.InputError(f"No variant can be modelled: {losses or 'the table has none'}.")
    if losses:
        warnings.warn(f"Variants set aside: {losses}.", io.SetAsideWarning, stacklevel=4)

    empty, calls = calls[calls["vaf"].isna()], calls[reason.isna()]
    calls = calls.iloc[np.argsort(pd.factorize(calls["person"])[0], kind="stable")]
    calls = calls.assign(clone=calls.groupby(KEY, sort=False).ngroup())
    replicates = calls.groupby(["clone", "age"], as_index=False)
    visits = replicates[["alt_reads", "depth"]].sum()
    visits["vaf"] = visits["alt_reads"] / visits["depth"]
    visits["limit"] = replicates["limit"].min()["limit"].where(visits["vaf"] == 0).fillna(0.0)
    facts = [*KEY, "group", "copies", "copies_assumed", "is_fraction"]
    described = calls.groupby("clone")[facts].first().reset_index(drop=True)
    _refuse_too_many(described, visits)
    untested: dict[int, list[float]] = {}
    if len(empty):
        empty = described[KEY].reset_index().merge(empty[[*KEY, "age"]])
        untested = empty.groupby("index")["age"].agg(list).to_dict()
    return Series(described, visits, tests, untested, set_aside)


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
