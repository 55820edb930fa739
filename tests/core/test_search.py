import threading
import time
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest
import torch

from core import search
from core.multiexpan.vectors import unit
from core.search import VectorIndex

RANDOM = np.random.default_rng(0)
VECTORS = unit(
    np.tile(RANDOM.normal(size=(40, 32)), (100, 1)) + 0.5 * RANDOM.normal(size=(4000, 32))
)


def best(k, query=VECTORS[0]):
    return np.argsort(-VECTORS @ query)[:k]


def test_a_small_set_is_searched_exactly_and_survives_a_chinese_path(tmp_path):
    VectorIndex.build(VECTORS).save(tmp_path / "索引.faiss")
    index = VectorIndex.load(tmp_path / "索引.faiss")
    assert "exact" in index.description
    assert index.search(VECTORS[0], 10)[0].tolist() == best(10).tolist()


def test_a_large_set_is_searched_approximately_and_padding_never_shows(monkeypatch, tmp_path):
    monkeypatch.setattr(search, "EXACT_LIMIT", 1000)
    VectorIndex.build(VECTORS.astype(np.float16)).save(path := tmp_path / "index.faiss")
    index = VectorIndex.load(path)
    VectorIndex.build(VECTORS[:1]).save(path)  # The loaded one has the earlier file mapped.
    np.testing.assert_allclose(index.vectors(np.array([7, 3])), VECTORS[[7, 3]], atol=0.01)
    assert "approximate" in index.description
    assert np.isin(index.search(VECTORS[0], 100)[0], best(100)).mean() >= 0.95
    rows, _ = index.search(VECTORS[0], 10_000)
    assert 0 < len(rows) < len(VECTORS) and rows.min() >= 0


class StandInGpuIndex:
    """Keeps the limits of faiss/gpu: which indexes it takes, k, nprobe, and one call at a time."""

    def __init__(self, resources, card, index):
        assert isinstance(
            index, faiss.IndexFlat | faiss.IndexIVFFlat | faiss.IndexIVFScalarQuantizer
        )
        assert getattr(index, "nprobe", 1) <= 2048
        self.resources, self.index = resources, index
        resources.cards.add(card)

    def __del__(self):
        self.resources.freed_while_busy.append(self.resources.busy.locked())

    def search(self, queries, k):
        assert 0 < k <= 2048
        assert self.resources.busy.acquire(blocking=False), "the resources are in use"
        time.sleep(0.005)
        self.resources.searches += 1
        self.resources.busy.release()
        return self.index.search(queries, k)


class StandInResources:
    def __init__(self):
        self.busy, self.searches = threading.Lock(), 0
        self.cards, self.freed_while_busy = set(), []


@pytest.fixture
def stand_in_gpu(monkeypatch):
    resources = StandInResources()
    monkeypatch.setattr(faiss, "StandardGpuResources", lambda: resources, raising=False)
    monkeypatch.setattr(faiss, "index_cpu_to_gpu", StandInGpuIndex, raising=False)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 2)
    monkeypatch.setattr("core.common.hardware.device", lambda: torch.device("cuda", 1))
    search._gpu_resources.cache_clear()
    yield resources
    search._gpu_resources.cache_clear()


def test_gpu_indexes_are_searched_one_call_at_a_time(stand_in_gpu):
    indexes = [VectorIndex.build(VECTORS, exact=exact) for exact in (True, False)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda index: index.search(VECTORS[0], 1)[0][0], indexes * 8))
    assert found == [0] * 16
    assert stand_in_gpu.searches == 16
    assert all(index.description.endswith("GPU") for index in indexes)


def test_no_gpu_index_is_freed_during_another_search(stand_in_gpu):
    indexes = [VectorIndex.build(VECTORS[:9]) for _ in range(16)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: indexes.pop().search(VECTORS[0], 1), range(16)))
    assert stand_in_gpu.freed_while_busy == [False] * 16


def test_the_search_uses_the_card_that_torch_uses_or_none(stand_in_gpu, monkeypatch):
    search.check_gpu()
    assert stand_in_gpu.cards == {1}
    monkeypatch.setattr("core.common.hardware.device", lambda: torch.device("cpu"))
    assert VectorIndex.build(VECTORS).description.endswith("CPU")
    with pytest.raises(SystemExit, match="No GPU can be used"):
        search.check_gpu()


def test_a_k_beyond_the_gpus_limit_and_saving_use_the_cpus_copy(stand_in_gpu, tmp_path):
    index = VectorIndex.build(VECTORS)
    assert len(index.search(VECTORS[0], 3000)[0]) == 3000
    index.save(tmp_path / "index.faiss")
    assert len(VectorIndex.load(tmp_path / "index.faiss")) == len(VECTORS)
    assert stand_in_gpu.searches == 0


@pytest.mark.gpu
@pytest.mark.skipif(search.gpu_card() is None, reason="needs faiss-gpu and a CUDA card")
@pytest.mark.parametrize("exact", [True, False])
def test_a_real_gpu_finds_what_the_cpu_finds(exact):
    index = VectorIndex.build(VECTORS, exact=exact)
    assert index.description.endswith("GPU")
    assert np.isin(index.search(VECTORS[0], 100)[0], best(100)).mean() >= 0.95
