"""What the live model says of a patient, as JSON for the viewer. Importing this imports torch."""

import base64
from itertools import islice
from typing import Any

import numpy as np
import torch

from core.common.errors import UserError
from core.common.language import tr
from core.formats.xray.pixels import read_pixels
from core.medst import explain, lexicon, questions, reports
from core.medst.geometry import Frame
from core.medst.predictor import VisitOutput
from core.medst.visits import Visit, steps
from medrounds.tasks.patients.dataset import PatientDataset
from pages.tasks.patients import chart, reliability
from pages.tasks.patients.asking import Asked

SIMILAR_VISITS = 9
LISTED_WORDS = 5


class Insights:
    """One request of the viewer. Each public method gives the insight of its name."""

    def __init__(self, dataset: PatientDataset, patient: str, asked: Asked) -> None:
        self._dataset, self._asked = dataset, asked
        self._visits = dataset.timeline(patient, every_image=True)
        if max(asked.visit, asked.prior or 0) >= len(self._visits):
            raise UserError(tr("This patient's visits have changed. Open the patient again."))
        self._visit, self._live = self._visits[asked.visit], dataset.live_model()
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
            found["patchWeights"] = _layers(
                output, (of_patches - real.min()) / (np.ptp(real) + 1e-12)
            )
            found["patchRange"] = f"{real.min() * len(real):.2f}", f"{real.max() * len(real):.2f}"
            if visit.report:
                found["wordWeights"] = (of_words * len(of_words)).tolist()
        if all(output.frames):
            found["withoutLateral"] = live.scores(visit, laterals=False)
        return found | {
            "changes": {} if prior is None else live.changes(self._visits[prior], visit)
        }

    def map(self) -> dict[str, Any]:
        """For every visit, the map of where the model looks for the phrase."""
        phrase, query, denied = self._query()
        outputs = [
            self._live.predict(visit, laterals=self._asked.laterals) for visit in self._visits
        ]
        fits = [self._model.patch_logits(output, query[None])[0] for output in outputs]
        peaks = np.array([float(fit.max()) for fit in fits])
        name, findings = self._model.finding_name(phrase), self._model.knowledge.findings
        scores = [float(s.probabilities[findings.index(name)]) for s in outputs if name in findings]
        return {
            "phrase": phrase,
            "scores": scores,
            "key": self._dataset.phrase_key(phrase, store=False),
            "worth": reliability.of_map(self._live, phrase, denied),
            "unlearned": bool(self._model.unlearned(phrase)),
            "strengths": np.exp((peaks - peaks.max()) / 2).tolist(),
            "visits": list(map(_layers, outputs, map(self._model.attention_from, outputs, fits))),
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

    def occlusion(self) -> dict[str, Any]:
        """How the score changes with the hottest region hidden, beside random regions."""
        phrase, query, _ = self._query()
        views = self._model.pair(self._visit, self._asked.laterals)
        pixels = [None if i is None else read_pixels(i.path) for i in views]
        return {
            "worth": reliability.of_occlusion(explain.occlusion(self._model, pixels, phrase, query))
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
            "titles": list(map(chart.when, own)),
            "weights": weights.tolist(),
            "errors": errors.tolist(),
            "fromLabels": not all(visit.report for visit in own),
            "worth": reliability.of_alignment(self._live),
        }

    def similar(self) -> dict[str, Any]:
        """The visits that the model finds most like this one."""
        dataset, handle = self._dataset, self._dataset.lookup().handle
        found = islice(self._live.similar(dataset, self._visit), SIMILAR_VISITS)
        return {
            "search": tr(self._live.index.description),
            "visits": [
                {
                    "patient": handle(item["group"]),
                    "image": handle(item["id"]),
                    "name": item["group"],
                    "thumbnail": chart.image_url(dataset, item["image"], small=True),
                    "cosine": cosine,
                    "findings": _said(dataset.visit_of(item["id"]), questions.PRESENT),
                }
                for item, cosine in found
            ],
        }

    def _query(self) -> tuple[str, torch.Tensor, bool]:
        """The phrase, its vector, and whether the report that it comes from denies it."""
        phrase, source = self._asked.phrase, self._asked.source
        if source is None:
            return phrase, self._model.phrase(phrase), False
        report, first, last = source
        words = [unit for unit in lexicon.units(report) if unit.is_word][first : last + 1]
        if not words:
            raise UserError(tr("A phrase needs at least one word."))
        start, end = words[0].start, words[-1].end
        denied = any(
            m.denied and m.start < end and start < m.end
            for m in reports.mentions(report, phrases=self._model.knowledge.phrases)
        )
        return report[start:end], explain.in_context(self._model, report, first, last), denied

    @staticmethod
    def _text(visit: Visit) -> str:
        """What the model reads as this visit's report. It is never sent to the browser."""
        present, absent = (_said(visit, value) for value in (questions.PRESENT, questions.ABSENT))
        return visit.report or lexicon.sentences_from_labels(present, absent, 0)


def _said(visit: Visit, value: str) -> list[str]:
    return sorted(name for name, said in visit.findings().items() if said == value)


def _layers(output: VisitOutput, values: np.ndarray) -> list[dict[str, Any] | None]:
    """For each view: a byte a patch, the square of the image that they cover, and the hot region."""

    def layer(frame: Frame, own: np.ndarray) -> dict[str, Any]:
        # Where a view's map is all zeros, its hot region is the image and not the padding.
        hot = explain.hot_region(own + 1e-30 * frame.real_patches(len(own)))
        return {
            "square": (frame.left, frame.top, frame.side),
            "values": base64.b64encode((255 * own.clip(0, 1)).round().astype(np.uint8)).decode(),
            "region": frame.box_around(hot),
            "peak": float(own.max()),
        }

    return [
        layer(frame, values[view]) if frame else None for view, frame in enumerate(output.frames)
    ]
