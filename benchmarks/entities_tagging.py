"""Our tagger beside spaCy's PhraseMatcher, and the tagged exports as spaCy and `datasets` read them.

    pip install spacy datasets
    python -m benchmarks.entities_tagging WORKSPACE

The text is BC5CDR's 1,500 abstracts, and the classes are its chemicals and its diseases. Times are
CPU seconds, the best of three. The PhraseMatcher needs its text cut into tokens, which is counted.
"""

import argparse
import subprocess
import sys
import time

import datasets
import spacy
from spacy.matcher import PhraseMatcher
from spacy.tokens import DocBin

from benchmarks.common import report
from core.common.progress import silent
from core.common.scratch import scratch_folder
from medrounds import Workspace
from tests.support import DATA, cancel_waiting_runs


def cpu_seconds(action):
    def once():
        start = time.process_time()
        action()
        return time.process_time() - start

    return round(min(once() for _ in range(3)), 3)


def speed(tagger, texts):
    nlp = spacy.blank("en")
    matcher = PhraseMatcher(nlp.vocab, attr="LOWER")
    for member in tagger.members.values():
        matcher.add(member.classes[0], list(nlp.tokenizer.pipe([member.name, *member.aliases])))

    def with_spacy():
        return [
            spacy.util.filter_spans(matcher(doc, as_spans=True))
            for doc in nlp.tokenizer.pipe(texts)
        ]

    ours, theirs = cpu_seconds(lambda: list(map(tagger.tag, texts))), cpu_seconds(with_spacy)
    return {"ours_s": ours, "PhraseMatcher_s": theirs, "ratio": round(theirs / ours, 1)}


def read_back(dataset, folder):
    """How many mentions each reader finds in the test split."""
    for layout in ("spans", "conll", "spacy"):
        dataset.export(folder / layout, layout=layout)
    files = {path.stem: str(path) for path in (folder / "spans").iterdir()}
    test = datasets.load_dataset("json", data_files=files, cache_dir=folder / "cache")["test"]
    convert = ["spacy", "convert", folder / "conll/test.conll", folder, "--converter", "ner"]
    subprocess.run([sys.executable, "-m", *convert], check=True, capture_output=True)
    nlp = spacy.blank("en")
    converted = list(DocBin().from_disk(folder / "test.spacy").get_docs(nlp.vocab))
    nlp.add_pipe("entity_ruler").from_disk(folder / "spacy/patterns.jsonl")
    ours = {
        (at, s["start"], s["end"], s["label"]) for at, own in enumerate(test["spans"]) for s in own
    }
    ruled = {
        (at, each.start_char, each.end_char, each.label_)
        for at, doc in enumerate(nlp.pipe(test["text"]))
        for each in doc.ents
    }
    return {
        "datasets": {"documents": len(test), "mentions": len(ours)},
        "spacy convert": {
            "documents": len(converted),
            "mentions": sum(len(d.ents) for d in converted),
        },
        "entity ruler": {"mentions": len(ruled), "the same as ours": len(ruled & ours)},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    opened, source = Workspace(parser.parse_args().workspace), DATA / "entities/native/bc5cdr"
    corpus = opened.import_dataset("entities", source, name="bc5cdr", progress=silent)
    cancel_waiting_runs(opened)
    with scratch_folder() as scratch:
        report(
            speed(corpus.tagger(), corpus.documents()["text"].tolist()) | read_back(corpus, scratch)
        )
