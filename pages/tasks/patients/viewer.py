"""The patient viewer: list, images, timeline and report. It fetches each patient by itself."""

from typing import Any

import pandas as pd
import streamlit as st

from core.common.errors import UserError
from core.common.language import tr, trn
from core.medst import questions
from medrounds.roles import Role
from medrounds.tasks.patients.dataset import PatientDataset
from pages.widgets.component import component
from pages.widgets.outbox import outbox_context

MOST_LISTED = 300
PLACE = ("patient", "image", "finding")


def patient_viewer(dataset: PatientDataset, patients: pd.DataFrame) -> str | None:
    """Draw the viewer, and return the id of the image on show. Call it inside a fragment."""
    known, listed = dataset.lookup(), patients.head(MOST_LISTED)
    key, summary = (
        f"patient_viewer_{dataset.id}",
        trn("{count:,} patient", "{count:,} patients", len(patients)),
    )

    def remember() -> None:
        place = st.session_state[key].get("place") or {}
        st.query_params.from_dict(
            {"dataset": str(dataset.id)} | {p: place[p] for p in PLACE if place.get(p)}
        )

    data = outbox_context(dataset) | {
        "patients": [
            (known.handle(patient), patient, visits)
            for patient, visits in zip(listed["patient"], listed["visits"].tolist(), strict=True)
        ],
        "summary": summary
        if len(listed) == len(patients)
        else tr("First {listed} of {count:,}", listed=len(listed), count=len(patients)),
        "place": {name: st.query_params.get(name) for name in PLACE},
        "findings": dataset.finding_names(),
        "titles": {name: tr(name) for name in sorted(questions.TRANSLATED_FINDINGS)},
        "synthetic": dataset.is_sample,
        "mayLabel": dataset.may(Role.ANNOTATOR),
        "words": _words(),
    }
    component(__file__, "viewer")(key=key, data=data, on_place_change=remember)
    try:
        records = known.records_of(known.patient_of_handle(st.query_params.get("patient", "")))
    except UserError:
        return None
    return next(
        (r["id"] for r in records if known.handle(r["id"]) == st.query_params.get("image")), None
    )


def _words() -> dict[str, Any]:
    return {
        "research": tr("Research use, not for diagnosis"),
        "synthetic": tr("Synthetic"),
        "patients": tr("Patients"),
        "visitCount": tr("Visits: {count}"),
        "nobody": tr("No patient fits the search and filters."),
        "offline": tr("The server did not answer, or you are signed out. Try again."),
        "noModel": tr(
            "There is no model yet, so there are no maps or scores. You can label already."
        ),
        "loading": tr("Loading the model…"),
        "working": tr("Working…"),
        "prior": tr("Prior"),
        "current": tr("Current"),
        "noPrior": tr("No earlier visit"),
        "missing": [tr("No frontal"), tr("No lateral")],
        "unread": tr("The model does not read this view"),
        "wrongView": [tr("This is a lateral"), tr("This is a frontal")],
        "views": {"both": tr("Both views"), "frontal": tr("Frontal"), "lateral": tr("Lateral")},
        "viewChoice": tr("Views"),
        "window": tr("Window"),
        "level": tr("Level"),
        "opacity": tr("Overlay"),
        "invert": tr("Invert"),
        "reset": tr("Reset"),
        "fullScreen": tr("Full screen"),
        "keys": tr("Keys"),
        "undo": tr("Undo"),
        "timeline": tr("Each finding's score over time"),
        "tabs": {
            "report": tr("Report"),
            "findings": tr("Findings"),
            "alignment": tr("Alignment"),
            "similar": tr("Similar"),
        },
        "noReport": tr("This visit has no report."),
        "clickHint": tr(
            "Blue boxes are labels. For the model's map, click a word or drag over a phrase. "
            "Click the image for its words."
        ),
        "phrase": tr("Type a phrase"),
        "edit": tr("Correct the text"),
        "reportText": tr("Report text"),
        "save": tr("Save"),
        "cancel": tr("Cancel"),
        "weights": tr("Weights"),
        "weightsTitle": tr("Word and patch weights"),
        "weightsNote": tr(
            "How much each word and patch counted when this image was aligned with its "
            "text, as a multiple of the average. It is no sign of disease."
        ),
        "wordWeight": tr("Weight {value} times the average"),
        "patchTitle": tr("Words for this patch"),
        "patchNote": tr("The shares add up to 100%, also where no word fits well."),
        "low": tr("Low"),
        "high": tr("Highest in this visit"),
        "highOverall": tr("Highest in any visit"),
        "sameScale": tr("One scale for all visits"),
        "withoutLateral": tr("Leave the lateral out"),
        "unlearned": tr("Never learned"),
        "score": tr("Score {value}"),
        "right": tr("Map right"),
        "wrong": tr("Map wrong"),
        "draw": tr("Draw box"),
        "drawHint": tr("Drag over the place of “{phrase}”. Hold Shift to add to its boxes."),
        "drawKeys": tr(
            "Draw with the keys: arrows move the box, Shift and arrows resize it, Enter saves it."
        ),
        "drawNeeds": tr("Choose a word or type a phrase first."),
        "clearBoxes": tr("Remove its boxes"),
        "test": tr("Test by hiding"),
        "close": tr("Close"),
        "present": tr("Present"),
        "absent": tr("Absent"),
        "uncertain": tr("Uncertain"),
        "disputed": tr("People disagree on this. The answer shown is yours, if you gave one."),
        "change": tr("Change since the prior"),
        "changes": {
            "improving": tr("Improving"),
            "stable": tr("Stable"),
            "worsening": tr("Worsening"),
        },
        "modelSays": tr("Model: {change}, {value}"),
        "noLateralScore": tr("{value} without the lateral"),
        "overall": tr("The whole picture"),
        "addFinding": tr("Add a finding that is present"),
        "scoreNote": tr("Scores follow this set's labels and how common they are in it."),
        "alignmentTitle": tr("Which report each image is closest to"),
        "images": tr("Images"),
        "reports": tr("Reports"),
        "cycle": tr("Cycle error"),
        "alignmentNote": tr(
            "Each row shares 100% among the reports, and the outlined cell is the true one. "
            "The bar is how many visits off an image lands after going to the reports and back."
        ),
        "fromLabels": tr("Where a visit has no report, its labels stand in for one."),
        "meanError": tr("Mean cycle error: {value} visits."),
        "similarNote": tr("The closest visit of each other patient, by cosine. {search}."),
        "noneSimilar": tr("No other patient is in this model's index."),
        "help": [
            ["← →", tr("Previous and next visit. With Shift, move the prior.")],
            ["↑ ↓", tr("Previous and next patient")],
            ["+ −", tr("Zoom, as does the wheel. Drag to pan.")],
            [tr("Right drag"), tr("Window (sideways) and level (up and down)")],
            ["I", tr("Invert")],
            ["O", tr("Hide or show the overlay")],
            ["P", tr("Hide or show the prior")],
            ["V", tr("Both views, frontal, lateral")],
            ["0", tr("Reset the view")],
            ["1 2", tr("The map is right, or wrong")],
            ["B", tr("Draw a box for the chosen phrase")],
            ["Z", tr("Undo")],
            ["Esc", tr("Stop drawing, or close the map")],
        ],
    }
