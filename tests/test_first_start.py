"""`medrounds demo` on a machine that has no pretrained model."""

import time

import numpy as np

from core.common.vocabulary_check import has_vocabulary
from core.medst.geometry import holds
from core.medst.questions import FRONTAL
from medrounds import Workspace
from medrounds.tasks.patients.phantoms import Lesion, draw
from tests.support import MEDROUNDS, Server


def test_the_demo_trains_working_models_from_an_empty_model_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(hub := tmp_path / "hub"))
    deadline = time.monotonic() + 3000
    with Server(tmp_path, [*MEDROUNDS, "demo", "--no-browser", "--port", "0"], worker=True):
        samples = {dataset.task.name: dataset for dataset in Workspace(tmp_path).datasets()}
        # Its trainers give way to the other tests, and get the time that those leave over.
        while any(each.runs.active() for each in samples.values()):
            assert time.monotonic() < deadline
            time.sleep(2)
    assert [run.error for each in samples.values() for run in each.runs.all() if run.error] == []
    assert [has_vocabulary(each.models.live().folder) for each in samples.values()] == [True] * 3

    # From here on, only what the demo downloaded is at hand.
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert {"heparin", "apixaban"} <= set(samples["entities"].expand(["warfarin"], top=8)["name"])

    # Of one length, with no character in common: "he is a doctor", "she became a physician" and
    # "please open the window".
    texts = ["他是个大夫", "她当了医生", "请打开窗户"]
    doctor, alike, unlike = samples["qa"].matcher().encoder.vectors(texts)
    assert np.corrcoef(doctor, alike)[0, 1] > np.corrcoef(doctor, unlike)[0, 1] + 0.2
    assert "抗生素" in samples["qa"].ask("得了感冒要不要用抗生素？", top=1)["answer"][0]

    # A new image with two findings: each word has to find its own.
    lesions = {Lesion("effusion", "left", 0.4, 0): 3, Lesion("consolidation", "right", 0.35, 0): 3}
    image, boxes = draw(FRONTAL, 1.0, lesions, np.random.default_rng(1000))
    image.save(path := tmp_path / "new.png")
    for finding in ("effusion", "consolidation"):
        found = samples["patients"].attention(path, finding)
        y, x = np.unravel_index(found.argmax(), found.shape)
        assert holds(boxes[finding], x, y), finding
