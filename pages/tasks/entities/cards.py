"""Entities in work queues and on the Review page. `TaskView` explains each function."""

from collections.abc import Sequence

from core.common.language import tr, tr_noop
from core.multiexpan.corpus import Corpus
from core.multiexpan.questions import CLASS, IS_TERM, MEMBER
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.state import current_state
from pages.task_view import Topic
from pages.tasks.entities.rows import JUDGE, NOT_A_TERM
from pages.web.images import image_url
from pages.widgets.labeler import Choice, Row, Run

SENTENCES = 4
TERM_OR_NOT = [Choice(tr_noop("A term"), [True], "yes"), Choice(NOT_A_TERM, [False], "no")]


def topics(dataset: EntityDataset) -> list[Topic]:
    """A topic for each class that is not archived, and whether an entity is a term at all."""
    tree = dataset.classes
    return [
        Topic(CLASS.of(found.key), tr("Does it belong to “{name}”?", name=tree.title(found)), JUDGE)
        for found, _ in tree.walk()
    ] + [Topic(IS_TERM, tr("Is it a term?"), TERM_OR_NOT)]


def candidates(dataset: EntityDataset, question: str) -> list[str]:
    """Entities that nobody has judged, likeliest member first. Unranked if the class is empty."""
    tree, key, state = dataset.classes, CLASS.find(question) or "", current_state(dataset)
    ids, judgements = state.lookup.corpus.ids, tree.judgements(key)
    if MEMBER in judgements.values():
        return dataset.ranker().rank(judgements, len(ids), siblings=tree.others(key))["id"].tolist()
    settled = {*judgements, *state.lookup.merged, *state.non_terms}
    return [entity for entity in ids if entity not in settled]


def cards(dataset: EntityDataset, question: str, items: Sequence[str], blind: bool) -> list[Row]:
    """Each entity with its sentences and, unless `blind`, the members that are nearest to it."""
    known = dataset.lookup()
    corpus = known.mentioned
    present = [entity for entity in items if entity in corpus.rows]
    views = {} if blind else _model_views(dataset, question, present)
    rows = {
        entity: Row(
            entity,
            [question],
            [None],
            known.name(entity),
            [*_sentences(corpus, entity), *views.get(entity, [])],
            note=", ".join(known.aliases(entity)[:5]),
            image=next(
                (image_url(dataset, name) for name in corpus.images[corpus.rows[entity]]), None
            ),
        )
        for entity in present
    }
    # A sense whose split was undone is no entity any more, yet it may still be in a queue.
    return [rows.get(entity) or Row(entity, [question], [None], entity) for entity in items]


def _sentences(corpus: Corpus, entity: str) -> list[list[Run]]:
    lines: list[list[Run]] = []
    for at, start, end in corpus.spans_of(corpus.rows[entity], SENTENCES):
        text = corpus.sentences[at]
        lines.append([(text[:start], ""), (text[start:end], "mark"), (text[end:], "")])
    return lines or [[(tr("No sentence mentions it."), "muted")]]


def _model_views(
    dataset: EntityDataset, question: str, entities: Sequence[str]
) -> dict[str, list[list[Run]]]:
    judgements = dataset.classes.judgements(CLASS.find(question) or "")
    members = [entity for entity, value in judgements.items() if value == MEMBER]
    if not (members and entities):
        return {}
    return {
        each.entity: [
            [(tr("The model's nearest members: {names}", names=", ".join(each.nearest)), "muted")]
        ]
        for each in dataset.ranker().explain(members, entities)
        if each.nearest
    }
