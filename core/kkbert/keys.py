"""64-bit hashes of texts, by which a million pairs are compared with no Python object for each."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

TEXTS_AT_ONCE = 20_000


def text_keys(texts: Sequence[str] | pd.Series) -> np.ndarray:
    """A 64-bit hash of each text. Stored predictions use these, so the hash must never change."""
    column, keys = pa.array(texts, pa.large_string()), np.empty(len(texts), np.uint64)
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        encoded = column[start : start + TEXTS_AT_ONCE].cast(pa.large_binary())
        keys[start : start + len(encoded)] = pd.util.hash_array(
            encoded.to_numpy(zero_copy_only=False), categorize=False
        )
    return keys


def combine_keys(questions: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Pairs' keys from the keys of their two sides. Swapping the sides gives another key."""
    return questions * np.uint64(3) + answers


def pair_keys(pairs: pd.DataFrame) -> np.ndarray:
    """The key of each row of a table that has the columns `question` and `answer`."""
    return combine_keys(text_keys(pairs["question"]), text_keys(pairs["answer"]))
