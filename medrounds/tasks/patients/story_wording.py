"""Findings and intervals as a clinician says them. Data sets' own names are only keys."""

from core.common.language import tr, tr_noop, trn
from core.medst import questions

CLINICAL_NAMES = {name: name for name in questions.TRANSLATED_FINDINGS} | {
    "covid 19": tr_noop("COVID-19"),
    "edema": tr_noop("pulmonary edema"),
    "effusion": tr_noop("pleural effusion"),
    "enlarged cardiomediastinum": tr_noop("a widened cardiomediastinum"),
    "fibrosis": tr_noop("pulmonary fibrosis"),
    "fracture": tr_noop("a fracture"),
    "ground glass": tr_noop("ground-glass opacity"),
    "hernia": tr_noop("a hernia"),
    "infiltration": tr_noop("an infiltrate"),
    "lung lesion": tr_noop("a lung lesion"),
    "mass": tr_noop("a mass"),
    "nodule": tr_noop("a lung nodule"),
    "opacity": tr_noop("a lung opacity"),
    "pleural other": tr_noop("another pleural abnormality"),
    "support devices": tr_noop("a tube, line or other device"),
}
DAYS_IN_MONTH, DAYS_IN_YEAR = 30.44, 365.25


def clinical_name(finding: str) -> str:
    """To follow “signs of”. A finding that is not a common one stays as its set spells it."""
    return tr(CLINICAL_NAMES[finding]) if finding in CLINICAL_NAMES else finding


def time_before(days: float | None) -> str:
    """When the prior was taken, given the days between the two visits if they are known."""
    if days is None:
        return tr("The earlier visit")
    if days < 1:
        return tr("Less than a day earlier")
    if days < 3 * DAYS_IN_MONTH:
        return trn("{count:,} day earlier", "{count:,} days earlier", round(days))
    if days < 2 * DAYS_IN_YEAR:
        return tr("About {count} months earlier", count=round(days / DAYS_IN_MONTH))
    return tr("About {count} years earlier", count=round(days / DAYS_IN_YEAR))
