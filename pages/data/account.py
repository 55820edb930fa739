"""An import's account on the page, and the questions that its files raise."""

from typing import Any

import pandas as pd
import streamlit as st

from core.common.language import tr, tr_noop
from core.formats.account import Account
from core.formats.reading import Settled
from pages.ui import controls
from pages.ui.text import literal

KINDS = {
    "files": tr_noop("Files"),
    "worksheets": tr_noop("Worksheets"),
    "columns": tr_noop("Columns"),
    "rows": tr_noop("Rows"),
}
OUTCOMES = {
    "left out": tr_noop("Not read"),
    "kept": tr_noop("Kept as text"),
    "read": tr_noop("Read"),
}
LINES_WITHOUT_SCROLLING = 4


def ask_about(settled: Settled, on_change: dict[str, Any]) -> None:
    """Draw the control for one doubt. `on_change` is what `actions.on_change` returned."""
    doubt, answer = settled.doubt, settled.answer
    if doubt.answers:
        meanings = {key: tr(meaning) for key, meaning in doubt.answers.items()}
        at = [*meanings].index(answer) if answer in meanings else None
        st.radio(tr(doubt.question), meanings, at, meanings.__getitem__, **on_change)
    else:
        st.text_input(tr(doubt.question), answer, **on_change)


def show(account: Account, pixels: int) -> None:
    """What was assumed and what was not read, and then the first items and the whole account."""
    parts = {tr("Assumed"): account.assumed, tr("Not read"): account.omissions()}
    said = {title: lines for title, lines in parts.items() if lines}
    for column, (title, lines) in zip(st.columns(len(said) or 1), said.items(), strict=False):
        is_long = max(map(len, said.values())) > LINES_WITHOUT_SCROLLING
        with column.container(border=True, height=170 if is_long else "stretch", gap="xsmall"):
            st.markdown(f"**{title}**")
            st.caption("\n".join(f"- {literal(line)}" for line in lines))
    pixels -= 190 * bool(said)
    items, entries = st.tabs([tr("The first items"), tr("Every file, column and row")])
    items.dataframe(
        pd.DataFrame(account.examples),
        hide_index=True,
        height=controls.table_height(len(account.examples), max(pixels, 110)),
    )
    ordered = sorted(account.entries, key=lambda each: [*OUTCOMES].index(each.outcome))
    rows = [
        (tr(OUTCOMES[e.outcome]), tr(KINDS[e.kind]), e.count, e.file, e.detail, e.names)
        for e in ordered
    ]
    headers = tr("Outcome"), tr("What"), tr("Count"), tr("File"), tr("As what, or why"), tr("Which")
    entries.dataframe(
        pd.DataFrame(rows, columns=headers),
        hide_index=True,
        height=controls.table_height(len(rows), max(pixels, 110)),
    )
