"""How files are compared with an entity corpus."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from core.common.language import tr
from core.formats.imported import LABEL_COLUMNS, WHOLE_DATASET, Imported
from core.formats.reading import Mapping
from core.formats.tables.cells import plain
from core.multiexpan import questions
from core.multiexpan.classes import merge_targets
from core.multiexpan.name_index import fold
from core.multiexpan.questions import ADDED_TERM, CLASS, NAME, PARENT, RIVALS, SAME_AS, SENSE
from core.questions import QuestionSet
from medrounds.contract.import_rules import Rules, TableChoice, free_id, row_hashes, with_ids
from medrounds.tasks.entities.dataset import EntityDataset

CORPUS = ("sentences", "mentions")


class EntityRules(Rules[EntityDataset]):
    question_columns: ClassVar = {"classes": CLASS}
    id_columns: ClassVar = {"mentions": "entity", "reference": "entity"}
    table_keys: ClassVar = {"documents": ["id"]}
    labels_accumulate = True

    def content(self, items: pd.DataFrame) -> pd.Series:
        return super().content(items).str.lower()

    def answered(self, mappings: Sequence[Mapping], asked: pd.Series) -> pd.Series:
        """An export leaves archived classes out, which says nothing of their members."""
        archived = questions.ARCHIVED.select(self.dataset.facts())
        left_out = [CLASS.of(key) for key, is_archived in archived.items() if is_archived]
        return super().answered(mappings, asked) & ~asked.isin(left_out)

    def without_corrections(self, imported: Imported, facts: pd.DataFrame) -> Imported:
        """An export gives an entity the names and judgements of those merged into it."""
        imported = self._with_added_terms(imported)
        if not (merged := merge_targets(self.dataset.facts())):
            return imported
        taken_over = with_ids(self.dataset.labels(among=list(merged)), "item", merged)
        labels = imported.labels
        is_theirs = row_hashes(labels).isin(row_hashes(taken_over[LABEL_COLUMNS]))
        own = self.dataset.labels(among=list(merged.values()))[LABEL_COLUMNS]
        is_theirs &= ~row_hashes(labels).isin(row_hashes(own))
        return self._as_imported(replace(imported, labels=labels[~is_theirs]), ["aliases"])

    def renamed(self, imported: Imported, ids: dict[str, str]) -> Imported:
        imported = self._with_own_classes(super().renamed(imported, ids))
        if not ids or (queries := imported.tables.get("queries")) is None:
            return imported
        seeds = [[ids.get(seed, seed) for seed in own] for own in queries["seeds"]]
        return replace(imported, tables=imported.tables | {"queries": queries.assign(seeds=seeds)})

    def refers_to(self, labels: pd.DataFrame, ids: Collection[str]) -> pd.Series:
        def named(question: str, value: Any) -> list[str]:
            if question in SAME_AS:
                return list(SAME_AS.subject(question))
            return [json.loads(value)["of"]] if isinstance(value, str) else []

        edits = labels.loc[QuestionSet(SAME_AS, SENSE).mask(labels["question"])]
        wanted, pairs = set(ids), zip(edits["question"], edits["value"], strict=True)
        found = pd.Series([bool(wanted & {*named(*pair)}) for pair in pairs], edits.index, bool)
        return found.reindex(labels.index, fill_value=False)

    def scoring_labels(self, reference: pd.DataFrame) -> pd.DataFrame:
        asked = reference["class"].astype("str").map(CLASS.of).astype("str")
        return pd.DataFrame({"item": reference["entity"], "question": asked})

    def combine(
        self, stored: dict[str, pd.DataFrame], given: dict[str, pd.DataFrame]
    ) -> dict[str, TableChoice]:
        others = {name: rows for name, rows in given.items() if name not in CORPUS}
        corpus = self._corpus(stored, given) if "sentences" in given else {}
        return super().combine(stored, others) | corpus

    def _corpus(
        self, stored: dict[str, pd.DataFrame], given: dict[str, pd.DataFrame]
    ) -> dict[str, TableChoice]:
        """Mentions name their sentence by its row, so the two tables change together."""
        if all(stored[name].equals(given[name]) for name in CORPUS):
            return {name: TableChoice(stored[name], stored[name]) for name in CORPUS}
        old, new = (_sentence_keys(each["sentences"]) for each in (stored, given))
        places = old.get_indexer(new)
        is_fresh = places < 0
        places[is_fresh] = len(old) + np.arange(is_fresh.sum())
        mentions = given["mentions"].assign(sentence=places[given["mentions"]["sentence"]])
        # In an export, mentions have followed people's merges and splits.
        facts = self.dataset.facts()
        origins = {key: sense["of"] for key, sense in SENSE.select(facts).items()}
        mentions = with_ids(mentions, "entity", origins)
        # An added term's mentions are found by its name, and are never stored.
        items = self.dataset.items("id", "sense_of")
        added = items["id"][items["sense_of"] == ""] if "sense_of" in items else []
        mentions = mentions[~mentions["entity"].isin(added)]
        given = given | {"mentions": given["mentions"][~given["mentions"]["entity"].isin(added)]}
        was, now = (
            row_hashes(with_ids(rows, "entity", merge_targets(facts)))
            for rows in (stored["mentions"], mentions)
        )
        fresh = {"sentences": given["sentences"][is_fresh], "mentions": mentions[~now.isin(was)]}
        lost = {"sentences": (~old.isin(new)).sum(), "mentions": (~was.isin(now)).sum()}
        grown = {name: pd.concat([stored[name], fresh[name]], ignore_index=True) for name in CORPUS}
        replaced = given if any(lost.values()) else grown
        return {name: TableChoice(grown[name], replaced[name], int(lost[name])) for name in CORPUS}

    def _with_added_terms(self, imported: Imported) -> Imported:
        """A term of the files that someone has added here is that entity, and no second one."""
        names, items = ADDED_TERM.select(self.dataset.facts()), imported.items
        added = {fold(name): key for key, name in names.items()}
        if not added or items["id"].isin(added.values()).any():  # An export has their own ids.
            return imported
        keys = items["name"].map(fold).map(added).set_axis(items["id"]).dropna().drop_duplicates()
        imported = self.renamed(imported, keys.to_dict())
        items = imported.items
        return replace(
            imported, items=items.assign(name=items["id"].map(names).fillna(items["name"]))
        )

    def _with_own_classes(self, imported: Imported) -> Imported:
        """A class with the id of a stored one, and a name that this never had, is another class.

        One that the files know only by a name is the stored class which has or had that name.
        """
        labels, events = imported.labels, self.dataset.history(WHOLE_DATASET)
        is_fact = labels["item"] == WHOLE_DATASET
        facts = dict(labels.loc[is_fact, ["question", "value"]].to_numpy().tolist())
        naming = events[NAME.mask(events["question"])].dropna(subset="value")
        past = set(zip(map(NAME.subject, naming["question"]), naming["value"], strict=True))
        given, held = NAME.select(facts), {key for key, _ in past}
        by_name = {name: key for key, name in sorted(past)}
        keys = {
            key: by_name.get(name) or free_id(key, held | given.keys())
            for key, name in given.items()
            if key in held and name != key and (key, name) not in past
        }
        now = NAME.select(self.dataset.facts())
        called = {plain(name): key for key, name in [*sorted(past), *now.items()] if name}
        same = {
            key: called[plain(name)]
            for key, name in given.items()
            if key not in held and key == name and plain(name) in called
        }
        labels, keys = labels[~labels["question"].isin(map(NAME.of, same))], keys | same
        if not keys:
            return imported
        asked: dict[str, str] = {
            kind.of(old): kind.of(new)
            for kind in (CLASS, NAME, PARENT, RIVALS)
            for old, new in keys.items()
        }

        def value_of(question: str, value: Any) -> Any:
            if question in RIVALS:
                return [keys.get(key, key) for key in value]
            return keys.get(value, value) if question in PARENT else value

        values = pd.Series(map(value_of, labels["question"], labels["value"]), labels.index, object)
        labels = with_ids(labels.assign(value=values), "question", asked)
        tables = {
            name: with_ids(rows, "class", keys) if "class" in rows else rows
            for name, rows in imported.tables.items()
        }
        labels = labels.drop_duplicates(["item", "question"])
        votes = with_ids(imported.votes, "question", asked)
        notes = [
            tr("The files' class “{name}” is “{stored}”.", name=name, stored=now.get(key) or key)
            for name, key in same.items()
        ]
        found = replace(imported, labels=labels, tables=tables, votes=votes)
        return replace(found, notes=[*imported.notes, *notes])


def _sentence_keys(sentences: pd.DataFrame) -> pd.Index:
    """A document may repeat a sentence, so each has its turn as well."""
    hashes = row_hashes(sentences)
    return pd.Index(hashes.to_numpy() + hashes.groupby(hashes).cumcount().to_numpy(np.uint64))
