"""Run an analysis on the user's files and save its report and tables."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from jinja2 import Environment, PackageLoader
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from hemaclone import io
from hemaclone.launcher import LauncherError
from hemaclone.launcher.execute import execute
from hemaclone.launcher.files import analyses
from hemaclone.launcher.parameters import Choices, cell_of, choose


def write_report(
    analysis: str,
    out: Path,
    *,
    data: Sequence[str] = (),
    columns: Sequence[str] = (),
    units: Sequence[str] = (),
    options: Sequence[str] = (),
    settings: Sequence[str] = (),
) -> list[Path]:
    """Write the report to `out` and each table to ``<stem>-<table>.csv``; return their paths.

    The options are those of ``hemaclone report``, as typed. If the run fails, nothing is written.
    """
    notebook = _read_notebook(analysis)
    choices = choose(
        cell_of(notebook),
        data=data,
        columns=columns,
        units=units,
        options=options,
        settings=settings,
    )
    _check_destination(out)

    left_out = {"interactive", "exercise", *(["published-only"] if choices.files else [])}
    notebook.cells = [cell for cell in notebook.cells if left_out.isdisjoint(_tags(cell))]
    with TemporaryDirectory() as folder:
        notebook = execute(notebook, {**choices.files, **choices.settings, "tables": folder})
        tables = {
            out.with_name(f"{out.stem}-{table.name}"): table.read_bytes()
            for table in sorted(Path(folder).glob("*.csv"))
        }

    # That cell names a temporary folder. The page lists the user's choices in its place.
    cells = [cell for cell in notebook.cells if "injected-parameters" not in _tags(cell)]
    page = render(analysis, cells, choices, [table.name for table in tables])
    results = {out: page.encode(errors="replace"), **tables}
    _protect(choices.files.values(), results)
    _save(results)
    return list(results)


def _read_notebook(analysis: str) -> nbformat.NotebookNode:
    notebooks = analyses()
    if analysis.lower() not in notebooks:
        raise LauncherError(
            f"There is no analysis {analysis!r}. Choose from: {', '.join(notebooks)}."
        )
    return nbformat.read(notebooks[analysis.lower()], as_version=4)


def _tags(cell: nbformat.NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def _check_destination(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise LauncherError(f"--out must name a file that ends in .html, not {out}.")
    if not (out.parent.is_dir() and os.access(out.parent, os.W_OK)):
        raise LauncherError(f"{out.parent} is not a folder that you can write to. Change --out.")


def _protect(inputs: Iterable[str], results: Mapping[Path, bytes]) -> None:
    for file in inputs:
        if any(path.exists() and path.samefile(file) for path in results):
            raise LauncherError(f"The results would overwrite your file {file}. Change --out.")


def _save(results: Mapping[Path, bytes]) -> None:
    # Every file is written in full before any takes its place, and the report moves last.
    try:
        with ExitStack() as stack:
            for path, content in results.items():
                stack.enter_context(io.atomic_write(path)).write_bytes(content)
    except OSError as error:
        raise LauncherError(f"Could not save the report: {error}") from error


def render(
    analysis: str, cells: Sequence[nbformat.NotebookNode], choices: Choices, tables: Sequence[str]
) -> str:
    """Return one page with no script or outside resource: the cells, then a record of the run."""
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True)
    environment.filters["prose"] = _markdown(html=True).render
    # Markdown that a cell computed may quote the user's text, so its tags are shown, not obeyed.
    environment.filters["computed_prose"] = _markdown(html=False).disable("image").render
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    heading = re.search(r"^# (.+)", prose, re.MULTILINE)
    return environment.get_template("report.html.j2").render(
        title=heading[1] if heading else analysis,
        cells=cells,
        files={name: _describe(Path(file)) for name, file in choices.files.items()},
        settings=choices.settings,
        tables=tables,
        version=version("hemaclone"),
        today=date.today(),
    )


def _markdown(*, html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])
    parser.add_render_rule("link_open", _link)
    return parser.use(dollarmath_plugin, renderer=_mathml, double_inline=True, allow_labels=False)


def _mathml(latex: str, options: dict[str, Any]) -> str:
    return convert(latex, display="block" if options["display_mode"] else "inline")


def _link(renderer: Any, tokens: Sequence[Any], index: int, options: Any, env: Any) -> str:
    # A link to another file of the project would lead nowhere from a report.
    if not tokens[index].attrs["href"].startswith(("https://", "http://")):
        return "<a>"
    return renderer.renderToken(tokens, index, options, env)


def _describe(path: Path) -> dict[str, str | None]:
    """Identify an input without giving away the folder that it is in."""
    if not path.is_file():
        return {"name": path.name, "sha256": None}
    with path.open("rb") as file:
        return {"name": path.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
