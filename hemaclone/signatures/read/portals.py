"""Clinical tables from GEO, cBioPortal and the GDC, rearranged to a row for each sample."""

import csv
import re
from dataclasses import replace

import pandas as pd

from hemaclone.io import InputError, Source, Upload
from hemaclone.io.cells import Layout, as_text, load
from hemaclone.text import counted, key
from hemaclone.vocabulary import MISSING

# Display names, descriptions, types and priorities come before the header.
_CBIOPORTAL = re.compile(rb"(\xef\xbb\xbf)?(\"?#.*\n){2}\"?#(STRING|NUMBER).*\n(\"?#.*\n)+")
_GEO = re.compile(rb'(?m)^"?!Sample_geo_accession"?\t')
_NAME = r"(?:\([^()]*\)|[^:=;()])+"  # brackets may hold a key, as in "status (0=alive)"
_CHARACTERISTIC = re.compile(rf"({_NAME})[:=](.*)", re.DOTALL)
_NEXT_CHARACTERISTIC = re.compile(rf";(?={_NAME}[:=])")
_GDC_CASE = ("casessubmitterid", "casesubmitterid", "submitterid")


def without_preamble(source: Source) -> Source:
    """The table of samples in a file from GEO or cBioPortal, and otherwise the source."""
    if isinstance(source, pd.DataFrame):
        return source
    file = load(source)
    if found := _CBIOPORTAL.match(file.content):  # left blank, so that rows keep their numbers
        return Upload(file.name, b"\n" * found[0].count(b"\n") + file.content[found.end() :])
    return _geo_samples(file) if _GEO.search(file.content) else source


def _geo_samples(file: Upload) -> Upload:
    text = b"\n".join(re.findall(rb'(?m)^"?!Sample_[^\r\n]*', file.content))
    lines = list(csv.reader(text.decode(errors="replace").split("\n"), delimiter="\t"))
    accessions = next(cells for tag, *cells in lines if tag == "!Sample_geo_accession")
    samples = [{"geo_accession": accession} for accession in accessions]
    for tag, *cells in lines:
        if not (found := re.match("!Sample_(title|source_name|characteristics)(_ch2)?", tag)):
            continue
        if len(cells) != len(samples):
            raise InputError(f"{file.name} is damaged: {tag} lacks samples. Download it again.")
        # A line need not hold the same characteristic for every sample, so each cell names its own.
        for sample, cell in zip(samples, cells, strict=True):
            is_free = found[1] == "characteristics"
            for part in filter(None, _NEXT_CHARACTERISTIC.split(cell) if is_free else [cell]):
                named = _CHARACTERISTIC.fullmatch(part) if is_free else None
                name, value = named.groups() if named else (found[1], part)
                name = name.strip() + (found[2] or "")
                sample[name] = "; ".join(filter(None, (sample.get(name), value.strip())))
    return Upload(file.name, pd.DataFrame(samples).to_parquet())


def with_gdc_cases(layout: Layout) -> Layout:
    """The GDC's clinical.tsv has a row for each treatment of each diagnosis. Make it one a case."""
    keys = [*map(key, layout.header)]
    case = next((keys.index(name) for name in _GDC_CASE if name in keys), None)
    if case is None or not any(name.endswith("treatmenttype") for name in keys):
        return layout
    cells = pd.DataFrame({at: layout.text(at).to_pylist() for at in range(len(keys))}, layout.rows)
    cells = cells.mask(cells.isin(MISSING))
    if not cells[case].duplicated().any() or cells[case].isna().any():
        return layout
    notes = [f"Merged {counted(len(cells), 'row')} into one for each case."]
    if (flag := "diagnosesdiagnosisisprimarydisease") in keys:
        is_primary = cells[keys.index(flag)].isin(["true", "True", "TRUE"])
        is_other = ~is_primary & is_primary.groupby(cells[case]).transform("any")
        if is_other.any():
            cells = cells[~is_other]
            notes.append(f"Left out {counted(is_other.sum(), 'row')} about other diagnoses.")
    cases = cells.groupby(cells[case].to_numpy(), sort=False)
    merged, differs = cases.first(), cases.nunique() > 1
    for at in differs.columns[differs.any()]:
        listing = cells[at].fillna("unknown").groupby(cells[case], sort=False).agg("; ".join)
        merged[at] = merged[at].mask(differs[at], listing)
    return replace(
        layout,
        cells=[as_text(merged[at]) for at in merged],
        rows=cells.index[~cells[case].duplicated()],
        notes=[*layout.notes, *notes],
    )
