"""Pairs as searchable text, as a corpus, and as users of an entity class."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from core.common.language import tr_noop, trn
from core.formats.entities.prose import UNSPACED
from core.kkbert.questions import HARD_NEGATIVE, LABEL, NO_MATCH, graph_edits
from core.kkbert.text import fold
from core.vocabulary import Vocabulary
from medrounds.contract.search import Aliases, Documents, Member, Texts
from medrounds.tasks.qa.dataset import QADataset
from medrounds.tasks.qa.live import imported_knowledge

LONGEST_GRAPH_TERM = 40


class PairTexts(Texts[QADataset]):
    """A text for each pair. Pairs whose answer is labelled wrong are listed last."""

    heading = tr_noop("Pairs")
    kind = "pair"
    corpus_texts = {
        "both": tr_noop("Questions and answers"),
        "answers": tr_noop("Answers"),
        "questions": tr_noop("Questions"),
    }
    class_uses = {
        "keywords": tr_noop("Keywords"),
        "synonyms": tr_noop("Synonyms"),
        "types": tr_noop("Graph types"),
    }
    class_summary = tr_noop(
        "Keywords: {keywords:,}. Synonyms: {synonyms:,}. Graph types: {types:,}."
    )

    def count_text(self, total: int) -> str:
        return trn("{count:,} pair", "{count:,} pairs", total)

    def text_of(self, item: str) -> str:
        return "\n".join(self.dataset.texts(item))

    def is_preferred(self, documents: Documents) -> np.ndarray:
        return ~self._has_answer(documents, LABEL, NO_MATCH, HARD_NEGATIVE)

    def corpus_rows(self, which: str) -> pd.DataFrame:
        """An answer counts once, however many questions it is paired with."""
        sides = ["question", "answer"] if which == "both" else [which.removesuffix("s")]
        rows = self.dataset.items().melt("id", sides, value_name="text").drop_duplicates("text")
        return pd.DataFrame({"item": rows["id"], "group": rows["text"], "text": rows["text"]})

    def known_terms(self) -> Aliases:
        tables = self.dataset.knowledge_tables()
        aliases = defaultdict(list)
        for alias, name in tables["aliases"][["alias", "name"]].to_numpy():
            aliases[name].append(alias)
        names = pd.concat([tables["graph"]["head"], tables["graph"]["tail"]]).unique().tolist()
        return {name: aliases[fold(name)] for name in names if 1 < len(name) <= LONGEST_GRAPH_TERM}

    def vocabulary(
        self, used: Vocabulary, members: list[Member], finding: str | None
    ) -> dict[str, object]:
        others = {q: value for q, value in self.dataset.facts().items() if q != used.question}
        graph = imported_knowledge(self.dataset).edited(*graph_edits(others))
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
            synonyms |= {
                t: head for t in own if fold(t) != fold(head) and not graph.triples(fold(t))
            }
        keywords = [term for member in members for term in member.terms]
        return {
            "keywords": list(dict.fromkeys(keywords)) if "keywords" in used.uses else [],
            "synonyms": synonyms if "synonyms" in used.uses else {},
            "triples": list(dict.fromkeys(triples)) if "types" in used.uses else [],
        }
