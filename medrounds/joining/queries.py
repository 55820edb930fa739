"""Links between terms and entities, and one search of every data set in which a user has a role."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.text_search import pattern
from core.kkbert.text import readable
from medrounds.contract.search import Terms, Texts
from medrounds.joining import hits
from medrounds.joining.hits import Found
from medrounds.joining.texts import terms_of, texts_of
from medrounds.task_scope import TaskDataset, TaskWorkspace

LONGEST_QUERY = 200


def search(workspace: TaskWorkspace, text: str, top: int | None = 20) -> pd.DataFrame:
    """At most `top` rows for each data set: `dataset`, `kind`, `id`, `text`, `denied` and `total`.

    A text must hold every word or, if the words name an entity, any of that entity's names.
    """
    return _table(search_hits(workspace, text, top))


def mentions(entities: TaskDataset, entity: str, top: int | None = None) -> pd.DataFrame:
    """The pairs and reports that hold the entity's name or an alias, in the form of `search`."""
    return _table(mention_hits(entities, entity, top))


def entities_in(workspace: TaskWorkspace, text: str) -> pd.DataFrame:
    """`dataset`, `id`, `name`, `start` and `end` of each entity that the text mentions."""
    rows = [
        (terms.dataset.name, entity, terms.name(entity), start, end)
        for terms, entity, start, end in entity_spans(workspace, text)
    ]
    return pd.DataFrame(rows, columns=["dataset", "id", "name", "start", "end"])


def entity_spans(workspace: TaskWorkspace, text: str) -> list[tuple[Terms, str, int, int]]:
    """Each mention in the text, from the left: whose entity it is, its id, its start and its end."""
    spans = [
        (terms, entity, start, end)
        for terms in _term_sets(workspace)
        for start, end, entity in terms.mentioned_in(readable(text))
    ]
    return sorted(spans, key=lambda span: span[2])


def search_hits(workspace: TaskWorkspace, text: str, top: int | None) -> list[Found]:
    """What `search` finds, for each data set that has a hit."""
    if len(text := " ".join(readable(text).replace("\0", " ").split())) > LONGEST_QUERY:
        raise UserError(tr("Search for at most {most} characters.", most=LONGEST_QUERY))
    if not (words := [word for word in text.split() if pattern([word])]):
        return []
    names: list[str] = []
    # The scans leave Python's lock free, so data sets are searched side by side.
    with ThreadPoolExecutor() as pool:
        searches = []
        for terms in _term_sets(workspace):
            exact = terms.named(text)
            names += [name for entity in exact for name in terms.names_of(entity)]
            searches.append(pool.submit(_term_hits, terms, text, words, exact, top))
        for texts in _text_sets(workspace):
            searches.append(pool.submit(hits.of_words, texts, text, words, names, top))
    return [found for each in searches if (found := each.result()).total]


def mention_hits(entities: TaskDataset, entity: str, top: int | None) -> list[Found]:
    """What `mentions` finds, for each data set that has a hit."""
    if (terms := terms_of(entities)) is None:
        raise UserError(tr("“{name}” is not a set of entities.", name=entities.name))
    names = terms.names_of(terms.resolve(entity))
    found = (hits.of_names(texts, names, top) for texts in _text_sets(entities.workspace))
    return [each for each in found if each.total]


def _term_sets(workspace: TaskWorkspace) -> list[Terms]:
    return list(filter(None, map(terms_of, workspace.datasets())))


def _text_sets(workspace: TaskWorkspace) -> list[Texts]:
    return list(filter(None, map(texts_of, workspace.datasets())))


def _term_hits(
    terms: Terms, text: str, words: list[str], exact: list[str], top: int | None
) -> Found:
    return Found(terms, *terms.search(text, words, exact, top))


def _table(found: list[Found]) -> pd.DataFrame:
    rows = [
        (each.dataset.name, hit.kind, hit.id, "".join(hit[2:5]) or hit.note, hit.denied, each.total)
        for each in found
        for hit in each.hits
    ]
    return pd.DataFrame(rows, columns=["dataset", "kind", "id", "text", "denied", "total"])
