"""How far the open class has come, and how much the model has yet to learn."""

from functools import partial

import streamlit as st

from core.common.language import tr, trn
from core.multiexpan.questions import MEMBER
from core.multiexpan.stopping import MembersLeft
from medrounds.roles import Role
from medrounds.tasks.entities.dataset import EntityDataset
from pages.ui import actions, navigation
from pages.ui.text import literal
from pages.widgets.component import component

MEMBERS_NAMED = 5


def show(dataset: EntityDataset, key: str) -> None:
    """Draw the latest members, the estimate of those left, the curve of finds, and Retrain."""
    _class_progress(dataset, key)
    _retrain(dataset)


def _class_progress(dataset: EntityDataset, key: str) -> None:
    tree = dataset.classes
    if key not in tree.classes:
        return
    if latest := tree.judged(key, MEMBER)[-MEMBERS_NAMED:]:
        names = ", ".join(dataset.lookup().names(reversed(latest)))
        st.caption(literal(tr("Latest members: {names}", names=names)))
    if not dataset.ranker().has_read_contexts:
        return
    if (left := dataset.members_left(key)) is None:
        st.caption(
            tr("After ten judgements, three of them rejections, this says how many are left.")
        )
        return
    data = {
        "curve": left.curve,
        "low": left.low,
        "high": left.high,
        "headline": tr("About {count:,} more to find", count=left.likely)
        if left.likely
        else tr("Probably none is left"),
        "advice": _advice(left),
        "caption": tr(
            "{found:,} members in {judged:,} judgements",
            found=left.curve[-1],
            judged=len(left.curve),
        ),
    }
    component(__file__, "finds")(key="finds", data=data)


def _advice(left: MembersLeft) -> str:
    interval = tr("An 80% chance of {low:,} to {high:,}.", low=left.low, high=left.high)
    return f"{interval} {tr('You could stop here.')}" if left.is_nearly_done else interval


def _retrain(dataset: EntityDataset) -> None:
    count, training = dataset.models.unlearned_corrections(), dataset.runs.is_training()
    newest = max(dataset.models.versions(), key=lambda version: version.number, default=None)
    with st.container(horizontal=True, vertical_alignment="center"):
        actions.button(
            "entities.retrain",
            tr("Retrain"),
            partial(dataset.runs.start, "train", quick=True),
            about=dataset.id,
            shown=training,
            now=dataset.runs.is_training,
            needs=(dataset, Role.REVIEWER),
            done=lambda run: tr("Started run {id}.", id=run.id),
            disabled=training,
            help=tr("A training is under way.")
            if training
            else tr(
                "The list learns at once. A retrain also teaches the model behind all classes."
            ),
        )
        unlearned = trn(
            "{count:,} correction not yet learned", "{count:,} corrections not yet learned", count
        )
        st.caption(unlearned)
    if newest and newest.number != dataset.models.live_number():
        navigation.link("models", tr("Compare version {number}", number=newest.number), dataset)
