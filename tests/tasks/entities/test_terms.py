"""Adding, rejecting and correcting terms, and what exports and imports make of that."""

import json

import pytest

from core.multiexpan.non_terms import blamed_edges, handicaps
from medrounds import UserError
from tests.data.files import write_files

NOTES = {
    "a.txt": "Severe hepatitis followed warfarin.\n\nA pace maker was placed. Nothing else.",
    "b.txt": "Two Pace-makers failed on heparin. She had severe hepatitis.",
    "terms.txt": "warfarin\nheparin\nsevere hepatitis",
}


@pytest.fixture
def notes(workspace, tmp_path):
    return workspace.import_dataset("entities", write_files(tmp_path / "in", NOTES), name="notes")


def sentences(dataset, name):
    corpus = dataset.lookup().mentioned
    spans = corpus.spans_of(corpus.rows[dataset.lookup().resolve(name)])
    return [corpus.sentences[row][start:end] for row, start, end in spans]


def test_a_phrase_is_counted_added_with_its_mentions_and_taken_back(notes):
    assert notes.count_mentions("pace maker") == (2, 2)
    assert notes.count_mentions("ace") == (0, 0)
    entity = notes.add_term(" pace  maker ")
    assert sentences(notes, "pace maker") == ["pace maker", "Pace-makers"]
    for taken in ("Pace-Maker", "WARFARIN"):
        with pytest.raises(UserError, match="already"):
            notes.add_term(taken)
    with pytest.raises(UserError, match="needs a letter"):
        notes.add_term(" ? ")
    notes.undo()
    assert len(notes.labelled_items()) == 3 and not notes.lookup().named("pace maker")
    assert notes.add_term("pace maker") == entity


def test_correcting_the_edges_hands_the_judgements_to_the_right_phrase(notes):
    notes.judge("liver", "severe hepatitis", "member")
    notes.correct_term("severe hepatitis", "hepatitis")
    assert notes.terms("liver") == ["hepatitis"]
    assert [span["text"] for span in notes.tagger().spans(NOTES["a.txt"])] == ["hepatitis"]
    notes.undo()
    assert notes.terms("liver") == ["severe hepatitis"]


def test_an_export_keeps_documents_added_terms_non_terms_and_codes(notes, workspace, tmp_path):
    notes.judge("drugs", "warfarin", "member")
    notes.add_term("pace maker", member_of="drugs")
    notes.reject_term("severe hepatitis")
    notes.codes.add(write_files(tmp_path, {"atc.csv": "code,name\nB01,warfarin"}) / "atc.csv")
    notes.codes.link("warfarin", "B01")
    path, before = notes.export(tmp_path / "all.zip"), notes.labelled_items()
    copy = workspace.import_dataset("entities", path, name="copy")
    assert copy.documents()["text"].tolist() == [NOTES["a.txt"], NOTES["b.txt"]]
    columns = ["name", "classes", "not_a_term", "code:atc"]
    assert copy.labelled_items()[columns].equals(before[columns])
    assert sentences(copy, "pace maker") == ["pace maker", "Pace-makers"]
    again = workspace.import_dataset("entities", path, name="notes")
    assert again.labelled_items().equals(before)
    assert sentences(again, "pace maker") == ["pace maker", "Pace-makers"]


def test_a_later_import_that_lists_an_added_term_makes_no_second_one(notes, workspace, tmp_path):
    entity = notes.add_term("pace maker")
    more = {"c.txt": "A third pace maker.", "terms.txt": "Pace maker"}
    workspace.import_dataset(
        "entities", write_files(tmp_path / "more", more), name="notes", add=True
    )
    assert notes.lookup().named("pace maker") == [entity]
    assert len(sentences(notes, "pace maker")) == len(notes.documents()) == 3


def test_a_merged_entity_has_all_its_sentences_until_it_is_separated(notes):
    notes.merge_entities("heparin", into="warfarin")
    assert sentences(notes, "warfarin") == ["warfarin", "heparin"]
    notes.separate_entity("heparin")
    assert sentences(notes, "warfarin") == ["warfarin"]


def test_an_added_term_is_ranked_at_once_and_survives_a_retrain(entities):
    def found():
        return entities.expand(["warfarin", "heparin"], top=40)["name"].tolist()

    entities.add_term("low molecular weight heparin")
    entities.add_term("pulmonary embolism")
    assert "low molecular weight heparin" in found()
    entities.train(quick=True, quick_steps=4)
    assert "low molecular weight heparin" in found()


def test_a_non_term_leaves_every_list_until_it_is_made_a_member(entities):
    first = entities.expand_class("Anticoagulants", top=1)["name"][0]
    entities.reject_term([first, "warfarin"])
    assert first not in entities.expand_class("Anticoagulants", top=500)["name"].tolist()
    assert first not in entities.expand(["heparin"], top=500)["name"].tolist()
    assert "warfarin" not in entities.terms("Anticoagulants")
    entities.judge("Anticoagulants", "warfarin", "member")
    assert "warfarin" in entities.terms("Anticoagulants")


def test_only_the_word_that_spoils_a_phrase_counts_against_others():
    blamed = blamed_edges(["severe hepatitis", "肝炎患者"], {"hepatitis", "肝炎"}.__contains__)
    names = ["severe rash", "viral hepatitis", "severe", "糖尿病患者"]
    assert (handicaps(names, blamed, []) > 0).tolist() == [True, False, False, True]
    assert (
        handicaps(names, blamed, ["severe acute respiratory syndrome"])[0]
        < handicaps(names, blamed, [])[0]
    )


def test_tagged_exports_mark_the_same_mentions_and_keep_each_document_in_one_split(notes, tmp_path):
    with pytest.raises(UserError, match="nothing to tag"):
        notes.export(tmp_path / "none", layout="spans")
    notes.judge("heart devices", "heparin", "member")
    notes.add_term("pace maker", member_of="heart devices")

    def lines(layout):
        files = sorted(notes.export(tmp_path / layout, layout=layout).iterdir())
        return [line for path in files for line in path.read_text().splitlines()]

    documents = {each["id"]: each for each in map(json.loads, lines("spans"))}
    assert {key: each["text"] for key, each in documents.items()} == {
        k: NOTES[k] for k in ("a.txt", "b.txt")
    }
    marked = [d["text"][s["start"] : s["end"]] for d in documents.values() for s in d["spans"]]
    assert sorted(marked) == ["Pace-makers", "heparin", "pace maker"]
    conll = lines("conll")
    assert conll.count("-DOCSTART- -X- O O") == 2 and "Nothing\tO" in conll
    assert sorted(line for line in conll if "devices" in line) == [
        *("Pace-makers\tB-heart_devices", "heparin\tB-heart_devices"),
        *("maker\tI-heart_devices", "pace\tB-heart_devices"),
    ]
    assert sorted(json.loads(line)["pattern"] for line in lines("spacy")) == sorted(marked)


def test_a_merge_into_a_term_that_is_undone_leaves_the_entity_as_it_was(notes):
    notes.judge("drugs", "heparin", "member")
    notes.add_term("pace maker")
    added = notes.history()["request_id"].iloc[-1]
    notes.merge_entities("heparin", into="pace maker")
    notes.undo(added)
    assert notes.terms("drugs") == ["heparin"]
