"""What prepares and scores a data set's pairs now: its edited graph, and its live model if any."""

from collections.abc import Callable
from functools import lru_cache, partial
from operator import methodcaller
from typing import TYPE_CHECKING, NamedTuple

from core.kkbert import explain, questions
from core.kkbert.explain import Effect, Explanation
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.segmenter import segmenter_name
from core.kkbert.settings import COMPACT
from medrounds.cache import FACTS, MODEL, cached_until
from medrounds.dataset import Dataset
from medrounds.models.live import live_model, no_live_model

if TYPE_CHECKING:
    from core.kkbert.predictor import Matcher

CACHED_PAIRS = 16
TABLES = methodcaller("table_names")


class LiveMatcher(NamedTuple):
    """The preprocessor and the live model, or None, both using the graph as it is now.

    `explain` and `effects` cache their results, since each page rerun asks again.
    """

    preprocessor: Preprocessor
    matcher: "Matcher | None"
    explain: Callable[[Pair], Explanation]
    effects: Callable[[Pair], list[Effect]]


@cached_until(TABLES)
def imported_knowledge(dataset: Dataset) -> KnowledgeGraph:
    """The graph and synonyms as they were imported, without people's edits."""
    return KnowledgeGraph(dataset.table("graph"), dataset.table("aliases"))


@cached_until(TABLES, FACTS)
def knowledge(dataset: Dataset) -> KnowledgeGraph:
    """The graph and synonyms with people's edits."""
    return imported_knowledge(dataset).edited(*questions.graph_edits(dataset.facts()))


@cached_until(knowledge, MODEL, lambda _: segmenter_name(), maxsize=2)
def live(dataset: Dataset) -> LiveMatcher:
    """What prepares and scores pairs now. Without a live version, it imports no torch."""
    loaded = live_model(dataset)
    model = loaded.model.with_knowledge(knowledge(dataset)) if loaded else None
    preprocessor = (
        model.preprocessor if model else Preprocessor(COMPACT, knowledge(dataset), WordStatistics())
    )
    explained = lru_cache(CACHED_PAIRS)(
        partial(explain.explain, preprocessor=preprocessor, matcher=model)
    )

    @lru_cache(CACHED_PAIRS)
    def effects(pair: Pair) -> list[Effect]:
        return explain.effects(explained(pair), model) if model else []

    return LiveMatcher(preprocessor, model, explained, effects)


def matcher(dataset: Dataset) -> "Matcher":
    """The live model, reading with the graph as it stands. Raises a `UserError` without one."""
    if (found := live(dataset).matcher) is None:
        raise no_live_model(dataset)
    return found
