"""A phrase's map: a network's logits, the estimate from boxes, and the place that the phrase names."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from core.medst import lexicon, places
from core.medst.estimate import Estimate
from core.medst.geometry import EncodedViews, Frame, Layer, blurred

Layers = Sequence[Layer | None]
"""A visit's frontal and lateral. A view that is missing, or has no map, is None."""
Estimates = tuple[Estimate | None, Estimate | None]
"""By view."""

SHARPNESS = 0.7
"""Logits for each standard deviation of evidence, where the boxes alone draw the map."""
HALF_WEIGHT = 3
"""With this many boxes, the estimate has half its weight beside a network."""
CHANGE_BLUR = 0.045
"""A share of the side: about the error that is left when two images have been aligned."""
CHANGE_LEVELS = (0.35, 0.85)
"""Where evidence begins and is full, as shares of the way from the median logit to the highest."""
RULED_OUT = 50
"""A logit this far below the highest lies outside the phrase's place."""
PLACE_GRID = 24
REGION_FILL = 0.8
"""The share of a box that a blob inside it covers."""


class Blend(NamedTuple):
    """The weights of a network's logits and of the estimate's evidence, where a map has both."""

    network: float = 1.0
    boxes: float = 1.0


class Phrase(NamedTuple):
    """A phrase as maps read it: the `name` under which it is learned, and the `zones` it is put in.

    "left basal effusion" has the name "effusion". If `is_place`, it names nothing but its zones.
    """

    name: str
    zones: tuple[places.Zone, ...] = ()
    is_place: bool = False

    @classmethod
    def read(
        cls, text: str, findings: Collection[str], phrases: Mapping[str, str] | None = None
    ) -> "Phrase":
        """Read a text among these findings. A finding's own name is never taken apart."""
        name = lexicon.name_among(text, findings, phrases)
        subject, zones = places.split(name)
        if name in findings or not zones:
            return cls(name)
        return cls(lexicon.name_among(subject or name, findings, phrases), zones, not subject)


@dataclass(frozen=True)
class PhraseMap:
    """What turns a visit into one phrase's map. `blur` is that of the network's attention."""

    phrase: Phrase
    estimates: Estimates = (None, None)
    blend: Blend = Blend()  # noqa: RUF009
    blur: float = 0.0

    @property
    def has_boxes(self) -> bool:
        """Whether any region says where the phrase is. Rejections alone draw no map."""
        return any(estimate and estimate.area for estimate in self.estimates)

    def evidence(
        self, frozen: EncodedViews, patches: Sequence[np.ndarray | None] = (None, None)
    ) -> Layers:
        """The estimate's evidence in each view."""
        return [
            estimate.evidence(image, own) if estimate and image else None
            for estimate, image, own in zip(self.estimates, frozen, patches, strict=True)
        ]

    def logits(self, frames: Sequence[Frame | None], learned: Layers, evidence: Layers) -> Layers:
        """Join a network's logits and the `evidence`, either of which a view may lack."""
        return [
            self._placed(self._joined(view, learned[view], evidence[view]), frame, view)
            if frame
            else None
            for view, frame in enumerate(frames)
        ]

    def _joined(self, view: int, learned: Layer | None, evidence: Layer | None) -> Layer | None:
        estimate = self.estimates[view]
        if learned and evidence and estimate:
            weight = self.blend.boxes * estimate.count / (estimate.count + HALF_WEIGHT)
            added = weight * evidence.at(*learned.frame.centres(len(learned.values)))
            return Layer(learned.frame, self.blend.network * learned.values + added)
        if evidence and estimate and estimate.area:
            return Layer(evidence.frame, SHARPNESS * evidence.values)
        return learned

    def _placed(self, layer: Layer | None, frame: Frame, view: int) -> Layer | None:
        zones, alone = self.phrase.zones, self.phrase.is_place
        # Boxes that were drawn for a place define it better than the rule does.
        if not zones or alone == bool(layer):
            return layer
        layer = layer or Layer(frame, np.zeros((PLACE_GRID, PLACE_GRID)))
        grid = len(layer.values)
        return layer.plus(places.logits(zones, layer.frame, grid, lateral=view > 0, alone=alone))

    def attention(self, logits: Layers) -> Layers:
        """The map that is shown: 1 at its peak over both views, and 0 on padding."""
        floor, top = _range([layer for layer in logits if layer])

        def shown(layer: Layer) -> Layer:
            values = np.exp((layer.values - layer.top).clip(max=0)) * layer.real
            values = (blurred(values, self.blur) if self.blur else values) * layer.real
            # In one softmax, the slightly surer view would leave the other blank.
            strength = (max(layer.top - floor, 1e-6) / max(top - floor, 1e-6)) ** 3
            return Layer(layer.frame, strength * values / values.max())

        return [shown(layer) if layer else None for layer in logits]

    def region(self, attention: Layer, view: int) -> list[float]:
        """A box around the peak: as large as the phrase's boxes are, or else down to half the peak."""
        # Where a view's map is all zeros, its region is the image and not the padding.
        values, estimate = attention.values + 1e-30 * attention.real, self.estimates[view]
        least = values.max() / 2
        if estimate and estimate.area:
            least = max(np.quantile(values, 1 - REGION_FILL * estimate.area), 1e-30)
        parts, _ = ndimage.label(values >= min(least, values.max()))
        return attention.frame.box_around(parts == parts.flat[values.argmax()])


def full_size(attention: Layer) -> np.ndarray:
    """A map over its image's own pixels, [height, width], with 1 at its peak."""
    spread = attention.frame.spread(attention.values)
    return spread / max(float(spread.max()), 1e-12)


def peak(attention: Layer | None) -> tuple[float, float] | None:
    """A map's highest point in its image's own pixels, or None if there is no map."""
    return attention.frame.peak(attention.values) if attention else None


def change(prior: Layer, current: Layer, matrix: np.ndarray) -> Layer:
    """Where a phrase's evidence grew (above 0) and shrank, on the current image, from two logits.

    `matrix` is the prior's `Registration`. 1 is the strongest evidence in either image, so a
    finding that has not changed leaves the map faint. What only one image shows is 0.
    """
    x, y = current.frame.centres(len(current.values))
    x, y = (across * x + down * y + shift for across, down, shift in matrix)
    in_both = current.real & (abs(x - 0.5) < 0.5) & (abs(y - 0.5) < 0.5)
    floor, top = _range([prior, current])
    # The evidence levels off, so that a finding's extent counts and not only its surest patch.
    levels = floor + max(top - floor, 1e-6) * np.array(CHANGE_LEVELS)
    now, before = (np.interp(each, levels, (0, 1)) for each in (current.values, prior.at(x, y)))
    grown = blurred(now - before, CHANGE_BLUR, in_both) * in_both
    return Layer(
        current.frame, grown / max(blurred(np.maximum(now, before), CHANGE_BLUR).max(), 1e-12)
    )


def _range(logits: Sequence[Layer]) -> tuple[float, float]:
    """The median of these layers, which stands for no evidence, and their highest value."""
    values = np.concatenate([layer.values[layer.real] for layer in logits] or [[0.0]])
    top = float(values.max())
    return float(np.median(values[values > top - RULED_OUT])), top
