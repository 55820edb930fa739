"""HTML in which users' text stays text."""

import re
from collections.abc import Iterable
from itertools import groupby

from markupsafe import Markup, escape

from core.common.language import tr
from medrounds.stories import wording
from medrounds.stories.case import Ask, Passage
from medrounds.stories.masking import HIDDEN

Child = str | None | Iterable["Child"]
_VOID = {"input", "meta", "link"}


def tag(selector: str, /, *children: Child, **attributes: object) -> Markup:
    """`selector` is a name with classes, as in `p.note`. Attributes that are None or False go."""
    name, *classes = selector.split(".")
    given = {"class": " ".join(filter(None, classes)) or None} | attributes
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape("" if value is True else _plain(value))}"'
        for key, value in given.items()
        if value is not None and value is not False
    )
    return Markup(f"<{name}{listed}>{_joined(children)}{'' if name in _VOID else f'</{name}>'}")


def _joined(child: Child) -> str:
    if isinstance(child, Markup):
        return child
    return escape(_plain(child)) if isinstance(child, str) else "".join(map(_joined, child or ()))


def _plain(value: object) -> str:
    """Every masked stretch is as long as every other, so that its length gives nothing away."""
    return re.sub(f"{HIDDEN}+", HIDDEN * 3, str(value))


def marked(passage: Passage) -> list[Child]:
    inside = {at for start, end in passage.marks for at in range(start, end)}
    runs = groupby(enumerate(passage.text), lambda each: each[0] in inside and each[1] != HIDDEN)
    texts = [(is_marked, "".join(character for _, character in run)) for is_marked, run in runs]
    return [tag("mark", text) if is_marked else text for is_marked, text in texts]


def choices(ask: Ask, group: str, place: int, *more: str) -> Markup:
    return tag(
        "div.choices.asking-only",
        (
            tag(
                "label",
                tag("input", type="radio", name=f"{group}-{place}", value=value, data_place=place),
                tag("span", wording.answer(value)),
            )
            for value in (*ask.options, *more)
        ),
        role="radiogroup",
        aria_label=wording.question(ask),
    )


def verdict(ask: Ask) -> Markup:
    """In a sign and a word as well as a colour."""
    if ask.label is None:
        return tag("span.verdict", tr("Not judged"))
    if ask.label == ask.model:
        return tag("span.verdict.right", "✓ ", tr("Model right"))
    return tag("span.verdict.wrong", "✗ ", tr("Model wrong"))
