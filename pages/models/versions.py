"""Two versions side by side, and promoting or rolling back."""

from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.models.comparison import Comparison, latest_comparison
from medrounds.models.verdict import worse_than_live
from medrounds.roles import Role
from medrounds.store.promotions import Live
from medrounds.versions import UNKNOWN_TRAINING, Version
from pages.models import details
from pages.ui import actions, controls, scores

NO_MODEL = 0


def show(dataset: Dataset) -> None:
    """Draw the choice of two versions, their comparison, and the Promote and Roll back buttons."""
    versions = {version.number: version for version in reversed(dataset.models.versions())}
    if not versions:
        st.info(
            tr("The first model is being trained. Its scores will appear here.")
            if dataset.runs.is_training()
            else tr(
                "No model has been trained yet. Make some corrections, then press Quick retrain."
            )
        )
        return
    both = dataset.models.live_numbers()
    live = both.latest

    def describe(number: int) -> str:
        if number == NO_MODEL:
            return tr("No training")
        version = versions[number]
        kind = version.imported_as or (tr("quick") if version.quick else tr("full"))
        state = [tr("live")] if number in both else [tr("pruned")] if version.pruned else []
        state += [tr("no vocabulary")] * version.lacks_vocabulary
        state += [tr("outdated")] * version.is_outdated
        name = tr("Version {number}", number=number)
        return " · ".join([name, kind, f"{version.created_at:%m-%d %H:%M}", *state])

    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"{dataset.id}_{len(versions)}_{live}"
        number = st.selectbox(
            tr("Version"),
            versions,
            format_func=describe,
            label_visibility="collapsed",
            key=actions.selector(f"version_{key}"),
        )
        version = versions[number]
        others = [*(other for other in versions if other != number), NO_MODEL]
        usual = version.compared_with if both.model in (number, None) else both.model
        against = st.selectbox(
            tr("Compared with"),
            others,
            others.index(usual or NO_MODEL),
            lambda other: tr("Against: {other}", other=describe(other)),
            label_visibility="collapsed",
            key=actions.selector(f"against_{key}_{number}"),
        )
        _promote_button(dataset, version, live)
        actions.button(
            "models.roll_back",
            tr("Roll back"),
            dataset.rollback,
            about=dataset.id,
            shown=live,
            now=lambda: dataset.models.live_numbers().latest,
            needs=(dataset, Role.OWNER),
            done=_rolled_back,
            disabled=live is None,
        )
    st.markdown(_what_is_live(both))
    if version.lacks_vocabulary or version.is_outdated:
        with controls.errors_shown():
            dataset.models.usable(version)

    comparison = latest_comparison(dataset, number, against or None)
    if comparison is None:
        st.info(tr("These two have not been scored on the same held-out items yet."))
        actions.button(
            "models.compare",
            tr("Compare them"),
            lambda: _compare(dataset, number, against),
            about=(dataset.id, number, against),
            shown=True,
            now=lambda: latest_comparison(dataset, number, against or None) is None,
            needs=(dataset, Role.REVIEWER),
            done=tr("Scoring both on today's held-out labels."),
        )
    elif comparison.run.active:
        st.info(tr("Scoring both on today's held-out labels."))
    else:
        scores.verdict(comparison)
    if version.imported_as or (against and versions[against].imported_as):
        st.caption(tr(UNKNOWN_TRAINING))
    details.show(dataset, version, comparison)


def _what_is_live(live: Live) -> str:
    model = tr("No version is live.")
    if live.model:
        model = tr("**Version {live} is live.**", live=live.model)
    if live.imported is None:
        return model
    imported = tr(
        "**The imported version {imported} drives queues, doubted labels and stories.**",
        imported=live.imported,
    )
    beneath = tr("Version {live} answers for new input.", live=live.model) if live.model else ""
    return f"{imported} {beneath}"


def _compare(dataset: Dataset, number: int, against: int) -> None:
    usable = dataset.models.usable
    dataset.runs.start(
        "evaluate", subject=usable(number), against=usable(against) if against else None
    )


def _doubt(comparison: Comparison | None, live: int | None) -> str | None:
    if comparison is None or comparison.run.active:
        return None if live is None else tr("It has not been compared with the live version.")
    if worse_than_live(comparison.measures):
        return tr("It is measurably worse than what is live now.")
    return None


def _rolled_back(version: Version | None) -> str:
    if version is None:
        return tr("Rolled back to having no model.")
    return tr("Rolled back to version {version}.", version=version.number)


def _promote_button(dataset: Dataset, version: Version, live: int | None) -> None:
    """A version that may be worse than the live one goes live only with a reason."""

    def promote_for(reason: str) -> Version:
        if not reason.strip():
            raise UserError(tr("Give a reason."))
        return dataset.promote(version, reason)

    target: dict[str, Any] = {"about": (dataset.id, version.number), "shown": live}
    target["now"] = lambda: dataset.models.live_numbers().latest
    done = tr("Promoted version {version}.", version=version.number)
    is_possible = version.number != live and version.is_usable
    # Imported predictions replace no model, and neither does the model that is live beneath them.
    model = dataset.models.live_number()
    replaces = is_possible and not version.imported_as and version.number != model
    doubt = replaces and _doubt(latest_comparison(dataset, version.number, model), model)
    if not (doubt and dataset.may(Role.OWNER)):
        actions.button(
            "models.promote",
            tr("Promote"),
            lambda: dataset.promote(version),
            **target,
            needs=(dataset, Role.OWNER),
            done=done,
            type="primary",
            disabled=not is_possible,
        )
        return
    with (
        st.popover(tr("Promote"), type="primary", key=f"promote_{dataset.id}_{version.number}"),
        actions.form("models.promote_with_reason", **target) as form,
    ):
        st.subheader(tr("Promote version {version}?", version=version), anchor=False)
        st.warning(doubt)
        why = tr("Why should it go live? Your reason is kept with the promotion.")
        st.text_input(why, key=form.field("reason"))
        form.submit(tr("Promote it"), promote_for, done=done, type="primary")
