"""Name variants so that a person, a gene and a variant pick out one genomic change."""

import numpy as np
import pandas as pd

from hemaclone.io.fields import relabel
from hemaclone.text import counted

LOCUS = ["chromosome", "position", "ref", "alt"]


def name_variants(calls: pd.DataFrame) -> tuple[pd.Categorical, list[str]] | None:
    """The ``variant`` column completed from the coordinates, and what was done, if anything."""
    if "position" not in calls or calls.empty:
        return None
    # The distinct changes are far fewer than the rows, and show which rows need a closer look.
    described = calls.columns.intersection(["gene", "variant", *LOCUS])
    change = group_numbers(*_codes(calls, *described))
    first = np.empty(change.max() + 1, np.intp)
    first[change] = np.arange(len(change))
    changes = pd.DataFrame({name: calls[name].array[first] for name in described})
    placed = changes["position"].notna().to_numpy()
    locus = group_numbers(*_codes(changes, "gene", *LOCUS))
    names = changes.get("variant", pd.Series(None, changes.index, object)).to_numpy(object, True)
    unnamed = placed & pd.isna(names)
    names[unnamed] = _coordinates(changes[unnamed])
    name = group_numbers(*_codes(changes.assign(variant=names), "gene", "variant"))
    people, notes = _codes(calls, "person"), []

    def in_each_person(groups: np.ndarray, marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the marked changes, and a number for each one's person and group."""
        rows = np.flatnonzero(marked[change])
        return rows, group_numbers(*(codes[rows] for codes in people), groups[change[rows]])

    # Visits that were annotated at different times may give one change two names.
    exact = placed & (changes["alt"].notna().to_numpy() if "alt" in changes else False)
    rows, track = in_each_person(locus, exact & _has_several(locus, name, exact))
    best = _best_named(change[rows], track, names)
    if renamed := np.count_nonzero(best != change[rows]):
        change[rows] = best
        notes.append(
            f"Gave {counted(renamed, 'row')} the name that its change has at another visit."
        )
    if unnamed.any() and (count := np.count_nonzero(unnamed[change])):
        notes.append(f"Named the variant by its position in {counted(count, 'row')} with no name.")

    rows, track = in_each_person(name, placed & _has_several(name, locus, placed))
    twins = rows[_has_several(track, locus[change[rows]], np.ones(len(rows), bool))]
    which, distinct = pd.factorize(change[twins])
    change[twins] = len(names) + which
    places = zip(names[distinct], _coordinates(changes.iloc[distinct]), strict=True)
    labels = [*names, *(f"{shared} ({place})" for shared, place in places)]
    if twins.size:
        notes.append(
            f"Added the position to the variant in {counted(twins.size, 'row')}, since another "
            "change in the same person has its name."
        )
    return (relabel(change, labels), notes) if notes else None


def group_numbers(*columns: np.ndarray) -> np.ndarray:
    """A number from 0 for each distinct combination of codes, which start at -1."""
    numbers, size = np.zeros(len(columns[0]), np.int64), 1
    for codes in columns:
        span = int(codes.max(initial=0)) + 2
        if size * span >= 2**62:
            numbers, seen = pd.factorize(numbers, size_hint=1024)
            size = len(seen)
        size *= span
        numbers *= span
        numbers += codes
    return pd.factorize(numbers, size_hint=1024)[0]


def _codes(frame: pd.DataFrame, *names: str) -> list[np.ndarray]:
    """The codes of those columns that are present."""
    return [
        column.array.codes
        if isinstance(column.array, pd.Categorical)
        else pd.factorize(column.to_numpy(), size_hint=1024)[0]
        for name, column in frame.items()
        if name in names
    ]


def _best_named(change: np.ndarray, track: np.ndarray, names: np.ndarray) -> np.ndarray:
    """For each row, the first change in its track with a protein name, or else a coding one."""
    which, distinct = pd.factorize(change)
    vagueness = np.array([2 * (":" in name) + name.startswith("c.") for name in names[distinct]])
    order = np.lexsort((vagueness[which], track))
    return change[order[np.unique(track[order], return_index=True)[1]]][track]


def _has_several(groups: np.ndarray, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Whether each row's group has more than one value among the rows that count."""
    some = np.zeros(groups.max(initial=0) + 1, values.dtype)
    some[groups[counts]] = values[counts]
    several = np.zeros(len(some), bool)
    several[groups[counts & (values != some[groups])]] = True
    return several[groups]


def _coordinates(changes: pd.DataFrame) -> list[str]:
    columns = changes.reindex(columns=LOCUS).to_numpy(object)
    columns[pd.isna(columns)] = ""
    return [
        f"{chromosome or 'chr'}:{position:.0f}" + (f":{ref}>{alt}" if ref or alt else "")
        for chromosome, position, ref, alt in columns
    ]
