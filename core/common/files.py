"""Content-addressed files, and writes that either finish or leave nothing."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr
from core.common.scratch import hidden_folder, scratch_folder


def text_digest(*parts: str) -> str:
    """A 128-bit hash of these texts, in hexadecimal, for use as a cache key or an id."""
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=16).hexdigest()


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def has_digest(path: Path, digest: str) -> bool:
    """Whether the file can be read, and has this SHA-256 hash."""
    try:
        return file_digest(path) == digest
    except OSError:
        return False


def stored_name(path: Path) -> str:
    """The name that a `FileStore` gives this file: its hash and its extension."""
    return file_digest(path) + path.suffix.lower()


def make_private(path: Path) -> None:
    """Take all rights to a file or folder from other accounts."""
    with suppress(OSError):  # Some disks, such as FAT ones, have no permissions to change.
        if (mode := path.stat().st_mode) & 0o077:
            path.chmod(mode & 0o700)


@contextmanager
def written_whole(target: Path, *, in_workspace: bool = True) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `target` if nothing is raised.

    No other account can read it at any time. A scratch path outside the workspace is recorded, so
    that an erasure can find what a killed process left there.
    """
    with (hidden_folder if in_workspace else scratch_folder)(target.parent) as folder:
        yield (scratch := folder / target.name)
        for path in [scratch, *scratch.rglob("*")]:
            make_private(path)
        if scratch.is_dir():
            shutil.rmtree(target, ignore_errors=True)
        scratch.replace(target)


def sync(path: Path) -> None:
    """Put a file on the disk before a database row comes to depend on it."""
    with path.open("r+b") as stream:
        os.fsync(stream.fileno())


@dataclass(frozen=True)
class FileStore:
    """Immutable files under their `stored_name`, so that labels outlive the source folder."""

    root: Path

    def path(self, name: str) -> Path:
        """Where the file of that name is kept. It may be missing or damaged: see `checked`."""
        return self.root / name[:2] / name

    def holds(self, name: str) -> bool:
        """Whether the file is there, and still has the hash in its name."""
        return has_digest(self.path(name), name.partition(".")[0])

    def checked(self, name: str) -> Path:
        """The file's path. Raises a `UserError` if it is missing or damaged."""
        if not self.holds(name):
            raise UserError(
                tr(
                    "The stored file {path} is missing or damaged. Import its data again to "
                    "repair it. `medrounds doctor` lists all such files.",
                    path=self.path(name),
                )
            )
        return self.path(name)

    def add(self, source: Path, name: str) -> None:
        """Store a copy of `source`, also in place of a damaged one."""
        path = self.path(name)
        # An image's copy for screens is named after the image, so it is compared with its source.
        if not (self.holds(name) or (path.exists() and has_digest(path, file_digest(source)))):
            with written_whole(path) as scratch:
                shutil.copyfile(source, scratch)
                sync(scratch)

    def add_bytes(self, content: bytes, suffix: str) -> str:
        """Store `content`, also in place of a damaged copy, and return its name."""
        if not self.holds(name := hashlib.sha256(content).hexdigest() + suffix):
            with written_whole(self.path(name)) as scratch:
                scratch.write_bytes(content)
                sync(scratch)
        return name
