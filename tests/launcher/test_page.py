from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from hemaclone.launcher.parameters import Choices
from hemaclone.launcher.report import render


def page(cell):
    return render("toy", [cell], Choices({}, {}), [])


def displaying(data):
    return page(new_code_cell("result", outputs=[new_output("display_data", data)]))


def test_formulas_are_typeset_without_a_script():
    result = page(new_markdown_cell("# Onset\n\nIf $a_1 < b_2$ then\n$$\\frac{1}{q}$$"))
    assert "<title>Onset</title>" in result
    assert result.count("<msub>") == 2
    assert 'display="block"><mrow><mfrac>' in result
    assert "$" not in result
    assert "<script" not in result


def test_only_links_that_work_from_anywhere_are_kept():
    result = page(new_markdown_cell("[paper](https://example.org/a) and [docs](../docs/mpn.md)"))
    assert '<a href="https://example.org/a">paper</a> and <a>docs</a>' in result


def test_computed_markdown_cannot_add_tags():
    result = displaying({"text/markdown": "**<img src=x>** ![a](b.png)"})
    assert "<strong>&lt;img src=x&gt;</strong>" in result
    assert "<img" not in result


def test_figures_are_embedded_and_widgets_left_out():
    assert 'src="data:image/png;base64,AAAA"' in displaying({"image/png": "AAAA"})
    widget = {"application/vnd.jupyter.widget-view+json": {}, "text/plain": "FloatProgress"}
    assert "FloatProgress" not in displaying(widget)


def test_warnings_are_shown():
    warning = new_output("stream", name="stderr", text="The fit <did not> converge")
    assert "The fit &lt;did not&gt; converge" in page(new_code_cell("fit()", outputs=[warning]))
