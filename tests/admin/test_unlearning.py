"""What follows an erasure: the patient's id in what people typed, and the versions that learned."""

import json

import pytest

from medrounds import UserError, joining
from medrounds.admin import pruning
from medrounds.contract.cases import Passage, Poll
from medrounds.jobs import supervisor
from medrounds.jobs.states import State
from medrounds.labelling import Decision
from medrounds.models import tainted
from medrounds.store import schema
from medrounds.stories import feedback
from medrounds.stories.story import Stories, add_case
from medrounds.tasks.patients.story import PatientCase
from tests.admin.test_backup_and_erasure import on_both, traces
from tests.data.files import png, write_files
from tests.support import cancel_waiting_runs, cli
from training.job import Outcome
from training.patients.data import PatientData
from training.snapshot import Snapshot

QUESTION = "finding:edema"


def import_patients(workspace, folder, *patients, name="ward", report="Clear."):
    rows = [f"{at}.png,{patient},Fernhill,{report}" for at, patient in enumerate(patients)]
    files = {f"{at}.png": png(at + 1) for at in range(len(patients))}
    files["manifest.csv"] = "\n".join(["image,patient,hospital,report", *rows])
    dataset = workspace.import_dataset("patients", write_files(folder, files), name=name)
    cancel_waiting_runs(workspace)
    return dataset


@pytest.fixture
def ward(workspace, tmp_path):
    return import_patients(workspace, tmp_path / "ward", "ZK-4471", "92", "P2", "P3")


@pytest.fixture
def no_trainer(monkeypatch):
    """Runs go their whole way, but their trainer only writes a file."""

    def train(workspace, row, job, progress):
        write_files(job.model_folder, {"weights": "x"})
        return Outcome()

    monkeypatch.setattr(supervisor, "_run_process", train)


def with_weights(dataset):
    return [version.number for version in dataset.models.versions() if version.folder.exists()]


def story_of(ward, item, text):
    story = Stories(ward.workspace).create(f"Rounds: {text}")
    poll = Poll(topic="finding", item=item, question=QUESTION, options=["present"], model="present")
    case = PatientCase(
        task="patients",
        item=item,
        subject="P2",
        version=1,
        performance=None,
        is_sample=False,
        is_held_out=True,
        polls=[poll],
        reports=[Passage(text=text)],
    )
    with ward.workspace.write() as connection:
        add_case(connection, story.id, ward, case, text)
    feedback.give(story, feedback.Reply(id="a" * 8, case=case.stamp, comment=text, name=text))
    return story


@on_both
def test_an_erased_id_survives_in_nothing_that_people_typed(ward, drugs, no_trainer):
    workspace = ward.workspace
    ward.queues.create("Like ZK-4471", QUESTION, guidelines="See zk4471 at Fernhill.")
    ward.queues.create("Like zk-4471", "finding:mass")
    ward.notes.add("2.png", QUESTION, "comment", "Compare with ZK-4471.")
    drugs.notes.add("0", "class:c", "flag", "ZK 4471 takes it.")
    ward.promote(ward.train(promote=False), "Right on ZK-4471")
    story_of(ward, "2.png", "as in ZK-4471")
    ward.erase("ZK-4471")
    assert not traces(workspace, ["ZK-4471", "zk-4471", "zk4471", "ZK 4471"])
    first, second = ward.queues.all()
    assert (first.name, second.name) == ("Like ███████", "Like ███████ (2)")
    assert first.guidelines == "See ██████ at Fernhill."
    assert ward.notes.open()["text"].tolist() == ["Compare with ███████."]
    assert feedback.waiting(ward)[0].content.comment == "as in ███████"


@on_both
def test_an_erased_id_leaves_other_patients_reports(workspace, tmp_path, no_trainer):
    report = "Mass as in ZK-4471 and 92."
    ward = import_patients(workspace, tmp_path / "ward", "ZK-4471", "92", "P2", "P3", report=report)
    joining.make_corpus(ward, "terms", discover=True)
    ward.record([Decision("3.png", "report", ward.store_text("Her twin is ZK-4471."))])
    snapshot = ward.runs.get(ward.train().run_id).job.snapshot.folder
    ward.erase("ZK-4471")
    ward.erase("92")
    assert not traces(workspace, ["ZK-4471"])
    reports = [ward.timeline(patient)[0].report for patient in ("P2", "P3")]
    assert reports == ["Mass as in ███████ and 92.", "Her twin is ███████."]
    frozen = PatientData(Snapshot(snapshot, workspace.files)).patients
    assert [frozen[patient][0].report for patient in ("P2", "P3")] == reports


def test_a_small_number_is_the_patient_only_in_their_own_data_set(ward, drugs, tmp_path):
    other = import_patients(ward.workspace, tmp_path / "other", "ZK-4471", "5", name="other")
    text = "Like 92 and ZK-4471, at 92%."
    for dataset, item, question in [(ward, "2.png", QUESTION), (other, "1.png", QUESTION)]:
        dataset.notes.add(item, question, "comment", text)
    drugs.notes.add("0", "class:c", "comment", text)
    ward.erase("92")
    ward.erase("ZK-4471")
    assert [each.notes.open()["text"][0] for each in (ward, other, drugs)] == [
        "Like ██ and ███████, at 92%.",
        text,
        "Like 92 and ███████, at 92%.",
    ]


@on_both
def test_an_erased_data_sets_patients_leave_the_record_and_the_stories(ward, drugs):
    ward.queues.create("Like P3", QUESTION)
    story_of(ward, "2.png", "as in ZK-4471")
    drugs.notes.add("0", "class:c", "comment", "ZK-4471 takes it.")
    ward.erase()
    assert not traces(ward.workspace, ["ZK-4471", "Like P3"])


def test_one_step_retrains_and_removes_every_version_that_learned(ward, no_trainer, tmp_path):
    ward.train(seed=3, profile="compact", epochs=2)
    notes = ward.erase("ZK-4471").notes
    assert any("keep their weights: 1." in note for note in notes)
    ward.train(quick=True, batch_size=4)  # Its snapshot lacks the patient; its weights do not.
    assert list(map(int, tainted.affected(ward))) == [1, 2]
    with pytest.raises(UserError, match="learned from a patient who was erased"):
        ward.export_model(tmp_path / "model")

    [replaced] = ward.unlearn()
    run = ward.runs.get(replaced.run)
    assert (replaced.removed, with_weights(ward), ward.models.live_number()) == ([1, 2], [3], 3)
    assert [version.pruned for version in ward.models.versions()] == [True, True, False]
    assert "ZK-4471" not in set(run.job.snapshot.items["group"])
    asked = run.job.request
    assert (asked.quick, asked.seed, asked.options) == (False, 3, {"epochs": 2, "batch_size": 4})
    assert not ward.runs.active() and not ward.unlearn()


def test_a_worker_finishes_what_an_erasure_left_to_it(ward, no_trainer):
    ward.train()
    ward.erase("92", retrain=True, wait=False)
    [run] = ward.runs.active()
    later = ward.runs.start("train", quick=True)
    assert with_weights(ward) == [1]
    supervisor.supervise(ward.workspace, run.id)
    assert (with_weights(ward), ward.models.live_number()) == ([2], 2)
    assert ward.runs.get(later.id).state == State.CANCELLED


def test_the_live_version_stays_if_its_retraining_fails(ward, no_trainer, monkeypatch):
    ward.train()
    monkeypatch.setattr(supervisor, "_run_process", lambda *_: Outcome(error="No room."))
    with pytest.raises(UserError, match=r"is erased, but .* No room"):
        ward.erase("92", retrain=True)
    assert tainted.affected(ward) == [ward.models.live()]
    assert ward.item_count() == 3


def test_commands_cancel_a_run_and_prune_one_version(ward, no_trainer):
    folder = ward.workspace.folder
    ward.train()
    ward.erase("92")
    ward.train()
    assert pruning.prune_versions(ward, keep=0) == 0  # The waiting run is no error.
    [waiting] = ward.runs.active()
    with pytest.raises(UserError, match=f"Run {waiting.id} needs version 1"):
        pruning.prune_version(ward, 1)
    with pytest.raises(UserError, match="Version 2 is live"):
        pruning.prune_version(ward, 2)
    assert "cancelled" in cli(folder, "cancel", "ward", waiting.id).stdout
    assert json.loads(cli(folder, "runs", "ward", "--json").stdout)[1]["state"] == "cancelled"
    assert cli(folder, "prune", "ward", "--version", 1).returncode == 0
    assert with_weights(ward) == [2]


def test_a_clean_live_version_is_not_trained_again(ward, no_trainer):
    ward.train()
    ward.erase("92")
    ward.train()
    assert "removed: 1." in cli(ward.workspace.folder, "unlearn", "ward").stdout
    assert with_weights(ward) == [2]
    assert len(ward.workspace.database.rows(schema.model_version.select())) == 2
