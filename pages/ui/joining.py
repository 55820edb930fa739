"""The controls and links that join the three workspaces, for their pages to call."""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from core.common.language import tr, trn
from medrounds import joining
from medrounds.background.kinds import Corpus
from medrounds.contract.search import Terms, Texts
from medrounds.data import origins
from medrounds.dataset import Dataset
from medrounds.joining import queries
from medrounds.joining.texts import texts_of
from medrounds.roles import Role
from pages.task_view import ViewOf
from pages.ui import actions, controls, jobs, navigation, search_results
from pages.ui.text import literal
from pages.web import session

MOST_LINKS = 14


def term_links(dataset: Dataset, *texts: str) -> None:
    """A line of links to the entities that the texts mention. Draws nothing if there is none."""
    text = "\n".join(texts)
    spans = queries.entity_spans(dataset.workspace, text) if text else []
    own = {corpus.id for corpus in joining.corpora_of(dataset)} if spans else set()
    links: dict[str, tuple[Terms, str]] = {}
    for corpus, entity, start, end in sorted(spans, key=lambda span: span[0].dataset.id not in own):
        links.setdefault(text[start:end].casefold(), (corpus, entity))
    if not links:
        return
    with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
        st.caption(tr("Entities:"), width="content")
        # A longer term says more, so the shortest are the ones left out.
        shown = set(sorted(links, key=len, reverse=True)[:MOST_LINKS])
        for corpus, entity in dict.fromkeys(links[term] for term in links if term in shown):
            st.page_link(
                navigation.page(corpus.dataset.task.name),
                label=search_results.coloured("primary", corpus.name(entity)),
                icon="",
                help=literal(corpus.dataset.name),
                query_params=search_results.entity_address(corpus.dataset, entity),
            )


def item_links(dataset: Dataset, item: str | None) -> None:
    """`term_links` for a pair or an image's report."""
    if item and (texts := texts_of(dataset)):
        term_links(dataset, texts.text_of(item))


def mentions(dataset: Dataset, entity: str, view_of: ViewOf) -> None:
    """The pairs and reports that mention an entity."""
    if not any(each.task.texts() for each in dataset.workspace.datasets()):
        return
    key = f"mentions {dataset.id} {entity}"
    found = queries.mention_hits(dataset, entity, search_results.MOST)
    st.subheader(tr("Pairs and reports that mention it"), anchor=False)
    if not found:
        st.caption(tr("No pair or report that is shared with you mentions it."))
    for each in found:
        search_results.show(each, key, view_of)


def origin(dataset: Dataset) -> None:
    """For a corpus that was made from another data set: a link to it, and a warning of patient data."""
    if (made := joining.origin(dataset)) is None:
        return
    if (texts := dataset.workspace.task(made.task).texts()) and texts.is_patient_data:
        st.badge(tr("Patient data: sentences of reports"), color="red", icon=":material/lock:")
    if source := origins.visible(dataset.workspace, made.source):
        navigation.link(made.task, literal(tr("Made from {name}", name=source.name)), source)


def erasure_warning(dataset: Dataset, whole: bool) -> None:
    """Warn that erasing the `whole` data set, or a patient, reaches the corpora made from it."""
    if names := ", ".join(corpus.name for corpus in joining.corpora_of(dataset)):
        st.warning(
            literal(
                tr("The entity corpora made from it are erased too: {names}.", names=names)
                if whole
                else tr("The patient's sentences also leave these corpora: {names}.", names=names)
            )
        )


def use_class(dataset: Dataset, key: str, view_of: ViewOf) -> None:
    """A button on a class, which copies it into a QA or patient data set."""
    every = dataset.workspace.datasets() if dataset.may(Role.REVIEWER) else []
    sources = filter(None, (texts_of(each) for each in every if each.may(Role.ANNOTATOR)))
    targets = {texts.dataset.id: texts for texts in sources if texts.class_uses}
    if not targets:
        return
    with st.popover(tr("Use in QA or patients"), icon=":material/move_down:"):
        made = joining.origin(dataset)
        first = list(targets).index(made.source) if made and made.source in targets else 0
        names = {key: texts.dataset.name for key, texts in targets.items()}
        box = actions.selector(f"class_target_{dataset.id}")
        texts = targets[
            st.selectbox(tr("Use it in"), names, first, names.__getitem__, box, width=380)
        ]
        target, options = texts.dataset, dict[str, Any]()
        if len(texts.class_uses) > 1:
            with st.container(horizontal=True):
                uses = texts.class_uses.items()
                options["uses"] = [
                    use
                    for use, label in uses
                    if st.checkbox(tr(label), True, actions.selector(f"class_use_{use}"))
                ]
        if texts.has_findings:
            options["finding"] = st.selectbox(
                tr("As phrases of one finding"),
                texts.finding_names(),
                format_func=view_of(target.task).term_title,
                index=None,
                accept_new_options=True,
                placeholder=tr("No: each member is a finding"),
                key=actions.selector(f"class_finding_{target.id}"),
            )
        actions.button(
            "joining.use_class",
            tr("Use the class"),
            partial(joining.use_class, dataset, key, target, **options),
            about=(dataset.id, key, target.id, options),
            done=tr("{name} uses the class now. It can be withdrawn.", name=target.name),
            type="primary",
        )
        used = joining.classes_in_use(target)
        for row in used[(used["source"] == dataset.name) & (used["key"] == key)].to_dict("records"):
            _in_use(texts, row)
            navigation.link(target.task.name, literal(target.name), target)


def entities_popover(dataset: Dataset, shown: str = "") -> None:
    """A button on a QA or patient data set: links from the text `shown`, classes in use, and corpora."""
    popover = st.popover(tr("Entities"), icon=":material/hub:", on_change="rerun", key="joining")
    if not popover.open or not (texts := texts_of(dataset)):
        return
    with popover, st.container(width=440):
        term_links(dataset, shown)
        st.subheader(tr("Entity classes in use"), anchor=False)
        used = joining.classes_in_use(dataset).to_dict("records")
        if not used:
            st.caption(tr("None yet. Open a class under Entities, Classes, and use it from there."))
        for row in used:
            _in_use(texts, row)
        st.subheader(tr("Entity corpus"), anchor=False)
        if dataset.workspace.is_admin:
            with controls.errors_shown():
                _make_corpus(texts)
        else:
            st.caption(tr("An administrator can make an entity corpus of these texts."))
        for corpus in joining.corpora_of(dataset):
            navigation.link(corpus.task.name, literal(tr("Open {name}", name=corpus.name)), corpus)


def _in_use(texts: Texts, row: dict[str, Any]) -> None:
    target, gave = texts.dataset, tr(texts.class_summary, **row)
    whence = tr(
        "From {source}, by {person} on {time:%Y-%m-%d}.",
        **row | {"source": row["source"] or tr("a data set that you cannot open")},
    )
    title = trn(
        "{name}: {count:,} member", "{name}: {count:,} members", row["members"], name=row["class"]
    )
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{literal(title)}**")
        st.caption(literal(f"{gave} {whence}"))
        with st.container(horizontal=True, vertical_alignment="center"):
            common: dict[str, Any] = {"about": (target.id, row["question"], row["time"])}
            common["needs"] = target, Role.ANNOTATOR
            if row["outdated"]:
                st.badge(tr("The class has changed since"), color="orange")
                update = partial(joining.update_class, target, row["question"])
                actions.button("joining.update_class", tr("Update"), update, **common)
            withdraw = partial(joining.withdraw_class, target, row["question"])
            actions.button("joining.withdraw_class", tr("Withdraw"), withdraw, **common)


def _make_corpus(source: Texts) -> None:
    dataset, labels = source.dataset, source.corpus_texts
    if latest := Corpus.latest(session.workspace(), str(dataset.id)):
        if jobs.show_job(*latest):
            st.success(literal(" ".join(Corpus.result(latest[1]).notes)), icon=":material/check:")
        elif latest[1].active:
            return

    def start(name: str, upload: UploadedFile | None, texts: str = next(iter(labels))) -> None:
        terms = (Path(upload.name).suffix, upload.getvalue().hex()) if upload else None
        jobs.start(Corpus(key=str(dataset.id), name=name, texts=texts, terms=terms))

    with actions.form("joining.make_corpus", about=dataset.id) as form:
        st.text_input(tr("Name of the corpus"), f"{dataset.name}-entities", key=form.field("name"))
        if len(labels) > 1:
            key = form.field("texts")
            st.radio(tr("Texts"), labels, 0, lambda each: tr(labels[each]), key, horizontal=True)
        st.file_uploader(
            tr("Term list (without one, terms are discovered)"),
            ["txt", "csv", "tsv", "xlsx"],
            key=form.field("upload"),
        )
        form.submit(tr("Make the corpus"), start, done=tr("Making the corpus."), type="primary")
