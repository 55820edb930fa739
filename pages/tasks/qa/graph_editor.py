"""The Graph tab: its worklists, looking things up and adding to them, and people's edits."""

import math
from collections.abc import Callable
from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop, trn
from core.formats.imported import WHOLE_DATASET
from core.kkbert import questions
from core.kkbert.text import fold
from core.vocabulary import VOCABULARY
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.qa import live
from medrounds.tasks.qa.dataset import QADataset
from pages.tasks.qa import worklist
from pages.tasks.qa.wording import describe_answer, describe_question
from pages.ui import actions, controls
from pages.widgets.labeler import Queue, Row, labeler

EDITS_A_PAGE = 10
PARTS = {kind: wording.title for kind, wording in worklist.LISTS.items()} | {
    "add": tr_noop("Look up and add"),
    "edits": tr_noop("Edits"),
}


def show(dataset: QADataset) -> None:
    """Draw the Graph tab. It opens on the triples that the pairs use, if there is a graph."""
    part = controls.choose_view(PARTS, "list", None if len(live.knowledge(dataset)) else "add")
    if part == "add":
        left, right = st.columns([1, 1.5])
        with left:
            _look_up(dataset)
        with right:
            forms(dataset)
    elif part == "edits":
        _edits(dataset)
    else:
        worklist.show(dataset, part)


def forms(dataset: QADataset, item: str | None = None) -> None:
    """Draw the forms that add a triple or a synonym and, for an `item`, a keyword."""
    with actions.form("qa.add_triple", about=dataset.id) as form:
        fields = {
            "head": (tr("Head"), "感冒"),
            "relation": (tr("Relation"), "宜吃"),
            "tail": (tr("Tail"), "粥"),
        }
        _fields(
            dataset,
            form,
            fields,
            tr("Add the triple"),
            lambda head, relation, tail: dataset.add_triple((head, relation, tail)),
        )
    with actions.form("qa.add_synonym", about=dataset.id) as form:
        fields = {"alias": (tr("Synonym"), "伤风"), "name": (tr("Standard name"), "感冒")}
        _fields(dataset, form, fields, tr("Add the synonym"), dataset.add_synonym)
    if item is not None:
        with actions.form("qa.add_keyword", about=(dataset.id, item)) as form:
            fields = {"keyword": (tr("Keyword of this pair"), "发烧")}
            _fields(
                dataset,
                form,
                fields,
                tr("Add the keyword"),
                lambda keyword: dataset.mark_keyword(item, keyword.strip()),
            )


def _fields(
    dataset: QADataset,
    form: actions.Form,
    fields: dict[str, tuple[str, str]],
    label: str,
    save: Callable[..., object],
) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name, (title, example) in fields.items():
            st.text_input(title, placeholder=example, key=form.field(name))
        form.submit(label, save, needs=(dataset, Role.ANNOTATOR), width=150)


@st.fragment
def _look_up(dataset: QADataset) -> None:
    knowledge = live.knowledge(dataset)
    word = fold(st.text_input(tr("Look up a head or a synonym"), placeholder="感冒").strip())
    if not len(knowledge):
        st.info(tr("This data set has no graph. Import it again with one, or add triples here."))
    elif not word:
        st.caption(
            trn(
                "The graph has {count:,} triple.",
                "The graph has {count:,} triples.",
                len(knowledge),
            )
        )
    elif not (triples := knowledge.triples(word)):
        st.caption(tr("This word is no head, and no unambiguous synonym of one."))
    else:

        def load() -> Queue:
            facts, asked = dataset.facts(), map(questions.TRIPLE.of, triples)
            rows = [
                Row(WHOLE_DATASET, [question], [facts.get(question)], str(triple), id=question)
                for question, triple in zip(asked, triples, strict=True)
            ]
            return Queue(rows, tr("Triples: {count:,}.", count=len(rows)))

        choices = worklist.LISTS["triples"].choices
        labeler(dataset, f"head {word}", choices, load, key="looked_up", height=380)


def _edits(dataset: QADataset) -> None:
    facts = dataset.facts()
    edits = {
        question: f"{describe_question(question)} → {describe_answer(question, value)}"
        for question, value in reversed(facts.items())
        if question not in VOCABULARY
    }
    if not edits:
        st.caption(
            tr("None yet. They apply to every pair at once, and the next run learns with them.")
        )
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        wanted = fold(st.text_input(tr("Search the edits"), width=300).strip())
        found = [question for question, words in edits.items() if wanted in fold(words)]
        pages = max(1, math.ceil(len(found) / EDITS_A_PAGE))
        page = st.number_input(tr("Page"), 1, pages, disabled=pages == 1, width=140)
        st.caption(
            tr(
                "{count:,} in all, the latest first. They apply at once, and reach the next run.",
                count=len(found),
            )
        )
    for question in found[(page - 1) * EDITS_A_PAGE :][:EDITS_A_PAGE]:
        with st.container(horizontal=True, vertical_alignment="center"):
            actions.button(
                "qa.withdraw",
                tr("Withdraw"),
                partial(dataset.record, [Decision(WHOLE_DATASET, question, None)]),
                about=(dataset.id, question),
                shown=facts.get(question),
                now=partial(_fact, dataset, question),
                needs=(dataset, Role.ANNOTATOR),
            )
            st.text(edits[question])


def _fact(dataset: QADataset, question: str) -> object:
    return dataset.facts().get(question)
