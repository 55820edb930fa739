"""Finds the image file that a table means, and never one outside the data set's folders."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from core.common.errors import FileError
from core.common.files import file_digest
from core.common.language import tr
from core.formats.archives import inside
from core.formats.xray import dicom
from core.formats.xray.pixels import PICTURE_SUFFIXES

SUFFIXES = (*PICTURE_SUFFIXES, *dicom.SUFFIXES)
ELSEWHERE = re.compile(r"[/\\]|[A-Za-z]:[/\\]|[a-z][a-z0-9]*://")
"""How a path on another machine begins, or an address. Only its end can be of use here."""
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
"""Label Studio puts this before the name of an uploaded file."""


class Finder:
    """Finds a listed image under a folder, though it be one folder down or in another format."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self.by_name_alone: set[str] = set()
        """The paths from elsewhere that were found here by their ends."""

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder in dict.fromkeys(self._folders):
            for parent, _, names in os.walk(folder):
                for name in sorted(names):
                    found[_stem(name)].append(Path(parent, name))
        return found

    def leaves(self, name: str) -> bool:
        """Whether this path leads out of the data set's folder."""
        try:
            return inside(self._folders[0], name) is None
        except (OSError, ValueError):  # No file can have such a name, so it will not be found.
            return False

    def find(self, name: str) -> Path | None:
        """The image file that a table means by this name, or None."""
        typed, leaves = PurePosixPath(name.replace("\\", "/")), self.leaves(name)
        if not leaves and os.path.isfile(exact := self._folders[0] / typed):  # noqa: PTH113
            return exact  # Unlike `is_file`, that check never raises.
        if not ELSEWHERE.match(name):
            return None if leaves else self._ending_in(typed.parts)
        address = unquote(re.sub(r"^.*\?d=|\?.*$", "", name.replace("\\", "/")))
        *folders, file = PurePosixPath(address).parts or ("",)
        endings = [(*folders[at:], file) for at in range(len(folders) + 1)]
        endings.append((UPLOAD_PREFIX.sub("", file),))
        if found := next(filter(None, map(self._ending_in, endings)), None):
            self.by_name_alone.add(name)
        return found

    def _ending_in(self, parts: tuple[str, ...]) -> Path | None:
        *parents, name = parts or ("",)
        parents = [part.lower() for part in parents]
        found = [
            path
            for path in self._by_stem.get(_stem(name), [])
            if [part.lower() for part in path.parts[-1 - len(parents) : -1]] == parents
            and (path.suffix.lower() in SUFFIXES or dicom.is_dicom(path))
            and any(inside(folder, str(path.absolute())) for folder in self._folders)
        ]
        found = [path for path in found if path.name == name] or found
        if len({path.parent for path in found}) > 1 and len(set(map(file_digest, found))) > 1:
            cause = tr("is in several folders. Give its path in the table.")
            raise FileError(Path(name), None, cause)
        return found[0] if found else None


def _stem(name: str) -> str:
    stem, dot, suffix = name.lower().rpartition(".")
    return stem if dot + suffix in SUFFIXES else name.lower()
