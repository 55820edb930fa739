"""Zipped folders, and paths that must stay inside a data set's folder."""

import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.common.errors import FileError
from core.common.language import tr
from core.common.scratch import scratch_folder
from core.formats import limits

UTF8_NAME = 0x800


def inside(folder: Path, relative: str) -> Path | None:
    """`folder/relative`, or None if that leads out of the folder, by `..` or by a link."""
    try:
        path = (folder / relative.replace("\\", "/")).resolve()
    except (ValueError, RuntimeError, OSError):  # A NUL in the name, or a loop of links.
        return None
    return path if path.is_relative_to(folder.resolve()) else None


def is_hidden(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or is one that a system leaves behind."""
    return name.startswith((".", "~$", "__MACOSX")) or name in ("Thumbs.db", "desktop.ini")


def files_in(folder: Path) -> list[Path]:
    """All the files below a folder, in order, but for hidden ones. A link may not lead out."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        for name in sorted(names):
            path = Path(parent, name)
            if is_hidden(name):
                continue
            if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                raise FileError(
                    path, None, tr("is a link that leads outside the data set's folder.")
                )
            found.append(path)
        if len(found) > limits.ARCHIVE_FILES:
            raise FileError(folder, None, tr("holds more than the limit of 2,000,000 files."))
    return found


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip file. A fault in it, also while it is being read, becomes a `UserError`."""
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
        with suppress(OSError), path.open("rb") as stream:
            if b"git-lfs" in stream.read(40):
                cause = tr("is a Git LFS pointer. Fetch the data with `git lfs pull`.")
                raise FileError(path, None, cause) from error
        raise FileError(path, None, tr("cannot be unpacked ({error}).", error=error)) from error


def members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The files in an archive, without those that macOS adds."""
    return [
        entry
        for entry in archive.infolist()
        if not (entry.is_dir() or entry.filename.startswith("__MACOSX/"))
        and not entry.filename.endswith(".DS_Store")
    ]


def extract(path: Path, root: Path, max_ratio: float = limits.ARCHIVE_RATIO) -> None:
    """Unpack into the folder `root`, having checked the sizes and the paths of all the files."""
    with opened(path) as archive:
        entries = members(archive)
        size = sum(entry.file_size for entry in entries)
        if len(entries) > limits.ARCHIVE_FILES or size > limits.ARCHIVE_BYTES:
            raise FileError(
                path, None, tr("unpacks to more than the limit of 1 TB or 2,000,000 files.")
            )
        if size > max(limits.FILE_BYTES, max_ratio * path.stat().st_size):
            cause = tr(
                "unpacks to {size:,.0f} GB, over the limit of {max_ratio} times its size.",
                size=size / 1000000000.0,
                max_ratio=max_ratio,
            )
            raise FileError(path, None, cause)
        if size > shutil.disk_usage(root).free:
            raise FileError(
                path,
                None,
                tr(
                    "unpacks to {size:,.1f} GB, more than the disk has free.",
                    size=size / 1000000000.0,
                ),
            )
        for entry in entries:
            entry.filename = _member_name(entry)
            if inside(root, entry.filename) is None:
                cause = tr(
                    "“{filename}” leads outside the archive's folder.", filename=entry.filename
                )
                raise FileError(path, None, cause)
        archive.extractall(root, entries)


def _member_name(entry: zipfile.ZipInfo) -> str:
    """Chinese Windows and macOS write names in their own encodings, and do not say so."""
    if not entry.flag_bits & UTF8_NAME:
        for encoding in ("utf-8", "gb18030"):
            with suppress(UnicodeError):
                return entry.filename.encode("cp437").decode(encoding).replace("\\", "/")
    return entry.filename.replace("\\", "/")


def secluded(scratch: Path, name: str) -> Path:
    """A place for a user's folder. MESED's layout looks two folders up, and finds nothing there."""
    return scratch / "in" / (name.strip(".") or "data")


@contextmanager
def unpacked(path: Path, keep: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield `path` or, for a zip file, its content: the one folder or file in it, or all of it.

    An archive of one file with a suffix in `keep` stays packed, beside its companion files.
    """
    if path.name.lower().endswith((".tar", ".tar.gz", ".tgz", ".7z", ".rar")):
        raise FileError(
            path, None, tr("is an archive that is not read. Unpack it, or make it a zip file.")
        )
    if not is_zipped_folder(path, keep):
        yield path
        return
    with scratch_folder() as scratch:
        (root := secluded(scratch, path.stem)).mkdir(parents=True, exist_ok=True)
        extract(path, root)
        while root.is_dir() and len(found := list(root.glob("[!.]*"))) == 1:
            root = found[0]
        yield root


def is_zipped_folder(path: Path, keep: tuple[str, ...]) -> bool:
    """Whether this is a zip file to unpack: any but one that holds a single file ending in `keep`."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return False
    with opened(path) as archive:
        entries = members(archive)
    return len(entries) != 1 or not entries[0].filename.lower().endswith(keep)
