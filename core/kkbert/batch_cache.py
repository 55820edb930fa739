"""A least-recently-used cache for results that are cheaper to compute many at a time."""

import math
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

from cachetools import LRUCache

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class BatchCache(Generic[Key, Value]):
    """Keeps the `size` most recently used results. Threads may share it."""

    def __init__(self, size: int) -> None:
        # An `LRUCache` cannot change its own limit, so `_store` applies the largest of `_sizes`.
        self._cache: LRUCache[Key, Value] = LRUCache(math.inf)
        self._sizes, self._lock = [size], threading.Lock()

    def get_many(
        self, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Value]]
    ) -> list[Value]:
        """Return a value for each key. `compute` is called once, with the keys that are missing."""
        with self._lock:
            found = {key: self._cache[key] for key in keys if key in self._cache}
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            found |= (new := dict(zip(missing, compute(missing), strict=True)))
            self._store(new)
        return [found[key] for key in keys]

    @contextmanager
    def enlarged(self, size: int) -> Iterator[None]:
        """Keep up to `size` results until the `with` block ends, for one large piece of work."""
        self._sizes.append(size)
        try:
            yield
        finally:
            self._sizes.remove(size)
            self._store({})

    def _store(self, values: dict[Key, Value]) -> None:
        with self._lock:
            self._cache.update(values)
            while len(self._cache) > max(self._sizes):
                self._cache.popitem()
