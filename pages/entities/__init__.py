"""What else belongs with these?"""

import streamlit as st

from core.language import later, tr
from core.multiexpan.classes import CLASS
from medrounds.dataset import Dataset
from medrounds.entities.ranking import is_long_wait
from pages import common, joining
from pages.entities import class_editor, entity_view, map_view, picker, queues, senses
from pages.entities.context import Context
from pages.present.pin import pin_control

VIEWS = {
    "expand": (later("Expand"), queues.expand),
    "members": (later("Members"), queues.members),
    "negatives": (later("Hard negatives"), queues.negatives),
    "boundary": (later("Boundary"), queues.boundary),
    "map": (later("Map"), map_view.show),
    "synonyms": (later("Synonyms"), queues.synonyms),
    "senses": (later("Senses"), senses.show),
    "entity": (later("Entity"), entity_view.show),
    "classes": (later("Classes"), class_editor.show),
}


def address(_dataset: Dataset, item: str, question: str) -> dict[str, str]:
    return {"view": "entity", "entity": item, "set": question.removeprefix(CLASS)}


def render() -> None:
    side, main = st.columns([1, 3.2], gap="medium")
    with side:
        dataset = common.choose_dataset("entities")
        common.sample_badge(dataset)
        joining.origin(dataset)
    with main:
        common.run_problems(dataset)
    if is_long_wait(dataset, dataset.catalogue().corpus):
        with main:
            _wait(dataset)
        return
    with main, common.page_progress() as progress:
        ranker = dataset.ranker(progress)
    with side:
        key, seeds = picker.choose_set(dataset)
        context = Context(dataset, key, seeds, *picker.ranking_options(ranker))
        if context.members():
            asked = seeds if context.is_new else key
            pin_control(dataset, asked, method=context.method, exclusive=context.exclusive)
        picker.describe_ranking(ranker)
        common.background_work(dataset)
    with main:
        view = common.choose_view({name: label for name, (label, _) in VIEWS.items()})
        VIEWS[view][1](context)


def _wait(dataset: Dataset) -> None:
    st.info(
        tr(
            "So many entities are read in the background. They can be ranked once their names are read."
        )
    )
    common.background_work(dataset)
    if not dataset.runs.active():
        st.button(
            tr("Read them now"), on_click=common.attempt(lambda: dataset.runs.start("prepare"))
        )
