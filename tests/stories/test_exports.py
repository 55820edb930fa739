"""An exported model holds no record of a single text or patient, and no rare word."""

import json
import shutil
from collections import Counter, defaultdict

import numpy as np
import pytest
from safetensors.numpy import load_file

from core.common.progress import silent
from core.kkbert.encoder import tokens_of
from core.kkbert.hashing import letter_counts
from core.medst import lexicon
from core.medst.questions import tag
from core.medst.regions import teaching_regions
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
    snapshot, _ = exported(
        samples.dataset("sample-qa"),
        tmp_path,
        *["settings.json", "calibration.json", "blend.json"],
        *(f"{name}.safetensors" for name in ("encoder", "weights", "wording", "rivals")),
        "associations.safetensors",
        *["words.json", "graph.parquet", "aliases.parquet", "keywords.json"],
    )
    data, matcher = QAData(snapshot), Matcher.load(tmp_path)
    texts = texts_of(data.train_and_dev[0].query("label == 1"))
    assert not json.loads((tmp_path / "words.json").read_text())["idf"]

    def common(terms):
        return {term for term, count in Counter(terms).items() if count >= 5}

    for kind, counts in letter_counts(texts).items():
        assert set(load_file(tmp_path / "wording.safetensors")[kind][0, :-1]) == common(
            counts.indices
        )
    rarity = load_file(tmp_path / "encoder.safetensors")["rarity"]
    pieces = (piece for each in tokens_of(texts, matcher.settings) for piece in set(each.ids))
    assert set(np.flatnonzero(rarity < rarity.max())) == common(pieces)
    groups = load_file(tmp_path / "rivals.safetensors")
    assert min(groups[f"{side}/sizes"].min() for side in (0, 1)) >= 5

    pairs = data.with_texts(data.test)[["question", "answer"]].to_numpy()[:60]
    expected = samples.dataset("sample-qa").matcher().score(pairs)
    assert matcher.score(pairs) == pytest.approx(expected, abs=2e-3)


def test_a_patient_export_has_only_words_of_five_patients_and_answers_alike(samples, tmp_path):
    dataset = samples.dataset("sample-patients")
    files = "settings.json", "weights.safetensors", "estimates.safetensors", "knowledge.json"
    snapshot, _ = exported(dataset, tmp_path, *files)
    data, model = PatientData(snapshot), PatientModel.load(tmp_path)
    users = Counter(
        word
        for own in data.timelines("train")
        for word in {word for visit in own for word in lexicon.words(data.example(visit).text)}
    )
    words = set(model.knowledge.vocabulary) - set(lexicon.words(" ".join(model.knowledge.findings)))
    assert words and min(users[word] for word in words) >= 5
    patients = defaultdict(set)
    for visit in data.visits("train"):
        for region in teaching_regions(visit):
            patients[tag(model.finding_name(region.phrase))].add(visit.patient)
    told = {*model.knowledge.boxed, *(phrase for phrase, _ in model.estimates.estimates)}
    assert told and min(len(patients[phrase]) for phrase in told) >= 5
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
