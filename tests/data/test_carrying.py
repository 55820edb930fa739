"""Files that are saved on one machine and read on another, which has no network."""

import json
import os
import subprocess
import sys

import pytest

from core.common.progress import silent
from medrounds import UserError
from medrounds.data import fetching
from medrounds.data.fetching import backbones
from medrounds.data.fetching.copying import Origin
from tests.support import cli, real_data

# One for each way of loading: transformers, timm, and DINOv2 with its preprocessor.
FEW = ["sentence-transformers/all-MiniLM-L6-v2", "timm/resnet18.a1_in1k", "facebook/dinov2-small"]

OFFLINE_MACHINE = f"""
import sys
from medrounds.cli import main
from medrounds.data.fetching import backbones

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("Asked the network:", arguments)
        raise OSError("no network")

sys.addaudithook(refuse)
backbones._names = lambda profile: {FEW}
try:
    main()
finally:
    from core.common.backbones import load_image_model, load_text_model, load_tokenizer
    from core.medst.settings import COMPACT
    from core.medst.backbone import ImageStem

    load_tokenizer("{FEW[0]}"), load_text_model("{FEW[0]}")
    load_image_model("resnet18.a1_in1k"), ImageStem(COMPACT).vit
"""


def test_carried_backbones_load_without_one_request(tmp_path, monkeypatch):
    assert set(FEW) < set(backbones._names("compact"))
    monkeypatch.setattr(backbones, "_names", lambda _: FEW)
    fetching.save("backbones", tmp_path / "disk", Origin(None, None), silent)
    assert not any(path.is_symlink() for path in (tmp_path / "disk").rglob("*"))

    command = [sys.executable, "-P", "-c", OFFLINE_MACHINE, "fetch", "backbones", "--yes"]
    done = subprocess.run(
        [*command, "--from", "disk"],
        cwd=tmp_path,
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "Installed backbones.\n"), done.stderr
    assert len(list((tmp_path / "hub").glob("*/snapshots/*/model.safetensors"))) == len(FEW)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["disk", "hub"]


@pytest.mark.parametrize(
    ("hashes", "cause"),
    [
        ({"weights": "0" * 64}, "SHA-256 differs"),
        ({"lost": "0" * 64}, "Could not copy"),
        ({"../weights": "0" * 64}, "missing or damaged"),
        (["weights"], "missing or damaged"),
    ],
)
def test_a_damaged_folder_installs_nothing(tmp_path, monkeypatch, workspace, hashes, cause):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    (folder := tmp_path / "backbones").mkdir()
    (folder / "weights").write_text("cut short")
    (folder / backbones.HASHES).write_text(json.dumps(hashes))
    with pytest.raises(UserError, match=cause):
        workspace.fetch("backbones", accept_licence=True, saved_in=tmp_path)
    assert not list(tmp_path.glob("hub/*"))


def test_a_carried_data_set_is_imported_with_its_licence(workspace, mirror, tmp_path):
    with pytest.raises(UserError, match="--to DIR"):
        workspace.fetch("bc5cdr", accept_licence=True, saved_in=tmp_path / "disk")
    mirror.hold_real("bc5cdr", real_data("entities/native/bc5cdr"))
    saved = cli(workspace.folder, "fetch", "bc5cdr", "--yes", "--to", tmp_path / "disk")
    assert saved.returncode == 0 and not workspace.datasets()

    mirror.requests.clear()
    dataset = workspace.fetch("bc5cdr", accept_licence=True, saved_in=tmp_path / "disk")
    assert "BioCreative" in dataset.models.data_licence and not mirror.requests
    assert any((tmp_path / "disk" / "bc5cdr").iterdir())
