"""Which columns of numbers are samples, and which are annotations, statistics or other measures."""

import re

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
