"""What every reader returns."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

WHOLE_DATASET = ""
"""The item id under which facts about the data set itself are logged, such as class names."""

LABEL_COLUMNS = ["item", "question", "value"]
VOTE_COLUMNS = [*LABEL_COLUMNS, "annotator"]


@dataclass(frozen=True)
class Imported:
    """A user's files, read and checked, and not yet stored.

    items: a unique text `id` and the task's columns, all JSON values. An optional `group`
        (a patient, a question) keeps items in one split; an optional `split` fixes it where set.
    labels: `LABEL_COLUMNS`; a value is any JSON value but null.
    tables: bulky, unlabelled side data, such as sentences or a graph.
    files: images to copy in, by the `stored_name` under which items refer to them.
    notes: what the user should be told, such as rows that were left out.
    placeholders: columns and tables that the files say nothing of. They do not replace what an
        earlier import brought.
    votes: `VOTE_COLUMNS`; answers that stay apart under each annotator's name.
    """

    items: pd.DataFrame
    labels: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=LABEL_COLUMNS))
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    placeholders: frozenset[str] = frozenset()
    votes: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=VOTE_COLUMNS))
