"""What is minimised: a weighted cross-entropy of matching and non-matching pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import nn

from core.common.language import tr_noop
from core.kkbert.network import Batch, KKBert
from core.kkbert.settings import Settings


class Examples(NamedTuple):
    """A training batch. `offsets` are the evidence model's log-odds, which the network adds to."""

    batch: Batch
    offsets: torch.Tensor
    labels: torch.Tensor
    weights: torch.Tensor


class Objective(nn.Module):
    """KK-BERT's training loss over `Examples`."""

    def __init__(self, network: KKBert) -> None:
        super().__init__()
        self.network = network

    def forward(self, examples: Examples) -> dict[str, torch.Tensor]:
        """The weighted cross-entropy, under the name that the training curve shows."""
        log_odds = self.network(examples.batch) + examples.offsets
        loss = nn.functional.binary_cross_entropy_with_logits(
            log_odds, examples.labels, examples.weights
        )
        return {tr_noop("matching"): loss}


def pair_weights(rows: pd.DataFrame, settings: Settings) -> np.ndarray:
    """How much each pair counts in a loss. People's corrections count more."""
    by_people = np.where(rows["corrected"], settings.correction_weight, 1)
    return np.where(rows["hard"], settings.hard_negative_weight, by_people)
