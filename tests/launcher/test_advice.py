"""The flag in a message is taken as it stands, and gets the answer from the shipped notebooks."""

import re
import shlex
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from typer.testing import CliRunner

from hemaclone import io, risk, signatures
from hemaclone.launcher import files, parameters
from hemaclone.launcher.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")

CALLS = pd.DataFrame(
    {"person": "A", "age": [66, 72], "gene": "SRSF2", "variant": "P95H", "vaf": [0.02, 0.07]}
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(name, table):
    """The table as the second of two sheets that could each be it."""
    with pd.ExcelWriter(name) as book:
        table.head(1).to_excel(book, sheet_name="Old", index=False)
        table.to_excel(book, sheet_name="New", index=False)
    return name


def advised(message, answer):
    """The message's flag, with the answer in place of its placeholder."""
    flag, pair = shlex.split(re.search(r"(--\w+ \S+?)=(HEADER|UNIT|VALUE)", message)[1])
    return [flag, f"{pair}={answer}"]


def test_a_report_on_two_files_is_reached_by_following_each_message():
    calls = workbook("calls.xlsx", CALLS.rename(columns={"vaf": "Size"}))
    people = workbook("people.xlsx", pd.DataFrame({"person": ["A"], "age": 74, "sex": "female"}))
    command = ["report", "person", "--data", calls, "--data", people]
    for answer in ("New", "New", "Size"):
        command += advised(CliRunner().invoke(app, command).stderr, answer)
    assert command[6:] == shlex.split(
        "--option sheet=New --option people:sheet=New --column vaf=Size"
    )
    assert CliRunner().invoke(app, command).exit_code == 0
    assert "aged 74, female" in Path("person-report.html").read_text("utf-8")


def tables(analysis):
    """Each file's table, and where the notebook keeps what it has read."""
    if analysis == "mpn":
        return {"data": CALLS[["age", "vaf"]]}, "patients"
    if analysis == "risk":
        return dict(zip(["data", "variants"], risk.simulate(20, 40, rng=0), strict=True)), "cohort"
    if analysis == "signatures":
        matrix, clinical = signatures.simulate(24, rng=0)
        clinical = clinical[["sample", "time", "event"]].rename(columns={"time": "OS_years"})
        return {"data": matrix.head(400).reset_index(), "clinical": clinical}, "patients"
    sheet = pd.DataFrame({"sample": ["x", "y"], "person": "A", "age": [66, 72]})
    calls = CALLS.drop(columns=["person", "age"]).assign(sample=["x", "y"])
    return {"data": calls, "samples": sheet}, "variants"


@pytest.mark.parametrize("analysis", ["mpn", "fitness", "risk", "signatures", "panel"])
def test_every_file_of_a_notebook_can_be_given_its_sheet(analysis, python_wording):
    notebook = nbformat.read(files.analyses()[analysis], as_version=4)
    cell, (given, result) = parameters.cell_of(notebook), tables(analysis)
    data = [f"{name}={workbook(f'{name}.xlsx', table)}" for name, table in given.items()]
    parameters.word_for(cell, parameters.choose(cell, data=data).files)

    def read(options):
        chosen, names = parameters.choose(cell, data=data, options=options), {}
        for each in (each for each in notebook.cells if each.cell_type == "code"):
            # A cell's last lines may draw, which is slow and not in question here.
            exec(each.source.partition("\nui.png")[0], names)
            if each.source == cell:
                names |= chosen.files | chosen.settings
            if result in names:
                return names[result]
        return None

    options = ["sheet=New"] * (analysis == "signatures")  # a matrix has no names to tell it by
    while len(options) < len(given):
        with pytest.raises(io.InputError) as refusal:
            read(options)
        flag, pair = advised(str(refusal.value), "New")
        assert flag == "--option"
        options.append(pair)
    found = read(options)
    assert len(getattr(found, "rows", found)) == len(given.get("clinical", given["data"]))
