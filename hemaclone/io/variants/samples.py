"""Sample sheets: whose sample each file holds, and at what age it was taken."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from hemaclone.io import common
from hemaclone.io.cells.layout import FRAME
from hemaclone.io.errors import InputError, Question
from hemaclone.io.record import Reading, reading
from hemaclone.io.sources import Source
from hemaclone.io.table import Table
from hemaclone.io.variants import fields
from hemaclone.io.variants.visits import VISIT
from hemaclone.text import counted, listed, quoted

_LABELS = (fields.SHEET_SAMPLE, fields.PERSON, VISIT)
_ENDINGS = re.compile(
    r"(\.(snvs?|snps?|indels?))?"  # Strelka and VarScan write a sample's calls in two files
    r"(\.(gz|bgz|vcf|bcf|maf|tsv|csv|txt|xlsx?|parquet|summary|hg\d\d_multianno))+$",
    re.IGNORECASE,
)


def sample_name(file_name: str) -> str:
    """A file's name without the endings that only give its format."""
    return _ENDINGS.sub("", file_name)


def read_samples(
    source: Source,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a sample sheet, for the ``samples=`` of `read_variants`.

    That function calls this one. Call it yourself only if the sheet needs options, which are
    those of `read_table`.

    Returns
    -------
    DataFrame
        Those of ``sample``, ``person``, ``visit``, ``age`` and ``sex`` that the sheet has.
    """
    wanted = (*_LABELS, *common.AGE_FIELDS, common.SEX)
    table = Table(source, wanted, columns=columns, units=units, sheet=sheet)
    labels = {name: as_objects(values) for name, values in table.take_all(_LABELS).items()}
    if not labels:
        raise table.lacks(fields.SAMPLE)
    return table.finish(labels | common.take_age_if_any(table) | table.take_all([common.SEX]))


def as_objects(labels: pd.Categorical) -> np.ndarray:
    """Labels as plain text, with None where they are missing."""
    return np.append(labels.categories.to_numpy(object), [None])[labels.codes]


def with_sheet(
    calls: pd.DataFrame, record: Reading, sheet: pd.DataFrame
) -> tuple[dict[str, np.ndarray], list[str]]:
    """The columns that the sheet gives to the calls, and sentences for the reading record."""
    name = "the sample sheet" if (source := reading(sheet).source) == FRAME else source
    which_sample = Question("columns", "sample", (*record.columns.values(), *record.unused))
    ours = theirs = [key for key in ("person", "visit") if key in calls and key in sheet]
    samples = sheet.get("sample", ())
    if "sample" in calls and "sample" in sheet:
        ours = theirs = ["sample"]
    elif "visit" in calls and "visit" not in sheet and calls["visit"].isin(samples).any():
        ours, theirs = ["visit"], ["sample"]  # as when each column of VAFs is headed by its sample
    elif not ours and "sample" in calls and "person" in sheet:  # samples named after their people
        ours, theirs = ["sample"], ["person"]
    elif not ours:
        raise InputError(
            f"The variants share no column with {name}.",
            source=record.source,
            remedy="Give both a 'sample' column, or both a 'person' and a 'visit' column",
            question=which_sample,
        )
    sheet = sheet.dropna(subset=theirs).drop_duplicates()
    listing, wanted = _index(sheet[theirs]), _index(calls[ours])
    what = listed(theirs)
    if listing.has_duplicates:
        raise InputError(
            f"{name} has different rows for {what} {_listed(listing[listing.duplicated()])}. Keep "
            "one for each, or give both tables a column that tells the samples apart.",
            source=name,
        )
    rows = listing.get_indexer(wanted)
    if (rows < 0).any():
        lacks_samples = "sample" in sheet and "sample" not in calls
        raise InputError(
            f"{name} has no row for {what} {_listed(wanted[rows < 0])}. It has {_listed(listing)}.",
            source=record.source if lacks_samples else name,
            remedy="Add one, or leave those variants out",
            question=which_sample if lacks_samples else None,
        )
    given = {c: sheet[c].to_numpy()[rows] for c in sheet if c not in theirs}
    if ours == ["visit"] and theirs == ["sample"]:
        given["sample"] = calls["visit"].to_numpy(object)
    for column in given.keys() & set(calls) - set(ours):
        own, new = calls[column].to_numpy(), given[column]
        agrees = np.abs(own - new) < 1 if column == "age" else own == new
        if (clash := ~agrees & pd.notna(own) & pd.notna(new)).any():
            at = clash.argmax()
            raise InputError(
                f"{name} gives {what} {_listed(wanted[[at]])} the {column} {quoted(new[at])}, but "
                f"the variants give {quoted(own[at])}. Correct one of them.",
                source=name,
                field=column,
            )
        given[column] = np.where(pd.notna(new), new, np.where(pd.notna(own), own, new))
    notes = [f"Took {listed([*given]) or 'nothing'} from {name}, by {what}."]
    if len(idle := listing.delete(np.unique(rows))):
        notes.append(f"Found no variants for {counted(len(idle), 'row')} of it: {_listed(idle)}.")
    return given, notes


def _index(keys: pd.DataFrame) -> pd.Index:
    return pd.MultiIndex.from_frame(keys) if keys.shape[1] > 1 else pd.Index(keys.iloc[:, 0])


def _listed(keys: pd.Index) -> str:
    parts = (each if isinstance(each, tuple) else [each] for each in keys.unique())
    return listed(
        [" ".join(quoted(p) if pd.notna(p) else "(empty)" for p in each) for each in parts]
    )
