"""Choosing a class, typing seeds, and saving a set."""

import uuid
from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop
from core.multiexpan.classes import ClassKey
from core.multiexpan.questions import CLASS, MEMBER
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.entities import term_edits
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.ranking import Ranker
from medrounds.team.actions import own_actions
from pages.tasks.entities import new_terms
from pages.tasks.entities.name_box import name_box
from pages.ui import actions
from pages.ui.text import literal

NEW_SET = tr_noop("＋ New set")
RECENT_ACTIONS = 5
METHOD_NAMES = {
    "blend": tr_noop("Everything known"),
    "text": tr_noop("Text only"),
    "images": tr_noop("Images only"),
    "paper": tr_noop("The paper's window search"),
}


def choose_set(dataset: EntityDataset) -> tuple[ClassKey, list[str]]:
    """Draw the choice of class and the seed box. Return the class's key and the seeds' ids."""
    tree, known = dataset.classes, dataset.lookup()
    titles = {found.key: "\u2003" * depth + tree.title(found) for found, depth in tree.walk()}
    key, typed = _open_set(dataset)
    if key in tree.classes and key not in titles:
        titles[key] = tr("{key} (archived)", key=tree.title(tree.classes[key]))
    seeds = list(dict.fromkeys(map(known.resolve, known.corpus.rows.among(typed))))

    # Under a key of its own, the box shows "New set" until the first judgement and a title after.
    fresh = uuid.uuid5(uuid.NAMESPACE_OID, key).hex[:10] if key in titles else key
    box = actions.selector("entity_set")
    st.session_state[box] = key
    st.selectbox(
        tr("Class"),
        [fresh, *titles],
        format_func=({fresh: tr(NEW_SET)} | titles).__getitem__,
        key=box,
        on_change=lambda: open_set(
            st.session_state[box] if st.session_state[box] in titles else None
        ),
    )
    found = tree.classes.get(key)
    # Only a seed has a chip, so that a chip's × never takes back a judgement made elsewhere.
    chips = [seed for seed in seeds if not found or (not found.name and seed in found.members)]
    name_box(
        dataset,
        tr("Add members") if found else tr("Seeds"),
        chips,
        partial(_change_members, dataset, key, chips),
        key="seeds",
        several=True,
        offer_term=partial(new_terms.offer, dataset, key, seeds),
    )
    if (seeds or found) and not (found and found.name):
        _save_form(dataset, key, seeds)
    return key, seeds


def open_set(key: str | None) -> None:
    """Point the address at the class with this key or, for None, at a new empty set."""
    st.query_params["set"] = key or uuid.uuid4().hex[:10]
    st.query_params.pop("seed", None)


def _open_set(dataset: EntityDataset) -> tuple[ClassKey, list[str]]:
    """The set in the address, or else the one that this person had open, or last worked on."""
    remembered = st.session_state.setdefault("open_sets", {})
    if not st.query_params.get("set"):
        key, seeds = remembered.get(dataset.id) or (_likeliest_set(dataset), [])
        open_set(key)
        st.query_params["seed"] = seeds
    remembered[dataset.id] = ClassKey(st.query_params["set"]), st.query_params.get_all("seed")
    return remembered[dataset.id]


def _likeliest_set(dataset: EntityDataset) -> str | None:
    in_use = {found.key: found for found, _ in dataset.classes.walk()}
    recent = (
        each
        for each in own_actions(dataset.workspace, RECENT_ACTIONS)
        if each.dataset_id == dataset.id
    )
    judged = [CLASS.find(change.question) for each in recent for change in each.changes]
    return next((key for key in [*judged, *in_use] if key in in_use and in_use[key].members), None)


def _change_members(
    dataset: EntityDataset, key: ClassKey, chips: list[str], after: list[str]
) -> None:
    tree, question = dataset.classes, CLASS.of(key)
    if key not in tree.classes:
        st.query_params["seed"] = list(dict.fromkeys(after))
        return
    judged, typed = tree.judgements(key), [entity for entity in after if entity not in chips]
    decisions = [
        *(Decision(entity, question, MEMBER) for entity in typed if judged.get(entity) != MEMBER),
        *(Decision(entity, question, None) for entity in chips if entity not in after),
    ]
    if decisions:
        decisions += term_edits.reinstating(dataset, typed)
        actions.perform("entities.add_member", partial(dataset.record, decisions))
    elif typed:
        already = tr("“{name}” is a member already.", name=dataset.lookup().name(typed[-1]))
        actions.perform("entities.add_member", lambda: None, done=already)


def _save_form(dataset: EntityDataset, key: ClassKey, seeds: list[str]) -> None:
    def save(name: str) -> None:
        tree = dataset.classes
        tree.create(name, [] if key in tree.classes else seeds, key=key)

    def name_now() -> str | None:
        return found.name if (found := dataset.classes.find(key)) else None

    with (
        actions.form("entities.save_set", about=(dataset.id, key, seeds), now=name_now) as form,
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_input(
            tr("Save as a class"), key=form.field("name"), placeholder=tr("Its name"), max_chars=200
        )
        form.submit(tr("Save"), save, needs=(dataset, Role.ANNOTATOR))


def ranking_options(ranker: Ranker) -> tuple[str, bool]:
    """Draw the ranking's settings. Return the method, and whether classes compete."""
    with st.expander(tr("Ranking")):
        method = st.radio(
            tr("Rank by"), ranker.methods, format_func=lambda name: tr(METHOD_NAMES[name])
        )
        exclusive = st.toggle(
            tr("Classes compete"), help=tr("Leave out what another class has a better claim on.")
        )
        st.caption(tr(ranker.space.index.description))
    return method, exclusive


def describe_ranking(ranker: Ranker) -> None:
    """Draw a caption that names the model behind the ranking."""
    if ranker.version and (name := ranker.version.imported_as):
        st.caption(literal(tr("Ranked by the imported vectors “{name}”", name=name)))
    elif ranker.version:
        st.caption(tr("Ranked by version {version}", version=ranker.version))
    elif ranker.has_read_contexts:
        st.caption(tr("Ranked by pretrained models; none is trained on this data yet"))
    else:
        st.caption(tr("Ranked by names alone until the contexts are read"))
