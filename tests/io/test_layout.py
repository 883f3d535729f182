"""A table gives the same result however it was saved."""

import gzip
import zipfile
from io import BytesIO

import pandas as pd
import pytest
import xlsxwriter

from hemaclone import io
from hemaclone.io import common, sources

FIELDS = [common.PERSON, common.AGE, common.VAF]
CLEAN = "ID,Age,VAF\n007,61.5,0.12\nZoë,70,0.3\nP3,55,0.025\n"
EXPECTED = pd.DataFrame(
    {"person": ["007", "Zoë", "P3"], "age": [61.5, 70, 55], "vaf": [0.12, 0.3, 0.025]}
)
ROWS = [["ID", "Age", "VAF"], ["007", 61.5, 0.12], ["Zoë", 70, 0.3], ["P3", 55, 0.025]]


def upload(content):
    return io.Upload("t.csv", content.encode() if isinstance(content, str) else content)


def workbook(**sheets):
    buffer = BytesIO()
    with pd.ExcelWriter(buffer, engine="xlsxwriter") as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted after spaces": "\n".join(
        ", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.split()
    ),
    "bare CR": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\r\n\r\n,,\r\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.split()),
    "title and footnote": f"Table 1, our cohort\n\n{CLEAN}\n* VAF, by ddPCR\n",
    "export details": f"Exported by,Lab\nDate,2024-01-31\n\n{CLEAN}",
    "group names": f"Patient,Patient,\n{CLEAN}",
    "comments": f"#Name,Age in years,Size\n#STRING,NUMBER,NUMBER\n{CLEAN}",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Excel": workbook(data=[["Our cohort"], [], *ROWS]),
    "Parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet(),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_table(form):
    pd.testing.assert_frame_equal(io.read_table(upload(SAVED[form]), FIELDS), EXPECTED)
    general = io.read_table(upload(SAVED[form]))
    pd.testing.assert_frame_equal(general, EXPECTED.set_axis(ROWS[0], axis="columns"))


def test_utf8_is_never_taken_for_another_encoding():
    frame = io.read_table(upload("id,note\nZoë Müller,讣骏幢焙\nP2,café\n"))
    assert frame.iloc[0].tolist() == ["Zoë Müller", "讣骏幢焙"]


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_header_with_no_field_for_the_row_id(separator):
    frame = io.read_table(upload('"a" "b"\n"P1" 0 1\n"P2" 1 1\n'.replace(" ", separator)))
    assert frame.to_dict("list") == {"row id": ["P1", "P2"], "a": [0, 1], "b": [1, 1]}


def test_short_rows_are_padded_in_place():
    frame = io.read_table(upload("a,b,c\n1,2,x\n3\n4,5,y\n6,7,z\n"))
    assert frame["a"].tolist() == [1, 3, 4, 6]
    assert frame["c"].tolist() == ["x", None, "y", "z"]


def test_a_first_row_of_text_is_not_taken_for_the_header():
    frame = io.read_table(upload("id,dose,site\n\nP1,high,arm\nP2,5,leg\nP3,low,arm\n"))
    assert frame["id"].tolist() == ["P1", "P2", "P3"]


def test_a_row_of_units_converts_the_values():
    frame = io.read_table(upload("age,vaf\nmonths,%\n720,0.5\n"), FIELDS)
    assert frame.iloc[0].tolist() == [60, 0.005]


def test_summary_rows_are_set_aside_but_initials_are_not():
    with pytest.warns(io.SetAsideWarning, match="row 5 and 6.*summary"):
        assert len(io.read_table(upload(CLEAN + "Mean,62,0.15\nSD,7,0.1\n"))) == 3
    assert len(io.read_table(upload(CLEAN + "SD,70,0.1\n"))) == 4


@pytest.mark.parametrize(
    "content",
    [
        'Title\n\nID,Age,VAF\n"two\nlines",61,0.1\n\nP2,old,0.2\n',
        workbook(data=[["Title"], [], *ROWS[:2], [], ["P2", "old", 0.2]]),
    ],
    ids=["csv", "xlsx"],
)
def test_rows_are_numbered_as_a_spreadsheet_shows_them(content):
    with pytest.raises(io.InputError, match=r"t\.csv, row 6, column 'Age': 'old' is not a number"):
        io.read_table(upload(content), FIELDS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("age,vaf", "has no rows"),
        ("61,0.1\n70,0.2\n", "not column names"),
        ("age,vaf\n61,0.1\n70,0,2\n55,0.3\n", "row 3: 3 cells under a header of 2"),
        ("age,vaf\n61,0,1\n70,0,2\n", "row 2: 3 cells"),
        ('age,note\n61,"open\n70,x\n55,y\n', "row 2.*quotation mark"),
        ('a,b,c,note\n1,2,3,"\n4,5,6,"\n7,8,9,x\n', "row 2.*quotation mark"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (SAVED["Parquet"][:-9], "cut short"),
        (SAVED["Excel"][:-99], "not a workbook"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "bytes",
)
def test_broken_files_are_refused_with_the_cause(content, message):
    with pytest.raises(io.InputError, match=message):
        io.read_table(upload(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(io.InputError, match=r"absent\.csv"):
        io.read_table(tmp_path / "absent.csv")


def test_the_sheet_with_the_fields_is_read_and_two_are_asked_about():
    covered = upload(workbook(cover=[["Exported"], ["today"]], data=ROWS))
    pd.testing.assert_frame_equal(io.read_table(covered, FIELDS), EXPECTED)
    with pytest.warns(io.SetAsideWarning, match="not 'cover'"):
        assert len(io.read_table(covered)) == 3
    both = upload(workbook(JAK2=ROWS, CALR=ROWS[:2]))
    with pytest.raises(io.InputError, match="'JAK2' and 'CALR' could each be"):
        io.read_table(both, FIELDS)
    assert len(io.read_table(both, FIELDS, sheet="CALR")) == 1


def with_cell(place, value, number_format="General"):
    """A workbook of one person, with one more cell."""
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["age", "VAF (%)"])
        sheet.write_row("B3", [61, 12])
        sheet.write(place, value, book.add_format({"num_format": number_format}))
    return io.Upload("one.xlsx", content.getvalue())


@pytest.mark.parametrize(
    ("value", "number_format", "vaf"),
    [
        (0.15, "0%", 0.15),
        (0.0015, "0%", 0.0015),
        (0.15, "0.0%;[Red]-0.0%", 0.15),
        (0.15, '0.00"%"', 0.0015),
        (15, r"0\%", 0.15),
        (0.15, "0.00_%", 0.0015),
        (0.15, "General", 0.0015),
    ],
)
def test_a_cell_means_what_the_spreadsheet_shows(value, number_format, vaf):
    book = with_cell("C3", value, number_format)
    assert io.read_table(book, FIELDS)["vaf"].tolist() == pytest.approx([vaf])


def test_zeros_that_a_format_puts_before_a_code_are_kept():
    assert io.read_table(with_cell("B3", 7, "000"))["age"].tolist() == ["007"]


@pytest.mark.parametrize("place", ["Z1048576", "XFD1048576", "XFD500"])
def test_a_stray_far_cell_is_named_before_it_fills_memory(place):
    with pytest.raises(io.InputError, match=f"as far as {place}, but"):
        io.read_table(with_cell(place, " "))
    assert len(io.read_table(with_cell(place, None, "0%"))) == 1  # a format alone fills nothing


def test_stray_cells_on_several_sheets_add_up():
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for _ in range(3):
            book.add_worksheet().write("Z30000", " ")
    with pytest.raises(io.InputError, match="as far as Z30000, but"):
        io.read_table(io.Upload("three.xlsx", content.getvalue()))


def test_size_limits_hold_for_uploads_files_and_what_they_unpack_to(monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "MAX_UPLOAD_BYTES", 10_000)
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 100_000)
    large = b"a,b\n" + b"1,2\n" * 30_000
    (tmp_path / "large.csv").write_bytes(large)
    archive = BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", large)
    packed = [
        gzip.compress(large),
        archive.getvalue(),
        pd.DataFrame({"a": [0] * 20_000}).to_parquet(),
    ]
    with pytest.raises(io.InputError, match=r"limit of 0\.01 MB"):
        io.read_table(upload(large[:20_000]))
    for source in [tmp_path / "large.csv", *map(upload, packed)]:
        with pytest.raises(io.InputError, match=r"limit of 0\.1 MB"):
            io.read_table(source)
