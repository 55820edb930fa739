import shutil

import numpy as np
import pytest
from PIL import Image

from core.common.progress import silent
from medrounds import Workspace


@pytest.fixture(scope="session")
def trained_folder(trained_samples, tmp_path_factory):
    return trained_samples.put(tmp_path_factory.mktemp("patients"), "patients")


@pytest.fixture
def trained(trained_folder, tmp_path):
    """The sample with a live model, in a workspace of this test's own."""
    shutil.copytree(trained_folder, tmp_path / "trained", symlinks=True)
    return Workspace(tmp_path / "trained").dataset("sample-patients")


@pytest.fixture
def write_set(tmp_path):
    """Writes a folder from {name: text}. Each further name becomes a 40 by 30 image of noise."""

    def write(texts, *images, folder="set"):
        root = tmp_path / folder
        for at, name in enumerate([*texts, *images]):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if name in texts:
                (root / name).write_text(texts[name], encoding="utf-8")
            else:
                noise = np.random.default_rng(at).integers(256, size=(30, 40), dtype=np.uint8)
                Image.fromarray(noise).save(root / name)
        return root

    return write


@pytest.fixture
def load(workspace):
    return lambda path, name="set", **options: workspace.import_dataset(
        "patients", path, name=name, progress=silent, **options
    )


@pytest.fixture
def ward(write_set, load):
    manifest = """image,patient,date,view,report,findings
b.png,Ann,2021-03-14,PA,Effusion has cleared.,No finding
a.png,Ann,2021-03-01,PA,Mrs Abara has a small effusion.,Pleural Effusion
a-side.png,Ann,2021-03-01,LL,,
c.png,Bo,,AP,,Nodule
"""
    return load(write_set({"manifest.csv": manifest}, "a.png", "a-side.png", "b.png", "c.png"))
