"""The examples in docs/input.md run, and give what the page shows."""

import re
from pathlib import Path

import pytest

from hemaclone import io

PAGE = Path(__file__).parents[2] / "docs" / "input.md"


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
@pytest.mark.parametrize(
    ("heading", "files", "result", "rows"),
    [
        ("Variants", ["variants.csv"], "variants", 3),
        ("Whose the calls", ["serial.csv"], "variants", 3),
        ("Chromosomal changes", ["changes.csv"], "variants", 4),
        ("A column for each visit", ["visits.csv"], "variants", 3),
        ("MAF, ANNOVAR", ["archer/S1.vcf.summary.tsv", "sheet.csv"], "variants", 1),
        ("VCF", ["calls.vcf", "samples.csv"], "variants", 4),
        ("People", ["people.csv"], "people", 2),
        ("Risk cohorts", ["people.csv", "variants.csv"], "rows", 3),
        ("Errors as data", [], "io.read_table(upload, fields, units={'time': 'days'})", 1),
        ("MPN patients", ["patients.csv"], "io.reading(patients)", None),
    ],
)
def test_example(heading, files, result, rows, tmp_path, monkeypatch):
    sections = re.split(r"^#+ ", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)
    (section,) = (text for text in sections if text.startswith(heading))
    blocks = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    for name, content in zip(files, blocks, strict=False):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
    code, *shown = blocks[len(files) :]
    names = {"io": io}
    exec(code, names)
    value = eval(result, names)
    assert rows is None or len(value) == rows
    assert shown in ([], [f"{value.to_string() if rows else value}\n"])
