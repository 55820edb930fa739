"""An entity data set as it stands, with people's merges and splits, in two corpus layouts."""

import random
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from core.common.language import tr_noop
from core.formats.entities.expansion_sets import GRADES
from core.formats.entities.prose import tokenised
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NOT_MEMBER
from medrounds.contract.layouts import EVERYTHING, FULL, Layout
from medrounds.tasks.entities.dataset import EntityDataset
from medrounds.tasks.entities.tagged import (
    write_conll,
    write_lines,
    write_patterns,
    write_spans,
    write_text,
)

QUERY_FOLDERS = {"query": 3, "query_seed=5": 5}
QUERIES = 5
NOT_IN_A_CORPUS = ["classes", "not_member_of", "hard_negative_of", "class_ids", "group", "split"]

Mention = tuple[int, int, str, str]
"""Start, end, the entity's id, and the mention's own image or ""."""


def write_corpus(dataset: EntityDataset, folder: Path, copies: dict[str, Path]) -> None:
    """The plain corpus. Importing it gives the same entities, sentences, classes and labels."""

    def copied(image: str) -> str:
        copies[f"images/{image}"] = dataset.workspace.files.path(image)
        return f"images/{image}"

    items = dataset.labelled_items().drop(columns=[*NOT_IN_A_CORPUS, "sense_of"], errors="ignore")
    items["images"] = [list(map(copied, images)) for images in items["images"]]
    write_lines(folder / "entities.jsonl", items.fillna("").to_dict("records"))
    write_lines(
        folder / "sentences.jsonl",
        (
            {
                "text": text,
                "doc": doc,
                "mentions": [
                    {"entity": entity, "start": start, "end": end}
                    | ({"image": copied(image)} if image else {})
                    for start, end, entity, image in mentions
                ],
            }
            for text, doc, mentions in _sentences(dataset)
        ),
    )
    if (documents := dataset.table("documents")) is not None:
        write_lines(folder / "documents.jsonl", documents.to_dict("records"))
    tree, present = dataset.classes, set(items["id"])
    classes = {each.key: each for each, _ in tree.walk()}
    lists = {"members": MEMBER, "not_members": NOT_MEMBER, "hard_negatives": HARD_NEGATIVE}
    write_lines(
        folder / "classes.jsonl",
        (
            {
                "id": key,
                "name": tree.title(each),
                "parent": each.parent if each.parent in classes else None,
                "rivals": sorted(each.rivals & classes.keys()),
            }
            | {
                name: [e for e in each.judged(value) if e in present]
                for name, value in lists.items()
            }
            for key, each in classes.items()
        ),
    )
    _write_reference(dataset, folder)


def _write_reference(dataset: EntityDataset, folder: Path) -> None:
    reference, queries = dataset.table("reference"), dataset.table("queries")
    if reference is None or queries is None or reference.empty:
        return
    merged = dataset.lookup().merged

    def current(entities: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(merged.get(entity, entity) for entity in entities))

    classes = reference.groupby("class", sort=False)["entity"]
    write_lines(
        folder / "reference.jsonl", ({"id": key, "members": current(rows)} for key, rows in classes)
    )
    write_lines(
        folder / "queries.jsonl",
        ({"class": key, "seeds": current(seeds)} for key, seeds in queries.to_numpy()),
    )


def write_mesed(dataset: EntityDataset, folder: Path, copies: dict[str, Path]) -> None:
    """MESED's ids are whole numbers, and its images belong to mentions."""
    items = dataset.labelled_items().set_index("id")
    is_numbered = items.index.str.fullmatch(r"0|[1-9][0-9]{0,8}").all()
    numbers = {key: int(key) if is_numbered else at for at, key in enumerate(items.index)}
    names = {key: " ".join(name.split()) for key, name in items["name"].items()}
    write_text(folder / "entity2id.txt", (f"{names[key]}\t{at}" for key, at in numbers.items()))
    own_images = items["images"].to_dict()

    def samples() -> Iterator[dict[str, Any]]:
        for row, (text, _, mentions) in enumerate(_sentences(dataset)):
            for tokens, first, last, (_, _, entity, image) in _tokenised(text, mentions):
                spot = {"entityId": numbers[entity], "start": first, "end": last}
                sample = {"tokens": tokens, "entityMentions": [spot]}
                if pictures := [image] if image else own_images[entity]:
                    name = pictures[row % len(pictures)]
                    copies[f"image/{name}"] = dataset.workspace.files.path(name)
                    sample["image"] = f"image/{name}"
                yield sample

    write_lines(folder / "sentences.json", samples())
    tree, taken = dataset.classes, set[str]()
    for found, _ in tree.walk():
        if judged := {key: value for key, value in found.judgements.items() if key in numbers}:
            file = file_stem(tree.title(found), taken) + ".txt"
            lines = (
                f"{numbers[key]}\t{names[key]}\t{GRADES[value]}" for key, value in judged.items()
            )
            write_text(folder / "gt" / file, lines)
            members = [str(numbers[key]) for key, value in judged.items() if value == MEMBER]
            for name, size in QUERY_FOLDERS.items():
                if len(members) > size:
                    draw = random.Random(file).sample
                    queries = [" ".join(draw(members, size)) for _ in range(QUERIES)]
                    write_text(folder / name / file, [*queries, "EXIT"])


def _sentences(dataset: EntityDataset) -> Iterator[tuple[str, str, list[Mention]]]:
    known, sentences = dataset.lookup(), dataset.table("sentences")
    corpus, docs = known.corpus, [] if sentences is None else sentences["doc"].tolist()
    ids = [known.merged.get(entity, entity) for entity in corpus.ids]
    mentions = corpus.mentions.sort_values("sentence", kind="stable")
    columns = (mentions[name].tolist() for name in ("sentence", "start", "end", "entity", "image"))
    held = {
        row: [(start, end, ids[entity], image) for _, start, end, entity, image in own]
        for row, own in groupby(zip(*columns, strict=True), key=lambda mention: mention[0])
    }
    for row, (text, doc) in enumerate(zip(corpus.sentences, docs, strict=True)):
        yield text, doc, held.get(row, [])


def _tokenised(text: str, mentions: list[Mention]) -> Iterator[tuple[list[str], int, int, Mention]]:
    """The tokens, and each mention's first and last. No token crosses the edge of a mention."""
    tokens, before = tokenised(text, [mention[:2] for mention in mentions])
    for mention in mentions:
        if before[mention[0]] < before[mention[1]]:
            yield tokens, before[mention[0]], before[mention[1]] - 1, mention


def file_stem(title: str, taken: set[str]) -> str:
    """A class's name as that of a file, which joins `taken`. It has no dot, where readers stop."""
    stem = name = re.sub(r"[^\w ()-]+", "_", title).strip()[:60] or "class"
    while name.casefold() in taken:
        name = f"{stem} {len(taken)}" if name == stem else f"{name}_"
    taken.add(name.casefold())
    return name


LAYOUTS: dict[str, Layout[EntityDataset]] = {
    FULL: Layout(EVERYTHING, write_corpus),
    "mesed": Layout(tr_noop("Classes and sentences in MESED's layout"), write_mesed),
    "spans": Layout(tr_noop("Tagged documents, as spans in JSON Lines"), write_spans),
    "conll": Layout(tr_noop("Tagged documents, as CoNLL"), write_conll),
    "spacy": Layout(tr_noop("Patterns for spaCy's entity ruler"), write_patterns),
}
