"""The declaration. Every command loads it, so its methods import what they need."""

from medrounds.task import Task

from .questions import ASSERTION


class SentenceTask(Task):
    name = "sentences"
    title = "Sentences"
    item_noun = "sentences"
    identity = ("text",)
    questions = (ASSERTION,)
    has_patients = True
    free_text = "text"
    model_example = """\
from medrounds.tasks.sentences.predictor import SentenceModel

print(SentenceModel.load(folder).classify(["No effusion is seen."]))"""

    def reader(self):
        from .reader import read_sentences

        return read_sentences

    def recipe(self):
        from . import recipe

        return recipe

    def predictor(self):
        from .predictor import SentenceModel

        return SentenceModel.load

    def inference(self):
        from .inference import SentenceInference

        return SentenceInference(self.identity, self.questions)

    def dataset_class(self):
        from .dataset import SentenceDataset

        return SentenceDataset

    def export_model(self, source, output):
        from .recipe import export

        return export(source, output)
