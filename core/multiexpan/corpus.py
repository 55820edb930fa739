"""Entities with their mentions and images, as the models read them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.common.files import FileStore, text_digest
from core.common.text_search import TextSearch
from core.formats.entities.prose import HAN, TermFinder
from core.multiexpan.columns import SPACES, TEXT, Column, Rows, cached_table, table_digest
from core.multiexpan.questions import ADDED_TERM, SENSE, Sense
from core.multiexpan.settings import COMPACT

# Words of two letters or more; in Chinese, which has no spaces, every two adjacent characters.
TOKEN = rf"(?=([{HAN}]{{2}}|(?<![^\W\d_{HAN}])[^\W\d_{HAN}]{{2,}}))"
NO_LIST = "[]"
PLACE = ["sentence", "start", "end"]


@dataclass(frozen=True, eq=False)
class Corpus:
    """An entity is known by its row. The columns are mapped from files in `folder`.

    `mentions` has sentence, entity, start, end and image, sorted by entity and then sentence.
    `origin` is the corpus as it was imported, if people have since split or merged entities.
    `senses` leads from each entity that was split off to the one that it comes from.
    `added_terms` has the ids of the entities that people typed or selected.
    """

    rows: Rows
    names: Column[str]
    aliases: Column[list[str]]
    images: Column[list[str]]
    sentences: Column[str]
    mentions: pd.DataFrame
    files: FileStore
    folder: Path
    digest: str
    origin: "Corpus | None" = None
    senses: Mapping[str, str] = field(default_factory=dict)
    added_terms: tuple[str, ...] = ()

    @classmethod
    def open(
        cls, items: pa.Table, tables: Mapping[str, str], files: FileStore, cache: Path
    ) -> "Corpus":
        """The corpus as it was imported. `tables` has each side table's name in `files`.

        An item that people made has `sense_of`: the id of its source, or "" for an added term.
        """
        entities = items.select(["id", "name", "aliases", "images"])
        if "sense_of" in items.column_names:
            entities = entities.filter(items["sense_of"].is_null())
        digest = text_digest(table_digest(entities), tables["sentences"], tables["mentions"])
        folder = cache / SPACES / digest

        def read_sentences() -> pa.Table:
            texts = pd.read_parquet(files.checked(tables["sentences"]), columns=["text"])["text"]
            return pa.table({"text": pa.array(texts, TEXT)})

        def read_mentions() -> pa.Table:
            found = pd.read_parquet(files.checked(tables["mentions"]))
            owners = pc.index_in(pa.array(found["entity"], TEXT), entities["id"]).to_numpy()
            found = _by_entity(found.astype(dict.fromkeys(PLACE, int)), owners.astype(int))
            return pa.Table.from_pandas(found, preserve_index=False)

        stored = cached_table(folder / "entities.arrow", lambda: entities)
        rows = Rows(cached_table(folder / "rows.arrow", lambda: Rows.table(entities["id"])))
        return cls(
            rows,
            Column(stored["name"]),
            Column(stored["aliases"], as_json=True),
            Column(stored["images"], as_json=True),
            Column(cached_table(folder / "sentences.arrow", read_sentences)["text"]),
            cached_table(folder / "mentions.arrow", read_mentions).to_pandas(split_blocks=True),
            files,
            folder,
            digest,
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ids(self) -> Column[str]:
        """Each row's entity id."""
        return self.rows.ids

    @property
    def imported(self) -> "Corpus":
        """The corpus as it was imported, without people's splits and merges."""
        return self.origin or self

    @cached_property
    def is_chinese(self) -> bool:
        """Whether over a fifth of a sample of its characters are Chinese. It decides the backbones."""
        names = self.imported.names
        some = names.take(range(0, len(names), 1 + len(names) // 1000))
        sample = "".join(some + self.sentences[:200])
        return len(re.findall(f"[{HAN}]", sample)) > 0.2 * len(sample)

    @cached_property
    def sentence_counts(self) -> np.ndarray:
        """For each row, the number of sentences that mention the entity."""
        return np.bincount(self._numbers["entity"][self._is_first], minlength=len(self))

    @cached_property
    def is_pictured(self) -> np.ndarray:
        """For each row, whether the entity has an image of its own."""
        return pc.not_equal(self.images.arrow, NO_LIST).to_numpy()

    def mentions_of(self, rows: np.ndarray) -> pd.DataFrame:
        """Each of these entities' first mention in each of its sentences."""
        return self.mentions.iloc[self._positions(rows)].reset_index(drop=True)

    def spans_of(self, row: int, most: int | None = None) -> list[tuple[int, int, int]]:
        """The sentence, start and end of each of the entity's `mentions_of`."""
        at = self._positions(np.array([row]))[:most]
        return list(zip(*(self._numbers[name][at].tolist() for name in PLACE), strict=True))

    def samples(
        self, rows: np.ndarray, per_entity: int = COMPACT.sentences_per_entity
    ) -> pd.DataFrame:
        """Choose at most `per_entity` mentions of each entity, and give each an image or "".

        The result is sorted by entity. The choice depends on the sentences' text alone, so it is
        the same after a new import, and the cache stays valid.
        """
        mentions = self.mentions_of(rows)
        hashes = pd.util.hash_array(np.array(self.sentences.take(mentions["sentence"]), object))
        shuffled = mentions.iloc[np.lexsort([hashes, mentions["entity"]])]
        chosen = shuffled.groupby("entity").head(per_entity).reset_index(drop=True)
        turns, pictures = chosen.groupby("entity").cumcount(), self.images.take(chosen["entity"])
        images = [
            own or (others[turn % len(others)] if others else "")
            for own, others, turn in zip(chosen["image"].tolist(), pictures, turns, strict=True)
        ]
        return chosen.assign(image=images)

    def sentence_key(self, sentence: int) -> str:
        """A short hash of the sentence's text, which names it in the label log."""
        return text_digest(self.sentences[sentence])[:12]

    def occurrences(self, phrase: str) -> pd.DataFrame:
        """The `sentence`, `start` and `end` of each place that has the phrase, even inside a term."""
        found = self.imported._occurrences
        if phrase not in found:
            finder = TermFinder({"": {"name": phrase}})
            likely = np.flatnonzero(self.imported._search.holding_any([phrase])).tolist()
            places = [
                (row, start, end)
                for row, text in zip(likely, self.sentences.take(likely), strict=True)
                for start, end, _ in finder.find(text)
            ]
            found[phrase] = pd.DataFrame(places, columns=PLACE, dtype=int)
        return found[phrase]

    def with_additions(self, facts: Mapping[str, Any]) -> "Corpus":
        """With the entities that people made: the terms that they added, and then the senses."""
        return self._with_terms(ADDED_TERM.select(facts))._with_senses(SENSE.select(facts))

    def _with_terms(self, terms: Mapping[str, str]) -> "Corpus":
        if not terms:
            return self
        found = [
            self.occurrences(name).assign(entity=row, image="")
            for row, name in enumerate(terms.values(), len(self))
        ]
        mentions = pd.concat([self.mentions, *filter(len, found)], ignore_index=True)
        return self._extended(terms, terms, mentions=mentions, added_terms=tuple(terms))

    def _with_senses(self, senses: Mapping[str, Sense]) -> "Corpus":
        """Each sense that was split off becomes an entity, and takes its sentences along."""
        if not senses:
            return self
        rows, names, owners = self.rows, {}, self._numbers["entity"].copy()
        sources: dict[str, str] = {}
        for entity, sense in senses.items():
            if sense["of"] in rows:
                own, keys = np.flatnonzero(owners == rows[sense["of"]]), set(sense["sentences"])
                moves = [self.sentence_key(at) in keys for at in self._numbers["sentence"][own]]
                owners[own[np.array(moves, bool)]] = len(rows)
                rows = rows.extended([entity])
                names[entity] = sense["name"]
                sources[entity] = sources.get(sense["of"], sense["of"])
        return self._extended(
            senses, names, senses=sources, mentions=_by_entity(self.mentions, owners)
        )

    def _extended(self, edit: object, names: Mapping[str, str], **changes: Any) -> "Corpus":
        nothing = [NO_LIST] * len(names)
        return self._edited(
            edit,
            rows=self.rows.extended(list(names)),
            names=self.names.extended(list(names.values())),
            aliases=self.aliases.extended(nothing),
            images=self.images.extended(nothing),
            **changes,
        )

    def with_merges(self, targets: Mapping[str, str]) -> "Corpus":
        """A copy in which each merged entity's mentions belong to its target. Rows stay the same."""
        if not targets:
            return self
        owners, pairs = (
            np.arange(len(self)),
            np.stack([*map(self.rows.find, (targets, targets.values()))]),
        )
        sources, receivers = pairs[:, (pairs >= 0).all(0)]
        owners[sources] = receivers
        return self._edited(
            targets, mentions=_by_entity(self.mentions, owners[self._numbers["entity"]])
        )

    def without_images(self) -> "Corpus":
        """A copy in which no entity and no mention has an image."""
        none = pa.chunked_array([pa.repeat(pa.scalar(NO_LIST, TEXT), len(self))])
        return self._edited(
            "no images", images=Column(none, as_json=True), mentions=self.mentions.assign(image="")
        )

    def _edited(self, edit: object, **changes: Any) -> "Corpus":
        digest = text_digest(self.digest, repr(edit))
        return replace(self, origin=self.imported, digest=digest, **changes)

    @cached_property
    def _search(self) -> TextSearch:
        return TextSearch(self.sentences.arrow.to_pandas())

    @cached_property
    def _occurrences(self) -> dict[str, pd.DataFrame]:
        return {}

    @cached_property
    def _numbers(self) -> dict[str, np.ndarray]:
        return {name: self.mentions[name].to_numpy() for name in ("entity", *PLACE)}

    @cached_property
    def _is_first(self) -> np.ndarray:
        entities, sentences = (
            np.diff(self._numbers[n], prepend=-1) for n in ("entity", "sentence")
        )
        return (entities != 0) | (sentences != 0)

    def _positions(self, rows: np.ndarray) -> np.ndarray:
        starts, ends = self._numbers["entity"].searchsorted([rows, rows + 1])
        counts = ends - starts
        positions = np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)
        return positions[self._is_first[positions]]


def _by_entity(mentions: pd.DataFrame, owners: np.ndarray) -> pd.DataFrame:
    order = np.argsort(owners << 32 | mentions["sentence"].to_numpy(), kind="stable")
    return mentions.assign(entity=owners).iloc[order].reset_index(drop=True)
