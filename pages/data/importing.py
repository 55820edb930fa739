"""An import in two steps: choose the files, then look at what was read and confirm."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any

import pandas as pd
import streamlit as st

from core.common.errors import UserError
from core.common.language import tr, tr_noop, trn
from core.formats.reading import DATE_ORDERS, Reading
from medrounds import tasks
from medrounds.background.imports import MAIN, Import, Source
from medrounds.data.importing import Preview, options_of
from medrounds.data.importing.conflicts import ADD, REPLACE, Conflicts
from medrounds.roles import Role
from medrounds.workspace import Workspace
from pages.data import account
from pages.task_view import ImportWording
from pages.tasks import view_of
from pages.ui import actions, controls, jobs
from pages.ui.text import literal
from pages.web import session
from pages.web.downloads import download

ABOUT_TABLES = tr_noop(
    "Tables can be CSV, TSV, xlsx, JSON Lines or Parquet, also zipped or gzipped, in UTF-8, "
    "UTF-16 or GB18030, with English or Chinese headers. Ids such as 000123 stay as they are "
    "written."
)
# Labels that several tasks share. A task's `ImportWording` adds its own.
OPTIONS = {
    "images": tr_noop("Images"),
    "dev": tr_noop("The development split"),
    "test": tr_noop("The test split"),
    "reference": tr_noop("Use the file's labels for scoring only, never for training"),
}
FILES, FOLDER, SERVER = "files", "folder", "server"
SOURCES = {
    FILES: tr_noop("Upload files or a zip"),
    FOLDER: tr_noop("Upload a folder"),
    SERVER: tr_noop("A path on the server"),
}
NO_COLUMN = ""
NAME = "import_name"
COLUMNS = {
    "id": tr_noop("Id"),
    "name": tr_noop("Name"),
    "aliases": tr_noop("Aliases"),
    "text": tr_noop("Text"),
    "label": tr_noop("Label"),
    "split": tr_noop("Data split"),
    "image": tr_noop("Image"),
    "annotator": tr_noop("Annotator"),
}


def render() -> None:
    workspace = session.workspace()
    if not (workspace.is_admin or any(each.may(Role.OWNER) for each in workspace.datasets())):
        st.info(tr("An administrator imports new data sets, and a data set's owner updates it."))
        return
    if (latest := Import.latest(workspace)) is None:
        _choose_files(workspace)
        jobs.get_ready(Import)
        return
    order, run = latest
    if jobs.show_job(order, run):
        if isinstance(result := Import.result(run), Preview):
            _review(order, result)
            return
        with controls.errors_shown():
            jobs.show_saved(result)
    if not run.active:
        _start_again(order, tr("Start again") if run.error else tr("Import more"))


def _start_again(order: Import, label: str) -> None:
    actions.button(
        "data.start_again",
        label,
        partial(order.cancel, session.workspace()),
        about=order.upload_id,
        done=tr("Choose the next files."),
    )


def _choose_files(workspace: Workspace) -> None:
    form, guide = st.columns([3, 2], gap="large")
    with form:
        task = st.radio(
            tr("Kind of data"),
            workspace.tasks,
            format_func=lambda key: tr(workspace.task(key).title),
            key=actions.selector("imported_task"),
            horizontal=True,
        )
        wording = _wording(task)
        offered = [each for each in SOURCES if workspace.is_admin or each != SERVER]
        way = st.radio(
            tr("From"), offered, format_func=lambda key: tr(SOURCES[key]), horizontal=True
        )
        keys = {MAIN: _source(MAIN, tr("Your files"), way)}
        files = _as_source(st.session_state[keys[MAIN]])
        st.text_input(
            tr("Name"),
            key=NAME,  # Without one, a new placeholder would empty it.
            placeholder=_suggested_name(files),
            help=tr("An existing name adds to that data set. Nothing is replaced unless you ask."),
        )
        with st.expander(tr("More files and options")):
            for option, is_path in options_of(tasks.TASKS[task]).items():
                label = tr({**OPTIONS, **wording.options}.get(option, option))
                if is_path:
                    keys[option] = _source(option, label, FILES if way == FOLDER else way)
                else:
                    st.checkbox(label, key=keys.setdefault(option, f"flag_{task}_{option}"))
        actions.button(
            "data.check",
            tr("Check the files"),
            partial(_check, task),
            about=(task, way),
            reads=keys | {NAME: NAME},
            done=tr("The files are being checked."),
            type="primary",
            disabled=not files,
        )
    with guide:
        st.subheader(tr("What you can bring"), anchor=False)
        st.markdown("\n".join("- " + tr(line) for line in wording.formats))
        st.caption(tr(ABOUT_TABLES))


def _wording(task: str) -> ImportWording:
    return view_of(session.workspace().task(task)).import_wording


def _check(task: str, /, **fields: Any) -> None:
    name = fields.pop(NAME)
    flags = {option: value for option, value in fields.items() if isinstance(value, bool)}
    sources = {role: _as_source(value) for role, value in fields.items() if role not in flags}
    if not sources[MAIN]:
        raise UserError(tr("Choose the files first."))
    name = name or _suggested_name(sources[MAIN])
    jobs.start(Import.of(session.workspace(), task, name, sources, flags))


def _source(role: str, label: str, way: str) -> str:
    """Draw the field for one source of files, and return its key."""
    if way == SERVER:
        hint = tr("A file, a folder or a zip file")
        st.text_input(label, key=(key := f"path_{role}"), placeholder=hint)
    else:
        several: Any = "directory" if way == FOLDER else True
        st.file_uploader(label, accept_multiple_files=several, key=(key := f"upload_{role}_{way}"))
    return key


def _as_source(field: Any) -> Source:
    return field if isinstance(field, str) else [(upload.name, upload) for upload in field or []]


def _suggested_name(source: Source) -> str:
    if not source:
        return ""
    named = PurePath(source).name if isinstance(source, str) else PurePath(source[0][0]).parts[0]
    return named.split(".")[0]


def _review(order: Import, found: Preview) -> None:
    settings, content = st.columns([1, 3], gap="large")
    with settings:
        st.caption(tr("Layout"))
        st.markdown(f"**{literal(tr(found.layout) or tr('Not recognised'))}**")
        _choices(order, found)
    with content:
        if found.error:
            st.error(literal(found.error))
            for mapping in found.mappings[-1:]:
                _table(pd.DataFrame(mapping.first_rows, columns=mapping.headers), 320)
        else:
            _summary(order, found)
        replace = _ask_about(found.conflicts) if found.conflicts else False
        if found.problems:
            _problems(order, found)
        with st.container(horizontal=True, vertical_alignment="center"):
            slot = st.container(width="content")
            _start_again(order, tr("Start again"))
            can_skip = found.is_blocked and not found.error
            skipping = tr("Skip what is listed, and import the rest")
            skip = can_skip and st.checkbox(skipping, key=actions.selector("skip_bad_rows"))
        with slot:
            actions.button(
                "data.import",
                tr("Import"),
                lambda: jobs.start(order.confirmed(found, skip, bool(replace))),
                about=(order, found.conflicts, skip, replace),
                done=tr("The import has begun."),
                type="primary",
                disabled=bool(found.error) or replace is None or (found.is_blocked and not skip),
            )


def _checks_again(
    order: Import, about: str, shown: str | None, changed: Callable[[str], Import]
) -> dict[str, Any]:
    """Keyword arguments for a widget whose new value has the same files checked again."""
    return actions.on_change(
        "data.check_again",
        lambda value: jobs.start(changed(value)),
        about=(order, about),
        shown=shown,
        done=tr("The files are being checked."),
    )


def _choices(order: Import, found: Preview) -> None:
    """The doubts, the column mapping and the date order. A change checks the files again."""
    for settled in sorted(found.doubts, key=lambda each: each.answer is not None):
        answered = partial(order.with_answer, key := settled.doubt.key)
        account.ask_about(settled, _checks_again(order, f"doubt {key}", settled.answer, answered))
    date_order = order.date_order
    if found.needs_date_order or date_order:
        st.selectbox(
            tr("Dates are written"),
            DATE_ORDERS,
            [*DATE_ORDERS].index(date_order) if date_order else None,
            format_func=lambda key: tr(DATE_ORDERS[key]),
            **_checks_again(order, "dates", date_order, order.with_dates),
        )
    files = {key: mapping for mapping in reversed(found.mappings) for key in mapping.chosen}
    keys = list(dict.fromkeys(key for mapping in found.mappings for key in mapping.chosen))
    unused = [key for key in keys if not (files[key].chosen[key] or key in files[key].required)]

    labels = {**COLUMNS, **_wording(order.task).columns}

    def offer(key: str) -> None:
        mapping, chosen = files[key], files[key].chosen[key]
        st.selectbox(
            ": ".join(
                tr(labels.get(part, part.replace("_", " ").capitalize())) for part in key.split(".")
            ),
            [NO_COLUMN, *mapping.headers],
            format_func=lambda header: (
                header or (tr("Choose") if key in mapping.required else tr("None"))
            ),
            index=mapping.headers.index(chosen) + 1 if chosen in mapping.headers else 0,
            **_checks_again(order, f"column {key}", chosen, partial(order.with_column, key)),
        )

    with st.container(height=max(480 - 110 * len(found.doubts), 200), border=False, gap="xsmall"):
        for file, own in groupby(keys, lambda key: files[key].file):
            st.caption(literal(tr("Columns of {file}", file=file)))
            for key in own:
                if key not in unused:
                    offer(key)
        if unused:
            with st.expander(tr("More columns")):
                for key in unused:
                    offer(key)


def _summary(order: Import, found: Preview) -> None:
    parts = [
        trn("{count:,} item", "{count:,} items", found.items),
        trn("{count:,} label", "{count:,} labels", found.labels),
        *([trn("{count:,} image", "{count:,} images", found.images)] if found.images else []),
    ]
    st.subheader(literal(f"“{order.name}”: {', '.join(parts)}"), anchor=False)
    tables = _wording(order.task).tables
    sizes = [tr(tables[name], count=rows) for name, rows in found.tables.items() if name in tables]
    notes = sizes + found.account.other_notes(found.notes)
    if found.is_update:
        notes.insert(
            0,
            tr(
                "This data set exists. New items: {new_items:,}. Items that differ: "
                "{changed_items:,}.",
                new_items=found.new_items,
                changed_items=found.changed_items,
            ),
        )
    if notes:
        st.caption(literal(" ".join(notes)))
    with st.expander(tr("What was read")) if found.conflicts else st.container():
        account.show(found.account, 200 if found.problems else 400)


def _ask_about(conflicts: Conflicts) -> bool | None:
    """Show where the files and the data set disagree. Returns whether to replace, once chosen."""
    st.warning(literal(" ".join(conflicts.sentences())), icon=":material/difference:")
    if conflicts.examples:
        headers = tr("Id"), tr("What"), tr("In the data set"), tr("In these files")
        rows = [list(dict(each).values()) for each in conflicts.examples]
        _table(pd.DataFrame(rows, columns=headers), 220)
    choices = {False: tr("Add, and keep what is there"), True: tr("Replace what differs")}
    return st.radio(
        tr("What should happen?"),
        choices,
        index=None,
        format_func=choices.__getitem__,
        captions=[literal(tr(ADD)), literal(tr(REPLACE))],
        # An answer holds for these conflicts alone.
        key=actions.selector(f"replace_{hash(conflicts.model_dump_json())}"),
        width="stretch",
    )


def _problems(order: Import, found: Preview) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        listed = trn("{count:,} problem", "{count:,} problems", found.problems)
        st.badge(listed, color="orange", icon=":material/warning:")
        st.space("stretch")
        download(
            tr("Download the list"),
            "problems.csv",
            partial(order.copy_problems, session.workspace()),
        )
    headers = {
        "file": st.column_config.TextColumn(tr("File")),
        "line": st.column_config.NumberColumn(tr("Line")),
        "problem": st.column_config.TextColumn(tr("Problem"), width=700),
    }
    _table(Reading(problems=found.first_problems).problem_table(), 180, column_config=headers)


def _table(rows: pd.DataFrame, pixels: int, **options: Any) -> None:
    st.dataframe(rows, hide_index=True, height=controls.table_height(len(rows), pixels), **options)
