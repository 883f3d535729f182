"""The dashboards on offer, and the page that lists them."""

import json
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from tornado.web import RequestHandler

from hemaclone import io
from hemaclone.launcher.files import dashboards_dir

JUPYTER_DATA = Path(__file__).resolve().parents[1] / "ui" / "jupyter"
# An upload travels as base64, which is a third larger.
MAX_MESSAGE_BYTES = 2 * io.MAX_UPLOAD_BYTES


@dataclass(frozen=True)
class Dashboard:
    """A dashboard as its notebook's metadata describes it."""

    order: float
    name: str
    title: str
    question: str
    path: Path
    alt: str = ""

    @property
    def picture(self) -> str:
        """Its picture, if it has one, as an address that needs no server."""
        file = self.path.parent / "pictures" / f"{self.name}.png"
        if not file.exists():
            return ""
        return f"data:image/png;base64,{b64encode(file.read_bytes()).decode()}"


def find_dashboards(folder: Path) -> list[Dashboard]:
    """List a folder's dashboards in the landing page's order."""
    found = []
    for path in sorted(folder.glob("*.ipynb")):
        about = json.loads(path.read_bytes())["metadata"]
        card = about["order"], path.stem, about["title"], about["question"]
        found.append(Dashboard(*card, path, about.get("alt", "")))
    return sorted(found, key=lambda dashboard: dashboard.order)


def landing_page(dashboards: list[Dashboard], *, link: str) -> str:
    """Write the landing page. The ``*`` in `link` stands for a dashboard's name."""
    templates = jinja2.FileSystemLoader(JUPYTER_DATA / "voila" / "templates" / "hemaclone")
    page = jinja2.Environment(loader=templates, autoescape=True).get_template("landing.html")
    return page.render(dashboards=dashboards, link=link)


def route(link: str) -> tuple[Any, ...]:
    """The rule by which either server offers the landing page."""
    page = landing_page(find_dashboards(dashboards_dir()), link=link)

    class Landing(RequestHandler):
        def get(self) -> None:
            self.finish(page)

    return "/", Landing
