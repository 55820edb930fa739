"""MedRounds: see what a medical model does, correct it, and retrain it."""

from typing import TYPE_CHECKING

from core.common.errors import UserError

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher
    from core.medst.predictor import PatientModel
    from core.multiexpan.predictor import EntityModel
    from medrounds.workspace import Workspace

__all__ = ["EntityModel", "Matcher", "PatientModel", "UserError", "Workspace"]

if not TYPE_CHECKING:
    # Imported on first use, so that `medrounds --help` waits for no pandas, SQLAlchemy or torch.
    def __getattr__(name: str) -> type:
        match name:
            case "EntityModel":
                from core.multiexpan.predictor import EntityModel as found
            case "Matcher":
                from core.kkbert.predictor import Matcher as found
            case "PatientModel":
                from core.medst.predictor import PatientModel as found
            case "Workspace":
                from medrounds.workspace import Workspace as found
            case _:
                raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return found
