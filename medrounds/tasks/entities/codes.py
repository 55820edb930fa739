"""The user's code tables, and the link from each entity to a code in each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.formats.entities.parsed import CODE_COLUMN
from core.formats.imported import WHOLE_DATASET
from core.formats.reading import Reading
from core.multiexpan.questions import CODE, CODE_TABLE, MEMBER, NO_CODE
from core.multiexpan.settings import COMPACT
from medrounds.cache import IMPORTS, cached_until
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.store.files import store_lock, store_table
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.state import current_state
from medrounds.terminal import progress_bar

if TYPE_CHECKING:
    from core.multiexpan.linking import Linker, Proposal

MOST_ALIASES = 10


class CodeTables:
    """A table is given by its name, which may be left out while there is only one."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._state = dataset, current_state(dataset)
        self._files: dict[str, str] = CODE_TABLE.select(self._state.facts)

    @property
    def names(self) -> list[str]:
        """The tables that were added."""
        return list(self._files)

    def add(
        self, path: str | Path, name: str | None = None, columns: dict[str, str] | None = None
    ) -> str:
        """Add a table with `code`, `name` and perhaps `aliases`. Returns its name.

        The name is by default the file's. Adding it again replaces the table, and keeps the links.
        `columns` says which header to read a column from, as in `{"code": "ICD"}`.
        """
        from core.formats.entities.code_table import read_code_table

        workspace, path = self._dataset.workspace, Path(path).expanduser()
        self._dataset.require(Role.REVIEWER)
        if not path.is_file():
            raise UserError(tr("There is no file or folder at {found}.", found=path))
        name = (name or "").strip() or path.name.partition(".")[0] or path.name
        table = read_code_table(path, Reading(columns=columns or {}))
        with progress_bar() as report, store_lock(workspace.folder, report):
            stored = store_table(workspace.files, table)
            self._dataset.record([Decision(WHOLE_DATASET, CODE_TABLE.of(name), stored)])
        return name

    def table(self, name: str | None = None) -> pd.DataFrame:
        """`code` and `name`, with a row for each of a code's names."""
        return _table(self._dataset, self._files[self.named(name)])

    def named(self, name: str | None) -> str:
        """The table's name. Raises a `UserError` that lists the tables if there is no such one."""
        if name in self._files or (name is None and len(self._files) == 1):
            return name or self.names[0]
        if not self._files:
            raise UserError(tr("There is no code table yet. Add one first."))
        raise UserError(tr("Name one of the code tables: {names}.", names=", ".join(self._files)))

    def linked(self, table: str) -> dict[str, str]:
        """Each linked entity's code, or `NO_CODE`. A merged entity's counts for its target."""
        labels, merged = self._dataset.labels(CODE.of(table)), self._state.lookup.merged
        own = dict(zip(labels["item"], labels["value"], strict=True))
        return {merged[entity]: code for entity, code in own.items() if entity in merged} | own

    def columns(self, entities: Sequence[str]) -> dict[str, list[str]]:
        """For an export: a column for each table that has links, with these entities' codes."""
        asked = self._dataset.labels(prefix=CODE.prefix)["question"].unique()
        links = {table: self.linked(table) for table in sorted(map(CODE.subject, asked))}
        return {
            CODE_COLUMN + table: [own.get(entity, "") for entity in entities]
            for table, own in links.items()
        }

    def link(self, entity: str, code: str | None, table: str | None = None) -> None:
        """Link an entity to a code of the table. None says that no code fits."""
        table = self.named(table)
        if code is not None and not (self.table(table)["code"] == code.strip()).any():
            raise UserError(tr("“{table}” has no code “{code}”.", table=table, code=code))
        entity = self._state.lookup.resolve(entity)
        self._dataset.record([Decision(entity, CODE.of(table), (code or NO_CODE).strip())])

    def propose(
        self, class_name: str, table: str | None = None, *, progress: Progress | None = None
    ) -> pd.DataFrame:
        """Five codes for each member, the best first: `id`, `entity`, `code`, `name`, `score`."""
        tree = ClassTree(self._dataset, self._state)
        members = tree.judged(tree.get(class_name).key, MEMBER)
        found = self.proposals(members, self.named(table), progress)
        rows = [
            (entity, name, each.code, each.name, each.score)
            for entity, name, own in zip(
                members, self._state.lookup.names(members), found, strict=True
            )
            for each in own
        ]
        return pd.DataFrame(rows, columns=["id", "entity", "code", "name", "score"])

    def proposals(
        self, entities: Sequence[str], table: str, progress: Progress | None = None
    ) -> list[list["Proposal"]]:
        """For each of these ids, its best codes. The first call reads every name of the table."""
        known = self._state.lookup
        names = zip(known.names(entities), known.aliases_of(entities), strict=True)
        linker = self._linker(table, progress)
        return linker.propose([[name, *aliases[:MOST_ALIASES]] for name, aliases in names])

    def _linker(self, table: str, progress: Progress | None) -> "Linker":
        from core.multiexpan.backbone import FeatureExtractor
        from core.multiexpan.linking import Linker

        held = _held(self._dataset, self._files[table])
        if not held:
            corpus, rows = self._state.lookup.corpus.imported, self.table(table)
            backbone = COMPACT.for_contexts(corpus.is_chinese)
            extractor = FeatureExtractor(corpus, self._dataset.workspace.cache)
            with progress_bar(progress) as report:
                replace(extractor, progress=report).phrases(rows["name"].tolist(), backbone)
            held.append(
                Linker(rows, partial(extractor.phrases, backbone=backbone), corpus.is_chinese)
            )
        return held[0]


@cached_until()
def _table(dataset: Dataset, stored: str) -> pd.DataFrame:
    return pd.read_parquet(dataset.workspace.files.checked(stored))


@cached_until(IMPORTS, maxsize=2)
def _held(dataset: Dataset, stored: str) -> list["Linker"]:
    return []
