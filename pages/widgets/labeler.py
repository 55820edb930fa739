"""The labeler that all tasks share: one key, one decision, and the next item at once."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import streamlit as st

from core.common.files import text_digest
from core.common.language import tr, tr_noop
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.roles import Role
from pages.widgets.component import component
from pages.widgets.outbox import outbox_context

Run = tuple[str, Literal["", "mark", "muted", "strong"]]
"""A stretch of text and its style."""


@dataclass(frozen=True)
class Choice:
    """`values` answers each of a row's questions in turn. The keys are 1, 2, 3 and so on."""

    label: str
    values: Sequence[Any]
    tone: Literal["yes", "no", "warn"]


@dataclass(frozen=True)
class Row:
    """`answers` holds the user's own standing answer to each question, or None.

    Rows that ask about the same item need an `id` each. `figures` are large images, each an
    address and a caption, that the card layout shows side by side. `aside` is set apart from the
    item, such as people's votes on it. `options` gives this row its own values for each choice.
    `name` stands for the item in the report of a decision, if its `title` does not say which it is.
    """

    item: str
    questions: Sequence[str]
    answers: Sequence[Any]
    title: str
    lines: Sequence[Sequence[Run]] = ()
    badges: Sequence[str] = ()
    note: str = ""
    image: str | None = None
    id: str | None = None
    figures: Sequence[tuple[str, str]] = ()
    aside: Sequence[Sequence[Run]] = ()
    options: Sequence[Sequence[Any] | None] | None = None
    name: str = ""


@dataclass(frozen=True)
class Queue:
    """The rows to show, best first. A few dozen keep ahead of the fastest hands.

    `opening` is recorded with the first decision, such as the seeds of a new class. `updates` are
    new titles and notes for rows that have left the queue, and may still be on screen.
    """

    rows: Sequence[Row]
    summary: str = ""
    empty: str = tr_noop("Nothing is left to decide here.")
    opening: Sequence[Decision] = field(default_factory=tuple)
    updates: Sequence[Row] = ()


def labeler(
    dataset: Dataset,
    name: str,
    choices: Sequence[Choice],
    load: Callable[[], Queue],
    *,
    key: str = "labeler",
    layout: Literal["list", "card"] = "list",
    height: int = 520,
    follow: bool = False,
    ruling: bool = False,
    blind: bool = False,
    source: str | None = None,
) -> str | None:
    """Show `load()`'s rows. Call it inside a fragment, which reruns after each commit.

    The browser keeps its place for as long as `name` stays the same. With `follow`, each move
    reruns the fragment too, and the result is the item that the user is looking at.

    With `ruling`, decisions are a reviewer's rulings. With `blind`, the log notes that no model
    was shown. With `source`, the rows come from that work queue's address and not from `load`.
    """
    context = outbox_context(dataset)
    queue = load()
    queue_id = text_digest(context["scope"], str(dataset.id), name)
    opening = [{"item": d.item, "question": d.question, "value": d.value} for d in queue.opening]
    place = st.session_state.get(key, {}).get("place") or {}
    followed = place.get("item") if place.get("queue") == queue_id else None
    if followed is None and queue.rows:
        followed = queue.rows[0].item
    data = context | {
        "queue": queue_id,
        "choices": [asdict(choice) | {"label": tr(choice.label)} for choice in choices],
        "rows": list(map(row_data, queue.rows)),
        "updates": list(map(row_data, queue.updates)),
        "summary": queue.summary,
        "empty": tr(queue.empty),
        "opening": opening,
        "layout": layout,
        "height": height,
        "follow": follow,
        "followed": followed,
        "readOnly": not dataset.may(Role.ANNOTATOR),
        "ruling": ruling,
        "source": source,
        "foldsId": blind and not ruling,
        "version": None if blind else context["version"],
        "words": _words() | (_queue_words() if source else {}),
    }
    component(__file__, "labeler")(key=key, data=data, on_place_change=lambda: None)
    return followed


def row_data(row: Row) -> dict[str, Any]:
    return vars(row) | {"id": row.id or row.item}


def _queue_words() -> dict[str, Any]:
    return {
        "hand": {"s": tr("Skip"), "f": tr("Flag"), "n": tr("Comment")},
        "progress": tr("{done} of {wanted} answers are in, {own} of them yours."),
        "waiting": tr("Fetching the next items…"),
        "paused": tr("Paused while you were away. Press any key, or click here, to go on."),
        "skipped": tr("Skipped: it goes to someone else."),
        "flagPrompt": tr("What should a reviewer look at? Enter flags it, and Esc cancels."),
        "flagDone": tr("Flagged for a reviewer. Answer it or skip it."),
        "commentPrompt": tr("Your comment for reviewers. Enter sends it, and Esc cancels."),
        "commentDone": tr("Comment added."),
        "help": [
            ["S", tr("Skip: hand this one back for someone else")],
            ["F", tr("Flag it for a reviewer")],
            ["N", tr("Comment on it")],
            ["↑ ↓", tr("Go back over your answers, and forward again")],
            ["Z", tr("Undo")],
            ["?", tr("Show or hide these keys")],
        ],
    }


def _words() -> dict[str, Any]:
    return {
        "undo": tr("Undo"),
        "undoes": tr("Undo: {action}"),
        "several": tr("{count} items"),
        "id": tr("Id: {id}"),
        "skip": tr("Skip"),
        "keys": tr("Keys"),
        "select": tr("Select"),
        "selectShown": tr("Select all in view"),
        "selected": tr("{count} selected: choose for all of them"),
        "readOnly": tr("As a viewer you can look here, and not label."),
        "typing": tr("Press Esc to leave the field and use the keys."),
        "help": [
            ["↓ ↑", tr("Next and previous, without deciding (also J and K)")],
            ["X", tr("Select this one, to decide several at once")],
            ["A", tr("Select all in view")],
            ["Esc", tr("Clear the selection, or leave a text field")],
            ["Z", tr("Undo")],
            ["?", tr("Show or hide these keys")],
        ],
    }
