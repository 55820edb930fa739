"""Runs under the code of 0.1.0: uses all of it, and notes what the workspace then holds.

python write_workspace.py FOLDER    writes workspace/, backup.zip, exports/ and held.json into it
"""

import json
import sys
from pathlib import Path

from medrounds import Workspace
from medrounds.labelling import Decision
from medrounds.stories import feedback
from medrounds.stories.story import Stories

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TINY = {
    "entities": {"name_backbone": MINILM, "epochs": 1, "rounds": 0, "quick_steps": 4},
    "qa": {"side_length": 16, "topics": 4, "training_pairs": 96, "quick_steps": 2},
    "patients": {"image_size": 56, "frozen_blocks": 1, "epochs": 1, "least_steps": 4},
}


def rows(table, *columns):
    return json.loads(table[list(columns or table.columns)].to_json(orient="records"))


def holdings(workspace):
    """What people have stored, through calls that every release has. The test makes them again."""
    held = {"people": rows(workspace.people.table(), "name", "email")}
    for dataset in workspace.datasets():
        held[dataset.name] = {
            "items": rows(dataset.items()),
            "labels": rows(dataset.labels(), "item", "question", "value", "source"),
            "history": rows(dataset.history(), "item", "question", "value", "author"),
            "facts": dataset.facts(),
            "tables": {name: len(dataset.table(name)) for name in dataset.table_names()},
            "roles": {name: str(role) for name, role in dataset.members.roles().items()},
            "notes": rows(dataset.notes.open(), "item", "kind", "text"),
            "disputes": dataset.review.counts("disputed"),
            "queues": [
                [queue.name, queue.guidelines, rows(dataset.queues.shares(queue), "person", "done")]
                for queue in dataset.queues.all()
            ],
            "scores": [
                [each.metric, each.part, {name: s.value for name, s in each.scores.items()}]
                for version in dataset.models.versions()[:1]
                for each in version.measures
            ],
        }
    return json.loads(json.dumps(held))


def import_small_samples(workspace, folder):
    """The samples, with a sixth of the pairs and a third of the patients."""
    from medrounds.patients import sample as phantoms
    from medrounds.qa import sample as questions

    workspace.import_samples("entities")
    (folder / "qa").mkdir(parents=True)
    path, options = questions.write(folder / "qa")
    lines = path.read_text("utf-8").splitlines()
    kept = [
        line
        for at, line in enumerate(lines)
        if at < 4 or at % 8 == 0 or "华法林" in line or "阿司匹林" in line  # The manual names them.
    ]
    path.write_text("\n".join(kept), "utf-8")
    workspace.import_dataset("qa", path, name="sample-qa", **options)
    path, _ = phantoms.write(folder / "patients", 20)
    workspace.import_dataset("patients", path, name="sample-patients")
    return workspace.datasets()


def correct(workspace):
    entities, pairs, patients = workspace.datasets()
    entities.judge("Anticoagulants", "apixaban", "member")
    entities.judge("Anticoagulants", "ibuprofen", "hard_negative")
    entities.judge("A class of our own", "heparin", "member")
    entities.undo()
    pairs.judge(pairs.add_pair("头痛怎么办", "多休息"), "hard_negative")
    pairs.add_triple(("头痛", "宜", "休息"))
    prior, image = patients.visits("Phantom 03")["item"][:2]
    patients.judge(image, "nodule", "present")
    patients.judge(image, "胸膜钙化", "present")
    patients.judge_progression(image, prior, "effusion", "improving")
    patients.draw(image, "a faint shadow", [20, 140, 60, 50])
    patients.correct_report(image, "A small nodule. No effusion.")

    pairs.queues.create(
        "last week", "match", ["s1", "s2", "s3"], overlap=1, guidelines="Be strict."
    )
    for name, answers in {"lin": ["match"] * 3, "omar": ["no_match"] * 2}.items():
        workspace.people.add(name, email=f"{name}@example.org")
        pairs.members.set_role(name, "annotator")
        theirs = workspace.acting_as(name).dataset(pairs.name)
        for item, answer in zip(sorted(theirs.queues.claim("last week")), answers, strict=False):
            theirs.judge(item, answer)
        theirs.notes.add("s1", "match", "flag", f"Unclear, says {name}")
    pairs.review.rule([Decision("s1", "match", "match")])


def tell(workspace):
    """A story of all three tasks with a reply to each case. Returns the cases and the link."""
    entities, pairs, patients = workspace.datasets()
    story = Stories(workspace).create("Last Friday")
    story.pin(patients, "Phantom 01", finding="effusion", note="Eight visits.")
    story.pin(pairs, "s1")
    story.pin(entities, "Anticoagulants")
    for case in story.cases():
        answers = {0: case.asks[0].options[0]}
        feedback.give(
            story, feedback.Reply(id="a" * 8, case=case.stamp, answers=answers, comment="Hm")
        )
    return [case.model_dump(mode="json") for case in story.cases()], story.edition().link()


def main(folder):
    workspace = Workspace(folder / "workspace")
    for dataset in import_small_samples(workspace, folder / "files"):
        for run in dataset.runs.active():
            dataset.runs.cancel(run.id)
    correct(workspace)
    for dataset in workspace.datasets():
        dataset.train(**TINY[dataset.task])
    cases, link = tell(workspace)
    workspace.backup(folder / "backup.zip")
    (folder / "exports").mkdir()
    for dataset in workspace.datasets():
        dataset.export(folder / "exports" / f"{dataset.task}.zip")
    # Work that is waiting in the queue when the upgrade comes.
    workspace.dataset("sample-qa").runs.start("prepare")
    held = {"holdings": holdings(workspace), "cases": cases, "link": link}
    (folder / "held.json").write_text(json.dumps(held), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
