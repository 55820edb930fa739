"""Files and folders that a user names, written whole or not at all, and for this account alone."""

import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from core.common.errors import UserError
from core.common.files import make_private, sync, written_whole
from core.common.language import tr, tr_noop
from core.common.progress import Progress, silent
from core.common.scratch import hidden_folder, private_folder, remove_abandoned, scratch_folder

COMPRESSED_ALREADY = (".jpg", ".jpeg", ".png", ".webp", ".parquet", ".safetensors", ".gz", ".npy")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a `UserError`."""
    try:
        yield
    except OSError as error:
        raise UserError(
            tr("Cannot write {path}: {error}.", path=path, error=error.strerror or error)
        ) from error


def refuse_existing(path: Path, overwrite: bool = False) -> None:
    """Raise a `UserError` if writing the file `path` would lose something that was not given up."""
    with writing(path):
        if path.is_dir():
            raise UserError(tr("{path} is a folder. Name a file.", path=path))
        if not overwrite and path.exists() and path.stat().st_size:
            raise UserError(
                tr(
                    "{path} exists already. Choose another name, or replace it with --overwrite "
                    "(in Python, overwrite=True).",
                    path=path,
                )
            )


def free_name(path: Path) -> Path:
    """`path` if nothing has that name, or else the first free one of `name-2.zip`, `name-3.zip`…"""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not each.exists())


@contextmanager
def new_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a file to write. It becomes `path`, and replaces a file only with `overwrite`."""
    refuse_existing(path, overwrite)
    with writing(path), written_whole(path, in_workspace=False) as scratch:
        yield scratch
        sync(scratch)
        refuse_existing(path, overwrite)  # Another program may have written it meanwhile.


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill. It becomes `path`, which must not hold anything yet."""
    with writing(path):
        remove_abandoned(path)
        _refuse_used(path)
        # A folder that exists stays: it may be the current one, or a mount point.
        with scratch_folder(path if (existed := path.exists()) else path.parent) as scratch:
            yield (filled := private_folder(scratch / "content"))
            for entry in filled.rglob("*"):
                make_private(entry)
            _refuse_used(path, but=scratch.name)
            if existed:
                for entry in list(filled.iterdir()):
                    entry.rename(path / entry.name)
            else:
                filled.rename(path)


def _refuse_used(path: Path, but: str | None = None) -> None:
    if path.is_file() or any(entry.stem != but for entry in path.glob("*")):
        raise UserError(tr("{path} exists and is not an empty folder. Name a new one.", path=path))


@contextmanager
def new_bundle(path: Path, overwrite: bool = False) -> Iterator[tuple[Path, dict[str, Path]]]:
    """A folder or, if its name ends so, a zip file. `overwrite` never replaces a folder.

    Yields a folder to write in, and a dictionary for files to copy in, by their names inside.
    """
    copies: dict[str, Path] = {}
    if path.suffix.lower() == ".zip":
        with new_file(path, overwrite) as archive, hidden_folder(archive.parent) as folder:
            yield folder, copies
            write_zip(archive, files_by_name(folder) | copies)
        return
    with new_folder(path) as folder:
        yield folder, copies
        for name, source in copies.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)


def files_by_name(folder: Path) -> dict[str, Path]:
    found = filter(Path.is_file, sorted(folder.rglob("*")))
    return {path.relative_to(folder).as_posix(): path for path in found}


def write_zip(path: Path, files: Mapping[str, Path], progress: Progress = silent) -> None:
    """Pack `files`, each under its key, into a path that `new_file` gave."""
    with zipfile.ZipFile(path, "w", compresslevel=1, strict_timestamps=False) as archive:
        for done, (name, source) in enumerate(files.items()):
            progress(tr_noop("Packing"), done, len(files))
            is_dense = source.suffix in COMPRESSED_ALREADY
            archive.write(source, name, zipfile.ZIP_STORED if is_dense else zipfile.ZIP_DEFLATED)
