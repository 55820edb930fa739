"""The Data page: getting data in and out."""

from core.common.language import tr_noop
from pages.data import admin, exporting, importing, imports, pacs, predicting
from pages.ui import controls, fetching

VIEWS = {
    "import": (tr_noop("Import"), importing.render),
    "pacs": (tr_noop("From a PACS"), pacs.render),
    "imports": (tr_noop("Earlier imports"), imports.render),
    "public": (tr_noop("Public data"), fetching.render),
    "predict": (tr_noop("Predictions"), predicting.render),
    "export": (tr_noop("Export"), exporting.render),
    "keeping": (tr_noop("Back up and erase"), admin.render),
}


def render() -> None:
    """Draw the page, with the tab that the address names."""
    view = controls.choose_view({key: label for key, (label, _) in VIEWS.items()})
    with controls.errors_shown():
        VIEWS[view][1]()
