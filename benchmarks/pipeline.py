"""Predictions beside what a team would otherwise run, each as a ratio within one run.

python -m benchmarks.pipeline WORKSPACE [PART...]

WORKSPACE holds the trained samples, as `medrounds demo` leaves it. `tagging` needs spaCy.
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

from benchmarks.common import milliseconds, report, timed
from benchmarks.speed.data import write_pairs
from core.common.progress import silent
from medrounds import Workspace
from medrounds.labelling import Decision
from medrounds.models.lineage import contributors
from medrounds.store import schema
from tests.support import DATA, MEDROUNDS, Server, cancel_waiting_runs

QUESTION, ANSWER = "感冒发烧吃什么", "可以多喝点粥"
BARE_SCRIPT = """
import sys
from transformers import AutoModel, AutoTokenizer
tokenizer, model = AutoTokenizer.from_pretrained(sys.argv[1]), AutoModel.from_pretrained(sys.argv[1])
model(**tokenizer(sys.argv[2:], padding=True, return_tensors="pt"))
"""
BARE_IMAGE_SCRIPT = """
import sys
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
processor, model = AutoImageProcessor.from_pretrained(sys.argv[1]), AutoModel.from_pretrained(sys.argv[1])
model(**processor(Image.open(sys.argv[2]).convert("RGB"), return_tensors="pt"))
"""


def least_cpu(*actions, repeats=3):
    """The least CPU seconds of each action. They take turns, so that a busy machine slows all."""

    def seconds(action):
        start = time.process_time()
        action()
        return time.process_time() - start

    return np.min([list(map(seconds, actions)) for _ in range(repeats)], axis=0)


def tagging(_workspace, scratch):
    """Abstracts' sentences, ten to a document, and all of the corpus's names and aliases."""
    import spacy
    from spacy.matcher import PhraseMatcher

    folder = DATA / "entities" / "medical_mesh"
    entities = list(map(json.loads, (folder / "entities.jsonl").read_text().splitlines()))
    with gzip.open(folder / "sentences.jsonl.gz", "rt") as lines:
        sentences = [json.loads(line)["text"] for line in islice(lines, 10_000)]
    texts = [" ".join(sentences[at : at + 10]) for at in range(0, len(sentences), 10)]
    terms = pd.DataFrame(entities)[["id", "name", "aliases"]].assign(classes="term")
    terms.to_json(scratch / "terms.jsonl", orient="records", lines=True)
    ours = Workspace(scratch / "w").import_dataset(
        "entities", scratch / "terms.jsonl", name="terms", progress=silent
    )
    language = spacy.blank("en")
    matcher = PhraseMatcher(language.vocab, attr="LOWER")
    names = [name for each in entities for name in [each["name"], *each.get("aliases", ())]]
    matcher.add("term", list(language.tokenizer.pipe(names)))
    rows, found = [{"text": text} for text in texts], {}

    def by_us():
        found["ours"] = len(ours.predict(rows, progress=silent))

    def by_spacy():
        spans = (matcher(each, as_spans=True) for each in language.tokenizer.pipe(texts))
        found["spacy"] = sum(len(spacy.util.filter_spans(each)) for each in spans)

    own, theirs = least_cpu(by_us, by_spacy)
    return {"terms": len(names), "spans": found, "seconds": [own, theirs], "ratio": theirs / own}


def images(workspace, scratch):
    """Beside the same blocks in transformers, in float32 and in batches, without our heads."""
    import torch
    from PIL import Image
    from transformers import AutoModel

    from core.common.backbone_files import fetch
    from core.common.hardware import fast_dtype
    from core.medst.settings import Settings

    patients = workspace.dataset("sample-patients")
    settings = Settings.load(patients.models.live().folder)
    paths = sorted((DATA / "xray" / "nih").rglob("*.[jp][pn]g"))[:16]
    plain = AutoModel.from_pretrained(fetch(settings.image_backbone).folder, dtype=torch.float32)
    plain.encoder.layer = plain.encoder.layer[: settings.frozen_blocks + settings.expert_blocks]

    @torch.no_grad()
    def plainly():
        for start in range(0, len(paths), 8):
            opened = (Image.open(path).convert("RGB") for path in paths[start : start + 8])
            pixels = np.stack([each.resize((settings.size,) * 2) for each in opened])
            plain(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255)

    own, theirs = least_cpu(lambda: patients.findings(paths, progress=silent), plainly, repeats=2)
    each = [1000 * seconds / len(paths) for seconds in (own, theirs)]
    return {"precision": str(fast_dtype()), "ms_an_image": each, "ratio": theirs / own}


@contextmanager
def client_of(workspace):
    token = workspace.tokens.create(uuid.uuid4().hex, days=1)
    with (
        Server(workspace.folder, worker=False) as server,
        httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=120) as client,
    ):
        client.base_url = server.url
        yield client, server


def http(workspace, scratch):
    """One new pair a call, by turns. Then an annotator's saves, alone and beside a busy client."""
    pairs, numbers = workspace.dataset("sample-qa"), count()
    item = pairs.items("id")["id"][0]

    def rows(size=1):
        return [
            {"question": f"{QUESTION}{at}", "answer": f"{ANSWER}{at}"}
            for at in islice(numbers, size)
        ]

    with client_of(workspace) as (client, server), httpx.Client(base_url=server.url) as browser:

        def post(sent):
            client.post(
                "/api/v1/datasets/sample-qa/predict", json={"rows": sent}
            ).raise_for_status()

        def save(at):
            decision = {"item": item, "question": "match", "value": ["match", "no_match"][at % 2]}
            entry = {"id": uuid.uuid4().hex, "dataset": pairs.id, "decisions": [decision]}
            time.sleep(0.02)
            return timed(lambda: browser.post("/api/decisions", json=[entry]).raise_for_status())[1]

        def keep_busy():
            while not is_over.is_set():
                post(rows(64))

        first = timed(lambda: post(rows()))[1]
        pairs.predict(rows(), progress=silent)
        calls = [
            (timed(lambda: post(sent))[1], timed(lambda: pairs.predict(sent, progress=silent))[1])  # noqa: B023
            for sent in (rows() for _ in range(40))
        ]
        browser.get(server.link)
        alone, is_over = [save(at) for at in range(40)], threading.Event()
        (busy := threading.Thread(target=keep_busy)).start()
        beside = [save(at) for at in range(40)]
        is_over.set()
        busy.join()
    over_http, in_python = np.transpose(calls)
    return {
        "first_answer_seconds": first,
        "http": milliseconds(over_http),
        "python": milliseconds(in_python),
        "median_extra_ms": 1000 * np.median(over_http - in_python),
        "save_alone": milliseconds(alone),
        "save_beside_a_busy_client": milliseconds(beside),
    }


def cold(workspace, scratch):
    """CPU seconds of `medrounds predict` for one input, and of a script that only encodes it."""
    from core.common.backbone_files import fetch
    from core.kkbert.settings import Settings as QASettings
    from core.medst.settings import Settings as PatientSettings

    def seconds(command):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def compared(name, source, script, backbone, *given):
        ours = [*MEDROUNDS, "predict", name, source, scratch / "out.jsonl", "--overwrite"]
        ours += ["--workspace", workspace.folder]
        bare = [sys.executable, "-c", script, fetch(backbone).folder, *given]
        own, theirs = np.min([[seconds(ours), seconds(bare)] for _ in range(2)], axis=0)
        return {"seconds": [own, theirs], "ratio": own / theirs}

    pairs, patients = map(workspace.dataset, ("sample-qa", "sample-patients"))
    (table := scratch / "pair.csv").write_text(f"question,answer\n{QUESTION},{ANSWER}\n", "utf-8")
    image = workspace.files.path(patients.items("image")["image"][0])
    for_text = QASettings.load(pairs.models.live().folder).backbone
    for_images = PatientSettings.load(patients.models.live().folder).image_backbone
    return {
        "pair": compared(pairs.name, table, BARE_SCRIPT, for_text, QUESTION, ANSWER),
        "radiograph": compared(patients.name, image, BARE_IMAGE_SCRIPT, for_images, image),
    }


def labels(_workspace, scratch, size=100_000):
    """CPU milliseconds to start a run, and to count its contributors, after `size` answers."""
    ids = list(map(str, range(size)))
    pd.DataFrame({"id": ids, "question": ids, "answer": "答"}).to_csv(
        scratch / "p.csv", index=False
    )
    workspace = Workspace(scratch / "w")
    pairs = workspace.import_dataset("qa", scratch / "p.csv", name="pairs", progress=silent)
    for start in range(0, size, 10_000):
        pairs.record([Decision(key, "match", "match") for key in ids[start : start + 10_000]])
    [starting] = least_cpu(lambda: pairs.runs.start("train"))
    version = {"dataset_id": pairs.id, "number": 1, "run_id": pairs.runs.all()[0].id}
    cancel_waiting_runs(workspace)
    with workspace.write() as connection:  # Only its snapshot is read, so it need not be trained.
        connection.execute(
            schema.model_version.insert(), version | {"file_hashes": {}, "measures": []}
        )
    counts = []
    first, again = least_cpu(
        *[lambda: counts.append(contributors(pairs, pairs.models.version(1)))] * 2, repeats=1
    )
    assert counts == [{"owner": size}] * 2
    return {"start_ms": 1000 * starting, "contributors_ms": [1000 * first, 1000 * again]}


def million(_workspace, scratch):
    """CPU milliseconds to add a pair to a million and judge it, and then to list the pairs."""
    path = write_pairs(scratch / "p.csv", 1_000_000)
    pairs = Workspace(scratch / "w").import_dataset("qa", path, name="pairs", progress=silent)
    questions = (f"{QUESTION}{at}" for at in count())

    def add():
        pairs.judge(pairs.add_pair(next(questions), ANSWER), "match")

    add()
    adding = [least_cpu(add, repeats=1)[0] for _ in range(9)]
    listing = [least_cpu(add, lambda: pairs.find(limit=30), repeats=1)[1] for _ in range(3)]
    return {"add": milliseconds(adding), "list_after_it": milliseconds(listing)}


PARTS = {part.__name__: part for part in (tagging, images, http, cold, labels, million)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    os.environ["MEDROUNDS_API_REQUESTS_PER_MINUTE"] = "100000"
    for name in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            report({name: PARTS[name](Workspace(options.workspace, create=False), Path(folder))})
