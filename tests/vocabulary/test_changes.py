"""One spelling for changes, genes and consequences."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import io

SPELLINGS = {
    "R882H": [
        *["p.Arg882His", "p.(Arg882His)", "p.R882H", "r882h", "ARG882HIS", "DNMT3A R882H"],
        *["NP_072046.2:p.Arg882His", "c.2645G>A (p.Arg882His)", "c.2645G>A; p.R882H", "p. R882H"],
        "DNMT3A:NM_153759:exon19:c.G2078A:p.R693H,DNMT3A:NM_022552:exon23:c.G2645A:p.R882H",
        "NP_715640.2:p.Arg693His|NP_072046.2:p.Arg882His",
    ],
    "D816V": ["KIT:NM_001385284:exon17:c.A2450T:p.D817V,KIT:NM_000222:exon17:c.A2447T:p.D816V"],
    "R404*": ["p.Arg404Ter", "R404X", "p.Arg404*", "R404Ter", "Arg404Stop"],
    "P652=": ["P652P", "p.Pro652=", "p.Pro652%3D", "p.Pro652Pro"],
    "W288fs": ["p.W288fs*12", "p.W288Cfs*12", "p.Trp288CysfsTer12", "W288CfsX12", "p.W288fs*>9"],
    "K2014fs": ["p.KIM2014fs"],
    "K825del": ["p.K825delK", "p.Lys825del"],
    "V19_Y21delinsH": ["p.V19_Y21delVFYinsH", "p.Val19_Tyr21delinsHis"],
    "S140_G141del": ["p.SG140del", "p.Ser140_Gly141del"],
    "N307_E309delinsK": ["p.307_309NVE>K", "p.Asn307_Glu309delinsLys"],
    "D600delinsDSS": ["p.600_600D>DSS", "p.D600DSS"],
    "P95H": ["p.P95delinsH", "p.Pro95delinsHis", "p.95_95P>H"],
    "c.10_11delinsTA": ["c.10_11CG>TA", "c.10_11TA", "c.10_11delCGinsTA", "c.10_11del2insTA"],
    "c.13_28del": ["c.13_28del16"],
    "K313_V314insALA": ["p.Lys313_Val314insAlaLeuAla"],
    "Y370dup": ["p.Tyr370dup", "p.Y370dupY"],
    "*636C": ["p.*636Cext*13", "p.Ter636CysextTer13", "X636C"],
    "X311_splice": ["p.X311_splice", "p.K311_splice"],
    "c.2173+1G>A": ["NM_022552:exon18:c.2173+1G>A", "c.2173+1g>a", "c.2173+1G>A (p.?)"],
    "c.1934dup": ["c.1934dupG"],
    "c.2645G>A": ["c.G2645A"],
    "FLT3_ITD": [" FLT3_ITD "],
    "W288fs (5:170837543:C>CTCTG)": ["p.W288Cfs*12 (5:170837543:C>CTCTG)"],
    None: ["p.?", "p.(=)", ".", "", "c.?", "dist=10;dist=20"],
}


@pytest.mark.parametrize(("name", "spellings"), SPELLINGS.items())
def test_spellings_of_one_change(name, spellings):
    assert {io.normalise_variant(text) for text in [*spellings, name or ""]} == {name}


PIECES = ["p.", "c.", "Arg", "Ter", "882", "fs", "del", "ins", "dup", "G>A", *"RX*1_=?():,;-"]


@settings(derandomize=True, max_examples=1000, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " "]), max_size=7).map("".join))
def test_a_name_is_its_own_spelling(text):
    name = io.normalise_variant(text)
    assert name is None or io.normalise_variant(name) == name


@pytest.mark.parametrize(
    ("term", "consequence"),
    [
        *[(name, name) for name in io.CONSEQUENCES],
        ("nonsynonymous SNV", "missense"),
        ("synonymous SNV", "synonymous"),
        ("nonframeshift deletion", "inframe"),
        ("Frame_Shift_Ins", "frameshift"),
        ("splice_region_variant&synonymous_variant", "synonymous"),
        ("intron_variant,splice_donor_variant", "splice"),
        ("5'Flank", "noncoding"),
        ("Nonstop_Mutation", "other"),
    ],
)
def test_consequences(term, consequence):
    assert io.normalise_consequence(term) == consequence


def test_an_unknown_consequence_is_refused():
    with pytest.raises(io.InputError, match="'missense&odd' is not a known consequence"):
        io.normalise_consequence("missense&odd")


def test_brackets_change_no_substitution():
    residues = ["Arg", "His", "Ter", "Sec", "Xaa", "Del", "Dup"]
    for change in (f"{old}12{new}" for old in residues for new in residues):
        assert io.normalise_variant(f"p.{change}") == io.normalise_variant(f"p.({change})")
