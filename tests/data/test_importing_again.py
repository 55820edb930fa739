"""A second import replaces nothing unasked, keeps labels with their content, and can be undone."""

import json
from datetime import datetime

import pandas as pd
import pytest
import sqlalchemy as sa
from openpyxl import Workbook

from core.common.progress import silent
from medrounds import UserError
from medrounds.data.importing import Import, preview
from medrounds.data.importing.conflicts import ConflictError
from medrounds.store import schema
from tests.data.files import held_labels, png, write_files
from tests.support import cli
from tests.team.people import join

on_both = pytest.mark.usefixtures("both_databases")
LONG_AGO = datetime(2000, 1, 1)
PAIRS = ["1,咳嗽吃什么,可以吃梨,1", "2,咳嗽吃什么,骨折要固定,0", "3,头痛怎么办,多休息,1"]


@pytest.fixture
def bring(workspace, tmp_path):
    """Imports some files, or the lines of one table of pairs, into the data set “t”."""

    def bring(files, task="qa", header="id,question,answer,label", **options):
        if isinstance(files, list):
            files = {"pairs.csv": "\n".join([header, *files])}
        bring.folder = write_files(tmp_path / f"batch{len(list(tmp_path.glob('batch*')))}", files)
        return workspace.import_dataset(task, bring.folder, name="t", progress=silent, **options)

    return bring


def everything(dataset):
    return dataset.items().to_dict("records"), held_labels(dataset), dataset.table_names()


def refused(bring, *files, **options):
    with pytest.raises(ConflictError, match="--add or --replace") as raised:
        bring(*files, **options)
    return raised.value.conflicts


def films(shades):
    return {f"{at}.png": png(shade) for at, shade in enumerate(shades)}


@on_both
def test_other_patients_under_the_same_file_names_are_added_beside(workspace, bring):
    ward = bring(films(range(10)), "patients")
    ward.judge("0.png", "pneumothorax", "present")
    ward.correct_report("0.png", "Left pneumothorax.")
    before = everything(ward)
    conflicts = refused(bring, second := films(range(20, 24)), "patients")
    assert (conflicts.other_items, conflicts.judged_items) == (4, 1)
    assert everything(ward) == before

    for _ in range(2):
        bring(second, "patients", add=True)
        items = ward.items()
        assert (len(items), items["patient"].nunique()) == (14, 14)
        assert items["id"][10] == "0.png~2" and held_labels(ward) == before[1]
    bring(second, "patients")
    assert len(workspace.imports("t")) == 2
    workspace.undo_import("t")
    assert everything(ward) == before


def test_a_later_visit_under_a_used_file_name_stays_with_its_patient(bring):
    def visit(shade, month):
        rows = [f"{n}.png,P1,2021-0{month}-0{n + 1}" for n in range(2)]
        return films([shade, shade + 1]) | {
            "manifest.csv": "\n".join(["image,patient,date", *rows]),
            "progression.csv": "image,prior,progression\n1.png,0.png,stable",
        }

    bring(visit(1, 1), "patients")
    table = bring(visit(5, 2), "patients", add=True).labelled_items()
    assert set(table["patient"]) == {"P1"}
    assert [each[0]["prior"] for each in table["progression"].dropna()] == ["0.png", "0.png~2"]


@on_both
def test_a_vote_stays_with_the_text_that_was_judged(workspace, bring):
    pairs = bring(PAIRS)
    pairs.queues.create("q", "match", overlap=0, hides_model=False)
    pairs.judge("1", "no_match")
    before = everything(pairs)
    [example] = refused(bring, edited := ["1,咳嗽吃什么,少抽烟,", *PAIRS[1:]]).examples
    assert (example.item, example.before, example.after) == ("1", "可以吃梨", "少抽烟")

    bring(edited, replace=True)
    assert pairs.texts("1") == ("咳嗽吃什么", "少抽烟") and pairs.labels(among=["1"]).empty
    assert pairs.history("1").empty and set(pairs.history()["lane"]) == {"import"}
    done = sa.select(sa.func.count()).where(schema.ticket.c.is_done)
    assert workspace.database.scalar(done) == 0
    pairs.judge("1", "match")
    workspace.undo_import("t")
    assert everything(pairs) == before and workspace.database.scalar(done) == 1

    bring(edited, replace=True)
    assert pairs.own_answers("match") == {"1": "match"} and pairs.texts("1")[1] == "少抽烟"


def test_a_progression_goes_when_its_prior_is_replaced(workspace, bring):
    manifest = {"manifest.csv": "image,patient,order\n0.png,P,1\n1.png,P,2"}
    ward = bring(films([1, 2]) | manifest, "patients")
    ward.judge_progression("1.png", "0.png", "effusion", "stable")
    ward.judge_progression("1.png", "0.png", "effusion", "worsening")
    before = everything(ward)
    bring(films([3, 2]) | manifest, "patients", replace=True)
    assert held_labels(ward) == {}
    ward.undo()
    assert held_labels(ward) == {}
    workspace.undo_import("t")
    assert everything(ward) == before


def test_a_file_that_was_numbered_anew_finds_its_own_items(bring):
    pairs = bring(PAIRS)
    pairs.judge("1", "no_match")
    shifted = ["1,新问题,新回答,0", *(f"{int(row[0]) + 1}{row[1:]}" for row in PAIRS)]
    bring(shifted, replace=True)
    assert pairs.items()["id"].tolist() == ["1", "2", "3", "1~2"]
    assert pairs.own_answers("match") == {"1": "no_match"} and pairs.texts("1")[1] == "可以吃梨"


@on_both
def test_flipped_and_blanked_labels_are_counted(workspace, bring):
    pairs = bring(PAIRS)
    before = everything(pairs)
    changed = ["1,咳嗽吃什么,可以吃梨,0", "2,咳嗽吃什么,骨折要固定,1", "3,头痛怎么办,多休息,"]
    conflicts = refused(bring, changed)
    assert (conflicts.changed_labels, conflicts.cleared_labels) == (2, 1)
    assert "Imported labels that these files change: 2." in bring(changed, add=True).import_notes[1]
    bring([row.rpartition(",")[0] for row in PAIRS], header="id,question,answer")
    assert everything(pairs) == before

    notes = bring(changed, replace=True).import_notes
    assert notes == ["Imported labels changed: 2. Imported labels cleared: 1."]
    assert held_labels(pairs) == {("1", "match"): "no_match", ("2", "match"): "match"}
    assert pairs.answers("match")["value"].isna().tolist() == [False, False, True]
    workspace.undo_import("t")
    assert everything(pairs) == before


def test_the_commands_say_what_changes_and_take_it_back(workspace, bring):
    bring(PAIRS)
    refused(bring, ["1,咳嗽吃什么,可以吃梨,0", "2,咳嗽吃什么,骨折要固定,1"])
    command = [workspace.folder, "import", "qa", bring.folder, "--name", "t"]
    assert "Imported labels that these files change: 2." in cli(*command, "--check").stdout
    assert "--add or --replace" in cli(*command).stderr
    assert "Imported labels changed: 2." in cli(*command, "--replace").stdout
    assert "Import 2 was taken back" in cli(workspace.folder, "undo-import", "t").stdout
    listed = json.loads(cli(workspace.folder, "imports", "t", "--json").stdout)
    assert [(each["labels_changed"], each["undone"]) for each in listed] == [(0, False), (2, True)]


def test_only_what_was_shown_is_replaced(workspace, bring):
    bring(PAIRS)
    seen = refused(bring, ["1,咳嗽吃什么,可以吃梨,0"])
    write_files(bring.folder, {"pairs.csv": "id,question,answer,label\n3,头痛怎么办,多休息,0"})
    with (
        Import(workspace, "qa", bring.folder, "t", {"replace": True}, silent) as files,
        pytest.raises(UserError, match="changed since the check"),
    ):
        files.save(seen=seen)


def test_a_mapping_is_remembered_until_its_import_is_taken_back(workspace, bring):
    rows, header = ["7,甲,乙,丙,1", "8,丁,戊,己,0"], "Nr,question,answer,Final,label"
    pairs = bring(rows, header=header, columns={"id": "Nr", "answer": "Final"})
    before = everything(pairs)
    assert "answer=Final, id=Nr" in " ".join(bring(rows, header=header).import_notes)
    assert everything(pairs) == before
    bring(rows, header=header, columns={"answer": "answer"}, replace=True)
    workspace.undo_import("t")
    bring(rows, header=header)
    assert everything(pairs) == before
    assert bring(PAIRS).item_count() == 5


@pytest.mark.parametrize("target", ["out.csv", "out.zip"])
@pytest.mark.parametrize("is_undone_first", [False, True])
def test_an_export_brings_no_vote_back_as_an_imported_label(
    workspace, bring, tmp_path, target, is_undone_first
):
    graph = {"graph.csv": "head,relation,tail\n咳嗽,宜吃,梨\n咳嗽,忌,烟"}
    table = "\n".join(["id,question,answer,label", *PAIRS, "4,发烧怎么办,多喝水,"])
    pairs = bring({"pairs.csv": table} | graph)
    before, ann = everything(pairs), join(pairs, "ann", "reviewer")
    for key, judgement in {"1": "hard_negative", "3": "no_match", "4": "match"}.items():
        ann.judge(key, judgement)
    ann.mark_keyword("2", "咳嗽")
    ann.add_triple(("咳嗽", "宜吃", "粥"))
    pairs.judge("3", "match")
    pairs.export(tmp_path / target)
    if is_undone_first:
        pairs.review.undo_person("ann", LONG_AGO)
    workspace.import_dataset("qa", tmp_path / target, name="t", add=is_undone_first)
    if not is_undone_first:
        pairs.review.undo_person("ann", LONG_AGO)
    assert everything(pairs) == before


@pytest.mark.parametrize("target", ["out.csv", "out.zip"])
def test_an_export_of_patients_brings_no_correction_back(workspace, bring, tmp_path, target):
    rows = ["0.png,P,1,PA,Clear.,Effusion", "1.png,P,1,LL,,", "2.png,P,2,PA,Worse.,"]
    manifest = "\n".join(["image,patient,order,view,report,findings", *rows])
    ward = bring(films([1, 2, 3]) | {"manifest.csv": manifest}, "patients")
    before, ann = everything(ward), join(ward, "ann", "annotator")
    ann.judge("0.png", "effusion", "absent")
    ann.judge("0.png", "nodule", "present")
    ann.judge_progression("2.png", "0.png", "effusion", "stable")
    ann.draw("2.png", "a spot", [0, 0, 2, 2])
    ann.correct_report("0.png", "A nodule.")
    ann.correct_view("0.png", "lateral")
    ann.correct_view("1.png", "frontal")
    workspace.import_dataset("patients", ward.export(tmp_path / target), name="t")
    ward.review.undo_person("ann", LONG_AGO)
    assert everything(ward) == before


@pytest.mark.parametrize("target", ["out.csv", "out.zip"])
def test_an_export_of_entities_brings_no_correction_back(workspace, bring, tmp_path, target):
    terms = "name,class\nwarfarin,x\nCoumadin,y\nheparin,x\ncold,"
    files = {"terms.csv": terms, "a.txt": "Warfarin or Coumadin. Heparin. A cold. Cold hands."}
    drugs = bring(files, "entities")
    before, ann = everything(drugs), join(drugs, "ann", "reviewer")
    ann.judge("x", "heparin", "not_member")
    ann.judge("New", "Coumadin", "member")
    ann.merge_entities("Coumadin", "warfarin")
    ann.split_entity("cold", "common cold", [2])
    facts = {name: value for name, value in drugs.facts().items() if name in ("class-name:x",)}
    workspace.import_dataset("entities", drugs.export(tmp_path / target), name="t")
    drugs.review.undo_person("ann", LONG_AGO)
    assert (held_labels(drugs), drugs.table_names()) == before[1:]
    assert drugs.items()["aliases"].tolist() == [[]] * 5
    assert drugs.facts() == facts | {"class-name:y": "y"}


def test_a_second_corpus_with_the_same_numbers_is_added_whole(workspace, bring):
    def corpus(word, title):
        records = {
            "entities": {"id": 1, "name": word},
            "sentences": {"text": word, "mentions": [{"entity": 1, "start": 0, "end": 4}]},
            "classes": {"id": "c", "name": title, "members": [1]},
        }
        return {f"{name}.jsonl": json.dumps(record) for name, record in records.items()}

    terms = bring(corpus("iron", "Minerals"), "entities")
    before = everything(terms), terms.facts()
    assert refused(bring, corpus("gout", "Diseases"), "entities").table_rows["sentences"] == 1
    for _ in range(2):
        bring(corpus("gout", "Diseases"), "entities", add=True)
        assert (terms.terms("Minerals"), terms.terms("Diseases")) == (["iron"], ["gout"])
        assert terms.table("sentences")["text"].tolist() == ["iron", "gout"]
        mentions = terms.table("mentions")[["sentence", "entity"]]
        assert mentions.to_numpy().tolist() == [[0, "1"], [1, "1~2"]]
    terms.merge_entities("iron", "gout")
    workspace.undo_import("t")
    assert (everything(terms), terms.facts()) == before

    bring({"terms.csv": "id,name\n1,zinc"}, "entities", replace=True)
    assert terms.table("mentions").empty and held_labels(terms) == {}


def test_a_graph_loses_no_triple_unasked(workspace, bring):
    def with_graph(*tails):
        graph = "\n".join(["head,relation,tail", *(f"咳嗽,宜吃,{tail}" for tail in tails)])
        return {"pairs.csv": "\n".join(["id,question,answer,label", *PAIRS]), "graph.csv": graph}

    def tails(dataset):
        return "".join(dataset.table("graph")["tail"])

    bring(with_graph(*"梨"))
    assert tails(bring(with_graph(*"梨粥"))) == "梨粥"
    assert refused(bring, with_graph(*"蜜")).table_rows == {"graph": 2}
    assert tails(bring(with_graph(*"蜜"), add=True)) == "梨粥蜜"
    assert tails(pairs := bring(with_graph(*"蜜"), replace=True)) == "蜜"
    workspace.undo_import("t")
    assert tails(pairs) == "梨粥蜜"


def test_labels_for_scoring_stay_out_of_training_and_in_the_reference(bring):
    pairs = bring(PAIRS, reference=True)
    assert refused(bring, PAIRS).scoring_labels == 3
    bring(["4,发烧怎么办,多喝水,0"], reference=True)
    assert pairs.table("reference")["item"].tolist() == [*"1234"] and held_labels(pairs) == {}


def test_no_import_puts_a_patient_into_two_splits(workspace, bring):
    def batch(name, split):
        return {name: png(ord(name[0])), "manifest.csv": f"image,patient,split\n{name},P,{split}"}

    ward = bring(batch("a.png", "train"), "patients")
    [example] = refused(bring, batch("b.png", "test"), "patients").examples
    assert (example.what, example.before, example.after) == ("split", "train", "test")
    for choice, split in {"add": "train", "replace": "test"}.items():
        bring(batch("b.png", "test"), "patients", **{choice: True})
        assert ward.items()["split"].tolist() == [split, split]
        workspace.undo_import("t")
        assert ward.items()["split"].tolist() == ["train"]


def test_the_first_import_goes_with_its_data_set_unless_people_worked_on_it(workspace, bring):
    bring(PAIRS)
    workspace.undo_import("t")
    assert not workspace.datasets()
    bring(PAIRS).judge("1", "match")
    with pytest.raises(UserError, match="erase the data set"):
        workspace.undo_import("t")
    with pytest.raises(UserError, match="that is number 1"):
        workspace.undo_import("t", 2)
    assert not preview(workspace, "qa", bring.folder, "t", {}).conflicts


@on_both
def test_an_erasure_reaches_what_imports_set_aside(workspace, bring):
    def batch(**patients):
        rows = [f"{name}.png,{patient},Effusion" for name, (patient, _) in patients.items()]
        images = {f"{name}.png": png(shade) for name, (_, shade) in patients.items()}
        return images | {"manifest.csv": "\n".join(["image,patient,findings", *rows])}

    def is_named(patient):
        rows = (workspace.database.rows(table.select()) for table in schema.metadata.sorted_tables)
        tables = map(pd.read_parquet, workspace.files.root.rglob("*.parquet"))
        return patient in repr(list(rows)) + "".join(table.to_csv() for table in tables)

    ward = bring(
        batch(a=("Ann", 1), b=("Bob", 2), cat=("Cat", 3), e=("Eve", 6)), "patients", reference=True
    )
    bring(batch(a=("Dan", 4), b=("Bert", 2), e=("Eve", 7)), "patients", replace=True)
    for patient in ("Ann", "Bob", "Cat"):
        assert is_named(patient)
        ward.erase(patient)
        assert not is_named(patient)
    assert not is_named("cat.png")
    assert ward.items()["patient"].tolist() == ["Bert", "Dan", "Eve"]
    workspace.undo_import("t")
    assert ward.items()["patient"].tolist() == ["Bert", "Eve"]
    ward.erase()
    assert not workspace.database.rows(schema.item.select())
    assert not list(workspace.files.root.rglob("*.png"))


def test_a_batch_of_matches_brings_no_sampled_negative_beside_real_ones(bring):
    matches = [f"m{at},问题{at},回答{at},1" for at in range(20)]
    bring(PAIRS)
    pairs = bring(matches)
    assert pairs.item_count() == 23 and "sampled" not in " ".join(pairs.import_notes)


def test_a_cell_that_is_merged_downwards_holds_in_each_row(workspace, tmp_path):
    book = Workbook()
    rows = [["question", "answer", "label", "more"], [None, None, None, "notes"]]
    for row in [[], *rows, ["甲", "乙", 0], [None, "丙"], ["丁", "戊", 1]]:
        book.active.append([None, *row])
    for cells in ("B2:B3", "C2:C3", "D2:D3", "B4:B5", "D4:D5"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "pairs.xlsx")
    table = workspace.import_dataset("qa", tmp_path / "pairs.xlsx", name="t").labelled_items()
    read = table[["question", "answer", "label"]].to_numpy().tolist()
    assert read == [["甲", "乙", 0], ["甲", "丙", 0], ["丁", "戊", 1]]


def test_a_list_can_give_terms_a_further_class_and_a_blank_is_asked_about(bring):
    def listed(*rows):
        return {"terms.csv": "\n".join(["name,class", *rows])}, "entities"

    bring(*listed("iron,minerals", "gout,diseases"))
    assert len(held_labels(bring(*listed("iron,supplements")))) == 3
    assert refused(bring, *listed("gout,")).cleared_labels == 1
    assert refused(bring, *listed("iron,supplements", "gout,diseases")).cleared_labels == 1


def test_what_was_said_of_a_visit_goes_when_its_lateral_is_replaced(workspace, bring):
    manifest = {"manifest.csv": "image,patient,order,view\n0.png,P,1,PA\n1.png,P,1,LL"}
    ward = bring(films([1, 2]) | manifest, "patients")
    ward.judge("1.png", "nodule", "present")
    ward.draw("0.png", "mass", [0, 0, 2, 2])
    before = everything(ward)
    bring(films([1, 3]) | manifest, "patients", replace=True)
    assert list(held_labels(ward)) == [("0.png", "box:mass")]
    ward.judge("1.png", "edema", "absent")
    workspace.undo_import("t")
    assert everything(ward) == before
