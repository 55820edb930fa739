"""Tries a control that writes in the four ways that used to go wrong.

A control is a subclass of `Control` in a module of `tests/controls/tables/`. All are tried on one
page of one server, as "ann", with "bob" as the colleague. Both are administrators. No worker runs.
"""

import importlib
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page

from medrounds import Workspace
from medrounds.labelling import Decision
from tests.support import cancel_waiting_runs, settled

# What the back button does: Streamlit draws the address's page within the same session.
GO = "address => { history.pushState(null, '', address); dispatchEvent(new PopStateEvent('popstate')) }"
REFUSAL = ".refusal, [data-testid=stForm] [data-testid=stAlertContentError]"
# A real double click's second half often finds the page redrawn, which one with no gap never does.
GAP_MS = 150
_numbers = itertools.count(1)


@dataclass
class World:
    """The three samples with live models. Other rows have been there before, and more will come."""

    ann: Workspace
    bob: Workspace
    page: Page
    workspace: Workspace


class Control:
    """A row of the table. Override what differs; `try_control` says when each method is called."""

    name: str
    """The name given to `pages.ui.actions`, or "file.js:function" for a widget's own write."""
    task = "entities"
    """Whose sample `self.dataset` is. `self.bobs` is the same data set, as Bob."""
    refused_meanwhile = False
    """Whether Bob's change must make the action be refused. Otherwise it must still land."""
    refused_after_select = False
    """Whether a click straight after `select` may be refused, if the screen then says so."""
    goes_last = False
    """Whether it takes away a sample that other rows need, or leaves a data set in their way."""

    def __init__(self, world):
        self.ann, self.bob, self.page = world.ann, world.bob, world.page
        self.workspace = world.workspace
        self.dataset, self.bobs = (
            each.dataset(f"sample-{self.task}") for each in (self.ann, self.bob)
        )

    def arrange(self):
        """Before each of the two trials: make a fresh target, and return the page's address."""
        raise NotImplementedError

    def select(self):
        """Change what is selected, and do not wait. The click follows at once."""

    def aim(self):
        """Open and fill in what is needed, and return the locator to click."""
        raise NotImplementedError

    def promised(self):
        """What the click should add to `stored`, going by what is on the screen."""
        raise NotImplementedError

    def stored(self):
        """All that this kind of control has written so far. By default, Ann's label events."""
        events = self.dataset.history(person="ann")
        return list(events[["item", "question", "value"]].itertuples(index=False, name=None))

    def meanwhile(self):
        """Bob's change, between the drawing and the click. Make it one that touches the target."""
        other = self.bob.dataset("sample-entities")
        other.record([Decision("", f"class-name:{(name := self.unique('class'))}", name)])
        other.classes.archive(name)

    def press(self, target, twice):
        """Override this for a control that is worked by a key or a drag."""
        target.click()
        if twice:
            self.page.wait_for_timeout(GAP_MS)
            self.page.mouse.down(click_count=2)
            self.page.mouse.up(click_count=2)

    def tidy(self):
        """After each trial: take away what would get in other rows' way."""

    # Helpers for rows.

    def address(self, page, **query):
        pairs = {"dataset": self.dataset.id} | query
        return f"/{page}?{'&'.join(f'{name}={value}' for name, value in pairs.items())}"

    def button(self, label):
        """The button with this label, whatever icon it has."""
        name = re.compile(rf"^(\w+ icon )?{re.escape(label)}( \w+ icon)?$")
        return self.page.get_by_role("button", name=name)

    def pick(self, label, text):
        """Choose in a select box, without waiting for the page to follow."""
        box = self.page.get_by_role("combobox", name=label).first
        box.click()
        box.fill(text)
        self.page.get_by_role("option").filter(has_text=text).first.click()

    def on_record(self, *actions):
        """Ann's audit entries of these kinds, oldest first, each as its action and its details."""
        entries = self.ann.people.record()[::-1]
        own = entries[(entries["person"] == "ann") & entries["action"].isin(actions)]
        return list(zip(own["action"], own["detail"], strict=True))

    @staticmethod
    def unique(word):
        return f"{word}{next(_numbers):03}x"


def rows():
    """Every row of every table, by its title, in the order in which they are tried."""
    found = {}
    for path in sorted(Path(__file__).with_name("tables").glob("*.py")):
        table = importlib.import_module(f"tests.controls.tables.{path.stem}")
        for title, row in vars(table).items():
            is_own = isinstance(row, type) and row.__module__ == table.__name__
            if is_own and issubclass(row, Control) and hasattr(row, "name"):
                found[f"{path.stem}-{title}"] = row
    return dict(sorted(found.items(), key=lambda each: each[1].goes_last))


def try_control(control):
    """Once with Bob's change in between. Then after a reload, straight after `select`, twice."""
    for trial in (_with_a_colleague, _in_a_hurry):
        try:
            trial(control)
        finally:
            control.tidy()
            cancel_waiting_runs(control.ann)


def _with_a_colleague(control):
    page = control.page
    page.keyboard.press("Escape")
    for dismiss in page.locator(".refusal button").all():
        dismiss.click()
    page.evaluate(GO, control.arrange())
    settled(page)
    target, promised = control.aim(), control.promised()
    settled(page)
    control.meanwhile()
    written, refusal = _outcome(control, lambda: control.press(target, twice=False))
    assert (written, bool(refusal)) == (
        ([], True) if control.refused_meanwhile else (promised, False)
    ), f"after a colleague's change: {refusal}"


def _in_a_hurry(control):
    page, address = control.page, control.arrange()
    page.goto(page.evaluate("location.origin") + address)
    page.wait_for_selector(".account")
    settled(page)
    promised = []

    def act():
        control.select()
        target = control.aim()
        promised.extend(control.promised())
        control.press(target, twice=True)

    written, refusal = _outcome(control, act)
    if not (control.refused_after_select and refusal and not written):
        assert (written, refusal) == (promised, []), "after a reload and a selection, twice"


def _outcome(control, act):
    """What `act` adds to the stored, and the refusals that the screen then shows."""
    before = control.stored()
    act()
    settled(control.page)
    written = control.stored()
    for entry in before:
        assert entry in written, f"{entry} was lost"
        written.remove(entry)
    return written, control.page.locator(REFUSAL).all_inner_texts()
