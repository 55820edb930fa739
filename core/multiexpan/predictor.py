"""A trained entity model used from its folder alone, with no workspace."""

import json
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from core.common.backbone_record import require_vocabulary
from core.common.errors import UserError
from core.common.language import tr
from core.multiexpan.questions import MEMBER, NOT_MEMBER
from core.multiexpan.space import Space

NAMES = "names.json"


class EntityModel:
    """A trained entity model, which expands a few seeds into a ranked list of entities."""

    def __init__(self, folder: str | Path) -> None:
        self._folder = Path(folder).absolute()
        require_vocabulary(Path(folder))
        self.space = Space.load(self._folder)

    @classmethod
    def load(cls, folder: str | Path, cache: Path | None = None) -> "EntityModel":
        """The same as `EntityModel(folder)`. Ranking runs no backbone, so `cache` is not used."""
        return cls(folder)

    def save(self, folder: str | Path) -> None:
        """Copy the model's files into `folder`. To share a model, export it instead."""
        shutil.copytree(self._folder, folder, dirs_exist_ok=True)

    @cached_property
    def names(self) -> list[str]:
        """The name of each row of `space`. They are read on first use, as there may be a million."""
        return json.loads((self._folder / NAMES).read_text())

    @cached_property
    def _named(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names)}

    def expand(
        self, seeds: Sequence[str], rejected: Sequence[str] = (), top: int = 20
    ) -> list[tuple[str, float]]:
        """The `top` entities most like the seeds and unlike the rejected, as names and scores.

        An entity is given by its id or its exact name. Raises a `UserError` if one is unknown.
        """
        judgements = dict.fromkeys(seeds, MEMBER) | dict.fromkeys(rejected, NOT_MEMBER)
        found = {e: self.space.rows.get(e, self._named.get(e, -1)) for e in judgements}
        if unknown := [entity for entity, row in found.items() if row < 0]:
            raise UserError(tr("This model knows no entity “{unknown}”.", unknown=unknown[0]))
        rows, scores = self.space.rank({found[e]: value for e, value in judgements.items()}, top)
        return [(self.names[row], float(score)) for row, score in zip(rows, scores, strict=True)]
