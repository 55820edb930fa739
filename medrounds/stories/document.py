"""A story as one web page that needs nothing else. The app, a link and the file all show this.

Without its script, and on paper, it is a sheet with every case open. The script makes it a deck.
"""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from core.common.language import tr, tr_noop, trn
from medrounds.stories import wording
from medrounds.stories.case import Ask, Case
from medrounds.stories.figures import figure
from medrounds.stories.markup import Child, choices, tag, verdict
from medrounds.team.notes import MOST_CHARACTERS

LANGUAGE_TAG = tr_noop("en")
UNSURE = "unsure"
LONGEST_NAME = 80
STYLE, SCRIPT = (
    Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("story.css", "story.js")
)
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; connect-src 'self'; "
    f"script-src 'sha256-{_SCRIPT_HASH}'"
)


def sheet(
    title: str,
    cases: Sequence[Case],
    *,
    is_masked: bool,
    answers_to: str | None = None,
    back_to: str | None = None,
) -> str:
    """Answers are posted to `answers_to`, if there is one. `back_to` is for those signed in."""
    slides = [
        _cover(title, cases, is_masked, answers_to, asks_name=not back_to),
        *(_case(case, at, len(cases), bool(answers_to)) for at, case in enumerate(cases, 1)),
    ]
    return _page(
        title,
        tag("main", slides),
        _controls(len(cases), back_to),
        data_answers_to=answers_to,
        data_sending=tr("Sending…"),
        data_sent=tr("Saved for a reviewer. It does not train the model."),
        data_unsent=tr("Not sent. Press Send to try again."),
    )


def deck(sheet: str) -> str:
    return f"{sheet}<script>{SCRIPT}</script>"


def notice(text: str) -> str:
    return _page(
        "MedRounds", tag("main", tag("section.cover", tag("h1", "MedRounds"), tag("p", text)))
    )


def _page(title: str, *body: Child, **attributes: object) -> str:
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", title),
        tag("style", Markup(STYLE)),
    )
    return f"<!doctype html>{tag('html', head, tag('body.story', body, **attributes), lang=tr(LANGUAGE_TAG))}"


def _cover(
    title: str, cases: Sequence[Case], is_masked: bool, answers_to: str | None, asks_name: bool
) -> Markup:
    fate = (
        tr("Your answers and comments go to a reviewer. They never train a model directly.")
        if answers_to
        else tr("Your answers stay on this screen. Nothing is sent.")
    )
    remarks = [
        tr("For research, not for diagnosis"),
        tr("Identifiers, dates and header fields are masked")
        if is_masked
        else tr("Not masked: this may identify patients"),
        tr("Synthetic sample, not clinical data")
        if cases and all(c.is_sample for c in cases)
        else "",
    ]
    name = tag("input", id="name", maxlength=LONGEST_NAME, autocomplete="name")
    return tag(
        "section.cover",
        tag("p.small", "MedRounds · ", trn("{count:,} case", "{count:,} cases", len(cases))),
        tag("h1", title),
        tag(
            "div.deck-only",
            tag("p", tr("Give your own answer first, then see the model’s."), " ", fate)
            if any(case.asks_first for case in cases)
            else None,
            tag("label.name", tr("Your name, if you like"), name)
            if answers_to and asks_name
            else None,
            _button("next", "→", tr("Begin"), "primary") if cases else None,
        ),
        tag("p.small", " · ".join(filter(None, remarks))),
    )


def _case(case: Case, number: int, count: int, takes_answers: bool) -> Markup:
    asks = [] if case.task == "entities" else case.asks
    side = tag(
        "div.side",
        tag("h3.invitation.asking-only", tr("What do you think?")),
        None if asks else tag("p.asking-only", tr("Answer for as many as you like.")),
        None if asks else tag("p.tally.revealed", wording.tally(case)),
        (_ask(case, place, ask) for place, ask in enumerate(asks)),
        tag("p.note.revealed", case.note) if case.note else None,
        _comment() if takes_answers else None,
        tag("p.asking-only", _button("reveal", "↵", tr("Show the model’s answer"), "primary")),
        tag(
            "div.worth",
            tag("h3", tr("How often is it right?")),
            tag("p", wording.worth(case)),
            tag("p.small", wording.fairness(case)),
        ),
        tabindex=0,
    )
    return tag(
        "section.case",
        tag(
            "header",
            tag("h2", wording.headline(case)),
            tag("span.chip.revealed", tr(wording.STANDINGS[case.standing])),
            tag("span.small", tr("Case {number} of {count}", number=number, count=count)),
        ),
        figure(case),
        side,
        data_case=case.stamp,
        data_asks_first=case.asks_first,
    )


def _ask(case: Case, place: int, ask: Ask) -> Markup:
    remark = (
        wording.change_worth(case.change_worth) if ask.topic == "change" else wording.score(ask)
    )
    answers = tag(
        "div.answers.revealed",
        tag("p.yours", tag("span", tr("You")), tag("b"), data_place=place, hidden=True),
        tag("p", tag("span", tr("The model")), tag("b", wording.answer(ask.model))),
        tag("p", tag("span", tr("The label")), tag("b", wording.answer(ask.label))),
        verdict(ask) if ask.label else None,
    )
    return tag(
        "div.ask",
        tag("h3", wording.question(ask)) if place else None,
        choices(ask, case.stamp, place, UNSURE),
        answers,
        tag("p.small.revealed", remark),
    )


def _comment() -> Markup:
    label = tr("A comment for the team")
    return tag(
        "div.comment.deck-only",
        tag("textarea", rows=1, maxlength=MOST_CHARACTERS, placeholder=label, aria_label=label),
        _button("send", "", tr("Send"), "revealed"),
        tag("p.small", role="status"),
    )


def _controls(count: int, back_to: str | None) -> Markup:
    places = (
        tag("button.place", str(at), data_action="go", data_to=at) for at in range(1, count + 1)
    )
    return tag(
        "nav.deck-only",
        tag("a", tr("Leave"), href=back_to) if back_to else None,
        _button("previous", "←", tr("Back")),
        tag("span.places", places),
        _button("next", "→", tr("Next")),
        tag("span.gap"),
        _button("map", "M", tr("Map on or off")),
        _button("again", "A", tr("Ask again")),
        _button("png", "S", tr("Save as PNG")),
        _button("print", "P", tr("Print")),
        _button("screen", "F", tr("Full screen")),
    )


def _button(action: str, key: str, label: str, classes: str = "") -> Markup:
    shortcut = tag("kbd", key, aria_hidden="true") if key else None
    return tag(f"button.{classes}", shortcut, label, data_action=action)
