"""Karyotypes, and their IPSS-R class."""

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
    }.items(),
)
def test_a_karyotype_may_be_copied_from_a_report(reported, plain):
    assert read_karyotype(reported) == read_karyotype(plain)


@pytest.mark.parametrize(
    ("text", "why"),
    {
        "46,X,-Y[10]/46,XY[10]": "do not make 46 chromosomes",
        "46,X,−Y": "do not make 46 chromosomes",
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
def test_a_report_gives_exactly_its_lesions_or_is_refused(lesions, count, cells):
    text = f"{count},{'X' if '-Y' in lesions else 'XY'},{','.join(lesions)}{cells}"
    if count != 46 + ("+8" in lesions) - ("-7" in lesions) - ("-Y" in lesions):
        with pytest.raises(ValueError, match="do not make"):
            read_karyotype(text)
        return
    found = read_karyotype(text)
    assert found == read_karyotype(", ".join(reversed(lesions)))
    assert found.keys() - LESIONS.keys() == {"cyto_ipssr"}
    present = {name for name, value in found.items() if value == 1}
    assert present == {*map(COLUMNS.get, lesions), *["complex"] * (len(lesions) > 2)}
