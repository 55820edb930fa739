"""A trained model. `Matcher.load(folder).score([(question, answer)])` needs nothing but `core`."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.torch import load_file, save_file

from core.common.backbone_record import BackboneRecord, require_same_backbones, require_vocabulary
from core.common.errors import UserError
from core.common.hardware import device
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.common.weights import load_weights, save_weights
from core.kkbert import inference
from core.kkbert.associations import Associations
from core.kkbert.backbone import load_bert, shared_bert
from core.kkbert.calibration import Blend, Calibration
from core.kkbert.encoder import Encoder
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.inference import Attention
from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.interaction import COMPARISONS, ENCODER, CompactKKBert
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.meetings import Meetings, SideWords
from core.kkbert.network import JointKKBert, KKBert
from core.kkbert.preprocessing import Pair, PreparedPair, Preprocessor
from core.kkbert.rivals import Rivals
from core.kkbert.settings import Settings, is_outdated
from core.kkbert.text import fold, readable
from core.kkbert.wording import Wording

TEXTS_AT_ONCE, PAIRS_AT_ONCE = 2000, 3000


def new_network(settings: Settings) -> KKBert:
    """A network whose layers start from the pretrained backbone that the settings name."""
    if settings.reads_texts_alone:
        return CompactKKBert(shared_bert(settings.backbone), settings)
    return JointKKBert(load_bert(settings.backbone), settings)


def load_network(folder: Path, settings: Settings) -> KKBert:
    """A network with these settings, and the weights in a model's folder."""
    network, weights = new_network(settings), load_weights(folder)
    if settings.reads_texts_alone:
        weights |= load_file(folder / ENCODER)
    network.load_state_dict(weights)
    return network


class Matcher:
    """A trained KK-BERT, which scores how well an answer fits a question.

    Only a `compact` model has an `encoder`, `rivals` and `associations`. It may have the evidence
    of `wording`, and only then do the associations count.
    """

    def __init__(
        self, preprocessor: Preprocessor, network: KKBert, cache: Path | None = None
    ) -> None:
        self.settings, self.preprocessor = preprocessor.settings, preprocessor
        self.network = network.to(device()).eval()
        self.encoder: Encoder | None = None
        if isinstance(network, CompactKKBert):
            self.encoder = Encoder(network, self.settings, cache)
        self.wording: Wording | None = None
        self.rivals, self.associations = Rivals({}), Associations({})
        self.blend, self.calibration = Blend(), Calibration()

    @classmethod
    def load(
        cls,
        folder: str | Path,
        cache: Path | None = None,
        *,
        knowledge: KnowledgeGraph | None = None,
    ) -> "Matcher":
        """Read a model from its folder. `cache` may hold its encoder's states of some texts.

        `knowledge` replaces the graph and synonyms that it was trained with. Raises a `UserError`
        if this machine's backbone is not the one that trained it.
        """
        if is_outdated(folder := Path(folder)):
            raise UserError(
                tr(
                    "The model in {folder} has a network that MedRounds no longer has. Open its "
                    "workspace with “medrounds serve”, which trains its successor, and use or "
                    "export that version.",
                    folder=folder,
                )
            )
        settings = Settings.load(folder)
        knowledge = KnowledgeGraph.load(folder) if knowledge is None else knowledge
        preprocessor = Preprocessor(settings, knowledge, WordStatistics.load(folder))
        network = load_network(folder, settings)
        require_same_backbones(folder)
        require_vocabulary(folder)
        matcher = cls(preprocessor, network, cache)
        matcher.calibration = Calibration.load(folder)
        if settings.reads_texts_alone:
            matcher.blend, matcher.rivals = Blend.load(folder), Rivals.load(folder)
            matcher.associations = Associations.load(folder)
            matcher.wording = Wording.load(folder) if settings.evidence else None
        return matcher

    def save(self, folder: str | Path) -> None:
        """Write the model into another folder than it came from. To share one, export it instead."""
        (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
        preprocessor, record = self.preprocessor, BackboneRecord.of([self.settings.backbone])
        for part in (self.settings, preprocessor.knowledge, preprocessor.statistics, record):
            part.save(folder)
        self.calibration.save(folder)
        if self.encoder is None:
            save_weights(self.network, folder)
            return
        for file, weights in self.encoder.network.stored_parts().items():
            save_file(weights, folder / file)
        for own in (self.blend, self.rivals, self.associations, self.wording):
            if own is not None:
                own.save(folder)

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
        features = self.map_pairs(given, self.features, tr_noop("Scoring pairs"), progress)
        return self.probability(features)

    def probability(self, features: np.ndarray) -> np.ndarray:
        """The calibrated probability of a match for each row of `features`."""
        return self.calibration.probability(features @ self.blend.weights)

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

    def features(self, prepared_pairs: Sequence[PreparedPair]) -> np.ndarray:
        """What `blend` weighs: the paper's log-odds, or the `COMPARISONS`, rivals and evidence."""
        if self.encoder is None:
            return inference.joint_log_odds(self.network, self.settings, prepared_pairs)[:, None]
        texts = [
            [each.texts[side].original for each in prepared_pairs] for side in (QUESTION, ANSWER)
        ]
        found = [inference.comparisons(self.encoder, prepared_pairs), self._rival_features(texts)]
        if self.wording:
            found += [self.wording.features(*texts), self.associations.likeness(*texts)[:, None]]
        return np.hstack(found, dtype=float)

    def _rival_features(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """For each side, how well it does with other texts: in the network, then in the evidence."""
        encoder = self.encoder
        assert encoder
        estimates = [lambda side, own: self.rivals.strength(side, encoder.vectors(own))]
        if self.wording:
            estimates += [self.wording.by_chance, self.associations.by_chance]
        sides = [pd.factorize(np.array(own, object)) for own in texts]
        return -np.column_stack(
            [
                estimate(side, distinct.tolist())[rows]
                for estimate in estimates
                for side, (rows, distinct) in enumerate(sides)
            ]
        )

    def split(self, prepared: PreparedPair) -> tuple[dict[str, float], Meetings | None]:
        """The pair's calibrated log-odds by source and, unless the paper's head gave them, by word.

        The words share out `network`, `wording` and `associations`. `rivals` is what the two texts
        lose by suiting more others than usual, and `base` is what every pair starts from.
        """
        line = self.calibration
        weights = line.slope * np.array(self.blend.weights)
        if self.encoder is None:
            return {
                "base": line.intercept,
                "network": float(self.features([prepared])[0] @ weights),
            }, None
        sides = [SideWords.of(prepared, side) for side in (QUESTION, ANSWER)]
        texts = [text.original for text in prepared.texts]
        [strengths] = self._rival_features([[text] for text in texts])
        ends = len(COMPARISONS), len(COMPARISONS) + len(strengths)
        of_network, of_rivals, of_evidence = np.split(weights, ends)
        usual, usual_rivals, _ = np.split(np.array(self.blend.usual), ends)
        by_piece, spans = inference.meetings(self.encoder, prepared, usual)
        asked, answered = map(SideWords.of_pieces, sides, spans)
        met = asked.T @ np.tensordot(of_network, by_piece, 1) @ answered
        base = (
            line.intercept + of_rivals @ usual_rivals + (of_network @ usual if by_piece.size else 0)
        )
        rivals = (strengths - usual_rivals) @ of_rivals
        shares = {"base": float(base), "network": float(met.sum()), "rivals": float(rivals)}
        unmet = [np.zeros(size) for size in met.shape]
        if self.wording:
            words = [side.original for side in sides]
            repeated, unmet = self.wording.by_word(texts, words, met.shape, of_evidence[:-1])
            associated = of_evidence[-1] * self.associations.by_word(texts, words, met.shape)
            shares["wording"] = float(repeated.sum() + sum(map(np.sum, unmet)))
            shares["associations"] = float(associated.sum())
            met += repeated + associated
        return shares, Meetings(sides, met, unmet)

    def attention(self, prepared: PreparedPair) -> Attention | None:
        """The keyword layer's attention, or None if the model has no such layer."""
        if self.network.keyword_layer is None:
            return None
        if self.encoder:
            return inference.attention_within_sides(self.encoder, prepared)
        return inference.joint_attention(self.network, self.settings, prepared)

    def fill_caches(self, texts: Sequence[str], cache: Path, progress: Progress = silent) -> None:
        """Encode and segment these texts once, into the folder `cache`, which is read from now on."""
        texts = list(map(readable, texts))
        if self.encoder:
            self.encoder.fill_cache(texts, cache, progress)
        self.preprocessor.segmenter.fill_cache(list(map(fold, texts)), cache, progress)

    @contextmanager
    def large_caches(self, room: int = 2 * TEXTS_AT_ONCE) -> Iterator[None]:
        """Let the in-memory caches hold `room` texts until the `with` block ends."""
        with ExitStack() as stack:
            for owner in filter(None, [self.preprocessor, self.encoder]):
                stack.enter_context(owner.text_cache.enlarged(room))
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
