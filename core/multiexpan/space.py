"""The default ranking: one vector an entity, blended from all signals and searched with FAISS."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from core.common.frames import open_table
from core.common.language import tr_noop
from core.common.saved import Saved
from core.multiexpan.columns import Column, Rows
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from core.multiexpan.vectors import one_thread, ridge
from core.search import VectorIndex

INDEX, ROWS = "space.faiss", "rows.arrow"
VECTOR = "vector"

# Each signal's modality and weight. The weights were chosen on half the classes of three corpora.
SIGNALS = {
    "name": (tr_noop("name"), 0.5),
    "meaning": ("name", 2.0),
    "spelling": ("name", 1.0),
    "context": (tr_noop("context"), 1.5),
    "words": ("context", 1.0),
    "company": ("context", 0.5),
    "picture": (tr_noop("image"), 2.5),
    "multiexpan": (tr_noop("model"), 1.0),
}

# A rejection's target is 0 and not -1: it was proposed because it is near the class, and pushing
# harder takes members away with it. A hard negative is trusted more instead.
PENALTIES = {MEMBER: 1.0, NOT_MEMBER: 1.0, HARD_NEGATIVE: 0.5}
LEARNED_WEIGHT = 2
"""Of a fully trusted learned class in a query, beside 1 for the query's own judgements."""
NARROW_CLASS = 30
"""A learned class with more members is trusted less: three drugs seldom stand for all chemicals."""

Judgements = Mapping[int, str]
"""A judgement for each of some rows."""
RowNumbers = Sequence[int] | np.ndarray


class SpaceMetadata(Saved, frozen=True):
    """What is stored with a space's vectors.

    source: the cache folder of the untrained signals. backbone: what encoded names and contexts.
    lookalikes, ambiguous: rows that may be synonyms, or may have two senses; the likeliest first.
    learned: for each class that the model was trained on, its judgements by entity id.
    """

    file = "space.json"

    source: str
    backbone: str
    lookalikes: list[tuple[int, int]]
    ambiguous: list[int]
    learned: Sequence[dict[str, str]] = ()


class _Arrays(Mapping[str, np.ndarray]):
    """A folder's arrays by signal. Each use maps the file anew, so that memory is given back."""

    def __init__(self, folder: Path, kind: str) -> None:
        paths = {name: folder / f"{kind}-{name}.npy" for name in SIGNALS}
        self._paths = {name: path for name, path in paths.items() if path.exists()}

    def __getitem__(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self._paths[name], mmap_mode="r"))

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


@dataclass(frozen=True, eq=False)
class Space:
    """One vector for each entity, in a FAISS index, with the signals that it was blended from.

    `added` has the `VECTOR` and the signals of rows that came after the index was built. Its rows
    need not be the corpus's rows: convert between them by entity id.
    """

    rows: Rows
    index: VectorIndex
    signals: Mapping[str, np.ndarray]
    whitenings: Mapping[str, np.ndarray]
    metadata: SpaceMetadata
    added: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Space":
        """Open the space in a folder. Its files are memory-mapped."""
        return cls(
            Rows(open_table(folder / ROWS)),
            VectorIndex.load(folder / INDEX),
            _Arrays(folder, "signal"),
            _Arrays(folder, "whitening"),
            SpaceMetadata.load(folder),
        )

    def save(self, folder: Path) -> None:
        """Write the space into a folder. The rows in `added` are not written."""
        folder.mkdir(exist_ok=True)
        self.rows.save(folder / ROWS)
        self.index.save(folder / INDEX)
        self.metadata.save(folder)
        for kind, arrays in {"signal": self.signals, "whitening": self.whitenings}.items():
            for name, array in arrays.items():
                np.save(folder / f"{kind}-{name}.npy", array)

    def with_metadata(self, **metadata: Any) -> "Space":
        """A copy with these fields of `metadata` replaced."""
        return replace(self, metadata=self.metadata.model_copy(update=metadata))

    @property
    def ids(self) -> Column[str]:
        """Each row's entity id."""
        return self.rows.ids

    @cached_property
    def learned_entities(self) -> frozenset[str]:
        """The ids of the entities whose judgements were trained on. Never score the model on these."""
        return frozenset().union(*self.metadata.learned)

    def vectors(self, rows: RowNumbers) -> np.ndarray:
        """The blended vectors of these rows, [rows, width]."""
        return self._with_added(VECTOR, rows, self.index.vectors(self._indexed(rows)))

    def signal(self, name: str, rows: RowNumbers) -> np.ndarray:
        """One signal's vectors for these rows. An entity that lacks the signal has zeros."""
        stored = self.signals[name][self._indexed(rows)]
        return self._with_added(name, rows, stored.astype(np.float32))

    def by_row(self, judgements: Mapping[str, str]) -> dict[int, str]:
        """Turn judgements by entity id into judgements by row. Unknown entities are left out."""
        found = dict(zip(self.rows.find(judgements).tolist(), judgements.values(), strict=True))
        found.pop(-1, None)
        return found

    def query(self, judgements: Judgements) -> np.ndarray:
        """The direction that scores members near 1 and rejections near 0.

        It leans towards the learned class that these judgements agree with most, if there is one.
        """
        closest, trust = self._closest(judgements)
        own, weight = self._fit(judgements), LEARNED_WEIGHT * trust
        if not trust:
            return own
        if closest not in self._learned_queries:
            self._learned_queries[closest] = self._fit(self._learned_rows[closest])
        return (own + weight * self._learned_queries[closest]) / (1 + weight)

    def closest_learned(self, judgements: Judgements) -> tuple[Judgements, float]:
        """The learned class that these judgements agree with most, and how far, from 0 to 1."""
        closest, trust = self._closest(judgements)
        return self._learned_rows[closest] if trust else {}, trust

    def rank(
        self, judgements: Judgements, top: int, hidden: Collection[int] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `top` best rows that are neither judged nor hidden, and their scores."""
        return self.nearest(self.query(judgements), top, [*judgements, *hidden])

    def nearest(
        self, direction: np.ndarray, top: int, left_out: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `top` rows that score highest along `direction`, and their scores, best first."""
        rows, scores = self.index.search(direction, top + len(left_out))
        if self.added:
            rows = np.append(rows, np.arange(len(self.index), len(self.rows)))
            scores = np.append(scores, self.added[VECTOR] @ direction)
        kept = np.flatnonzero(~np.isin(rows, left_out))
        best = kept[np.argsort(-scores[kept], kind="stable")[:top]]
        return rows[best], scores[best]

    def shares(self, members: RowNumbers, rows: RowNumbers) -> dict[str, np.ndarray]:
        """Each modality's part, from 0 to 1, in each row's likeness to the members."""
        parts: dict[str, np.ndarray] = {}
        for name in self.signals:
            modality, weight = SIGNALS[name]
            own, theirs = np.split(self.signal(name, [*rows, *members]), [len(rows)])
            parts[modality] = parts.get(modality, 0) + weight * (own @ theirs.mean(0)).clip(0)
        total = np.maximum(sum(parts.values()), 1e-9)
        return {modality: part / total for modality, part in parts.items()}

    def _closest(self, judgements: Judgements) -> tuple[int, float]:
        members = sum(value == MEMBER for value in judgements.values())
        agreed = np.array([max(0, _agreement(judgements, own)) for own in self._learned_rows])
        if not agreed.any():
            return 0, 0.0
        # 1 when all the members are known members and nothing contradicts; it falls off quickly.
        trust = (agreed / max(members, 2)) ** 2 * np.minimum(1, NARROW_CLASS / self._learned_sizes)
        closest = int(trust.argmax())
        # What the judgements already say of that class must not count twice.
        return closest, float(trust[closest] * (1 - agreed[closest] / self._learned_sizes[closest]))

    def _indexed(self, rows: RowNumbers) -> np.ndarray:
        return np.asarray(rows, int).clip(max=len(self.index) - 1)

    def _with_added(self, name: str, rows: RowNumbers, values: np.ndarray) -> np.ndarray:
        if self.added:
            beyond = np.asarray(rows, int) - len(self.index)
            values[beyond >= 0] = self.added[name][beyond[beyond >= 0]]
        return values

    @cached_property
    def _learned_rows(self) -> list[dict[int, str]]:
        return list(map(self.by_row, self.metadata.learned))

    @cached_property
    def _learned_sizes(self) -> np.ndarray:
        return np.array([max(1, list(own.values()).count(MEMBER)) for own in self._learned_rows])

    @cached_property
    def _learned_queries(self) -> dict[int, np.ndarray]:
        return {}

    @one_thread()
    def _fit(self, judgements: Judgements) -> np.ndarray:
        examples = self.vectors(list(judgements))
        targets = np.array([value == MEMBER for value in judgements.values()], np.float32)
        penalties = np.array([PENALTIES[value] for value in judgements.values()])
        return ridge(examples, targets, penalties)


def _agreement(judgements: Judgements, known: Judgements) -> int:
    """The members that both have, less the entities on which they contradict each other."""
    agreement = 0
    for row in judgements.keys() & known.keys():
        ours, theirs = judgements[row] == MEMBER, known[row] == MEMBER
        agreement += (ours and theirs) - (ours != theirs)
    return agreement
