"""The class tree, and the edits and exports of the open class."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.common.language import tr
from core.multiexpan.classes import EntityClass
from medrounds.data.exporting import write_table
from medrounds.roles import Role
from medrounds.tasks.entities import hard_cases
from pages.tasks.entities.context import Context
from pages.tasks.entities.picker import open_set
from pages.ui import controls, joining
from pages.web.downloads import download

TOP_LEVEL = ""


def show(context: Context) -> None:
    """Draw the class tree, and the forms that edit and export the open class."""
    dataset, tree = context.dataset, context.dataset.classes
    listing, editing = st.columns([5, 4], gap="medium")
    with listing:
        table = tree.table()
        table["name"] = [
            "\u2003" * depth + name
            for depth, name in zip(table["depth"], table["name"], strict=True)
        ]
        columns = {
            "name": tr("Class"),
            "members": tr("Members"),
            "hard_negatives": tr("Hard negatives"),
            "linked": tr("Linked to"),
        }

        def open_row() -> None:
            for row, _ in st.session_state["class_table"]["selection"]["cells"]:
                open_set(table["key"][row])

        st.dataframe(
            table,
            column_order=list(columns),
            column_config=columns,
            hide_index=True,
            height=controls.table_height(len(table), 520),
            key="class_table",
            on_select=open_row,
            selection_mode="single-cell",
        )
        with st.container(horizontal=True):
            st.button(
                tr("Undo my last change"),
                icon=":material/undo:",
                on_click=controls.attempt(dataset.undo, tr("Undone.")),
            )
            if dataset.may(Role.REVIEWER):
                download(
                    tr("All triplets"),
                    "triplets.jsonl",
                    lambda path: write_table(dataset.triplets(), path),
                )
    with editing:
        _new_class(context)
        if found := tree.classes.get(context.key):
            _edit(context, found)
        _restore(context)


def _action(label: str, action: Callable[..., object], *keys: str, disabled: bool = False) -> None:
    """A button that hands `action` the values of the widgets with these keys."""

    def act() -> object:
        return action(*(st.session_state[key] for key in keys))

    st.button(
        label, disabled=disabled, on_click=controls.attempt(act, tr("Done. It can be undone."))
    )


def _row() -> Any:
    return st.container(horizontal=True, vertical_alignment="bottom")


def _titles(context: Context) -> dict[str, str]:
    tree = context.dataset.classes
    return {each.key: tree.title(each) for each, _ in tree.walk() if each.key != context.key}


def _new_class(context: Context) -> None:
    with _row():
        st.text_input(tr("New class"), key="new_class", max_chars=200)
        _action(
            tr("Create"), lambda name: open_set(context.dataset.classes.create(name)), "new_class"
        )


def _edit(context: Context, found: EntityClass) -> None:
    dataset, key, titles = context.dataset, found.key, _titles(context)
    # The widgets start again from what is stored after every change, an undo included.
    state = dataset.log_length
    name, parent, rivals, target = (
        f"{part}_{key}_{state}" for part in ("name", "parent", "rivals", "target")
    )
    with _row():
        st.text_input(tr("This class's name"), found.name or "", key=name, max_chars=200)
        _action(tr("Rename"), lambda new: dataset.classes.rename(key, new), name)
    with _row():
        parents = {TOP_LEVEL: tr("(top level)")} | titles
        at = list(parents).index(found.parent) if found.parent in parents else 0
        st.selectbox(tr("Inside"), parents, at, parents.__getitem__, key=parent)
        _action(tr("Move"), lambda new: dataset.classes.move(key, new or None), parent)
    with _row():
        st.multiselect(
            tr("Each other's hard negatives"),
            titles,
            sorted(found.rivals & titles.keys()),
            titles.__getitem__,
            key=rivals,
            placeholder=tr("Choose a class"),
        )
        _action(tr("Link"), lambda new: dataset.classes.link(key, new), rivals)
    if titles:
        with _row():
            st.selectbox(
                tr("Merge into"),
                titles,
                None,
                titles.__getitem__,
                key=target,
                placeholder=tr("Choose a class"),
            )

            def merge(into: str) -> None:
                dataset.classes.merge(key, into)
                open_set(into)

            _action(tr("Merge"), merge, target, disabled=not st.session_state[target])
    with st.container(horizontal=True):
        _split(context, found)
        joining.use_class(dataset, key, context.view_of)
        if not found.archived:
            _action(tr("Archive"), lambda: dataset.classes.archive(key))
        if dataset.may(Role.REVIEWER):
            download(
                tr("Term list"),
                "terms.txt",
                lambda path: path.write_text("\n".join(dataset.terms(key)) + "\n", "utf-8"),
            )
            download(
                tr("Triplets"),
                "triplets.jsonl",
                lambda path: write_table(dataset.triplets(key), path),
            )


def _split(context: Context, found: EntityClass) -> None:
    if len(found.members) < 2:
        return
    if not (popover := st.popover(tr("Split"), on_change="rerun", key="splitting")).open:
        return
    dataset, ranker = context.dataset, context.dataset.ranker()
    members = list(ranker.lookup.corpus.rows.among(found.members))
    names = dict(zip(members, ranker.lookup.names(members), strict=True))
    leaving = f"leaving_{found.key}_{dataset.log_length}"
    with popover:
        st.multiselect(
            tr("Members that leave (the model's suggestion)"),
            members,
            hard_cases.likely_leavers(ranker, members),
            names.__getitem__,
            key=leaving,
        )
        st.text_input(tr("Name of the new class"), key="split_name", max_chars=200)
        _action(
            tr("Split them off"),
            lambda name, chosen: dataset.classes.split(found.key, name, chosen),
            "split_name",
            leaving,
        )


def _restore(context: Context) -> None:
    tree = context.dataset.classes
    if archived := {key: tree.title(each) for key, each in tree.classes.items() if each.archived}:
        with _row():
            st.selectbox(
                tr("Archived"), archived, format_func=archived.__getitem__, key="archived_class"
            )
            _action(
                tr("Restore"), lambda key: context.dataset.classes.restore(key), "archived_class"
            )
