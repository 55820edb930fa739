"""Compares files with the data set that they go into: its items, labels and side tables."""

import dataclasses
import json
from collections.abc import Sequence

import pandas as pd
import sqlalchemy as sa

from core.common.language import tr, tr_noop
from core.formats.imported import LABEL_COLUMNS, WHOLE_DATASET, Imported
from core.formats.reading import Mapping
from medrounds.contract.import_rules import row_hashes
from medrounds.data.importing import edits, labels, matching, votes
from medrounds.data.importing.changes import Changes
from medrounds.data.importing.conflicts import EXAMPLES, Conflicts, Difference
from medrounds.data.importing.edits import STORED
from medrounds.data.importing.examples import question_text
from medrounds.data.importing.matching import looked_up, rows_in
from medrounds.store import bulk, imported_labels, retired_items
from medrounds.store.schema import BY_PEOPLE, item, label
from medrounds.task_scope import TaskDataset

_ROWS = sa.select(*item.c["id", "key", *STORED])
_JUDGED = sa.select(label.c.item_id).where(BY_PEOPLE)


def compare(
    imported: Imported,
    existing: TaskDataset | None,
    mappings: Sequence[Mapping] = (),
    replace: bool = False,
) -> Changes:
    """What to write. Where the two disagree the data set stays as it is, unless `replace` is set."""
    imported = dataclasses.replace(imported, items=matching.with_checked_ids(imported.items))
    if existing is None:
        items = matching.placed(imported.items, pd.DataFrame(columns=["key", *STORED], dtype="str"))
        first = Changes(items, imported.labels, imported.tables, is_first=True)
        return dataclasses.replace(
            first, votes=imported.votes.assign(held=None), notes=imported.notes
        )
    with existing.reading() as connection:
        return _Comparison(connection, existing, replace).run(imported, mappings)


class _Comparison:
    """One comparison. Its steps gather the conflicts and the notes as they go."""

    def __init__(self, connection: sa.Connection, dataset: TaskDataset, replace: bool) -> None:
        self._connection, self._dataset, self._replace = connection, dataset, replace
        self._rules, self._conflicts = dataset.task.import_rules(dataset), Conflicts()
        self._answers = labels.exported_answers(connection, dataset.id)
        self._notes: list[str] = []
        self._differing = 0

    def run(self, imported: Imported, mappings: Sequence[Mapping]) -> Changes:
        stored = self._read(_ROWS.filter_by(dataset_id=self._dataset.id))
        facts = self._answers[
            self._answers["item_id"].isin(stored["id"][stored["key"] == WHOLE_DATASET])
        ]
        imported = self._rules.without_corrections(imported, facts.dropna())
        imported, replaced = self._identified(imported, stored)
        restored = self._restored(imported.items, stored := stored.drop(replaced.index))
        items, edited = self._placed(imported, stored, restored)
        stored = pd.concat([stored, restored])
        rows, labelled = (rows_in(stored["key"], c) for c in (items["id"], imported.labels["item"]))
        self._note(
            tr_noop("Items kept, though not in these files: {count:,}."),
            len(stored) - (rows >= 0).sum() - 1,
        )
        listed, said = stored.iloc[rows[rows >= 0]], imported.labels[labelled >= 0]
        relabelled = self._relabelled(said, mappings, stored, listed, replaced, restored)
        return Changes(
            new=items[rows < 0],
            labels=imported.labels[labelled < 0],
            tables=self._tables(imported, replaced),
            replaced=replaced,
            restored=restored,
            edited=edited,
            relabelled=relabelled,
            votes=self._votes(imported.votes, items["id"][rows < 0]),
            differing_items=self._differing,
            conflicts=self._conflicts,
            notes=[*imported.notes, *self._notes],
        )

    def _identified(
        self, imported: Imported, stored: pd.DataFrame
    ) -> tuple[Imported, pd.DataFrame]:
        """The files under the data set's ids, and the stored rows that lose their id to them."""
        found, free, contested = matching.match(imported.items, stored, self._rules)
        holders = stored.iloc[rows_in(stored["key"], pd.Series(contested))]
        if contested:
            judged = self._connection.scalars(_JUDGED.filter_by(dataset_id=self._dataset.id)).all()
            self._conflicts.other_items = len(holders)
            self._conflicts.judged_items = int(holders["id"].isin(judged).sum())
            self._show_content(holders.head(EXAMPLES), imported.items)
        if self._replace:
            free = {key: free[key] for key in free.keys() - contested}
        self._note(tr_noop("Rows that the data set holds under another id: {count:,}."), len(found))
        self._note(
            tr_noop("Items added under a new id, as theirs was taken: {count:,}."), len(free)
        )
        return self._rules.renamed(imported, found | free), holders if self._replace else holders[
            :0
        ]

    def _show_content(self, holders: pd.DataFrame, items: pd.DataFrame) -> None:
        rows = items.iloc[rows_in(items["id"], holders["key"])].to_dict("records")
        for before, after in zip(map(json.loads, holders["payload"]), rows, strict=True):
            name = next(name for name in self._dataset.task.identity if before[name] != after[name])
            difference = Difference.of(after["id"], name, before[name], after[name])
            self._conflicts.examples.append(difference)

    def _restored(self, items: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
        """The items that were set aside with people's labels, and that are in the files again."""
        judged = _JUDGED.where(label.c.dataset_id.in_(retired_items.holders(self._dataset.id)))
        rows = self._read(_ROWS.where(item.c.id.in_(judged)))
        if rows.empty:
            return rows
        given = items[["id"]].assign(content=self._rules.content(items))
        content = looked_up(given, "id", rows["key"], "content")
        is_same = content == matching.stored_content(rows, self._rules)
        rows = rows[is_same & (rows_in(stored["key"], rows["key"]) < 0)]
        rows = rows.sort_values("id").drop_duplicates("key", keep="last")
        self._note(tr_noop("Items that came back with people's labels: {count:,}."), len(rows))
        return rows

    def _placed(
        self, imported: Imported, stored: pd.DataFrame, restored: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The files' items in their splits, and the edits to stored rows. No group is divided."""
        items = matching.placed(imported.items, stored)
        moved = matching.moved_groups(items, stored) if "split" in imported.items else items[:0]
        known = pd.concat([stored, restored])
        rows = rows_in(known["key"], items["id"])
        if not self._replace:
            joining = moved.index[rows_in(stored["key"], items["id"][moved.index]) < 0]
            held = looked_up(stored, "group", items["group"][joining], "split")
            items = items.assign(split=held.reindex(items.index).fillna(items["split"]))
        edited = edits.edits(items[rows >= 0], known.iloc[rows[rows >= 0]], imported.placeholders)
        others = stored[rows_in(moved["group"], stored["group"]) >= 0]
        others = others[rows_in(items["id"], others["key"]) < 0]
        following = others.assign(
            added_payload=others["payload"],
            new_payload=others["payload"],
            new_group=others["group"],
            new_split=looked_up(moved, "group", others["group"], "split"),
        )
        edited = pd.concat([edited, following])
        is_conflict = edits.is_conflict(edited) & ~edited.index.isin(restored.index)
        self._differing = len(edited.index.difference(restored.index))
        self._conflicts.edited_items = int(is_conflict.sum())
        shown = edited[is_conflict].head(EXAMPLES).iterrows()
        self._conflicts.examples += [edits.difference(edit) for _, edit in shown]
        if not self._replace:
            kept = edited.loc[is_conflict, ["added_payload", "group", "split"]].to_numpy()
            edited.loc[is_conflict, [f"new_{name}" for name in STORED]] = kept
            edited = edited[~is_conflict | (edited["new_payload"] != edited["payload"])]
        return items, edited

    def _relabelled(
        self,
        given: pd.DataFrame,
        mappings: Sequence[Mapping],
        stored: pd.DataFrame,
        listed: pd.DataFrame,
        replaced: pd.DataFrame,
        restored: pd.DataFrame,
    ) -> pd.DataFrame:
        """The import lanes' next events. `listed` are the stored rows that the files have too."""
        dataset, rules = self._dataset, self._rules
        said = given[["question"]].assign(value=labels.encoded(given["value"])).astype("str")
        said["item_id"] = stored["id"].to_numpy()[rows_in(stored["key"], given["item"])]
        items = item.c.dataset_id == dataset.id
        if len(restored):
            items |= item.c.dataset_id.in_(retired_items.holders(dataset.id))
        heads = imported_labels.heads(self._connection, items)

        def is_blank(unsaid: pd.DataFrame) -> pd.Series:
            asked = unsaid["question"]
            has_column = rules.answered(mappings, asked)
            if rules.labels_accumulate and len(listed) < len(stored) - 1:
                has_column &= ~unsaid["item_id"].isin(said["item_id"])
            is_answered = has_column | asked.isin(said["question"].unique())
            is_outdated = rules.refers_to(unsaid, replaced["key"].tolist())
            return (is_answered & unsaid["item_id"].isin(listed["id"])) | is_outdated

        events = labels.differences(said, heads[heads["item_id"].isin(stored["id"])], is_blank)
        events = events.assign(item=stored["key"][events["item_id"]].to_numpy())
        is_theirs = self._repeats_people(events, stored)
        self._note(
            tr_noop("Labels that repeat people's answers, which stay theirs: {count:,}."),
            is_theirs.sum(),
        )
        events = events[~is_theirs]
        is_old = ~events["item_id"].isin(restored["id"])
        is_held, is_said = events["held"].notna() & is_old, events["value"].notna()
        is_scoring = self._is_for_scoring(events) & is_old & ~is_held
        self._conflicts.changed_labels = int((is_held & is_said).sum())
        self._conflicts.cleared_labels = int((is_held & ~is_said).sum())
        self._conflicts.scoring_labels = int(is_scoring.sum())
        shown = events.loc[is_held | is_scoring, ["item", "question", "held", "value"]]
        self._conflicts.examples += [
            Difference.of(key, question_text(question), json.loads(before), json.loads(after))
            for key, question, before, after in shown.head(EXAMPLES).fillna("null").to_numpy()
        ]
        return events if self._replace else events[~(is_held | is_scoring)]

    def _votes(self, given: pd.DataFrame, new_items: pd.Series) -> pd.DataFrame:
        """The votes to write. One that an annotator has since changed is a conflict."""
        fresh = votes.with_held(self._connection, self._dataset.id, given, new_items)
        is_held = fresh["held"].notna()
        self._conflicts.changed_labels += int(is_held.sum())
        self._conflicts.examples += [
            Difference.of(
                row.item,
                f"{question_text(row.question)} ({row.annotator})",
                json.loads(row.held),
                row.value,
            )
            for row in fresh[is_held].head(EXAMPLES).itertuples()
        ]
        return fresh if self._replace else fresh[~is_held]

    def _repeats_people(self, events: pd.DataFrame, stored: pd.DataFrame) -> pd.Series:
        """Which events only say what people said. They would outlast the undoing of that work."""
        answers = self._answers[self._answers["item_id"].isin(stored["id"])]
        if events.empty or answers.empty:
            return pd.Series(False, events.index)
        answers = answers.assign(item=stored["key"][answers["item_id"]].to_numpy())
        said, theirs = (
            row_hashes(self._rules.as_logged(rows[LABEL_COLUMNS]).fillna(""))
            for rows in (events, answers)
        )
        return said.isin(theirs)

    def _is_for_scoring(self, events: pd.DataFrame) -> pd.Series:
        """Whether `--reference` keeps each of these labels out of training."""
        if events.empty or (reference := self._dataset.table("reference")) is None:
            return pd.Series(False, events.index)
        scored = pd.MultiIndex.from_frame(self._rules.scoring_labels(reference))
        found = pd.MultiIndex.from_frame(events[["item", "question"]]).isin(scored)
        return (events["item"] != WHOLE_DATASET) & found

    def _tables(self, imported: Imported, replaced: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """The side tables that get other rows. None goes on naming an item that is replaced."""
        dataset, id_columns = self._dataset, self._rules.id_columns
        # A damaged table counts as missing, so that importing it again mends it.
        files = dataset.workspace.files
        held = {name for name, stored in dataset.table_names().items() if files.holds(stored)}
        given = {
            name: rows
            for name, rows in imported.tables.items()
            if not (name in imported.placeholders and name in held)
        }
        needed = held & {*given, *(id_columns if len(replaced) else ())}
        stored = {name: rows for name in needed if (rows := dataset.table(name)) is not None}
        current = dict(stored)
        for name in stored.keys() & id_columns.keys():
            is_kept = ~stored[name][id_columns[name]].isin(replaced["key"])
            current[name] = stored[name][is_kept].reset_index(drop=True)
        choices = self._rules.combine(current, {n: given[n] for n in given if n in stored})
        self._conflicts.table_rows = {name: c.lost for name, c in choices.items() if c.lost}
        chosen = {name: c.replaced if self._replace else c.added for name, c in choices.items()}
        return {
            name: rows
            for name, rows in (current | given | chosen).items()
            if name not in stored or not rows.equals(stored[name])
        }

    def _read(self, query: sa.Select) -> pd.DataFrame:
        """Rows of the table of items, indexed by their ids."""
        rows = bulk.read_frame(self._connection, query)
        return rows.set_axis(rows["id"].to_numpy())

    def _note(self, words: str, count: int) -> None:
        if count:
            self._notes.append(tr(words, count=count))
