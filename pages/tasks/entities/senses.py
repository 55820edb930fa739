"""One name with two senses: its mentions clustered, and split in two."""

import streamlit as st

from core.common.language import tr
from medrounds.roles import Role
from medrounds.tasks.entities import hard_cases
from pages.tasks.entities.context import Context
from pages.tasks.entities.name_box import name_box
from pages.ui import actions, controls


def show(context: Context) -> None:
    """Draw an entity's mentions in clusters, and the form that splits a sense off."""
    dataset = context.dataset
    ranker = dataset.ranker()
    known = ranker.lookup
    if not len(known.corpus.mentions) or not ranker.has_read_contexts:
        st.info(
            tr("Senses are found in the sentences. Come back when the contexts have been read.")
        )
        return
    likely = hard_cases.ambiguous(ranker)
    wishes = [st.query_params.get("senses", ""), *likely[:1], known.corpus.ids[0]]
    entity = next(iter(known.corpus.rows.among(wishes)))
    listing, typing = st.columns(2, vertical_alignment="bottom")
    box = actions.selector("likely")
    st.session_state[box] = entity if entity in likely else None
    listing.selectbox(
        tr("The likeliest to have two senses"),
        likely,
        format_func=known.name,
        key=box,
        placeholder=tr("Choose an entity"),
        on_change=lambda: st.query_params.update(senses=st.session_state[box] or ""),
    )
    with typing:
        name_box(
            dataset,
            tr("Entity"),
            [entity],
            lambda ids: st.query_params.update(senses=ids[0]),
            key="senses",
        )
    with controls.page_progress() as progress:
        table = hard_cases.senses(ranker, dataset.workspace.cache, entity, progress)
    if (count := known.corpus.sentence_counts[known.corpus.rows[entity]]) > len(table):
        st.caption(
            tr(
                "The first {shown:,} of {count:,} sentences. The others stay with it.",
                shown=len(table),
                count=count,
            )
        )
    edited = st.data_editor(
        table,
        column_order=["second_sense", "text"],
        column_config={
            "second_sense": st.column_config.CheckboxColumn(tr("Second sense"), width=110),
            "text": st.column_config.TextColumn(tr("Sentence"), width=1200, disabled=True),
        },
        hide_index=True,
        height=controls.table_height(len(table), 400),
        key=f"senses_{entity}_{len(table)}",
    )
    sentences = edited["sentence"][edited["second_sense"]].tolist()
    about = dataset.id, entity, sentences
    with st.container(horizontal=True, vertical_alignment="bottom"):
        field = f"sense_name_{entity}_{len(table)}"
        st.text_input(tr("Name of the second sense"), key=field, max_chars=200)
        actions.button(
            "entities.split_sense",
            tr("Split off {sentences} sentences", sentences=len(sentences)),
            lambda name: dataset.split_entity(entity, name, sentences),
            about=about,
            reads={"name": field},
            needs=(dataset, Role.ANNOTATOR),
            type="primary",
        )
