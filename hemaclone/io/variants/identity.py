"""Which rows are one person's, and which are one variant's, where no column says so."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hemaclone.io.cells.column import Column
from hemaclone.io.cells.layout import ROW_ID
from hemaclone.io.errors import InputError, Question
from hemaclone.io.fields import Label, relabel
from hemaclone.io.record import Reading
from hemaclone.io.table import Table
from hemaclone.io.variants import fields
from hemaclone.text import counted, key, listed, quoted, words

EACH_SAMPLE = "one for each sample"

_JOINT = re.compile(r"(?<=[^\W_])[\W_]+(?=[^\W_])|(?<=\d)(?=[A-Za-z])")  # as in P1_s2 and PD7a
_LONGEST_FOLLOWED = 60  # years; a name that spans more is that of a group, such as a study
_ID_HEADER = re.compile(r"\b(id|no|number|name|surname|mrn|code|initials|pt|patient)\b")
_REMARK_HEADER = re.compile(r"\b(note|comment|remark|tier|exon)s?\b")  # cells may pass for ids
_ACCESSION = re.compile(r"([NX][MPR]_|ENS[GTP]|COS[MV]|rs)\d{3}.*")
_RANK = re.compile(r"(?i)((tier|exon|class) ?)?(\d\d?(/\d+)?|[IV]{1,3}[A-D]?)")
_PROSE = re.compile(r"\D*\b[a-z]{4,}\b\D*")  # a name has capitals, and a code has digits
_ENOUGH = 2000  # names, to see how they are made


def parts_to_drop(answer: object) -> int | None:
    """How many parts end a sample's name, by an answer such as "P1 in P1_s2". None for a header."""
    if answer == EACH_SAMPLE:
        return 0
    person, _, sample = str(answer).partition(" in ")
    return next((n for n in range(1, len(sample)) if _without(sample, n) == person != sample), None)


def people_of(samples: pd.Series, parts: int) -> pd.Categorical:
    """The samples' names without their last parts."""
    names = pd.Categorical(samples)
    return relabel(names.codes, [_without(name, parts) for name in names.categories])


def doubt_about_people(
    calls: pd.DataFrame,
    record: Reading,
    needed: Collection[str],
    *,
    from_samples: bool,
    earlier: Reading | None,
) -> Question | None:
    """The question, if the names under ``person`` may be those of samples.

    It is raised if the answer is needed. Otherwise it is for the record, which is `earlier` when an
    analysis is later given the result.
    """
    is_open = earlier is not None and earlier.answer("columns", "person") == EACH_SAMPLE
    from_samples |= is_open and earlier is not None and "person" not in earlier.columns
    is_bare_id = earlier is None and key(record.columns.get("person", "")) == "id"
    if not (from_samples or is_open or is_bare_id) or _varies(calls, ["person"], "age", "visit"):
        return None
    names = calls["person"].dropna().unique()[:_ENOUGH].tolist()
    cuts = {n: [_without(name, n) for name in names] for n in (1, 2, 3)}
    cuts = {n: stems for n, stems in cuts.items() if len(set(stems)) < len(names)}
    # In P1_a, P1_b and P2_a, both the stems and the endings come again.
    endings = map(str.removeprefix, names, cuts[1], strict=True) if 1 in cuts else names
    is_serial = len(set(endings)) < len(names)
    recurs = from_samples and _varies(calls, ["gene", "variant"], "age")
    if not (is_serial or recurs):
        return None
    examples = [
        next(f"{stem} in {name}" for stem, name in zip(stems, names, strict=True) if stem != name)
        for stems in cuts.values()
    ]
    choices = (*dict.fromkeys(examples), EACH_SAMPLE, *(() if is_serial else record.unused))
    question = Question("columns", "person", choices, none="it is all one person")
    if "age" in needed or ("person" in needed and from_samples and is_serial):
        raise InputError(
            f"{record.source} does not say whether samples such as {quoted(names[0])} and "
            f"{quoted(names[1])} are from one person, so their variants cannot be followed.",
            source=record.source,
            field="person",
            remedy="Add a column 'person'",
            question=question,
        )
    return replace(question, answer=EACH_SAMPLE)


def require_owner(table: Table, values: Mapping[str, Any], *, named_by_file: bool) -> None:
    """Ask for the person's column, if nothing says whose the calls are and an unused one could."""
    if "person" in values:
        _doubt_study(table, values)
    if "person" in values or "sample" in values:
        return
    calls = _described(table, values)
    # A MAF, ANNOVAR and Archer describe one sample in many columns, unless they name several.
    is_callers = any(map(table.names, (fields.SAMPLE, fields.REGION, fields.UNIQUE_ALT_READS)))
    if not ((named_by_file or is_callers) and calls["age"].nunique() <= 1):
        table.insist_on_id(fields.PERSON, unless=lambda column: _is_no_id(column, calls))


def _doubt_study(table: Table, values: Mapping[str, Any]) -> None:
    """Ask whether a "Study ID" that never changes is one person's, or the study's own."""
    taken = table.taken(fields.PERSON)
    if "study" not in key(taken.header) or len(values["person"].categories) > 1:
        return
    calls = _described(table, values)
    rivals = [column.header for column in table.possible_ids() if not _is_no_id(column, calls)]
    if "sample" in values and len(values["sample"].categories) > 1:
        rivals.insert(0, table.taken(fields.SAMPLE).header)
    if rivals:
        raise taken.layout.error(
            f"{table.name} has one value under {quoted(taken.header)}, which may name the study. "
            f"{listed([*map(quoted, rivals)], word='or')} could say whose each row is.",
            field="person",
            question=Question("columns", "person", (*rivals, taken.header), example=rivals[0]),
        )


def _described(table: Table, values: Mapping[str, Any]) -> pd.DataFrame:
    names = ("gene", "variant", "age", "sex")
    return pd.DataFrame({name: values.get(name, np.nan) for name in names}, range(len(table)))


def _is_no_id(column: Column, calls: pd.DataFrame) -> bool:
    """Whether a column describes the variants, a group or the rows, and so names no people."""
    ids = Label(column.header).read(column)
    cells, header = ids.categories.tolist(), words(column.header)
    ages = calls["age"].groupby(ids, observed=True)
    is_group = (ages.max() - ages.min() > _LONGEST_FOLLOWED).any()
    numbers_rows = column.header == ROW_ID and len(cells) == len(ids)
    if is_group or (numbers_rows and all(map(str.isdigit, cells))):
        return True
    if all(map(_ACCESSION.fullmatch, cells)) or _REMARK_HEADER.search(header):
        return True
    # Weaker signs count only if the rest of the table looks like one person's.
    is_shared = _varies(calls.assign(id=ids), ["gene", "variant"], "id")
    if _ID_HEADER.search(header) or is_shared or ages.min().nunique() > 1:
        return False
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    counts_up = len(numbers) == len(cells) and numbers == sorted(numbers)
    return (
        (calls["age"].nunique() == calls["sex"].nunique() == 1)
        or (all(map(_RANK.fullmatch, cells)) and not counts_up)
        or all(map(_PROSE.fullmatch, cells))
    )


def require_one_sex(calls: pd.DataFrame, record: Reading) -> None:
    """Refuse a person with two sexes, who is as a rule several people under one name."""
    if "sex" not in calls:
        return
    people = pd.Categorical(calls["person"] if "person" in calls else [""] * len(calls))
    sexes = calls["sex"].to_numpy()
    both = np.intersect1d(*(pd.unique(people.codes[sexes == sex]) for sex in ("female", "male")))
    if names := people.categories[both[both >= 0]].tolist():
        choices = (*filter(None, [record.columns.get("sample")]), *record.unused)
        raise InputError(
            f"{record.source} gives {quoted(names[0]) if names[0] else 'its one person'} as both "
            "female and male.",
            source=record.source,
            field="person",
            remedy="Correct the sex, or give each person an id of their own in a column 'person'",
            question=Question("columns", "person", choices) if choices else None,
        )


def require_names(calls: pd.DataFrame, record: Reading, others: Iterable[str]) -> None:
    """Refuse two unnamed variants of one gene at one visit, which no other visit could match."""
    unnamed = calls[calls["variant"].isna()] if "variant" in calls else calls
    unnamed = unnamed.dropna(subset=["gene", "age"])
    visit = calls.columns.intersection(["person", "gene", "age", "sample", "visit"])
    if (again := unnamed.duplicated(visit)).any():
        row = unnamed[again].iloc[0]
        whose = f" in {quoted(row['person'])}" if "person" in row else ""
        choices = (*record.unused, *others)
        raise InputError(
            f"{record.source} has several {row['gene']} variants{whose} at age {row['age']:g} "
            f"with no names to tell them apart ({counted(again.sum(), 'such row')} in all).",
            source=record.source,
            field="variant",
            remedy="Name each in a column 'variant', giving replicates the same name",
            question=Question("columns", "variant", choices) if choices else None,
        )


def needs_visits(calls: pd.DataFrame) -> bool:
    """Whether ``visit`` tells apart readings that their ages do not."""
    if "age" not in calls or calls["age"].isna().any():
        return True
    unnamed = calls[calls["variant"].isna()] if "variant" in calls else calls
    return len(unnamed) > 1 and _varies(unnamed, ["person", "gene", "age"], "visit")


def _without(name: str, parts: int) -> str:
    """A name without its last parts. It keeps at least its first."""
    joints = [joint.start() for joint in _JOINT.finditer(name)]
    return name[: joints[-parts:][0]] if parts and joints else name


def _varies(calls: pd.DataFrame, within: list[str], *names: str) -> bool:
    """Whether one of these columns takes several values in some group of rows."""
    if not (keys := [name for name in within if name in calls]):
        return False
    groups = calls.groupby(keys, observed=True, dropna=False, sort=False)
    return any(np.any(groups[name].nunique() > 1) for name in names if name in calls)
