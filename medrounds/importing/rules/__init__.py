"""What importing again has to know of each task."""

from medrounds.dataset import Dataset
from medrounds.importing.rules.base import Rules


def rules_of(dataset: Dataset) -> Rules:
    """The rules by which files are compared with this data set."""
    # Imported here, so that no command waits at its start for all three tasks' modules.
    from medrounds.importing.rules.entities import EntityRules
    from medrounds.importing.rules.patients import PatientRules
    from medrounds.importing.rules.qa import QARules

    kinds = {"entities": EntityRules, "patients": PatientRules, "qa": QARules}
    return kinds[dataset.task](dataset)
