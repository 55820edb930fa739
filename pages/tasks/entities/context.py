"""What the views of the Entities page are looking at."""

from dataclasses import dataclass

from core.multiexpan.questions import CLASS, MEMBER
from medrounds.labelling import Decision
from medrounds.tasks.entities.dataset import EntityDataset


@dataclass(frozen=True)
class Context:
    """Until the first judgement, a new set is only its `key` and `seeds` in the page's address."""

    dataset: EntityDataset
    key: str
    seeds: list[str]
    method: str
    exclusive: bool

    @property
    def question(self) -> str:
        return CLASS.of(self.key)

    @property
    def is_new(self) -> bool:
        return self.key not in self.dataset.classes.classes

    def judgements(self) -> dict[str, str]:
        tree = self.dataset.classes
        is_logged = self.key in tree.classes
        return tree.judgements(self.key) if is_logged else dict.fromkeys(self.seeds, MEMBER)

    def members(self) -> list[str]:
        tree = self.dataset.classes
        return tree.judged(self.key, MEMBER) if self.key in tree.classes else self.seeds

    def opening(self) -> list[Decision]:
        """What must be logged along with the first judgement."""
        return [Decision(seed, self.question, MEMBER) for seed in self.seeds] if self.is_new else []
