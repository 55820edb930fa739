"""Outputs of frozen layers, kept on disk by content hash and memory-mapped."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from core.common.cache_files import discard, is_intact, written_with_checksum
from core.common.files import text_digest
from core.common.progress import Progress, silent
from core.common.scratch import private_folder

Compute = Callable[[list[int]], Sequence[np.ndarray]]
"""Gives an array for each of these positions in the keys."""


class FrozenCache:
    """Maps a content hash to a float16 array of shape [any length, width].

    `identity` names all that the outputs depend on besides the content: the backbone, the layer,
    the preprocessing. Work is saved shard by shard, so an interrupted job loses little, and
    a damaged shard is computed again.
    """

    def __init__(self, root: Path, *identity: str) -> None:
        self._folder = private_folder(root / text_digest(*identity))
        os.utime(self._folder)  # Pruning goes by when a cache was last used.
        self._index = _Index(self._folder, [])

    def fill(
        self,
        keys: Sequence[str],
        compute: Compute,
        *,
        stage: str,
        progress: Progress = silent,
        shard_size: int = 2048,
    ) -> None:
        """Compute and keep the arrays of those keys that are not held yet."""
        if not self.missing(keys):
            return
        with FileLock(self._folder / "lock"):
            missing = self.missing(keys)
            for start in range(0, len(missing), shard_size):
                progress(stage, len(keys) - len(missing) + start, len(keys))
                positions = missing[start : start + shard_size]
                self._write([keys[position] for position in positions], compute(positions))
            progress(stage, len(keys), len(keys))

    def get(
        self,
        keys: Sequence[str],
        compute: Compute,
        *,
        stage: str,
        progress: Progress = silent,
        shard_size: int = 2048,
    ) -> list[np.ndarray]:
        """`fill`, and then one mapped array a key."""
        self.fill(keys, compute, stage=stage, progress=progress, shard_size=shard_size)
        index = self._listed()
        shards, starts, ends = index.find(keys).T.tolist()
        rows = {shard: _mapped(index.shards[shard]) for shard in set(shards)}
        return [rows[at][start:end] for at, start, end in zip(shards, starts, ends, strict=True)]

    def held(self, key: str) -> np.ndarray | None:
        """Copies of the arrays that are cached for these keys. It never waits for a job that is
        writing.
        """
        index = self._index if self._index.find([key])[0, 0] >= 0 else self._listed()
        [(shard, start, end)] = index.find([key])
        with suppress(FileNotFoundError):  # It was pruned or erased since it was listed.
            if shard >= 0 and is_intact(index.shards[shard]):
                return np.array(np.load(index.shards[shard], mmap_mode="r")[start:end])
        return None

    def _listed(self) -> "_Index":
        names = sorted(name for name in os.listdir(self._folder) if name.endswith(".json"))  # noqa: PTH208
        try:
            self._index = index = _index(
                self._folder, tuple(n for n in names if n.startswith("shard-"))
            )
        except _DamagedListingError as error:
            for shard in error.args:
                discard_shard(shard)
            return self._listed()
        return index

    def missing(self, keys: Sequence[str]) -> list[int]:
        """A position in `keys` for each key that is not held. It never waits for a job."""
        index = self._listed()
        shards = index.find(keys)[:, 0]
        used = (index.shards[at] for at in np.unique(shards[shards >= 0]))
        if damaged := [shard for shard in used if not is_intact(shard)]:
            for shard in damaged:
                discard_shard(shard)
            return self.missing(keys)
        absent = np.flatnonzero(shards < 0).tolist()
        return list({keys[position]: position for position in absent}.values())

    def _write(self, keys: list[str], arrays: Sequence[np.ndarray]) -> None:
        shard = self._folder / f"shard-{text_digest(*keys)}"
        with written_with_checksum(shard.with_suffix(".npy")) as scratch:
            np.save(scratch, np.concatenate(arrays, dtype=np.float16))
        # The listing comes last: a shard without one is never read.
        with written_with_checksum(shard.with_suffix(".json")) as scratch:
            scratch.write_text(json.dumps(dict(zip(keys, map(len, arrays), strict=True))))


def discard_shard(shard: Path) -> None:
    """Remove a shard's listing and arrays, given the path of either."""
    for suffix in (".json", ".npy"):
        discard(shard.with_suffix(suffix))


class _DamagedListingError(Exception):
    """Its arguments are the shards whose listings cannot be trusted."""


class _Index:
    """Where each key's rows lie, with no Python object for a key: there may be millions."""

    def __init__(self, folder: Path, listings: Sequence[str]) -> None:
        self.shards = [folder / name.replace(".json", ".npy") for name in listings]
        if damaged := [each for each in self.shards if not is_intact(each.with_suffix(".json"))]:
            raise _DamagedListingError(*damaged)
        # The last entry is where a search ends that finds nothing.
        parts = [*map(_entries, self.shards), np.array([[np.iinfo(np.int64).max, 0, 0]])]
        numbers = np.repeat([*range(len(listings)), -1], list(map(len, parts)))
        entries = np.concatenate(parts)
        order = entries[:, 0].argsort()
        self._hashes = entries[order, 0]
        self._places = np.column_stack([numbers, entries[:, 1:]]).astype(np.int32)[order]

    def find(self, keys: Sequence[str]) -> np.ndarray:
        """[keys, 3]: the shard, or -1, and the first row and the end."""
        rows = self._hashes.searchsorted(hashes := _hashes(keys))
        return self._places[np.where(self._hashes[rows] == hashes, rows, -1)]


_index = lru_cache(maxsize=4)(_Index)


def _hashes(keys: Collection[str]) -> np.ndarray:
    """64 bits each. They differ between processes, and never leave this one."""
    return np.fromiter(map(hash, keys), np.int64, len(keys))


@lru_cache(maxsize=16_384)
def _entries(shard: Path) -> np.ndarray:
    """Each key's hash, first row and end. A shard is named after its keys, and never changes."""
    listing = json.loads(shard.with_suffix(".json").read_bytes())
    lengths = np.fromiter(listing.values(), np.int64)
    return np.column_stack([_hashes(listing), lengths.cumsum() - lengths, lengths.cumsum()])


def _mapped(shard: Path) -> np.ndarray:
    # NumPy's own mapping keeps its file open, and a large set has more shards than a process may.
    about = np.load(shard, mmap_mode="r")
    with pa.memory_map(str(shard)) as file:
        return np.ndarray(about.shape, about.dtype, file.read_buffer(), about.offset)
