"""How many gold terms discovery finds in plain text, and how its time grows.

    python -m benchmarks.entities_discovery [--speed]

A gold term is a wording, in any letter case, that people marked at least three times. It is found
if it is the name or an alias of a discovered term. Settings were chosen on the "tuning" parts.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from itertools import chain

from benchmarks.common import report
from core.formats.entities.documents import Document, add_documents
from core.formats.entities.parsed import Parsed
from core.formats.entities.prose import folded
from core.formats.reading import Reading
from tests.support import DATA


def bc5cdr(*parts):
    """Each abstract with its marked wordings."""
    for part in parts:
        path = DATA / "entities/native/bc5cdr" / f"CDR_{part}Set.PubTator.txt"
        for block in path.read_text().strip().split("\n\n"):
            title, abstract, *marks = block.split("\n")
            cells = [mark.split("\t") for mark in marks]
            text = "\n".join(line.split("|", 2)[2] for line in (title, abstract))
            yield text, [row[3] for row in cells if len(row) > 4]


def cmedqaner():
    """Each question or answer with its marked wordings."""
    for part in ("train", "dev", "test"):
        for line in (DATA / f"qa/ner/cMedQANER/{part}.json").read_text().splitlines():
            record = json.loads(line)
            yield record["text"], [each["mention"] for each in record["mention_data"]]


def plain_sentences(corpus):
    """A corpus's sentences, without its entities."""
    with gzip.open(DATA / "entities" / corpus / "sentences.jsonl.gz", "rt") as lines:
        return [json.loads(line)["text"] for line in lines]


def discovered(texts):
    parsed = Parsed(Reading())
    add_documents(parsed, [Document(str(at), text) for at, text in enumerate(texts)], True)
    return parsed


def recall(marked):
    texts, wordings = zip(*marked, strict=True)
    gold = [term for term, n in Counter(map(folded, chain(*wordings))).items() if n >= 3]
    entities = discovered(texts).entities.values()
    found = {folded(form) for each in entities for form in [each["name"], *each["aliases"]]}
    share = sum(term in found for term in gold) / len(gold)
    return {"found_%": round(100 * share, 1), "gold": len(gold), "discovered": len(entities)}


def speed():
    texts = plain_sentences("medical_mesh") + plain_sentences("wiki_schools")
    discovered(texts[:100])
    results = {}
    for step in (4, 2, 1):
        start = time.process_time()
        discovered(some := texts[::step])
        results[f"{len(' '.join(some).encode()) / 1e6:.1f} MB"] = round(time.process_time() - start)
    return {"cpu_s": results}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    chinese = list(cmedqaner())
    parts = {
        "BC5CDR, training set (tuning)": bc5cdr("Training"),
        "BC5CDR, development and test sets": bc5cdr("Development", "Test"),
        "BC5CDR, all": bc5cdr("Training", "Development", "Test"),
        "cMedQANER, even texts (tuning)": chinese[::2],
        "cMedQANER, odd texts": chinese[1::2],
        "cMedQANER, all": chinese,
    }
    report(speed() if parser.parse_args().speed else {k: recall(v) for k, v in parts.items()})
