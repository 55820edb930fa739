"""Takes the fourth task from import to erasure. It runs on a copy of the source that has the task.

Usage: python walkthrough.py FOLDER. The workspace that it leaves is FOLDER/workspace.
"""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from core.metrics import LIVE, MODEL
from medrounds import UserError, Workspace
from medrounds.labelling import Decision
from medrounds.models.comparison import latest_comparison
from medrounds.models.imported import live_import

ASKED = "assertion"
FINDINGS = ["effusion", "edema", "pneumonia"]
PATTERNS = {
    "There is {} on day {}.": "affirmed",
    "The {} has worsened by day {}.": "affirmed",
    "No {} is seen on day {}.": "negated",
    "The {} has resolved by day {}.": "negated",
}
PATIENT, RARE_WORD = "MRN-70003", "zebrafinch"


def sentences():
    """45 patients to train on and 15 held out. In training, "resolved" has no label yet."""
    rows = [
        (f"s{at}-{kind}", f"MRN-{70000 + at}", pattern.format(FINDINGS[at % 3], at), answer)
        for at in range(60)
        for kind, (pattern, answer) in enumerate(PATTERNS.items())
    ]
    table = pd.DataFrame(rows, columns=["id", "patient", "text", ASKED])
    table["split"] = ["train"] * 180 + ["test"] * 60
    table.loc[(table["split"] == "train") & table["text"].str.contains("resolved"), ASKED] = ""
    table.loc[table["id"] == "s3-0", "text"] += f" Keeps a {RARE_WORD}."
    table.loc[table["id"] == "s50-0", "text"] += f" Shares a room with {PATIENT}."
    return table


def holders(folder, text):
    files = filter(Path.is_file, folder.rglob("*"))
    return [path for path in files if text.encode() in path.read_bytes()]


def main(folder):
    workspace, source = Workspace(folder / "workspace"), folder / "sentences.csv"
    sentences().to_csv(source, index=False)

    # Import, twice.
    dataset = workspace.import_dataset("sentences", source, name="notes")
    workspace.import_dataset("sentences", source, name="notes")
    assert (dataset.item_count(), len(dataset.labels())) == (240, 195)

    # Only the declared question and answers are logged.
    for wrong in (Decision("s0-3", ASKED, "perhaps"), Decision("s0-3", "colour", "negated")):
        with pytest.raises(UserError, match="Choose from"):
            dataset.record([wrong])

    first = dataset.train()
    assert first.measures[0].scores[MODEL].value == 0.75
    assert dataset.live_answer("s50-3", ASKED) == "affirmed"

    # Two annotators work through a queue, and disagree once. A reviewer rules.
    unlabelled = [f"s{at}-3" for at in range(45)]
    dataset.queues.create("resolved", ASKED, unlabelled, overlap=1)
    for name in ("mei", "omar"):
        workspace.people.add(name)
        dataset.members.set_role(name, "annotator")
        theirs = workspace.acting_as(name).dataset("notes")
        while hand := theirs.queues.claim("resolved"):
            slip = "s7-3" if name == "omar" else None
            theirs.record(
                [Decision(i, ASKED, "affirmed" if i == slip else "negated") for i in hand]
            )
    assert dataset.queues.progress("resolved").done == 90
    [case] = dataset.review.cases("disputed")
    assert (case.item, case.votes) == ("s7-3", {"mei": "negated", "omar": "affirmed"})
    dataset.review.rule([Decision(case.item, ASKED, "negated")])
    assert dataset.models.unlearned_corrections() == 45

    # The next version has learned from them, and is compared with the first.
    second = dataset.train()
    comparison = latest_comparison(dataset, second.number, first.number)
    [accuracy] = comparison.measures
    scores = {system: score.value for system, score in accuracy.scores.items()}
    assert scores == {MODEL: 1, LIVE: 0.75, "Commonest answer": 0.5}
    assert accuracy.verdict() == "better"
    assert {each.item for each in comparison.changes} == {f"s{at}-3" for at in range(45, 60)}

    # It predicts for new files. Another model's predictions are compared with its own.
    new = pd.DataFrame({"text": ["The edema has resolved by day 3.", "", "There is edema."]})
    new.assign(ward="A").to_csv(folder / "new.csv", index=False)
    done = dataset.predict(folder / "new.csv", folder / "predicted.csv")
    assert [each.line for each in done.problems] == [3]
    predicted = pd.read_csv(done.path)[["id", "answer", "version"]].to_numpy().tolist()
    assert predicted == [[2, "negated", 2], [4, "affirmed", 2]]
    theirs = sentences().assign(
        probability=lambda rows: 0.9 - 0.8 * rows["text"].str.startswith("No")
    )
    theirs[["id", "probability"]].to_csv(folder / "theirs.csv", index=False)
    dataset.import_predictions(folder / "theirs.csv", "keywords", promote=True)
    _, accuracy = dataset.evaluate("keywords", against=second)
    scores = {system: score.value for system, score in accuracy.scores.items()}
    assert scores == {MODEL: 0.75, LIVE: 1, "Commonest answer": 0.5}
    assert {item for item, _ in live_import(dataset).suspects()} == set(unlabelled)

    # The labels leave as a table, and as a bundle that imports again.
    exported = pd.read_csv(dataset.export(folder / "labels.csv"))
    assert exported[ASKED].value_counts().to_dict() == {"affirmed": 120, "negated": 120}
    bundle = dataset.export(folder / "bundle")
    again = workspace.import_dataset("sentences", bundle / "items.csv", name="again")
    assert again.labelled_items().equals(dataset.labelled_items())
    again.erase()

    # The model leaves with what the task declares, and with nothing else.
    model = dataset.export_model(folder / "model")
    assert {each.name for each in model.iterdir()} == {
        "weights.json",
        "model-card.txt",
        "example.py",
    }
    assert holders(second.folder, RARE_WORD) and not holders(model, RARE_WORD)
    said = subprocess.check_output([sys.executable, model / "example.py"], text=True)
    assert said.strip() == "['negated']"

    # An erased patient is in no file, and neither is what only they taught.
    assert holders(workspace.folder, PATIENT)
    erased = dataset.erase(PATIENT, retrain=True)
    assert (erased.items, erased.trained_versions) == (4, [1, 2])
    assert holders(workspace.folder, PATIENT) == holders(workspace.folder, RARE_WORD) == []
    assert (dataset.item_count(), dataset.models.live_number()) == (236, 4)
    assert (
        len(pd.read_parquet(dataset.models.version("keywords").folder / "imported.parquet")) == 236
    )
    assert [each.name for each in workspace.datasets()] == ["notes"]


if __name__ == "__main__":
    main(Path(sys.argv[1]))
