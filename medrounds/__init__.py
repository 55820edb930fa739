"""MedRounds: see what a medical model does, correct it, and retrain it."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from core.common.errors import UserError

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher
    from core.medst.predictor import PatientModel
    from core.multiexpan.predictor import EntityModel
    from medrounds.workspace import Workspace

__all__ = ["EntityModel", "Matcher", "PatientModel", "UserError", "Workspace"]

# Imported on first use, so that `medrounds --help` does not wait for pandas, SQLAlchemy or torch.
_PLACES = {
    "EntityModel": "core.multiexpan.predictor:EntityModel",
    "Matcher": "core.kkbert.predictor:Matcher",
    "PatientModel": "core.medst.predictor:PatientModel",
    "Workspace": "medrounds.workspace:Workspace",
}


def __getattr__(name: str) -> Any:
    if name in _PLACES:
        return resolve_name(_PLACES[name])
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
