"""Whose calls are, which variant they are of, and how large: shown by the table, or asked."""

import numpy as np
import pandas as pd
import pytest

from hemaclone import fitness, io

pytestmark = pytest.mark.filterwarnings("error")

SERIAL = ["age", "gene", "vaf"]


def upload(text, name="calls.csv"):
    return io.Upload(name, text.encode())


def read(text, *columns, **options):
    variants = io.read_variants(upload(text), *columns, **options)
    pd.testing.assert_frame_equal(io.read_variants(variants, require=["gene"]), variants)
    return variants


def asked(source, **options):
    with pytest.raises(io.InputError) as caught:
        io.read_variants(upload(source) if isinstance(source, str) else source, **options)
    assert caught.value.source
    return caught.value.question


def rows(frame, names):
    return frame[names.split()].astype(object).where(frame.notna(), None).to_numpy().tolist()


def visits(header, ids):
    ages = zip(ids, [70, 75, 60, 65], strict=True)
    return f"{header},age,gene,variant,vaf\n" + "".join(f"{i},{a},JAK2,V617F,.1\n" for i, a in ages)


@pytest.mark.parametrize("header", ["MRN", "Name", "NHS number", "Record ID"])
def test_an_unrecognised_id_is_asked_for(header):
    text = visits(header, "aabb")
    assert asked(text).choices == (header,)
    assert read(text, {"person": header})["person"].tolist() == list("aabb")
    alone = io.read_variants(upload(text), {"person": None}, keep_others=True)
    assert "person" not in io.read_variants(alone, require=SERIAL)


@pytest.mark.parametrize("header", ["sample name", "ID"])
@pytest.mark.parametrize(
    ("ids", "answer", "people"),
    [
        ("C9_02_s1 C9_02_s2 K_1_s1 K_1_s12", "C9_02 in C9_02_s1", "C9_02 C9_02 K_1 K_1"),
        ("PD7a PD7b PD8a PD8c", "PD7 in PD7a", "PD7 PD7 PD8 PD8"),
        ("7-dx 7-relapse 8-dx 9", "7 in 7-dx", "7 7 8 9"),
    ],
)
def test_samples_that_name_their_person_are_asked_about(header, ids, answer, people):
    text = visits(header, ids.split())
    question = asked(text, require=SERIAL)
    assert question.choices[0] == answer
    assert read(text, {"person": answer}, require=SERIAL)["person"].tolist() == people.split()
    for choice in (*question.choices, None):
        answered = io.read_variants(upload(text), {"person": choice}, require=SERIAL)
        pd.testing.assert_frame_equal(io.read_variants(answered, require=SERIAL), answered)
    assert read(text, {"person": "one for each sample"})["person"].tolist() == ids.split()


def test_a_doubt_about_people_waits_for_an_analysis_that_needs_them():
    calls = read(visits("sample", ["A_1", "A_2", "B_1", "B_2"]))
    assert io.reading(calls).answer("columns", "person") == "one for each sample"
    with pytest.raises(io.InputError, match="'A in A_1'"):
        fitness.fit(calls)
    for choice in asked(calls, require=["person"]).choices:
        answered = io.read_variants(calls, {"person": choice})
        assert len(io.read_variants(answered, require=SERIAL)) == 4


def test_samples_are_people_if_the_table_shows_it():
    calls = read(visits("sample", ["A_1", "A_1", "A_2", "B_1"]), require=SERIAL)
    assert calls["person"].nunique() == 3
    assert not any(question.field == "person" for question in io.reading(calls).questions)
    assert asked(visits("sample", ["S1", "S2", "S3", "S4"]), require=SERIAL).field == "person"


def test_unnamed_variants_of_one_gene_are_not_replicates():
    text = "person,age,gene,HGVS,vaf\n" + "".join(
        f"A,{age},TET2,{name},0.1\n" for age in (70, 75) for name in ("p.Q916*", "p.R1216*")
    )
    question = asked(text, require=SERIAL)
    assert (question.field, question.choices) == ("variant", ("HGVS",))
    assert read(text, {"variant": "HGVS"}, require=SERIAL)["variant"].nunique() == 2
    assert len(read(text)) == 4


def test_each_row_of_a_wide_table_is_a_variant():
    text = "person,gene,70,75\nA,TET2,0.3,0.2\nA,TET2,0.01,0.1\nB,TET2,0.1,0.2"
    assert rows(read(text, require=SERIAL), "variant") == [["#1"]] * 2 + [["#2"]] * 2 + [[None]] * 2


def test_ukctocs_goes_from_the_published_file_to_each_womans_trajectories(data_dir):
    (path,) = (data_dir / "ukctocs").glob("*variants_calls*.csv")
    columns = {}
    with pytest.warns(io.SetAsideWarning, match="38 rows.*chromosome 7q, 9p"):
        for answer in ("age_sample_taken", "C92_002 in C92_002_s1"):
            question = asked(path, columns=columns, require=SERIAL)
            assert answer in question.choices
            columns[question.field] = answer
        calls = io.read_variants(path, columns, require=SERIAL)
    assert question.choices == ("C92_002 in C92_002_s1", "C92 in C92_002_s1", "one for each sample")
    published = pd.read_csv(path)
    assert io.reading(calls).set_aside["row"].tolist() == [
        *published.index[published["gene"].isna()] + 2
    ]
    published = published.dropna(subset="gene")
    women = published["sample name"].str.rpartition("_")[0]
    assert calls["person"].tolist() == women.tolist()
    np.testing.assert_allclose(calls["vaf"], published.iloc[:, 12].astype(float), atol=1e-3)
    clones = fitness.fit(calls).clones
    first = clones[clones["person"] == "C92_002"].set_index("variant")["visits"]
    assert first["K700E"] == ((women == "C92_002") & (published["AA_change"] == "p.K700E")).sum()
    assert clones["visits"].median() >= 4


def test_below_the_limit_is_neither_present_nor_untested():
    calls = read("gene,vaf\n" + "\n".join(f"TET2,{v}" for v in ("5%", "ND", "neg", "<1%", "NA")))
    assert rows(calls, "vaf limit") == [[0.05, None], [0, None], [0, None], [0, 0.01], [None] * 2]
    assert "limit" not in read("gene,vaf\nTET2,not detected")
    assert rows(read("gene,DP,AO\nTET2,500,ND"), "vaf depth") == [[0, 500]]


def test_below_the_limit_in_wide_tables_and_replicates():
    calls = read("gene,Age 70,Age 73,Age 76,Age 79\nTET2,ND,<1%,-,4%")
    assert rows(calls, "age vaf limit") == [[70, 0, None], [73, 0, 0.01], [79, 0.04, None]]
    calls = read("gene,age_1,age_2,VAF1.1,VAF1.2,VAF2.1,VAF2.2\nTET2,70,73,<2%,<1%,<1%,3%")
    assert rows(calls, "vaf limit") == [[0, 0.01], [0.015, None]]


def test_below_the_limit_in_typed_text():
    calls = io.read_visits("66: TET2 <1%, JAK2 ND\n70: TET2 3%, JAK2 below 0,5 %")
    assert rows(calls, "vaf limit") == [[0, 0.01], [0, None], [0.03, None], [0, 0.005]]
    assert io.read_findings("NPM1 <1%")[0].state == "absent"
    assert io.read_mutations("NPM1 <1%, TET2 5%")["gene"].tolist() == ["TET2"]


def test_a_typed_vaf_of_100_percent_needs_no_unit():
    for calls in (io.read_mutations("JAK2 100%"), io.read_visits("60: JAK2 0%\n70: JAK2 100%")):
        assert io.read_variants(calls)["vaf"].max() == 1


def test_a_depth_of_0_beside_a_vaf_is_no_depth():
    assert rows(read("gene,vaf,DP\nTET2,0.1,0"), "vaf depth") == [[0.1, None]]


def test_words_for_no_variant_are_not_genes():
    calls = read("person,gene\nA,No mutation\nB,WT\nC,not detected\nD,NONE;NONE\nE,WT1")
    assert calls["gene"].tolist() == [None] * 4 + ["WT1"]


def test_a_sheet_that_was_read_is_not_among_its_folders_calls(tmp_path):
    (tmp_path / "S1.csv").write_text("gene,vaf\nTET2,0.1")
    (tmp_path / "sheet.csv").write_text("tube,person\nS1,A")
    sheet = io.read_samples(tmp_path / "sheet.csv", columns={"sample": "tube"})
    assert rows(io.read_variants(tmp_path, samples=sheet), "person vaf") == [["A", 0.1]]


def test_a_stated_vaf_that_the_reads_contradict_is_asked_about():
    text = "gene,VAF,DP,AO\nTET2,0.4,1000,100\nJAK2,0.05,1000,50"
    assert asked(text).choices == ("reads", "stated")
    assert rows(read(text, vaf_from="reads"), "vaf alt_reads") == [[0.1, 100], [0.05, 50]]
    assert rows(read(text, vaf_from="stated"), "vaf alt_reads") == [[0.4, None], [0.05, 50]]
    assert asked("gene,VAF,DP,AO\nTET2,40,1000,30\nJAK2,0.5,1000,5").option == "vaf_from"
    assert asked("gene,VAF,DP,AO\nTET2,40%,1000,4").option == "vaf_from"
    with pytest.raises(io.InputError, match="no source of the VAF"):
        read(text, vaf_from="both")


@pytest.mark.parametrize(
    ("text", "vafs"),
    [
        ("VAF,DP,AO\nTET2,0.01,1000,14", [0.014]),  # rounded
        ("tumor_f,t_ref_count,t_alt_count\nTET2,0.167,9,1", [0.1]),  # a read added to each
        ("VAF,DP,RO,AO\nTET2,0.5,1000,200,200", [0.2]),  # a third allele left out
        ("VAF,DP,AO\nTET2,0.1,10000,10\nTET2,0.4,,", [0.001, 0.004]),  # small percentages
        ("t_depth,t_ref_count,t_alt_count\nTET2,0,120,80", [0.4]),
        ("t_depth,t_alt_count,VAF\nTET2,0,80,0.4", [0.4]),
        (
            "age_1,age_2,var_1,var_2,ref_1,ref_2,vaf_1,vaf_2\nTET2,70,73,1,4,999,996,.1,.4",
            [1e-3, 4e-3],
        ),
    ],
)
def test_conventions_are_no_disagreement(text, vafs):
    np.testing.assert_allclose(read(f"gene,{text}")["vaf"], vafs)


MAF = "Hugo_Symbol Chromosome Start_Position Reference_Allele Tumor_Seq_Allele2"
CALL = "DNMT3A 2 25457242 C T"
CONTIGS = "".join(f"## contig=<ID=c{i},length=1000>\n" for i in range(3400))


@pytest.mark.parametrize(
    ("comments", "header", "cells"),
    [
        ("", "t_ref_count t_alt_count reference variant", "60 40 C T"),
        ("", "t_ref_count t_alt_count TumorRefReads_WU TumorVarReads_WU", "  60 40"),
        ("", "t_ref_count t_alt_count TumorVAF_WU", "NA NA 40.0"),
        (
            "#version gdc-1.0.0\n#contigs 1,2,3\n#sort.order A,B,C\n",
            "t_depth t_alt_count",
            "100 40",
        ),
        (
            f"#version 2.4\n##\n{CONTIGS}",
            "Tumor_Sample_Barcode Center t_alt_count t_ref_count t_depth tumor_f",
            "__UNKNOWN__ __UNKNOWN__ 40 60 __UNKNOWN__ 0.402",
        ),
    ],
    ids=["extra columns", "cBioPortal's counts", "cBioPortal's VAF", "GDC", "Funcotator"],
)
def test_mafs(comments, header, cells):
    calls = read(comments + f"{MAF} {header}\n{CALL} {cells}\n".replace(" ", "\t"))
    assert rows(calls, "gene variant vaf") == [["DNMT3A", "2:25457242:C>T", 0.4]]


def test_rows_below_comments_keep_their_numbers():
    with pytest.raises(io.InputError, match="row 3403, column 'vaf'"):
        read(f"#version 2.4\n{CONTIGS}gene\tvaf\nTET2\tx\n")


def test_ensembl_ids_are_not_symbols():
    with pytest.raises(io.InputError, match="is an Ensembl id"):
        read("Gene.ensGene,vaf\nENSG00000119772,0.1")
    assert rows(read("Gene,Gene.refGene\nENSG00000119772,DNMT3A"), "gene") == [["DNMT3A"]]
    text = "person,Gene,HGNC\nA,ENSG00000119772.5,DNMT3A"
    assert "HGNC" in asked(text).choices
    assert rows(read(text, {"gene": "HGNC"}), "gene") == [["DNMT3A"]]


@pytest.mark.parametrize("junk", ["1788", "TET2 and more", "see report", "del(5q)"])
def test_junk_is_not_a_gene(junk):
    assert io.normalise_gene(junk) is None
    with pytest.raises(io.InputError, match=r"row 3.*is not a gene's symbol"):
        read(f"gene,vaf\nTET2,0.1\n{junk},0.2")


@pytest.mark.parametrize("cell", ["FLT3 ITD", "FLT3-ITD", "flt3_itd", "FLT3 (ITD)"])
def test_a_gene_may_be_written_with_its_kind_of_change(cell):
    calls = read(f"gene,vaf\n{cell},0.1\nMLL-PTD,0.2\nNKX2-1,0.3")
    assert rows(calls, "gene variant") == [["FLT3", "ITD"], ["KMT2A", "PTD"], ["NKX2-1", None]]
    calls = read(f"gene,protein\n{cell},\n{cell},p.F594_D600dup")
    assert rows(calls, "gene variant") == [["FLT3", "ITD"], ["FLT3", "F594_D600dup"]]


@pytest.mark.parametrize("cell", ["JAK2 V617F", "JAK2 p.(Val617Phe)", "JAK2 (V617F)"])
def test_a_gene_may_be_written_with_its_only_change(cell):
    assert rows(read(f"gene,vaf\n{cell},0.1"), "gene variant") == [["JAK2", "V617F"]]
    with pytest.raises(io.InputError, match=r"row 2.*is not a gene's symbol"):
        read(f"gene,protein\n{cell},R683G")


def test_a_mistyped_gene_gets_a_suggestion():
    with pytest.raises(io.InputError, match=r"row 3.*TP35.*Did you mean TP53\?"):
        read("gene,vaf\nTP63,0.1\nTP35,0.2")
    with pytest.raises(io.InputError, match=r"Did you mean TP53\?"):
        io.read_mutations("TET1 5%, tp35 R248Q 25%")


def test_an_intergenic_variant_is_not_in_its_neighbour():
    calls = read(
        "Chr,Start,Func.refGene,Gene.refGene,ExonicFunc.refGene\n"
        "4,5,intergenic,TET2;PPA2,.\n4,9,intronic,TET2,.\n4,20,exonic,TET2,stopgain"
    )
    expected = [[None, "noncoding"], ["TET2", "noncoding"], ["TET2", "nonsense"]]
    assert rows(calls, "gene consequence") == expected


def test_a_symbol_turned_into_a_date_is_listed():
    with pytest.warns(io.SetAsideWarning, match=r"row 3\).*into a date"):
        assert len(read("gene,vaf\nHLA-B,0.1\n2-Sep,0.2")) == 1


def test_a_row_for_each_visit_and_a_column_for_each_variant():
    text = "Age,Sex,TET2 Q916*,ASXL1 p.G646fs VAF,PPM1D,Hb,RDW\n64,F,3.5%,ND,1%,128,13.5\n"
    calls = read(text + "66.5,F,5%,3.8%,,121,14.4", require=SERIAL)
    assert rows(calls, "age gene variant vaf") == [
        *[[64, "TET2", "Q916*", 0.035], [64, "ASXL1", "G646fs", 0], [64, "PPM1D", None, 0.01]],
        *[[66.5, "TET2", "Q916*", 0.05], [66.5, "ASXL1", "G646fs", 0.038]],
        [66.5, "PPM1D", None, None],
    ]
    assert asked("person,TET2,JAK2\nA,1,0\nB,0,1").field == "gene"  # who is mutated, not how much


def test_nothing_comes_back_hollow():
    with pytest.raises(io.InputError, match="'gene' is empty"):
        read("gene,vaf\n,0.1\n,0.2")
    files = [upload("gene,vaf\nTET2,0.1", "a.csv"), upload("gene,size\nTET2,0.2", "b.csv")]
    with pytest.raises(io.InputError, match=r"b\.csv gives no vaf"):
        io.read_variants(files, require=["vaf"])
    with pytest.warns(io.SetAsideWarning, match="No row has a VAF"):
        assert asked("gene,vaf,size\nTET2,,0.1", require=["vaf"]).choices == ("size",)


def test_files_are_one_sample_only_if_their_names_and_folders_agree(tmp_path):
    names = ["A/x/calls.csv", "B/x/calls.csv", "B/x/P1.snvs.csv", "B/x/P1.indels.csv"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text("gene,vaf\nTET2,0.1")
    calls = io.read_variants([tmp_path / name for name in names])
    assert calls["person"].tolist() == ["A/x/calls", "B/x/calls", "P1", "P1"]
