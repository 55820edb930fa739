"""Choosing a class, typing seeds, and saving a set."""

import uuid
from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop
from core.multiexpan.questions import CLASS, MEMBER
from medrounds.labelling import Decision
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.live import Ranker
from pages.tasks.entities.name_box import name_box
from pages.ui import controls
from pages.ui.text import literal

NEW_SET = tr_noop("＋ New set")
MEMBERS_NAMED = 8
METHOD_NAMES = {
    "blend": tr_noop("Everything known"),
    "text": tr_noop("Text only"),
    "images": tr_noop("Images only"),
    "paper": tr_noop("The paper's window search"),
}


def choose_set(dataset: EntityDataset) -> tuple[str, list[str]]:
    """Draw the choice of class and the seed box. Return the class's key and the seeds' ids."""
    tree, known = dataset.classes, dataset.lookup()
    titles = {found.key: "\u2003" * depth + tree.title(found) for found, depth in tree.walk()}
    if "set" not in st.query_params:
        first = next((found.key for found, _ in tree.walk() if found.members), None)
        st.query_params["set"] = first or uuid.uuid4().hex[:10]
    key = st.query_params["set"]
    if key in tree.classes and key not in titles:
        titles[key] = tr("{key} (archived)", key=tree.title(tree.classes[key]))
    seeds = list(map(known.resolve, known.corpus.rows.among(st.query_params.get_all("seed"))))

    # Under a key of its own, the box shows "New set" until the first judgement and a title after.
    fresh = uuid.uuid5(uuid.NAMESPACE_OID, key).hex[:10] if key in titles else key
    st.session_state["entity_set"] = key
    st.selectbox(
        tr("Class"),
        [fresh, *titles],
        format_func=({fresh: tr(NEW_SET)} | titles).__getitem__,
        key="entity_set",
        on_change=lambda: open_set(
            st.session_state["entity_set"] if st.session_state["entity_set"] in titles else None
        ),
    )
    label = tr("Add members") if key in tree.classes else tr("Seeds")
    name_box(
        dataset, label, seeds, partial(_set_seeds, dataset, key, seeds), key="seeds", several=True
    )
    found = tree.classes.get(key)
    if others := [e for e in tree.judged(key, MEMBER)[-MEMBERS_NAMED:] if e not in seeds]:
        st.caption(literal(tr("Latest members: {names}", names=", ".join(known.names(others)))))
    if (seeds or found) and not (found and found.name):
        _save_form(dataset, key, seeds)
    return key, seeds


def open_set(key: str | None) -> None:
    """Point the address at the class with this key or, for None, at a new empty set."""
    st.query_params["set"] = key or uuid.uuid4().hex[:10]
    st.query_params.pop("seed", None)


def _set_seeds(dataset: EntityDataset, key: str, before: list[str], after: list[str]) -> None:
    if key in dataset.classes.classes:
        added = [Decision(seed, CLASS.of(key), MEMBER) for seed in after if seed not in before]
        removed = [Decision(seed, CLASS.of(key), None) for seed in before if seed not in after]
        if added or removed:
            dataset.record(added + removed)
    st.query_params["seed"] = list(dict.fromkeys(after))


def _save_form(dataset: EntityDataset, key: str, seeds: list[str]) -> None:
    def save() -> None:
        unlogged = [] if key in dataset.classes.classes else seeds
        dataset.classes.create(st.session_state["class_name"], unlogged, key=key)

    with (
        st.form("save_set", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input(
            tr("Save as a class"), key="class_name", placeholder=tr("Its name"), max_chars=200
        )
        st.form_submit_button(tr("Save"), on_click=controls.attempt(save, tr("Saved as a class.")))


def ranking_options(ranker: Ranker) -> tuple[str, bool]:
    """Draw the ranking's settings. Return the method, and whether classes compete."""
    with st.expander(tr("Ranking")):
        method = st.radio(
            tr("Rank by"), ranker.methods, format_func=lambda name: tr(METHOD_NAMES[name])
        )
        exclusive = st.toggle(
            tr("Classes compete"), help=tr("Leave out what another class has a better claim on.")
        )
    return method, exclusive


def describe_ranking(ranker: Ranker) -> None:
    """Draw a caption that names the model and the index behind the ranking."""
    if ranker.version and (name := ranker.version.imported_as):
        source = tr("Ranked by the imported vectors “{name}”", name=name)
    elif ranker.version:
        source = tr("Ranked by version {version}", version=ranker.version)
    elif ranker.has_read_contexts:
        source = tr("Ranked by pretrained models; none is trained on this data yet")
    else:
        source = tr("Ranked by names alone until the contexts are read")
    st.caption(f"{source} · {tr(ranker.space.index.description)}")
