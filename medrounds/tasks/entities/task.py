"""Entity set expansion, with MultiExpan."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from core.common.language import tr_noop
from medrounds.task import ModelLoader, SampleWriter, Task

if TYPE_CHECKING:
    import typer

    from core.formats.imported import Imported
    from medrounds.contract.cases import Case
    from medrounds.contract.import_rules import Rules
    from medrounds.contract.inference import Inference
    from medrounds.contract.layouts import Layout
    from medrounds.contract.predictions import PredictionFormat
    from medrounds.contract.search import Terms
    from medrounds.tasks.entities.dataset import EntityDataset
    from training.export import Exported, Source
    from training.recipe import Recipe

MODEL_EXAMPLE = """\
from medrounds import EntityModel

model = EntityModel(folder)
print(model.expand(model.names[:3], top=10))"""


class EntityTask(Task["EntityDataset"]):
    """`Task` explains each member."""

    name = "entities"
    title = tr_noop("Entities")
    item_noun = tr_noop("entities")
    identity = ("name",)
    omits_rare_items = True
    model_example = MODEL_EXAMPLE

    def reader(self) -> Callable[..., Imported]:
        from core.formats.entities.reader import read_entities

        return read_entities

    def recipe(self) -> Recipe:
        from training.entities import recipe

        return recipe

    def predictor(self) -> ModelLoader:
        from core.multiexpan.predictor import EntityModel

        return EntityModel.load

    def inference(self) -> Inference[EntityDataset]:
        from medrounds.tasks.entities.predict import DocumentInference

        return DocumentInference(["text"])

    def prediction_format(self) -> PredictionFormat[EntityDataset]:
        from medrounds.tasks.entities.imported import EntityVectors

        return EntityVectors(())

    def dataset_class(self) -> type[EntityDataset]:
        from medrounds.tasks.entities.dataset import EntityDataset

        return EntityDataset

    def texts(self) -> None:
        return None

    def terms(self) -> type[Terms]:
        from medrounds.tasks.entities.search import EntityTerms

        return EntityTerms

    def story_case(self) -> type[Case]:
        from medrounds.tasks.entities.story import ExpansionCase

        return ExpansionCase

    def import_rules(self, dataset: EntityDataset) -> Rules[EntityDataset]:
        from medrounds.tasks.entities.import_rules import EntityRules

        return EntityRules(dataset, self.identity)

    def layouts(self) -> dict[str, Layout[EntityDataset]]:
        from medrounds.tasks.entities.export import LAYOUTS

        return LAYOUTS

    def export_model(self, source: Source, output: Path) -> Exported:
        from training.entities.export import export

        return export(source, output)

    def commands(self) -> typer.Typer:
        from medrounds.tasks.entities.cli import app

        return app

    def sample(self) -> SampleWriter:
        from medrounds.tasks.entities.sample import write

        return write
