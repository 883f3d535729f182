"""VCFs written here to each caller's conventions. All calls are made up."""

import gzip
import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone.io import InputError, SetAsideWarning, Upload, reading, sources
from hemaclone.io.filters import flag_variants
from hemaclone.io.variants.reader import read_variants
from hemaclone.io.variants.vcf import is_vcf, vcf_calls


def csq(fields="Allele|Consequence|SYMBOL|HGVSp|CANONICAL"):
    return f'##INFO=<ID=CSQ,Number=.,Type=String,Description="From VEP. Format: {fields}">\n'


def vcf(*records, samples="S", header=""):
    rows = [f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}".strip(), *records]
    body = "".join(row.replace(" ", "\t") + "\n" for row in rows)
    return Upload("calls.vcf", f"##fileformat=VCFv4.2\n{header}{body}".encode())


def sites(*records):
    return Upload("calls.vcf", vcf(*records, samples="").content.replace(b"\tFORMAT", b""))


def annovar(gene, change, effect="nonsynonymous_SNV", region="exonic", detail=".", more=""):
    return (
        f"ANNOVAR_DATE=2020-06-08;Func.refGene={region};Gene.refGene={gene};GeneDetail.refGene="
        f"{detail};ExonicFunc.refGene={effect};AAChange.refGene={change};{more}ALLELE_END"
    )


def values(frame, *names):
    return frame[list(names)].astype(object).where(frame.notna(), None).to_numpy().tolist()


MUTECT = vcf(
    "chr2 25234373 . C T . weak_evidence;strand_bias DP=2600;POPAF=3 GT:AD:AF:DP:F1R2:SB "
    "0/0:500,0:0.002:500:250,0:250,250,0,0 0/1:980,20:0.027:1000:490,5:490,490,12,8",
    samples="skin blood",
    header="##normal_sample=skin\n##tumor_sample=blood\n",
)


def test_mutect2():
    calls = vcf_calls(MUTECT)
    assert calls.to_dict("records") == [
        {"sample": "blood", "chromosome": "chr2", "position": 25234373, "ref": "C", "alt": "T"}
        | {"vaf": 0.02, "depth": 1000, "alt_reads": 20, "alt_forward": 12, "alt_reverse": 8}
        | {"population_af": pytest.approx(0.001), "caller_filter": "weak_evidence;strand_bias"}
    ]
    assert "Left out the matched normal, 'skin'." in str(reading(calls))


def test_vardict_with_more_variant_reads_than_depth():
    keys = "GT:DP:VD:AD:AF:RD:ALD"
    calls = vcf_calls(
        vcf(
            f"1 5 . A G 90 PASS . {keys} 0/1:200:20:178,20:0.1:90,88:11,9 0/0:9:0:9,0:0:4,5:0,0",
            f"1 9 . ACGT A 90 PASS . {keys} 1/1:100:120:80,120:1.2:40,40:70,50 ./.",
            f"1 20 . A G 90 PASS . {keys} 1/1:50:50:50:1:0,0:25,25 ./.",
            samples="S S-match",
        )
    )
    assert values(calls, "vaf", "depth", "alt_forward", "alt_reverse") == [
        [0.1, 200, 11, 9],
        [0.6, 200, 70, 50],
        [1, 50, 25, 25],
    ]
    assert "exceed DP (line 4)" in str(reading(calls))


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ("C T . . . DP:FDP:AU:CU:GU:TU 110:5:5,5:80,90:0,0:20,40", [0.2, 100, None]),  # Strelka
        ("TC T . . . DP:TAR:TIR:TOR 120:90,95:10,15:20,20", [0.1, 100, None]),
        (
            "C CT . . . DP:FDP:RO:FRO:AO:FAO:AF:FSAF:FSAR 900:500:890:300:0:200:0.4:120:80",
            [0.4, 500, 120],
        ),  # Ion Torrent
        (
            "C T . . . GT:DP:VD:AD:RD:AF 0/1:300:4:3,1:150,146:0.0133",
            [4 / 300, 300, 3],
        ),  # old VarDict
        ("C T . . . GT:DP:VD:AD:RD 0/1:300:4:0,4:150,146", [4 / 300, 300, 0]),
        ("C T . . . GT:DP:VD:AD:RD 0/1:300:4:296,4:150,146", [4 / 300, 300, None]),
        ("C T . . . GT:DP:VD:AD:RD 1/1:40:40:0,40:0,0", [1, 40, None]),  # strands or alleles
        ("C T . . . GT:DP:VD:AF 0/1:200:20:0.1", [0.1, 200, None]),
        ("C T . . . GT:DP:RO:AO 0/1:50:40:10", [0.2, 50, None]),  # FreeBayes
        ("C T . . . GT:DP:RD:AD:FREQ:DP4 0/1:40:30:10:25%:20,10,7,3", [0.25, 40, 7]),  # VarScan
        ("C T . . . GT:DP:FREQ 0/1:40:25%", [0.25, 40, None]),
    ],
)
def test_each_callers_fields(record, expected):
    calls = read_variants(vcf(f"1 5 . {record}")).reindex(columns=["vaf", "depth", "alt_forward"])
    assert values(calls, *calls) == [expected]


def test_lofreq_counts_in_info_and_is_named_after_its_file():
    calls = read_variants(
        sites(
            "1 5 . C T 99 PASS DP=1000;AF=0.05;SB=0;DP4=475,475,30,20",
            "1 9 . C T 99 PASS DP=100;AF=0.7;SB=0;DP4=0,0,50,50",
        )
    )
    assert values(calls, "person", "vaf", "alt_forward") == [["calls", 0.05, 30], ["calls", 1, 50]]
    assert "omits poor bases, is less (line 4)" in str(reading(calls))


@pytest.mark.parametrize(
    ("fields", "vaf"),
    [
        ("AD:AF:F1R2 60,40:0.95:30,20", 0.4),  # Mutect2's estimate
        ("AD:AF:DP 60,20:0.25:100", 0.2),  # of the informative reads
        ("AD:VAF 75,25:25", 0.25),  # a percentage
        ("AD:AF 9860,140:0.01", 0.014),  # rounded
        ("AD:AF 18,0:0.05", 0),  # with one read added to each allele
    ],
)
def test_a_known_difference_between_af_and_counts_is_no_question(fields, vaf):
    assert read_variants(vcf(f"1 5 . C T . . . {fields}"))["vaf"].tolist() == [vaf]


def test_af_that_contradicts_the_counts_is_asked_about():
    file = vcf("1 5 . C T . . . AD:AF 95,5:0.4", "1 9 . C T . . . AD:AF 90,10:0.1")
    with pytest.raises(InputError, match=r"line 3: .* AF is 0\.4, but AD gives 5/100") as caught:
        read_variants(file)
    question = caught.value.question
    answered = [read_variants(file, **{question.option: choice}) for choice in question.choices]
    assert [calls["vaf"].tolist() for calls in answered] == [[0.05, 0.1], [0.4, 0.1]]


DRAGEN = "1 5 . C T . PASS . GT:SQ:AD 0/0:0:500,0 0/1:60:900,100"
STRELKA = "1 5 . C T . PASS . DP:AU:CU:GU:TU 50:0,0:50,50:0,0:0,0 50:0,0:45,45:0,0:5,5"


@pytest.mark.parametrize(
    "file",
    [
        vcf(DRAGEN, "1 9 . C T . normal . GT:SQ:AD 0/1:9:5,5 0/1:9:9,1", samples="skin TUMOR"),
        vcf(STRELKA, samples="NORMAL TUMOR"),
        vcf(STRELKA, samples="skin TUMOR", header="##PEDIGREE=<Derived=TUMOR,Original=skin>\n"),
        vcf("1 5 . C T . PASS SSF=0.01 GT:DP:VD 0/1:50:5 0/0:50:0", samples="TUMOR skin"),
        vcf("1 5 . C T . PASS SSC=30 GT:RD:AD 0/0:50:0 0/1:45:5", samples="skin TUMOR"),
    ],
)
def test_a_matched_normal_is_not_a_person(file):
    calls = read_variants(file)
    assert values(calls.drop_duplicates("person"), "person", "vaf") == [["TUMOR", 0.1]]
    assert "Left out the matched normal" in str(reading(calls))


def test_a_pair_that_shows_no_normal_is_asked_about():
    file = vcf(STRELKA, samples="a b")
    with pytest.raises(InputError, match="line 2: the caller compared") as caught:
        read_variants(file)
    question = caught.value.question
    answered = [read_variants(file, {question.field: choice}) for choice in question.choices]
    assert [calls["vaf"].tolist() for calls in answered] == [[0], [0.1], [0, 0.1]]


def test_merged_visits_are_not_a_pair():
    file = vcf(DRAGEN, samples="a b", header="##bcftools_mergeVersion=1.19\n")
    assert vcf_calls(file)["sample"].tolist() == ["a", "b"]


def test_every_record_with_no_row_is_accounted_for():
    records = "1 5 . A G . . . AD 9,1", "1 6 . A <CNV> . . . GT:CN ./.:2", "1 7 . A . . . . DP 9"
    with pytest.warns(SetAsideWarning, match="line 4"):
        calls = vcf_calls(vcf(*records))
    assert "no alternate allele (line 5)" in str(reading(calls))


def test_uncalled_is_missing_and_covered_is_zero():
    record = "1 5 . A G . . . GT:AD:DP ./. ./.:.:. 0/0:0,0:0 0/0:300,0:300 ./.:200,0:200 0/0:.:90"
    calls = vcf_calls(vcf(record, samples="a b c 007 e f"))
    assert values(calls[:2], "sample", "vaf") == [["007", 0], ["e", 0]]
    assert calls["sample"][2:].tolist() == ["c"] and calls["vaf"][2:].isna().all()
    assert "4 calls with no reads as missing" in str(reading(calls))


def test_each_allele_has_its_own_reads_and_loses_its_padding():
    calls = vcf_calls(
        vcf("1 5 . CAA CA,TAA,*,C . . POPAF=1,2,3,4 AD:SB 80,5,10,5,.:40,40,10,10"),
    )
    assert values(calls, "ref", "alt", "vaf") == [["CA", "C", 0.05], ["C", "T", 0.1]]
    assert calls["population_af"].tolist() == pytest.approx([0.1, 0.01])
    assert "alt_forward" not in calls


def test_af_serves_without_counts_and_a_bare_genotype_is_reported():
    with pytest.warns(SetAsideWarning, match="line 4"):
        calls = vcf_calls(vcf("1 5 . A G . PASS . GT:AF:FT 0/1:0.25:low", "1 9 . A G . . . GT 0/1"))
    assert values(calls[:1], "vaf", "caller_filter") == [[0.25, "low"]]
    assert calls["position"][1:].tolist() == [9] and calls["vaf"][1:].isna().all()


@pytest.mark.parametrize(
    ("ref", "alts", "names"),
    [
        ("C", "T,A", ["T", "A"]),
        ("CA", "C,CAA", ["-", "AA"]),
        ("A", "AA,AAA", ["A", "AA"]),
        ("C", "T,CT", ["T", "CT"]),
        ("CA", "C,CAA", ["-", "A"]),
        ("CAT", "C", ["deletion"]),
    ],
)
def test_vep_entries_go_to_their_alleles(ref, alts, names):
    entries = [f"{name}|missense_variant|G|ENSP1:p.{i}|YES" for i, name in enumerate(names)]
    record = f"1 5 . {ref} {alts} . . CSQ={','.join(entries[::-1])} AD 9{',1' * len(names)}"
    calls = vcf_calls(vcf(record, header=csq()))
    assert calls["variant"].tolist() == [f"p.{i}" for i in range(len(names))]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("T|stop_gained|A|p.1|,T|missense_variant|A|p.2|YES", "p.2"),
        ("T|missense_variant|A|p.1|,T|stop_gained&splice_region_variant|A|p.2|", "p.2"),
        ("T|downstream_gene_variant|MFSD11||YES,T|missense_variant|SRSF2|p.P95H|", "p.P95H"),
        ("T|synonymous_variant|A|ENSP1:p.Arg8%3D|YES", "p.Arg8="),
    ],
)
def test_choice_of_transcript(entries, expected):
    calls = vcf_calls(vcf(f"1 5 . C T . . CSQ={entries} AD 9,1", header=csq()))
    assert calls["variant"].tolist() == [expected]


def test_vep_without_hgvs_and_with_allele_numbers():
    header = csq("Allele|Consequence|ALLELE_NUM|Protein_position|Amino_acids|gnomADe_AF")
    info = "CSQ=-|frameshift_variant|2|9/912|G/X|,-|missense_variant|1|882|R/H|1e-4&2e-4"
    calls = vcf_calls(vcf(f"1 5 . CAA CA,C . . {info} AD 8,1,1", header=header))
    assert values(calls, "variant", "population_af") == [["p.R882H", 2e-4], ["p.G9fs", None]]


def test_two_alleles_that_vep_gives_one_name():
    entries = "T|frameshift_variant|TET2|p.Gly10fs|,T|missense_variant|TET2|p.Gly10Val|"
    record = f"4 5 . G T,GT . . CSQ={entries},T|upstream_gene_variant|B|| AD 70,10,20"
    calls = read_variants(vcf(record, header=csq()))
    assert values(calls, "alt", "variant") == [["T", "G10V"], ["GT", "G10fs"]]


def test_funcotator():
    names = "hugoSymbol variantClassification secondaryVariantClassification annotationTranscript"
    fields = "|".join(f"Gencode_34_{name}" for name in [*names.split(), "proteinChange"])
    header = (
        '##INFO=<ID=FUNCOTATION,Number=A,Type=String,Description="Funcotation fields are: '
        f'{fields}|gnomAD_exome_AF">\n'
    )
    alleles = [
        "[DNMT3A|MISSENSE||ENST1|p.R900H|]#[DNMT3A|MISSENSE||ENST00000264709.7|p.R882H|1e-4_%7C_2e-4]",
        "[DNMT3A|SPLICE_SITE|SILENT|ENST1|p.R882R|]",
    ]
    records = [
        f"2 5 . C T,A . . FUNCOTATION={','.join(alleles)} AD 8,1,1",
        "2 9 . C T . . FUNCOTATION=[TET2|FIVE_PRIME_UTR||ENST2||] AD 8,1",
    ]
    calls = read_variants(vcf(*records, header=header))
    assert values(calls, "gene", "variant", "consequence", "population_af") == [
        ["DNMT3A", "R882H", "missense", 2e-4],
        ["DNMT3A", "R882=", "synonymous", None],
        ["TET2", "2:9:C>T", "noncoding", None],
    ]


def test_annovar_in_a_vcf():
    changes = "DNMT3A:NM_153759:exon19:c.G2078A:p.R693H,DNMT3A:NM_022552:exon23:c.G2645A:p.R882H"
    first = annovar("DNMT3A", changes, more="AF=0.0002;")
    second = annovar("DNMT3A", ".", ".", "splicing", "NM_022552:exon18:c.2173+1G>A")
    between = annovar(r"A\x3bB", ".", ".", "intergenic", r"dist\x3d10\x3bdist\x3d20")
    calls = read_variants(
        vcf(
            f"2 5 . C T,A . . AF=0.5,0.5;{first};{second} AD 8,1,1",
            f"2 9 . C T . . {between} AD 8,1",
        )
    )
    assert values(calls, "gene", "variant", "consequence", "population_af") == [
        ["DNMT3A", "R882H", "missense", 2e-4],
        ["DNMT3A", "c.2173+1G>A", "splice", None],
        [None, "2:9:C>T", "noncoding", None],
    ]


def test_annovars_table_gives_a_respelt_allele_its_own_reads():
    others = "\t".join(f"Otherinfo{number}" for number in range(1, 11))
    record = "4 5 . G T,GT . PASS . GT:AD 0/1/2:70,10,20"
    text = f"Chr Start Ref Alt Gene.refGene {others}\n4 5 G T TET2 {record}\n4 5 - T TET2 {record}"
    calls = read_variants(Upload("a.txt", text.replace(" ", "\t").encode()))
    assert calls["vaf"].tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("info", "header", "cause"),
    [
        (".", "", "the file is not annotated"),
        ("BCSQ=missense|TET2", "", "INFO/BCSQ is an annotation that cannot be read"),
        ("CSQ=T|stop_gained|ENSG00000168769||", csq(), "its annotation (CSQ) has no gene symbols"),
    ],
)
def test_a_file_with_no_genes_says_why(info, header, cause):
    calls = read_variants(vcf(f"1 5 . C T . . {info} AD 9,1", header=header))
    assert "gene" not in calls
    assert f"Found no genes, since {cause}." in str(reading(calls))


def test_snpeff():
    header = (
        '##INFO=<ID=ANN,Number=.,Type=String,Description="Functional annotations: '
        "'Allele | Annotation | Annotation_Impact | Gene_Name | HGVS.c | HGVS.p' \">\n"
    )
    info = (
        "ANN=AA|structural_interaction_variant|HIGH|TET2|c.9dup|,"
        "AA|frameshift_variant|HIGH|TET2|c.9dup|p.Gly4fs,T|splice_donor_variant|HIGH|TET2|c.8+1A>T|"
    )
    calls = vcf_calls(vcf(f"4 5 . A T,AA . . {info} AD 8,1,1", header=header))
    assert values(calls, "gene", "variant") == [["TET2", "c.8+1A>T"], ["TET2", "p.Gly4fs"]]


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda text: b"".join(map(gzip.compress, [text[:9], text[9:], b""])),  # as bgzip's blocks
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"\n", b"\n\n"),
        bytes.rstrip,
    ],
)
def test_other_ways_of_saving(save, tmp_path):
    (path := tmp_path / "calls.txt").write_bytes(save(MUTECT.content))
    assert is_vcf(path)
    pd.testing.assert_frame_equal(vcf_calls(path), vcf_calls(MUTECT))


def test_what_is_not_a_vcf(tmp_path):
    table = Upload("calls.vcf", b"gene,vaf\nTET2,0.1\n")
    assert not any(map(is_vcf, [table, pd.DataFrame(), tmp_path / "absent.vcf"]))
    with pytest.raises(InputError, match="line 1: a VCF starts with"):
        vcf_calls(table)


def test_no_records_is_no_calls():
    assert vcf_calls(vcf()).empty


def test_the_size_limit_counts_what_is_unpacked(monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 1000)
    packed = gzip.compress(vcf(*["1 5 . A G . . . AD 9,1"] * 100).content)
    with pytest.raises(InputError, match="limit"):
        vcf_calls(Upload("calls.vcf.gz", packed))


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (vcf("1 5 . A G . . . AD"), "line 3: 9 columns, but the header has 10"),
        (vcf("1 five . A G . . . AD 9,1"), "line 3: POS 'five'"),
        (vcf("1 5 . A G, . . . AD 9,1"), "line 3: CHROM, REF or ALT"),
        (vcf("1 5 . A G . . . AD 9,x"), "line 3: sample 'S': AD is 'x'"),
        (vcf("1 5 . A G . . . AD 9,-1"), "line 3: sample 'S': AD is '-1'"),
        (vcf("1 5 . A G . . . AD 9,1.5"), "whole number"),
        (vcf("1 5 . A G . . . AD 9,1,1"), "AD has 3 values"),
        (vcf("1 5 . A G . . . AF 12"), "from 0 to 1"),
        (vcf("1 5 . A G . . . AF 0,12"), "AF has 2 values"),
        (vcf("1 5 . A G . . . GT 0/1"), "line 3: no sample has read counts"),
        (vcf("1 5 . A G . . CSQ=G|x AD 9,1"), "does not describe CSQ"),
        (vcf("1 5 . A G . . CSQ=G|x AD 9,1", header=csq()), "line 4: an entry of CSQ has 2"),
        (vcf("##fileformat=VCFv4.2"), "line 3: a header line among the records"),
        (vcf(samples="S S"), "line 2: two samples have one name"),
        (sites("1 5 . A G . . AF=0.2;DP=90"), "line 3: there are no sample columns, nor LoFreq's"),
        (vcf("1 5 . A G . . . DP:XY 9:1"), r"line 3: no sample has read counts .* has DP:XY"),
        (vcf("1 5 . A G . . . GT:AD ./.:0,0"), "line 3: no sample has read counts"),
        (vcf("1 5 . A . . . . GT:DP 0/0:90"), "line 3: no record has an alternate allele"),
        (vcf(f"1 5 . A G,T . . {annovar('A', '.')} AD 8,1,1"), "ANNOVAR describes 1 allele"),
        (
            vcf(
                "1 5 . G T,GT . . CSQ=T|stop_gained|A|p.1|,T|stop_lost|A|p.2| AD 8,1,1",
                header=csq(),
            ),
            "--allele_number",
        ),
        (Upload("calls.vcf", MUTECT.content[:-30]), "line 5: the file ends in the middle"),
    ],
)
def test_errors_name_the_file_and_line(file, message):
    with pytest.raises(InputError, match=rf"^calls\.vcf, .*{message}"):
        vcf_calls(file)


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.integers(0, 300), st.integers(0, 6), st.text('\t\n ,:;=|./<>["#-0A', max_size=3))
def test_damage_never_crashes(at, cut, inserted):
    record = "1 5 . CA C,T . PASS POPAF=3,4;CSQ=C|stop_gained|A|p.1|YES GT:AD:DP:FT 0/1:8,1,1:10:q"
    text = vcf(record, header=csq()).content
    try:
        with warnings.catch_warnings(action="ignore", category=SetAsideWarning):
            calls = vcf_calls(Upload("x.vcf", text[:at] + inserted.encode() + text[at + cut :]))
    except InputError as error:
        assert str(error).startswith("x.vcf, line ")
    else:
        assert calls["vaf"].between(0, 1).all()


def test_from_files_and_a_sheet_to_flags():
    site = "chr2 25234373 . C T . {} POPAF=6;CSQ=T|missense_variant|DNMT3A|E:p.Arg882His|YES AD {}"
    noise = "chr4 500 . A G . weak_evidence CSQ=G|stop_gained|TET2|E:p.Gln916Ter|YES AD 998,2"
    files = [
        Upload("early.vcf", vcf(site.format("q", "900,0"), samples="01", header=csq()).content),
        vcf(site.format("PASS", "950,50"), noise, samples="02", header=csq()),
        Upload("empty.vcf", vcf(samples="03").content),
    ]
    sheet = Upload("sheet.csv", b"sample,person,age\n01,007,70\n02,007,76\n03,008,60\n")
    flagged = flag_variants(read_variants(files, samples=sheet)).sort_values(["gene", "age"])
    assert values(flagged, "person", "age", "variant", "consequence", "vaf", "passed") == [
        ["007", 70, "R882H", "missense", 0, True],
        ["007", 76, "R882H", "missense", 0.05, True],
        ["007", 76, "Q916*", "nonsense", 0.002, False],
    ]
