"""Recognise genes' identifiers, and turn them into symbols."""

import re
from collections.abc import Mapping, Sequence
from typing import Self, TypeAlias

import pandas as pd

from hemaclone import datasets
from hemaclone.io import InputError, Question, Source
from hemaclone.signatures.read.cells import open_table
from hemaclone.text import key, listed, quoted
from hemaclone.vocabulary import MISSING, normalise_gene

MappingSource: TypeAlias = Source | Mapping[str, str] | pd.Series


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
_PROBE = re.compile(r".+_[as]t|ILMN_\d+|A_\d+_P\d+|TC\w{8,}\.hg.*|(ENST|[NX][MR]_)\d[\d.]+", re.I)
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
    return (found[1] if (found := _ENSEMBL.fullmatch(name)) else name).upper()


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
        table = open_table(source, None, lambda cell: key(cell) in GENE_HEADERS)
        name = "the mapping" if isinstance(source, pd.DataFrame) else table.name
        headers = [*map(key, table.header)]
        named = [headers.index(header) for header in SYMBOL_HEADERS if header in headers]

        def cells(position: int) -> list[str]:  # with the header, in case the table has none
            return [table.header[position], *table.text(position).to_pylist()]

        named = [at for at in named if are_symbols(cells(at)[1:])]
        if len(headers) < 2 or not (named or len(headers) == 2):
            raise InputError(
                f"{name} needs a column of identifiers and one called 'symbol'. "
                f"Its columns are {listed([*map(quoted, table.header)])}."
            )
        symbol = named[0] if named else 1
        first, *rest = (at for at in range(len(headers)) if at != symbol)
        others = [at for at in rest if headers[at] in (*GENE_HEADERS, "id", "name")]
        return cls(name, [*map(cells, [first, *others])], cells(symbol))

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
