"""The widgets' JavaScript: its unit tests, and how it is served."""

import re
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from playwright.sync_api import expect

from pages.widgets.scripts import BASE, MODULES
from tests.support import Server, require, settled, signed_in


def test_the_unit_tests_pass():
    node = require(shutil.which("node"), "Node.js")
    files = sorted(Path(__file__).parent.glob("*.test.js"))
    done = subprocess.run([node, "--test", *files], capture_output=True, text=True)
    assert files and done.returncode == 0, done.stdout + done.stderr


def test_modules_are_guarded_preloaded_and_kept(workspace, browser, monkeypatch):
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    ours = f"""performance.getEntriesByType('resource')
      .filter((each) => each.name.includes('{BASE}')).map((each) => each.toJSON())"""
    with Server(workspace.folder) as server, signed_in(browser, server, "/patients") as page:
        url = f"{server.url}{BASE}/widgets/static/outbox.js"
        expect(page.locator(".account")).to_be_visible()
        settled(page)
        # With no data set, this page imports only a few of them itself.
        assert {each["name"].partition(f"{BASE}/")[2] for each in page.evaluate(ours)} == {
            name for name in MODULES if not name.startswith(("tasks/qa", "tasks/entities"))
        }
        headers = page.goto(f"{server.url}/patients").all_headers()
        expect(page.locator(".account")).to_be_visible()
        assert {each["transferSize"] for each in page.evaluate(ours)} == {0}
        # By default nginx refuses a response whose headers pass 4 kB.
        assert len(str(headers)) < 3500

        with browser.new_context() as stranger:
            assert stranger.request.get(url).status == 401
        older = re.sub("/js/[0-9a-f]+", "/js/0123456789ab", url)
        for missing in (older, f"{server.url}{BASE}/widgets/scripts.py"):
            assert page.request.get(missing).status == 404

        # Widgets abort their requests. `signed_in` checks that the server logs no error for that.
        address = urlsplit(server.url)
        cookies = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())
        lines = f"Host: {address.netloc}\r\nCookie: {cookies}\r\nContent-Length: 2\r\n\r\n"
        with socket.create_connection((address.hostname, address.port)) as aborted:
            aborted.sendall(f"POST /api/decisions HTTP/1.1\r\n{lines}".encode())
        page.reload()
        expect(page.locator(".account")).to_be_visible()
