"""Gene-set reading and tests, against R, gseapy's own wrapper, theory and simulated truth."""

import gzip
from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hemaclone.io import InputError, SetAsideWarning, Upload
from hemaclone.signatures import gsea, moderated_t, over_representation, read_gmt
from hemaclone.signatures.compare import enrichment

GMT = "red, late\t\tGATA1\tKLF1\nstem\tfrom a; b\tCD34\n"
SETS = {"red, late": ["GATA1", "KLF1"], "stem": ["CD34"]}
GENES = np.array([f"G{number}" for number in range(400)])
RANKED = pd.DataFrame(
    {
        "subtype": "HSC",
        "gene": GENES,
        "t": np.sort(np.random.default_rng(0).normal(size=400))[::-1],
        "q": np.where(np.arange(400) < 20, 0.001, 0.5),
    }
)
ENDS = {"top": GENES[:20], "bottom": GENES[-90::3], "spread": GENES[25::20]}


def test_hallmarks_match_r(reference_dir, data_dir):
    def read(name):
        path = reference_dir / "signatures" / name
        return pd.read_csv(path, sep="\t", index_col=0, keep_default_na=False)

    labels = read("limma_bullinger_samples.tsv")["class"]
    differential = moderated_t(read("inputs/bullinger_expr.tsv.gz")[labels.index], labels)
    expected = read("hallmark_bullinger.tsv").set_index("set", append=True).sort_index()
    path = data_dir / "gene-sets/h.all.v7.0.symbols.gmt"
    counted = over_representation(differential, path).set_index(["subtype", "gene_set"])
    assert len(counted) == len(expected)
    ours = counted.loc[expected.index, ["size", "overlap", "p"]]
    assert_allclose(ours, expected[["size", "overlap", "ora_p"]], rtol=1e-9)
    scored = gsea(differential.query("subtype == 'MEP'"), path).set_index("gene_set").sort_index()
    assert_allclose(scored[["size", "es"]], expected.loc["MEP", ["size", "ES"]], rtol=1e-8)


def test_sets_with_no_overlap_count_in_the_correction():
    result = over_representation(RANKED, ENDS)
    assert result["overlap"].tolist() == [20, 0, 0]
    assert_allclose(result["expected"], [1, 1.5, 0.95])
    assert_allclose(result["q"], [3 / comb(400, 20), 1, 1])


def test_the_background_is_the_genes_that_were_measured_and_vary():
    silent = pd.DataFrame({"subtype": "HSC", "gene": ["X", "Y"], "t": [0, np.nan], "q": 1})
    padded = {
        name: [*np.char.lower(genes), genes[0], "X", "Y", "Z"] for name, genes in ENDS.items()
    }
    result = over_representation(pd.concat([RANKED, silent]), padded)
    assert result.equals(over_representation(RANKED, ENDS))


def test_a_set_may_name_a_gene_by_its_old_symbol():
    ranked = RANKED.replace({"gene": {"G0": "KMT2C"}})
    result = over_representation(ranked, ENDS | {"top": ["MLL3", *GENES[1:20]]})
    assert result.equals(over_representation(RANKED, ENDS))


def test_gsea_agrees_with_plain_permutations():
    import gseapy

    sets = {name: genes.tolist() for name, genes in ENDS.items()}
    plain = gseapy.prerank(RANKED[["gene", "t"]], sets, permutation_num=2000, threads=1).res2d
    plain = plain.set_index("Term").sort_index()
    result = gsea(RANKED, ENDS).set_index("gene_set").sort_index()
    assert_allclose(result["nes"], plain["NES"], rtol=0.05)
    assert_allclose(result["p"], plain["NOM p-val"], atol=0.03)
    assert result["leading_edge"].tolist() == plain["Lead_genes"].str.replace(";", ", ").tolist()
    assert result.loc["top", ["es", "p"]].tolist() == pytest.approx([1, 1e-10], rel=1e-9, abs=0)


def test_random_sets_give_uniform_p_values_in_any_number_of_lots():
    rng = np.random.default_rng(1)
    count = enrichment._SETS_AT_ONCE + 150
    result = gsea(RANKED, {n: rng.choice(GENES, 15 + n % 40, replace=False) for n in range(count)})
    assert result["gene_set"].nunique() == count
    for level in (0.05, 0.5):
        error = np.sqrt(level * (1 - level) / count)
        assert (result["p"] < level).mean() == pytest.approx(level, abs=3.5 * error)


def test_gsea_is_seeded_and_quiet_even_with_ties(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tied = RANKED.assign(t=RANKED["t"].round(1))
    assert gsea(tied, ENDS).equals(gsea(tied[::-1], ENDS))
    assert not gsea(tied, ENDS).equals(gsea(tied, ENDS, rng=1))
    assert (capfd.readouterr(), [*tmp_path.iterdir()]) == (("", ""), [])


@pytest.mark.parametrize("test", [gsea, over_representation])
def test_unusable_genes_are_refused(test):
    with pytest.raises(InputError, match=r"sets have '7157'.*measured genes are 'G0'"):
        test(RANKED, {"by number": [7157]})
    with pytest.raises(InputError, match="Genes repeat: 'G0'"):
        test(RANKED.replace("G1", "g0"), ENDS)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(GMT.encode()),
        GMT.encode("utf-16"),
        GMT.replace(" ", "\xa0").encode(),
        GMT.replace("\n", "\t\t\r\n\r\n").encode("utf-8-sig"),
        GMT.replace("\n", "\r").encode(),
        GMT.replace("KLF1", " KLF1,1.0\tKLF1").encode() * 2,
        GMT.replace("\t\t", '\t"open\t').encode(),
        b'"red, late",,GATA1,KLF1\nstem,from a; b,CD34,\n',
        b'red, late;;GATA1;KLF1\nstem;"from a; b";CD34;\n',
    ],
)
def test_files_as_people_save_them(content):
    assert read_gmt(Upload("sets.gmt", content)) == SETS


def test_a_workbook_with_a_title(tmp_path):
    rows = [["My sets"], *(line.split("\t") for line in GMT.splitlines())]
    pd.DataFrame(rows).to_excel(tmp_path / "sets.xlsx", header=False, index=False)
    with pytest.warns(SetAsideWarning, match="1 line with no genes: 1"):
        assert read_gmt(tmp_path / "sets.xlsx") == SETS


NAMES = st.text("ABC12-_", min_size=1, max_size=5)


@given(st.dictionaries(NAMES, st.lists(NAMES, min_size=1, unique=True), min_size=1))
def test_what_is_written_is_read(sets):
    text = "\n".join("\t".join([name, "", *genes]) for name, genes in sets.items())
    assert read_gmt(Upload("sets.gmt", text.encode())) == sets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no gene sets"),
        ("CD34\nKLF1\n", "no gene sets"),
        (GMT + "stem\t\tKIT\n", "line 3: 'stem' already names"),
        ("\t\tKIT\n", "line 1: the first field is empty"),
    ],
)
def test_bad_files_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_gmt(Upload("sets.gmt", text.encode()))


def test_an_infinite_t_is_refused():
    genes = [f"G{n}" for n in range(40)]
    ranks = pd.DataFrame({"subtype": "A", "gene": genes, "t": [np.inf, *range(1, 40)], "q": 0.5})
    with pytest.raises(InputError, match="t is infinite for 'G0'"):
        gsea(ranks, {"set": genes[::2]})
