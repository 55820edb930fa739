"""One entity: its pictures and sentences, its labels, and what the models made of them."""

from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop
from core.multiexpan.questions import HARD_NEGATIVE
from medrounds.roles import Role
from medrounds.tasks.entities.dataset import EntityDataset
from pages.tasks.entities import codes, new_terms, queues, rows, wording
from pages.tasks.entities.context import Context
from pages.tasks.entities.name_box import name_box
from pages.ui import actions, controls, joining
from pages.ui.lineage import show_label_lineage
from pages.ui.text import literal
from pages.web.images import image_url

MOST_SENTENCES = 5_000


def show(context: Context) -> None:
    """Draw the tab for the entity that the address names."""
    dataset, known = context.dataset, context.dataset.lookup()
    members = context.members()
    wishes = [st.query_params.get("entity", ""), *members[:1], known.corpus.ids[0]]
    entity = known.resolve(next(iter(known.corpus.rows.among(wishes))))
    with st.container(horizontal=True):
        with st.container():
            name_box(
                dataset,
                tr("Entity"),
                [entity],
                lambda ids: st.query_params.update(entity=ids[0]),
                key="entity",
                offer_term=partial(new_terms.offer, dataset, context.key, context.seeds),
            )
        with st.popover(tr("Correct its edges"), key=f"edges_{entity}"):
            _edges(dataset, entity)
        if tables := dataset.codes.names:
            with st.popover(tr("Codes")):
                for table in tables:
                    codes.code_form(dataset, entity, table)
    if members and not context.is_new:
        queues.single(context, entity)
    _merged_names(dataset, entity)
    answers = rows.STANDING | {
        HARD_NEGATIVE: tr_noop("Hard negative"),
        "True": "Yes",
        "False": "No",
    }
    show_label_lineage(dataset, entity, partial(wording.subject, dataset), answers)
    corpus, row = known.mentioned, known.corpus.rows[entity]
    if images := corpus.images[row]:
        tags = (f'<img src="{image_url(dataset, name)}" height="90" alt="">' for name in images[:6])
        st.html(" ".join(tags))
    sentences = corpus.sentences.take(at for at, *_ in corpus.spans_of(row, MOST_SENTENCES))
    heading = tr("Sentences: {count:,}.", count=corpus.sentence_counts[row])
    st.dataframe(
        {heading: sentences}, hide_index=True, height=controls.table_height(len(sentences), 260)
    )
    joining.mentions(dataset, entity, context.view_of)


def _edges(dataset: EntityDataset, entity: str) -> None:
    def correct(phrase: str) -> None:
        st.query_params["entity"] = dataset.correct_term(entity, phrase)

    name, field = dataset.lookup().name(entity), f"phrase_{dataset.id}_{entity}"
    phrase = st.text_input(tr("The right phrase"), name, key=field, max_chars=300, width=380)
    st.caption(new_terms.count_text(dataset, phrase))
    actions.button(
        "entities.correct_edges",
        literal(tr("Replace “{name}”", name=name)),
        correct,
        about=(dataset.id, entity),
        reads={"phrase": field},
        needs=(dataset, Role.ANNOTATOR),
    )


def _merged_names(dataset: EntityDataset, entity: str) -> None:
    known = dataset.lookup()
    if not (sources := known.merged_into(entity)):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(tr("Merged into it:"), width="content")
        for source in sources:
            actions.button(
                "entities.separate",
                literal(tr("Separate “{name}”", name=known.name(source))),
                partial(dataset.separate_entity, source),
                about=(dataset.id, source),
                needs=(dataset, Role.ANNOTATOR),
            )
