import warnings

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from hemaclone.io import InputError, Question
from hemaclone.launcher import files

PARAMETERS = "data = None\ncolumns = None\nunits = None\nscale = 1\ntables = None"
ANALYSIS = """
import warnings
import pandas as pd
from hemaclone import io, ui
fields = [io.Number("age", required=True)]
people = io.read_table(data, fields) if data else pd.DataFrame({"person": ["published"]})
print("given", columns, units, 10 / scale)
warnings.warn("Few people")
people
"""


@pytest.fixture
def python_wording(monkeypatch):
    """Undo `word_for`, which is meant for a kernel of its own."""
    monkeypatch.setattr(Question, "wording", Question.wording)
    monkeypatch.setattr(InputError, "__str__", InputError.__str__)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Ship one small analysis, and work in an empty folder."""

    def tagged(source, tag):
        return new_code_cell(source, metadata={"tags": [tag]})

    cells = [
        new_markdown_cell("# A toy analysis"),
        tagged(PARAMETERS, "parameters"),
        new_code_cell(ANALYSIS),
        tagged("raise RuntimeError('widget')", "interactive"),
        tagged("raise RuntimeError('solution')", "exercise"),
        tagged("print('a lesson')", "published-only"),
        new_code_cell("ui.export(tables, {'summary': people})"),
    ]
    kernel = {"name": "uninstalled", "display_name": "Another Python", "language": "python"}
    for name in ("notebooks", "work"):
        (tmp_path / name).mkdir()
    path = tmp_path / "notebooks" / "01_toy.ipynb"
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    monkeypatch.setattr(files, "notebooks_dir", lambda: path.parent)
    monkeypatch.chdir(tmp_path / "work")
    return path
