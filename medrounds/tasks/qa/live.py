"""What prepares and scores a data set's pairs now: its edited graph, and its live model if any."""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import methodcaller
from typing import TYPE_CHECKING, NamedTuple

from core.kkbert import explain, questions
from core.kkbert.explain import Effect, Explanation
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.injection import SIDES
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.segmenter import segmenter_name
from core.kkbert.settings import COMPACT
from medrounds.cache import FACTS, IMPORTS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.models.live import live_model

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher

COUNTED_PAIRS = 150
CACHED_PAIRS = 16
TABLES = methodcaller("table_names")


class LiveMatcher(NamedTuple):
    """The preprocessor and the live model, or None, both using the graph as it is now.

    `inspect` returns a pair's explanation and effects. It caches them, since each page rerun asks
    again.
    """

    preprocessor: Preprocessor
    matcher: "Matcher | None"
    inspect: Callable[[Pair], tuple[Explanation, list[Effect]]]


@cached_until(TABLES)
def imported_knowledge(dataset: Dataset) -> KnowledgeGraph:
    """The graph and synonyms as they were imported, without people's edits."""
    return KnowledgeGraph(dataset.table("graph"), dataset.table("aliases"))


@cached_until(TABLES, FACTS)
def knowledge(dataset: Dataset) -> KnowledgeGraph:
    """The graph and synonyms with people's edits."""
    return imported_knowledge(dataset).edited(*questions.graph_edits(dataset.facts()))


@cached_until(knowledge, MODEL, IMPORTS, lambda _: segmenter_name(), maxsize=2)
def live(dataset: Dataset) -> LiveMatcher:
    """What prepares and scores pairs now. Without a live version, it imports no torch."""
    loaded = live_model(dataset)
    matcher = loaded.model.with_knowledge(knowledge(dataset)) if loaded else None
    preprocessor = matcher.preprocessor if matcher else _untrained(dataset)
    return LiveMatcher(
        preprocessor, matcher, lru_cache(CACHED_PAIRS)(partial(_inspect, preprocessor, matcher))
    )


def _inspect(
    preprocessor: Preprocessor, matcher: "Matcher | None", pair: Pair
) -> tuple[Explanation, list[Effect]]:
    explained = explain.explain(pair, preprocessor, matcher)
    return explained, explain.effects(explained, matcher) if matcher else []


def _untrained(dataset: Dataset) -> Preprocessor:
    return Preprocessor(COMPACT, knowledge(dataset), _first_statistics(dataset, segmenter_name()))


@cached_until(TABLES, IMPORTS)
def _first_statistics(dataset: Dataset, segmenter: str) -> WordStatistics:
    """IDF from a few hundred texts and no topics: enough for keyphrases until training fits both."""
    pairs = dataset.items(*SIDES)
    texts = dict.fromkeys(pairs[:: 1 + len(pairs) // COUNTED_PAIRS].to_numpy().ravel())
    settings = COMPACT.model_copy(update={"segmenter": segmenter})
    analysed = Preprocessor(settings, imported_knowledge(dataset), WordStatistics()).texts(
        list(texts)
    )
    return WordStatistics.fit([text.words for text in analysed], topics=0)
