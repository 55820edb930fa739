"""Which data set an entity corpus was made from, and which item each of its sentences."""

from dataclasses import asdict, dataclass
from functools import lru_cache

import pandas as pd

from core.common.files import text_digest
from medrounds.task_scope import TaskDataset, TaskWorkspace

TABLE = "origin"


@dataclass(frozen=True)
class Origin:
    """`source` is a data set's id, and `texts` says which of its texts were read."""

    source: int
    task: str
    texts: str
    salt: str

    def handle(self, text: str) -> str:
        """A salted hash to use in place of an item's id or a term, which exports must not hold."""
        return text_digest(self.salt, text)[:16]

    def table(self) -> pd.DataFrame:
        """The side table in which the corpus stores this."""
        return pd.DataFrame([asdict(self)])


def origin(corpus: TaskDataset) -> Origin | None:
    """What this corpus was made from, or None if it was imported from files."""
    stored = corpus.table_names().get(TABLE)
    return _origin(corpus, stored) if stored else None


def corpora_of(source: TaskDataset) -> list[TaskDataset]:
    """The corpora that were made from `source`, among those in which this user has a role."""
    return [
        corpus
        for corpus in source.workspace.datasets()
        if corpus.task.terms() and (found := origin(corpus)) and found.source == source.id
    ]


def visible(workspace: TaskWorkspace, dataset_id: int) -> TaskDataset | None:
    """The data set with this id, or None if it is erased or this user has no role in it."""
    return next((each for each in workspace.datasets() if each.id == dataset_id), None)


@lru_cache(maxsize=64)
def _origin(corpus: TaskDataset, stored: str) -> Origin:
    [row] = pd.read_parquet(corpus.workspace.files.checked(stored)).to_dict("records")
    return Origin(**row)
