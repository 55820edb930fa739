"""What importing again has to know of each task."""

from medrounds.contract.import_rules import Rules
from medrounds.dataset import Dataset


def rules_of(dataset: Dataset) -> Rules:
    """The rules by which files are compared with this data set."""
    # Imported here, so that no command waits at its start for all three tasks' modules.
    from medrounds.tasks.entities.import_rules import EntityRules
    from medrounds.tasks.patients.import_rules import PatientRules
    from medrounds.tasks.qa.import_rules import QARules

    kinds = {"entities": EntityRules, "patients": PatientRules, "qa": QARules}
    return kinds[dataset.task.name](dataset)
