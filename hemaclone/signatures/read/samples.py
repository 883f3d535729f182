"""Which columns of numbers are samples, and which are annotations, statistics or other measures."""

import re

import numpy as np

from hemaclone.io import Question
from hemaclone.io.cells import Layout
from hemaclone.signatures.read.genes import keys
from hemaclone.text import counted, key, quoted, words

_OF_GENES = keys(
    "chr, chrom, chromosome, chromosome name, seqnames, start, end, stop, start position, "
    "end position, gene start, gene end, strand, width, gc, gc content, description, biotype, "
    "gene type, gene biotype, total, sum, mean, average, median, sd, ave expr, stat, log cpm, "
    "coverage, iso pct"
)
_OF_SAMPLES = keys(
    "age, sex, batch, group, label, class, time, event, status, os, os time, os days, "
    "os months, os status, wbc, blasts, total, sum, mean, library size"
)
# These may stand beside the name of a sample or a contrast, as in "P1.Detection Pval".
_STATISTIC = re.compile(
    r"\b(detection\w*|[pq] ?val(ue)?|padj|fdr|(log2? ?)?fold ?change|log2? ?fc|lfc ?se|base ?mean"
    r"|stderr|stdev|nbeads|narrays|conf (lo|hi)|(gene|effective)?length)\b"
)
_TEST_STATISTICS = keys("t, b, f, z, lr")  # limma's and edgeR's, which could also name a sample
_MEASURE = re.compile(
    r"(?<![a-z\d])((?P<linear>([tc]pm|[fr]pkm([ _]uq)?)(_unstranded)?)"
    r"|(?P<counts>((raw|read|est|expected)[ ._]?)?counts?|numreads|unstranded"
    r"|stranded_(first|second))|norm(ali[sz]ed)?[ ._]counts?|((avg|min|max)_)?signal|value)"
    r"(?![a-z\d])",
    re.IGNORECASE,
)
_UNMARKED = "the other columns"
_SCREENED_ROWS, _CHECKED_ROWS = 20, 500


def gene_columns(table: Layout, numeric: list[int]) -> dict[int, str]:
    """The genes' positions and names, in a table that has a row for each sample."""
    return {at: table.header[at] for at in numeric if key(table.header[at]) not in _OF_SAMPLES}


def sample_columns(table: Layout, numeric: list[int], measure: str | None) -> dict[int, str]:
    """The samples' positions and names, in a table that has a row for each gene."""
    spelt = {at: words(table.header[at]) for at in numeric}
    is_tested = re.search("log ?fc|fold ?change", ",".join(spelt.values())) is not None
    others = {*_OF_GENES, *(_TEST_STATISTICS if is_tested else ())}
    headers = {
        at: table.header[at]
        for at, name in spelt.items()
        if name.replace(" ", "") not in others and not _STATISTIC.search(name)
    }
    measures = _by_measure(table.name.partition(".")[0], headers)
    choices = tuple(measures)
    if len(measures) == 1:
        if measure and key(measure) not in key(" ".join(headers.values())):
            problem = f"{table.name} has one measure, and no header calls it {quoted(measure)}."
            raise table.error(problem, question=Question("measure"))
        return measures[choices[0]]
    measure = {key(choice): choice for choice in choices}.get(key(measure or ""))
    if measure is None:
        problem = f"{table.name} has {counted(len(choices), 'measure')} of a sample's expression."
        advice = "Take the same one for all the samples that are to be compared."
        question = Question("measure", choices=choices)
        raise table.error(" ".join([problem, *table.notes, advice]), question=question)
    table.questions.append(Question("measure", choices=choices, answer=measure))
    return measures[measure]


def derived_columns(values: np.ndarray) -> dict[int, str]:
    """The columns of genes by samples whose values show that they are no sample, and why."""
    rows, columns = values.shape
    if rows < max(2, np.log2(columns)):  # among so few values, some would agree by chance
        return {}
    # Only what passes in a few rows is checked in more, so that a large matrix costs little.
    few, many = (values[:: max(1, rows // size)] for size in (_SCREENED_ROWS, _CHECKED_ROWS))
    found = {
        int(at): "constant"
        for at in np.flatnonzero(_is_constant(few))
        if _is_constant(values[:, at]) and _has_values(values[:, at])
    }
    if len(found) == columns:
        return {}
    for step in 1, -1:  # summaries follow the samples, or lead them
        order = np.array([at for at in range(columns) if at not in found])[::step]
        found |= _summaries(many, few, order)
    return dict(sorted(found.items()))


def _is_constant(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values) == np.fmin.reduce(values)


def _has_values(column: np.ndarray) -> bool:
    """Whether it is more than a failed sample, which is empty or all 0."""
    return bool(np.count_nonzero(np.nan_to_num(column)) > 1)


def _summaries(values: np.ndarray, few: np.ndarray, order: np.ndarray) -> dict[int, str]:
    """The first column that summarises all before it, and later ones that summarise the same."""
    screened = few[:, order]
    is_likely = np.any([*_agreement(screened[:, 2:], screened, slice(1, -1)).values()], axis=0)
    for first in np.flatnonzero(is_likely & screened[:, 2:].any(axis=0)) + 2:
        later = order[first:]
        agreed = _agreement(values[:, later], values[:, order[:first]], slice(-1, None))
        found = {
            int(at): f"the others' {name}"
            for name, agrees in agreed.items()
            for at in later[agrees]
            if _has_values(values[:, at])
        }
        if later[0] in found:
            return found
    return {}


def _agreement(columns: np.ndarray, samples: np.ndarray, ends: slice) -> dict[str, np.ndarray]:
    """Which columns equal each statistic of the samples up to `ends`, but for rounding."""
    with np.errstate(invalid="ignore"):
        most, least = (f.accumulate(samples, axis=1)[:, ends] for f in (np.fmax, np.fmin))
        total = np.nancumsum(samples, axis=1)[:, ends]
        mean = total / np.cumsum(~np.isnan(samples), axis=1)[:, ends]
        rounding = np.nan_to_num(most - least).mean(axis=0) / 50
        statistics = {"sum": total, "mean": mean, "maximum": most, "minimum": least}
        return {
            name: ~(abs(columns - statistic) >= rounding).any(axis=0) & (rounding > 0)
            for name, statistic in statistics.items()
        }


def _by_measure(file: str, headers: dict[int, str]) -> dict[str, dict[int, str]]:
    """Each measure's columns, with the names of their samples."""
    bare = [at for at, header in headers.items() if _MEASURE.fullmatch(header)]
    if len(bare) > 1 or len(bare) == len(headers) == 1:  # a quantifier's file for one sample
        if len(set(headers.values())) == len(headers):
            return {header: {at: file} for at, header in headers.items()}
        return {_UNMARKED: headers}  # several such files side by side, whose names repeat
    headers = {at: header for at, header in headers.items() if at not in bare}
    measures: dict[str, dict[int, str]] = {}
    for at, header in headers.items():
        found = _MEASURE.search(header)
        sample = header.replace(found[0], "", 1).strip(" ._-:()[]") if found else header
        measures.setdefault(found[0] if found else _UNMARKED, {})[at] = sample
    samples = [name for columns in measures.values() for name in set(columns.values())]
    return measures if len(set(samples)) < len(samples) else {_UNMARKED: headers}


def scale_of(header: str) -> str | None:
    """The scale of a column that is headed by its measure alone, such as "TPM"."""
    found = _MEASURE.fullmatch(header)
    return next((scale for scale in ("counts", "linear") if found and found[scale]), None)
