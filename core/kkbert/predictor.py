"""A trained model. `Matcher.load(folder).score([(question, answer)])` needs nothing but `core`."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from core.common.backbone_record import BackboneRecord, require_same_backbones, require_vocabulary
from core.common.backbones import by_length
from core.common.hardware import device, mixed_precision, on_device
from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.common.weights import load_weights, save_weights
from core.kkbert.backbone import FrozenLayers, load_bert, shared_encoder
from core.kkbert.calibration import Calibration
from core.kkbert.corrections import CorrectionMemory
from core.kkbert.evidence import EvidenceModel
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.network import KKBert
from core.kkbert.pieces import collate, frozen_texts, to_pieces
from core.kkbert.preprocessing import Pair, PreparedPair, Preprocessor
from core.kkbert.settings import Settings
from core.kkbert.text import fold, readable

TEXTS_AT_ONCE, PAIRS_AT_ONCE = 2000, 3000
SOURCES = ("texts", "keywords", "graph", "network", "corrections")


class Attention(NamedTuple):
    """The keyword layer's attention over one pair.

    `weights[i, j]` is how much piece i attends to piece j, the mean over heads; rows sum to 1.

    A piece is a span of its side's text after injection. [CLS] and [SEP] have empty spans.
    """

    side: np.ndarray
    spans: np.ndarray
    marked: np.ndarray
    weights: np.ndarray


def new_network(settings: Settings) -> KKBert:
    """A network whose layers start from the pretrained backbone that the settings name."""
    load = shared_encoder if settings.trained_layers else load_bert
    return KKBert(load(settings.backbone), settings)


class Matcher:
    """A trained KK-BERT, which scores how well an answer fits a question.

    `evidence` always helps to find suspect labels. It adds to the score only if `settings.evidence`
    is on.
    """

    def __init__(
        self,
        preprocessor: Preprocessor,
        frozen: FrozenLayers,
        evidence: EvidenceModel,
        network: KKBert,
    ) -> None:
        self.settings = preprocessor.settings
        self.preprocessor, self.frozen, self.evidence = preprocessor, frozen, evidence
        self.network = network.to(device()).eval()
        self.calibration = Calibration()
        self.corrections: CorrectionMemory | None = None

    @classmethod
    def load(
        cls,
        folder: str | Path,
        cache: Path | None = None,
        *,
        knowledge: KnowledgeGraph | None = None,
    ) -> "Matcher":
        """Read a model from its folder. `cache` may hold the frozen layers' states of some texts.

        `knowledge` replaces the graph and synonyms that it was trained with. Raises a `UserError`
        if this machine's backbone is not the one that trained it.
        """
        folder = Path(folder)
        settings = Settings.load(folder)
        knowledge = KnowledgeGraph.load(folder) if knowledge is None else knowledge
        preprocessor = Preprocessor(settings, knowledge, WordStatistics.load(folder))
        frozen, network = FrozenLayers(settings, cache), new_network(settings)
        require_same_backbones(folder)
        require_vocabulary(folder)
        network.load_state_dict(load_weights(folder))
        evidence = EvidenceModel.load(folder, frozen if settings.trained_layers else None)
        matcher = cls(preprocessor, frozen, evidence, network)
        matcher.calibration = Calibration.load(folder)
        matcher.corrections = CorrectionMemory.load(folder, evidence.vectorizer)
        return matcher

    def save(self, folder: str | Path) -> None:
        """Write the model into another folder than it came from. To share one, export it instead."""
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        preprocessor = self.preprocessor
        for part in (self.settings, preprocessor.knowledge, preprocessor.statistics, self.evidence):
            part.save(folder)
        save_weights(self.network, folder)
        BackboneRecord.of([self.settings.backbone]).save(folder)
        self.calibration.save(folder)
        if self.corrections:
            self.corrections.save(folder)

    def with_knowledge(self, knowledge: KnowledgeGraph) -> "Matcher":
        """A matcher that shares these weights, and uses another knowledge graph."""
        other = copy.copy(self)
        other.preprocessor = Preprocessor(self.settings, knowledge, self.preprocessor.statistics)
        return other

    def score(
        self, pairs: Iterable[Pair | tuple[str, str]], progress: Progress = silent
    ) -> np.ndarray:
        """Each pair's calibrated probability of a match. Compare it with the calibration's threshold."""
        given = [Pair(*pair) for pair in pairs]
        if not given:
            return np.zeros(0)
        shares = self.map_pairs(given, self.shares, tr_noop("Scoring pairs"), progress)
        return self.calibration.probability(shares.sum(1))

    def map_pairs(
        self,
        pairs: Sequence[Pair],
        compute: Callable[[list[PreparedPair]], np.ndarray],
        stage: str,
        progress: Progress,
    ) -> np.ndarray:
        """Prepare the pairs a few thousand at a time, and return `compute`'s row for each, in order."""
        order: list[int] = []
        parts = []
        with self.large_caches():
            for rows in _sharing_texts(pairs):
                progress(stage, len(order), len(pairs))
                parts.append(compute([self.preprocessor.prepare(pairs[at]) for at in rows]))
                order += rows
        return np.concatenate(parts)[np.argsort(order)]

    def shares(self, prepared_pairs: Sequence[PreparedPair]) -> np.ndarray:
        """[pairs, `SOURCES`]: the log-odds from each source, before calibration."""
        shares = np.zeros((len(prepared_pairs), len(SOURCES)))
        shares[:, SOURCES.index("network")] = self.network_log_odds(prepared_pairs)
        if self.settings.evidence:
            shares[:, : SOURCES.index("network")] = self.evidence.shares(
                self.evidence.features(prepared_pairs)
            )
        if self.corrections:
            pairs = [[text.original for text in each.texts] for each in prepared_pairs]
            shares[:, SOURCES.index("corrections")] = self.corrections.log_odds(pairs)
        return shares

    @torch.inference_mode()
    def network_log_odds(self, prepared_pairs: Sequence[PreparedPair]) -> np.ndarray:
        """The network's part of each pair's log-odds, before calibration."""
        if self.settings.trained_layers:  # All together, so that texts of a length share a batch.
            self.frozen.encode(frozen_texts(prepared_pairs))

        def score(rows: list[int]) -> list[float]:
            own = [prepared_pairs[at] for at in rows]
            batch = collate(own, to_pieces(own, self.settings, self.frozen), self.settings)
            return self.network(on_device(batch)).tolist()

        limit = self.settings.side_length
        lengths = [
            sum(1 + len(side.text[:limit]) for side in each.sides) for each in prepared_pairs
        ]
        with mixed_precision():
            return np.array(by_length(lengths, score, tokens=4096))

    @torch.inference_mode()
    def attention(self, prepared: PreparedPair) -> Attention | None:
        """The keyword layer's attention, or None if the model has no such layer."""
        if self.network.keyword_layer is None:
            return None
        [pieces] = to_pieces([prepared], self.settings, self.frozen)
        batch = collate([prepared], [pieces], self.settings)
        weights = self.network.keyword_attention(on_device(batch))[0].cpu().numpy()
        return Attention(pieces.side, pieces.spans, pieces.marked, weights)

    @contextmanager
    def large_caches(self) -> Iterator[None]:
        """Let the in-memory caches hold two batches of texts until the `with` block ends."""
        room = 2 * TEXTS_AT_ONCE
        with self.preprocessor.text_cache.enlarged(room), self.frozen.text_cache.enlarged(room):
            yield


def _sharing_texts(pairs: Sequence[Pair]) -> Iterator[list[int]]:
    """Batches of positions. Pairs that share an answer come together, so that it is read once."""
    batch: list[int] = []
    texts: set[str] = set()
    for at in sorted(range(len(pairs)), key=lambda at: pairs[at].answer):
        if len(texts) >= TEXTS_AT_ONCE or len(batch) >= PAIRS_AT_ONCE:
            yield batch
            batch, texts = [], set()
        batch.append(at)
        texts.update(pairs[at][:2])
    yield batch


def fill_caches(
    preprocessor: Preprocessor,
    frozen: FrozenLayers,
    texts: Sequence[str],
    cache: Path,
    progress: Progress = silent,
) -> None:
    """Encode and segment these texts once, into the folder `cache`, which is read from now on."""
    texts = list(map(readable, texts))
    if preprocessor.settings.trained_layers:
        frozen.fill_cache(texts, cache, progress)
    preprocessor.segmenter.fill_cache(list(map(fold, texts)), cache, progress)
