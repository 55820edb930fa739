"""Versions of the first release: those with no vocabulary or an outdated network are replaced."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from core.common.files import file_digest
from core.common.vocabulary_check import has_vocabulary
from core.kkbert.settings import PROFILES
from medrounds import EntityModel, Matcher, PatientModel, UserError, Workspace
from medrounds.jobs import supervisor
from medrounds.labelling import Decision
from medrounds.store.schema import model_version
from tests.backbones import give_vocabulary, without_vocabulary
from tests.support import Server, cancel_waiting_runs, signed_in

LOADERS = {"entities": EntityModel, "qa": Matcher.load, "patients": PatientModel.load}
RELEASED_QA = {"trained_layers": 1, "keywords": "ckpe", "epochs": 1, "precedents": 2500}
REFUSAL = "trained without a vocabulary|a network that MedRounds no longer has"


def as_first_release(workspace):
    """Its versions recorded no backbones, and have not been checked."""
    for record in workspace.folder.glob("models/*/backbones.json"):
        record.unlink()
    with workspace.write() as connection:
        connection.execute(model_version.update().values(has_vocabulary=None))


def hashes(folder):
    return {p.relative_to(folder): file_digest(p) for p in folder.rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def faulty_folder(tmp_path_factory):
    """The three samples, each with a live version that has no vocabulary or, for QA, is outdated."""
    backbone = without_vocabulary(model := tmp_path_factory.mktemp("backbone"))
    workspace = Workspace(tmp_path_factory.mktemp("faulty"))
    entities, pairs, patients = workspace.import_samples("entities", "qa", "patients")
    cancel_waiting_runs(workspace)
    entities.train(context_backbone=backbone, name_backbone=backbone, epochs=1, rounds=0, seed=7)
    settings = pairs.train(quick=True, backbone=backbone, quick_steps=1).folder / "settings.json"
    chosen = {"tails_per_head": 3}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | RELEASED_QA | chosen))
    tiny = {"image_size": 28, "frozen_blocks": 1, "least_steps": 4, "epochs": 1}
    patients.train(text_backbone=backbone, **tiny)
    give_vocabulary(model)
    as_first_release(workspace)
    return workspace.folder


@pytest.fixture
def faulty(faulty_folder, tmp_path):
    return Workspace(shutil.copytree(faulty_folder, tmp_path / "faulty"))


@pytest.mark.parametrize("task", LOADERS)
def test_a_version_with_no_vocabulary_is_kept_and_never_answers(faulty_folder, faulty, task):
    dataset = Workspace(faulty.folder).dataset(f"sample-{task}")
    [version], [successor] = dataset.models.versions(), dataset.runs.active()
    assert dataset.models.live() is None and version.measures
    assert (version.lacks_vocabulary, version.is_outdated) == (task != "qa", task == "qa")
    assert hashes(version.folder) == hashes(faulty_folder / "models" / version.folder.name)
    snapshot = dataset.runs.get(version.run_id).job.snapshot
    assert hashes(successor.job.snapshot.folder) == hashes(snapshot.folder)
    for use in (dataset.promote, dataset.evaluate, lambda _: LOADERS[task](version.folder)):
        with pytest.raises(UserError, match=REFUSAL):
            use(version)


def test_the_successor_learns_the_same_snapshot_and_goes_live(faulty):
    dataset = faulty.dataset("sample-entities")
    dataset.record([Decision(dataset.lookup().resolve("warfarin"), "class:later", "member")])
    [run] = dataset.runs.active()
    supervisor.supervise(faulty, run.id)
    old, new = dataset.models.versions()
    assert dataset.models.live() == new and has_vocabulary(new.folder)
    assert dataset.models.unlearned_corrections() == 1 and run.settings["seed"] == 7
    assert len({(each.folder / "settings.json").read_text() for each in (old, new)}) == 1


def test_a_qa_successor_has_todays_network_and_what_the_user_chose(faulty):
    [run] = faulty.dataset("sample-qa").runs.active()
    settings = run.job.settings(PROFILES)
    kept = settings.model_dump(include={"backbone", "segmenter", "quick_steps"})
    assert settings == PROFILES["compact"].model_copy(update=kept | {"tails_per_head": 3})


def test_a_successor_does_not_displace_a_version_that_was_promoted_meanwhile(faulty):
    dataset = faulty.dataset("sample-entities")
    [run] = dataset.runs.active()
    chosen = dataset.train(**run.settings["options"])
    supervisor.supervise(faulty, run.id)
    assert len(dataset.models.versions()) == 3 and dataset.models.live() == chosen


def test_healthy_versions_go_on_working(trained_samples_folder, tmp_path):
    folder = shutil.copytree(trained_samples_folder, tmp_path / "healthy", symlinks=True)
    as_first_release(Workspace(folder))
    for dataset in Workspace(folder).datasets():
        assert not dataset.runs.active() and has_vocabulary(dataset.models.live().folder)
        LOADERS[dataset.task.name](dataset.models.live().folder)


def test_a_qa_model_with_no_frozen_layers_is_told_by_its_embeddings(workspace, tmp_path):
    backbone = without_vocabulary(tmp_path / "model")
    rows = [f"question {at},answer {at * 7},{at % 2}" for at in range(40)]
    (tmp_path / "pairs.csv").write_text("\n".join(["question,answer,label", *rows]))
    pairs = workspace.import_dataset("qa", tmp_path / "pairs.csv", name="pairs")
    options = {"backbone": backbone, "trained_layers": 0, "evidence": False, "batch_size": 8}
    without = pairs.train(**options)
    give_vocabulary(tmp_path / "model")
    healthy = pairs.train(**options)  # The live version's backbone has changed, which is no bar.
    for each in (without, healthy):
        (each.folder / "evidence.safetensors").touch()  # By which the first release's are known.
    assert [has_vocabulary(each.folder) for each in (without, healthy)] == [False, True]


@pytest.mark.parametrize("task", LOADERS)
def test_a_tasks_page_explains_the_successor_and_its_failure(faulty, browser, task):
    dataset = faulty.dataset(f"sample-{task}")
    [run] = dataset.runs.active()
    supervisor.fail(faulty, run.id, "The card caught fire.")
    with (
        Server(faulty.folder, worker=False) as server,
        signed_in(browser, server, f"/{task}") as page,
    ):
        expect(page.get_by_text("The card caught fire.")).to_be_visible()
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("Version 1 was made by an earlier MedRounds")).to_be_visible()
    [again] = dataset.runs.active()
    assert again.settings == run.settings
