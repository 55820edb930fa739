"""The decisions that add a term, or correct its edges. The caller records them, as one request."""

import re
from collections.abc import Iterable

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.formats.tables.cells import tidy
from core.multiexpan.name_index import fold
from core.multiexpan.questions import ADDED_TERM, CLASS, IS_TERM
from core.vocabulary import LONGEST_TERM
from medrounds import labelling
from medrounds.dataset import Dataset
from medrounds.labelling import Decision
from medrounds.tasks.entities.state import current_state


def as_term(phrase: str) -> str:
    """The phrase with single spaces. Raises a `UserError` if it cannot be a name."""
    name = " ".join(tidy(phrase).split())
    labelling.check_text(name)
    if not re.search(r"[^\W_]", name) or len(name) > LONGEST_TERM:
        raise UserError(
            tr(
                "A term needs a letter or a digit, and at most {most} characters.",
                most=LONGEST_TERM,
            )
        )
    return name


def addition(dataset: Dataset, phrase: str) -> tuple[str, list[Decision]]:
    """The new entity's id, and what makes it one. Its item is stored, and counts only then."""
    name, known = as_term(phrase), current_state(dataset).lookup
    if taken := known.spelled(name):
        owner = known.name(taken[0])
        if fold(owner) == fold(name):
            raise UserError(tr("“{name}” is a term already.", name=owner))
        raise UserError(tr("“{name}” is already a name of “{owner}”.", name=name, owner=owner))
    # The same id each time, so that adding a term again after an undo finds its item.
    entity = f"term-{text_digest(dataset.workspace.identity, name)[:12]}"
    dataset.add_item(entity, {"name": name, "aliases": [], "images": [], "sense_of": ""})
    return entity, [Decision(WHOLE_DATASET, ADDED_TERM.of(entity), name)]


def found_or_added(dataset: Dataset, phrase: str) -> tuple[str, list[Decision]]:
    """The id of the entity that the phrase names, and what must be recorded to make it a term."""
    if named := current_state(dataset).lookup.written_as(as_term(phrase)):
        return named[0], reinstating(dataset, named[:1])
    return addition(dataset, phrase)


def reinstating(dataset: Dataset, entities: Iterable[str]) -> list[Decision]:
    """To call something a member is to say that it is a term, if someone had said otherwise."""
    non_terms = current_state(dataset).non_terms
    return [Decision(entity, IS_TERM, True) for entity in entities if entity in non_terms]


def correction(dataset: Dataset, wrong: str, phrase: str) -> tuple[str, list[Decision]]:
    """The id of the entity that the phrase names, which may be new, and what puts it in place."""
    state = current_state(dataset)
    if wrong in state.lookup.written_as(name := as_term(phrase)):
        raise UserError(
            tr(
                "“{name}” is already a name of “{owner}”.",
                name=name,
                owner=state.lookup.name(wrong),
            )
        )
    right, decisions = found_or_added(dataset, name)
    decisions += [
        Decision(right, CLASS.of(key), found.judgements[wrong])
        for key, found in state.classes.items()
        if wrong in found.judgements and right not in found.judgements
    ]
    return right, [*decisions, Decision(wrong, IS_TERM, False)]
