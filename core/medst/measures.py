"""The names of the measures that the patient page quotes beside what it shows."""

from core.common.language import tr_noop

POINTING = tr_noop("Map's peak inside the box")
CHANGE_POINTING = tr_noop("Change map's peak inside the box of a new finding")
AUROC = tr_noop("Findings, mean AUROC")
BOXED_AUROC = tr_noop("Findings that have boxes, mean AUROC")
PROGRESSION = tr_noop("Progression, balanced accuracy")
DERIVED_PROGRESSION = tr_noop("Progression from findings that appear or clear, balanced accuracy")
ALIGNMENT = tr_noop("Image matched to its own report among the patient's")

USUAL_LOCATION = tr_noop("Usual location")
OTHER_PHRASES = tr_noop("other phrases")
WITHOUT_LATERALS = tr_noop("Without the laterals")
SINGLE_IMAGE = tr_noop("The map of the current image alone")
PAPER_SVM = tr_noop("The paper's linear SVM")
