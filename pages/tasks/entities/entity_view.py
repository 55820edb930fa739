"""One entity: its pictures and sentences, its labels, and what the models made of them."""

import streamlit as st

from core.common.language import tr, tr_noop
from core.multiexpan.questions import CLASS, HARD_NEGATIVE
from pages.tasks.entities import queues
from pages.tasks.entities.context import Context
from pages.tasks.entities.name_box import name_box
from pages.ui import controls, joining
from pages.ui.lineage import show_label_lineage
from pages.web.images import image_url

MOST_SENTENCES = 500


def show(context: Context) -> None:
    """Draw the tab for the entity that the address names."""
    dataset, known = context.dataset, context.dataset.lookup()
    members = context.members()
    wishes = [st.query_params.get("entity", ""), *members[:1], known.corpus.ids[0]]
    entity, row = next(iter(known.corpus.rows.among(wishes).items()))
    name_box(
        dataset,
        tr("Entity"),
        [entity],
        lambda ids: st.query_params.update(entity=ids[0]),
        key="entity",
    )
    if members and not context.is_new:
        queues.single(context, entity)

    def class_title(question: str) -> str:
        tree = dataset.classes
        return tree.title(tree.classes[CLASS.subject(question)])

    show_label_lineage(
        dataset, entity, class_title, queues.STANDING | {HARD_NEGATIVE: tr_noop("Hard negative")}
    )
    if images := known.corpus.images[row]:
        tags = (f'<img src="{image_url(dataset, name)}" height="90" alt="">' for name in images[:6])
        st.html(" ".join(tags))
    sentences = [
        known.corpus.sentences[at] for at, *_ in known.corpus.spans_of(row, MOST_SENTENCES)
    ]
    st.dataframe(
        {tr("Sentences"): sentences},
        hide_index=True,
        height=controls.table_height(len(sentences), 180),
    )
    joining.mentions(dataset, entity, context.view_of)
