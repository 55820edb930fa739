"""Finding entities by name, and classes that follow the log."""

import pytest

from core.formats.entities.prose import TermFinder
from core.multiexpan import name_index
from core.multiexpan.questions import CLASS, MEMBER, NOT_MEMBER
from medrounds import UserError
from medrounds.labelling import Decision

ENTITIES = {
    "a": ("co-amoxiclav", ["Augmentin", "CO-AMOXICLAV"]),
    "b": ("amoxicillin", ["AMX", "penicillin"]),
    "c": ("ALL", ["acute lymphoblastic leukaemia"]),
    "d": ("阿莫西林", ["阿莫仙"]),
    "e": ("阿莫西林克拉维酸", []),
    "f": ("ampicillin", ["penicillin"]),
    "g": ("leukaemia", []),
}


@pytest.fixture
def named(workspace, write_corpus):
    entities = [{"id": e, "name": name, "aliases": own} for e, (name, own) in ENTITIES.items()]
    return workspace.import_dataset(
        "entities", write_corpus(entities=entities, sentences=[]), name="n"
    )


def test_a_type_ahead_lists_beginnings_then_parts_then_near_spellings(named):
    complete = named.lookup().complete
    assert complete("amox", 2) == [("b", "amoxicillin"), ("a", "co-amoxiclav")]
    assert complete("ＬＥＵＫ", 2) == [("g", "leukaemia"), ("c", "acute lymphoblastic leukaemia")]
    assert complete("agmentin", 1) == [("a", "Augmentin")]
    assert [entity for entity, _ in complete("阿莫", 5)] == ["d", "e"]


def test_a_shared_alias_names_both_and_a_merge_counts_them_once(named):
    with pytest.raises(UserError, match=r"could be amoxicillin \(id b\), ampicillin \(id f\)"):
        named.lookup().resolve("Penicillin")
    assert named.lookup().holding(["cillin"], 1).total == 2
    named.merge_entities("f", into="b")
    known = named.lookup()
    assert known.named("Penicillin") == known.named("ampicillin") == ["b"]
    assert known.holding(["cillin", "amp"], None) == ([("b", "ampicillin")], 1)
    assert known.aliases("b") == ["AMX", "penicillin", "ampicillin"]


@pytest.mark.parametrize("typed", ["qmoxicillin", "amoxicilliq"])
def test_a_misspelling_at_either_end_is_found_among_few_neighbours(named, monkeypatch, typed):
    monkeypatch.setattr(name_index, "NEARBY", 1)
    assert named.lookup().suggest(typed, 1) == ["b"]


def test_mentions_are_those_that_a_finder_over_all_entities_finds(named):
    text = "All with ALL (acute  leukaemias) took co amoxiclav, penicillin或阿莫西林克拉维酸和阿莫仙 xAMX"
    every = {e: {"name": name, "aliases": own} for e, (name, own) in ENTITIES.items()}
    found = named.lookup().mentioned_in(text)
    assert found == TermFinder(every).find(text)
    assert [span.entity for span in found] == ["c", "g", "a", "e", "d"]


def test_text_that_is_not_unicode_is_only_unknown(named):
    with pytest.raises(UserError, match="no entity called"):
        named.lookup().resolve("\udcff")


def test_classes_that_followed_the_log_are_those_of_the_labels(named):
    before = named.classes
    for entity, value in [
        ("a", MEMBER),
        ("b", MEMBER),
        ("a", NOT_MEMBER),
        ("c", MEMBER),
        ("b", None),
    ]:
        named.record([Decision(entity, CLASS.of("k"), value)])
        labels = named.labels()
        assert [*named.classes.judgements("k").items()] == [
            *zip(labels["item"], labels["value"], strict=True)
        ]
    assert before.classes == {}
