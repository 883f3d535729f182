import socket
import subprocess
import sys

from typer.testing import CliRunner

from hemaclone.launcher.cli import app


def test_help_lists_the_commands_without_importing_the_stack():
    program = "from hemaclone.launcher.cli import app; app(['--help'])"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}

    assert all(f"  {command} " in result.stdout for command in ("serve", "lab", "report", "fetch"))
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "pooch", "papermill", "jupyter_core"})


def test_serve_stays_on_loopback_unless_told_otherwise(monkeypatch):
    calls = []
    monkeypatch.setattr("hemaclone.launcher.serve.serve", lambda **options: calls.append(options))
    CliRunner().invoke(app, ["serve"])
    CliRunner().invoke(app, ["serve", "--workshop", "--host=::1", "--port=9000", "--no-browser"])
    assert calls == [
        {"workshop": False, "host": "127.0.0.1", "port": 8866, "open_browser": True},
        {"workshop": True, "host": "::1", "port": 9000, "open_browser": False},
    ]


def test_serve_on_a_taken_port_gives_a_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(app, ["serve", f"--port={taken.getsockname()[1]}"])
    assert result.exit_code == 1
    assert "already in use" in result.stderr
