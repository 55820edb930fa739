"""MAP@K and P@K for three and five seeds, over entities whose judgements no model has learned."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import faiss
import numpy as np
from scipy import sparse

from core.common.language import tr_noop
from core.metrics import LIVE, MODEL, Measure, average_precision, compare, compare_parts, precision
from core.multiexpan.backbone import FeatureExtractor
from core.multiexpan.corpus import Corpus
from core.multiexpan.questions import CLASS, MEMBER, NAME
from core.multiexpan.signals import context_words
from core.multiexpan.space import Space
from core.multiexpan.space_cache import SpaceCache, with_additions
from training.entities.data import EntityData
from training.entities.imported import space_of
from training.imported import ImportedPredictions, is_imported
from training.job import Change, Job

CUTOFFS = (10, 20, 50, 100)
SEED_COUNTS = {3: tr_noop("3 seeds"), 5: tr_noop("5 seeds")}
QUERIES_PER_CLASS = 5
METRICS = {"MAP": average_precision, "P": precision}
CANDIDATES_AT_ONCE = 4_000

Scorer = Callable[[Sequence[list[int]]], Callable[[np.ndarray], np.ndarray]]
"""Given the seeds of all queries, it gives what scores some rows for each: [queries, rows]."""


@dataclass(frozen=True)
class Query:
    """A test query: a few seeds of one class, and all of its members, as rows of the corpus."""

    class_key: str
    class_name: str
    seeds: list[int]
    members: set[int]


@dataclass(frozen=True)
class QueryResult:
    """Each system's ranking for a query, and what it should have found."""

    query: Query
    relevant: set[int]
    rankings: dict[str, list[int]]


def evaluate(job: Job, model: Path | None) -> list[Measure]:
    """Score `model`, the live model and TF-IDF. None stands for the untrained space."""
    data = EntityData(job.snapshot, job.request.cache)
    folders = {MODEL: model, LIVE: job.request.live}
    spaces = {system: _space(job, data.corpus, each) for system, each in folders.items()}
    return _score_spaces(job, data, spaces)


def evaluate_imported(job: Job, model: Path | None) -> list[Measure]:
    """Like `evaluate`, where either system may be imported."""
    data = EntityData(job.snapshot, job.request.cache)
    items = job.snapshot.items
    spaces = {
        system: space_of(ImportedPredictions.load(folder, items, ["name"]))
        if is_imported(folder)
        else _space(job, data.corpus, folder)
        for system, folder in job.scored(model).items()
    }
    return _score_spaces(job, data, spaces)


def _score_spaces(job: Job, data: EntityData, spaces: Mapping[str, Space]) -> list[Measure]:
    """The measures of these spaces, by system. Where two differ, that is reported to the job."""
    if not (results := run_queries(data, spaces)):
        return []
    job.report_changes(_changes(results, data.corpus) if LIVE in spaces else [])
    return measure(results)


def run_queries(data: EntityData, spaces: Mapping[str, Space]) -> list[QueryResult]:
    """Rank every test query with each space and with TF-IDF.

    The candidates are the entities that every space has, and that none was trained on.
    """
    corpus = data.corpus
    known = np.all([space.rows.find(corpus.ids) >= 0 for space in spaces.values()], axis=0)
    learned = set(data.merged).union(
        *data.learnable, *(s.learned_entities for s in spaces.values())
    )
    if data.reference is not None:
        rows, queries = np.arange(len(corpus)), reference_queries(data, known)
    else:
        # An entity that nobody judged may well be a member, so it counts for neither side.
        rows = corpus.rows.find(data.held_out & set().union(*data.judgements.values()))
        queries = _held_out_queries(data, known)
    rows = np.setdiff1d(rows[known[rows]], corpus.rows.find(learned))
    is_candidate = np.bincount(rows, minlength=len(corpus)) > 0
    asked = [
        (query, relevant)
        for query in queries
        # Seeds are left out of both the ranking and the true set.
        if (relevant := {row for row in query.members if is_candidate[row]} - set(query.seeds))
    ]
    if not asked:
        return []
    scorers = {name: space_scorer(space, corpus) for name, space in spaces.items()}
    ranked = {
        name: rankings(scorer, [query.seeds for query, _ in asked], rows)
        for name, scorer in (scorers | {"TF-IDF": tfidf_scorer(corpus)}).items()
    }
    return [
        QueryResult(query, relevant, {name: lists[at] for name, lists in ranked.items()})
        for at, (query, relevant) in enumerate(asked)
    ]


def rankings(scorer: Scorer, seed_sets: Sequence[list[int]], rows: np.ndarray) -> list[list[int]]:
    """The best of `rows` for each set of seeds, found exactly, with the seeds left out."""
    score = scorer(seed_sets)
    count = min(max(CUTOFFS) + max(map(len, seed_sets)), len(rows))
    best = faiss.ResultHeap(len(seed_sets), count, keep_max=True)
    for part in np.array_split(rows, 1 + len(rows) // CANDIDATES_AT_ONCE):
        best.add_result(score(part), np.broadcast_to(part, (len(seed_sets), len(part))))
    best.finalize()
    return [
        [row for row in found if row not in seeds]
        for found, seeds in zip(best.I.tolist(), seed_sets, strict=True)
    ]


def measure(results: Sequence[QueryResult]) -> list[Measure]:
    """Every metric for each number of seeds, and then the first of them class by class."""
    measures: list[Measure] = []
    parts: list[Measure] = []
    for count in sorted(
        {len(each.query.seeds) for each in results}, key=lambda n: (n not in SEED_COUNTS, n)
    ):
        asked = [each for each in results if len(each.query.seeds) == count]
        classes = [each.query.class_name for each in asked]
        for (prefix, metric), k in product(METRICS.items(), CUTOFFS):
            name = f"{prefix}@{k}, " + SEED_COUNTS.get(count, f"{count} seeds")
            outcomes = {
                system: np.array(
                    [metric(each.rankings[system], each.relevant, k) for each in asked]
                )
                for system in asked[0].rankings
            }
            measures.append(compare(name, outcomes, unit=tr_noop("classes"), groups=classes))
            parts = parts or compare_parts(name, outcomes, classes, unit=tr_noop("queries"))
    return measures + parts


def _changes(results: Sequence[QueryResult], corpus: Corpus) -> Iterator[Change]:
    """For each class's first query, the members that only one of the two models has in its top ten."""
    for each in {each.query.class_key: each for each in reversed(results)}.values():
        found, before = (
            each.relevant.intersection(each.rankings[system][:10]) for system in (MODEL, LIVE)
        )
        for row in sorted(found ^ before):
            what = f"{corpus.names[row]} ∈ {each.query.class_name}"
            yield Change(
                item=corpus.ids[row],
                question=CLASS.of(each.query.class_key),
                fixed=row in found,
                what=what,
            )


def space_scorer(space: Space, corpus: Corpus) -> Scorer:
    """A `Scorer` that ranks by the space's vectors. It takes rows of the corpus."""

    def own(rows: Sequence[int] | np.ndarray) -> np.ndarray:
        return space.rows.of(corpus.ids.take(rows))

    def scorer(seed_sets: Sequence[list[int]]) -> Callable[[np.ndarray], np.ndarray]:
        judged = (dict.fromkeys(own(seeds).tolist(), MEMBER) for seeds in seed_sets)
        directions = np.stack(list(map(space.query, judged)))
        return lambda rows: directions @ space.vectors(own(rows)).T

    return scorer


def tfidf_scorer(corpus: Corpus) -> Scorer:
    """Cosine to the seeds' centroid, over the words of each entity's sentences."""
    raw = context_words(corpus)

    def scorer(seed_sets: Sequence[list[int]]) -> Callable[[np.ndarray], np.ndarray]:
        seeds, places = np.unique(np.concatenate(seed_sets), return_inverse=True)
        queries = np.repeat(np.arange(len(seed_sets)), list(map(len, seed_sets)))
        sums = sparse.csr_matrix((np.ones(len(places), np.float32), (queries, places)))
        centroids = sums @ raw.of(seeds, len(corpus))
        return lambda rows: (centroids @ raw.of(rows, len(corpus)).T).toarray()

    return scorer


def reference_queries(data: EntityData, known: np.ndarray | None = None) -> list[Query]:
    """The file's queries, or some drawn from its classes. Seeds are rows that are `known`."""
    known = np.ones(len(data.corpus), bool) if known is None else known
    assert data.reference is not None
    rows = data.corpus.rows
    classes = {
        key: rows.of(group).tolist() for key, group in data.reference.groupby("class")["entity"]
    }
    given = data.snapshot.table("queries")
    if given is None or given.empty:
        return [
            query
            for key, members in classes.items()
            for query in _draw(key, key, [row for row in members if known[row]], set(members))
        ]
    return [
        Query(key, key, rows.of(seeds).tolist(), set(classes.get(key, ())))
        for key, seeds in given.itertuples(index=False)
        if known[rows.of(seeds)].all()
    ]


def _held_out_queries(data: EntityData, known: np.ndarray) -> list[Query]:
    rows, queries = data.corpus.rows, []
    for key, judged in data.judgements.items():
        members = rows.among(entity for entity, value in judged.items() if value == MEMBER)
        seedable = sorted(
            row for entity, row in members.items() if entity not in data.held_out and known[row]
        )
        queries += _draw(key, data.facts.get(NAME.of(key), key), seedable, set(members.values()))
    return queries


def _draw(key: str, name: str, seedable: list[int], members: set[int]) -> list[Query]:
    random = np.random.default_rng(0)
    return [
        Query(key, name, random.choice(seedable, count, replace=False).tolist(), members)
        for count in SEED_COUNTS
        if count <= len(seedable)
        for _ in range(QUERIES_PER_CLASS)
    ]


def _space(job: Job, corpus: Corpus, model: Path | None) -> Space:
    """The space of the model in that folder, or the untrained one, with today's entities."""
    spaces = SpaceCache(corpus.imported, job.request.cache, job.progress)
    space = spaces.of_model(Space.load(model), model.name) if model else spaces.untrained()
    return with_additions(space, FeatureExtractor(corpus, job.request.cache, job.progress))
