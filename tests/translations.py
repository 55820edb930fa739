"""Finds text that a Chinese reader would meet in English.

python -m tests.translations PATH...    lists it for those files, as entries for a catalogue
"""

import ast
import json
import re
import string
import sys
from pathlib import Path

from jinja2 import Environment, nodes

from pages.web.language import CHINESE, read_messages
from tests.support import ROOT

MARKERS = {"tr", "trn", "trp", "tr_noop"}
# Calls whose first argument a user reads, and keywords that are read wherever they occur.
SHOWN = set(
    """badge button caption checkbox dialog download error expander file_uploader
    form_submit_button header info link_button markdown metric multiselect number_input pills popover
    radio segmented_control select_slider selectbox slider spinner subheader success text text_area
    text_input title toast toggle warning write date_input submit Choice literal""".split()  # noqa: SIM905
)
SHOWN_KEYWORDS = {
    "done",
    "help",
    "placeholder",
    "label",
    "xaxis_title",
    "yaxis_title",
    "summary",
    "empty",
    "title",
}


def sources(*paths):
    roots = [ROOT / path for path in paths or ("core", "medrounds", "pages", "training")]
    found = (
        file
        for root in roots
        for file in (
            [root] if root.is_file() else sorted([*root.rglob("*.py"), *root.rglob("*.html")])
        )
    )
    return [file for file in found if not {"cli", "cli.py"} & {*file.relative_to(ROOT).parts}]


def template_calls(source):
    """A template's calls of `tr` and its like, as Python with only their constant arguments."""
    for call in Environment().parse(source).find_all(nodes.Call):
        if (name := getattr(call.node, "name", "")) in MARKERS:
            constants = (repr(each.value) for each in call.args if isinstance(each, nodes.Const))
            yield f"{name}({', '.join(constants)})"


def calls(path):
    source = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        source = "\n".join(template_calls(source))
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call):
            yield getattr(node.func, "id", getattr(node.func, "attr", "")), node


def messages(path):
    """Each marked message, as its context, its text and its plural."""
    for name, call in calls(path):
        if name in MARKERS and call.args and isinstance(call.args[0], ast.Constant):
            first, second, *_ = [*(getattr(each, "value", None) for each in call.args), None]
            yield {"trn": (None, first, second), "trp": (first, second, None)}.get(
                name, (None, first, None)
            )


def key(message):
    """An entry of a catalogue, in the form that `messages` gives."""
    return message.context, *(message.id if message.pluralizable else (message.id, None))


def translations():
    """The Chinese of each message. Chinese has one form for every number."""
    return {
        key(each): each.string[0] if each.pluralizable else each.string
        for each in read_messages(CHINESE)
        if each.id
    }


def entry(context, text, plural):
    parts = {"msgctxt": context, "msgid": text, "msgid_plural": plural}
    lines = [f"{k} {json.dumps(v, ensure_ascii=False)}\n" for k, v in parts.items() if v]
    return "".join(lines) + ('msgstr[0] ""\n' if plural else 'msgstr ""\n')


def has_bare_words(node):
    match node:
        case ast.Constant(value=str(text)):
            return bool(re.search(r"[A-Za-z]{2,}", text.replace("MedRounds", "")))
        case ast.JoinedStr(values=parts):
            return any(map(has_bare_words, parts))
        case ast.BinOp(left=one, right=other) | ast.IfExp(body=one, orelse=other):
            return has_bare_words(one) or has_bare_words(other)
    return False


def unmarked(path):
    """Lines on which English goes to a page, or into an error that a page may show, unmarked."""
    package = path.relative_to(ROOT).parts[0]
    for name, call in calls(path):
        shown = []
        if package == "pages":
            is_log = ast.unparse(call.func).startswith(("logging", "_LOG"))
            # An action's first argument is its name, and its label comes second.
            first = int(ast.unparse(call.func) == "actions.button")
            shown += call.args[first : first + 1] * (name in SHOWN and not is_log)
            shown += [keyword.value for keyword in call.keywords if keyword.arg in SHOWN_KEYWORDS]
        if name in ("UserError", "ForbiddenError", "FileError"):
            shown += call.args[-1:]
        if name in MARKERS and call.args and isinstance(call.args[0], ast.JoinedStr):
            shown += call.args[:1]
        if any(map(has_bare_words, shown)):
            yield f"{path.relative_to(ROOT)}:{call.lineno}"


def untranslated(paths):
    known, marked = translations(), dict.fromkeys(m for path in paths for m in messages(path))
    return [message for message in marked if not known.get(message)]


def places(message):
    return {name for _, name, _, _ in string.Formatter().parse(message) if name}


if __name__ == "__main__":
    chosen = sources(*map(Path, sys.argv[1:]))
    for message in untranslated(chosen):
        print(entry(*message))
    print("# Not marked:", *(line for path in chosen for line in unmarked(path)))
