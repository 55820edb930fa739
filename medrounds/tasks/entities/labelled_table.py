"""The table that an export writes: each entity as it stands, with all that was said of it."""

from collections import defaultdict

import pandas as pd

from core.formats.entities.parsed import NOT_A_TERM
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from medrounds.dataset import Dataset
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.codes import CodeTables
from medrounds.tasks.entities.lookup import other_names
from medrounds.tasks.entities.state import EntityState


def labelled_table(dataset: Dataset, state: EntityState) -> pd.DataFrame:
    """A row for each entity. Merged ones come out as one, and those that were undone not at all."""
    known, tree, items = state.lookup, ClassTree(dataset, state), dataset.items()
    is_made = items["sense_of"].notna() if "sense_of" in items else False
    standing = [*known.corpus.senses, *known.corpus.added_terms]
    gone = items["id"].isin(known.merged) | (is_made & ~items["id"].isin(standing))
    items = items[~gone]
    ids, receivers = items["id"].tolist(), set(known.merged.values())
    columns = {
        "classes": MEMBER,
        "not_member_of": NOT_MEMBER,
        "hard_negative_of": HARD_NEGATIVE,
    }
    titled = [(found, tree.title(found)) for found, _ in tree.walk()]
    # With the keys, importing this table again updates these classes and makes no second ones.
    keys: dict[str, dict[str, str]] = defaultdict(dict)
    for column, value in columns.items():
        titles = defaultdict(list)
        for found, title in titled:
            for entity in found.judged(value):
                titles[entity].append(title)
                if found.key != title:
                    keys[entity][title] = found.key
        items[column] = [titles.get(entity, []) for entity in ids]
    aliases = [
        known.aliases(entity) if entity in receivers else own and other_names([name, *own])
        for entity, name, own in zip(ids, items["name"].tolist(), items["aliases"], strict=True)
    ]
    if non_terms := state.non_terms:
        items[NOT_A_TERM] = ["yes" if entity in non_terms else "" for entity in ids]
    items = items.assign(**CodeTables(dataset).columns(ids))
    return items.assign(aliases=aliases, class_ids=[keys.get(entity, {}) for entity in ids])
