"""The browser's outbox of decisions (`static/outbox.js`), and its status in the header."""

import time
from typing import Any

from core.common.files import text_digest
from core.common.language import tr
from medrounds.dataset import Dataset
from medrounds.scope import WorkspaceScope
from medrounds.workspace import Workspace
from pages.web import language
from pages.widgets.component import component
from pages.widgets.streamlit_words import streamlit_words


def outbox_scope(workspace: WorkspaceScope) -> str:
    """Unsent decisions must reach neither another workspace on this port nor another user."""
    return text_digest(workspace.identity, str(workspace.user.id))


def outbox_context(dataset: Dataset) -> dict[str, Any]:
    """What a widget needs to send decisions. Take it before reading the labels that it shows."""
    return {
        "scope": outbox_scope(dataset.workspace),
        "dataset": dataset.id,
        "version": dataset.models.live_number(),
        "readAt": time.time(),
    }


def outbox_status(workspace: Workspace, report: dict[str, Any] | None) -> None:
    """Draw the status, the history, and the `report` of the latest action.

    It is on every page, so that unsent decisions go out wherever the user is.
    """
    words = {
        "saved": tr("Saved"),
        "unsent": tr("{count} unsent"),
        "offline": tr("no connection, will retry"),
        "signedOut": tr("sign in again to send"),
        "serverError": tr("the server cannot save, will retry"),
        "account": tr("Your password, and signing out"),
        "refused": tr("Not saved."),
        "dismiss": tr("Dismiss"),
        "heldOut": tr("Held out: this only tests the model, and training will not learn it."),
        "history": tr("My history"),
        "historyHelp": tr("What you have changed. Anything that still stands can be undone alone."),
        "none": tr("You have not changed any label yet."),
        "offered": tr("Press Z again to undo the marked action, or Esc to keep it."),
        "more": tr("Show earlier ones"),
        "lost": tr("The server cannot be reached for now."),
        "undo": tr("Undo"),
        "undid": tr("Undid: {action}"),
        "undone": tr("undone"),
        "replaced": tr("changed since"),
    }
    data = {
        "scope": outbox_scope(workspace),
        "words": words,
        "report": report,
        "taskPages": list(workspace.tasks),
        "streamlitWords": streamlit_words(),
        "person": workspace.user.name,
        "language": language.current(),
    }
    component(__file__, "outbox_status")(
        key="outbox", data=data, width="content", on_undone_change=lambda: None
    )
