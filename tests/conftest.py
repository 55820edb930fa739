import json
import shutil
from functools import partial
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect

from core.common.scratch import private_folder
from medrounds import Workspace
from medrounds.jobs import processes
from medrounds.scope import DATABASE_FILE
from medrounds.settings import Settings
from medrounds.store.database import Database
from medrounds.store.upgrade import REVISIONS, migrate
from tests import forking
from tests.databases import both_databases, postgres  # noqa: F401
from tests.pacs import orthanc, pacs  # noqa: F401
from tests.support import chromium
from tests.trained import TrainedSamples

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
expect.set_options(timeout=90_000)

DRUGS = ["warfarin", "heparin", "apixaban", "aspirin", "ibuprofen", "naproxen"]
# These start first, so that no process is left with a long one at the end. The fourth is short,
# because xdist gives it to the process that has the demo's test, to wait until that has ended.
LONG_GROUPS = [
    *("test_first_start", "controls", "patients", "test_setup", "jobs", "data", "team", "qa"),
    *("models", "released", "stories", "end_to_end", "store", "test_docs", "entities"),
    *("test_devices", "admin", "joining", "test_install", "pipeline"),
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share servers and workspaces, so one process runs them all."""

    def group(item):
        folder = item.path.parent.name
        return item.path.stem if folder == "tests" else folder

    ranks = {name: at for at, name in enumerate(LONG_GROUPS)}
    items.sort(key=lambda item: ranks.get(group(item), len(ranks)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))


@pytest.fixture(scope="session", autouse=True)
def forked_processes():
    forking.LOADED.extend(forking.FOR_MODELS)
    start = partial(forking.start_job, processes.start)
    with patch.object(processes, "start", start), patch.object(forking.Policy, "forks", True):
        yield


@pytest.fixture
def new_processes(monkeypatch):
    """Servers and trainers start from nothing, as children of this process."""
    monkeypatch.setattr(forking.Policy, "forks", False)


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Frozen outputs are keyed by their content, so tests can spare each other the encoding."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Migrating one takes longer than most tests."""
    path = tmp_path_factory.mktemp("empty") / DATABASE_FILE
    migrate(database := Database(f"sqlite:///{path}"), REVISIONS[-1])
    database.engine.dispose()
    return path


@pytest.fixture
def workspace(tmp_path, empty_database):
    folder = tmp_path / "workspace"
    if not (folder.exists() or Settings().database_url):
        shutil.copy(empty_database, private_folder(folder))
    return Workspace(folder)


@pytest.fixture(scope="session")
def trained_samples(tmp_path_factory, shared_cache, worker_id):
    own = tmp_path_factory.getbasetemp()
    return TrainedSamples(own if worker_id == "master" else own.parent, shared_cache)


@pytest.fixture(scope="session")
def entity_cache(trained_samples):
    """`shared_cache`, with the entity sample's frozen outputs in it."""
    return trained_samples.fill_cache("entities")


@pytest.fixture(scope="session")
def trained_entities_folder(trained_samples, tmp_path_factory):
    return trained_samples.put(tmp_path_factory.mktemp("entities"), "entities")


@pytest.fixture(scope="session")
def trained_samples_folder(trained_samples, tmp_path_factory):
    """All three samples with live models, for the stories and the manual's examples."""
    return trained_samples.put(tmp_path_factory.mktemp("samples"), "entities", "qa", "patients")


@pytest.fixture
def entities(trained_entities_folder, tmp_path):
    """The entity sample with version 1 live, in a workspace of this test's own."""
    folder = shutil.copytree(trained_entities_folder, tmp_path / "sample", symlinks=True)
    return Workspace(folder).dataset("sample-entities")


@pytest.fixture(scope="module")
def browser():
    # The same engine without a window's own pages, which take a second for each new context.
    with chromium("chromium-headless-shell") as launched:
        yield launched


@pytest.fixture
def write_corpus(tmp_path):
    """Writes a plain corpus of six drugs, with ids "0" to "5". A keyword replaces or adds a file."""

    def write(folder="corpus", **files):
        path = tmp_path / folder
        path.mkdir(exist_ok=True)
        entities = [{"id": at, "name": name} for at, name in enumerate(DRUGS)]
        sentences = [
            {
                "text": f"Take {name} daily.",
                "mentions": [{"entity": at, "start": 5, "end": 5 + len(name)}],
            }
            for at, name in enumerate(DRUGS)
        ]
        for name, records in ({"entities": entities, "sentences": sentences} | files).items():
            lines = (each if isinstance(each, str) else json.dumps(each) for each in records)
            (path / f"{name}.jsonl").write_text("\n".join(lines), encoding="utf-8")
        return path

    return write


@pytest.fixture
def drugs(workspace, write_corpus):
    return workspace.import_dataset("entities", write_corpus(), name="drugs")
