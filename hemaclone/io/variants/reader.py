"""Variant calls from any source, as the one long table that every analysis takes."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from hemaclone.io.cells.layout import FRAME
from hemaclone.io.errors import InputError, Question
from hemaclone.io.record import Reading, combined, reading
from hemaclone.io.sources import Source, Upload
from hemaclone.io.variants import identity
from hemaclone.io.variants.calls import Columns, is_read, read_calls
from hemaclone.io.variants.naming import name_variants
from hemaclone.io.variants.samples import as_objects, read_samples, sample_name, with_sheet
from hemaclone.io.variants.size import VAF_FROM
from hemaclone.io.variants.vcf import is_vcf, vcf_calls
from hemaclone.text import counted, listed, quoted

_ORDER = (
    *("person", "age", "gene", "variant", "consequence", "vaf", "cell_fraction", "limit"),
    *("depth", "alt_reads"),
    *("sex", "sample", "visit", "chromosome", "position", "ref", "alt"),
    *("alt_forward", "alt_reverse", "unique_alt_reads", "strand_bias"),
    *("population_af", "cosmic_count", "caller_filter"),
)
_PLACEHOLDERS = {"tumor", "tumour", "sample", "sample1", "unknown", "__unknown__"}


def read_variants(
    source: Source | Sequence[Source],
    columns: Columns | None = None,
    *,
    samples: Source | None = None,
    units: Mapping[str, str] | None = None,
    sheet: str | None = None,
    vaf_from: str | None = None,
    require: Collection[str] = (),
    cell_fractions: bool = False,
    keep_others: bool = False,
) -> pd.DataFrame:
    """Read variant calls: a long or wide table, MAF, ANNOVAR, Archer or VCF.

    A variant that was not tested at a visit has a missing VAF, and one that was tested and not
    found has a VAF of 0. Either may also have no row. Where a table has coordinates, ``person``,
    ``gene`` and ``variant`` pick out one genomic change. Reading the result again changes nothing,
    and `reading` tells what was done.

    A chromosomal change has a ``variant`` and a ``cell_fraction``, and needs no gene. A row with
    neither gene nor variant is a sample in which nothing was called.

    Parameters
    ----------
    source
        A path, an `Upload` or a DataFrame; or a list or a folder of them. A file that names no
        sample or person is one sample, named after the file.
    columns
        Our name -> the table's, for a column that is not recognised. A list gives one column
        for each visit, and None leaves a column unread. If the person is part of each sample's
        name, show how by an example: ``{"person": "P7 in P7_s1"}``.
    samples
        A sample sheet: ``sample`` (or ``person`` and ``visit``) with ``person``, ``age`` or
        dates, and ``sex``. A sample that it lacks is an error.
    units
        Our name -> its unit, such as ``{"elapsed": "days"}``, where the table does not say.
    sheet
        The sheet of a workbook.
    vaf_from
        "reads" or "stated": which to believe where the read counts and the stated VAF disagree.
        Where they agree, the counts give the VAF.
    require
        The columns of the result without which the table is refused. With "age", variants are to
        be followed in time, so it must also be clear which rows are one person and one variant.
    cell_fractions
        Whether a cell fraction will do where `require` has "gene" or "vaf". If not, requiring
        either sets chromosomal changes aside, with a warning.
    keep_others
        Whether the table's other columns follow ours.

    Returns
    -------
    DataFrame
        One row for each variant in each sample. Of ``person, age, gene, variant, consequence,
        vaf, cell_fraction, limit, depth, alt_reads``, those that the source has; then any of
        ``sex, sample, chromosome, position, ref, alt, alt_forward, alt_reverse, unique_alt_reads,
        strand_bias, population_af, cosmic_count, caller_filter``, and ``visit`` where ages cannot
        replace it.
        Text has the object dtype, with None where it is missing, and numbers are floats.

    Raises
    ------
    InputError
        Naming the file, row, column and remedy.

    Examples
    --------
    >>> wide = b"Patient,Gene,Protein,Age 1,Age 2,VAF 1,VAF 2\\n007,SFRS2,p.Pro95His,70,73,2%,5%"
    >>> read_variants(Upload("visits.csv", wide))
      person   age   gene variant   vaf
    0    007  70.0  SRSF2    P95H  0.02
    1    007  73.0  SRSF2    P95H  0.05
    """
    if vaf_from not in (None, *VAF_FROM.choices):
        raise InputError(f"{quoted(vaf_from)} is no source of the VAF.", question=VAF_FROM)
    columns = dict(columns or {})
    is_stated, is_one_person = "person" in columns, columns.get("person", "") is None
    if (parts_dropped := identity.parts_to_drop(columns.get("person"))) is not None:
        del columns["person"]
    listing = None if samples is None else read_samples(samples)
    sources, is_batch = _expand(source, samples)
    read = partial(
        read_calls,
        sheet=sheet,
        vaf_from=vaf_from,
        keep_others=keep_others,
        named_by_file=is_batch or listing is not None,
        needs_people=not require or not {"person", "age", "vaf"}.isdisjoint(require),
        ages_elsewhere=listing is not None and "age" in listing,
        keeps_chromosomal=cell_fractions or {"gene", "vaf"}.isdisjoint(require),
    )
    parts, has_vcf = [], False
    for each, name in zip(sources, _file_names(sources), strict=True):
        is_frame = isinstance(each, pd.DataFrame)
        if not is_frame and is_vcf(each):
            has_vcf = True
            part = read(
                vcf_calls(each, sample=columns.get("sample"), vaf_from=vaf_from),
                columns={},
                may_be_empty=True,
                units=None,
            )
        else:
            may_be_empty = is_batch or is_frame
            part = read(each, columns=columns, may_be_empty=may_be_empty, units=units)
        if not is_frame and (is_batch or listing is not None):
            _name_sample(part, name, listing)
        if is_batch and len(part):  # the other files would hide what this one lacks
            elsewhere = ["person", "sample", *(() if listing is None else listing)]
            needed = [each for each in require if each not in elsewhere]
            _require(part, needed, reading(part), cell_fractions)
        parts.append(part)
    calls, record = (parts[0], reading(parts[0])) if len(parts) == 1 else _join(parts)

    notes: list[str] = []
    if listing is not None:
        given, notes = with_sheet(calls, record, listing)
        for name, values in given.items():
            calls[name] = values
    from_samples = "person" not in calls and "sample" in calls
    if parts_dropped is not None:
        if "sample" not in calls and "person" in calls:
            calls["sample"] = calls["person"]
        _require(calls, ["sample"], record)
        calls["person"] = identity.people_of(calls["sample"], parts_dropped)
        people, taken = (calls[name].nunique() for name in ("person", "sample"))
        notes.append(f"Took the person from the sample's name: {people:,} in {taken:,} samples.")
    elif from_samples and is_one_person:
        calls["visit"] = calls.pop("sample")
    elif from_samples:
        calls["person"] = calls.pop("sample")
        notes.append("Took each sample for one person, since nothing says whose they are.")
    if has_vcf and calls["vaf"].isna().any():
        calls = _without_idle_gaps(calls)
    if named := name_variants(calls):
        calls["variant"] = named[0]
        notes += named[1]
    if "visit" in calls and not keep_others and not identity.needs_visits(calls):
        del calls["visit"]
    _require(calls, require, record, cell_fractions)
    if "person" in calls or not {"age", "vaf"}.isdisjoint(require):
        identity.require_one_sex(calls, record)
    questions = [q for q in record.questions if (q.option, q.field) != ("columns", "person")]
    if "person" in calls and not is_stated:
        earlier = Reading.of(source) if is_read(source) else None
        doubt = identity.doubt_about_people(
            calls, record, require, from_samples=from_samples, earlier=earlier
        )
        questions += [doubt] if doubt else []
    others = {name: calls[name] for name in calls if name not in _ORDER}
    if "age" in require and "gene" in calls:
        identity.require_names(calls, record, others)

    ours = {name: _plain(calls[name]) for name in _ORDER if name in calls}
    variants = pd.DataFrame(ours | others, copy=False)
    replace(record, notes=(*record.notes, *notes), questions=tuple(questions)).attach(variants)
    return variants


def _without_idle_gaps(calls: pd.DataFrame) -> pd.DataFrame:
    """Keep an uncovered site only for a person who has its variant, lest that seem to have gone."""
    site = list(calls.columns.intersection(["person", "chromosome", "position", "ref", "alt"]))
    largest = calls.groupby(site, observed=True, dropna=False)["vaf"].transform("max")
    is_kept = calls["vaf"].notna() | (largest > 0) | calls["position"].isna()
    return calls[is_kept].reset_index(drop=True)


def _expand(source: Source | Sequence[Source], samples: Source | None) -> tuple[list[Source], bool]:
    """The tables to read, and whether they came as a collection."""
    if isinstance(source, pd.DataFrame | Upload):
        return [source], False
    if not isinstance(source, str | os.PathLike):
        if not (sources := [s for each in source for s in _expand(each, samples)[0]]):
            raise InputError("The list of variant files is empty. Check the folder and pattern.")
        return sources, True
    if not (folder := Path(source).expanduser()).is_dir():
        return [source], False
    sheet = Path(samples).expanduser().resolve() if isinstance(samples, str | os.PathLike) else None
    if record := Reading.of(samples):  # a sheet that was read beforehand, with options of its own
        sheet = (folder / record.source.partition(", sheet ")[0]).resolve()
    files: list[Source] = [
        path
        for path in sorted(folder.iterdir())
        if path.is_file() and sample_name(path.name) != path.name
        if not path.name.startswith((".", "~$")) and path.resolve() != sheet
    ]
    if not files:
        raise InputError(f"{folder} holds no table or VCF. Name the folder that the files are in.")
    return files, True


def _file_names(sources: list[Source]) -> list[str]:
    """Each file's name, after its folder's if files in other folders have that name too."""
    files = (FRAME if isinstance(each, pd.DataFrame) else each for each in sources)
    paths = [Path(each.name if isinstance(each, Upload) else each).absolute() for each in files]
    folders = defaultdict(set)
    for path in paths:
        folders[sample_name(path.name)].add(path.parent)
    roots = {stem: os.path.commonpath([*rivals]) for stem, rivals in folders.items()}
    return [path.relative_to(roots[sample_name(path.name)]).as_posix() for path in paths]


def _name_sample(calls: pd.DataFrame, file_name: str, listing: pd.DataFrame | None) -> None:
    """Name a file's only sample after the file, unless it has a name that serves."""
    own = list(calls["sample"].dropna().unique()) if "sample" in calls else []
    known = set() if listing is None else set(listing.get("sample", ()))
    stem = sample_name(file_name)
    short = (stem.partition(".")[0], stem.partition("/")[0])
    listed_as = [name for name in (file_name, stem, *short) if name in known]
    if len(own) > 1 or (own and own[0] in known):
        return
    is_anonymous = own[0].casefold() in _PLACEHOLDERS if own else "person" not in calls
    if listed_as or (is_anonymous and (listing is None or known)):
        calls["sample"] = pd.Series(next(iter(listed_as), stem), calls.index, "category")


def _join(parts: list[pd.DataFrame]) -> tuple[pd.DataFrame, Reading]:
    records = [reading(part) for part in parts]
    # A file of small percentages looks like fractions, so files must not each decide alone.
    for name, sizes in (("vaf", "VAFs"), ("cell_fraction", "cell fractions")):
        guessed = [r.source for r in records if r.answer("units", name) == "percent"]
        plain = [
            record.source
            for part, record in zip(parts, records, strict=True)
            if name not in record.conversions and (name != "vaf" or "alt_reads" not in part)
            if name in part and (part[name] > 0).any()
        ]
        if guessed and plain:
            raise InputError(
                f"The {sizes} look like percentages in {guessed[0]} "
                f"but like fractions in {plain[0]}.",
                field=name,
                remedy="Name the unit in each header",
                question=Question("units", name, ("fraction", "percent")),
            )
    filled = [part for part in parts if len(part)] or parts[:1]
    calls = pd.concat(
        [pd.DataFrame({c: _plain(p[c]) for c in p}) for p in filled], ignore_index=True
    )
    for name in calls.columns.intersection(_ORDER):
        if calls[name].dtype == object:
            calls[name] = calls[name].astype("category")
    return calls, combined(records, counted(len(parts), "file"))


def _require(
    calls: pd.DataFrame, names: Collection[str], record: Reading, cell_fractions: bool = False
) -> None:
    if cell_fractions and "cell_fraction" in calls and calls["cell_fraction"].notna().any():
        names = [name for name in names if name not in ("gene", "vaf")]
    for name in names:
        if name not in calls or (len(calls) and calls[name].isna().all()):
            spare = (*record.unused, *(kept for kept in calls if kept not in _ORDER))
            others = f" Its other columns are {listed([*map(quoted, spare)], most=30)}."
            sheet = " or a sample sheet" if name in ("person", "age", "sex") else ""
            header = record.columns.get(name)
            empty = f" Column {quoted(header)} has no value for it." if header else ""
            raise InputError(
                f"{record.source} gives no {name}.{empty}{others if spare else ''}",
                source=record.source,
                field=name,
                remedy=f"Add a column {quoted(name)}{sheet}",
                question=Question("columns", name, spare),
            )


def _plain(column: pd.Series) -> pd.Series:
    if not isinstance(column.array, pd.Categorical):
        return column
    return pd.Series(as_objects(column.array), dtype=object, copy=False)
