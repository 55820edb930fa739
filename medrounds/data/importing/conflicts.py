"""Where files and their data set disagree, in counts and examples that a person decides on."""

from typing import Any

from pydantic import BaseModel

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.formats.tables.columns import shortened
from medrounds.data.importing.examples import cell_text

EXAMPLES = 20
"""Of each kind of difference."""
EXAMPLES_IN_MESSAGE = 5
KINDS = {
    "other_items": tr_noop("Ids that stand for another item in these files: {count:,}."),
    "judged_items": tr_noop("Items among those that people have labelled: {count:,}."),
    "edited_items": tr_noop("Items with another value in a column, or another split: {count:,}."),
    "changed_labels": tr_noop("Imported labels that these files change: {count:,}."),
    "cleared_labels": tr_noop("Imported labels that these files leave blank: {count:,}."),
    "scoring_labels": tr_noop("Labels that are kept for scoring only so far: {count:,}."),
}
TABLES = {
    "sentences": tr_noop("Stored sentences that these files lack: {count:,}."),
    "mentions": tr_noop("Stored mentions that these files lack: {count:,}."),
    "graph": tr_noop("Stored triples that these files lack: {count:,}."),
    "aliases": tr_noop("Stored synonyms that these files lack: {count:,}."),
}
OTHER_TABLES = tr_noop("Rows of the table “{name}” that these files lack or change: {count:,}.")
ADD = tr_noop(
    "Adding keeps all that the data set holds. A row whose id is taken becomes a new item, under "
    "that id with ~2 after it."
)
REPLACE = tr_noop(
    "Replacing makes the data set say what the files say. An item whose id goes to another is set "
    "aside, and people's labels go with it."
)


class Difference(BaseModel):
    """One value as the data set has it and as the files have it. `what` is a column or question."""

    item: str
    what: str
    before: str
    after: str

    @classmethod
    def of(cls, item: str, what: str, before: Any, after: Any) -> "Difference":
        """With the values as short text."""
        what, before, after = (shortened(cell_text(each)) for each in (what, before, after))
        return cls(item=item, what=what, before=before, after=after)


class Conflicts(BaseModel):
    """What replacing would change, and adding would keep. It is false when there is nothing."""

    other_items: int = 0
    judged_items: int = 0
    edited_items: int = 0
    changed_labels: int = 0
    cleared_labels: int = 0
    scoring_labels: int = 0
    table_rows: dict[str, int] = {}
    examples: list[Difference] = []

    def __bool__(self) -> bool:
        return bool(self.sentences())

    def sentences(self) -> list[str]:
        """A sentence for each kind of difference that occurs."""
        counted = [(words, "", getattr(self, kind)) for kind, words in KINDS.items()]
        counted += [(TABLES.get(t, OTHER_TABLES), t, rows) for t, rows in self.table_rows.items()]
        return [tr(words, name=name, count=count) for words, name, count in counted if count]

    def in_words(self) -> str:
        """The counts and a few examples, for a terminal."""
        examples = [
            f"  {each.item}, {each.what}: “{each.before}” → “{each.after}”"
            for each in self.examples[:EXAMPLES_IN_MESSAGE]
        ]
        return "\n".join([*self.sentences(), *examples, tr(ADD), tr(REPLACE)])


class ConflictError(UserError):
    """The files disagree with the data set, and nobody has said whether to add or to replace."""

    def __init__(self, conflicts: Conflicts) -> None:
        self.conflicts = conflicts
        advice = tr(
            "Nothing was imported. Choose with --add or --replace (add=True or replace=True in "
            "Python), or import under another name."
        )
        super().__init__(f"{conflicts.in_words()}\n{advice}")
