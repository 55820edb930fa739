"""Expansion at sizes beyond the real corpora, on clustered synthetic vectors.

python -m benchmarks.entities_scale paper      the window search beside the dense form
python -m benchmarks.entities_scale million    the default ranking over 1,000,000 entities
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from benchmarks.common import milliseconds, report, timed
from core.multiexpan.blend import WIDTH
from core.multiexpan.columns import TEXT, Rows
from core.multiexpan.questions import MEMBER, NOT_MEMBER
from core.multiexpan.space import Space, SpaceMetadata
from core.multiexpan.vectors import unit
from core.multiexpan.window import WindowSearch
from core.multiexpan.window_tables import build_window_search
from core.search import VectorIndex
from tests.tasks.entities.dense import dense_expand, dense_tables, synthetic_head


def paper(count=14_489, width=768, samples=8, classes=70):
    """MESED's number of entities and BERT-base's width."""
    head = synthetic_head(count, width, samples, classes)
    queries = [[first, first + classes, first + 2 * classes] for first in range(20)]
    with tempfile.TemporaryDirectory() as scratch:
        build_window_search(*head).save(Path(scratch) / "window")
        before = psutil.Process().memory_info()
        search = WindowSearch.load(Path(scratch) / "window")
        search.expand(queries[0], 102)
        after = psutil.Process().memory_info()
        ours, our_seconds = zip(
            *(timed(lambda q=q: search.expand(q, 102)) for q in queries), strict=True
        )
    p, z = dense_tables(*head)
    dense, dense_seconds = zip(
        *(timed(lambda q=q: dense_expand(p, z, q, 102)) for q in queries), strict=True
    )
    return {
        "index form": milliseconds(our_seconds),
        "dense": milliseconds(dense_seconds),
        "times faster": round(np.median(dense_seconds) / np.median(our_seconds), 1),
        "index form, MB resident": round((after.rss - before.rss) / 1e6),
        "of which mapped files": round((after.shared - before.shared) / 1e6),
        "dense, MB": round((p.nbytes + z.nbytes) / 1e6),
        "same results": np.mean(
            [len(set(a) & set(b)) / 102 for a, b in zip(ours, dense, strict=True)]
        ),
        "same ranks": np.mean(np.equal(ours, dense)),
    }


def million(count=1_000_000, clusters=5_000):
    random = np.random.default_rng(0)
    coarse = random.standard_normal((clusters // 25, WIDTH), np.float32)
    centres = coarse[np.arange(clusters) // 25] + random.standard_normal(
        (clusters, WIDTH), np.float32
    )
    vectors = random.standard_normal((count, WIDTH), np.float32)
    for block in np.split(vectors, count // clusters):
        block[:] = unit(1.5 * block + centres)
    index, build_seconds = timed(lambda: VectorIndex.build(vectors))
    ids = Rows(Rows.table(pa.chunked_array([np.arange(count)]).cast(TEXT)))
    space = Space(
        ids, index, {}, {}, SpaceMetadata(source="", backbone="", lookalikes=[], ambiguous=[])
    )
    seconds, exact_seconds, recalls = [], [], []
    for cluster in random.integers(clusters, size=60).tolist():
        judgements = {cluster + clusters * n: MEMBER for n in range(3)} | {
            (cluster + 1) % clusters: NOT_MEMBER
        }
        (rows, _), took = timed(lambda j=judgements: space.rank(j, 100))
        scores, exact_took = timed(lambda j=judgements: vectors @ space.query(j))
        scores[list(judgements)] = -np.inf
        recalls.append(np.isin(rows, np.argpartition(-scores, 100)[:100]).mean())
        seconds.append(took)
        exact_seconds.append(exact_took)
    return {
        "index": space.index.description,
        "build_s": round(build_seconds),
        "expansion": milliseconds(seconds),
        "exact scan": milliseconds(exact_seconds),
        "recall@100": round(np.mean(recalls), 3),
    }


if __name__ == "__main__":
    report({"paper": paper, "million": million}[sys.argv[1]]())
