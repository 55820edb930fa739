"""Which data set an entity corpus was made from, and which item each of its sentences."""

from dataclasses import asdict, dataclass
from functools import lru_cache

import pandas as pd

from core.common.files import text_digest
from medrounds.dataset import Dataset
from medrounds.workspace import Workspace

TABLE = "origin"


@dataclass(frozen=True)
class Origin:
    """`source` is a data set's id, and `texts` says which of its texts were read."""

    source: int
    task: str
    texts: str
    salt: str

    def handle(self, text: str) -> str:
        """Stands for an item or a term, since exports and addresses must hold neither."""
        return text_digest(self.salt, text)[:16]

    def table(self) -> pd.DataFrame:
        return pd.DataFrame([asdict(self)])


def origin(corpus: Dataset) -> Origin | None:
    stored = corpus.table_names().get(TABLE)
    return _origin(corpus, stored) if stored else None


def corpora_of(source: Dataset) -> list[Dataset]:
    """Those made from `source` in which this user has a role."""
    return [
        corpus
        for corpus in source.workspace.datasets("entities")
        if (found := origin(corpus)) and found.source == source.id
    ]


def visible(workspace: Workspace, dataset_id: int) -> Dataset | None:
    return next((each for each in workspace.datasets() if each.id == dataset_id), None)


@lru_cache(maxsize=64)
def _origin(corpus: Dataset, stored: str) -> Origin:
    [row] = pd.read_parquet(corpus.workspace.files.checked(stored)).to_dict("records")
    return Origin(**row)
