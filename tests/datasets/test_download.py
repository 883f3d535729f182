"""Downloads and the cache, against a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from hemaclone import datasets
from hemaclone.datasets.cache import Source
from hemaclone.launcher.cli import app

CONTENT = b"age,vaf\n" + b"60,0.1\n" * 5000
SOURCE = Source(
    "lab/repo", "abc123", "Data files/a.csv", hashlib.sha256(CONTENT).hexdigest(), "MIT"
)
COHORT = datasets.Cohort("toy", "A test cohort", {"toy.csv": SOURCE})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEMACLONE_DATA", str(tmp_path))
    monkeypatch.setitem(datasets.COHORTS, "toy", COHORT)
    return tmp_path


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = [], 200, CONTENT
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_from_its_pinned_address(server, cache):
    assert not datasets.available("toy")
    assert datasets.fetch("toy", host=server.url) == [cache / "toy" / "toy.csv"]
    datasets.fetch("toy", host=server.url)

    assert server.requests == ["/lab/repo/abc123/Data%20files/a.csv"]
    assert datasets.available("toy")
    assert COHORT.path("toy.csv").read_bytes() == CONTENT


def test_others_may_read_a_download_as_they_may_any_new_file(server, cache):
    [path] = datasets.fetch("toy", host=server.url)
    (cache / "plain").touch()
    assert path.stat().st_mode == (cache / "plain").stat().st_mode


def test_a_complete_cache_is_not_written_to(server, cache):
    datasets.fetch("toy", host=server.url)
    before = {path: path.stat().st_ctime_ns for path in [cache, *cache.rglob("*")]}
    datasets.fetch("toy", host=server.url)
    COHORT.path("toy.csv")
    assert {path: path.stat().st_ctime_ns for path in [cache, *cache.rglob("*")]} == before


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (200, CONTENT[:9000], "Could not download"),
        (404, CONTENT, "Could not download"),
        (200, CONTENT[::-1], "did not match its published SHA-256"),
    ],
    ids=["cut off", "not found", "another file"],
)
@pytest.mark.parametrize("earlier", [[], [b"an earlier release"]], ids=["first", "again"])
def test_a_failed_download_changes_nothing(server, cache, status, body, message, earlier):
    (cache / "toy").mkdir()
    for content in earlier:
        (cache / "toy" / "toy.csv").write_bytes(content)
    server.status, server.body = status, body
    with pytest.raises(datasets.FetchError, match=message):
        datasets.fetch("toy", host=server.url)
    assert [file.read_bytes() for file in (cache / "toy").iterdir()] == earlier


def test_a_damaged_file_is_refused_then_replaced(server):
    [path] = datasets.fetch("toy", host=server.url)
    path.write_bytes(CONTENT[:100])
    assert datasets.available("toy")
    with pytest.raises(datasets.NotFetched, match="differs from the published file"):
        COHORT.path("toy.csv")
    datasets.fetch("toy", host=server.url)
    assert path.read_bytes() == CONTENT


def test_a_cache_that_cannot_be_written_is_explained(server, cache):
    (cache / "toy").touch()
    with pytest.raises(datasets.FetchError, match="Set HEMACLONE_DATA"):
        datasets.fetch("toy", host=server.url)


@pytest.mark.parametrize("name", ["williams2022", "bolton2020", "watson2020"])
def test_loaders_say_how_to_get_a_missing_cohort(name, cache):
    with pytest.raises(datasets.NotFetched, match="Run `hemaclone fetch`"):
        datasets.jak2_carriers(name)
    assert list(cache.iterdir()) == []


@pytest.mark.parametrize("function", [datasets.available, datasets.fetch, datasets.jak2_carriers])
def test_an_unknown_cohort_lists_the_known_ones(function):
    with pytest.raises(ValueError, match=r"'nobody'.*williams2022"):
        function("nobody")


def test_the_command_credits_the_cohort_or_says_what_failed(server):
    arguments = ["fetch", "toy", "--mirror", server.url]
    server.status = 503
    failed = CliRunner().invoke(app, arguments)
    server.status = 200
    fetched = CliRunner().invoke(app, arguments)

    assert (failed.exit_code, fetched.exit_code) == (1, 0)
    assert "Check the connection" in failed.stderr
    assert "toy: A test cohort (licence: MIT)" in fetched.stdout
