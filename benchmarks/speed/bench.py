"""How a feature is timed through each interface.

An action takes the number of its repeat, so that each can ask for something new. The first
repeat is reported apart, since it fills the caches, and is left out of the median and p95.
"""

import subprocess
import sys
import traceback
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common import milliseconds, timed
from core.common.progress import silent
from tests.support import MEDROUNDS, settled

# From the last key or click to the first frame after the last rerun, with every element loaded.
STOPWATCH = """
const watch = (window.stopwatch = { input: 0, drawn: 0 });
for (const type of ['keydown', 'pointerdown', 'input'])
  addEventListener(type, (event) => { watch.input = event.timeStamp; }, true);
const isLoading = () => !document.querySelector('[data-test-script-state=notRunning]')
  || document.querySelector('[data-testid=stSkeleton]')
  || [...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')]
       .some((host) => !host.shadowRoot?.widget);
let frame;
const stop = () => {
  cancelAnimationFrame(frame);
  watch.drawn = 0;
  frame = requestAnimationFrame(() => (isLoading() ? stop() : (watch.drawn = performance.now())));
};
new MutationObserver(([{ target }]) => {
  if (target.dataset.testScriptState === 'notRunning') stop();
}).observe(document, { subtree: true, attributeFilter: ['data-test-script-state'] });
// A very short rerun never shows as running, so each message counts too, a frame after it came.
let waiting;
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener('message', () => {
      cancelAnimationFrame(waiting);
      waiting = requestAnimationFrame(stop);
    });
  }
};
"""

# From the key's own timestamp to the first frame with another item, and with nothing unsent.
KEY_WATCH = """labeler => {
  const { outbox } = labeler.getRootNode().widget;
  const item = () => labeler.querySelector('[aria-current=true]')?.dataset.id;
  const before = item();
  window.measured = new Promise((done) => addEventListener('keydown', ({ timeStamp }) => {
    let next;
    const frame = () => {
      const now = (performance.now() - timeStamp) / 1000;
      if (item() !== before) next ??= now;
      if (next && !outbox.unsent.length) done([next, now]); else requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
  }, { once: true, capture: true }));
}"""


def wait_for_text(page, text):
    """To the frame. Playwright's own waits soon look only every half second."""
    page.wait_for_function(
        """text => [document.body, ...[...document.querySelectorAll('[data-testid=stBidiComponentIsolated]')]
          .map((host) => host.shadowRoot)].some((root) => root?.textContent.includes(text))""",
        arg=text,
    )


def megabytes(folder):
    """A file with several hard links counts once."""
    files = (path.stat() for path in folder.rglob("*") if path.is_file())
    return sum({each.st_ino: each.st_size for each in files}.values()) / 1e6


class Bench:
    """`size` is small or large. `page` and `server` are there for an area's `in_browser`."""

    page = None
    server = None

    def __init__(self, workspace, size, scratch):
        self.workspace, self.size, self.scratch = workspace, size, Path(scratch)
        self.results = []
        self.labels = {}
        self.in_training = False
        """While true, a run is at work: leave out whatever would start another."""

    def python(self, feature, action, repeats=11):
        self.record(feature, lambda at: timed(lambda: action(at))[1], repeats)

    def quick_retrain(self, dataset):
        """Its time, and the disk that it takes beside the size of the model that it continues."""
        parts = {part: self.workspace.folder / part for part in ("models", "runs", "cache")}
        before = {part: megabytes(folder) for part, folder in parts.items()}
        self.python("quick retrain", lambda _: dataset.train(True, False, progress=silent), 1)
        added = {f"{p}_mb": round(megabytes(folder) - before[p], 1) for p, folder in parts.items()}
        whole = round(megabytes(dataset.models.live().folder), 1)
        self.note("disk that a quick retrain adds", **added, live_model_mb=whole)

    def command(self, feature, arguments, repeats=3):
        """`arguments(at)` are those after `medrounds`. The workspace is added."""

        def run(at):
            command = [*MEDROUNDS, *map(str, arguments(at)), "--workspace", self.workspace.folder]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr

        self.python(feature, run, repeats)

    def open(self, address):
        """Load a page, untimed."""
        self.page.goto(self.server.url + address)
        self.page.wait_for_function("window.stopwatch.drawn")
        settled(self.page)

    def browser(self, feature, action, repeats=7, before=None):
        """A page change, filter or search: from the action's last key or click until it is drawn.

        `before(at)` is untimed. For what needs no rerun, hand `record` a measure of your own.
        """

        def measure(at):
            if before:
                before(at)
                settled(self.page)
            action(at)
            settled(self.page, follow_ups=False)
            drawn = "stopwatch.drawn > stopwatch.input && stopwatch.drawn - stopwatch.input"
            taken = self.page.wait_for_function(drawn, timeout=10_000).json_value()
            errors = self.page.get_by_test_id("stAlertContentError").all_inner_texts()
            assert all(text.startswith("Worse than") for text in errors), errors
            return taken / 1000

        self.record(feature, measure, repeats, budget_ms=600 if self.in_training else 300)

    def go_to(self, title):
        """Click a page in the navigation bar."""
        self.page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()

    def page_change(self, title, repeats=7):
        other = "Search" if title != "Search" else "Home"
        self.browser(
            f"open {title}", lambda _: self.go_to(title), repeats, lambda _: self.go_to(other)
        )

    def keys(self, keys, repeats=41):
        """Decide with these keys in turn, in the labeler that is on show."""
        times = []

        def press(at):
            self.page.wait_for_timeout(150)
            self.page.locator(".labeler").evaluate(KEY_WATCH)
            self.page.keyboard.press(keys[at % len(keys)])
            times.append(self.page.evaluate("window.measured"))
            return times[-1][0]

        if self.record("key to next item", press, repeats):
            self.record("key to committed", lambda at: times[at][1], repeats)
        settled(self.page)

    def record(self, feature, measure, repeats, **notes):
        """`measure(at)` returns seconds. A failure is reported, and spares the other features."""
        with self.surviving(feature):
            first, *rest = [measure(at) for at in range(repeats)]
            self.note(
                feature, first_ms=round(1000 * first, 1), **milliseconds(rest or [first]), **notes
            )
            return True
        return False

    def note(self, feature, **figures):
        self.results.append(self.labels | {"feature": feature} | figures)
        print(*self.results[-1].values(), sep="\t", file=sys.stderr, flush=True)

    @contextmanager
    def surviving(self, feature):
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            if self.page:
                self.page.screenshot(path=self.scratch.parent / "failed.png")
            self.note(feature, failed=repr(error)[:200])
