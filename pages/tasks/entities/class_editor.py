"""The class tree, and the edits and exports of the open class."""

from functools import partial
from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from core.multiexpan.classes import ClassKey, EntityClass
from medrounds.data.exporting import write_table
from medrounds.roles import Role
from medrounds.tasks.entities import hard_cases
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.export import LAYOUTS, file_stem
from pages.tasks.entities.context import Context
from pages.tasks.entities.picker import open_set
from pages.ui import actions, controls, joining
from pages.web.downloads import download

TOP_LEVEL = ""
TAGGED = ("spans", "conll", "spacy")
OPEN_ROW = {"background-color": "rgba(86, 180, 233, 0.3)", "font-weight": "600"}


def show(context: Context) -> None:
    """Draw the class tree, and the forms that edit and export the open class."""
    dataset = context.dataset
    listing, editing = st.columns([5, 4], gap="medium")
    with listing:
        _table(context)
        if dataset.may(Role.REVIEWER):
            _exports(dataset)
    with editing:
        with actions.form("entities.create_class", about=dataset.id) as form, _row():
            st.text_input(tr("New class"), key=form.field("name"), max_chars=200)
            form.submit(
                tr("Create"),
                lambda name: open_set(dataset.classes.create(name)),
                needs=(dataset, Role.ANNOTATOR),
            )
        if found := dataset.classes.find(context.key):
            _edit(context, found)
        _restore(dataset)


def _table(context: Context) -> None:
    table = context.dataset.classes.table()
    keys, is_open = table["key"].tolist(), table["key"] == context.key
    table["name"] = [
        "\u2003" * depth + "▸ " * own + name
        for depth, own, name in zip(table["depth"], is_open, table["name"], strict=True)
    ]
    columns = {
        "name": tr("Class"),
        "members": tr("Members"),
        "hard_negatives": tr("Hard negatives"),
        "linked": tr("Linked to"),
    }
    # A click names a row by its number, so the table's key changes with its rows.
    widget = f"class_table_{hash((*keys, context.key))}"

    def open_row() -> None:
        for row, _ in st.session_state[widget]["selection"]["cells"]:
            open_set(keys[row])

    st.dataframe(
        table.style.set_properties(subset=(is_open, slice(None)), **OPEN_ROW),
        column_order=list(columns),
        column_config=columns,
        hide_index=True,
        height=controls.table_height(len(table), 520),
        key=widget,
        on_select=open_row,
        selection_mode="single-cell",
    )


def _exports(dataset: EntityDataset) -> None:
    stem, is_empty = file_stem(dataset.name, set()), not dataset.tagger().members
    with st.container(horizontal=True):
        with st.popover(tr("Training data"), icon=":material/download:", disabled=is_empty):
            for layout in TAGGED:
                write = partial(dataset.export, layout=layout)
                download(tr(LAYOUTS[layout].title), f"{stem} {layout}.zip", write)
        download(
            tr("All triplets"), "triplets.jsonl", lambda path: write_table(dataset.triplets(), path)
        )


def _row() -> Any:
    return st.container(horizontal=True, vertical_alignment="bottom")


def _standing(dataset: EntityDataset, key: str) -> object:
    """What the editor shows of a class. An edit is refused if this has changed since."""
    found = dataset.classes.find(key)
    return found and (found.name, found.parent, found.archived, sorted(found.rivals))


def _edit(context: Context, found: EntityClass) -> None:
    dataset, key, tree = context.dataset, found.key, context.dataset.classes
    titles = {each.key: tree.title(each) for each, _ in tree.walk() if each.key != key}
    now, needs = partial(_standing, dataset, key), (dataset, Role.ANNOTATOR)
    target: dict[str, Any] = {"about": (dataset.id, key), "shown": now(), "now": now}
    with actions.form("entities.rename", **target) as form, _row():
        st.text_input(
            tr("This class's name"), found.name or "", key=form.field("name"), max_chars=200
        )
        form.submit(tr("Rename"), lambda name: dataset.classes.rename(key, name), needs=needs)
    with actions.form("entities.move", **target) as form, _row():
        parents = {TOP_LEVEL: tr("(top level)")} | titles
        at = list(parents).index(found.parent) if found.parent in parents else 0
        st.selectbox(tr("Inside"), parents, at, parents.__getitem__, key=form.field("parent"))
        form.submit(
            tr("Move"),
            lambda parent: dataset.classes.move(key, ClassKey(parent) or None),
            needs=needs,
        )
    choice: dict[str, Any] = {
        "format_func": titles.__getitem__,
        "placeholder": tr("Choose a class"),
    }
    with actions.form("entities.link_classes", **target) as form, _row():
        linked = sorted(found.rivals & titles.keys())
        st.multiselect(
            tr("Each other's hard negatives"), titles, linked, key=form.field("rivals"), **choice
        )
        form.submit(
            tr("Link"),
            lambda rivals: dataset.classes.link(key, [*map(ClassKey, rivals)]),
            needs=needs,
        )

    def merge(into: str | None) -> None:
        if into is None:
            raise UserError(tr("Choose a class"))
        dataset.classes.merge(key, ClassKey(into))
        open_set(into)

    with actions.form("entities.merge_classes", **target) as form, _row():
        st.selectbox(tr("Merge into"), titles, None, key=form.field("into"), **choice)
        form.submit(tr("Merge"), merge, needs=needs)
    with st.container(horizontal=True):
        _split(dataset, found, target)
        joining.use_class(dataset, key, context.view_of)
        if not found.archived:
            actions.button(
                "entities.archive",
                tr("Archive"),
                lambda: dataset.classes.archive(key),
                needs=needs,
                **target,
            )
        if dataset.may(Role.REVIEWER):
            stem = file_stem(tree.title(found), set())
            download(
                tr("Term list"),
                f"{stem}.csv",
                lambda path: write_table(dataset.term_table(key), path),
            )
            download(
                tr("Triplets"),
                f"{stem} triplets.jsonl",
                lambda path: write_table(dataset.triplets(key), path),
            )


def _split(dataset: EntityDataset, found: EntityClass, target: dict[str, Any]) -> None:
    if len(found.members) < 2:
        return
    if not (popover := st.popover(tr("Split"), on_change="rerun", key="splitting")).open:
        return
    ranker = dataset.ranker()
    members = list(ranker.lookup.corpus.rows.among(found.members))
    names = dict(zip(members, ranker.lookup.names(members), strict=True))
    with popover, actions.form("entities.split_class", **target) as form:
        st.multiselect(
            tr("Members that leave (the model's suggestion)"),
            members,
            hard_cases.likely_leavers(ranker, members),
            names.__getitem__,
            key=form.field("leaving"),
        )
        st.text_input(tr("Name of the new class"), key=form.field("name"), max_chars=200)
        form.submit(
            tr("Split them off"),
            lambda name, leaving: dataset.classes.split(found.key, name, leaving),
            needs=(dataset, Role.ANNOTATOR),
        )


def _restore(dataset: EntityDataset) -> None:
    tree = dataset.classes
    if archived := {key: tree.title(each) for key, each in tree.classes.items() if each.archived}:
        with actions.form("entities.restore", about=(dataset.id, *archived)) as form, _row():
            st.selectbox(
                tr("Archived"), archived, format_func=archived.__getitem__, key=form.field("key")
            )
            form.submit(
                tr("Restore"),
                lambda key: dataset.classes.restore(ClassKey(key)),
                needs=(dataset, Role.ANNOTATOR),
            )
