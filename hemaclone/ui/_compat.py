"""All that relies on the internals of Bokeh, jupyter_bokeh and Panel, hence their upper bounds.

`PageWidget` stands in for ``pn.ipywidget``, which asks the internet for Panel's stylesheets and
sends each change by itself. Run tests/browser before raising a bound.
"""

import asyncio
import json
from base64 import b64encode
from collections.abc import Callable
from functools import cache

import panel as pn
from bokeh.core.json_encoder import serialize_json
from bokeh.core.serialization import Serializer
from bokeh.document import Document
from bokeh.document.events import DocumentPatchedEvent
from bokeh.models import ImportedStyleSheet
from bokeh.protocol.messages.patch_doc import patch_doc
from jupyter_bokeh.widgets import BokehModel
from panel.io.resources import DIST_DIR

# In a kernel, Panel links to its stylesheets on the internet unless given another address. This
# one is an empty stylesheet that ends in the file's name, for `_embed_stylesheets` to fill.
_PLACEHOLDER = "data:text/css,/*"


class PageWidget(BokehModel):
    """jupyter_bokeh's widget, but sending a redraw as three messages instead of about fifty."""

    def __init__(self, page: pn.viewable.Viewable, shown: Callable[[], None]) -> None:
        # Panel drops changes to a document of its own that has no server, so it gets a spare.
        spare, self._page_document = Document(), Document()
        for document in (spare, self._page_document):
            document.template_variables["dist_url"] = _PLACEHOLDER
        root = page.get_root(spare)
        self._page_document.add_root(root)
        self._page_document.on_event("document_ready", lambda _: shown())
        self._embed_stylesheets()
        self._unsent: list[DocumentPatchedEvent] = []
        super().__init__(root, combine_events=True)
        # The page of `hemaclone serve` can take changes before it is drawn, and says so.
        self.on_msg(lambda _, content, __: shown() if content.get("event") == "received" else None)

    def _document_patched(self, event: DocumentPatchedEvent) -> None:
        if event.setter is not self:
            if not self._unsent:
                asyncio.get_running_loop().call_soon(self._send_changes)
            self._unsent.append(event)

    def _send_changes(self) -> None:
        self._embed_stylesheets()
        events, self._unsent = self._unsent, []
        models = self._page_document.models
        serializer = Serializer(references=models.synced_references, deferred=False)
        content = serialize_json({"events": serializer.encode(events)})
        models.flush_synced(lambda model: not serializer.has_ref(model))
        for part in (json.dumps(patch_doc.create_header()), "{}", content):
            self.send({"msg": "patch", "payload": part})

    def _embed_stylesheets(self) -> None:
        for model in list(self._page_document.models):
            if isinstance(model, ImportedStyleSheet) and model.url.startswith(_PLACEHOLDER):
                model.url = _embedded(model.url.removeprefix(_PLACEHOLDER).partition("?")[0])


@cache
def _embedded(stylesheet: str) -> str:
    return "data:text/css;base64," + b64encode((DIST_DIR / stylesheet).read_bytes()).decode()
