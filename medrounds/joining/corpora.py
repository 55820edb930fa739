"""Makes an entity corpus of a QA data set's texts or a patient data set's reports."""

import secrets
from dataclasses import replace
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr
from core.common.progress import Progress
from core.formats.entities.documents import Document, add_documents
from core.formats.entities.parsed import Parsed
from core.formats.entities.terms import read_terms
from core.formats.imported import Imported
from core.formats.reading import Reading
from core.formats.tables.cells import tidy
from core.multiexpan.name_index import fold
from medrounds.contract.search import Aliases, Texts
from medrounds.data import importing, origins
from medrounds.data.importing.comparing import compare
from medrounds.data.importing.saving import save
from medrounds.data.origins import Origin
from medrounds.jobs.runs import Runs
from medrounds.joining.texts import texts_of
from medrounds.roles import Role
from medrounds.store.files import store_lock
from medrounds.task_scope import TaskDataset
from medrounds.terminal import progress_bar
from medrounds.versions import Registry

FEWEST_SOURCES = 5
"""A phrase of fewer patients, or fewer QA texts, has too few contexts and might identify someone."""


def make_corpus(
    source: TaskDataset,
    name: str,
    *,
    terms: str | Path | None = None,
    texts: str | None = None,
    discover: bool | None = None,
    progress: Progress | None = None,
) -> TaskDataset:
    """Make and return an entity data set. Made again under `name`, it keeps its classes.

    Its entities are those of the term list `terms` that the texts mention. To `discover` them, the
    default without a list, adds the graph's terms or the findings, and the terms that recur.
    `texts` chooses a QA set's answers, questions or both.
    """
    workspace, name = source.workspace, name.strip()
    if (own := texts_of(source)) is None:
        raise UserError(tr("A corpus is made from QA texts or reports, not from entities."))
    if (texts := texts or next(iter(own.corpus_texts))) not in own.corpus_texts:
        choices = ", ".join(own.corpus_texts)
        raise UserError(tr("The texts must be one of: {choices}.", choices=choices))
    if terms is not None and not (terms := Path(terms).expanduser()).is_file():
        raise UserError(tr("There is no term list at {path}.", path=terms))
    source.require(Role.REVIEWER)
    task = next(each for each in workspace.tasks.values() if each.terms())
    # Under the lock from the first read, so that no erasure can pass between it and the save.
    with progress_bar(progress) as report, store_lock(workspace.folder, report):
        existing = importing.target(workspace, task.name, name)
        made = Origin(source.id, source.task.name, texts, _salt(source, existing))
        discover = terms is None if discover is None else discover
        reading = Reading(progress=report, stored=workspace.files)
        imported = reading.run(_read, Path(terms or ""), texts=own, made=made, discover=discover)
        changes = compare(imported, existing, replace=True)
        source.audit(Role.REVIEWER, "export", format="entity corpus", to=name)
        described = {"name": name, "task": task.name, "is_sample": source.is_sample}
        saved = save(workspace, existing, described, imported, changes, report)
    corpus = workspace.dataset(name)
    corpus.import_notes = imported.notes
    if licence := Registry(source).data_licence:
        Registry(corpus).set_data_licence(licence)
    if saved:
        Runs(corpus).start("prepare")
    return corpus


def _salt(source: TaskDataset, existing: TaskDataset | None) -> str:
    if existing is None:
        return secrets.token_hex(16)
    if (earlier := origins.origin(existing)) is None or earlier.source != source.id:
        raise UserError(
            tr(
                "“{name}” exists, and was not made from “{source}”. Choose another name.",
                name=existing.name,
                source=source.name,
            )
        )
    return earlier.salt


def _read(terms: Path, reading: Reading, texts: Texts, made: Origin, discover: bool) -> Imported:
    source, rows, parsed = texts.dataset, texts.corpus_rows(made.texts), Parsed(reading)
    if rows.empty:
        raise UserError(tr("“{name}” has no reports to make a corpus of.", name=source.name))
    if terms.is_file():
        read_terms(parsed, terms, [], [], terms.parent)
    if discover:
        _add(parsed, texts.known_terms())
    _hide_names(parsed, made)
    documents = [
        Document(made.handle(item), tidy(text), source=group)
        for item, group, text in rows[["item", "group", "text"]].to_numpy()
    ]
    add_documents(parsed, documents, discover, fewest_sources=FEWEST_SOURCES, id_of=made.handle)
    parsed.remove_entities(parsed.entities.keys() - {mention[1] for mention in parsed.mentions})
    if not parsed.entities and not reading.is_blocked:
        raise UserError(
            tr("None of the terms occurs in “{name}”. Give another term list.", name=source.name)
        )
    reading.notes.append(
        tr(
            "Texts read: {texts:,}. Distinct sentences kept: {sentences:,}. Entities: {entities:,}.",
            texts=len(rows),
            sentences=len(parsed.sentences),
            entities=len(parsed.entities),
        )
    )
    imported = parsed.assemble(reference=False)
    return replace(imported, tables=imported.tables | {origins.TABLE: made.table()})


def _add(parsed: Parsed, terms: Aliases) -> None:
    """A term that is already there, as a name or an alias, is not added again."""
    listed = parsed.entities.values()
    known = {fold(term) for each in listed for term in [each["name"], *each.get("aliases", ())]}
    for name, aliases in terms.items():
        if fold(name) not in known and name not in parsed.entities:
            parsed.entities[name] = {"id": name, "name": name, "aliases": list(aliases)}
            known.add(fold(name))


def _hide_names(parsed: Parsed, made: Origin) -> None:
    """An id goes into addresses, so a name does not serve as one."""
    ids = {k: made.handle(fold(k)) if k == e["name"] else k for k, e in parsed.entities.items()}
    parsed.entities = {ids[key]: each | {"id": ids[key]} for key, each in parsed.entities.items()}
    for found in parsed.classes.values():
        found.judgements = {ids[entity]: value for entity, value in found.judgements.items()}
