"""Exporting and importing again gives the same items and labels, for every task."""

import csv
import json
import uuid
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from core.common.progress import silent
from core.formats.reading import Reading
from core.formats.tables.reader import Column, read_table
from medrounds import UserError, Workspace
from medrounds.labelling import Decision
from tests.data.files import FORMATS, Saved, held_labels, png, texts, write_files

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "<r><t>x</t></r>"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def away(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("away"))


def bring(workspace, task, path, **options):
    name = options.pop("name", None) or uuid.uuid4().hex
    return workspace.import_dataset(task, path, name=name, progress=silent, **options)


def fresh(tmp_path):
    (folder := tmp_path / uuid.uuid4().hex).mkdir()
    return folder


def assert_round_trip(dataset, path, elsewhere):
    """Into another workspace it is a copy, and into its own data set it changes nothing."""
    items, labels = dataset.items(), held_labels(dataset)
    dataset.export(path)
    for copy in (
        bring(elsewhere, dataset.task.name, path),
        bring(dataset.workspace, dataset.task.name, path, name=dataset.name),
    ):
        pd.testing.assert_frame_equal(copy.items(), items, check_like=True)
        assert held_labels(copy) == labels


rows = st.lists(
    st.tuples(texts, texts, texts, texts, st.sampled_from(["1", "0", ""])),
    min_size=2,
    max_size=5,
    unique_by=(lambda row: row[0], lambda row: row[1]),
)


@pytest.mark.parametrize("suffix", [*FORMATS, ".zip"])
@settings(max_examples=5)
@given(rows)
def test_pairs(home, away, tmp_path, suffix, rows):
    rows = [*rows[:-1], (*rows[-1][:-1], "0")]
    source = Saved(".parquet").write(
        fresh(tmp_path), ["id", "question", "answer", "=ward", "label"], rows
    )
    dataset = bring(home, "qa", source)
    assert dataset.items()[["id", "question", "answer", "=ward"]].to_numpy().tolist() == [
        [*r[:4]] for r in rows
    ]
    dataset.judge(rows[0][0], "no_match")
    assert_round_trip(dataset, fresh(tmp_path) / f"out{suffix}", away)


@pytest.mark.parametrize("suffix", [*FORMATS, ".zip"])
@settings(max_examples=5)
@given(rows)
def test_entities(home, away, tmp_path, suffix, rows):
    entities = [
        {"id": key, "name": name, "aliases": [f"{alias} aka"], "note": note}
        for key, name, alias, note, _ in rows
    ]
    files = {
        "entities.jsonl": entities,
        "sentences.jsonl": [
            {"text": rows[0][1], "mentions": [{"entity": rows[0][0], "start": 0, "end": 1}]}
        ],
        "classes.jsonl": [{"id": "c1", "name": rows[0][2], "members": [rows[0][0]]}],
    }
    lines = {name: "\n".join(map(json.dumps, records)) for name, records in files.items()}
    dataset = bring(home, "entities", write_files(fresh(tmp_path), lines))
    dataset.record([Decision(rows[1][0], "class:c1", "hard_negative")])
    dataset.judge("made; here", rows[1][0], "not_member")
    assert_round_trip(dataset, fresh(tmp_path) / f"out{suffix}", away)


@pytest.fixture
def ward(home, tmp_path):
    manifest = [
        "image,patient,date,view,report,findings,bed",
        "a.png,000123,2021-03-04,PA,=Small effusion.,effusion,07",
        'b.png,000123,2021-04-04,AP,"左肺, 积液",,',
        "c.png,0123,2021-04-05,lateral,,edema|effusion,-1",
    ]
    boxes = "image,phrase,x,y,width,height\na.png,effusion,1,2,30,40\nc.png,odd shadow,5,5,10,10.5"
    files = {"manifest.csv": "\n".join(manifest), "boxes.csv": boxes}
    images = {f"{name}.png": png(at) for at, name in enumerate("abc")}
    dataset = bring(home, "patients", write_files(fresh(tmp_path), files | images))
    dataset.record([Decision("b.png", "finding:effusion", "uncertain")])
    return dataset


@pytest.mark.parametrize("suffix", [*FORMATS, ".zip"])
def test_patients(ward, home, away, tmp_path, suffix):
    """A table alone carries no images, so it is whole only where they are stored already."""
    assert_round_trip(ward, fresh(tmp_path) / f"out{suffix}", away if suffix == ".zip" else home)


def test_boxes_as_coco(ward, tmp_path):
    coco = json.loads(ward.export(tmp_path / "boxes.json").read_text())
    images, names = ({each["id"]: each for each in coco[part]} for part in ("images", "categories"))
    found = [
        (
            images[box["image_id"]]["item"],
            names[box["category_id"]]["name"],
            box["bbox"],
            box["area"],
        )
        for box in coco["annotations"]
    ]
    assert sorted(found) == [
        ("a.png", "effusion", [1, 2, 30, 40], 1200),
        ("c.png", "odd shadow", [5, 5, 10, 10.5], 105),
    ]
    with zipfile.ZipFile(ward.export(tmp_path / "coco.zip", layout="coco")) as archive:
        assert json.loads(archive.read("annotations.json")) == coco
        assert {f"images/{each['file_name']}" for each in coco["images"]} < {*archive.namelist()}


@pytest.fixture
def corpus(home, tmp_path):
    files = {
        "terms.csv": "id,name,class\nw,warfarin,St. drugs/blood\nh,肝素,St. drugs/blood\n"
        "c,coumadin,\na,aspirin,",
        "a.txt": "On warfarin-like drugs. 用肝素和aspirin。Coumadin helps.",
        "warfarin.png": png(9),
    }
    dataset = bring(home, "entities", write_files(fresh(tmp_path), files))
    dataset.classes.create("Drugs")
    dataset.classes.move("St. drugs/blood", "Drugs")
    dataset.judge("St. drugs/blood", "aspirin", "hard_negative")
    dataset.merge_entities("coumadin", "warfarin")
    return dataset


def marked(dataset):
    known = dataset.lookup().corpus
    rows = known.mentions.sort_values(["sentence", "start"]).itertuples()
    return [(known.names[m.entity], known.sentences[m.sentence][m.start : m.end]) for m in rows]


MARKED = [
    ("warfarin", "warfarin"),
    ("肝素", "肝素"),
    ("aspirin", "aspirin"),
    ("warfarin", "Coumadin"),
]


def test_a_corpus_keeps_its_sentences_images_merges_and_tree(corpus, away, tmp_path):
    copy = bring(away, "entities", corpus.export(tmp_path / "folder"))
    pd.testing.assert_frame_equal(
        copy.labelled_items(), corpus.labelled_items().reset_index(drop=True)
    )
    assert copy.classes.table().equals(corpus.classes.table())
    assert marked(copy) == MARKED
    assert away.files.path(copy.items()["images"][0][0]).read_bytes() == png(9)
    with pytest.raises(UserError, match="not an empty folder"):
        corpus.export(tmp_path / "folder")


def test_classes_in_meseds_layout(corpus, away, tmp_path):
    folder = corpus.export(tmp_path / "mesed", layout="mesed")
    [members] = (folder / "gt").iterdir()
    assert members.read_text("utf-8").splitlines() == [
        "0\twarfarin\t1",
        "1\t肝素\t1",
        "2\taspirin\t-1",
    ]
    copy = bring(away, "entities", folder)
    assert marked(copy) == MARKED
    assert copy.labels()["value"].tolist() == ["member", "member", "hard_negative"]


@pytest.fixture
def pairs(home, tmp_path):
    rows = [
        [f"00{at}", text, "答", str(at % 2), "dev" if at else "train"]
        for at, text in enumerate(FORMULAS)
    ]
    source = Saved(".jsonl").write(
        fresh(tmp_path), ["id", "question", "answer", "label", "split"], rows
    )
    graph = write_files(fresh(tmp_path), {"g.spo": "感冒\t宜吃\t粥"}) / "g.spo"
    return bring(home, "qa", source, graph=graph)


def test_no_cell_is_a_formula_in_a_spreadsheet(pairs, tmp_path):
    with pairs.export(tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert not [
            cell for row in csv.reader(stream) for cell in row if cell.startswith(tuple("=+-@"))
        ]
    with zipfile.ZipFile(pairs.export(tmp_path / "a.xlsx")) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    cells = CalamineWorkbook.from_path(tmp_path / "a.xlsx").get_sheet_by_index(
        0, load_merged_cells=False
    )
    assert [row[:2] for row in cells.to_python()[1:]] == [
        [f"00{at}", f] for at, f in enumerate(FORMULAS)
    ]


def test_pairs_as_splits_and_with_their_graph(pairs, away, tmp_path):
    folder = pairs.export(tmp_path / "hub", layout="huggingface")
    assert {path.name: pd.read_parquet(path)["label"].tolist() for path in folder.iterdir()} == {
        "train.parquet": [0],
        "validation.parquet": [1, 0, 1, 0],
    }
    assert held_labels(bring(away, "qa", folder)) == held_labels(pairs)
    copy = bring(away, "qa", pairs.export(tmp_path / "all.zip"))
    assert copy.table("graph").to_numpy().tolist() == [["感冒", "宜吃", "粥"]]


@pytest.mark.parametrize("suffix", FORMATS)
def test_history_has_every_event(pairs, tmp_path, suffix):
    pairs.judge("000", "match")
    pairs.undo()
    path = pairs.export(tmp_path / f"history{suffix}", history=True)
    events = read_table(path, [Column("item", required=True)], Reading()).rows
    assert events.loc[events["item"] == "000", "value"].tolist() == ["no_match", "match", ""]
    assert set(events["author"]) == {"owner"}
    assert pd.to_datetime(events["time"]).is_monotonic_increasing


def test_an_export_that_cannot_be_made_says_why_and_leaves_nothing(home, tmp_path):
    source = Saved().write(fresh(tmp_path), ["question", "answer"], [["q", "长" * 40_000]])
    dataset, out = bring(home, "qa", source), fresh(tmp_path)
    for name, options, message in [
        ("a.xlsx", {}, "32,767 characters"),
        ("a.docx", {}, "End the name in: .csv"),
        ("a.zip", {"layout": "coco"}, "no layout “coco” for qa"),
    ]:
        with pytest.raises(UserError, match=message):
            dataset.export(out / name, **options)
    assert not any(out.iterdir())
