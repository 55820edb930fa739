"""The controls that make a typed or selected phrase a term."""

import streamlit as st

from core.common.language import tr
from core.multiexpan.classes import ClassKey
from core.multiexpan.questions import CLASS, MEMBER
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.entities import term_edits
from medrounds.tasks.entities.dataset import EntityDataset
from pages.ui import actions


def count_text(dataset: EntityDataset, phrase: str) -> str:
    """How often the documents have the phrase, in words."""
    if not (count := dataset.count_mentions(phrase)).mentions:
        return tr("No document mentions it.")
    return tr("Mentions: {mentions:,}. Documents: {documents:,}.", **count._asdict())


def offer(dataset: EntityDataset, key: ClassKey, seeds: list[str], phrase: str) -> None:
    """Draw the phrase's count, and the buttons that add it, to the open set or to none."""
    st.caption(count_text(dataset, phrase), width="content")
    with st.container(horizontal=True, gap="xsmall", width="content"):
        as_member(dataset, key, seeds, phrase)
        actions.button(
            "entities.add_term",
            tr("Add as a term only"),
            lambda: dataset.add_term(phrase),
            about=(dataset.id, phrase),
            needs=(dataset, Role.ANNOTATOR),
        )


def as_member(dataset: EntityDataset, key: ClassKey, seeds: list[str], phrase: str) -> None:
    """Draw the button that makes the phrase a member of the set, and first a term if it is none."""

    def add() -> None:
        entity, decisions = term_edits.found_or_added(dataset, phrase)
        members = [entity] if key in dataset.classes.classes else [*seeds, entity]
        dataset.record([*decisions, *(Decision(each, CLASS.of(key), MEMBER) for each in members)])

    actions.button(
        "entities.add_phrase",
        tr("Add as a member"),
        add,
        about=(dataset.id, key, seeds, phrase),
        needs=(dataset, Role.ANNOTATOR),
        type="primary",
    )
