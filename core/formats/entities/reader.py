"""Tells which layout an entity corpus has, and reads it. See docs/formats.md."""

import re
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.formats.archives import files_in
from core.formats.entities import annotated, expansion_sets, plain
from core.formats.entities.parsed import Parsed
from core.formats.entities.terms import find_term_list, is_image, is_term_list, read_terms
from core.formats.imported import Imported
from core.formats.reading import Reading
from core.formats.tables.reader import table_stem

ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|sources|credit)(\.\w+)?", re.IGNORECASE)


def read_entities(
    path: Path,
    reading: Reading,
    terms: Path | None = None,
    images: Path | None = None,
    reference: bool = False,
    discover: bool = False,
) -> Imported:
    """With `terms` or `discover`, `path` holds documents. With `reference`, classes only score.

    Documents that come with no term list have their terms discovered unasked.
    """
    parsed = Parsed(reading)
    if images and not (images.is_dir() or is_image(images)):
        raise UserError(
            tr("The images must be a folder or a zip file, and {name} is not.", name=images.name)
        )
    if terms or discover or not _read_corpus_folder(parsed, path, images):
        _read_loose_files(parsed, path, terms, images, discover)
    return parsed.assemble(reference)


def _read_corpus_folder(parsed: Parsed, path: Path, images: Path | None) -> bool:
    """Read a layout whose files have fixed names, given its folder or one of those files."""
    fixed = ("entities", "sentences", "entity2id", "ent2sents")
    if path.is_file() and path.name.lower().split(".")[0] not in fixed:
        return False
    folder, reading = path if path.is_dir() else path.parent, parsed.reading
    if plain.find(folder, "sentences"):
        if not plain.find(folder, "entities"):
            raise UserError(
                tr(
                    "“{name}” has sentences.jsonl and no entities.jsonl beside it.",
                    name=folder.name,
                )
            )
        reading.layout = tr_noop("Plain entity corpus")
        plain.read_plain(parsed, folder)
    elif path.is_file() and not [*folder.glob("entity2id.txt*"), *folder.glob("ent2sents.json*")]:
        return False
    elif names := expansion_sets.find_file(folder, "entity2id.txt"):
        reading.layout = tr_noop("MESED or CGExpan")
        expansion_sets.read_token_corpus(parsed, names, folder, images)
    elif sentences := expansion_sets.find_file(folder, "ent2sents.json"):
        reading.layout = "UltraWiki"
        expansion_sets.read_ultrawiki(parsed, sentences)
    return bool(reading.layout)


def _read_loose_files(
    parsed: Parsed, path: Path, terms: Path | None, images: Path | None, discover: bool
) -> None:
    folder, files = (path, files_in(path)) if path.is_dir() else (path.parent, [path])
    given = files if images is None else files_in(images) if images.is_dir() else [images]
    pictures = list(filter(is_image, given))
    texts = [each for each in files if not (is_image(each) or ABOUT_THE_DATA.fullmatch(each.name))]
    for about in {*files} - {*texts} - {*filter(is_image, files)}:
        parsed.reading.leave_out(about, tr("about the data, and no part of it"))
    terms = terms or (find_term_list(texts, folder) if len(texts) > 1 else None)
    if (terms is None or terms in texts) and annotated.read_annotated(parsed, texts, folder):
        return
    is_alone = terms is None and len(texts) == 1 and (path.is_file() or table_stem(texts[0]))
    if is_alone and not discover and is_term_list(texts[0]):
        terms = texts[0]
    documents = [each for each in texts if not (terms and each.samefile(terms))]
    if terms is None:
        parsed.reading.layout = tr_noop("Documents, with their terms discovered")
    else:
        parsed.reading.layout = (
            tr_noop("Documents and a term list") if documents else tr_noop("Term list")
        )
    read_terms(parsed, terms, documents, pictures, folder, discover or terms is None)
