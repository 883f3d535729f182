"""Variant tables in each of their shapes."""

import numpy as np
import pandas as pd
import pytest

from hemaclone import io

pytestmark = pytest.mark.filterwarnings("error")


def upload(text, name="calls.csv"):
    return io.Upload(name, text.encode())


def read(text, *columns, **options):
    """The variants, after checking that they read back as they are."""
    variants = io.read_variants(upload(text), *columns, **options)
    again = io.read_variants(variants, keep_others=options.get("keep_others", False))
    pd.testing.assert_frame_equal(again, variants)
    assert str(io.reading(again)) == str(io.reading(variants))
    return variants


def rows(frame, names):
    return frame[names.split()].astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_reads_can_outrank_a_stated_vaf_and_no_depth_is_no_measurement():
    text = "gene,AF,DP,AO\nTET2,0.3,100,10\nTET2,0.3,,\nTET2,0,0,0\nTET2,0,50,0\nTET2,,,"
    variants = read(text, vaf_from="reads")
    assert rows(variants, "vaf depth") == [[0.1, 100], [0.3, None], [None] * 2, [0, 50], [None] * 2]
    assert "Believed the read counts in 1 row" in str(io.reading(variants))


@pytest.mark.parametrize(
    "text",
    ["ref,alt\nTET2,90,10", "depth,ref reads\nTET2,100,90", "t_ref_count,t_alt_count\nTET2,90,10"],
)
def test_any_two_counts_give_the_vaf(text):
    assert rows(read(f"gene,{text}"), "vaf depth alt_reads") == [[0.1, 100, 10]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("gene,DP,AO\nTET2,9,1\nTET2,10,11", {}, "row 3, column 'AO': '11' is more than the depth"),
        ("who,vaf\nA,0.1", {}, "no column for gene"),
        ("gene,size\nTET2,0.1", {"require": ["vaf"]}, "gives no vaf. Its other columns are 'size'"),
        ("gene,VAF_1,VAF_2\nTET2,0.1,0.2\nTET2,0.1,x", {}, "row 3, column 'VAF_2': 'x' is not a"),
        ("gene,age,VAF_1,VAF_2\nTET2,70,0.1,0.2", {}, "2 visits but one age"),
        ("gene,age_1,delta_time,VAF_1,VAF_2\nTET2,70,9,0.1,0.2", {}, "'delta_time'.*has no unit"),
        ("gene,VAF_1 (%),VAF_2\nTET2,1,0.2", {}, "do not state the same unit"),
        ("gene,VAF_1,AF_1,VAF_2\nTET2,0,0,0", {}, "'VAF_1' and 'AF_1' could each be vaf"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(io.InputError, match=message):
        read(text, **options)


def test_an_unknown_consequence_is_reported():
    with pytest.warns(io.SetAsideWarning, match="1 row.*'odd'"):
        variants = io.read_variants(upload("gene,effect\nTET2,odd\nTET2,Silent"))
    assert variants["consequence"].tolist() == [None, "synonymous"]


def test_one_person_needs_no_column_and_row_numbers_are_not_people():
    variants = read(",gene,age,vaf,type,note\n0,TET2,70,0.1,SNV,a\n1,TET2,73,0.2,SNV,a")
    assert variants.dtypes.to_dict() == {"age": float, "gene": object, "vaf": float}


def test_a_frame_is_left_unchanged_and_may_be_empty():
    frame = pd.DataFrame({"person": [7], "gene": pd.Categorical(["mll3"]), "vaf": [0.1], "n": [1]})
    before = frame.copy()
    variants = io.read_variants(frame, keep_others=True)
    assert rows(variants, "person gene n") == [["7", "KMT2C", 1]]
    variants.loc[0, ["vaf", "n"]] = 0
    pd.testing.assert_frame_equal(frame, before)
    assert list(io.read_variants(frame[:0], require=["vaf"])) == ["person", "gene", "vaf"]


def test_a_name_picks_out_one_change_in_each_person():
    variants = read(
        "person,gene,protein,chr,pos,ref,alt\n"
        "A,TET2,p.S5fs,chr4,10,C,CT\nA,TET2,p.S5Lfs*2,chr4,11,G,GT\nB,TET2,p.S5fs,chr4,10,C,CT\n"
        "A,TET2,,4,20,C,T\nA,TET2,p.?,4,21,C,T\nB,TET2,,4,30,A,G\nB,TET2,p.K9E,4,30,A,G"
    )
    assert variants["variant"].tolist() == [
        *["S5fs (4:10:C>CT)", "S5fs (4:11:G>GT)", "S5fs"],
        *["4:20:C>T", "4:21:C>T", "K9E", "K9E"],
    ]


@pytest.mark.parametrize(
    ("header", "values", "options"),
    [
        ("age_1,age_2,VAF_1,VAF_2", "70,73,0.005,0.02", {}),
        ("T1 age,T1 VAF (%),T2 age,T2 VAF (%)", "70,0.5,73,2", {}),
        ("age_1,age_2,alts_1,alts_2,refs_1,refs_2", "70,73,5,2,995,98", {}),
        ("age_1,interval (months),VAF1,VAF2", "70,36,0.005,0.02", {}),
        ("Age,Year 3,Baseline", "70,0.02,0.005", {}),
        ("VAF_2,VAF_1,interval (years),age", "0.02,0.005,3,70", {}),
        ("70,73", "0.005,0.02", {}),
        ("Age 70,Age 73", "0.5%,2%", {}),
        ("VAF at 70.0,VAF at 73.0", "0.005,0.02", {}),
        ("Age,Baseline,Year 3", "70,0.005,0.02", {}),
        ("Age,VAF baseline,VAF 36 months", "70,0.005,0.02", {}),
        ("Age,Month 0,Month 36", "70,0.005,0.02", {}),
        ("Wave 1,Wave 2,Age 1,Age 2", "0.005,0.02,70,73", {}),
        ("DOB,2020-01-01,2023-01-01", "1950-01-01,0.005,0.02", {}),
        ("DOB,date_1,date_2,VAF_1,VAF_2", "1950-01-01,2020-01-01,2023-01-01,0.005,0.02", {}),
        ("age1,age2,VAF1.1,VAF1.2,VAF2.1,VAF2.2", "70,73,0.004,0.006,-,0.02", {}),
        ("age1,age2,VAF1.1,VAF1.2,mean VAF1,VAF2", "70,73,0.1,0.1,0.005,0.02", {}),
        ("a,b,x,y", "70,73,0.005,0.02", {"columns": {"age": ["a", "b"], "vaf": ["x", "y"]}}),
        ("Wave 1,Wave 2", "0.005,0.02", {"samples": upload("id,wave,age\nA,2,73\nA,1,70")}),
    ],
)
def test_wide_tables(header, values, options):
    text = f"patient,gene,{header}\nA,TET2,{values}"
    frame = io.read_table(upload(text))
    for variants in (read(text, **options), io.read_variants(frame, **options)):
        assert variants["age"].tolist() == pytest.approx([70, 73], abs=0.01)
        assert variants["vaf"].tolist() == pytest.approx([0.005, 0.02])


def test_visits_share_one_unit_and_an_uncalled_one_is_not_zero():
    variants = read(
        "gene,VAF_1,VAF_2\nTET2,0.5,4\nJAK2,,8\nCBL,0,9\nTP53,,", units={"vaf": "percent"}
    )
    assert rows(variants, "gene visit vaf") == [
        *[["TET2", "1", 0.005], ["TET2", "2", 0.04], ["JAK2", "2", 0.08]],
        *[["CBL", "1", 0], ["CBL", "2", 0.09], ["TP53", "1", None]],
    ]


def test_a_visit_with_an_odd_header_is_reported():
    with pytest.warns(io.SetAsideWarning, match="Did not take column 'about 76' for a visit"):
        io.read_variants(upload("gene,70,73,about 76\nTET2,0.1,0.2,0.3"))


def test_replicates_pool_their_reads():
    variants = read("gene,AO_rep1,AO_rep2,DP_rep1,DP_rep2\nTET2,1,9,100,300")
    assert rows(variants, "vaf depth alt_reads") == [[0.025, 400, 10]]


def test_a_maf_from_vep_has_an_ensembl_gene_and_a_population_af():
    variants = read(
        "#version 2.4\nHugo_Symbol\tGene\tTumor_Sample_Barcode\tHGVSp\tHGVSp_Short\tAF\tt_depth\t"
        "t_alt_count\nJAK2\tENSG1\tS1\tp.Val617Phe\tp.V617F\t0.0003\t200\t10\n"
        "TET2\tENSG2\tS1\tp.Ile1Val\tp.I1V\t0.3\t\t"
    )
    assert rows(variants, "person gene variant vaf") == [
        ["S1", "JAK2", "V617F", 0.05],
        ["S1", "TET2", "I1V", None],
    ]


@pytest.mark.parametrize("others", ["Otherinfo", "\t".join(f"Otherinfo{i}" for i in range(1, 11))])
def test_annovar(others):
    variants = read(
        "Chr\tStart\tEnd\tRef\tAlt\tFunc.refGene\tGene.refGene\tGeneDetail.refGene\t"
        f"ExonicFunc.refGene\tAAChange.refGene\tAF\t{others}\n"
        "21\t5\t5\tG\tA\texonic\tU2AF1;U2AF1L5\t.\tnonsynonymous SNV\t"
        "U2AF1:NM_006758:exon2:c.C101T:p.S34F\t0.0001\t"
        "21\t5\t.\tG\tT,A\t.\tPASS\t.\tGT:AD:DP\t0/1/2:90,2,8:100\n"
        "4\t9\t9\tG\t-\tsplicing\tTET2\tNM_001127208:exon4:c.3500+1G>-\t.\t.\t.\t"
        "4\t8\t.\tAG\tA\t.\tweak\t.\tGT:AD:DP\t0/1:45,5:50"
    )
    assert rows(variants, "gene variant consequence vaf alt population_af caller_filter") == [
        ["U2AF1", "S34F", "missense", 0.08, "A", 0.0001, "PASS"],
        ["TET2", "c.3500+1G>-", "splice", 0.1, "-", None, "weak"],
    ]


@pytest.fixture
def archer(tmp_path):
    header = "id\tchromosome\tposition\treference\tmutation\tPreferredSymbol\tHGVSp\tDP\tAO\t"
    row = "rs1\tchr9\t5073770\tG\tT\tJAK2\tNP_004963.1:p.Val617Phe\t1000\t{}\tNo\n"
    for name, body in (("S1", row.format(10)), ("S2", row.format(30)), ("S3", "")):
        (tmp_path / f"{name}.vcf.summary.tsv").write_text(f"{header}HasSeqDirBias\n{body}")
    return tmp_path


def test_a_folder_with_its_sample_sheet(archer):
    sheet = archer / "samples.csv"
    sheet.write_text("Sample,Patient,Age,Sex\nS2,007,73,F\nS1,007,70,F\nS3,008,50,M")
    variants = io.read_variants(archer, samples=sheet)
    assert rows(variants, "person age sex sample variant vaf alt strand_bias") == [
        ["007", 70, "female", "S1", "V617F", 0.01, "T", 0],
        ["007", 73, "female", "S2", "V617F", 0.03, "T", 0],
    ]
    assert "no variants for 1 row of it: 'S3'" in str(io.reading(variants))


def test_files_with_no_sheet_are_people(archer):
    assert io.read_variants(sorted(archer.iterdir()))["person"].tolist() == ["S1", "S2"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("sample,age\nS1,70", "sheet.csv has no row for sample 'S2'"),
        ("sample,age\nS1,70\nS1,71\nS2,73", "different rows for sample 'S1'"),
    ],
)
def test_a_faulty_sheet_is_refused(archer, sheet, message):
    with pytest.raises(io.InputError, match=message):
        io.read_variants(archer, samples=upload(sheet, "sheet.csv"))


def test_a_sheet_may_not_contradict_the_table():
    with pytest.raises(
        io.InputError, match="sample 'S1' the person 'B', but the variants give 'A'"
    ):
        read("sample,person,gene\nS1,A,TET2", samples=upload("sample,person\nS1,B"))


def test_files_do_not_guess_different_units():
    files = [upload("gene,vaf\nTET2,12", "a.csv"), upload("gene,vaf\nTET2,0.8", "b.csv")]
    with pytest.raises(io.InputError, match=r"percentages in a\.csv but like fractions in b\.csv"):
        io.read_variants(files)
    np.testing.assert_allclose(io.read_variants(files, units={"vaf": "%"})["vaf"], [0.12, 0.008])
