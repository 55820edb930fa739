"""Files from their hosts, a mirror or a carried folder, each checked against its hash."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.common.progress import Progress
from medrounds.data.fetching.catalogue import BACKBONES, RemoteFile

TIMEOUT_SECONDS = 30
RETRIES = 2


@dataclass(frozen=True)
class Origin:
    """With neither a mirror nor a folder, the original hosts."""

    mirror: str | None
    folder: Path | None

    @classmethod
    def of(cls, source: str, mirror: str | None, saved_in: str | Path | None) -> Self:
        from medrounds.settings import Settings

        if saved_in is not None:
            if not (folder := Path(saved_in).expanduser() / source).is_dir():
                raise UserError(
                    tr(
                        "There is no folder {folder}. On a machine with a network, "
                        "`medrounds fetch {source} --to DIR` writes it.",
                        folder=folder,
                        source=source,
                    )
                )
            return cls(None, folder)
        if mirror and source in BACKBONES:
            raise UserError(
                tr("Backbones come from the Hugging Face Hub. Name its mirror in HF_ENDPOINT.")
            )
        mirror = mirror or Settings().mirror
        if mirror and urlsplit(mirror).scheme not in ("http", "https"):
            raise UserError(
                tr("The mirror must be an http or https address, not “{mirror}”.", mirror=mirror)
            )
        return cls(mirror, None)

    def copy(self, files: Sequence[RemoteFile], target: Path, progress: Progress) -> list[Path]:
        """Files that are in `target` already, with the right hash, are left as they are."""
        with writing(target):
            target.mkdir(parents=True, exist_ok=True)
        for done, file in enumerate(files):
            progress(
                tr_noop("Copying") if self.folder else tr_noop("Downloading"), done, len(files)
            )
            self._copy(file, target)
        return [target / file.path for file in files]

    def _copy(self, file: RemoteFile, target: Path) -> None:
        import pooch

        if self.folder:
            place, retries = str(self.folder / file.path), 0
        else:
            place = self.mirror.rstrip("/") + urlsplit(file.url).path if self.mirror else file.url
            retries = RETRIES
        pooch.get_logger().setLevel("WARNING")
        registry = {file.path: f"sha256:{file.sha256}"}
        keeper = pooch.Pooch(target, "", registry, {file.path: place}, retry_if_failed=retries)
        read = _read_file if self.folder else pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        try:
            keeper.fetch(file.path, downloader=read)
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else error.strerror or type(error).__name__
            raise UserError(
                tr("Could not copy {path} ({cause}).", path=place, cause=cause)
                if self.folder
                else tr(
                    "Could not download {url} ({cause}). Check the connection, or name a mirror "
                    "with --mirror. A second try goes on from here.",
                    url=place,
                    cause=cause,
                )
            ) from error
        except ValueError as error:
            raise UserError(
                tr(
                    "{url} is not the expected file: its SHA-256 differs. It was not kept.",
                    url=place,
                )
            ) from error


def _read_file(source: str, target: str, _keeper: object) -> None:
    shutil.copyfile(source, target)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            tr("Cannot write {path}: {error}.", path=folder, error=error.strerror)
        ) from error
