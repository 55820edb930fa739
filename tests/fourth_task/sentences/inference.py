"""Applies a model to new sentences. `predict`, the HTTP interface and comparisons follow from it."""

import pandas as pd

from medrounds.contract.inference import Inference

from .questions import ASSERTION


class SentenceInference(Inference):
    def probabilities(self, model, items, files, progress):
        return pd.DataFrame({ASSERTION.question: model.probabilities(items["text"])})
