"""Links between terms and entities, and one search of every data set in which a user has a role."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd

from core.common.errors import UserError
from core.common.language import tr
from core.common.text_search import TextSearch, pattern
from core.kkbert.text import readable
from medrounds.dataset import Dataset
from medrounds.joining import hits, texts
from medrounds.joining.hits import Found, Hit
from medrounds.tasks.entities.catalogue import Catalogue
from medrounds.workspace import Workspace

LONGEST_QUERY = 200


def search(workspace: Workspace, text: str, top: int | None = 20) -> pd.DataFrame:
    """At most `top` rows for each data set: `dataset`, `kind`, `id`, `text`, `denied` and `total`.

    A text must hold every word or, if the words name an entity, any of that entity's names.
    """
    return _table(search_hits(workspace, text, top))


def mentions(entities: Any, entity: str, top: int | None = None) -> pd.DataFrame:
    """The pairs and reports that hold the entity's name or an alias, in the form of `search`."""
    return _table(mention_hits(entities, entity, top))


def entities_in(workspace: Workspace, text: str) -> pd.DataFrame:
    """`dataset`, `id`, `name`, `start` and `end` of each entity that the text mentions."""
    rows = [
        (dataset.name, entity, dataset.catalogue().name(entity), start, end)
        for dataset, entity, start, end in entity_spans(workspace, text)
    ]
    return pd.DataFrame(rows, columns=["dataset", "id", "name", "start", "end"])


def entity_spans(workspace: Workspace, text: str) -> list[tuple[Any, str, int, int]]:
    spans = [
        (dataset, entity, start, end)
        for dataset in _entity_sets(workspace)
        for start, end, entity in dataset.catalogue().mentioned_in(readable(text))
    ]
    return sorted(spans, key=lambda span: span[2])


def search_hits(workspace: Workspace, text: str, top: int | None) -> list[Found]:
    if len(text := " ".join(readable(text).replace("\0", " ").split())) > LONGEST_QUERY:
        raise UserError(tr("Search for at most {most} characters.", most=LONGEST_QUERY))
    if not (words := [word for word in text.split() if pattern([word])]):
        return []
    names: list[str] = []
    # The scans leave Python's lock free, so data sets are searched side by side.
    with ThreadPoolExecutor() as pool:
        searches = []
        for dataset in _entity_sets(workspace):
            known = dataset.catalogue()
            exact = known.named(text)
            names += [term for entity in exact for term in _terms_of(known, entity)]
            searches.append(pool.submit(_entities, dataset, text, words, exact, top))
        for dataset in _text_sets(workspace):
            searches.append(pool.submit(hits.of_words, dataset, text, words, names, top))
    return [found for each in searches if (found := each.result()).total]


def mention_hits(entities: Any, entity: str, top: int | None) -> list[Found]:
    known = entities.catalogue()
    names = _terms_of(known, known.resolve(entity))
    found = (hits.of_names(dataset, names, top) for dataset in _text_sets(entities.workspace))
    return [each for each in found if each.total]


def _entity_sets(workspace: Workspace) -> list[Any]:
    return workspace.datasets("entities")


def _text_sets(workspace: Workspace) -> list[Dataset]:
    return [dataset for dataset in workspace.datasets() if dataset.task.name in texts.SOURCES]


def _terms_of(known: Catalogue, entity: str) -> list[str]:
    return [known.name(entity), *known.aliases(entity)]


def _entities(
    dataset: Any, text: str, words: list[str], exact: list[str], top: int | None
) -> Found:
    """The entities that are called exactly this, then classes, then the other entities."""
    known, locate = dataset.catalogue(), hits.locator(words)

    def hit(kind: str, key: str, term: str, name: str) -> Hit:
        start, end = locate(term)[0]
        return Hit(kind, key, term[:start], term[start:end], term[end:], name)

    names = pd.Series({c.key: c.name for c, _ in dataset.classes.walk() if c.name}, dtype="str")
    names = names[TextSearch(names).holding_all(words)]
    classes = [hit("class", key, name, name) for key, name in names.items()]
    matches, total = known.holding(words, top)
    terms = dict(matches)
    if text in known.corpus.rows and text not in terms and text not in known.merged:
        terms, total = {text: known.name(text)} | terms, total + 1
    if not terms and not classes and len(text) > 3:
        terms = {entity: known.name(entity) for entity in known.suggest(text, 3)}
        total = len(terms)
    entities = [hit("entity", entity, term, known.name(entity)) for entity, term in terms.items()]
    ordered = sorted([*classes, *entities], key=lambda h: h.kind == "class" or h.id not in exact)
    return Found(dataset, ordered[:top], total + len(classes))


def _table(found: list[Found]) -> pd.DataFrame:
    rows = [
        (each.dataset.name, hit.kind, hit.id, "".join(hit[2:5]) or hit.note, hit.denied, each.total)
        for each in found
        for hit in each.hits
    ]
    return pd.DataFrame(rows, columns=["dataset", "kind", "id", "text", "denied", "total"])
