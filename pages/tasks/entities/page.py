"""The Entities page: finding what else belongs with a few seeds."""

from functools import partial

import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.roles import Role
from medrounds.task import Task
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.live import is_long_wait
from pages.task_view import ViewOf
from pages.tasks.entities import (
    class_editor,
    codes,
    entity_view,
    map_view,
    picker,
    queues,
    reader,
    senses,
    status,
    synonyms,
)
from pages.tasks.entities.context import Context
from pages.ui import actions, controls, jobs, joining
from pages.ui.pin import pin_control
from pages.widgets.refresher import kept_fresh

VIEWS = {
    "expand": (tr_noop("Expand"), queues.expand),
    "members": (tr_noop("Members"), queues.members),
    "documents": (tr_noop("Documents"), reader.show),
    "classes": (tr_noop("Classes"), class_editor.show),
    "negatives": (tr_noop("Hard negatives"), queues.negatives),
    "boundary": (tr_noop("Boundary"), queues.boundary),
    "map": (tr_noop("Map"), map_view.show),
    "synonyms": (tr_noop("Synonyms"), synonyms.show),
    "senses": (tr_noop("Senses"), senses.show),
    "codes": (tr_noop("Codes"), codes.show),
    "entity": (tr_noop("Entity"), entity_view.show),
}
TABS = 4
"""The views after these are in a menu, and have a tab only while they are open."""


def render(task: Task[EntityDataset], view_of: ViewOf) -> None:
    """Draw the page for the chosen data set."""
    side, main = st.columns([1, 3.2], gap="medium")
    with side:
        dataset = controls.choose_dataset(task)
        controls.sample_badge(dataset)
        joining.origin(dataset)
    with main:
        jobs.run_problems(dataset)
    if is_long_wait(dataset, dataset.lookup().corpus):
        with main:
            _wait(dataset)
        return
    with main, controls.page_progress() as progress:
        ranker = dataset.ranker(progress)
    with side:
        key, seeds = picker.choose_set(dataset)
        kept_fresh(dataset, "class", partial(status.show, dataset, key))
        with st.container():  # Keeps its place, so that what follows is not drawn afresh.
            jobs.background_work(dataset)
        context = Context(dataset, key, seeds, *picker.ranking_options(ranker), view_of)
        if context.members():
            asked = seeds if context.is_new else key
            pin_control(dataset, asked, method=context.method, exclusive=context.exclusive)
        picker.describe_ranking(ranker)
    with main:
        with st.container(horizontal=True, vertical_alignment="center"):
            view = _choose_view()
        VIEWS[view][1](context)


def _choose_view() -> str:
    labels = {name: label for name, (label, _) in VIEWS.items()}
    more = [name for name in list(labels)[TABS:] if name != st.query_params.get("view")]
    view = controls.choose_view({name: labels[name] for name in labels if name not in more})
    st.menu_button(
        tr("More"),
        more,
        format_func=lambda name: tr(labels[name]),
        key="more_views",
        on_click=lambda: st.query_params.update(view=st.session_state["more_views"]),
        type="tertiary",
    )
    return view


def _wait(dataset: EntityDataset) -> None:
    st.info(
        tr(
            "So many entities are read in the background. They can be ranked once their names are read."
        )
    )
    jobs.background_work(dataset)
    if not dataset.runs.active():
        actions.button(
            "entities.prepare",
            tr("Read them now"),
            partial(dataset.runs.start, "prepare"),
            about=dataset.id,
            shown=False,
            now=lambda: bool(dataset.runs.active()),
            needs=(dataset, Role.REVIEWER),
            done=lambda run: tr("Started run {id}.", id=run.id),
        )
