"""One pair: what the model is given, what-ifs, and the panels below them."""

from typing import Any

import streamlit as st

from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.kkbert.explain import Explanation, without
from core.kkbert.questions import CONFUSION, LABEL, corrected_pair
from medrounds.roles import Role
from medrounds.tasks.qa import live
from medrounds.tasks.qa.dataset import MAX_TYPED_LENGTH, QADataset
from pages.tasks.qa import figures, graph_editor
from pages.tasks.qa.pair_view import Explanations, pair_view, switched_off
from pages.tasks.qa.wording import CHOICES, LABELS, describe_question
from pages.ui import joining
from pages.ui.lineage import show_label_lineage
from pages.ui.pin import pin_control

PANELS = {
    "rejected": tr_noop("Rejected triples"),
    "graph": tr_noop("Local graph"),
    "attention": tr_noop("Attention"),
    "edit": tr_noop("Edit the text"),
    "add": tr_noop("Add knowledge"),
    "history": tr_noop("History"),
}
EDITS = "qa_edits"


def show(
    dataset: QADataset,
    question: str,
    answer: str,
    item: str | None,
    *,
    asked: bool = False,
    handicap: float = 0,
) -> None:
    """Draw a pair as the model reads it. `item` is its id, or None for a pair that was typed.

    A pair that was `asked` is edited in its own fields, so that what is judged is what they hold.
    `handicap` is what it loses there to a better answer.
    """
    panels = {name: title for name, title in PANELS.items() if not (asked and name == "edit")}
    panel_key = "qa_asked_panel" if asked else "qa_panel"
    answers = {} if item is None else dataset.answers_about(item)
    pair = corrected_pair(question, answer, answers)
    key = text_digest(str(dataset.id), question, answer)
    texts = st.session_state.get(EDITS, {}).get(key) if not asked else None
    edited = pair._replace(question=texts[0], answer=texts[1]) if texts else pair
    off = switched_off(key)

    with st.spinner(tr("Loading the model…")):
        stored, effects = dataset.explain_pair(pair), live.live(dataset).effects(edited)
    stored = stored.behind(handicap)
    whole = stored if edited == pair else dataset.explain_pair(edited)
    shown = dataset.explain_pair(without(edited, *off)).behind(handicap) if off else whole
    # Corrections point into the stored text, so none are made on an edited one.
    correctable = item if edited == pair and dataset.may(Role.ANNOTATOR) else None
    facts = tr("The text is edited. The keys judge the stored pair.")
    pair_view(
        dataset,
        key,
        correctable,
        answers,
        Explanations(stored, whole, shown, effects),
        _facts(dataset, item, answers) if edited == pair else facts,
        followed=None if asked else item,
        makes_room=st.session_state.get(panel_key) is not None,
    )

    with st.container(horizontal=True, vertical_alignment="center"):
        panel = st.segmented_control(
            tr("Details"),
            panels,
            format_func=lambda name: tr(PANELS[name]),
            key=panel_key,
            label_visibility="collapsed",
        )
        pin_control(dataset, item or (question, answer))
    if panel is None:
        joining.term_links(dataset, question, answer)
    elif panel == "rejected":
        figures.rejected(shown)
    elif panel == "graph":
        figures.local_graph(shown)
    elif panel == "attention":
        figures.attention(dataset, shown)
    elif panel == "edit":
        _editor(key, whole)
    elif panel == "add":
        graph_editor.forms(dataset, correctable)
    elif panel == "history" and item is None:
        st.caption(tr("This pair is not in the data set. Judging it adds it."))
    elif panel == "history" and item is not None:
        show_label_lineage(
            dataset,
            item,
            lambda asked: describe_question(asked, (question, answer)),
            {each.values[0]: each.label for each in CHOICES},
        )


def _facts(dataset: QADataset, item: str | None, answers: dict[str, Any]) -> str:
    if item is None:
        return tr("Not in the data set")
    [place] = dataset.rows_of([item])
    columns = dataset.items("split", "sampled_negative", CONFUSION)
    row = {name: column.iloc[place] for name, column in columns.items()}
    facts = [
        tr(LABELS[answers.get(LABEL)]),
        tr("sampled negative") if row.get("sampled_negative") == "yes" else "",
        tr("proposed by the model") if row.get(CONFUSION) == "yes" else "",
        tr("for training") if row["split"] == "train" else tr("held out: it only tests the model"),
    ]
    return " · ".join(filter(None, facts))


def _editor(key: str, whole: Explanation) -> None:
    fields = [f"qa_{side}_{key}" for side in ("question", "answer")]

    def apply() -> None:
        st.session_state[EDITS] = {key: tuple(st.session_state[field] for field in fields)}

    def reset() -> None:
        for name in (EDITS, *fields):
            st.session_state.pop(name, None)

    with st.form("qa_edit", border=False):
        for column, label, text, field in zip(
            st.columns(2), (tr("Question"), tr("Answer")), whole.pair, fields, strict=False
        ):
            st.session_state.setdefault(field, text)
            column.text_area(label, key=field, max_chars=MAX_TYPED_LENGTH)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button(tr("Try this text"), type="primary", on_click=apply)
            st.form_submit_button(tr("Back to the original"), on_click=reset)
            st.caption(tr("Nothing is saved: the new score appears beside the old."))
