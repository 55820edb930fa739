"""`predict`, by command and in Python, and exports with predictions."""

import json
import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from core.formats.tables import streaming
from core.medst.geometry import holds
from medrounds import UserError
from medrounds.tasks.qa.predict import PairInference
from tests.pacs import radiograph
from tests.support import cli


@pytest.fixture(scope="module")
def pairs(samples):
    return samples.dataset("sample-qa")


@pytest.fixture(scope="module")
def patients(samples):
    return samples.dataset("sample-patients")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl", ".parquet"])
def test_pairs_keep_their_ids_and_order(pairs, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(streaming, "PIECE_BYTES", 100)
    monkeypatch.setattr(streaming, "HEAD_LINES", 3)
    monkeypatch.setattr(PairInference, "batch_rows", 2)
    given = pairs.items("question", "answer").iloc[[5, 0, 0, 9, 2, 1]].reset_index(drop=True)
    given = given.assign(id=["007", "b", "b", "bad", "=e", "long"], probability="mine")
    given.loc[3, "answer"], given.loc[5, "answer"] = "", "咳" * 20_001
    given.rename(columns={"question": "问题"}).to_csv(tmp_path / "in.csv", index=False)

    done = pairs.predict(
        tmp_path / "in.csv", tmp_path / f"out{suffix}", problems=tmp_path / "bad.csv"
    )

    readers = {
        ".csv": pd.read_csv,
        ".xlsx": partial(pd.read_excel, engine="calamine"),
        ".parquet": lambda p, **_: pd.read_parquet(p),
    }
    read = readers.get(suffix, lambda path, **options: pd.read_json(path, lines=True, **options))
    found = read(done.path, dtype={"id": str})
    assert found["id"].str.lstrip("'").tolist() == ["007", "b", "b", "=e"]
    expected = pairs.score(given[["question", "answer"]].iloc[[0, 1, 2, 4]].to_numpy().tolist())
    assert found["probability"].tolist() == pytest.approx(
        expected["probability"].tolist(), abs=0.01
    )
    assert found["match"].tolist() == expected["match"].tolist()
    assert (set(found["version"]), set(found["probability_in_file"])) == ({1}, {"mine"})
    assert pd.read_csv(tmp_path / "bad.csv")["line"].tolist() == [5, 7]
    assert (done.rows, done.versions) == (4, [1])


def test_rows_in_memory(pairs):
    rows = [
        {"question": "咳嗽怎么办", "answer": "多喝水"},
        {"question": "咳嗽"},
        {"id": 9, "question": "头痛", "answer": "休息"},
    ]
    with pytest.warns(UserWarning, match="line 2: the answer is empty"):
        found = pairs.predict(rows)
    assert found["id"].tolist() == ["1", "9"]


def test_a_failure_leaves_nothing_and_replaces_nothing(pairs, drugs, tmp_path):
    (source := tmp_path / "in.csv").write_text("question,answer\n咳嗽,\n")
    with pytest.raises(UserError, match=r"nothing to predict.*line 2"):
        pairs.predict(source, tmp_path / "out.csv")
    with pytest.raises(UserError, match="exists already"):
        pairs.predict(source, source)
    source.write_text("question,answer\n咳嗽,喝水\n")
    with pytest.raises(UserError, match="Only models of images"):
        pairs.predict(source, tmp_path / "out.csv", maps=tmp_path / "maps")
    with pytest.raises(UserError, match="no live model"):
        drugs.workspace.import_dataset("qa", source, name="new").predict(
            source, tmp_path / "out.csv"
        )
    assert not (tmp_path / "out.csv").exists() and not (tmp_path / "maps").exists()


def test_images_get_findings_boxes_and_maps(patients, tmp_path):
    labels = patients.labels("finding:effusion").query("value == 'present'")
    items = patients.items().query("view == 'frontal'").merge(labels, left_on="id", right_on="item")
    (folder := tmp_path / "films").mkdir()
    for name, stored in zip(["a.png", "c.png"], items["image"], strict=False):
        shutil.copyfile(patients.workspace.files.path(stored), folder / name)
    (folder / "b.png").write_bytes(b"no image")
    (folder / "notes.doc").write_text("")
    film = radiograph("P1", "20240101")
    film.save_as(folder / "d.dcm", enforce_file_format=True)
    radiograph("P1", "20240101", 1, ViewPosition="LL").save_as(
        folder / "e.dcm", enforce_file_format=True
    )

    done = patients.predict(
        folder, tmp_path / "out" / "found.jsonl", maps=tmp_path / "out" / "maps"
    )

    rows = list(map(json.loads, done.path.read_text().splitlines()))
    assert [row["id"] for row in rows] == ["a.png", "c.png", film.SOPInstanceUID]
    assert [each.path.name for each in done.problems] == ["b.png", "e.dcm"]
    assert done.notes == ["Files left out, not being images: 1."]
    assert any(row["boxes"] for row in rows)
    for row in rows:
        expected = patients.findings([folder / row["image"]]).iloc[0]
        assert {name: row[name] for name in expected.index} == pytest.approx(dict(expected))
        assert row["findings"] == list(row["boxes"]) == list(expected.index[expected > 0.5])
        for name, box in row["boxes"].items():
            attention = patients.live_model().model.attention(folder / row["image"], name)
            assert holds(box, *np.unravel_index(attention.argmax(), attention.shape)[::-1])
            written = np.asarray(Image.open(done.path.parent / row["maps"][name])) / 255
            assert np.abs(written - attention).max() < 0.01


def test_a_table_names_only_images_beside_it(patients, tmp_path):
    (folder := tmp_path / "films").mkdir()
    for place in (tmp_path, folder):
        Image.radial_gradient("L").save(place / "x.png")
    (folder / "list.csv").write_text(f"id,image\nin,x.png\nup,../x.png\nfull,{tmp_path}/x.png\n")
    done = patients.predict(folder / "list.csv", tmp_path / "out.csv")
    assert pd.read_csv(done.path)["id"].tolist() == ["in"]
    assert [each.line for each in done.problems] == [3, 4]


def test_documents_get_spans_by_command(drugs, tmp_path):
    drugs.judge("blood thinners", ["warfarin", "heparin"], "member")
    (folder := tmp_path / "notes").mkdir()
    text = "  Seen.\r\nOn Warfarin and aspirin."
    (folder / "a.txt").write_bytes(text.encode())
    (folder / "b.csv").write_text("text,ward\nNothing here.,1\nHeparin then warfarin.,2\n")
    done = cli(drugs.workspace.folder, "predict", "drugs", folder, tmp_path / "out.csv", "--json")
    assert json.loads(done.stdout)["rows"] == 3, done.stderr
    spans = pd.read_csv(tmp_path / "out.csv")
    assert spans["id"].tolist() == ["a.txt", "b.csv:3", "b.csv:3"]
    assert text[spans["start"][0] : spans["end"][0]] == spans["text"][0] == "Warfarin"
    assert (set(spans["class"]), set(spans["version"])) == ({"blood thinners"}, {0})


def test_exports_mark_predictions_apart_from_labels(samples, pairs, tmp_path):
    plain = pd.read_csv(pairs.export(tmp_path / "plain.csv"))
    both = pd.read_csv(pairs.export(tmp_path / "both.csv", predictions=True))
    assert both[plain.columns].equals(plain)
    added = ["predicted_probability", "predicted_match", "predicted_by_version"]
    assert both.columns.difference(plain.columns, sort=False).tolist() == added
    expected = pairs.score(both[["question", "answer"]][:3].to_numpy().tolist())["probability"]
    assert both["predicted_probability"][:3].tolist() == pytest.approx(expected.tolist(), abs=0.01)
    with pytest.raises(UserError, match="with a table"):
        pairs.export(tmp_path / "all.zip", predictions=True)

    terms = samples.dataset("sample-entities")
    table = pd.read_csv(terms.export(tmp_path / "terms.csv", predictions=True))
    assert set(table["predicted_class"].dropna()) <= {
        terms.classes.title(c) for c, _ in terms.classes.walk()
    }
    assert table["predicted_class"].notna().any()
