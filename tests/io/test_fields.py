"""Columns are recognised, typed and converted, and what is ambiguous is asked for."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hemaclone import io
from hemaclone.io import common

TIME = common.duration("time", ["os"])
DEPTH = common.count("depth")
NEUTROPHILS = common.blood_count("neutrophils")
EVENT = io.Choice("event", options={0: ["alive"], 1: ["dead"]})
SIZE = io.Number("size")


def table(header, cells):
    lines = [f"n\t{header}", *(f"{n}\t{cell}" for n, cell in enumerate(cells))]
    return io.Upload("t.tsv", "\n".join(lines).encode())


def read(field, header, cells, unit=None):
    units = {field.name: unit} if unit else None
    return io.read_table(table(header, cells), [field], units=units)[field.name].tolist()


@pytest.mark.parametrize(
    ("field", "header", "cells", "expected"),
    [
        (common.VAF, "VAF", ["0", "1", "1e-3"], [0, 1, 0.001]),
        (common.VAF, "VAF (%)", ["0.5", "0.2"], [0.005, 0.002]),
        (common.VAF, "%VAF", ["0.5"], [0.005]),
        (common.VAF, "vaf", ["0.5%", "12,5 %", "0"], [0.005, 0.125, 0]),
        (common.VAF, "Variant allele fraction", ["12", "30", "1"], [0.12, 0.3, 0.01]),
        (common.VAF, "vaf", ["0", "0", "1.2"], [0, 0, 0.012]),
        (common.AGE, "age", ["0", "70"], [0, 70]),
        (NEUTROPHILS, "ANC", ["400"], [0.4]),
        (common.AGE, "AGE", ["61 years", "70", "n/a", "-"], [61, 70, np.nan, np.nan]),
        (common.AGE, "Age in months", ["720"], [60]),
        (TIME, "OS_YEARS", ["2"], [2]),
        (TIME, "osDays", ["730.5"], [2]),
        (TIME, "time", ["6 months", "2 y"], [0.5, 2]),
        (common.HAEMOGLOBIN, "Hb (g/L)", ["135"], [13.5]),
        (common.HAEMOGLOBIN, "HGB", ["135", "90"], [13.5, 9]),
        (common.HAEMOGLOBIN, "Hb", ["13.5", "9"], [13.5, 9]),
        (DEPTH, "depth", ["1,200", "850"], [1200, 850]),
        (DEPTH, "depth", ["1.000", "850"], [1000, 850]),
        (DEPTH, "depth", ["12.000", "850.000"], [12, 850]),
        (DEPTH, "Depth (n)", ["12.0", "1 200", "１２"], [12, 1200, 12]),
        (SIZE, "size", ["1,234", "0,5"], [1.234, 0.5]),
        (SIZE, "size", ["1,234", "0.5"], [1234, 0.5]),
        (SIZE, "size", ["1.234,5", "−2"], [1234.5, -2]),
        (common.flag("dead"), "dead", ["Yes", "0", "1.0", "FALSE", ""], [1, 0, 1, 0, np.nan]),
    ],
)
def test_numbers_and_units(field, header, cells, expected):
    assert read(field, header, cells) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("field", "header", "cells", "message"),
    [
        (common.VAF, "vaf", ["0.1", "12", "0.3"], "row 3, column 'vaf': '12' does not look like"),
        (common.VAF, "vaf", ["0.1", "1.2"], "row 3.*does not look like vaf in fraction"),
        (common.VAF, "vaf", ["12", "30", "0.5", "0.2"], "does not look like vaf in"),
        (common.VAF, "vaf", ["0.1", "-0.2"], "row 3.*at least 0"),
        (common.HAEMOGLOBIN, "hb", ["128", "141", "9.5"], "row 4.*does not look like"),
        (common.HAEMOGLOBIN, "Hb (g/L)", ["128", "141", "9.5"], "row 4.*out of range"),
        (common.blood_count("platelets"), "PLT", ["250000", "141000", "95"], "row 4"),
        (common.blood_count("rdw"), "RDW", ["42"], "does not look like rdw in percent"),
        (NEUTROPHILS, "ANC", ["60"], "has no unit.*'cells/uL'"),
        (common.VAF, "vaf", ["12", "30", "140"], "row 4.*converted from percent"),
        (common.VAF, "vaf", ["12%", "0.3"], "row 3.*has no unit"),
        (common.VAF, "vaf", ["low"], "is not a number"),
        (common.VAF, "vaf", ["0.3", "<1"], "row 3.*no limit"),
        (common.AGE, "age", ["70", "ND"], "row 3.*below a limit.*leave the cell empty"),
        (common.blood_count("platelets"), "plt", ["<10"], "below a limit"),
        (common.blood_count("blasts"), "blasts", ["<5%"], "below a limit"),
        (common.AGE, "age", ["inf"], "not a finite number"),
        (common.HAEMOGLOBIN, "hb", ["13", "12", "135"], "row 4.*does not look like"),
        (TIME, "os", ["12", "30"], "has no unit.*'months'"),
        (DEPTH, "depth", ["12.5"], "not a whole number"),
        (SIZE, "size", ["1,234", "5"], "decimal comma or a thousands separator"),
        (common.SEX, "sex", ["1", "2"], "not male or female.*1=male"),
        (common.BIRTH_DATE, "dob", ["01/02/1950"], "day or the month"),
        (common.BIRTH_DATE, "dob", ["13/02/1950", "02/13/1950"], "day or the month"),
        (common.BIRTH_DATE, "dob", ["13/02/50"], "all four digits"),
        (common.BIRTH_DATE, "dob", ["1950"], "not a full date"),
    ],
)
def test_bad_or_ambiguous_cells_are_refused(field, header, cells, message):
    with pytest.raises(io.InputError, match=message):
        read(field, header, cells)


@pytest.mark.parametrize(
    ("header", "limit", "value"),
    [
        ("vaf", "<1%", "12%"),
        ("vaf", "< 0.01", "0.12"),
        ("VAF (%)", "≤1", "12"),
        ("vaf", "<1", "12"),
    ],
)
def test_present_below_the_limit_and_not_tested_are_three_states(header, limit, value):
    cells = [value, limit, "ND", "not detected", "neg", "not done", ""]
    opened = io.Table(table(header, cells), [common.VAF])
    np.testing.assert_equal(opened.take(common.VAF), [0.12, 0, 0, 0, 0, np.nan, np.nan])
    np.testing.assert_equal(opened.limits(common.VAF), [np.nan, 0.01, *[np.nan] * 5])


@pytest.mark.parametrize(
    "cells", [["a", "a", "b"], [1234, 1234, 77], ["943 476 5919", None, "1 2"]]
)
def test_an_unused_column_that_could_be_the_id_is_asked_about(cells):
    others = {"ratio": [0.5, 1, 2], "seen": ["2020-01-31", "2021-01-31", "2022-01-31"]}
    others |= {"site": "York", "PLT": [90, 80, 70], "ill": ["yes", "no", "no"]}
    others |= {"comment": [None, None, "clotted"], "age": [60, 61, 62]}
    frame, fields = pd.DataFrame({"Key": cells} | others), [common.PERSON, common.AGE]
    with pytest.raises(io.InputError, match="or None if it is all one person") as caught:
        io.Table(frame, fields).insist_on_id(common.PERSON)
    assert caught.value.question.choices == ("Key",)
    io.Table(frame.drop(columns="Key"), fields).insist_on_id(common.PERSON)
    for answer in ("Key", None):
        answered = io.Table(frame, fields, columns={"person": answer})
        answered.insist_on_id(common.PERSON)
        assert answered.has(common.PERSON) == bool(answer)


@pytest.mark.parametrize("field", [common.VAF, *common.BLOOD_COUNTS], ids=lambda field: field.name)
@given(st.lists(st.sampled_from([0, 0.4, 1, 9.5, 25, 42, 128, 400, 4000, 250_000]), max_size=3))
@settings(deadline=None, max_examples=40)
def test_a_row_alone_never_has_another_value_than_in_its_table(field, cells):
    def values(cells):
        return io.Table(pd.DataFrame({field.name.upper(): cells}), may_be_empty=True).glance(field)

    if (together := values(cells)) is None:
        return
    if field is common.VAF and 2 * sum(cell > 1 for cell in cells) > np.count_nonzero(cells):
        assert together.tolist() == [cell / 100 for cell in cells]  # the one exception
    else:
        for cell, value in zip(cells, together, strict=True):
            assert (alone := values([cell])) is None or alone[0] == value


def test_what_a_reader_gave_is_not_asked_about_again():
    people = io.read_people(pd.DataFrame({"ID": ["a"], "WBC (10^9/L)": [400]}))
    assert io.read_people(people)["wbc"].tolist() == [400]


def test_values_too_small_for_the_unit_in_the_header_are_asked_about():
    with pytest.raises(io.InputError, match="very low for neutrophils in cells/uL") as caught:
        read(NEUTROPHILS, "ANC (/uL)", ["4.2", "30"])
    assert read(NEUTROPHILS, "ANC (/uL)", ["30"], *caught.value.question.choices) == [0.03]
    assert read(NEUTROPHILS, "ANC (/uL)", ["4200", "30"]) == [4.2, 0.03]


def test_a_stated_unit_may_not_contradict_the_header():
    with pytest.raises(io.InputError, match="header says months, but years was stated") as caught:
        read(TIME, "OS_MONTHS", ["18"], "years")
    assert read(TIME, "OS_MONTHS", ["18"], *caught.value.question.choices) == [1.5]


@pytest.mark.parametrize(
    ("codes", "cells"),
    [
        ("1=0, 2=1", ["1", "2.0"]),
        ("0=1, 1=0", ["1.0", "0"]),
        ("1=alive; 10=dead", ["1.0", "10"]),
        ("1 0=alive, 10=dead", ["1 0", "10.0"]),
        ("well, at home=alive, >=2=dead", ["well, at home", ">=2"]),
    ],
)
def test_each_code_keeps_its_own_meaning(codes, cells):
    assert read(EVENT, "event", cells, codes) == [0, 1]


@pytest.mark.parametrize(("codes", "message"), [("1=0, 2=1", "'0' is not"), ("1=0, 1=1", "two")])
def test_codes_that_leave_a_doubt_are_refused(codes, message):
    with pytest.raises(io.InputError, match=message):
        read(EVENT, "event", ["0", "1"], codes)


@pytest.mark.parametrize(
    ("header", "codes", "cells"),
    [
        ("dead", "2=yes", ["2", "1"]),
        ("dead", "-1=no", ["-1", "0"]),
        ("dead", "2=yes", ["2", "1", "0"]),
        ("dead", "no=1", ["no", "yes"]),
        ("dead", "y=0", ["Y", "N"]),
        ("dead (2=yes)", None, ["2", "1"]),
    ],
)
def test_a_stated_code_puts_its_rival_in_doubt(header, codes, cells):
    field = common.flag("dead", [header])
    with pytest.raises(io.InputError, match=f"'{cells[1]}' is not") as caught:
        read(field, header, cells, codes)
    assert caught.value.question.codes == tuple(cells)


@pytest.mark.parametrize(
    ("codes", "cells"),
    [("2=dead", ["0", "2"]), ("2=alive", ["2", "1"]), ("lost=alive", ["lost", "1"])],
)
def test_a_code_with_no_rival_keeps_its_usual_meaning(codes, cells):
    assert read(EVENT, "event", cells, codes) == [0, 1]


def test_an_empty_column_never_hides_a_usable_one_or_passes_for_a_needed_one():
    depth = common.count("depth", ["dp"], preferred=["t_depth"], required=True)
    frame = pd.DataFrame({"t_depth": ["NA", ""], "depth": None, "DP": [80, 90]})
    assert io.read_table(frame, [depth])["depth"].tolist() == [80, 90]
    with pytest.raises(io.InputError, match="'t_depth' is empty") as caught:
        io.read_table(frame.rename(columns={"DP": "cover"}), [depth])
    assert "cover" in caught.value.question.choices


def test_the_question_in_a_warning_stays_data():
    opened = io.Table(table("size", ["1"]), [SIZE])
    question = io.Question("columns", "size", ("n",))
    opened.warn(io.InputError("Left out n.", question=question))
    with pytest.warns(io.SetAsideWarning, match="Left out n. Pass columns="):
        record = io.reading(opened.finish(opened.take_all([SIZE])))
    assert [doubt.question for doubt in record.doubts] == [question]
    assert record.sentences(lambda asked: f"pick {asked.field}")[-1] == "Left out n. Pick size."


def test_stated_units_settle_what_the_table_cannot():
    assert read(TIME, "os", ["18"], "months") == [1.5]
    assert read(common.VAF, "vaf", ["0.5"], "%") == [0.005]
    assert read(common.SEX, "sex", ["1", "0"], "1=M, 0=F") == ["male", "female"]
    assert read(common.BIRTH_DATE, "dob", ["01/02/1950"], "month first")[0].month == 1
    with pytest.raises(io.InputError, match="'hours' is no unit of time"):
        read(TIME, "os", ["18"], "hours")


def test_sex_has_its_usual_spellings():
    cells = ["M", "female", "MALE", "f", "Unknown"]
    assert read(common.SEX, "Gender", cells) == ["male", "female", "male", "female", None]


@pytest.mark.parametrize(
    "cell",
    ["1950-03-24", "1950/3/24 08:00", "24.03.1950", "3/24/1950", "24 Mar 1950", "March 24, 1950"],
)
def test_dates(cell):
    assert read(common.BIRTH_DATE, "DOB", [cell, "NA"]) == [pd.Timestamp("1950-03-24"), pd.NaT]


def test_other_columns_settle_the_decimal_mark_and_the_order_of_a_date():
    source = io.Upload("t.csv", b"size;vaf;dob;seen\n1.234;0,5;01/02/1950;24/03/2020\n")
    frame = io.read_table(source, [SIZE, common.BIRTH_DATE])
    assert frame.loc[0, ["size", "birth_date"]].tolist() == [1234, pd.Timestamp("1950-02-01")]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_read_back(hundredths, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in hundredths]
    assert read(SIZE, "size", cells) == [n / 100 for n in hundredths]


def test_two_candidates_are_both_named_and_columns_chooses():
    frame = pd.DataFrame({"VAF": [0.1], "Allele frequency": [0.2]})
    with pytest.raises(io.InputError, match="'VAF' and 'Allele frequency' could each be vaf"):
        io.read_table(frame, [common.VAF])
    chosen = io.read_table(frame, [common.VAF], columns={"vaf": "allele frequency"})
    assert chosen.to_dict("list") == {"vaf": [0.2], "VAF": [0.1]}
    with pytest.raises(io.InputError, match="no columns called 'AF'"):
        io.read_table(frame, [common.VAF], columns={"vaf": "AF"})
    with pytest.raises(io.InputError, match=r"not among our names.*vaf"):
        io.read_table(frame, [common.VAF], columns={"VAF": "vaf"})


def test_other_columns_are_typed_but_codes_stay_text():
    text = (
        "Patient ID\tcode\tTET2\tsize\tok\tseen\tAD\talt\tsize\n"
        "1\t007\t0\t0.5\tTRUE\t2020-01-31\t90,10\t-\t1\n"
        "2\t12\t1\t-\tfalse\tNA\t80,20\tA\t2\n"
    )
    expected = {
        "Patient ID": ["1", "2"],
        "code": ["007", "12"],
        "TET2": [0, 1],
        "size": [0.5, np.nan],
        "ok": [True, False],
        "seen": pd.to_datetime(["2020-01-31", None]),
        "AD": ["90,10", "80,20"],
        "alt": ["-", "A"],
        "size (2)": [1, 2],
    }
    frame = io.read_table(io.Upload("t.tsv", text.encode()))
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))


def test_a_dataframe_is_read_by_its_own_labels_and_left_alone():
    source = pd.DataFrame(
        {"Age": [61, "70", None], "vaf": [0.1, 0.2, 0.3], "arm": pd.Categorical(["a", "b", "a"])},
        index=pd.Index([7.0, 8.0, 9.0], name="patient"),
    )
    before = source.copy()
    frame = io.read_table(source, [common.PERSON, common.AGE, common.VAF])
    assert frame["person"].tolist() == ["7", "8", "9"]
    assert frame["age"].tolist() == pytest.approx([61, 70, np.nan], nan_ok=True)
    assert frame["arm"].dtype == "category"
    frame.loc[0, ["vaf", "arm"]] = [0.9, "b"]
    pd.testing.assert_frame_equal(source, before)
    assert not source.attrs
    with pytest.raises(io.InputError, match="index 12, column 'age': '-1'"):
        io.read_table(pd.DataFrame({"age": [5, -1]}, index=[4, 12]), [common.AGE])


def test_the_record_tells_what_was_done_and_survives_pandas():
    opened = io.Table(
        table("<b>VAF</b> %", ["12", "30"]), [common.VAF], columns={"vaf": "<b>VAF</b> %"}
    )
    vaf = opened.take(common.VAF)
    opened.set_aside(vaf > 0.2, "too large")
    with pytest.warns(io.SetAsideWarning, match=r"1 row \(row 3\): too large"):
        frame = opened.finish({"vaf": vaf})
    record = io.reading(frame)
    assert str(record).splitlines() == [
        "Read 1 row from t.tsv.",
        "Took vaf from column '<b>VAF</b> %' "
        "(converted from percent to fraction, as the header says).",
        "Did not use 'n'.",
        "Set aside 1 row (row 3): too large.",
    ]
    assert record.set_aside.to_dict("list") == {"row": [3], "reason": ["too large"]}
    assert "<b>" not in record._repr_html_()
    assert io.reading(pd.concat([frame, frame.copy()]).head(1)) is record
    assert str(io.reading(pickle.loads(pickle.dumps(frame)))) == str(record)
    assert frame.to_parquet().startswith(b"PAR1")
    with pytest.raises(ValueError, match="no reading record"):
        io.reading(pd.DataFrame())


def test_the_result_can_be_edited():
    frame = io.read_table(io.Upload("t.csv", b"a,b,c,d\n1,0.5,x,2020-01-31\n"))
    frame.loc[0] = [2, 1.5, "y", pd.Timestamp("2021-01-31")]
    assert frame.loc[0, ["a", "b", "c"]].tolist() == [2, 1.5, "y"]
