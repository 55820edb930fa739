"""Nothing that is scored is ever learned."""

from medrounds.tasks.entities import sample
from training.entities.data import EntityData


def frozen(dataset):
    return EntityData(dataset.runs.start("train").job.snapshot, dataset.workspace.cache)


def test_a_reference_reaches_neither_the_labels_nor_the_items(workspace, write_corpus):
    entities = [{"id": at, "name": f"drug {at}", "classes": ["drugs"]} for at in range(6)]
    dataset = workspace.import_dataset(
        "entities", write_corpus(entities=entities), name="d", reference=True
    )
    data = frozen(dataset)
    assert dataset.labels().empty
    assert data.learnable == []
    assert "classes" not in data.snapshot.items
    assert len(data.reference) == 6


def test_without_a_reference_a_share_of_the_labels_is_held_out_and_scored(
    workspace, entity_cache, tmp_path
):
    workspace.cache.symlink_to(entity_cache)
    dataset = workspace.import_dataset("entities", sample.write(tmp_path)[0], name="labelled")
    data = frozen(dataset)
    assert 0.1 < len(data.held_out) / dataset.item_count() < 0.3
    version = dataset.train(quick=True)
    learned = dataset.ranker().space.learned_entities
    assert learned == set(data.corpus.ids) - data.held_out
    assert version.measures[0].verdict("TF-IDF") == "better"
    assert {each for each in data.corpus.ids if dataset.trains_on(each)} == learned
