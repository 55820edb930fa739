"""Matching Chinese medical questions with answers, with KK-BERT."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from core.common.language import tr_noop
from medrounds.task import SampleWriter, Task

if TYPE_CHECKING:
    from core.formats.imported import Imported
    from medrounds.contract.cases import Case
    from medrounds.tasks.qa.dataset import QADataset
    from training.recipe import Recipe


class QATask(Task["QADataset"]):
    """`Task` explains each member."""

    name = "qa"
    title = tr_noop("Questions and answers")
    item_noun = tr_noop("pairs")
    identity = ("question", "answer")

    def reader(self) -> Callable[..., Imported]:
        from core.formats.qa.reader import read_qa

        return read_qa

    def recipe(self) -> Recipe:
        from training.qa import recipe

        return recipe

    def dataset_class(self) -> type[QADataset]:
        from medrounds.tasks.qa.dataset import QADataset

        return QADataset

    def story_case(self) -> type[Case]:
        from medrounds.tasks.qa.story import PairCase

        return PairCase

    def sample(self) -> SampleWriter:
        from medrounds.tasks.qa.sample import write

        return write
