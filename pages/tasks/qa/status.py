"""Which model and which segmenter the page is showing, and what to do about either."""

import math

import streamlit as st

from core.common.language import tr
from core.kkbert.calibration import Calibration
from core.kkbert.predictions import Coverage
from core.kkbert.segmenter import MODEL_VARIABLE, RJIEBA, medicine_folder, segmenter_name
from core.kkbert.settings import Settings
from medrounds.roles import Role
from medrounds.tasks.qa.dataset import QADataset
from pages.ui import actions, controls, fetching, jobs, joining, navigation, scores
from pages.ui.text import literal


def show(dataset: QADataset) -> None:
    """Draw the line at the top of the page: the live version's score, and the training button."""
    version = dataset.models.live()
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="right"):
        controls.sample_badge(dataset)
        if dataset.runs.active():
            with st.container(width=260):
                jobs.background_work(dataset)
        elif version:
            scores.summary(version, brief=True)
        if version:
            _coverage(dataset, Coverage.load(version.folder))
        _segmenter(Settings.load(version.folder).segmenter if version else None)
        joining.entities_popover(dataset)
        _training(dataset, version is not None)
    if version and (calibration := Calibration.load(version.folder)).presumed:
        st.warning(
            tr("No pair was labelled a match, so this model took unlabelled pairs for matches.")
        )
    elif version and not calibration.pairs:
        st.warning(
            tr("Too few pairs were held out to calibrate this model. Its probabilities are rough.")
        )


def _coverage(dataset: QADataset, coverage: Coverage) -> None:
    """Shown only where the live version has not seen everything."""
    waiting, count = dataset.backlog(), dataset.item_count()
    if not (waiting or coverage.left_out):
        return
    share = math.floor(100 * (1 - waiting / count)) / 100
    with st.popover(tr("{share:.0%} scored", share=share), type="tertiary"):
        if waiting:
            st.write(
                tr(
                    "The live version has yet to score {waiting:,} of the {count:,} pairs. A worker "
                    "does so between runs, and so does the list as it shows them. Until then, the "
                    "queues order them by an earlier score, and leave out any that have none.",
                    waiting=waiting,
                    count=count,
                )
            )
        if coverage.left_out:
            st.write(
                tr(
                    "It learned from {learned:,} pairs: all corrections, and a random sample of "
                    "the rest. {left_out:,} more were beyond its setting `training_pairs`.",
                    **dict(coverage),
                )
            )


def _training(dataset: QADataset, is_trained: bool) -> None:
    # Also while an import is being read: the training then waits its turn, and the user need not.
    if not is_trained and not dataset.runs.is_training() and dataset.may(Role.OWNER):
        actions.button(
            "qa.train",
            tr("Train a model"),
            lambda: dataset.runs.start("train", promote=True),
            about=dataset.id,
            shown=False,
            now=dataset.runs.is_training,
            done=tr("Training has started."),
            type="primary",
        )
    else:
        navigation.link("models", tr("Retrain") if is_trained else tr("Models"), dataset)


def _segmenter(recorded: str | None) -> None:
    best = segmenter_name()
    used = recorded or best
    with st.popover(
        tr("Words cut by {segmenter}", segmenter=used.partition(":")[0]), type="tertiary"
    ):
        if recorded:
            st.write(
                literal(
                    tr(
                        "The live version was trained with {segmenter}, and always uses it.",
                        segmenter=recorded,
                    )
                )
            )
        if best == RJIEBA:
            st.write(
                tr("The paper's segmenter is pkuseg. Its model is not installed, so rjieba serves.")
            )
            fetching.offer("pkuseg")
            st.caption(
                literal(
                    tr(
                        "Without a connection, unpack its medicine model into {folder}, or name any "
                        "pkuseg model's folder in {variable}.",
                        folder=medicine_folder(),
                        variable=MODEL_VARIABLE,
                    )
                )
            )
        elif used != best:
            st.write(literal(tr("A full training run would now use {segmenter}.", segmenter=best)))
        else:
            st.write(tr("The graph's terms and synonyms are its user dictionary."))
