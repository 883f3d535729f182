"""``hemaclone report``, end to end on a small notebook."""

import html
import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from hemaclone import io
from hemaclone.launcher.cli import app

pytestmark = pytest.mark.usefixtures("toy")


def report(*arguments):
    return CliRunner().invoke(app, ["report", *arguments], catch_exceptions=False)


def folder():
    return {path.name: path.read_text("utf-8") for path in Path().iterdir()}


def test_with_no_data_it_runs_here_whatever_kernels_are_installed(tmp_path, monkeypatch):
    kernel = tmp_path / "jupyter" / "kernels" / "python3" / "kernel.json"
    kernel.parent.mkdir(parents=True)
    kernel.write_text(json.dumps({"argv": [str(tmp_path / "no-python")], "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    Path("pandas.py").write_text("raise SystemError('a script of the user')")

    assert report("toy").stdout == "Wrote toy-report.html\nWrote toy-report-summary.csv\n"
    assert "a lesson" in folder()["toy-report.html"]
    assert ">Warning: Few people<" in folder()["toy-report.html"]
    assert "published" in folder()["toy-report-summary.csv"]


def test_the_users_file_and_options_arrive_and_stay_text():
    name = '<i>{Zoë\'s} "1" = $x$.csv'
    Path(name).write_text("person,age\n<script>alert(1)</script>,50\n=1+1,60\n")
    options = ["--column", "age=Âge \\ {y}", "--unit", "age=months", "--set", "scale=4"]
    assert report("toy", "--data", name, "--out", "{my} #1.html", *options).exit_code == 0

    page = folder()["{my} #1.html"]
    assert "given {'age': 'Âge \\\\ {y}'} {'age': 'months'} 2.5" in html.unescape(page)
    assert name in html.unescape(page)
    assert "&lt;script&gt;alert(1)" in page
    assert 'href="./%7Bmy%7D%20%231-summary.csv"' in page
    for absent in ("<script", "<i>", "a lesson", "RuntimeError", str(Path.cwd())):
        assert absent not in page
    assert "'=1+1" in folder()["{my} #1-summary.csv"]


def test_a_bad_file_gets_its_message_alone_and_the_earlier_report_stays(capfd):
    Path("empty.csv").touch()
    Path("toy-report.html").write_text("earlier")
    with pytest.raises(io.InputError) as expected:
        io.read_table("empty.csv")

    result = report("toy", "--data", "empty.csv")
    assert (result.exit_code, result.output) == (1, f"{expected.value}\n")
    assert capfd.readouterr().err == ""
    assert folder() == {"empty.csv": "", "toy-report.html": "earlier"}


def test_an_interruption_while_saving_leaves_the_earlier_report(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    earlier = {"toy-report.html": "earlier", "toy-report-summary.csv": "earlier"}
    for name, text in earlier.items():
        Path(name).write_text(text)
    monkeypatch.setattr("hemaclone.io.output.os", SimpleNamespace(fsync=interrupt))
    assert report("toy").exit_code == 130
    assert folder() == earlier


def test_a_remedy_is_given_as_an_option():
    Path("people.csv").write_text("person,years\nA,50\n")
    message = report("toy", "--data", "people.csv").stderr
    assert "--column age=HEADER" in message
    assert "columns=" not in message


def test_any_other_error_shows_its_cell():
    result = report("toy", "--set", "scale=0")
    assert result.exit_code == 1
    assert "10 / scale" in result.stderr
    assert result.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert folder() == {}


def test_a_result_never_replaces_the_users_file():
    Path("x-summary.csv").write_text("person,age\nA,50\n")
    result = report("toy", "--data", "x-summary.csv", "--out", "x.html")
    assert "would overwrite your file x-summary.csv" in result.stderr
    assert folder() == {"x-summary.csv": "person,age\nA,50\n"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tyo"], "There is no analysis 'tyo'. Choose from: toy."),
        (["toy", "--data", "absent.csv"], "There is no file absent.csv"),
        (["toy", "--out", "patients.csv"], "ends in .html"),
        (["toy", "--out", "absent/report.html"], "absent is not a folder"),
    ],
)
def test_a_mistaken_command_is_explained(arguments, message):
    result = report(*arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert folder() == {}
