"""What the live model says of a patient, as JSON for the viewer. Importing this imports torch."""

from typing import Any

import numpy as np
import torch

from core.common.errors import UserError
from core.common.language import tr
from core.medst import explain, lexicon, questions
from core.medst.visits import Visit, steps
from medrounds.tasks.patients.dataset import PatientDataset
from pages.tasks.patients import chart, reliability
from pages.tasks.patients.asking import Asked
from pages.tasks.patients.map_insights import sent

SIMILAR_VISITS = 9
LISTED_WORDS = 5


class Insights:
    """One request of the viewer. Each public method gives the insight of its name."""

    def __init__(self, dataset: PatientDataset, patient: str, asked: Asked) -> None:
        self._dataset, self._asked = dataset, asked
        self._visits = dataset.timeline(patient, every_image=True)
        self._visit, self._live = asked.visit_in(self._visits), dataset.live_model()
        self._model = self._live.model

    def overview(self) -> dict[str, Any]:
        """Each finding's score at every visit, and how reliable such scores are."""
        live, scores = self._live, list(map(self._live.scores, self._visits))
        return {
            "version": live.version.number,
            "findings": [
                {
                    "name": name,
                    "scores": [each[name] for each in scores],
                    "worth": reliability.of_score(live, name),
                }
                for name in self._model.knowledge.findings
            ],
            "progression": reliability.of_progression(live)
            if self._model.knowledge.progressions
            else None,
            "readsLaterals": self._model.settings.use_laterals,
        }

    def details(self) -> dict[str, Any]:
        """One visit's patch and word weights, scores without the lateral, and change since the prior."""
        live, visit, prior = self._live, self._visit, self._asked.prior
        output, found = live.predict(visit), dict[str, Any]()
        if lexicon.words(text := self._text(visit)) and self._model.knowledge.vocabulary:
            of_words, of_patches = explain.weights(self._model, output, text)
            real = of_patches[of_patches > 0]
            shares = (of_patches - real.min()) / (np.ptp(real) + 1e-12)
            found["patchWeights"] = [layer and sent(layer) for layer in output.layers(shares)]
            found["patchRange"] = f"{real.min() * len(real):.2f}", f"{real.max() * len(real):.2f}"
            if visit.report:
                found["wordWeights"] = (of_words * len(of_words)).tolist()
        if all(output.frames):
            found["withoutLateral"] = live.scores(visit, laterals=False)
        return found | {
            "changes": {} if prior is None else live.changes(self._visits[prior], visit)
        }

    def patch(self) -> dict[str, Any]:
        """The words or findings that best match the image patch at the point `x`, `y`."""
        asked, model, report = self._asked, self._model, self._visit.report
        output = self._live.predict(self._visit)
        patch, frame = (
            explain.patch_at(output, asked.view, asked.x, asked.y),
            output.frames[asked.view],
        )
        if patch is None or frame is None:
            raise UserError(tr("The model does not read this part of the image."))
        if (names := lexicon.words(report)) and model.knowledge.vocabulary:
            vectors = model.report(report)[1]
        elif names := model.knowledge.findings:
            vectors, report = torch.stack(list(map(model.phrase, names))), ""
        else:
            raise UserError(tr("There are no words to match this patch with."))
        shares = explain.patch_to_words(output, asked.view, patch, vectors)
        return {
            "region": frame.box_around(patch),
            "shares": shares.tolist() if report else None,
            "best": [(names[at], float(shares[at])) for at in (-shares).argsort()[:LISTED_WORDS]],
        }

    def alignment(self) -> dict[str, Any]:
        """How well each visit's image matches each visit's report."""
        own = [visit for visit in steps(self._visits) if lexicon.words(self._text(visit))]
        if len(own) < 2 or not self._model.knowledge.vocabulary:
            raise UserError(
                tr("This needs two or more visits in a known order, with reports or findings.")
            )
        images = np.stack([self._live.predict(visit).vector for visit in own])
        texts = np.stack([self._model.report(self._text(visit))[0] for visit in own])
        weights, errors = explain.alignment(images, texts)
        return {
            "titles": [chart.when(visit, self._visits) for visit in own],
            "weights": weights.tolist(),
            "errors": errors.tolist(),
            "fromLabels": not all(visit.report for visit in own),
            "worth": reliability.of_alignment(self._live),
        }

    def similar(self) -> dict[str, Any]:
        """The visits that the model finds most like this one."""
        dataset, handle = self._dataset, self._dataset.lookup().handle
        return {
            "visits": [
                {
                    "patient": handle(visit.patient),
                    "image": handle(visit.main.id),
                    "name": visit.patient,
                    "thumbnail": chart.image_url(dataset, visit.main.stored, small=True),
                    "findings": sorted(visit.present()),
                }
                for visit, _ in self._live.similar(dataset, self._visit)[:SIMILAR_VISITS]
            ],
        }

    @staticmethod
    def _text(visit: Visit) -> str:
        """What the model reads as this visit's report. It is never sent to the browser."""
        present, absent = (_said(visit, value) for value in (questions.PRESENT, questions.ABSENT))
        return visit.report or lexicon.sentences_from_labels(present, absent, 0)


def _said(visit: Visit, value: str) -> list[str]:
    return sorted(name for name, said in visit.findings().items() if said == value)
