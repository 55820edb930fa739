"""Merging names that mean the same: two that are typed, or pairs that the model suggests."""

from functools import partial

import streamlit as st

from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.multiexpan.questions import SAME_AS
from medrounds.roles import Role
from medrounds.tasks.entities import hard_cases
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.ranking import Ranker
from pages.tasks.entities import queues, rows
from pages.tasks.entities.context import Context
from pages.tasks.entities.name_box import name_box
from pages.ui import actions
from pages.ui.text import literal
from pages.widgets.labeler import Choice, Queue, Row


def show(context: Context) -> None:
    """Draw the two name boxes, and below them the suggestions."""
    _typed_pair(context.dataset)

    def load(ranker: Ranker) -> Queue:
        pairs = hard_cases.synonyms(ranker, context.dataset.facts(), queues.ROWS)
        found = ranker.explain([], [entity for pair in pairs for entity in pair])
        listed = [
            Row(
                WHOLE_DATASET,
                [SAME_AS.of((one.entity, other.entity)), SAME_AS.of((other.entity, one.entity))],
                [None, None],
                f"{one.name}  =  {other.name}?",
                [rows.sentence(one), rows.sentence(other)],
                id=SAME_AS.of((one.entity, other.entity)),
            )
            for one, other in zip(found[::2], found[1::2], strict=True)
        ]
        summary = tr("Merging keeps one name, and makes the other its alias.")
        return Queue(listed, summary, tr("No other names look alike."))

    choices = [
        Choice(tr("Same: keep the second"), [True, None], "yes"),
        Choice(tr("Different"), [False, None], "no"),
        Choice(tr("Same: keep the first"), [None, True], "yes"),
    ]
    queues.show(context, "synonyms", choices, load, height=460, needs_members=False)


def _typed_pair(dataset: EntityDataset) -> None:
    known, typed = dataset.lookup(), st.session_state.setdefault(f"merging_{dataset.id}", {})
    standing = {
        at: e for at, e in typed.items() if e in known.corpus.rows and e not in known.merged
    }
    *boxes, buttons = st.columns([2, 2, 3], vertical_alignment="top")
    for at, (box, label) in enumerate(
        zip(boxes, (tr("One name"), tr("Another name")), strict=True)
    ):
        with box:
            chosen = [standing[at]] if at in standing else []
            keep = partial(lambda side, ids: typed.update({side: ids[0]}), at)
            name_box(dataset, label, chosen, keep, key=f"merging{at}")
    pair = list(dict.fromkeys(standing[at] for at in sorted(standing)))
    with buttons, st.container(horizontal=True, gap="xsmall"):
        if len(pair) < 2:
            st.caption(tr("Type two names to merge them, and then choose the one that stays."))
            return
        for target, source in (pair, pair[::-1]):
            actions.button(
                "entities.merge_names",
                literal(tr("Keep “{name}”", name=known.name(target))),
                partial(dataset.merge_entities, source, target),
                about=(dataset.id, source, target),
                shown=True,
                now=lambda: dataset.lookup().merged.keys().isdisjoint(pair),
                needs=(dataset, Role.ANNOTATOR),
            )
