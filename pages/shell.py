"""What surrounds every page: the session check, navigation and errors."""

from pathlib import Path

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr
from medrounds.store.database import Unavailable
from medrounds.workspace import SignedOutError
from pages import history, menu
from pages.ui import actions, navigation
from pages.ui.text import literal
from pages.web import language, session, single_sign_on
from pages.widgets.outbox import outbox_status

ICON = Path(__file__).with_name("icon.svg")
STYLE = Path(__file__).with_name("shell.css").read_text(encoding="utf-8")


def main() -> None:
    """The Streamlit script: runs once for each interaction, whatever the page."""
    st.set_page_config(page_title="MedRounds", page_icon=str(ICON), layout="wide")
    try:
        workspace = session.workspace()
        actions.begin_page()
        st.logo(str(ICON), size="large")
        with st.container(key="corner", horizontal=True, vertical_alignment="center"):
            outbox_status(workspace, history.latest_report(workspace))
            # A style sheet by itself would share its place with toasts, and be replaced by one.
            st.html(f"{language.switch_link()}<style>{STYLE}</style>", width="content")
        navigation.run(menu.pages_for(workspace))
    except SignedOutError as error:
        _signed_out(error)
    except UserError as error:
        show_error(error)


def _signed_out(error: SignedOutError) -> None:
    if single_sign_on.is_configured() and (st.context.url or "").endswith(single_sign_on.PATH):
        page = st.Page(single_sign_on.render, url_path=single_sign_on.PATH.lstrip("/"))
        st.navigation(
            [st.Page(lambda: None, title="MedRounds", default=True), page], position="hidden"
        ).run()
    else:
        show_error(error)


def show_error(error: Exception) -> bool:
    """Show an error in the user's words. Returns True, which tells Streamlit to show no traceback."""
    if isinstance(error, UserError):
        st.error(literal(str(error)))
        if isinstance(error, SignedOutError):
            st.html(f'<a href="/sign-in" target="_self">{tr("Sign in")}</a>')
    elif isinstance(error, Unavailable):
        st.error(
            tr("The database is not available for now. Unsent decisions wait in this browser.")
        )
    else:
        st.error(
            tr(
                "Something went wrong on this page. Your labels are safe; the server's log has the details."
            )
        )
    return True
