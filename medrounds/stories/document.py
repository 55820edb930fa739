"""A story as one web page that needs nothing else. The app, a link and the file all show this.

Without its script, and on paper, the page shows every case open. The script makes it a slide show.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from core.common.language import tr, tr_noop, trn
from medrounds.contract.cases import UNSURE, Case, Standing
from medrounds.masking import HIDDEN
from medrounds.team.notes import MOST_CHARACTERS

LONGEST_NAME = 80
STANDING_NAMES: dict[Standing | None, str] = {
    "typical": tr_noop("A typical case"),
    "failing": tr_noop("A case it gets wrong"),
    "best": tr_noop("One of its best cases"),
    None: tr_noop("Chosen by the presenter"),
}
STYLE, SCRIPT = (
    Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("story.css", "story.js")
)
_SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; connect-src 'self'; "
    f"script-src 'sha256-{_SCRIPT_HASH}'"
)


def render(
    title: str,
    cases: Sequence[Case],
    *,
    is_masked: bool,
    answers_to: str | None = None,
    back_to: str | None = None,
    reader: str = "",
) -> str:
    """The page without its script. Mask the title and the cases first: this shows what it gets.

    The audience's answers are posted to the address `answers_to`, if there is one. `back_to` is
    the address of a Leave link, for people who are signed in. Their `reader` keeps their answers
    apart from those of others who use the same browser.
    """
    page = _TEMPLATES.get_template("story.html").render(
        title=title,
        cases=cases,
        is_masked=is_masked,
        answers_to=answers_to,
        back_to=back_to,
        reader=reader,
    )
    # Every masked stretch is made equally long, so that its length gives nothing away.
    return re.sub(f"{HIDDEN}+", HIDDEN * 3, page)


def with_script(page: str) -> str:
    """A page from `render` with the script inlined, so that it is still a single file."""
    return f"{page}<script>{SCRIPT}</script>"


def notice(text: str) -> str:
    """A page that shows only this message, such as why a link does not open."""
    return _TEMPLATES.get_template("notice.html").render(title="MedRounds", text=text)


@cache
def _template_at(path: Path) -> Template:
    return _TEMPLATES.from_string(path.read_text(encoding="utf-8"))


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_GLOBALS: dict[str, Any] = {
    "tr": tr,
    "trn": trn,
    "template_at": _template_at,
    "STYLE": Markup(STYLE),
    "POLICY": _POLICY,
    "STANDING_NAMES": STANDING_NAMES,
    "UNSURE": UNSURE,
    "LONGEST_NAME": LONGEST_NAME,
    "LONGEST_COMMENT": MOST_CHARACTERS,
}
_TEMPLATES.globals.update(_GLOBALS)
