"""Matching Chinese medical questions with answers, with KK-BERT."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.common.language import tr_noop
from core.common.progress import Progress
from medrounds.task import ModelLoader, SampleWriter, Task

if TYPE_CHECKING:
    import typer

    from core.formats.imported import Imported
    from medrounds.contract.cases import Case
    from medrounds.contract.import_rules import Rules
    from medrounds.contract.inference import Inference
    from medrounds.contract.layouts import Layout
    from medrounds.contract.predictions import PredictionFormat
    from medrounds.contract.search import Texts
    from medrounds.tasks.qa.dataset import QADataset
    from training.export import Exported, Source
    from training.recipe import Recipe

MODEL_EXAMPLE = """\
from medrounds import Matcher

print(Matcher.load(folder).score([("感冒了吃什么好？", "多喝水，吃清淡的粥。")]))"""


class QATask(Task["QADataset"]):
    """`Task` explains each member."""

    name = "qa"
    title = tr_noop("Questions and answers")
    item_noun = tr_noop("pairs")
    identity = ("question", "answer")
    model_example = MODEL_EXAMPLE
    has_backlog = True

    def reader(self) -> Callable[..., Imported]:
        from core.formats.qa.reader import read_qa

        return read_qa

    def recipe(self) -> Recipe:
        from training.qa import recipe

        return recipe

    def predictor(self) -> ModelLoader:
        from core.kkbert.graph import KnowledgeGraph
        from core.kkbert.predictor import Matcher

        # Its own graph is not read, since `live.live` gives it the data set's current one.
        return partial(Matcher.load, knowledge=KnowledgeGraph())

    def score_backlog(self, dataset: QADataset, progress: Progress) -> None:
        dataset.work_off_backlog(progress=progress)

    def inference(self) -> Inference[QADataset]:
        from medrounds.tasks.qa.predict import PairInference

        return PairInference(self.identity)

    def prediction_format(self) -> PredictionFormat[QADataset]:
        from medrounds.tasks.qa.imported import PairScores

        return PairScores()

    def dataset_class(self) -> type[QADataset]:
        from medrounds.tasks.qa.dataset import QADataset

        return QADataset

    def texts(self) -> type[Texts]:
        from medrounds.tasks.qa.search import PairTexts

        return PairTexts

    def story_case(self) -> type[Case]:
        from medrounds.tasks.qa.story import PairCase

        return PairCase

    def import_rules(self, dataset: QADataset) -> Rules[QADataset]:
        from medrounds.tasks.qa.import_rules import QARules

        return QARules(dataset, self.identity)

    def layouts(self) -> dict[str, Layout[QADataset]]:
        from medrounds.tasks.qa.export import LAYOUTS

        return LAYOUTS

    def export_model(self, source: Source, output: Path) -> Exported:
        from training.qa.export import export

        return export(source, output)

    def is_outdated(self, model: Path) -> bool:
        from core.kkbert.settings import is_outdated

        return is_outdated(model)

    def successor_settings(self, model: Path) -> dict[str, Any]:
        from core.kkbert.settings import successor_settings

        return successor_settings(model)

    def commands(self) -> typer.Typer:
        from medrounds.tasks.qa.cli import app

        return app

    def sample(self) -> SampleWriter:
        from medrounds.tasks.qa.sample import write

        return write
