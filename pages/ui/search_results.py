"""What was found in one data set, each hit a link to its own page."""

import streamlit as st

from core.common.files import text_digest
from core.common.language import tr
from medrounds.contract.search import Hit
from medrounds.dataset import Dataset
from medrounds.joining.hits import Found
from pages.task_view import TaskView, ViewOf
from pages.ui import navigation
from pages.ui.text import literal

STEP = 10
MOST = 200
STYLE = """<style>
[class*="st-key-hits_"] a { padding: 0.3rem 0.5rem; margin: 0; }
[class*="st-key-hits_"] .stElementContainer:has(a) { margin: 0; }
[class*="st-key-hits_"] .stMarkdownColoredBackground {
  padding: 0 !important; margin: 0 !important; font-weight: 600;
}
[class*="st-key-hits_"] a * { white-space: normal; line-height: 1.45; }
</style>"""


def entity_address(dataset: Dataset, entity: str) -> dict[str, str]:
    """The query parameters that open an entity on its data set's page."""
    return {"dataset": str(dataset.id), "view": "entity", "entity": entity}


def coloured(colour: str, text: str) -> str:
    """Markdown that shows a user's text literally, in one of Streamlit's colours."""
    return f":{colour}[{literal(text)}]" if text.strip() else ""


def show(found: Found, asked: str, view_of: ViewOf) -> None:
    """List one data set's hits. Each new value of `asked` starts with a short list again."""
    dataset: Dataset = found.source.dataset
    key = f"hits_{text_digest(str(dataset.id), asked)[:12]}"
    view = view_of(dataset.task)
    count = st.session_state.get(f"{key}_count", STEP)
    st.html(STYLE)
    with st.container(border=True, gap=None, key=key):
        st.caption(f"**{literal(dataset.name)}** · {_summary(found)}")
        for hit in found.hits[:count]:
            st.page_link(
                navigation.page(dataset.task.name),
                label=_label(view, hit),
                icon=":material/account_tree:" if hit.kind == "class" else "",
                width="stretch",
                query_params=_address(view, dataset, hit),
            )
        if count < len(found.hits):
            st.button(
                tr("Show more"),
                key=f"more_{key}",
                type="tertiary",
                on_click=lambda: st.session_state.update({f"{key}_count": count + 3 * STEP}),
            )
        elif count < found.total:
            st.caption(tr("These are the first {count}. More words narrow a search.", count=MOST))


def _summary(found: Found) -> str:
    summary = found.source.count_text(found.total)
    parts = [summary, tr("denied in {count:,}", count=found.denied) if found.denied else ""]
    return " · ".join(filter(None, [*parts, tr("sample") if found.dataset.is_sample else ""]))


def _label(view: TaskView, hit: Hit) -> str:
    def piece(text: str) -> str:
        """`literal` drops the spaces at either end."""
        return " " * text[:1].isspace() + literal(text) + " " * text[-1:].isspace()

    marked = coloured("orange-background", hit.match)
    text = piece(hit.before) + marked + piece(hit.after)
    if hit.kind == "entity" and hit.note != hit.before + hit.match + hit.after:
        return f"{literal(hit.note)} :gray[·] {text}"
    if hit.kind == "label":
        finding = coloured("orange-background", view.term_title(hit.match))
        return f":gray-badge[{literal(hit.note)}] {tr('Labelled with {finding}', finding=finding)}"
    if hit.kind == "report":
        denial = f" :blue-badge[{tr('Denied')}]" if hit.denied else ""
        return f":gray-badge[{literal(hit.note)}] {text}{denial}"
    return text


def _address(view: TaskView, dataset: Dataset, hit: Hit) -> dict[str, str]:
    if hit.kind == "entity":
        return entity_address(dataset, hit.id)
    if hit.kind == "class":
        return {"dataset": str(dataset.id), "view": "members", "set": hit.id}
    return {"dataset": str(dataset.id)} | view.address(dataset, hit.id, "")
