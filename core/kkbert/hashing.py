"""Texts as sparse rows of hashed terms. Many texts are counted at once, in NumPy."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from core.kkbert.text import fold

# Hashed, since a term that training never saw is the best evidence when both sides have it.
# scikit-learn's HashingVectorizer is several times slower (benchmarks/own_algorithms.py), and
# stored models are indexed by these buckets, so the hash function must never change.
BUCKET_BITS = 20
BUCKETS = 2**BUCKET_BITS
LENGTHS = {"characters": 1, "bigrams": 2}
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@cache
def _letter(code: int) -> int:
    """A letter or digit folded, and 0 for anything else."""
    folded = fold(chr(code))
    return ord(folded) if folded.isalnum() else 0


def letter_terms(text: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Where each of the `characters` and `bigrams` starts, and its bucket.

    No bigram spans punctuation or a space.
    """
    codes = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    letters = np.bincount(codes).astype(np.uint64)
    present = np.flatnonzero(letters)
    letters[present] = list(map(_letter, present.tolist()))
    is_letter = (letters := letters[codes]) > 0
    single, first = np.flatnonzero(is_letter), np.flatnonzero(is_letter[:-1] & is_letter[1:])
    return {
        "characters": (single, _buckets(letters[single])),
        "bigrams": (first, _buckets(letters[first] << 21 | letters[first + 1])),
    }


def letter_counts(texts: Sequence[str]) -> dict[str, sparse.csr_array]:
    """Count each text's `characters` and `bigrams`, in a sparse row."""
    starts, found = np.cumsum([0, *(len(text) + 1 for text in texts)]), {}
    for kind, (places, buckets) in letter_terms("\n".join(texts)).items():
        parts = np.ones(len(places), np.float32), buckets, places.searchsorted(starts)
        found[kind] = sparse.csr_array(parts, (len(texts), BUCKETS))
        found[kind].sum_duplicates()
    return found


def letter_presence(texts: Sequence[str]) -> dict[str, sparse.csr_array]:
    """`letter_counts` with 1 for every count."""
    return {
        kind: with_values(rows, np.ones(rows.nnz)) for kind, rows in letter_counts(texts).items()
    }


def terms_in_words(
    text: str, words: np.ndarray, size: int
) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """By kind: the text's distinct terms, and the share of each that lies in each word."""
    for kind, (places, buckets) in letter_terms(text).items():
        terms, rows, counts = np.unique(buckets, return_inverse=True, return_counts=True)
        rows, letters = np.tile(rows, LENGTHS[kind]), np.add.outer(range(LENGTHS[kind]), places)
        shares = 1 / (LENGTHS[kind] * counts[rows])
        yield terms, sparse.csr_array((shares, (rows, words[letters.ravel()])), (len(terms), size))


def _buckets(terms: np.ndarray) -> np.ndarray:
    """By Knuth's multiplicative hash, whose top bits are the well-mixed ones."""
    return (terms * _GOLDEN >> (64 - BUCKET_BITS)).astype(np.int32)


def idf(terms: np.ndarray, texts: int) -> np.ndarray:
    """Each bucket's inverse document frequency. `terms` joins the distinct terms of `texts` texts."""
    holders = np.bincount(terms % BUCKETS, minlength=BUCKETS)
    return np.log((texts + 2) / np.maximum(holders, 2)).astype(np.float16)


def tf_idf(counts: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """Weight rows of counts by the IDF table `rarity`, and scale them to unit length."""
    return unit(with_values(counts, (1 + np.log(counts.data)) * rarity[counts.indices]))


def unit(rows: Any) -> Any:
    """Scale the rows of a dense or sparse matrix to unit length. Rows of zeros stay zeros."""
    if not sparse.issparse(rows):
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
    lengths = np.sqrt(with_values(rows, rows.data**2).sum(1)) + 1e-9
    return with_values(rows, rows.data / np.repeat(lengths, np.diff(rows.indptr)))


def with_values(rows: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """A sparse matrix with the same non-zero places as `rows`, holding `values` instead."""
    return sparse.csr_array((values.astype(np.float32), rows.indices, rows.indptr), rows.shape)
