"""Serve the dashboards behind a landing page, under Voilà or from one Panel process."""

import errno
import gc
import os
import signal
import socket
import sys
import tempfile
import webbrowser
from collections.abc import Callable
from typing import Any

from tornado.ioloop import IOLoop

from hemaclone.launcher import LauncherError
from hemaclone.launcher.files import dashboards_dir
from hemaclone.launcher.landing import MAX_MESSAGE_BYTES, find_dashboards, route

_ALL_ADDRESSES = ("0.0.0.0", "::")


def serve(*, workshop: bool, host: str, port: int, open_browser: bool) -> None:
    """Serve the dashboards until Ctrl-C or SIGTERM.

    Parameters
    ----------
    workshop
        Serve every visitor from one Panel process, instead of a Voilà kernel each. Stopping that
        server ends this process.

    Raises
    ------
    LauncherError
        If the port is taken, or `host` is not an address of this computer.
    """
    _check_free(host, port)
    name = "127.0.0.1" if host in _ALL_ADDRESSES else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{port}/"

    def announce() -> None:
        print(f"The dashboards are at {url} (Ctrl-C stops them)", flush=True)
        if host in _ALL_ADDRESSES:
            print(
                f"Others on this network can use http://{socket.gethostname()}:{port}/", flush=True
            )
        if open_browser:
            IOLoop.current().run_in_executor(None, webbrowser.open, url)

    # A fit that is cut short cannot remove the records that it unpacked, so the server does.
    with tempfile.TemporaryDirectory(prefix="hemaclone-", ignore_cleanup_errors=True) as scratch:
        tempfile.tempdir = os.environ["TMPDIR"] = scratch
        if workshop:
            _run_workshop(host, port, announce)
        else:
            from hemaclone.launcher import kernels

            kernels.run(host, port, announce)
    if workshop:
        sys.stdout.flush()
        os._exit(0)  # an ordinary exit would wait for every fit, running or queued


def _run_workshop(host: str, port: int, ready: Callable[[], None]) -> None:
    from panel.io.server import get_server

    loopback = host in ("127.0.0.1", "localhost")
    server = get_server(
        {dashboard.name: dashboard.path for dashboard in find_dashboards(dashboards_dir())},
        address=host,
        port=port,
        # A room reaches this computer by names and addresses that it cannot know.
        websocket_origin=[f"127.0.0.1:{port}", f"localhost:{port}"] if loopback else "*",
        websocket_max_message_size=MAX_MESSAGE_BYTES,
        extra_patterns=[route("/*")],
        location=False,
        warm=True,
        # When a room arrives at once, a page can wait longer than the default 15 s to connect.
        unused_session_lifetime_milliseconds=60_000,
    )
    # The libraries' objects live for ever, and every page would stall while they were searched.
    gc.collect()
    gc.freeze()
    # The server gives up the GIL at each message; this is how long a fit may then keep it.
    sys.setswitchinterval(0.001)
    loop: Any = server.io_loop
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: loop.asyncio_loop.call_soon_threadsafe(loop.stop))
    server.start()
    loop.add_callback(ready)
    loop.start()
    server.stop()


def _check_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise LauncherError(
                f"Port {port} is already in use, perhaps by another 'hemaclone serve'. "
                f"Stop that, or choose another port with --port {port + 1}."
            ) from None
        raise LauncherError(
            f"Cannot listen on {host}, port {port}: {error}. Check --host and --port."
        ) from None
