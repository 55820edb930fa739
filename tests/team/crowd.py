"""Simulated annotators who use a real server as the labeler does, and the reckoning afterwards."""

import http.client
import json
import os
import random
import tempfile
import time
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

from medrounds import Workspace
from pages.web.routes import claim_url
from tests import forking
from tests.databases import free_port
from tests.support import cancel_waiting_runs, eventually
from tests.team.people import QUESTION, cookie_for, join

VALUES = ["member", "not_member", "hard_negative"]
MOST_RETRIES = 1200


def write_corpus(folder, size):
    """Made-up entities, each with a sentence."""
    folder.mkdir(parents=True)
    names = [f"drug {at:06}" for at in range(size)]
    entities = ({"id": at, "name": name} for at, name in enumerate(names))
    sentences = (
        {"text": f"Take {name} daily.", "mentions": [{"entity": at, "start": 5, "end": 16}]}
        for at, name in enumerate(names)
    )
    for name, records in (("entities", entities), ("sentences", sentences)):
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    return folder


def set_up(folder, size, overlap):
    """A data set of `size` items, all in one blind queue."""
    workspace, corpus = Workspace(folder), write_corpus(folder / "corpus", size)
    dataset = workspace.import_dataset("entities", corpus, name="crowd", progress=lambda *_: None)
    cancel_waiting_runs(workspace)
    dataset.classes.create("c")
    return dataset, dataset.queues.create("all", QUESTION, overlap=overlap, lease_minutes=60)


def _serve(environment, port, log):
    from pages.web import server

    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(output, stream)
    os.environ.clear()
    os.environ.update(environment)
    server.serve("127.0.0.1", port)


class QuickServer:
    """The app, forked from a process that has its modules loaded, so that it restarts quickly."""

    def __init__(self, folder, **settings):
        settings = {"workspace": folder, "start_worker": False} | settings
        own = {f"MEDROUNDS_{name.upper()}": str(value) for name, value in settings.items()}
        self._environment, self.port = os.environ | own, free_port()
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.url = f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self.process = forking.context().Process(
            target=_serve, args=(self._environment, self.port, self._log.name)
        )
        self.process.start()
        eventually(self._answers)

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def kill(self):
        self.process.kill()
        self.process.join()

    def _answers(self):
        assert self.process.is_alive(), self.output
        with suppress(OSError):
            connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
            connection.request("GET", "/health")
            return connection.getresponse().status == 200

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Annotator:
    """Asks for items, answers the first, and resends until the server acknowledges it."""

    def __init__(self, dataset, queue, name, port):
        join(dataset, name)
        self.name, self._queue = name, queue
        cookie = cookie_for(dataset.workspace, name)
        self._headers = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self._chooser, self._known = random.Random(name), []
        self.acknowledged = []  # (item, value)
        self.handed = set()
        self.failures = 0
        self.timings = []  # (when, seconds to save, seconds to get the next item)

    def work(self, most, until=lambda: False, pause=0):
        hand = self._claim()
        for _ in range(most):
            if not hand or until():
                break
            item, value = hand[0], self._chooser.choice(VALUES)
            decision = {"item": item, "question": QUESTION, "value": value, "previous": None}
            entry = {"id": uuid.uuid4().hex, "dataset": self._queue.dataset_id}
            start = time.perf_counter()
            answer = self._post("/api/decisions", [entry | {"decisions": [decision]}])
            saved = time.perf_counter()
            assert not answer["refused"], answer
            self.acknowledged.append((item, value))
            hand = self._claim()
            self.timings.append((start, saved - start, time.perf_counter() - saved))
            time.sleep(pause)

    def _claim(self):
        answer = self._post(claim_url(self._queue), self._known)
        assert set(answer["held"]) <= {*self._known, *(row["id"] for row in answer["rows"])}
        self._known = answer["held"]
        self.handed.update(self._known)
        return self._known

    def _post(self, path, body):
        for _ in range(MOST_RETRIES):
            try:
                self._connection.request("POST", path, json.dumps(body).encode(), self._headers)
                response = self._connection.getresponse()
                content = response.read()
                if response.status == 200:
                    return json.loads(content)
                assert response.status == 503, (response.status, content)
            except (OSError, http.client.HTTPException):
                self._connection.close()
            self.failures += 1
            time.sleep(0.1)
        raise TimeoutError(f"{path} never answered")


def logged(dataset):
    history = dataset.history(question=QUESTION)
    answers = history[history["question"] == QUESTION]
    return Counter(zip(answers["author"], answers["item"], answers["value"], strict=True))


def reckon(dataset, queue, people):
    """What the log holds against what people were told, and who was handed what."""
    told = Counter((each.name, *answer) for each in people for answer in each.acknowledged)
    found = logged(dataset)
    handed = Counter(item for each in people for item in each.handed)
    copies = "SELECT key, count(*) FROM ticket JOIN item ON item.id = item_id GROUP BY key"
    with dataset.reading() as connection:
        wanted = dict(connection.exec_driver_sql(copies).all())
    assert sum(count > 1 for count in wanted.values()) == round(queue.overlap * len(wanted))
    return {
        "decisions": told.total(),
        "lost": (told - found).total(),
        "doubled": (found - told).total(),
        "handed_to_two_as_asked": sum(1 < count <= wanted[item] for item, count in handed.items()),
        "handed_to_two_unasked": sum(count > wanted[item] for item, count in handed.items()),
    }
