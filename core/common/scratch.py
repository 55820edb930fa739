"""Private folders for unfinished work, and the removal of those that a killed process left.

A process holds a lock beside each of its scratch folders. The system frees the lock however the
process ends, so a folder whose lock is free is abandoned.
"""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

NAME = re.compile(r"\.medrounds-[0-9a-f]{32}")


def private_folder(path: Path) -> Path:
    """Create the folder and its missing parents, each for this account alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def hidden_folder(parent: Path) -> Iterator[Path]:
    """Yield a private folder in `parent`, and remove it afterwards. For use inside a workspace."""
    with _held(_new_name(parent)) as folder:
        yield folder


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A `hidden_folder` anywhere, by default in the system's temporary folder.

    Its place is noted in this account's state folder, so that `remove_abandoned` finds it.
    """
    folder = _new_name(parent or Path(tempfile.gettempdir()))
    with suppress(OSError):  # What cannot be removed now must not stop other work.
        remove_abandoned(folder.parent)
    with _held(folder):
        note = _notes() / folder.name
        with suppress(OSError):  # The home folder may be on the full disk that is being rescued.
            private_folder(note.parent)
            note.write_bytes(os.fsencode(folder))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                note.unlink()


def remove_abandoned(*parents: Path) -> None:
    """Remove this account's abandoned scratch folders: the noted ones, and those in `parents`."""
    for parent in parents:
        for folder in parent.glob(".medrounds-*"):
            remove_if_abandoned(folder)
    for note in _notes().glob(".medrounds-*"):
        with suppress(FileNotFoundError):  # Its owner has just finished.
            folder = Path(os.fsdecode(note.read_bytes()))
            remove_if_abandoned(folder)
            # An empty note is being written, and a missing parent may be a disk that is unplugged.
            if folder.name and folder.parent.exists() and not folder.exists():
                note.unlink()


def remove_if_abandoned(folder: Path) -> None:
    """Leave `folder` alone unless it is a scratch folder of this account that nobody is using."""
    if NAME.fullmatch(folder.name) and not folder.is_symlink() and os.access(folder, os.W_OK):
        with suppress(Timeout, FileNotFoundError), _locked(folder):
            shutil.rmtree(folder)


def _notes() -> Path:
    return user_state_path("medrounds") / "scratch"


def _new_name(parent: Path) -> Path:
    return private_folder(parent).absolute() / f".medrounds-{uuid.uuid4().hex}"


@contextmanager
def _held(folder: Path) -> Iterator[Path]:
    with _locked(folder):
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    path = folder.with_name(f"{folder.name}.lock")
    with FileLock(path, timeout=0, mode=0o600, thread_local=False):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes it when the lock is released.
                path.unlink()
