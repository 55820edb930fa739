"""A data set of sentences. The generic page shows `live_answer` beside each item."""

from medrounds.dataset import Dataset

from .predictor import SentenceModel


class SentenceDataset(Dataset):
    def live_answer(self, item, question):
        if (version := self.models.live()) is None:
            return None
        texts = self.items("text")["text"].iloc[self.rows_of([item])]
        return SentenceModel.load(version.folder).classify(texts)[0]
