"""Expression matrices, as people and programs save them. The small ones are made up."""

import datetime
import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import io
from hemaclone.signatures.read import cells as expression_table
from hemaclone.signatures.read.expression import read_expression
from hemaclone.signatures.read.genes import read_mapping
from hemaclone.signatures.read.samples import derived_columns

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LOGS = pd.DataFrame(
    [[1.5, 2.25], [np.nan, 0.0], [8.125, -1.0]], ["GATA1", "KMT2A", "MPO"], ["007", "b"]
)
COUNTS = pd.DataFrame([[850, 0], [1200, 35], [23456, 1999]], LOGS.index, LOGS.columns)
LOG_CPM = np.log2(1 + COUNTS / [25506, 2034] * 1e6)


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return read_expression(io.Upload("matrix.csv", content), **options)


def assert_same(ours, expected):
    pd.testing.assert_frame_equal(ours, expected, check_names=False, atol=1e-5)


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.to_csv(sep=";", decimal=",", na_rep="NA"),
        lambda frame: frame.to_csv(sep="\t", index_label=False).encode("utf-16"),
        lambda frame: frame.reset_index().to_csv(),
        lambda frame: gzip.compress(f"Our study\n\n{frame.to_csv()}\n\n".encode()),
        lambda frame: io.table_bytes(frame, format="xlsx"),
        lambda frame: frame.to_parquet(),
    ],
)
def test_formats_in_either_orientation(save, turn):
    for saved, expected in ((LOGS, LOGS), (COUNTS, LOG_CPM)):
        saved = saved.rename(index={"KMT2A": "MLL", "MPO": "Mpo"})
        assert_same(read(save(saved.T if turn else saved)), expected)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 6), st.booleans())
def test_a_frame_is_unchanged_and_reading_twice_changes_nothing(seed, samples, turn):
    counts = pd.DataFrame(np.random.default_rng(seed).integers(31, 9999, (3, samples)), LOGS.index)
    source = (counts.T if turn else counts).copy()
    expression = read_expression(source)
    assert (2**expression - 1).sum().tolist() == pytest.approx([1e6] * samples)
    assert_same(read_expression(expression), expression)
    assert source.equals(counts.T if turn else counts)


@pytest.mark.parametrize("mark", ",. ")
def test_thousands_separators(mark):
    text = "gene;007;b\nGATA1;850;0\nKMT2A;1_200;35\nMPO;23_456;1_999"
    assert_same(read(text.replace("_", mark)), LOG_CPM)


def test_the_scale_is_recognised_and_told():
    linear = COUNTS + 0.25
    assert_same(read_expression(linear), np.log2(linear + 1))
    assert_same(read_expression(COUNTS, scale="linear"), np.log2(COUNTS + 1))
    estimated = COUNTS + np.array([0.5, 0])
    for matrix, word in (
        (LOGS, "log"),
        (COUNTS, "counts"),
        (linear, "linear"),
        (estimated, "count"),
    ):
        assert f"Took the values for {word}" in str(io.reading(read_expression(matrix)))


def test_annotations_and_tallies_are_not_expression():
    with pytest.warns(io.SetAsideWarning, match="__no_feature"):
        expression = read(
            "# Program:featureCounts\nGeneid\tChr\tStart\tStrand\tLength\tsymbol\t007\tb\n"
            "ENSG00000102145.15\tX\t5;90\t+\t900\tGATA1\t850\t0\n"
            "ENSG00000118058.24\t11\t7\t+\t800\tKMT2A\t1200\t35\n"
            "ENSG00000005381.8\t17\t9\t-\t700\tMPO\t23456\t1999\n"
            "__no_feature\t\t\t\t\t__no_feature\t99999\t99999\n"
        )
    assert_same(expression, LOG_CPM)
    assert io.reading(expression).unused == ("Geneid", "Chr", "Start", "Strand", "Length")


def test_numbered_identifiers_are_no_sample():
    expression = read("cluster,symbol,NCBI Entrez,a\n7892501,MPO,4353,1.5")
    assert expression.to_dict() == {"a": {"MPO": 1.5}}


def test_repeats_are_averaged_and_gaps_stay():
    expression = read("gene,a,b,c\nMPO,1.5,NA,\nmpo,2.5,4,\nHLF,1,1,1")
    assert expression.loc["MPO"].fillna(-1).tolist() == [2, 4, -1]
    assert "Averaged the repeats of MPO" in str(io.reading(expression))


def test_dates_are_reported():
    dates = ["1-Mar", "Sep-02", "2021-03-01", "01/09/2021", "44256", datetime.date(2020, 9, 7)]
    real = ["MARCH1", "SEPT2", "DEC1", "OCT4", "MPO", "HLF", "SEPTIN9", "NOV.1"]
    frame = pd.DataFrame({"gene": [*dates, *real], "a": 1.5})
    with pytest.warns(io.SetAsideWarning, match="1-Mar.*turned into a date"):
        expression = read_expression(frame)
    assert expression.index.tolist() == sorted(real)
    assert io.reading(expression).set_aside["row"].tolist() == [*map(str, dates)]


def test_an_empty_sample_is_left_out_with_a_warning():
    with pytest.warns(io.SetAsideWarning, match="no values: 'c'"):
        assert_same(read_expression(LOGS.assign(c=np.nan)), LOGS)


@pytest.mark.parametrize("turn", [False, True])
def test_probes_with_a_platform_table(turn):
    platform = (
        "^PLATFORM = GPL0\n#ID = Probe\n!platform_table_begin\nID\tGB_ACC\tGene Symbol\n"
        "1_at\tU1\tDDR1 /// MIR4640\n2_at\tU2\tHBA1 /// HBA2\n3_at\tU3\t---\n"
        "4_at\tU4\tNM_1 // MPO // myeloperoxidase /// NM_2 // MPO // the same\n"
        "!platform_table_end\n"
    )
    matrix = pd.DataFrame({"a": [1.5, 2.5, 3.5, 4.5, 5.5]}, [f"{n}_at" for n in range(1, 6)])
    with pytest.warns(io.SetAsideWarning, match="2_at.*more than one gene.*3_at and 5_at"):
        expression = read_expression(
            matrix.T if turn else matrix, mapping=io.Upload("GPL0.soft", platform.encode())
        )
    assert expression["a"].to_dict() == {"DDR1": 1.5, "MPO": 4.5}


@pytest.mark.parametrize(
    "mapping", [{"p1": "MPO", "p2": "HLF"}, io.Upload("map.csv", b"p1,MPO\np2,HLF")]
)
def test_small_mappings(mapping):
    assert read("id,a\np1,1.5\np2,2.5", mapping=mapping)["a"].to_dict() == {"HLF": 2.5, "MPO": 1.5}


@pytest.mark.usefixtures("data_dir")
@pytest.mark.parametrize("start", ["id,a\nENSG00000141510.17", "Entrez_Gene_Id,a\n7157"])
def test_published_identifiers(start, monkeypatch, tmp_path):
    assert read(f"{start},1.5")["a"].to_dict() == {"TP53": 1.5}
    monkeypatch.setenv("HEMACLONE_DATA", str(tmp_path))
    with pytest.raises(io.InputError, match="hemaclone fetch ensembl_symbols"):
        read(f"{start},1.5")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,B1,B2\nA1,1.5,2\nA2,3,4", {}, "rows or columns"),
        ("gene,a,a\nMPO,1.5,2", {}, "more than one sample called 'a'"),
        ("id,MPO\na,1.5\na,2", {}, "more than one sample called 'a'"),
        ("gene,a\nMPO,1.5\nHLF,2.x\nKIT,3", {}, "row 3, column 'a': '2.x' is not a number"),
        ("gene,a\nMPO,1.5\nHLF,-Inf", {}, "row 3.*not finite"),
        ("gene;a\nMPO;1,500\nHLF;2,125", {}, "decimal comma or a thousands"),
        ("gene,a\nMPO,1\nHLF,12", {}, "counts or rounded"),
        ("gene,a\nMPO,-1.5\nHLF,999", {}, "row 3.*too large"),
        ("gene,a\nMPO,-1.5", {"scale": "counts"}, "row 2.*negative"),
        ("gene,a,b\nMPO,100,0\nHLF,5,0", {}, "'b' has no reads"),
        ("MPO\t100\nHLF\t5", {}, "Add a header"),
        ("ID_REF,a\np1,1.5", {}, "for example, mapping="),
        ("gene,a\n,1.5\n,2.5", {}, "no column that names the genes"),
        ("gene,a", {}, "no rows"),
        ("gene,sample,tpm\nMPO,a,1.5\nMPO,b,2.5\nHLF,a,3", {}, "again for each 'sample'"),
        ("gene,tube,level\nMPO,a,1.5\nMPO,b,2.5\nHLF,a,3\nHLF,b,4", {}, "again for each 'tube'"),
        ("gene,a_count\nMPO,100", {"measure": "TPM"}, "no header calls it 'TPM'"),
        ("N_unmapped,5,5\nMPO,100,90", {}, "Add a header"),
        ("gene,a\nMPO,high", {}, "no columns of numbers"),
        ("gene,a\n1007_s_at,1.5", {}, "for example, mapping="),
        ("gene,a\n1007_s_at,1.5", {"mapping": {"x": "MPO"}}, "none of its identifiers"),
        ("gene,a\nMPO,1.5", {"scale": "tpm"}, "'counts', 'linear' or 'log'"),
        ("!series_matrix_table_begin\nID_REF\ta\n1\t2", {}, "cut short"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(io.InputError, match=message):
        read(text, **options)


def test_one_odd_value_or_sample_does_not_change_the_scale():
    logs = pd.DataFrame(np.random.default_rng(0).uniform(0, 12, (1000, 3)), columns=[*"abc"])
    logs.insert(0, "gene", [f"G{n}" for n in range(1000)])
    with pytest.raises(io.InputError, match="'c' seems to be on a log scale"):
        read_expression(logs.assign(a=2 ** logs["a"], b=2 ** logs["b"]))
    logs.loc[7, "b"] = 999
    with pytest.raises(io.InputError, match="7, column 'b': '999' is too large"):
        read_expression(logs)


def test_size_limit(monkeypatch):
    monkeypatch.setattr(expression_table, "MAX_VALUES", 5)
    for source in (LOGS, io.Upload("matrix.csv", LOGS.to_csv().encode())):
        with pytest.raises(io.InputError, match="limit of 5 values"):
            read_expression(source)


def test_series_matrices(data_dir):
    path = data_dir / "expression" / "GSE42872_series_matrix.txt.gz"
    with pytest.raises(io.InputError, match=r"GPL6244.*mapping="):
        read_expression(path)
    plain = pd.read_csv(path, sep="\t", comment="!", index_col=0)
    expression = read_expression(path, mapping={probe: f"G{probe}" for probe in plain.index})
    assert_same(expression, plain.rename(index="G{}".format).sort_index())
    with pytest.raises(io.InputError, match="table has no rows"):
        read_expression(path.with_name("GSE99709_series_matrix.txt.gz"))


def test_corces_counts_agree_with_r(reference_dir, data_dir):
    expression = read_expression(data_dir / "expression" / "GSE74246_RNAseq_All_Counts.txt.gz")
    path = reference_dir / "signatures" / "inputs" / "corces_train.tsv.gz"
    theirs = pd.read_csv(path, sep="\t", index_col=0).rename(index=io.normalise_gene)
    assert_same(expression.loc[theirs.index, theirs.columns], theirs)


def test_the_manuals_example(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "input.md").read_text(encoding="utf-8")
    table, code, shown, *_ = re.findall(r"```\w+\n(.*?)```", page.split("## Expression")[1], re.S)
    monkeypatch.chdir(tmp_path)
    Path("counts.csv").write_text(table, encoding="utf-8")
    names = {}
    with pytest.warns(io.SetAsideWarning):
        exec(code, names)
    assert f"{io.reading(names['expression'])}\n" == shown


@pytest.mark.parametrize(
    ("text", "option", "choices", "row"),
    [
        ("id,B1,B2\nA1,1.5,2\nA2,3,4", "orientation", ("genes in rows", "genes in columns"), None),
        ("gene,a\nMPO,1\nHLF,12", "scale", ("counts", "linear", "log"), None),
        ("gene,a\nMPO,-1.5\nHLF,999", "scale", ("linear",), 3),
        ("ID_REF,a\np1,1.5", "mapping", (), None),
    ],
)
def test_a_refusal_carries_its_question(text, option, choices, row):
    with pytest.raises(io.InputError) as caught:
        read(text)
    error = caught.value
    assert (error.question.option, error.question.choices, error.row) == (option, choices, row)
    assert "=" not in error.problem


def answers(text, **options):
    """The result of each choice that the reader offers."""
    with pytest.raises(io.InputError) as caught:
        read(text, **options)
    asked = caught.value.question
    assert caught.value.source == "matrix.csv"
    return {
        choice: read(
            text, **options, **{asked.option: {asked.field: choice} if asked.field else choice}
        )
        for choice in asked.choices
    }


@pytest.mark.parametrize("scale", ["counts", "linear", "log"])
@pytest.mark.parametrize("identifier", ["ENSG00000185291.12_PAR_Y", ""])
def test_an_empty_copy_on_y_does_not_halve_a_gene(scale, identifier):
    expression = read(
        "gene_id,gene_name,a,b\nENSG00000005381.8,MPO,10,30\n"
        f"ENSG00000185291.12,IL3RA,10,30\n{identifier},IL3RA,0,0",
        scale=scale,
    )
    assert expression.loc["IL3RA"].tolist() == expression.loc["MPO"].tolist()


def test_counts_of_one_gene_are_added_and_a_gap_leaves_the_sum_unknown():
    expression = read("gene,a,b\nMPO,100,100\nHLF,400,400\nMPO,300,")
    assert expression.loc["MPO", "a"] == expression.loc["HLF", "a"] == np.log2(500_001)
    assert np.isnan(expression.loc["MPO", "b"])


SYMBOLS = {"ENST00000000001": "MPO", "ENST00000000002": "MPO", "ENST00000000003": "HLF"}


@pytest.mark.parametrize(
    ("header", "row", "measures"),
    [
        ("Name Length EffectiveLength TPM NumReads", "{} 900 750.5 {} {}", ["TPM", "NumReads"]),
        (
            "target_id length eff_length tpm est_counts",
            "{}|x|y 900 7.5 {} {}",
            ["tpm", "est_counts"],
        ),
        (
            "transcript_id length effective_length TPM expected_count FPKM IsoPct",
            "{} 900 750.5 {} {} 2.5 50",
            ["TPM", "expected_count", "FPKM"],
        ),
    ],
    ids=["Salmon", "kallisto", "RSEM"],
)
def test_a_quantifiers_file_is_one_sample_whose_transcripts_add_up(header, row, measures):
    values = zip(SYMBOLS, [2.5, 4.5, 3], [100, 200, 700], strict=True)
    lines = [header, *(row.format(f"{name}.4", *rest) for name, *rest in values)]
    found = answers("\n".join(lines).replace(" ", "\t"), mapping=SYMBOLS)
    assert list(found) == measures
    assert found[measures[0]].to_dict() == {"matrix": {"HLF": 2, "MPO": 3}}
    assert found[measures[1]].loc["MPO"].tolist() == pytest.approx([np.log2(300_001)])


@pytest.mark.parametrize(
    "text",
    [
        "N_unmapped,500,500,500\nN_noFeature,90,900,95\nMPO,750,4,100\nHLF,250,1,900",
        "# gene-model: GENCODE v36\n"
        "gene_id,gene_name,unstranded,stranded_first,stranded_second,tpm_unstranded\n"
        "N_unmapped,,500,500,500,\nENSG00000005381.8,MPO,750,4,100,5.5\n"
        "ENSG00000108924.14,HLF,250,1,900,2.5",
    ],
    ids=["STAR", "GDC"],
)
def test_stars_strands_are_one_sample_without_its_tallies(text):
    with pytest.warns(io.SetAsideWarning, match="a tally of reads"):
        found = answers(text.replace(",", "\t"))
    assert list(found)[:3] == ["unstranded", "stranded_first", "stranded_second"]
    assert (2 ** found["unstranded"].loc["MPO"]).tolist() == pytest.approx([750_001])
    assert (2 ** found["stranded_second"].loc["MPO"]).tolist() == pytest.approx([100_001])


def test_two_measures_of_each_sample():
    found = answers("gene,a_count,a_FPKM,b_count,b_FPKM\nMPO,900,63.5,80,31.5\nHLF,100,1.5,20,3.5")
    assert {measure: list(matrix) for measure, matrix in found.items()} == {
        "count": ["a", "b"],
        "FPKM": ["a", "b"],
    }
    assert found["FPKM"].loc["MPO"].tolist() == np.log2([64.5, 32.5]).tolist()
    assert io.reading(found["FPKM"]).answer("measure") == "FPKM"
    assert read("gene,Count,FPKM\nMPO,900,63", measure="fpkm").loc["MPO"].tolist() == [6]


@pytest.mark.parametrize(
    ("header", "samples"),
    [
        ("a,Detection Pval,b,Detection Pval", ["a", "b"]),
        ("a.AVG_Signal,a.Detection Pval,a.BEAD_STDERR,a.Avg_NBEADS", ["a.AVG_Signal"]),
        ("baseMean,HSC_vs_GMP.log2FoldChange,HSC_vs_GMP.padj,a", ["a"]),
        ("VALUE,DETECTION P-VALUE,Start,End", ["matrix"]),
        ("T,B,F,Z", ["T", "B", "F", "Z"]),
        ("a_TPM,b_TPM,c_TPM,d_TPM", ["a_TPM", "b_TPM", "c_TPM", "d_TPM"]),
    ],
)
def test_only_samples_become_samples(header, samples):
    assert list(read(f"gene,{header}\nMPO,1.5,0.1,2.5,0.2\nHLF,3.5,0.3,4.5,0.4")) == samples


@pytest.mark.parametrize(
    "header",
    [
        "baseMean,log2FoldChange,lfcSE,stat,pvalue,padj",
        "logFC,AveExpr,t,P.Value,adj.P.Val,B",
        "logFC,unshrunk.logFC,logCPM,LR,PValue,FDR",
    ],
    ids=["DESeq2", "limma", "edgeR"],
)
def test_a_table_of_results_has_no_samples(header):
    with pytest.raises(io.InputError, match="no columns of numbers that are samples"):
        read(f"gene,{header}\nMPO,1.5,2.5,3.5,0.1,0.2,0.3")


def test_intensities_below_the_background_count_as_zero():
    text = "gene,a,b\nMPO,1023,-20\nHLF,-7,32767"
    with pytest.warns(io.SetAsideWarning, match="2 negative values for 0"):
        found = answers(text)
    assert {scale: matrix.to_numpy().tolist() for scale, matrix in found.items()} == {
        "linear": [[0, 15], [10, 0]]
    }
    with pytest.raises(io.InputError, match=r"'1023' is too large.*scale='linear'"):
        read(text, scale="log")


def test_two_columns_that_could_name_the_rows_are_asked_about():
    found = answers("one,other,a\nMPO,HLF,1.5\nKIT,ERG,2.5")
    assert [matrix["a"].idxmin() for matrix in found.values()] == ["MPO", "HLF"]
    found = answers("tube,donor code 2,MPO\nt1,x,1.5\nt2,y,2.5")
    assert [list(matrix) for matrix in found.values()] == [["t1", "t2"], ["x", "y"]]
    with pytest.raises(io.InputError, match="no column for gene"):
        read("one,a\nMPO,1.5", columns={"gene": None})


def test_a_mapping_asks_for_its_columns():
    file = io.Upload("map.csv", b"spot,probe code,locus\n1,p1,MPO\n2,p2,HLF")
    with pytest.raises(io.InputError) as caught:
        read("id,a\np1,1.5", mapping=file)
    assert (caught.value.source, caught.value.question.field) == ("map.csv", "symbol")
    mapping = read_mapping(file, columns={"id": "probe code", "symbol": "locus"})
    expression = read("id,a\np1,1.5", mapping=mapping)
    assert expression["a"].to_dict() == {"MPO": 1.5}
    assert "symbols from map.csv" in str(io.reading(expression))


def test_the_gene_cpm_is_no_measure():
    assert read("sample,CPM,MPO\na,1.5,2.5")["a"].to_dict() == {"CPM": 1.5, "MPO": 2.5}


@pytest.mark.parametrize(
    "text",
    [
        "Gene,S1,S2,Average,SD,Max\nTP53,5.1,6.2,5.5,1.1,6.2\nTET2,7.1,8.2,7.3,1.0,8.2",
        "Gene,S1,S2,tax_id\nTP53,500,600,9606\nTET2,700,800,9606",
    ],
)
def test_a_summary_or_a_constant_is_no_sample(text):
    with pytest.warns(io.SetAsideWarning, match="cannot be a sample"):
        expression = read(text)
    assert list(expression) == ["S1", "S2"]
    assert io.reading(expression).unused[-1] in ("Max", "tax_id")


@pytest.mark.parametrize("lead", [False, True])
def test_summaries_are_known_by_their_values_though_rounded(lead):
    logs = pd.DataFrame(np.random.default_rng(0).normal(4, 1, (3000, 4)), columns=[*"abcd"])
    logs.iloc[::7, 1] = np.nan
    parts = [logs, logs.agg(["sum", "max", "mean", "min"], axis=1).set_axis([*"pqrs"], axis=1)]
    table = pd.concat(parts[::-1] if lead else parts, axis=1).round(2)
    with pytest.warns(io.SetAsideWarning, match="'p' .the others' sum.*'s' .the others' minimum"):
        assert list(read(table.rename("ZNF{}".format).to_csv(index_label="gene"))) == [*"abcd"]


@pytest.mark.parametrize("mean", [0.05, 1, 100])
def test_no_simulated_sample_passes_for_a_summary(mean):
    rng = np.random.default_rng(1)
    for _ in range(50):
        assert derived_columns(rng.poisson(mean, (300, 12)).astype(float)) == {}


def test_rows_that_merge_under_a_new_symbol_are_warned_of():
    with pytest.warns(io.SetAsideWarning, match=r"MLL and KMT2A \(KMT2A\)"):
        expression = read("gene,a,b\nMLL,1.5,2.5\nKMT2A,2.5,4.5\nMPO,3.1,1.2")
    assert expression.loc["KMT2A"].tolist() == [2, 3.5]
