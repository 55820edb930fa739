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


def outbox_status(workspace: Workspace) -> None:
    """Mounted on every page, so that unsent decisions go out wherever the user is."""
    words = {
        "saved": tr("Saved"),
        "unsent": tr("{count} unsent"),
        "offline": tr("no connection, will retry"),
        "signedOut": tr("sign in again to send"),
        "serverError": tr("the server cannot save, will retry"),
        "account": tr("Your password, and signing out"),
        "refused": tr("Not saved."),
    }
    data = {
        "scope": outbox_scope(workspace),
        "words": words,
        "person": workspace.user.name,
        "language": language.current(),
    }
    component(__file__, "outbox_status")(key="outbox", data=data, width="content")
