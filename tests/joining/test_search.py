import json
import string

import pytest

from core.common.errors import UserError
from medrounds import joining
from medrounds.task import Task
from medrounds.tasks.patients.search import ReportTexts
from tests.support import cli
from tests.team.people import join


@pytest.fixture
def joined(workspace, terms, pairs, ward):
    return workspace


def ids(workspace, text, kind):
    found = joining.search(workspace, text)
    return found["id"][found["kind"] == kind].tolist()


def test_one_search_finds_entities_classes_pairs_and_reports(joined):
    assert set(joining.search(joined, "抗生素")["kind"]) == {"class", "pair"}
    found = joining.search(joined, "Granuloma")
    assert found[["dataset", "text", "denied"]].values.tolist() == [
        ["terms", "granuloma", False],
        ["ward", "Granuloma from keeping pigeons in Zanzibar.", False],
        ["ward", "No granuloma.", True],
    ]


def test_a_name_also_finds_its_aliases_and_wrong_answers_come_last(joined):
    assert ids(joined, "阿莫西林", "pair") == ["q1", "q2"]
    assert ids(joined, "世福素", "pair") == ["q3", "q2"]
    assert len(ids(joined, "pulmonary nodule", "report")) == 1


def test_words_match_in_any_order_case_and_width(joined):
    assert ids(joined, "warfarin x RAY", "pair") == ids(joined, "ｘ－ｒａｙ", "pair") == ["q4"]
    assert ids(joined, "warfarn", "entity") == ["warfarin"]


def test_ids_and_labelled_findings_are_found(joined, ward):
    item = ward.visits("mrn-3")["item"][0]
    ward.judge(item, "effusion", "present")
    assert ids(joined, "MRN-3", "report") == ids(joined, "pleural effusions", "label") == [item]
    assert ids(joined, "q3", "pair") == ["q3"]


def test_any_text_is_searched_as_text(joined):
    for text in [*string.punctuation, "\\Q", "[a", "\0", "\ud83d", "İ", "", " - "]:
        assert len(joining.search(joined, text)) <= 12
    assert ids(joined, "*now*", "pair") == ["q4"]
    assert joining.search(joined, ".*").empty
    with pytest.raises(UserError, match="at most 200"):
        joining.search(joined, "x" * 201)


def test_hits_beyond_those_read_are_still_counted(joined, monkeypatch):
    monkeypatch.setattr(ReportTexts, "most_read", 2)
    assert joining.search(joined, "rib", top=1)["total"].tolist() == [7]


def test_an_entity_lists_whole_word_mentions_as_corrected(joined, terms, ward):
    assert joining.mentions(terms, "CT").empty
    assert joining.mentions(terms, "Coumadin")["id"].tolist() == ["q4"]
    ward.correct_report(item := ward.visits("mrn-4")["item"][0], "CT is advised.")
    assert joining.mentions(terms, "CT")[["id", "text"]].values.tolist() == [
        [item, "CT is advised."]
    ]


def test_a_term_leads_to_the_entity_that_it_was_merged_into(joined, terms):
    terms.merge_entities("红霉素", "阿莫西林")
    found = joining.entities_in(joined, "先用红霉素, then coumadin")
    assert found[["name", "start", "end"]].values.tolist() == [
        ["阿莫西林", 2, 5],
        ["warfarin", 12, 20],
    ]


def test_people_find_only_what_is_shared_with_them(joined, terms, ward):
    reader = join(terms, "vic", "viewer")
    assert set(joining.search(reader.workspace, "granuloma")["dataset"]) == {"terms"}
    assert joining.mentions(reader, "granuloma").empty
    other = join(ward, "wes", "viewer").workspace
    assert joining.entities_in(other, "granuloma").empty
    assert joining.search(other, "pulmonary nodule").empty


def test_a_task_that_declares_no_search_is_searched_by_its_identity_columns(
    joined, pairs, monkeypatch
):
    monkeypatch.setattr(type(pairs.task), "texts", Task.texts)
    assert ids(joined, "warfarin x RAY", "text") == ["q4"]
    texts = pairs.task.texts()(pairs)
    assert (texts.text_of("q4"), texts.text_of("none")) == ("\n".join(pairs.texts("q4")), "")
    assert len(texts.corpus_rows("texts")) == pairs.item_count()


def test_only_entities_have_mentions(joined, pairs):
    with pytest.raises(UserError, match="not a set of entities"):
        joining.mentions(pairs, "warfarin")


def test_the_command_line_searches(joined):
    found = cli(joined.folder, "search", "coin", "lesion", "--json")
    assert [row["kind"] for row in json.loads(found.stdout)] == ["entity", "report"], found.stderr
    assert "q4" in cli(joined.folder, "mentions", "terms", "warfarin").stdout
