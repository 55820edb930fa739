"""Fits `Associations` by regularised kernel CCA (Hardoon, Szedmak and Shawe-Taylor, 2004)."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd

from core.kkbert.associations import Associations, term_rows
from core.kkbert.hashing import unit
from core.kkbert.injection import SIDES
from training.export import FEWEST_TEXTS

MOST_MATCHES, FEWEST_MATCHES = 4000, 200
MOST_DIMENSIONS = 96
PENALTY = 10
"""In units of a text's mean squared length."""


def fit_associations(matches: pd.DataFrame) -> Associations:
    """Fit on `distinct_matches`. With too few, every pair's cosine is 0.

    A term needs five texts, and there is one dimension for five matches, so none gives a text away.
    """
    texts = [matches[side][:MOST_MATCHES].tolist() for side in SIDES]
    sides = list(map(_Side.of, texts))
    shared = np.zeros((len(texts[0]), 0), np.float32)
    if len(matches) >= FEWEST_MATCHES:
        width = min(MOST_DIMENSIONS, len(matches) // FEWEST_TEXTS)
        agreement = sides[0].fitted @ sides[1].fitted
        shared = randomized_svd(agreement + agreement.T, width, random_state=0)[0]
    found = Associations({})
    for at, (side, own) in enumerate(zip(sides, texts, strict=True)):
        found.tables |= {f"{at}/terms": side.terms, f"{at}/vectors": side.vectors(shared)}
        vectors = found.vectors(at, own)
        found.tables[f"{1 - at}/partners"] = vectors.T @ vectors / len(vectors)
    return found


class _Side(NamedTuple):
    """A ridge regression from the questions' or the answers' terms, to any value of their matches.

    `rows` are TF-IDF. Each is centred by taking off its sum times `usual`, the mean share of each
    term, so that a text's vector stays a plain sum over its terms.
    """

    terms: np.ndarray
    rarity: np.ndarray
    rows: sparse.csr_array
    usual: np.ndarray
    inverse: np.ndarray
    fitted: np.ndarray
    """[texts, texts], from the values to the regression's estimates of them."""

    @classmethod
    def of(cls, texts: list[str]) -> "_Side":
        rows = term_rows(texts)
        terms = np.flatnonzero((holders := rows.sum(0)) >= FEWEST_TEXTS)
        rarity = np.log((len(texts) + 2) / holders[terms])
        rows = unit(sparse.csr_array(rows[:, terms] * rarity))
        sums, usual = rows.sum(1), rows.sum(0) / max(rows.sum(), 1e-9)
        shift = np.outer(sums, rows @ usual - sums * (usual @ usual) / 2)
        kernel = (rows @ rows.T).toarray() - shift - shift.T
        ridge, ones = PENALTY * kernel.diagonal().mean() + 1e-3, np.eye(len(texts), dtype="f4")
        inverse = linalg.inv(kernel + ridge * ones)
        return cls(terms, rarity, rows, usual, inverse, ones - ridge * inverse)

    def vectors(self, values: np.ndarray) -> np.ndarray:
        """[terms, dimensions], whose sums over a text's terms estimate these values of it."""
        duals = self.inverse @ values
        weights = self.rows.T @ duals - np.outer(self.usual, self.rows.sum(1) @ duals)
        found = self.rarity[:, None] * (weights - self.usual @ weights)
        # Only their directions count, and half precision is exact near 1.
        return np.ascontiguousarray(found / np.abs(found).max(initial=1e-9), np.float16)
