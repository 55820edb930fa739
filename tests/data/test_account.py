"""The account holds every file, column and row, and annotators' answers stay their own."""

import json
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from medrounds import UserError
from medrounds.data.importing.conflicts import ConflictError
from tests.data.files import png, write_files
from tests.data.readers import read
from tests.support import cli
from tests.team.people import join

TABLES = {
    "entities": {
        "id": ["1", "2", "3"],
        "name": ["warfarin", "heparin", "aspirin"],
        "aliases": ["Coumadin", "", "ASA"],
        "class": ["anticoagulants", "anticoagulants", "NSAIDs"],
    },
    "qa": {
        "id": ["1", "2", "3"],
        "question": ["头痛怎么办", "头痛怎么办", "发热吃什么"],
        "answer": ["多休息", "少吃盐", "多喝水"],
        "label": ["1", "0", "1"],
        "split": ["train", "train", "test"],
    },
    "patients": {
        "image": ["a.png", "b.png", "c.png"],
        "patient": ["P1", "P1", "P2"],
        "date": ["2021-03-01", "2021-04-01", "2021-03-05"],
        "view": ["PA", "LL", "AP"],
        "findings": ["Edema", "No finding", "Mass|Edema"],
    },
}
HEADERS = [
    "Spalte",
    "备注",
    "text",
    "label",
    "name",
    "type",
    "x",
    "Effusion",
    "annotator",
    "day",
    "Path",
    "title",
]
CELLS = [
    ["1", "0", "1"],
    ["a", "b", "c"],
    ["It was seen today in the clinic."] * 3,
    ["", "", ""],
    ["[1]", "2", "{}"],
]
FILES = {
    "notes.txt": "Sent on Monday.",
    "info.json": '{"version": 2}',
    "extra.csv": "a,b\n1,2",
    "more/logo.png": png(9),
    "data.bin": b"\0\1",
    ".hidden": "x",
}


def written(folder, task, columns, files=()):
    images = {f"{name}.png": png(at) for at, name in enumerate("abc") if task == "patients"}
    root = write_files(
        Path(tempfile.mkdtemp(dir=folder)), images | {name: FILES[name] for name in files}
    )
    table = pd.DataFrame(
        zip(*(cells for _, cells in columns), strict=True), columns=[h for h, _ in columns]
    )
    table.to_csv(root / "table.csv", index=False)
    return root


def outcome(result, columns):
    items = result.imported.items.reindex(columns=columns).astype("str").to_numpy().tolist()
    return sorted(map(str, items)), sorted(map(str, result.imported.labels.to_numpy().tolist()))


def fates(result):
    table = result.reading.account.table()
    return {(row.kind, row.name): (row.outcome, row.detail) for row in table.itertuples()}


@pytest.fixture(scope="module", params=TABLES)
def unchanged(request, tmp_path_factory):
    task = request.param
    return task, read(task, written(tmp_path_factory.mktemp(task), task, TABLES[task].items()))


@settings(max_examples=30, phases=[Phase.generate])
@given(data=st.data())
def test_changed_columns_and_files_give_the_same_or_stop_or_are_named(tmp_path, unchanged, data):
    task, before = unchanged
    own = TABLES[task].items()
    renamed = data.draw(
        st.dictionaries(st.sampled_from([*TABLES[task]]), st.sampled_from(HEADERS), max_size=1)
    )
    added = data.draw(st.dictionaries(st.sampled_from(HEADERS), st.sampled_from(CELLS), max_size=2))
    columns = {renamed.get(header, header): cells for header, cells in own}
    columns = data.draw(st.permutations([*(added | columns).items()]))
    files = data.draw(st.sets(st.sampled_from([*FILES]), max_size=2))
    root = written(tmp_path, task, columns, sorted(files))
    try:
        after = read(task, root)
    except UserError:
        assert renamed or added or files, "another order of columns is no reason to stop"
        return
    now, then = fates(after), fates(before)
    on_disk = {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}
    assert {name for kind, name in now if kind == "files"} == on_disk
    entries = [each for each in after.reading.account.entries if each.file == "table.csv"]
    assert sorted(n for e in entries if e.kind == "columns" for n in e.names) == sorted(
        dict(columns)
    )
    assert sum(each.count for each in entries if each.kind == "rows") == 3
    if outcome(after, before.imported.items.columns) != outcome(
        before, before.imported.items.columns
    ):
        # Something new was read as part of the result, or a renamed column is read otherwise.
        is_read = any(
            fate[0] == "read"
            for key, fate in now.items()
            if key not in then and key[1] not in renamed.values()
        )
        assert is_read or any(
            now["columns", new] != then.get(("columns", old)) for old, new in renamed.items()
        )


def test_the_command_and_python_give_the_account(workspace, tmp_path):
    table = "Ward 3\nimage,patient,label,bed\na.png,1,1,4\na.png,1,1,4\nb.png,2,0,5\n"
    folder = write_files(
        tmp_path / "in", {"list.csv": table, "a.png": png(1), "b.png": png(2), "c.png": png(3)}
    )
    assert workspace.check_import("patients", folder, name="t").doubts[0].doubt.key == "finding"
    with pytest.raises(UserError, match="--assume finding=NAME"):
        workspace.import_dataset("patients", folder, name="t")
    printed = cli(
        workspace.folder, "import", "patients", folder, "--name", "t", "--assume", "finding=edema"
    ).stdout
    for line in [
        "list.csv: columns read: image → image, patient → patient, label → finding:edema.",
        "list.csv: columns kept as text: bed.",
        "list.csv: rows read: 2.",
        "list.csv: rows not read: 1, at line 1 (above the header).",
        "list.csv: rows not read: 1, at line 4 (the same as an earlier row).",
        "Not read: c.png (no row that was read names it).",
        "Images of unrecorded view, read as frontal: 2.",
        "labels=finding edema: present",
    ]:
        assert printed.count(line) == 1, printed
    options = {"assume": {"finding": "edema", "colour": "red"}}
    dataset = workspace.import_dataset("patients", folder, name="t", **options)
    assert str(dataset.import_account) in printed
    assert any("no doubt called “colour”" in note for note in dataset.import_notes)
    json.dumps(
        workspace.check_import("patients", folder, name="t", **options).model_dump(mode="json")
    )


@pytest.mark.usefixtures("both_databases")
def test_annotators_votes_are_reviewed_changed_and_taken_back(workspace, tmp_path):
    def bring(*rows, **options):
        lines = [f"{key},问{key},答{key},{label},{person}" for key, label, person in rows]
        (path := tmp_path / "a.csv").write_text(
            "\n".join(["id,question,answer,label,annotator", *lines])
        )
        return workspace.import_dataset("qa", path, name="t", **options)

    def votes():
        return {(row.item, row.person): row.value for row in dataset.review.votes().itertuples()}

    first = ("1", 1, "ann"), ("1", 0, "bo"), ("2", 0, "ann"), ("2", 0, "bo")
    dataset = bring(*first)
    join(dataset, "ann", "annotator")
    assert [case.votes for case in dataset.review.cases()] == [
        {"ann (imported)": "match", "bo (imported)": "no_match"}
    ]
    assert dataset.labels()[["item", "value"]].dropna().to_numpy().tolist() == [["2", "no_match"]]
    before, events = votes(), len(dataset.history())
    assert len(bring(*first).history()) == events

    second = ("1", 1, "ann"), ("1", 1, "bo"), ("3", 1, "bo")
    with pytest.raises(ConflictError, match=r"1, match \(bo\): “no_match” → “match”"):
        bring(*second)
    bring(*second, replace=True)
    assert votes() == before | {("1", "bo (imported)"): "match", ("3", "bo (imported)"): "match"}
    workspace.undo_import("t")
    assert votes() == before
    for run in dataset.runs.active():
        dataset.runs.cancel(run.id)
    workspace.undo_import("t")
    assert not workspace.datasets()


def test_the_first_items_show_lists_and_labels_in_words(workspace, tmp_path):
    lines = ["1|t|Coumadin or warfarin, and heparin.", "1|a|None."]
    lines += [
        f"1\t{at}\t{at + 8}\t{name}\tChemical\tD1"
        for at, name in ((0, "Coumadin"), (12, "warfarin"))
    ]
    lines += ["1\t26\t33\theparin\tChemical\tD2"]
    folder = write_files(tmp_path / "in", {"a.PubTator.txt": "\n".join(lines)})
    first, second = workspace.check_import("entities", folder, name="t").account.examples
    assert {first["name"], first["aliases"]} == {"Coumadin", "warfarin"}
    assert (second["aliases"], second["labels"]) == ("", "class Chemical: member")
