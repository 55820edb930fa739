"""The pages, and which of them the top bar lists for a user."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from core.common.language import tr, trp
from medrounds.roles import Role
from medrounds.workspace import Workspace
from pages.tasks import view_of


def pages_for(workspace: Workspace) -> dict[str, StreamlitPage]:
    """Every page by its name, in the order of the top bar.

    Those that would have nothing for this user are hidden, yet their address still works: it is
    the services that refuse.
    """
    hidden, pages = _hidden(workspace), {}

    def add(name: str, title: str, icon: str, render: Callable[[], None] | None = None) -> None:
        pages[name] = st.Page(
            render or partial(_render, name),
            title=title,
            icon=icon,
            url_path=name,
            default=name == "home",
            visibility="hidden" if name in hidden else "visible",
        )

    add("home", tr("Home"), ":material/home:")
    add("work", tr("Queue"), ":material/checklist:")
    for task in workspace.tasks.values():
        view = view_of(task)
        add(task.name, tr(view.title or task.title), view.icon, view.render)
    add("search", tr("Search"), ":material/search:")
    add("review", tr("Review"), ":material/gavel:")
    add("models", tr("Models"), ":material/model_training:")
    add("present", trp("page", "Present"), ":material/co_present:")
    add("data", tr("Data"), ":material/database:")
    add("team", tr("Team"), ":material/group:")
    return pages


def _hidden(workspace: Workspace) -> set[str]:
    hidden = set() if workspace.open_queues() else {"work"}
    if not workspace.is_admin:
        datasets = workspace.datasets()
        hidden |= workspace.tasks.keys() - {dataset.task.name for dataset in datasets}
        if not any(dataset.may(Role.REVIEWER) for dataset in datasets):
            hidden |= {"review", "data", "team"}
        if not datasets:
            hidden |= {"search", "models", "present"}
    return hidden


def _render(name: str) -> None:
    """Each page is imported when it is first opened, so that the server starts sooner."""
    match name:
        case "home":
            from pages.home import render
        case "work":
            from pages.work import render
        case "search":
            from pages.search import render
        case "review":
            from pages.review import render
        case "models":
            from pages.models import render
        case "present":
            from pages.present import render
        case "data":
            from pages.data import render
        case "team":
            from pages.team import render
    render()
