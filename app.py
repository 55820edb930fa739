"""The entry for `streamlit run app.py`."""

import streamlit as st

from pages import shell
from pages.web import server

app = st.App(shell.main, **server.app_options())
