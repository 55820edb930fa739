"""A trained Med-ST: from images and words to scores and maps. It needs no workspace."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from core.common.backbone_files import image_source
from core.common.backbone_record import BackboneRecord, require_same_backbones, require_vocabulary
from core.common.errors import UserError
from core.common.hardware import device, mixed_precision, on_device
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps, silent
from core.common.weights import load_weights, save_weights
from core.medst import lexicon, maps
from core.medst.backbone import FileVersion, ImageStem, TextStem, file_version
from core.medst.estimate import patches_of
from core.medst.geometry import EncodedViews, Layer
from core.medst.learned import LearnedEstimates, LearnedTerms
from core.medst.maps import Estimates, Layers, Phrase, PhraseMap
from core.medst.network import ImageBatch, MedST, phrase_vectors
from core.medst.output import VisitOutput
from core.medst.progression import ProgressionHead, extents
from core.medst.questions import OVERALL, tag
from core.medst.settings import Settings
from core.medst.visits import Radiograph, Visit

VISITS_AT_ONCE = 8
LOOKS = 0.5
"""How much a visit's appearance counts in `likeness`, beside one certain finding."""
MAP_BLUR = 1.5
"""A map is blurred more than its logits, so that its peak is a region's middle and not a stray patch."""

ImagePair = tuple[Radiograph | None, Radiograph | None]
"""A frontal and a lateral."""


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
        self.progression = ProgressionHead(len(knowledge.progressions), settings.progression_width)
        self.estimates = LearnedEstimates()
        self._predict_image = lru_cache(1)(self._predict_uncached)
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
        model.estimates = LearnedEstimates.load(folder)
        return model.eval()

    def save(self, folder: str | Path) -> None:
        """Write the model into another folder than it came from. To share one, export it instead."""
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        self.settings.save(folder)
        self.knowledge.save(folder)
        self.estimates.save(folder)
        save_weights(self, folder)
        names = self.settings.text_backbone, image_source(self.settings.image_backbone)
        BackboneRecord.of(names).save(folder)

    def attention(self, path: str | Path, phrase: str) -> np.ndarray:
        """Where the phrase is in a frontal image: [height, width], with 1 at the peak."""
        output = self.predict_file(path)
        assert output.frames[0]
        return maps.full_size(Layer(output.frames[0], self.maps(output, phrase)[0]))

    def findings(self, paths: Sequence[str | Path], progress: Progress = silent) -> np.ndarray:
        """[images, findings] probabilities, each image read as a frontal."""
        found = np.zeros((len(paths), len(self.knowledge.findings)))
        for at, path in enumerate(paths):
            progress(tr_noop("Reading the radiographs"), at, len(paths))
            found[at] = self.predict_file(path).probabilities
        return found

    def predict_file(self, path: str | Path) -> VisitOutput:
        """The output for any image file, read as a frontal. The last one is kept."""
        return self._predict_image(file_version(Path(path)))

    def _predict_uncached(self, file: FileVersion) -> VisitOutput:
        frozen = self.image_stem.encoded_file(file), None
        return self.predict_views([self.through_experts(frozen)], [frozen])[0]

    def pair(self, visit: Visit, laterals: bool = True) -> ImagePair:
        """The images that this model reads. A lone lateral is always read."""
        wanted = visit.frontal is None or (laterals and self.settings.use_laterals)
        return visit.frontal, visit.lateral if wanted else None

    def frozen_views(self, pair: ImagePair) -> EncodedViews:
        """The frozen states of a visit's stored images, from the cache where it has them."""
        frontal, lateral = (self.image_stem.encoded(image) if image else None for image in pair)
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
                yield from self.predict_pairs([self.pair(visit, laterals) for visit in few])

    def predict_pairs(self, pairs: Sequence[ImagePair]) -> list[VisitOutput]:
        """The output for each pair of stored images."""
        views = list(map(self.views, pairs))
        return self.predict_views(
            views, list(map(self.frozen_views, pairs)) if self.network.blocks else views
        )

    @torch.no_grad()
    def predict_views(
        self, visits: Sequence[EncodedViews], frozen: Sequence[EncodedViews]
    ) -> list[VisitOutput]:
        """The output for each visit, from its views after `through_experts`, and before."""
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
                frozen[at],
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
        name = self._read(phrase).name
        return name in self.knowledge.findings or tag(name) in self.knowledge.boxed

    def unlearned(self, phrase: str) -> list[str]:
        """The phrase's words that the model never learned. If there are any, its map means little."""
        if self.was_taught(phrase) or (read := self._read(phrase)).is_place:
            return []
        return [word for word in lexicon.words(read.name) if word not in self._known]

    def _read(self, phrase: str) -> Phrase:
        return Phrase.read(phrase, self.knowledge.findings, self.knowledge.phrases)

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

    def phrase_map(self, phrase: str, estimates: Estimates | None = None) -> PhraseMap:
        """What draws this phrase's map. `estimates` replace those that came with the version."""
        read, own = self._read(phrase), self.estimates
        blur = MAP_BLUR * self.settings.smoothing
        return PhraseMap(read, estimates or own.of(read.name), own.blend, blur)

    def query(self, drawn: PhraseMap) -> torch.Tensor | None:
        """The vector with which the network adds to this map, or None if it has no part in it.

        Boxes and the rule for places both know more than a network that was never taught the phrase.
        """
        if (drawn.phrase.is_place or drawn.has_boxes) and not self.was_taught(drawn.phrase.name):
            return None
        return self.phrase(drawn.phrase.name)

    def learned(self, output: VisitOutput, query: torch.Tensor | None) -> Layers:
        """The network's logits for a query vector, in each view that it read."""
        if query is None:
            return None, None
        return output.layers(self.patch_logits(output, query[None])[0].cpu().numpy())

    def logits(self, output: VisitOutput, drawn: PhraseMap) -> Layers:
        """The logits of this map in each view."""
        learned = self.learned(output, self.query(drawn))
        return drawn.logits(output.frames, learned, drawn.evidence(output.frozen))

    def maps(self, output: VisitOutput, phrase: str) -> list[np.ndarray]:
        """The version's map of a phrase: a grid for each view, with 1 at the peak over both."""
        drawn = self.phrase_map(phrase)
        layers = drawn.attention(self.logits(output, drawn))
        return [layer.values if layer else np.zeros((1, 1)) for layer in layers]

    def peak(self, output: VisitOutput, phrase: str, view: int) -> tuple[float, float] | None:
        """The map's highest point in that view's own pixels, or None if there is no such map."""
        if not self.knowledge.vocabulary:
            return None
        drawn = self.phrase_map(phrase)
        return maps.peak(drawn.attention(self.logits(output, drawn))[view])

    def likeness(self, output: VisitOutput) -> np.ndarray:
        """A unit vector that is near for visits with like findings, whichever views they have."""
        view = int(output.frames[0] is None)
        patches = output.patches[view][output.real[view]].cpu()
        chances = torch.from_numpy(output.probabilities)
        queries = self._finding_queries.cpu()
        if len(queries) > 1:  # What all findings share tells none of them apart.
            queries = functional.normalize(queries - queries.mean(0), dim=1)
        looks = LOOKS * functional.normalize(patches.mean(0), dim=0)
        return functional.normalize(torch.cat([chances @ queries, looks]), dim=0).numpy()

    def progression_features(self, output: VisitOutput) -> torch.Tensor:
        """The progression head's input for one visit: a row for each of `knowledge.progressions`."""
        vector = torch.from_numpy(output.vector[: self.settings.progression_width])
        vector = vector.expand(len(self.knowledge.progressions), -1)
        if not len(vector):
            return vector
        # The same logits as the map of change shows.
        learned = self.patch_logits(output, self._progression_queries).cpu().numpy()
        patches = [patches_of(image) if image else None for image in output.frozen]
        rows = []
        for name, own in zip(self.knowledge.progressions, learned, strict=True):
            drawn = PhraseMap(Phrase(name), self.estimates.of(name), self.estimates.blend)
            evidence = drawn.evidence(output.frozen, patches)
            rows.append(extents(drawn.logits(output.frames, output.layers(own), evidence)))
        return torch.cat([torch.tensor(np.array(rows, "f")), vector], 1)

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
