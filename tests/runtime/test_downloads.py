"""Finding upstream data, against a server on the loopback interface."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from v4v.errors import InputError, UnfinishedError
from v4v.runtime.downloads import Download, find_data

CONTENT = {"a.json": b"first", "deep/b.json": b"second"}


@pytest.fixture
def upstream(monkeypatch):
    served, asked = dict(CONTENT), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path[1:] in served else 404)
            self.end_headers()
            self.wfile.write(served.get(self.path[1:], b""))

        def log_message(self, *_):
            pass

    monkeypatch.delenv("V4V_OFFLINE")
    monkeypatch.delenv("V4V_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        files = {
            name: Download(f"http://127.0.0.1:{server.server_port}/{name}", hashlib.sha256(body).hexdigest())
            for name, body in CONTENT.items()
        }
        yield SimpleNamespace(
            served=served,
            asked=asked,
            find=lambda given=None: find_data("toy", given, files, "the toy files"),
        )
        server.shutdown()


def copy_at(folder):
    for name in CONTENT:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("the user's own")
    return folder


def test_data_is_downloaded_once_however_many_ask(upstream, monkeypatch):
    with ThreadPoolExecutor(4) as pool:
        (folder,) = set(pool.map(upstream.find, [None] * 4))
    assert {name: (folder / name).read_bytes() for name in CONTENT} == CONTENT
    monkeypatch.setenv("V4V_OFFLINE", "1")
    assert upstream.find() == folder
    assert upstream.asked == ["/a.json", "/deep/b.json"]


def test_the_option_comes_before_the_variable_and_that_before_a_download(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("V4V_DATA", str(tmp_path))
    shared, own = copy_at(tmp_path / "toy"), copy_at(tmp_path / "own")
    assert (upstream.find(own), upstream.find(), upstream.asked) == (own, shared, [])


def test_a_folder_that_lacks_a_file_is_named(upstream, tmp_path):
    (copy_at(tmp_path) / "deep/b.json").unlink()
    with pytest.raises(InputError, match=r"lacks deep/b\.json.*the toy files"):
        upstream.find(tmp_path)


def test_offline_nothing_is_asked_and_the_message_says_how_to_get_the_data(upstream, monkeypatch):
    monkeypatch.setenv("V4V_OFFLINE", "1")
    with pytest.raises(UnfinishedError, match=r"V4V_OFFLINE.*the toy files.*--data.*\$V4V_DATA/toy"):
        upstream.find()
    assert not upstream.asked


@pytest.mark.parametrize(("body", "message"), [(b"sec", "is not the pinned file"), (None, "404")])
def test_a_failed_download_leaves_nothing_and_can_be_tried_again(upstream, cache, body, message):
    del upstream.served["deep/b.json"]
    if body:
        upstream.served["deep/b.json"] = body
    with pytest.raises(UnfinishedError, match=message):
        upstream.find()
    assert not [path for path in (cache / "data").iterdir() if path.suffix != ".lock"]
    upstream.served.update(CONTENT)
    assert (upstream.find() / "deep/b.json").read_bytes() == b"second"
