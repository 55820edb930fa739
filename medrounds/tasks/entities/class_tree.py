"""The class tree and every edit to it. An edit is one request in the log, so one undo reverts it."""

import uuid
from collections.abc import Sequence
from typing import Any

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.multiexpan import questions
from core.multiexpan.classes import ClassKey, EntityClass, effective_judgements, subtree
from core.multiexpan.name_index import fold
from core.multiexpan.questions import CLASS, HARD_NEGATIVE, MEMBER
from core.questions import QuestionKind
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.tasks.entities.edits import record_edit
from medrounds.tasks.entities.state import EntityState
from medrounds.tasks.entities.term_edits import reinstating

MEMBERS_COMPARED = 30


def _fact(kind: QuestionKind[str], key: str, value: Any) -> Decision:
    return Decision(WHOLE_DATASET, kind.of(key), value)


class ClassTree:
    """The classes as they stood when this was made. A class is given by its name or its key.

    Where one class's name is another's key, plain text means the name, and a `ClassKey` the key.
    """

    def __init__(self, dataset: Dataset, state: EntityState) -> None:
        self._dataset, self._lookup = dataset, state.lookup
        self.classes = state.classes

    def find(self, name: str) -> EntityClass | None:
        """The class with this name, in any letter case, or with this key. None if there is none."""
        if isinstance(name, ClassKey):
            return self.classes.get(name)
        named = [
            each for each in self.classes.values() if each.name and fold(each.name) == fold(name)
        ]
        return min(named, key=lambda each: each.archived) if named else self.classes.get(name)

    def get(self, name: str) -> EntityClass:
        """Like `find`, but raises a `UserError` that lists the classes if there is none."""
        if found := self.find(name):
            return found
        names = ", ".join(each.name for each, _ in self.walk()[:20] if each.name) or tr("none yet")
        raise UserError(tr("There is no class “{name}”. Classes: {names}.", name=name, names=names))

    def title(self, found: EntityClass) -> str:
        """The class's name or, for an unsaved set, a label made from its first members."""
        if found.name:
            return found.name
        first = self._lookup.names(self._lookup.corpus.rows.among(found.members[:2]))
        return tr("Unsaved: {first}…", first=", ".join(first))

    def walk(self) -> list[tuple[EntityClass, int]]:
        """The classes in use, each with its depth, parents before their children."""
        active = {key: each for key, each in self.classes.items() if not each.archived}
        ordered: dict[str, tuple[EntityClass, int]] = {}

        def visit(found: EntityClass, depth: int) -> None:
            if found.key not in ordered:
                ordered[found.key] = found, depth
                for child in found.children:
                    visit(active[child], depth + 1)

        # Roots first. Two people's moves can still close a loop, whose classes are listed last.
        for found in sorted(active.values(), key=lambda each: each.parent in active):
            visit(found, 0)
        return list(ordered.values())

    def judgements(self, key: str) -> dict[str, str]:
        """The class's judgements by entity, with those that subclasses and linked classes imply."""
        return effective_judgements(self.classes, key) if key in self.classes else {}

    def judged(self, key: str, value: str) -> list[str]:
        """Those of its `judgements` that have this value and are still entities."""
        judged = (entity for entity, each in self.judgements(key).items() if each == value)
        return list(self._lookup.corpus.rows.among(judged))

    def others(self, key: str) -> list[EntityClass]:
        """The saved classes with members that lie neither above nor below this one.

        A class that has most of this one's members is a parent in all but name, and is left out.
        """
        own = self.classes.get(key, EntityClass(key))
        some = own.members[:MEMBERS_COMPARED]

        def holds_most(other: EntityClass) -> bool:
            return 2 * sum(other.judgements.get(each) == MEMBER for each in some) > max(
                len(some), 2
            )

        related, above = set(subtree(self.classes, key)), self.classes.get(key)
        while above and not above.archived and above.parent and above.parent not in related:
            related.add(above.parent)
            above = self.classes.get(above.parent)
        return [
            each
            for each in self.classes.values()
            if each.name and not each.archived and each.key not in related
            if MEMBER in each.judgements.values()
            and (each.key in own.rivals or not holds_most(each))
        ]

    def siblings(self, key: str) -> list[EntityClass]:
        """Other classes under the same parent, and those linked as hard negatives."""
        own = self.classes.get(key, EntityClass(key))
        return [
            each for each in self.others(key) if each.parent == own.parent or each.key in own.rivals
        ]

    def table(self) -> pd.DataFrame:
        """A row for each class in use, in tree order, with its counts and its linked classes."""
        rows = [
            (
                each.key,
                self.title(each),
                self.classes[each.parent].name if each.parent in self.classes else None,
                depth,
                list(self.judgements(each.key).values()).count(MEMBER),
                len(each.judged(HARD_NEGATIVE)),
                [self.title(rival) for rival in self._rivals(each)],
            )
            for each, depth in self.walk()
        ]
        return pd.DataFrame(
            rows, columns=["key", "name", "parent", "depth", "members", "hard_negatives", "linked"]
        )

    def creation(
        self, name: str, parent: str | None = None, key: str | None = None
    ) -> tuple[str, list[Decision]]:
        """The key for a new class and the decisions that would create it. Nothing is recorded.

        With `key`, they give the name to that unsaved set.
        """
        name = self._free_name(name)
        key = key or (f"{name}-{uuid.uuid4().hex[:6]}" if name in self.classes else name)
        placing = [] if parent is None else [_fact(questions.PARENT, key, self.get(parent).key)]
        return ClassKey(key), [_fact(questions.NAME, key, name), *placing]

    def create(
        self,
        name: str,
        members: Sequence[str] = (),
        *,
        parent: str | None = None,
        key: str | None = None,
    ) -> str:
        """Create a class with these members, or save the unsaved set `key`. Returns its key."""
        key, decisions = self.creation(name, parent, key)
        joining = self._judge(key, members, MEMBER)
        as_terms = reinstating(self._dataset, (each.item for each in joining))
        self._dataset.record(decisions + joining + as_terms)
        return key

    def rename(self, name: str, new_name: str) -> None:
        """Rename a class. Raises a `UserError` if another class in use has the new name."""
        found = self.get(name)
        self._dataset.record([_fact(questions.NAME, found.key, self._free_name(new_name, found))])

    def move(self, name: str, parent: str | None) -> None:
        """Make a class a subclass of `parent` or, with None, a top-level class."""
        key, target = self.get(name).key, "" if parent is None else self.get(parent).key
        if target in subtree(self.classes, key):
            raise UserError(tr("A class cannot be moved into itself or one of its subclasses."))
        self._dataset.record([_fact(questions.PARENT, key, target)])

    def archive(self, name: str) -> None:
        """Stop offering a class and training on it. Its judgements are kept."""
        self._dataset.record([_fact(questions.ARCHIVED, self.get(name).key, True)])

    def restore(self, name: str) -> None:
        """Bring an archived class back. Raises a `UserError` if another class has taken its name."""
        found = self.classes.get(name) or self.get(name)
        if found.name:
            self._free_name(found.name, found)
        self._dataset.record([_fact(questions.ARCHIVED, found.key, False)])

    def link(self, name: str, rivals: Sequence[str]) -> None:
        """Set the classes whose members are this class's hard negatives, and the reverse.

        Links to any other class are removed.
        """
        found = self.get(name)
        wanted = {self.get(rival).key for rival in rivals}
        if any(self._are_nested(found.key, key) for key in wanted):
            raise UserError(
                tr("A class cannot be the hard negative of itself, its parents or its subclasses.")
            )
        self._dataset.record(self._linking(found, wanted))

    def merge(self, name: str, into: str) -> None:
        """Move a class's judgements, subclasses and links to the class `into`, and archive it.

        A member of either class is a member afterwards, even if the other class had rejected it.
        """
        source, target = self.get(name), self.get(into)
        if target.archived:
            raise UserError(tr("“{name}” is archived. Restore it first.", name=self.title(target)))
        below = subtree(self.classes, source.key)
        if target.key in below:
            raise UserError(tr("A class cannot be merged into itself or one of its subclasses."))
        members, question = set(self.judged(target.key, MEMBER)), CLASS.of(target.key)
        joining = [
            Decision(entity, question, MEMBER)
            for entity in self.judged(source.key, MEMBER)
            # A subclass brings its members along, unless the target has rejected them.
            if (entity in source.judgements or entity in target.judgements)
            and target.judgements.get(entity) != MEMBER
        ]
        rejected = [
            Decision(entity, question, value)
            for entity, value in source.judgements.items()
            if value != MEMBER and entity not in target.judgements and entity not in members
        ]
        children = [each.key for each in self.classes.values() if each.parent == source.key]
        moved = [_fact(questions.PARENT, child, target.key) for child in children]
        rivals = {
            key
            for key in source.rivals | target.rivals
            if key not in below and not self._are_nested(key, target.key)
        }
        archived = _fact(questions.ARCHIVED, source.key, True)
        edits = [*rejected, *moved, *self._linking(target, rivals), archived]
        record_edit(self._dataset, edits, joining)

    def split(self, name: str, new_name: str, members: Sequence[str]) -> str:
        """Move `members` into a new sibling class, and link the two as hard negatives.

        The new class also gets the links of the old one.
        """
        source = self.get(name)
        leaving = set(map(self._lookup.resolve, members))
        if not leaving or not leaving < set(source.members):
            raise UserError(
                tr(
                    "Choose some, but not all, of the members of “{source}”.",
                    source=self.title(source),
                )
            )
        key, decisions = self.creation(new_name, source.parent)
        decisions += self._judge(key, members, MEMBER)
        rivals = sorted([source.key, *(each.key for each in self._rivals(source))])
        decisions.append(_fact(questions.RIVALS, key, rivals))
        record_edit(self._dataset, decisions, self._judge(source.key, members, HARD_NEGATIVE))
        return key

    def _rivals(self, found: EntityClass) -> list[EntityClass]:
        return [self.classes[key] for key in sorted(found.rivals) if not self.classes[key].archived]

    def _are_nested(self, one: str, other: str) -> bool:
        below_one, below_other = (subtree(self.classes, key) for key in (one, other))
        return other in below_one or one in below_other

    def _linking(self, found: EntityClass, wanted: set[str]) -> list[Decision]:
        """The decisions that leave the class with exactly these links, which either end may hold."""
        unlinked = [
            _fact(questions.RIVALS, key, sorted(self.classes[key].rivals - {found.key}))
            for key in found.rivals - wanted
        ]
        return [_fact(questions.RIVALS, found.key, sorted(wanted)), *unlinked]

    def _judge(self, key: str, entities: Sequence[str], value: str) -> list[Decision]:
        resolve = self._lookup.resolve
        return [Decision(resolve(entity), CLASS.of(key), value) for entity in entities]

    def _free_name(self, name: str, owner: EntityClass | None = None) -> str:
        if not (name := name.strip()):
            raise UserError(tr("A class needs a name."))
        taken = self.find(name)
        if (
            taken
            and taken is not owner
            and not taken.archived
            and fold(taken.name or "") == fold(name)
        ):
            raise UserError(tr("There is already a class “{name}”.", name=taken.name))
        return name
