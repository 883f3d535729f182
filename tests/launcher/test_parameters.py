from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone.io import InputError, Question
from hemaclone.launcher import LauncherError
from hemaclone.launcher.parameters import choose, word_for

pytestmark = pytest.mark.usefixtures("python_wording")

CELL = """
data = None  # a comment
samples: str | None = None
columns = None
limit = None
seed = 0
label = "JAK2"
fetal = True
tables = None
"""
TWO_FILES = """
data = None; samples = None; scores = None
columns = None; units = None; options = {"data": {}, "samples": {}}
"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b", "samples=c"):
        Path(name).touch()


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (["a", "b"], {"data": "a", "samples": "b"}),
        (["samples=a", "b"], {"data": "b", "samples": "a"}),
        (["a", "data=b"], {"data": "b", "samples": "a"}),
        (["samples=c"], {"data": "samples=c"}),
    ],
)
def test_files_go_by_name_and_then_in_order(files, data, expected):
    assert choose(CELL, data=data).files == expected


def test_settings_take_the_kind_of_their_default():
    chosen = choose(CELL, settings=["limit=2e-2", "seed = 3", "label=12", "fetal=FALSE"])
    assert chosen.settings == {"limit": 0.02, "seed": 3, "label": "12", "fetal": False}


def test_a_setting_is_never_run_as_code():
    assert choose(CELL, settings=["limit=print(1)"]).settings == {"limit": "print(1)"}


@given(st.floats(allow_nan=False, allow_infinity=False) | st.integers())
def test_numbers_arrive_unchanged(number):
    assert choose(CELL, settings=[f"seed={number}"]).settings == {"seed": number}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": ["a", "b", "a"]}, "Too many --data files. This analysis takes: data, samples"),
        ({"data": ["data=a", "data=b"]}, "names 'data' twice"),
        ({"data": ["a"], "columns": ["age"]}, "takes a name, an = sign and a value"),
        ({"data": ["a"], "units": ["age=days"]}, "takes no --unit"),
        ({"columns": ["age=Age"]}, "Name the file with --data"),
        ({"settings": ["tables=x"]}, "This analysis has: limit, seed, label, fetal"),
        ({"settings": ["seed=0,5"]}, "seed must be a number"),
        ({"settings": ["fetal=no"]}, "fetal must be true or false"),
    ],
)
def test_mistakes_are_explained(files, options, message):
    with pytest.raises(LauncherError, match=message):
        choose(CELL, **options)


@pytest.mark.parametrize(
    ("question", "phrase"),
    [
        (Question("columns", "age", ("a", "b")), "add --column age=HEADER"),
        (Question("units", "vaf", ("a", "b")), "add --unit vaf=UNIT with 'a' or 'b'"),
        (Question("units", "event", example="1=dead, 0=alive"), "--unit event='1=dead, 0=alive'"),
        (Question("units"), "change --unit"),
        (Question("scale", choices=("a", "b")), "add --set scale=VALUE with 'a' or 'b'"),
        (Question("samples"), "add --data samples=FILE"),
        (Question("sheet", choices=("a",)), "run the analysis in Python and pass sheet='a'"),
    ],
)
def test_a_question_names_only_an_option_that_the_analysis_takes(question, phrase):
    word_for("data = None; samples = None; columns = None; units = None; scale = None", {})
    assert str(question).endswith(phrase)


@pytest.mark.parametrize(
    ("source", "question", "advice"),
    [
        ("a", Question("columns", "age", ("x",)), " Add --column age=HEADER."),
        ("b, sheet 'One'", Question("columns", "age", ("x",)), " Add --column samples:age=HEADER."),
        ("a", Question("sheet", choices=("One",)), " Add --option sheet=VALUE with 'One'."),
        ("b", Question("sheet", choices=("One",)), " Add --option samples:sheet=VALUE with 'One'."),
        (
            "a",
            Question("units", "sex", ("m",), codes=("1",)),
            " Add --unit sex=1=MEANING with 'm'.",
        ),
        ("a", Question("columns", "age"), ""),
        ("c", Question("columns", "age", ("x",)), ""),
    ],
)
def test_a_flag_names_the_file_that_it_is_for(source, question, advice):
    word_for(TWO_FILES, {"data": "folder/a", "samples": "b", "scores": "c"})
    assert str(InputError("Bad.", source=source, question=question)) == f"{source}: Bad.{advice}"


def test_two_tables_of_one_workbook_are_told_apart_by_their_sheets():
    word_for(TWO_FILES, {"data": "a", "samples": "a", "options": {"data": {"sheet": "One"}}})
    sheet, age = Question("sheet", choices=("Two",)), Question("columns", "age", ("x",))
    assert "samples:sheet=" in str(InputError("Bad.", source="a", question=sheet))
    assert "--column age=" in str(InputError("Bad.", source="a, sheet 'One'", question=age))


def test_each_file_gets_its_own_options(files):
    chosen = choose(
        TWO_FILES,
        data=["a", "b"],
        columns=["age=A", "data:person=none", "samples:age=B"],
        units=["samples:age=months"],
        options=["sheet=2021", "samples:sheet=Two"],
    )
    assert chosen.settings == {
        "columns": {"age": "A", "person": None},
        "options": {
            "data": {"sheet": "2021"},
            "samples": {"columns": {"age": "B"}, "units": {"age": "months"}, "sheet": "Two"},
        },
    }
    with pytest.raises(LauncherError, match="--data samples=FILE"):
        choose(TWO_FILES, data=["a"], columns=["samples:age=B"])
    with pytest.raises(LauncherError, match="'scores' takes no --column"):
        choose(TWO_FILES, data=["scores=a"], columns=["scores:age=B"])
