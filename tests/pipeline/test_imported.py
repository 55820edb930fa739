"""Another model's predictions as a named version."""

import json

import numpy as np
import pandas as pd
import pytest

from core.formats.reading import Reading
from core.metrics import LIVE, MODEL
from medrounds import UserError, Workspace
from medrounds.admin import pruning
from medrounds.labelling import Decision
from medrounds.models.card import model_card
from medrounds.models.comparison import learning_curve
from medrounds.models.imported import live_import
from medrounds.stories.offers import offers
from medrounds.stories.story import Stories
from pages.tasks import candidates_of, cards_of, suspects_of
from tests.support import cancel_waiting_runs, cli


def written(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.fixture
def pairs(workspace, tmp_path):
    """No model. p0 to p59 are for training and p60 to p99 held out; p50 to p59 have no label."""
    rows = pd.DataFrame({"id": [f"p{at}" for at in range(100)], "label": [1, 0] * 50})
    rows = rows.assign(
        question="问" + rows["id"], answer="答", split=["train"] * 60 + ["test"] * 40
    )
    rows["label"] = rows["label"].astype("Int64").mask(rows.index.isin(range(50, 60)))
    dataset = workspace.import_dataset("qa", written(rows, tmp_path / "pairs.csv"), name="pairs")
    cancel_waiting_runs(workspace)
    return dataset


@pytest.fixture
def theirs(tmp_path):
    """Right but for p2, p5 and the held-out p60; least sure of p57."""
    scores = pd.Series([0.9, 0.1] * 50, [f"p{at}" for at in range(100)])
    scores[["p2", "p5", "p60", "p57"]] = 0.2, 0.99, 0.05, 0.52
    return written(scores.rename_axis("id").reset_index(name="score"), tmp_path / "theirs.csv")


def test_it_drives_queues_doubts_and_stories_and_is_no_label(pairs, theirs):
    before = pairs.history()
    version = pairs.import_predictions(theirs, "big-bert")
    assert suspects_of(pairs) == []
    assert version.measure("Accuracy").scores[MODEL].value == 39 / 40
    assert version.measure("AUROC").scores[MODEL].value == pytest.approx(19 / 20)
    assert "cannot know what" in model_card(pairs, version)

    pairs.promote("big-bert")
    assert suspects_of(pairs) == [("p5", "match"), ("p2", "match")]
    assert candidates_of(pairs, "match")[0] == "p57"
    assert pairs.find("uncertain")[["id", "probability"]].iloc[0].tolist() == ["p57", 0.52]
    assert pairs.find("suspect")["id"].tolist() == ["p5", "p2"]
    [shown], [blind] = (cards_of(pairs, "match", ["p57"], each) for each in (False, True))
    assert "“big-bert” (imported): 52%" in str(shown) and "52" not in str(blind)
    [failing] = [each for each in offers(pairs) if each.standing == "failing"]
    story = Stories(pairs.workspace).create("Theirs")
    case = story.pin(pairs, failing)
    assert (case.item, case.polls[0].model, case.polls[0].label) == ("p60", "no_match", "match")
    page = story.edition().preview
    assert "big-bert" in page and "trained elsewhere" in page and "never told" not in page
    assert pairs.history().equals(before) and pairs.models.live() is None

    assert pairs.rollback() is None and live_import(pairs) is None


def test_commands(pairs, theirs):
    folder = pairs.workspace.folder
    done = cli(folder, "import-predictions", "pairs", theirs, "--as", "big-bert", "--promote")
    assert "is version 1" in done.stdout and "cannot know" in done.stdout, done.stderr
    [listed] = json.loads(cli(folder, "models", "pairs", "--json").stdout)
    assert (listed["imported_as"], listed["live"]) == ("big-bert", True)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x9,0.5", "no item with the id “x9”"),
        ("p1,2.3", "not a probability"),
        ("p0,0.4", "already used"),
    ],
)
def test_a_bad_row_stops_the_import_unless_skipped(pairs, tmp_path, row, cause):
    (path := tmp_path / "bad.csv").write_text(f"id,probability\np0,0.9\n{row}\n")
    with pytest.raises(UserError, match=f"line 3: .*{cause}"):
        pairs.import_predictions(path, "bad")
    assert pairs.models.versions() == []
    pairs.import_predictions(path, "bad", skip_bad_rows=True)
    assert "1 of the 100" in pairs.import_notes[0]


def test_a_replaced_item_loses_its_prediction_and_a_backup_keeps_the_rest(pairs, theirs, tmp_path):
    pairs.import_predictions(theirs, "big-bert", promote=True)
    other = pd.DataFrame(
        {"id": ["p5"], "question": "别的", "answer": "答", "label": 0, "split": "train"}
    )
    pairs.workspace.import_dataset(
        "qa", written(other, tmp_path / "p5.csv"), name="pairs", replace=True
    )
    restored = Workspace.restore(pairs.workspace.backup(tmp_path / "b.zip"), tmp_path / "restored")
    assert suspects_of(restored.dataset("pairs")) == [("p2", "match")]


def test_our_own_scores_come_back_equal_and_our_model_keeps_answering(own_samples, tmp_path):
    pairs = own_samples.dataset("sample-qa")
    scores = pairs.predict(
        pairs.items("id", "question", "answer").iloc[pairs.items()["split"].eq("test").to_numpy()]
    )
    threshold = pairs.matcher().calibration.threshold
    pairs.import_predictions(
        written(scores, tmp_path / "s.csv"), "again", threshold=threshold, promote=True
    )
    for measure in pairs.evaluate("again"):
        assert measure.scores[MODEL].value == pytest.approx(measure.scores[LIVE].value, abs=0.03)
    assert pairs.models.live_numbers() == (1, 2)
    assert set(pairs.predict([{"question": "咳嗽", "answer": "喝水"}])["version"]) == {1}
    assert learning_curve(pairs)["version"].tolist() == [1]
    with pytest.raises(UserError, match="no model"):
        pairs.export_model(tmp_path / "model", 2)
    with pytest.raises(UserError, match="is live"):
        pruning.prune_version(pairs, 1)
    # When the model beneath has to go, it is not left live.
    pruning.withdraw(pairs, [1], "")
    assert pairs.models.live_numbers() == (None, None)


def test_findings_boxes_and_maps(own_samples, tmp_path):
    patients = own_samples.dataset("sample-patients")
    items = patients.items().query("view == 'frontal'")
    said = patients.labels("finding:effusion").merge(items, left_on="item", right_on="id")
    boxes = patients.boxes().query("phrase == 'effusion'").drop_duplicates("item")
    rows = pd.DataFrame({"image": said["file"], "item": said["id"], "finding": "Pleural effusion"})
    rows["probability"] = np.where(said["value"] == "present", 0.8, 0.1)
    rows = rows.merge(boxes.drop(columns="phrase"), how="left").assign(map="")
    mapped = rows["item"].isin(said["id"][said["split"] == "test"]) & rows["x"].notna()
    first = rows[mapped].iloc[0]
    image = items.set_index("id").loc[first["item"]]
    heat = np.zeros((14, 14))
    heat[
        int((first.y + first.height / 2) / image.height * 14),
        int((first.x + first.width / 2) / image.width * 14),
    ] = 3
    np.save(tmp_path / "heat.npy", heat)
    rows.loc[first.name, "map"] = "heat.npy"
    path = written(
        rows.drop(columns="image").rename(columns={"item": "id"}), tmp_path / "found.csv"
    )

    version = patients.import_predictions(path, "detector", promote=True)
    assert version.measure("AUROC", "effusion").scores[MODEL].value == 1
    assert version.measure("Map's peak inside the box").scores[MODEL].value == 1
    [card] = cards_of(patients, "finding:effusion", [first["item"]], False)
    assert card.figures[-1][0].startswith("data:image/jpeg")
    case = Stories(own_samples).create("Theirs").pin(patients, image.group, image=first["item"])
    assert (case.about, case.polls[0].score, case.has_predicted_boxes) == ("effusion", 0.8, True)

    wrong = said.query("split == 'train' and value == 'absent'")["id"].iloc[0]
    patients.record([Decision(wrong, "finding:effusion", "present")])
    assert suspects_of(patients) == [(wrong, "finding:effusion")]

    theirs = set(items["id"][items["group"] == image.group])
    patients.erase(image.group)
    left = set(pd.read_parquet(version.folder / "imported.parquet")["item"])
    assert left == set(rows["item"]) - theirs


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("0.1,0.1,0.3,0.3,", "in pixels"), (",,,,../pairs.png", "no image"), ("5,5,,,", "in pixels")],
)
def test_bad_boxes_and_maps(samples, tmp_path, cells, cause):
    patients = samples.dataset("sample-patients")
    row = f"{patients.items()['id'][0]},effusion,0.5,{cells}"
    (path := tmp_path / "found.csv").write_text(
        f"id,finding,probability,x,y,width,height,map\n{row}\n"
    )
    with pytest.raises(UserError, match=cause):
        patients.import_predictions(path, "bad")


def test_vectors(entities, tmp_path):
    """Each class has a direction of its own, and one entity is put in the wrong class."""
    classes = entities.table("reference").groupby("class")["entity"].agg(list).tolist()
    ids, splits = (entities.items()[column].tolist() for column in ("id", "split"))
    vectors = np.random.default_rng(0).normal(0, 0.05, (len(ids), len(classes)))
    for at, members in enumerate(classes):
        vectors[entities.rows_of(members), at] += 1
    stray = next(each for each in classes[1] if splits[ids.index(each)] == "train")
    entities.judge("mixed", [*classes[0], stray], "member")
    np.savez(tmp_path / "vectors.npz", ids=ids, vectors=vectors)

    version = entities.import_predictions(tmp_path / "vectors.npz", "sapbert", promote=True)
    headline = version.measures[0]
    assert headline.scores[MODEL].value > max(0.95, headline.scores["TF-IDF"].value)
    assert suspects_of(entities) == [(stray, f"class:{entities.classes.get('mixed').key}")]
    found = entities.expand(classes[2][:2], top=len(classes[2]) - 2)
    assert set(found["id"]) == set(classes[2][2:])
    assert set(entities.evaluate("sapbert")[0].scores) == {MODEL, LIVE, "TF-IDF"}
    case = Stories(entities.workspace).create("Theirs").pin(entities, offers(entities)[0])
    assert (case.imported_as, case.version) == ("sapbert", 2)

    (path := tmp_path / "v.csv").write_text(
        'name,vector\nwarfarin,"[1, 2]"\nheparin,2 1\naspirin,1 2 3\n'
    )
    with pytest.raises(UserError, match="line 4: a vector must be 2 numbers"):
        entities.import_predictions(path, "short")


def test_vectors_are_read_as_programs_print_them(workspace, tmp_path):
    cells = [
        "[0.5,-1.25,2]",
        "[ 5.0e-01 -1.25e+00\n  2.0e+00]",
        "[np.float32(0.5), np.float32(-1.25), np.float32(2.0)]",
        "array([ 0.5 , -1.25,  2.  ], dtype=float32)",
        "tensor([[ 0.5000, -1.2500,  2.0000]], device='cuda:0')",
        "c(0.5, -1.25, 2)",
        "{0.5,-1.25,2}",
        "0,5 -1,25 2",
        "0,5;-1,25;2",
        "[0.5 ... 2.]",
    ]
    rows = pd.DataFrame({"name": [f"drug {letter}" for letter in "abcdefghij"], "vector": cells})
    terms = written(rows[["name"]], tmp_path / "terms.csv")
    drugs, reading = workspace.import_dataset("entities", terms, name="drugs"), Reading()
    read = drugs.task.prediction_format().read(drugs, written(rows, tmp_path / "v.csv"), reading)
    assert [list(each) for each in read["vector"]] == [[0.5, -1.25, 2]] * 9
    [problem] = reading.problems
    assert "not a whole list of numbers" in str(problem)
