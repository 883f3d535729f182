from pathlib import Path

import pytest
from typer.testing import CliRunner

from hemaclone.launcher.cli import app


@pytest.fixture
def opened(monkeypatch):
    folders = []
    monkeypatch.setattr("hemaclone.launcher.lab.open_lab", lambda path, **_: folders.append(path))
    return folders


def test_notebooks_are_copied_once_and_never_overwritten(toy, opened):
    copy = Path("my course", "day 1", toy.name)
    CliRunner().invoke(app, ["lab", str(copy.parent)])
    assert copy.read_bytes() == toy.read_bytes()

    copy.write_text("my notes")
    again = CliRunner().invoke(app, ["lab", str(copy.parent)])
    assert again.stdout == f"Kept your {copy}\n"
    assert copy.read_text() == "my notes"
    assert opened == [copy.parent] * 2


def test_a_file_in_place_of_the_folder_is_explained(toy, opened):
    Path("taken").touch()
    result = CliRunner().invoke(app, ["lab", "taken"])
    assert (result.exit_code, opened) == (1, [])
    assert "Could not copy the notebooks to taken" in result.stderr
