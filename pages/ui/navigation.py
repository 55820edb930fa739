"""The pages, and links between them."""

from importlib import import_module

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from core.common.language import tr, tr_noop, trp
from medrounds.dataset import Dataset
from medrounds.roles import Role
from medrounds.tasks import TASKS
from medrounds.workspace import Workspace

# By module name, which is also the address. A task's page has the task's name.
PAGES = {
    "home": (tr_noop("Home"), ":material/home:"),
    "work": (tr_noop("Queue"), ":material/checklist:"),
    "entities": (tr_noop("Entities"), ":material/hub:"),
    "qa": (tr_noop("QA"), ":material/forum:"),
    "patients": (tr_noop("Patients"), ":material/radiology:"),
    "search": (tr_noop("Search"), ":material/search:"),
    "review": (tr_noop("Review"), ":material/gavel:"),
    "models": (tr_noop("Models"), ":material/model_training:"),
    "present": ("Present", ":material/co_present:"),
    "data": (tr_noop("Data"), ":material/database:"),
    "team": (tr_noop("Team"), ":material/group:"),
}


def pages_for(workspace: Workspace) -> list[StreamlitPage]:
    """Pages that would have nothing for this user are not listed. The services do the refusing."""
    unlisted = set() if workspace.open_queues() else {"work"}
    if not workspace.is_admin:
        datasets = workspace.datasets()
        unlisted |= TASKS.keys() - {dataset.task.name for dataset in datasets}
        if not any(dataset.may(Role.REVIEWER) for dataset in datasets):
            unlisted |= {"review", "data", "team"}
        if not datasets:
            unlisted |= {"search", "models", "present"}
    return [page(name, name not in unlisted) for name in PAGES]


def page(name: str, listed: bool = True) -> StreamlitPage:
    def render() -> None:
        import_module(f"pages.tasks.{name}.view" if name in TASKS else f"pages.{name}").render()

    title, icon = PAGES[name]
    return st.Page(
        render,
        title=trp("page", "Present") if name == "present" else tr(title),
        icon=icon,
        url_path=name,
        default=name == "home",
        visibility="visible" if listed else "hidden",
    )


def link(name: str, label: str, dataset: Dataset | None = None, **query: str) -> None:
    query |= {} if dataset is None else {"dataset": str(dataset.id)}
    st.page_link(page(name), label=label, icon=PAGES[name][1], query_params=query)
