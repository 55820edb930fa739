"""Entity features that need no training: from names, contexts, co-occurrence and pictures.

Each is fitted to at most a block of the entities, and then computed block by block.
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
from core.multiexpan.backbone import MOST_CLUSTERED, FeatureExtractor
from core.multiexpan.blend import blend, lookalikes
from core.multiexpan.corpus import TOKEN, Corpus
from core.multiexpan.settings import Backbones
from core.multiexpan.space import Space, SpaceMetadata
from core.multiexpan.vectors import (
    BLOCK,
    SIGNAL_WIDTH,
    as_signal,
    blocks,
    by_blocks,
    fit_whitening,
    sample_rows,
    sum_by_entity,
    two_means,
    unit,
)
from core.search import VectorIndex

PICTURES_PER_ENTITY = 4
SMALLEST_SENSE = 3
MOST_AMBIGUOUS = 30
NO_TERM_TWICE = "empty vocabulary", "no terms remain", "documents than min_df"
"""How scikit-learn says that no term occurs in two documents."""


class RawFeatures(NamedTuple):
    """One signal's features before whitening.

    `compute` gives a dense or sparse row for each of some entities, given in ascending order.
    `sample` has the rows of the entities that the features were fitted to.
    """

    compute: Callable[[np.ndarray], Any]
    sample: Any

    def of(self, rows: np.ndarray, count: int) -> Any:
        """The features of these rows. `count` is the number of entities in the corpus."""
        return self.sample[rows] if self.sample.shape[0] == count else self.compute(rows)


def pretrained_space(
    extractor: FeatureExtractor, backbones: Backbones, complete: bool, source: str
) -> Space:
    """Build a space with no training. Unless `complete`, it uses names alone and takes seconds."""
    corpus, progress = extractor.corpus, extractor.progress
    if len(corpus) > BLOCK:  # One bar over all the blocks says more than one for each.
        extractor = replace(extractor, progress=silent)
    signals, whitenings = {}, {}
    for name, raw in _raw_features(extractor, backbones, complete):
        whitenings[name] = fit_whitening(raw.sample)
        signals[name] = _signal(raw, whitenings[name], len(corpus), progress)
    progress(tr_noop("Building the index"), 0, 1)
    backbone = backbones.for_contexts(corpus.is_chinese)
    ambiguous = _ambiguous(extractor, backbone) if "context" in signals else []
    return space_of(
        corpus, signals, whitenings, source=source, backbone=backbone, ambiguous=ambiguous
    )


def space_of(
    corpus: Corpus,
    signals: dict[str, np.ndarray],
    whitenings: dict[str, np.ndarray],
    **metadata: Any,
) -> Space:
    """Blend the signals and index the result. Further keywords are fields of `SpaceMetadata`."""
    vectors, groups = blend(signals)
    own = SpaceMetadata(lookalikes=lookalikes(signals, vectors, groups), **metadata)
    return Space(corpus.rows, VectorIndex.build(vectors), signals, whitenings, own)


def context_words(corpus: Corpus) -> RawFeatures:
    """TF-IDF of each entity's sentences with its own mention taken out."""

    def documents(rows: np.ndarray) -> list[str]:
        mentions, parts = corpus.mentions_of(rows), {row: list[str]() for row in rows.tolist()}
        columns = (mentions[name].tolist() for name in ("entity", "start", "end"))
        texts = corpus.sentences.take(mentions["sentence"])
        for text, row, start, end in zip(texts, *columns, strict=True):
            parts[row] += text[:start], text[end:]
        return list(map(" ".join, parts.values()))

    return _tfidf(documents, len(corpus), token_pattern=TOKEN, stop_words="english")


def _raw_features(
    extractor: FeatureExtractor, backbones: Backbones, complete: bool
) -> Iterator[tuple[str, RawFeatures]]:
    corpus, chinese = extractor.corpus, extractor.corpus.is_chinese

    def encoded(read: Callable[..., np.ndarray], backbone: str, sample: np.ndarray) -> RawFeatures:
        return RawFeatures(partial(read, backbone=backbone), read(sample, backbone))

    some, lengths = sample_rows(len(corpus)), (1, 3) if chinese else (3, 5)
    yield "name", encoded(extractor.names, backbones.for_contexts(chinese), some)
    spelling = _tfidf(corpus.names.take, len(corpus), analyzer="char_wb", ngram_range=lengths)
    yield "spelling", _reduced(spelling)
    if not complete:
        return
    yield "meaning", encoded(extractor.names, backbones.for_names(chinese), some)
    if len(corpus.mentions):
        mentioned = _some_with(corpus.sentence_counts)
        yield (
            "context",
            encoded(extractor.entity_contexts, backbones.for_contexts(chinese), mentioned),
        )
        yield "words", _reduced(context_words(corpus))
        yield "company", _reduced(_cooccurrence(corpus))
    if len(pictured := _some_with(corpus.is_pictured)):
        read = partial(_pictures, extractor, corpus.images[pictured[0]][0])
        yield "picture", encoded(read, backbones.picture_backbone, pictured)


def _some_with(counts: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(counts)
    return rows[sample_rows(len(rows))]


def _signal(raw: RawFeatures, whitening: np.ndarray, count: int, progress: Progress) -> np.ndarray:
    def compute(rows: np.ndarray) -> np.ndarray:
        progress(tr_noop("Describing each entity"), int(rows[0]), count)
        return as_signal(raw.of(rows, count), whitening)

    return by_blocks(count, compute, np.int8)


def _pictures(
    extractor: FeatureExtractor, any_image: str, rows: np.ndarray, backbone: str
) -> np.ndarray:
    """`any_image` gives the width, should none of these rows have a picture."""
    owned = [names[:PICTURES_PER_ENTITY] for names in extractor.corpus.images.take(rows)]
    found = extractor.pictures([any_image, *(name for names in owned for name in names)], backbone)
    owners = np.repeat(np.arange(len(rows)), list(map(len, owned)))
    return sum_by_entity(unit(np.concatenate(found))[1:], owners, len(rows))


def _cooccurrence(corpus: Corpus) -> RawFeatures:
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
    sample = weighting.fit_transform(shared(sample_rows(len(corpus))))
    return RawFeatures(lambda rows: weighting.transform(shared(rows)), sample)


def _tfidf(
    documents: Callable[[np.ndarray], list[str]], count: int, **options: object
) -> RawFeatures:
    vectorizer = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32, **options)
    try:
        sample = vectorizer.fit_transform(documents(sample_rows(count)))
    except ValueError as error:
        if not any(words in str(error) for words in NO_TERM_TWICE):
            raise
        nothing = sparse.csr_matrix((count, 1), dtype=np.float32)
        return RawFeatures(nothing.__getitem__, nothing)
    return RawFeatures(lambda rows: vectorizer.transform(documents(rows)), sample)


def _reduced(raw: RawFeatures) -> RawFeatures:
    width = min(3 * SIGNAL_WIDTH // 2, *raw.sample.shape)
    axes = np.ascontiguousarray(randomized_svd(raw.sample, width, n_iter=3, random_state=0)[2].T)
    return RawFeatures(lambda rows: raw.compute(rows) @ axes, raw.sample @ axes)


def _ambiguous(extractor: FeatureExtractor, backbone: str) -> list[int]:
    """The rows whose contexts fall most clearly into two groups."""
    corpus, gaps = extractor.corpus, {}
    attested = np.flatnonzero(corpus.sentence_counts >= 2 * SMALLEST_SENSE)
    for block in blocks(len(attested)):
        samples = corpus.samples(attested[block])
        vectors = extractor.contexts(samples, backbone)
        vectors = unit(vectors - vectors.mean(0))
        for row, positions in samples.groupby("entity").indices.items():
            if (side := two_means(own := vectors[positions])).sum() >= SMALLEST_SENSE:
                likeness, together = own @ own.T, side == side[:, None]
                # Near-copies of one sentence make a tight group, and no second sense.
                within = likeness[together & (likeness < 0.8)]
                gaps[int(row)] = within.sum() / max(len(within), 1) - 2 * likeness[~together].mean()
    rows = sorted(gaps, key=gaps.__getitem__, reverse=True)[:MOST_AMBIGUOUS]
    if rows:  # The Senses view opens on the first, and then needs no model.
        extractor.contexts(corpus.mentions_of(np.array(rows[:1]))[:MOST_CLUSTERED], backbone)
    return rows
