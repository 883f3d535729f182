"""Errors and readings as data: what they carry, and that their questions can be answered."""

import pickle
from io import BytesIO

import pandas as pd
import pytest

from hemaclone import io
from hemaclone.io import cells, common

TIME = common.duration("time")
DATE = io.Date("date")


def upload(text, name="a.csv"):
    return io.Upload(name, text.encode())


def workbook(**sheets):
    with pd.ExcelWriter(content := BytesIO()) as book:
        for name, columns in sheets.items():
            pd.DataFrame(columns).to_excel(book, sheet_name=name, index=False)
    return io.Upload("a.xlsx", content.getvalue())


def refusal(reader, *arguments, **options):
    with pytest.raises(io.InputError) as caught:
        reader(*arguments, **options)
    return caught.value


def test_an_error_carries_its_place_and_question_through_pickle():
    raised = refusal(io.read_table, upload("ID,Time\nA,\nB,9"), [TIME])
    error = pickle.loads(pickle.dumps(raised))
    assert (error.source, error.row, error.column, error.field) == ("a.csv", 3, "Time", "time")
    assert error.problem == "'9' has no unit."
    assert error.question == io.Question("units", "time", ("years", "months", "weeks", "days"))
    assert str(error) == str(raised)


def test_a_plain_message_stays_as_it_is_and_can_be_placed():
    error = io.InputError("Too {many}.")
    assert str(error.at(source="a.vcf", row=4, row_word="line")) == "a.vcf, line 4: Too {many}."
    assert str(error) == str(pickle.loads(pickle.dumps(error))) == "Too {many}."


def test_each_interface_words_the_question(monkeypatch):
    error = refusal(io.read_variants, upload("Symbole,VAF\nTET2,0.1"))
    assert str(error).endswith("Name one 'gene', or pass columns={'gene': ...}.")
    assert error.worded(lambda q: f"pick {q.field}").endswith("Name one 'gene', or pick gene.")
    monkeypatch.setattr(io.Question, "wording", lambda q: f"add --column {q.field}=...")
    assert str(error).endswith("Name one 'gene', or add --column gene=....")


@pytest.mark.parametrize(
    ("text", "field", "options", "choices"),
    [
        ("Time\n9", TIME, {}, ("years", "months", "weeks", "days")),
        ("Time\n9", TIME, {"units": {"time": "eons"}}, ("years", "months", "weeks", "days")),
        ("Date\n01/02/2024", DATE, {}, ("day first", "month first")),
        ("Date\n01/02/2024", DATE, {"units": {"date": "x"}}, ("day first", "month first")),
        ("AF,VAF,x\n0.1,0.2,0.3", common.VAF, {}, ("AF", "VAF")),
        ("a,b\n1,2", common.count("n", required=True), {}, ("a", "b")),
        ("a,b\n1,2", common.count("n"), {"columns": {"n": "c"}}, ("a", "b")),
    ],
)
def test_every_choice_settles_its_question(text, field, options, choices):
    question = refusal(io.read_table, upload(text), [field], **options).question
    assert question.choices == choices
    for choice in choices:
        table = io.read_table(upload(text), [field], **{question.option: {question.field: choice}})
        assert table[field.name].notna().all()


def test_a_coding_lists_the_columns_codes():
    source = upload("Sex\n2\n1\nNA\n2")
    question = refusal(io.read_table, source, [common.SEX]).question
    assert (question.codes, question.choices) == (("2", "1"), ("male", "female"))
    table = io.read_table(source, [common.SEX], units={"sex": question.example})
    assert table["sex"][:2].tolist() == ["female", "male"]


@pytest.mark.parametrize("sheet", [None, "third"])
def test_sheets_are_offered(sheet):
    book = workbook(one={"Gene": ["TET2"], "VAF": [0.1]}, two={"Gene": ["JAK2"], "VAF": [0.2]})
    error = refusal(io.read_variants, book, sheet=sheet)
    assert (error.source, error.question) == ("a.xlsx", io.Question("sheet", None, ("one", "two")))


def test_samples_under_a_persons_header_are_asked_about():
    calls, sheet = upload("ID,Gene\nS1,TET2"), upload("Sample,Patient,Age\nS1,A,70", "sheet.csv")
    question = refusal(io.read_variants, calls, samples=sheet).question
    assert question == io.Question("columns", "sample", ("ID", "Gene"))
    variants = io.read_variants(calls, {"sample": "ID"}, samples=sheet)
    assert variants[["person", "age", "sample"]].to_numpy().tolist() == [["A", 70, "S1"]]


def test_visits_may_be_named_after_their_samples():
    calls, wide = upload("Patient,Gene,S1,S2\nA,TET2,0.1,0.2"), {"vaf": ["S1", "S2"]}
    sheet = "Sample,Patient,Age\nS1,A,70"
    variants = io.read_variants(calls, wide, samples=upload(f"{sheet}\nS2,A,73"))
    assert variants[["sample", "age"]].to_numpy().tolist() == [["S1", 70], ["S2", 73]]
    error = refusal(io.read_variants, calls, wide, samples=upload(sheet))
    assert "no row for sample 'S2'" in error.problem


def test_samples_may_be_named_after_their_people():
    variants = io.read_variants(upload("Sample,Gene\nA,TET2"), samples=upload("Patient,Age\nA,70"))
    assert variants[["person", "age"]].to_numpy().tolist() == [["A", 70]]


def test_a_reading_holds_what_was_inferred_and_not_what_was_stated():
    source = upload("VAF,Date,Time (days)\n12,31/01/2024,9")
    record = io.reading(io.read_table(source, [common.VAF, DATE, TIME]))
    assert record.questions == (
        io.Question("units", "vaf", ("fraction", "percent"), answer="percent"),
        io.Question("units", "date", ("day first", "month first"), answer="day first"),
    )
    stated = io.reading(io.read_table(source, [common.VAF], units={"vaf": "percent"}))
    assert (record.answer("units", "vaf"), stated.answer("units", "vaf")) == ("percent", None)


def test_a_reading_holds_the_sheet_that_it_chose():
    book = workbook(cover={"Notes": ["none"]}, calls={"Gene": ["TET2"], "VAF": [0.1]})
    assert io.reading(io.read_variants(book)).answer("sheet") == "calls"


def test_each_file_keeps_its_own_answers():
    files = [upload("Gene,VAF\nTET2,12"), upload("Gene,VAF (%)\nJAK2,3", "b.csv")]
    parts = io.reading(io.read_variants(files)).parts
    assert {p.source: p.answer("units", "vaf") for p in parts} == {
        "a.csv": "percent",
        "b.csv": None,
    }


def test_a_block_of_a_longer_file_is_numbered_as_the_file_is():
    def find(text):
        return cells.find_in_file(upload(f"Title\na,b,c\n{text}"), None, str.isalpha, skipped=100)

    layout = find("1,2,3\na,b,c\n4,5,6\nTotal,7,9\n* a note")
    assert (list(layout.rows), layout.summary_rows) == ([103, 105], [106])
    assert layout.notes == [
        "The header is row 2; what is above it was skipped.",
        "Skipped the header where it comes again (row 104).",
        "Row 107 was skipped as a footnote.",
    ]
    assert refusal(find, "1,2,3\n4,5,6,7").row == 104
