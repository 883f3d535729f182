from dataclasses import replace

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import io
from hemaclone.ehr import CODES, Codes


def matches(name, text, codes=CODES):
    return duckdb.execute("SELECT regexp_matches(?, ?)", [text, codes.pattern(name)]).fetchone()[0]


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("aml", "ICD9:20501", "ICD9:20510"),
        ("aml", "ICD10:C92A0", "ICD10:C9210"),
        ("aml", "SNOMED:91861009", "SNOMED:918610091"),
        ("aml", "ICD9:2050", "SNOMED:2050"),
        ("prior_myeloid", "ICD9:20622", "ICD9:20600"),
        ("marrow_procedures", "ICD9:415", "ICD10:Z411"),
        ("drugs_after", "tretinoin10mg", "isotretinoin 10 mg"),
        ("drugs_after", "all-trans retinoic acid", "atracurium"),
        ("drugs_before", "l-asparaginase", "asparagine"),
        ("drugs_before", "medication//hydroxyurea//administered", "urea cream"),
        ("mercaptopurine", "6-mp 50 mg", "6 mpa"),
    ],
)
def test_lists_match_what_they_should(name, inside, outside):
    assert matches(name, inside)
    assert not matches(name, outside)


def test_snomed_codes_have_their_check_digit():
    def times(a, b):  # Verhoeff's scheme multiplies the symmetries of a pentagon
        return (a + b if a < 5 else a - b) % 5 + 5 * ((a < 5) != (b < 5))

    for code in CODES.table.query("system == 'SNOMED'")["code"]:
        product = 0
        for place, digit in enumerate(map(int, reversed(code))):
            for _ in range(place):
                digit = int("1576283094"[digit])
            product = times(product, digit)
        assert product == 0, code


def test_spelling_does_not_count():
    for spelling in ("ICD10:C92.0", "icd-10-cm: c920", "ICD10:C92.0*"):
        assert replace(CODES, aml=spelling).aml == ("ICD10:C920",)


def test_an_empty_list_matches_nothing():
    assert not matches("drugs_after", "imatinib", replace(CODES, drugs_after=[]))


@given(st.text("ab ()[]'\\.*|+é", max_size=8))
def test_a_drug_name_is_text_and_never_a_pattern(name):
    codes = replace(CODES, drugs_after=[f"x{name}"])
    assert matches("drugs_after", f"x{name} 5 mg", codes)
    assert not matches("drugs_after", "a b", codes)


@pytest.mark.parametrize("aml", [["205.0"], ["ICD:205.0"], ["ICD9:"], ["ICD9:206.10-206.22"], []])
def test_unclear_codes_are_refused(aml):
    with pytest.raises(io.InputError, match="The list aml"):
        replace(CODES, aml=aml)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_table_reads_back(tmp_path, suffix):
    codes = replace(CODES, aml=["READ:B650"], drugs_after=["Ponatinib"])
    io.write_table(codes.table, tmp_path / f"codes.{suffix}")
    assert Codes.read(tmp_path / f"codes.{suffix}") == codes


def test_a_table_replaces_only_the_lists_that_it_names(tmp_path):
    (tmp_path / "c.csv").write_text("List;System;Code\nAML;ICD-9;205.0\nPrior myeloid;ICD9;238.70")
    wanted = replace(CODES, aml=["ICD9:2050"], prior_myeloid=["ICD9:23870"])
    assert Codes.read(tmp_path / "c.csv") == wanted


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("cml,ICD9,205.1", "row 2.*is not a list"),
        ("aml,ICD9,", "row 2.*is not a code"),
        ("aml,,205.0", "with its system"),
        ("aml,ICD9,205", "spreadsheet"),
    ],
)
def test_bad_tables_are_explained(tmp_path, row, message):
    (tmp_path / "c.csv").write_text(f"list,system,code\n{row}\nonset,ICD9,208\n")
    with pytest.raises(io.InputError, match=message):
        Codes.read(tmp_path / "c.csv")
