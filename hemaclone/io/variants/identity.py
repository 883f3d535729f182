"""Which rows are one person's, and which are one variant's, where no column says so."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone.io.errors import InputError, Question
from hemaclone.io.fields import relabel
from hemaclone.io.record import Reading
from hemaclone.text import counted, key, quoted

EACH_SAMPLE = "one for each sample"

_JOINT = re.compile(r"(?<=[^\W_])[\W_]+(?=[^\W_])|(?<=\d)(?=[A-Za-z])")  # as in P1_s2 and PD7a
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
    is_new: bool,
) -> Question | None:
    """The question, if the names under ``person`` may be those of samples.

    It is raised if the answer is needed, and is otherwise for the record, so that an analysis
    that is later given the result can raise it.
    """
    steps = [step for step in (record, record.earlier) if step]
    is_open = any(step.answer("columns", "person") == EACH_SAMPLE for step in steps)
    is_bare_id = is_new and key(record.columns.get("person", "")) == "id"
    from_samples |= is_open and not any("person" in step.columns for step in steps[-1:])
    if not (from_samples or is_open or is_bare_id) or _varies(calls, ["person"], "age", "visit"):
        return None
    names = calls["person"].dropna().unique()[:_ENOUGH].tolist()
    cuts = {n: [_without(name, n) for name in names] for n in (1, 2, 3)}
    cuts = {n: stems for n, stems in cuts.items() if len(set(stems)) < len(names)}
    # In P1_a, P1_b and P2_a, both the stems and the endings come again.
    is_serial = 1 in cuts and len({*map(str.removeprefix, names, cuts[1])}) < len(names)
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
