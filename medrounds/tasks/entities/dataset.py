"""An entity data set, as users of the Python API meet it."""

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.formats.imported import WHOLE_DATASET
from core.multiexpan import questions
from core.multiexpan.questions import (
    CLASS,
    CODE,
    HARD_NEGATIVE,
    IS_TERM,
    JUDGEMENTS,
    MEMBER,
    NOT_MEMBER,
)
from core.multiexpan.tagging import Tagger
from medrounds.cache import ITEMS, cached_until
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.entities import documents, lexicon, term_edits
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.codes import CodeTables
from medrounds.tasks.entities.documents import Count
from medrounds.tasks.entities.labelled_table import labelled_table
from medrounds.tasks.entities.lookup import EntityLookup
from medrounds.tasks.entities.state import current_state
from medrounds.terminal import progress_bar

if TYPE_CHECKING:
    from core.multiexpan.stopping import MembersLeft
    from medrounds.tasks.entities.ranking import Ranker

LISTED = 20


class EntityDataset(Dataset):
    """An entity is given by its id, its name or an alias; a class by its name."""

    def check_decision(self, decision: Decision) -> None:
        item, question, value, _ = decision
        if item == WHOLE_DATASET:
            if not questions.is_well_formed(question, value):
                raise UserError(
                    tr(
                        "“{question}” cannot be set to {value} for a set of entities.",
                        question=question,
                        value=value,
                    )
                )
        elif question == IS_TERM or CODE.find(question):
            if not isinstance(value, (bool if question == IS_TERM else str) | None):
                raise UserError(
                    tr(
                        "“{question}” cannot be set to {value} for a set of entities.",
                        question=question,
                        value=value,
                    )
                )
        elif question not in CLASS:
            raise UserError(
                tr(
                    "Entities are judged under “{prefix}” and a class's key, not “{question}”.",
                    prefix=CLASS.prefix,
                    question=question,
                )
            )
        elif value not in (*JUDGEMENTS, None):
            raise UserError(
                tr(
                    "“{value}” is not a judgement. Choose from: {judgements}.",
                    value=value,
                    judgements=", ".join(JUDGEMENTS),
                )
            )

    @cached_until(ITEMS)
    def held_out_splits(self) -> tuple[str, ...]:
        """Only `test`, as nothing is tuned. None if there are reference classes to score against."""
        reference = self.table("reference")
        return ("test",) if reference is None or reference.empty else ()

    def live_answer(self, item: str, question: str) -> Any:
        """Whether, given the class's other judgements, the live model lists it near the top."""
        judgements = self.classes.judgements(CLASS.find(question) or "")
        others = {entity: value for entity, value in judgements.items() if entity != item}
        if self.models.live() is None or MEMBER not in others.values():
            return None
        if item in self.ranker().rank(others, LISTED)["id"].tolist():
            return MEMBER
        return HARD_NEGATIVE if judgements.get(item) == HARD_NEGATIVE else NOT_MEMBER

    def lookup(self) -> EntityLookup:
        """What finds entities by id, name or alias."""
        return current_state(self).lookup

    def ranker(self, progress: Progress | None = None) -> "Ranker":
        """What ranks entities with the live version. Get a new one for each request."""
        from medrounds.tasks.entities.live import ranker

        with progress_bar(progress) as report:
            return ranker(self, report)

    @property
    def classes(self) -> ClassTree:
        """The class tree as it stands, with every edit to it."""
        return ClassTree(self, current_state(self))

    def expand(
        self,
        seeds: Sequence[str],
        rejected: Sequence[str] = (),
        top: int = 100,
        *,
        method: str = "blend",
    ) -> pd.DataFrame:
        """`id`, `name` and `score` of the likeliest members, without the seeds and rejections.

        `method` is blend (everything known), text, images, or paper (ProbExpan's window search).
        """
        members, others = self._resolve(seeds), self._resolve(rejected)
        if both := set(members) & set(others):
            raise UserError(
                tr("“{both}” is both a seed and rejected.", both=self.lookup().name(both.pop()))
            )
        judgements = dict.fromkeys(members, MEMBER) | dict.fromkeys(others, NOT_MEMBER)
        return self.ranker().rank(judgements, top, method)

    def expand_class(
        self, name: str, top: int = 100, *, method: str = "blend", exclusive: bool = False
    ) -> pd.DataFrame:
        """Like `expand`, from the class's judgements. Members of other classes sink.

        If `exclusive`, they are left out, and so is whatever fits another class better.
        """
        tree = self.classes
        key = tree.get(name).key
        if MEMBER not in tree.judgements(key).values():
            raise UserError(tr("The class “{name}” has no members to expand from.", name=name))
        others = tree.others(key)
        return self.ranker().rank(tree.judgements(key), top, method, others * exclusive, others)

    def members_left(self, class_name: str) -> "MembersLeft | None":
        """`low`, `likely` and `high` for the members that are still to be found, and the `curve`.

        It is None until the contexts are read, and people have judged ten and rejected three.
        """
        tree = self.classes
        key = tree.get(class_name).key
        by_people = set(self.labels(CLASS.of(key), by_people=True)["item"].tolist())
        return self.ranker().members_left(tree, key, by_people)

    def judge(self, class_name: str, entity: str | Sequence[str], judgement: str) -> None:
        """Judge one entity or several: member, not_member or hard_negative. Creates the class."""
        found = self.classes.find(class_name)
        key, creation = (
            (found.key, []) if found and not found.archived else self.classes.creation(class_name)
        )
        entities = self._resolve(entity)
        judged = [Decision(each, CLASS.of(key), judgement) for each in entities]
        members = entities if judgement == MEMBER else []
        self.record([*creation, *judged, *term_edits.reinstating(self, members)])

    def merge_entities(self, entity: str, into: str) -> None:
        """Make `entity` an alias of `into`, which takes over its mentions and judgements."""
        source, target = self._resolve([entity, into])
        if source == target:
            raise UserError(
                tr("“{entity}” and “{into}” are already the same entity.", entity=entity, into=into)
            )
        self.record([Decision(WHOLE_DATASET, questions.SAME_AS.of((source, target)), True)])

    def separate_entity(self, entity_id: str) -> None:
        """Take back the merge that made the entity with this id an alias, whoever made it."""
        merges = questions.SAME_AS.select(self.facts())
        if not (pairs := [pair for pair, same in merges.items() if same and pair[0] == entity_id]):
            raise UserError(tr("“{entity}” is not merged into another entity.", entity=entity_id))
        self.record([Decision(WHOLE_DATASET, questions.SAME_AS.of(pair), False) for pair in pairs])

    def count_mentions(self, phrase: str) -> Count:
        """How often the documents have this phrase, and in how many of them. It adds nothing."""
        return documents.count(self, phrase)

    def add_term(self, phrase: str, *, member_of: str | None = None) -> str:
        """Make a phrase an entity, with its mentions, and return its id. It is ranked at once.

        Raises a `UserError` if it is a name or an alias already.
        """
        keys = [] if member_of is None else [self.classes.get(member_of).key]
        entity, decisions = term_edits.addition(self, phrase)
        self.record([*decisions, *(Decision(entity, CLASS.of(key), MEMBER) for key in keys)])
        return entity

    def reject_term(self, entity: str | Sequence[str]) -> None:
        """Say that these are no terms. They leave all classes and rankings, and their like sink."""
        self.record([Decision(each, IS_TERM, False) for each in self._resolve(entity)])

    def correct_term(self, entity: str, phrase: str) -> str:
        """Replace a term that has the wrong edges by the right phrase, and return that one's id.

        The right one takes over the judgements, and the wrong one becomes no term.
        """
        right, decisions = term_edits.correction(self, self.lookup().resolve(entity), phrase)
        self.record(decisions)
        return right

    def documents(self) -> pd.DataFrame:
        """`id` and `text` of each document. A corpus of sentences has them joined by document."""
        return documents.table(self)

    def split_entity(self, entity: str, new_name: str, sentences: Sequence[int]) -> str:
        """Give these of its sentences (rows of `table("sentences")`) to a new entity; return its id."""
        known = self.lookup()
        source, corpus = known.resolve(entity), known.corpus
        own = {sentence for sentence, *_ in corpus.spans_of(corpus.rows[source])}
        if not sentences or not set(sentences) < own:
            raise UserError(tr("Choose some, but not all, of the entity's sentences."))
        if not (new_name := new_name.strip()) or new_name in known.names(known.named(new_name)):
            raise UserError(tr("The second sense needs a name that no other entity has."))
        key = f"{source}-{uuid.uuid4().hex[:6]}"
        self.add_item(
            key, {"name": new_name, "aliases": [], "images": [], "sense_of": source}, like=source
        )
        sense = {
            "of": source,
            "name": new_name,
            "sentences": sorted(map(corpus.sentence_key, sentences)),
        }
        self.record([Decision(WHOLE_DATASET, questions.SENSE.of(key), sense)])
        return key

    def terms(self, class_name: str) -> list[str]:
        """The names and aliases of the class's members, its subclasses' included."""
        self.audit(Role.REVIEWER, "export", format="terms")
        known, tree = self.lookup(), self.classes
        members = tree.judged(tree.get(class_name).key, MEMBER)
        return list(
            dict.fromkeys(term for e in members for term in [known.name(e), *known.aliases(e)])
        )

    def term_table(self, class_name: str) -> pd.DataFrame:
        """A row for each member: `name`, `aliases`, `class`, and a `code:` column for each table."""
        self.audit(Role.REVIEWER, "export", format="terms")
        known, tree = self.lookup(), self.classes
        members = tree.judged((found := tree.get(class_name)).key, MEMBER)
        columns = {"name": known.names(members), "aliases": known.aliases_of(members)}
        return pd.DataFrame(columns | {"class": tree.title(found)} | self.codes.columns(members))

    @property
    def codes(self) -> CodeTables:
        """The user's code tables, such as ICD-10, and the links from entities to their codes."""
        return CodeTables(self)

    def tagger(self) -> Tagger:
        """What finds the members of the saved classes in any text. It needs no model."""
        return lexicon.tagger(self)

    def triplets(self, class_name: str | None = None) -> pd.DataFrame:
        """`class`, `anchor`, `positive`, `negative`: each hard negative with two members in turn."""
        self.audit(Role.REVIEWER, "export", format="triplets")
        tree, names = self.classes, self.lookup().names
        rows = []
        for found in [tree.get(class_name)] if class_name else [each for each, _ in tree.walk()]:
            members, negatives = (names(tree.judged(found.key, v)) for v in (MEMBER, HARD_NEGATIVE))
            for turn, negative in enumerate(negatives if len(members) > 1 else []):
                pair = (members[(turn + step) % len(members)] for step in (0, 1))
                rows.append((tree.title(found), *pair, negative))
        return pd.DataFrame(rows, columns=["class", "anchor", "positive", "negative"])

    def labelled_items(self) -> pd.DataFrame:
        """A row an entity, with the classes of which it is a member, no member or a hard negative."""
        return labelled_table(self, current_state(self))

    def _resolve(self, entities: str | Sequence[str]) -> list[str]:
        return list(
            map(
                self.lookup().resolve,
                [entities] if isinstance(entities, str | int) else entities,
            )
        )
