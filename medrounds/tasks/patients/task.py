"""Findings and their changes in patients' radiographs, with Med-ST."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from core.common.language import tr_noop
from medrounds.task import ModelLoader, SampleWriter, Task

if TYPE_CHECKING:
    from core.formats.imported import Imported
    from medrounds.contract.cases import Case
    from medrounds.contract.import_rules import Rules
    from medrounds.contract.inference import Inference
    from medrounds.contract.layouts import Layout
    from medrounds.contract.predictions import PredictionFormat
    from medrounds.contract.search import Texts
    from medrounds.tasks.patients.dataset import PatientDataset
    from training.export import Exported, Source
    from training.recipe import Recipe

MODEL_EXAMPLE = """\
from medrounds import PatientModel

model = PatientModel.load(folder)
print(model.knowledge.findings, model.findings(sys.argv[1:]))  # Name some image files"""


class PatientTask(Task["PatientDataset"]):
    """`Task` explains each member."""

    name = "patients"
    title = tr_noop("Patient X-rays")
    item_noun = tr_noop("images")
    identity = ("image",)
    has_patients = True
    reads_dicom = True
    free_text = "report"
    caches_text = False
    model_example = MODEL_EXAMPLE

    def reader(self) -> Callable[..., Imported]:
        from core.formats.xray.reader import read_patients

        return read_patients

    def recipe(self) -> Recipe:
        from training.patients import recipe

        return recipe

    def predictor(self) -> ModelLoader:
        from core.medst.predictor import PatientModel

        return PatientModel.load

    def inference(self) -> Inference[PatientDataset]:
        from medrounds.tasks.patients.predict import ImageInference

        return ImageInference(self.identity)

    def prediction_format(self) -> PredictionFormat[PatientDataset]:
        from medrounds.tasks.patients.imported import ImagePredictions

        return ImagePredictions(())

    def dataset_class(self) -> type[PatientDataset]:
        from medrounds.tasks.patients.dataset import PatientDataset

        return PatientDataset

    def texts(self) -> type[Texts]:
        from medrounds.tasks.patients.search import ReportTexts

        return ReportTexts

    def story_case(self) -> type[Case]:
        from medrounds.tasks.patients.story import PatientCase

        return PatientCase

    def import_rules(self, dataset: PatientDataset) -> Rules[PatientDataset]:
        from medrounds.tasks.patients.import_rules import PatientRules

        return PatientRules(dataset, self.identity)

    def layouts(self) -> dict[str, Layout[PatientDataset]]:
        from medrounds.tasks.patients.export import LAYOUTS

        return LAYOUTS

    def export_model(self, source: Source, output: Path) -> Exported:
        from training.patients.export import export

        return export(source, output)

    def forget_items(self, model: Path, items: Collection[str]) -> bool:
        """The index of similar visits holds a vector for each visit."""
        from core.medst.retrieval import TAGS, VisitIndex

        if has_index := (model / TAGS).exists():
            VisitIndex.forget(model, items)
        return has_index

    def sample(self) -> SampleWriter:
        from medrounds.tasks.patients.sample import write

        return write
