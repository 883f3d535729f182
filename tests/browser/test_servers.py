import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.request import urlopen

import psutil
import pytest
from playwright.sync_api import expect

from .driver import LAUNCHER, PATIENCE, serving

CHECKOUT = Path(__file__).parents[2]

# A server that culls after one idle second, from the moment that a file named "cull" exists.
IMPATIENT = f"""
import os, runpy
from hemaclone.launcher import kernels

async def cull_when_told(self, cull=kernels.SpareKernelManager.cull_kernels):
    if os.path.exists("cull"):
        await cull(self)

kernels.IDLE_SECONDS = 1
kernels.SpareKernelManager.cull_kernels = cull_when_told
runpy.run_path({LAUNCHER!r}, run_name="__main__")
"""

# A server whose MPN fit makes a temporary folder and never ends.
ENDLESS_FIT = f"""
import runpy, tempfile, threading
from hemaclone import mpn

def fit(*_, **__):
    tempfile.mkdtemp(prefix="records-")
    threading.Event().wait()

mpn.fit = fit
runpy.run_path({LAUNCHER!r}, run_name="__main__")
"""


def test_plain_voila_works_offline_in_a_checkout(new_visitor):
    voila = shutil.which("voila", path=Path(sys.executable).parent)
    with serving(CHECKOUT, command=[voila, "dashboards", "--Voila.ip=127.0.0.1"]) as server:
        visitor = new_visitor()
        visitor.page.goto(server.url + "voila/render/missing.ipynb")
        visitor.page.goto(server.url)
        visitor.click("mpn")
        visitor.wait_for_figures()
        before = visitor.figures()
        visitor.slider("Advantage").press("ArrowLeft")
        visitor.wait_for_change(before)


def _until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def _kernels(server):
    return set(psutil.Process(server.process.pid).children())


def test_a_page_takes_the_spare_and_no_kernel_outlives_its_use(new_visitor, tmp_path):
    decoy = tmp_path / "kernels" / "python3"
    decoy.mkdir(parents=True)
    spec = {"argv": ["no-such-python"], "display_name": "Decoy", "language": "python"}
    (decoy / "kernel.json").write_text(json.dumps(spec))
    with serving(tmp_path, env={"JUPYTER_PATH": str(tmp_path)}) as server:
        [first] = _until(lambda: _kernels(server))
        visitor = new_visitor()
        visitor.open(server.url_of("mpn"))
        [second] = _until(lambda: _kernels(server) - {first})
        visitor.page.goto(server.url)
        _until(lambda: _kernels(server) == {second})
        visitor.open(server.url_of("mpn"))
        [spare] = _until(lambda: _kernels(server) - {second})
    assert not second.is_running()
    assert not spare.is_running()
    assert server.process.returncode == 0


def test_only_a_disconnected_kernel_is_culled(new_visitor, tmp_path):
    with serving(tmp_path, command=[sys.executable, "-c", IMPATIENT, "serve"]) as server:
        [connected] = _until(lambda: _kernels(server))
        visitor = new_visitor()
        visitor.open(server.url_of("mpn"))
        [abandoned] = _until(lambda: _kernels(server) - {connected})
        with urlopen(server.url_of("mpn"), timeout=PATIENCE) as page:
            page.read()
        urlopen(server.url + "spare", data=b"", timeout=PATIENCE).close()
        [spare] = _kernels(server) - {connected, abandoned}
        time.sleep(1)
        (tmp_path / "cull").touch()
        _until(lambda: not abandoned.is_running())
        assert _kernels(server) == {connected, spare}
        before = visitor.figures()
        visitor.slider("Advantage").press("ArrowLeft")
        visitor.wait_for_change(before)


def test_a_page_catches_up_after_its_connection_drops(voila, new_visitor):
    visitor = new_visitor()
    visitor.page.add_init_script(
        "window.WebSocket = class extends WebSocket {"
        " constructor(address) { super(address); window.socket = this } }"
    )
    visitor.open(voila.url_of("mpn"))
    before = visitor.figures()
    visitor.page.evaluate("socket.close()")
    expect(visitor.page.get_by_text("out of reach")).to_be_visible()
    visitor.slider("Advantage").press("ArrowLeft")
    visitor.wait_for_change(before)
    expect(visitor.page.get_by_text("out of reach")).to_be_hidden()


@pytest.mark.parametrize("workshop", [False, True])
def test_ctrl_c_stops_the_server_quietly(workshop, tmp_path, capfd):
    with serving(tmp_path, workshop=workshop) as server:
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0
    printed = capfd.readouterr()
    assert server.url in printed.out
    assert printed.err == ""


def test_stopping_a_workshop_abandons_a_fit_and_removes_its_files(new_visitor, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-c", ENDLESS_FIT, "serve", "--workshop"]
    with serving(tmp_path, workshop=True, command=command, env={"TMPDIR": str(scratch)}) as server:
        visitor = new_visitor()
        visitor.open(server.url_of("mpn"))
        visitor.click("Fit patients")
        _until(lambda: list(scratch.rglob("records-*")))
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0
    assert list(scratch.iterdir()) == []


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [LAUNCHER, "serve", "--no-browser", "--port", port]
        run = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 1
    assert f"Port {port} is already in use" in run.stderr
    assert "Traceback" not in run.stderr
