"""What importing again has to know of each task."""

from medrounds.dataset import Dataset
from medrounds.importing.rules.base import Rules
from medrounds.importing.rules.entities import EntityRules
from medrounds.importing.rules.patients import PatientRules
from medrounds.importing.rules.qa import QARules

_RULES = {"entities": EntityRules, "patients": PatientRules, "qa": QARules}


def rules_of(dataset: Dataset) -> Rules:
    """The rules by which files are compared with this data set."""
    return _RULES[dataset.task](dataset)
