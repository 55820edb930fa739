"""The class that is open on the Entities page, which all its tabs share."""

from dataclasses import dataclass

from core.multiexpan.classes import ClassKey
from core.multiexpan.questions import CLASS, MEMBER
from medrounds.labelling import Decision
from medrounds.tasks.entities import term_edits
from medrounds.tasks.entities.dataset import EntityDataset
from pages.task_view import ViewOf


@dataclass(frozen=True)
class Context:
    """The open class, and how to rank for it.

    A new set is not in the log until its first judgement. Until then it is only the `key` and
    `seeds` in the page's address.
    """

    dataset: EntityDataset
    key: ClassKey
    seeds: list[str]
    method: str
    exclusive: bool
    view_of: ViewOf

    @property
    def question(self) -> str:
        """The question whether an entity belongs to this class."""
        return CLASS.of(self.key)

    @property
    def is_new(self) -> bool:
        """Whether nothing has been logged about this set yet."""
        return self.key not in self.dataset.classes.classes

    def judgements(self) -> dict[str, str]:
        """The judgement of each entity, by id. In a new set, the seeds count as members."""
        tree = self.dataset.classes
        is_logged = self.key in tree.classes
        return tree.judgements(self.key) if is_logged else dict.fromkeys(self.seeds, MEMBER)

    def members(self) -> list[str]:
        """The ids of the members, or of the seeds of a new set."""
        tree = self.dataset.classes
        return tree.judged(self.key, MEMBER) if self.key in tree.classes else self.seeds

    def opening(self) -> list[Decision]:
        """The decisions that make a new set's seeds members. Log them with its first judgement."""
        seeds = self.seeds if self.is_new else []
        members = [Decision(seed, self.question, MEMBER) for seed in seeds]
        return members + term_edits.reinstating(self.dataset, seeds)
