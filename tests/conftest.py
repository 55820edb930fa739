import json
import shutil

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect

from medrounds import Workspace
from tests.databases import both_databases, postgres  # noqa: F401
from tests.pacs import orthanc, pacs  # noqa: F401
from tests.support import cancel_waiting_runs, chromium
from tests.tasks.patients.small import SMALL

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share trained models, so one process runs them all."""
    for item in items:
        folder = item.path.parent.name
        group = item.path.stem if folder == "tests" else folder
        item.add_marker(
            pytest.mark.xdist_group("stories" if group in ("test_docs", "controls") else group)
        )


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """Frozen outputs are keyed by their content, so tests can spare each other the encoding."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture(scope="session")
def trained_entities_folder(tmp_path_factory, shared_cache):
    opened = Workspace(tmp_path_factory.mktemp("entities"))
    opened.cache.symlink_to(shared_cache)
    [dataset] = opened.import_samples("entities")
    cancel_waiting_runs(opened)
    dataset.train()
    return opened.folder


@pytest.fixture(scope="session")
def trained_samples_folder(trained_entities_folder, tmp_path_factory):
    """All three samples with live models, for the stories and the manual's examples."""
    folder = tmp_path_factory.mktemp("samples") / "all"
    opened = Workspace(shutil.copytree(trained_entities_folder, folder, symlinks=True))
    pairs, patients = opened.import_samples("qa", "patients")
    cancel_waiting_runs(opened)
    pairs.train()
    patients.train(**SMALL)
    return opened.folder


@pytest.fixture
def entities(trained_entities_folder, tmp_path):
    """The entity sample with version 1 live, in a workspace of this test's own."""
    folder = shutil.copytree(trained_entities_folder, tmp_path / "sample", symlinks=True)
    return Workspace(folder).dataset("sample-entities")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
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
