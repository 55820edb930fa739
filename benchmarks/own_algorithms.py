"""Times our t-SNE and our term hashing beside scikit-learn's, on the same made-up inputs.

python -m benchmarks.own_algorithms
"""

from functools import partial

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.manifold import TSNE, trustworthiness

from benchmarks.common import report, timed
from core.kkbert.hashing import BUCKETS, letter_counts
from core.multiexpan.tsne import PERPLEXITY, STEPS, tsne
from core.multiexpan.vectors import unit

REPEATS = 3
MAP_POINTS, TEXTS, TEXT_LENGTH = 300, 5000, 100


def fastest(action):
    """The action's result, and its least seconds in a few runs."""
    return min((timed(action) for _ in range(REPEATS)), key=lambda run: run[1])


def maps(random):
    """A full map: ten overlapping clusters of unit vectors, as wide as the entity space."""
    centres = random.normal(size=(10, 384))[random.integers(10, size=MAP_POINTS)]
    vectors = unit(centres + 2 * random.normal(size=centres.shape))
    theirs = partial(TSNE, perplexity=PERPLEXITY, max_iter=STEPS, random_state=0)
    methods = {name: theirs(method=name).fit_transform for name in ("barnes_hut", "exact")}
    runs = {
        name: fastest(partial(run, vectors)) for name, run in ({"ours": tsne} | methods).items()
    }
    return {
        name: {
            "ms": round(1000 * seconds),
            "times_ours": round(seconds / runs["ours"][1], 1),
            "trustworthiness": round(trustworthiness(vectors, points), 3),
        }
        for name, (points, seconds) in runs.items()
    }


def hashing(random):
    """One step of the answer index: characters and bigrams of Chinese texts."""
    codes = 0x4E00 + random.zipf(1.2, (TEXTS, TEXT_LENGTH)) % 3000
    texts = ["".join(map(chr, row)) for row in codes]
    theirs = HashingVectorizer(
        analyzer="char", ngram_range=(1, 2), n_features=BUCKETS, alternate_sign=False, norm=None
    )
    ours, other = (fastest(partial(run, texts))[1] for run in (letter_counts, theirs.transform))
    return {"ours_ms": round(1000 * ours), "scikit_learn_times_ours": round(other / ours, 1)}


if __name__ == "__main__":
    random = np.random.default_rng(0)
    report({"t-SNE": maps(random), "hashing": hashing(random)})
