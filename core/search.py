"""Inner-product search over FAISS: exact when small, approximate when large, on a GPU if any."""

import math
import threading
from functools import cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from core.common.files import written_whole
from core.common.language import tr_noop

EXACT_LIMIT = 50_000
ADDED_AT_ONCE = 20_000
GPU_MAX_K = 2048
LISTS_PROBED = 48
TRAINING_VECTORS_PER_LIST = 40
# By whether the search is exact, and whether it is on a GPU.
DESCRIPTIONS = {
    (True, False): tr_noop("FAISS, exact search on the CPU"),
    (True, True): tr_noop("FAISS, exact search on the GPU"),
    (False, False): tr_noop("FAISS, approximate search on the CPU"),
    (False, True): tr_noop("FAISS, approximate search on the GPU"),
}

# A set of GPU resources reserves scratch memory, so all indexes share one. It serves one call at a
# time, even for reading or freeing. The garbage collector may free an index in a thread that already
# holds the lock.
_GPU_LOCK = threading.RLock()


@cache
def _gpu_resources() -> Any:
    return faiss.StandardGpuResources()


def gpu_card() -> int | None:
    """The number of the card to search on: the one that torch computes on, if FAISS can use it."""
    if not hasattr(faiss, "StandardGpuResources") or not faiss.get_num_gpus():
        return None
    from core.common.hardware import (
        device,  # Only here, so that a search on the CPU needs no torch.
    )

    return device().index if device().type == "cuda" else None


def check_gpu() -> None:
    """End this process with an error unless a search runs on the GPU, beside torch."""
    from core.common.hardware import gpu_fault

    if gpu_card() is None:
        raise SystemExit(f"No GPU can be used: {gpu_fault() or 'FAISS sees none.'}")
    vectors = np.eye(8, dtype=np.float32)
    if VectorIndex.build(vectors).search(vectors[3], 1)[0].tolist() != [3]:
        raise SystemExit("A search on the GPU gave a wrong answer.")


class VectorIndex:
    """An immutable index. To add vectors, build another: FAISS cannot add while it searches."""

    def __init__(self, index: faiss.Index) -> None:
        # The CPU index stays, for saving and for a k beyond the GPU's limit.
        self._cpu = index
        self._gpu = None
        if (card := gpu_card()) is not None:
            with _GPU_LOCK:
                self._gpu = faiss.index_cpu_to_gpu(_gpu_resources(), card, index)

    def __del__(self) -> None:
        if self._gpu is not None:
            with _GPU_LOCK:
                self._gpu = None

    @classmethod
    def build(cls, vectors: np.ndarray, *, exact: bool | None = None) -> "VectorIndex":
        """Index `vectors` by row number. By default the search is exact up to `EXACT_LIMIT`."""
        count, width = vectors.shape
        if count <= EXACT_LIMIT if exact is None else exact:
            index = faiss.IndexFlatIP(width)
        else:
            # Inverted lists of 8-bit codes run on CPU and GPU alike; HNSW has no GPU form.
            lists = round(math.sqrt(count))
            index = faiss.index_factory(width, f"IVF{lists},SQ8", faiss.METRIC_INNER_PRODUCT)
            sample = np.random.default_rng(0).permutation(count)
            index.train(vectors[np.sort(sample[: lists * TRAINING_VECTORS_PER_LIST])])
            index.nprobe = LISTS_PROBED
            index.make_direct_map()
        # FAISS widens each part to 32 bits, so `vectors` may be narrower.
        for start in range(0, count, ADDED_AT_ONCE):
            index.add(vectors[start : start + ADDED_AT_ONCE])
        return cls(index)

    @classmethod
    def load(cls, path: Path) -> "VectorIndex":
        """Open an index that `save` wrote. Its vectors are memory-mapped, and read only when needed."""
        # Python opens the file, since FAISS's own calls fail on non-ASCII Windows paths.
        mapped = np.memmap(path, np.uint8, "r")
        index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(mapped), len(mapped)))
        index.referenced_objects = [mapped]
        return cls(index)

    def save(self, path: Path) -> None:
        """Write the index to a file, whole or not at all."""
        # Never in place, where another process may have the file mapped.
        with written_whole(path) as scratch, scratch.open("wb") as stream:
            faiss.write_index(self._cpu, faiss.PyCallbackIOWriter(stream.write))

    def __len__(self) -> int:
        return self._cpu.ntotal

    @property
    def description(self) -> str:
        """Which kind of search this is, and on which device, in words for the user."""
        return DESCRIPTIONS[isinstance(self._cpu, faiss.IndexFlat), self._gpu is not None]

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        """These rows as they were indexed; of an approximate index, rounded to its 8-bit codes."""
        return self._cpu.reconstruct_batch(rows)

    def search(self, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores of at most `k` best matches for one query, best first."""
        scores, rows = self.search_many(query[None], k)
        found = rows[0] >= 0
        return rows[0][found], scores[0][found]

    def search_many(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Scores and rows, [queries, k]. A row of -1 marks a place that nothing filled."""
        k = min(k, len(self))
        if self._gpu is None or k > GPU_MAX_K:
            return self._cpu.search(queries, k)
        with _GPU_LOCK:
            return self._gpu.search(queries, k)
