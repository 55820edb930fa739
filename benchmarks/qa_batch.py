"""Scoring many pairs, beside plain transformers, with a model that `qa_quality` has trained.

python -m benchmarks.qa_batch WORKSPACE toyhom_pairs

No text has been read before, and nothing comes from a cache. The plain way runs the same weights
in float32 on each pair's two texts, in file order, padded to the longest of a batch of 32.
"""

import argparse
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.common import report, timed
from core.common.backbones import load_text_model, pad
from core.kkbert.backbone import FrozenLayers
from core.kkbert.predictor import Matcher
from medrounds import Workspace

BATCH = 32


class PlainFrozen(FrozenLayers):
    def __init__(self, settings):
        super().__init__(settings)
        self.model = load_text_model(settings.backbone, dtype=torch.float32)

    @torch.inference_mode()
    def compute(self, token_ids):
        rows = []
        for at in range(0, len(token_ids), BATCH):
            ids, real = pad(token_ids[at : at + BATCH], self.model.config.pad_token_id)
            layers = self.model(ids, real, output_hidden_states=True).hidden_states
            states = layers[-1 - self.settings.trained_layers]
            for own, last, kept in zip(states, layers[-1], real, strict=True):
                rows.append(np.vstack([own[kept], last[kept].mean(0)]))
        return rows

    def read_each(self, texts):
        found = dict(zip(texts, self._encode(list(texts)), strict=True))
        self.text_cache.get_many(list(found), lambda new: map(found.get, new))


def batch_scoring(folder, pairs):
    fast, plain = (Matcher.load(folder) for _ in range(2))
    plain.frozen = plain.evidence.frozen = PlainFrozen(plain.settings)
    for matcher in (fast, plain):
        matcher.score([("预热", "预热")])

    def score_plainly():
        with plain.large_caches(), patch("core.kkbert.predictor.mixed_precision", nullcontext):
            for side in zip(*pairs, strict=True):
                plain.frozen.read_each(side)
            return plain.score(pairs)

    (ours, seconds), (theirs, plain_seconds) = (
        timed(lambda: fast.score(pairs)),
        timed(score_plainly),
    )
    threshold = fast.calibration.threshold
    return {
        "pairs": len(pairs),
        "distinct_texts": len({text for pair in pairs for text in pair}),
        "seconds": round(seconds, 1),
        "plain_seconds": round(plain_seconds, 1),
        "speed_up": round(plain_seconds / seconds, 2),
        "same_decisions": ((ours >= threshold) == (theirs >= threshold)).mean(),
        "largest_difference": abs(ours - theirs).max(),
    }


def main(dataset, size):
    test, folder = dataset.find().query("split == 'test'"), dataset.models.live().folder
    sets = {"batch": test[:size], "no_text_repeats": test[test["label"] == "match"][: size // 4]}
    return {
        name: batch_scoring(folder, rows[["question", "answer"]].to_numpy().tolist())
        for name, rows in sets.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workspace")
    parser.add_argument("name")
    parser.add_argument("--pairs", type=int, default=1000)
    arguments = parser.parse_args()
    report(main(Workspace(arguments.workspace).dataset(arguments.name), arguments.pairs))
