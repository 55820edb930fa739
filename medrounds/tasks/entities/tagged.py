"""The documents with their classes marked, as training data for a named-entity model."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from core.common.errors import UserError
from core.common.language import tr
from core.formats.entities import prose
from core.formats.entities.parsed import Span
from core.formats.splits import splits_of
from core.multiexpan.tagging import Tagger
from medrounds.tasks.entities.dataset import EntityDataset


def write_spans(dataset: EntityDataset, folder: Path, copies: dict[str, Path]) -> None:
    """A file for each split, and in it a line for each document: `id`, `text` and `spans`."""
    tagger = _tagger(dataset)
    for split, documents in _by_split(dataset):
        records = (
            {"id": key, "text": text, "spans": tagger.spans(text)} for key, text in documents
        )
        write_lines(folder / f"{split}.jsonl", records)


def write_conll(dataset: EntityDataset, folder: Path, copies: dict[str, Path]) -> None:
    """A file for each split, with a token and its IOB2 tag on each line."""
    tagger = _tagger(dataset)
    for split, documents in _by_split(dataset):
        lines = (line for _, text in documents for line in _conll_lines(tagger, text))
        write_text(folder / f"{split}.conll", lines)


def write_patterns(dataset: EntityDataset, folder: Path, copies: dict[str, Path]) -> None:
    """A pattern for each name and alias, and for each way in which the documents write one.

    They are phrases and not tokens, so they suit the tokenizer of any language.
    """
    tagger = _tagger(dataset)
    wordings: dict[str, set[str]] = defaultdict(set)
    for text in dataset.documents()["text"]:
        for tag in tagger.tag(text):
            wordings[tag.entity].add(text[tag.start : tag.end])
    patterns = (
        {"label": member.classes[0], "pattern": wording, "id": entity}
        for entity, member in tagger.members.items()
        for wording in sorted({member.name, *member.aliases, *wordings[entity]})
        # Not an alias that several members share, nor one that another has as its name.
        if [tag.entity for tag in tagger.tag(wording)] == [entity]
    )
    write_lines(folder / "patterns.jsonl", patterns)


def write_lines(path: Path, records: Iterable[dict[str, Any]]) -> None:
    """Write a JSON Lines file."""
    write_text(path, (json.dumps(record, ensure_ascii=False) for record in records))


def write_text(path: Path, lines: Iterable[str]) -> None:
    """Write the lines as UTF-8, in a folder that is made if it is missing."""
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def _tagger(dataset: EntityDataset) -> Tagger:
    if not (tagger := dataset.tagger()).members:
        raise UserError(tr("There is nothing to tag yet. Save a class with some members first."))
    return tagger


def _by_split(dataset: EntityDataset) -> Iterator[tuple[str, list[list[str]]]]:
    """A document's split follows from its text, so that copies of one never lie in two."""
    if (documents := dataset.documents()).empty:
        raise UserError(tr("“{name}” is a term list, and has no text to tag.", name=dataset.name))
    for split, rows in documents.groupby(splits_of(documents["text"])):
        yield split, rows.to_numpy().tolist()


def _conll_lines(tagger: Tagger, written: str) -> Iterator[str]:
    text = prose.unwrapped(written)
    # A space would end the tag's column.
    spans = [Span(*tag[:2], re.sub(r"\s+", "_", tag.classes[0])) for tag in tagger.tag(text)]
    yield from ("-DOCSTART- -X- O O", "")
    for sentence, own in prose.sentences(text, spans):
        tokens, before = prose.tokenised(sentence, [span[:2] for span in own])
        tags = ["O"] * len(tokens)
        for start, end, label in own:
            first, count = before[start], before[end] - before[start]
            tags[first : first + count] = [f"B-{label}", *[f"I-{label}"] * (count - 1)]
        yield from map("\t".join, zip(tokens, tags, strict=True))
        yield ""
