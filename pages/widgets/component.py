"""Makes a Streamlit component of a JavaScript module."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import streamlit as st

from pages.widgets.scripts import module_url

BASE_STYLE = Path(__file__).with_name("static") / "base.css"
# Streamlit runs this from a blob, where an address has no base to be relative to.
LOADER = """
const loading = import(new URL("{url}", location.href));
export default async (given) => (await loading).default(given);
"""


@cache
def component(caller: str, name: str) -> Callable[..., object]:
    """The function that shows the widget in `static/<name>.js` and `static/<name>.css`.

    `caller` is the `__file__` of a module that lies beside that `static` folder.
    """
    script = Path(caller).with_name("static") / f"{name}.js"
    styles = (path.read_text(encoding="utf-8") for path in (BASE_STYLE, script.with_suffix(".css")))
    loader = LOADER.format(url=module_url(script))
    unique = f"medrounds_{Path(caller).parent.name}_{name}"
    return st.components.v2.component(unique, js=loader, css="\n".join(styles))
