"""What a large corpus goes through, on the sample with the limits brought down to its size."""

import numpy as np

from core import search
from core.common.weights import WEIGHTS
from core.multiexpan import blend, signals, vectors
from core.multiexpan.questions import MEMBER
from core.multiexpan.space import Space
from core.multiexpan.space_cache import SpaceCache
from medrounds.tasks.entities import live, sample
from training.entities import recipe


def precision(space, dataset):
    """Of the first five found from three members of each true class."""
    hits = []
    for _, members in dataset.table("reference").groupby("class")["entity"]:
        found, _ = space.rank(space.by_row(dict.fromkeys(members[:3], MEMBER)), 5)
        hits += [entity in set(members) for entity in space.ids.take(found)]
    return np.mean(hits)


def test_signals_that_were_fitted_to_some_entities_rank_them_all(entities, monkeypatch, tmp_path):
    spaces = SpaceCache(entities.lookup().corpus, entities.workspace.cache)
    for module in (vectors, signals, blend):
        monkeypatch.setattr(module, "BLOCK", 300)
    monkeypatch.setattr(blend, "GROUP", 100)
    monkeypatch.setattr(search, "EXACT_LIMIT", 200)
    monkeypatch.setattr(SpaceCache, "folder", lambda *_: tmp_path / "blocks")
    in_blocks = spaces.untrained()
    assert "approximate" in in_blocks.index.description
    assert precision(in_blocks, entities) > 0.85


def test_a_quick_retrain_of_many_samples_keeps_the_encoder_and_learns_the_judgements(
    entities, monkeypatch, tmp_path
):
    monkeypatch.setattr(recipe, "MOST_QUICK_SAMPLES", 100)
    entities.judge("Anticoagulants", "aspirin", "hard_negative")
    (output := tmp_path / "model").mkdir()
    recipe.train(entities.runs.start("train", quick=True).job, output)
    assert (output / WEIGHTS).read_bytes() == (entities.models.live().folder / WEIGHTS).read_bytes()
    space = Space.load(output)
    assert "multiexpan" in space.signals
    assert "hard_negative" in space.metadata.learned[0].values()
    assert precision(space, entities) > 0.8


def test_entities_imported_after_training_are_ranked_and_a_page_need_not_wait_for_many(
    entities, monkeypatch, tmp_path
):
    monkeypatch.setattr(live, "BLOCK", 100)
    assert not live.is_long_wait(entities, entities.lookup().corpus)
    folder, options = sample.write(tmp_path)
    with (folder / "entities.jsonl").open("a") as stream:
        stream.write('\n{"id": "new", "name": "nadroparin"}')
    grown = entities.workspace.import_dataset("entities", folder, name=entities.name, **options)
    assert live.is_long_wait(grown, grown.lookup().corpus)
    assert "new" in grown.expand(["enoxaparin", "dalteparin"], top=15)["id"].tolist()
    assert not live.is_long_wait(grown, grown.lookup().corpus)
