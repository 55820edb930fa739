"""A trained model. `Matcher.load(folder).score([(question, answer)])` needs nothing but `core`."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch

from core.common.backbone_record import BackboneRecord, require_same_backbones, require_vocabulary
from core.common.backbones import by_length
from core.common.hardware import device, mixed_precision, on_device
from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.common.weights import load_weights, save_weights
from core.kkbert.calibration import Calibration
from core.kkbert.evidence import Evidence
from core.kkbert.explain import Attention
from core.kkbert.frozen import Frozen, load_bert, shared_encoder
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.knowledge import Knowledge
from core.kkbert.network import KKBert
from core.kkbert.overrules import Overrules
from core.kkbert.pieces import collate, frozen_texts, to_pieces
from core.kkbert.reading import Pair, Reader, Reading
from core.kkbert.settings import Settings
from core.kkbert.text import fold, readable

TEXTS_AT_ONCE, PAIRS_AT_ONCE = 2000, 3000
SOURCES = ("texts", "keywords", "graph", "network", "corrections")


def new_network(settings: Settings) -> KKBert:
    load = shared_encoder if settings.trained_layers else load_bert
    return KKBert(load(settings.backbone), settings)


class Matcher:
    """`evidence` always ranks suspect labels; it scores only if the settings say so."""

    def __init__(self, reader: Reader, frozen: Frozen, evidence: Evidence, network: KKBert) -> None:
        self.settings = reader.settings
        self.reader, self.frozen, self.evidence = reader, frozen, evidence
        self.network = network.to(device()).eval()
        self.calibration = Calibration()
        self.overrules: Overrules | None = None

    @classmethod
    def load(cls, folder: str | Path, knowledge: Knowledge | None = None) -> "Matcher":
        """By default with the graph and synonyms that it was trained with."""
        folder = Path(folder)
        settings = Settings.load(folder)
        knowledge = Knowledge.load(folder) if knowledge is None else knowledge
        reader, frozen = Reader(settings, knowledge, WordStatistics.load(folder)), Frozen(settings)
        network = new_network(settings)
        require_same_backbones(folder)
        require_vocabulary(folder)
        network.load_state_dict(load_weights(folder))
        evidence = Evidence.load(folder, frozen if settings.trained_layers else None)
        matcher = cls(reader, frozen, evidence, network)
        matcher.calibration = Calibration.load(folder)
        matcher.overrules = Overrules.load(folder, evidence.views)
        return matcher

    def save(self, folder: Path) -> None:
        for part in (self.settings, self.reader.knowledge, self.reader.statistics, self.evidence):
            part.save(folder)
        save_weights(self.network, folder)
        BackboneRecord.of([self.settings.backbone]).save(folder)
        self.calibration.save(folder)
        if self.overrules:
            self.overrules.save(folder)

    def with_knowledge(self, knowledge: Knowledge) -> "Matcher":
        """The same weights, reading with another graph."""
        other = copy.copy(self)
        other.reader = Reader(self.settings, knowledge, self.reader.statistics)
        return other

    def score(
        self, pairs: Iterable[Pair | tuple[str, str]], progress: Progress = silent
    ) -> np.ndarray:
        """Each pair's calibrated probability of a match. Compare it with the calibration's threshold."""
        given = [Pair(*pair) for pair in pairs]
        if not given:
            return np.zeros(0)
        shares = self.each(given, self.shares, tr_noop("Scoring pairs"), progress)
        return self.calibration.probability(shares.sum(1))

    def each(
        self,
        pairs: Sequence[Pair],
        compute: Callable[[list[Reading]], np.ndarray],
        stage: str,
        progress: Progress,
    ) -> np.ndarray:
        """`compute`'s row for each pair. Only a few thousand are read at a time."""
        order: list[int] = []
        parts = []
        with self.remembering():
            for rows in _sharing_texts(pairs):
                progress(stage, len(order), len(pairs))
                parts.append(compute([self.reader.read(pairs[at]) for at in rows]))
                order += rows
        return np.concatenate(parts)[np.argsort(order)]

    def shares(self, readings: Sequence[Reading]) -> np.ndarray:
        """[pairs, `SOURCES`]: the log-odds from each source, before calibration."""
        shares = np.zeros((len(readings), len(SOURCES)))
        shares[:, SOURCES.index("network")] = self.network_log_odds(readings)
        if self.settings.evidence:
            shares[:, : SOURCES.index("network")] = self.evidence.shares(
                self.evidence.features(readings)
            )
        if self.overrules:
            pairs = [[text.original for text in each.texts] for each in readings]
            shares[:, SOURCES.index("corrections")] = self.overrules.log_odds(pairs)
        return shares

    @torch.inference_mode()
    def network_log_odds(self, readings: Sequence[Reading]) -> np.ndarray:
        if self.settings.trained_layers:  # All together, so that texts of a length share a batch.
            self.frozen.read(frozen_texts(readings))

        def score(rows: list[int]) -> list[float]:
            own = [readings[at] for at in rows]
            batch = collate(own, to_pieces(own, self.settings, self.frozen), self.settings)
            return self.network(on_device(batch)).tolist()

        limit = self.settings.side_length
        lengths = [sum(1 + len(side.text[:limit]) for side in each.sides) for each in readings]
        with mixed_precision():
            return np.array(by_length(lengths, score, tokens=4096))

    @torch.inference_mode()
    def attention(self, reading: Reading) -> Attention | None:
        """The keyword layer's attention, or None if the model has no such layer."""
        if self.network.keyword_layer is None:
            return None
        [pieces] = to_pieces([reading], self.settings, self.frozen)
        batch = collate([reading], [pieces], self.settings)
        weights = self.network.keyword_attention(on_device(batch))[0].cpu().numpy()
        return Attention(pieces.side, pieces.spans, pieces.marked, weights)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """Room for two batches' texts, where a page needs room for a few pairs."""
        room = 2 * TEXTS_AT_ONCE
        with self.reader.memory.enlarged(room), self.frozen.memory.enlarged(room):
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


def keep(
    reader: Reader, frozen: Frozen, texts: Sequence[str], cache: Path, progress: Progress = silent
) -> None:
    """Do the slow work on these texts once, and take it from `cache` from now on."""
    texts = list(map(readable, texts))
    if reader.settings.trained_layers:
        frozen.keep(texts, cache, progress)
    reader.segmenter.keep(list(map(fold, texts)), cache, progress)
