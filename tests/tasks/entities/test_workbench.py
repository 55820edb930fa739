import pytest

from core.multiexpan.questions import HARD_NEGATIVE, MEMBER, NAME
from medrounds import UserError
from medrounds.labelling import Decision
from medrounds.tasks.entities import hard_cases


@pytest.fixture
def tree(drugs):
    drugs.classes.create("drugs")
    drugs.classes.create("thinners", ["warfarin", "heparin", "aspirin"], parent="drugs")
    drugs.classes.create("painkillers", ["ibuprofen", "naproxen"], parent="drugs")
    return drugs


EDITS = {
    "create": lambda classes: classes.create("new", ["apixaban"]),
    "rename": lambda classes: classes.rename("thinners", "anticoagulants"),
    "move": lambda classes: classes.move("thinners", None),
    "merge": lambda classes: classes.merge("thinners", into="painkillers"),
    "split": lambda classes: classes.split("thinners", "antiplatelets", ["aspirin"]),
    "archive": lambda classes: classes.archive("thinners"),
    "link": lambda classes: classes.link("thinners", ["painkillers"]),
}


@pytest.mark.parametrize("edit", EDITS)
def test_one_undo_takes_back_any_edit(tree, edit):
    before = tree.classes.classes
    EDITS[edit](tree.classes)
    assert tree.classes.classes != before
    tree.undo()
    assert tree.classes.classes == before


def test_a_coarse_class_holds_its_subclasses_members(tree):
    assert tree.terms("drugs") == ["warfarin", "heparin", "aspirin", "ibuprofen", "naproxen"]
    with pytest.raises(UserError, match="into itself or one of its subclasses"):
        tree.classes.move("drugs", "thinners")
    with pytest.raises(UserError, match="already a class"):
        tree.classes.rename("thinners", "PAINKILLERS")


def test_linked_classes_are_each_others_hard_negatives_unless_judged_otherwise(tree):
    tree.classes.link("thinners", ["painkillers"])
    tree.judge("painkillers", "aspirin", MEMBER)
    assert tree.classes.judgements("painkillers") == {
        "0": HARD_NEGATIVE,
        "1": HARD_NEGATIVE,
    } | dict.fromkeys("345", MEMBER)
    triplets = tree.triplets("thinners")
    assert triplets["negative"].tolist() == ["ibuprofen", "naproxen"]
    assert {*triplets["anchor"], *triplets["positive"]} == {"warfarin", "heparin", "aspirin"}
    tree.classes.link("painkillers", [])
    assert tree.triplets().empty


def test_a_malformed_fact_is_refused_before_it_can_break_the_tree(tree):
    for question, value in [
        (NAME.of("thinners"), 5),
        ("entity-same-as:x", True),
        ("entity-sense:x", {}),
    ]:
        with pytest.raises(UserError, match="cannot be set"):
            tree.record([Decision("", question, value)])


def test_a_merged_synonym_becomes_an_alias_and_hands_over_its_judgements(entities):
    entities.judge("opioids", "diamorphine", MEMBER)
    entities.merge_entities("diamorphine", into="morphine")
    assert entities.terms("opioids") == ["morphine", "diamorphine"]
    assert "diamorphine" not in entities.expand(["codeine"], top=500)["name"].tolist()
    assert entities.expand(["diamorphine"]).equals(entities.expand(["morphine"]))
    entities.undo()
    assert "diamorphine" in entities.expand(["codeine"])["name"].tolist()


def test_lookalikes_are_suggested_as_synonyms_until_someone_answers(entities):
    def suggested():
        pairs = hard_cases.synonyms(entities.ranker(), entities.facts(), 60)
        return [set(map(entities.lookup().name, pair)) for pair in pairs]

    assert {"ganciclovir", "valganciclovir"} in suggested()
    entities.merge_entities("valganciclovir", into="ganciclovir")
    assert {"ganciclovir", "valganciclovir"} not in suggested()


def test_two_senses_are_clustered_and_split(workspace, write_corpus):
    texts = [
        "The hospital discharge was planned for Monday with home care.",
        "Her discharge from hospital was delayed until care at home was arranged.",
        "He went home after discharge from the hospital ward.",
        "The wound leaked a yellow discharge of pus.",
        "Foul purulent discharge oozed from the infected wound.",
    ]
    mentions = [
        [{"entity": 0, "start": (at := text.index("discharge")), "end": at + 9}] for text in texts
    ]
    corpus = write_corpus(
        entities=[
            {"id": at, "name": name} for at, name in enumerate(["discharge", "admission", "pus"])
        ],
        sentences=[
            {"text": text, "mentions": own} for text, own in zip(texts, mentions, strict=True)
        ],
    )
    dataset = workspace.import_dataset("entities", corpus, name="notes")
    table = hard_cases.senses(dataset.ranker(), workspace.cache, "0", lambda *_: None)
    assert table["sentence"][table["second_sense"]].tolist() == [3, 4]
    dataset.split_entity("discharge", "wound discharge", [3, 4])
    assert dataset.lookup().corpus.sentence_counts.tolist() == [3, 0, 0, 2]
    assert "wound discharge" in dataset.expand(["pus"])["name"].tolist()
    dataset.undo()
    assert dataset.lookup().corpus.sentence_counts.tolist() == [5, 0, 0]


def test_a_sense_that_the_live_model_never_saw_is_ranked_at_once(entities):
    corpus = entities.lookup().corpus
    first_two = [sentence for sentence, *_ in corpus.spans_of(corpus.rows["e1"])[:2]]
    entities.split_entity("heparin", "heparin infusion", first_two)
    assert "heparin infusion" in entities.expand(["heparin", "enoxaparin"], top=15)["name"].tolist()


def test_a_wrong_member_comes_first_among_the_doubtful(entities):
    entities.judge("Anticoagulants", ["dabigatran", "edoxaban", "ptosis"], MEMBER)
    fit = hard_cases.member_fit(entities.ranker(), entities.classes.judgements("Anticoagulants"))
    assert entities.lookup().name(fit.index[0]) == "ptosis"


def test_boundary_and_mined_negatives_come_from_the_neighbouring_class(entities):
    ranker, tree, name = entities.ranker(), entities.classes, entities.lookup().name
    reference = entities.table("reference").groupby("class")["entity"].apply(set)
    between = hard_cases.boundary(
        ranker, tree.judgements("Anticoagulants"), tree.judgements("Antiplatelet drugs"), 15
    )
    assert set(between) <= reference["Anticoagulants"] | reference["Antiplatelet drugs"]
    mined = hard_cases.mined_negatives(ranker, tree, "Anticoagulants", 5)
    assert "Antiplatelet drugs" in [other.name for _, other in mined], [name(e) for e, _ in mined]


def test_a_list_that_drifts_is_noticed(entities):
    def drifting():
        tree, ranker = entities.classes, entities.ranker()
        top = entities.expand_class("Anticoagulants", top=10)["id"].tolist()
        siblings = tree.siblings("Anticoagulants")
        return hard_cases.drift(ranker, tree.judgements("Anticoagulants"), siblings, top)

    assert drifting() is None
    true_members = entities.table("reference").query("`class` == 'Anticoagulants'")["entity"]
    entities.judge("Anticoagulants", true_members.tolist(), MEMBER)
    entities.judge("Anticoagulants", ["ticagrelor", "cangrelor"], MEMBER)
    assert drifting()[0].name == "Antiplatelet drugs"


def test_evidence_names_the_nearest_seed_and_shares_out_the_likeness(entities):
    resolve = entities.lookup().resolve
    [found] = entities.ranker().explain(
        [resolve("morphine"), resolve("apixaban")], [resolve("rivaroxaban")]
    )
    assert found.nearest[0] == "apixaban"
    assert found.sentence[1].lower() == "rivaroxaban"
    assert sum(found.shares.values()) == pytest.approx(1)


def test_a_key_never_means_the_class_that_took_its_old_name(tree):
    first = tree.classes.get("thinners").key
    tree.classes.rename(first, "anticoagulants")
    tree.classes.create("thinners", ["apixaban"])
    assert tree.terms(first) == ["warfarin", "heparin", "aspirin"]
    assert tree.terms("thinners") == ["apixaban"]
    tree.classes.archive(first)
    assert tree.classes.table()["name"].tolist() == ["drugs", "painkillers", "thinners"]


def test_a_class_that_holds_most_members_of_another_is_not_its_rival(tree):
    tree.classes.create("chemicals", ["warfarin", "heparin", "ibuprofen", "naproxen", "apixaban"])
    assert [each.name for each in tree.classes.others("thinners")] == ["painkillers"]
    assert [each.name for each in tree.classes.others("chemicals")] == ["thinners", "painkillers"]
