import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import datasets, io, risk, vocabulary
from hemaclone.vocabulary.drivers import _facts


def call(change, **values):
    """The one verdict on a person's variant, whose visits are the lists among the values."""
    gene, _, variant = change.partition(" ")
    visits = max([len(each) for each in values.values() if isinstance(each, list)], default=1)
    table = {"person": "A", "gene": [gene] * visits, "variant": variant or None} | values
    calls = risk.call_drivers(pd.DataFrame(table))
    assert len(calls.drop_duplicates(["driver", "reason", "verdict", "leukaemic"])) == 1
    return calls.iloc[0]


def cases(by_verdict):
    return [(each, verdict) for verdict, text in by_verdict.items() for each in text.split(", ")]


@pytest.mark.parametrize(
    ("change", "verdict"),
    cases(
        {
            "driver": "TP53 p.Arg175His, PPM1D R552*, ZRSR2 R126*, GNB1 K57E, CALR L367fs*46, "
            "RUNX1 R174Q, RUNX1 R201Q, GNAS R201H, GNAS R844H, EZH2 R685H, EZH2 R690H, "
            "CALR del52, CALR ins5, U2AF1L5 S34F, TP53 E224=, TP53 Q331=, KMT2A-PTD, "
            "ETNK1 N155S, WT1 S381*, WT1 S386*, TET2 C1104Y, TET2 I1873T, CBL C404Y, MLL2 Q916*, "
            "SRSF2 P95_R102del, JAK2 N542_E543del, JAK2 c.1849G>T, IDH1 R132, TP53 T125=, "
            "ASXL1 c.1934dupG, DNMT3A c.2173+1G>A, TET2 c.3410-3_3412del, TET2 E11Q;Q916*",
            "uncertain": "TP53 E11Q, TET2 T1103I, TET2 A1482T, ASXL1 G67*, PPM1D E100*, TP53, "
            "CALR T173fs, JAK2 Q100*, TET2 c.100A>G, DNMT3A c.2408+5G>A, TET2 4:106155916:C>T, "
            "TET2 p.Arg12Xaa, RUNX1 K201Q, STAT3 Y640F",
            "common": "TP53 P72R, TET2 I1762V, IDH1 V178I",
            "silent": "TP53 c.672+62A>G, DNMT3A R882=, TET2 c.-12C>T, NPM1 c.*5del, "
            "FLT3 c.1837+20dup, FLT3 c.1837+15_1837+16insT, "
            "FLT3 c.1837+20A>G, FLT3 c.43+90_43+92dup",
            "unlisted": "TTN Q916*, TET1 Q916*, HLA-A, RARA-AS1, RUNX1-IT1, NME1-NME2, ABL1 T315I",
        }
    ),
)
def test_gene_and_change_are_enough(change, verdict):
    found = call(change)
    assert (found.verdict, found.leukaemic) == (verdict, False)
    assert (
        pd.isna(found.driver) if verdict == "uncertain" else found.driver == (verdict == "driver")
    )


@pytest.mark.parametrize(
    ("change", "verdict"),
    cases(
        {
            "driver": "NPM1 W288fs, NPM1 W290fs*10, NPM1 c.860_863dup, FLT3 ITD, "
            "FLT3 Y597_E604dup, FLT3 E598delinsEMVQ, FLT3 c.1770_1793dup, FLT3ITD, PML-RARA bcr1, "
            "BCR::ABL1 p210, bcr-abl, RUNX1::RUNX1T1, AML1-ETO, CBFB-MYH11 type A, MLL-AF9, "
            "KMT2A::MLLT3, KMT2A-r, KMT2A rearranged, NUP98_NSD1, RUNX1 fusion, PML PML-RARA",
            "uncertain": "NPM1, NPM1 type A, NPM1 I269fs, FLT3, FLT3 c.1782_1837+4dup, "
            "FLT3 599_600insGTGS*DN, FLT3 c.1837+15_1837+16ins87, FLT3 c.1837+11_1837+40dup",
        }
    ),
)
def test_what_is_or_may_be_leukaemic(change, verdict):
    found = call(change)
    assert (found.verdict, found.leukaemic) == (verdict, True)


@pytest.mark.parametrize("change", ["FLT3 D835Y", "FLT3 TKD", "FLT3 F594_D600delinsY", "NPM1 K54N"])
def test_other_changes_in_those_genes_are_not_leukaemic(change):
    assert not call(change).leukaemic


@given(
    st.sampled_from(["DNMT3A R882H", "JAK2 V617F", "TET2 Q916*", "ASXL1 G646fs"]),
    st.sampled_from([0.02, 0.5, 0.9, 1.0]),
    st.fixed_dictionaries(
        {},
        optional={
            "population_af": st.sampled_from([0, 0.0004, 0.02]),
            "cosmic_count": st.sampled_from([0, 500]),
            "consequence": st.sampled_from(vocabulary.CONSEQUENCES),
            "caller_filter": st.sampled_from(["PASS", "germline", "germline;panel_of_normals"]),
        },
    ),
)
def test_annotation_never_clears_a_listed_driver(change, vaf, annotation):
    assert call(change, age=[60, 70], vaf=vaf, **annotation).verdict == "driver"


@pytest.mark.parametrize(
    ("change", "values", "verdict"),
    [
        ("TP53 P72R", {"population_af": 0.66, "cosmic_count": 300, "vaf": 0.3}, "common"),
        ("TP53 E11Q", {"population_af": [None, 0.01], "age": [60, 61]}, "common"),
        ("TP53 E11Q", {"vaf": 0.5}, "uncertain"),
        ("TP53 E11Q", {"vaf": [0.48, 0.49], "age": [64, 70]}, "germline"),
        ("TP53 E11Q", {"vaf": [0.48, 0.49], "age": [64, 64.1]}, "uncertain"),
        ("TP53 E11Q", {"vaf": [0.3, 0.49], "age": [64, 70]}, "uncertain"),
        ("TP53", {"vaf": [0.48, 0.49], "age": [64, 70]}, "uncertain"),
        ("TP53 E11Q", {"caller_filter": "germline"}, "germline"),
        ("TP53 E11Q", {"cosmic_count": 10, "vaf": 0.1}, "driver"),
        ("TP53 E11Q", {"cosmic_count": 0, "vaf": 0.1}, "uncertain"),
        ("TP53 E11Q", {"consequence": "splice"}, "driver"),
        ("TP53", {"consequence": "nonsense"}, "driver"),
        ("TP53", {"consequence": "intron"}, "silent"),
        ("ASXL1", {"consequence": "nonsense"}, "uncertain"),
        ("TP53 R175H", {"caller_filter": "strand_bias"}, "filtered"),
        ("TP53 R175H", {"caller_filter": "FAIL"}, "filtered"),
        ("TP53 R175H", {"caller_filter": "Tier 1"}, "driver"),
        ("TP53 R175H", {"caller_filter": "TRUE"}, "driver"),
        ("TP53 c.672G>A", {"consequence": "synonymous"}, "driver"),
        ("FLT3 c.1740_1837+11dup", {"consequence": "intron"}, "uncertain"),
        ("KMT2A-TTC36", {"consequence": "upstream"}, "silent"),
        ("TP53 R175H", {"caller_filter": ["weak_evidence", "PASS"], "age": [60, 65]}, "driver"),
        (
            "TP53 R175H",
            {"caller_filter": ["weak_evidence", None], "age": [60, 65], "vaf": [0.01, 0]},
            "filtered",
        ),
    ],
)
def test_what_else_the_table_knows(change, values, verdict):
    assert call(change, **values).verdict == verdict


@given(st.data())
def test_neither_row_order_nor_other_people_change_a_verdict(data):
    row = st.fixed_dictionaries(
        {
            "person": st.sampled_from("AB"),
            "gene": st.just("TP53"),
            "variant": st.sampled_from(["R175H", "E11Q", None]),
            "consequence": st.sampled_from(["missense", "splice", "noncoding", None]),
            "age": st.sampled_from([60, 70]),
            "vaf": st.sampled_from([0, 0.1, 0.5]),
            "population_af": st.sampled_from([0, 0, 0.1]),
            "caller_filter": st.sampled_from(["PASS", "germline", "slippage", "weak", None]),
        }
    )
    table = pd.DataFrame(data.draw(st.lists(row, min_size=1, max_size=8)))
    whole = risk.judge_calls(table)
    shuffled = table.loc[data.draw(st.permutations([*table.index]))]
    pd.testing.assert_frame_equal(risk.judge_calls(shuffled).sort_index(), whole)
    is_a = table["person"] == "A"
    pd.testing.assert_frame_equal(risk.judge_calls(table[is_a]), whole[is_a])


def test_a_whole_exome_passes_and_a_slip_in_it_is_not_cleared(data_dir):
    symbols = {*map(io.normalise_gene, datasets.ensembl_symbols()["symbol"])} - {None}
    assert [symbol for symbol in symbols if vocabulary.suggest_gene(symbol)] == []
    genes = sorted(symbols - {"THRA1/BTR"})  # a non-coding gene, whose symbol reads as two
    calls = risk.call_drivers(pd.DataFrame({"gene": [*genes, "TP35"]}))
    assert set(calls["gene"][calls["leukaemic"]]) == {"NPM1", "FLT3"}
    assert pd.isna(calls["driver"].iloc[-1]) and "Did you mean TP53?" in calls["reason"].iloc[-1]


def test_bernards_curated_calls(data_dir):
    calls = risk.call_drivers(data_dir / "bernard2022" / "iwg_maf.tsv")

    def counts(genes):
        verdicts = calls["verdict"][calls["gene"].isin(genes)]
        return len(verdicts), (verdicts == "driver").sum(), (verdicts == "uncertain").sum()

    total, drivers, uncertain = counts([*_facts()["listed"]])
    assert drivers / total >= 0.85 and (drivers + uncertain) / total > 0.99
    assert (total, drivers, uncertain) == (8523, 7350, 1168)  # as docs/drivers.md reports
    assert counts([*_facts()["listed"], *_facts()["added"]]) == (8795, 7467, 1323)
