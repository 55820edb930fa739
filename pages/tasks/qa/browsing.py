"""Queues, search and filters on the left; the pair under the cursor on the right."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop, trn
from core.formats.imported import WHOLE_DATASET
from core.kkbert.questions import HARD_NEGATIVE, LABEL
from medrounds.roles import Role
from medrounds.tasks.qa import mining
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.lookup import lookup
from medrounds.tasks.qa.queues import Filters, Listing
from pages.tasks.qa import inspector
from pages.tasks.qa.wording import CHOICES, LABELS, percent
from pages.ui import actions, controls
from pages.widgets.labeler import Queue, Row, labeler

ROWS = 30
KEPT_FRESH = 20
MOST_SEARCHED_FOR_KNOWLEDGE = 2000
SHOWN_CHARACTERS = 80
QUEUES = {
    "all": tr_noop("All pairs"),
    "unlabelled": tr_noop("To label"),
    "confusions": tr_noop("Confusions"),
    "uncertain": tr_noop("Least certain"),
    "suspect": tr_noop("Likely label errors"),
}
FILTERS = {
    "errors": tr_noop("Model errors"),
    "disputed": tr_noop("Disputed"),
    "knowledge": tr_noop("Has knowledge"),
}


@st.fragment
def show(dataset: QADataset) -> None:
    """Draw the Pairs tab."""
    left, right = st.columns([1, 2.3])
    item = None
    with left, controls.errors_shown():
        item = _list(dataset, *_choices(dataset))
    with right, actions.following("pair"), controls.errors_shown():
        if item is not None:
            inspector.show(dataset, *dataset.texts(item), item)


def _choices(dataset: QADataset) -> tuple[str, Filters, bool]:
    asked = st.query_params.get("queue")
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        queue = st.selectbox(
            tr("Queue"),
            QUEUES,
            index=list(QUEUES).index(asked) if asked in QUEUES else 0,
            format_func=lambda name: tr(QUEUES[name]),
            key="qa_queue",
            on_change=lambda: st.query_params.update(queue=st.session_state["qa_queue"]),
            label_visibility="collapsed",
        )
        text = st.text_input(
            tr("Search"),
            placeholder=tr("Search, or an id"),
            label_visibility="collapsed",
            key="find",
            bind="query-params",
            persist_state="session",
        )
        with st.popover(tr("Filters")):
            chosen = {name: st.checkbox(tr(label)) for name, label in FILTERS.items()}
            names = [name for name in lookup(dataset).departments.categories if name]
            department = st.selectbox(
                tr("Department"), names, index=None, disabled=not names, placeholder=tr("Any")
            )
    return (
        queue,
        Filters(text, chosen["errors"], chosen["disputed"], department),
        chosen["knowledge"],
    )


def _list(dataset: QADataset, queue: str, filters: Filters, has_knowledge: bool) -> str | None:
    wish = f"{dataset.id} {queue} {filters} {has_knowledge} {dataset.models.live_numbers()}"
    place = _place(wish)
    name = f"{wish} {place['linked']}"
    is_new = place["name"] != name
    told = st.session_state.get("labeler", {}).get("place") or {}
    if is_new:  # Until the browser moves in this list, what it told is of the list before.
        place["earlier"] = dict(told)
    is_unmoved = told == place["earlier"]
    [anchor] = dataset.rows_of(
        [(place["linked"] if is_unmoved else told.get("item")) or WHOLE_DATASET]
    )

    def window(listing: Listing, found: np.ndarray) -> np.ndarray:
        """The labeler is given a window, which follows its cursor through a queue of any length."""
        if (is_anchor := found == anchor).any():
            place["start"] = int(is_anchor.argmax())
        rows, count = found[place["start"] :], place["rows"]
        if has_knowledge:
            rows = listing.with_knowledge(rows[:MOST_SEARCHED_FOR_KNOWLEDGE], count)
        is_linked_from_elsewhere = is_unmoved and anchor >= 0 and not is_anchor.any()
        return np.append(anchor, rows)[:count] if is_linked_from_elsewhere else rows[:count]

    def load() -> Queue:
        if queue == "confusions":
            with st.spinner(tr("Looking for confusions")):
                mining.refill(dataset)
        listing = Listing(dataset, imported=queue != "confusions")
        with st.spinner(tr("Scoring pairs")):
            found, shown = listing.current(queue, filters, partial(window, listing))
            # Rows that have left the window stay above the cursor, with their new labels and scores.
            sent = listing.pairs.at(shown, "id")["id"].tolist()
            left = [each for each in place["sent"] if each not in sent][-KEPT_FRESH:]
            place["sent"], behind = left + sent, dataset.rows_of(left)
            listing.rescore(behind := behind[behind >= 0])
        summary = trn("{count:,} pair", "{count:,} pairs", len(found))
        if has_knowledge:
            summary = tr("Those with knowledge among {count:,}", count=len(found))
        place.update(name=name, has_more=len(shown) == place["rows"] < len(found) - place["start"])
        rows, updates = (_rows(dataset, listing.table(each)) for each in (shown, behind))
        return Queue(
            rows,
            " · ".join([summary, *_in_words(filters)]),
            tr("No more pairs here."),
            updates=updates,
        )

    choices = CHOICES if dataset.may(Role.ANNOTATOR) else []
    item = labeler(dataset, name, choices, load, height=425, follow=True)
    if item is not None:
        place["written"].append(item)  # The pane puts it in the address, as no step for Back.
    with st.container(horizontal=True, gap="small"):
        if place["has_more"]:
            st.button(
                tr("Show more"),
                type="tertiary",
                on_click=lambda: place.update(rows=place["rows"] + ROWS),
            )
        if place["linked"]:
            st.button(
                tr("From the first pair"), type="tertiary", on_click=lambda: place.update(wish=None)
            )
    return item


def _place(wish: str) -> dict[str, Any]:
    """This session's place in the list.

    An item in the address counts as a followed link, unless this page wrote it there.
    """
    place, asked = st.session_state.setdefault("qa_place", {}), st.query_params.get("item")
    written = place.get("written", []) if "labeler" in st.session_state else []
    # A fast key's rerun can still bring an earlier address, from before the browser heard of ours.
    is_link = asked not in written
    place["written"] = [asked] if is_link else written[written.index(asked) :]
    if is_link or wish != place.get("wish"):
        place.update(
            wish=wish, linked=asked if is_link else None, start=0, rows=ROWS, sent=[], name=None
        )
    return place


def _in_words(filters: Filters) -> list[str]:
    switches = [tr(label) for name, label in FILTERS.items() if getattr(filters, name, False)]
    return [*switches, *filter(None, [filters.department])]


def _rows(dataset: QADataset, pairs: pd.DataFrame) -> list[Row]:
    own = dataset.own_answers(LABEL, pairs["id"].tolist())
    return [
        Row(
            item=pair.id,
            questions=[LABEL],
            answers=[own.get(pair.id)],
            title="" if pair.inherited or pd.isna(pair.probability) else percent(pair.probability),
            name=pair.question,
            lines=[
                [(pair.question[:SHOWN_CHARACTERS], "strong")],
                [(pair.answer[:SHOWN_CHARACTERS], "")],
            ],
            note=tr("Disputed")
            if pair.disputed
            else tr(LABELS.get(HARD_NEGATIVE if pair.hard_negative else pair.label, LABELS[None])),
        )
        for pair in pairs.itertuples()
    ]
