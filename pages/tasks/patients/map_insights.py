"""A phrase's map on a patient's visits, as JSON for the viewer. Importing this imports torch."""

import base64
from typing import Any

import numpy as np

from core.common.errors import UserError
from core.common.language import tr
from core.formats.xray.pixels import read_pixels
from core.medst import explain, lexicon, maps, registration, reports
from core.medst.geometry import Layer
from core.medst.visits import Visit
from medrounds.tasks.patients import learning
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.tasks.patients.live_map import LiveMap
from pages.tasks.patients import reliability
from pages.tasks.patients.asking import Asked


class MapInsights:
    """One request of the viewer about a phrase. Each public method gives the insight of its name."""

    def __init__(self, dataset: PatientDataset, patient: str, asked: Asked) -> None:
        self._dataset, self._asked = dataset, asked
        self._visits = dataset.timeline(patient, every_image=True)
        self._visit = asked.visit_in(self._visits)
        self._text, self._is_denied = self._phrase()
        self._map = found = LiveMap(dataset, self._text)
        if asked.source and found.version and not found.phrase.zones:
            found.query = explain.in_context(found.version.model, *asked.source)

    def map(self) -> dict[str, Any]:
        """The phrase's map on every visit, and what it rests on."""
        found, drawn = self._map, self._map.drawn
        logits = list(map(self._logits, self._visits))
        tops = np.array([max((x.top for x in own if x), default=-1e9) for own in logits])
        is_held_out = self._visit.main.record["split"] != "train"

        def described(view: int, layer: Layer) -> dict[str, Any]:
            return sent(layer) | {"region": drawn.region(layer, view), "peak": layer.top}

        return {
            "phrase": self._text,
            "key": self._dataset.phrase_key(self._text, store=False),
            "exists": found.exists,
            "hasVersion": found.version is not None,
            "scores": self._scores(),
            "worth": reliability.of_map(found, self._is_denied, is_held_out),
            "unlearned": bool(found.unlearned),
            "strengths": np.exp((tops - tops.max()) / 2).tolist(),
            "visits": [
                [
                    layer and described(view, layer)
                    for view, layer in enumerate(drawn.attention(own))
                ]
                for own in logits
            ],
        }

    def worth(self) -> dict[str, Any]:
        """What the new boxes are worth. It takes longer than the map, so it is asked for after it."""
        learning.warm_up(self._dataset)
        return {"worth": reliability.of_new_boxes(self._map)}

    def change(self) -> dict[str, Any]:
        """Where the phrase's evidence grew and shrank since the prior, on the current image."""
        asked, found = self._asked, self._map
        prior, current = asked.compared_in(self._visits)
        earlier = self._visits[asked.prior or 0]
        before, now = (self._logits(visit)[asked.view] for visit in (earlier, self._visit))
        if not (before and now):
            raise UserError(tr("This view has no map of the phrase to compare."))
        grown = maps.change(before, now, registration.register(prior.path, current.path).matrix)
        name, live = found.phrase.name, found.version
        is_answered = live and not found.phrase.zones
        return {
            "layer": sent(Layer(grown.frame, (grown.values + 1) / 2)),
            "chances": live.changes(earlier, self._visit).get(name)
            if live and is_answered
            else None,
            "worth": reliability.of_change(found),
        }

    def occlusion(self) -> dict[str, Any]:
        """How the score changes with the hottest region hidden, beside random regions."""
        found = self._map
        if found.version is None or found.query is None:
            raise UserError(tr("This test needs a trained version that knows the phrase."))
        model, attention = found.version.model, found.drawn.attention(self._logits(self._visit))
        views = model.pair(self._visit, self._asked.laterals)
        pixels = [None if image is None else read_pixels(image.path) for image in views]
        read = [layer if image else None for layer, image in zip(attention, views, strict=True)]
        test = explain.occlusion(model, pixels, read, found.phrase.name, found.query)
        return {"worth": reliability.of_occlusion(test)}

    def _logits(self, visit: Visit) -> maps.Layers:
        return self._map.logits(visit, laterals=self._asked.laterals)

    def _scores(self) -> list[float]:
        """The finding's score at each visit. A score is of the whole image, so a place has none."""
        live, name = self._map.version, self._map.phrase.name
        if not live or self._map.phrase.zones or name not in live.model.knowledge.findings:
            return []
        return [live.scores(visit, laterals=self._asked.laterals)[name] for visit in self._visits]

    def _phrase(self) -> tuple[str, bool]:
        """The phrase, and whether the report that it comes from denies it."""
        if self._asked.source is None:
            return self._asked.phrase, False
        report, first, last = self._asked.source
        words = [unit for unit in lexicon.units(report) if unit.is_word][first : last + 1]
        if not words:
            raise UserError(tr("A phrase needs at least one word."))
        start, end = words[0].start, words[-1].end
        mentions = reports.mentions(report, phrases=self._dataset.phrases())
        return report[start:end], any(
            m.denied and m.start < end and start < m.end for m in mentions
        )


def sent(layer: Layer) -> dict[str, Any]:
    """Values from 0 to 1 as a byte for each patch, with the square of the image that they cover."""
    frame, levels = layer.frame, (255 * layer.values.clip(0, 1)).round().astype(np.uint8)
    return {
        "square": (frame.left, frame.top, frame.side),
        "values": base64.b64encode(levels.tobytes()).decode(),
    }
