"""Puts a curated entity class to work in a QA or patient data set."""

from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd

from core.common.errors import UserError
from core.common.files import text_digest
from core.common.language import tr
from core.formats.entities.prose import SHORTEST_WITH_PLURAL, UNSPACED
from core.formats.imported import WHOLE_DATASET
from core.kkbert.questions import graph_edits
from core.kkbert.text import fold
from core.medst import lexicon, questions
from core.multiexpan.classes import EntityClass, subtree
from core.multiexpan.questions import MEMBER
from core.vocabulary import LONGEST_TERM, Vocabulary, vocabularies
from medrounds.dataset import Dataset
from medrounds.joining import origins
from medrounds.labelling import Decision
from medrounds.roles import Role
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.qa.live import imported_knowledge

USES = {"qa": ("keywords", "synonyms", "types"), "patients": ("phrases",)}
COLUMNS = [
    *("question", "key", "class", "source", "members"),
    *("keywords", "synonyms", "types", "findings", "phrases"),
    *("person", "time", "outdated"),
]


class Member(NamedTuple):
    """`terms` begins with the name. `types` names the class and the subclasses that hold it."""

    terms: list[str]
    types: list[str]


def use_class(
    source: EntityDataset,
    class_name: str,
    target: Dataset,
    *,
    uses: Collection[str] | None = None,
    finding: str | None = None,
) -> Vocabulary:
    """Copy the class's members, with their aliases, into `target` as one change that can be undone.

    In a QA set they become its `uses`: by default keywords, synonyms and types. In a patient set
    each becomes a finding, or with `finding` they all become phrases of that one.
    Using a class again replaces the earlier copy.
    """
    if source.task.name != "entities" or target.task.name not in USES:
        raise UserError(tr("A class goes from a set of entities to a QA or patient data set."))
    allowed = USES[target.task.name]
    chosen = set(allowed if uses is None else [uses] if isinstance(uses, str) else uses)
    if not chosen or not chosen <= set(allowed):
        raise UserError(tr("Choose at least one use from: {uses}.", uses=", ".join(allowed)))
    if finding is not None and target.task.name != "patients":
        raise UserError(tr("Only a patient data set has findings."))
    source.require(Role.REVIEWER)
    target.require(Role.ANNOTATOR)
    found = source.classes.get(class_name)
    if not found.name or not (members := _members(source, found)):
        raise UserError(tr("Save the class under a name, with at least one member, first."))
    used = Vocabulary(
        source=source.id,
        class_key=found.key,
        class_name=found.name,
        members=len(members),
        digest=_digest(members),
        uses=[use for use in allowed if use in chosen],
    )
    made = (
        _for_qa(target, used, members) if target.task.name == "qa" else _phrases(members, finding)
    )
    used = Vocabulary(**used.model_dump() | made)
    source.audit(Role.REVIEWER, "export", format="class", to=target.name)
    target.record([Decision(WHOLE_DATASET, used.question, used.model_dump(mode="json"))])
    return used


def classes_in_use(target: Dataset) -> pd.DataFrame:
    """What each class gave, who brought it in and when, and whether it has changed since.

    `source` and `outdated` are missing for a data set that is erased, or not shared with this user.
    """
    rows = []
    for used in vocabularies(target.facts()):
        source: Any = origins.visible(target.workspace, used.source)
        found = source and source.classes.classes.get(used.class_key)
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
                _digest(_members(source, found)) != used.digest if found else None,
            )
        )
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object)


def update_class(target: Dataset, class_name: str) -> Vocabulary:
    """Copy a class in use again as it now stands, for the same uses."""
    used = _in_use(target, class_name)
    source = target.workspace.dataset_by_id(used.source)
    return use_class(source, used.class_key, target, uses=used.uses, finding=used.finding)


def withdraw_class(target: Dataset, class_name: str) -> None:
    """Take back all that a class gave. People's own edits and labels stay."""
    target.record([Decision(WHOLE_DATASET, _in_use(target, class_name).question, None)])


def _in_use(target: Dataset, name: str) -> Vocabulary:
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


def _members(source: EntityDataset, found: EntityClass) -> list[Member]:
    known, tree = source.catalogue(), source.classes

    def of(key: str) -> set[str]:
        judged = tree.judgements(key).items()
        members = (known.merged.get(e, e) for e, value in judged if value == MEMBER)
        return {entity for entity in members if entity in known.corpus.rows}

    below = [tree.classes[key] for key in sorted(subtree(tree.classes, found.key))]
    kinds = [(c.name, of(c.key)) for c in below if c.name and (c is found or not c.archived)]
    members = [
        Member(
            [t.strip() for t in [known.name(e), *known.aliases(e)] if len(t) <= LONGEST_TERM],
            [name for name, own in kinds if e in own],
        )
        for e in sorted(of(found.key))
    ]
    return [member for member in members if member.terms]


def _digest(members: list[Member]) -> str:
    return text_digest(str(members))[:16]


def _for_qa(target: Dataset, used: Vocabulary, members: list[Member]) -> dict[str, Any]:
    others = {q: value for q, value in target.facts().items() if q != used.question}
    graph = imported_knowledge(target).edited(*graph_edits(others))
    owners = Counter(term for member in members for term in set(map(fold, member.terms)))
    relation = "类别" if UNSPACED.search(used.class_name) else "type"
    synonyms: dict[str, str] = {}
    triples = []
    for terms, types in members:
        own = [terms[0], *(alias for alias in terms[1:] if owners[fold(alias)] == 1)]
        # Made a head of its own, a term would lose the triples of the head that it stands for.
        known = (triple.head for term in own for triple in graph.triples(fold(term)))
        head = next(known, terms[0])
        triples += [(head, relation, kind) for kind in types]
        synonyms |= {t: head for t in own if fold(t) != fold(head) and not graph.triples(fold(t))}
    keywords = [term for member in members for term in member.terms]
    return {
        "keywords": list(dict.fromkeys(keywords)) if "keywords" in used.uses else [],
        "synonyms": synonyms if "synonyms" in used.uses else {},
        "triples": list(dict.fromkeys(triples)) if "types" in used.uses else [],
    }


def _phrases(members: list[Member], finding: str | None) -> dict[str, Any]:
    if finding is not None and not questions.is_name(finding := lexicon.finding_name(finding)):
        raise UserError(
            tr("A finding's name has 1 to {most} characters.", most=questions.LONGEST_NAME)
        )
    phrases: dict[str, str] = {}
    for member in members:
        own = list(filter(None, (" ".join(lexicon.words(term)) for term in member.terms)))
        names = list(filter(questions.is_name, map(lexicon.finding_name, own)))
        if name := finding or next(iter(names), None):
            plurals = [p + "s" for p in own if len(p) >= SHORTEST_WITH_PLURAL and p.isascii()]
            for phrase in [*own, *(plural for plural in plurals if not plural.endswith("ss"))]:
                # The common findings keep their meaning, since imported labels rest on it.
                if lexicon.finding_name(phrase) not in lexicon.SYNONYMS:
                    phrases.setdefault(phrase, name)
            if name not in lexicon.SYNONYMS:
                phrases[name] = name
    if not phrases:
        raise UserError(tr("Every member of this class is a finding phrase already."))
    return {"phrases": phrases, "finding": finding}
