"""Karyotypes, and their IPSS-R class."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone.vocabulary import LESIONS, read_karyotype


@pytest.mark.parametrize(
    ("karyotype", "category"),
    {
        "-Y": "Very Good",
        "normal": "Good",
        "del(5q), +8": "Good",
        "del(7q)": "Intermediate",
        "del(20q), +8": "Intermediate",
        "del(5q), del(7q)": "Poor",
        "-7, +8, other, other": "Very Poor",
        "other": None,
        "complex, -7": None,
    }.items(),
)
def test_the_cytogenetic_class_follows_from_the_karyotype(karyotype, category):
    assert read_karyotype(karyotype).get("cyto_ipssr") == category


@pytest.mark.parametrize(
    ("reported", "plain"),
    {
        "46,XX[20]": "normal",
        "47,XY,+8": "+8",
        "45,X,-Y[12]/46,XY[8]": "-Y",
        "45, XX, del(5)(q13q33), −7[20]": "del(5q), -7",
        "46,XY,del(17)(p11.2)": "del(17p)",
        "47,XY,other": "other",
        "46,X,-Y[10]/46,XY[10]": "-Y",
        "46,X,−Y": "-Y",
        "Trisomy 8, monosomy 7, 5q-": "+8, -7, del(5q)",
        "t(8;21)(q22;q22)": "t(8;21)",
        "46,xy,t(8;13;21)(q22;q14;q22)": "t(8;21)",
        "46,XX,t(16;16)(p13.1;q22)": "inv 16",
        "46,XX,t(11;19)(q23;p13.1)": "t(v;11q23)",
        "47,XY,+8[5]46,XY[15]": "+8",
        "46,XY,del(5)(q13)[4]/45,idem,-7[9]": "del(5q), -7",
        "46,XY,del(5)(q13)[4]/45,sl,-7[9]/46,sdl1,+8[3]": "del(5q), -7, +8",
        "47,XY,+8[1]/45,XY,-7[2]/46,XY[17]": "normal",
        "47,XY,+8[2]/46,XY[18]": "+8",
        "45,XY,-7[3]/46,XY[17]": "-7",
        "47,XY,+8[1]/46,idem,-7[1]/46,XY[18]": "+8",
        "48,XX,+8,+21c": "+8",
        "46,XY,-7+8": "-7, +8",
        "47,XY,+8[5]/47,idem,idem,idem[5]": "+8",
        "46,XX,del(20)(q11q13)[5]/46,XX,del(20)(q11;q13)[5]": "del(20q)",
        "47,XXYc": "normal",
        "46,XY,inv(9)(p11q13)": "normal",
    }.items(),
)
def test_a_karyotype_may_be_copied_from_a_report(reported, plain):
    assert read_karyotype(reported) == read_karyotype(plain)


@pytest.mark.parametrize(
    ("text", "why"),
    {
        "46,X": "do not make 46 chromosomes",
        "46,XX,-t(2;4)(p11;q21)": "Cannot read",
        "46,X-Y": "Cannot read",
        "t(8;21) (-)": "Cannot read",
        "del(5q)-": "Cannot read",
    }.items(),
)
def test_a_minus_sign_is_never_dropped(text, why):
    with pytest.raises(ValueError, match=why):
        read_karyotype(text)


COLUMNS = {"-Y": "delY", "-7": "minus7", "+8": "plus8", "del(5q)": "del5q", "t(8;21)": "t_8_21"}


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([*COLUMNS]), min_size=1, unique=True),
    st.integers(43, 48),
    st.sampled_from(["", "[20]", "[10]/46,XY[10]"]),
)
def test_a_report_gives_exactly_its_lesions_unless_its_count_hides_some(lesions, count, cells):
    text = f"{count},{'X' if '-Y' in lesions else 'XY'},{','.join(lesions)}{cells}"
    found = read_karyotype(text)
    expected = 46 + ("+8" in lesions) - ("-7" in lesions) - ("-Y" in lesions)
    if count not in (46, expected):
        assert all(found[COLUMNS[each]] == 1 for each in lesions)
        assert found["plus8" if count > expected else "minus7"] != 0
        return
    assert found == read_karyotype(", ".join(reversed(lesions)))
    assert found.keys() - LESIONS.keys() == {"cyto_ipssr", "complex_eln"}
    present = {name for name, value in found.items() if value == 1}
    summaries = ["complex", "complex_eln"] * (len(lesions) > 2)
    summaries += ["monosomal"] * ({"-7", "del(5q)"} <= {*lesions})
    assert present == {*map(COLUMNS.get, lesions), *summaries}


@pytest.mark.parametrize(
    ("text", "expected"),
    {
        "46,XY,inv(3)(q21q26.2)": {"inv_3": 1},
        "46,XY,inv(3)(p25q26)": {"inv_3": 0},
        "46,XY,t(3;12)(q26;p13)": {"inv_3": 1},
        "46,XY,t(3;12)": {"inv_3": None, "t_v_11": 0},
        "46,XY,t(9;11)(p21;q23)": {"t_9_11": 1, "t_v_11": 0},
        "46,XY,t(9;11)(p11;q34)": {"t_9_11": 0, "t_v_11": 0},
        "46,XY,t(9;11)(?;?)": {"t_9_11": None},
        "46,XY,t(11;19)": {"t_v_11": None},
        "46,XY,t(8;21)(q2?2;q22)": {"t_8_21": None},
        "46,XY,t(8;?)(q22;?)": {"t_8_21": None, "inv_16": 0},
        "46,XY,ins(21;8)(q22;q21q22)": {"t_8_21": 1},
        "t(15;17)": {"t_15_17": 1, "del17_17p": 0},
        "46,XY,?del(5)(q13q33)": {"del5q": None, "minus7": 0, "cyto_ipssr": None},
        "46,XY,del(5)(p13)": {"del5q": 0, "cyto_ipssr": "Intermediate"},
        "46,XY,der(5)t(5;12)(q13;q13)": {"del5q": 1},
        "46,XY,der(12)t(5;12)(q13;q13)": {"del5q": 0},
        "46,XY,t(5;12)(q13;q13)": {"del5q": 0},
        "45,XY,dic(5;17)(q11;p11)": {"del5q": 1, "del17_17p": 1, "minus7": 0},
        "46,XY,i(17)(q10)": {"del17_17p": 1},
        "46,XY,add(17)(q25)": {"del17_17p": 0},
        "46,XY,+1,der(1;7)(q10;p10)": {"del7q": 1, "cyto_ipssr": "Intermediate"},
        "46,XY,r(7)": {"del7q": None},
        "45,XY,-7,inc": {"minus7": 1, "plus8": None, "complex": None, "monosomal": None},
        "49,XY,+8,+13,+21": {"complex": 1, "complex_eln": 0},
        "49,XY,+8,+mar1,+mar2": {"complex_eln": 1},
        "48,XY,+8x2,5~20dmin": {"plus8": 1, "complex": 0},
        "43~45,XY,-5,-18[cp12]": {"del5q": 1, "monosomal": 1, "plus8": 0},
        "44,X,-Y,-7": {"monosomal": 0},
        "45,XY,-7,inv(16)(p13q22)": {"monosomal": 0},
        "45,XY,-7[5]/46,XY,del(20)(q11)[9]": {"monosomal": 0},
        "-7, other": {"monosomal": None},
        "46,XY,del(5)(q13)[9]/47,XY,+8[5]": {"cyto_ipssr": "Intermediate"},
        "46,XY,del(11)(q14)": {"cyto_ipssr": "Very Good"},
        "46,XY,del(12)(p12)": {"cyto_ipssr": "Good"},
        "45,X": {"delY": None, "minus7": 0},
        "45,XY,-7[2]": {"minus7": None},
    }.items(),
)
def test_bands_clones_and_doubts_decide(text, expected):
    found = read_karyotype(text)
    assert {name: found[name] for name in expected} == expected


@pytest.mark.parametrize("text", ["", " , ", "NA", "no metaphases", "Not done"])
def test_a_failed_test_says_nothing(text):
    assert read_karyotype(text) == {}


@pytest.mark.parametrize("piece", ["+23", "del(5", "t(q22;q22)", "idem", "frob(3)", "del(25)(q1)"])
def test_an_unreadable_piece_is_named(piece):
    with pytest.raises(ValueError, match=re.escape(f"Cannot read '{piece}'")):
        read_karyotype(f"47,XY,+8,{piece}[12]/46,XY[8]")


def test_a_very_long_text_is_refused_unread():
    with pytest.raises(ValueError, match="at most 2,000 characters, not 10,000"):
        read_karyotype("+8, " * 2500)


CHANGES = ["del(5)(q13q33)", "inv(3)(q21q26)", "i(17)(q10)", "t(9;22)(q34;q11)", "add(2)(p11)"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.permutations(CHANGES), st.integers(1, 4), st.integers(1, 4))
def test_idem_case_and_spaces_change_nothing(changes, stem, more):
    first, rest = ",".join(changes[:stem]), ",".join(changes[stem : stem + more])
    short = f"46,XX,{first}[5]/46,idem,{rest}[5]".upper().replace(",", " , ")
    assert read_karyotype(short) == read_karyotype(f"46,XX,{rest},{first}")


PIECES = [
    *"()[];,/?+-~xc",
    *CHANGES,
    "46,XY,",
    "45,X,",
    "der",
    "t",
    "idem",
    "mar",
    "7",
    "q2",
    "[2]",
]


@settings(max_examples=500, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_is_read_or_refused_in_words(text):
    try:
        found = read_karyotype(text)
    except ValueError as error:
        assert str(error).startswith("Cannot read")
    else:
        assert {found[name] for name in found if name != "cyto_ipssr"} <= {0, 1, None}
