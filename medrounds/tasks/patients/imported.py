"""Findings, boxes and maps that were predicted outside MedRounds."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import ImageDraw

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.formats.reading import Reading
from core.medst import measures
from core.medst.geometry import holds
from core.medst.leads import Leads
from core.medst.questions import ABSENT, BOX, FINDING, LATERAL, PRESENT
from core.medst.visits import Radiograph
from core.metrics import Measure, compare_with_parts
from medrounds.contract.cases import Offer, Passage, Performance, Poll
from medrounds.contract.predictions import PredictionFormat, Systems, not_imported
from medrounds.store.log import IMPORT
from medrounds.tasks.patients import pictures
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.tasks.patients.imported_table import MAP_SIDE, read_predictions, stored_map
from medrounds.tasks.patients.story import PatientCase
from medrounds.versions import Version
from training.imported import ImportedPredictions
from training.snapshot import Snapshot

MIDDLE = tr_noop("The middle of the image")
BOX_COLOUR = (0, 229, 255)


class ImagePredictions(PredictionFormat[PatientDataset]):
    """`PredictionFormat` explains each member."""

    help = tr_noop(
        "A table with each image's `id` and a column for each finding, from 0 to 1. Or a row for "
        "each `id`, `finding` and `probability`, with a box (`x`, `y`, `width`, `height`) or a `map` "
        "if you have one. Put the table and its maps in one zip file."
    )

    def read(self, dataset: PatientDataset, path: Path, reading: Reading) -> pd.DataFrame:
        return read_predictions(dataset, path, reading)

    def meanings(self, question: str) -> dict[Any, bool]:
        return {PRESENT: True, ABSENT: False}

    def labels(self, snapshot: Snapshot) -> pd.DataFrame:
        """What people said of a visit, or dispute, holds for each of its images."""
        labels, leads = snapshot.labels, Leads(snapshot.items)
        if (reference := snapshot.table("reference")) is not None:
            labels = pd.concat([reference.assign(value=reference["value"].map(json.loads)), labels])
        said = pd.concat([labels[labels["source"].fillna(IMPORT) != IMPORT], snapshot.disputes])
        said = said[FINDING.mask(said["question"])]
        images = pd.DataFrame({"item": leads.ids, "lead": leads.ids[leads.rows]})
        spread = said.assign(lead=said["item"].map(leads.of).astype(object)).drop(columns="item")
        both = pd.concat([labels, spread.merge(images.astype(object), on="lead")])
        return both.drop_duplicates(["item", "question"], keep="last").dropna(subset="value")

    def further_measures(
        self, snapshot: Snapshot, held_out: pd.DataFrame, systems: Systems
    ) -> list[Measure]:
        """The pointing game, on the labelled boxes for which every system shows a place."""
        labels, frontals = self.labels(snapshot), held_out[held_out["view"] != LATERAL]
        boxed = labels[BOX.mask(labels["question"])].merge(
            frontals[["id", "group", "image", "width", "height"]].reset_index(names="row"),
            left_on="item",
            right_on="id",
        )
        # Imported predictions are asked first, since a model takes time to answer.
        order = sorted(systems, key=lambda name: not isinstance(systems[name], ImportedPredictions))
        hits, findings, patients = [], [], []
        for image in boxed[boxed["value"].map(bool).astype(bool)].itertuples():
            finding, points = BOX.subject(image.question), {MIDDLE: (0.5, 0.5)}
            for name in order:
                if (point := _peak(systems[name], snapshot, image, finding)) is None:
                    break
                points[name] = point
            else:
                hits.append(
                    {
                        name: any(holds(b, x * image.width, y * image.height) for b in image.value)
                        for name, (x, y) in points.items()
                    }
                )
                findings.append(finding)
                patients.append(image.group)
        if not hits:
            return []
        outcomes = {
            name: np.array([each[name] for each in hits], float) for name in [*systems, MIDDLE]
        }
        unit = tr_noop("patients")
        return compare_with_parts(measures.POINTING, outcomes, findings, unit=unit, groups=patients)

    def picture(
        self, dataset: PatientDataset, imported: ImportedPredictions, item: str, question: str
    ) -> str:
        said: Mapping[str, Any] = imported.record(dataset.rows_of([item])[0], question)
        if not (said.get("map") or json.loads(said.get("boxes", "[]"))):
            return ""
        image = _image(dataset, item)
        shown = pictures.from_data_url(pictures.Picture.of(image).image).convert("RGBA")
        shown.alpha_composite(pictures.from_data_url(_heat(said, image)).resize(shown.size))
        return pictures.data_url(shown.convert("RGB"), "JPEG")

    def offer(self, item: Mapping[str, Any], question: str) -> Offer:
        name = FINDING.subject(question)
        return Offer(item["group"], {"image": item["id"], "finding": name}, name, 0)

    def case(
        self,
        dataset: PatientDataset,
        imported: ImportedPredictions,
        version: Version,
        subject: str,
        *,
        image: str | None = None,
        finding: str | None = None,
        **options: Any,
    ) -> PatientCase:
        timeline = dataset.timeline(subject, every_image=True)
        visits = [dataset.visit_of(image)] if image else timeline[::-1]
        if visits[0].patient != str(subject):
            raise UserError(tr("That image is another patient's."))
        shown = [
            each.id
            for visit in visits
            for each in sorted(visit.images, key=lambda i: i.id != image)
        ]
        own = imported.table[imported.table["item"].isin(shown)]
        if finding:
            own = own[own["question"] == FINDING.of(dataset.finding_name(finding))]
        if own.empty:
            raise not_imported(imported)
        item = min(own["item"], key=shown.index)
        said = own[own["item"] == item].nlargest(1, "probability").to_dict("records")[0]
        visit, main, name = (
            dataset.visit_of(item),
            _image(dataset, item),
            FINDING.subject(said["question"]),
        )
        label = visit.findings().get(name)
        asked = Poll(
            topic="finding",
            about=name,
            item=item,
            question=said["question"],
            options=(PRESENT, ABSENT),
            model=PRESENT if said["probability"] >= imported.threshold else ABSENT,
            label=label if label in (PRESENT, ABSENT) else None,
            score=said["probability"],
            threshold=imported.threshold,
        )
        picture = pictures.Picture.of(main).replace(
            heat=_heat(said, main), boxes=main.answers.get(BOX.of(name)) or []
        )
        return PatientCase(
            task=dataset.task.name,
            item=item,
            subject=visit.patient,
            options={"image": item, "finding": name},
            version=version.number,
            is_sample=dataset.is_sample,
            is_held_out=False,
            about=name,
            polls=[asked],
            performance=Performance.of(version.measure("AUROC", name)),
            map_performance=Performance.of(version.measure(measures.POINTING, name)),
            pictures=[picture],
            has_predicted_boxes=said["boxes"] != "[]",
            reports=[Passage(text=visit.report)] if visit.report else [],
            **PatientCase.details_of(dataset, visit),
        )


def _image(dataset: PatientDataset, item: str) -> Radiograph:
    return next(image for image in dataset.visit_of(item).images if image.id == item)


def _heat(said: Mapping[str, Any], image: Radiograph) -> str:
    """The imported map in colour, with the outlines of the imported boxes. "" if there is neither."""
    boxes = json.loads(said["boxes"])
    if not (said["map"] or boxes):
        return ""
    values = stored_map(said["map"]) if said["map"] else np.zeros((MAP_SIDE,) * 2, np.float32)
    layer = pictures.from_data_url(pictures.heat_map(values)).resize((6 * MAP_SIDE,) * 2)
    scale = np.tile(np.divide(layer.size, image.size), 2)
    for x, y, width, height in boxes:
        corners = scale * (x, y, x + width, y + height)
        ImageDraw.Draw(layer).rectangle(corners.tolist(), outline=BOX_COLOUR, width=2)
    return pictures.data_url(layer, "PNG")


def _peak(system: Any, snapshot: Snapshot, image: Any, finding: str) -> tuple[float, float] | None:
    """Where a system points, in shares of the image: its map's peak, or its first box's middle."""
    if not isinstance(system, ImportedPredictions):
        if finding not in system.knowledge.findings:
            return None
        values = system.attention(snapshot.files.path(image.image), finding)
    elif (said := dict[str, Any](system.record(image.row, FINDING.of(finding)))).get("map"):
        values = stored_map(said["map"])
    elif boxes := json.loads(said.get("boxes", "[]")):
        x, y, width, height = boxes[0]
        return (x + width / 2) / image.width, (y + height / 2) / image.height
    else:
        return None
    down, across = np.unravel_index(values.argmax(), values.shape)
    return float(across + 0.5) / values.shape[1], float(down + 0.5) / values.shape[0]
