"""The ``hemaclone`` command. Each command imports what it needs, so that ``--help`` is quick."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer

from hemaclone.launcher import LauncherError

app = typer.Typer(
    help="Clonal haematopoiesis and myeloid cancer: dashboards, notebooks and reports.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
Browser = Annotated[bool, typer.Option(help="Open the page in a web browser.")]


@app.command()
def serve(
    workshop: Annotated[
        bool, typer.Option("--workshop", help="Serve a room from one Panel process, not Voilà.")
    ] = False,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8866,
    browser: Browser = True,
) -> None:
    """Serve the dashboards."""
    from hemaclone.launcher.serve import serve

    try:
        serve(workshop=workshop, host=host, port=port, open_browser=browser)
    except LauncherError as error:
        _fail(str(error))


@app.command()
def lab(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where your copies are kept.")
    ] = Path("hemaclone-notebooks"),
    port: Port = 8888,
    browser: Browser = True,
    allow_root: Annotated[
        bool, typer.Option("--allow-root", help="Let JupyterLab run as root, as in a container.")
    ] = False,
) -> None:
    """Copy the notebooks to DIR and open JupyterLab there.

    Files that are already in DIR are never overwritten.
    """
    from hemaclone.launcher.lab import copy_notebooks, open_lab

    try:
        for path, copied in copy_notebooks(folder).items():
            typer.echo(f"Copied {path}" if copied else f"Kept your {path}")
    except OSError as error:
        _fail(f"Could not copy the notebooks to {folder}: {error.strerror}.")
    open_lab(folder, port=port, open_browser=browser, allow_root=allow_root)


@app.command()
def report(
    analysis: Annotated[str, typer.Argument(metavar="ANALYSIS", help="Which one, such as mpn.")],
    data: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE", help="Your table. Repeat if the analysis takes more."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The report.  [default: ANALYSIS-report.html]"),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column", metavar="[NAME:]OURS=THEIRS", help="What your file calls a column."
        ),
    ] = None,
    units: Annotated[
        list[str] | None,
        typer.Option(
            "--unit", metavar="[NAME:]FIELD=UNIT", help="The unit of a column in your file."
        ),
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Option(
            "--option", metavar="[NAME:]KEY=VALUE", help="How to read a file, such as its sheet."
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting in the notebook's first cell."),
    ] = None,
) -> None:
    """Run an analysis and write a self-contained HTML report.

    Its result tables are saved beside it as CSV. With no --data, it runs on the published cohort
    if that has been fetched, and on a simulated one otherwise.
    """
    from hemaclone.launcher.report import write_report

    try:
        written = write_report(
            analysis,
            out or Path(f"{analysis}-report.html"),
            data=data or [],
            columns=columns or [],
            units=units or [],
            options=options or [],
            settings=settings or [],
        )
    except LauncherError as error:
        _fail(str(error))
    for path in written:
        typer.echo(f"Wrote {path}")


@app.command()
def fetch(
    cohorts: Annotated[
        list[str] | None, typer.Argument(metavar="[COHORT]...", help="By default, all of them.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="A server to ask in place of GitHub.")
    ] = None,
) -> None:
    """Download the published cohorts, for use offline later."""
    from hemaclone import datasets

    for name in cohorts or datasets.COHORTS:
        try:
            datasets.fetch(name, host=mirror or datasets.GITHUB, progress=True)
        except (datasets.FetchError, ValueError) as error:
            _fail(str(error))
        cohort = datasets.COHORTS[name]
        licences = ", ".join(sorted({source.licence for source in cohort.files.values()}))
        typer.echo(f"{name}: {cohort.citation} (licence: {licences})")
    typer.echo(f"The files are in {datasets.cache_dir()}")


def _fail(message: str) -> NoReturn:
    typer.echo(message, err=True)
    raise typer.Exit(1)
