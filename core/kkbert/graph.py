"""The knowledge graph and the synonym table, with people's edits applied."""

import copy
import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from core.kkbert.text import fold

GRAPH_COLUMNS = ["head", "relation", "tail"]
ALIAS_COLUMNS = ["alias", "name"]
CACHED_HEADS = 2000

Rows: TypeAlias = pd.DataFrame | Sequence[tuple[str, ...]] | None


class Triple(NamedTuple):
    """One edge of the graph, such as (感冒, 症状, 发烧)."""

    head: str
    relation: str
    tail: str

    def __str__(self) -> str:
        return f"{self.head} –{self.relation}→ {self.tail}"


class KnowledgeGraph:
    """Finds the triples of a word. Fold the word first, with `core.kkbert.text.fold`.

    Triples in `wrong` are still returned, so that a page can show them as rejected.
    """

    def __init__(self, triples: Rows = None, aliases: Rows = None) -> None:
        self.wrong: frozenset[Triple] = frozenset()
        self.keywords: frozenset[str] = frozenset()
        """Folded. Each is a keyword of every pair that has it as a word."""
        self.not_keywords: frozenset[str] = frozenset()
        """Folded. None is a keyword, unless a person marks it in one pair."""

        # A large graph repeats a few thousand terms, so its triples are rows of their numbers.
        graph = pd.DataFrame(triples, columns=GRAPH_COLUMNS, dtype="str")
        numbers, terms = pd.factorize(pd.concat(graph[name] for name in GRAPH_COLUMNS))
        self._terms = np.array(terms.tolist(), object)
        self._table = pd.DataFrame(numbers.reshape(3, -1).T).drop_duplicates().to_numpy(np.int32)
        named = np.bincount(self._table[:, ::2].ravel(), minlength=len(terms)) > 0
        self.folded = {term: fold(term) for term in self._terms[named]}
        """Each head and tail, folded."""
        heads = np.array(list(map(self.folded.get, self._terms)), object)[self._table[:, 0]]
        self._rows = pd.Series(heads, dtype=object).groupby(heads, sort=False).indices
        self._added: dict[str, list[Triple]] = {}
        self._imported = lru_cache(CACHED_HEADS)(
            partial(_triples_of, self._terms, self._table, self._rows)
        )

        names = defaultdict(set)
        for alias, name in pd.DataFrame(aliases, columns=ALIAS_COLUMNS).to_numpy().tolist():
            names[fold(alias)].add(fold(name))
        self._names = {alias: sorted(found) for alias, found in names.items()}

    @classmethod
    def load(cls, folder: Path) -> "KnowledgeGraph":
        """Read the graph, synonyms and keywords from a model's folder."""
        tables = (pd.read_parquet(folder / f"{name}.parquet") for name in ("graph", "aliases"))
        keywords = json.loads((folder / "keywords.json").read_text())
        # A model of release 0.1.0 has a list.
        holding = keywords if isinstance(keywords, dict) else dict.fromkeys(keywords, True)
        return cls(*tables).edited({}, {}, holding)

    def save(self, folder: Path) -> None:
        """Write `tables` and the keywords into a model's folder."""
        for name, table in self.tables().items():
            table.to_parquet(folder / f"{name}.parquet", index=False)
        keywords = {word: word in self.keywords for word in self.keywords | self.not_keywords}
        (folder / "keywords.json").write_text(json.dumps(keywords, sort_keys=True))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables `graph` and `aliases` with all edits applied. Wrong triples are left out."""
        edited = sorted({*self._added, *(fold(triple.head) for triple in self.wrong)})
        own = [
            triple if fold(triple.head) == head else triple._replace(head=head)
            for head in edited
            for triple in self._triples(head)
            if triple not in self.wrong
        ]
        is_untouched = np.ones(len(self._table), bool)
        for head in self._rows.keys() & edited:
            is_untouched[self._rows[head]] = False
        parts = self._terms[self._table[is_untouched]], own
        graph = [pd.DataFrame(part, columns=GRAPH_COLUMNS, dtype="str") for part in parts]
        aliases = [(alias, name) for alias, names in self._names.items() for name in names]
        return {
            "graph": pd.concat(graph, ignore_index=True),
            "aliases": pd.DataFrame(aliases, columns=ALIAS_COLUMNS),
        }

    def edited(
        self,
        triples: Mapping[Triple, bool],
        synonyms: Mapping[str, str | None],
        keywords: Mapping[str, bool] | None = None,
    ) -> "KnowledgeGraph":
        """Return a copy with these edits.

        `triples` maps a triple to True to add it, or to False to mark it wrong. `synonyms` maps an
        alias to its standard name, or to None to remove it. `keywords` says of a word whether it
        is a keyword everywhere, or nowhere.
        """
        new = copy.copy(self)
        new.folded, new._added = dict(self.folded), dict(self._added)
        holding = {fold(word): holds for word, holds in (keywords or {}).items()}
        new.not_keywords = self.not_keywords | {word for word in holding if not holding[word]}
        new.keywords = self.keywords.union(holding) - new.not_keywords
        new.wrong = frozenset(triple for triple, holds in triples.items() if not holds)
        new._names = self._names | {
            fold(alias): [fold(name)] if name else [] for alias, name in synonyms.items()
        }
        for triple in sorted(triples.keys() - new.wrong):
            new.folded |= {term: fold(term) for term in (triple.head, triple.tail)}
            # Made a head of its own, a synonym would lose the triples of the name that it stands for.
            head = new.standard_name(new.folded[triple.head])
            new._added[head] = [triple, *new._added.get(head, [])]
        return new

    def __len__(self) -> int:
        added = (len(self._triples(head)) - len(self._rows.get(head, ())) for head in self._added)
        return len(self._table) + sum(added)

    def terms(self) -> frozenset[str]:
        """All folded heads, tails, aliases and keywords. The segmenter keeps these whole."""
        aliases = (alias for alias, names in self._names.items() if names)
        return self.keywords.union(self.folded.values(), aliases)

    def is_head(self, word: str) -> bool:
        """Whether the folded word is itself the head of a triple. An alias is not."""
        return word in self._rows or word in self._added

    def standard_name(self, word: str) -> str:
        """The name that an alias stands for. Heads, and aliases of several names, stay the same."""
        names = self._names.get(word, ())
        return names[0] if len(names) == 1 and not self.is_head(word) else word

    def triples(self, word: str) -> list[Triple]:
        """The triples of the head that this word is or stands for, in the graph's order."""
        return self._triples(self.standard_name(word))

    def usual_relations(self, tails: Collection[str]) -> dict[str, str]:
        """For those of these folded terms that are tails of imported triples, the commonest relation."""
        wanted = np.array([self.folded.get(term) in tails for term in self._terms], bool)
        rows = pd.DataFrame(self._terms[self._table[wanted[self._table[:, 2]], 1:]], columns=[0, 1])
        return {self.folded[tail]: relation for relation, tail in rows.value_counts().index[::-1]}

    def _triples(self, head: str) -> list[Triple]:
        # Added ones are first in line, so that the cap on a head's tails cannot hide a correction.
        added, imported = self._added.get(head), self._imported(head)
        return list(dict.fromkeys([*added, *imported])) if added else imported


def _triples_of(
    terms: np.ndarray, table: np.ndarray, rows: Mapping[str, np.ndarray], head: str
) -> list[Triple]:
    return list(map(Triple._make, terms[table[rows.get(head, [])]].tolist()))
