"""Linking the members to the user's own code table, with one key for each."""

from pathlib import Path
from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from core.common.scratch import scratch_folder
from core.multiexpan.linking import PROPOSALS, Proposal
from core.multiexpan.questions import CODE, NO_CODE
from medrounds.roles import Role
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.ranking import Ranker
from pages.tasks.entities import queues, rows
from pages.tasks.entities.context import Context
from pages.ui import actions, controls
from pages.ui.text import literal
from pages.widgets.labeler import Choice, Queue, Row, Run


def show(context: Context) -> None:
    """Draw the choice of table, and a card with five codes for each member that has none."""
    dataset = context.dataset
    if not (names := dataset.codes.names):
        st.info(
            tr(
                "Add your own table of codes, such as ICD-10, ATC or MeSH. It needs the columns "
                "`code` and `name`. Five codes are then proposed for each member."
            )
        )
        _table_form(dataset)
        return
    with st.container(horizontal=True):
        box = actions.selector("code_table")
        table = st.selectbox(tr("Code table"), names, key=box, label_visibility="collapsed")
        with st.popover(tr("Add a code table")):
            _table_form(dataset)
    with controls.page_progress() as progress:
        dataset.codes.proposals([], table, progress)

    def load(ranker: Ranker) -> Queue:
        members, linked = context.members(), dataset.codes.linked(table)
        waiting = [entity for entity in members if entity not in linked]
        shown = waiting[: queues.ROWS]
        found = zip(ranker.explain([], shown), dataset.codes.proposals(shown, table), strict=True)
        cards = [
            Row(
                each.entity,
                [CODE.of(table)],
                [None],
                each.name,
                [rows.sentence(each), *map(_line, range(1, PROPOSALS + 1), own)],
                note=", ".join(ranker.lookup.aliases(each.entity)[:5]),
                options=[*([p.code] for p in own), *[None] * (PROPOSALS - len(own)), [NO_CODE]],
            )
            for each, own in found
        ]
        summary = tr(
            "Members with a code: {done:,} of {count:,}.",
            done=len(members) - len(waiting),
            count=len(members),
        )
        return Queue(
            cards, summary, tr("Every member has its code. Another can be typed under Entity.")
        )

    choices = [
        Choice(tr("Code {number}", number=at + 1), [str(at)], "yes") for at in range(PROPOSALS)
    ]
    choices.append(Choice(tr("None fits"), [NO_CODE], "no"))
    queues.show(context, f"codes {table}", choices, load, height=400, layout="card")


def _line(number: int, proposal: Proposal) -> list[Run]:
    other = "" if proposal.matched == proposal.name else f"  ({proposal.matched})"
    return [
        (f"{number}   ", "muted"),
        (proposal.code, "strong"),
        (f"   {proposal.name}", ""),
        (other, "muted"),
    ]


def _table_form(dataset: EntityDataset) -> None:
    def add(upload: Any, name: str) -> None:
        if upload is None:
            raise UserError(tr("Choose a file first."))
        with scratch_folder() as scratch:
            (path := scratch / (Path(upload.name).name or "codes")).write_bytes(upload.getvalue())
            dataset.codes.add(path, name)

    with actions.form("entities.add_codes", about=dataset.id) as form:
        st.file_uploader(tr("Code table"), key=form.field("upload"))
        st.text_input(
            tr("Its name"), placeholder=tr("Such as ICD-10"), key=form.field("name"), max_chars=60
        )
        form.submit(tr("Add the table"), add, needs=(dataset, Role.REVIEWER), type="primary")


def code_form(dataset: EntityDataset, entity: str, table: str) -> None:
    """Draw the entity's code in this table, in a field where another can be typed."""

    def standing() -> str:
        return dataset.codes.linked(table).get(entity, "")

    def link(code: str) -> None:
        dataset.codes.link(entity, None if code.strip() in ("", NO_CODE) else code, table)

    code, about = standing(), (dataset.id, entity, table)
    with actions.form("entities.type_code", about=about, shown=code, now=standing) as form:
        label = literal(tr("Its code in {table}", table=table))
        st.text_input(label, code, key=form.field("code"), max_chars=100)
        form.submit(tr("Link"), link, needs=(dataset, Role.ANNOTATOR))
