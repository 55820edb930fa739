"""Users' text on a page."""

import re
import string

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
_BREAK = ":red[]"
"""Ends a run of text, and adds no character that a copy would carry along."""


def literal(text: str) -> str:
    """Text for the places where Streamlit reads Markdown: labels, toasts, errors, headings.

    Prefer `st.text`, `st.dataframe` and select-box options, which need no escaping.
    """
    escaped = _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))
    # Arrows, emoji codes and bare links are found after unescaping, so they are broken unseen.
    return re.sub(r"(\\[-<>~:@]|www)(?=\S)", rf"\1{_BREAK}", escaped)
