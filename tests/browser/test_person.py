import re

import pytest
from playwright.sync_api import expect

from hemaclone import combined

from .driver import FIGURES

SCRIPT = "<script>alert(1)</script>"
# The share of each figure's printed copy that is inked, as the printer is about to see it.
INK = """() => addEventListener("beforeprint", () => {
  window.ink = [...Bokeh.index.all_views()].filter((view) => view.model.type == "Figure")
    .map((view) => view.parent.parent.el.nextElementSibling)
    .map((copy) => copy.getContext("2d").getImageData(0, 0, copy.width, copy.height).data)
    .map((data) => data.filter((value) => value > 0 && value < 250).length / data.length)
})"""


@pytest.mark.parametrize("server", ["voila", "workshop"])
def test_a_person_is_found_typed_printed_and_uploaded(server, request, new_visitor):
    visitor = new_visitor()
    page = visitor.page
    page.goto(request.getfixturevalue(server).url)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [680] * 7
    page.get_by_role("link").first.click()
    visitor.wait_for_figures()
    expect(visitor.answer).to_contain_text("a made-up person")

    page.get_by_label("Visits").fill("60: TET2 Q916* 2%\n70: TET2 Q916* 20%")
    visitor.click("Update")
    expect(visitor.answer).to_contain_text("TET2 Q916* is growing")
    assert [figure["right"] for figure in visitor.figures()] == [80, 80, 80]
    visitor.slider("Forecast").press("ArrowRight")
    expect(page.get_by_role("cell", name="At age 81")).to_be_visible()
    page.wait_for_function(f"({FIGURES})().map((figure) => figure.right) == '81,81,81'")

    page.evaluate(INK)
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) == 2
    assert [share > 0.05 for share in page.evaluate("ink")] == [True] * 3
    page.emulate_media(media="print")
    for control in ("Update", "Print or save as PDF", "Download CSV", "Upload a table"):
        expect(page.get_by_text(control, exact=True).filter(visible=True)).to_have_count(0)
    page.emulate_media(media="screen")
    visitor.wait_for_figures()

    visitor.click("Upload a table")
    expect(visitor.answer).to_contain_text("Person made-up")
    variants = combined.example_person()[0].replace({"P95H": "<b>$$x$$</b>"})
    visitor.upload("mine.csv", variants.assign(person=SCRIPT).to_csv(index=False).encode())
    expect(visitor.answer).to_contain_text(f"Person {SCRIPT}")
    expect(page.get_by_label("Person", exact=True)).to_have_value(SCRIPT)
    expect(page.locator(".bk-Legend:visible").first).to_contain_text("<b>$$x$$</b>")
    assert SCRIPT.encode() in visitor.download("Download CSV")[1]
