"""Mutations as people type them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import io, risk
from hemaclone.io import read_mutations


@pytest.mark.parametrize(
    "text",
    [
        "TP53 12%, DNMT3A R882H 0.05",
        "tp53 12 %; dnmt3a r882h 5%.",
        "TP53: 0,12 and DNMT3A p.Arg882His (VAF 5 percent)",
        "TP53,12,DNMT3A c.2645G>A p.(Arg882His) VAF=5",
        "TP53 12%, DNMT3AR882H 5%",
        "TP53 at .12 + DNMT3A:R882H 5,0%",
    ],
)
def test_spellings_of_the_same_mutations(text):
    calls = read_mutations(text)[["gene", "variant", "vaf"]]
    assert calls.to_numpy().tolist() == [["TP53", None, 0.12], ["DNMT3A", "R882H", 0.05]]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("TP53", "does not end in a VAF"),
        ("TP53 -5%", "does not end in a VAF"),
        ("R882H 5%", "begin with a gene"),
        ("TP53 5% 7%", "begin with a gene"),
        ("TP53 R175H R248Q 5%", "its own gene"),
        ("TP53 120%", "at most 100%"),
        ("TP53 1", "Percentage or fraction"),
        ("TP53 12, TET2 0.5", "Percentage or fraction"),
        ("TP53 5% " * 31, "at most 30"),
    ],
)
def test_what_cannot_be_read_is_explained(text, why):
    with pytest.raises(ValueError, match=why):
        read_mutations(text)


def test_no_gene_is_mistaken_for_a_change_or_the_reverse():
    for gene in [*risk.pretrained().genes.index, "PPM1D", "B2M", "GNB1"]:
        assert read_mutations(f"{gene} 5%")["gene"].tolist() == [gene]
    for gene in risk.pretrained().genes.index:
        with pytest.raises(ValueError, match="its own VAF"):
            read_mutations(f"ASXL1, {gene} 5%")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["TET2", "U2AF1", "FLT3"]), st.integers(1, 1000))))
def test_typed_percentages_come_back(clones):
    calls = read_mutations(",".join(f"{gene} {vaf / 10}%" for gene, vaf in clones[:30]))
    assert list(calls["gene"]) == [gene for gene, _ in clones[:30]]
    assert list(calls["vaf"]) == pytest.approx([vaf / 1000 for _, vaf in clones[:30]])


@pytest.mark.parametrize(
    "text",
    [
        "66: TET2 0%\n70.5: TET2 10.0%",
        "age 66  tet2 0.0 %\r\n\r\n70,5 years: TET2 (VAF 10%).",
        "66y:TET2 0%\n70.5\tTET2\t10 percent",
    ],
)
def test_visits_are_read_as_people_type_them(text):
    calls = io.read_visits(text)[["age", "gene", "vaf"]]
    assert calls.to_numpy().tolist() == [[66, "TET2", 0], [70.5, "TET2", 0.1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("TET2 3%", "line 1: Cannot read 'TET2 3%'. Give the age"),
        ("66: TET2 1%\n2019: TET2 3%", "line 2: 2019 is not an age"),
        ("66: TET2 0.5\n70: TET2 2", "line 1: Write each VAF as a percentage"),
        ("66: TET2 1% 70: TET2 2%", "line 1: Cannot read '70'"),
        ("66: R882H 0%", "line 1: Cannot read 'R882H 0%'"),
        ("66: TET2 1%\n" * 21, "at most 20"),
    ],
)
def test_doubtful_visits_are_refused(text, message):
    with pytest.raises(ValueError, match=message):
        io.read_visits(text)


def test_a_visit_that_found_nothing_keeps_its_age():
    calls = io.read_visits("72,5: none")
    assert calls.empty and calls.attrs["ages"] == [72.5]
    calls = io.read_visits("66: none\n70: TET2 2%, TP53 not tested")[["age", "gene", "vaf"]]
    assert calls.fillna("").to_numpy().tolist() == [
        [66, "", 0],
        [70, "TET2", 0.02],
        [70, "TP53", ""],
    ]


def states(text):
    return [(each.gene, each.change, each.vaf, each.state) for each in io.read_findings(text)]


FORMS = {
    "present": ["{}", "{}+", "{} (+)", "{} positive", "{}: mutated"],
    "absent": [
        *["no {}", "{} (-)", "{}(−)", "{}-", "{} –", "{} [ - ]", "{} neg", "{}: WT"],
        *["{} wild-type", "{} (not detected)"],
    ],
    "not tested": ["{}?", "{} (?)", "{} not done", "{}: not tested", "{} unknown"],
}
NAMES = {
    "NPM1": ("NPM1", None),
    "wt1": ("WT1", None),
    "p53": ("TP53", None),
    "MLL3": ("KMT2C", None),
    "FLT3-ITD": ("FLT3", "ITD"),
    "MLL_PTD": ("KMT2A", "PTD"),
    "JAK2V617F": ("JAK2", "V617F"),
    "SFRS2 p.Pro95His": ("SRSF2", "P95H"),
    "TET2 P53*": ("TET2", "P53*"),
    "TET2 c.2173+1G>A": ("TET2", "c.2173+1G>A"),
}
RESULTS = [(form, None, state) for state, forms in FORMS.items() for form in forms]
RESULTS += [("{} 12%", 0.12, "present"), ("{} - 7,5 %", 0.075, "present"), ("{} 0%", 0, "absent")]


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from([*NAMES]), st.sampled_from(RESULTS)), max_size=4),
    st.sampled_from([", ", ";", " ,"]),
)
def test_each_finding_keeps_its_own_result(findings, comma):
    text = comma.join(form.format(name) for name, (form, *_) in findings)
    assert states(text) == [(*NAMES[name], vaf, state) for name, (_, vaf, state) in findings]


PIECES = ["NPM1", "FLT3", "ITD", "R882H", "p.", "no", "neg", "5", "0", *"%-+?(),.: "]


@settings(max_examples=1000, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_is_read_soundly_or_refused(text):
    try:
        findings = io.read_findings(text)
    except io.InputError as error:
        assert str(error).startswith("Cannot read")
        return
    for each in findings:
        if each.vaf is not None:
            assert 0 <= each.vaf <= 1 and (each.state == "present") == (each.vaf > 0)


def test_a_negative_result_is_not_a_mutation():
    assert states("NPM1, FLT3-ITD (-)") == [
        ("NPM1", None, None, "present"),
        ("FLT3", "ITD", None, "absent"),
    ]
    assert read_mutations("NPM1 5%, FLT3-ITD (-)")["gene"].tolist() == ["NPM1"]
    assert io.read_visits("70: NPM1 5%, FLT3-ITD (-)")["vaf"].tolist() == [0.05, 0]


@pytest.mark.parametrize(
    "text",
    [
        *["no NPM1 and FLT3", "NPM1 wt FLT3", "NPM1, FLT3, negative", "NPM1+/FLT3-ITD-"],
        *["no NPM1 5%", "NPM1 (-) 5%", "NPM1 5%?", "no NPM1?", "NPM1 perhaps", "NPM1 >1%"],
    ],
)
def test_a_doubtful_result_is_refused(text):
    with pytest.raises(io.InputError, match="Cannot read"):
        io.read_findings(text)


@pytest.mark.parametrize("text", ["TP53?", "TET2 5%, TP53 not done", "TP53-LOH 50%"])
def test_calls_cannot_hold_what_has_no_vaf(text):
    with pytest.raises(io.InputError, match="VAF"):
        read_mutations(text)
