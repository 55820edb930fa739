"""What tests and benchmarks share: real data, a running server, and a browser."""

import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests import forking

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("MEDROUNDS_TEST_DATA", ROOT.parent / "shared" / "data"))
AXE = Path("/opt/medrounds-axe/node_modules/axe-core/axe.min.js")
MEDROUNDS = [sys.executable, "-P", "-m", "medrounds"]


def require(found, what):
    """Skip without it, except in CI, which must have everything."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not on this machine")
    return found


def real_data(relative):
    """The public data is no part of a clone, so even CI may have none of it."""
    if not DATA.exists():
        pytest.skip(f"There is no public data in {DATA} (MEDROUNDS_TEST_DATA)")
    require((DATA / relative).exists(), f"The public data in {DATA / relative}")
    return DATA / relative


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def cancel_waiting_runs(workspace):
    """Every import queues some, which a server's worker would then spend the test's time on."""
    for dataset in workspace.datasets():
        for run in dataset.runs.active():
            dataset.runs.cancel(run.id)


def cli(workspace, *arguments, **options):
    command = [*MEDROUNDS, *map(str, arguments), "--workspace", str(workspace)]
    return subprocess.run(command, capture_output=True, text=True, **options)


class Server:
    """`medrounds serve` on a free loopback port, or the given command."""

    def __init__(self, workspace, command=None, port=0, cwd=None, worker=None):
        serve = ["serve", "--no-browser", "--port", str(port)]
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        environment = (
            {"MEDROUNDS_LOG_DETAILS": "1"}
            | os.environ
            | {"MEDROUNDS_WORKSPACE": str(workspace)}
            | ({} if worker is None else {"MEDROUNDS_START_WORKER": str(worker)})
        )
        if command is None and forking.can_fork(environment):
            self.process = forking.Fork(serve, environment, self._log.name, cwd or workspace)
        else:
            self.process = subprocess.Popen(
                command or [*MEDROUNDS, *serve],
                env=environment,
                cwd=cwd or workspace,
                stdout=self._log,
                stderr=subprocess.STDOUT,
            )
        pattern = r"(http://[\d.]+:(\d+))/sign-in\?token=\S+"
        eventually(lambda: re.search(pattern, self.output) or self.process.poll() is not None)
        found = re.search(pattern, self.output)
        assert found, self.output
        self.link, self.url, self.port = found[0], found[1], int(found[2])

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()


@contextmanager
def chromium(*preferred):
    """The first of these programs that is installed, or else the usual Chromium."""
    found = filter(None, map(shutil.which, (*preferred, "chromium", "google-chrome")))
    executable = require(next(found, None), "Chromium")
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    flags += [
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=flags)
        browser.on("context", _follow_reruns)
        yield browser


class Reruns:
    """Follows a page's websocket and requests, since the page shows nothing while it waits."""

    def __init__(self, page):
        # By fragment, or "" for the whole page: until when to wait for its run to begin.
        self.asked, self.running, self.requests = {}, False, set()
        page.on("websocket", self._follow)
        page.on("request", self._requested)
        page.on("response", lambda response: self.requests.discard(response.request))
        page.on("requestfailed", lambda request: self.requests.discard(request))

    def _follow(self, socket):
        self.asked, self.running, self.requests = {"": math.inf}, False, set()
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)

    def _requested(self, request):
        # Streamlit loads an element's script when it first draws one, and then the page shifts.
        if request.resource_type in ("fetch", "xhr", "script"):
            self.requests.add(request)

    def _sent(self, frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            # The server ignores, without a word, a fragment that a full run has removed.
            fragment = message.rerun_script.fragment_id
            self.asked[fragment] = time.monotonic() + (5 if fragment else math.inf)

    def _received(self, frame):
        message = ForwardMsg.FromString(frame)
        if message.HasField("new_session"):
            self.running = True
            # The run of one fragment, such as a progress bar, is no answer to another's click.
            for fragment in message.metadata.run.fragment_ids or list(self.asked):
                self.asked.pop(fragment, None)
        elif message.HasField("script_finished"):
            self.running = message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN

    @property
    def pending(self):
        return self.running or time.monotonic() < max(self.asked.values(), default=0)


def _follow_reruns(context):
    context.on("page", lambda page: setattr(page, "reruns", Reruns(page)))


@contextmanager
def signed_in(browser, server, path=None, **options):
    """A laptop-sized page. Afterwards, checks that no script failed and no other host was asked."""
    context = browser.new_context(**{"viewport": {"width": 1366, "height": 768}} | options)
    context.set_default_timeout(90_000)
    faults = []
    context.on("weberror", lambda event: faults.append(event.error))
    local = (server.url, "blob:", "data:")
    context.on(
        "request", lambda request: request.url.startswith(local) or faults.append(request.url)
    )
    context.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    try:
        page = context.new_page()
        if path is None:
            page.goto(server.link)
        else:
            context.request.get(server.link, max_redirects=0)
            page.goto(server.url + path)
        yield page
    finally:
        context.close()
    assert not faults, [getattr(fault, "stack", None) or fault for fault in faults]
    assert "Traceback" not in server.output, server.output


# A placeholder that an element will replace, or a widget's timer that will ask for a rerun.
ABOUT_TO_CHANGE = """() =>
  [...document.querySelectorAll('[data-testid=stSkeleton]')].some((node) => node.checkVisibility()) ||
  [...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')].some((host) =>
    host.shadowRoot?.widget?.rerunTimer)"""


def settled(page, seconds=120, *, follow_ups=True):
    """Wait until every rerun that the page has asked for is over, and drawn.

    With `follow_ups`, also wait for the requests and the delayed reruns of our own widgets.
    """

    def is_quiet():
        # Widgets send their values from a timer or an effect, a frame or so after the event.
        page.wait_for_timeout(50)
        page.wait_for_function("new Promise(done => requestAnimationFrame(() => done(true)))")
        if follow_ups and (page.evaluate(ABOUT_TO_CHANGE) or page.reruns.requests):
            return False
        return not page.reruns.pending

    eventually(is_quiet, seconds)
    page.wait_for_selector("[data-testid=stApp][data-test-script-state=notRunning]")
    if not is_quiet():
        settled(page, seconds, follow_ups=follow_ups)


def click(target):
    """Click once the page has stopped changing, since a click during a redraw can miss."""
    target.wait_for()
    settled(target.page)
    target.click()


def choose(page, label, text):
    """Type into a select box and take the first option."""
    box = page.get_by_role("combobox", name=re.compile(rf"(^|\. ){re.escape(label)}$"))
    click(box)
    box.fill(text)
    page.get_by_role("option").filter(has_text=text).first.click()
    settled(page, follow_ups=False)  # Benchmarks time this choice, and not what follows it.


def serious_faults(page):
    """What axe-core finds serious or critical in our own widgets on this page."""
    require(AXE.exists(), "axe-core, which .ci/install-axe installs,")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    found = page.evaluate("axe.run('[data-testid=stBidiComponentIsolated]')")
    return [
        (fault["id"], node["html"][:120], node["failureSummary"])
        for fault in found["violations"]
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"]
    ]
