"""Files and folders of the cache. Each has a checksum, so that a damaged one is made again."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from core.common.files import written_whole
from core.common.scratch import private_folder

SUFFIX = ".checksum"
BLOCK_BYTES = 1 << 20


def checksum_file(path: Path) -> Path:
    """Where the checksums of a file or folder are kept: beside it."""
    return path.with_name(path.name + SUFFIX)


@contextmanager
def written_with_checksum(path: Path) -> Iterator[Path]:
    """Like `written_whole`, and records what `is_intact` later compares."""
    with written_whole(path) as scratch:
        yield scratch
        files = filter(Path.is_file, [scratch, *scratch.rglob("*")])
        sums = {str(file.relative_to(scratch)): [*_stamp(file), _crc(file)] for file in files}
        # First, so that no reader finds the file without it.
        with written_whole(checksum_file(path)) as record:
            record.write_text(json.dumps(sums))


def is_intact(path: Path, *, thorough: bool = False) -> bool:
    """Whether the file or folder exists, and is as `written_with_checksum` wrote it.

    Caches can be gigabytes, so a file with its old size and time is read only if `thorough`.
    """
    try:
        for name, (size, time, crc) in json.loads(checksum_file(path).read_bytes()).items():
            if (thorough or _stamp(path / name) != (size, time)) and _crc(path / name) != crc:
                return False
    except (OSError, ValueError, TypeError, AttributeError):
        return False
    return path.exists()


def made_once(path: Path, write: Callable[[Path], object]) -> Path:
    """Return a file or folder of the cache. If it is missing or damaged, one process writes it
    first.
    """
    if not is_intact(path):
        with FileLock(private_folder(path.parent) / f"{path.stem}.lock"):
            if not is_intact(path):
                with written_with_checksum(path) as scratch:
                    write(scratch)
    with suppress(OSError):  # Pruning goes by when it was last used. The disk may be read-only.
        os.utime(path if path.is_dir() else path.parent)
    return path


def discard(path: Path) -> None:
    """Remove a file or folder of the cache, with its checksums."""
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    checksum_file(path).unlink(missing_ok=True)


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def _crc(file: Path) -> int:
    crc = 0
    with file.open("rb") as stream:
        while block := stream.read(BLOCK_BYTES):
            crc = zlib.crc32(block, crc)
    return crc
