"""A data set of sentences. The generic page shows `live_answer` beside each item."""

from medrounds.dataset import Dataset
from medrounds.models.live import live_model


class SentenceDataset(Dataset):
    def live_answer(self, item, question):
        if (live := live_model(self)) is None:
            return None
        texts = self.items("text")["text"].iloc[self.rows_of([item])]
        return live.model.classify(texts)[0]
