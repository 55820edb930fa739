"""Queues, search and filters on the left; the pair under the cursor on the right."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop, trn
from core.formats.imported import WHOLE_DATASET
from core.kkbert.questions import HARD_NEGATIVE, LABEL
from medrounds.roles import Role
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.lookup import lookup
from medrounds.tasks.qa.queues import Filters, Listing
from pages.tasks.qa import inspector
from pages.tasks.qa.wording import CHOICES, LABELS
from pages.ui import controls
from pages.widgets.labeler import Queue, Row, labeler

ROWS = 30
MOST_SEARCHED_FOR_KNOWLEDGE = 2000
SHOWN_CHARACTERS = 80
QUEUES = {
    "all": tr_noop("All pairs"),
    "unlabelled": tr_noop("To label"),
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
    with right, controls.errors_shown():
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
            tr("Search"), placeholder=tr("Search, or an id"), label_visibility="collapsed"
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
    wish = f"{dataset.id} {queue} {filters} {has_knowledge} {dataset.models.live_number()}"
    place = _place(wish)
    name = f"{wish} {place['linked']}"

    def load() -> Queue:
        listing = Listing(dataset)
        found, is_new = listing.find(queue, filters), place["name"] != name
        cursor = (st.session_state.get("labeler", {}).get("place") or {}).get("item")
        # The labeler is given a window, which follows its cursor through a queue of any length.
        anchor = dataset.rows_of([(place["linked"] if is_new else cursor) or WHOLE_DATASET])
        if (is_anchor := found == anchor).any():
            place["start"] = int(is_anchor.argmax())
        window = found[place["start"] :]
        summary = trn("{count:,} pair", "{count:,} pairs", len(found))
        if has_knowledge:
            window = listing.with_knowledge(window[:MOST_SEARCHED_FOR_KNOWLEDGE], ROWS)
            summary = tr("Those with knowledge among {count:,}", count=len(found))
        summary = " · ".join([summary, *_in_words(filters)])
        if listing.scores.is_known.any():
            summary += " · " + tr("% predicted without the pair's label")
        if is_new and anchor >= 0 and not is_anchor.any():
            window = np.append(anchor, window[:ROWS])
        place["name"] = name
        rows = _rows(dataset, listing.table(window[:ROWS]))
        return Queue(rows, summary, tr("No more pairs here."))

    choices = CHOICES if dataset.may(Role.ANNOTATOR) else []
    item = labeler(dataset, name, choices, load, height=455, follow=True)
    if item is not None and item != st.query_params.get("item"):
        place["written"].append(item)
        st.query_params["item"] = item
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
        place.update(wish=wish, linked=asked if is_link else None, start=0, name=None)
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
            title="" if pd.isna(pair.probability) else f"{pair.probability:.0%}",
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
