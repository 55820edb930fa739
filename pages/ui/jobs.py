"""How every page starts a background job, and shows its progress, its Cancel button and its error."""

import threading
from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from core.common.language import tr
from medrounds.background import worker
from medrounds.background.imports import Saved
from medrounds.background.spec import JobSpec
from medrounds.dataset import Dataset
from medrounds.jobs import heartbeats, records
from medrounds.jobs.records import Run
from medrounds.jobs.states import SERVER, State
from medrounds.roles import Role
from pages.ui import actions, controls, navigation
from pages.ui.text import literal
from pages.web import language, session

SERVER_REFRESH_SECONDS = 0.15
Action = Callable[[], object]


def start(spec: JobSpec) -> None:
    """Start a job as this user, with messages in their language."""
    spec.start(session.workspace(), language.compiled(language.current()))
    if spec.policy().queue == SERVER:
        worker.serve_pages(session.server_workspace())


def get_ready(kind: type[JobSpec]) -> None:
    """Load what a job of this kind needs while the user fills in its form."""
    kind.warm_up(session.workspace())
    threading.Thread(target=worker.serve_pages, args=[session.server_workspace()]).start()


def show(
    run: Run, cancel: Action | None = None, retry: Action | None = None, *, live: bool = True
) -> bool:
    """Show a run's progress or its error, with a button for each action given. True if it is done.

    A `live` bar follows the run, and reloads the page when it ends. In a fragment that refreshes
    by itself, turn that off.
    """
    seconds = SERVER_REFRESH_SECONDS if run.policy.queue == SERVER else controls.REFRESH_SECONDS

    @st.fragment(run_every=seconds)
    def follow() -> None:
        if not (latest := records.reread(session.workspace(), run)).active:
            st.rerun()
        _progress(latest)

    if run.active:
        follow() if live else _progress(run)
    if run.active and cancel:
        with st.container(horizontal=True, vertical_alignment="center"):
            actions.button(
                "jobs.cancel",
                tr("Cancel"),
                cancel,
                about=run.id,
                shown=True,
                now=lambda: records.reread(session.workspace(), run).active,
                done=tr("Cancelled run {id}.", id=run.id),
            )
            st.caption(tr("You can leave this page and come back."))
    if run.error or (retry and run.state == State.CANCELLED):
        with st.container(horizontal=True, vertical_alignment="center"):
            if run.error:
                st.error(literal(run.error))
            if retry:
                started = tr("Started it again.")
                actions.button("jobs.retry", tr("Try again"), retry, about=run.id, done=started)
    return run.state == State.DONE


def show_job(spec: JobSpec, run: Run) -> bool:
    """`show` with a Cancel button, for what `JobSpec.latest` returns."""
    return show(run, lambda: spec.cancel(session.workspace()))


def show_model_run(dataset: Dataset, run: Run) -> None:
    """`show` as it stands, with the buttons that this user's role in the data set allows."""
    may_retry = dataset.may(Role.OWNER if run.settings["promote"] else Role.REVIEWER)
    cancel = (lambda: dataset.runs.cancel(run.id)) if dataset.may(Role.REVIEWER) else None
    show(run, cancel, (lambda: dataset.runs.start_again(run.id)) if may_retry else None, live=False)


def background_work(dataset: Dataset) -> None:
    """A live bar for the data set's current run, if it has one."""
    for run in dataset.runs.active()[-1:]:
        show(run)


def run_problems(dataset: Dataset) -> None:
    """Say why the last run failed and offer to try again, or why a version is being replaced."""
    runs = dataset.runs.all()
    for run in runs:
        if run.active and run.settings.get("succeeds") and run.settings["promote"]:
            st.warning(
                tr(
                    "Version {version} was made by an earlier MedRounds and cannot be used now, as "
                    "the Models page explains. Its successor goes live once it is trained.",
                    version=run.settings["succeeds"],
                )
            )
    if runs and (last := runs[0]).state == State.FAILED:
        error = tr("The last background job failed. {error}", error=last.error or "")
        show_model_run(dataset, replace(last, error=error))


def show_saved(saved: Saved) -> None:
    """Say what a data set holds after an import or a download, and link to it."""
    dataset = session.workspace().dataset(saved.name)
    held = tr(
        "“{name}” now holds {item_count:,} {item_noun}.",
        name=dataset.name,
        item_count=dataset.item_count(),
        item_noun=tr(dataset.task.item_noun),
    )
    st.success(literal(held), icon=":material/check:")
    for note in saved.notes:
        st.caption(literal(note))
    navigation.link(dataset.task.name, tr("Open it"), dataset)


def _progress(run: Run) -> None:
    database, queue = session.server_workspace().database, run.policy.queue
    if run.worker_id and run.worker_id not in heartbeats.alive(database):
        stopped = tr(
            "Its worker has stopped. Start it again, or let another take over: {adopt}",
            adopt="medrounds worker \\--adopt " + literal(run.worker_id),
        )
        st.progress(0, stopped)
    elif run.state == State.RUNNING or queue == SERVER:
        controls.progress_bar(st, *run.job.last_progress())
    elif heartbeats.is_served(database, queue):
        st.progress(0, tr("Waiting for its turn"))
    else:
        unserved = tr(
            "No worker serves the {queue} queue yet. `medrounds worker` starts one.", queue=queue
        )
        st.progress(0, unserved)
