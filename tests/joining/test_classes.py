import json

import pytest

from core.common.errors import UserError
from core.formats.imported import WHOLE_DATASET
from core.kkbert.graph import KnowledgeGraph, Triple
from medrounds import joining
from medrounds.labelling import Decision
from medrounds.tasks.qa import live
from medrounds.workspace import ForbiddenError
from tests.joining.conftest import PAIRS, snapshot_of
from tests.support import cli
from tests.team.people import join
from training.patients.data import PatientData
from training.qa.data import QAData

TYPED = Triple("阿莫西林", "类别", "抗生素")


def explained(pairs):
    return pairs.explain(*PAIRS[0][1:3])


def test_a_class_becomes_keywords_synonyms_and_types_and_one_undo_takes_all_back(terms, pairs):
    before = explained(pairs)
    joining.use_class(terms, "抗生素", pairs)
    after = explained(pairs)
    assert after.triples == [TYPED]
    assert after.question == "感冒了能吃阿莫仙抗生素吗？"
    pairs.undo()
    assert (explained(pairs).mask, explained(pairs).triples) == (before.mask, [])
    assert joining.classes_in_use(pairs).empty


def test_keywords_alone_mark_the_terms_and_leave_the_graph(terms, pairs, tmp_path):
    joining.use_class(terms, "抗生素", pairs, uses=["keywords"])
    knowledge = live.knowledge(pairs)
    assert len(knowledge) == 2
    question = "。".join(["肺炎", "高血压", "糖尿病", "心电图", "血常规", "胃镜"] * 3) + "。阿莫仙"
    assert pairs.explain(question, "好").question_mask[len(question) - 3 : len(question)] == [1] * 3
    knowledge.save(tmp_path)
    assert "阿莫仙" in KnowledgeGraph.load(tmp_path).keywords


def test_a_member_that_the_graph_knows_by_another_name_keeps_its_triples(terms, pairs):
    joining.use_class(terms, "抗生素", pairs)
    assert {t.tail for t in live.knowledge(pairs).triples("头孢克肟")} == {"饮酒", "抗生素"}


def test_members_of_a_subclass_get_both_types(terms, pairs):
    terms.classes.create("青霉素类", parent="抗生素")
    terms.judge("青霉素类", "阿莫西林", "member")
    used = joining.use_class(terms, "抗生素", pairs)
    assert {tail for head, _, tail in used.triples if head == "阿莫西林"} == {"抗生素", "青霉素类"}
    assert [tail for head, _, tail in used.triples if head == "红霉素"] == ["抗生素"]


def test_peoples_own_edits_outrank_the_class_and_outlast_it(terms, pairs):
    pairs.reject_triple(TYPED)
    joining.use_class(terms, "抗生素", pairs)
    assert explained(pairs).triples == []
    joining.withdraw_class(pairs, "抗生素")
    assert list(pairs.facts().values()) == [False]


def test_training_reads_the_class_from_its_snapshot(terms, pairs):
    joining.use_class(terms, "抗生素", pairs)
    knowledge = QAData(snapshot_of(pairs)).knowledge
    assert knowledge.triples("阿莫仙") == [TYPED]
    assert "红霉素" in knowledge.keywords


def test_the_origin_is_recorded_and_a_changed_class_can_be_updated(terms, pairs):
    joining.use_class(terms, "抗生素", pairs, uses=["types"])
    [row] = joining.classes_in_use(pairs).to_dict("records")
    assert (row["source"], row["class"], row["members"]) == ("terms", "抗生素", 3)
    assert (row["person"], row["outdated"]) == (pairs.workspace.user.name, False)
    terms.judge("抗生素", "阿莫西林", "not_member")
    assert joining.classes_in_use(pairs)["outdated"].tolist() == [True]
    joining.update_class(pairs, "抗生素")
    [row] = joining.classes_in_use(pairs).to_dict("records")
    assert (row["types"], row["keywords"], row["outdated"]) == (2, 0, False)
    assert explained(pairs).triples == []


def test_a_class_becomes_findings_that_training_reads_from_the_reports(terms, ward):
    joining.use_class(terms, "lesions", ward)
    assert {"granuloma", "pulmonary nodule"} <= set(ward.finding_names())
    data = PatientData(snapshot_of(ward))
    taught = {v.patient: data.example(v).findings for v in data.visits("train")}
    assert [taught[f"mrn-{at}"]["granuloma"] for at in range(3)] == [False, True, False]
    assert taught["mrn-2"]["pulmonary nodule"]
    ward.undo()
    assert "granuloma" not in ward.finding_names()


def test_a_class_can_be_the_phrases_of_one_finding(terms, ward):
    used = joining.use_class(terms, "lesions", ward, finding="Nodules")
    assert set(used.phrases.values()) == {"nodule"}
    assert {"coin lesion", "coin lesions", "granulomata"} <= used.phrases.keys()


def test_it_needs_a_role_on_both_sides_and_hides_a_source_that_is_not_shared(terms, pairs):
    theirs = join(pairs, "ann")
    terms.members.set_role("ann", "annotator")
    with pytest.raises(ForbiddenError):
        joining.use_class(theirs.workspace.dataset("terms"), "抗生素", theirs)
    terms.members.set_role("ann", "reviewer")
    joining.use_class(theirs.workspace.dataset("terms"), "抗生素", theirs)
    viewer = join(pairs, "vic", "viewer")
    assert joining.classes_in_use(viewer)[["source", "person"]].values.tolist() == [[None, "ann"]]
    with pytest.raises(ForbiddenError):
        joining.withdraw_class(viewer, "抗生素")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("none", {}, "no class"),
        ("抗生素", {"uses": []}, "at least one use"),
        ("抗生素", {"uses": ["phrases"]}, "at least one use"),
        ("抗生素", {"finding": "mass"}, "Only a patient data set"),
    ],
)
def test_bad_requests_change_nothing(terms, pairs, name, options, message):
    with pytest.raises(UserError, match=message):
        joining.use_class(terms, name, pairs, **options)
    assert not pairs.facts()


def test_a_malformed_fact_never_enters_the_log(pairs, ward):
    for dataset in (pairs, ward):
        with pytest.raises(UserError):
            dataset.record([Decision(WHOLE_DATASET, "vocabulary:1:x", {"keywords": "x"})])


def test_the_command_line_uses_and_withdraws_a_class(terms, pairs):
    folder = terms.workspace.folder
    used = cli(folder, "use-class", "terms", "抗生素", "pairs", "--as", "types", "--json")
    assert [row["types"] for row in json.loads(used.stdout)] == [3], used.stderr
    assert "No class" in cli(folder, "used-classes", "pairs", "--withdraw", "抗生素").stdout
