"""Entity set expansion, with MultiExpan."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from core.common.language import tr_noop
from medrounds.task import SampleWriter, Task

if TYPE_CHECKING:
    from core.formats.imported import Imported
    from medrounds.contract.cases import Case
    from medrounds.tasks.entities.dataset import EntityDataset
    from training.recipe import Recipe


class EntityTask(Task["EntityDataset"]):
    """`Task` explains each member."""

    name = "entities"
    title = tr_noop("Entities")
    item_noun = tr_noop("entities")
    identity = ("name",)

    def reader(self) -> Callable[..., Imported]:
        from core.formats.entities.reader import read_entities

        return read_entities

    def recipe(self) -> Recipe:
        from training.entities import recipe

        return recipe

    def dataset_class(self) -> type[EntityDataset]:
        from medrounds.tasks.entities.dataset import EntityDataset

        return EntityDataset

    def story_case(self) -> type[Case]:
        from medrounds.tasks.entities.story import ExpansionCase

        return ExpansionCase

    def sample(self) -> SampleWriter:
        from medrounds.tasks.entities.sample import write

        return write
