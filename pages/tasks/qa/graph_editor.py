"""The knowledge graph and the synonyms: looking things up, adding to them, and people's edits."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from core.common.language import tr, trn
from core.formats.imported import WHOLE_DATASET
from core.kkbert import questions
from core.kkbert.text import fold
from core.vocabulary import VOCABULARY
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.qa import live
from medrounds.tasks.qa.dataset import QADataset
from pages.tasks.qa.wording import describe_question
from pages.ui import controls

MOST_EDITS_SHOWN = 30


def show(dataset: QADataset) -> None:
    """Draw the Graph tab."""
    left, right = st.columns([1, 2.3])
    with left:
        _look_up(dataset)
    with right:
        forms(dataset)
        _edits(dataset)


def forms(dataset: QADataset, item: str | None = None) -> None:
    """Draw the forms that add a triple or a synonym and, for an `item`, a keyword."""
    may_edit = dataset.may(Role.ANNOTATOR)
    triple = {tr("Head"): "感冒", tr("Relation"): "宜吃", tr("Tail"): "粥"}
    _form(tr("Add the triple"), triple, lambda *parts: dataset.add_triple(parts), may_edit)
    _form(
        tr("Add the synonym"),
        {tr("Synonym"): "伤风", tr("Standard name"): "感冒"},
        dataset.add_synonym,
        may_edit,
    )
    if item is not None:
        _form(
            tr("Add the keyword"),
            {tr("Keyword of this pair"): "发烧"},
            partial(dataset.mark_keyword, item),
            may_edit,
        )


def _form(label: str, fields: dict[str, str], save: Callable[..., object], enabled: bool) -> None:
    keys = [f"qa_field {name}" for name in fields]

    def submit() -> None:
        save(*(st.session_state[key].strip() for key in keys))
        st.session_state.update(dict.fromkeys(keys, ""))

    with st.form(label, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        for key, (name, example) in zip(keys, fields.items(), strict=True):
            st.text_input(name, placeholder=example, key=key)
        st.form_submit_button(
            label, on_click=controls.attempt(submit, tr("Saved.")), disabled=not enabled, width=150
        )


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
        table = pd.DataFrame(triples, columns=[tr("Head"), tr("Relation"), tr("Tail")])
        table[tr("Wrong")] = [triple in knowledge.wrong for triple in triples]
        picked = st.dataframe(
            table,
            hide_index=True,
            on_select="rerun",
            key=f"qa_triples {word} {len(table)}",
        )
        wrong = [
            Decision(WHOLE_DATASET, questions.TRIPLE.of(triples[row]), False)
            for row in picked["selection"]["rows"]
        ]
        save = controls.attempt(partial(dataset.record, wrong), tr("Saved."))
        st.button(
            tr("Wrong everywhere"),
            on_click=save,
            disabled=not (wrong and dataset.may(Role.ANNOTATOR)),
        )


def _edits(dataset: QADataset) -> None:
    edits = [each for each in reversed(dataset.facts().items()) if each[0] not in VOCABULARY]
    may_edit = dataset.may(Role.ANNOTATOR)
    st.subheader(tr("Edits to the graph"))
    st.caption(
        tr(
            "{count:,} in all, the latest first. They apply at once, and reach the next run.",
            count=len(edits),
        )
        if edits
        else tr("None yet. They apply to every pair at once, and the next run learns with them.")
    )
    for question, value in edits[:MOST_EDITS_SHOWN]:
        outcome = {True: tr("added"), False: tr("wrong everywhere")}.get(
            value, tr("stands for {name}", name=value)
        )
        withdraw = partial(dataset.record, [Decision(WHOLE_DATASET, question, None)])
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                tr("Withdraw"),
                key=f"qa_edit {question}",
                on_click=controls.attempt(withdraw, tr("Withdrawn.")),
                disabled=not may_edit,
            )
            st.text(f"{describe_question(question, ('', ''))}: {outcome}")
