"""The positives and hard negatives of a round: people's judgements first, then the model's guesses."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from core.multiexpan.space import Judgements

POSITIVE_RANKS = 5
LIST_LENGTH = 200
NEGATIVE_SHARE = 0.15  # Ranks 171 to 200 of a full list.
CLUSTER_SEEDS = 3
MOST_CLUSTERS = 200

Ranker = Callable[[Judgements, int], Sequence[int]]


@dataclass(frozen=True)
class TrainingClass:
    """The rows to draw a class's pairs from. A row that is listed twice is drawn more often."""

    positives: list[int]
    negatives: list[int]


def training_class(judgements: Judgements, rank: Ranker, entities: int) -> TrainingClass:
    """Add pseudo-labels to a class's judgements: top ranks as positives, low ranks as negatives.

    A ranking leaves out whatever was judged, so a pseudo-label never contradicts a person.
    """
    ranked = list(rank(judgements, min(LIST_LENGTH, entities // 3)))
    guessed_negatives = ranked[max(POSITIVE_RANKS, round(len(ranked) * (1 - NEGATIVE_SHARE))) :]

    def judged(value: str) -> list[int]:
        return [row for row, judgement in judgements.items() if judgement == value]

    # Negatives are drawn evenly from this list, so repeating people's makes them the likelier.
    rejected = judged(HARD_NEGATIVE) * 2 + judged(NOT_MEMBER)
    repeats = math.ceil(2 * len(guessed_negatives) / len(rejected)) if rejected else 0
    return TrainingClass(
        judged(MEMBER) + ranked[:POSITIVE_RANKS], rejected * max(repeats, 1) + guessed_negatives
    )


def cluster_seeds(vectors: np.ndarray, judged: Sequence[Judgements], seed: int) -> list[Judgements]:
    """Seeds for pseudo-classes: the central rows of each k-means cluster with no judged member."""
    count = min(round(math.sqrt(len(vectors))), MOST_CLUSTERS)
    clusters = MiniBatchKMeans(count, random_state=seed, n_init=1).fit(vectors)
    claimed = {
        clusters.labels_[row] for each in judged for row, value in each.items() if value == MEMBER
    }
    seeds: list[Judgements] = []
    for cluster in sorted(set(clusters.labels_) - claimed):
        rows = np.flatnonzero(clusters.labels_ == cluster)
        central = rows[np.argsort(-vectors[rows] @ clusters.cluster_centers_[cluster])]
        seeds.append(dict.fromkeys(central[:CLUSTER_SEEDS].tolist(), MEMBER))
    return seeds


def draw_pairs(
    classes: Sequence[TrainingClass], count: int, random: np.random.Generator
) -> np.ndarray:
    """[2, pairs]: from each of at most `count` classes, two positives, and a negative twice.

    A class appears once in a batch, so that its own members never stand as its negatives.
    """
    pairs = []
    for at in random.permutation(len(classes))[:count]:
        positives, negatives = classes[at].positives, classes[at].negatives
        pairs.append([positives[pick] for pick in random.integers(len(positives), size=2)])
        if negatives:
            pairs.append([negatives[random.integers(len(negatives))]] * 2)
    return np.array(pairs).T
