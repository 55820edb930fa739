"""The one way in which a Streamlit control writes anything.

A control's key is its request id. It is made from the control's name, its target, what the screen
shows of that target, and how often the control has acted. The browser sends the key with a click,
and Streamlit calls the function that was drawn with that key. So a click always lands on what the
person saw, and a second click on the same key does nothing. Afterwards the whole page is drawn
again, and the header reports what was done.

Each control has a name, such as "models.promote", and a row in `tests/controls/`.
"""

import threading
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from medrounds.roles import Role
from medrounds.scope import DatasetScope
from medrounds.store import log
from medrounds.store.database import disk_errors_explained
from pages.ui.text import literal

Done = str | Callable[[Any], str] | None
"""What to report, as plain text or made from the result. None reports what the label log gained."""
Needs = tuple[DatasetScope, Role] | None


@dataclass
class Report:
    """The outcome of an action. `request` is its entry in the label log, if it made one."""

    words: str | None
    request: str | None = None
    is_refusal: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    shown: dict[str, Any] | None = None


@dataclass
class _Journal:
    """A session's actions. Callbacks hold it directly: `st.session_state` may abort a run midway."""

    tries: Counter[str] = field(default_factory=Counter)
    successes: Counter[str] = field(default_factory=Counter)
    refusals: dict[str, str] = field(default_factory=dict)
    results: dict[str, Any] = field(default_factory=dict)
    selectors: set[str] = field(default_factory=set)
    report: Report | None = None
    acting: threading.Lock = field(default_factory=threading.Lock)


class _StaleError(UserError):
    def __init__(self) -> None:
        super().__init__(
            tr("This has changed since it was shown, so nothing was done. Look again.")
        )


class _Control:
    """One control as it was drawn."""

    def __init__(
        self, name: str, about: object, shown: object, now: Callable[[], object] | None
    ) -> None:
        self.name, self._shown, self._now = name, shown, now
        self.journal = _journal()
        self.target = f"{name.replace('.', '-')}-{text_digest(repr(about), repr(shown))[:12]}"
        self._turn = self.journal.tries[self.target]
        self.key = f"act-{self.target}-{self._turn}"
        state = st.session_state
        self._selection = {key: state[key] for key in self.journal.selectors if key in state}

    def run(
        self,
        act: Callable[..., object],
        done: Done,
        reads: Mapping[str, str],
        is_form: bool = False,
    ) -> None:
        """The control's callback. It draws nothing, which in a fragment would replace the page."""
        journal, state = self.journal, st.session_state.to_dict()
        with journal.acting:
            if journal.tries[self.target] != self._turn:
                return
            journal.tries[self.target] += 1
            journal.refusals.pop(self.target, None)
            try:
                with disk_errors_explained(), log.requests_noted() as requests:
                    self._check(state, reads)
                    result = act(**{name: state[key] for name, key in reads.items()})
            except UserError as error:
                if is_form and not isinstance(error, _StaleError):
                    journal.refusals[self.target] = str(error)
                    return  # A dialog stays open, and the fields keep their text.
                journal.report = Report(str(error), is_refusal=True)
            else:
                journal.successes[self.target] += 1
                journal.results[self.name] = result
                words = done(result) if callable(done) else done
                journal.report = Report(words, requests[-1] if requests else None)
        st.rerun()

    def _check(self, state: Mapping[str, Any], reads: Mapping[str, str]) -> None:
        if (
            any(key not in state for key in reads.values())
            or any(state.get(key, chosen) != chosen for key, chosen in self._selection.items())
            or (self._now and self._now() != self._shown)
        ):
            raise _StaleError


def button(
    name: str,
    label: str,
    act: Callable[..., object],
    *,
    about: object,
    shown: object = None,
    now: Callable[[], object] | None = None,
    reads: Mapping[str, str] | None = None,
    needs: Needs = None,
    done: Done = None,
    **style: Any,
) -> None:
    """Draw a button that calls `act` once. `style` goes to `st.button`.

    `about` holds the ids of the target, and everything else that `act` was made from: plain values,
    whose `repr` tells them apart. If the action depends on something that others can change, pass
    what the screen says of it as `shown`, and a function that reads it again as `now`. The action
    is refused if the two differ. Without the role in `needs`, the button is disabled and says why.

    `reads` has a widget's key for each keyword argument of `act`, which gets that widget's value as
    it was at the click, even if Python had not heard of it before.
    """
    control = _Control(name, about, shown, now)
    clicked = partial(control.run, act, done, reads or {})
    st.button(label, key=control.key, on_click=clicked, **_allowed(needs, style))


def on_change(
    name: str,
    act: Callable[[Any], object],
    *,
    about: object,
    shown: object,
    now: Callable[[], object] | None = None,
    done: Done = None,
) -> dict[str, Any]:
    """Keyword arguments for a widget that saves as soon as it changes. `act` gets the new value.

    Give the widget the stored value, `shown`, as its default. It returns to that after a refusal.
    """
    control = _Control(name, about, shown, now)
    changed = partial(control.run, lambda value: act(value), done, {"value": control.key})
    return {"key": control.key, "on_change": changed}


class Form:
    """The fields and buttons of an `actions.form`."""

    def __init__(self, control: _Control) -> None:
        self._control, self._fields = control, dict[str, str]()
        self._buttons = 0

    def field(self, name: str) -> str:
        """The `key` for a field. Its value reaches `act` as the keyword argument `name`."""
        control = self._control
        key = f"field-{control.target}-{name}-{control.journal.successes[control.target]}"
        return self._fields.setdefault(name, key)

    def submit(
        self,
        label: str,
        act: Callable[..., object],
        *,
        needs: Needs = None,
        done: Done = None,
        **style: Any,
    ) -> None:
        """Draw a button that calls `act` once, with the fields as they were at the click."""
        self._buttons += 1
        st.form_submit_button(
            label,
            key=f"{self._control.key}-{self._buttons}",
            on_click=partial(self._control.run, act, done, self._fields, is_form=True),
            **_allowed(needs, style),
        )


@contextmanager
def form(
    name: str,
    *,
    about: object,
    shown: object = None,
    now: Callable[[], object] | None = None,
    border: bool = False,
) -> Iterator[Form]:
    """A form, for any action on typed text. `button` explains the arguments.

    The fields start afresh after a success and for another target. A refusal is shown below them.
    """
    control = _Control(name, about, shown, now)
    with st.form(control.target, border=border):
        yield Form(control)
        if refusal := control.journal.refusals.get(control.target):
            st.error(literal(refusal))


def perform(name: str, act: Callable[[], object], *, done: Done = None) -> None:
    """Act and report from the callback of one of our own widgets, whose message names the target."""
    _Control(name, None, None, None).run(act, done, {})


def selector(name: str) -> str:
    """The `key` for a select box, outside any fragment, that chooses what the page is about.

    An action is refused if its click comes after the choice has changed, and before the page has.
    """
    _journal().selectors.add(key := f"selector-{name}")
    return key


def begin_page() -> None:
    """Call before a whole page is drawn. An action depends on the selectors that come before it."""
    journal = _journal()
    # A second click starts a new run at once, and the first run can then no longer redraw the page.
    with journal.acting:
        journal.selectors.clear()


def following(name: str, **layout: Any) -> Any:
    """A container for what follows a widget's cursor, and so is drawn a moment after each move.

    While it lags behind, it fades. A click on one of its buttons waits until it has caught up.
    """
    return st.container(key=f"follows-{name}", **layout)


def result(name: str) -> Any:
    """What the action of this name last returned in this session, or None."""
    return _journal().results.get(name)


def latest_report() -> Report | None:
    """The outcome of this session's latest action."""
    return _journal().report


def _journal() -> _Journal:
    return st.session_state.setdefault("actions", _Journal())


def _allowed(needs: Needs, style: dict[str, Any]) -> dict[str, Any]:
    if needs is None or needs[0].may(needs[1]):
        return style
    why = tr("This needs the {needed} role in the data set.", needed=needs[1].shown)
    return style | {"disabled": True, "help": why}
