"""The expression loaders, against matrices that R derived from the same files."""

import pandas as pd
import pytest

from hemaclone import datasets

pytestmark = [pytest.mark.usefixtures("data_dir"), pytest.mark.filterwarnings("error::UserWarning")]


@pytest.fixture
def derived(reference_dir):
    folder = reference_dir / "signatures" / "inputs"
    return lambda name: pd.read_csv(folder / name, sep="\t", index_col=0, keep_default_na=False)


def assert_same(ours, theirs):
    assert ours.index.tolist() == theirs.index.tolist()
    assert ours.columns.tolist() == theirs.columns.tolist()
    # R and NumPy may round a value that ends in 5 in opposite directions.
    assert abs(ours.to_numpy() - theirs.to_numpy()).max() < 1.001e-5


def test_corces_progenitors(derived):
    expression, samples = datasets.corces2016()
    assert_same(expression, derived("corces_train.tsv.gz"))
    folds = derived("corces_labels_folds.tsv")
    assert samples["label"].to_dict() == folds["class"].to_dict()
    assert (samples["donor"].factorize()[0] + 1).tolist() == folds["foldid"].tolist()


def test_corces_normal_cells():
    expression, samples = datasets.corces2016(all_cells=True)
    assert expression.columns.tolist() == samples.index.tolist()
    assert (len(samples), samples["label"].nunique()) == (49, 13)
    assert samples["label"][expression.loc["CD19"].idxmax()] == "Bcell"


def test_dmap(derived):
    expression, samples = datasets.dmap()
    assert_same(expression, derived("dmap_valid.tsv.gz"))
    assert samples.loc[expression.columns, "label"].tolist() == ["HSC", "HSC", "GMP", "MEP"]


def test_bullinger(derived):
    expression, clinical = datasets.bullinger2004()
    assert_same(expression, derived("bullinger_expr.tsv.gz"))
    theirs = derived("bullinger_clinical.tsv")
    assert clinical["sample"].tolist() == theirs.index.tolist()
    assert (clinical["time"] * 365.25).tolist() == pytest.approx(theirs["time"].tolist())
    assert clinical["event"].tolist() == theirs["event"].tolist()


def test_ensembl_symbols():
    genes = datasets.ensembl_symbols().set_index("ensgene")
    assert len(genes) == 67_495
    assert genes.loc["ENSG00000141510"].tolist() == [7157, "TP53"]
    assert pd.isna(genes.loc["ENSG00000210049", "entrez"])


@pytest.mark.parametrize(("name", "sets"), [("hallmark", 50), ("go", 6036), ("reactome", 2751)])
def test_gene_sets(name, sets):
    assert datasets.available("gene_sets")
    assert len(datasets.gene_sets(name).read_bytes().splitlines()) == sets


def test_unknown_gene_sets_are_refused():
    with pytest.raises(ValueError, match="Choose from hallmark, go, reactome"):
        datasets.gene_sets("kegg")


def test_an_r_file_is_parsed_once_and_needs_no_writable_cache(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "file")  # so, no folder
    unsaved, _ = datasets.dmap()
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    datasets.dmap()
    monkeypatch.delattr("rdata.read_rda")
    pd.testing.assert_frame_equal(datasets.dmap()[0], unsaved)
