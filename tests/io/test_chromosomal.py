"""Chromosomal changes given as cell fractions, and samples in which nothing was called."""

import pandas as pd
import pytest

from hemaclone import io, risk

pytestmark = pytest.mark.filterwarnings("error")

SERIAL = {"require": ["age", "gene", "vaf"], "cell_fractions": True}
START = "person,age,gene,variant,vaf,cell fraction\nA,60,TET2,Q916*,0.1,\n"
NAMES = ["del(20q)", "chr9p CN-LOH", "-Y", "+8", "5q-", "del(5)(q13q33)", "t(3;3)", "X gain"]
PERSON = pd.DataFrame({"person": ["A"], "age": [62]})


def upload(text):
    return io.Upload("calls.csv", text.encode())


def read(text, *columns):
    variants = io.read_variants(upload(text), *columns, **SERIAL)
    pd.testing.assert_frame_equal(io.read_variants(variants, **SERIAL), variants)
    return variants


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("cells", ["{},", ",{}"])
def test_a_change_keeps_its_name_and_is_no_gene_variant(name, cells):
    variants = read(f"{START}A,62,{cells.format(name)},,0.3")
    assert variants.iloc[1].dropna().tolist() == ["A", 62, name, 0.3]
    with pytest.warns(io.SetAsideWarning, match="a chromosomal change"):
        clones = risk.read_carriers(PERSON, variants).clones
    assert clones[["gene", "vaf"]].values.tolist() == [["TET2", 0.1]]


@pytest.mark.parametrize("header", ["gene,CF", "variant,CF", "alteration,Clonal fraction (%)"])
def test_cell_fractions_alone_serve_only_those_who_ask(header):
    text = f"person,age,{header}\nA,60,+8,<1%\nA,61,+8,ND\nA,62,+8,\nA,63,+8,12%"
    variants = read(text)
    assert variants["variant"].tolist() == ["+8"] * 4
    sizes = variants[["cell_fraction", "limit"]].fillna(-1).values.tolist()
    assert sizes == [[0, 0.01], [0, -1], [-1, -1], [0.12, -1]]
    pd.testing.assert_frame_equal(io.read_variants(upload(text)), variants)
    with pytest.raises(io.InputError, match=r"no usable rows.*chromosomal"):
        io.read_variants(upload(text), require=["gene", "vaf"])


@pytest.mark.parametrize("header", ["CCF", "cell fraction"])
def test_a_cell_fraction_beside_every_vaf_changes_nothing(header):
    variants = read(f"age,gene,vaf,{header}\n60,TET2,0.1,0.2\n62,TET2,0.55,1.1")
    pd.testing.assert_frame_equal(variants, read("age,gene,vaf\n60,TET2,0.1\n62,TET2,0.55"))


def test_coordinates_neither_lose_a_change_nor_split_it():
    rows = "60,,del(20q),20,,0.1\n62,,del(20q),20,31000000,0.2\n64,,del(20q),20,31200000,0.3"
    assert read(f"age,gene,variant,chr,pos,CF\n{rows}")["variant"].tolist() == ["del(20q)"] * 3


def test_a_result_column_makes_a_cell_fraction_absent():
    variants = read("age,gene,CF,call\n60,-Y,0.01,neg\n62,-Y,0.2,pos", {"result": "call"})
    assert variants["cell_fraction"].tolist() == [0, 0.2] and variants["vaf"].isna().all()


def test_files_do_not_each_decide_their_unit():
    files = [upload(f"person,age,gene,CF\nA,60,-Y,{size}") for size in (12, 0.5)]
    with pytest.raises(io.InputError, match="cell fractions look like percentages"):
        io.read_variants(files, **SERIAL)


def test_a_cell_fraction_is_never_taken_for_a_sample_with_nothing_in_it():
    with pytest.raises(io.InputError, match=r"row 3.*a change with no name"):
        read(f"{START}A,62,,,,0.3")
    with pytest.raises(io.InputError, match="no VAF"):
        risk.read_carriers(PERSON, read(f"{START}A,62,TP53,R175H,,0.3"))


@pytest.mark.parametrize("gene", ["", "none", "no variants"])
def test_a_sample_with_no_call_keeps_its_row(gene):
    variants = read(f"{START}A,62,{gene},,,")
    assert variants.iloc[1].dropna().tolist() == ["A", 62]
    assert risk.read_carriers(PERSON, variants).present.empty


@pytest.mark.parametrize("cells", ["not tested,,,", "unknown,,,", ",,pending,"])
def test_a_sample_with_no_result_does_not_clear_a_clone(cells):
    with pytest.warns(io.SetAsideWarning, match="no result"):
        assert len(risk.read_carriers(PERSON, upload(f"{START}A,62,{cells}")).present) == 1
