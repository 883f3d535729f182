"""Recognise genes' identifiers, and turn them into symbols."""

import re
from collections.abc import Mapping, Sequence
from typing import Self

import pandas as pd

from hemaclone import datasets
from hemaclone.io import InputError, Question, Reading, Source, reading
from hemaclone.signatures.read.cells import located, open_table
from hemaclone.text import key, quoted
from hemaclone.vocabulary import MISSING, normalise_gene

type MappingSource = Source | Mapping[str, str] | pd.Series


def keys(names: str) -> tuple[str, ...]:
    """Comma-separated headers, as `io` compares them."""
    return tuple(map(key, names.split(",")))


SYMBOL_HEADERS = keys(
    "gene symbol, symbol, hugo symbol, hgnc symbol, gene symbols, approved symbol, hgnc, "
    "external gene name, gene assignment, ilmn gene, gene name, gene names, gene, genes"
)
ENTREZ_HEADERS = keys("entrez, entrez id, entrez gene, entrez gene id, ncbi gene id")
PROBE_HEADERS = keys("id ref, probe, probe id, probe set, probe set id, probe name")
GENE_HEADERS = (
    *SYMBOL_HEADERS,
    *ENTREZ_HEADERS,
    *PROBE_HEADERS,
    *keys("gene id, ensembl, ensembl id, ensembl gene id, ensgene, gene stable id, transcript id"),
)

# Sample names such as AML12 look like symbols, so only real ones can show where the genes are.
_LANDMARKS = frozenset(
    """A1BG A2M AAAS ABCB1 ABL1 ACTB AKR1C3 ALAS2 ANK1 ANPEP AVP AZU1 B2M BAALC BCL2 CA1 CCND1 CD14
    CD33 CD36 CD44 CDK6 CRHBP CSF1R CSF3R CTSG DNMT3B DPYSL3 EGFR ELANE EMP1 EPOR ERG GAPDH GATA1
    GATA2 GYPA HBB HBD HLF HOXA9 HOXA10 HOXB4 HPRT1 IRF8 ITGA2B KLF1 LAPTM4B LYZ MECOM MEIS1 MKI67
    MMRN1 MN1 MPL MPO MYB MYC PROM1 PRTN3 PTPRC RPLP0 S100A8 SOCS2 SPI1 TAL1 TFRC TOP2A VIM ASXL1
    CEBPA DNMT3A FLT3 IDH1 IDH2 JAK2 KIT KMT2A NPM1 RUNX1 SRSF2 TET2 TP53 WT1""".split()  # noqa: SIM905
)
_FAMILY = re.compile(r"(ZNF|TMEM|CCDC|RPL|RPS|LINC)\d+[A-Z]?|SLC\d+A\d+|C\d+ORF\d+")
_ENSEMBL = re.compile(r"(ENS[A-Z]*G\d{11})(?!\d).*", re.IGNORECASE)
_VERSIONED = re.compile(r"(ENS[A-Z]*[GT]\d{11})(?!\d)", re.IGNORECASE)
_PROBE = re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|TC\w{8,}\.hg.*|(ENST|[NX][MR]_)\d\d.*", re.I)
_MONTH = "(jan|feb|mar|mär|mrz|apr|sept?|o[ck]t|nov|de[cz])"
_DATE = re.compile(
    rf"X?\d\d?[-./ ]+{_MONTH}([-./ ]+\d+)?|{_MONTH}[-/ ]\d+|\d+([-./])\d+\4\d+([ T][\d:.]+)?"
    r"|[34]\d{4}",  # a date's serial number
    re.IGNORECASE,
)
_PASSENGER = re.compile(r"(LOC|MIR|SNOR[AD])\d")  # as in DDR1 /// MIR4640


def count_symbols(names: Sequence[str]) -> int:
    """How many of the names are certainly symbols."""
    upper = (name.upper().partition("|")[0] for name in names)
    return sum(name in _LANDMARKS or _FAMILY.fullmatch(name) is not None for name in upper)


def count_accessions(names: Sequence[str]) -> int:
    """How many of the names are certainly Ensembl ids or probes."""
    return sum(bool(_ENSEMBL.fullmatch(name) or _PROBE.fullmatch(name)) for name in names)


def are_symbols(names: Sequence[str]) -> bool:
    """Whether most of the names could be symbols."""
    given = [name for name in names if name not in MISSING]
    others = count_accessions(given) + sum(name.isdigit() or " " in name for name in given)
    others -= sum(" // " in name or " /// " in name for name in given)
    return 2 * others < len(given)


def is_date(name: str) -> bool:
    """Whether this is what a spreadsheet makes of SEPT2 or MARCH1."""
    return _DATE.fullmatch(name) is not None


def symbols_in(annotation: str) -> list[str]:
    """The genes that a cell names: "TP53", "A /// B", or Affymetrix's "NM_1 // A // ..."."""
    names = [part.split(" // ")[:2][-1] for part in annotation.split("///")]
    genes = [*dict.fromkeys(filter(None, (normalise_gene(n) for n in names if n.strip("- "))))]
    return [gene for gene in genes if not _PASSENGER.match(gene)] or genes


def _unversioned(name: str) -> str:
    return (found[1] if (found := _VERSIONED.match(name)) else name).upper()


def read_mapping(
    source: Source, *, columns: Mapping[str, str | None] | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read a table of identifiers and symbols, for ``mapping=`` in `read_expression`.

    Parameters
    ----------
    source
        A path, an `io.Upload` or a DataFrame, such as GEO's file for a platform.
    columns
        "id" or "symbol" -> the table's name for it, where it is not recognised.
    sheet
        The sheet of a workbook.

    Returns
    -------
    DataFrame
        ``id``, any other identifiers as ``id 2`` and so on, and ``symbol``, all as text.

    Examples
    --------
    >>> table = pd.DataFrame({"spot": ["p1"], "length": [60], "locus": ["MPO"]})
    >>> read_mapping(table, columns={"symbol": "locus"})
       id symbol
    0  p1    MPO
    """
    table = open_table(source, sheet, lambda cell: key(cell) in GENE_HEADERS)
    chosen, headers = located(table, columns, ("id", "symbol")), [*map(key, table.header)]
    named = (headers.index(header) for header in SYMBOL_HEADERS if header in headers)
    usable = (at for at in named if are_symbols(table.text(at).to_pylist()))
    symbol = chosen["symbol"] if "symbol" in chosen else next(usable, None)
    has_header = symbol is not None
    if len(headers) < 2 or not (has_header or len(headers) == 2):
        raise table.which_column("symbol", "no column of symbols beside one of identifiers")
    symbol = 1 - chosen.get("id", 0) if symbol is None else symbol
    first, *rest = [chosen["id"]] if "id" in chosen else sorted({*range(len(headers))} - {symbol})
    others = [
        at for at in rest if headers[at].rstrip("0123456789") in (*GENE_HEADERS, "id", "name")
    ]
    taken = {"id": first, **{f"id {n}": at for n, at in enumerate(others, 2)}, "symbol": symbol}
    mapping = pd.DataFrame(
        {
            name: [table.header[at]] * (not has_header) + table.text(at).to_pylist()
            for name, at in taken.items()
        }
    )
    Reading(
        source=table.name,
        rows=len(mapping),
        columns={"id": table.header[first], "symbol": table.header[symbol]},
        conversions={},
        unused=tuple(name for at, name in enumerate(table.header) if at not in taken.values()),
        reasons={},
        notes=(*table.notes, *table.warnings),
        earlier=Reading.of(source),
        questions=tuple(table.questions),
    ).attach(mapping)
    return mapping


class Lookup:
    """A table of symbols, with one or more columns of the identifiers that stand for them."""

    def __init__(self, name: str, identifiers: list[list[str]], symbols: list[str]) -> None:
        self.name = name
        self._identifiers = [[*map(_unversioned, column)] for column in identifiers]
        self._known = [set(column) - MISSING for column in self._identifiers]
        self._symbols = symbols

    @classmethod
    def read(cls, source: MappingSource) -> Self:
        """The user's table, or GEO's for a platform."""
        if isinstance(source, Mapping | pd.Series):
            source = pd.DataFrame(source.items(), columns=["id", "symbol"])
        table = read_mapping(source)
        *identifiers, symbols = (column.tolist() for _, column in table.items())
        record = reading(table)
        is_file = record.earlier or not isinstance(source, pd.DataFrame)
        name = (record.earlier or record).source if is_file else "the mapping"
        return cls(name, identifiers, symbols)

    @classmethod
    def published(cls, file: str, header: str, names: Sequence[str]) -> Self:
        """Ensembl's table, if it has been fetched and these are identifiers that it lists."""
        is_ensembl = 2 * sum(bool(_ENSEMBL.fullmatch(name)) for name in names) > len(names)
        error = InputError(
            f"{file} names its genes by identifiers such as {quoted(names[0])}, not by symbols. "
            "A table of both would translate them, such as GEO's for the platform.",
            source=file,
            question=Question("mapping", example="platform.txt"),
        )
        if not (is_ensembl or key(header) in ENTREZ_HEADERS):
            raise error
        if not datasets.available("ensembl_symbols"):
            raise error.at(remedy="Run `hemaclone fetch ensembl_symbols`")
        genes = datasets.ensembl_symbols().astype("string").fillna("")
        identifiers = genes["ensgene" if is_ensembl else "entrez"].tolist()
        return cls("Ensembl's table of human genes", [identifiers], genes["symbol"].tolist())

    def count(self, names: Sequence[str]) -> int:
        """How many of the names it lists."""
        return max(self._counts(names))

    def annotations(self, names: Sequence[str]) -> list[str]:
        """The symbols of each name, as "A /// B", or an empty text."""
        counts = self._counts(names)
        found: dict[str, list[str]] = {}
        for name, symbol in zip(
            self._identifiers[counts.index(max(counts))], self._symbols, strict=True
        ):
            if name not in MISSING:
                found.setdefault(name, []).append(symbol)
        return [" /// ".join(found.get(_unversioned(name), ())) for name in names]

    def _counts(self, names: Sequence[str]) -> list[int]:
        wanted = set(map(_unversioned, names))
        return [len(wanted & known) for known in self._known]
