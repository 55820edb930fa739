import pandas as pd
import pytest

from core.common.errors import UserError
from medrounds import joining
from medrounds.models import tainted
from medrounds.workspace import ForbiddenError
from tests.joining.conftest import SECRET, snapshot_of
from tests.support import cancel_waiting_runs, cli
from tests.team.people import join


def sentences_of(corpus, entity):
    known = corpus.lookup()
    spans = known.corpus.spans_of(known.corpus.rows[known.resolve(entity)])
    return [(known.corpus.sentences[at], start, end) for at, start, end in spans]


def files_holding(workspace, word):
    def text(path):
        return (
            pd.read_parquet(path).to_csv().encode()
            if path.suffix == ".parquet"
            else path.read_bytes()
        )

    return [p for p in workspace.folder.rglob("*") if p.is_file() and word.encode() in text(p)]


def test_answers_and_a_term_list_become_a_corpus_with_its_classes(pairs, term_list):
    corpus = joining.make_corpus(pairs, "drugs", terms=term_list, texts="answers")
    assert corpus.items()["name"].tolist() == ["阿莫西林", "头孢克肟", "warfarin"]
    assert sentences_of(corpus, "头孢克肟") == [("头孢克肟要按疗程服用。", 0, 4)]
    assert corpus.terms("抗生素") == ["阿莫西林", "阿莫仙", "头孢克肟", "世福素"]
    assert joining.corpora_of(pairs) == [corpus]


def test_without_a_list_the_graph_gives_the_terms(pairs):
    assert joining.make_corpus(pairs, "all").items()["name"].tolist() == ["感冒"]


def test_reports_give_findings_and_phrases_that_recur_but_no_rare_words(ward):
    corpus = joining.make_corpus(ward, "findings")
    assert set(corpus.items()["name"]) == {"pneumothorax", "rib deformity", "old rib deformities"}
    assert len(sentences_of(corpus, "rib deformities")) == 6
    assert sentences_of(corpus, "pneumothorax") == [("No pneumothorax.", 3, 15)]
    assert not corpus.items()["id"].str.contains("rib|pneumo").any()
    assert "mrn" not in corpus.table("sentences").to_csv()


def test_making_it_again_reads_corrected_reports_and_keeps_judgements(ward, term_list):
    corpus = joining.make_corpus(ward, "findings", terms=term_list)
    corpus.judge("mine", "granuloma", "member")
    ward.correct_report(ward.visits("mrn-1")["item"][0], "A calcified granuloma.")
    corpus = joining.make_corpus(ward, "findings", terms=term_list)
    assert [s[0] for s in sentences_of(corpus, "granuloma")][1] == "A calcified granuloma."
    assert corpus.terms("mine") == ["granuloma", "granulomata"]


def test_refusals_make_nothing(terms, pairs, ward, tmp_path):
    (unseen := tmp_path / "unseen.txt").write_text("zebra\n")
    for source, name, options, message in [
        (terms, "new", {}, "not from entities"),
        (pairs, "terms", {}, "Choose another name"),
        (pairs, "ward", {}, "Choose another name"),
        (pairs, "new", {"terms": unseen}, "None of the terms"),
        (pairs, "new", {"terms": tmp_path / "missing"}, "no term list"),
        (ward, "new", {"texts": "answers"}, "one of: reports"),
    ]:
        with pytest.raises(UserError, match=message):
            joining.make_corpus(source, name, **options)
    with pytest.raises(ForbiddenError):
        joining.make_corpus(join(ward, "ann", "owner"), "new")
    assert len(ward.workspace.datasets()) == 3


def test_a_role_in_the_source_gives_none_in_its_corpus(ward):
    joining.make_corpus(ward, "findings")
    assert joining.corpora_of(join(ward, "ann", "owner")) == []


@pytest.mark.parametrize("through_a_file", [False, True])
def test_erasing_a_patient_reaches_the_corpus_and_its_snapshots(
    ward, term_list, tmp_path, through_a_file
):
    corpus = joining.make_corpus(ward, "findings", terms=term_list)
    snapshot = snapshot_of(corpus)
    if through_a_file:
        path = corpus.export(tmp_path / "corpus.zip")
        ward.workspace.import_dataset("entities", path, name="findings")
    assert SECRET in snapshot.table("sentences")["text"].tolist()

    erased = join(ward, "ann", "owner").erase("mrn-1")

    assert any("corpora" in note for note in erased.notes)
    assert files_holding(ward.workspace, "Zanzibar") == []
    assert sentences_of(corpus, "granuloma") == [("No granuloma.", 3, 12)]
    assert sentences_of(corpus, "coin lesion") == [("A coin lesion in the left base.", 2, 13)]
    assert snapshot.table("sentences").equals(corpus.table("sentences"))


def test_erasing_the_source_erases_its_corpora_and_no_other(terms, ward, term_list):
    joining.make_corpus(ward, "findings", terms=term_list)
    cancel_waiting_runs(ward.workspace)
    assert files_holding(ward.workspace, "Zanzibar")
    join(ward, "ann", "owner").erase()
    assert [each.name for each in ward.workspace.datasets()] == ["terms"]
    assert files_holding(ward.workspace, "Zanzibar") == []


def test_the_command_line_makes_a_corpus(ward):
    made = cli(ward.workspace.folder, "make-corpus", "ward", "--name", "findings")
    assert "Entities: 3." in made.stdout, made.stderr


def test_erasing_with_models_prunes_the_corpus_versions_that_read_the_patient(ward, term_list):
    corpus = joining.make_corpus(ward, "findings", terms=term_list, discover=True)
    cancel_waiting_runs(ward.workspace)
    corpus.train(quick=True)
    assert any("keep their weights: 1" in note for note in ward.erase("mrn-1").notes)
    assert files_holding(ward.workspace, "anzibar") == []
    assert len(corpus.expand(["granuloma"])) == corpus.item_count() - 1
    assert tainted.affected(corpus) == [corpus.models.live()]
    ward.erase("mrn-2", models=True)
    assert corpus.models.live() is None
    assert corpus.models.version(1).pruned
