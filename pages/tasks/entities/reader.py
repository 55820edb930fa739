"""Whole documents with their classes highlighted, where a selected phrase can be added."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import streamlit as st

from core.common.files import text_digest
from core.common.language import tr
from core.formats.entities.prose import SENTENCE_END
from core.multiexpan.questions import MEMBER
from core.multiexpan.tagging import Member, Tag, Tagger
from medrounds.roles import Role
from medrounds.tasks.entities import documents
from medrounds.tasks.entities.dataset import EntityDataset
from pages.tasks.entities import new_terms
from pages.tasks.entities.context import Context
from pages.ui import actions
from pages.ui.text import literal
from pages.widgets.component import component

PART = 20_000
"""About how many characters of a long document are shown at once."""


def show(context: Context) -> None:
    """Draw the search, one document, and what can be done with the selection in it."""
    dataset = context.dataset
    if (table := dataset.documents()).empty:
        st.info(tr("This data set is a term list. Import documents into it to read them here."))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        if (row := _choose_document(dataset)) is None:
            return
        name, text = table.iloc[row]
        edges = _part_edges(text)
        part = 0
        if len(edges) > 2:
            titles = [
                tr("Part {part} of {parts}", part=at, parts=len(edges) - 1)
                for at in range(1, len(edges))
            ]
            part = st.selectbox(
                tr("Part"),
                range(len(titles)),
                format_func=titles.__getitem__,
                key=f"part_{row}",
                label_visibility="collapsed",
                width=150,
            )
    text = text[edges[part] : edges[part + 1]]
    place = text_digest(str(dataset.id), str(row), text)
    selected = st.session_state.get("reader", {}).get("selected") or {}
    selected = selected if selected.get("place") == place else {}
    with actions.following(
        "selection", horizontal=True, vertical_alignment="center", height=46, border=False
    ):
        _selection(context, selected.get("text", ""), selected.get("entities", []))
    data = {
        "place": place,
        "title": name,
        "runs": list(_runs(text, *_tags(context, text))),
        "followed": selected.get("number"),
        "find": st.session_state.get(_search_key(dataset), "").strip(),
        "legend": [tr("The open class"), tr("Other classes")],
    }
    component(__file__, "reader")(key="reader", data=data, on_selected_change=lambda: None)


def _search_key(dataset: EntityDataset) -> str:
    return f"document_search_{dataset.id}"


def _choose_document(dataset: EntityDataset) -> int | None:
    """The address has the document's number, since its name may be a patient's."""

    def forget_document() -> None:
        st.query_params.pop("document", None)

    wanted = st.text_input(
        tr("Find in the documents"),
        key=_search_key(dataset),
        placeholder=tr("Find in the documents"),
        label_visibility="collapsed",
        max_chars=200,
        persist_state="session",
        on_change=forget_document,
    )
    if not len(rows := documents.holding(dataset, wanted)):
        st.caption(tr("No document mentions it."), width="content")
        return None
    asked = st.query_params.get("document", "")[:9]
    at = min(int(rows.searchsorted(int(asked) if asked.isdecimal() else 0)), len(rows) - 1)
    st.caption(
        tr("Document {number:,} of {count:,}", number=at + 1, count=len(rows)), width="content"
    )
    for label, to in ((tr("Previous"), at - 1), (tr("Next"), at + 1)):
        go = partial(st.query_params.update, document=str(rows[to % len(rows)]))
        st.button(label, on_click=go, disabled=not 0 <= to < len(rows))
    return int(rows[at])


def _part_edges(text: str) -> list[int]:
    edges = [0]
    while len(text) - edges[-1] > 1.5 * PART:
        start = edges[-1] + PART
        end = SENTENCE_END.search(text, start, start + PART // 4)
        edges.append(end.end() if end else start)
    return [*edges, len(text)]


def _tags(context: Context, text: str) -> tuple[list[Tag], str]:
    """The tags, and the open set's label among them. Unlike in an export, an unsaved set has some."""
    dataset = context.dataset
    tags, found = dataset.tagger().tag(text), dataset.classes.find(context.key)
    if found and found.name:
        return tags, found.name
    known, ids = dataset.lookup(), context.members()
    named = zip(ids, known.names(ids), known.aliases_of(ids), strict=True)
    own = Tagger(Member(*each, ("",)) for each in named).tag(text)
    apart = [tag for tag in tags if all(tag.end <= o.start or o.end <= tag.start for o in own)]
    return sorted([*own, *apart]), ""


def _runs(text: str, tags: list[Tag], open_class: str) -> Iterator[dict[str, Any]]:
    at = 0
    for start, end, entity, _, classes in tags:
        yield {"text": text[at:start]}
        own = open_class in classes
        label = open_class if own else classes[0]
        yield {"text": text[start:end], "entity": entity, "label": label, "own": own}
        at = end
    yield {"text": text[at:]}


def _selection(context: Context, phrase: str, touched: list[str]) -> None:
    """`touched` has the highlighted members that the selection overlaps."""
    dataset, known = context.dataset, context.dataset.lookup()
    if not (phrase := " ".join(phrase.split())):
        st.caption(tr("Select a phrase to add it, or a wider or narrower one to correct a term."))
        return
    named, touched = known.written_as(phrase), list(known.corpus.rows.among(touched))
    st.markdown(
        f"**{literal(phrase if len(phrase) < 40 else phrase[:38] + '…')}**", width="content"
    )
    needs = dataset, Role.ANNOTATOR
    if not named:
        new_terms.offer(dataset, context.key, context.seeds, phrase)
    else:
        st.caption(new_terms.count_text(dataset, phrase), width="content")
        if context.judgements().get(named[0]) != MEMBER:
            new_terms.as_member(dataset, context.key, context.seeds, phrase)
        reject = partial(dataset.reject_term, named[0])
        actions.button(
            "entities.reject_term",
            tr("Not a term"),
            reject,
            about=(dataset.id, named[0]),
            needs=needs,
        )
    if len(touched) == 1 and touched[0] not in named:
        actions.button(
            "entities.replace_term",
            literal(tr("Replace “{name}”", name=known.name(touched[0]))),
            partial(dataset.correct_term, touched[0], phrase),
            about=(dataset.id, touched[0], phrase),
            needs=needs,
            help=tr(
                "The selection takes over its judgements, and it is no longer a term anywhere."
            ),
        )
