"""Each real notebook writes a report from the small files that one clinic would bring."""

import nbformat
import pandas as pd
import pytest
from typer.testing import CliRunner

from hemaclone import combined, ehr, fitness, mpn, risk, signatures, subgroups
from hemaclone.launcher import files
from hemaclone.launcher.cli import app
from hemaclone.launcher.execute import execute

SCRIPT = "<script>alert(1)</script>"


def expression_tables():
    expression, clinical = signatures.simulate(40, genes=1000, rng=0)
    clinical = clinical.rename(columns={"sample": "person", "time": "OS years"})
    return [expression.T.rename_axis("person").reset_index(), clinical]


TABLES = {
    "signatures": expression_tables,
    "person": lambda: combined.example_person(),
    "subgroups": lambda: [
        subgroups.pretrained().simulate(200)[["person", "age", "sex", "TP53", "NPM1", "TET2"]]
    ],
    "mpn": lambda: [mpn.simulate(mpn.JAK2, 1, rng=0)],
    "fitness": lambda: [fitness.simulate(2, visits=2, rng=1).drop(columns="consequence")],
    "panel": lambda: [fitness.simulate(2, visits=2, rng=1)],
    "risk": lambda: [
        table.filter(regex="^(?!rdw|cohort)") for table in risk.simulate(25, 90, rng=0)
    ],
}


@pytest.mark.parametrize("analysis", TABLES)
def test_report_on_a_small_table(analysis, tmp_path):
    arguments = ["report", analysis, "--out", str(tmp_path / "report.html")]
    for number, table in enumerate(TABLES[analysis]()):
        table.assign(person=SCRIPT + table["person"]).to_csv(
            tmp_path / f"{number}.csv", index=False
        )
        arguments += ["--data", str(tmp_path / f"{number}.csv")]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0, result.output
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Your own" in page and "data:image/png" in page and "<script" not in page
    assert len(list(tmp_path.glob("report-*.csv"))) >= 3


def test_report_on_a_folder_of_records(tmp_path):
    ehr.simulate(1000, folder=tmp_path / "records", cases=0.05)
    arguments = ["--data", str(tmp_path / "records"), "--out", str(tmp_path / "report.html")]
    result = CliRunner().invoke(app, ["report", "ehr", *arguments])
    assert result.exit_code == 0, result.output
    assert "1,000 people" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "report-attrition.csv").exists()


SPARSE = {
    "two visits": lambda: fitness.simulate(3, visits=2, synonymous=0, rng=1),
    "one call": lambda: pd.DataFrame(
        [{"person": "A", "age": 70, "gene": "TET2", "variant": "Q108fs", "vaf": 0.05}]
    ),
}


@pytest.mark.parametrize("table", SPARSE)
def test_fitness_notebook_skips_what_a_table_cannot_support(table, tmp_path):
    """Run All includes the lessons, which a report on a user's file leaves out."""
    SPARSE[table]().to_csv(tmp_path / "calls.csv", index=False)
    notebook = nbformat.read(files.analyses()["fitness"], as_version=4)
    notebook = execute(notebook, {"data": str(tmp_path / "calls.csv"), "tables": str(tmp_path)})
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "The person in your table" in printed and "UKCTOCS" not in printed
    skipped = " ".join(line for line in printed.splitlines() if line.startswith("Skipped."))
    assert all(part in skipped for part in ("backtest", "drift", "least squares"))
    assert (tmp_path / "relations.csv").exists() and (tmp_path / "trees.csv").exists()
