"""The manual's examples run, its links resolve, and its API reference is complete and current."""

import re
import runpy
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from hemaclone import io

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
API = runpy.run_path(str(ROOT / "docs/make_api.py"))

# What the examples of input.md call the tables that it shows, in order.
INPUT_FILES = [
    *("variants.csv", "serial.csv", "changes.csv", "visits.csv"),
    *("archer/S1.vcf.summary.tsv", "sheet.csv"),
    *("calls.vcf", "samples.csv", "people.csv", "myeloid.csv"),
    *("patients.csv", "people.csv", "variants.csv"),
    *("counts.csv", "extract/people.csv", "extract/labs.csv", "clinic.csv", "clinical.tsv"),
]


def name(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    return MarkdownIt("js-default").parse(page.read_text("utf-8"))


def anchors(page):
    """The headings as GitHub spells them in a link."""
    parsed = tokens(page)
    titles = [parsed[i + 1].content for i, each in enumerate(parsed) if each.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


# test_cluster.py runs the examples of cluster.md.
WITH_EXAMPLES = [
    page for page in PAGES if "```python" in page.read_text("utf-8") and page.name != "cluster.md"
]


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, files, defined = {}, map(Path, INPUT_FILES), []
    for block in tokens(page):
        if block.info == "python":
            exec(block.content, names)
            defined.append(dict(names))
        elif block.info in ("csv", "tsv", "vcf"):
            file = next(files)
            file.parent.mkdir(exist_ok=True)
            file.write_text(block.content, encoding="utf-8")
    if page.name == "dashboards.md":  # its examples only define pages
        (growth,), (count,) = (each["tabs"]() for each in defined)
        growth.set(rate=0.2)
        assert "every 3.5 years" in growth.result.answer
        count.set(file=io.Upload("calls.csv", b"gene,vaf\nTET2,0.1\nJAK2,0.2"))
        assert count.result.answer == "There are 2 calls."
        names["page"]()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_resolve(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    for link in filter(None, (each.attrs.get("href") or each.attrs.get("src") for each in inline)):
        if not link.startswith(("http://", "https://")):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in ROOT.glob("docs/*.md") if f"({name(page)})" not in readme] == []


def test_every_public_name_has_a_docstring():
    entries = [entry for module in API["MODULES"] for entry in API["public"](module)]
    assert [path for path, _, docstring in entries if not docstring] == []


def test_the_api_reference_is_current():
    written = {page.name: page.read_text("utf-8") for page in API["FOLDER"].iterdir()}
    assert written == API["pages"](), "Run `make docs`."
