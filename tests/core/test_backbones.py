"""A backbone is on disk whole or not at all, and what it produced is known by its files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from core.common.backbone_files import fetch, image_source, on_disk
from core.common.backbone_record import BackboneRecord, require_same_backbones
from core.common.backbones import load_text_model, load_tokenizer
from core.common.errors import UserError
from core.common.files import file_digest
from core.multiexpan.backbone import FeatureExtractor, _text_model
from core.multiexpan.settings import Backbones
from core.multiexpan.space_cache import SpaceCache
from tests.backbones import MINILM, give_vocabulary, without_vocabulary

VOCABULARY = ["tokenizer.json", "vocab.txt"]


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    """MiniLM's folder in a model cache of this test's own."""
    source = fetch(MINILM).folder
    repository = tmp_path / "hub" / source.parents[1].name
    shutil.copytree(source.parents[1] / "refs", repository / "refs")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    return Path(shutil.copytree(source, repository / "snapshots" / source.name))


@pytest.fixture
def offline(snapshot, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def delete(folder, names):
    for name in names:
        (folder / name).unlink()


@pytest.mark.parametrize("lost", [VOCABULARY, ["model.safetensors"]])
def test_a_half_full_cache_mends_itself(snapshot, lost):
    whole = fetch(MINILM).hashes
    delete(snapshot, lost)
    assert on_disk(MINILM) is None
    load_text_model(MINILM)
    assert load_tokenizer(MINILM).tokenize("small banana") == ["small", "banana"]
    assert fetch(MINILM).hashes == whole


def test_offline_what_is_missing_is_named(snapshot, offline):
    assert fetch(MINILM).folder == snapshot
    delete(snapshot, [*VOCABULARY, "model.safetensors"])
    with pytest.raises(UserError, match=r"lacks tokenizer\.json, model\.safetensors"):
        load_tokenizer(MINILM)
    with pytest.raises(UserError, match=r"“timm/resnet18\.a1_in1k” is not on this machine"):
        fetch(image_source("resnet18.a1_in1k"))


@pytest.mark.parametrize("name", ["no_such_network", "resnet18.no_such_tag"])
def test_a_name_that_timm_does_not_know_is_refused(name):
    with pytest.raises(UserError, match=f"no pretrained model “{name}”"):
        image_source(name)


@pytest.mark.parametrize("pieces", [5, 40_000])
def test_a_tokenizer_that_does_not_fit_is_an_error(tmp_path, pieces):
    with pytest.raises(UserError, match=f"it has {pieces} word pieces, and the model has 30522"):
        load_tokenizer(without_vocabulary(tmp_path / "model", pieces))


def test_a_folder_with_no_tokenizer_is_refused(snapshot):
    delete(snapshot, VOCABULARY)
    with pytest.raises(UserError, match=r"has no tokenizer\.json"):
        load_text_model(str(snapshot))


def test_missing_or_damaged_weights_are_never_made_up(snapshot):
    weights = load_file(path := snapshot / "model.safetensors")
    del weights["encoder.layer.3.output.dense.weight"]
    path.unlink()
    save_file(weights, path)
    with pytest.raises(UserError, match=r"has no encoder\.layer\.3\.output"):
        load_text_model(MINILM)
    path.write_bytes(b"cut short")
    with pytest.raises(UserError, match="cannot be loaded"):
        load_text_model(MINILM)


def test_another_tokenizer_has_caches_of_its_own(drugs, tmp_path):
    backbone, corpus = without_vocabulary(tmp_path / "model"), drugs.lookup().corpus
    frozen, spaces = (
        kind(corpus, drugs.workspace.cache) for kind in (FeatureExtractor, SpaceCache)
    )
    first, second = frozen.names(np.arange(2), backbone)
    folder = spaces.folder(False, chosen := Backbones(context_backbone=backbone))
    assert np.allclose(first, second)

    give_vocabulary(tmp_path / "model")
    _text_model.cache_clear()
    assert not np.allclose(*frozen.names(np.arange(2), backbone), atol=0.1)
    assert spaces.folder(False, chosen) != folder


def test_a_model_refuses_other_backbone_files_than_it_was_trained_with(tmp_path):
    BackboneRecord.of([without_vocabulary(tmp_path / "model")]).save(tmp_path)
    require_same_backbones(tmp_path)
    give_vocabulary(tmp_path / "model")
    with pytest.raises(UserError, match=r"other copies of .*tokenizer\.json"):
        require_same_backbones(tmp_path)


def test_a_version_records_its_backbone_files(entities):
    record = json.loads((entities.models.live().folder / "backbones.json").read_bytes())["hashes"]
    assert record.keys() == {MINILM, "sentence-transformers/all-mpnet-base-v2"}
    assert record[MINILM]["tokenizer.json"] == file_digest(fetch(MINILM).folder / "tokenizer.json")
