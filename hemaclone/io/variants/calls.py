"""Read one table of variant calls, whichever program or person wrote it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hemaclone.io import common
from hemaclone.io.errors import InputError, Question
from hemaclone.io.fields import Label, relabel
from hemaclone.io.record import Reading
from hemaclone.io.sources import Source
from hemaclone.io.table import Table
from hemaclone.io.units import DAYS_PER_YEAR
from hemaclone.io.variants import annovar, chromosomal, fields, identity, unused
from hemaclone.io.variants.samples import as_objects
from hemaclone.io.variants.size import READS, take_size
from hemaclone.io.variants.visits import VISIT, Stacker
from hemaclone.text import counted, key, listed, quoted
from hemaclone.vocabulary import (
    BLANK,
    CONSEQUENCES,
    DRIVER_GENES,
    UNKNOWN,
    known_consequence,
    normalise_gene,
    normalise_variant,
    state_of,
    suggest_gene,
)

Columns = Mapping[str, str | Sequence[str] | None]

_ENSEMBL = r"ENS[A-Z]*[GT]\d{11}.*"
# ANNOVAR writes NONE;NONE, and a clinic lists those in whom nothing was found.
_NO_GENE = r"(?i)(none|unknown)\b.*|no (mutation|variant)s?( detected| found)?"
_DATE = r"\d\d?[-/ ][A-Za-z]{3}\b.*|[A-Za-z]{3}-\d\d|\d{4}-\d\d-\d\d.*"
_WITH_CHANGE = re.compile(  # as in FLT3-ITD and JAK2 V617F
    r"([A-Za-z][A-Za-z\d]+)(?:[-–_ (]+((?i:ITD|TKD|PTD))"
    r"|[ :(]+([cp]\.[^\s,;]+?|[A-Z]\d\d+(?:[A-Z*]|fs[*\d]*)))\)?"
)
_NO_RESULT = UNKNOWN - BLANK - {".", "--"}
_MOST_TYPED_GENES = 200
_INTERGENIC = r"(?i)intergenic([ _](variant|region))?|IGR"
_GENE_AS_WRITTEN = replace(fields.GENE, normalise=str)
_LOCUS = (fields.CHROMOSOME, fields.POSITION, fields.REF, fields.ALT)
FIELDS = (
    *(fields.PERSON, fields.SAMPLE, VISIT, common.SEX),
    *(*common.AGE_FIELDS, fields.BASELINE_AGE, fields.ELAPSED),
    *(fields.GENE, fields.VARIANT, fields.CODING_CHANGE, fields.CONSEQUENCE),
    *(
        fields.VAF,
        fields.CELL_FRACTION,
        fields.LIMIT,
        fields.RESULT,
        *READS,
        *_LOCUS,
        *fields.SUPPORT,
        *fields.ANNOTATIONS,
    ),
)


def read_calls(
    source: Source,
    *,
    columns: Columns,
    units: Mapping[str, str] | None,
    sheet: str | None,
    vaf_from: str | None,
    keep_others: bool,
    named_by_file: bool,
    needs_people: bool,
    ages_elsewhere: bool,
    may_be_empty: bool,
    keeps_chromosomal: bool,
) -> pd.DataFrame:
    """The table's calls under our names, with its labels as categories."""
    stacker = Stacker(columns, ages_elsewhere)
    table = Table(
        source,
        FIELDS,
        columns={name: c for name, c in columns.items() if not isinstance(c, list | tuple)},  # type: ignore[misc]
        units=units,
        sheet=sheet,
        reshape=lambda layout: stacker(annovar.with_reads(annovar.with_gnomad_named(layout))),
        may_be_empty=may_be_empty,
    )
    _settle_shared_names(table)
    can_find = table.has if len(table) and not is_read(source) else table.names
    has_cells = stacker.visits is None and table.names(fields.CELL_FRACTION)
    is_named = has_cells and can_find(fields.VARIANT)
    if not (can_find(fields.GENE) or can_find(fields.POSITION) or is_named):
        raise table.lacks(fields.GENE)
    values = table.take_all([*filter(can_find, [fields.PERSON, fields.SAMPLE]), VISIT, common.SEX])
    written = table.take_all([_GENE_AS_WRITTEN]).get("gene")
    written, changes = chromosomal.find_names(table, written) if has_cells else (written, None)
    values |= {
        **({} if written is None else _take_gene(table, written)),
        **table.take_all(_LOCUS),
    }
    _set_aside_chromosomal(table, values, changes)
    values |= {
        **_take_age(table),
        **_take_variant(table, values.get("variant")),
        **_take_consequence(table, values.get("gene")),
        **take_size(table, vaf_from),
        **table.take_all(fields.SUPPORT),
        **_take_annotations(table),
    }
    _settle_alt(table, values)
    if changes is not None:
        chromosomal.take_changes(table, values, changes, keep=keeps_chromosomal)
    _set_aside_untested(table, values)
    if columns.get("result"):
        unused.honour_result(table, values)
    if "person" in values and "sample" not in values and not isinstance(source, pd.DataFrame):
        _require_people(table, values)
    if stacker.visits is None:
        _require_ages_to_advance(table, values)
    else:
        _name_by_row(table, values)
        _one_row_a_visit(table, values, stacker.visits)
    if not is_read(source):
        if written is not None:
            _require_one_gene(table, written, values)
        unused.refuse_other_genes(table, values)
        if "result" not in columns:
            unused.ask_about_results(table, values)
        if stacker.visits is None and not ages_elsewhere:
            values |= unused.dates_as_visits(table, values)
        if needs_people and "person" not in columns:
            identity.require_owner(table, values, named_by_file=named_by_file)
        has_only_vafs = "vaf" in values and "cell_fraction" not in values
        if has_only_vafs and len(table) and np.isnan(values["vaf"]).all():
            table.warn("No row has a VAF: the columns that should give it are empty.")
    return table.finish(values, keep_others=keep_others)


def is_read(source: object) -> bool:
    """Whether the source came from this reader, which has asked what there was to ask of it."""
    record = Reading.of(source)
    return record is not None and bool({"gene", "position", "cell_fraction"} & {*record.columns})


def _settle_shared_names(table: Table) -> None:
    """Decide the headers that mean one thing in one format, and another elsewhere."""
    headers = {key(header): header for header in table.header}

    def holds(name: str, pattern: str) -> bool:
        cells = table.peek(headers[name]) if name in headers else []
        return bool(cells) and all(re.fullmatch(pattern, cell) for cell in cells)

    for name, reads in fields.MAYBE_READS.items():
        if holds(name, r"[\d.,]+") and not table.names(reads):
            table.choose(reads, headers[name])
    for name in ("mutation", "variant"):  # the allele, to Archer and in some MAFs
        if holds(name, "[-ACGTN0]+"):
            if not table.names(fields.ALT):
                table.choose(fields.ALT, headers[name])
            table.ignore(headers[name])
    for name in headers.keys() & frozenset().union(*fields.GENE.keys):
        if holds(name, _ENSEMBL):  # which must not hide a column of symbols
            table.ignore(headers[name])
            if not table.has(fields.GENE):
                table.choose(fields.GENE, headers[name])
    if "id" in headers and (holds("id", r"(rs|COS[MVN])\d.*") or not table.peek(headers["id"])):
        table.ignore(headers["id"])
    if "start" in headers and not table.names(fields.CHROMOSOME):  # a time, not a position
        table.ignore(headers["start"])
    # VEP's and ANNOVAR's AF is the allele's frequency in a population.
    if "af" in headers and headers.keys() & {"afraf", "afafr", "afpopmax", "hgvspshort"}:
        table.ignore(headers["af"])
    # In Funcotator's MAF, DP comes from INFO and counts the normal's reads too.
    if {"dp", "taltcount", "trefcount"} <= headers.keys():
        table.ignore(headers["dp"])
    for name in map(key, fields.MAYBE_CONSEQUENCE):
        if name in headers and not table.names(fields.CONSEQUENCE):
            terms = [known_consequence(cell) for cell in table.peek(headers[name])]
            if 2 * terms.count(None) < len(terms):
                table.choose(fields.CONSEQUENCE, headers[name])


def _take_gene(table: Table, texts: pd.Categorical) -> dict[str, pd.Categorical]:
    """The genes' symbols, and as ``variant`` any change that is written with them.

    An analysis would take anything but a symbol for a gene that drives nothing.
    """
    written = texts.categories.tolist()
    parts = [_WITH_CHANGE.fullmatch(text) for text in written]
    if any(parts) and (table.has(fields.VARIANT) or table.has(fields.CODING_CHANGE)):
        parts = [None if p and p[3] else p for p in parts]  # one of two changes would be lost
    names = [found[1] if found else text for found, text in zip(parts, written, strict=True)]

    def matching(pattern: str) -> np.ndarray:
        return np.array([*map(re.compile(pattern).fullmatch, names)], bool)

    def rows(marked: np.ndarray) -> np.ndarray:
        return np.append(marked, False)[texts.codes] if marked.any() else np.zeros(1, bool)

    is_none = matching(_NO_GENE) | np.array([state_of(name) == "absent" for name in names], bool)
    symbols = [None if no else normalise_gene(n) for no, n in zip(is_none, names, strict=True)]
    other_column = Question("columns", "gene", tuple(table.header))
    if (is_id := matching(_ENSEMBL)).all():
        problem = "is an Ensembl id, and genes are known here by their symbols, such as DNMT3A."
        table.refuse(rows(is_id), fields.GENE, problem, "Add a column 'symbol'", other_column)
    is_date = matching(_DATE)  # MARCH1 or SEPT2 once, and no myeloid driver
    is_junk = pd.isna(np.array(symbols, object)) & ~is_date & ~is_none
    problem = "is not a gene's symbol. Write the symbol alone, with any change in another column."
    question = other_column if 2 * is_junk.sum() > len(names) else None
    table.refuse(rows(is_junk), fields.GENE, problem, question=question)
    if len(symbols) <= _MOST_TYPED_GENES:  # more come from an annotator, whose symbols may be old
        for symbol in filter(None, symbols):
            if suggestion := suggest_gene(symbol):
                is_mistyped = np.array(symbols, object) == symbol
                table.refuse(rows(is_mistyped), fields.GENE, f"is not a known gene. {suggestion}")
    table.set_aside(rows(is_date), "a gene's symbol that a spreadsheet turned into a date")
    values = {"gene": relabel(texts.codes, symbols)}
    if split := [quoted(found[0]) for found in parts if found]:
        changes = [p and (p[2].upper() if p[2] else normalise_variant(p[3])) for p in parts]
        values["variant"] = relabel(texts.codes, changes)
        table.note(f"Split {listed(split)} into gene and change.")
    return values


def _require_one_gene(table: Table, written: pd.Categorical, values: dict[str, Any]) -> None:
    """Refuse a cell that lists several mutated genes, as against genes that overlap one change."""
    if not (unplaced := np.isnan(values.get("position", np.nan))).any():
        return
    is_named = pd.notna(values.get("variant"))
    for text in written.categories:
        if len(parts := re.split("[,;|&/+]", text)) > 1:
            genes = {*filter(None, map(normalise_gene, parts))}
            are_drivers = len(genes & DRIVER_GENES) > 1
            # A gene's copy is named after it, as in U2AF1;U2AF1L5.
            if are_drivers or not all(gene.startswith(min(genes)) for gene in genes):
                table.refuse(
                    (written == text) & unplaced & (are_drivers | np.logical_not(is_named)),
                    fields.GENE,
                    "names several genes. Give each mutation a row of its own, with its own VAF.",
                )


def _set_aside_chromosomal(table: Table, values: dict[str, Any], names: np.ndarray | None) -> None:
    """List the unnamed gains and losses of a chromosome or an arm, whose sizes are not VAFs."""
    if "chromosome" not in values or "gene" not in values:
        return
    if (whole := values["gene"].isna() & pd.isna(names)).any():
        whole &= ~values["chromosome"].isna() & np.isnan(values.get("position", np.nan))
        where = listed(values["chromosome"][whole].unique().tolist(), most=50)
        table.set_aside(whole, f"a change of chromosome {where}, with no gene or position")


def _set_aside_untested(table: Table, values: dict[str, Any]) -> None:
    """A row with no call is a test that found nothing, unless it says that there was no result."""
    if "gene" not in values or not (empty := values["gene"].isna()).any():
        return
    for name in ("variant", "position", "vaf", "cell_fraction"):
        empty &= pd.isna(values.get(name))
    for field in (fields.GENE, fields.VARIANT, fields.VAF, fields.CELL_FRACTION):
        if field.name in values and table.names(field):
            cells = Label(field.name, verbatim=True).read(table.taken(field))
            table.set_aside(empty & cells.isin(_NO_RESULT), "a sample with no result")


def _take_age(table: Table) -> dict[str, np.ndarray]:
    if table.has(common.AGE) or not table.names(fields.BASELINE_AGE):
        return common.take_age_if_any(table)
    if table.names(fields.ELAPSED):
        table.note("Worked out age from the first age and the time since.")
        age = table.take(fields.BASELINE_AGE) + table.take(fields.ELAPSED)
        table.refuse(age > common.OLDEST, fields.ELAPSED, "gives too great an age. Check its unit.")
        return {"age": age}
    is_dated, has_birth = table.has(common.SAMPLE_DATE), table.has(common.BIRTH_DATE)
    if is_dated and not has_birth and table.has(fields.PERSON):
        table.note("Worked out age from the first age and the time since each first sample.")
        years = _since_first(_in_years(table.take(common.SAMPLE_DATE)), [table.take(fields.PERSON)])
        return {"age": table.take(fields.BASELINE_AGE) + years}
    if table.names(VISIT) or (is_dated and has_birth):
        return common.take_age_if_any(table)
    return {"age": table.take(fields.BASELINE_AGE)}


def _in_years(dates: np.ndarray) -> np.ndarray:
    return (dates - np.datetime64("2000-01-01")) / np.timedelta64(1, "D") / DAYS_PER_YEAR


def _since_first(times: np.ndarray, groups: list[Any]) -> np.ndarray:
    return times - pd.Series(times).groupby(groups, observed=True).transform("min").to_numpy()


def _require_ages_to_advance(table: Table, values: dict[str, Any]) -> None:
    """Refuse an age that was copied down a person's visits, where their dates show it."""
    if "person" not in values or "age" not in values or not table.has(common.AGE):
        return
    for field in (common.SAMPLE_DATE, fields.ELAPSED):
        if (times := table.glance(field)) is not None:
            years = times if field is fields.ELAPSED else _in_years(times)
            if (stale := _since_first(years, [values["person"], values["age"]]) > 1.01).any():
                table.take(field)
                table.refuse(
                    stale,
                    field,
                    "is over a year after a visit at which this person has the same age. Give the "
                    "age at each visit or, if it is that at the first, name it 'baseline age'.",
                )


def _require_people(table: Table, values: dict[str, Any]) -> None:
    """Refuse calls that are no one's, as they are below the first of some merged cells."""
    if (unnamed := values["person"].isna()).any() and not unnamed.all():
        is_call = pd.notna(values.get("gene", values.get("position")))
        table.refuse(
            unnamed & (is_call | pd.notna(values.get("cell_fraction"))),
            fields.PERSON,
            "names no one. If it is the person above, fill their name and age down.",
        )


def _settle_alt(table: Table, values: dict[str, Any]) -> None:
    """A MAF may hold the variant in either of its two alleles."""
    if "ref" in values and "alt" in values and table.names(fields.OTHER_ALLELE):
        ref, alt = (as_objects(values[name]) for name in ("ref", "alt"))
        if (is_ref := alt == ref).any():
            other = as_objects(table.take(fields.OTHER_ALLELE))
            values["alt"] = pd.Categorical(np.where(is_ref, other, alt))


def _first_known(*columns: pd.Categorical | None) -> pd.Categorical | None:
    """For each row, the value in the first of these columns that has one."""
    known = None
    for values in (column for column in columns if column is not None):
        if known is None:
            known = values
        elif (gaps := known.codes < 0).any():
            codes = np.where(values.codes < 0, -1, values.codes.astype(int) + len(known.categories))
            known = relabel(
                np.where(gaps, codes, known.codes), [*known.categories, *values.categories]
            )
    return known


def _take_variant(table: Table, kinds: pd.Categorical | None) -> dict[str, pd.Categorical]:
    """A change's own name comes before its kind, since a person may have two ITDs."""
    names = _first_known(*table.take_all([fields.VARIANT, fields.CODING_CHANGE]).values(), kinds)
    return {} if names is None else {"variant": names}


def _take_consequence(table: Table, genes: pd.Categorical | None) -> dict[str, pd.Categorical]:
    """The consequences, and the genes without those that only lie near an intergenic variant."""
    terms = _first_known(*table.take_all([fields.CONSEQUENCE, fields.REGION]).values())
    if terms is None:
        return {}
    known = [known_consequence(term) for term in terms.categories]
    used = np.bincount(terms.codes.astype(np.intp) + 1, minlength=len(known) + 1)[1:]
    if unknown := [i for i, each in enumerate(known) if each is None and used[i]]:
        table.warn(
            f"Left the consequence missing in {counted(used[unknown].sum(), 'row')}, for want of a "
            f"meaning for {listed([quoted(terms.categories[i]) for i in unknown])}. "
            f"Use {listed(CONSEQUENCES, word='or')}."
        )
    values = {"consequence": relabel(terms.codes, known)}
    between = [term for term in terms.categories if re.fullmatch(_INTERGENIC, term)]
    if genes is not None and between:
        values["gene"] = relabel(
            np.where(terms.isin(between), -1, genes.codes), [*genes.categories]
        )
        table.note("Gave intergenic variants no gene.")
    return values


def _take_annotations(table: Table) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for field in fields.ANNOTATIONS:
        try:
            values |= table.take_all([field])
        except InputError as error:
            table.give_back(field)
            table.warn(error.at(problem=f"Left out {field.name}, as {error.problem}"))
    if "strand_bias" in values:
        values["strand_bias"] = values["strand_bias"].astype(float)
    return values


def _name_by_row(table: Table, values: dict[str, Any]) -> None:
    """In a wide table each row is a variant, so number those of one gene that have no name."""
    if "gene" not in values or "position" in values:
        return
    step = table.stacked_rows
    keys = values.keys() & {"person", "gene", "variant"}
    rows = pd.DataFrame({name: as_objects(values[name][::step]) for name in keys})
    names = rows.get("variant", pd.Series(None, rows.index, object))
    if (twins := rows.duplicated(keep=False) & names.isna()).any():
        number = rows.groupby([*keys], dropna=False).cumcount() + 1
        values["variant"] = pd.Categorical(names.mask(twins, "#" + number.astype(str)).repeat(step))
        table.note(f"Numbered {twins.sum():,} variants that share a gene and have no name.")


def _one_row_a_visit(table: Table, values: dict[str, Any], visits: np.ndarray) -> None:
    """Pool the replicates of a stacked table, and drop the visits at which nothing was called."""
    first = ~pd.Index(visits).duplicated()
    if not first.all():
        table.note("Pooled replicates: reads are summed, and VAFs with no reads are averaged.")
        counted_too = ~np.isnan(values.get("alt_reads", np.nan) + values.get("depth", np.nan))
        for name in values.keys() & {"depth", "alt_reads"}:
            usable = counted_too if "alt_reads" in values else True
            reads = pd.Series(np.where(usable, values[name], np.nan)).groupby(visits)
            values[name] = reads.transform("sum", min_count=1).to_numpy()
        if "vaf" in values:
            mean = pd.Series(values["vaf"]).groupby(visits).transform("mean").to_numpy()
            pooled = values.get("alt_reads", np.nan) / values.get("depth", np.nan)
            values["vaf"] = np.where(np.isnan(pooled), mean, pooled)
        if "limit" in values:  # a replicate that found the variant lifts it above the limit
            lowest = pd.Series(values["limit"]).groupby(visits).transform("min").to_numpy()
            values["limit"] = np.where(values["vaf"] == 0, lowest, np.nan)
    called = ~np.isnan(values["vaf" if "vaf" in values else "alt_reads"])
    by_variant = called.reshape(-1, table.stacked_rows)
    by_variant |= _is_skipped(values, by_variant)
    by_variant[~by_variant.any(axis=1), 0] = True  # a variant never called still keeps a row
    if uncalled := np.count_nonzero(first & ~called):
        table.note(f"Made no row for {counted(uncalled, 'visit')} with no call of the variant.")
    table.kept = table.kept & first & called


def _is_skipped(values: dict[str, Any], called: np.ndarray) -> np.ndarray:
    """The empty cells after a variant's last call, at visits where its person has another.

    They keep their rows, since a variant with no row at such a visit is taken to have gone.
    """
    count, visits = called.shape
    people = values["person"].codes[::visits] if "person" in values else np.zeros(count)
    is_sampled = pd.DataFrame(called).groupby(people).transform("any").to_numpy()
    is_called_later = np.logical_or.accumulate(called[:, ::-1], axis=1)[:, ::-1]
    return is_sampled & is_called_later[:, :1] & ~is_called_later
