import hashlib
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

import pytest

from medrounds.data.fetching import catalogue
from tests.data.files import write_files


class Mirror:
    """A server on loopback with the paths of the hosts that `fetch` reads."""

    def __init__(self, folder):
        self.folder, self.requests = folder, (requests := [])

        class Handler(SimpleHTTPRequestHandler):
            def log_request(self, *_):
                requests.append(self.path)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def hold(self, url, content):
        relative = unquote(urlsplit(url).path).lstrip("/")
        write_files(self.folder, {relative: content})
        return self.folder / relative, hashlib.sha256(content).hexdigest()

    def hold_real(self, name, folder):
        return [
            self.hold(file.url, (folder / PurePath(file.path).name).read_bytes())[0]
            for file in catalogue.remote_files(name)
        ]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with serving_mirror(tmp_path / "mirror", monkeypatch) as held:
        yield held


@contextmanager
def serving_mirror(folder, monkeypatch):
    held = Mirror(folder)
    monkeypatch.setenv("MEDROUNDS_MIRROR", held.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=held.server.serve_forever, args=[0.05], daemon=True).start()
    yield held
    held.server.shutdown()
    held.server.server_close()
