"""Views of an entity that need no training: its name, its contexts, its company, its pictures.

Each is fitted to at most a block of the entities, and then worked out block by block.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from core.common.language import tr_noop
from core.common.progress import Progress, silent
from core.multiexpan.blend import blend, lookalikes
from core.multiexpan.corpus import TOKEN, Corpus
from core.multiexpan.frozen import MOST_CLUSTERED, Frozen
from core.multiexpan.settings import Backbones
from core.multiexpan.space import Notes, Space
from core.multiexpan.vectors import (
    BLOCK,
    SIGNAL_WIDTH,
    as_signal,
    blocks,
    by_blocks,
    fit_whitening,
    halves,
    spread,
    sum_by_entity,
    unit,
)
from core.search import VectorIndex

PICTURES_PER_ENTITY = 4
SMALLEST_SENSE = 3
MOST_AMBIGUOUS = 30
NO_TERM_TWICE = "empty vocabulary", "no terms remain", "documents than min_df"
"""How scikit-learn says that no term occurs in two documents."""


class View(NamedTuple):
    """`compute` gives a dense or sparse row for each of some entities, given in ascending order.

    `sample` holds those of the entities that the view was fitted to.
    """

    compute: Callable[[np.ndarray], Any]
    sample: Any

    def of(self, rows: np.ndarray, count: int) -> Any:
        """For these rows, of `count` in all."""
        return self.sample[rows] if self.sample.shape[0] == count else self.compute(rows)


def pretrained_space(frozen: Frozen, backbones: Backbones, complete: bool, source: str) -> Space:
    """Unless `complete`, from what can be had within seconds of an import."""
    corpus, progress = frozen.corpus, frozen.progress
    if len(corpus) > BLOCK:  # One bar over all the blocks says more than one for each.
        frozen = replace(frozen, progress=silent)
    signals, whitenings = {}, {}
    for name, view in _views(frozen, backbones, complete):
        whitenings[name] = fit_whitening(view.sample)
        signals[name] = _signal(view, whitenings[name], len(corpus), progress)
    progress(tr_noop("Building the index"), 0, 1)
    backbone = backbones.for_contexts(corpus.is_chinese)
    ambiguous = _ambiguous(frozen, backbone) if "context" in signals else []
    return space_of(
        corpus, signals, whitenings, source=source, backbone=backbone, ambiguous=ambiguous
    )


def space_of(
    corpus: Corpus, signals: dict[str, np.ndarray], whitenings: dict[str, np.ndarray], **notes: Any
) -> Space:
    vectors, groups = blend(signals)
    noted = Notes(lookalikes=lookalikes(signals, vectors, groups), **notes)
    return Space(corpus.rows, VectorIndex.build(vectors), signals, whitenings, noted)


def context_words(corpus: Corpus) -> View:
    """TF-IDF of each entity's sentences with its own mention taken out."""

    def documents(rows: np.ndarray) -> list[str]:
        mentions, parts = corpus.mentions_of(rows), {row: list[str]() for row in rows.tolist()}
        columns = (mentions[name].tolist() for name in ("entity", "start", "end"))
        texts = corpus.sentences.take(mentions["sentence"])
        for text, row, start, end in zip(texts, *columns, strict=True):
            parts[row] += text[:start], text[end:]
        return list(map(" ".join, parts.values()))

    return _tfidf(documents, len(corpus), token_pattern=TOKEN, stop_words="english")


def _views(frozen: Frozen, backbones: Backbones, complete: bool) -> Iterator[tuple[str, View]]:
    corpus, chinese = frozen.corpus, frozen.corpus.is_chinese

    def encoded(read: Callable[..., np.ndarray], backbone: str, sample: np.ndarray) -> View:
        return View(partial(read, backbone=backbone), read(sample, backbone))

    some, lengths = spread(len(corpus)), (1, 3) if chinese else (3, 5)
    yield "name", encoded(frozen.names, backbones.for_contexts(chinese), some)
    spelling = _tfidf(corpus.names.take, len(corpus), analyzer="char_wb", ngram_range=lengths)
    yield "spelling", _reduced(spelling)
    if not complete:
        return
    yield "meaning", encoded(frozen.names, backbones.for_names(chinese), some)
    if len(corpus.mentions):
        mentioned = _some_with(corpus.sentence_counts)
        yield "context", encoded(frozen.entity_contexts, backbones.for_contexts(chinese), mentioned)
        yield "words", _reduced(context_words(corpus))
        yield "company", _reduced(_company(corpus))
    if len(pictured := _some_with(corpus.is_pictured)):
        read = partial(_pictures, frozen, corpus.images[pictured[0]][0])
        yield "picture", encoded(read, backbones.picture_backbone, pictured)


def _some_with(counts: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(counts)
    return rows[spread(len(rows))]


def _signal(view: View, whitening: np.ndarray, count: int, progress: Progress) -> np.ndarray:
    def compute(rows: np.ndarray) -> np.ndarray:
        progress(tr_noop("Describing each entity"), int(rows[0]), count)
        return as_signal(view.of(rows, count), whitening)

    return by_blocks(count, compute, np.int8)


def _pictures(frozen: Frozen, any_image: str, rows: np.ndarray, backbone: str) -> np.ndarray:
    """`any_image` gives the width, should none of these rows have a picture."""
    owned = [names[:PICTURES_PER_ENTITY] for names in frozen.corpus.images.take(rows)]
    found = frozen.pictures([any_image, *(name for names in owned for name in names)], backbone)
    owners = np.repeat(np.arange(len(rows)), list(map(len, owned)))
    return sum_by_entity(unit(np.concatenate(found))[1:], owners, len(rows))


def _company(corpus: Corpus) -> View:
    """Which of the most mentioned entities share an entity's sentences."""

    def occurs(rows: np.ndarray) -> sparse.csr_matrix:
        mentions = corpus.mentions_of(rows)
        places = rows.searchsorted(mentions["entity"]), mentions["sentence"]
        ones = np.ones(len(mentions), np.float32)
        return sparse.csr_matrix((ones, places), (len(rows), len(corpus.sentences)))

    companions = occurs(np.sort(np.argsort(-corpus.sentence_counts)[:BLOCK])).T.tocsr()

    def shared(rows: np.ndarray) -> sparse.csr_matrix:
        return (occurs(rows) @ companions).log1p()

    weighting = TfidfTransformer()
    sample = weighting.fit_transform(shared(spread(len(corpus))))
    return View(lambda rows: weighting.transform(shared(rows)), sample)


def _tfidf(documents: Callable[[np.ndarray], list[str]], count: int, **options: object) -> View:
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32, **options)
    try:
        sample = vectorizer.fit_transform(documents(spread(count)))
    except ValueError as error:
        if not any(words in str(error) for words in NO_TERM_TWICE):
            raise
        nothing = sparse.csr_matrix((count, 1), dtype=np.float32)
        return View(nothing.__getitem__, nothing)
    return View(lambda rows: vectorizer.transform(documents(rows)), sample)


def _reduced(view: View) -> View:
    width = min(3 * SIGNAL_WIDTH // 2, *view.sample.shape)
    axes = np.ascontiguousarray(randomized_svd(view.sample, width, n_iter=3, random_state=0)[2].T)
    return View(lambda rows: view.compute(rows) @ axes, view.sample @ axes)


def _ambiguous(frozen: Frozen, backbone: str) -> list[int]:
    """The rows whose contexts fall most clearly into two groups."""
    corpus, gaps = frozen.corpus, {}
    attested = np.flatnonzero(corpus.sentence_counts >= 2 * SMALLEST_SENSE)
    for block in blocks(len(attested)):
        samples = corpus.samples(attested[block])
        vectors = frozen.contexts(samples, backbone)
        vectors = unit(vectors - vectors.mean(0))
        for row, positions in samples.groupby("entity").indices.items():
            if (side := halves(own := vectors[positions])).sum() >= SMALLEST_SENSE:
                likeness, together = own @ own.T, side == side[:, None]
                # Near-copies of one sentence make a tight group, and no second sense.
                within = likeness[together & (likeness < 0.8)]
                gaps[int(row)] = within.sum() / max(len(within), 1) - 2 * likeness[~together].mean()
    rows = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MOST_AMBIGUOUS]
    if rows:  # The Senses view opens on the first, and then needs no model.
        frozen.contexts(corpus.mentions_of(np.array(rows[:1]))[:MOST_CLUSTERED], backbone)
    return rows
