"""The log's questions and actions about entities, in the reader's words."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from core.common.language import tr, tr_noop
from core.multiexpan import questions as asked
from core.multiexpan.questions import CLASS, CODE, HARD_NEGATIVE, IS_TERM, MEMBER, NO_CODE
from core.questions import QuestionKind
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.team.actions import Change
from pages.tasks.entities.rows import STANDING

FACTS: dict[QuestionKind[str], str] = {
    asked.NAME: tr_noop("Its name"),
    asked.PARENT: tr_noop("Inside"),
    asked.ARCHIVED: tr_noop("Archived"),
    asked.RIVALS: tr_noop("Linked to"),
    asked.SENSE: tr_noop("Second sense"),
    asked.ADDED_TERM: tr_noop("A term"),
    asked.CODE_TABLE: tr_noop("Code table"),
}


def subject(dataset: EntityDataset, question: str) -> str:
    """What a question is about: a class, a code table, or whether something is a term."""
    if question == IS_TERM:
        return tr("Is it a term?")
    if table := CODE.find(question):
        return tr("Its code in {table}", table=table)
    if question in CLASS:
        return _title(dataset, CLASS.subject(question))
    for kind in asked.ABOUT_A_CLASS:
        if question in kind:
            return f"{_title(dataset, kind.subject(question))}: {tr(FACTS[kind])}"
    if pair := asked.SAME_AS.find(question):
        return " = ".join(_name(dataset, entity) for entity in pair)
    return next((tr(words) for kind, words in FACTS.items() if question in kind), question)


def answer(question: str, value: Any) -> str | None:
    """Words for a value that would otherwise be shown as it is stored."""
    if question in CLASS:
        return tr(STANDING[value])
    if question in asked.SENSE:
        return value["name"]
    if question in asked.CODE_TABLE:
        return tr("Yes")
    return tr("None fits") if question in CODE and value == NO_CODE else None


def describe(dataset: EntityDataset, changes: Sequence[Change]) -> str | None:
    """One action in a line, or None if it is only judgements of several kinds."""
    return _class_edit(dataset, changes) or _entity_edit(dataset, changes)


def _title(dataset: EntityDataset, key: str) -> str:
    tree = dataset.classes
    if key in tree.classes:
        return tree.title(tree.classes[key])
    names = dataset.history("", question=asked.NAME.of(key))
    names = names[names["question"] == asked.NAME.of(key)]["value"].dropna()
    return names.iloc[-1] if len(names) else tr("a set that was not saved")


def _name(dataset: EntityDataset, entity: str) -> str:
    """Also of a term or a sense that was undone, whose item stays."""
    [row] = dataset.rows_of([entity])
    return entity if row < 0 else dataset.item_table()["name"][row].as_py()


def _first(changes: Sequence[Change], kind: QuestionKind) -> Change | None:
    return next((each for each in changes if each.question in kind), None)


def _class_edit(dataset: EntityDataset, changes: Sequence[Change]) -> str | None:
    def title(change: Change, kind: QuestionKind[str]) -> str:
        return _title(dataset, kind.subject(change.question))

    named, archived, moved, linked, judged = (
        _first(changes, kind)
        for kind in (asked.NAME, asked.ARCHIVED, asked.PARENT, asked.RIVALS, CLASS)
    )
    if archived:
        name = title(archived, asked.ARCHIVED)
        targets = [
            *([title(judged, CLASS)] if judged else []),
            *([_title(dataset, moved.value)] if moved else []),
            *([title(linked, asked.RIVALS)] if linked else []),
        ]
        if archived.value and targets:
            return tr("Merged {source} into {target}", source=name, target=targets[0])
        return (
            tr("Archived {name}", name=name) if archived.value else tr("Restored {name}", name=name)
        )
    if named and named.before:
        return tr("Renamed {old} to {new}", old=named.before, new=named.value)
    if named and (left := next((each for each in changes if each.value == HARD_NEGATIVE), None)):
        return tr("Split {new} off {old}", new=named.value, old=title(left, CLASS))
    if named:
        return tr("Created the class {name}", name=named.value or title(named, asked.NAME))
    if moved:
        parent = _title(dataset, moved.value) if moved.value else tr("(top level)")
        return tr("Moved {name} into {parent}", name=title(moved, asked.PARENT), parent=parent)
    return tr("Changed the links of {name}", name=title(linked, asked.RIVALS)) if linked else None


def _entity_edit(dataset: EntityDataset, changes: Sequence[Change]) -> str | None:
    name = partial(_name, dataset)
    same, sense, added, table, code = (
        _first(changes, kind)
        for kind in (asked.SAME_AS, asked.SENSE, asked.ADDED_TERM, asked.CODE_TABLE, CODE)
    )
    rejected = [each.item for each in changes if each.question == IS_TERM and each.value is False]
    members = [each for each in changes if each.value == MEMBER]
    if same:
        source, target = map(name, asked.SAME_AS.subject(same.question))
        if same.value:
            return tr("Merged {source} into {target}", source=source, target=target)
        return tr("Kept {source} apart from {target}", source=source, target=target)
    if sense and sense.value:
        return tr("Split {new} off {old}", new=sense.value["name"], old=name(sense.value["of"]))
    if table:
        return tr("Added the code table {name}", name=asked.CODE_TABLE.subject(table.question))
    if code and code.value not in (None, NO_CODE) and len(changes) == 1:
        return tr("Linked {name} to {code}", name=name(code.item), code=code.value)
    others = [each.item for each in changes if each.item not in ("", *rejected)]
    if len(rejected) == 1 and (added or others):
        right = added.value if added else name(others[0])
        return tr("Corrected {old} to {new}", old=name(rejected[0]), new=right)
    if len(rejected) == 1:
        return tr("Not a term: {name}", name=name(rejected[0]))
    if added and members:
        return tr(
            "Added the term {name} to {key}",
            name=added.value,
            key=subject(dataset, members[0].question),
        )
    return tr("Added the term {name}", name=added.value) if added else None
