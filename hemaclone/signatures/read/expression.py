"""Read an expression matrix, however it is laid out, as genes by samples on a log scale."""

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hemaclone.io import InputError, Question, Reading, SetAsideWarning, Source
from hemaclone.io.cells import ROW_ID, Layout
from hemaclone.io.expression import average_by_gene
from hemaclone.signatures.matrix import require_distinct
from hemaclone.signatures.read import genes
from hemaclone.signatures.read.cells import located, open_table, read_numbers, refuse, text_columns
from hemaclone.signatures.read.clinical import SAMPLE
from hemaclone.signatures.read.genes import GENE_HEADERS, Lookup, MappingSource, keys
from hemaclone.signatures.read.samples import (
    derived_columns,
    gene_columns,
    sample_columns,
    scale_of,
)
from hemaclone.signatures.read.scale import ASK_SCALE, SCALES, recognise_scale, to_log
from hemaclone.text import counted, key, listed, quoted
from hemaclone.vocabulary import MISSING

_IN_ROWS, _IN_COLUMNS = "genes in rows", "genes in columns"
_ASK_ORIENTATION = Question("orientation", choices=(_IN_ROWS, _IN_COLUMNS))

_NEUTRAL_HEADERS = keys(f"{ROW_ID}, id, name, index, unnamed 0, x, no")
_SAMPLE_HEADERS = frozenset().union(*SAMPLE.keys).difference(_NEUTRAL_HEADERS)
_LABEL_HEADERS = frozenset([*GENE_HEADERS, *_SAMPLE_HEADERS, *_NEUTRAL_HEADERS])
_TALLY = re.compile(r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)")  # HTSeq, STAR
_SEQUENCED = re.compile(r"(ENS[A-Z]*[GT]|[NX][MR]_)\d.*")
_Y_COPY = re.compile(r".+_PAR_Y")  # GENCODE's second entry for a gene on both X and Y


def read_expression(
    source: Source,
    *,
    mapping: MappingSource | None = None,
    orientation: str | None = None,
    scale: str | None = None,
    measure: str | None = None,
    columns: Mapping[str, str | None] | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read an expression matrix as genes by samples, on a log scale.

    Parameters
    ----------
    source
        A path, an `io.Upload` or a DataFrame: CSV, TSV, Excel, Parquet or a GEO series matrix,
        gzipped or not, of at most 100 million values.
    mapping
        A table or dictionary from the matrix's identifiers to symbols, such as GEO's platform
        table or what `read_mapping` gives. Ensembl and Entrez ids need none once
        ``ensembl_symbols`` has been fetched.
    orientation
        "genes in rows" or "genes in columns", where the identifiers do not show it.
    scale
        "counts" become log2(CPM + 1), other "linear" values become log2(value + 1), and "log"
        values are kept. By default the values decide.
    measure
        Such as "TPM", where the table has several for a sample, as Salmon's and STAR's files do.
    columns
        "gene" or "sample" -> the column that names the rows, where several could.
    sheet
        The sheet of a workbook.

    Returns
    -------
    DataFrame
        One row for each symbol, sorted; NaN where there is no value. A gene's counts or
        transcripts are added up, and its probes averaged. `io.reading` tells what the table was
        taken for, and what was set aside.

    Raises
    ------
    InputError
        Naming the file, the cause and the remedy.

    Examples
    --------
    >>> table = pd.DataFrame({"id": ["a", "b"], "mpo": [7.5, 2.0], "MLL": [4.0, 4.5]})
    >>> read_expression(table)["a"].to_dict()
    {'KMT2A': 4.0, 'MPO': 7.5}
    """
    for value, question in (orientation, _ASK_ORIENTATION), (scale, ASK_SCALE):
        if value not in (None, *question.choices):
            raise InputError(f"{quoted(value)} is no {question.option}.", question=question)
    table = open_table(source, sheet, lambda cell: cell[0] > "9" and key(cell) in GENE_HEADERS)
    lookup = None if mapping is None else Lookup.read(mapping)
    chosen = located(table, columns, ("gene", "sample"))
    labels = _label_columns(table, chosen.values())
    orientation = orientation or _recognise_orientation(table, labels, lookup, chosen)
    in_rows = orientation == _IN_ROWS
    numeric = [at for at in range(len(table.header)) if at not in labels]
    found = sample_columns(table, numeric, measure) if in_rows else gene_columns(table, numeric)
    if not found:
        raise InputError(
            f"{table.name} has no columns of numbers that are samples' expression, only "
            f"{listed([*map(quoted, table.header)])}. Give the expression matrix."
        )
    positions, across = list(found), list(found.values())
    label = chosen.get("gene" if in_rows else "sample")
    if label is None:
        label = _gene_column(table, labels, lookup) if in_rows else _sample_column(table, labels)
    down = [*map(str, table.rows)] if label is None else labels[label]
    names, samples = (down, across) if in_rows else (across, down)
    _check_samples(table, samples)
    values = read_numbers(table, positions)
    if in_rows and (derived := derived_columns(values)):
        left_out = listed([f"{quoted(samples[at])} ({why})" for at, why in derived.items()])
        table.warnings.append(f"Left out what cannot be a sample: {left_out}.")
        real = [at for at in range(len(samples)) if at not in derived]
        positions, samples = [positions[at] for at in real], [samples[at] for at in real]
        values = values[:, real]
    if in_rows and len(samples) == 1:
        _refuse_long_table(table, labels, names)

    matrix = pd.DataFrame(values if in_rows else values.T, columns=samples, copy=False)
    identifiers = list(labels.values()) if in_rows else [names]
    is_tally = _marked(_TALLY, identifiers)
    if is_tally.any():  # these reads belong to no gene, nor to the library's size
        matrix = matrix.mask(np.broadcast_to(is_tally[:, None], matrix.shape))
    matrix = _without_empty_samples(table, matrix)

    def refuse_values(where: np.ndarray, problem: str, **advice: object) -> None:
        if where.any():
            marked = pd.DataFrame(where, columns=matrix.columns)
            where = marked.reindex(columns=samples, fill_value=False).to_numpy()
            refuse(table, positions, where if in_rows else where.T, problem, **advice)

    header = "" if label is None else table.header[label]
    symbols, reasons = _symbols(table, header if in_rows else "", names, is_tally, lookup)
    if scale:
        why = "you said so"
    elif in_rows and (scale := scale_of(table.header[positions[0]])):
        why = "the header says so"
    else:
        scale, why = recognise_scale(table.name, matrix, refuse_values)
    matrix = _with_repeats_pooled(table, matrix, symbols, identifiers, scale)
    expression = average_by_gene(to_log(table, matrix, scale, refuse_values), symbols)

    used = {label, *positions}
    kept = sum(symbol is not None for symbol in symbols)
    table.notes.append(f"Took the values for {SCALES[scale]}: {why}.")
    table.notes += _summary(expression, orientation)
    if table.summary_rows:
        reasons["a summary of the rows above"] = [f"in row {row}" for row in table.summary_rows]
    record = Reading(
        source=table.name,
        rows=kept if in_rows else expression.shape[1],
        columns={"gene" if in_rows else "sample": header} if header else {},
        conversions={},
        unused=tuple(name for at, name in enumerate(table.header) if at not in used),
        reasons={reason: pd.Index(items) for reason, items in reasons.items()},
        notes=(*table.notes, *table.warnings),
        row_word="identifier",
        earlier=Reading.of(source),
        questions=(
            *table.questions,
            replace(_ASK_ORIENTATION, answer=orientation),
            replace(ASK_SCALE, answer=scale),
        ),
    )
    if not kept:
        raise InputError(" ".join([f"{table.name} has no usable genes.", *record.losses()]))
    if losses := [*table.warnings, *record.losses()]:
        warnings.warn(f"{table.name}: {' '.join(losses)}", SetAsideWarning, stacklevel=2)
    record.attach(expression)
    return expression


def _label_columns(table: Layout, chosen: Iterable[int]) -> dict[int, list[str]]:
    """The columns that name or describe the rows, by position."""
    first, *rest = table.header
    is_gene = genes.count_symbols([first]) or genes.count_accessions([first]) or _TALLY.match(first)
    if is_gene and rest and all(re.fullmatch(r"[-\d.,]+", name) for name in rest):
        raise InputError(f"{table.name} starts with values. Add a header that names the samples.")
    found = {at for at, header in enumerate(table.header) if key(header) in _LABEL_HEADERS}
    found.update(at for at, header in enumerate(table.header) if "entrez" in header.lower())
    found.update(text_columns(table), chosen)
    may_be_label = not found or (1 in found and len(rest) > len(found))
    if may_be_label and not is_gene and all(map(str.isdigit, table.text(0).to_pylist())):
        found.add(0)  # numbered probes or patients
    return {at: table.text(at).to_pylist() for at in sorted(found)}


def _recognise_orientation(
    table: Layout, labels: dict[int, list[str]], lookup: Lookup | None, chosen: dict[str, int]
) -> str:
    if len(chosen) == 1:
        return _IN_ROWS if "gene" in chosen else _IN_COLUMNS

    def count_genes(names: list[str]) -> int:
        known = genes.count_symbols(names) + genes.count_accessions(names)
        return max(known, lookup.count(names)) if lookup else known

    down = max(map(count_genes, labels.values()), default=0)
    across = count_genes([name for at, name in enumerate(table.header) if at not in labels])
    if max(down, across) > 3 * min(down, across):
        return _IN_ROWS if down > across else _IN_COLUMNS
    headers = {key(table.header[at]) for at in labels}
    names_genes = not headers.isdisjoint(GENE_HEADERS)
    if names_genes == headers.isdisjoint(_SAMPLE_HEADERS):
        return _IN_ROWS if names_genes else _IN_COLUMNS
    raise InputError(
        f"{table.name}: its names do not show whether the genes are in rows or columns.",
        source=table.name,
        remedy="Head the first column 'gene' or 'sample'",
        question=_ASK_ORIENTATION,
    )


def _gene_column(table: Layout, labels: dict[int, list[str]], lookup: Lookup | None) -> int:
    """The column that the mapping knows best, or else that of symbols, or else of other ids."""
    if all(MISSING.issuperset(names) for names in labels.values()):
        raise InputError(f"{table.name} has no column that names the genes. Add one.")

    def merit(at: int) -> tuple[int, ...]:
        names, header = labels[at], key(table.header[at])
        is_named = header in GENE_HEADERS
        known = genes.count_symbols(names)
        are_symbols = bool(known or is_named) and genes.are_symbols(names)
        return (
            lookup.count(names) if lookup else 0,
            are_symbols,
            known,
            genes.count_accessions(names),
            is_named,
            not _are_row_numbers(names),
            header in _NEUTRAL_HEADERS,
        )

    return _best(table, "gene", labels, merit)


def _sample_column(table: Layout, labels: dict[int, list[str]]) -> int | None:
    def merit(at: int) -> tuple[bool, ...]:
        names, header = labels[at], key(table.header[at])
        is_unique = len(set(names)) == len(names)
        return (
            header in SAMPLE.keys[0],
            header in _SAMPLE_HEADERS,
            is_unique,
            not _are_row_numbers(names),
            header in _NEUTRAL_HEADERS,
        )

    return _best(table, "sample", labels, merit) if labels else None


def _best(
    table: Layout, name: str, labels: dict[int, list[str]], merit: Callable[[int], tuple[int, ...]]
) -> int:
    """The label column of most merit. The user is asked to settle a tie."""
    if len(labels) == 1:
        return next(iter(labels))
    merits = {at: merit(at) for at in labels}
    best = max(merits, key=merits.__getitem__)
    question = Question("columns", name, tuple(table.header[at] for at in labels))
    if rivals := [at for at in labels if merits[at] == merits[best] and labels[at] != labels[best]]:
        tied = listed([quoted(table.header[at]) for at in (best, *rivals)])
        raise table.error(f"columns {tied} could each name the {name}s.", question=question)
    table.questions.append(replace(question, answer=table.header[best]))
    return best


def _marked(pattern: re.Pattern[str], identifiers: list[list[str]]) -> np.ndarray:
    """The genes that have such an identifier in any column."""
    return np.any([[*map(bool, map(pattern.fullmatch, names))] for names in identifiers], axis=0)


def _are_row_numbers(names: list[str]) -> bool:
    return any(names == [str(start + n) for n in range(len(names))] for start in (0, 1))


def _check_samples(table: Layout, samples: list[str]) -> None:
    if "" in samples:
        raise InputError(
            f"{table.name}: sample number {samples.index('') + 1} has no name. Add it."
        )
    problem = f"{table.name} has more than one sample called"
    require_distinct(pd.Index(samples), problem, "Give each a name of its own, or keep one.")


def _refuse_long_table(table: Layout, labels: dict[int, list[str]], names: list[str]) -> None:
    """With a row for each gene in each sample, the samples would pass for a gene's repeats."""
    for at, cells in labels.items():
        is_sample = key(table.header[at]) in _SAMPLE_HEADERS and len(set(cells)) > 1
        is_crossed = len(cells) == len(set(cells)) * len(set(names)) > len(set(cells)) > 1
        if cells is not names and (is_sample or is_crossed) and len(set(names)) < len(names):
            raise table.error(
                f"{table.name} lists each gene again for each {quoted(table.header[at])}. "
                "Give each sample a column of its own."
            )


def _without_empty_samples(table: Layout, matrix: pd.DataFrame) -> pd.DataFrame:
    is_empty = np.isnan(matrix.to_numpy()).all(axis=0)
    if is_empty.all():
        raise InputError(f"{table.name} has no values. Fill in the matrix.")
    if not is_empty.any():
        return matrix
    empty = listed([*map(quoted, matrix.columns[is_empty])])
    table.warnings.append(f"Left out {counted(is_empty.sum(), 'sample')} with no values: {empty}.")
    return matrix.loc[:, ~is_empty]


def _symbols(
    table: Layout, header: str, names: list[str], is_tally: np.ndarray, lookup: Lookup | None
) -> tuple[list[str | None], dict[str, list[str]]]:
    """Each name's symbol or None, and the names that have none, by reason."""
    are_probes = key(header) in genes.PROBE_HEADERS and not genes.count_symbols(names)
    if lookup is None and (are_probes or not genes.are_symbols(names)):
        try:
            lookup = Lookup.published(table.name, header, names)
        except InputError as error:  # a series matrix's note names the platform
            raise error.at(problem=" ".join([error.problem, *table.notes])) from None
    if lookup:
        if not lookup.count(names):
            raise InputError(
                f"{table.name}: none of its identifiers, such as {quoted(names[0])}, is in "
                f"{lookup.name}. It must be that of their platform and species. Symbols need none.",
                source=table.name,
                question=Question("mapping"),
            )
        table.notes.append(f"Took the symbols from {lookup.name}.")
    symbols: list[str | None] = []
    reasons: dict[str, list[str]] = {}
    for at, annotation in enumerate(lookup.annotations(names) if lookup else names):
        found = genes.symbols_in(annotation)
        if is_tally[at]:
            reason = "a tally of reads that belong to no gene"
        elif genes.is_date(annotation):
            reason = "a symbol that a spreadsheet turned into a date; import the column as text"
        elif len(found) != 1:
            reason = "more than one gene" if found else "no symbol"
        else:
            symbols.append(found[0])
            continue
        symbols.append(None)
        is_blank = header and names[at] in MISSING
        reasons.setdefault(reason, []).append(f"in row {table.rows[at]}" if is_blank else names[at])
    if lookup is None:
        _warn_of_synonyms(table, names, symbols)
    return symbols, reasons


def _warn_of_synonyms(table: Layout, names: list[str], symbols: list[str | None]) -> None:
    """Rows that the user's file names differently are not expected to become one."""
    if len(set(symbols)) == len(symbols):
        return
    first = dict(zip(reversed(symbols), reversed(names), strict=True))
    merged = dict.fromkeys(
        f"{first[symbol]} and {name} ({symbol})"
        for name, symbol in zip(names, symbols, strict=True)
        if symbol and name.upper() != first[symbol].upper()
    )
    if merged:
        table.warnings.append(f"Merged the rows that name one gene: {listed([*merged], most=5)}.")


def _with_repeats_pooled(
    table: Layout,
    matrix: pd.DataFrame,
    symbols: list[str | None],
    identifiers: list[list[str]],
    scale: str,
) -> pd.DataFrame:
    """The matrix with NaN in the rows of a gene that must not count towards its mean."""
    named = pd.Series(symbols)
    repeats = named[named.duplicated(keep=False)].dropna()
    if repeats.empty:
        return matrix
    at, (codes, pooled) = repeats.index.to_numpy(), pd.factorize(repeats)
    values = matrix.to_numpy()
    identifiers = [[names[row] for row in at] for names in identifiers]
    # Reads are shared out among a gene's transcripts and copies, while each probe measures it all.
    is_shared = scale == "counts" or (scale == "linear" and _marked(_SEQUENCED, identifiers).all())
    done = "Added up" if is_shared else "Averaged"
    table.notes.append(f"{done} the repeats of {listed(list(pooled), most=5)}.")
    if is_shared:
        is_spare = repeats.duplicated().to_numpy()
    else:
        is_silent = ~values.any(axis=1)[at] | _marked(_Y_COPY, identifiers)
        is_spare = is_silent & np.isin(codes, codes[~is_silent])
    if not is_spare.any():
        return matrix
    values = values.copy(order="K")
    if is_shared:
        np.add.at(values, at[~is_spare][codes[is_spare]], values[at[is_spare]])
    values[at[is_spare]] = np.nan
    return pd.DataFrame(values, columns=matrix.columns, copy=False)


def _summary(expression: pd.DataFrame, orientation: str) -> list[str]:
    rows, columns = expression.shape
    notes = [f"Found {counted(rows, 'gene')} and {counted(columns, 'sample')}, with {orientation}."]
    if missing := np.isnan(expression.to_numpy()).sum():
        notes.append(f"Left {counted(missing, 'value')} missing.")
    return notes
