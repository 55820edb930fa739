"""Promotion, comparison, lineage and pruning."""

import os
import shutil

import pytest

from medrounds import UserError, Workspace
from medrounds.admin import pruning
from medrounds.models import lineage
from medrounds.models.card import model_card
from medrounds.models.comparison import latest_comparison, learning_curve
from medrounds.store.schema import model_version
from tests.support import cancel_waiting_runs

CORRECTIONS = ["dabigatran", "edoxaban"]


@pytest.fixture(scope="module")
def three_versions(trained_entities_folder, tmp_path_factory):
    folder = shutil.copytree(
        trained_entities_folder, tmp_path_factory.mktemp("versions") / "w", symlinks=True
    )
    dataset = Workspace(folder).dataset("sample-entities")
    dataset.judge("Anticoagulants", CORRECTIONS, "member")
    dataset.train(quick=True, promote=False, seed=7)
    dataset.judge("Anticoagulants", "aspirin", "hard_negative")
    dataset.train(quick=True, promote=False)
    return folder


@pytest.fixture
def dataset(three_versions, tmp_path):
    return Workspace(shutil.copytree(three_versions, tmp_path / "w", symlinks=True)).dataset(
        "sample-entities"
    )


def test_promotion_swaps_model_and_index_and_rollback_walks_back(dataset):
    first = dataset.expand(["gout"])
    assert dataset.models.unlearned_corrections() == 3
    dataset.promote(2)
    assert dataset.models.unlearned_corrections() == 1
    assert not dataset.expand(["gout"]).equals(first)
    dataset.promote(3)
    assert dataset.rollback().number == 2
    assert dataset.rollback().number == 1
    assert dataset.expand(["gout"]).equals(first)
    assert dataset.rollback() is None
    with pytest.raises(UserError, match="no live model"):
        dataset.rollback()
    assert len(dataset.models.promotions()) == 6


def test_any_two_versions_are_scored_on_the_same_items(dataset):
    assert learning_curve(dataset)["version"].tolist() == [1, 3]
    assert latest_comparison(dataset, 2, 3) is None
    measure = dataset.evaluate(2, against=3)[0]
    assert measure.scores["live"] == dataset.models.version(3).measures[0].scores["model"]
    assert "Anticoagulants" in [part.part for part in latest_comparison(dataset, 2, 3).parts]
    assert learning_curve(dataset)[["version", "corrections"]].to_numpy().tolist() == [
        [1, 0],
        [2, 2],
        [3, 3],
    ]


def test_fixed_and_broken_examples_are_held_out_members(dataset):
    changes = latest_comparison(dataset, 1, None).changes
    true = set(dataset.table("reference").itertuples(index=False, name=None))
    seeds = set(dataset.labels().query("source == 'import'")["item"])
    assert any(change.fixed for change in changes)
    assert all(
        (c.question.removeprefix("class:"), c.item) in true and c.item not in seeds for c in changes
    )


def test_lineage_runs_both_ways(dataset):
    origin = lineage.origin(dataset, dataset.models.version(2))
    assert (origin["seed"], origin["started_from"], origin["labels_by"]["owner"]) == (7, 1, 2)
    resolve = dataset.lookup().resolve
    dataset.judge("Anticoagulants", "ptosis", "member")
    for name, versions, agrees in [("dabigatran", [2, 3], True), ("ptosis", [], False)]:
        [row] = lineage.label_lineage(dataset, resolve(name)).itertuples()
        assert (row.learned_by, row.live_agrees) == (versions, agrees)


def test_a_model_card_holds_data_licence_scores_and_limits(dataset):
    dataset.models.set_data_licence("CC0")
    card = model_card(dataset, dataset.models.version(2))
    for expected in (
        f"{dataset.item_count()} entities",
        "Data: CC0",
        "TF-IDF",
        "Version 1",
        "model-written sample",
        "Seed 7",
    ):
        assert expected in card


def test_pruning_never_takes_the_live_version(dataset):
    assert pruning.prune_versions(dataset, keep=0) > 0
    assert [version.folder.exists() for version in dataset.models.versions()] == [
        True,
        False,
        False,
    ]
    with pytest.raises(UserError, match="was pruned"):
        dataset.promote(2)
    assert len(dataset.expand(["gout"])) == 100


def test_only_our_own_unused_caches_are_pruned(workspace):
    old, new = "0" * 32, "1" * 32
    for name in (old, new, "mine"):
        (workspace.cache / name).mkdir(parents=True)
    for name in (old, "mine"):
        os.utime(workspace.cache / name, (0, 0))
    pruning.prune_caches(workspace, unused_days=30)
    assert {path.name for path in workspace.cache.iterdir()} == {new, "mine"}


def test_withdrawing_versions_rolls_back_past_those_that_were_pruned(dataset):
    for number in (2, 3):
        dataset.promote(number)
    pruning.prune_versions(dataset, keep=0)
    assert [version.number for version in dataset.models.versions() if version.pruned] == [1]
    pruning.withdraw(dataset, [2, 3], "Gone")
    assert dataset.models.live() is None
    assert all(version.pruned for version in dataset.models.versions())


def test_an_imported_label_is_learned_by_the_versions_trained_since(entities, tmp_path):
    items = entities.items()
    first, later = items["id"][items["split"] == "train"][-2:]
    names = items.set_index("id")["name"]

    def classify(item):
        (path := tmp_path / "terms.csv").write_text(f"id,name,class\n{item},{names[item]},late")
        entities.workspace.import_dataset("entities", path, name=entities.name)

    classify(first)
    run = entities.runs.start("train")
    classify(later)
    with entities.workspace.database.write() as connection:
        connection.execute(model_version.update().values(run_id=run.id))
    entities.rollback()
    learned = [
        lineage.label_lineage(entities, item)["learned_by"].iloc[-1] for item in (first, later)
    ]
    assert learned == [[1], []]
    counted = lineage.contributors(entities, entities.models.version(1))
    assert counted == {lineage.IMPORTED: len(run.job.snapshot.labels)}


@pytest.mark.usefixtures("both_databases")
def test_retraining_starts_by_itself_once_when_switched_on(drugs):
    taught = list(filter(drugs.trains_on, drugs.items()["id"]))
    drugs.judge("thinners", taught[:2], "member")
    assert drugs.runs.retrain_if_due() is None
    drugs.runs.set_retrain_after(4)  # The class's name is one of them.
    assert drugs.runs.retrain_if_due() is None
    drugs.judge("thinners", taught[2], "member")
    run = drugs.runs.retrain_if_due()
    assert run.settings["quick"] and not run.settings["promote"]
    drugs.judge("thinners", taught[0], "not_member")
    assert len(run.job.snapshot.labels.query("item != ''")) == 3
    drugs.runs.cancel(run.id)
    assert drugs.runs.retrain_if_due() is None


def test_held_out_corrections_start_no_retraining(workspace):
    [pairs] = workspace.import_samples("qa")
    cancel_waiting_runs(workspace)
    pairs.runs.set_retrain_after(1)
    first = pairs.find().query("label == 'match'").groupby("split")["id"].first()
    pairs.judge(first["test"], "no_match")
    assert pairs.runs.retrain_if_due() is None
    pairs.judge(first["train"], "no_match")
    assert pairs.runs.retrain_if_due()
