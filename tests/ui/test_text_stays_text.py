"""Odd names go into every dashboard, and must come out as text in pages, plots and downloads."""

import csv
import html
import zipfile
from importlib import import_module
from io import BytesIO

import pandas as pd
import panel as pn
import pytest
from bokeh import models

from hemaclone import combined, datasets, ehr, io, signatures, ui
from hemaclone.ui import _bokeh

SCRIPT, FORMULA, TEX = ODD = ["<script>alert(1)</script>", "=1+1", r"$$\X{$$@{x}"]


def file(table, **columns):
    """An upload in which the first values of each column take the odd names, in turn."""
    for column, names in columns.items():
        table = table.replace({column: dict(zip(table[column].unique(), names, strict=False))})
    return io.Upload(f"{SCRIPT}.csv", table.to_csv(index=False).encode())


def calls():
    variants = combined.example_person()[0].assign(sex="male")
    return file(variants, person=[SCRIPT], gene=[FORMULA, "DNMT3A"], variant=[SCRIPT, TEX])


def people_and_variants(dashboard):
    people, variants = dashboard.people.PEOPLE, dashboard.people.VARIANTS
    return {"people": file(people, person=ODD), "variants": file(variants, person=ODD, gene=ODD)}


def matrix(dashboard):
    table = dashboard.inputs.matrix_template()
    return file(table.rename(columns=dict(zip(table.columns[1:], ODD, strict=False))))


def gene_sets():
    sets = signatures.simulate_gene_sets().values()
    lines = ["\t".join([name, "", *genes]) for name, genes in zip(ODD, sets, strict=False)]
    return io.Upload(f"{SCRIPT}.gmt", "\n".join(lines).encode())


CASES = {
    "person, typed": ("person", 0, lambda d: {"name": FORMULA + SCRIPT, "visits": "70: none"}),
    "person": ("person", 1, lambda d: {"variants": calls()}),
    "mpn": ("mpn", 1, lambda d: {"file": file(d.TEMPLATE, **{d.TEMPLATE.columns[0]: ODD})}),
    "fitness": ("fitness", 0, lambda d: {"file": calls()}),
    "fitness by gene": (
        "fitness",
        1,
        lambda d: {"file": file(d.fitness.simulate(30, rng=0), gene=ODD)},
    ),
    "risk": ("risk", 1, people_and_variants),
    "subgroups": ("subgroups", 1, lambda d: {"file": file(d.cohorts.template(), person=ODD)}),
    "signatures": ("signatures", 0, lambda d: {"matrix": matrix(d)}),
    "gene sets": ("signatures", 2, lambda d: {"gene_sets": gene_sets()}),
}


def check(tab):
    assert tab.error is None
    page = " ".join(pane.object for pane in tab.view.select(pn.pane.HTML))
    assert SCRIPT in html.unescape(page).lower() and "<script" not in page.lower()

    saved = [button.callback().read() for button in tab._table_grid.select(pn.widgets.FileDownload)]
    rows = csv.reader(b"".join(saved).decode("utf-8-sig").splitlines())
    cells = [cell for row in rows for cell in row]
    assert cells and not [cell for cell in cells if cell.startswith("=")]

    for figure in tab.result.figures.values():
        plot = _bokeh.draw(figure).state
        # Bokeh reads TeX in these if they are bare strings, and markup in a tooltip's template.
        axes = [[axis.axis_label, *axis.major_label_overrides.values()] for axis in plot.axis]
        texts = [plot.title.text, *(text for axis in axes for text in axis)]
        texts += [str(tool.tooltips) for tool in plot.select(models.HoverTool)]
        assert not [t for t in texts if isinstance(t, str) and ("$$" in t or "<" in t)]
    if tab.result.figures:
        assert ui.png(*tab.result.figures.values()).data  # matplotlib would refuse TEX as TeX


@pytest.mark.parametrize(("package", "position", "values"), CASES.values(), ids=CASES)
def test_odd_names_stay_text(package, position, values, monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)
    dashboard = import_module(f"pages.{package}")
    tab = dashboard.tabs()[position]
    tab.set(**values(dashboard))
    check(tab)


def test_the_odd_name_of_a_blood_test_stays_text(tmp_path):
    ehr.simulate(300, cases=0.1, folder=tmp_path)
    content = BytesIO()
    labs = pd.read_parquet(tmp_path / "labs" / "0.parquet").astype({"test": str})
    labs.replace({"test": {"RDW (%)": TEX}}).to_parquet(tmp_path / "labs" / "0.parquet")
    with zipfile.ZipFile(content, "w") as archive:
        for path in tmp_path.rglob("*.parquet"):
            archive.write(path, path.relative_to(tmp_path))
    first, second = import_module("pages.ehr").tabs()
    first.set(file=io.Upload(f"{SCRIPT}.zip", content.getvalue()))
    second.open()
    assert any(
        TEX in text for _, text in ui.theme.frame_of(second.result.figures["Importances"]).yticks
    )
    check(second)
