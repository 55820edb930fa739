"""What users stored with release 0.1.0 opens whole: a workspace, its backup and its exports."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from markupsafe import escape

from core.common.files import file_digest
from core.common.progress import silent
from medrounds import Workspace
from medrounds.admin import damage
from medrounds.stories import feedback, sharing
from medrounds.stories.story import Stories
from tests.released.write_workspace import holdings

TASKS = ["entities", "qa", "patients"]


@pytest.fixture(scope="module", params=["workspace", "backup"])
def opened(request, trained_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("opened") / "study"
    if request.param == "backup":
        return Workspace.restore(trained_folder / "backup.zip", folder)
    return Workspace(shutil.copytree(trained_folder / "workspace", folder))


@pytest.fixture
def upgraded(upgraded_folder, tmp_path):
    return Workspace(shutil.copytree(upgraded_folder, tmp_path / "study"))


def as_today(rows):
    """CHANGELOG.md: a pair's hard negative is now an answer to the question `match`."""
    hard = {row["item"] for row in rows if row["question"] == "hard_negative"}
    return [
        row | {"value": "hard_negative"} if row["item"] in hard else row
        for row in rows
        if row["question"] != "hard_negative"
    ]


def as_set(rows):
    return {json.dumps(row, sort_keys=True) for row in rows}


def hashes(folder):
    return {p.relative_to(folder): file_digest(p) for p in folder.rglob("*") if p.is_file()}


def test_the_release_itself_wrote_it(trained_folder):
    address = f"file:{trained_folder}/workspace/annotations.db?immutable=1"
    with closing(sqlite3.connect(address, uri=True)) as database:
        assert database.execute("SELECT * FROM alembic_version").fetchall() == [("0004",)]


def test_all_that_people_stored_is_there(opened, held):
    now, then = holdings(opened), dict(held["holdings"])
    assert now.pop("people") == then.pop("people")
    assert now.keys() == then.keys()
    for name, parts in then.items():
        assert as_set(now[name]["labels"]) == as_set(as_today(parts["labels"])), name
        # An upgrade may add events, such as to move an answer, and never takes one away.
        assert as_set(now[name]["history"]) >= as_set(as_today(parts["history"])), name
        for part in parts.keys() - {"labels", "history"}:
            assert now[name][part] == parts[part], (name, part)
    assert damage.find(opened, silent) == []


@pytest.mark.parametrize("task", TASKS)
def test_a_version_keeps_its_files_and_is_live_or_has_a_successor(opened, trained_folder, task):
    dataset, before = opened.dataset(f"sample-{task}"), trained_folder / "workspace"
    [version] = dataset.models.versions()
    snapshot = dataset.runs.get(version.run_id).job.snapshot.folder
    for folder in (version.folder, snapshot):
        assert hashes(folder) == hashes(before / folder.relative_to(opened.folder)) != {}
    successors = [run for run in dataset.runs.active() if run.settings.get("succeeds") == 1]
    assert (dataset.models.live_number(), len(successors)) in [(1, 0), (None, 1), (1, 1)]


def test_a_story_shows_all_that_it_held_and_keeps_its_replies(opened, held):
    story = Stories(opened).get("Last Friday")
    page = story.edition(masked=False).preview.replace("<mark>", "").replace("</mark>", "")
    for case, stored in zip(story.cases(), held["cases"], strict=True):
        assert [(poll.model, poll.score) for poll in case.polls] == [
            (ask["model"], ask["score"]) for ask in stored["asks"]
        ]
        assert case.polls[0].label == stored["asks"][0]["label"]
        for shown in [
            stored["note"],
            *(picture[part] for picture in stored["pictures"] for part in ("image", "heat")),
            *(passage["text"] for passage in stored["passages"]),
            *(part for fact in stored["facts"] for part in fact),
            *stored["examples"],
            f"against {stored['worth']['baseline']:.0%}",
        ]:
            assert escape(shown) in page
        [reply] = feedback.waiting(opened.dataset(f"sample-{case.task}"))
        given = stored["asks"][0]["options"][0]
        assert (reply.content.comment, reply.content.answers[0].given) == ("Hm", given)


def test_the_waiting_run_and_the_successors_finish_and_every_model_answers(upgraded):
    entities, pairs, patients = datasets = upgraded.datasets()
    for dataset in datasets:
        assert [run.error for run in dataset.runs.all() if run.error or run.active] == []
        assert dataset.models.live_number()
    assert len(entities.expand(["warfarin", "heparin"], top=5)) == 5
    assert 0 < pairs.score([("感冒发烧吃什么", "可以多喝点粥")])["probability"][0] < 1
    image = patients.timeline("Phantom 01")[0].main.path
    assert 0 <= patients.findings([image])["effusion"].iloc[0] <= 1
    story = Stories(upgraded).get("Last Friday")
    for stamp in story.stamps():
        story.refresh(stamp)
    live = {each.task.name: each.models.live_number() for each in datasets}
    assert {case.task: case.version for case in story.cases()} == live


def test_people_go_on_where_they_were(upgraded, held):
    token = held["link"].removeprefix(sharing.PATH)
    reply = feedback.Reply(id="b" * 8, case=held["cases"][1]["stamp"], answers={0: "no_match"})
    feedback.give_by_link(upgraded, token, reply)
    assert len(feedback.waiting(upgraded.dataset("sample-qa"))) == 2

    omar = upgraded.acting_as("omar").dataset("sample-qa")
    assert omar.queues.claim("last week") == ["s3"]
    omar.undo()
    assert omar.own_answers("match") == {"s1": "no_match"}

    patients = upgraded.dataset("sample-patients")
    image = patients.visits("Phantom 03")["item"][1]
    patients.judge(image, "胸膜钙化", "absent")
    said = patients.visit_of(image).findings()
    assert [value for name, value in said.items() if "钙" in name] == ["absent"]


@pytest.mark.parametrize("task", TASKS)
def test_an_export_of_the_release_is_imported(workspace, trained_folder, held, task):
    path = trained_folder / "exports" / f"{task}.zip"
    dataset = workspace.import_dataset(task, path, name="again", progress=silent)
    then = held["holdings"][f"sample-{task}"]
    assert set(dataset.items()["id"]) == {row["id"] for row in then["items"]}
    assert set(dataset.labels()["item"]) == {row["item"] for row in then["labels"]}
