"""A linear model over lexical and semantic features of a pair.

It supplies what a frozen encoder cannot learn from a few thousand pairs.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors.numpy import save_file
from safetensors.torch import load_file  # Which maps the file, where NumPy's loader copies it.
from threadpoolctl import ThreadpoolController

from core.kkbert.backbone import EncodedText, FrozenLayers
from core.kkbert.batch_cache import BatchCache
from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.keys import text_keys
from core.kkbert.known_matches import KnownMatches, SideFeatures, StoredMatches
from core.kkbert.match_statistics import MatchStatistics
from core.kkbert.preprocessing import AnalysedText, PreparedPair
from core.kkbert.vectorizer import TextVectorizer

FILE = "evidence.safetensors"
CACHED_PAIRS = 16
MOST_WHITENED_TEXTS = 3000
KEYWORD_FEATURES = ["on both sides", "on one side", "of the question", "of the answer"]
GRAPH_FEATURES = ["tails across", "tails within", "shared heads", "heads of the question alone"]

# For small products, waking threads takes longer than the work.
_THREADS = ThreadpoolController()
FEW_PAIRS = 200


def folded_keys(texts: Sequence[AnalysedText]) -> np.ndarray:
    """A 64-bit hash of each folded text, by which a text is recognised among the known matches."""
    return text_keys([text.folded for text in texts])


class EvidenceModel:
    """Computes a pair's features, and turns them into log-odds.

    Without `frozen` the features are lexical only. `weights` has one value for each feature and
    then the bias. `centres` has each feature's mean on the training pairs.
    """

    def __init__(
        self,
        vectorizer: TextVectorizer,
        known_matches: KnownMatches,
        frozen: FrozenLayers | None,
        weights: np.ndarray | None = None,
        centres: np.ndarray | None = None,
    ) -> None:
        self.vectorizer, self.known_matches, self.frozen = vectorizer, known_matches, frozen
        self.weights = np.zeros(0) if weights is None else weights
        self.centres = np.zeros(0) if centres is None else centres
        # What-ifs change a pair's keywords and triples, and seldom its texts.
        self._pair_cache: BatchCache[tuple[AnalysedText, AnalysedText], np.ndarray] = BatchCache(
            CACHED_PAIRS
        )

    @classmethod
    def from_matches(
        cls,
        texts: Sequence[AnalysedText],
        matches: Sequence[Sequence[AnalysedText]],
        frozen: FrozenLayers | None,
    ) -> "EvidenceModel":
        """Build the features from training texts. The weights are fitted separately.

        `matches` has two lists of equal length: the known matches' questions, and their answers.
        """
        vectorizer = TextVectorizer.fit(
            texts, _encoded(frozen, texts[:: 1 + len(texts) // MOST_WHITENED_TEXTS])
        )
        seen = [vectorizer.of(side, _encoded(frozen, side)) for side in matches]
        return cls(vectorizer, StoredMatches(list(map(folded_keys, matches)), seen), frozen)

    @classmethod
    def load(cls, folder: Path, frozen: FrozenLayers | None) -> "EvidenceModel":
        """Read it from a model's folder. Pass `frozen` only if it was trained with frozen layers."""
        sections: dict[str, dict[str, np.ndarray]] = {"views": {}, "precedents": {}, "linear": {}}
        for key, values in load_file(folder / FILE).items():
            section, name = key.split("/", 1)
            sections[section][name] = values.numpy()
        stored = (
            MatchStatistics if MatchStatistics.COUNT in sections["precedents"] else StoredMatches
        )
        known_matches = stored.from_arrays(sections["precedents"])
        return cls(TextVectorizer(sections["views"]), known_matches, frozen, **sections["linear"])

    def save(self, folder: Path) -> None:
        """Write it into a model's folder."""
        sections = {
            "views": self.vectorizer.tables,
            "precedents": self.known_matches.arrays(),
            "linear": {"weights": self.weights, "centres": self.centres},
        }
        arrays = {
            f"{section}/{name}": np.ascontiguousarray(values)
            for section, entries in sections.items()
            for name, values in entries.items()
        }
        save_file(arrays, folder / FILE)

    def features(self, prepared_pairs: Sequence[PreparedPair]) -> np.ndarray:
        """Return [pairs, features]. The last columns are `KEYWORD_FEATURES`, then `GRAPH_FEATURES`."""
        of_texts = self._pair_cache.get_many(
            [each.texts for each in prepared_pairs], self._text_features
        )
        of_pairs = [_keywords(each) + _graph(each) for each in prepared_pairs]
        return np.hstack([of_texts, of_pairs], dtype=np.float32)

    def shares(self, features: np.ndarray) -> np.ndarray:
        """[pairs, 3]: the log-odds from the texts, from the keywords and from the graph."""
        terms = (features - self.centres) * self.weights[:-1]
        graph = terms.shape[1] - len(GRAPH_FEATURES)
        shares = np.add.reduceat(terms, [0, graph - len(KEYWORD_FEATURES), graph], axis=1)
        shares[:, 0] += self.weights[-1]
        return shares

    def _text_features(self, pairs: list[tuple[AnalysedText, AnalysedText]]) -> np.ndarray:
        texts, rows = [], []
        for side in (QUESTION, ANSWER):
            own = [pair[side] for pair in pairs]
            _, first, inverse = np.unique(folded_keys(own), return_index=True, return_inverse=True)
            texts.append([own[at] for at in first])
            rows.append(inverse)
        with _THREADS.limit(limits=1 if len(pairs) < FEW_PAIRS else None, user_api="blas"):
            sides = [self._side_features(side, own) for side, own in enumerate(texts)]
        columns = list(self.known_matches.compare(sides, rows).values())
        columns += [
            np.log1p([len(t.folded) for t in own])[at] for own, at in zip(texts, rows, strict=True)
        ]
        if self.frozen:
            with _THREADS.limit(limits=1, user_api="blas"):
                columns.append(self._soft_matches(texts, rows))
        return np.column_stack(columns)

    def _side_features(self, side: int, texts: Sequence[AnalysedText]) -> SideFeatures:
        matrices = self.vectorizer.of(texts, _encoded(self.frozen, texts))
        return self.known_matches.side_features(side, folded_keys(texts), matrices)

    def _soft_matches(self, texts: list[list[AnalysedText]], rows: list[np.ndarray]) -> np.ndarray:
        """How close each piece is to the nearest piece of the other side, as in BERTScore."""
        asked, answered = (_encoded(self.frozen, own) or [] for own in texts)
        questions, found = list(map(self.vectorizer.pieces, asked)), np.zeros((len(rows[0]), 2, 3))
        for answer, pairs in pd.Series(rows[ANSWER]).groupby(rows[ANSWER]).indices.items():
            pieces, weights = self.vectorizer.pieces(answered[answer])
            for at in pairs:
                other, other_weights = questions[rows[QUESTION][at]]
                if (likeness := other @ pieces.T).size:
                    found[at] = (
                        _match_scores(likeness.max(1), other_weights),
                        _match_scores(likeness.max(0), weights),
                    )
        return found.reshape(len(found), -1)


def _encoded(
    frozen: FrozenLayers | None, texts: Sequence[AnalysedText]
) -> list[EncodedText] | None:
    if frozen is None:
        return None
    found = frozen.encode([text.original for text in texts])
    return [found[text.original] for text in texts]


def _match_scores(nearest: np.ndarray, weights: np.ndarray) -> tuple[float, float, float]:
    squares = weights**2
    return (
        nearest @ weights / (weights.sum() + 1e-6),
        nearest**3 @ squares / (squares.sum() + 1e-6),
        np.sort(nearest * weights)[-3:].sum() / 3,
    )


def _keywords(prepared: PreparedPair) -> list[float]:
    texts, both, one = [text.folded for text in prepared.texts], 0, 0
    repeats: list[list[float]] = [[], []]
    for keyword in prepared.keywords:
        sides = [side for side, text in enumerate(texts) if keyword in text]
        both += len(keyword) * (len(sides) == 2)
        one += len(keyword) * (len(sides) == 1)
        for side in sides:
            repeats[side].append(sum(each in texts[1 - side] for each in keyword) / len(keyword))
    return [math.log1p(both), math.log1p(one), *(sum(own) / (1 + len(own)) for own in repeats)]


def _graph(prepared: PreparedPair) -> list[float]:
    across = sum(
        bool(each.found and each.found.side != each.mention.side) for each in prepared.kept
    )
    asked, answered = (text.mentions.keys() for text in prepared.texts)
    counts = across, len(prepared.kept) - across, len(asked & answered), len(asked - answered)
    return list(map(math.log1p, counts))
