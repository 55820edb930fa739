"""A trained entity model used from its folder alone, with no workspace."""

import json
from collections.abc import Sequence
from pathlib import Path

from core.common.backbone_record import require_vocabulary
from core.common.errors import UserError
from core.common.language import tr
from core.multiexpan.questions import MEMBER, NOT_MEMBER
from core.multiexpan.space import Space

NAMES = "names.json"


class EntityModel:
    def __init__(self, folder: str | Path) -> None:
        require_vocabulary(Path(folder))
        self.space = Space.load(Path(folder))
        self.names: list[str] = json.loads((Path(folder) / NAMES).read_text())
        self._named = {name: row for row, name in enumerate(self.names)}

    def expand(
        self, seeds: Sequence[str], rejected: Sequence[str] = (), top: int = 20
    ) -> list[tuple[str, float]]:
        """Names and scores, best first. An entity is given by its id or its exact name."""
        judgements = dict.fromkeys(seeds, MEMBER) | dict.fromkeys(rejected, NOT_MEMBER)
        found = {e: self.space.rows.get(e, self._named.get(e, -1)) for e in judgements}
        if unknown := [entity for entity, row in found.items() if row < 0]:
            raise UserError(tr("This model knows no entity “{unknown}”.", unknown=unknown[0]))
        rows, scores = self.space.rank({found[e]: value for e, value in judgements.items()}, top)
        return [(self.names[row], float(score)) for row, score in zip(rows, scores, strict=True)]
