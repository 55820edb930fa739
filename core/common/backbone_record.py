"""Which backbone files a model was trained with, and the check of its folder before it answers."""

from collections.abc import Iterable
from pathlib import Path

from core.common.backbone_files import fetch
from core.common.errors import UserError
from core.common.language import tr
from core.common.saved import Saved
from core.common.vocabulary_check import has_vocabulary


class BackboneRecord(Saved, frozen=True):
    """The SHA-256 of each file of each backbone. Models of release 0.1.0 have no record."""

    file = "backbones.json"

    hashes: dict[str, dict[str, str]]

    @classmethod
    def of(cls, names: Iterable[str]) -> "BackboneRecord":
        """The record of these backbones as they are on this machine."""
        return cls(hashes={name: fetch(name).hashes for name in names})


def changed_files(folder: Path) -> list[str]:
    """The backbone files on this machine that are not those which trained the model in `folder`."""
    if not (folder / BackboneRecord.file).exists():
        return []
    return [
        f"{name}/{file}"
        for name, recorded in BackboneRecord.load(folder).hashes.items()
        for file, found in fetch(name).hashes.items()
        if recorded.get(file, found) != found
    ]


def require_same_backbones(folder: Path) -> None:
    """Raise a `UserError` if this machine's backbones are not those that trained the model."""
    if changed := changed_files(folder):
        raise UserError(
            tr(
                "This model was trained with other copies of {files} than this machine has, so "
                "its answers would be wrong. Train a new version, or put the earlier files back.",
                files=", ".join(changed),
            )
        )


def require_vocabulary(folder: Path) -> None:
    """Raise a `UserError` if the model was trained without a vocabulary.

    Call it once the text backbone is on this machine, for the tasks that load one.
    """
    if not (folder / BackboneRecord.file).exists() and has_vocabulary(folder) is False:
        raise UserError(
            tr(
                "The model in {folder} was trained without a vocabulary, by a fault of an earlier "
                "MedRounds, and cannot tell words apart. Open its workspace with “medrounds "
                "serve”, which trains its successor, and use or export that version.",
                folder=folder,
            )
        )
