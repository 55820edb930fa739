"""How do I get data in and out?"""

from core.language import later
from pages import common, fetching
from pages.data import exporting, importing, imports, keeping

VIEWS = {
    "import": (later("Import"), importing.render),
    "imports": (later("Earlier imports"), imports.render),
    "public": (later("Public data"), fetching.render),
    "export": (later("Export"), exporting.render),
    "keeping": (later("Back up and erase"), keeping.render),
}


def render() -> None:
    view = common.choose_view({key: label for key, (label, _) in VIEWS.items()})
    with common.errors_shown():
        VIEWS[view][1]()
