"""Trains the `compact` network: each match is set against the other answers of its batch.

A batch of 32 matches holds 992 wrong pairs, for the price of reading 64 texts.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from core.common.distributed import own_share
from core.common.language import tr_noop
from core.kkbert.encoder import Encoder, embedded, tokens_of
from core.kkbert.inference import joined
from core.kkbert.injection import ANSWER, QUESTION
from core.kkbert.interaction import CompactKKBert, Sides, compare
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.retrieval import wording_likeness
from core.kkbert.settings import Settings
from core.kkbert.splicing import Splicer, encoded_texts
from training.qa.data import QAData
from training.qa.objective import pair_weights

SCALE = 20
NEAREST = 2
"""How many of the batch's other answers each question is also read with as a pair."""
MOST_OWN_NEGATIVES = 3


class Contrasts(NamedTuple):
    """A training batch. `questions` and `answers` have each text read alone, and as in each pair.

    inputs: each text's embeddings or, if the encoder does not train, all their states.
    alone: the places of the matches' questions; and of their answers, and then of other answers.
    is_wrong: [matches, answers]. weights: one for each match.
    pairs: the places of the questions and of the answers of the matches, and then of wrong pairs.
    rivals: for each wrong pair, the match of the same question, or -1. rival_weights: likewise.
    """

    inputs: list[Tensor] | Tensor
    questions: Sides
    answers: Sides
    alone: tuple[Tensor, Tensor]
    is_wrong: Tensor
    weights: Tensor
    pairs: tuple[Tensor, Tensor]
    rivals: Tensor
    rival_weights: Tensor


class ContrastObjective(nn.Module):
    """Two losses that tell texts apart when read alone, and one for pairs with their injections.

    What is injected depends on the other side, so reading all 1,024 pairs would cost too much.
    """

    def __init__(self, network: CompactKKBert) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Contrasts) -> dict[str, Tensor]:
        """The losses, under the names that the training curve shows."""
        inputs, network, count = batch.inputs, self.network, len(batch.weights)
        states = torch.cat(network.encode(inputs)) if isinstance(inputs, list) else inputs
        asked, answered = (network.read(states, each) for each in (batch.questions, batch.answers))
        table = compare(
            asked.at(batch.alone[0]).unsqueeze(1), answered.at(batch.alone[1]).unsqueeze(0)
        )
        losses = {
            tr_noop("meaning"): _in_batch(table[..., 0], batch),
            tr_noop("words"): _in_batch(table[..., 1:].sum(-1), batch),
        }
        scores = SCALE / 2 * compare(asked.at(batch.pairs[0]), answered.at(batch.pairs[1])).sum(-1)
        # A wrong pair whose question has no match is set against the usual score of a match.
        right = torch.cat([scores[:count], scores[:count].mean(0, keepdim=True).detach()])
        shortfalls = softplus(scores[count:] - right[batch.rivals])
        return losses | {tr_noop("pairs"): (shortfalls * batch.rival_weights).sum() / count}


def _in_batch(scores: Tensor, batch: Contrasts) -> Tensor:
    """Each question should pick its answer, and each answer its question."""
    own = torch.arange(len(scores), device=scores.device)
    is_own = own[:, None] == torch.arange(scores.shape[1], device=scores.device)
    logits = (SCALE * scores).masked_fill(~(batch.is_wrong | is_own), -1e4)
    both = (cross_entropy(each, own, reduction="none") for each in (logits, logits.T[: len(own)]))
    return (sum(both) * batch.weights).mean()


class Batches:
    """Draws batches from the training pairs. With an `encoder`, they carry its finished states.

    `negatives` are the labelled wrong pairs that are worth reading beside a batch's own.
    """

    def __init__(
        self,
        data: QAData,
        train: pd.DataFrame,
        negatives: pd.DataFrame,
        preprocessor: Preprocessor,
        encoder: Encoder | None,
    ) -> None:
        self._data, self._preprocessor, self._encoder = data, preprocessor, encoder
        self._settings: Settings = preprocessor.settings
        self._matches = train[train["label"] == 1]
        self._known = set(zip(self._matches["question"], self._matches["answer"], strict=True))
        is_lone = ~negatives["asked"].isin(self._matches["asked"])
        self._negatives, self._lone = negatives[~is_lone], negatives[is_lone]
        corrected = train.loc[train["corrected"] | train["hard"], "asked"]
        self._is_corrected = self._matches["asked"].isin(corrected).to_numpy()

    def steps(self, most: int) -> int:
        """The steps of one pass over the matches, or fewer, but never too few for the corrected ones."""
        size = self._settings.batch_size
        needed = math.ceil(self._is_corrected.sum() / size)
        return min(math.ceil(len(self._matches) / size), max(most, needed))

    def epoch(self, random: np.random.Generator, steps: int) -> Iterator[Contrasts]:
        """Batches of all corrected questions' matches, and of as many others as there is room for."""
        order = random.permutation(len(self._matches))
        order = order[np.argsort(~self._is_corrected[order], kind="stable")]
        order = random.permutation(order[: steps * self._settings.batch_size])
        lone = np.array_split(random.permutation(len(self._lone)), steps)
        for rows, others in zip(np.array_split(order, steps), lone, strict=True):
            negatives = self._negatives.iloc[random.permutation(len(self._negatives))]
            matches = self._matches.iloc[own_share(rows)]
            own = negatives[negatives["asked"].isin(matches["asked"])]
            own = own.sort_values("corrected", ascending=False, kind="stable")
            parts = (
                own.groupby("asked").head(MOST_OWN_NEGATIVES),
                self._lone.iloc[own_share(others)],
            )
            yield self._batch(matches, pd.concat(parts))

    def _batch(self, matches: pd.DataFrame, negatives: pd.DataFrame) -> Contrasts:
        right, labelled = self._data.corrected(matches), self._data.corrected(negatives)
        answers = [*right, *labelled]
        is_wrong = np.array(
            [[(q.question, a.answer) not in self._known for a in answers] for q in right]
        )
        near = _nearest(right, is_wrong)
        wrong = [*(right[q]._replace(answer=right[a].answer) for q, a in near), *labelled]
        places = {pair.question: at for at, pair in enumerate(right)}
        weights = np.append(
            np.full(len(near), 1 / NEAREST), pair_weights(negatives, self._settings)
        )

        prepare, limit = self._preprocessor.prepare, self._settings.side_length
        pairs = list(map(prepare, [*right, *wrong]))
        alone = (
            [prepare(pair._replace(answer="")) for pair in right],
            [prepare(pair._replace(question="")) for pair in answers],
        )
        splicer, inputs = self._inputs(encoded_texts([*pairs, *alone[0], *alone[1]], limit))
        (questions, of_questions), (answered, of_answers) = (
            splicer.distinct([*pairs, *alone[side]], side) for side in (QUESTION, ANSWER)
        )
        asked, given = torch.tensor(of_questions), torch.tensor(of_answers)
        return Contrasts(
            inputs,
            questions,
            answered,
            alone=(asked[len(pairs) :], given[len(pairs) :]),
            is_wrong=torch.from_numpy(is_wrong),
            weights=torch.tensor(pair_weights(matches, self._settings), dtype=torch.float32),
            pairs=(asked[: len(pairs)], given[: len(pairs)]),
            rivals=torch.tensor(
                [places.get(pair.question, -1) for pair in wrong], dtype=torch.long
            ),
            rival_weights=torch.tensor(weights, dtype=torch.float32),
        )

    def _inputs(self, texts: list[str]) -> tuple[Splicer, list[Tensor] | Tensor]:
        limit = self._settings.side_length
        if self._encoder:
            return joined(self._encoder.encode(texts), limit)
        tokens = tokens_of(texts, self._settings)
        return Splicer(dict(zip(texts, tokens, strict=True)), limit), embedded(
            tokens, self._settings
        )


def _nearest(matches: Sequence[Pair], is_wrong: np.ndarray) -> list[tuple[int, int]]:
    """For each match, the other matches whose answers are worded most like its question."""
    likeness = wording_likeness([m.question for m in matches], [m.answer for m in matches])
    best = np.argsort(np.where(is_wrong[:, : len(matches)], -likeness, np.inf), 1, kind="stable")
    return [
        (q, a) for q, row in enumerate(best[:, :NEAREST].tolist()) for a in row if is_wrong[q, a]
    ]
