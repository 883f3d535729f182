"""Serve the dashboards under Voilà, with a kernel for each visitor and a spare for the next."""

import asyncio
import logging
import os
import re
import signal
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib.metadata import distribution, version
from typing import Any, cast
from uuid import uuid4

import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from jupyter_server.utils import ApiPath
from tornado.ioloop import IOLoop
from tornado.web import RequestHandler, StaticFileHandler
from traitlets import List
from traitlets.config import Config
from voila.app import Voila

from hemaclone.launcher.files import dashboards_dir
from hemaclone.launcher.landing import JUPYTER_DATA, MAX_MESSAGE_BYTES, find_dashboards, route

# How long a kernel outlives its page's connection, in case the Wi-Fi comes back.
IDLE_SECONDS = 600

# Each script's package and folder, in the order of loading.
_SCRIPTS = {
    "bokeh.min.js": ("bokeh", "bokeh/server/static/js"),
    "bokeh-widgets.min.js": ("bokeh", "bokeh/server/static/js"),
    "bokeh-tables.min.js": ("bokeh", "bokeh/server/static/js"),  # Panel needs it to load
    "panel.min.js": ("panel", "panel/dist"),
}


def run(host: str, port: int, ready: Callable[[], None]) -> None:
    # The template is then found however the package was installed.
    paths = [str(JUPYTER_DATA), *filter(None, [os.environ.get("JUPYTER_PATH")])]
    os.environ["JUPYTER_PATH"] = os.pathsep.join(paths)
    os.environ["HEMACLONE_PAGE_HAS_SCRIPTS"] = "1"  # for ui.start

    config = Config()
    config.VoilaConfiguration.template = "hemaclone-serve"
    config.VoilaConfiguration.allow_template_override = "NO"
    config.VoilaConfiguration.resources = {
        "scripts": [f"/scripts/{name}?v={version(owner)}" for name, (owner, _) in _SCRIPTS.items()]
    }
    config.VoilaConfiguration.prelaunch_hook = _set_xsrf_cookie
    config.VoilaConfiguration.kernel_spec_manager_class = _ThisInterpreter
    config.VoilaConfiguration.multi_kernel_manager_class = SpareKernelManager
    if zmq.has("curve"):  # so that other users of this computer cannot listen to a kernel
        config.KernelManager.transport_encryption = "auto"
    config.MappingKernelManager.cull_idle_timeout = IDLE_SECONDS
    config.MappingKernelManager.cull_interval = max(1, IDLE_SECONDS // 10)
    app = _App(
        config=config,
        config_file_paths=[],  # a voila.json in the user's folder is not meant for us
        root_dir=str(dashboards_dir()),
        ip=host,
        port=port,
        port_retries=0,
        open_browser=False,
        log_level=logging.ERROR,
        tornado_settings={"websocket_max_message_size": MAX_MESSAGE_BYTES},
    )
    logging.getLogger("tornado.general").setLevel(logging.ERROR)  # it queries Jupyter's defaults
    app.initialize([])
    IOLoop.current().add_callback(ready)
    app.start()


class _App(Voila):
    def init_handlers(self) -> list[Any]:
        ours = [route("/voila/render/*.ipynb"), ("/spare", _Spare)]
        for name, (owner, folder) in _SCRIPTS.items():
            path = str(distribution(owner).locate_file(folder))
            ours.append((f"/scripts/({re.escape(name)})", StaticFileHandler, {"path": path}))
        return [*ours, *super().init_handlers()]

    def listen(self) -> None:
        loop: Any = IOLoop.current()

        # Voilà tidies up on a new event loop, where a spare half started could never finish.
        async def stop() -> None:
            await self.kernel_manager.stop_spare()
            loop.stop()

        for name in (signal.SIGINT, signal.SIGTERM):
            signal.signal(
                name, lambda *_: loop.asyncio_loop.call_soon_threadsafe(loop.add_callback, stop)
            )
        loop.add_callback(self.kernel_manager.prepare_spare)
        super().listen()


class _ThisInterpreter(KernelSpecManager):
    # With no folder to search, the only kernel is ipykernel's own, run by sys.executable.
    kernel_dirs: Any = List([])


def _set_xsrf_cookie(request: RequestHandler, **_: object) -> None:
    """Without this cookie, the server refuses a closing page's request to stop its kernel."""
    request.xsrf_token  # noqa: B018 (reading it sets the cookie)


class _Spare(RequestHandler):
    """A page posts here once it is drawn, so that the next spare does not slow it down."""

    async def post(self) -> None:
        await self.settings["kernel_manager"].prepare_spare()


class SpareKernelManager(AsyncMappingKernelManager):
    """Gives each page a kernel of its own, which was started before the page was asked for.

    Voilà's own ``preheat_kernel`` keeps a kernel for each dashboard, which takes too much memory.
    """

    _spare: str | None = None
    _rehearsing: asyncio.Task[None] | None = None

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._turn = asyncio.Lock()

    async def prepare_spare(self) -> None:
        """Start a spare, unless there is one."""
        async with self._turn:
            if self._spare not in self.list_kernel_ids():
                self._spare = await super().start_kernel(path=ApiPath(""), env=dict(os.environ))
                self._rehearsing = asyncio.create_task(self._rehearse(self._spare))

    async def start_kernel(self, **options: Any) -> str:  # type: ignore[override]
        return await self._take_spare() or await super().start_kernel(**options)

    async def cull_kernel_if_idle(self, kernel_id: str) -> None:
        if kernel_id != self._spare:
            await super().cull_kernel_if_idle(kernel_id)

    async def stop_spare(self) -> None:
        """Kill the spare, which has nothing to save."""
        if spare := await self._take_spare():
            await cast(Any, self.get_kernel(spare)).provisioner.kill()

    async def _take_spare(self) -> str | None:
        async with self._turn:
            if self._rehearsing:
                self._rehearsing.cancel()
                await asyncio.wait([self._rehearsing])
            spare, self._spare = self._spare, None
            if spare is None or spare not in self:
                return None
            # Its wait must not count as idleness, or it could be culled before its page connects.
            cast(Any, self.get_kernel(spare)).last_activity = datetime.now(UTC)
            return spare

    async def _rehearse(self, kernel_id: str) -> None:
        client = self.get_kernel(kernel_id).client()
        # A kernel routes replies by session, and Voilà's client will have the default one.
        client.session = client.session.clone()
        client.session.session = str(uuid4())
        client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            for step in _rehearsal():
                # A step that fails must not abort the cells of a visitor that are queued behind it.
                reply = await client.execute(step, silent=True, stop_on_error=False, reply=True)
                if reply["content"]["status"] == "error":
                    self.log.error("A dashboard's example failed: %s", reply["content"]["evalue"])
        finally:
            client.stop_channels()


def _rehearsal() -> Iterator[str]:
    """Code that loads each example's data and compiled code, in steps that a visitor cuts short."""
    yield "import hemaclone.ui.kit.tabs, hemaclone.ui._compat"
    for dashboard in find_dashboards(dashboards_dir()):
        yield f"from pages.{dashboard.name} import tabs; _ = tabs()[0]; _.compute(**_.values)"
