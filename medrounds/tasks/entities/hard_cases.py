"""Where an annotator's time counts most: boundaries, doubtful members, synonyms, senses."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.progress import Progress
from core.multiexpan.backbone import MOST_CLUSTERED, FeatureExtractor
from core.multiexpan.classes import EntityClass
from core.multiexpan.questions import MEMBER, SAME_AS
from core.multiexpan.tsne import tsne
from core.multiexpan.vectors import one_thread, two_means, unit
from medrounds.tasks.entities.class_tree import ClassTree
from medrounds.tasks.entities.ranking import Ranker

DRIFT_WINDOW = 10
DRIFT_SHARE = 0.4
FIRST_MEMBERS = 5
MOST_MAPPED_MEMBERS = 100


def boundary(
    ranker: Ranker, first: Mapping[str, str], second: Mapping[str, str], top: int
) -> list[str]:
    """Entities close to both classes and not yet placed in either, nearest the boundary first."""
    space = ranker.space
    one, other = (space.query(space.by_row(each)) for each in (first, second))
    members = {
        entity for each in (first, second) for entity, value in each.items() if value == MEMBER
    }
    settled = space.rows.among(members | (first.keys() & second.keys())).values()
    rows, _ = space.nearest(one + other, top, [*settled, *ranker.hidden])
    return space.ids.take(rows[np.argsort(np.abs(space.vectors(rows) @ (one - other)))])


def claimants(
    ranker: Ranker,
    judgements: Mapping[str, str],
    siblings: Sequence[EntityClass],
    entities: Sequence[str],
) -> list[EntityClass | None]:
    """For each entity, the sibling class that has it as a member or is nearer to it, or None."""
    space = ranker.space
    # By direction alone, or the class with more judgements would outscore the others everywhere.
    queries = [space.query(space.by_row(judgements)), *map(ranker.direction, siblings)]
    nearness = unit(np.stack(queries)) @ space.vectors(space.rows.of(entities)).T
    for own, sibling in zip(nearness[1:], siblings, strict=True):
        if shared := sibling.judgements.keys() & set(entities):
            own[[e in shared and sibling.judgements[e] == MEMBER for e in entities]] = np.inf
    return [siblings[best - 1] if best else None for best in nearness.argmax(0)]


def drift(
    ranker: Ranker,
    judgements: Mapping[str, str],
    siblings: Sequence[EntityClass],
    entities: Sequence[str],
) -> tuple[EntityClass, int] | None:
    """Detect semantic drift: a sibling class that claims much of the top of a ranked list.

    Returns that class and how many entities it claims, or None. Only the class's earlier members
    are used, since the latest may have caused the drift.
    """
    members = [entity for entity, value in judgements.items() if value == MEMBER]
    original = dict.fromkeys(members[: max(FIRST_MEMBERS, len(members) // 2)], MEMBER)
    claimed = claimants(ranker, original, siblings, entities[:DRIFT_WINDOW])
    top = [each for each in claimed if each]
    leader = max(top, key=top.count, default=None)
    if leader and top.count(leader) >= DRIFT_SHARE * DRIFT_WINDOW:
        return leader, top.count(leader)
    return None


def mined_negatives(
    ranker: Ranker, tree: ClassTree, key: str, top: int
) -> list[tuple[str, EntityClass]]:
    """Likely hard negatives: entities that rank high for the class, but fit another class better."""
    judgements = tree.classes[key].judgements | {
        e: v for e, v in tree.judgements(key).items() if v == MEMBER
    }
    near = ranker.rank(judgements, 10 * top)["id"].tolist()
    claimed = claimants(ranker, judgements, tree.others(key), near)
    return [(entity, other) for entity, other in zip(near, claimed, strict=True) if other][:top]


@one_thread()
def member_fit(ranker: Ranker, judgements: Mapping[str, str]) -> pd.Series:
    """Each member's leave-one-out score, by id, lowest first. A low one may not belong."""
    space = ranker.space
    judged = space.by_row(judgements)
    examples = space.vectors(list(judged))
    targets = np.array([value == MEMBER for value in judged.values()], np.float32)
    spread = examples.T @ examples + np.eye(examples.shape[1], dtype=np.float32)
    weights = np.linalg.inv(spread) @ examples.T
    leverage = np.einsum("ij,ji->i", examples, weights)
    left_out = targets - (targets - examples @ (weights @ targets)) / (1 - leverage)
    return pd.Series(left_out, space.ids.take(judged))[targets > 0].sort_values()


def synonyms(ranker: Ranker, facts: Mapping[str, object], top: int) -> list[tuple[str, str]]:
    """Pairs of ids that may be synonyms and were not judged yet, the likeliest first.

    In each pair, the entity with fewer sentences comes first.
    """
    space, corpus, hidden = ranker.space, ranker.lookup.corpus, set(ranker.hidden)

    def pairs() -> Iterator[tuple[str, str]]:
        for ids in map(space.ids.take, filter(hidden.isdisjoint, ranker.lookalikes)):
            if (
                SAME_AS.of((ids[0], ids[1])) not in facts
                and SAME_AS.of((ids[1], ids[0])) not in facts
            ):
                source, target = sorted(ids, key=lambda e: corpus.sentence_counts[corpus.rows[e]])
                yield source, target

    return list(islice(pairs(), top))


def ambiguous(ranker: Ranker) -> list[str]:
    """Entities whose contexts fall most clearly into two groups, the clearest first."""
    space = ranker.space
    return space.ids.take(row for row in space.metadata.ambiguous if row not in ranker.hidden)


def senses(ranker: Ranker, cache: Path, entity: str, progress: Progress) -> pd.DataFrame:
    """The entity's sentences (`sentence`, `text`), clustered in two by context (`second_sense`)."""
    corpus = ranker.lookup.corpus
    mentions = corpus.mentions_of(corpus.rows.of([entity]))[:MOST_CLUSTERED]
    second = np.zeros(len(mentions), bool)
    if len(mentions) > 1:
        contexts = FeatureExtractor(corpus, cache, progress).contexts(
            mentions, ranker.space.metadata.backbone
        )
        second = two_means(unit(contexts))
    texts = corpus.sentences.take(mentions["sentence"])
    table = mentions[["sentence"]].assign(text=texts, second_sense=second)
    return table.sort_values("second_sense", ascending=False, kind="stable")


def likely_leavers(ranker: Ranker, members: Sequence[str]) -> list[str]:
    """A suggestion for splitting a class: the smaller of two clusters of its members."""
    vectors = ranker.space.vectors(ranker.space.rows.of(members))
    return list(compress(members, two_means(vectors)))


def neighbourhood(ranker: Ranker, judgements: Mapping[str, str], size: int = 200) -> pd.DataFrame:
    """`id`, `name`, `judgement`, `x`, `y` for the latest members and the entities around the class."""
    space = ranker.space
    members = {row: value for row, value in space.by_row(judgements).items() if value == MEMBER}
    shown = [row for row in members if row not in ranker.hidden][-MOST_MAPPED_MEMBERS:]
    rows = sorted([*shown, *space.rank(members, size, ranker.hidden)[0].tolist()])
    ids, (x, y) = space.ids.take(rows), tsne(space.vectors(rows)).T
    names = ranker.lookup.names(ids)
    return pd.DataFrame(
        {"id": ids, "name": names, "judgement": map(judgements.get, ids), "x": x, "y": y}
    )
