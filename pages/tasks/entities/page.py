"""The Entities page: finding what else belongs with a few seeds."""

import streamlit as st

from core.common.language import tr, tr_noop
from medrounds.task import Task
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.live import is_long_wait
from pages.task_view import ViewOf
from pages.tasks.entities import class_editor, entity_view, map_view, picker, queues, senses
from pages.tasks.entities.context import Context
from pages.ui import controls, jobs, joining
from pages.ui.pin import pin_control

VIEWS = {
    "expand": (tr_noop("Expand"), queues.expand),
    "members": (tr_noop("Members"), queues.members),
    "negatives": (tr_noop("Hard negatives"), queues.negatives),
    "boundary": (tr_noop("Boundary"), queues.boundary),
    "map": (tr_noop("Map"), map_view.show),
    "synonyms": (tr_noop("Synonyms"), queues.synonyms),
    "senses": (tr_noop("Senses"), senses.show),
    "entity": (tr_noop("Entity"), entity_view.show),
    "classes": (tr_noop("Classes"), class_editor.show),
}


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
        context = Context(dataset, key, seeds, *picker.ranking_options(ranker), view_of)
        if context.members():
            asked = seeds if context.is_new else key
            pin_control(dataset, asked, method=context.method, exclusive=context.exclusive)
        picker.describe_ranking(ranker)
        jobs.background_work(dataset)
    with main:
        view = controls.choose_view({name: label for name, (label, _) in VIEWS.items()})
        VIEWS[view][1](context)


def _wait(dataset: EntityDataset) -> None:
    st.info(
        tr(
            "So many entities are read in the background. They can be ranked once their names are read."
        )
    )
    jobs.background_work(dataset)
    if not dataset.runs.active():
        st.button(
            tr("Read them now"), on_click=controls.attempt(lambda: dataset.runs.start("prepare"))
        )
