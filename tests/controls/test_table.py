"""No control that writes is missing from the table, and none goes round `pages.ui.actions`."""

import ast
import re

from tests.controls.harness import rows
from tests.support import ROOT

PAGES = ROOT / "pages"
ACTIONS = {"actions.button", "actions.form", "actions.on_change", "actions.perform"}
BUTTONS = {"button", "form_submit_button", "menu_button", "feedback", "chat_input"}
NAME = re.compile(r"[a-z]+\.[a-z_]+")
CALLBACK = re.compile(r"on_\w+")
# A function or method at the top of a module or class, as Biome lays it out.
JS_FUNCTION = re.compile(r"^(?:(?:export )?(?:async )?function |  (?:async )?)(#?\w+)\(.*\{$", re.M)
JS_WRITE = re.compile(r"(?:outbox\.send|history\w*(?:\([\w.]*\))?\.record)\(", re.I)

ONLY_LOOK = {
    "tasks/entities/class_editor.py:_table",
    "tasks/entities/map_view.py:show",
    "tasks/entities/name_box.py:name_box",  # Its callers' callbacks act through `actions.perform`.
    "tasks/entities/page.py:_choose_view",
    "tasks/entities/picker.py:choose_set",
    "tasks/entities/reader.py:_choose_document",
    "tasks/patients/listing.py:_order",
    "tasks/patients/viewer.py:patient_viewer",
    "tasks/qa/asking.py:_card",
    "tasks/qa/browsing.py:_list",
    "tasks/qa/inspector.py:_editor",
    "ui/controls.py:choose_dataset",
    "ui/pin.py:pin_control",
    "ui/search_results.py:show",
    "web/single_sign_on.py:render",
}
"""Functions with a plain button or callback that stores nothing: it opens, chooses or tries."""


def calls_in(source):
    """Each call, with the name of the module-level function or class that it is in."""
    for top in ast.parse(source).body:
        for node in ast.walk(top):
            if isinstance(node, ast.Call):
                yield getattr(top, "name", ""), node


def named_actions(source):
    """The names of a module's actions, also of those that it draws through a helper of its own."""
    for _, call in calls_in(source):
        if ast.unparse(call.func) in ACTIONS and isinstance(call.args[0], ast.Constant):
            yield call.args[0].value
        elif ast.unparse(call.func) in ACTIONS:
            texts = (getattr(node, "value", None) for node in ast.walk(ast.parse(source)))
            names = [text for text in texts if isinstance(text, str) and NAME.fullmatch(text)]
            assert names, f"{ast.unparse(call)} needs a name such as area.what"
            yield from names


def plain_controls(source):
    """The functions that draw one of Streamlit's buttons, or give a widget a callback."""
    for function, call in calls_in(source):
        is_button = getattr(call.func, "attr", "") in BUTTONS
        if ast.unparse(call.func) not in ACTIONS and (is_button or any(map(_acts, call.keywords))):
            yield function


def _acts(keyword):
    text = ast.unparse(keyword.value)
    only_reruns = isinstance(keyword.value, ast.Constant) or text == "lambda: None"
    only_moves = text.startswith("lambda: st.query_params.")
    return CALLBACK.fullmatch(keyword.arg or "") and not (only_reruns or only_moves)


def widget_writes(source):
    """The functions of a JavaScript module that send something to be saved."""
    for write in JS_WRITE.finditer(source):
        yield JS_FUNCTION.findall(source, 0, write.start())[-1]


def modules(suffix):
    found = (path for path in PAGES.rglob(f"*{suffix}") if "vendor" not in path.parts)
    return {path: path.read_text(encoding="utf-8") for path in found}


def test_every_control_that_writes_has_a_row():
    names = {name for source in modules(".py").values() for name in named_actions(source)}
    for path, source in modules(".js").items():
        names |= {f"{path.name}:{function}" for function in widget_writes(source)}
    # `History.record` is how the widgets' own controls write, and those have the rows.
    assert names - {"history.js:record"} == {row.name for row in rows().values()}


def test_no_control_writes_by_another_way():
    plain = {
        f"{path.relative_to(PAGES).as_posix()}:{function}"
        for path, source in modules(".py").items()
        if path != PAGES / "ui" / "actions.py"
        for function in plain_controls(source)
    }
    assert plain == ONLY_LOOK, "Use pages.ui.actions, or list it above if it stores nothing"


def test_these_checks_notice_a_new_control():
    page = "def a():\n if st.button('x'): save()\ndef b():\n st.toggle('x', on_change=save)"
    assert list(plain_controls(page)) == ["a", "b"]
    assert list(named_actions("actions.button('new.one', 'x', save, about=1)")) == ["new.one"]
    widget = "class A {\n  save(x) {\n    if (x) {\n      this.history.record({});\n"
    assert list(widget_writes(widget)) == ["save"]
