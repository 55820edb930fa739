"""Trains the paper's network: a weighted cross-entropy of matching and non-matching pairs."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from core.common.distributed import own_share
from core.common.language import tr_noop
from core.kkbert.network import Batch, KKBert
from core.kkbert.pieces import collate, to_pieces
from core.kkbert.preprocessing import Preprocessor
from core.kkbert.settings import Settings
from training.qa.data import QAData


class Examples(NamedTuple):
    """A training batch."""

    batch: Batch
    labels: torch.Tensor
    weights: torch.Tensor


class Objective(nn.Module):
    """KK-BERT's training loss over `Examples`."""

    def __init__(self, network: KKBert) -> None:
        super().__init__()
        self.network = network

    def forward(self, examples: Examples) -> dict[str, torch.Tensor]:
        """The weighted cross-entropy, under the name that the training curve shows."""
        loss = nn.functional.binary_cross_entropy_with_logits(
            self.network(examples.batch), examples.labels, examples.weights
        )
        return {tr_noop("matching"): loss}


class PairBatches:
    """Draws batches of labelled pairs."""

    def __init__(self, data: QAData, train: pd.DataFrame, preprocessor: Preprocessor) -> None:
        self._data, self._train, self._preprocessor = data, train, preprocessor

    def steps(self, most: int) -> int:
        """The steps of one pass over the pairs, or `most` if that is fewer."""
        return min(math.ceil(len(self._train) / self._preprocessor.settings.batch_size), most)

    def epoch(self, random: np.random.Generator, steps: int) -> Iterator[Examples]:
        """One pass. If the steps are too few for it, up to half of the pairs are corrected ones."""
        train, settings = self._train, self._preprocessor.settings
        order, size = random.permutation(len(train)), settings.batch_size
        if steps * size < len(train):
            corrected = np.flatnonzero(train["corrected"] | train["hard"])
            repeated = random.permutation(np.tile(corrected, 4))[: steps * size // 2]
            order = random.permutation(np.concatenate([repeated, order])[: steps * size])
        for start in range(0, len(order), size):
            rows = train.iloc[own_share(order[start : start + size])]
            prepared_pairs = list(map(self._preprocessor.prepare, self._data.corrected(rows)))
            batch = collate(prepared_pairs, to_pieces(prepared_pairs, settings), settings)
            columns = rows["label"].to_numpy(), pair_weights(rows, settings)
            yield Examples(batch, *(torch.tensor(each, dtype=torch.float32) for each in columns))


def pair_weights(rows: pd.DataFrame, settings: Settings) -> np.ndarray:
    """How much each pair counts in a loss. People's corrections count more."""
    by_people = np.where(rows["corrected"], settings.correction_weight, 1)
    return np.where(rows["hard"], settings.hard_negative_weight, by_people)
