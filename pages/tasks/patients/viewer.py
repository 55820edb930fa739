"""The patient viewer: list, images, timeline and report. It fetches each patient by itself."""

from typing import Any

import streamlit as st

from core.common.errors import UserError
from core.common.language import tr, trn
from core.medst import questions
from core.medst.visits import stored_text
from medrounds.roles import Role
from medrounds.tasks.patients.dataset import PatientDataset
from pages.tasks.patients.listing import Listing
from pages.widgets.component import component
from pages.widgets.outbox import outbox_context

MOST_LISTED, MOST_PHRASES = 300, 30
PLACE = ("patient", "image", "finding")


def patient_viewer(dataset: PatientDataset, listing: Listing) -> str | None:
    """Draw the viewer, and return the id of the image on show. Call it inside a fragment."""
    known, listed = dataset.lookup(), listing.patients.head(MOST_LISTED)
    key, shown = f"patient_viewer_{dataset.id}", _shown_image(dataset)

    def remember() -> None:
        place = st.session_state[key].get("place") or {}
        others = {name: value for name, value in st.query_params.items() if name not in PLACE}
        st.query_params.from_dict(
            others | {"dataset": str(dataset.id)} | {p: place[p] for p in PLACE if place.get(p)}
        )

    files, boxed = dataset.workspace.files, dataset.subjects(questions.BOX)
    # A box says that its finding is present, so it must be possible to call it absent elsewhere.
    findings = sorted({*dataset.finding_names(), *filter(questions.is_name, boxed)})
    data = outbox_context(dataset) | {
        "patients": [
            (known.handle(patient), patient, visits, item and known.handle(item))
            for patient, visits, item in listed[["patient", "visits", "item"]].to_numpy().tolist()
        ],
        "summary": _summary(len(listed), len(listing.patients), len(known.patients)),
        "order": listing.order,
        "orderedFor": listing.phrase,
        "place": {name: st.query_params.get(name) for name in PLACE},
        "followed": shown and known.handle(shown),
        "findings": findings,
        "boxed": [stored_text(files, key) for key in boxed[:MOST_PHRASES]],
        "titles": {
            name: questions.title(name)
            for name in sorted({*questions.TRANSLATED_FINDINGS, *findings})
        },
        "synthetic": dataset.is_sample,
        "mayLabel": dataset.may(Role.ANNOTATOR),
        "words": _words(),
    }
    component(__file__, "viewer")(key=key, data=data, on_place_change=remember)
    return shown


def _summary(listed: int, found: int, total: int) -> str:
    if listed < found:
        return tr("First {listed} of {count:,}", listed=listed, count=found)
    if found < total:  # The filters are folded away, so this is the only sign of them.
        return tr("{found:,} of {total:,}, filtered", found=found, total=total)
    return trn("{count:,} patient", "{count:,} patients", total)


def _shown_image(dataset: PatientDataset) -> str | None:
    known = dataset.lookup()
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
            "Type a phrase and draw one box for it: every visit then gets a map. "
            "Scores need a trained model."
        ),
        "loading": tr("Loading the model…"),
        "working": tr("Working…"),
        "prior": tr("Prior"),
        "current": tr("Current"),
        "unmapped": tr("No map of this view"),
        "burnedIn": tr("May show identifying text"),
        "wrongView": [tr("Mark as lateral"), tr("Mark as frontal")],
        "fill": tr("Fill"),
        "fillHelp": tr("Let one image fill the view. A double click does it too."),
        "compare": tr("Compare"),
        "compareHelp": tr("Lay the prior over the current image, and map what changed"),
        "wipe": tr("Wipe"),
        "flicker": tr("Flicker"),
        "aligning": tr("Aligning…"),
        "aligned": tr("Prior, aligned"),
        "poorlyAligned": tr("These images align poorly, so differences may be only of posture."),
        "changeOf": tr("Change in “{phrase}”"),
        "changeHint": tr("Choose a phrase to see where its evidence grew and shrank."),
        "shrank": tr("Shrank"),
        "grew": tr("Grew"),
        "heldOut": tr("This patient is held out: a box here tests the map, and does not teach it."),
        "accept": tr("Keep as box"),
        "removeBox": tr("Remove this box: {phrase}"),
        "earlierVerdict": {
            "true": tr("An earlier map was judged right here."),
            "false": tr("An earlier map was judged wrong here."),
        },
        "versionVerdict": {
            "true": tr("Version {version}'s map was judged right here."),
            "false": tr("Version {version}'s map was judged wrong here."),
        },
        "views": {"both": tr("Both views"), "frontal": tr("Frontal"), "lateral": tr("Lateral")},
        "viewChoice": tr("Views"),
        "window": tr("Window"),
        "level": tr("Level"),
        "opacity": tr("Overlay"),
        "invert": tr("Invert"),
        "reset": tr("Reset"),
        "fullScreen": tr("Full screen"),
        "keys": tr("Keys"),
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
        "cycle": tr("Visits off"),
        "alignmentNote": tr(
            "Each row shares 100% among the reports, and the outlined cell is the true one. "
            "The bar is how many visits off an image lands after going to the reports and back."
        ),
        "fromLabels": tr("Where a visit has no report, its labels stand in for one."),
        "meanError": tr("On average an image lands {value} visits off."),
        "similarNote": tr(
            "Other patients' visits in which the model sees like findings. "
            "Those with the same labels come first."
        ),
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
            ["F", tr("Let one image fill the view")],
            ["C", tr("Compare with the prior")],
            ["0", tr("Reset the view")],
            ["1 2", tr("The map is right, or wrong")],
            ["A", tr("Keep the map's dashed region as a box")],
            ["B", tr("Draw a box for the chosen phrase")],
            ["Z", tr("Undo")],
            ["Esc", tr("Stop drawing, or close the map")],
        ],
    }
