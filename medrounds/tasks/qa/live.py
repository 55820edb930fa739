"""What reads and scores a data set's pairs now: its graph as edited, and its live model if any."""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter, methodcaller
from typing import TYPE_CHECKING, NamedTuple

from core.kkbert import explain, questions
from core.kkbert.explain import Effect, Explanation
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.injection import SIDES
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.segmenter import segmenter_name
from core.kkbert.settings import COMPACT
from medrounds.cache import FACTS, MODEL, cached_until
from medrounds.dataset import Dataset

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher

COUNTED_PAIRS = 150
REMEMBERED_PAIRS = 16
TABLES, LINEAGE = methodcaller("table_names"), attrgetter("lineage")


class Live(NamedTuple):
    """`inspect` gives a pair's explanation and effects, and remembers them: pages ask again."""

    preprocessor: Preprocessor
    matcher: "Matcher | None"
    inspect: Callable[[Pair], tuple[Explanation, list[Effect]]]


@cached_until(TABLES)
def imported_knowledge(dataset: Dataset) -> KnowledgeGraph:
    return KnowledgeGraph(dataset.table("graph"), dataset.table("aliases"))


@cached_until(TABLES, FACTS)
def knowledge(dataset: Dataset) -> KnowledgeGraph:
    return imported_knowledge(dataset).edited(*questions.graph_edits(dataset.facts()))


@cached_until(knowledge, MODEL, LINEAGE, lambda _: segmenter_name(), maxsize=2)
def live(dataset: Dataset) -> Live:
    if matcher := _loaded(dataset):
        matcher = matcher.with_knowledge(knowledge(dataset))
    preprocessor = matcher.preprocessor if matcher else _untrained(dataset)
    return Live(
        preprocessor, matcher, lru_cache(REMEMBERED_PAIRS)(partial(_inspect, preprocessor, matcher))
    )


def _inspect(
    preprocessor: Preprocessor, matcher: "Matcher | None", pair: Pair
) -> tuple[Explanation, list[Effect]]:
    explained = explain.explain(pair, preprocessor, matcher)
    return explained, explain.effects(explained, matcher) if matcher else []


@cached_until(MODEL, maxsize=2)
def _loaded(dataset: Dataset) -> "Matcher | None":
    if (version := dataset.models.live()) is None:
        return None
    from core.kkbert.predictor import Matcher

    return Matcher.load(version.folder, dataset.workspace.cache, knowledge=KnowledgeGraph())


def _untrained(dataset: Dataset) -> Preprocessor:
    return Preprocessor(COMPACT, knowledge(dataset), _first_statistics(dataset, segmenter_name()))


@cached_until(TABLES, LINEAGE)
def _first_statistics(dataset: Dataset, segmenter: str) -> WordStatistics:
    """IDF from a few hundred texts and no topics: enough for keyphrases until training fits both."""
    pairs = dataset.items(*SIDES)
    texts = dict.fromkeys(pairs[:: 1 + len(pairs) // COUNTED_PAIRS].to_numpy().ravel())
    settings = COMPACT.model_copy(update={"segmenter": segmenter})
    analysed = Preprocessor(settings, imported_knowledge(dataset), WordStatistics()).texts(
        list(texts)
    )
    return WordStatistics.fit([text.words for text in analysed], topics=0)
