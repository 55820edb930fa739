"""Extracted keywords beside the medical mentions that people marked in cMedQANER.

python -m benchmarks.qa_keywords [dev|test]

Each text is read alone. A keyword is right if it is a marked mention of a medical type.
"""

import json
import sys

import pandas as pd

from benchmarks.common import report
from core.kkbert.graph import ALIAS_COLUMNS, GRAPH_COLUMNS, KnowledgeGraph
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.settings import Settings
from core.kkbert.text import fold
from tests.support import DATA

QA = DATA / "qa"
NOT_MEDICAL = {"crowd", "time", "feature"}


def texts(split):
    lines = (QA / f"ner/cMedQANER/{split}.json").read_text("utf-8").splitlines()
    return {
        row["text"]: {
            fold(m["mention"]) for m in row["mention_data"] if m["type"] not in NOT_MEDICAL
        }
        for row in map(json.loads, lines)
    }


def scores(extractor, graph, gold):
    preprocessor = Preprocessor(Settings(keywords=extractor), graph, WordStatistics())
    if extractor == "ckpe":
        words = [text.words for text in preprocessor.texts(list(texts("train")))]
        preprocessor.statistics = WordStatistics.fit(words, preprocessor.settings.topics)
    found = {text: set(preprocessor.prepare(Pair(text, "")).keywords) for text in gold}
    right = sum(len(found[text] & gold[text]) for text in gold)
    called, true = (sum(map(len, each.values())) for each in (found, gold))
    shares = {
        "precision": right / called,
        "recall": right / true,
        "F1": 2 * right / (called + true),
    }
    return {name: round(100 * share, 1) for name, share in shares.items()}


if __name__ == "__main__":
    files = {"kg/disease_kg.spo": GRAPH_COLUMNS, "aliases/disease_aliases.tsv": ALIAS_COLUMNS}
    tables = [
        pd.read_csv(QA / name, sep="\t", names=columns, usecols=range(len(columns)), quoting=3)
        for name, columns in files.items()
    ]
    graphs = {"with the graph": KnowledgeGraph(*tables), "without": KnowledgeGraph()}
    gold = texts(sys.argv[1] if sys.argv[1:] else "test")
    report(
        {
            f"{extractor}, {name}": scores(extractor, graph, gold)
            for extractor in ("terms", "ckpe")
            for name, graph in graphs.items()
        }
    )
