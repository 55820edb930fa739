"""Where does the model look, and what changed?"""

from functools import partial

import streamlit as st

from core.language import later, tr, trn
from core.medst import questions
from core.medst.visits import stored_text
from medrounds.patients.dataset import PatientDataset
from pages import common, joining, navigation
from pages.lineage import show_label_lineage
from pages.present.pin import pin_patient
from pages.widgets.patient_viewer import patient_viewer

SPLITS = {
    None: later("All"),
    "train": later("Used for training"),
    "dev": later("Held out for tuning"),
    "test": later("Held out for scoring"),
}


def render() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width=190):
            dataset: PatientDataset = common.choose_dataset("patients")
        search = st.text_input(
            tr("Search patients"),
            placeholder=tr("Search ids and reports"),
            label_visibility="collapsed",
            width=210,
            key=f"patient_search_{dataset.id}",
        )
        patients = dataset.patients(search, **_filters(dataset))
        entities = st.container(width="content")
        common.sample_badge(dataset)
        with st.container():
            common.background_work(dataset)
        _training_link(dataset)
    common.run_problems(dataset)

    @st.fragment
    def workspace() -> str:
        with st.container(gap="xsmall"):
            if (item := patient_viewer(dataset, patients)) is None:
                return ""
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                pin_patient(dataset, item)
                _lineage(dataset, item)
                joining.term_links(dataset, report := dataset.visit_of(item).report)
        return report

    report = workspace()
    with entities:
        joining.entities_popover(dataset, report)


def _lineage(dataset: PatientDataset, item: str) -> None:
    label = tr("Which versions learned this image's labels")
    if (popover := st.popover(label, on_change="rerun", key="label_lineage")).open:
        with popover, st.container(width=640):
            show_label_lineage(dataset, item, partial(describe, dataset))


def _filters(dataset: PatientDataset) -> dict:
    with st.popover(tr("Filters"), icon=":material/filter_list:"):
        return {
            "finding": st.selectbox(
                tr("Labelled with"),
                dataset.finding_names(),
                None,
                questions.title,
                placeholder=tr("Any finding"),
            ),
            "least_visits": st.number_input(tr("At least this many visits"), 1, 1000),
            "split": st.selectbox(tr("Use"), SPLITS, format_func=lambda split: tr(SPLITS[split])),
            "lateral": st.checkbox(tr("Has a lateral view")),
            "report": st.checkbox(tr("Has a report")),
        }


def _training_link(dataset: PatientDataset) -> None:
    if dataset.models.live_number() is None:
        navigation.link("models", tr("Train a model"), dataset)
    else:
        waiting = dataset.models.unlearned_corrections()
        label = (
            trn("Retrain on {count:,} correction", "Retrain on {count:,} corrections", waiting)
            if waiting
            else tr("Retrain")
        )
        navigation.link("models", label, dataset)


def address(dataset: PatientDataset, item: str, question: str) -> dict[str, str]:
    known = dataset.catalogue()
    place = {"patient": known.handle(known.patient_of(item)), "image": known.handle(item)}
    subject = question.partition(":")[2].partition("@")[0]
    return place | (
        {"finding": subject} if questions.is_name(subject) and subject != questions.OVERALL else {}
    )


def describe(dataset: PatientDataset, question: str) -> str:
    kind, _, subject = question.partition(":")
    sentences = {
        "finding": later("Is there {subject}?"),
        "box": later("Where is “{subject}”?"),
        "map": later("Is the map of “{subject}” right?"),
        "progression": later("How has it changed since the prior: {subject}?"),
        "view": later("Which view is this?"),
        "report": later("What does the report say?"),
    }
    text = stored_text(dataset.workspace.files, subject.partition("@")[0])
    return tr(sentences[kind], subject=questions.title(text))
