"""A side after injection, as the `compact` network reads it: the text's pieces and each tail's.

The encoder reads the text and each tail alone, so their states serve every pair that has them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch

from core.kkbert.encoder import Tokens
from core.kkbert.injection import Injected
from core.kkbert.interaction import OWN, TAIL_ACROSS, TAIL_WITHIN, Sides
from core.kkbert.pieces import covered
from core.kkbert.preprocessing import PreparedPair, marks_in


class Spliced(NamedTuple):
    """One side, with a row a piece. `spans` are characters of the side after injection."""

    rows: np.ndarray
    ids: np.ndarray
    roles: np.ndarray
    origins: np.ndarray
    spans: np.ndarray


def encoded_texts(prepared_pairs: Iterable[PreparedPair], limit: int) -> list[str]:
    """The distinct texts that the encoder reads for these pairs: original sides, and tails."""
    sides = [side for prepared in prepared_pairs for side in prepared.sides]
    tails = [each.source.triple.tail for side in sides for each in side.opening(limit).insertions]
    return list(dict.fromkeys([*(side.original for side in sides), *tails]))


class Splicer:
    """Lays out sides over the states of `tokens`' texts, joined in that order."""

    def __init__(self, tokens: Mapping[str, Tokens], limit: int) -> None:
        self._tokens, self._limit = tokens, limit
        starts = np.cumsum([0, *(len(each.spans) for each in tokens.values())])
        self._starts = dict(zip(tokens, starts.tolist(), strict=False))

    def side(self, prepared: PreparedPair, side: int) -> Spliced:
        """The pieces of the pair's question or answer that stand for some character."""
        injected = prepared.sides[side]
        read = injected.opening(self._limit)
        parts = [(injected.original, _moved(read, self._tokens[injected.original].spans), OWN)]
        for start, source in read.insertions:
            origin = TAIL_ACROSS if source.found and source.found.side != side else TAIL_WITHIN
            parts.append(
                (source.triple.tail, self._tokens[source.triple.tail].spans + start, origin)
            )
        columns = [
            (
                self._starts[text] + np.arange(len(spans)),
                self._tokens[text].ids[1:-1],
                np.full(len(spans), origin),
                spans,
            )
            for text, spans, origin in parts
        ]
        rows, ids, origins, spans = map(np.concatenate, zip(*columns, strict=True))
        roles = covered(marks_in(injected, prepared.keywords, len(read.text)), spans).astype(int)
        if persons := [word for word, origin in prepared.keywords.items() if origin == "annotator"]:
            roles += covered(marks_in(injected, persons, len(read.text)), spans)
        is_text = spans[:, 1] > spans[:, 0]
        return Spliced(*(each[is_text] for each in (rows, ids, roles, origins, spans)))

    def distinct(
        self, prepared_pairs: Sequence[PreparedPair], side: int
    ) -> tuple[Sides, list[int]]:
        """The pairs' distinct questions or answers as a batch, and where each pair's is in it."""
        places: dict[bytes, int] = {}
        sides: list[Spliced] = []
        found = []
        for prepared in prepared_pairs:
            own = self.side(prepared, side)
            key = np.concatenate([own.rows, own.roles, own.origins]).tobytes()
            if places.setdefault(key, len(sides)) == len(sides):
                sides.append(own)
            found.append(places[key])
        return packed(sides), found


def packed(sides: Sequence[Spliced]) -> Sides:
    """Put sides end to end, for the network."""
    columns = zip(*(side[:-1] for side in sides), strict=True)
    lengths = torch.tensor([len(side.rows) for side in sides])
    rows, ids, roles, origins = (torch.from_numpy(np.concatenate(each)) for each in columns)
    return Sides(rows, ids, roles, origins, lengths)


def _moved(side: Injected, spans: np.ndarray) -> np.ndarray:
    """Spans of the original text as spans of the injected one. None reaches over a tail."""
    if not side.insertions:
        return spans
    places = np.flatnonzero([origin is not None for origin in [*side.origins(), 0]])
    first, stop = places[spans[:, 0]], places[np.maximum(spans[:, 1] - 1, 0)] + 1
    return np.stack([first, np.minimum(stop, first + np.diff(spans)[:, 0]).clip(min=first)], 1)
