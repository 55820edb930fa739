"""A trained Med-ST: from images and words to scores and maps. It needs no workspace."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from core.common.backbone_files import image_source
from core.common.backbone_record import BackboneRecord, require_same_backbones, require_vocabulary
from core.common.errors import UserError
from core.common.hardware import device, mixed_precision, on_device
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps, silent
from core.common.saved import Saved
from core.common.weights import load_weights, save_weights
from core.formats.xray.pixels import read_pixels
from core.medst import lexicon
from core.medst.backbone import ImageStem, TextStem
from core.medst.geometry import Frame
from core.medst.network import EncodedImage, EncodedViews, ImageBatch, MedST, blur, phrase_vectors
from core.medst.progression import EXTENTS, ProgressionHead
from core.medst.questions import OVERALL, tag
from core.medst.settings import Settings
from core.medst.visits import Radiograph, Visit

VISITS_AT_ONCE = 8
MAP_BLUR = 1.5
"""A map is blurred more than its logits, so that its peak is a region's middle and not a stray patch."""

ImagePair = tuple[Radiograph | None, Radiograph | None]
"""A frontal and a lateral."""


class LearnedTerms(Saved, frozen=True):
    """The findings, phrases and words that a model was trained on.

    `vocabulary` leaves out words that only a few patients have, since those could identify someone.
    """

    file = "knowledge.json"

    image_width: int
    findings: list[str]
    phrases: dict[str, str]
    progressions: list[str]
    vocabulary: list[str]
    boxed: list[str]
    """The tags of the phrases for which it was shown a region."""

    def merge(self, other: "LearnedTerms") -> "LearnedTerms":
        """A copy that also has the other's findings, progressions, words and boxed phrases."""
        lists = ("findings", "progressions", "vocabulary", "boxed")
        both = {name: sorted({*getattr(self, name), *getattr(other, name)}) for name in lists}
        return self.model_copy(update=both)


@dataclass(frozen=True)
class VisitOutput:
    """The model's output for one visit. `frames` has the frontal's and the lateral's, or None.

    `patches` is [views, patches, width], and `logits` has a value for each learned finding.
    """

    frames: tuple[Frame | None, ...]
    patches: torch.Tensor
    real: torch.Tensor
    vector: np.ndarray
    class_token: np.ndarray
    logits: np.ndarray

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of each finding, in the order of the model's `knowledge.findings`."""
        return 1 / (1 + np.exp(-self.logits))


class PatientModel(nn.Module):
    """A Med-ST model: frozen backbones, the trained network, and the progression head.

    `knowledge` lists what it has learned. `views(pair)` encodes a visit's images up to and
    including the expert blocks.
    """

    def __init__(
        self, settings: Settings, knowledge: LearnedTerms, cache: Path | None = None
    ) -> None:
        super().__init__()
        self.settings, self.knowledge = settings, knowledge
        self.image_stem, self.text_stem = ImageStem(settings, cache), TextStem(settings)
        count = len(knowledge.findings)
        self.network = MedST(
            settings,
            self.image_stem.expert_blocks(),
            self.text_stem.trained_layers(),
            knowledge.image_width,
            self.text_stem.width,
            count,
        ).to(device())
        self.progression = ProgressionHead(len(knowledge.progressions), settings.vector_width)
        self.report = lru_cache(256)(self._report)
        self.views: Callable[[ImagePair], EncodedViews] = self._views

    @classmethod
    def load(cls, folder: str | Path, cache: Path | None = None) -> "PatientModel":
        """Read a model from its folder. `cache` may hold the frozen states of stored images.

        Raises a `UserError` if this machine's backbones are not those that trained it.
        """
        folder = Path(folder)
        model = cls(Settings.load(folder), LearnedTerms.load(folder), cache)
        require_same_backbones(folder)
        require_vocabulary(folder)
        model.load_state_dict(load_weights(folder))
        return model.eval()

    def save(self, folder: str | Path) -> None:
        """Write the model into another folder than it came from. To share one, export it instead."""
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        self.settings.save(folder)
        self.knowledge.save(folder)
        save_weights(self, folder)
        names = self.settings.text_backbone, image_source(self.settings.image_backbone)
        BackboneRecord.of(names).save(folder)

    def attention(self, path: str | Path, phrase: str) -> np.ndarray:
        """Where the phrase is in a frontal image: [height, width], with 1 at the peak."""
        query, output = self.phrase(phrase), self._predict_file(path)
        assert output.frames[0]
        spread = output.frames[0].spread(self.maps(output, query)[0])
        return spread / max(float(spread.max()), 1e-12)

    def findings(self, paths: Sequence[str | Path], progress: Progress = silent) -> np.ndarray:
        """[images, findings] probabilities, each image read as a frontal."""
        found = np.zeros((len(paths), len(self.knowledge.findings)))
        for at, path in enumerate(paths):
            progress(tr_noop("Reading the radiographs"), at, len(paths))
            found[at] = self._predict_file(path).probabilities
        return found

    def _predict_file(self, path: str | Path) -> VisitOutput:
        return self.predict_views(
            [self.through_experts((self.encode_pixels(read_pixels(Path(path))), None))]
        )[0]

    def encode_pixels(self, pixels: np.ndarray) -> EncodedImage:
        """Run one image's pixels through the frozen blocks, without the cache."""
        frame = Frame.around(pixels.shape[1], pixels.shape[0], self.settings.crop)
        return EncodedImage(self.image_stem.encode(self.image_stem.square(pixels)), frame)

    def pair(self, visit: Visit, laterals: bool = True) -> ImagePair:
        """The images that this model reads. A lone lateral is always read."""
        wanted = visit.frontal is None or (laterals and self.settings.use_laterals)
        return visit.frontal, visit.lateral if wanted else None

    def frozen_views(self, pair: ImagePair) -> EncodedViews:
        """The frozen states of a visit's stored images, from the cache where it has them."""
        stem, crop = self.image_stem, self.settings.crop
        frontal, lateral = (
            EncodedImage(stem.states(image.path), Frame.around(*image.size, crop))
            if image
            else None
            for image in pair
        )
        return frontal, lateral

    def _views(self, pair: ImagePair) -> EncodedViews:
        return self.through_experts(self.frozen_views(pair))

    @torch.no_grad()
    def through_experts(self, views: EncodedViews) -> EncodedViews:
        """Run one visit's frozen states through the expert blocks, without gradients."""
        if not self.network.blocks:
            return views
        with mixed_precision():
            output = self.network.through_experts(on_device(ImageBatch.of([views]))).states
        states = iter(output.half().cpu().numpy())
        frontal, lateral = (view._replace(states=next(states)) if view else None for view in views)
        return frontal, lateral

    def predict_visits(
        self, visits: Sequence[Visit], progress: Progress = silent, *, laterals: bool = True
    ) -> Iterator[VisitOutput]:
        """Yield each visit's output. Do not keep them all: a whole set's would not fit in memory."""
        for many in in_steps(
            visits, 16 * VISITS_AT_ONCE, tr_noop("Looking at each visit"), progress
        ):
            for few in in_steps(many, VISITS_AT_ONCE, "", silent):
                yield from self.predict_views(
                    [self.views(self.pair(visit, laterals)) for visit in few]
                )

    @torch.no_grad()
    def predict_views(self, visits: Sequence[EncodedViews]) -> list[VisitOutput]:
        """The output for each visit, from views that have been through `through_experts`."""
        with mixed_precision():
            features = self.network.encode_images(on_device(ImageBatch.of(visits)))
        vectors = self.network.image_head(features.summary).cpu().numpy()
        logits = self.network.logits(features.patches, features.real, self._finding_queries)
        scores, class_tokens = self.network.finding_logits(logits).cpu(), features.class_token.cpu()
        return [
            VisitOutput(
                tuple(image and image.frame for image in visit),
                features.patches[at],
                features.real[at],
                vectors[at],
                class_tokens[at].numpy(),
                scores[at].numpy(),
            )
            for at, visit in enumerate(visits)
        ]

    @torch.no_grad()
    def _report(self, text: str) -> tuple[np.ndarray, torch.Tensor]:
        """The text's vector, and those of its words up to the length limit."""
        summary, words, real = self.network.encode_texts(on_device(self.text_stem([text])))
        return self.network.report_head(summary)[0].cpu().numpy(), words[0, real[0]]

    def finding_name(self, phrase: str) -> str:
        """The standard name of the finding that a phrase stands for, or else the plain phrase."""
        return lexicon.name_among(phrase, self.knowledge.findings, self.knowledge.phrases)

    def phrase(self, phrase: str) -> torch.Tensor:
        """The query vector of a phrase. All spellings of one finding get the same vector."""
        if not lexicon.words(phrase):
            raise UserError(tr("A phrase needs at least one word."))
        if not self.knowledge.vocabulary:
            raise UserError(
                tr("This model has learned no words: its data had no reports or findings.")
            )
        return phrase_vectors(self.report(self.finding_name(phrase))[1][None])[0]

    def was_taught(self, phrase: str) -> bool:
        """Whether labels or boxes trained this very phrase, and not only its words in reports."""
        name = self.finding_name(phrase)
        return name in self.knowledge.findings or tag(name) in self.knowledge.boxed

    def unlearned(self, phrase: str) -> list[str]:
        """The phrase's words that the model never learned. If there are any, its map means little."""
        if self.was_taught(phrase):
            return []
        return [
            word for word in lexicon.words(self.finding_name(phrase)) if word not in self._known
        ]

    @cached_property
    def _known(self) -> set[str]:
        return set(self.knowledge.vocabulary)

    @cached_property
    def _finding_queries(self) -> torch.Tensor:
        none = torch.zeros(0, self.settings.vector_width, device=device())
        return torch.cat([none, *(self.phrase(name)[None] for name in self.knowledge.findings)])

    def patch_logits(self, output: VisitOutput, queries: torch.Tensor) -> torch.Tensor:
        """How well each query vector fits each patch: logits, [queries, views, patches]."""
        return self.network.logits(output.patches[None], output.real[None], queries)[0]

    def maps(self, output: VisitOutput, query: torch.Tensor) -> np.ndarray:
        """The attention over both views together, [views, grid, grid], with 1 at its peak."""
        return self.attention_from(output, self.patch_logits(output, query[None])[0])

    def attention_from(self, output: VisitOutput, logits: torch.Tensor) -> np.ndarray:
        """Turn one query's `patch_logits` into a map, [views, grid, grid], with 1 at its peak."""
        attention = (logits - logits.max()).exp()
        if self.settings.smoothing:
            attention = blur(attention, MAP_BLUR * self.settings.smoothing) * output.real
        grid = math.isqrt(attention.shape[1])
        return (attention / attention.max()).view(-1, grid, grid).cpu().numpy()

    def peak(self, output: VisitOutput, phrase: str, view: int) -> tuple[float, float] | None:
        """The map's highest point in that view's own pixels, or None if there is no such map."""
        frame = output.frames[view]
        if frame is None or not self.knowledge.vocabulary:
            return None
        return frame.peak(self.maps(output, self.phrase(phrase))[view])

    def progression_features(self, output: VisitOutput) -> torch.Tensor:
        """The progression head's input for one visit: a row for each of `knowledge.progressions`."""
        vector = torch.from_numpy(output.vector).expand(len(self.knowledge.progressions), -1)
        if not len(vector):
            return vector
        # The view that shows a finding best speaks for it.
        ranked = (
            self.patch_logits(output, self._progression_queries)
            .cpu()
            .sort(2, descending=True)
            .values
        )
        real = output.real.sum(1).tolist()
        means = [
            torch.stack([ranked[:, view, : math.ceil(count * s)].mean(1) for s in EXTENTS], 1)
            for view, count in enumerate(real)
            if count
        ]
        return torch.cat([torch.stack(means).amax(0), vector], 1)

    @cached_property
    def _progression_queries(self) -> torch.Tensor:
        everything = self._finding_queries.sum(0) / max(1, len(self._finding_queries))
        return torch.stack(
            [
                self.phrase(name) if name != OVERALL and self.knowledge.vocabulary else everything
                for name in self.knowledge.progressions
            ]
        )

    @torch.no_grad()
    def changes(self, prior: torch.Tensor, current: torch.Tensor) -> np.ndarray:
        """Probabilities of improving, stable and worsening, [findings, 3], between two visits.

        Each visit is given by its `progression_features`.
        """
        if not len(prior):
            return np.zeros((0, 3))
        return self.progression(prior, current, torch.arange(len(prior))).softmax(1).numpy()
