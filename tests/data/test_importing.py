"""An import is all or nothing, and a second one updates in place."""

import json
import subprocess
import sys

import pandas as pd
import pytest
import sqlalchemy as sa
from PIL import Image

from core.kkbert.questions import LABEL
from medrounds import UserError, Workspace
from medrounds.data.importing import preview, saving
from medrounds.store import schema
from medrounds.workspace import ForbiddenError
from tests.data.files import held_labels, png, write_files, write_zip
from tests.support import cli
from tests.team.people import join

on_both = pytest.mark.usefixtures("both_databases")
SPAN = {"entity": 0, "start": 0, "end": 1}


def state(workspace):
    tables = [each for each in schema.metadata.sorted_tables if each is not schema.audit]
    rows = {table.name: workspace.database.rows(table.select()) for table in tables}
    return rows, sorted(workspace.files.root.rglob("*.png"))


def terms(folder, *rows, header="id,name,class"):
    return write_files(folder, {"terms.csv": "\n".join([header, *rows])}) / "terms.csv"


def test_bad_input_names_file_line_and_cause_and_changes_nothing(
    workspace, drugs, write_corpus, tmp_path
):
    (tmp_path / "outside.png").write_bytes(png(0))
    good = {"id": 0, "name": "warfarin"}
    cases = [
        ("entities", [good, "{oops"], "line 2: not valid JSON"),
        ("entities", [good, "[1]"], "line 2: each line must be one JSON object"),
        ("entities", [good, {"id": 1}], "line 2: the field “name” is not valid"),
        ("entities", [good, good], "line 2: the id “0” is used twice"),
        ("entities", [good | {"images": ["no.png"]}], "line 1: the image “no.png” is missing"),
        ("entities", [good | {"images": ["../outside.png"]}], "line 1: .* lies outside"),
        ("entities", [good | {"images": ["entities.jsonl"]}], "line 1: .* not a readable image"),
        ("sentences", [{"text": "a", "mentions": [SPAN | {"entity": 9}]}], "line 1: .* id “9”"),
        ("sentences", ["", {"text": "a", "mentions": [SPAN | {"end": 2}]}], "line 2: the offsets"),
        ("sentences", [{"text": "\ud800", "mentions": []}], "line 1: .* surrogate"),
        ("classes", [{"id": "c", "members": [9]}], "line 1: there is no entity with the id “9”"),
        ("queries", [{"class": "c", "seeds": [0]}], "line 1: there is no class with the id “c”"),
    ]
    before = state(workspace)
    for at, (file, records, message) in enumerate(cases):
        for name in ("drugs", "new"):
            with pytest.raises(UserError, match=f"{file}.jsonl, {message}"):
                workspace.import_dataset(
                    "entities", write_corpus(str(at), **{file: records}), name=name
                )
    assert state(workspace) == before


def test_bad_rows_are_listed_and_can_be_skipped(workspace, tmp_path):
    path = terms(tmp_path, "1,a,x", "2,,x", "1,b,x", "3,c,x", header="id,Wort,class")
    command = ["import", "entities", path, "--name", "t", "--column", "name=Wort"]
    refused = cli(workspace.folder, *command, "--problems", tmp_path / "problems.csv")
    assert refused.returncode and "terms.csv, line 3: the name is empty" in refused.stderr
    assert pd.read_csv(tmp_path / "problems.csv")["line"].tolist() == [3, 4]
    checked = json.loads(cli(workspace.folder, *command, "--check", "--json").stdout)
    assert (checked["layout"], checked["items"], checked["problems"]) == ("Term list", 2, 2)
    assert not workspace.datasets()
    assert cli(workspace.folder, *command, "--skip-bad-rows").returncode == 0
    assert workspace.dataset("t").items()["name"].tolist() == ["a", "c"]


@on_both
def test_importing_again_updates_in_place_and_keeps_every_label(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "BATCH_ROWS", 3)
    first = terms(tmp_path, "001,a,x", "002,b,x", "003,c,x", "004,d,x")
    dataset = workspace.import_dataset("entities", first, name="t")
    dataset.judge("x", "b", "not_member")
    before = dataset.revision, len(dataset.history()), len(dataset.runs.all())
    workspace.import_dataset("entities", first, name="t")
    assert (dataset.revision, len(dataset.history()), len(dataset.runs.all())) == before

    second = terms(tmp_path, "005,e,y", "002,B,x", "001,a,y", "006,f,")
    found = preview(workspace, "entities", second, "t", {})
    assert (found.new_items, found.changed_items) == (2, 1)
    workspace.import_dataset("entities", second, name="t", replace=True)
    assert dataset.items()["name"].tolist() == ["a", "B", "c", "d", "e", "f"]
    members = [("003", "x"), ("004", "x"), ("001", "y"), ("005", "y")]
    expected = {(item, f"class:{key}"): "member" for item, key in members}
    assert held_labels(dataset) == expected | {("002", "class:x"): "not_member"}
    assert len(workspace.database.rows(schema.dataset.select())) == 1


@on_both
def test_a_changed_label_in_the_file_holds_only_where_nobody_has_answered(workspace, tmp_path):
    def bring(*labels):
        rows = (f"{at},问{at},答{at},{label}" for at, label in enumerate(labels))
        (path := tmp_path / "pairs.csv").write_text("\n".join(["id,question,answer,label", *rows]))
        return workspace.import_dataset("qa", path, name="pairs", replace=True)

    dataset = bring(1, 1, "", 0)
    dataset.judge("1", "match")
    bring(0, 0, 1, 0)
    assert dataset.answers(LABEL)["value"].tolist() == ["no_match", "match", "match", "no_match"]
    dataset.undo()
    assert dataset.answers(LABEL)["value"][1] == "no_match"
    assert dataset.history("0")["seq"].tolist() == [1, 2] and len(dataset.history("3")) == 1


def test_a_term_list_leaves_the_sentences_and_images_that_were_there(workspace, tmp_path):
    files = {"terms.txt": "warfarin", "a.txt": "On warfarin.", "warfarin.png": png(1)}
    archive = write_zip(tmp_path / "all.zip", {f"folder/{k}": v for k, v in files.items()})
    dataset = workspace.import_dataset("entities", archive, name="t")
    workspace.import_dataset(
        "entities", terms(tmp_path, "warfarin,VKA", header="name,alias"), name="t"
    )
    [item] = dataset.items().to_dict("records")
    assert item["aliases"] == ["VKA"]
    assert workspace.files.path(item["images"][0]).read_bytes() == png(1)
    assert dataset.table("sentences")["text"].tolist() == ["On warfarin."]


@on_both
@pytest.mark.parametrize("name", ["drugs", "new"])
def test_nobody_sees_half_an_import_and_labelling_goes_on(
    workspace, drugs, tmp_path, monkeypatch, name
):
    monkeypatch.setattr(saving, "BATCH_ROWS", 4)
    folder = write_files(tmp_path / "more", {"term3.png": png(3)})
    terms(folder, *(f"t{at},term{at},x" for at in range(10)))
    elsewhere = Workspace(workspace.folder)

    def interrupt(stage, done, total):
        if stage == "Saving" and done > 3:
            assert [each.item_count() for each in elsewhere.datasets()] == [6]
            elsewhere.dataset("drugs").judge("c", "heparin", "member")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        workspace.import_dataset("entities", folder, name=name, progress=interrupt)
    rows, images = state(workspace)
    assert (len(rows["dataset"]), len(rows["item"]), images) == (1, 7, [])
    assert held_labels(drugs) == {("1", "class:c"): "member"}


def test_what_a_killed_import_left_is_cleared_by_the_next(workspace, tmp_path):
    path = terms(tmp_path, *(f"{at},term{at},x" for at in range(10)))
    script = f"""
import os
from medrounds import Workspace
from medrounds.data.importing import saving
saving.BATCH_ROWS = 4
die = lambda stage, done, total: stage == "Saving" and done > 3 and os._exit(9)
Workspace({str(workspace.folder)!r}).import_dataset("entities", {str(path)!r}, name="t", progress=die)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    count = sa.select(sa.func.count()).select_from(schema.item)
    assert workspace.database.scalar(count) > 0 and not workspace.datasets()
    assert workspace.import_dataset("entities", path, name="t").item_count() == 10
    assert workspace.database.scalar(count) == 11


def test_an_owner_updates_and_only_an_administrator_creates(drugs, tmp_path):
    path = terms(tmp_path, "9,edoxaban,")
    owner, reviewer = (join(drugs, role[:3], role).workspace for role in ("owner", "reviewer"))
    for who, name in [(owner, "new"), (reviewer, "drugs")]:
        with pytest.raises(ForbiddenError):
            who.import_dataset("entities", path, name=name)
        with pytest.raises(ForbiddenError):
            preview(who, "entities", path, name, {})
    assert owner.import_dataset("entities", path, name="drugs").item_count() == 7


def test_a_link_that_leads_out_of_the_folder_is_refused(workspace, tmp_path):
    folder = write_files(tmp_path / "corpus", {"terms.txt": "secret"})
    (tmp_path / "private.txt").write_text("A secret.")
    (folder / "note.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(UserError, match=r"note.txt: is a link that leads outside"):
        workspace.import_dataset("entities", folder, name="t")


@pytest.mark.parametrize(
    ("task", "table"), [("entities", "name,image\na,{}"), ("patients", "patient,image\n1,{}")]
)
def test_100_megapixels_are_read_and_an_image_past_the_limit_is_not(
    workspace, tmp_path, task, table
):
    for side in (10_000, 13_100):
        Image.new("1", (side, side)).save(tmp_path / f"{side}.png")
        (tmp_path / f"{side}.csv").write_text(table.format(f"{side}.png"))
    assert preview(workspace, task, tmp_path / "10000.csv", "t", {}).images == 1
    with pytest.raises(UserError, match="than the limit of 170"):
        workspace.import_dataset(task, tmp_path / "13100.csv", name="t")


def test_a_new_image_joins_its_patients_split(workspace, tmp_path):
    write_files(tmp_path, {"a.png": png(1), "b.png": png(2)})
    for at, split in enumerate(["dev", "test"]):
        for table in (f"image,patient,split\na.png,7,{split}", "image,patient\nb.png,7"):
            (path := tmp_path / "list.csv").write_text(table)
            dataset = workspace.import_dataset("patients", path, name=str(at))
        assert dataset.items()["split"].tolist() == [split, split]
