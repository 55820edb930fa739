"""An exported model holds no record of a single text or patient, and no rare word."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import load_file

from core.common.progress import silent
from core.kkbert.hashing import letter_counts
from core.kkbert.vectorizer import from_arrays
from core.medst import lexicon
from core.metrics import MODEL
from medrounds import EntityModel, Matcher, PatientModel, UserError, Workspace
from training.entities import export as entity_export
from training.export import Source
from training.patients.data import PatientData
from training.qa.data import QAData, texts_of


@pytest.fixture(scope="module")
def samples(trained_samples_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports") / "all"
    return Workspace(shutil.copytree(trained_samples_folder, folder, symlinks=True))


def exported(dataset, folder, *files):
    """The live version's snapshot, and the card of its export, which has exactly these files."""
    dataset.export_model(folder, progress=silent)
    found = {path.name for path in folder.rglob("*")} - {"backbones.json"}
    assert found == {*files, "model-card.txt", "example.py"}
    card = (folder / "model-card.txt").read_text("utf-8")
    assert "What it can still reveal" in card
    return dataset.runs.get(dataset.models.live().run_id).job.snapshot, card


def test_a_qa_export_has_no_known_match_and_no_rare_term(samples, tmp_path):
    snapshot, card = exported(
        samples.dataset("sample-qa"),
        tmp_path,
        *["settings.json", "weights.safetensors", "evidence.safetensors", "calibration.json"],
        *["words.json", "graph.parquet", "aliases.parquet", "keywords.json"],
    )
    data = QAData(snapshot)
    texts = texts_of(data.train_and_dev[0])
    tables = json.loads((tmp_path / "words.json").read_text())
    words = {*tables["idf"], *tables["prominence"]}
    assert words and all(sum(word in text.lower() for text in texts) >= 5 for word in words)

    arrays = load_file(tmp_path / "evidence.safetensors")
    sides = from_arrays(
        {
            key[11:]: value
            for key, value in arrays.items()
            if key[:12] in ("precedents/0", "precedents/1")
        }
    )
    assert {table.shape[0] for side in sides for table in side.values()} == {2, 4}
    for view, counts in letter_counts(texts).items():
        common = {term for term, count in Counter(counts.indices).items() if count >= 5}
        rarity = arrays[f"views/{view}"]
        stored = {
            *np.flatnonzero(rarity < rarity.max()),
            *(t for s in sides for t in s[view].indices),
        }
        assert stored == common

    matcher, test = Matcher.load(tmp_path), data.with_texts(data.test)
    scores = matcher.score(zip(test["question"], test["answer"], strict=True))
    is_match = (test["label"] == 1).to_numpy()
    accuracy = np.mean((scores >= matcher.calibration.threshold) == is_match)
    assert f"Accuracy: This export {100 * accuracy:.1f} " in card
    assert scores[is_match].mean() > scores[~is_match].mean() + 0.1


def test_a_patient_export_has_only_words_of_five_patients_and_answers_alike(samples, tmp_path):
    dataset = samples.dataset("sample-patients")
    files = "settings.json", "weights.safetensors", "knowledge.json"
    snapshot, _ = exported(dataset, tmp_path, *files)
    data, model = PatientData(snapshot), PatientModel.load(tmp_path)
    users = Counter(
        word
        for own in data.timelines("train")
        for word in {word for visit in own for word in lexicon.words(data.example(visit).text)}
    )
    words = set(model.knowledge.vocabulary) - set(lexicon.words(" ".join(model.knowledge.findings)))
    assert words and min(users[word] for word in words) >= 5
    assert not model.knowledge.boxed
    images = [dataset.timeline("Phantom 02")[0].main.path]
    expected = PatientModel.load(dataset.models.live().folder).findings(images)
    assert (model.findings(images) == expected).all()


def test_an_entity_export_has_no_row_for_a_sentence(samples, tmp_path):
    dataset = samples.dataset("sample-entities")
    files = "names.json", "rows.arrow", "space.faiss", "space.json"
    _, card = exported(dataset, tmp_path, *files)
    assert "This export" in card and "Version 1 in the workspace" in card


def test_rare_entities_stay_behind_unless_the_corpus_is_public(samples, tmp_path, monkeypatch):
    dataset = samples.dataset("sample-entities")
    version = dataset.models.live()
    source = Source(
        version.folder, dataset.runs.get(version.run_id).job.snapshot, samples.cache, silent
    )
    with pytest.raises(UserError, match="--keep-rare"):  # Each has four sentences.
        entity_export.export(source, tmp_path)
    is_rare = np.arange(dataset.item_count()) % 4 == 0
    monkeypatch.setattr(entity_export, "_is_rare", lambda *_: is_rare)
    assert entity_export.export(source, tmp_path).measures[0].scores[MODEL].value > 0.5
    model, items = EntityModel(tmp_path), dataset.items()
    assert model.names == items["name"][~is_rare].tolist()
    assert model.space.learned_entities <= set(items["id"][~is_rare]) == set(model.space.ids)
