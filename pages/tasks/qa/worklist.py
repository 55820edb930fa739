"""The graph's worklists: one key rejects a triple or keyword, or accepts a suggestion."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from core.common.language import tr, tr_noop, trn
from core.common.progress import silent
from core.formats.imported import WHOLE_DATASET
from core.kkbert.injection import SIDES
from core.kkbert.text import fold
from medrounds.tasks.qa import worklist
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.lookup import lookup
from pages.ui import controls
from pages.widgets.labeler import Choice, Queue, Row, Run, labeler

ROWS = 100
BEFORE, SHOWN_CHARACTERS = 25, 75


class Wording(NamedTuple):
    """A list's title, the line that explains it, and the labels of its two keys."""

    title: str
    about: str
    reject: str
    accept: str

    @property
    def choices(self) -> list[Choice]:
        """Rejecting comes first, since that is what most changes the model."""
        return [Choice(self.reject, [False], "no"), Choice(self.accept, [True], "yes")]


LISTS = {
    "triples": Wording(
        tr_noop("Triples in use"),
        tr_noop("These triples reach the model. A wrong one leaves every pair at once."),
        tr_noop("Wrong"),
        tr_noop("Right"),
    ),
    "keywords": Wording(
        tr_noop("Keywords"),
        tr_noop(
            "These words count for more than others. An important one counts twice as much again."
        ),
        tr_noop("Not a keyword"),
        tr_noop("Important"),
    ),
    "suggested_triples": Wording(
        tr_noop("Suggested triples"),
        tr_noop(
            "Answers to questions on the head often bring in the tail, and the graph lacks the link."
        ),
        tr_noop("Wrong"),
        tr_noop("Add it"),
    ),
    "suggested_synonyms": Wording(
        tr_noop("Suggested synonyms"),
        tr_noop("The first word has no triples, and looks like another name for the second."),
        tr_noop("Wrong"),
        tr_noop("Add it"),
    ),
}


@st.fragment
def show(dataset: QADataset, kind: str) -> None:
    """Draw one of `LISTS`, the entries that touch the most pairs first."""
    with controls.page_progress() as progress:
        usage = worklist.usage(dataset, progress)
    sampled = tr(
        "Counted in {read:,} of the {total:,} training pairs.", read=usage.read, total=usage.total
    )
    st.caption(f"{tr(LISTS[kind].about)} {sampled}")

    def load() -> Queue:
        entries = dataset.worklist(kind, progress=silent)
        shown, has_model = entries[:ROWS], dataset.models.live_number() is not None
        examples = lookup(dataset).at(dataset.rows_of(shown["example"].tolist()), *SIDES).to_numpy()
        rows = [
            Row(
                WHOLE_DATASET,
                [entry.question],
                [None],
                entry.name,
                [_excerpt(text, entry.terms) for text in texts],
                badges=[
                    trn("{count:,} pair", "{count:,} pairs", entry.pairs),
                    *[trn("{count:,} model error", "{count:,} model errors", entry.errors)]
                    * has_model,
                ],
                id=entry.question,
                options=[[False], [entry.value]],
            )
            for entry, texts in zip(shown.itertuples(), examples, strict=True)
        ]
        return Queue(rows, tr("Left to check: {count:,}", count=len(entries)))

    labeler(dataset, f"graph {kind}", LISTS[kind].choices, load, key="worklist", height=440)


def _excerpt(text: str, terms: Sequence[str]) -> list[Run]:
    """A line of the text from just before the first of these folded terms, which are marked."""
    found = [each.span() for each in re.finditer("|".join(map(re.escape, terms)), fold(text))]
    at = start = max(0, found[0][0] - BEFORE) if found else 0
    end, runs = start + SHOWN_CHARACTERS, list[Run]([("…", "muted")] * (start > 0))
    for first, last in found:
        if last <= end:
            runs += [(text[at:first], ""), (text[first:last], "mark")]
            at = last
    return [*runs, (text[at:end] + "…" * (end < len(text)), "")]
