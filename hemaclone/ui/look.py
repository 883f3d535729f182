"""The dashboards' CSS, and the one way in which text gets on to a page."""

from html import escape
from typing import Any

import panel as pn

from hemaclone.ui.theme import BLUE, FONT, GRID, INK, RED

MUTED = "#52606D"
WASH = "#F6F8FA"

TEXT = f"""
:host > div {{ font: 14px/1.4 {FONT}; color: {INK}; overflow-wrap: anywhere }}
p, h1, h2, ul {{ margin: 0 }}
h1 {{ display: inline; margin: 0 14px; font-size: 20px }}
h2 {{ font-size: 14px }}
a {{ color: {BLUE}; font-size: 20px; font-weight: 700; text-decoration: none }}
.help, .quiet {{ color: {MUTED}; font-size: 12px; line-height: 1.3 }}
.quiet {{ font-size: 13px; margin-top: 3px }}
.answer, .error {{ padding: 10px 14px; border-left: 4px solid {BLUE}; border-radius: 4px }}
.answer {{ background: #EBF4FA; font-size: 15px }}
.error {{ border-color: {RED}; background: #FDF1E8; white-space: pre-line }}
.caution {{ margin-top: 3px; color: #9A3F00; font-size: 13px }}
progress {{ width: 200px; margin-right: 10px; accent-color: {BLUE}; vertical-align: middle }}
.busy {{ position: fixed; top: 42px; right: 22px; padding: 3px 10px; border-radius: 4px;
         background: white; animation: appear 0s 0.3s backwards }}
@keyframes appear {{ from {{ opacity: 0 }} }}
summary {{ cursor: pointer }}
.scroll {{ max-height: 300px; overflow: auto }}
table {{ width: 100%; border-collapse: collapse; font-size: 13px; overflow-wrap: normal;
         font-variant-numeric: tabular-nums }}
th {{ position: sticky; top: 0; background: {WASH} }}
th, td {{ padding: 3px 10px; border-bottom: 1px solid {GRID}; text-align: left }}
.preview {{ white-space: nowrap }}
.number {{ text-align: right }}
:host(.findings) .scroll {{ max-height: none }}
:host(.findings) td {{ padding-block: 6px; vertical-align: top; font-size: 14px }}
:host(.findings) td:first-child {{ width: 20%; font-weight: 600 }}
:host(.findings) td:nth-child(2) {{ overflow-wrap: anywhere }}
:host(.findings) td:last-child {{ width: 33%; color: {MUTED}; font-size: 12px }}
@media print {{
  .scroll {{ max-height: none; overflow: visible }}
  .busy, details:not([open]) {{ display: none }}
  tr {{ break-inside: avoid }}
  th {{ position: static }}
  :host(.findings) td {{ padding-block: 3px }} }}
"""

WIDGET = f"""
:host > div, .bk-input {{ font: 13px {FONT}; color: {INK} }}
.bk-slider-value {{ color: {BLUE} }}
.noUi-target .noUi-connect {{ background: {BLUE} !important }}
.noUi-target .noUi-handle {{ border-color: {MUTED}; box-shadow: none }}
"""

CARD = {"padding": "8px 14px", "border": "1px solid #D9DEE3", "border-radius": "4px"}

SCREEN_ONLY = "@media print { :host { display: none !important } }"

BUTTON = f"""
{SCREEN_ONLY}
:host .bk-btn.bk-btn-default, :host(.solid) .bk-btn.bk-btn-default {{
  padding: 3px 10px; border: 1px solid #C5CDD5; background: white; color: {BLUE};
  font: 12px {FONT} }}
:host .bk-btn.bk-btn-default:hover {{ border-color: {BLUE} }}
:host .bk-btn a {{ padding: 0; color: inherit }}
"""

TABS = f"""
:host > [style*="visibility: hidden"] {{ display: none }}
.bk-tab {{ font: 14px {FONT} }}
:host(.bk-above) .bk-header {{ padding: 0 10px; border-bottom: 1px solid #D9DEE3 }}
:host(.bk-above) .bk-header .bk-tab {{
  padding: 7px 14px; border: 0; border-bottom: 3px solid transparent;
  border-radius: 0; background: none; color: {MUTED}; outline: none }}
:host(.bk-above) .bk-header .bk-tab.bk-active {{
  border-color: {BLUE}; color: {INK}; font-weight: 600 }}
@media print {{
  :host(.bk-above) .bk-header {{ display: none }}
  :host, :host > div:not(.bk-header, [style*="visibility: hidden"]) {{
    display: block !important; min-height: 0 !important; background: none !important }} }}
"""

# Grids and flex boxes overlap their neighbours when a page breaks inside them.
_PAGED = "@media print { :host { display: block !important; margin-bottom: 10px !important } }"

# Bokeh clears a figure whose width changes, and redraws it too late for the printer. So a copy of
# the right size stands in for each one.
_PRINT = """
<button class=print onclick="print()">Print or save as PDF</button>
<script>{
  const paper = "@page { size: A4; margin: 8mm 6mm } @media print { body { zoom: 0.78 } }"
  document.head.append(Object.assign(document.createElement("style"), {textContent: paper}))
  let swapped = []
  addEventListener("beforeprint", () => {
    swapped = [...Bokeh.index.all_views()]
      .filter((view) => view.model.type == "Figure" && view.el.checkVisibility())
      .map((view) => {
        const card = view.parent.parent.el, style = card.style.cssText
        card.style.cssText += ";width: 440px; height: 340px"
        view.after_resize()
        view.repaint()
        const copy = view.export("png").canvas
        card.after(copy)
        card.style.display = "none"
        return {card, style, copy}
      })
  })
  addEventListener("afterprint", () => {
    for (const {card, style, copy} of swapped) { card.style.cssText = style; copy.remove() }
  })
}</script>
"""
_PRINT_BUTTON = f"""
{SCREEN_ONLY}
.print {{ padding: 4px 12px; border: 0; border-radius: 4px; background: {BLUE}; color: white;
          font: 13px {FONT}; cursor: pointer }}
"""


def markup(template: str, *texts: object) -> str:
    """Fill the ``{}`` of an HTML template with texts, which stay text whatever they hold.

    >>> markup("<p>{}</p>", "<script>")
    '<p>&lt;script&gt;</p>'
    """
    return template.format(*(escape(str(text)) for text in texts))


def pane(html: str = "", **options: Any) -> pn.pane.HTML:
    """A pane for HTML made by `markup`."""
    options = {"margin": 0, "sizing_mode": "stretch_width"} | options
    return pn.pane.HTML(html, stylesheets=[TEXT], disable_math=True, **options)


def print_button() -> pn.pane.HTML:
    """A button that prints the page. With it, the browser's own Print also fits the page to A4."""
    return pn.pane.HTML(_PRINT, stylesheets=[_PRINT_BUTTON], margin=(0, 0, 0, 16), align="center")


def stack(*parts: Any, gap: int = 0, styles: dict[str, str] | None = None) -> pn.Column:
    """A full-width column with `gap` pixels between its parts."""
    styles = {"gap": f"{gap}px", "min-width": "0"} | (styles or {})
    unused = ".scroll-button { display: none }"  # it would take a gap, or a grid's first cell
    return pn.Column(
        *parts, sizing_mode="stretch_width", styles=styles, stylesheets=[unused, _PAGED]
    )


def span(*, whole_row: bool) -> dict[str, str]:
    """The style by which a part of a grid takes a whole row, or one cell."""
    return {"grid-column": "1 / -1" if whole_row else "auto"}
