import numpy as np
import pandas as pd
import pytest
from PIL import Image

from core.kkbert import segmenter
from tests.support import cancel_waiting_runs
from training.snapshot import Snapshot

PAIRS = [
    ("q1", "感冒了能吃阿莫仙吗？", "阿莫西林是抗生素，感冒一般不用。", 1),
    ("q2", "感冒了能吃阿莫仙吗？", "头孢克肟要按疗程服用。", 0),
    ("q3", "头孢克肟怎么吃？", "头孢克肟要按疗程服用。", 1),
    ("q4", "Is Ｘ-ray safe after WARFARIN?", "Ask a doctor about [Coumadin](http://x) *now*.", 1),
]
TERMS = """name,aliases,classes
阿莫西林,阿莫仙,抗生素
头孢克肟,世福素,抗生素
红霉素,,抗生素
warfarin,Coumadin,
CT,,
granuloma,granulomata,lesions
pulmonary nodule,coin lesion,lesions
"""
SECRET = "Granuloma from keeping pigeons in Zanzibar."


def snapshot_of(dataset):
    run = dataset.runs.start("train")
    dataset.runs.cancel(run.id)
    return Snapshot(run.job.folder / "snapshot", dataset.workspace.files)


@pytest.fixture(autouse=True)
def no_pkuseg(monkeypatch, tmp_path):
    monkeypatch.setenv("PKUSEG_HOME", str(tmp_path))
    monkeypatch.delenv(segmenter.MODEL_VARIABLE, raising=False)


@pytest.fixture
def term_list(tmp_path):
    (path := tmp_path / "terms.csv").write_text(TERMS, encoding="utf-8")
    return path


@pytest.fixture
def terms(workspace, term_list):
    return workspace.import_dataset("entities", term_list, name="terms")


@pytest.fixture
def pairs(workspace, tmp_path):
    table = pd.DataFrame(PAIRS, columns=["id", "question", "answer", "label"])
    table.to_csv(tmp_path / "pairs.csv", index=False)
    (tmp_path / "graph.spo").write_text("世福素\t禁忌\t饮酒\n感冒\t症状\t发烧\n", encoding="utf-8")
    return workspace.import_dataset(
        "qa", tmp_path / "pairs.csv", name="pairs", graph=tmp_path / "graph.spo"
    )


@pytest.fixture
def ward(workspace, tmp_path):
    """Eight patients, mrn-0 to mrn-7, each with one image and its report."""
    reports = [
        "No granuloma. The lungs are clear.",
        f"{SECRET} Stable rib deformity.",
        "A coin lesion in the left base. Stable rib deformity.",
        *(f"Old rib deformities, {count} in all. No pneumothorax." for count in range(5)),
    ]
    (folder := tmp_path / "ward").mkdir()
    rows = []
    for at, report in enumerate(reports):
        noise = np.random.default_rng(at).integers(256, size=(64, 64), dtype=np.uint8)
        Image.fromarray(noise).save(folder / f"mrn-{at}.png")
        rows.append({"image": f"mrn-{at}.png", "patient": f"mrn-{at}", "report": report})
    pd.DataFrame(rows).assign(split="train").to_csv(folder / "manifest.csv", index=False)
    dataset = workspace.import_dataset("patients", folder, name="ward")
    cancel_waiting_runs(workspace)
    return dataset
