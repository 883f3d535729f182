import re

import pandas as pd
import pytest

from hemaclone import datasets, vocabulary
from hemaclone.vocabulary import judge_change, normalise_gene, spelt_consequence
from hemaclone.vocabulary.drivers import _facts, _genes, _rules


@pytest.fixture
def published(reference_dir):
    def read(name):
        table = pd.read_csv(reference_dir / "drivers" / f"{name}_08262022.txt", sep="\t")
        return table.assign(Gene=table["Gene"].map(normalise_gene))

    return read


def test_the_genes_and_substitutions_are_the_published_ones(published):
    assert set(_facts()["listed"]) == set(published("Full_CHIP_gene_list")["Gene"])
    theirs = {
        (gene, change.strip()) for gene, change in published("CHIP_missense_vars_cv").to_numpy()
    }
    theirs = {(gene, change) for gene, change in theirs if change[0] != change[-1]}  # as in Q61Q
    assert {judge_change(*each).verdict for each in theirs} == {"driver"}
    ours = {(gene, each) for gene in _facts()["listed"] for each in _rules(gene, "listed").changes}
    assert ours <= theirs


@pytest.mark.parametrize(
    ("table", "kind"), [("nonsense_FS", "nonsense"), ("nonsense_FS", "frameshift"), ("splice",) * 2]
)
def test_the_genes_that_lose_their_function_are_the_published_ones(published, table, kind):
    theirs = set(published(f"CHIP_{table}_vars_cv")["Gene"]) - {"ASXL1", "ASXL2"}  # by position
    genes = _facts()["listed"]
    assert {g for g in genes if None in _rules(g, "listed").regions.get(kind, ())} == theirs


def test_the_residue_ranges_are_the_published_ones(published):
    rules = published("Full_CHIP_gene_list").set_index("Gene")["ReportedMut"]
    for gene in ("CBL", "CBLB", "TET2", "ZBTB33"):
        theirs = [(int(a), int(b)) for a, b in re.findall(r"(\d+)-(\d+)", rules[gene])]
        assert _rules(gene, "listed").regions["missense"] == theirs


def test_the_genes_and_their_lookalikes_are_real(data_dir):
    real = set(map(normalise_gene, datasets.ensembl_symbols()["symbol"]))
    older, current = _facts()["genes"]["lookalikes"].split("\n", 1)
    assert _genes() | set(current.split()) <= real
    assert real.isdisjoint(older.split())


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("DMNT3A", "DNMT3A"), ("ASLX1", "ASXL1"), ("IDH", "IDH1 or IDH2"), ("N-RAS", "NRAS")],
)
def test_a_slip_gets_a_suggestion(typed, meant):
    assert vocabulary.suggest_gene(typed) == f"Did you mean {meant}?"


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ("c.1934dup", "frameshift"),
        ("c.284_307del", "inframe"),
        ("c.863_864insCATG", "frameshift"),
        ("c.10_12delinsA", "frameshift"),
        ("c.10_11delinsAT", None),
        ("c.100-2del", "splice"),
        ("c.95_100+4del", "splice"),
        ("c.100+5G>A", None),
        ("c.100+20_100+30del", "noncoding"),
        ("c.-5_3del", None),
    ],
)
def test_a_coding_change_may_show_its_consequence(change, kind):
    assert spelt_consequence(change) == kind


def test_an_unknown_residue_is_not_a_stop():
    assert (
        vocabulary.normalise_variant("p.Arg12Xaa") == vocabulary.normalise_variant("R12?") == "R12?"
    )
    assert spelt_consequence("R12?") is None
    assert vocabulary.normalise_variant("p.Arg12XaafsTer5") == "R12fs"
