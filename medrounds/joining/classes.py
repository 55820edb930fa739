"""Puts a curated entity class to work in a QA or patient data set."""

from collections.abc import Collection

import pandas as pd

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from core.formats.imported import WHOLE_DATASET
from core.kkbert.text import fold
from core.multiexpan.classes import ClassKey
from core.vocabulary import Vocabulary, vocabularies
from medrounds.contract.search import Member
from medrounds.data import origins
from medrounds.joining.texts import terms_of, texts_of
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.task_scope import TaskDataset

COLUMNS = [
    *("question", "key", "class", "source", "members"),
    *("keywords", "synonyms", "types", "findings", "phrases"),
    *("person", "time", "outdated"),
]


def use_class(
    source: TaskDataset,
    class_name: str,
    target: TaskDataset,
    *,
    uses: Collection[str] | None = None,
    finding: str | None = None,
) -> Vocabulary:
    """Copy the class's members, with their aliases, into `target` as one change that can be undone.

    In a QA set they become its `uses`: by default keywords, synonyms and types. In a patient set
    each becomes a finding, or with `finding` they all become phrases of that one.
    Using a class again replaces the earlier copy.
    """
    terms, texts = terms_of(source), texts_of(target)
    if terms is None or texts is None or not (allowed := texts.class_uses):
        raise UserError(tr("A class goes from a set of entities to a QA or patient data set."))
    chosen = set(allowed if uses is None else [uses] if isinstance(uses, str) else uses)
    if not chosen or not chosen <= set(allowed):
        raise UserError(tr("Choose at least one use from: {uses}.", uses=", ".join(allowed)))
    if finding is not None and not texts.has_findings:
        raise UserError(tr("Only a patient data set has findings."))
    source.require(Role.REVIEWER)
    target.require(Role.ANNOTATOR)
    key, name = terms.find_class(class_name)
    if not name or not (members := terms.members(key)):
        raise UserError(tr("Save the class under a name, with at least one member, first."))
    used = Vocabulary(
        source=source.id,
        class_key=key,
        class_name=name,
        members=len(members),
        digest=_digest(members),
        uses=[use for use in allowed if use in chosen],
    )
    used = Vocabulary.model_validate(used.model_dump() | texts.vocabulary(used, members, finding))
    source.audit(Role.REVIEWER, "export", format="class", to=target.name)
    target.record([Decision(WHOLE_DATASET, used.question, used.model_dump(mode="json"))])
    return used


def classes_in_use(target: TaskDataset) -> pd.DataFrame:
    """A row for each class: what it gave, who added it and when, and if it has changed since.

    `source` and `outdated` are missing for a data set that is erased, or not shared with this user.
    """
    rows = []
    for used in vocabularies(target.facts()):
        source = origins.visible(target.workspace, used.source)
        terms = terms_of(source) if source else None
        members = terms.members(used.class_key) if terms else None
        events = target.history(WHOLE_DATASET, question=used.question)
        latest = events[events["question"] == used.question].iloc[-1]
        rows.append(
            (
                used.question,
                used.class_key,
                used.class_name,
                source and source.name,
                used.members,
                len(used.keywords),
                len(used.synonyms),
                len(used.triples),
                len(set(used.phrases.values())),
                len(used.phrases),
                latest["author"],
                latest["time"],
                None if members is None else _digest(members) != used.digest,
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object)


def update_class(target: TaskDataset, class_name: str) -> Vocabulary:
    """Copy a class in use again as it now stands, for the same uses."""
    used = _in_use(target, class_name)
    source = target.workspace.dataset_by_id(used.source)
    return use_class(source, ClassKey(used.class_key), target, uses=used.uses, finding=used.finding)


def withdraw_class(target: TaskDataset, class_name: str) -> None:
    """Take back all that a class gave. People's own edits and labels stay."""
    target.record([Decision(WHOLE_DATASET, _in_use(target, class_name).question, None)])


def _in_use(target: TaskDataset, name: str) -> Vocabulary:
    """By its name or, where two data sets gave a class of one name, by its `question`."""
    every = vocabularies(target.facts())
    found = [used for used in every if fold(name) in (fold(used.class_name), fold(used.question))]
    if len(found) == 1:
        return found[0]
    raise UserError(
        tr(
            "“{name}” is not exactly one of the classes in use: {classes}.",
            name=name,
            classes=", ".join(used.question if found else used.class_name for used in every) or "—",
        )
    )


def _digest(members: list[Member]) -> str:
    """Stored with each copy, so the name and the fields of `Member` must not change."""
    return text_digest(str(members))[:16]
