"""Findings and their changes in patients' radiographs, with Med-ST."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from core.common.language import tr_noop
from medrounds.task import SampleWriter, Task

if TYPE_CHECKING:
    from core.formats.imported import Imported
    from medrounds.contract.cases import Case
    from medrounds.tasks.patients.dataset import PatientDataset
    from training.recipe import Recipe


class PatientTask(Task["PatientDataset"]):
    """`Task` explains each member."""

    name = "patients"
    title = tr_noop("Patient X-rays")
    item_noun = tr_noop("images")
    identity = ("image",)

    def reader(self) -> Callable[..., Imported]:
        from core.formats.xray.reader import read_patients

        return read_patients

    def recipe(self) -> Recipe:
        from training.patients import recipe

        return recipe

    def dataset_class(self) -> type[PatientDataset]:
        from medrounds.tasks.patients.dataset import PatientDataset

        return PatientDataset

    def story_case(self) -> type[Case]:
        from medrounds.tasks.patients.story import PatientCase

        return PatientCase

    def sample(self) -> SampleWriter:
        from medrounds.tasks.patients.sample import write

        return write
